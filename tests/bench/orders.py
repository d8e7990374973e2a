"""The rows about orders and accounts."""

import json
import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Iterator

from lab import Lab
from lab.orders import Operator, write_state
from sim.codec import delimited, varint

from .figures import Figure, Settings
from .rig import LOAD_CORE, TOOLS, Process, Rig, Tool

BYSTANDERS = 100
PRINCIPALS = 1000
GROUPINGS = ("framework", "principal", "role", "user")
SECONDS_A_DAY = {"cpus": 86400.0, "disk": 86400.0 * 512, "mem": 86400.0 * 1024}


def _write_seconds(folder: Path) -> float:
    """What this disk takes to store an order: two writes, each of records and then a header."""
    with open(folder / "trial", "wb", buffering=0) as file:
        start = time.monotonic()
        for _ in range(4):
            file.write(b"x" * 200)
            os.fdatasync(file.fileno())
        return time.monotonic() - start


def order_in_force(settings: Settings) -> Iterator[Figure]:
    """From sending a hold until the framework's offer is rescinded, beside 100 other frameworks"""
    with ExitStack() as cleanup:
        lab = Lab(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-"))), cleanup)
        olga = Operator(lab)
        olga.start()
        for number in range(BYSTANDERS):
            lab.new_framework(f"other-{number}", roles=["idle"]).subscribe(suppressed_roles=["idle"])
        lab.cluster.add_agent("a")
        job, waits, writes = lab.framework("job", principal="ann"), [], []
        for number in range(settings.runs):
            job.offer()
            start = time.monotonic()
            answer = olga.post(kind="hold", selector="principal=ann", duration="1h", reason="x", name="h")
            assert answer.status == 201, answer.text
            job.event("RESCIND", number + 1)
            waits.append(time.monotonic() - start)
            writes.append(_write_seconds(lab.folder))
            olga.give("lift", "h")
    write = statistics.median(writes)
    yield Figure("A hold is in force, less the write", 1000 * (max(waits) - write), "ms", at_most=100)
    yield Figure("- the write", 1000 * write, "ms")


def _period(first: date, last: date) -> bytes:
    """An AccountPeriod in which every name of every grouping holds the same."""
    days = (last - first).days + 1
    record = b"".join(
        varint(field << 3) + varint((day - date(1970, 1, 1)).days) for field, day in ((1, first), (2, last))
    )
    for by in GROUPINGS:
        table = b"".join(delimited(1, f"{by}-{number:04}".encode()) for number in range(PRINCIPALS))
        for resource, seconds in SECONDS_A_DAY.items():
            figures = struct.pack("<f", days * seconds) * PRINCIPALS
            table += delimited(
                2, delimited(1, resource.encode()) + delimited(2, bytes(PRINCIPALS)) + delimited(3, figures)
            )
        record += delimited(3, delimited(1, by.encode()) + delimited(2, table))
    return record


def _accounts_of_two_years(today: date) -> dict[str, bytes]:
    entries = {f"day/{day}": _period(day, day) for day in (today - timedelta(age) for age in range(63))}
    last = today - timedelta(63)
    for _ in range(23):
        entries[f"month/{last:%Y-%m}"] = _period(last.replace(day=1), last)
        last = last.replace(day=1) - timedelta(1)
    return {f"account/{key}": record for key, record in entries.items()}


def years_report(settings: Settings) -> Iterator[Figure]:
    """`usage --since` a year ago, with 1,000 principals active every day"""
    today = datetime.now(timezone.utc).date()
    since = (today - timedelta(365)).replace(day=1)
    with ExitStack() as cleanup:
        lab = Lab(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-"))), cleanup)
        olga = Operator(lab)
        olga.proxy = proxy = lab.new_proxy()
        write_state(proxy, _accounts_of_two_years(today))
        proxy.start().await_metric("cluster_view_known", 1)
        assert proxy.process
        Process(proxy.process.pid).rest()
        script = Path(__file__).with_name("stall_meter.py")
        meter = Tool(cleanup, LOAD_CORE, sys.executable, script, proxy.process.pid, proxy.admin_port)
        meter.ask("worst")
        times = []
        for _ in range(settings.runs):
            start = time.monotonic()
            printed = olga.give("usage", "--by", "principal", "--since", since, "--json")
            times.append(time.monotonic() - start)
            held = [account["seconds"]["cpus"] for account in json.loads(printed)["accounts"]]
            assert held == [((today - since).days + 1) * SECONDS_A_DAY["cpus"]] * PRINCIPALS
        stall = meter.ask("worst")["worst"]
    yield Figure("A year's report on 1,000 principals", statistics.median(times), "s", at_most=1)
    yield Figure("- worst stall", 1000 * stall, "ms", at_most=10)


def _cpu_of_a_task() -> float:
    """The proxy's: an offer, its ACCEPT, three updates and their acknowledgements, and operator events."""
    frameworks, rounds = 100, 100
    with ExitStack() as cleanup:
        rig = Rig(cleanup)
        rig.master.ask("tasks")
        rig.load.ask("subscribe", 0, frameworks)
        rig.load.ask("mode", "launch")
        rig.middle.rest()
        before = rig.middle.cpu()
        rig.master.ask("cycle", 0, frameworks, rounds, 1)
        rig.middle.rest()
        spent, launches = rig.middle.cpu() - before, rig.checked_calls()["ACCEPT"]
        rig.proxy.await_metric("calls_total", 3 * launches, type="ACKNOWLEDGE", code="202")
    return spent / launches


def accounting_cost(settings: Settings) -> Iterator[Figure]:
    """What accounts add to the CPU that the proxy spends on a task"""
    tasks, added = 200_000, []
    for _ in range(settings.runs):
        result = json.loads(subprocess.check_output([TOOLS / "bench_accounts", str(tasks)]))
        assert abs(result["accounted"] - tasks / 500) < 1, result  # each holds a CPU for 2 ms
        added.append((result["with"] - result["without"]) / tasks)
    whole = statistics.median(_cpu_of_a_task() for _ in range(min(settings.runs, 3)))
    yield Figure(
        "Accounting, per task", 1e6 * statistics.median(added), "µs", 1e6 * whole, "a task", at_most=0.02
    )
