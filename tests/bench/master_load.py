"""The rows about what the proxy costs a real master. Each gives nothing without MESOS_BIN."""

import itertools
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Callable, Iterator
from unittest import mock

from lab import MESOS_BIN, Driver, Lab, Message, task
from lab.scheduler import LONG

from .figures import Figure, Settings, medians
from .light_agents import LightAgents
from .rig import Process, Reply
from .workload import guards

FLAGS = {"MESOS_AGENT_PING_TIMEOUT": "10mins", "MESOS_QUIET": "true"}
RULES = "\nrules: [{name: all, role: spark}]"
POLL_SECONDS = 30  # the proxy's, at 1,000 agents and under a policy that needs no view
VISIT_SECONDS = 3
WINDOWS = {  # their length, and the failover time-out of the frameworks that come and go
    "idle": (POLL_SECONDS, 0),
    "frameworks with a week's time-out come and go": (POLL_SECONDS, 7 * 86400),
    "frameworks with an hour's time-out come and go": (POLL_SECONDS, 3600),
}
_TASK_NUMBERS = itertools.count()

UseOffers = Callable[[Driver, list[Message]], None]


class Master(Process):
    """A real master with so many agents, behind a proxy if there is a policy. Frameworks dial `port`."""

    def __init__(self, cleanup: ExitStack, agents: int, policy: str | None) -> None:
        self.lab = Lab(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-"))), cleanup)
        cluster = self.lab.start_cluster(allocation_interval=1)
        super().__init__(cluster.master_pid)
        each = "cpus:32;mem:131072;disk:1000000;ports:[31000-32000]"
        LightAgents(cleanup, cluster, agents, each, ("TASK_STARTING", "TASK_RUNNING"))
        self.agents, self.port = agents, cluster.port
        if policy is not None:
            proxy = self.lab.proxy(policy)
            proxy.await_metric("eligible_agents", agents, rule="all")
            self.port = proxy.port


@contextmanager
def _two_masters(agents: int, policy: str) -> Iterator[list[Master]]:
    """One behind a proxy, and one with none."""
    with mock.patch.dict(os.environ, FLAGS), ExitStack() as one, ExitStack() as other:
        with ThreadPoolExecutor() as pool:
            masters = list(pool.map(Master, (one, other), (agents, agents), (policy, None)))
        yield masters


def _per_offer(master: Master, driver: Driver, use: UseOffers) -> Reply:
    """The master's CPU in microseconds, while a driver that holds every agent and wants no more uses them."""
    driver.send("REVIVE")
    driver.wait("every agent", lambda: len(driver.hosts()) == master.agents)
    driver.send("SUPPRESS")
    driver.sync()
    offers, before = list(driver.offers.values()), master.cpu()
    use(driver, offers)
    driver.sync()
    master.rest(busy_share=0.3)  # its allocator runs apart from the calls
    return {"cost": 1e6 * (master.cpu() - before) / len(offers)}


def _driver_costs(settings: Settings, agents: int, use: UseOffers) -> list[float]:
    with _two_masters(agents, guards() + RULES) as masters:
        sides = {m: partial(_per_offer, m, m.lab.driver("job", port=m.port), use) for m in masters}
        return [run["cost"] for run in medians(settings.runs, sides).values()]


def master_declines(settings: Settings) -> Iterator[Figure]:
    """A real master's CPU for an offer that a driver declines in a message of its own, as Spark does"""

    def decline(driver: Driver, offers: list[Message]) -> None:
        for offer in offers:
            driver.decline(offer, LONG)

    if MESOS_BIN:
        proxied, alone = _driver_costs(settings, 500, decline)
        what = "The master's CPU for a driver's declined offer"
        yield Figure(what, proxied, "µs", alone, "with no proxy", at_most=0.8)


def master_tasks(settings: Settings) -> Iterator[Figure]:
    """A real master's CPU for a driver's task, from its launch to the last of three acknowledgements"""

    def launch(driver: Driver, offers: list[Message]) -> None:
        names = [f"task-{next(_TASK_NUMBERS)}" for _ in offers]
        for name, offer in zip(names, offers):
            driver.launch(offer, task(offer, name, "cpus:1;mem:128", "sleep 0"))
        for name in names:
            driver.status(name, "TASK_FINISHED")

    if MESOS_BIN:
        proxied, alone = _driver_costs(settings, 100, launch)
        what = "The master's CPU for a driver's short task"
        yield Figure(what, proxied, "µs", alone, "with no proxy", at_most=1.25)


def _busy_percent(master: Master, seconds: int, failover_timeout: int) -> float:
    """Unless the time-out is zero, frameworks that have it subscribe and disconnect."""
    before, start = master.cpu(), time.monotonic()
    for step in range(1, seconds // VISIT_SECONDS + 1):
        if failover_timeout:
            job = master.lab.new_framework("job", master.port, failover_timeout=failover_timeout, roles=["x"])
            job.subscribe(suppressed_roles=["x"]).close()
        time.sleep(max(0, start + step * VISIT_SECONDS - time.monotonic()))
    return 100 * (master.cpu() - before) / (time.monotonic() - start)


def master_load(_: Settings) -> Iterator[Figure]:
    """A real master's CPU, idle and while frameworks come and go, behind a proxy that needs no view"""
    if not MESOS_BIN:
        return
    with _two_masters(1000, RULES) as masters, ThreadPoolExecutor() as pool:
        for what, window in WINDOWS.items():
            load, beside = pool.map(lambda master: _busy_percent(master, *window), masters)
            yield Figure(f"The master's CPU, {what}", load, "%", beside, "with no proxy", at_most=1.2)
