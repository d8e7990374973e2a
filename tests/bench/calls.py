"""The rows about calls."""

import resource
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from typing import Any, Iterator

from lab import JSON, PROTOBUF, eventually

from .figures import Figure, Settings, medians
from .rig import LOAD_CORE, PROXY_CORE, Between, Protocol, Reply, Rig
from .workload import MIX

ENCODINGS = {"protobuf": PROTOBUF, "JSON": JSON}
CONNECTIONS = 64


def timed_calls(rig: Rig, frameworks: int, each: int, mix: list[str] = MIX) -> Reply:
    """Each framework makes `each` calls of the mix, on offers that it holds beforehand."""
    made = Counter(name.upper() for name in mix * (frameworks * each // len(mix)))
    offers = made["ACCEPT"] + made["DECLINE"]
    rig.stock(frameworks, offers // frameworks)
    rig.checked_events()
    rig.checked_calls()
    stats = rig.master.ask("stats")
    processes = {"cpu": rig.middle, "load_cpu": rig.load, "master_cpu": rig.master}
    before = {name: process.cpu() for name, process in processes.items()}
    reply = rig.load.ask("calls", 0, frameworks, each, *mix)
    spent = {name: process.cpu() - before[name] for name, process in processes.items()}
    # The proxy answers a DECLINE, and any call of a driver, before the master has it.
    rig.await_returned(stats["returned"] + offers)
    rig.middle.rest()
    in_all = rig.middle.cpu() - before["cpu"]

    arrived = rig.checked_calls()
    requests = arrived["DECLINE"]
    arrived["DECLINE"] = arrived.pop("offers") - arrived["ACCEPT"]  # the proxy may join them
    assert arrived == made, arrived
    assert set(rig.checked_events()) <= {"HEARTBEAT", "offers"}
    return reply | {
        "per_cpu_second": reply["calls"] / in_all,
        "per_second": reply["calls"] / reply["seconds"],
        "joined": made["DECLINE"] / requests,
        "busy": 100 * spent["cpu"] / reply["seconds"],
        "others_busy": 100 * (spent["load_cpu"] + spent["master_cpu"]) / reply["seconds"],
    }


def _three_rigs(cleanup: ExitStack, settings: Settings, encoding: str, frameworks: int) -> dict[Between, Rig]:
    rigs = {between: Rig(cleanup, between, encoding, guarded=settings.guarded) for between in Between}
    for rig in rigs.values():
        rig.load.ask("subscribe", 0, frameworks)
    return rigs


def latency(settings: Settings) -> Iterator[Figure]:
    """Added round-trip time of a call, beside HAProxy"""
    for name, encoding in ENCODINGS.items():
        with ExitStack() as cleanup:
            rigs = _three_rigs(cleanup, settings, encoding, 1)
            # Waking another core takes most of the time, and one core shows what is left without that.
            for core, where in ((PROXY_CORE, ""), (LOAD_CORE, ", all on one core")):
                for between in (Between.HAPROXY, Between.PROXY):
                    rigs[between].middle.pin(core)
                runs = medians(
                    settings.runs, {b: partial(timed_calls, rig, 1, 3000) for b, rig in rigs.items()}
                )
                for key, quantile in (("median", "median"), ("p99", "99th percentile")):
                    added = {b: 1e6 * (run[key] - runs[Between.NOTHING][key]) for b, run in runs.items()}
                    yield Figure(
                        f"Added round trip, {name}, {quantile}{where}",
                        added[Between.PROXY],
                        "µs",
                        added[Between.HAPROXY],
                        "HAProxy",
                        at_most=None if where else 1.25,
                    )


def throughput(settings: Settings) -> Iterator[Figure]:
    """Calls per CPU-second on 64 connections, beside HAProxy"""
    for name, encoding in ENCODINGS.items():
        with ExitStack() as cleanup:
            rigs = _three_rigs(cleanup, settings, encoding, CONNECTIONS)
            runs = medians(
                settings.runs, {b: partial(timed_calls, rig, CONNECTIONS, 500) for b, rig in rigs.items()}
            )
        ours, theirs, direct = runs[Between.PROXY], runs[Between.HAPROXY], runs[Between.NOTHING]
        rate = "per_cpu_second"
        yield Figure(f"Calls per CPU-second, {name}", ours[rate], "", theirs[rate], "HAProxy", at_least=1.1)
        for who, run in (("the proxy", ours), ("HAProxy", theirs)):
            what = f"- calls a second through {who}"
            yield Figure(what, run["per_second"], "", direct["per_second"], "with nothing between")
            yield Figure("- its core busy", run["busy"], "%", run["others_busy"], "load source and master")


def _beside_haproxy(settings: Settings, mix: list[str], depth: int = 1, **options: Any) -> list[Reply]:
    """The proxy's run and HAProxy's, with `depth` calls unanswered on each connection."""
    with ExitStack() as cleanup:
        ours = Rig(cleanup, guarded=settings.guarded, **options)
        if options.get("protocol") is Protocol.DRIVER:  # which cannot pass HAProxy, as the master dials back
            del options["protocol"]
        rigs = {"ours": ours, "theirs": Rig(cleanup, Between.HAPROXY, **options)}
        for rig in rigs.values():
            rig.load.ask("subscribe", 0, CONNECTIONS)
            rig.load.ask("depth", depth)
        sides = {side: partial(timed_calls, rig, CONNECTIONS, 500, mix) for side, rig in rigs.items()}
        runs = medians(settings.runs, sides)
    return list(runs.values())


def _rate(what: str, ours: Reply, theirs: Reply, at_least: float | None = None) -> Figure:
    return Figure(what, ours["per_cpu_second"], "", theirs["per_cpu_second"], "HAProxy", at_least=at_least)


def declines(settings: Settings) -> Iterator[Figure]:
    """DECLINEs of one offer each per CPU-second, beside HAProxy"""
    for depth, how in ((16, "16 in a row"), (1, "each after the last one's answer")):
        for name, encoding in ENCODINGS.items():
            ours, theirs = _beside_haproxy(settings, ["decline"], depth, encoding=encoding)
            yield _rate(f"DECLINEs per CPU-second, {name}, {how}", ours, theirs, at_least=2)
            yield Figure("- in each request to the master", ours["joined"], "")


def protocols(settings: Settings) -> Iterator[Figure]:
    """Calls per CPU-second in HTTP/2, in TLS and from drivers, beside HAProxy"""
    for protocol in (Protocol.HTTP2, Protocol.TLS, Protocol.DRIVER):
        ours, theirs = _beside_haproxy(settings, MIX, protocol=protocol)
        yield _rate(f"Calls per CPU-second, {protocol.value}", ours, theirs)


def marathon_calls(settings: Settings) -> Iterator[Figure]:
    """Calls per CPU-second with tasks as large as Marathon's, beside HAProxy"""
    ours, theirs = _beside_haproxy(settings, MIX, marathon=True)
    yield _rate("Calls per CPU-second, Marathon's tasks", ours, theirs)


def subscribe_idle(rig: Rig, first: int, end: int) -> None:
    """The master closes their idle call connections, so that each costs the proxy two descriptors."""
    for start in range(first, end, 50):
        rig.load.ask("subscribe", start, min(start + 50, end))
        rig.master.ask("trim")


def _is_idle(rig: Rig) -> bool:
    before = rig.middle.cpu()
    time.sleep(1)
    return rig.middle.cpu() - before < 0.05


def many_frameworks(settings: Settings) -> Iterator[Figure]:
    """Cost per call at 10,000 frameworks and 1,000 rules, beside a tenth of each"""
    most = min(10_000, (resource.getrlimit(resource.RLIMIT_NOFILE)[0] - 300) // 20 * 10)
    with ExitStack() as cleanup:
        rigs = {count: Rig(cleanup, rules=rules) for count, rules in ((most, 1000), (most // 10, 100))}
        for count, rig in rigs.items():
            subscribe_idle(rig, 0, count)
            assert rig.proxy.metric("frameworks") == count
            eventually("the end of the scrape's count of agents", partial(_is_idle, rig), 300)
        runs = medians(
            settings.runs, {n: partial(timed_calls, rig, CONNECTIONS, 500) for n, rig in rigs.items()}
        )
    large, small = (1e6 / run["per_cpu_second"] for run in runs.values())
    what = f"CPU per call, {most:,} frameworks and 1,000 rules"
    yield Figure(what, large, "µs", small, "a tenth of each", at_most=1.2)
