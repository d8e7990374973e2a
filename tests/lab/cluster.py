"""A master with agents, simulated or real, as an operator sees it."""

import json
import os
import signal
import ssl
import subprocess
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from sim.api import basic
from sim.codec import JSON, Message
from sim.simulator import Simulator
from sim.state import Options, domain, roles_of, tagged

from .net import Answer, eventually, fetch, free_port

MESOS_BIN = os.environ.get("MESOS_BIN", "")
AGENT = "cpus:8;mem:4096;disk:4096;ports:[31000-31019]"


class Cluster(ABC):
    address: str  # for --master

    def __init__(self, options: Options) -> None:
        self.options = options
        self.tls: ssl.SSLContext | None = None

    @property
    @abstractmethod
    def port(self) -> int:
        """The leader's."""

    @abstractmethod
    def add_agent(self, hostname: str, attributes: str = "", resources: str = AGENT, zone: str = "") -> None:
        """`attributes` and `resources` are spelt as in the agent's flags."""

    @abstractmethod
    def allocation_round(self) -> None:
        """Returns once a round that began after this call has ended."""

    @property
    def sim(self) -> Simulator:
        """The simulator's records and faults."""
        raise AssertionError("this test needs @pytest.mark.simulated")

    def fetch(self, path: str, body: bytes | None = None) -> Answer:
        headers = {"Authorization": basic(*pair) for pair in self.options.operator_credentials.items()}
        return fetch(self.port, path, body, headers | {"Content-Type": JSON}, self.tls)

    def operate(self, kind: str, **body: object) -> Message:
        """An operator call straight to the master; returns the body of the response."""
        answer = self.fetch("/api/v1", json.dumps(tagged(kind, body) if body else {"type": kind}).encode())
        assert answer.status in (200, 202), f"{kind}: {answer.status} {answer.text}"
        return dict(answer.json().get(kind.lower(), {})) if answer.body else {}

    def agent(self, hostname: str) -> Message:
        """Its entry in GET_AGENTS, or {}."""
        agents = self.operate("GET_AGENTS").get("agents", [])
        return next((agent for agent in agents if agent["agent_info"]["hostname"] == hostname), {})

    def frameworks(self) -> list[Message]:
        return list(self.operate("GET_FRAMEWORKS").get("frameworks", []))

    def framework(self, name: str) -> Message:
        """The entry in GET_FRAMEWORKS with this name or id, or {}."""
        return next(
            (
                entry
                for entry in self.frameworks()
                if name in (entry["framework_info"]["name"], entry["framework_info"]["id"]["value"])
            ),
            {},
        )

    def roles(self, name: str) -> list[str]:
        return sorted(roles_of(self.framework(name)["framework_info"]))

    def offers(self) -> dict[str, Message]:
        """The outstanding offers by id."""
        return {
            offer["id"]["value"]: offer for entry in self.frameworks() for offer in entry.get("offers", [])
        }

    def tasks(self) -> dict[str, Message]:
        """Every task that the master knows, ended ones too, by id."""
        lists = self.operate("GET_TASKS")
        return {
            task["task_id"]["value"]: task
            for key in ("completed_tasks", "unreachable_tasks", "tasks")
            for task in lists.get(key, [])
        }

    def task(self, task_id: str, state: str = "") -> Message:
        """Waits until the master knows the task, in this state if one is given."""

        def found() -> Message | None:
            entry = self.tasks().get(task_id)
            return entry if entry and state in ("", entry["state"]) else None

        return eventually(f"task {task_id} {state} at the master", found)

    def reserve(self, hostname: str, resources: list[Message]) -> None:
        self.operate(
            "RESERVE_RESOURCES", agent_id=self.agent(hostname)["agent_info"]["id"], resources=resources
        )

    def create_volumes(self, hostname: str, *volumes: Message) -> None:
        self.operate("CREATE_VOLUMES", agent_id=self.agent(hostname)["agent_info"]["id"], volumes=volumes)

    def remove_agent(self, hostname: str) -> None:
        """Marks it gone for good."""
        self.operate("MARK_AGENT_GONE", agent_id=self.agent(hostname)["agent_info"]["id"])

    def schedule_maintenance(self, *hostnames: str) -> None:
        """Brings inverse offers for these agents, and ends the maintenance of all others."""
        self.operate(
            "UPDATE_MAINTENANCE_SCHEDULE",
            schedule={
                "windows": [
                    {
                        "machine_ids": [{"hostname": hostname, "ip": "127.0.0.1"}],
                        "unavailability": {"start": {"nanoseconds": 2**62}},
                    }
                    for hostname in hostnames
                ]
            },
        )


class SimulatedCluster(Cluster):
    def __init__(
        self,
        cleanup: ExitStack,
        options: Options,
        masters: int = 1,
        tls: tuple[ssl.SSLContext, ssl.SSLContext] | None = None,
    ) -> None:
        """`tls` is the masters' context and one that trusts it."""
        super().__init__(options)
        self._sim = Simulator(options, masters, tls[0] if tls else None)
        self.tls = tls[1] if tls else None
        self.address = ",".join(f"{'https://' * bool(tls)}127.0.0.1:{port}" for port in self._sim.ports)
        cleanup.callback(self._stop)

    def _stop(self) -> None:
        self._sim.stop()
        assert not self._sim.failures, "\n".join(self._sim.failures)

    @property
    def sim(self) -> Simulator:
        return self._sim

    @property
    def port(self) -> int:
        return self._sim.ports[self._sim.leader or 0]

    def add_agent(self, hostname: str, attributes: str = "", resources: str = AGENT, zone: str = "") -> None:
        self._sim.add_agent(hostname, attributes, resources, zone)

    def allocation_round(self) -> None:
        self._sim.run(self._sim.allocator.allocate)


class RealCluster(Cluster):
    def __init__(self, cleanup: ExitStack, options: Options, folder: Path) -> None:
        super().__init__(options)
        self._cleanup, self._folder = cleanup, folder
        self._port = free_port(cleanup)
        self.address = f"127.0.0.1:{self._port}"
        flags: Message = {
            "registry": "in_memory",
            "allocation_interval": f"{options.allocation_interval}secs",
            "role_sorter": options.sorter,
            "framework_sorter": options.sorter,
            "domain": domain(options.region, "master"),
        }
        if options.offer_timeout:
            flags["offer_timeout"] = f"{options.offer_timeout}secs"
        if secrets := options.credentials | options.operator_credentials:
            file = folder / "master-credentials.json"
            file.write_text(
                json.dumps({"credentials": [{"principal": p, "secret": s} for p, s in secrets.items()]})
            )
            flags["credentials"] = str(file)
        if options.credentials:
            flags |= {"authenticate_http_frameworks": True, "http_framework_authenticators": "basic"}
        if options.operator_credentials:
            flags |= {"authenticate_http_readwrite": True, "authenticate_http_readonly": True}
        if options.role_acls:
            flags["acls"] = {
                "register_frameworks": [
                    {"principals": {"values": [principal]}, "roles": roles}
                    for principal, allowed in options.role_acls.items()
                    for roles in ({"values": allowed}, {"type": "NONE"})
                ]
            }
        self._start("master", "127.0.0.1", self._port, flags)
        eventually("the master", lambda: self.fetch("/api/v1", b'{"type":"GET_HEALTH"}').status == 200)

    @property
    def port(self) -> int:
        return self._port

    def _start(self, program: str, hostname: str, port: int, flags: Message) -> None:
        flags |= {
            "ip": "127.0.0.1",
            "port": port,
            "hostname": hostname,
            "work_dir": str(self._folder / f"{program}-{port}"),
        }
        arguments = [f"--{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in flags.items() if v]
        with open(self._folder / f"{program}-{hostname}.log", "w") as log:
            process = subprocess.Popen(
                [f"{MESOS_BIN}/mesos-{program}", *arguments],
                stdout=log,
                stderr=log,
                env=os.environ | {"LIBPROCESS_IP": "127.0.0.1"},
            )
        self._cleanup.callback(kill_tree, process)

    def add_agent(self, hostname: str, attributes: str = "", resources: str = AGENT, zone: str = "") -> None:
        self._start(
            "agent",
            hostname,
            free_port(self._cleanup),
            {
                "master": self.address,
                "attributes": attributes,
                "resources": resources,
                "domain": zone and domain(self.options.region, zone),
                "launcher": "posix",
                "launcher_dir": MESOS_BIN,
                "isolation": "posix/cpu,posix/mem",
                "runtime_dir": str(self._folder / f"runtime-{hostname}"),
                "systemd_enable_support": "false",
                "switch_user": "false",
                "registration_backoff_factor": "10ms",
                "executor_environment_variables": {"LIBPROCESS_IP": "127.0.0.1", "PATH": os.environ["PATH"]},
            },
        )
        eventually(f"agent {hostname}", lambda: self.agent(hostname))

    def allocation_round(self) -> None:
        def rounds() -> float:
            return float(self.fetch("/metrics/snapshot").json()["allocator/mesos/allocation_runs"])

        before = rounds()
        eventually("an allocation round", lambda: rounds() >= before + 2)


def kill_tree(process: "subprocess.Popen[bytes]") -> None:
    """Ends a process and its descendants, which need not be in its process group."""
    if process.poll() is None:
        process.send_signal(signal.SIGSTOP)
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()
        process.wait()
