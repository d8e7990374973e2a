"""The harness straight against the master, so that under MESOS_BIN both kinds are held to the same facts."""

import pytest

from lab import Cluster, Lab, amounts, reserved, tagged, task, task_group, volume


def test_a_task_runs_and_its_resources_return(lab: Lab, cluster: Cluster, encoding: str) -> None:
    cluster.add_agent("a1", "rack:r1", "cpus:2;cpus(eng):1;cpus(ops):1;mem:512;disk:64;ports:[1-4]")
    framework = lab.framework(port=cluster.port, encoding=encoding, role="eng/web")
    whole = {"cpus": 2, "cpus(eng)": 1, "mem": 512, "disk": 64, "ports": 4}
    assert amounts(framework.offer()) == whole
    framework.run("t", "cpus(eng):1;mem:32;ports:[2-3]")
    assert amounts(framework.offer()) == {"cpus": 2, "mem": 480, "disk": 64, "ports": 2}
    framework.kill("t")
    assert framework.holds(whole)


def test_a_filter_holds_until_revive(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port)
    framework.decline(framework.offer())
    lab.settle()
    assert not framework.offers
    framework.send("REVIVE")
    assert framework.offer("a1")


def test_a_group_runs_on_a_new_volume(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port, roles=["db"], capabilities=["RESERVATION_REFINEMENT"])
    offer, [disk] = framework.offer(), reserved("disk:64", "db", app="x")
    data = volume(disk, "v1")
    needs = [*task(offer, "t")["resources"], data]
    framework.accept(
        offer,
        tagged("RESERVE", {"resources": [disk]}),
        tagged("CREATE", {"volumes": [data]}),
        task_group(offer, "e", task(offer, "t", needs)),
    )
    framework.status("t")
    assert amounts(cluster.task("t"))["disk(db)"] == 64
    assert framework.offer()["executor_ids"] == [{"value": "e"}]


def test_a_quota_limit_caps_offers(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    cluster.operate("UPDATE_QUOTA", quota_configs=[{"role": "eng", "limits": {"cpus": {"value": 3}}}])
    assert amounts(lab.framework(port=cluster.port, role="eng").offer())["cpus"] == 3


def test_maintenance_brings_an_inverse_offer(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port)
    framework.run("t")
    cluster.schedule_maintenance("a1")
    [inverse] = framework.event("INVERSE_OFFERS")["inverse_offers"]
    cluster.schedule_maintenance()
    assert framework.event("RESCIND_INVERSE_OFFER")["inverse_offer_id"] == inverse["id"]


@pytest.mark.simulated
def test_a_new_leader_learns_tasks_from_agents_and_updates_are_resent(lab: Lab) -> None:
    cluster = lab.start_cluster(masters=2, tls=lab.authority.issue("master"), resend_seconds=0.05)
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port, tls=cluster.tls)
    framework.run("t")
    cluster.sim.fail_over(agents_return=False)
    cluster.sim.update_task("t", "TASK_FINISHED")
    assert not cluster.tasks()
    cluster.sim.return_agent("a1")
    framework.port = cluster.port
    assert framework.subscribe().status("t", "TASK_FINISHED")


@pytest.mark.real
def test_the_driver_is_good_enough_for_mesos(lab: Lab) -> None:
    cluster = lab.start_cluster(credentials={"alice": "secret"})
    cluster.add_agent("a1")
    driver = lab.driver(port=cluster.port, credential=("alice", "secret"))
    driver.run("t")
    driver.kill("t")
    assert cluster.task("t")["state"] == "TASK_KILLED"
