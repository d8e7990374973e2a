"""What a master knows and tells after a failover or a partition. Under MESOS_BIN a real one is held to it."""

import json
from contextlib import closing

import pytest

from lab import JSON, Cluster, Framework, Lab, eventually
from lab.net import connect
from lab.scheduler import LONG


@pytest.fixture
def cluster(lab: Lab) -> Cluster:
    made = lab.start_cluster(outages=True)
    made.add_agent("a1")
    return made


@pytest.fixture
def owner(lab: Lab, cluster: Cluster) -> Framework:
    """Runs the task "t", and is not PARTITION_AWARE."""
    framework = lab.framework(port=cluster.port, principal="alice", checkpoint=True, failover_timeout=LONG)
    framework.run("t")
    return framework


class Watcher:
    """A subscriber to the operator API."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        connection = lab.cleanup.enter_context(closing(connect(lab.cluster.port)))
        connection.request("POST", "/api/v1", b'{"type":"SUBSCRIBE"}', {"Content-Type": JSON})
        self._stream = connection.getresponse()
        self.kinds()

    def kinds(self) -> list[str]:
        """The types of the events since the last call. A new framework marks their end."""
        marker = self._lab.framework("marker", port=self._lab.cluster.port, roles=[])
        kinds = []
        while marker.id.encode() not in (record := self._stream.read(int(self._stream.readline()))):
            kinds.append(json.loads(record)["type"])
        return [kind for kind in kinds if kind != "HEARTBEAT"]


def recovered(cluster: Cluster) -> list[str]:
    return [info["hostname"] for info in cluster.operate("GET_AGENTS").get("recovered_agents", [])]


@pytest.mark.since("1.9", "FRAMEWORK_ADDED for a recovered framework")
def test_a_new_leader_learns_of_a_framework_from_its_agent(
    lab: Lab, cluster: Cluster, owner: Framework
) -> None:
    cluster.fail_over(missing=["a1"])
    assert recovered(cluster) == ["a1"] and not cluster.tasks() and not cluster.frameworks()
    watcher = Watcher(lab)
    cluster.return_agent("a1")
    assert watcher.kinds() == ["AGENT_ADDED", "FRAMEWORK_ADDED", "TASK_ADDED"]
    assert not recovered(cluster) and cluster.framework("demo")["recovered"]
    assert "principal" in lab.new_framework(port=cluster.port, id=owner.id, principal="bob").refusal()


def test_until_then_any_principal_may_take_its_id(lab: Lab, cluster: Cluster, owner: Framework) -> None:
    cluster.fail_over(missing=["a1"])
    other = lab.framework(port=cluster.port, id=owner.id, principal="bob")
    watcher = Watcher(lab)
    cluster.return_agent("a1")
    assert watcher.kinds() == ["TASK_ADDED", "AGENT_ADDED"]
    other.kill("t")


@pytest.mark.since("1.5", "keeping the tasks of a returning agent")
def test_a_new_leader_knows_nothing_of_an_unreachable_agents_tasks(
    cluster: Cluster, owner: Framework
) -> None:
    cluster.partition_agent("a1")
    assert cluster.task("t")["state"] == "TASK_LOST"
    cluster.fail_over()
    assert not cluster.tasks() and not recovered(cluster)
    owner.resubscribe()
    cluster.return_agent("a1")
    owner.wait("the task's return", lambda: bool(owner.statuses("t")[-1]["state"] == "TASK_RUNNING"))
    assert owner.statuses("t")[-1]["reason"] == "REASON_AGENT_REREGISTERED"


def test_only_mesos_1_4_lists_an_unreachable_task_as_completed(cluster: Cluster, owner: Framework) -> None:
    cluster.partition_agent("a1")
    key = "completed_tasks" if cluster.options.is_before(1, 5) else "unreachable_tasks"
    [lost] = cluster.operate("GET_TASKS")[key]
    assert lost["state"] == "TASK_LOST" and "unreachable_time" in lost["statuses"][-1]
    cluster.fail_over()
    cluster.return_agent("a1")
    cluster.task("t", "TASK_RUNNING")


@pytest.mark.since("1.9", "ending the tasks of an unreachable agent that is gone")
def test_operators_hear_nothing_when_the_agent_of_a_lost_task_is_marked_gone(
    lab: Lab, cluster: Cluster, owner: Framework
) -> None:
    cluster.partition_agent("a1")
    watcher = Watcher(lab)
    cluster.remove_agent("a1")
    eventually("the task to be complete", lambda: cluster.operate("GET_TASKS").get("completed_tasks"))
    assert watcher.kinds() == []
    owner.sync()
    assert owner.statuses("t")[-1]["message"] == "Agent has been marked gone"
    assert len(owner.seen("FAILURE")) == 1


@pytest.mark.since("1.5", "MARK_AGENT_GONE")
def test_an_agent_that_is_marked_gone_before_it_returns_is_still_listed_as_recovered(
    cluster: Cluster,
) -> None:
    cluster.fail_over(missing=["a1"])
    cluster.remove_agent("a1")
    assert recovered(cluster) == ["a1"]
    registry = cluster.fetch("/registrar(1)/registry").json()
    assert [entry["id"] for entry in registry["gone"]["slaves"]] == [cluster.agent_ids["a1"]]
    assert not registry.get("slaves", {}).get("slaves")
