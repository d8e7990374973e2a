"""One client that takes too much costs the others nothing."""

import gzip
import json
import socket

import pytest

from lab import JSON, PATIENCE, Cluster, Lab, Proxy, eventually, fetch, http2
from lab.framework import PATH
from sim.codec import PROTOBUF

GRACE = 24 * 3600


def dial(lab: Lab, proxy: Proxy, source: str = "127.0.0.1") -> socket.socket:
    link = socket.create_connection(("127.0.0.1", proxy.port), PATIENCE, (source, 0))
    return lab.cleanup.enter_context(link)


def health(link: socket.socket) -> int:
    link.sendall(b"GET /health HTTP/1.1\r\n\r\n")
    return int(link.recv(4096).split()[1])


def test_one_host_cannot_take_every_connection(lab: Lab) -> None:
    proxy = lab.proxy(config="limits: {connections: 20}")
    assert [health(dial(lab, proxy, "127.0.0.2")) for _ in range(20)] == 18 * [200] + 2 * [503]
    lab.framework().sync()


def test_a_client_that_hangs_up_for_want_of_a_connection_keeps_its_tasks(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy(config="limits: {connections: 5}")
    framework = lab.framework()
    framework.run("t")
    eventually("a call to be refused", lambda: dial(lab, proxy) and framework.call("REVIVE").status == 503)
    framework.close()  # as mesos-go does when any call fails
    proxy.await_metric("frameworks", 0)
    assert cluster.framework("demo")["framework_info"]["failover_timeout"] == GRACE
    assert cluster.task("t")["state"] == "TASK_RUNNING"


def test_bodies_that_inflate_far_share_one_allowance(lab: Lab) -> None:
    proxy = lab.proxy(config="limits: {body_bytes: 4MiB}")

    def status(body: bytes) -> int:
        return fetch(proxy.port, "/health", gzip.compress(body), {"Content-Encoding": "gzip"}).status

    assert status(bytes(4 << 20)) == 200
    eventually("a refusal", lambda: 503 in [status(bytes(4 << 20)) for _ in range(3)])
    assert proxy.metric("limit_breaches_total", limit="body_memory") > 0
    assert status(bytes(5 << 20)) == 413
    assert status(str(list(range(100_000))).encode()) == 200


def test_unfinished_http2_requests_are_bounded_over_all_connections(lab: Lab) -> None:
    proxy = lab.proxy()
    requests = b"".join(http2.post(2 * n + 1, PATH, {"content-type": JSON}) for n in range(256))
    for _ in range(9):
        dial(lab, proxy).sendall(http2.PREFACE + requests)
    eventually("refusals", lambda: proxy.metric("limit_breaches_total", limit="http2_streams") > 200)
    whole = http2.post(1, PATH, {"content-type": JSON}) + http2.frame(0, 1, 1, b"{}")
    dial(lab, proxy).sendall(http2.PREFACE + whole)
    proxy.await_metric("calls_total", 1, code="400")


@pytest.mark.parametrize(
    "encoding, body",
    [
        (JSON, b'{"type":"RECONCILE","reconcile":{"tasks":[' + 2_200_000 * b"{}," + b"{}]}}"),
        (PROTOBUF, b"\x4a\x80\x80\x80\x04" + (4 << 20) * b"\x0a\0"),  # the same: 8 MiB of empty tasks
    ],
    ids=["json", "protobuf"],
)
def test_a_call_that_is_small_only_on_the_wire_is_refused(lab: Lab, encoding: str, body: bytes) -> None:
    proxy = lab.proxy()
    headers = {"Content-Type": encoding, "Mesos-Stream-Id": lab.framework().stream_id}
    answer = fetch(proxy.port, PATH, body, headers)
    assert answer.status == 413 and "too many values" in answer.text
    assert proxy.metric("limit_breaches_total", limit="body_bytes") == 1


def test_half_a_million_tasks_can_be_reconciled(lab: Lab) -> None:
    tasks = ",".join(500_000 * ['{"task_id":{"value":"t"},"agent_id":{"value":"a"}}'])
    body = '{"type":"RECONCILE","framework_id":{"value":"f"},"reconcile":{"tasks":[%s]}}' % tasks
    proxy = lab.proxy()
    headers = {"Content-Type": JSON, "Mesos-Stream-Id": lab.framework().stream_id}
    answer = fetch(proxy.port, PATH, body.encode(), headers)
    assert answer.text == "Framework cannot be found"


@pytest.mark.simulated
@pytest.mark.parametrize("limit", ["queued_bytes: 1MiB", "request_time: 500ms"])
def test_answers_that_nobody_reads_do_not_pile_up(lab: Lab, cluster: Cluster, limit: str) -> None:
    cluster.add_agent("a", "note:" + "x" * (256 << 10))
    proxy = lab.proxy(config=f"limits: {{{limit}}}")
    dial(lab, proxy).sendall(60 * b"GET /slaves HTTP/1.1\r\n\r\n")
    proxy.await_metric("limit_breaches_total", 1, limit="queued_bytes")


def test_answers_to_a_drivers_repeated_registrations_do_not_pile_up(lab: Lab) -> None:
    proxy = lab.proxy(config="limits: {queued_bytes: 1KiB}")
    driver = lab.driver()

    def refused() -> float:
        for _ in range(200):
            driver.post("mesos.internal.RegisterFrameworkMessage", {"framework": info})
        return proxy.metric("limit_breaches_total", limit="queued_bytes")

    info = {key: value for key, value in driver.info.items() if key != "id"}
    driver.reading.clear()
    eventually("the limit", refused)


@pytest.mark.simulated
@pytest.mark.parametrize("packed", [False, True])
def test_a_large_reconcile_goes_in_parts_and_the_next_call_stays_behind_it(
    lab: Lab, cluster: Cluster, packed: bool
) -> None:
    proxy = lab.proxy()
    framework = lab.framework()
    tasks = [{"task_id": {"value": f"{number:0200}"}} for number in range(5001)]

    def request(coded: bool, **call: object) -> bytes:
        body = json.dumps({"framework_id": {"value": framework.id}, **call}).encode()
        body = gzip.compress(body) if coded else body
        head = f"POST {PATH} HTTP/1.1\r\nContent-Type: {JSON}\r\nMesos-Stream-Id: {framework.stream_id}\r\n"
        head += "Content-Encoding: gzip\r\n" * coded + f"Content-Length: {len(body)}\r\n\r\n"
        return head.encode() + body

    link = dial(lab, proxy)
    last = [{"task_id": {"value": "last"}}]
    link.sendall(
        request(packed, type="RECONCILE", reconcile={"tasks": tasks})
        + request(False, type="RECONCILE", reconcile={"tasks": last})
    )
    answers = b""
    while answers.count(b"\r\n\r\n") < 2:
        assert (part := link.recv(4096))
        answers += part
    assert answers.count(b"HTTP/1.1 202") == 2
    parts = [call["tasks"] for call in cluster.sim.calls("RECONCILE")]
    assert parts[0] == tasks[:5000] and sum(parts[1:], []) == tasks[5000:] + last


LONG_IDS = [{"task_id": {"value": f"{number:0900}"}} for number in range(5001)]


@pytest.mark.simulated
def test_a_teardown_behind_a_large_call_reaches_the_master_after_the_stream_has_closed(lab, cluster):
    proxy = lab.proxy()
    job = lab.framework(failover_timeout=3600)
    link = dial(lab, proxy)
    for call in ({"type": "RECONCILE", "reconcile": {"tasks": LONG_IDS}}, {"type": "TEARDOWN"}):
        body = json.dumps(call | {"framework_id": job.info["id"]})
        head = f"POST {PATH} HTTP/1.1\r\nContent-Type: {JSON}\r\nMesos-Stream-Id: {job.stream_id}\r\n"
        link.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
    eventually("the first part", lambda: cluster.sim.calls("RECONCILE"))
    job.close()
    eventually("the teardown", lambda: cluster.sim.calls("TEARDOWN"))


@pytest.mark.simulated
def test_a_drivers_large_reconcile_arrives_whole_in_parts_and_before_its_next_call(lab, cluster):
    lab.proxy()
    driver = lab.driver()
    driver.send("RECONCILE", tasks=LONG_IDS)
    driver.sync()
    parts = [call["tasks"] for call in cluster.sim.calls("RECONCILE")]
    assert len(parts[0]) == 5000 and sum(parts, [])[:-1] == LONG_IDS
