"""What released masters lack, and what would abort them. An abort fails any test."""

import pytest

from lab import MESOS_BIN, Cluster, Lab, amounts, eventually, run_command, task, task_group
from lab.cluster import master_version
from lab.scheduler import LONG
from lab.steps import offer_with, recover, stand_aside, turned_down

ROLE = "rules: [{name: r, role: %s}]"
CLOSED = {"operator_credentials": {"ops": "secret"}}


def start(lab: Lab, version: str, **options: object) -> Cluster:
    if MESOS_BIN and version != master_version():
        pytest.skip(f"needs Mesos {version}")
    cluster = lab.start_cluster(version=version, **options)
    cluster.add_agent("a", "rack:r1")
    return cluster


@pytest.mark.parametrize(
    "version, options", [("1.4.3", {}), ("1.6.2", {}), ("1.6.2", CLOSED), ("1.8.0", {}), ("1.9.0", {})]
)
def test_an_idle_framework_moves_in_under_a_role_and_a_constraint(lab, subscribe, version, options):
    cluster = start(lab, version, **options)
    direct = lab.framework(port=cluster.port, failover_timeout=LONG)
    stand_aside(cluster, direct)
    direct.close()
    lab.proxy("rules: [{name: r, role: spark, constraints: [rack == r1]}]")
    subscribe(id=direct.id).run("t")
    assert cluster.roles(direct.id) == ["spark"]


def test_a_framework_moves_in_although_the_master_refuses_the_role_that_it_asks_for(lab):
    cluster = start(lab, "1.6.2", role_acls={"ann": ["one", "two"]}, **CLOSED)
    proxy = lab.proxy("rules: [{name: r, role: {'*': two}}]")
    first = lab.framework(principal="ann", role="one", failover_timeout=LONG)
    stand_aside(cluster, first)
    proxy.restart()
    lab.framework(principal="ann", id=first.id).offer()
    assert cluster.roles(first.id) == ["two"]


def test_an_idle_framework_goes_straight_to_the_master_after_a_crash_of_the_proxy(lab, subscribe):
    cluster = start(lab, "1.6.2")
    proxy = lab.proxy(ROLE % "spark")
    job = subscribe(failover_timeout=LONG)
    job.offer()
    stand_aside(cluster, job)
    lab.settle()
    assert not job.offers
    job.send("REVIVE")
    job.offer()
    stand_aside(cluster, job)
    proxy.kill()
    lab.framework(port=cluster.port, id=job.id).offer()


@pytest.mark.simulated
def test_the_version_is_read_again_when_another_master_takes_the_address(lab):
    cluster = start(lab, "1.11.0", outages=True, **CLOSED)
    proxy = lab.proxy(ROLE % "one")
    job = lab.framework(failover_timeout=LONG)
    job.run("t")
    job.close()
    proxy.reload("rules: [{name: r, role: two, constraints: [rack == r1]}]")
    cluster.options.version = "1.6.2"
    cluster.fail_over()
    job.resubscribe().offer()
    assert cluster.roles(job.id) == ["two"]


@pytest.mark.parametrize("version", ["1.4.3", "1.6.2"])
def test_the_suppressed_roles_of_a_subscription_hold(lab, version):
    start(lab, version)
    lab.proxy()
    driver = lab.new_driver(roles=["dev"]).subscribe(suppressed_roles=["dev"])
    eventually("the suppression", lambda: lab.cluster.suppressed(driver.id) == {"dev"})
    lab.settle()
    assert not driver.hosts_ever()
    driver.send("REVIVE")
    driver.offer()


def test_only_the_role_waits_for_the_next_subscription(lab):
    cluster = start(lab, "1.6.2")
    proxy = lab.proxy(ROLE % "one")
    job = lab.framework(failover_timeout=LONG)
    proxy.reload("rules: [{name: r, role: two, limits: {per_framework: {cpus: 1}}}]")
    offer_with(job, "cpus", 1)
    proxy.logged("UPDATE_FRAMEWORK needs Mesos 1.9 or later, and the master is 1.6.2")
    assert "needs Mesos 1.9" in run_command("check", proxy.policy_file, "--master", cluster.address).stdout
    assert cluster.roles(job.id) == ["one"]
    job.resubscribe().offer()
    assert cluster.roles(job.id) == ["two"]


def test_a_quota_names_the_version_that_it_needs(lab):
    cluster = start(lab, "1.6.2")
    proxy = lab.proxy("quotas: {spark: {limit: {cpus: 2}}}")
    proxy.logged("UPDATE_QUOTA needs Mesos 1.9")
    result = run_command("check", proxy.policy_file, "--master", cluster.address, "--strict")
    assert result.returncode != 0 and "UPDATE_QUOTA needs Mesos 1.9" in result.stdout + result.stderr


@pytest.mark.parametrize("version", ["1.6.2", "1.11.0"])
def test_a_user_that_the_master_has_not_confirmed_may_be_root(lab, version):
    """The guard comes only after the subscription, and after a restart."""
    cluster = start(lab, version, **CLOSED)
    first = lab.framework(port=cluster.port, user="root", failover_timeout=LONG)
    proxy = lab.proxy()
    job = lab.framework(id=first.id, user="nobody", failover_timeout=LONG)
    proxy.restart()
    recover(cluster, job)
    proxy.reload("guards: [{name: g, match: {user: root}, container: {forbid: [root]}}]")
    lab.settle(job)
    offer = job.offer()
    job.launch(offer, task(offer, "t"))
    assert "root" in turned_down(job, "t")


def test_a_task_does_not_inherit_an_unconfirmed_user_on_which_the_rule_depends(lab):
    cluster = start(lab, "1.6.2", **CLOSED)
    first = lab.framework(port=cluster.port, user="root", failover_timeout=LONG)
    lab.proxy("rules: [{name: r, match: {user: root}, reject: not as root}]")
    job = lab.framework(id=first.id, user="nobody", failover_timeout=LONG)
    job.launch(offer := job.offer(), task(offer, "t"))
    assert "set command.user" in turned_down(job, "t")
    named = task(offer := job.offer(), "named")
    named["command"]["user"] = "nobody"
    job.launch(offer, named)
    job.status("named")


def test_a_framework_id_with_a_slash_does_not_reach_the_master(lab):
    start(lab, "1.6.2")
    lab.proxy()
    assert "contains invalid characters" in lab.new_framework(id="a/b").refusal()


def test_a_task_group_that_asks_for_one_port_twice_does_not_reach_the_master(lab):
    cluster = start(lab, "1.6.2")
    lab.proxy()
    job = lab.framework()
    offer = job.offer()
    twins = [task(offer, name, "cpus:0.1;mem:32;ports:[31000-31000]") for name in "ab"]
    job.accept(offer, task_group(offer, "pod", *twins))
    assert "is more than available in the offer" in turned_down(job, "b") and not cluster.tasks()


@pytest.mark.simulated
def test_a_limit_holds_across_a_failover_of_a_master_whose_events_abort_it(lab):
    cluster = start(lab, "1.5.0", outages=True)
    lab.proxy("rules: [{name: r, limits: {total: {cpus: 3}}}]")
    job = lab.framework(failover_timeout=LONG)
    job.run("t", "cpus:2;mem:32")
    job.close()
    cluster.fail_over(missing=["a"])
    asked = len(cluster.sim.calls("GET_STATE", "operator"))
    eventually("a look at the new master", lambda: len(cluster.sim.calls("GET_STATE", "operator")) > asked)
    cluster.return_agent("a")
    assert amounts(job.resubscribe().offer())["cpus"] == 1
    job.kill("t")
    offer_with(job, "cpus", 3)


@pytest.mark.parametrize("version", ["1.7.1", "0.0.0"], ids=["1.7.1", "unknown"])
def test_ports_alone_are_not_reserved_on_a_master_that_this_would_abort(lab, version):
    start(lab, version)
    lab.proxy("reservations: [{name: p, role: web, count: 1, each: {ports: 2}}]").logged("MESOS-9555")


def test_a_driver_with_a_principal_moves_in_and_out_of_a_master_that_drops_its_metrics(lab):
    cluster = start(lab, "1.4.3", credentials={"ann": "secret"})
    (lab.folder / "own").write_text("ann secret\n")
    if MESOS_BIN:
        direct = lab.driver(port=cluster.port, credential=("ann", "secret"), failover_timeout=LONG)
    else:  # the simulator serves no driver
        direct = lab.framework(port=cluster.port, credential=("ann", "secret"), failover_timeout=LONG)
    direct.run("t")
    proxy = lab.proxy(config="credentials_file: ../own")
    lab.driver(id=direct.id, credential=("ann", "secret"), failover_timeout=LONG).offer()
    [passer] = eventually("its end", lambda: cluster.operate("GET_FRAMEWORKS").get("completed_frameworks"))
    assert passer["framework_info"]["principal"] == "ann"
    assert cluster.task("t")["state"] == "TASK_RUNNING"
    proxy.stop()
    if MESOS_BIN:
        lab.driver(port=cluster.port, id=direct.id, credential=("ann", "secret")).kill("t")


@pytest.mark.real
def test_a_driver_backs_out_by_the_manual_after_the_master_has_dropped_its_principals_metrics(lab):
    cluster = start(lab, master_version(), credentials={"ann": "secret"})
    ann = {"credential": ("ann", "secret"), "failover_timeout": LONG}

    def has_metrics() -> bool:
        return "frameworks/ann/messages_received" in cluster.fetch("/metrics/snapshot").json()

    (lab.folder / "own").write_text("ann secret\n")
    proxy = lab.proxy(config="credentials_file: ../own")
    job = lab.driver(**ann)
    job.run("t")
    proxy.stop()
    assert has_metrics()
    lab.driver("other", port=cluster.port, **ann).send("TEARDOWN")
    eventually("the master to drop the metrics", lambda: not has_metrics())
    lab.framework("as-mesos-execute", port=cluster.port, **ann).send("TEARDOWN")
    assert has_metrics()
    lab.driver(port=cluster.port, id=job.id, **ann).kill("t")
