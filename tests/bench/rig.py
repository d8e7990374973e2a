"""A load source, a master and what stands between them, as processes on loopback."""

import json
import os
import select
import shutil
import socket
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from enum import Enum
from pathlib import Path

from lab import PATIENCE, PROTOBUF, PROXY_BIN, Authority, Proxy, eventually
from lab.net import free_port
from sim.codec import CALL, EVENT

from . import workload

TOOLS = Path(PROXY_BIN).parent
HAPROXY = shutil.which("haproxy") or "/usr/sbin/haproxy"
# What is measured has a core to itself, and the load source and the master share another.
LOAD_CORE, PROXY_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))

Reply = dict[str, float]

_HAPROXY_CONFIG = """
global
    nbthread 1
    maxconn 1000
defaults
    mode http
    timeout connect 10s
    timeout client 1h
    timeout server 1h
listen mesos
    bind 127.0.0.1:{port} {bind}
    server master 127.0.0.1:{master} {server}
"""


class Between(Enum):
    NOTHING = "direct"
    HAPROXY = "haproxy"
    PROXY = "proxy"


class Protocol(Enum):
    """Between the frameworks and the proxy or HAProxy. The master is always dialled in plain HTTP/1.1."""

    HTTP1 = "HTTP/1.1"
    HTTP2 = "HTTP/2"
    TLS = "HTTP/1.1 in TLS"
    DRIVER = "the driver protocol"


class Process:
    def __init__(self, pid: int) -> None:
        self.pid = pid

    def pin(self, core: int) -> None:
        for thread in os.listdir(f"/proc/{self.pid}/task"):
            os.sched_setaffinity(int(thread), {core})

    def cpu(self) -> float:
        """Seconds so far, of all threads, in the kernel too."""
        return time.clock_gettime(~self.pid << 3 | 2)  # the clock that clock_getcpuclockid(3) names

    def memory(self, field: str = "VmRSS") -> int:
        """In bytes. VmHWM is the peak."""
        return 1024 * int(Path(f"/proc/{self.pid}/status").read_text().partition(field + ":")[2].split()[0])

    def rest(self, busy_share: float = 0.02, patience: float = PATIENCE) -> None:
        """Waits until it has nothing to do, or takes less than that share of a core."""

        def is_asleep() -> bool:
            before = self.cpu()
            time.sleep(0.1)
            states = (stat.read_text().rpartition(") ")[2][0] for stat in self._threads())
            return self.cpu() - before < 0.1 * busy_share and "R" not in states

        eventually("the proxy to rest", is_asleep, patience)

    def _threads(self) -> list[Path]:
        return list(Path(f"/proc/{self.pid}/task").glob("*/stat"))


class Tool(Process):
    """A child that ends with `cleanup`. The tools' commands are listed at the top of their source."""

    def __init__(self, cleanup: ExitStack, core: int, *arguments: object) -> None:
        self._child = cleanup.enter_context(
            subprocess.Popen(
                list(map(str, arguments)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
            )
        )
        cleanup.callback(self._child.kill)
        super().__init__(self._child.pid)
        self.pin(core)

    def tell(self, *words: object) -> None:
        assert self._child.stdin
        self._child.stdin.write(" ".join(map(str, words)).encode() + b"\n")

    def reply(self) -> Reply:
        output = self._child.stdout
        assert output and select.select([output], [], [], 4 * PATIENCE)[0], "a tool did not reply in time"
        assert (line := output.readline()), "a tool failed"
        return dict(json.loads(line))

    def ask(self, *words: object) -> Reply:
        self.tell(*words)
        return self.reply()


class Rig:
    proxy: Proxy  # only with Between.PROXY

    def __init__(
        self,
        cleanup: ExitStack,
        between: Between = Between.PROXY,
        encoding: str = PROTOBUF,
        agents: int = 5000,
        rules: int = 1,
        guarded: bool = False,
        protocol: Protocol = Protocol.HTTP1,
        marathon: bool = False,
    ) -> None:
        self._cleanup, self.encoding, self.governed = cleanup, encoding, between is Between.PROXY
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self.marathon, self._driver_port = marathon, free_port(cleanup) if protocol is Protocol.DRIVER else 0
        for name, template in workload.templates(encoding, marathon, self._driver_port).items():
            (self.folder / name).write_bytes(template)
        self.port = master_port = free_port(cleanup)
        self.master = Tool(cleanup, LOAD_CORE, TOOLS / "bench_master", self.folder, master_port, agents)
        self.master.ask("stats")
        self.middle: Process = self.master  # what the load source talks to
        config = bind = dial = ""
        if protocol is Protocol.HTTP2:
            bind = dial = "proto h2"
        elif protocol is Protocol.TLS:
            certificate, key = Authority(self.folder).issue("proxy")
            (both := self.folder / "both.pem").write_text(certificate.read_text() + key.read_text())
            bind, dial = f"ssl crt {both}", "ssl verify none"
            tls = f"{{certificate_file: {certificate}, key_file: {key}}}"
            config = f"listeners: [{{name: main, address: '127.0.0.1:$port', tls: {tls}}}]"
        if between is Between.HAPROXY:
            self.middle = self._put_haproxy_in_front(PROXY_CORE, bind=bind)
        elif between is Between.PROXY:
            policy = workload.policy(rules, guarded)
            self.proxy = Proxy(cleanup, self.folder / "proxy", f"127.0.0.1:{master_port}", policy, config)
            self.proxy.start()
            assert self.proxy.process
            self.port, self.middle = self.proxy.port, Process(self.proxy.process.pid)
            self.middle.pin(PROXY_CORE)
            self.proxy.await_metric("eligible_agents", agents * workload.FIT_SHARE, rule="team-0")
        if dial:  # the load source speaks neither HTTP/2 nor TLS
            self._put_haproxy_in_front(LOAD_CORE, server=dial)
        self.load = self.new_load()
        self._stocked = 0

    def _put_haproxy_in_front(self, core: int, bind: str = "", server: str = "") -> Tool:
        behind, self.port = self.port, free_port(self._cleanup)
        (config := self.folder / f"haproxy-{self.port}.cfg").write_text(
            _HAPROXY_CONFIG.format(port=self.port, master=behind, bind=bind, server=server)
        )
        haproxy = Tool(self._cleanup, core, HAPROXY, "-q", "-db", "-f", config)
        eventually("HAProxy", lambda: socket.create_connection(("127.0.0.1", self.port))).close()
        return haproxy

    def new_load(self) -> Tool:
        return Tool(self._cleanup, LOAD_CORE, TOOLS / "bench_load", self.folder, self.port, self._driver_port)

    def shown(self, offers: int) -> int:
        """How many of so many offers reach a framework."""
        return round(offers * workload.FIT_SHARE) if self.governed else offers

    def stock(self, frameworks: int, offers: int) -> None:
        """Gives each of the first frameworks at least so many offers more."""
        size = 40
        events = -(-offers // self.shown(size))
        for first in range(0, frameworks, 64):  # all at once would fill buffers that then stay resident
            count = min(64, frameworks - first)
            returned = self.master.ask("offer", first, first + count, events, size)["returned"]
            self._stocked += count * events * self.shown(size)
            self.load.ask("await", self._stocked)
            self.await_returned(returned + count * events * (size - self.shown(size)))

    def await_returned(self, offers: float) -> None:
        eventually(f"{offers} offers to be back", lambda: self.master.ask("stats")["returned"] == offers)

    def _check(self, tool: Tool, kind: str) -> Counter[str]:
        with tempfile.TemporaryDirectory(dir=self.folder) as samples:
            tool.ask("save", samples)
            return workload.check(Path(samples), kind, self.encoding, self.governed)

    def checked_calls(self) -> Counter[str]:
        """Checks every call that the master got since the last time, and counts them."""
        return self._check(self.master, CALL)

    def checked_events(self) -> Counter[str]:
        """The same for the frameworks' events."""
        return self._check(self.load, workload.DRIVER_MESSAGE if self._driver_port else EVENT)
