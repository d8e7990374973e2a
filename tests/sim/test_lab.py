"""The harness straight against the master, so that under MESOS_BIN both kinds are held to the same facts."""

import pytest

from lab import Cluster, Lab, Message, amounts, eventually, executor, labels, reserved, tagged, task
from lab.messages import task_group, volume
from sim.codec import CALL, JSON, b64, decode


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


@pytest.mark.since("1.9", "UPDATE_QUOTA")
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


def test_an_executor_must_be_repeated_exactly_and_ends_with_its_last_task(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port)
    for name, needs in ("first", "disk:32"), ("other", "disk:64"), ("same", "disk:32"):
        offer = framework.offer()
        framework.accept(offer, task_group(offer, "e", task(offer, name), needs=f"cpus:0.1;mem:32;{needs}"))
        framework.status(name, "TASK_ERROR" if name == "other" else "TASK_RUNNING")
    assert "not compatible with existing ExecutorInfo" in framework.refused("other")
    framework.kill("first")
    framework.kill("same")
    assert framework.event("FAILURE")["executor_id"] == {"value": "e"}
    framework.holds({"cpus": 8, "mem": 4096, "disk": 4096, "ports": 20})


def test_a_duplicate_task_id_is_an_error_while_the_first_task_runs(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port)
    framework.run("t")
    framework.launch(offer := framework.offer(), task(offer, "t"))
    assert framework.refused("t") == "Task has duplicate ID: t"
    assert cluster.task("t")["state"] == "TASK_RUNNING"


@pytest.mark.parametrize(
    "capabilities, state", [([], "TASK_LOST"), (["PARTITION_AWARE"], "TASK_GONE_BY_OPERATOR")]
)
@pytest.mark.since("1.5", "MARK_AGENT_GONE")
def test_an_agent_marked_gone(lab: Lab, cluster: Cluster, capabilities: list[str], state: str) -> None:
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port, capabilities=capabilities)
    agent_id = framework.run("t")["agent_id"]
    offer = framework.offer()
    cluster.remove_agent("a1")
    assert framework.status("t", state)["message"] == "Agent has been marked gone"
    assert framework.event("RESCIND")["offer_id"] == offer["id"]
    assert framework.event("FAILURE") == {"agent_id": agent_id}
    [entry] = cluster.operate("GET_TASKS")["completed_tasks" if capabilities else "unreachable_tasks"]
    assert entry["state"] == state and "unreachable_time" not in entry["statuses"][-1]
    assert not cluster.agent("a1")


def test_an_operator_reserves_what_is_offered_but_not_what_is_used(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port)
    framework.run("t", "cpus:6;mem:32")
    offer = framework.offer()
    cluster.reserve("a1", reserved("cpus:1", "eng"))
    assert framework.event("RESCIND")["offer_id"] == offer["id"]
    with pytest.raises(AssertionError, match="409"):
        cluster.reserve("a1", reserved("cpus:2", "eng"))


@pytest.mark.parametrize(
    "config",
    [
        {"role": "eng", "guarantees": {"cpus": {"value": 9}}},
        {"role": "eng", "guarantees": {"cpus": {"value": 2}}, "limits": {"cpus": {"value": 1}}},
        {"role": "eng/web", "limits": {"cpus": {"value": 1}}},
    ],
)
@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_quotas_that_are_refused(cluster: Cluster, config: Message) -> None:
    cluster.add_agent("a1")
    with pytest.raises(AssertionError, match="400"):
        cluster.operate("UPDATE_QUOTA", quota_configs=[config])


@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_a_quota_rescinds_only_offers_that_stand_in_its_way(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port, role="web")
    framework.offer()
    cluster.operate("UPDATE_QUOTA", quota_configs=[{"role": "eng", "limits": {"cpus": {"value": 3}}}])
    lab.settle()
    assert not framework.seen("RESCIND")
    cluster.operate("UPDATE_QUOTA", quota_configs=[{"role": "eng", "guarantees": {"cpus": {"value": 3}}}])
    framework.holds({"cpus": 5, "mem": 4096, "disk": 4096, "ports": 20})


def test_filters_outlive_a_takeover_but_not_a_disconnection(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    first = lab.framework(port=cluster.port)
    first.decline(first.offer())
    second = lab.framework(port=cluster.port, id=first.id, failover_timeout=60)
    lab.settle(second)
    assert not second.offers
    second.close()
    eventually("the disconnection", lambda: not cluster.framework("demo")["connected"])
    assert second.subscribe().offer()


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_an_update_keeps_filters_but_for_a_role_that_is_no_longer_suppressed(
    lab: Lab, cluster: Cluster
) -> None:
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port, roles=["eng"])
    framework.decline(framework.offer())
    framework.update({"name": "renamed"})
    lab.settle()
    assert not framework.offers
    framework.update(suppressed_roles=["eng"])
    framework.update()
    assert framework.offer()


def test_authentication_and_role_acls(lab: Lab) -> None:
    cluster = lab.start_cluster(credentials={"alice": "secret"}, role_acls={"alice": ["eng"]})
    assert lab.new_framework(port=cluster.port).try_subscribe().status == 401
    assert "Not authorized" in lab.new_framework(port=cluster.port, credential=("alice", "secret")).refusal()
    lab.framework(port=cluster.port, credential=("alice", "secret"), role="eng")
    assert cluster.framework("demo")["framework_info"]["principal"] == "alice"


def test_an_agent_may_have_nothing_unreserved(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1", resources="cpus(x):1;mem(x):64;disk:0;ports:[]")
    assert amounts(cluster.agent("a1")["total_resources"]) == {"cpus(x)": 1, "mem(x)": 64}


@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_a_quota_limit_does_not_bind_the_roles_below_it(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    cluster.operate("UPDATE_QUOTA", quota_configs=[{"role": "eng", "limits": {"cpus": {"value": 3}}}])
    assert amounts(lab.framework(port=cluster.port, role="eng/web").offer())["cpus"] == 8


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_acls_refuse_a_role_in_an_update_and_in_a_later_subscription(lab: Lab) -> None:
    cluster = lab.start_cluster(role_acls={"alice": ["eng"]})
    framework = lab.framework(port=cluster.port, principal="alice", roles=["eng"])
    assert framework.update({"roles": ["eng", "ops"]}).status == 403
    second = lab.new_framework(port=cluster.port, principal="alice", roles=["ops"], id=framework.id)
    assert "Not authorized" in second.refusal()
    framework.sync()
    assert cluster.roles("demo") == ["eng"] and not framework.seen("ERROR")


def test_a_remote_agent_is_offered_only_to_a_region_aware_framework(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("far", zone="z", region="elsewhere")
    plain = lab.framework("plain", port=cluster.port)
    lab.settle()
    assert not plain.offers
    assert lab.framework("aware", port=cluster.port, capabilities=["REGION_AWARE"]).offer("far")


@pytest.mark.simulated
def test_an_agent_with_gpus_is_offered_only_to_a_framework_that_can_use_them(
    lab: Lab, cluster: Cluster
) -> None:
    cluster.add_agent("a1", resources="cpus:1;mem:64;gpus:1")
    plain = lab.framework("plain", port=cluster.port)
    lab.settle()
    assert not plain.offers
    assert lab.framework("able", port=cluster.port, capabilities=["GPU_RESOURCES"]).offer("a1")


def test_the_state_shows_executors_and_what_tasks_were_launched_with(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    framework, own = lab.framework(port=cluster.port), executor("e", "cpus:2;mem:32")
    own["command"]["user"] = "root"
    framework.run("t", executor=own, labels=labels(team="x"), container={"type": "MESOS"})
    state = cluster.operate("GET_STATE")
    [listed], [entry] = state["get_executors"]["executors"], state["get_tasks"]["tasks"]
    assert listed["agent_id"] == cluster.agent_ids["a1"]
    assert listed["executor_info"]["framework_id"] == framework.info["id"]
    assert amounts(listed["executor_info"]) == {"cpus": 2, "mem": 32}
    assert entry == entry | {"user": "root", "labels": labels(team="x"), "container": {"type": "MESOS"}}
    assert amounts(cluster.framework("demo")["allocated_resources"]) == {"cpus": 2.1, "mem": 64}
    cluster.finish_task("t", b"result")
    assert framework.status("t", "TASK_FINISHED")["data"] == b64(b"result")
    assert list(cluster.executors()) == ["e"]
    cluster.end_executor("a1", "e")
    assert framework.event("FAILURE")["executor_id"] == {"value": "e"}


def test_a_reconciliation_repeats_a_pending_update_without_its_data(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    framework = lab.framework(port=cluster.port, failover_timeout=60)
    framework.run("t", executor=executor("e"))
    framework.acknowledging = False
    cluster.finish_task("t", b"result")
    real = framework.status("t", "TASK_FINISHED")
    framework.send("RECONCILE")
    framework.sync()
    answer = framework.statuses("t")[-1]
    assert answer["state"] == "TASK_FINISHED" and not {"data", "uuid"} & answer.keys()
    framework.subscribe()
    framework.wait("the update again", lambda: framework.statuses("t").count(real) > 1)


def test_json_names_stop_at_a_nul_as_with_the_protobuf_that_mesos_bundles() -> None:
    body = b'{"type\\u0000x": "KILL\\u0000y", "kill": {}, "kill\\u0000": {"task_id": {"value": "t"}}}'
    assert decode(CALL, body, JSON) == tagged("KILL", {"task_id": {"value": "t"}})
