"""Ports, single requests, and waiting for what sends no event."""

import http.client
import json
import os
import socket
import ssl
import time
from contextlib import ExitStack, closing
from typing import Any, Callable, NamedTuple, TypeVar

from sim.server import reserve_port

T = TypeVar("T")

# How long any wait lasts before the test fails. A passing test never waits this long.
PATIENCE = float(os.environ.get("TEST_PATIENCE", 30))


def free_port(cleanup: ExitStack) -> int:
    """A loopback port that no other test gets until `cleanup` ends."""
    return int(cleanup.enter_context(reserve_port()).getsockname()[1])


def eventually(
    what: str, probe: Callable[[], T | None], patience: float = PATIENCE, longest_pause: float = 0.2
) -> T:
    """Asks until the answer is true, and returns it. A server that is not up counts as no."""
    deadline, pause = time.monotonic() + patience, 0.005
    while True:
        try:
            if answer := probe():
                return answer
            last = repr(answer)
        except ConnectionError as error:
            last = repr(error)
        assert time.monotonic() < deadline, f"timed out waiting for {what}; the last answer was {last}"
        time.sleep(pause)
        pause = min(pause * 1.5, longest_pause)


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.body)


def connect(port: int, tls: ssl.SSLContext | None = None) -> http.client.HTTPConnection:
    if tls:
        return http.client.HTTPSConnection("127.0.0.1", port, timeout=PATIENCE, context=tls)
    return http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)


def fetch(
    port: int,
    path: str,
    body: bytes | None = None,
    headers: dict[str, str] | None = None,
    tls: ssl.SSLContext | None = None,
    method: str = "",
) -> Answer:
    """One request on a new connection: a GET, or a POST if there is a body."""
    with closing(connect(port, tls)) as connection:
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())


def hang_up(connection: socket.socket) -> None:
    """Closes a socket so that a thread that is reading it wakes up."""
    try:
        socket.socket.shutdown(connection, socket.SHUT_RDWR)
    except OSError:
        pass  # the peer was first
