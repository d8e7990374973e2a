"""The rows about memory, and the cluster view."""

import statistics
import time
from contextlib import ExitStack
from functools import partial
from typing import Callable, Iterator

from lab import PROTOBUF, eventually

from .calls import ENCODINGS
from .figures import Figure, Settings, medians
from .rig import Reply, Rig
from .workload import FIT_SHARE, offers_event

KIB, MIB = 1 << 10, 1 << 20
OFFER_BYTES = len(offers_event(PROTOBUF, 80)) / 80
QUEUED_BYTES = 64 * MIB  # the default of limits.queued_bytes

# The usual load: so many frameworks each get an event a second, launch on one offer and decline the rest.
USUAL_FRAMEWORKS, USUAL_EVENT_SIZE = 100, 8


def _growth(rig: Rig, work: Callable[[], object]) -> int:
    rig.middle.rest()
    before = rig.middle.memory()
    work()
    rig.middle.rest()
    return rig.middle.memory() - before


def _footprint(encoding: str) -> Reply:
    frameworks, each = 2000, 35
    with ExitStack() as cleanup:
        rig = Rig(cleanup, encoding=encoding, agents=8)  # a larger view leaves free memory to be reused

        def subscribe() -> None:
            for first in range(0, frameworks, 100):
                rig.load.ask("subscribe", first, first + 100)
            rig.load.ask("calls", 0, frameworks, 1, "reconcile")  # so each has all four connections

        idle = _growth(rig, subscribe)
        held = _growth(rig, partial(rig.stock, frameworks, each))
        assert rig.checked_events()["offers"] == frameworks * each
    return {"framework": idle / frameworks, "offer": held / frameworks / each}


def footprint(settings: Settings) -> Iterator[Figure]:
    """Memory per idle framework and per outstanding offer"""
    sides = {name: partial(_footprint, encoding) for name, encoding in ENCODINGS.items()}
    for name, run in medians(min(settings.runs, 3), sides, warm_up=False).items():
        yield Figure(f"Memory per idle framework, {name}", run["framework"] / KIB, "KiB", at_most=32)
        what = f"Memory per outstanding offer, {name}"
        yield Figure(what, run["offer"], "bytes", OFFER_BYTES, "its protobuf size", at_most=2)


def _under_load(frameworks: int, seconds: int) -> tuple[list[int], int]:
    """The proxy's memory at each second of the usual load on so many frameworks, and its peak. Every
    second one more framework comes, is offered agents, and tears down."""
    with ExitStack() as cleanup:
        rig = Rig(cleanup)
        rig.master.ask("tasks")
        rig.load.ask("subscribe", 0, frameworks)
        rig.load.ask("mode", "launch")
        visitors = rig.new_load()
        samples, start, step = [], time.monotonic(), frameworks // 10
        for second in range(seconds):
            for tenth in range(10):
                rig.master.ask("offer", tenth * step, (tenth + 1) * step, 1, USUAL_EVENT_SIZE)
                time.sleep(max(0, start + second + (tenth + 1) / 10 - time.monotonic()))
            visitor = (frameworks + second, frameworks + second + 1)
            visitors.ask("subscribe", *visitor)
            rig.master.ask("offer", *visitor, 1, USUAL_EVENT_SIZE)
            visitors.ask("await", (second + 1) * rig.shown(USUAL_EVENT_SIZE))
            visitors.ask("calls", *visitor, 1, "teardown")
            rig.master.ask("drop", *visitor)
            visitors.ask("close", *visitor)
            rig.proxy.admin("/metrics")
            samples.append(rig.middle.memory())
        launches = frameworks * seconds
        rig.load.ask("await", launches * rig.shown(USUAL_EVENT_SIZE))
        calls = rig.checked_calls()
        assert calls["ACCEPT"] == launches and calls["TEARDOWN"] == seconds, calls
        rig.checked_events()
        rig.proxy.await_metric("calls_total", 3 * launches, type="ACKNOWLEDGE", code="202")
        peak = rig.middle.memory("VmHWM")
    return samples, peak


def soak(settings: Settings) -> Iterator[Figure]:
    """Memory over ten minutes of the usual load"""
    samples, _ = _under_load(USUAL_FRAMEWORKS, settings.soak_seconds)
    tenth = len(samples) // 10
    early, late = statistics.median(samples[tenth : 2 * tenth]), statistics.median(samples[-tenth:])
    what = f"Memory in the last tenth of a {settings.soak_seconds}-second soak"
    yield Figure(what, late / MIB, "MiB", early / MIB, "in the second tenth", at_most=1.05)


def overload(_: Settings) -> Iterator[Figure]:
    """Memory under ten times the usual load, and with a reader that never reads"""
    usual, tenfold = (_under_load(times * USUAL_FRAMEWORKS, 15)[1] for times in (1, 10))
    bound = usual + 9 * USUAL_FRAMEWORKS * (32 * KIB + USUAL_EVENT_SIZE * 2 * OFFER_BYTES)
    yield Figure("Peak memory, usual load", usual / MIB, "MiB")
    what = "Peak memory, ten times the load"
    yield Figure(what, tenfold / MIB, "MiB", bound / MIB, "the stated bound", at_most=1)

    events, size = 4000, 80
    with ExitStack() as cleanup:
        rig = Rig(cleanup, agents=8)
        caller = rig.new_load()
        caller.ask("subscribe", 1, 2)
        rig.load.ask("subscribe", 0, 1)
        rig.load.ask("mode", "deaf")
        growth = _growth(rig, partial(rig.master.ask, "offer", 0, 1, events, size))
        assert rig.master.ask("stats")["unsent"] > QUEUED_BYTES, "the master had too little to send"
        assert caller.ask("calls", 1, 2, 100, "acknowledge")["calls"] == 100
        rig.load.ask("mode", "decline")
        rig.await_returned(events * size)
        assert rig.checked_events()["offers"] == rig.shown(events * size)
    what = f"Memory for a reader that never reads, of {events * size * OFFER_BYTES / MIB:.0f} MiB sent"
    yield Figure(what, growth / MIB, "MiB", QUEUED_BYTES / MIB, "the stated bound", at_most=1)


def _view_costs(agents: int) -> Reply:
    tasks, joining = 10_000, 1000
    with ExitStack() as cleanup:
        # Under a policy that needs no view, polls of a large cluster are minutes apart.
        empty = Rig(cleanup, agents=0, guarded=True).middle.memory()
        rig = Rig(cleanup, agents=agents, guarded=True)

        def cpu_for(work: Callable[[], object]) -> float:
            before = rig.middle.cpu()
            work()
            rig.middle.rest()
            return rig.middle.cpu() - before

        def next_poll() -> None:
            polls = rig.master.ask("stats")["polls"]
            eventually("a poll", lambda: rig.master.ask("stats")["polls"] > polls, 120)

        rig.middle.rest()
        costs = {"poll": 1e6 * cpu_for(next_poll) / agents}
        costs["task"] = 1e6 * cpu_for(partial(rig.master.ask, "churn", tasks)) / (3 * tasks)
        costs["join"] = 1e6 * cpu_for(partial(rig.master.ask, "join", joining)) / joining
        rig.proxy.await_metric("eligible_agents", (agents + joining) * FIT_SHARE, rule="team-0")
        for key in ("VmRSS", "VmHWM"):
            costs[key] = (rig.middle.memory(key) - empty) / KIB / (agents + joining)
    return costs


def view(settings: Settings) -> Iterator[Figure]:
    """The cluster view's memory and update cost at 50,000 and 5,000 agents"""
    sides = {agents: partial(_view_costs, agents) for agents in (50_000, 5000)}
    large, small = medians(min(settings.runs, 3), sides, warm_up=False).values()
    for key, what, unit in (
        ("VmRSS", "memory per agent", "KiB"),
        ("VmHWM", "peak memory per agent", "KiB"),
        ("poll", "CPU of a poll, per agent", "µs"),
        ("join", "CPU per agent that joins", "µs"),
        ("task", "CPU per task event", "µs"),
    ):
        yield Figure(f"View of 50,000 agents: {what}", large[key], unit, small[key], "5,000 agents")
