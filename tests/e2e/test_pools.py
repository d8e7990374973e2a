"""Resources of the cluster rather than of an agent. A pool is never overdrawn."""

import pytest

from lab import (
    Cluster,
    Framework,
    Lab,
    Message,
    Proxy,
    amounts,
    eventually,
    labels,
    reserved,
    tagged,
    task,
    task_group,
)
from lab.scheduler import LONG

POLICY = """
    rules:
      - {name: unaware, match: {name: "unaware*"}, pools: {matlab: {per_task: 1}}}
      - {name: outsider, match: {name: outsider}}
      - {name: aware, pools: {matlab: {}, public-ip: {}}}
    pools:
      matlab: {amount: 3}
      public-ip: {items: [192.0.2.10, 192.0.2.11]}
    """


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    cluster.add_agent("a1")
    return lab.proxy(POLICY)


def licences(count: int) -> str:
    return f"cpus:0.1;mem:32;matlab:{count}"


def offer_with(framework: Framework, count: int, hostname: str = "", name: str = "matlab") -> Message:
    """Hands offers back until one shows this much of the pool."""

    def attempt() -> Message | None:
        offer = framework.offer(hostname)
        if amounts(offer).get(name, 0) == count:
            return offer
        framework.decline(offer, refuse=0)
        return None

    return eventually(f"an offer with {name}:{count}", attempt)


def draw(framework: Framework, task_id: str, count: int, free: int = 3) -> None:
    offer = offer_with(framework, free)
    framework.launch(offer, task(offer, task_id, licences(count)))
    framework.status(task_id)


def test_a_share_is_drawn_hidden_from_the_master_and_returned(
    lab: Lab, cluster: Cluster, proxy: Proxy, encoding: str
) -> None:
    framework = lab.framework(encoding=encoding)
    draw(framework, "t", 2)
    assert amounts(cluster.task("t")) == {"cpus": 0.1, "mem": 32}
    offer_with(framework, 1)
    assert (proxy.metric("pool_capacity", pool="matlab"), proxy.metric("pool_used", pool="matlab")) == (3, 2)
    framework.kill("t")
    proxy.await_metric("pool_used", 0, pool="matlab")
    offer_with(framework, 3)


def test_a_task_finds_its_share_in_its_environment(lab: Lab, cluster: Cluster, proxy: Proxy) -> None:
    framework, seen = lab.framework(), lab.folder / "seen"
    offer = offer_with(framework, 3)
    framework.launch(
        offer,
        task(
            offer,
            "t",
            licences(2) + ";public-ip:{192.0.2.11}",
            f'echo "$POOL_MATLAB $POOL_PUBLIC_IP" > {seen}; sleep 1000',
        ),
    )
    framework.status("t")
    if lab.real:
        assert eventually("the task's output", lambda: seen.exists() and seen.read_text()) == "2 192.0.2.11\n"
    else:
        variables = cluster.sim.task_info("t")["command"]["environment"]["variables"]
        assert {v["name"]: v["value"] for v in variables} == {
            "POOL_MATLAB": "2",
            "POOL_PUBLIC_IP": "192.0.2.11",
        }


@pytest.mark.parametrize("share", ["matlab:2", "public-ip:{192.0.2.10}"])
def test_two_offers_that_show_the_same_units_grant_them_once(
    lab: Lab, cluster: Cluster, proxy: Proxy, share: str
) -> None:
    cluster.add_agent("a2")
    framework = lab.framework(capabilities=["PARTITION_AWARE"])
    for offer in [offer_with(framework, 3, hostname) for hostname in ("a1", "a2")]:
        framework.launch(offer, task(offer, offer["hostname"], f"cpus:1;mem:32;{share}"))
    framework.status("a1")
    assert share.partition(":")[0] in framework.refused("a2", "TASK_DROPPED")


@pytest.mark.parametrize(
    "name, needs, named",
    [
        ("aware", licences(4), "matlab"),
        ("aware", "cpus:1;mem:32;public-ip:{192.0.2.99}", "public-ip"),
        ("outsider", licences(1), "matlab"),
    ],
)
def test_what_can_never_be_granted_is_an_error(
    lab: Lab, proxy: Proxy, name: str, needs: str, named: str
) -> None:
    framework = lab.framework(name)
    offer = offer_with(framework, 3 if name == "aware" else 0)
    framework.launch(offer, task(offer, "t", needs))
    assert named in framework.refused("t")
    assert proxy.metric("pool_used") == 0


def test_the_ledger_label_cannot_be_forged(lab: Lab, cluster: Cluster, proxy: Proxy) -> None:
    framework = lab.framework()
    draw(framework, "honest", 1)
    [label] = cluster.task("honest")["labels"]["labels"]
    framework.send("SUPPRESS")
    framework.decline(list(framework.offers.values()))
    lab.settle()
    framework.decline(list(framework.offers.values()))
    outsider = lab.framework("outsider")
    offer = outsider.offer()
    outsider.launch(offer, task(offer, "forged", labels=labels(**{label["key"]: label["value"]})))
    assert label["key"] in outsider.refused("forged")


def test_a_group_draws_for_all_its_tasks_or_none(lab: Lab, proxy: Proxy) -> None:
    framework = lab.framework()
    offer = offer_with(framework, 3)
    framework.accept(
        offer, task_group(offer, "e1", task(offer, "a", licences(2)), task(offer, "b", licences(2)))
    )
    framework.wait("two refusals", lambda: framework.statuses("a") and framework.statuses("b"))
    assert proxy.metric("pool_used", pool="matlab") == 0
    offer = offer_with(framework, 3)
    framework.accept(
        offer, task_group(offer, "e2", task(offer, "c", licences(2)), task(offer, "d", licences(1)))
    )
    framework.status("d")
    assert proxy.metric("pool_used", pool="matlab") == 3


def test_a_launch_that_the_master_refuses_draws_nothing(lab: Lab, proxy: Proxy) -> None:
    framework = lab.framework()
    offer = offer_with(framework, 3)
    framework.launch(offer, task(offer, "bad/id", licences(3)))
    framework.refused("bad/id")
    proxy.await_metric("pool_used", 0, pool="matlab")


def test_a_duplicate_id_does_not_return_the_first_tasks_share(lab: Lab, proxy: Proxy) -> None:
    framework = lab.framework()
    draw(framework, "t", 2)
    offer = offer_with(framework, 1)
    framework.launch(offer, task(offer, "t", licences(1)))
    framework.refused("t")
    proxy.await_metric("pool_used", 2, pool="matlab")
    lab.settle()
    assert proxy.metric("pool_used", pool="matlab") == 2


def test_an_unaware_framework_holds_no_more_offers_than_the_pool_serves(
    lab: Lab, cluster: Cluster, proxy: Proxy
) -> None:
    for hostname in "a2", "a3", "a4":
        cluster.add_agent(hostname)
    framework = lab.framework("unaware")
    framework.offer()
    lab.settle()
    assert len(framework.offers) == 3 and all("matlab" not in amounts(o) for o in framework.offers.values())
    for name in "abc":
        framework.run(name)
    lab.settle()
    assert not framework.offers and proxy.metric("pool_used", pool="matlab") == 3
    framework.kill("a")
    framework.run("d")


@pytest.mark.parametrize("suppressed", [False, True])
def test_who_declined_an_empty_pool_is_revived_unless_suppressed(
    lab: Lab, cluster: Cluster, suppressed: bool
) -> None:
    # The holder's agent is of no use to the waiter, so that the task's end brings it no offer by itself.
    cluster.add_agent("private", resources="cpus(own):1;mem(own):64;disk:0;ports:[]")
    proxy = lab.proxy(POLICY)
    holder = lab.framework("holder", role="own")
    offer = offer_with(holder, 3)
    holder.send("SUPPRESS")
    holder.launch(offer, task(offer, "t", "cpus(own):1;mem(own):64;matlab:3"))
    holder.status("t")
    cluster.add_agent("a1")
    waiter = lab.framework("waiter")
    waiter.decline(offer_with(waiter, 0), refuse=LONG)
    if suppressed:
        waiter.send("SUPPRESS")
    waiter.sync()
    holder.kill("t")
    proxy.await_metric("pool_used", 0, pool="matlab")
    if suppressed:
        lab.settle()
        assert not waiter.offers
    else:
        waiter.offer(where=lambda offer: amounts(offer).get("matlab") == 3)


def test_a_part_set_aside_is_only_for_its_role(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    lab.proxy(POLICY.replace("amount: 3", "amount: 10, reserved: {finance: 4}"))
    for role, expected in ("web", 6), ("finance", 10):
        framework = lab.framework(role=role)
        shown = amounts(framework.offer(where=lambda offer: "matlab" in amounts(offer)))
        assert shown["matlab"] + shown.get("matlab(finance)", 0) == expected
        framework.send("TEARDOWN")


def test_a_framework_reserves_and_unreserves_a_share(lab: Lab, cluster: Cluster, proxy: Proxy) -> None:
    framework = lab.framework(role="eng", failover_timeout=LONG)
    claim = reserved("matlab:2", "eng", old_format=True)
    framework.accept(
        offer_with(framework, 3), tagged("RESERVE", {"resources": claim}) | {"id": {"value": "op"}}
    )
    assert framework.event("UPDATE_OPERATION_STATUS")["status"]["state"] == "OPERATION_FINISHED"
    assert amounts(offer_with(framework, 2, name="matlab(eng)"))["matlab"] == 1
    proxy.restart(kill=True)
    framework.subscribe()
    framework.accept(offer_with(framework, 2, name="matlab(eng)"), tagged("UNRESERVE", {"resources": claim}))
    offer_with(framework, 3)
    assert "matlab" not in str(cluster.agent("a1"))


def test_the_ledger_survives_a_crash_and_shrinking_kills_nothing(
    lab: Lab, cluster: Cluster, proxy: Proxy
) -> None:
    framework = lab.framework()
    draw(framework, "t", 2)
    proxy.restart(kill=True)
    offer_with(framework.subscribe(), 1)
    proxy.reload(POLICY.replace("amount: 3", "amount: 1"))
    offer_with(framework, 0)
    assert cluster.task("t")["state"] == "TASK_RUNNING" and proxy.metric("pool_used", pool="matlab") == 2


@pytest.mark.parametrize("capabilities", [[], ["PARTITION_AWARE"]], ids=["unaware", "aware"])
@pytest.mark.since("1.5", "MARK_AGENT_GONE")
def test_a_share_returns_when_its_agent_is_gone(
    lab: Lab, cluster: Cluster, proxy: Proxy, capabilities: list[str]
) -> None:
    draw(lab.framework(capabilities=capabilities), "t", 2)
    cluster.remove_agent("a1")
    proxy.await_metric("pool_used", 0, pool="matlab")


@pytest.mark.simulated
def test_a_lost_task_keeps_its_share_until_its_agent_is_gone(
    lab: Lab, cluster: Cluster, proxy: Proxy
) -> None:
    framework = lab.framework()
    draw(framework, "t", 2)
    cluster.sim.partition_agent("a1")
    framework.status("t", "TASK_LOST")
    cluster.add_agent("a2")
    lab.settle()
    assert amounts(framework.offer("a2"))["matlab"] == 1
    cluster.sim.return_agent("a1")
    lab.settle()
    assert proxy.metric("pool_used", pool="matlab") == 2
    cluster.remove_agent("a1")
    proxy.await_metric("pool_used", 0, pool="matlab")


@pytest.mark.simulated
def test_nothing_is_granted_while_agents_have_yet_to_return(lab: Lab, cluster: Cluster, proxy: Proxy) -> None:
    holder = lab.framework("holder")
    draw(holder, "t", 2)
    proxy.kill()
    cluster.sim.fail_over(agents_return=False)
    cluster.add_agent("a2")
    proxy.start()
    framework = lab.framework()
    offer = framework.offer("a2")
    assert "matlab" not in amounts(offer)
    framework.launch(offer, task(offer, "early", licences(3)))
    framework.refused("early", "TASK_LOST")
    cluster.sim.return_agent("a1")
    offer_with(framework, 1)
