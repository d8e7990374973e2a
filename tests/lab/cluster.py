"""A master with agents, simulated or real, as an operator sees it."""

import json
import os
import re
import signal
import ssl
import subprocess
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Collection

import psutil

from sim.api import basic
from sim.codec import JSON, Message, b64
from sim.simulator import Simulator
from sim.state import Options, domain, roles_of, tagged

from .net import Answer, eventually, fetch, free_port

MESOS_BIN = os.environ.get("MESOS_BIN", "")
AGENT = "cpus:8;mem:4096;disk:4096;ports:[31000-31019]"
_MASTER = "127.0.0.1"  # a real master's host name


@cache
def master_version() -> str:
    """Of the masters that tests get unless they ask the simulator for another."""
    if not MESOS_BIN:
        return Options().version
    return subprocess.check_output([f"{MESOS_BIN}/mesos-master", "--version"], text=True).split()[1]


class Cluster(ABC):
    address: str  # for --master

    def __init__(self, options: Options) -> None:
        self.options = options
        self.tls: ssl.SSLContext | None = None
        self.agent_ids: dict[str, Message] = {}  # by host name, also of agents that are away

    @property
    @abstractmethod
    def port(self) -> int:
        """The leader's."""

    @abstractmethod
    def add_agent(
        self, hostname: str, attributes: str = "", resources: str = AGENT, zone: str = "", region: str = ""
    ) -> None:
        """`attributes` and `resources` are spelt as in the agent's flags. A `region` needs a `zone`."""

    @abstractmethod
    def allocation_round(self) -> None:
        """Returns once a round that began after this call has ended."""

    @abstractmethod
    def suppressed(self, framework_id: str) -> set[str]:
        """The roles in which the master makes this framework no offers."""

    @abstractmethod
    def fail_over(self, missing: Collection[str] = ()) -> None:
        """A new leader takes over, with only the registry. Returns when the agents are back, but for the
        unreachable and the `missing` ones. This and the next need `start_cluster(outages=True)`."""

    @abstractmethod
    def partition_agent(self, hostname: str) -> None:
        """Returns once the master has marked the agent unreachable. Its tasks run on."""

    @abstractmethod
    def return_agent(self, hostname: str) -> None:
        """Returns once an unreachable or missing agent is back."""

    @abstractmethod
    def finish_task(self, task_id: str, data: bytes = b"") -> None:
        """A running task of a `lab.executor` ends well, with this in its last status."""

    @abstractmethod
    def end_executor(self, hostname: str, executor_id: str) -> None:
        """Returns once the master lists it no longer."""

    @property
    def sim(self) -> Simulator:
        """The simulator's records and faults."""
        raise AssertionError("this test needs @pytest.mark.simulated")

    @property
    def master_pid(self) -> int:
        raise AssertionError("this needs a real master")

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

    def hostnames(self) -> set[str]:
        """Of the agents that are registered."""
        return {agent["agent_info"]["hostname"] for agent in self.operate("GET_AGENTS").get("agents", [])}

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

    def executors(self) -> dict[str, Message]:
        """The ExecutorInfo of each executor that runs, by id."""
        found = self.operate("GET_EXECUTORS").get("executors", [])
        return {entry["executor_info"]["executor_id"]["value"]: entry["executor_info"] for entry in found}

    def reserve(self, hostname: str, resources: list[Message]) -> None:
        self.operate(
            "RESERVE_RESOURCES", agent_id=self.agent(hostname)["agent_info"]["id"], resources=resources
        )

    def create_volumes(self, hostname: str, *volumes: Message) -> None:
        self.operate("CREATE_VOLUMES", agent_id=self.agent(hostname)["agent_info"]["id"], volumes=volumes)

    def remove_agent(self, hostname: str) -> None:
        """Marks it gone for good."""
        self.operate("MARK_AGENT_GONE", agent_id=self.agent_ids[hostname])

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

    def add_agent(
        self, hostname: str, attributes: str = "", resources: str = AGENT, zone: str = "", region: str = ""
    ) -> None:
        name = self._sim.add_agent(hostname, attributes, resources, zone, region)
        self.agent_ids[hostname] = {"value": name}

    def allocation_round(self) -> None:
        self._sim.run(self._sim.allocator.allocate)

    def suppressed(self, framework_id: str) -> set[str]:
        return self._sim.run(lambda: set(self._sim.state.frameworks[framework_id].suppressed))

    def fail_over(self, missing: Collection[str] = ()) -> None:
        assert self.options.outages, "this test needs start_cluster(outages=True)"
        present = self.hostnames()
        self._sim.fail_over(agents_return=False)
        for hostname in sorted(present - set(missing)):
            self.return_agent(hostname)

    def partition_agent(self, hostname: str) -> None:
        assert self.options.outages, "this test needs start_cluster(outages=True)"
        self._sim.partition_agent(hostname)

    def return_agent(self, hostname: str) -> None:
        self._sim.return_agent(hostname)

    def finish_task(self, task_id: str, data: bytes = b"") -> None:
        self._sim.update_task(task_id, "TASK_FINISHED", **({"data": b64(data)} if data else {}))

    def end_executor(self, hostname: str, executor_id: str) -> None:
        self._sim.end_executor(hostname, executor_id)


class RealCluster(Cluster):
    def __init__(self, cleanup: ExitStack, options: Options, folder: Path) -> None:
        super().__init__(options)
        options.version = master_version()
        self._cleanup, self._folder = cleanup, folder
        cleanup.callback(self._check_for_aborts)
        self._port = free_port(cleanup)
        self.address = f"127.0.0.1:{self._port}"
        self._commands: dict[str, list[str]] = {}  # by host name
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._pipes = folder / "task-pipes"  # see executor_program.py
        self._pipes.mkdir()
        flags: Message = {
            "rate_limits": options.rate_limits,
            "registry": "replicated_log" if options.outages else "in_memory",
            "max_completed_tasks_per_framework": options.completed_tasks,
            "allocation_interval": f"{options.allocation_interval}secs",
            "domain": domain(options.region, "master"),
        }
        if options.sorter != "drf":
            flags |= {"role_sorter": options.sorter, "framework_sorter": options.sorter}
        if options.outages:
            flags |= {"agent_ping_timeout": "1secs", "max_agent_ping_timeouts": 3}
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
        if options.hides_tasks:
            nobody = {"principals": {"type": "ANY"}, "users": {"type": "NONE"}}
            flags["acls"] = flags.get("acls", {}) | {"view_tasks": [nobody]}
        self._start("master", _MASTER, self._port, flags)
        self._await_master()

    def _master_log(self) -> str:
        return "".join(log.read_text(errors="replace") for log in sorted(self._folder.glob("master*.log")))

    def _check_for_aborts(self) -> None:
        fatal = re.findall(r"(?m)^F\d{4} .*", self._master_log())
        assert not fatal, f"the master aborted: {fatal[0]}"

    def _await_master(self) -> None:
        eventually("the master", lambda: self.fetch("/api/v1", b'{"type":"GET_HEALTH"}').status == 200)

    @property
    def port(self) -> int:
        return self._port

    @property
    def master_pid(self) -> int:
        return self._processes[_MASTER].pid

    def _start(self, program: str, hostname: str, port: int, flags: Message) -> None:
        flags |= {
            "ip": "127.0.0.1",
            "port": port,
            "hostname": hostname,
            "work_dir": str(self._folder / f"{program}-{port}"),
        }
        arguments = [f"--{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in flags.items() if v]
        self._commands[hostname] = [f"{MESOS_BIN}/mesos-{program}", *arguments]
        self._run(program, hostname)

    def _run(self, program: str, hostname: str) -> None:
        with open(self._folder / f"{program}-{hostname}.log", "a") as log:
            self._processes[hostname] = process = subprocess.Popen(
                self._commands[hostname],
                stdout=log,
                stderr=log,
                env=os.environ | {"LIBPROCESS_IP": "127.0.0.1"},
            )
        self._cleanup.callback(kill_tree, process)

    def add_agent(
        self, hostname: str, attributes: str = "", resources: str = AGENT, zone: str = "", region: str = ""
    ) -> None:
        self._start(
            "agent",
            hostname,
            free_port(self._cleanup),
            {
                "master": self.address,
                "attributes": attributes,
                "resources": resources,
                "domain": zone and domain(region or self.options.region, zone),
                "launcher": "posix",
                "launcher_dir": MESOS_BIN,
                "isolation": "posix/cpu,posix/mem",
                "runtime_dir": str(self._folder / f"runtime-{hostname}"),
                "fetcher_cache_dir": str(self._folder / f"cache-{hostname}"),
                "systemd_enable_support": "false",
                "switch_user": json.dumps(self.options.switch_user),
                "registration_backoff_factor": "10ms",
                "executor_environment_variables": {
                    "LIBPROCESS_IP": "127.0.0.1",
                    "PATH": os.environ["PATH"],
                    "TASK_PIPES": str(self._pipes),
                },
            },
        )
        self._await_agent(hostname)

    def _await_agent(self, hostname: str) -> None:
        entry = eventually(f"agent {hostname}", lambda: self.agent(hostname))
        self.agent_ids[hostname] = entry["agent_info"]["id"]

    def allocation_round(self) -> None:
        def rounds() -> float:
            return float(self.fetch("/metrics/snapshot").json()["allocator/mesos/allocation_runs"])

        before = rounds()
        eventually("an allocation round", lambda: rounds() >= before + 2)

    def suppressed(self, framework_id: str) -> set[str]:
        if self.options.is_before(1, 7):
            return self._suppressed_by_log(framework_id)
        form = re.compile(rf"master/frameworks/.*/{framework_id}/roles/(.*)/suppressed")
        gauges = self.fetch("/metrics/snapshot").json()
        return {found[1] for key, value in gauges.items() if value and (found := form.fullmatch(key))}

    def _suppressed_by_log(self, framework_id: str) -> set[str]:
        """For a master without metrics of frameworks. It logs no roles that a SUBSCRIBE has suppressed."""
        roles: set[str] = set()
        form = r"(?:(Suppressed|Revived) offers for roles \{ (.*) \} of|Updating|Added) framework "
        for verb, names in re.findall(form + framework_id, self._master_log()):
            named = set(names.split(", "))
            roles = roles | named if verb == "Suppressed" else roles - named if verb else set()
        return roles

    def fail_over(self, missing: Collection[str] = ()) -> None:
        assert self.options.outages, "this test needs start_cluster(outages=True)"
        present = self.hostnames()
        kill_tree(self._processes[_MASTER])
        for hostname in missing:
            self._processes[hostname].send_signal(signal.SIGSTOP)
        self._run("master", _MASTER)
        self._await_master()
        for hostname in present - set(missing):
            self._await_agent(hostname)

    def partition_agent(self, hostname: str) -> None:
        assert self.options.outages, "this test needs start_cluster(outages=True)"
        self._processes[hostname].send_signal(signal.SIGSTOP)
        eventually(f"agent {hostname} to be unreachable", lambda: not self.agent(hostname))

    def return_agent(self, hostname: str) -> None:
        self._processes[hostname].send_signal(signal.SIGCONT)
        self._await_agent(hostname)

    def finish_task(self, task_id: str, data: bytes = b"") -> None:
        with open(os.open(self._pipes / task_id, os.O_WRONLY | os.O_NONBLOCK), "w") as pipe:
            print(b64(data), file=pipe)

    def end_executor(self, hostname: str, executor_id: str) -> None:
        def end() -> bool:
            for child in psutil.Process(self._processes[hostname].pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if child.environ().get("MESOS_EXECUTOR_ID") == executor_id:
                        child.kill()
            return executor_id not in self.executors()

        eventually(f"the end of executor {executor_id}", end)


def kill_tree(process: "subprocess.Popen[bytes]") -> None:
    """Ends a process and its descendants, which need not be in its process group."""
    if process.poll() is None:
        process.send_signal(signal.SIGSTOP)
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()
        process.wait()
