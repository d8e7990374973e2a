"""The state of release 0.2.0 opens whole.

data/state-0.2.0 is the file that this release wrote in `arrange`. It is never written again.
"""

import shutil
from pathlib import Path

import pytest

from e2e.test_state_format_1 import CLAIM, EXECUTOR
from lab import Framework, Lab, Proxy, amounts, tagged, task
from lab.orders import Operator, accounts
from lab.scheduler import LONG
from lab.steps import explain, offer_such, offer_with

POLICY = """
    pools: {matlab: {amount: 3}, seats: {amount: 5}}
    rules:
      - {name: jobs, role: %s, pools: {matlab: {}, seats: {per_task: 1}},
         container: {containerizer: %s, user: nobody}}
    """
UPKEEP = """quotas: {spark: {limit: {cpus: 7}}}
    reservations: [{name: kafka, role: kafka, each: {mem: 64}}]
    """

pytestmark = pytest.mark.simulated


def arrange(lab: Lab) -> tuple[Proxy, Framework]:
    """A quota, a reservation, and a framework with a converted executor, a share of one pool and a
    reservation in another. It is still under a former policy, as the master has refused its new role."""
    cluster = lab.start_cluster(masters=2, outages=True, role_acls={"ann": ["spark"]})
    cluster.sim.state.id = "master"  # the start of every id
    cluster.add_agent("a1", resources="cpus:6;cpus(spark):2;mem:1024")
    proxy = lab.proxy(POLICY % ("spark", "mesos") + UPKEEP)
    proxy.await_metric("policy_in_force", 1)
    job = lab.framework("job", user="ann", principal="ann", role="eng", failover_timeout=LONG)
    job.run("first", executor=EXECUTOR)
    job.accept(offer_with(job, "matlab", 3), tagged("RESERVE", CLAIM))
    offer_with(job, "matlab(eng)", 2)
    proxy.reload(POLICY % ("refused", "mesos") + UPKEEP)
    proxy.logged("refused framework")
    proxy.stop()
    return proxy, job


@pytest.fixture
def upgraded(lab: Lab) -> tuple[Proxy, Framework]:
    proxy, job = arrange(lab)
    shutil.copyfile(Path(__file__).parent / "data/state-0.2.0", proxy.state_dir / "state")
    return proxy, job


def test_the_policies_the_framework_its_executor_and_its_pool_reservation_are_there(lab, upgraded):
    proxy, job = upgraded
    proxy.write_policy("rules: [")
    proxy.start().await_metric("cluster_view_known", 1)
    assert "away" in explain(proxy, job.id) and proxy.metric("reservations_wanted") == 1
    proxy.reload(POLICY % ("refused", "docker"))
    offer_with(job.subscribe(), "matlab(eng)", 2)
    offer = offer_such(job, "the executor", lambda offer: offer.get("executor_ids"))
    job.launch(offer, task(offer, "second", executor=EXECUTOR))
    job.status("second")
    launched = lab.cluster.sim.task_info("second")["executor"]
    assert launched["container"]["type"] == "MESOS" and amounts(launched)["cpus(spark)"] == 2
    assert lab.cluster.roles(job.id) == ["spark"]


def test_its_quota_and_reservation_are_its_own_and_orders_and_accounts_join_them(lab, upgraded):
    olga = Operator(lab)
    olga.proxy = proxy = lab.new_proxy(POLICY % ("spark", "mesos"), olga.config())
    shutil.copytree(upgraded[0].state_dir, proxy.state_dir)
    proxy.start().logged("the quota of spark is removed")
    proxy.logged("reservation kafka: done")
    olga.give("hold", "framework=job", "--for", "1h", "--reason", "x", "--name", "loop")
    proxy.restart()
    proxy.await_metric("cluster_view_known", 1)
    assert list(olga.orders()) == ["loop"] and accounts(proxy)["ann"]["seats"] > 0


def test_a_share_counts_while_its_agent_is_missing(lab, upgraded):
    proxy, job = upgraded
    lab.cluster.fail_over(missing=["a1"])
    proxy.start().await_metric("cluster_view_known", 1)
    assert proxy.metric("pool_used", pool="seats") == 1
