"""A pool's share stays taken while its task may run, and no longer, whatever the master remembers."""

import pytest

from lab import MESOS_BIN, Cluster, Lab, Proxy, amounts, eventually, executor, task
from lab.cluster import master_version
from lab.scheduler import LONG, Scheduler
from lab.steps import offer_such, offer_with, recover, turned_down

POLICY = "pools: {ip: {items: [192.0.2.10]}}\nrules: [{name: all, pools: {ip: {}}}]"
ADDRESS = "cpus:0.1;mem:32;ip:{192.0.2.10}"
AWARENESS = pytest.mark.parametrize("capabilities", [[], ["PARTITION_AWARE"]], ids=["unaware", "aware"])
# Mesos 1.4 lists the unreachable task of a framework without PARTITION_AWARE as completed.
RELEASES = pytest.mark.parametrize("cluster", [master_version()] + ["1.4.3"] * (not MESOS_BIN), indirect=True)


@pytest.fixture
def cluster(lab: Lab, request: pytest.FixtureRequest) -> Cluster:
    made = lab.start_cluster(outages=True, version=getattr(request, "param", master_version()))
    made.add_agent("away")
    made.add_agent("here")
    return made


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    return lab.proxy(POLICY)


def take_the_address(job: Scheduler, task_id: str, hostname: str) -> None:
    offer = offer_such(job, "the address", lambda o: o["hostname"] == hostname and "ip" in amounts(o))
    job.launch(offer, task(offer, task_id, ADDRESS, executor=executor(task_id)))
    job.status(task_id)


def holder(subscribe, **info) -> Scheduler:
    job = subscribe(checkpoint=True, failover_timeout=LONG, **info)
    take_the_address(job, "first", "away")
    return job


def lose_sight_of_the_task(cluster: Cluster, proxy: Proxy, job: Scheduler, restart: str = "never") -> None:
    """The agent becomes unreachable, and a new master has never heard of its task."""
    if restart == "down-throughout":
        proxy.kill()
    cluster.partition_agent("away")
    if restart == "before-the-failover":
        proxy.restart(kill=True)
    cluster.fail_over()
    if restart == "after-the-failover":
        recover(cluster, job)
        proxy.restart(kill=True)
    if restart == "down-throughout":
        proxy.start()
    recover(cluster, job)
    proxy.await_metric("cluster_view_known", 1)


@RELEASES
@pytest.mark.parametrize("restart", ["never", "before-the-failover", "after-the-failover", "down-throughout"])
def test_a_share_that_a_new_master_has_never_heard_of_stays_taken(cluster, proxy, subscribe, restart):
    job = holder(subscribe)
    lose_sight_of_the_task(cluster, proxy, job, restart)
    assert proxy.metric("pool_used", pool="ip") == 1
    job.launch(offer := job.offer("here"), task(offer, "second", ADDRESS))
    assert "ip" not in amounts(offer) and turned_down(job, "second")

    cluster.return_agent("away")
    assert "ip" not in amounts(job.offer("away"))
    proxy.await_metric("pool_used", 1, pool="ip")
    cluster.finish_task("first")
    take_the_address(job, "third", "here")


@AWARENESS
@pytest.mark.since("1.5", "MARK_AGENT_GONE")
def test_a_forgotten_share_returns_when_its_agent_is_marked_gone(lab, cluster, proxy, capabilities):
    job = holder(lab.framework, capabilities=capabilities)
    lose_sight_of_the_task(cluster, proxy, job)
    assert proxy.metric("pool_used", pool="ip") == 1
    cluster.remove_agent("away")
    take_the_address(job, "second", "here")


@RELEASES
def test_a_forgotten_share_returns_when_its_agent_comes_back_without_the_task(lab, cluster, proxy):
    job = holder(lab.framework)
    lose_sight_of_the_task(cluster, proxy, job)
    assert proxy.metric("pool_used", pool="ip") == 1
    cluster.finish_task("first")
    cluster.return_agent("away")
    take_the_address(job, "second", "here")


@RELEASES
def test_a_share_stays_taken_when_its_agent_returns_to_the_same_master(lab, cluster, proxy):
    """Mesos 1.4 then has the task killed, and tells nobody when it has ended."""
    job = holder(lab.framework)
    cluster.partition_agent("away")
    proxy.restart(kill=True)
    cluster.return_agent("away")
    proxy.restart(kill=True)
    recover(cluster, job)
    proxy.await_metric("cluster_view_known", 1)
    assert proxy.metric("pool_used", pool="ip") == 1


def test_a_share_returns_if_its_task_ended_while_the_proxy_was_down(lab, cluster, proxy):
    job = holder(lab.framework)
    proxy.kill()
    job.port = cluster.port
    job.resubscribe().kill("first")
    cluster.fail_over()
    job.port = proxy.start().port
    take_the_address(job.resubscribe(), "second", "here")


def test_an_item_that_two_tasks_hold_counts_twice(lab, cluster, proxy):
    job = holder(lab.framework)
    proxy.kill()
    proxy.state_dir.rename(proxy.folder / "lost")
    cluster.partition_agent("away")
    cluster.fail_over()
    proxy.start()
    take_the_address(job.resubscribe(), "second", "here")
    cluster.return_agent("away")
    proxy.await_metric("pool_used", 2, pool="ip")
    job.kill("second")
    proxy.await_metric("pool_used", 1, pool="ip")
    offer_with(job, "ip", 0)


@AWARENESS
@pytest.mark.parametrize("restart", [False, True], ids=["same-proxy", "restarted"])
@pytest.mark.since("1.5", "MARK_AGENT_GONE")
def test_a_share_returns_soon_after_its_unreachable_agent_is_marked_gone(
    lab, cluster, proxy, capabilities, restart
):
    job = holder(lab.framework, capabilities=capabilities)
    cluster.partition_agent("away")
    if restart:
        proxy.restart(kill=True)
    recover(cluster, job)
    proxy.await_metric("cluster_view_known", 1)
    assert proxy.metric("pool_used", pool="ip") == 1
    cluster.remove_agent("away")
    proxy.await_metric("pool_used", 0, pool="ip")


@pytest.mark.since("1.5", "MARK_AGENT_GONE")
def test_a_share_returns_when_an_agent_that_a_new_master_waits_for_is_marked_gone(lab, cluster, proxy):
    job = holder(lab.framework)
    cluster.fail_over(missing=["away"])
    recover(cluster, job)
    proxy.await_metric("cluster_view_known", 1)
    assert "ip" not in amounts(job.offer("here"))
    cluster.remove_agent("away")
    take_the_address(job, "second", "here")


@pytest.mark.since("1.5", "MARK_AGENT_GONE")
def test_a_share_outlasts_its_framework_while_its_agent_is_unreachable(lab, cluster, proxy):
    job = holder(lab.framework, capabilities=["PARTITION_AWARE"])
    cluster.partition_agent("away")
    job.status("first", "TASK_UNREACHABLE")
    job.send("TEARDOWN")
    other = lab.framework("other")
    other.run("marker")
    eventually("the view to have the marker", lambda: proxy.metric("allocated", resource="cpus") > 0)
    assert proxy.metric("pool_used", pool="ip") == 1
    cluster.remove_agent("away")
    other.send("REVIVE")
    take_the_address(other, "second", "here")


@pytest.mark.real
def test_a_share_outlasts_a_new_task_with_the_id_of_its_own(lab, cluster, proxy):
    job = holder(lab.framework, capabilities=["PARTITION_AWARE"])
    lose_sight_of_the_task(cluster, proxy, job)
    job.launch(offer := job.offer("here"), task(offer, "first", "cpus:3;mem:32"))
    job.wait("the new task", lambda: job.statuses("first")[-1]["agent_id"] == offer["agent_id"])
    job.run("marker", "cpus:1;mem:32")
    proxy.await_metric("allocated", 4, resource="cpus")
    assert proxy.metric("pool_used", pool="ip") == 1
