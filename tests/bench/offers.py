"""The rows about offers."""

import subprocess
from contextlib import ExitStack
from functools import partial
from typing import Any, Iterator

from lab import JSON
from sim import codec

from .calls import ENCODINGS
from .figures import Figure, Settings, medians
from .rig import PROXY_CORE, TOOLS, Protocol, Reply, Rig
from .workload import offers_event

EVENT_SIZE = 80
FRAMEWORKS = 8


def _declining_rig(cleanup: ExitStack, **options: Any) -> Rig:
    rig = Rig(cleanup, **options)
    rig.load.ask("subscribe", 0, FRAMEWORKS)
    rig.load.ask("mode", "decline")
    return rig


def timed_offers(rig: Rig, count: int) -> Reply:
    """An offer's whole life: it is read, judged, rewritten, held and sent, and then declined."""
    before = rig.middle.cpu()
    rig.master.ask("cycle", 0, FRAMEWORKS, count // FRAMEWORKS // EVENT_SIZE, EVENT_SIZE)
    spent = rig.middle.cpu() - before
    assert rig.checked_events()["offers"] == rig.shown(count)
    assert rig.checked_calls()["offers"] == count
    return {"cost": 1e6 * spent / count}


def _timed_baseline(rig: Rig, kind: str, count: int) -> Reply:
    (file := rig.folder / "event").write_bytes(event := offers_event(rig.encoding, EVENT_SIZE, rig.marathon))
    command = ["taskset", "-c", PROXY_CORE, TOOLS / "bench_baseline", kind, file, count // EVENT_SIZE]
    spent = float(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)
    given, written = (
        codec.decode(codec.EVENT, data, rig.encoding)
        for data in (event, file.with_suffix(".out").read_bytes())
    )
    assert written == given
    return {"cost": 1e6 * spent / count}


def _beside_parser(settings: Settings, what: str, at_most: float | None = None, **options: Any) -> Figure:
    with ExitStack() as cleanup:
        rig = _declining_rig(cleanup, guarded=settings.guarded, **options)
        count, parser = (32_000, "rapidjson") if rig.encoding == JSON else (64_000, "arena")
        sides = {
            "proxy": partial(timed_offers, rig, count),
            "parser": partial(_timed_baseline, rig, parser, count),
        }
        proxy, alone = (run["cost"] for run in medians(settings.runs, sides).values())
    return Figure(f"CPU per offer, {what}", proxy, "µs", alone, "one parse and write", at_most=at_most)


def protobuf_offers(settings: Settings) -> Iterator[Figure]:
    """CPU per offer, beside only parsing and serialising it with protobuf"""
    yield _beside_parser(settings, "protobuf", at_most=1.5)


def json_offers(settings: Settings) -> Iterator[Figure]:
    """CPU per offer, beside only parsing and writing it with RapidJSON"""
    yield _beside_parser(settings, "JSON", at_most=1.5, encoding=JSON)


def other_offers(settings: Settings) -> Iterator[Figure]:
    """CPU per offer for a driver, and with ports as scattered as Marathon leaves them"""
    yield _beside_parser(settings, "for a driver", protocol=Protocol.DRIVER)
    yield _beside_parser(settings, "with eleven ranges of ports", marathon=True)


def many_agents(settings: Settings) -> Iterator[Figure]:
    """Cost per offer at 50,000 agents, beside a tenth of them"""
    with ExitStack() as cleanup:
        rigs = {agents: _declining_rig(cleanup, agents=agents) for agents in (50_000, 5000)}
        runs = medians(settings.runs, {n: partial(timed_offers, rig, 64_000) for n, rig in rigs.items()})
    large, small = (run["cost"] for run in runs.values())
    yield Figure("CPU per offer, 50,000 agents", large, "µs", small, "5,000 agents", at_most=1.2)


def neighbour(settings: Settings) -> Iterator[Figure]:
    """The worst delay that an event of 50,000 offers causes another framework"""
    size = 50_000
    for name, encoding in ENCODINGS.items():
        with ExitStack() as cleanup:
            rig = Rig(cleanup, encoding=encoding, agents=size)
            caller = rig.new_load()
            caller.ask("subscribe", 1, 2)
            rig.load.ask("subscribe", 0, 1)
            rig.load.ask("mode", "decline")
            worst = 0.0
            for _ in range(settings.runs):
                offered = rig.master.ask("prepare", 0, size)["offered"]
                caller.tell("calls", 1, 2, 10**9, "acknowledge")
                rig.master.ask("release")
                rig.await_returned(offered)
                worst = max(worst, caller.ask("halt")["worst"])
            assert rig.checked_events()["offers"] == settings.runs * rig.shown(size)
        yield Figure(f"Worst round trip beside a 50,000-offer event, {name}", 1e3 * worst, "ms", at_most=100)
