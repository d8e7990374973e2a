"""Each role that a framework asks for has its own rule, and a rejected role stops no other."""

import pytest

from lab import Cluster, Lab, Proxy, amounts, eventually, reserved, tagged, task
from lab.scheduler import LONG, Scheduler
from lab.steps import explain, recover, turned_down

TEAMS = """
    unmatched: reject
    rules:
      - {name: prod, match: {role: "*-prod"}, constraints: [env == prod], dedicated: [env == prod]}
      - {name: dev, match: {role: "*-dev"}, constraints: [env == dev], container: {allowed_images: ["dev/*"]}}
    """
CLOSED = TEAMS.replace('constraints: [env == dev], container: {allowed_images: ["dev/*"]}', "reject: closed")


@pytest.fixture
def cluster(lab: Lab) -> Cluster:
    lab.cluster.add_agent("p", "env:prod")
    lab.cluster.add_agent("d", "env:dev")
    return lab.cluster


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    return lab.proxy(TEAMS)


def placed(scheduler: Scheduler) -> set[tuple[str, str]]:
    """The role and the agent of every offer so far."""
    offers = [offer for body in scheduler.seen("OFFERS") for offer in body["offers"]]
    return {(offer["allocation_info"]["role"], offer["hostname"]) for offer in offers}


@pytest.mark.parametrize("roles", [["web-prod", "web-dev"], ["web-dev", "web-prod"]], ids="+".join)
def test_an_offer_and_its_launch_are_governed_by_the_rule_of_the_offers_role(lab, proxy, subscribe, roles):
    job = subscribe(roles=roles)
    job.run("in-prod", hostname="p")
    job.launch(offer := job.offer("d"), task(offer, "in-dev"))
    assert "'dev'" in turned_down(job, "in-dev")
    lab.settle()
    assert placed(job) == {("web-prod", "p"), ("web-dev", "d")}


def test_an_agent_that_is_dedicated_to_one_of_its_roles_is_kept_from_the_others(lab, cluster):
    lab.proxy("rules: [{name: prod, match: {role: prod}, dedicated: [env == prod]}]")
    job = lab.new_framework(roles=["prod", "other"]).subscribe(suppressed_roles=["prod"])
    job.offer("d")
    lab.settle()
    assert placed(job) == {("other", "d")}


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_a_new_role_does_not_move_the_framework_off_its_agents(lab, proxy, subscribe):
    job = subscribe(roles=["web-prod"])
    held = job.offer("p")
    job.send("UPDATE_FRAMEWORK", framework_info=job.info | {"roles": ["web-dev", "web-prod"]})
    job.offer("d")
    job.launch(held, task(held, "t"))
    job.status("t")
    assert placed(job) == {("web-prod", "p"), ("web-dev", "d")}


def test_each_role_is_mapped_by_its_own_rule(lab, cluster):
    lab.proxy("rules: [{name: a, match: {role: a}, role: first}, {name: b, match: {role: b}, role: second}]")
    job = lab.framework(roles=["a", "b", "c"])
    assert cluster.roles(job.id) == ["c", "first", "second"]


@pytest.mark.parametrize("roles", [["a", "b"], ["b", "a"]], ids="+".join)
def test_the_earlier_rule_governs_two_roles_that_come_to_one(lab, cluster, roles):
    lab.proxy(
        """
        rules:
          - {name: earlier, match: {role: a}, role: shared, constraints: [env == prod]}
          - {name: later, match: {role: b}, role: shared, constraints: [env == dev]}
        """
    )
    job = lab.new_framework(roles=roles).subscribe(suppressed_roles=["a"])
    job.offer("p")
    lab.settle()
    assert placed(job) == {("b", "p")}


def test_an_unset_role_is_the_default_role_and_an_empty_list_is_none(lab, cluster):
    lab.proxy(
        """
        rules:
          - {name: default-role, match: {role: "*"}, role: mapped}
          - {name: rest, reject: it has no role}
        """
    )
    assert cluster.roles(lab.framework().id) == ["mapped"]
    assert "it has no role" in lab.new_framework(roles=[]).refusal()


def test_a_framework_is_rejected_only_if_all_its_roles_are(lab, cluster, proxy, subscribe):
    assert lab.new_framework(roles=["stray", "lost"]).refusal()
    refusals = proxy.metric("refusals_total")
    job = subscribe("job", roles=["stray", "web-prod", "lost"])
    job.run("t")
    assert cluster.roles(job.id) == ["web-prod"] and not job.seen("ERROR")
    assert proxy.metric("refusals_total") == refusals + 2
    explanation = explain(proxy, job.id)
    assert "stray" in explanation and "lost" in explanation
    for role in "stray", "lost":
        eventually(role, lambda: [s for s in proxy.log().splitlines() if "'job'" in s and role in s])


def for_each_role(*roles: str) -> dict:
    """Filters and constraints that exclude no agent."""
    least = {"min_allocatable_resources": {"quantities": [{"quantities": {"mem": {"value": 1}}}]}}
    test = {"selector": {"attribute_name": "env"}, "predicate": {"exists": {}}}
    return {
        "offer_filters": dict.fromkeys(roles, least),
        "role_constraints": dict.fromkeys(roles, {"groups": [{"attribute_constraints": [test]}]}),
    }


def assert_the_master_never_heard_of(lab: Lab, role: str) -> None:
    assert role not in str(lab.cluster.frameworks())
    if not lab.real:
        assert role not in str([received.call for received in lab.cluster.sim.received])


@pytest.mark.parametrize("kind", ["new_framework", "new_driver"])
@pytest.mark.parametrize("call", ["SUBSCRIBE", "UPDATE_FRAMEWORK"])
@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_a_rejected_role_is_left_out_of_all_that_the_master_is_told(lab, cluster, proxy, kind, call):
    wishes = for_each_role("web-prod", "stray")
    info = {"roles": ["web-prod", "stray"], "offer_filters": wishes.pop("offer_filters")}
    body = {"suppressed_roles": ["stray"], "offer_constraints": wishes}
    if call == "SUBSCRIBE":
        job = getattr(lab, kind)(**info).subscribe(**body)
    else:
        job = getattr(lab, kind)(roles=["web-prod"]).subscribe()
        job.send(call, framework_info=job.info | info, **body)
    job.run("t")
    proxy.restart(kill=True)
    recover(cluster, job)
    job.offer("p")
    assert_the_master_never_heard_of(lab, "stray")


def test_suppress_and_revive_act_on_the_roles_that_are_not_rejected(lab, cluster, proxy, subscribe):
    job = subscribe(roles=["web-prod", "stray"])
    offer = job.offer("p")

    def suppressed_after(call: str, *roles: str) -> set[str]:
        job.send(call, roles=list(roles))
        job.sync()
        cluster.allocation_round()
        return cluster.suppressed(job.id)

    assert suppressed_after("SUPPRESS", "stray") == set()
    assert suppressed_after("SUPPRESS", "stray", "web-prod") == {"web-prod"}
    assert suppressed_after("REVIVE", "stray") == {"web-prod"}
    assert suppressed_after("REVIVE", "stray", "web-prod") == set()
    job.decline(offer)
    suppressed_after("REVIVE", "stray")
    lab.settle()
    assert not job.offers, "the filter of web-prod was lifted"
    assert_the_master_never_heard_of(lab, "stray")


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_a_role_that_a_reload_rejects_keeps_its_tasks_and_returns_with_the_next(lab, cluster, subscribe):
    open_to_all = CLOSED.replace("reject: closed", "constraints: [env == dev]")
    proxy = lab.proxy(open_to_all)
    job = subscribe(roles=["web-prod", "web-dev"], failover_timeout=LONG)
    job.run("t", hostname="d")
    held = job.offer("d")
    proxy.reload(CLOSED)
    job.wait("the offer's end", lambda: held["id"]["value"] not in job.offers)
    eventually("the role's removal", lambda: cluster.roles(job.id) == ["web-prod"])
    proxy.restart(kill=True)
    recover(cluster, job)
    job.run("u", hostname="p")
    lab.settle()
    assert job.hosts() == {"p"} and cluster.task("t")["state"] == "TASK_RUNNING"
    proxy.reload(open_to_all)
    assert job.offer("d")["allocation_info"] == {"role": "web-dev"}


@pytest.mark.parametrize("restart", [False, True], ids=["same-proxy", "restarted"])
@pytest.mark.parametrize("fault", ["foreign-role", "too-much"])
def test_a_refused_reserve_does_not_hide_the_roles_reservations(lab, subscribe, fault, restart):
    lab.cluster.add_agent("a1", resources="cpus:6;cpus(spark):2;mem:1024")
    proxy = lab.proxy("rules: [{name: all, role: spark}]")
    job = subscribe()
    needs, role = ("cpus:1", "elsewhere") if fault == "foreign-role" else ("cpus:99", "spark")
    job.accept(job.offer(), tagged("RESERVE", {"resources": reserved(needs, role, old_format=True)}))
    job.sync()
    if restart:
        proxy.restart(kill=True)
        recover(lab.cluster, job)
    assert amounts(job.offer())["cpus"] == 8
