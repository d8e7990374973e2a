"""Frameworks that take all that they are offered, under a `reclaim` and an `evict_after` that come due."""

import itertools
from contextlib import suppress

from lab import Lab, amounts, eventually, task
from lab.scheduler import LONG, Scheduler
from lab.steps import CALL_FAILURES, cpus, live_tasks, recover

RULES = """
rules:
  - {name: batch, match: {name: batch}, constraints: [rack == batch]}
  - name: team
    constraints: [rack == team]
    limits: {total: {cpus: 4}, reclaim: {among: principal, after: 1ms}}
"""
RESERVATION = """
reservations: [{name: ml, role: ml, constraints: [rack == batch], each: {cpus: 2}, evict_after: 1ms}]
"""


class Takings:
    def __init__(self, lab: Lab) -> None:
        self.cluster = lab.start_cluster(
            masters=1 if lab.real else 3,
            outages=True,
            resend_seconds=0.2,
            allocation_interval=0.1 if lab.real else 0.02,
        )
        self.cluster.add_agent("team", "rack:team", "cpus:8;mem:4096")
        self.cluster.add_agent("batch", "rack:batch", "cpus:3;mem:4096")
        self.proxy = lab.proxy(RULES)
        self.holder = lab.driver("holder", principal="ann")
        self.batch = lab.framework("batch", failover_timeout=LONG)
        # Of each the older tasks are spared, since the youngest are enough.
        self.holder.run("old-holder", "cpus:2;mem:32")
        self.batch.run("old-batch", "cpus:1;mem:32")
        self.schedulers: list[Scheduler] = [self.holder, self.batch]
        self._numbers = itertools.count()

    def fill(self, scheduler: Scheduler) -> None:
        """Launches a task on each CPU that it is offered."""
        for offer in list(scheduler.offers.values()):
            names = [f"task-{next(self._numbers)}" for _ in range(int(amounts(offer).get("cpus", 0)))]
            with suppress(*CALL_FAILURES):
                tasks = (task(offer, name, "cpus:1;mem:32") for name in names)
                scheduler.launch(offer, *tasks) if names else scheduler.decline(offer, refuse=0)

    def work(self) -> None:
        for scheduler in self.schedulers:
            recover(self.cluster, scheduler)
            self.fill(scheduler)

    def work_until(self, *held: int, reserved: int) -> None:
        """Until the schedulers hold so many CPUs each, and so many are reserved."""

        def is_reached() -> bool:
            self.work()
            total = amounts({"resources": self.cluster.agent("batch")["total_resources"]})
            use = tuple(cpus(live_tasks(self.cluster, scheduler)) for scheduler in self.schedulers)
            return use == held and total.get("cpus(ml)", 0) == reserved

        eventually("both agents", lambda: len(self.cluster.operate("GET_AGENTS").get("agents", [])) == 2)
        eventually(f"{held} CPUs to be held, and {reserved} reserved", is_reached)

    @staticmethod
    def killed(scheduler: Scheduler) -> set[str]:
        statuses = (update["status"] for update in scheduler.seen("UPDATE"))
        return {status["task_id"]["value"] for status in statuses if status["state"] == "TASK_KILLED"}
