"""A pool that is added beside running tasks, and the life of a framework's reservation in one."""

import pytest

from lab import Cluster, Lab, Proxy, eventually, reserved, resources, tagged
from lab.scheduler import LONG, Scheduler
from lab.steps import offer_with, recover, stand_aside
from sim.server import Reply

LICENCES = """
    pools: {licence: {amount: 2}}
    rules: [{name: users, match: {name: %s}, pools: {licence: {per_task: 1}}}]
    """
MATLAB = "pools: {matlab: {amount: 3}}\nrules: [{name: all, pools: {matlab: {}}}]"


@pytest.mark.parametrize("before", ["rules: []", LICENCES % "nobody"], ids=["new-pool", "new-user"])
@pytest.mark.parametrize("restart", [False, True], ids=["reload", "restart"])
def test_tasks_that_ran_before_their_rule_had_the_pool_count(lab, cluster, subscribe, before, restart):
    cluster.add_agent("a1")
    proxy = lab.proxy(before)
    job = subscribe("job")
    for name in "abc":
        job.run(name)
    if restart:
        proxy.kill()
        proxy.write_policy(LICENCES % "job")
        proxy.start()
        recover(cluster, job)
    else:
        proxy.reload(LICENCES % "job")
    proxy.await_metric("pool_used", 3, pool="licence")
    job.kill("a")
    proxy.await_metric("pool_used", 2, pool="licence")
    lab.settle()
    assert not job.offers
    job.kill("b")
    job.run("d")
    proxy.await_metric("pool_used", 2, pool="licence")


def test_earlier_tasks_count_while_their_framework_is_away_and_those_of_others_do_not(lab, cluster):
    cluster.add_agent("a1")
    proxy = lab.proxy()
    for name in "job", "outsider":
        scheduler = lab.framework(name, failover_timeout=LONG)
        scheduler.run(name)
        scheduler.close()
    proxy.reload(LICENCES % "job")
    proxy.await_metric("pool_used", 1, pool="licence")
    proxy.restart(kill=True)
    proxy.await_metric("pool_used", 1, pool="licence")


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    cluster.add_agent("a1")
    return lab.proxy(MATLAB)


RESERVE = tagged("RESERVE", {"resources": reserved("matlab:2", "eng", old_format=True)})


def reserver(subscribe, **info) -> Scheduler:
    job = subscribe("reserver", role="eng", **info)
    job.accept(offer_with(job, "matlab", 3), RESERVE)
    offer_with(job, "matlab(eng)", 2)
    return job


def test_a_reservation_counts_as_used_once_whether_idle_or_busy(proxy, subscribe):
    job = reserver(subscribe)
    assert proxy.metric("pool_used", pool="matlab") == 2
    job.run("t", RESERVE["reserve"]["resources"] + resources("cpus:0.1;mem:32"))
    assert proxy.metric("pool_used", pool="matlab") == 2


@pytest.mark.parametrize("end", ["teardown", "operator", "operator-while-down", "failover-timeout"])
@pytest.mark.since("1.5", "the operator's TEARDOWN")
def test_a_reservation_ends_with_its_framework(lab, cluster, proxy, subscribe, end):
    job = reserver(subscribe, failover_timeout=0 if end == "failover-timeout" else LONG)
    if end == "teardown":
        job.send("TEARDOWN")
    elif end == "failover-timeout":
        job.close()
    elif end == "operator":
        cluster.operate("TEARDOWN", framework_id=job.info["id"])
    else:
        proxy.kill()
        cluster.operate("TEARDOWN", framework_id=job.info["id"])
        proxy.start()
    offer_with(lab.framework("other", role="ops"), "matlab", 3)
    assert proxy.metric("pool_used", pool="matlab") == 0


def test_a_reservation_stays_while_its_framework_is_away(lab, cluster, proxy):
    job = reserver(lab.framework, failover_timeout=LONG)
    job.close()
    eventually("its absence", lambda: not cluster.framework(job.id)["connected"])
    proxy.restart(kill=True)
    other = lab.framework("other", role="ops")
    offer_with(other, "matlab", 1)
    stand_aside(cluster, other)
    offer_with(job.subscribe(), "matlab(eng)", 2)


@pytest.mark.parametrize("restart", [False, True], ids=["reload", "restart"])
def test_a_reservation_ends_with_its_pool(lab, cluster, proxy, restart):
    job = reserver(lab.framework)
    if restart:
        proxy.stop()
        proxy.write_policy("rules: []")
        proxy.start()
        recover(cluster, job)
    else:
        proxy.reload("rules: []")
    proxy.reload(MATLAB)
    offer_with(job, "matlab", 3)


@pytest.mark.simulated
@pytest.mark.parametrize("kind, left", [("RESERVE", 3), ("UNRESERVE", 1)])
def test_an_operation_whose_call_the_master_refuses_changes_nothing(lab, cluster, proxy, kind, left):
    job = reserver(lab.framework) if kind == "UNRESERVE" else lab.framework(role="eng")
    offer = offer_with(job, "matlab", left)
    cluster.sim.intercept = lambda r: Reply(400, "no") if r.call["type"] in ("ACCEPT", "DECLINE") else None
    answer = job.call("ACCEPT", offer_ids=[offer["id"]], operations=[tagged(kind, RESERVE["reserve"])])
    assert answer.status == 400
    cluster.sim.intercept = lambda _: None
    proxy.restart()
    offer_with(job.resubscribe(), "matlab", left)
    assert proxy.metric("pool_used", pool="matlab") == 3 - left
