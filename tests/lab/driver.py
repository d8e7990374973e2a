"""A framework on the v0 scheduler driver, behaving as libmesos does."""

import hmac
import queue
import socket
import threading
import uuid
import weakref
from base64 import b64decode
from contextlib import suppress
from typing import Any

from sim import codec
from sim.codec import PROTOBUF, Message
from sim.resources import without
from sim.server import reserve_port
from sim.state import tagged

from .net import PATIENCE, hang_up
from .scheduler import Scheduler

_EVENTS = {
    "FrameworkRegistered": "SUBSCRIBED",
    "FrameworkReregistered": "SUBSCRIBED",
    "ResourceOffers": "OFFERS",
    "RescindResourceOffer": "RESCIND",
    "StatusUpdate": "UPDATE",
    "LostSlave": "FAILURE",
    "ExitedExecutor": "FAILURE",
    "ExecutorToFramework": "MESSAGE",
    "FrameworkError": "ERROR",
}


class Driver(Scheduler):
    def __init__(self, port: int, info: Message, credential: tuple[str, str] | None = None) -> None:
        super().__init__(info | ({"principal": credential[0]} if credential else {}))
        self.port, self.credential = port, credential
        self.messages: list[tuple[str, Message]] = []  # as received: ("StatusUpdate", {...})
        self.links: list[socket.socket] = []  # the connections that the master opened
        self._link: socket.socket | None = None
        self._sending = threading.Lock()
        self._exchange: queue.Queue[tuple[str, Message]] = queue.Queue()
        # A proxy goes on dialling a driver that has closed, so no other test's server may get its port.
        weakref.finalize(self, (holder := reserve_port()).close)
        self._listener = socket.create_server(holder.getsockname())
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.pid = f"scheduler-{uuid.uuid4()}@{self.address}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with suppress(OSError), self._listener:
            while True:
                self.links.append(link := self._listener.accept()[0])
                threading.Thread(target=self._read, args=[link], daemon=True).start()

    def _read(self, link: socket.socket) -> None:
        with suppress(OSError, EOFError), link, link.makefile("rb") as incoming:
            while self.reading.wait() and (first := incoming.readline()):
                headers, body = _read_rest(incoming)
                self._dispatch(first.split()[1].decode().rpartition("/")[2], headers["libprocess-from"], body)
                link.sendall(b"HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n")

    def _dispatch(self, kind: str, sender: str, data: bytes) -> None:
        name, body = kind.rpartition(".")[2].removesuffix("Message"), codec.decode(kind, data, PROTOBUF)
        self.messages.append((name, body))
        if name.startswith("Authentication"):
            return self._exchange.put((name, body | {"sender": sender}))
        if name != "FrameworkError" and name != "ExecutorToFramework":
            if sender != f"master@127.0.0.1:{self.port}" or self.connected == (_EVENTS[name] == "SUBSCRIBED"):
                return None
        if name == "ResourceOffers":
            assert len(body["pids"]) == len(body["offers"]), "this crashes libmesos"
        if name == "StatusUpdate":
            update = body["update"]
            assert update["framework_id"] == self.info["id"], "this crashes libmesos"
            assert ("uuid" in update) == bool(body.get("pid")), "libmesos would acknowledge this wrongly"
            body = {
                "status": without(update["status"], "uuid") | {k: update[k] for k in update if k == "uuid"}
            }
        self._receive(
            tagged(_EVENTS[name], {key.replace("slave", "agent"): value for key, value in body.items()})
        )

    def post(self, kind: str, message: Message, sender: str = "", receiver: str = "master") -> None:
        """Sends any message, such as "mesos.internal.KillTaskMessage". As in libprocess, one that
        cannot be delivered is lost without a word."""
        data, sender = codec.to_protobuf(kind, message), sender or self.pid
        request = (
            f"POST /{receiver}/{kind} HTTP/1.1\r\nUser-Agent: libprocess/{sender}\r\n"
            f"Libprocess-From: {sender}\r\nConnection: Keep-Alive\r\nHost: \r\n"
        ).encode()
        request += (
            b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(data), data)
            if data
            else b"\r\n"
        )
        with self._sending:
            try:
                if self._link and _has_ended(self._link):
                    self._drop_link()
                self._link = self._link or socket.create_connection(("127.0.0.1", self.port))
                self._link.sendall(request)
            except OSError:
                self._drop_link()

    def _drop_link(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def send(self, kind: str, **body: Any) -> None:
        call = tagged(kind, body) if kind != "TEARDOWN" else {"type": kind}
        self.post(
            "mesos.scheduler.Call", call | ({"framework_id": self.info["id"]} if "id" in self.info else {})
        )

    def authenticate(self) -> str:
        """Runs CRAM-MD5; returns how it ended: "Completed", "Failed" or "Error"."""
        assert self.credential
        principal, secret = self.credential
        own = f"crammd5-authenticatee(1)@{self.address}"
        self.post("mesos.internal.AuthenticateMessage", {"pid": self.pid}, own)
        while True:
            name, body = self._exchange.get(timeout=PATIENCE)
            peer = body["sender"].partition("@")[0]
            if name == "AuthenticationMechanisms":
                self.post("mesos.internal.AuthenticationStartMessage", {"mechanism": "CRAM-MD5"}, own, peer)
            elif name == "AuthenticationStep":
                digest = hmac.new(secret.encode(), b64decode(body["data"]), "md5").hexdigest()
                self.post(
                    "mesos.internal.AuthenticationStepMessage",
                    {"data": codec.b64(f"{principal} {digest}".encode())},
                    own,
                    peer,
                )
            else:
                return name.removeprefix("Authentication")

    def _register(self, body: Message) -> Message:
        if self.credential:
            assert self.authenticate() == "Completed"
        count = len(self.events)
        self.connected = False
        self.send("SUBSCRIBE", **{"framework_info": self.info, "force": "id" in self.info, **body})
        return self.wait("registration", lambda: self.events[count:])[0]

    def subscribe(self, **body: Any) -> "Driver":
        """Authenticates if it has a credential, and waits until it is registered."""
        event = self._register(body)
        assert event["type"] == "SUBSCRIBED", event
        return self

    def refusal(self, **body: Any) -> str:
        """Subscribes, expects an error, and returns its text."""
        return str(self._register(body)["error"]["message"])

    def subscribe_from_bare_socket(self, ip: str) -> socket.socket:
        """Names a listening socket as its address, and leaves that to the test."""
        listener = socket.create_server((ip, 0))
        listener.settimeout(PATIENCE)
        self.pid = f"scheduler@{ip}:{listener.getsockname()[1]}"
        self.send("SUBSCRIBE", framework_info=self.info)
        return listener

    def close(self) -> None:
        for connection in [self._listener, *self.links]:
            hang_up(connection)
        self.reading.set()
        with self._sending:
            self._drop_link()


def _has_ended(link: socket.socket) -> bool:
    """Discards the answers that have arrived."""
    try:
        while link.recv(65536, socket.MSG_DONTWAIT):
            pass
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def _read_rest(incoming: Any) -> tuple[dict[str, str], bytes]:
    """The headers and body of a request."""

    def take(count: int = 0) -> bytes:
        data = bytes(incoming.read(count) if count else incoming.readline())
        if len(data) < count or not count and not data.endswith(b"\n"):
            raise EOFError
        return data

    lines = (line.decode().split(":", 1) for line in iter(take, b"\r\n"))
    headers = {name.lower(): value.strip() for name, value in lines}
    body = take(length) if (length := int(headers.get("content-length", 0))) else b""
    if "transfer-encoding" in headers:
        while count := int(take(), 16):
            body += take(count + 2)[:-2]
        take()
    return headers, body
