"""The cluster view follows the master."""

import pytest

from lab import Cluster, Lab, amounts, eventually
from lab.scheduler import LONG
from lab.steps import offer_with

BIG = "rules: [{name: big, constraints: [total.cpus >= 8]}]"


@pytest.mark.since("1.5", "MARK_AGENT_GONE")
def test_agents_come_and_go(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy(BIG)
    proxy.await_metric("eligible_agents", 1, rule="big")
    cluster.add_agent("small", resources="cpus:1;mem:64")
    cluster.add_agent("b")
    proxy.await_metric("eligible_agents", 2, rule="big")
    cluster.remove_agent("a")  # no event tells of this
    proxy.await_metric("eligible_agents", 1, rule="big")


@pytest.mark.simulated
def test_a_poll_of_many_slices_loses_no_agent(lab: Lab, cluster: Cluster) -> None:
    for number in range(450):
        cluster.add_agent(f"a{number}")
    proxy = lab.proxy(BIG)
    proxy.await_metric("eligible_agents", 450, rule="big")
    cluster.sim.partition_agent("a300")
    proxy.await_metric("eligible_agents", 449, rule="big")


@pytest.mark.simulated
@pytest.mark.parametrize("fault", ["cut", "fail_over", "stall"])
def test_the_cluster_view_is_rebuilt_after_a_fault(lab: Lab, fault: str) -> None:
    cluster = lab.start_cluster(masters=2, heartbeat_seconds=0.5)
    proxy = lab.proxy(BIG)
    proxy.await_metric("policy_in_force", 1)
    getattr(cluster.sim, fault)()
    proxy.logged("what needs the cluster view waits")
    if fault == "stall":
        assert proxy.metric("policy_in_force") == 0
        cluster.sim.stall(False)
    cluster.add_agent("a")
    proxy.await_metric("eligible_agents", 1, rule="big")
    proxy.await_metric("policy_in_force", 1)


def snapshots(cluster: Cluster) -> int:
    return len(cluster.sim.calls("SUBSCRIBE", "operator"))


def await_polls(cluster: Cluster, count: int) -> None:
    before = len(cluster.sim.calls("GET_AGENTS", "operator"))
    eventually("polls", lambda: len(cluster.sim.calls("GET_AGENTS", "operator")) >= before + count)


@pytest.mark.simulated
def test_a_framework_that_disconnects_causes_no_snapshot(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy(BIG)
    proxy.await_metric("cluster_view_known", 1)
    lab.framework(failover_timeout=3600).close()
    eventually("a list of frameworks", lambda: cluster.sim.calls("GET_FRAMEWORKS", "operator"))
    await_polls(cluster, 1)
    assert proxy.metric("ungoverned_frameworks") == 0
    assert snapshots(cluster) == 1


@pytest.mark.simulated
def test_an_agent_that_is_missing_causes_no_snapshot_until_it_returns(lab: Lab) -> None:
    cluster = lab.start_cluster(outages=True)
    cluster.add_agent("a")
    cluster.add_agent("late")
    cluster.fail_over(missing=["late"])
    lab.proxy("rules: [{name: all, offers: {whole_agent: true}}]")
    framework = lab.framework()
    await_polls(cluster, 1)
    assert snapshots(cluster) == 1
    assert not framework.hosts_ever()
    cluster.return_agent("late")
    framework.offer("a")


def test_a_task_that_the_masters_acls_hide_counts_against_the_limit(lab: Lab) -> None:
    cluster = lab.start_cluster(hides_tasks=True)
    cluster.add_agent("a")
    proxy = lab.proxy("rules: [{name: r, limits: {total: {cpus: 3}}}]")
    job = lab.framework(failover_timeout=LONG)
    job.run("t", "cpus:2;mem:32")
    if cluster.options.is_before(1, 5):  # which hides the task from snapshots, but not from events
        proxy.restart()
    proxy.logged("needs the ACL view_tasks")
    assert proxy.metric("policy_in_force") == 0
    proxy.restart()
    assert amounts(job.resubscribe().offer())["cpus"] == 1
    job.kill("t")
    offer_with(job, "cpus", 3)
    proxy.await_metric("policy_in_force", 1)


def test_a_hidden_task_that_the_proxy_did_not_launch_counts_against_the_limit(lab: Lab) -> None:
    cluster = lab.start_cluster(hides_tasks=True)
    cluster.add_agent("a")
    job = lab.framework(port=cluster.port, failover_timeout=LONG)
    job.run("t", "cpus:2;mem:32")
    proxy = lab.proxy("rules: [{name: r, limits: {total: {cpus: 3}}}]")
    proxy.logged("needs the ACL view_tasks")
    job.port = proxy.port
    assert amounts(job.resubscribe().offer())["cpus"] == 1
    job.kill("t")
    offer_with(job, "cpus", 3)
    proxy.await_metric("policy_in_force", 1)
