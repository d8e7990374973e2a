"""Frameworks of both protocols keep launching and ending tasks while things break around them.

FAULTS is the number of faults and FAULT_SEED picks their order. Each fifty are a test of their own, with
the next seed, so that `pytest -n` runs them side by side: they mostly wait.
"""

import itertools
import os
import random

import pytest

from e2e.storm.checks import Checks
from e2e.storm.faults import Faults
from e2e.storm.takings import RESERVATION, RULES, Takings
from e2e.storm.workload import Workload
from lab import Lab
from lab.zookeeper import ZooKeeper

FAULTS = int(os.environ.get("FAULTS", 13))
SEED = int(os.environ.get("FAULT_SEED", 1))
RUNS = {SEED + number: min(50, FAULTS - done) for number, done in enumerate(range(0, FAULTS, 50))}


@pytest.mark.parametrize("seed", RUNS)
@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_no_fault_loses_a_task_or_an_offer_or_lets_a_launch_past_the_policy(lab: Lab, seed: int) -> None:
    workload = Workload(lab, seed)
    checks = Checks(workload)
    kinds = Faults(workload, checks).kinds()
    # Whole shuffled rounds, so that even a short run has every kind.
    rounds = (workload.random.sample(kinds, len(kinds)) for _ in itertools.count())
    checks.all({workload.terms})
    for number, fault in enumerate(itertools.islice(itertools.chain.from_iterable(rounds), RUNS[seed])):
        print(f"fault {number} of seed {seed}: {fault.__name__}")
        before = workload.terms
        workload.work()
        fault()
        workload.recover()
        checks.all({before, workload.terms})
    print(dict(checks.tally))
    assert sum(count for what, count in checks.tally.items() if what.startswith("started")) >= RUNS[seed] // 4


def test_faults_end_no_more_tasks_than_reclaim_and_evict_after_make_due(lab: Lab) -> None:
    load, chance = Takings(lab), random.Random(SEED)
    proxy, cluster, losers = load.proxy, load.cluster, [load.holder, load.batch]

    def kill_both() -> None:
        proxy.kill()
        cluster.fail_over()
        proxy.start()

    faults = [lambda: proxy.restart(kill=True), proxy.restart, cluster.fail_over, kill_both]
    for number, fault in zip(range(1, 1 + max(4, FAULTS // 10)), itertools.cycle(faults)):
        load.work_until(4, 3, reserved=0)
        load.schedulers.append(newcomer := lab.framework(f"newcomer-{number}", principal="bob"))
        newcomer.offer()
        proxy.reload(RULES + RESERVATION)
        load.fill(newcomer)
        for _ in range(chance.randrange(4)):  # the fault finds the tasks chosen, killed or ended
            cluster.allocation_round()
        fault()
        load.work_until(2, 1, 2, reserved=2)
        # Each still wants all that it can get, and another fault must not make the proxy begin anew.
        chance.choice(faults)()
        for _ in range(3):
            load.work_until(2, 1, 2, reserved=2)
            cluster.allocation_round()
        for loser in losers:
            loser.wait("two more ends", lambda: len(load.killed(loser)) >= 2 * number)
            assert len(ended := load.killed(loser)) == 2 * number and all("old" not in name for name in ended)
        assert not load.killed(newcomer)
        load.schedulers.pop().send("TEARDOWN")
        proxy.reload(RULES)


@pytest.mark.simulated
def test_takeovers_keep_the_rules_and_leave_the_accounts_within_one_per_cent(
    lab: Lab, zookeeper: ZooKeeper, path: str
) -> None:
    address = f"zk://127.0.0.1:{zookeeper.port}{path}"
    workload = Workload(lab, SEED, f"high_availability: {{zookeeper: '{address}', session_timeout: 3s}}")
    checks = Checks(workload)
    faults = Faults(workload, checks)
    checks.all({workload.terms})
    kinds = [faults.take_over, faults.cut_the_masters_streams, faults.end_tasks_in_a_failover]
    for fault in kinds * max(3, FAULTS // 10):
        workload.work()
        fault()
        workload.recover()
        checks.all({workload.terms})
    checks.the_accounts_match_the_tasks_times()
