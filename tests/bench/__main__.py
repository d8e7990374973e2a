"""Measures the proxy side by side with its peers, and checks the results of the work that it times."""

import argparse
import dataclasses
import json
import os
import platform
import re
import resource
import signal
import subprocess
import sys
import traceback
from pathlib import Path
from typing import Callable, Iterator

from . import (
    calls,
    first_pick,
    large_policy,
    limits,
    master_load,
    memory,
    offers,
    orders,
    sharing,
    stalls,
    taking_back,
)
from .figures import Figure, Settings, table
from .rig import HAPROXY, TOOLS

ROWS: dict[str, Callable[[Settings], Iterator[Figure]]] = {
    row.__name__: row
    for row in (
        calls.latency,
        calls.throughput,
        calls.declines,
        calls.protocols,
        calls.marathon_calls,
        offers.protobuf_offers,
        offers.json_offers,
        offers.other_offers,
        offers.many_agents,
        calls.many_frameworks,
        offers.neighbour,
        memory.footprint,
        memory.overload,
        memory.view,
        stalls.stall_snapshot,
        stalls.stall_dedicated,
        stalls.stall_volumes,
        stalls.stall_bodies,
        stalls.stall_pool,
        stalls.stall_accept,
        large_policy.large_policy,
        master_load.master_declines,
        master_load.master_tasks,
        master_load.master_load,
        first_pick.first_pick,
        limits.limits,
        sharing.idle_calls,
        sharing.outsider,
        sharing.worker,
        sharing.busy_share,
        orders.order_in_force,
        orders.years_report,
        orders.accounting_cost,
        taking_back.reclaim,
        taking_back.emptying,
        memory.soak,
    )
}
ROW_SECONDS = 600  # the longest that a row may take, beside the soak's own time


def _machine() -> dict[str, object]:
    return {
        "cpu": "".join(re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]),
        "cores": len(os.sched_getaffinity(0)),
        "kernel": platform.release(),
        "haproxy": os.path.exists(HAPROXY) and subprocess.check_output([HAPROXY, "-v"], text=True).split()[2],
        "load_at_start": os.getloadavg()[0],
    }


def _out_of_time(*_: object) -> None:
    raise TimeoutError("the row took too long")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:16} {row.__doc__}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all; `stalls` is every stall_ row")
    parser.add_argument("--runs", type=int, default=7, help="to take each median of; default 7")
    parser.add_argument("--soak", type=int, default=600, metavar="SECONDS", help="default 600")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divides the largest rows' sizes")
    parser.add_argument("--plain", action="store_true", help="calls and offers without a guard or a limit")
    parser.add_argument("--json", type=Path, default=TOOLS / "bench.json", metavar="FILE", help="a copy")
    arguments = parser.parse_args()
    if "stalls" in arguments.rows:
        arguments.rows.remove("stalls")
        arguments.rows += [name for name in ROWS if name.startswith("stall_")]
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row {', '.join(sorted(unknown))}; there are {', '.join(ROWS)}")
    if min(arguments.runs, arguments.shrink) < 1 or arguments.soak < 10:
        parser.error("it takes at least one run, and a soak of ten seconds")

    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, descriptors))
    signal.signal(signal.SIGALRM, _out_of_time)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))  # so that the children end too
    settings = Settings(arguments.runs, arguments.soak, arguments.shrink, not arguments.plain)
    machine, figures, failures = _machine(), [], {}
    for name in arguments.rows or ROWS:
        print(f"measuring {name}", file=sys.stderr)
        signal.alarm(ROW_SECONDS + arguments.soak * (name == "soak"))
        try:
            figures += [(name, figure) for figure in ROWS[name](settings)]
        except (AssertionError, OSError) as error:
            failures[name] = repr(error)
            traceback.print_exc()
    signal.alarm(0)

    listed = [{"row": name, **dataclasses.asdict(f), "ratio": f.ratio, "met": f.met} for name, f in figures]
    text = json.dumps({"machine": machine, "runs": arguments.runs, "figures": listed, "failures": failures})
    arguments.json.write_text(text + "\n")
    print(table(figure for _, figure in figures), text, sep="\n\n")
    if failures:
        sys.exit(f"no result for: {', '.join(failures)}")


main()
