"""The rows about resources that come back: a share under `reclaim`, and an agent for a reservation."""

import itertools
import random
import statistics
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Callable, Iterator

from lab import MESOS_BIN, Framework, Lab, Message, amounts, eventually, task
from lab.scheduler import framework_info
from lab.steps import cpus, live_tasks

from .figures import Figure, Settings

ROUND_SECONDS = 1.0  # Mesos's default
AFTER_SECONDS = 2
TASK_SECONDS = (4, 8)
MASTER = "real" if MESOS_BIN else "simulated"
_NUMBERS = itertools.count()


class Filler(Framework):
    """Launches a task on each CPU that it is offered, and notes its length and its agent."""

    def __init__(self, port: int, name: str, seconds: Callable[[], float]) -> None:
        super().__init__(port, framework_info(name, principal=name))
        self.seconds = seconds
        self.lengths: dict[str, float] = {}  # by task
        self.hosts_of: dict[str, str] = {}

    def _receive(self, event: Message) -> None:
        super()._receive(event)
        for offer in event.get("offers", {}).get("offers", []):
            names = [f"task-{next(_NUMBERS)}" for _ in range(int(amounts(offer).get("cpus", 0)))]
            for name in names:
                self.lengths[name], self.hosts_of[name] = self.seconds(), offer["hostname"]
            tasks = [task(offer, name, "cpus:1;mem:32", f"sleep {self.lengths[name]}") for name in names]
            with suppress(OSError, AssertionError):  # only as it is torn down
                self.launch(offer, *tasks) if tasks else self.decline(offer, 5)

    def times(self, state: str) -> dict[str, float]:
        """When each task reached this state, by its agent's clock, which is this machine's."""
        statuses = [update["status"] for update in self.seen("UPDATE")]
        return {s["task_id"]["value"]: s["timestamp"] for s in statuses if s["state"] == state}


def _lab(cleanup: ExitStack) -> Lab:
    lab = Lab(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-"))), cleanup)
    cluster = lab.start_cluster(allocation_interval=ROUND_SECONDS)
    for hostname in "abc":
        cluster.add_agent(hostname, "", "cpus:4;mem:1024")
    return lab


def _filler(cleanup: ExitStack, port: int, name: str, seconds: Callable[[], float]) -> Filler:
    filler = Filler(port, name, seconds)
    cleanup.callback(filler.close)
    filler.subscribe()
    return filler


def _newcomers_wait(chance: random.Random) -> float:
    """In rounds beyond `after`, from its SUBSCRIBE until its first task runs."""
    with ExitStack() as cleanup:
        lab = _lab(cleanup)
        limits = f"{{total: {{cpus: 4}}, reclaim: {{among: principal, after: {AFTER_SECONDS}s}}}}"
        port = lab.proxy(f"rules: [{{name: team, limits: {limits}}}]").port
        ann = _filler(cleanup, port, "ann", lambda: 1000)
        ann.wait("the whole limit", lambda: len(ann.times("TASK_RUNNING")) == 4)
        time.sleep(chance.uniform(0, ROUND_SECONDS))
        start = time.time()
        bob = _filler(cleanup, port, "bob", lambda: 1000)
        first = min(bob.wait("a running task", lambda: bob.times("TASK_RUNNING")).values())
        eventually("half each", lambda: [cpus(live_tasks(lab.cluster, one)) for one in (ann, bob)] == [2, 2])
        assert not bob.times("TASK_KILLED") and len(ann.lengths) == 4
    return (first - start - AFTER_SECONDS) / ROUND_SECONDS


def _reservations_wait(chance: random.Random) -> float:
    """In rounds, by how much the wait for a whole agent exceeds the longest task that ran there."""
    with ExitStack() as cleanup:
        lab = _lab(cleanup)
        proxy = lab.proxy()
        batch = _filler(cleanup, proxy.port, "batch", lambda: round(chance.uniform(*TASK_SECONDS), 1))
        batch.wait("a full cluster", lambda: len(batch.times("TASK_RUNNING")) >= 12)
        time.sleep(chance.uniform(0, ROUND_SECONDS))

        def reserved() -> list[str]:
            totals = {name: {"resources": lab.cluster.agent(name)["total_resources"]} for name in "abc"}
            return [name for name, total in totals.items() if amounts(total).get("cpus(ml)") == 4]

        start = time.time()
        proxy.reload("reservations: [{name: training, role: ml, each: agent}]")
        [hostname] = eventually("a whole agent", reserved)
        waited, ends = time.time() - start, batch.times("TASK_FINISHED")
        there = [name for name, host in batch.hosts_of.items() if host == hostname]
        assert not batch.times("TASK_KILLED")
        longest = max(batch.lengths[name] for name in there if ends.get(name, time.time()) > start)
    return (waited - longest) / ROUND_SECONDS


def reclaim(settings: Settings) -> Iterator[Figure]:
    """A newcomer's wait for its share of a full limit"""
    chance = random.Random(1)
    waits = [_newcomers_wait(chance) for _ in range(settings.runs)]
    what = f"From a newcomer's subscription to its running task, beyond `after`, {MASTER} master"
    yield Figure(what, statistics.median(waits), "rounds", at_most=3)


def emptying(settings: Settings) -> Iterator[Figure]:
    """A reservation's wait for a whole agent on a full cluster"""
    chance = random.Random(1)
    waits = [_reservations_wait(chance) for _ in range(settings.runs)]
    what = f"From a reservation to its whole agent, beyond the longest task there, {MASTER} master"
    yield Figure(what, statistics.median(waits), "rounds", at_most=3)
