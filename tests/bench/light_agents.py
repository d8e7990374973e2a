"""Agents for a real master that start no process, so that hundreds of tasks a second cost little."""

import heapq
import itertools
import os
import socket
import socketserver
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from urllib.parse import unquote

from lab import Cluster, Message, eventually, resources
from lab.driver import _read_rest
from sim import codec
from sim.codec import PROTOBUF, delimited


class LightAgents:
    """They register, and finish each task `sleep N` after N seconds. They answer no pings, so the master
    needs a long --agent_ping_timeout. A task reports the states `at_start` at once."""

    def __init__(
        self, cleanup: ExitStack, cluster: Cluster, count: int, each: str, at_start: tuple[str, ...] = ()
    ) -> None:
        self._at_start = at_start
        self._link = cleanup.enter_context(socket.create_connection(("127.0.0.1", cluster.port)))
        self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        threading.Thread(target=self._drop_answers, daemon=True).start()
        self._due: list[tuple[float, int, str, Message]] = []
        self._numbers = itertools.count()
        self._changed = threading.Condition()
        self._ended = False
        run = self._run

        class Receiver(socketserver.StreamRequestHandler):
            def handle(self) -> None:
                with suppress(OSError, EOFError):
                    while line := self.rfile.readline():
                        _, agent, kind = unquote(line.split()[1].decode()).split("/")
                        body = _read_rest(self.rfile)[1]
                        if kind.endswith(".RunTaskMessage"):
                            run(agent, body)

        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Receiver)
        server.daemon_threads = True
        self._address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        threading.Thread(target=self._finish_tasks, daemon=True).start()
        cleanup.callback(server.server_close)
        cleanup.callback(server.shutdown)
        cleanup.callback(self._end)

        capabilities = b"".join(delimited(4, bytes([8, kind])) for kind in (1, 2, 3, 4, 6, 7, 8))
        for number in range(count):
            info = {"hostname": f"agent-{number}", "resources": resources(each)}
            body = delimited(1, codec.to_protobuf("mesos.v1.AgentInfo", info)) + delimited(2, b"1.11.0")
            version_of_resources = delimited(5, delimited(1, os.urandom(16)))
            self._send(f"slave({number})", "RegisterSlaveMessage", body + capabilities + version_of_resources)
        active = "master/slaves_active"
        eventually("the agents", lambda: int(cluster.fetch("/metrics/snapshot").json()[active]) == count, 120)

    def _send(self, agent: str, kind: str, body: bytes) -> None:
        head = f"POST /master/mesos.internal.{kind} HTTP/1.1\r\nLibprocess-From: {agent}@{self._address}\r\n"
        self._link.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)

    def _drop_answers(self) -> None:
        with suppress(OSError):
            while self._link.recv(1 << 16):
                pass

    def _run(self, agent: str, message: bytes) -> None:
        fields = {number: value for number, _, value, _ in codec._scan(message)}
        framework = codec.decode("mesos.v1.FrameworkInfo", fields[2], PROTOBUF)
        task = codec.decode("mesos.v1.TaskInfo", fields[4], PROTOBUF)
        status = {"task_id": task["task_id"], "agent_id": task["agent_id"], "source": "SOURCE_EXECUTOR"}
        delays = dict.fromkeys(self._at_start, 0.0)
        delays["TASK_FINISHED"] = float(task["command"]["value"].split()[-1])
        for state, delay in delays.items():
            sent = {"timestamp": time.time(), "uuid": codec.b64(uuid.uuid4().bytes)}
            update = sent | {
                "framework_id": framework["id"],
                "slave_id": task["agent_id"],
                "status": sent | status | {"state": state},
                "latest_state": state,
            }
            with self._changed:
                heapq.heappush(self._due, (time.monotonic() + delay, next(self._numbers), agent, update))
                self._changed.notify()

    def _finish_tasks(self) -> None:
        while True:
            with self._changed:
                while not self._ended and not (self._due and self._due[0][0] <= time.monotonic()):
                    self._changed.wait(self._due[0][0] - time.monotonic() if self._due else None)
                if self._ended:
                    return
                _, _, agent, update = heapq.heappop(self._due)
            message = {"update": update, "pid": f"{agent}@{self._address}"}
            with suppress(OSError):  # only as the master ends
                body = codec.to_protobuf("mesos.internal.StatusUpdateMessage", message)
                self._send(agent, "StatusUpdateMessage", body)

    def _end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify()
