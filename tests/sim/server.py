"""The HTTP/1.1 server of one master, and its event streams."""

import asyncio
import gzip
import socket
import ssl
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Callable

from . import codec
from .codec import Message


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]  # names in lower case
    body: bytes
    writer: asyncio.StreamWriter
    stream: "Stream | None" = None


@dataclass
class Reply(Exception):
    """An answer; raised where it ends the handling of a request early."""

    status: int
    body: bytes | str = b""
    headers: dict[str, str] = field(default_factory=dict)


def _head(status: int, headers: dict[str, str]) -> bytes:
    lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", *(f"{k}: {v}" for k, v in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode()


class Stream:
    """A subscription: RecordIO in a chunked answer."""

    def __init__(self, request: Request, kind: str, encoding: str, headers: dict[str, str]) -> None:
        request.stream = self
        self.kind, self.encoding, self.writer = kind, encoding, request.writer
        self.open = True
        self.on_close: Callable[[], None] = lambda: None
        self.held: list[bytes] | None = None  # while stalled
        self._write(_head(200, {"Transfer-Encoding": "chunked", "Content-Type": encoding, **headers}))

    def _write(self, data: bytes) -> None:
        if self.held is not None:
            self.held.append(data)
        elif not self.writer.is_closing():
            self.writer.write(data)

    def _chunk(self, event: Message) -> bytes:
        if self.encoding == codec.JSON:
            event = codec.with_defaults(self.kind, event)
        data = codec.encode(self.kind, event, self.encoding)
        record = b"%d\n%b" % (len(data), data)
        return b"%x\r\n%b\r\n" % (len(record), record)

    def send(self, event: Message) -> None:
        if self.open:
            self._write(self._chunk(event))

    def beat(self, seconds: float) -> None:
        if self.open:
            self.send({"type": "HEARTBEAT"})
            asyncio.get_running_loop().call_later(seconds, self.beat, seconds)

    def end(self) -> None:
        if self.open:
            self.open = False
            self._write(b"0\r\n\r\n")

    def stall(self, stalled: bool) -> None:
        held, self.held = self.held or [], [] if stalled else None
        self._write(b"".join(held))

    def cut(self) -> None:
        """Breaks the connection in the middle of a record."""
        self._write(self._chunk({"type": "HEARTBEAT"})[:-3])
        self.writer.close()


async def _read_request(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Request:
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
    method, target, _ = first.split(" ")
    headers = {name.lower(): value.strip() for name, value in (line.split(":", 1) for line in lines)}
    body = await reader.readexactly(int(headers.get("content-length", 0)))
    if headers.get("transfer-encoding") == "chunked":
        while count := int(await reader.readline(), 16):
            body += (await reader.readexactly(count + 2))[:-2]
        await reader.readline()
    if headers.get("content-encoding") == "gzip":
        body = gzip.decompress(body)
    return Request(method, target, headers, body, writer)


class Server:
    def __init__(self, handle: Callable[["Server", Request], Reply | None], tls: ssl.SSLContext | None):
        self.handle, self.tls = handle, tls
        self.writers: set[asyncio.StreamWriter] = set()
        self.listener: asyncio.Server | None = None
        self.answering = asyncio.Event()
        self.answering.set()
        # Holds the port while the master is down.
        self.placeholder = reserve_port()
        self.port: int = self.placeholder.getsockname()[1]

    async def start(self) -> None:
        self.listener = await asyncio.start_server(
            self._serve, "127.0.0.1", self.port, ssl=self.tls, backlog=1024
        )

    def stop(self) -> None:
        if self.listener:
            self.listener.close()
            self.listener = None
        for writer in self.writers:
            writer.transport.abort()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.writers.add(writer)
        stream = None
        try:
            while self.listener:
                try:
                    request = await _read_request(reader, writer)
                except (OSError, EOFError, ValueError, asyncio.LimitOverrunError):
                    return
                await self.answering.wait()
                if not self.listener:
                    return
                try:
                    reply = self.handle(self, request)
                except Reply as early:
                    reply = early
                stream = request.stream or stream
                if reply and not writer.is_closing():
                    body = reply.body.encode() if isinstance(reply.body, str) else reply.body
                    if len(body) >= 1024 and "gzip" in request.headers.get("accept-encoding", ""):
                        body, reply.headers["Content-Encoding"] = gzip.compress(body), "gzip"
                    headers = reply.headers | {"Content-Length": str(len(body))}
                    writer.write(_head(reply.status, headers) + body)
                    if request.headers.get("connection") == "close":
                        return
        finally:
            self.writers.discard(writer)
            writer.close()
            if stream and stream.open:
                stream.open = False
                stream.on_close()


def reserve_port() -> socket.socket:
    """A bound socket that does not listen. While it is open the kernel gives its port to nobody who asks
    for a free one, yet a server with SO_REUSEADDR can listen there."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder
