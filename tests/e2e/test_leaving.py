"""Whose failover time-out applies: the grace while the proxy is to blame, else the framework's own."""

import json
import socket

import pytest

from lab import JSON, PATIENCE, Cluster, Lab, Proxy, eventually
from lab.framework import PATH
from lab.http2 import PREFACE, frame, post
from sim.server import Reply
from sim.simulator import Received

SHORT_ABSENCE = "absence_timeout: 500ms\n"
GRACE = 24 * 3600


def timeout_of(cluster: Cluster, name: str = "demo") -> float:
    return float(cluster.framework(name)["framework_info"]["failover_timeout"])


def await_removal(cluster: Cluster, name: str = "demo") -> None:
    eventually(f"{name} to be removed", lambda: not cluster.framework(name))


def refuse_updates(received: Received) -> Reply | None:
    """As a master before 1.9 does."""
    if received.call and received.call["type"] == "UPDATE_FRAMEWORK":
        return Reply(400, "Failed to validate scheduler::Call: Expecting 'type' to be present")
    return None


def await_an_absence(lab: Lab, proxy: Proxy) -> None:
    """Restarts the proxy, and returns once it has dealt with a framework that did not come back."""
    lab.framework("witness")
    proxy.restart(kill=True)
    await_removal(lab.cluster, "witness")


def http2_subscription() -> bytes:
    info = {"user": "root", "name": "demo", "failover_timeout": 600}
    body = json.dumps({"type": "SUBSCRIBE", "subscribe": {"framework_info": info}}).encode()
    return PREFACE + post(1, PATH, {"content-type": JSON}) + frame(0, 1, 1, body)


@pytest.mark.parametrize(
    "last_frame, timeout",
    [(frame(3, 0, 1, b"\0\0\0\x08"), 600), (frame(6, 0, 0, b"a PING of the wrong size"), GRACE)],
    ids=["it-cancels", "the-proxy-hangs-up"],
)
def test_on_http2_it_matters_who_ends_the_stream(
    lab: Lab, cluster: Cluster, last_frame: bytes, timeout: int
) -> None:
    proxy = lab.proxy()
    with socket.create_connection(("127.0.0.1", proxy.port), PATIENCE) as link:
        link.sendall(http2_subscription())
        proxy.await_metric("calls_total", 1, type="SUBSCRIBE", code="200")
        link.sendall(last_frame)
        eventually("the stream to close", lambda: not cluster.framework("demo")["connected"])
    assert timeout_of(cluster) == timeout


@pytest.mark.parametrize("kind", ["framework", "driver"])
def test_a_framework_that_leaves_gets_its_own_timeout_back(lab: Lab, cluster: Cluster, kind: str) -> None:
    lab.proxy()
    stays, goes = getattr(lab, kind)("stays", failover_timeout=600), getattr(lab, kind)("goes")
    assert timeout_of(cluster, "stays") == timeout_of(cluster, "goes") == GRACE
    stays.close()
    goes.close()
    await_removal(cluster, "goes")
    eventually("the stream to close", lambda: not cluster.framework("stays")["connected"])
    assert timeout_of(cluster, "stays") == 600


def test_sigterm_leaves_the_grace_in_place(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy()
    lab.framework().run("t")
    proxy.stop()
    eventually("the stream to close", lambda: not cluster.framework("demo")["connected"])
    assert timeout_of(cluster) == GRACE and cluster.task("t")["state"] == "TASK_RUNNING"


@pytest.mark.parametrize("straight", [False, True], ids=["here", "at-the-master"])
def test_a_framework_that_is_back_at_once_keeps_its_new_subscription(
    lab: Lab, cluster: Cluster, straight: bool
) -> None:
    proxy = lab.proxy()
    framework = lab.framework(failover_timeout=600)
    for _ in range(10):
        framework.port = proxy.port
        framework.subscribe()
        framework.port = cluster.port if straight else proxy.port
        framework.subscribe().sync()
    proxy.await_metric("frameworks", 0 if straight else 1)
    framework.sync()
    assert not framework.seen("ERROR") and timeout_of(cluster) == (600 if straight else GRACE)


@pytest.mark.simulated
def test_an_old_master_gets_the_timeout_by_one_more_subscription(lab: Lab, cluster: Cluster) -> None:
    cluster.sim.intercept = refuse_updates
    proxy = lab.proxy()
    lab.framework().close()
    await_removal(cluster)

    mover = lab.framework("mover", failover_timeout=600)
    updates = len(cluster.sim.calls("UPDATE_FRAMEWORK"))
    mover.close()
    eventually("the refused update", lambda: len(cluster.sim.calls("UPDATE_FRAMEWORK")) > updates)
    mover.port = cluster.port
    mover.subscribe()
    proxy.await_metric("frameworks", 0)
    mover.sync()
    assert not mover.seen("ERROR")


@pytest.mark.simulated
def test_the_last_calls_of_a_driver_outlast_a_gap(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy()
    driver = lab.driver(failover_timeout=600)
    driver.run("t")
    cluster.sim.kill_leader()
    proxy.await_metric("master_up", 0)
    driver.send("KILL", task_id={"value": "t"})
    driver.close()
    cluster.sim.elect(0)
    eventually("its own time-out", lambda: timeout_of(cluster) == 600)
    assert cluster.sim.calls("KILL") == [{"task_id": {"value": "t"}}]


def test_a_framework_that_does_not_return_has_left(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy(config=SHORT_ABSENCE)
    lab.framework(failover_timeout=600)
    await_an_absence(lab, proxy)
    eventually("its own time-out", lambda: timeout_of(cluster) == 600)
    eventually("the stream to close", lambda: not cluster.framework("demo")["connected"])


@pytest.mark.parametrize("operator", [True, False], ids=["listed", "probed"])
def test_a_framework_that_moved_to_the_master_is_left_alone(lab: Lab, operator: bool) -> None:
    cluster = lab.start_cluster(operator_credentials={} if operator else {"admin": "secret"})
    proxy = lab.proxy(config=SHORT_ABSENCE)
    framework = lab.framework()
    proxy.kill()
    framework.port = cluster.port
    framework.subscribe()
    proxy.start()
    await_an_absence(lab, proxy)
    framework.sync()
    assert not framework.seen("ERROR")


def test_a_framework_that_moved_and_then_left_keeps_the_timeout_that_it_gave_the_master(
    lab: Lab, cluster: Cluster
) -> None:
    proxy = lab.proxy(config=SHORT_ABSENCE)
    framework = lab.framework()
    proxy.kill()
    lab.framework(port=cluster.port, id=framework.id, failover_timeout=600).close()
    proxy.start()
    await_an_absence(lab, proxy)
    assert timeout_of(cluster) == 600


@pytest.mark.parametrize(
    "config, words",
    [("credentials_file: secrets", "has not returned"), ("", "has been torn down")],
    ids=["by-the-credentials-file", "by-the-operator-api"],
)
@pytest.mark.since("1.5", "the operator's TEARDOWN")
def test_an_absent_framework_is_ended_on_a_master_that_authenticates(
    lab: Lab, config: str, words: str
) -> None:
    cluster = lab.start_cluster(credentials={"alice": "secret"})
    proxy = lab.new_proxy(config=SHORT_ABSENCE + config)
    (proxy.folder / "secrets").write_text("alice secret\n")
    proxy.start()
    lab.framework(credential=("alice", "secret"))
    lab.framework("patient", credential=("alice", "secret"), failover_timeout=600)
    proxy.restart(kill=True)
    await_removal(cluster)
    proxy.logged(words)
    assert cluster.framework("patient")
