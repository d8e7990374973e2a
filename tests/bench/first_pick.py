"""The row about a picky framework's wait."""

import random
import statistics
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Iterator

from lab import MESOS_BIN, Framework, Lab, Message, eventually
from lab.scheduler import LONG, framework_info

from .figures import Figure, Settings

AGENTS, RIVALS, TRIALS = 10, 20, 31
ROUND_SECONDS = 0.2
FIT = "agent-0"

POLICY = """
rules:
  - name: picky
    match: {name: picky}
    role: "prod/{role}"
    constraints: [gpu exists]
    container: {containerizer: mesos}
    offers: {first_pick: true}
  - name: rivals
    role: "prod/{role}"
    constraints: [rack exists]
    container: {containerizer: mesos}
"""


class Decliner(Framework):
    """Declines every offer at once, for `refuse` seconds, but those of the agent that it wants."""

    def __init__(self, port: int, name: str, wants: str, refuse: float) -> None:
        super().__init__(port, framework_info(name, [name]))
        self._wants, self._refuse = wants, refuse

    def _receive(self, event: Message) -> None:
        super()._receive(event)
        offers = event.get("offers", {}).get("offers", [])
        if unwanted := [offer for offer in offers if offer["hostname"] != self._wants]:
            with suppress(OSError, AssertionError):  # only as the run ends; else no trial would
                self.decline(unwanted, self._refuse)


def _waits(governed: bool) -> list[float]:
    """In allocation rounds, from each REVIVE to the offer."""
    with ExitStack() as cleanup:
        lab = Lab(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-"))), cleanup)
        cluster = lab.start_cluster(sorter="random", allocation_interval=ROUND_SECONDS)
        for number in range(AGENTS):
            cluster.add_agent(f"agent-{number}", "rack:r1" + ";gpu:yes" * (number == 0))
        port = lab.proxy(POLICY).port if governed else cluster.port
        picky = Decliner(port, "picky", FIT, LONG)
        rivals = [Decliner(port, f"rival-{number}", "", 0) for number in range(RIVALS)]
        for framework in (picky, *rivals):
            cleanup.callback(framework.close)
            framework.subscribe(suppressed_roles=["picky"] * (framework is picky))

        waits, chance = [], random.Random(1)
        for _ in range(TRIALS):
            # The rivals have the agent back, and the trial starts anywhere within a round.
            had = sum(_offers_of_fit(rival) for rival in rivals)
            eventually("a rival's turn", lambda: sum(_offers_of_fit(rival) for rival in rivals) > had)
            time.sleep(chance.uniform(0, ROUND_SECONDS))
            start = time.monotonic()
            picky.send("REVIVE")
            offer = picky.offer(FIT)
            waits.append((time.monotonic() - start) / ROUND_SECONDS)
            picky.send("SUPPRESS")
            picky.decline(offer, 0)
        assert not governed or picky.hosts_ever() == {FIT}
    return waits


def _offers_of_fit(framework: Framework) -> int:
    return sum(offer["hostname"] == FIT for body in framework.seen("OFFERS") for offer in body["offers"])


def first_pick(_: Settings) -> Iterator[Figure]:
    """A picky framework's wait for a usable offer, beside declining by itself with no proxy"""
    aided, unaided = (statistics.median(_waits(governed)) for governed in (True, False))
    master = "real" if MESOS_BIN else "simulated"
    yield Figure(f"Median wait with `first_pick`, {master} master", aided, "rounds", at_most=2)
    yield Figure("Median wait with no proxy", unaided, "rounds", aided, "with `first_pick`", at_least=10)
