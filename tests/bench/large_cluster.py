"""A master that can show a very large cluster at little cost to itself, and frameworks to match. The master
speaks JSON to frameworks and protobuf to operators, and allocates nothing."""

import http.client
import itertools
import json
import math
import queue
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from lab import JSON, Message
from lab.framework import PATH
from lab.net import hang_up
from sim.codec import delimited, to_protobuf
from sim.resources import parse_attributes, parse_resources

RESOURCES = parse_resources("cpus:32;mem:131072;disk:1000000;ports:[31000-32000]")
_ID = "5f1c2a9e-7b3d-4c58-9e21-0a6b8d4f7c13"
_RESPONSE = "mesos.v1.master.Response."
# Serial numbers take the place of these, at the same length, in messages that are encoded once.
_AGENT, _TEAM, _SERIAL, _OWNER = "@@@@@@@", "~~~~", "#######", "%%%%%%%"
_ATTRIBUTES = parse_attributes(f"rack:r1;os:linux;class:general;team:t{_TEAM}")
_HOST = {"hostname": f"host-{_AGENT}.example.com", "attributes": _ATTRIBUTES, "resources": RESOURCES}
_VOLUME = parse_resources("disk:100")[0] | {
    "reservations": [{"type": "DYNAMIC", "role": "db"}],
    "disk": {"persistence": {"id": f"data-{_AGENT}"}, "volume": {"container_path": "data", "mode": "RW"}},
}
_OPERATOR_CALLS = {2: "GET_FLAGS", 10: "GET_AGENTS", 11: "GET_FRAMEWORKS", 18: "SUBSCRIBE", 28: "GET_QUOTA"}
_TASK_OWNERS = 100

_Stream = queue.SimpleQueue[bytes]  # of records; an empty one ends it


def agent_id(number: int | str) -> Message:
    return {"value": f"{_ID}-S{number:0>7}"}


def _filled(template: bytes, mark: str, number: int) -> bytes:
    return template.replace(mark.encode(), b"%0*d" % (len(mark), number))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "LargeMaster"

    def log_message(self, *_: object) -> None:
        pass

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def answer(self, status: int, body: bytes = b"") -> None:
        self.wfile.write(b"HTTP/1.1 %d OK\r\nContent-Length: %d\r\n\r\n" % (status, len(body)))
        self.wfile.write(body)

    def stream(self, records: _Stream, heartbeat: bytes) -> None:
        self.close_connection = True
        self.wfile.write(b"HTTP/1.1 200 OK\r\nMesos-Stream-Id: s\r\nTransfer-Encoding: chunked\r\n\r\n")
        while True:
            try:
                record = records.get(timeout=10)
            except queue.Empty:
                record = heartbeat
            if not record:
                return
            length = b"%d\n" % len(record)
            for part in (b"%x\r\n" % (len(length) + len(record)) + length, record, b"\r\n"):
                self.wfile.write(part)

    def do_GET(self) -> None:
        self.answer(*((200, b'{"version":"1.11.0"}') if self.path == "/version" else (405, b"")))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/api/v1":
            self.server.on_operator_call(self, _OPERATOR_CALLS[body[1]])
        else:
            self.server.on_call(self, json.loads(body))


class LargeMaster(ThreadingHTTPServer):
    """Agent N has the attribute `team:tM`, where M is N modulo `teams`, in four digits."""

    request_queue_size = 4096

    def __init__(
        self, cleanup: ExitStack, agents: int, tasks: int = 0, teams: int = 1000, volumes: bool = False
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.gives_snapshots = threading.Event()
        self.polls_left = math.inf  # a GET_AGENTS waits while none is left
        self.operator_calls: Counter[str] = Counter()
        self.calls: list[Message] = []
        self._teams, self._serials = teams, itertools.count(_TASK_OWNERS)
        self._frameworks: dict[str, bytes] = {}
        self._streams: dict[str, _Stream] = {}
        self._operators: list[_Stream] = []
        self._agent = to_protobuf(
            _RESPONSE + "GetAgents.Agent",
            {
                "agent_info": _HOST | {"id": agent_id(_AGENT)},
                "active": True,
                "version": "1.11.0",
                "total_resources": RESOURCES + [_VOLUME] * volumes,
                "allocated_resources": [each | {"allocation_info": {"role": "x"}} for each in RESOURCES[:2]],
            },
        )
        self._agents = [delimited(1, self._on_agent(self._agent, number)) for number in range(agents)]
        self._tasks = self._running_tasks(tasks, agents)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        cleanup.callback(self._stop)

    def _stop(self) -> None:
        self.gives_snapshots.set()
        self.polls_left = math.inf
        for stream in (*self._operators, *self._streams.values()):
            stream.put(b"")
        self.shutdown()
        self.server_close()

    def _on_agent(self, template: bytes, number: int) -> bytes:
        return _filled(_filled(template, _AGENT, number), _TEAM, number % self._teams)

    @staticmethod
    def _running_tasks(count: int, agents: int) -> bytes:
        running = {"task_id": {"value": f"web.8d4f7c13-7b3d-4c58-9e21-{_SERIAL}"}, "state": "TASK_RUNNING"}
        task = running | {
            "name": "web",
            "framework_id": {"value": f"{_ID}-{_OWNER}"},
            "agent_id": agent_id(_AGENT),
            "resources": parse_resources("cpus:1;mem:128"),
            "statuses": [running | {"timestamp": 1.0}],
        }
        template = delimited(2, to_protobuf("mesos.v1.Task", task))
        owned = [_filled(template, _OWNER, owner) for owner in range(_TASK_OWNERS)]
        return b"".join(  # in scattered order, as a master lists them
            _filled(_filled(owned[n % _TASK_OWNERS], _SERIAL, n * 7919 % 9_999_991), _AGENT, n % agents)
            for n in range(count)
        )

    # The numbers below are those of the types and fields of the operator API's Event and Response.

    def _publish(self, kind: int, body: bytes) -> None:
        for stream in self._operators[-1:]:
            stream.put(bytes([8, kind]) + delimited(kind + 1, delimited(1, body)))

    def add_agent(self) -> None:
        agent = self._on_agent(self._agent, len(self._agents))
        self._agents.append(delimited(1, agent))
        self._publish(4, agent)

    def remove_last_agent(self) -> None:
        self._agents.pop()
        self._publish(5, to_protobuf("mesos.v1.AgentID", agent_id(len(self._agents))))

    def end_operator_streams(self) -> None:
        for stream in list(self._operators):
            stream.put(b"")

    def on_operator_call(self, handler: _Handler, kind: str) -> None:
        self.operator_calls[kind] += 1
        frameworks = b"".join(delimited(1, framework) for framework in list(self._frameworks.values()))
        if kind == "GET_AGENTS":
            while self.polls_left <= 0:
                time.sleep(0.01)
            handler.answer(200, b"\x08\x09" + delimited(10, b"".join(self._agents)))
            self.polls_left -= 1
            return
        if kind != "SUBSCRIBE":
            return handler.answer(200, delimited(11, frameworks) * (kind == "GET_FRAMEWORKS"))
        self.gives_snapshots.wait()
        state = delimited(1, self._tasks) + delimited(3, frameworks) + delimited(4, b"".join(self._agents))
        stream = _Stream()
        stream.put(b"\x08\x01" + delimited(2, delimited(1, state)))
        del state
        self._operators.append(stream)
        handler.stream(stream, b"\x08\x09")

    def on_call(self, handler: _Handler, call: Message) -> None:
        self.calls.append(call)
        if call["type"] != "SUBSCRIBE":
            return handler.answer(200 if call["type"] == "UPDATE_FRAMEWORK" else 202)
        framework_id = {"value": f"{_ID}-{next(self._serials):07}"}
        info = call["subscribe"]["framework_info"] | {"id": framework_id}
        listed = {"framework_info": info, "active": True, "connected": True, "recovered": False}
        self._frameworks[framework_id["value"]] = to_protobuf(_RESPONSE + "GetFrameworks.Framework", listed)
        self._publish(6, self._frameworks[framework_id["value"]])
        stream = self._streams[framework_id["value"]] = _Stream()
        master = {"id": _ID, "ip": 1, "port": self.server_port, "version": "1.11.0"}
        subscribed = {"framework_id": framework_id, "master_info": master, "heartbeat_interval_seconds": 15}
        stream.put(json.dumps({"type": "SUBSCRIBED", "subscribed": subscribed}).encode())
        handler.stream(stream, b'{"type":"HEARTBEAT"}')

    def offer(self, framework_id: Message, agents: int) -> None:
        """Offers the first so many agents in one event. Each offer's id is its agent's number."""
        offer = _HOST | {"id": {"value": _AGENT}, "framework_id": framework_id, "agent_id": agent_id(_AGENT)}
        template = json.dumps(offer).encode()
        offers = b",".join(self._on_agent(template, number) for number in range(agents))
        self._streams[framework_id["value"]].put(b'{"type":"OFFERS","offers":{"offers":[%b]}}' % offers)


def post(port: int, body: bytes, headers: dict[str, str] | None = None) -> int:
    """The status of one call to the scheduler API."""
    link = http.client.HTTPConnection("127.0.0.1", port)
    try:
        link.request("POST", PATH, body, {"Content-Type": JSON, **(headers or {})})
        return link.getresponse().status
    finally:
        link.close()


class QuietFramework:
    """Keeps its events as bytes, and answers none."""

    def __init__(self, cleanup: ExitStack, port: int, name: str, **info: object) -> None:
        self._port, self.events = port, bytearray()
        link = http.client.HTTPConnection("127.0.0.1", port)
        call = {"type": "SUBSCRIBE", "subscribe": {"framework_info": info | {"user": "u", "name": name}}}
        link.request("POST", PATH, json.dumps(call), {"Content-Type": JSON, "Accept": JSON})
        cleanup.callback(link.close)
        cleanup.callback(hang_up, link.sock)
        stream = link.getresponse()
        assert stream.status == 200, stream.read()
        self._stream_id = stream.headers["Mesos-Stream-Id"]
        self.id: Message = json.loads(stream.read(int(stream.readline())))["subscribed"]["framework_id"]
        threading.Thread(target=self._listen, args=(stream,), daemon=True).start()

    def _listen(self, stream: http.client.HTTPResponse) -> None:
        with suppress(OSError, http.client.HTTPException, ValueError, AttributeError):  # as the run ends
            while part := stream.read1():
                self.events += part

    def encoded(self, kind: str, **body: object) -> bytes:
        return json.dumps({"type": kind, "framework_id": self.id, kind.lower(): body}).encode()

    def send(self, call: bytes, in_gzip: bool = False) -> int:
        coding = {"Content-Encoding": "gzip"} if in_gzip else {}
        return post(self._port, call, {"Mesos-Stream-Id": self._stream_id, **coding})
