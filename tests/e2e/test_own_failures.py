"""A framework that closes its stream because the proxy failed it keeps its tasks."""

import signal
import socket
import time
from contextlib import closing

import pytest

from lab import JSON, PATIENCE, Cluster, Lab, Proxy, eventually
from lab.framework import PATH, Framework
from lab.net import connect
from sim.codec import CALL, encode
from sim.server import Reply
from sim.simulator import Received

GRACE = 24 * 3600
CLIENT_TIMEOUT = 1.5  # how long these frameworks wait before they give up


def assert_kept(cluster: Cluster) -> None:
    eventually("the stream to close", lambda: not cluster.framework("demo").get("connected"))
    assert cluster.framework("demo")["framework_info"]["failover_timeout"] == GRACE
    assert cluster.task("t")["state"] == "TASK_RUNNING"


def running(lab: Lab, config: str = "") -> tuple[Proxy, Framework]:
    """A framework with no failover time-out of its own, and its task "t"."""
    lab.cluster.add_agent("a")
    proxy = lab.proxy(config=config)
    framework = lab.framework()
    framework.run("t")
    framework.sync()
    return proxy, framework


def post_and_time_out(framework: Framework, call: dict[str, object], headers: dict[str, str]) -> None:
    with closing(connect(framework.port)) as connection:
        body = encode(CALL, call | {"framework_id": framework.info["id"]}, JSON)
        connection.request("POST", PATH, body, framework.headers | headers)
        connection.sock.settimeout(CLIENT_TIMEOUT)
        with pytest.raises(TimeoutError):
            connection.getresponse()


@pytest.mark.parametrize("when", ["during", "after"])
def test_a_close_around_a_hang_of_the_proxy_keeps_the_grace(lab: Lab, cluster: Cluster, when: str) -> None:
    proxy, framework = running(lab)
    proxy.signal(signal.SIGSTOP)
    time.sleep(CLIENT_TIMEOUT)
    if when == "during":
        framework.close()
    proxy.signal(signal.SIGCONT)
    if when == "after":
        framework.sync()
        framework.close()
    assert_kept(cluster)
    framework.subscribe().kill("t")


@pytest.mark.simulated
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_close_around_a_late_answer_keeps_the_grace(lab: Lab, cluster: Cluster, when: str) -> None:
    proxy, framework = running(lab)
    cluster.sim.stall()
    post_and_time_out(framework, {"type": "REVIVE"}, {"Mesos-Stream-Id": framework.stream_id})
    if when == "before":
        framework.close()
    cluster.sim.stall(False)
    proxy.await_metric("calls_total", 1, type="REVIVE", code="202")
    framework.close()
    assert_kept(cluster)


@pytest.mark.simulated
def test_giving_up_on_a_slow_resubscription_keeps_the_grace(lab: Lab, cluster: Cluster) -> None:
    proxy, framework = running(lab)
    proxy.restart()
    cluster.sim.stall()
    post_and_time_out(framework, {"type": "SUBSCRIBE", "subscribe": {"framework_info": framework.info}}, {})
    proxy.admin("/ready")  # a turn of the loop, which sees the close
    cluster.sim.stall(False)
    eventually("the subscription", lambda: len(cluster.sim.calls("SUBSCRIBE")) == 2)
    assert_kept(cluster)


@pytest.mark.simulated
def test_a_close_after_a_server_error_keeps_the_grace(lab: Lab, cluster: Cluster) -> None:
    def fail(received: Received) -> Reply | None:
        return Reply(500) if received.call and received.call["type"] == "REVIVE" else None

    _, framework = running(lab)
    cluster.sim.intercept = fail
    assert framework.call("REVIVE").status == 500
    framework.close()
    assert_kept(cluster)


def test_a_close_while_connections_are_refused_keeps_the_grace(lab: Lab, cluster: Cluster) -> None:
    proxy, framework = running(lab, "limits: {connections: 8}")
    for _ in range(8):
        lab.cleanup.enter_context(socket.create_connection(("127.0.0.1", proxy.port), PATIENCE))
    eventually("a refusal", lambda: framework.call("REVIVE").status == 503)
    framework.close()
    assert_kept(cluster)
