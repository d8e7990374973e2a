"""Three frameworks that launch and end tasks behind a proxy with a rule, guards, limits and a pool."""

import itertools
import random
import time
from contextlib import suppress
from typing import NamedTuple

from lab import PROTOBUF, Lab, Message, amounts, executor, labels, task
from lab.scheduler import LONG, Scheduler
from lab.steps import CALL_FAILURES, recover

LICENCES = 4
LICENSED = ("plain", "driver")
CPUS_EACH, CPUS_IN_ALL = 2.5, 5
BRIEF_SECONDS = 0.5
EXECUTOR_CPUS, LEAST_TASK_CPUS = 0.05, 0.1
TASK_MEM = 32


class Terms(NamedTuple):
    """A role and the one rack that it allows. The rack is a number, which the master cannot filter for."""

    role: str
    rack: str

    def policy(self) -> str:
        given = f"role: {self.role}, constraints: [rack == {self.rack}]"
        return f"""
            accounting: {{labels: [owner]}}
            pools: {{licence: {{amount: {LICENCES}}}}}
            rules:
              - {{name: licensed, match: {{name: [{", ".join(LICENSED)}]}}, {given},
                 pools: {{licence: {{per_task: 1}}}}}}
              - {{name: rest, {given}}}
            guards:
              - name: baseline
                tasks: {{require_labels: {{owner: "?*"}}, set_labels: {{site: fra1}}}}
                limits:
                  per_framework: {{cpus: {CPUS_EACH}}}
                  total: {{cpus: {CPUS_IN_ALL}}}
                  reclaim: {{among: principal, after: 1ms}}  # all have one, so nothing is ever due
              - {{name: brief, except: [{{task: "task-*"}}], tasks: {{max_run_time: {BRIEF_SECONDS}s}}}}
              - {{name: lengthy, tasks: {{max_run_time: 12h}}}}
              - {{name: tried, mode: audit, tasks: {{max_run_time: 1ms}}}}
            """


ALLOWED = [Terms("blue", "1"), Terms("green", "2")]
REFUSED_ROLE = "red"  # by the master's ACLs
HOSTNAMES = ["1a", "1b", "2a", "2b", "3a"]  # each starts with its rack


class Launch(NamedTuple):
    scheduler: Scheduler
    hostname: str
    forbidden: bool  # by the guard
    time: float
    cpus: float


class Workload:
    def __init__(self, lab: Lab, seed: int, config: str = "") -> None:
        self.lab, self.random = lab, random.Random(seed)
        self.cluster = lab.start_cluster(
            masters=1 if lab.real else 3,
            outages=True,
            role_acls={"ann": [terms.role for terms in ALLOWED]},
            completed_tasks=10,
            resend_seconds=0.2,
            allocation_interval=0.1 if lab.real else 0.02,
        )
        for hostname in HOSTNAMES:
            self.cluster.add_agent(hostname, f"rack:{hostname[0]}", "cpus:8;cpus(blue):0.25;mem:4096")
        self.terms = ALLOWED[0]  # those in force
        self.proxy = lab.proxy(self.terms.policy(), config)
        # Only this one asks for a failover time-out, so only it may close its stream of its own accord.
        self.patient = lab.framework(
            "patient",
            encoding=PROTOBUF,
            principal="ann",
            roles=["x", "y"],
            failover_timeout=LONG,
            capabilities=["PARTITION_AWARE"],
        )
        self.plain = lab.framework("plain", principal="ann")
        self.driver = lab.driver("driver", principal="ann")  # its tasks are commands; the others' are not
        self.schedulers: list[Scheduler] = [self.patient, self.plain, self.driver]
        self.launched: dict[str, Launch] = {}  # since the last check
        self.running: dict[str, Launch] = {}
        self.ending: dict[str, Launch] = {}  # since the last check
        self.brief: dict[str, Launch] = {}  # running since the last check, for the proxy to end
        self.ever_launched: dict[str, Launch] = {}
        self._numbers = itertools.count()

    def launch(self) -> None:
        """Uses every offer that is held, and waits for nothing, so that a fault finds calls under way."""
        for scheduler in self.schedulers:
            for offer in list(scheduler.offers.values()):
                with suppress(*CALL_FAILURES):
                    self._use(scheduler, offer)

    def _use(self, scheduler: Scheduler, offer: Message) -> None:
        room = amounts(offer).get("cpus", 0) - EXECUTOR_CPUS
        cpus = round(min(room, self.random.choice([0.25, 0.5, 1])), 3)
        if cpus < LEAST_TASK_CPUS or amounts(offer).get("mem", 0) < 64:
            return scheduler.decline(offer, refuse=0)
        brief, forbidden = self.random.random() < 0.2, self.random.random() < 0.1
        name = f"{'brief' if brief else 'task'}-{next(self._numbers)}"
        fields: Message = {} if forbidden else {"labels": labels(owner=scheduler.info["name"])}
        if scheduler is not self.driver:
            own = name if brief else f"{scheduler.info['name']}-{offer['hostname']}"
            fields["executor"] = executor(own, f"cpus:{EXECUTOR_CPUS};mem:32")
        launch = Launch(scheduler, offer["hostname"], forbidden, time.time(), cpus)
        self.launched[name] = self.ever_launched[name] = launch
        scheduler.launch(offer, task(offer, name, f"cpus:{cpus};mem:{TASK_MEM}", **fields))

    def end(self, name: str) -> None:
        self.ending[name] = launch = self.running.pop(name)
        if launch.scheduler is self.driver:
            self.driver.send("KILL", task_id={"value": name})
        else:
            self.cluster.finish_task(name)

    def work(self) -> None:
        self.launch()
        for name in sorted(self.running):
            if self.random.random() < 0.15:
                self.end(name)

    def recover(self) -> None:
        for scheduler in self.schedulers:
            recover(self.cluster, scheduler)
