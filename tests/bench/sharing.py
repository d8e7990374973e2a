"""The rows about many frameworks under one `total`."""

import itertools
import os
import statistics
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Iterator
from unittest import mock

from lab import MESOS_BIN, Framework, Lab, Message, amounts, eventually, task
from lab.scheduler import LONG, framework_info
from lab.steps import CALL_FAILURES

from .figures import Figure, Settings
from .light_agents import LightAgents

ROUND_SECONDS = 1.0  # Mesos's default
AGENT_CPUS = 8
MASTER = "real master" if MESOS_BIN else "simulated master"
_TASK_NUMBERS = itertools.count()


class Batch(Framework):
    """Launches as many tasks as `wanted` says, and declines the other offers for `refuse` seconds."""

    def __init__(self, port: int, name: str, refuse: float, role: str) -> None:
        super().__init__(port, framework_info(name, [role]))
        self.refuse = refuse
        self.wanted, self.cpus, self.seconds = 0, 1, 1000.0
        self.launched: list[float] = []  # the times
        self.failed: list[Message] = []
        self.agents: set[str] = set()  # that it has been offered whole

    def _receive(self, event: Message) -> None:
        status = event.get("update", {}).get("status", {})
        if status.get("state") in ("TASK_ERROR", "TASK_LOST", "TASK_DROPPED", "TASK_FAILED"):
            self.failed.append(status)
        super()._receive(event)
        with suppress(*CALL_FAILURES):  # only as the row ends
            offers = event.get("offers", {}).get("offers", [])
            if unused := [offer for offer in offers if not self._launch_on(offer)]:
                self.decline(unused, self.refuse)
        with self.changed:
            self.changed.notify_all()

    def _launch_on(self, offer: Message) -> bool:
        has = amounts(offer)
        if has.get("cpus") == AGENT_CPUS:
            self.agents.add(offer["hostname"])
        count = min(self.wanted, int(has.get("cpus", 0) // self.cpus), int(has.get("mem", 0) // 32))
        if not count:
            return False
        needs, command = f"cpus:{self.cpus};mem:32", f"sleep {self.seconds}"
        tasks = [task(offer, f"t{next(_TASK_NUMBERS)}", needs, command) for _ in range(count)]
        self.launched += [time.monotonic()] * count
        self.wanted -= count
        self.launch(offer, *tasks, refuse=0)
        return True


class Team:
    """A cluster, and a proxy whose rule for the frameworks named `team-*` has this total, or none."""

    def __init__(self, cleanup: ExitStack, agents: int, total: int | None, each: str) -> None:
        self._cleanup = cleanup
        lab = Lab(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-"))), cleanup)
        self.cluster = lab.start_cluster(allocation_interval=ROUND_SECONDS)
        if MESOS_BIN:
            LightAgents(cleanup, self.cluster, agents, each)
        for number in range(0 if MESOS_BIN else agents):
            self.cluster.add_agent(f"agent-{number}", resources=each)
        limits = f", limits: {{total: {{cpus: {total}}}}}" if total else ""
        self.proxy = lab.proxy(f"rules: [{{name: team, match: {{name: 'team-*'}}{limits}}}]")
        self.proxy.await_metric("eligible_agents", agents, rule="team")

    def join(self, count: int, refuse: float, role: str = "team", task_seconds: float = 0) -> list[Batch]:
        """With `task_seconds`, they always have tasks of that length. Their names start with their role."""
        frameworks = [Batch(self.proxy.port, f"{role}-{number}", refuse, role) for number in range(count)]
        for framework in frameworks:
            if task_seconds:
                framework.seconds, framework.wanted = task_seconds, 10**9
            self._cleanup.callback(framework.close)
            framework.subscribe()
        return frameworks

    def calls(self) -> int:
        """That the master has had from frameworks."""
        if not MESOS_BIN:
            return sum(request.api == "scheduler" for request in list(self.cluster.sim.received))
        metrics = self.cluster.fetch("/metrics/snapshot").json()
        counts = [count for name, count in metrics.items() if name.endswith("/calls")]
        assert counts, "this master does not count each framework's calls"
        return int(sum(counts))


@contextmanager
def _team(agents: int, total: int | None, each: str = f"cpus:{AGENT_CPUS};mem:4096") -> Iterator[Team]:
    flags = {"MESOS_AGENT_PING_TIMEOUT": "10mins", "MESOS_QUIET": "true"}
    with mock.patch.dict(os.environ, flags), ExitStack() as cleanup:
        yield Team(cleanup, agents, total, each)


def _idle(team: Team, count: int, agents: int) -> None:
    """Returns once they have declined every agent for an hour."""
    frameworks = team.join(count, LONG)
    eventually("the declines", lambda: all(len(one.agents) == agents for one in frameworks), 400)
    time.sleep(2 * ROUND_SECONDS)


def idle_calls(_: Settings) -> Iterator[Figure]:
    """Calls to the master for idle frameworks under one total"""
    with _team(5, 12) as team:
        _idle(team, 100, 5)
        before = team.calls()
        time.sleep(60)
        what = f"Calls in a minute for 100 idle frameworks under one `total`, {MASTER}"
        yield Figure(what, team.calls() - before, "", at_most=0)


def _outsiders_longest_wait(total: int | None) -> float:
    # Each task takes an agent's whole memory, so nothing is left over on a busy agent.
    with _team(10, total, f"cpus:{AGENT_CPUS};mem:32") as team:
        [other] = team.join(1, 0, "prod")
        other.cpus, other.wanted = AGENT_CPUS, 7  # to the allocator it now comes last
        other.wait("seven tasks", lambda: not other.wanted)
        other.cpus, other.seconds = 1, 0
        _idle(team, 10, 3)
        waits, end = [], time.monotonic() + 30
        while (asked := time.monotonic()) < end:
            other.wanted = 1
            eventually("a launch", lambda: not other.wanted, 120)
            waits.append(other.launched[-1] - asked)
        assert not other.failed, other.failed
        return max(waits)


def outsider(_: Settings) -> Iterator[Figure]:
    """The wait of a framework under no limit, beside idle ones that share a total"""
    limited, free = _outsiders_longest_wait(16), _outsiders_longest_wait(None)
    what = f"An outsider's longest wait beside ten idle frameworks under one `total`, {MASTER}"
    yield Figure(what, limited, "s", free, "with no limit", at_most=2)


def _workers_rate(idle: int, limited: bool) -> float:
    """With 32 CPUs: under a total on a cluster of twice that, or with no limit on a cluster of just that."""
    with _team(8, 32) if limited else _team(4, None) as team:
        team.join(idle, 120)  # Spark's and Marathon's filter
        workers = team.join(1, 5, task_seconds=2)
        time.sleep(10)
        before = len(workers[0].launched)
        time.sleep(seconds := 20)
        assert not workers[0].failed, workers[0].failed
        return (len(workers[0].launched) - before) / seconds


def worker(_: Settings) -> Iterator[Figure]:
    """A busy framework's launches, beside idle ones under the same total"""
    for idle in 20, 99:
        limited, free = _workers_rate(idle, True), _workers_rate(idle, False)
        what = f"A worker's launches beside {idle} idle frameworks under one `total`, {MASTER}"
        yield Figure(what, limited, "a second", free, "with no limit", at_least=0.8)


def busy_share(settings: Settings) -> Iterator[Figure]:
    """How much of a total many busy frameworks use; --shrink divides their number"""
    count, total = 1000 // settings.shrink, 200
    with _team(2 * total // AGENT_CPUS, total) as team:
        frameworks = team.join(count, 5, task_seconds=5)
        time.sleep(20)
        uses = []
        for _ in range(20):
            time.sleep(1.5)
            listed = team.cluster.operate("GET_AGENTS")["agents"]
            uses.append(sum(amounts(agent.get("allocated_resources", [])).get("cpus", 0) for agent in listed))
        assert max(uses) <= total and not any(one.failed for one in frameworks), uses
    what = f"Use of a `total` that {count:,} busy frameworks share, {MASTER}"
    yield Figure(what, 100 * statistics.mean(uses) / total, "%", at_least=80)
