"""A framework whose new role the master's ACLs refuse keeps its old role, under the rest of the new rule."""

import pytest

from lab import Cluster, Driver, Lab, Proxy, eventually, task
from lab.scheduler import LONG, Scheduler
from lab.steps import recover

pytestmark = pytest.mark.since("1.9", "UPDATE_FRAMEWORK")

TERMS = "rules: [{name: jobs, role: %s, constraints: [rack == %s]}]"
OLD, REFUSED, MENDED = TERMS % ("old", "r1"), TERMS % ("forbidden", "r2"), TERMS % ("new", "r2")


@pytest.fixture
def cluster(lab: Lab) -> Cluster:
    made = lab.start_cluster(outages=True, role_acls={"ann": ["old", "new"]})
    made.add_agent("one", "rack:r1")
    made.add_agent("two", "rack:r2")
    return made


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    return lab.proxy(OLD)


@pytest.fixture
def job(proxy: Proxy, subscribe) -> Scheduler:
    scheduler = subscribe(principal="ann", roles=["web"], failover_timeout=LONG)
    scheduler.run("before")
    return scheduler


def refuse_a_reload(proxy: Proxy, job: Scheduler) -> None:
    proxy.reload(REFUSED)
    proxy.logged("Not authorized")
    job.sync()


def assert_it_has_its_old_role(lab: Lab, job: Scheduler) -> None:
    recover(lab.cluster, job)
    lab.settle(job)
    offer = job.offer("two")
    job.launch(offer, task(offer, "after"))
    job.status("after")
    assert lab.cluster.roles(job.id) == ["old"] and {o["hostname"] for o in job.offers.values()} <= {"two"}
    assert lab.cluster.task("before")["state"] == "TASK_RUNNING" and not job.seen("ERROR")
    lab.proxies[0].await_metric("policy_in_force", 0)


@pytest.mark.parametrize("outage", ["stop", "kill", "two-restarts", "failover", "failover-while-down"])
def test_the_old_role_outlasts_an_outage(lab, cluster, proxy, job, outage):
    refuse_a_reload(proxy, job)
    if outage == "failover":
        cluster.fail_over()
    elif outage == "failover-while-down":
        proxy.kill()
        cluster.fail_over()
        proxy.start()
    else:
        proxy.restart(kill=outage == "kill")
    if outage == "two-restarts":
        recover(cluster, job)
        proxy.restart(kill=True)
    assert_it_has_its_old_role(lab, job)


def test_the_old_role_stays_if_the_policy_changed_while_the_proxy_was_down(lab, proxy, job):
    proxy.stop()
    proxy.write_policy(REFUSED)
    proxy.start()
    assert_it_has_its_old_role(lab, job)


@pytest.mark.parametrize("away", [False, True], ids=["reload-first", "leaves-first"])
def test_a_new_scheduler_with_the_same_id_gets_the_old_role(lab, proxy, job, subscribe, away):
    if away:
        job.close()
        proxy.reload(REFUSED)
    else:
        refuse_a_reload(proxy, job)
        job.close()
    assert_it_has_its_old_role(lab, subscribe(principal="ann", roles=["web"], id=job.id))


@pytest.mark.parametrize("restart", [False, True], ids=["same-proxy", "restarted"])
def test_its_own_update_is_applied_in_the_old_role(lab, cluster, proxy, job, restart):
    refuse_a_reload(proxy, job)
    if restart:
        proxy.restart(kill=True)
        recover(cluster, job)
    job.send("UPDATE_FRAMEWORK", framework_info=job.info | {"name": "renamed"})
    assert_it_has_its_old_role(lab, job)
    assert cluster.framework(job.id)["framework_info"]["name"] == "renamed"


def test_a_mended_policy_reaches_it_after_a_restart(lab, cluster, proxy, job):
    refuse_a_reload(proxy, job)
    proxy.restart(kill=True)
    recover(cluster, job)
    proxy.reload(MENDED)
    eventually("the new role", lambda: cluster.roles(job.id) == ["new"])
    proxy.await_metric("policy_in_force", 1)


def test_a_new_framework_has_no_old_role_and_is_refused(lab, proxy, job):
    refuse_a_reload(proxy, job)
    new = lab.new_driver if isinstance(job, Driver) else lab.new_framework
    assert "Not authorized" in new("another", principal="ann", roles=["web"]).refusal()


@pytest.mark.simulated
def test_a_framework_gets_its_new_role_when_the_master_refuses_the_former_one(lab, cluster, proxy, job):
    proxy.stop()
    cluster.options.role_acls["ann"].remove("old")
    cluster.fail_over()
    proxy.write_policy(MENDED)
    proxy.start()
    recover(cluster, job)
    job.offer("two")
    assert cluster.roles(job.id) == ["new"] and cluster.task("before")["state"] == "TASK_RUNNING"
    proxy.await_metric("policy_in_force", 1)


def test_a_framework_may_return_with_one_more_role_by_its_former_rule(lab, cluster):
    policy = "rules: [{name: other, match: {role: new}}, {name: jobs, role: %s}]"
    proxy = lab.proxy(policy % "old")
    job = lab.framework(principal="ann", roles=["web"], failover_timeout=LONG)
    proxy.reload(policy % "forbidden")
    proxy.logged("Not authorized")
    lab.framework(principal="ann", roles=["web", "new"], id=job.id).offer()
    assert cluster.roles(job.id) == ["new", "old"]
