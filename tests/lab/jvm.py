"""What the real frameworks have in common: a Java process on loopback, with a REST API."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, TypeVar

from sim.codec import JSON, Message
from sim.state import TERMINAL

from .cluster import Cluster, kill_tree
from .lab import Lab
from .net import PATIENCE, eventually, fetch

T = TypeVar("T")

# These frameworks were written for Java 8, and later releases close the classes that they reach into.
JAVA_BIN = Path(os.environ.get("JAVA8_HOME", "/usr")) / "bin"
JAVA_OPTIONS = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]


def in_time(what: str, probe: Callable[[], T | None]) -> T:
    """`eventually`, with time for a JVM to start, and with few questions that would slow it down."""
    return eventually(what, probe, 6 * PATIENCE, longest_pause=1)


def running(cluster: Cluster, prefix: str = "") -> list[Message]:
    """The master's running tasks whose ids start so."""
    tasks = cluster.tasks()
    return [tasks[i] for i in sorted(tasks) if i.startswith(prefix) and tasks[i]["state"] == "TASK_RUNNING"]


def ended(cluster: Cluster) -> set[str]:
    """The ids of the tasks that the master knows to have ended."""
    return {name for name, task in cluster.tasks().items() if task["state"] in TERMINAL}


def host_of(cluster: Cluster, task: Message) -> str:
    return next(hostname for hostname, agent in cluster.agent_ids.items() if agent == task["agent_id"])


class JavaService:
    """If its test fails, the end of its log is shown."""

    def __init__(self, lab: Lab, name: str) -> None:
        self.port = lab.free_port()
        self.folder = lab.folder / f"{name}-{self.port}"
        self.folder.mkdir()
        self._cleanup = lab.cleanup
        self._process: subprocess.Popen[bytes] | None = None
        lab.cleanup.callback(lambda: print(f"{self.folder}/log:\n{self.log()[-6000:]}"))

    def _run(self, command: list[str], **variables: str) -> None:
        # Marathon reads every variable MARATHON_X as its flag --x.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("MARATHON_")}
        with open(self.folder / "log", "a") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=inherited | {"LIBPROCESS_IP": "127.0.0.1"} | variables,
            )
        self._cleanup.callback(kill_tree, self._process)

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def kill(self) -> None:
        assert self._process and self.alive, "it has ended by itself"
        kill_tree(self._process)

    def stop(self) -> None:
        assert self._process and self.alive, "it has ended by itself"
        self._process.terminate()
        self._process.wait(2 * PATIENCE)

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace") if (self.folder / "log").exists() else ""

    def api(self, method: str, path: str, body: object = None) -> Any:
        """The JSON of a successful answer."""
        data = None if body is None else json.dumps(body).encode()
        answer = fetch(self.port, path, data, {"Content-Type": JSON, "Accept": JSON}, method=method)
        assert answer.status < 300, f"{method} {path}: {answer.status} {answer.text[:1000]}"
        return answer.json() if answer.body else None

    def await_page(self, what: str, path: str, is_ready: Callable[[Any], object] = bool) -> Any:
        """Waits until this page is served and `is_ready`, and returns it. Fails if the process ends."""

        def read() -> list[Any]:
            assert self.alive, f"it ended before {what}"
            with suppress(TimeoutError):
                answer = fetch(self.port, path, headers={"Accept": JSON})
                if answer.status == 200 and is_ready(page := answer.json()):
                    return [page]
            return []

        return in_time(what, read)[0]
