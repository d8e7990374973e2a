"""Quotas and reservations, kept true on the master."""

import threading

import pytest

from lab import PATIENCE, Cluster, Lab, Message, Proxy, amounts, eventually, reserved, run_command, volume
from sim.server import Reply
from sim.simulator import Received

KAFKA = """
reservations:
  - {name: brokers, role: kafka, count: %d, each: {cpus: 3, disk: 64}, constraints: ssd exists}
"""


def limits(cluster: Cluster) -> dict[str, float]:
    configs = cluster.operate("GET_QUOTA").get("status", {}).get("configs", [])
    return {config["role"]: config["limits"]["cpus"]["value"] for config in configs if config.get("limits")}


def reserved_cpus(cluster: Cluster, role: str = "kafka") -> dict[str, float]:
    agents = cluster.operate("GET_AGENTS").get("agents", [])
    held = {a["agent_info"]["hostname"]: amounts(a["total_resources"]).get(f"cpus({role})") for a in agents}
    return {hostname: cpus for hostname, cpus in held.items() if cpus}


def await_reserved(cluster: Cluster, **cpus: float) -> None:
    eventually(f"reservations of {cpus}", lambda: reserved_cpus(cluster) == cpus)


def set_limit(cluster: Cluster, role: str, cpus: int) -> None:
    cluster.operate("UPDATE_QUOTA", quota_configs=[{"role": role, "limits": {"cpus": {"value": cpus}}}])


def with_operator(lab: Lab, policy: str, secret: str) -> Proxy:
    (lab.folder / "operator").write_text(f"proxy {secret}\n")
    return lab.proxy(policy, "master: {operator_credential_file: ../operator}")


@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_a_quota_is_repaired_and_removed_also_after_a_crash(lab: Lab, cluster: Cluster) -> None:
    set_limit(cluster, "by-hand", 1)
    proxy = lab.proxy("quotas: {spark: {limit: {cpus: 6}}}")
    eventually("the quota", lambda: limits(cluster) == {"by-hand": 1, "spark": 6})
    set_limit(cluster, "spark", 99)
    eventually("its repair", lambda: limits(cluster)["spark"] == 6)
    proxy.kill()
    proxy.write_policy("rules: []")
    proxy.start()
    eventually("its removal", lambda: limits(cluster) == {"by-hand": 1})


@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_a_quota_that_was_set_by_hand_is_shown_logged_and_put_back(lab: Lab, cluster: Cluster) -> None:
    set_limit(cluster, "web", 6)
    proxy = lab.new_proxy("quotas: {web: {limit: {cpus: 2}}}")
    change = "set to limit cpus:2, in place of limit cpus:6"
    assert change in run_command("check", proxy.policy_file, "--master", cluster.address).stdout
    proxy.start().logged(change)
    proxy.reload("quotas: {web: {limit: {cpus: 3}}}")
    eventually("the new quota", lambda: limits(cluster) == {"web": 3})
    proxy.kill()
    proxy.write_policy("rules: []")
    proxy.start().logged("the quota of web is put back")
    assert limits(cluster) == {"web": 6}
    proxy.await_metric("policy_in_force", 1)


@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_a_nested_role_has_its_limit_in_force_and_no_guarantee(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy("quotas: {ml/train: {limit: {cpus: 2}}, web: {limit: {cpus: 1}}}")
    proxy.await_metric("policy_in_force", 1)
    assert limits(cluster) == {"web": 1} and "ml/train" not in proxy.log()
    proxy.reload("quotas: {ml/train: {guarantee: {cpus: 1}, limit: {cpus: 2}}}")
    proxy.logged("Mesos gives a nested role no guarantee")
    assert proxy.metric("policy_in_force") == 0


@pytest.mark.simulated
@pytest.mark.parametrize("policy", ["quotas: {web: {limit: {cpus: 2}}}", KAFKA % 1], ids=["quota", "sets"])
def test_the_policy_is_not_in_force_while_the_master_has_yet_to_answer(
    lab: Lab, cluster: Cluster, policy: str
) -> None:
    released = threading.Event()

    def hold(received: Received) -> None:
        if received.call and received.call["type"].endswith(("UPDATE_QUOTA", "RESERVE_RESOURCES")):
            released.wait(PATIENCE)

    cluster.add_agent("a", "ssd:yes")
    cluster.sim.intercept = hold
    lab.cleanup.callback(released.set)
    proxy = lab.proxy()
    for text in (policy, "rules: []"):
        released.clear()
        proxy.reload(text)
        assert proxy.metric("policy_in_force") == 0
        released.set()
        proxy.await_metric("policy_in_force", 1)


@pytest.mark.real
@pytest.mark.since("1.9", "DEACTIVATE_AGENT")
def test_a_reservation_leaves_a_drained_agent(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a", "ssd:yes")
    lab.proxy(KAFKA % 1)
    await_reserved(cluster, a=3)
    cluster.add_agent("b", "ssd:yes")
    cluster.operate("DRAIN_AGENT", agent_id=cluster.agent("a")["agent_info"]["id"])
    await_reserved(cluster, b=3)


def test_a_reservation_leaves_an_agent_that_is_dedicated_to_another_role(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a", "ssd:yes;team:spark")
    proxy = lab.proxy(KAFKA % 1)
    await_reserved(cluster, a=3)
    cluster.add_agent("b", "ssd:yes")
    proxy.reload(KAFKA % 1 + "rules: [{name: spark, match: {name: spark}, dedicated: [team == spark]}]")
    await_reserved(cluster, b=3)


@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_a_quota_is_never_forced(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy("quotas: {big: {guarantee: {cpus: 12}, limit: {cpus: 12}}, small: {limit: {cpus: 1}}}")
    proxy.logged("the quota of small is set")
    assert "exceed cluster capacity" in proxy.log()
    assert proxy.metric("policy_in_force") == 0 and limits(cluster) == {"small": 1}
    cluster.add_agent("b")
    proxy.await_metric("policy_in_force", 1)
    assert limits(cluster) == {"big": 12, "small": 1}
    assert proxy.log().count("is not in force") == 1


@pytest.mark.since("1.5", "MARK_AGENT_GONE")
def test_a_reservation_moves_when_its_agent_is_gone(lab: Lab) -> None:
    cluster = lab.start_cluster(operator_credentials={"proxy": "right"})
    cluster.add_agent("a", "ssd:yes")
    cluster.add_agent("slow")
    proxy = with_operator(lab, KAFKA % 3, "right")
    proxy.logged("reservation brokers has 2 of 3 sets")
    assert reserved_cpus(cluster) == {"a": 6} and proxy.metric("policy_in_force") == 0

    proxy.reload(KAFKA % 1)
    await_reserved(cluster, a=3)
    proxy.await_metric("policy_in_force", 1)
    cluster.add_agent("b", "ssd:yes")
    cluster.remove_agent("a")
    await_reserved(cluster, b=3)


def test_a_whole_agent_serves_its_role_and_is_released_when_idle(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy(
        "reservations: [{name: desk, role: kafka, each: agent}]\nrules: [{name: k, role: kafka}]"
    )
    await_reserved(cluster, a=8)
    assert all(name.endswith("(kafka)") for name in amounts(cluster.agent("a")["total_resources"]))
    job = lab.framework()
    job.run("t", "cpus:1;mem:32")
    proxy.reload("rules: [{name: k, role: kafka}]")
    await_reserved(cluster, a=1)
    job.kill("t")
    await_reserved(cluster)


def test_only_its_own_reservations_without_volumes_are_released(lab: Lab, cluster: Cluster) -> None:
    for name in "ab":
        cluster.add_agent(name, "ssd:yes")
    cluster.reserve("b", reserved("cpus:1", "kafka"))
    proxy = lab.proxy(KAFKA % 2)
    await_reserved(cluster, a=3, b=4)
    disk: Message = next(
        r for r in cluster.agent("a")["total_resources"] if r["name"] == "disk" and "reservations" in r
    )
    cluster.create_volumes(
        "a", volume({k: v for k, v in disk.items() if k not in ("role", "reservation")}, "log")
    )
    proxy.reload("rules: []")
    await_reserved(cluster, a=3, b=1)
    proxy.logged("holds a volume")


@pytest.mark.simulated
def test_nothing_is_reserved_twice_while_agents_return_to_a_new_master(lab: Lab, cluster: Cluster) -> None:
    for name in "ab":
        cluster.add_agent(name, "ssd:yes")
    proxy = lab.proxy(KAFKA % 1)
    await_reserved(cluster, a=3)
    cluster.sim.fail_over(agents_return=False)
    cluster.sim.return_agent("b")
    proxy.logged("1 agents have yet to return")
    cluster.sim.return_agent("a")
    proxy.await_metric("policy_in_force", 1)
    assert len(cluster.sim.calls("RESERVE_RESOURCES", "operator")) == 1


@pytest.mark.simulated
def test_a_refused_reservation_shows_with_its_reason(lab: Lab, cluster: Cluster) -> None:
    def refuse(received: Received) -> Reply | None:
        return Reply(403, "not\nyours") if received.call and "reserve_resources" in received.call else None

    cluster.add_agent("a", "ssd:yes")
    cluster.sim.intercept = refuse
    proxy = lab.proxy(KAFKA % 1)
    proxy.logged(r'403 Forbidden: "not\nyours"')
    assert proxy.metric("policy_in_force") == 0


def test_a_refused_credential_is_logged_once_and_matters_only_where_the_view_does(lab: Lab) -> None:
    cluster = lab.start_cluster(operator_credentials={"proxy": "right"})
    cluster.add_agent("a", "ssd:yes")
    proxy = with_operator(lab, "rules: []", "wrong")
    lab.framework().run("t")
    proxy.logged("refuses the credential")
    assert proxy.metric("policy_in_force") == 1
    proxy.reload(KAFKA % 1)
    assert proxy.metric("policy_in_force") == 0

    (lab.folder / "operator").write_text("proxy right\n")
    proxy.reload(KAFKA % 2)
    await_reserved(cluster, a=6)
    assert proxy.log().count("operator API: the master refuses the credential") == 1
    assert "wrong" not in proxy.log()


@pytest.mark.simulated
def test_a_reservation_that_loses_a_race_is_made_at_the_next_look(lab: Lab, cluster: Cluster) -> None:
    def lose_once(received: Received) -> Reply | None:
        first = len(cluster.sim.calls("RESERVE_RESOURCES", "operator")) == 1
        return Reply(409) if first and received.call and "reserve_resources" in received.call else None

    cluster.add_agent("a", "ssd:yes")
    cluster.sim.intercept = lose_once
    proxy = lab.proxy(KAFKA % 1)
    await_reserved(cluster, a=3)
    proxy.await_metric("policy_in_force", 1)
    assert "409 Conflict" in proxy.log()
