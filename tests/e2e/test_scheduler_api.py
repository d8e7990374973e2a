"""The v1 front end: a master's checks and answers, and the habits of its clients."""

import gzip
import json
import socket
import uuid
from contextlib import closing

import pytest

from lab import JSON, PATIENCE, PROTOBUF, Cluster, Framework, Lab, fetch
from lab.cluster import master_version
from lab.framework import PATH
from lab.net import connect
from sim.state import Options

SUBSCRIBE = {"type": "SUBSCRIBE", "subscribe": {"framework_info": {"user": "root", "name": "raw"}}}


def on_the_wire(call: object, *headers: str) -> bytes:
    body = json.dumps(call).encode()
    lines = [f"POST {PATH} HTTP/1.1", "Host: proxy", f"Content-Type: {JSON}", f"Content-Length: {len(body)}"]
    return "\r\n".join([*lines, *headers, "", ""]).encode() + body


def refusals(framework: Framework) -> dict[str, tuple[int, str]]:
    """The status of each bad request, and the start of its text."""
    typed, own = {"Content-Type": JSON}, {"framework_id": framework.info["id"]}
    streamed = typed | {"Mesos-Stream-Id": framework.stream_id}
    # The proxy would answer this one itself, since the offer was never made.
    decline = own | {"type": "DECLINE", "decline": {"offer_ids": [{"value": "none"}]}}
    operations = own | {"type": "RECONCILE_OPERATIONS", "reconcile_operations": {}}
    cases: dict[str, tuple[object, dict[str, str]]] = {
        "GET": (None, {}),
        "no content type": (SUBSCRIBE, {}),
        "a charset": (SUBSCRIBE, {"Content-Type": JSON + "; charset=utf-8"}),
        "no protobuf": (SUBSCRIBE, {"Content-Type": PROTOBUF}),
        "no type": (own, streamed),
        "no body for the type": (own | {"type": "KILL"}, streamed),
        "no framework id": ({"type": "REVIVE"}, streamed),
        "two ids": (SUBSCRIBE | own, typed),
        "unacceptable": (SUBSCRIBE, streamed | {"Accept": "text/html"}),
        "unacceptable operations": (operations, typed | {"Accept": "text/html"}),
        "SUBSCRIBE with a stream id": (SUBSCRIBE, streamed),
        "unknown framework": ({"type": "REVIVE", "framework_id": {"value": "none"}}, streamed),
        "no stream id": (decline, typed),
        "another stream id": (decline, typed | {"Mesos-Stream-Id": str(uuid.uuid4())}),
    }
    if Options(version=master_version()).is_before(1, 5):  # which has no such call
        del cases["unacceptable operations"]
    answers = {
        name: fetch(framework.port, PATH, json.dumps(call).encode() if call else None, headers)
        for name, (call, headers) in cases.items()
    }
    # Releases word their 405 differently.
    return {name: (one.status, one.status == 405 or one.text[:14]) for name, one in answers.items()}


def test_bad_requests_get_what_a_master_gives(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy()
    behind, direct = lab.framework("behind"), lab.framework("direct", port=cluster.port)
    assert refusals(behind) == refusals(direct)
    assert behind.call("UNKNOWN").status == 400
    assert proxy.metric("calls_total", type="DECLINE", code="400") == 2
    behind.sync()


def test_a_stream_id_counts_only_for_its_own_live_stream(lab: Lab, cluster: Cluster) -> None:
    lab.proxy()
    first, other = lab.framework("first", failover_timeout=600), lab.framework("other")
    other.stream_id = first.stream_id
    assert other.call("TEARDOWN").status == 400

    second = lab.framework("first", id=first.id, failover_timeout=600)
    assert first.event("ERROR")["message"] == "Framework failed over"
    assert first.call("TEARDOWN").status == 400
    second.port = cluster.port
    assert second.call("TEARDOWN").status == 400, "the master takes the proxy's stream id"


def test_a_driver_cannot_be_called_over_http(lab: Lab) -> None:
    lab.proxy()
    answer = lab.new_framework(id=lab.driver().id).call("TEARDOWN")
    assert (answer.status, answer.text) == (403, "Framework is not connected via HTTP")


def test_only_listed_paths_are_served(lab: Lab) -> None:
    proxy = lab.proxy()
    scheduler = [PATH, "/master" + PATH, PATH + "/", PATH + "/x?y", "/%6daster" + PATH, "/" + PATH]
    closed = ["/", "/flags", "/master/teardown", "/api/v1/scheduler/../x", "/files/read", "/metrics/snapshot"]
    statuses = {path: fetch(proxy.port, path).status for path in [*scheduler, *closed, "/master/health"]}
    assert statuses == dict.fromkeys(scheduler, 405) | dict.fromkeys(closed, 404) | {"/master/health": 200}


def test_the_proxy_stands_in_for_the_master(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy()
    version = cluster.fetch("/version").json()
    assert fetch(proxy.port, "/version").json() == version
    assert fetch(proxy.port, "/redirect").headers["Location"] == f"//{proxy.address}"
    info = lab.framework().master_info
    assert (info["ip"], info["port"], info["pid"]) == (16777343, proxy.port, f"master@{proxy.address}")
    assert info["version"] == version["version"]

    listener = "{name: a, address: '127.0.0.1:$port', advertise: 'localhost:1'}"
    proxy = lab.proxy(config=f"listeners: [{listener}]")
    assert fetch(proxy.port, "/redirect").headers["Location"] == "//localhost:1"
    assert lab.framework().master_info["address"] == {"hostname": "localhost", "ip": "127.0.0.1", "port": 1}


def test_without_a_leader_it_is_not_ready(lab: Lab) -> None:
    proxy = lab.new_proxy(master=f"127.0.0.1:{lab.free_port()}").start("/health")
    answer = lab.new_framework().try_subscribe()
    assert (answer.status, answer.text) == (503, "No leader elected")
    assert proxy.admin("/ready").status == fetch(proxy.port, "/redirect").status == 503


def test_each_record_is_one_chunk_and_a_quiet_stream_has_heartbeats(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy()
    with socket.create_connection(("127.0.0.1", proxy.port), PATIENCE) as link, link.makefile("rb") as reader:
        link.sendall(on_the_wire(SUBSCRIBE, "Connection: close"))
        head = b"".join(iter(reader.readline, b"\r\n")).decode().lower()
        assert "transfer-encoding: chunked" in head and f"content-type: {JSON}\r\n" in head
        link.settimeout(12)  # the master's next heartbeat takes 15 s
        types = []
        for _ in range(3):
            length, record = reader.read(int(reader.readline(), 16) + 2)[:-2].split(b"\n")
            assert int(length) == len(record) and record.isascii()
            types.append(json.loads(record)["type"])
    assert types == ["SUBSCRIBED", "HEARTBEAT", "HEARTBEAT"]


def test_pipelined_calls_keep_their_order(lab: Lab) -> None:
    proxy = lab.proxy()
    framework = lab.framework()
    own, names = {"framework_id": framework.info["id"]}, [f"t{n}" for n in range(600)]
    calls = [own | {"type": "RECONCILE", "reconcile": {"tasks": [{"task_id": {"value": n}}]}} for n in names]
    calls.insert(300, own | {"type": "KILL"})
    with socket.create_connection(("127.0.0.1", proxy.port), PATIENCE) as link, link.makefile("rb") as reader:
        link.sendall(b"".join(on_the_wire(c, f"mesos-stream-id: {framework.stream_id}") for c in calls))
        link.shutdown(socket.SHUT_WR)
        statuses = [answer[:3] for answer in reader.read().split(b"HTTP/1.1 ")[1:]]
    assert statuses == [b"202"] * 300 + [b"400"] + [b"202"] * 300
    framework.status(names[-1], "TASK_LOST")
    assert [update["status"]["task_id"]["value"] for update in framework.seen("UPDATE")] == names


@pytest.mark.simulated
def test_a_call_is_written_anew_in_its_own_encoding(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy()
    framework = lab.framework(encoding=PROTOBUF, credential=("alice", "first"))
    framework.sync()  # a call whose headers the next one must not inherit
    call = {"type": "KILL", "framework_id": framework.info["id"], "kill": {"task_id": {"value": "t"}}}
    headers = {
        "Content-Type": JSON,
        "Content-Encoding": "gzip",
        "Mesos-Stream-Id": framework.stream_id,
        "Authorization": "token=renewed",
        "Cookie": "private",
    }
    with closing(connect(proxy.port)) as connection:
        connection.request(
            "POST", f"/master{PATH}/x?y", iter([gzip.compress(json.dumps(call).encode())]), headers
        )
        assert connection.getresponse().status == 202
    [request] = [r.request for r in cluster.sim.received if r.call and r.call["type"] == "KILL"]
    assert (request.target, json.loads(request.body)) == (PATH, call)
    assert request.headers.keys() == {
        "host",
        "content-length",
        "content-type",
        "mesos-stream-id",
        "authorization",
    }
    assert (request.headers["content-type"], request.headers["authorization"]) == (JSON, "token=renewed")


@pytest.mark.simulated
def test_the_masters_address_is_masked_in_texts(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy()
    framework = lab.framework()
    master = f"127.0.0.1:{cluster.port}"
    cluster.sim.send("demo", {"type": "ERROR", "error": {"message": f"master@{master} and {master}0"}})
    assert framework.event("ERROR")["message"] == f"master@{proxy.address} and {master}0"


def test_the_masters_refusal_of_credentials_is_passed_on(lab: Lab) -> None:
    lab.start_cluster(credentials={"alice": "right"})
    lab.proxy()
    answer = lab.new_framework(credential=("alice", "wrong")).try_subscribe()
    assert (answer.status, answer.headers["WWW-Authenticate"]) == (
        401,
        'Basic realm="mesos-master-scheduler"',
    )
    framework = lab.framework(credential=("alice", "right"))
    del framework.headers["Authorization"]
    assert framework.call("REVIVE").status == 401


def test_frameworks_authenticate_to_the_proxy_and_it_to_the_master(lab: Lab) -> None:
    cluster = lab.start_cluster(credentials={"alice": "inner-a", "bob": "inner-b"})
    cluster.add_agent("a")
    proxy = lab.new_proxy(config="credentials_file: outer\nmaster: {framework_credentials_file: inner}")
    (proxy.folder / "outer").write_text("alice outer-a\nbob outer-b\n")
    (proxy.folder / "inner").write_text("alice inner-a\nbob inner-b\n")
    proxy.start()
    for credential in (None, ("alice", "inner-a"), ("alice", "outer-b"), ("eve", "")):
        assert lab.new_framework(credential=credential).try_subscribe().status == 401
    assert lab.new_framework(credential=("bob", "outer-b"), principal="alice").try_subscribe().status == 400

    alice = lab.framework(credential=("alice", "outer-a"))
    alice.run("t")
    assert cluster.framework("demo")["framework_info"]["principal"] == "alice"
    bob = lab.new_framework(credential=("bob", "outer-b"), id=alice.id)
    bob.stream_id = alice.stream_id
    assert bob.call("TEARDOWN").status == 400
    assert "principal" in bob.refusal()
    alice.sync()
    proxy.stop()
    kept = proxy.log().encode() + b"".join(path.read_bytes() for path in proxy.state_dir.iterdir())
    assert b"outer-" not in kept and b"inner-" not in kept and b"Basic" not in kept


def test_an_id_stays_bound_to_its_certificate(lab: Lab) -> None:
    authority, own = lab.authority, lab.authority.issue("proxy")
    tls = f"certificate_file: {own.certificate}, key_file: {own.key}, client_ca_file: {authority.certificate}"
    proxy = lab.proxy(config=f"listeners: [{{name: secure, address: '127.0.0.1:$port', tls: {{{tls}}}}}]")
    owner = lab.framework(tls=authority.client(authority.issue("owner")))
    proxy.restart(kill=True)
    assert (
        "certificate"
        in lab.new_framework(id=owner.id, tls=authority.client(authority.issue("thief"))).refusal()
    )
    owner.subscribe().sync()
