"""The rows about limits, hold_at_most and min_refuse, on a cluster of 100 agents."""

import itertools
import random
import statistics
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Iterator

from lab import MESOS_BIN, Cluster, Framework, Lab, Message, eventually
from lab.scheduler import LONG, framework_info

from .figures import Figure, Settings
from .rig import Process

AGENTS, TRIALS, DECLINERS = 100, 11, 20
RIVAL_TRIALS = 20
ROUND_SECONDS = 1.0  # Mesos's default
WATCHED_SECONDS = 10
ONE_OFFER = "limits: {per_framework: {cpus: 8}}"

POLICY = f"""
rules:
  - {{name: limited, match: {{name: "limited-*"}}, {ONE_OFFER}}}
  - {{name: polite, match: {{name: "polite-*"}}, offers: {{min_refuse: 5s}}}}
  - {{name: full, match: {{name: "full-*"}}, offers: {{min_refuse: 5s}},
     limits: {{per_framework: {{cpus: 0.1}}}}}}
"""


class Returner(Framework):
    """Declines every offer at once, for `refuse` seconds, and notes when it last saw each agent."""

    def __init__(self, port: int, name: str, refuse: float | None) -> None:
        super().__init__(port, framework_info(name, [name]))
        self.refuse = refuse  # None holds the offers
        self.shown: dict[str, float] = {}
        self.offered = 0

    def _receive(self, event: Message) -> None:
        offers = event.get("offers", {}).get("offers", [])
        self.shown |= dict.fromkeys((offer["hostname"] for offer in offers), time.monotonic())
        self.offered += len(offers)
        super()._receive(event)
        if offers and self.refuse is not None:
            with suppress(OSError, AssertionError):  # only as it is torn down
                self.decline(offers, self.refuse)


@contextmanager
def _frameworks(port: int, kind: str, count: int, refuse: float | None) -> Iterator[list[Returner]]:
    with ExitStack() as cleanup:
        frameworks = [Returner(port, f"{kind}-{number}", refuse) for number in range(count)]
        for framework in frameworks:
            cleanup.callback(framework.close)
            framework.subscribe()
            cleanup.callback(framework.send, "TEARDOWN")
        yield frameworks


def _wait_for_one_agent(port: int) -> float:
    """In rounds, from any moment until a framework with room for one offer is shown a given agent."""
    chance, waits = random.Random(1), []
    with _frameworks(port, "limited", 1, 0) as [job]:
        for _ in range(TRIALS):
            time.sleep(chance.uniform(0, ROUND_SECONDS))
            wanted, start = f"agent-{chance.randrange(AGENTS)}", time.monotonic()
            job.wait(wanted, lambda: job.shown.get(wanted, 0) > start)
            waits.append((job.shown[wanted] - start) / ROUND_SECONDS)
    return statistics.median(waits)


def _rivals_wait(port: int, others: str) -> float:
    """In seconds, from a REVIVE until a framework that declines for long has seen two fifths of the agents.
    As one of four it gets about a quarter in each allocation, so that takes two, where half would take two
    or three by chance. Each trial ends at a round, and the trials' starts are spread evenly over one."""
    waits = []
    with _frameworks(port, others, 3, 0), _frameworks(port, "rival", 1, LONG) as [rival]:
        for trial in range(RIVAL_TRIALS + 1):
            begin = time.monotonic() + ROUND_SECONDS * (1 + (trial - 0.5) / RIVAL_TRIALS)
            rival.send("SUPPRESS")
            rival.sync()
            time.sleep(max(0, begin - time.monotonic()))
            rival.shown, start = {}, time.monotonic()
            rival.send("REVIVE")
            rival.wait("the agents", lambda: len(rival.shown) >= AGENTS * 2 // 5)
            waits.append(time.monotonic() - start)
    return statistics.mean(waits[1:])  # the first only finds the rounds


def _masters_load(cluster: Cluster, port: int, kind: str) -> float:
    """The master's share of a core under frameworks that decline for 0.1 s and revive each second. The
    simulator has no process of its own, so for it this is the offers that they get in a second."""
    with _frameworks(port, kind, DECLINERS, None) as frameworks:
        for framework in frameworks:
            if kind == "full":
                framework.run(framework.id, "cpus:0.1;mem:32")
            framework.refuse = 0.1
            if held := list(framework.offers.values()):
                framework.decline(held, 0.1)

        def spent() -> float:
            return Process(cluster.master_pid).cpu() if MESOS_BIN else sum(f.offered for f in frameworks)

        def revive_each_second() -> None:
            for framework in itertools.cycle(frameworks):
                if done.wait(1 / DECLINERS):
                    return
                framework.send("REVIVE")

        done = threading.Event()
        (reviver := threading.Thread(target=revive_each_second)).start()
        try:
            time.sleep(5)  # for the first filters to run out
            before = spent()
            time.sleep(WATCHED_SECONDS)
            assert reviver.is_alive() and all(framework.offered for framework in frameworks)
            return (spent() - before) / WATCHED_SECONDS * (100 if MESOS_BIN else 1)
        finally:
            done.set()
            reviver.join()


def limits(_: Settings) -> Iterator[Figure]:
    """Waits under limits, and the master's load under min_refuse"""
    with ExitStack() as cleanup:
        lab = Lab(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-"))), cleanup)
        cluster = lab.start_cluster(allocation_interval=ROUND_SECONDS)
        for number in range(AGENTS):
            cluster.add_agent(f"agent-{number}")
        proxy = lab.proxy(POLICY)
        proxy.await_metric("eligible_agents", AGENTS, rule="limited")
        master = "real" if MESOS_BIN else "simulated"
        what = f"Median wait for one given agent, with room for one offer, {master} master"
        yield Figure(what, _wait_for_one_agent(proxy.port), "rounds", at_most=2)
        limited, unlimited = (_rivals_wait(proxy.port, others) for others in ("limited", "unlimited"))
        what = "A rival's wait beside three limited frameworks"
        yield Figure(what, limited, "s", unlimited, "beside unlimited ones", at_most=1.25)

        load, unit = ("The master's CPU", "%") if MESOS_BIN else ("Offers", "a second")
        direct = _masters_load(cluster, cluster.port, "direct")
        cases = ("polite", "with `min_refuse: 5s`", 0.35), ("full", "all at their limit", 0.05)
        for kind, how, most in cases:
            eventually("the last frameworks to be gone", lambda: not cluster.frameworks())
            spent = _masters_load(cluster, proxy.port, kind)
            what = f"{load} under {DECLINERS} frameworks, {how}"
            yield Figure(what, spent, unit, direct, "no proxy", at_most=most)
