"""What breaks. Each fault returns with the proxy running and all agents back."""

import signal
import socket
import time
from typing import Callable

from lab import eventually, tagged
from lab.net import hang_up
from sim.codec import b64
from sim.simulator import Received

from .checks import Checks
from .workload import ALLOWED, HOSTNAMES, REFUSED_ROLE, Workload

HANG_SECONDS = 2  # after which a client with a short time-out gives up


class Faults:
    def __init__(self, workload: Workload, checks: Checks) -> None:
        self.load, self.checks = workload, checks
        self.cluster, self.proxy, self.random = workload.cluster, workload.proxy, workload.random

    def kinds(self) -> list[Callable[[], None]]:
        everywhere = [
            self.kill_the_proxy,
            self.stop_the_proxy,
            self.hang_the_proxy,
            self.kill_the_leader,
            self.kill_both,
            self.kill_the_leader_while_an_agent_is_missing,
            self.kill_the_leader_while_an_agent_is_unreachable,
            self.cut_a_framework,
            self.swap_the_policy,
            self.reload_a_role_that_the_master_refuses,
        ]
        simulated = [self.cut_the_masters_streams, self.lose_an_answer, self.stall_a_reader]
        return everywhere + ([] if self.load.lab.real else simulated)

    def kill_the_proxy(self) -> None:
        self.proxy.kill()
        self.load.work()
        self.proxy.start()

    def stop_the_proxy(self) -> None:
        self.proxy.restart()

    def take_over(self) -> None:
        """Needs high_availability. The standby has a stale file, and tasks end while no proxy is active."""
        stale = ALLOWED[self.load.terms == ALLOWED[0]].policy()
        standby = self.load.lab.new_proxy(stale, self.proxy.config_file.read_text())
        standby.start("/health").logged("standing by")
        self.load.work()
        self.random.choice([self.proxy.kill, self.proxy.kill, self.proxy.stop])()
        self.load.work()
        eventually("the takeover", lambda: standby.admin("/ready").status == 200)
        self.proxy = self.load.proxy = standby
        for scheduler in self.load.schedulers:
            scheduler.port = standby.port
        self.load.driver.offers.clear()
        self.load.driver.subscribe(force=False)  # as its detector would have it do

    def hang_the_proxy(self) -> None:
        """A v1 framework with no failover time-out gives up on its stream meanwhile."""
        self.load.recover()
        self.proxy.signal(signal.SIGSTOP)
        time.sleep(HANG_SECONDS)
        self.load.plain.close()
        self.proxy.signal(signal.SIGCONT)
        eventually("its stream's end", lambda: not self.cluster.framework("plain").get("connected"))

    def kill_the_leader(self) -> None:
        self.cluster.fail_over()

    def end_tasks_in_a_failover(self) -> None:
        self.cluster.fail_over(missing=[hostname := self._an_agent_in_use()])
        self.load.recover()
        for name, launch in list(self.load.running.items()):
            if launch.hostname == hostname and launch.scheduler is not self.load.driver:
                self.load.end(name)
        self.cluster.return_agent(hostname)

    def kill_both(self) -> None:
        self.proxy.kill()
        self.cluster.fail_over()
        self.proxy.start()

    def _an_agent_in_use(self) -> str:
        return self.random.choice([name for name in HOSTNAMES if name[0] == self.load.terms.rack])

    def _launch_without(self, hostname: str) -> None:
        """The frameworks take what the proxy gives them, perhaps after its restart, and the agent returns."""
        if self.random.random() < 0.5:
            self.proxy.restart(kill=True)
        self.load.recover()
        self.proxy.await_metric("cluster_view_known", 1)
        for _ in range(3):
            self.cluster.allocation_round()
            for scheduler in self.load.schedulers:
                scheduler.sync()
            self.load.launch()
        self.load.recover()
        self.cluster.return_agent(hostname)

    def kill_the_leader_while_an_agent_is_missing(self) -> None:
        self.cluster.fail_over(missing=[hostname := self._an_agent_in_use()])
        self._launch_without(hostname)

    def kill_the_leader_while_an_agent_is_unreachable(self) -> None:
        """Its tasks keep their licences. They count against no limit, so they are ended once it is back."""
        self.load.recover()
        self.checks.no_rule_is_passed({self.load.terms})
        self.checks.what_is_due_is_ended_and_no_sooner()
        self.checks.no_task_or_update_is_lost()
        self.cluster.partition_agent(hostname := self._an_agent_in_use())
        self.cluster.fail_over()
        self._launch_without(hostname)
        self.checks.the_pool_is_not_overdrawn()
        for name, launch in list(self.load.running.items()):
            if launch.hostname == hostname:
                self.load.end(name)
        self.checks.await_the_ending_tasks()
        for name in self.cluster.executors():
            if name.endswith(hostname):
                self.cluster.end_executor(hostname, name)

    def cut_a_framework(self) -> None:
        with socket.create_connection(("127.0.0.1", self.proxy.port)) as connection:
            connection.sendall(b"POST /api/v1/scheduler HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{")
            hang_up(connection)
        self.load.patient.close()

    def swap_the_policy(self) -> None:
        self.load.terms = terms = ALLOWED[self.load.terms == ALLOWED[0]]
        self.proxy.reload(terms.policy())
        self.load.work()
        for scheduler in self.load.schedulers:
            eventually("the new role", lambda: self.cluster.roles(scheduler.id) == [terms.role])

    def reload_a_role_that_the_master_refuses(self) -> None:
        """The file stays so until the next swap, and the faults in between meet the old role."""
        refused = self.load.terms._replace(role=REFUSED_ROLE)
        self.proxy.reload(refused.policy() + f"# {self.random.random()}: an unchanged file is not read")
        self.proxy.await_metric("policy_in_force", 0)

    def cut_the_masters_streams(self) -> None:
        self.cluster.sim.cut()

    def lose_an_answer(self) -> None:
        """The master acts on an ACCEPT, and the connection breaks before it can say so."""
        sim = self.cluster.sim

        def lose(received: Received) -> None:
            if received.call and received.call["type"] == "ACCEPT":
                received.request.writer.close()

        self.load.recover()
        self.cluster.allocation_round()
        self.load.recover()
        sim.intercept = lose
        self.load.work()
        self.load.recover()
        sim.intercept = lambda _: None

    def stall_a_reader(self) -> None:
        stalled, *others = self.random.sample(self.load.schedulers, len(self.load.schedulers))
        stalled.reading.clear()
        bulk = {"agent_id": {"value": "a"}, "executor_id": {"value": "e"}, "data": b64(bytes(1 << 18))}
        for _ in range(24):  # more than the sockets between hold
            self.cluster.sim.send(stalled.id, tagged("MESSAGE", bulk))
        for scheduler in others:
            scheduler.sync()
        stalled.reading.set()
