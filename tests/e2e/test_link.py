"""A framework's link to the master, when calls fail, streams break and readers stall."""

import http.client
import json

import pytest

from lab import JSON, Cluster, Lab, Message, eventually, tagged, task
from lab.net import connect
from sim.server import Reply
from sim.simulator import Received

pytestmark = pytest.mark.simulated


def break_first(cluster: Cluster, kind: str, applied: bool) -> None:
    """The connection breaks before the first call of this type is answered."""

    def intercept(received: Received) -> Reply | None:
        if not received.call or received.call["type"] != kind or len(cluster.sim.calls(kind)) > 1:
            return None
        received.request.writer.transport.abort()
        return None if applied else Reply(500)

    cluster.sim.intercept = intercept


def message(size: int) -> Message:
    return tagged(
        "MESSAGE", {"agent_id": {"value": "a"}, "executor_id": {"value": "e"}, "data": "AAAA" * size}
    )


@pytest.mark.parametrize("applied, state", [(True, "TASK_RUNNING"), (False, "TASK_LOST")])
def test_a_driver_learns_what_became_of_a_launch_in_doubt(
    lab: Lab, cluster: Cluster, applied: bool, state: str
) -> None:
    cluster.add_agent("a")
    cluster.add_agent("b")
    lab.proxy()
    driver = lab.driver()
    offer, other = driver.offer("a"), driver.offer("b")
    break_first(cluster, "ACCEPT", applied)
    driver.launch(offer, task(offer, "t"))
    driver.status("t", state)
    driver.offer("b", where=lambda fresh: fresh["id"] != other["id"])
    assert {"offer_id": other["id"]} in driver.seen("RESCIND")
    assert len(cluster.sim.calls("ACCEPT")) == len(driver.seen("SUBSCRIBED")) == 1


def test_a_drivers_lost_kill_is_sent_again(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    lab.proxy()
    driver = lab.driver()
    driver.run("t")
    break_first(cluster, "KILL", applied=False)
    driver.kill("t")


@pytest.mark.parametrize("kind, status", [("ACCEPT", 503), ("DECLINE", 202)])
def test_a_v1_call_in_doubt_frees_the_offers(lab: Lab, cluster: Cluster, kind: str, status: int) -> None:
    cluster.add_agent("a")
    lab.proxy()
    framework = lab.framework()
    offer = framework.offer()
    break_first(cluster, kind, applied=False)
    assert framework.call(kind, offer_ids=[offer["id"]]).status == status
    framework.offer(where=lambda fresh: fresh["id"] != offer["id"])
    assert framework.connected and len(framework.seen("SUBSCRIBED")) == 1 and not framework.seen("ERROR")


def test_a_client_that_hangs_up_on_a_503_keeps_its_tasks(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy()
    framework = lab.framework()
    framework.run("t")
    break_first(cluster, "REVIVE", applied=False)
    assert framework.call("REVIVE").status == 503
    framework.close()
    proxy.await_metric("frameworks", 0)
    framework.subscribe().kill("t")


def test_a_v1_stream_ends_with_the_masters_and_that_is_no_leaving(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy()
    framework = lab.framework()
    framework.run("t")
    cluster.sim.cut("demo")
    framework.wait("the end of the stream", lambda: not framework.connected)
    proxy.await_metric("frameworks", 0)
    assert framework.call("REVIVE").status == 403
    framework.subscribe().kill("t")


def test_only_a_subscription_that_is_over_ends_with_the_last_chunk(lab: Lab, cluster: Cluster) -> None:
    """Singularity subscribes again after a broken stream, and never after one that ended in good order."""
    proxy = lab.proxy()
    info = {"id": {"value": "own-id"}, "name": "demo", "user": "root", "failover_timeout": 60}
    call = json.dumps(tagged("SUBSCRIBE", {"framework_info": info}) | {"framework_id": info["id"]})

    def subscribe() -> http.client.HTTPResponse:
        connection = connect(proxy.port)
        lab.cleanup.callback(connection.close)
        connection.request("POST", "/api/v1/scheduler", call, {"Content-Type": JSON})
        return connection.getresponse()

    replaced, current = subscribe(), subscribe()
    assert b"Framework failed over" in replaced.read()
    cluster.sim.kill_leader()
    with pytest.raises(http.client.IncompleteRead) as broken:
        current.read()
    assert b"SUBSCRIBED" in broken.value.partial


def test_missed_heartbeats_end_the_stream(lab: Lab) -> None:
    cluster = lab.start_cluster(heartbeat_seconds=0.4)
    proxy = lab.proxy()
    framework = lab.framework()
    cluster.sim.stall()
    framework.wait("the end of the stream", lambda: not framework.connected)
    proxy.logged("missed its heartbeats")
    cluster.sim.stall(False)


def test_a_redirect_is_followed_inside_the_proxy(lab: Lab) -> None:
    cluster = lab.start_cluster(masters=2)
    cluster.add_agent("a")
    lab.proxy(master=f"127.0.0.1:{cluster.port}")
    cluster.sim.elect(1)
    lab.framework().run("t")


def test_a_drivers_calls_wait_for_a_leader_up_to_the_limit(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy(config="limits: {queued_calls: 3}")
    driver = lab.driver()
    driver.run("t")
    driver.sync()
    cluster.sim.kill_leader()
    proxy.await_metric("master_up", 0)
    pings = [driver.ping() for _ in range(5)]
    proxy.await_metric("limit_breaches_total", 2, limit="queued_calls")
    cluster.sim.elect(0)
    driver.wait("the third answer", pings[2])
    driver.sync()
    assert [answered() for answered in pings] == [True, True, True, False, False]


def test_a_driver_does_not_take_back_what_another_scheduler_has_taken(lab: Lab, cluster: Cluster) -> None:
    lab.proxy()
    driver = lab.driver()
    # Its probes go unanswered until the rival is in.
    cluster.sim.intercept = lambda r: Reply(503) if r.call and r.call["type"] == "REQUEST" else None
    cluster.sim.cut("demo")
    rival = lab.framework(port=cluster.port, id=driver.id)
    cluster.sim.intercept = lambda received: None
    assert driver.event("ERROR")["message"] == "Framework failed over"
    rival.sync()


def test_a_large_event_arrives_whole_and_in_order(lab: Lab, cluster: Cluster, encoding: str) -> None:
    cluster.add_agent("a")
    lab.proxy()
    framework = lab.framework(encoding=encoding)
    names, model = [f"offer-{n}" for n in range(1000)], framework.offer()
    cluster.sim.send("demo", tagged("OFFERS", {"offers": [model | {"id": {"value": n}} for n in names]}))
    cluster.sim.send("demo", tagged("RESCIND", {"offer_id": {"value": names[-1]}}))
    framework.event("RESCIND")
    assert list(framework.offers)[1:] == names[:-1]
    assert len(framework.seen("OFFERS")) > 2, "the event was not cut into parts"


def test_a_stalled_reader_holds_up_only_itself_and_its_master_does_not_look_silent(lab: Lab) -> None:
    cluster = lab.start_cluster(heartbeat_seconds=0.5)
    lab.proxy()
    slow, neighbour = lab.framework("slow"), lab.framework("neighbour")
    slow.reading.clear()
    for _ in range(80):
        cluster.sim.send("slow", message(64 << 10))
    neighbour.event("HEARTBEAT", len(neighbour.seen("HEARTBEAT")) + 5)
    writer = cluster.sim.run(lambda: cluster.sim.state.frameworks[slow.id].stream.writer)  # type: ignore
    assert writer.transport.get_write_buffer_size() > 0, "the proxy went on reading"
    slow.reading.set()
    slow.event("MESSAGE", 80)
    slow.sync()


def test_a_reader_past_the_limit_is_cut_off_and_keeps_its_tasks(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy(config="limits: {queued_bytes: 1MiB}")
    framework = lab.framework()
    framework.run("t")
    cluster.sim.send("demo", message(1 << 19))
    proxy.await_metric("limit_breaches_total", 1, limit="queued_bytes")
    eventually("the stream to close", lambda: not cluster.framework("demo")["connected"])
    framework.subscribe().kill("t")


@pytest.mark.parametrize("kind", ["framework", "driver"])
def test_a_reader_that_never_reads_loses_its_offers_and_keeps_its_tasks(
    lab: Lab, cluster: Cluster, kind: str
) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy(config="limits: {request_time: 2s}")
    stuck = getattr(lab, kind)("stuck")
    stuck.run("t")
    stuck.offer()
    neighbour = lab.framework("neighbour")
    stuck.reading.clear()
    for _ in range(80):
        cluster.sim.send("stuck", message(64 << 10))
    proxy.await_metric("limit_breaches_total", 1, limit="queued_bytes")
    neighbour.offer()
    assert cluster.task("t")["state"] == "TASK_RUNNING"


@pytest.mark.parametrize(
    "answer",
    [Reply(403, "Framework is not subscribed"), Reply(400, "Framework cannot be found"), Reply(401)],
    ids=["dropped", "new-leader", "credentials"],
)
def test_a_passing_refusal_of_its_update_does_not_abort_a_driver(
    lab: Lab, cluster: Cluster, answer: Reply
) -> None:
    lab.proxy()
    driver = lab.driver(roles=["a"])
    driver.sync()
    answers = [answer]
    cluster.sim.intercept = lambda r: answers.pop() if answers and r.api == "scheduler" else None
    driver.send("UPDATE_FRAMEWORK", framework_info=driver.info | {"roles": ["a", "b"]})
    eventually("the new role", lambda: cluster.roles("demo") == ["a", "b"])
    driver.sync()
    assert not driver.seen("ERROR")


def test_a_reload_reaches_a_driver_after_a_passing_refusal(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy("rules: [{name: all, role: old}]")
    lab.driver().sync()
    answers = [Reply(403, "Framework is not subscribed")]
    cluster.sim.intercept = lambda r: answers.pop() if answers and r.api == "scheduler" else None
    proxy.reload("rules: [{name: all, role: new}]")
    eventually("the new role", lambda: cluster.roles("demo") == ["new"])


def test_a_drivers_lost_revive_is_sent_again(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    lab.proxy()
    driver = lab.driver()
    driver.decline(driver.offer())
    driver.sync()
    break_first(cluster, "REVIVE", applied=False)
    driver.send("REVIVE")
    driver.offer()


def test_a_record_past_the_limit_ends_the_stream(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy(config="limits: {record_bytes: 1MiB}")
    framework = lab.framework()
    cluster.sim.send("demo", message(1 << 19))
    framework.wait("the end of the stream", lambda: not framework.connected)
    assert proxy.metric("limit_breaches_total", limit="record_bytes") == 1
