"""Plays the clients' side of a real master's recordings to the simulator, and compares the answers."""

import base64
import http.client
import json
import re
import socket
from collections import defaultdict
from pathlib import Path
from typing import Any

import pytest

from lab import PATIENCE, Lab, eventually, fetch, labels, reserved
from sim import codec, tasks
from sim.codec import CALL, EVENT, JSON, PROTOBUF, Message
from sim.simulator import Simulator

RECORDINGS = Path(__file__).parent / "data/recordings"
PLAIN = "cpus:2;mem:1024;disk:1024;ports:[31000-31009]"
SMALL = "cpus:1;mem:128"
STATIC = PLAIN + ";cpus(eng):1;mem(eng):256;cpus(ops):1"
DIALECTS = "cpus:4;mem:1024;disk:1024;ports:[31000-31009];cpus(eng):1"
BILLING = reserved("mem:256", "eng", "alice", owner="billing")
SHOP = reserved(reserved("mem:64", "eng", "alice", owner="billing"), "eng/web", "bob", owner="shop")
# The cluster of each recording, by the start of its name: agents' resources, and agent-1's reservations.
CLUSTERS: dict[str, tuple[list[str], list[list[Message]]]] = {
    "v1-": ([STATIC, PLAIN], []),
    "dialect-": ([DIALECTS], [BILLING]),
    "roles-hierarchy": ([DIALECTS], [BILLING, SHOP]),
    "roles-several": ([DIALECTS], [BILLING, SHOP]),
    "constraints-": ([SMALL] * 3, []),
    "suppress-": ([SMALL], []),
    "errors-launch": ([PLAIN], [BILLING]),
    "errors-container": ([PLAIN], [BILLING]),
    "operator-reserve": ([STATIC, PLAIN], []),
    "": ([PLAIN], []),
}
OPTIONS: dict[str, Message] = {
    "errors-authentication": {
        "credentials": {"alice": "alice-secret", "bob": "bob-secret"},
        "role_acls": {"alice": ["eng"]},
    },
    "rescind-offer-timeout": {"offer_timeout": 1},
}
# These have tests of their own. The simulator does not speak the driver protocol of the v0- files.
NOT_REPLAYED = {
    "operator-subscribe",
    "operator-get",
    "operator-endpoints",
    "leader-redirect",
    "errors-call-type-unknown",
}
# What depends on the machine or the moment.
UNCOMPARED = {"timestamp", "container_status", "master_info", "url"}
GENERATED = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(-\w+)?|[\w+/]{22}==")


def recording(name: str) -> list[Message]:
    return [json.loads(line) for line in (RECORDINGS / f"{name}.jsonl").read_text().splitlines()]


def lane(event: Message) -> str:
    """Events in one lane keep their order; those of different lanes may overtake each other."""
    return str(event["update"]["status"]["task_id"] if event["type"] == "UPDATE" else event["type"])


class Connection:
    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self.lanes: dict[str, list[Message]] = defaultdict(list)
        self.response: http.client.HTTPResponse

    def next_event(self) -> Message | None:
        if not (length := self.response.readline()):
            return None
        record = self.response.read(int(length))
        return dict(json.loads(record)) if record[:1] == b"{" else codec.decode(EVENT, record, PROTOBUF)

    def take(self, wanted: str) -> Message:
        while not self.lanes[wanted]:
            event = self.next_event()
            assert event, f"the stream ended before {wanted}"
            self.lanes[lane(event)].append(event)
        return self.lanes[wanted].pop(0)

    def close(self) -> None:
        self.response.close()
        self.socket.close()


class Replay:
    def __init__(self, lab: Lab, name: str) -> None:
        self.lines = recording(name)
        self.cluster = lab.start_cluster(region="west", **OPTIONS.get(name, {}))
        self.sim: Simulator = self.cluster.sim
        # Rounds run only where the recording shows one.
        self.allocate = self.sim.allocator.allocate
        setattr(self.sim.allocator, "allocate", lambda: None)
        self.ids: dict[str, str] = {}
        self.connections: dict[int, Connection] = {}
        self.answers: dict[int, list[tuple[http.client.HTTPResponse, bytes]]] = defaultdict(list)
        if name == "errors-subscribe":  # it follows errors-http, which tore this framework down
            [gone] = set(re.findall(r"[-0-9a-f]{36}-0003", str(self.lines)))
            lab.framework(port=self.cluster.port, id=gone).send("TEARDOWN")
        self._add_agents(*next(entry for start, entry in CLUSTERS.items() if name.startswith(start)))

    def _add_agents(self, agents: list[str], reservations: list[list[Message]]) -> None:
        offers = {
            offer["hostname"]: offer
            for line in self.lines
            if lane_of(line) == "OFFERS"
            for offer in line["json"]["offers"]["offers"]
        }
        [master] = {found[:36] for found in re.findall(r"[-0-9a-f]{36}-S\d", str(self.lines))} or {""}
        for index, resources in enumerate(agents):
            hostname = f"agent-{index + 1}"
            self.sim.add_agent(hostname, "", resources, containerizers="mesos")
            [agent] = [a for a in self.sim.state.agents.values() if a.info["hostname"] == hostname]
            agent.info |= {k: v for k, v in offers.get(hostname, {}).items() if k in ("attributes", "domain")}
            self.ids[
                offers.get(hostname, {}).get("agent_id", {}).get("value", f"{master}-S{index}")
            ] = agent.id
        for reservation in reservations:
            self.cluster.reserve("agent-1", reservation)

    def translated(self, text: str) -> str:
        return GENERATED.sub(lambda found: self.ids.get(found[0], found[0]), text)

    def compare(self, recorded: Any, actual: Any, key: str = "") -> None:
        """Also learns which of the simulator's ids stands for which recorded one."""
        if isinstance(recorded, dict):
            assert recorded.keys() - UNCOMPARED == actual.keys() - UNCOMPARED, key
            for name in recorded.keys() - UNCOMPARED:
                self.compare(recorded[name], actual[name], name)
        elif isinstance(recorded, list):
            assert len(recorded) == len(actual), f"{key}: {recorded} is not {actual}"
            for one, other in zip(*(sorted(items, key=_order) for items in (recorded, actual))):
                self.compare(one, other, key)
        elif key == "message":  # Mesos lists resources in no fixed order
            assert self.translated(recorded)[:32] == actual[:32] or words(recorded) == words(actual)
        elif isinstance(recorded, str) and GENERATED.fullmatch(recorded):
            assert self.ids.setdefault(recorded, actual) == actual, key
        else:
            assert recorded == actual, key

    def request(self, line: Message) -> None:
        if "base64" in line and PROTOBUF in line["head"] and "json" in line:
            body = codec.to_protobuf(CALL, json.loads(self.translated(json.dumps(line["json"]))))
        elif "base64" in line:
            body = base64.b64decode(line["base64"])
        else:
            body = self.translated(
                json.dumps(line["json"]) if "json" in line else line.get("text", "")
            ).encode()
        head = re.sub(r"(Content-Length|Transfer-Encoding): .*\r\n", "", line["head"][:-2])
        head = re.sub("Stream-Id: .*", lambda found: self.translated(found[0]), head)
        if line["conn"] not in self.connections:
            self.connections[line["conn"]] = Connection(self.cluster.port)
        connection = self.connections[line["conn"]]
        connection.socket.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        connection.response = http.client.HTTPResponse(connection.socket)
        connection.response.begin()
        body = b"" if connection.response.chunked else connection.response.read()
        self.answers[line["conn"]].append((connection.response, body))

    def answer(self, line: Message) -> None:
        response, body = self.answers[line["conn"]].pop(0)
        assert response.status == int(line["head"].split()[1]), body
        for name, value in re.findall(r"(Mesos-Stream-Id|Allow|WWW-Authenticate): (.*)\r", line["head"]):
            self.compare(value, response.headers[name], name)
        if "text" in line and response.status != 409:
            self.compare(line["text"], body.decode(), "message")
        elif line.get("json", {}).get("type") == "GET_QUOTA":
            self.compare(line["json"], json.loads(body))

    def event(self, line: Message) -> None:
        recorded = line["json"]
        status = recorded.get("update", {}).get("status", recorded.get("task_updated", {}).get("status", {}))
        if recorded["type"] == "OFFERS":
            self.sim.run(self.allocate)
        elif status.get("state") == "TASK_FINISHED":
            self.sim.update_task(status["task_id"]["value"], "TASK_FINISHED", message=status["message"])
        if recorded["type"] != "HEARTBEAT":
            self.compare(recorded, self.connections[line["conn"]].take(lane(recorded)))

    def end(self, line: Message) -> None:
        connection = self.connections[line["conn"]]
        rest = [
            *iter(connection.next_event, None),
            *(e for events in connection.lanes.values() for e in events),
        ]
        assert [event for event in rest if event["type"] != "HEARTBEAT"] == []

    def close(self, line: Message) -> None:
        connection = self.connections.pop(line["conn"])
        stream_id = connection.response.headers["Mesos-Stream-Id"]
        connection.close()
        eventually(
            "the master to notice",
            lambda: self.sim.run(
                lambda: not any(
                    f.stream_id == stream_id and (f.stream or not f.info.get("failover_timeout"))
                    for f in self.sim.state.frameworks.values()
                )
            ),
        )

    def run(self) -> None:
        for number, line in enumerate(self.lines, 1):
            step = (
                self.close
                if "closed" in line
                else self.end
                if "last_chunk" in line
                else self.request
                if line["from"] != "master"
                else self.answer
                if "head" in line
                else self.event
            )
            try:
                step(line)
            except (AssertionError, TimeoutError) as error:
                raise AssertionError(f"line {number}: {str(line)[:600]}") from error


def lane_of(line: Message) -> str:
    return lane(line["json"]) if "json" in line and "head" not in line else ""


def words(text: str) -> list[str]:
    return sorted(re.split("[; ]+", text))


def _order(item: Any) -> str:
    if isinstance(item, dict) and "hostname" in item:
        return str(item["hostname"])
    return json.dumps(item, sort_keys=True)


def fields(value: Any, path: str = "") -> set[str]:
    """The path of every field in a JSON value."""
    if isinstance(value, list):
        return {found for item in value for found in fields(item, path)}
    return (
        {f for k, v in value.items() for f in fields(v, f"{path}.{k}")} if isinstance(value, dict) else {path}
    )


@pytest.mark.simulated
@pytest.mark.parametrize(
    "name",
    sorted({path.stem for path in RECORDINGS.glob("*.jsonl") if path.name[:3] != "v0-"} - NOT_REPLAYED),
)
def test_the_simulator_answers_as_the_real_master_did(
    lab: Lab, monkeypatch: pytest.MonkeyPatch, name: str
) -> None:
    monkeypatch.setattr(tasks, "_exit", lambda *_: None)  # tasks end where the recording says
    Replay(lab, name).run()


@pytest.mark.parametrize("name", ["v1-protobuf-lifecycle", "v1-protobuf-execute", "v1-protobuf-task-group"])
def test_protobuf_is_read_and_written_byte_for_byte(name: str) -> None:
    lines = [line for line in recording(name) if "base64" in line]
    assert len(lines) > 10
    for line in lines:
        kind, data = EVENT if line["from"] == "master" else CALL, base64.b64decode(line["base64"])
        assert codec.decode(kind, data, PROTOBUF) == line["json"]
        assert codec.encode(kind, line["json"], PROTOBUF) == data


@pytest.mark.simulated
def test_a_follower_redirects_as_recorded(lab: Lab) -> None:
    cluster = lab.start_cluster(masters=2)
    lines = [line for line in recording("leader-redirect") if "head" in line][:12]
    for request, answer in zip(lines[::2], lines[1::2]):
        method, path, _ = request["head"].split(maxsplit=2)
        got = fetch(cluster.sim.ports[1], path, b"{}" if method == "POST" else None, {"Content-Type": JSON})
        assert got.status == int(answer["head"].split()[1])
        location = re.findall(r"Location: (.*)\r", answer["head"].replace(":24121", f":{cluster.port}"))
        assert got.headers.get_all("Location", []) == location


@pytest.mark.simulated
def test_a_call_that_aborts_a_real_master_fails_the_test(lab: Lab) -> None:
    framework = lab.framework(port=lab.cluster.port)
    call = {"type": "UNKNOWN", "framework_id": framework.info["id"]}
    with pytest.raises(ConnectionError):
        fetch(
            lab.cluster.port,
            "/api/v1/scheduler",
            json.dumps(call).encode(),
            framework.headers | {"Mesos-Stream-Id": framework.stream_id},
        )
    assert "aborts a real master" in eventually("the failure", lambda: lab.cluster.sim.failures).pop()


@pytest.mark.simulated
def test_operators_get_the_recorded_fields(lab: Lab) -> None:
    cluster = lab.start_cluster(region="west")
    cluster.add_agent("agent-1", "rack:r1;level:2.5;vlans:[10-20];gpu:yes", STATIC, "west-a")
    cluster.reserve(
        "agent-1",
        reserved("cpus:0.5", "eng", "alice", owner="billing")
        + reserved("mem:128", "ops", "bob", owner="backup"),
    )
    stream = Connection(cluster.port)
    stream.socket.sendall(
        b"POST /api/v1 HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 20\r\n\r\n"
        b'{"type":"SUBSCRIBE"}'
    )
    stream.response = http.client.HTTPResponse(stream.socket)
    stream.response.begin()
    framework = lab.framework(port=cluster.port, roles=["eng"], principal="alice")
    framework.run("labelled", labels=labels(team="eng"))
    framework.offer()

    def recorded(name: str, key: str) -> Message:
        return next(
            line["json"]
            for line in recording(name)
            if line["from"] == "master" and key in line.get("json", {})
        )

    def assert_alike(real: Any, simulated: Any) -> None:
        # Other resources were on offer there, and `checkpoint` is not a field of the v1 API.
        def wanted(value: Any) -> set[str]:
            return {
                path
                for path in fields(value)
                if not re.search("offered_|container_status|_time|agent_info.checkpoint", path)
            }

        assert wanted(real) == wanted(simulated)

    assert_alike(recorded("operator-get", "get_agents")["get_agents"], cluster.operate("GET_AGENTS"))
    assert_alike(
        recorded("operator-endpoints", "recovered_slaves")["slaves"], cluster.fetch("/state").json()["slaves"]
    )
    for kind in "FRAMEWORK_ADDED", "TASK_ADDED", "TASK_UPDATED":
        assert_alike(recorded("operator-subscribe", kind.lower()), stream.take(kind))
    stream.close()
