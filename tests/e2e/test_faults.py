"""Frameworks of both protocols keep launching and ending tasks while things break around them.

FAULTS is the number of faults and FAULT_SEED picks their order.
"""

import http.client
import itertools
import os
import random
import socket
from contextlib import suppress
from typing import Callable

import pytest

from lab import PROTOBUF, Framework, Lab, Message, amounts, eventually, tagged, task
from lab.net import hang_up
from lab.scheduler import LONG, Scheduler
from sim.codec import b64
from sim.simulator import Received
from sim.state import TERMINAL

FAULTS = int(os.environ.get("FAULTS", 18))
SEED = int(os.environ.get("FAULT_SEED", 1))
# A policy is a role and the one rack that it allows. A number, so that the master cannot filter for it.
POLICIES = [("blue", "1"), ("green", "2")]
# What a framework's call can meet while the proxy or the master is away.
CALL_FAILURES = (OSError, http.client.HTTPException, AssertionError)


def policy_text(role: str, rack: str) -> str:
    return (
        f"rules: [{{name: all, role: {role}, constraints: [rack == {rack}], container: {{image: {role}}}}}]"
    )


def is_usable(offer: Message) -> bool:
    has = amounts(offer)
    return has.get("cpus", 0) >= 0.1 and has.get("mem", 0) >= 32


class Storm:
    def __init__(self, lab: Lab) -> None:
        self.lab, self.random = lab, random.Random(SEED)
        self.cluster = lab.start_cluster(masters=3, resend_seconds=0.2, allocation_interval=0.02)
        self.sim = self.cluster.sim
        self.racks = {}
        for rack, number in itertools.product("123", "ab"):
            self.cluster.add_agent(rack + number, f"rack:{rack}", "cpus:8;cpus(blue):0.25;mem:4096")
            self.racks[self.cluster.agent(rack + number)["agent_info"]["id"]["value"]] = rack
        self.policy = POLICIES[0]
        self.proxy = lab.proxy(policy_text(*self.policy))
        # Only this one asks for a failover time-out, so only it may lose its own connection.
        self.patient = lab.framework(
            "patient",
            encoding=PROTOBUF,
            roles=["x", "y"],
            failover_timeout=LONG,
            capabilities=["PARTITION_AWARE"],
        )
        self.schedulers: list[Scheduler] = [self.patient, lab.framework("plain"), lab.driver("driver")]
        self.numbers = itertools.count()
        self.launched: dict[str, Scheduler] = {}  # since the last check
        self.running: dict[str, Scheduler] = {}
        self.finished: dict[str, Scheduler] = {}  # since the last check
        self.started = dict.fromkeys(self.schedulers, 0)
        self.faults: list[Callable[[], None]] = [
            self.kill_the_proxy,
            self.stop_the_proxy,
            self.kill_the_leader,
            self.kill_both,
            self.cut_the_masters_streams,
            self.lose_an_answer,
            self.cut_a_framework,
            self.stall_a_reader,
            self.swap_the_policy,
        ]

    def work(self) -> None:
        """Launches and ends tasks, and waits for nothing, so that a fault finds them under way."""
        for scheduler in self.schedulers:
            with suppress(*CALL_FAILURES):
                offers = list(scheduler.offers.values())
                if offers and is_usable(offers[-1]):
                    name = f"task-{next(self.numbers)}"
                    self.launched[name] = scheduler
                    offer = offers.pop()
                    scheduler.launch(offer, task(offer, name))
                scheduler.decline(offers, refuse=0)
        while len(self.running) > self.random.randint(6, 12):
            name = self.random.choice(sorted(self.running))
            self.finished[name] = self.running.pop(name)
            self.sim.update_task(name, "TASK_FINISHED")

    def kill_the_proxy(self) -> None:
        self.proxy.kill()
        self.work()
        self.proxy.start()

    def stop_the_proxy(self) -> None:
        self.proxy.restart()

    def kill_the_leader(self) -> None:
        self.sim.fail_over()

    def kill_both(self) -> None:
        self.proxy.kill()
        self.sim.fail_over()
        self.proxy.start()

    def cut_the_masters_streams(self) -> None:
        self.sim.cut()

    def lose_an_answer(self) -> None:
        """The master acts on an ACCEPT, and the connection breaks before it can say so."""

        def lose(received: Received) -> None:
            if received.call and received.call["type"] == "ACCEPT":
                received.request.writer.close()
                self.sim.intercept = lambda _: None

        self.sim.intercept = lose
        self.recover()
        self.work()

    def cut_a_framework(self) -> None:
        with socket.create_connection(("127.0.0.1", self.proxy.port)) as connection:
            connection.sendall(b"POST /api/v1/scheduler HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{")
            hang_up(connection)
        self.patient.close()

    def stall_a_reader(self) -> None:
        stalled, *others = self.random.sample(self.schedulers, len(self.schedulers))
        stalled.reading.clear()
        bulk = {"agent_id": {"value": "a"}, "executor_id": {"value": "e"}, "data": b64(bytes(1 << 18))}
        for _ in range(24):  # more than the sockets between hold
            self.sim.send(stalled.id, tagged("MESSAGE", bulk))
        for scheduler in others:
            scheduler.sync()
        stalled.reading.set()

    def swap_the_policy(self) -> None:
        self.policy = POLICIES[self.policy == POLICIES[0]]
        self.proxy.reload(policy_text(*self.policy))
        self.work()
        for scheduler in self.schedulers:
            eventually("the new role", lambda: self.cluster.roles(scheduler.id) == [self.policy[0]])

    def recover(self) -> None:
        """A v1 framework subscribes again when its stream has ended. A driver never does."""

        def is_served(scheduler: Scheduler) -> bool:
            with suppress(*CALL_FAILURES):
                if isinstance(scheduler, Framework) and not scheduler.connected:
                    scheduler.subscribe()
                answered = scheduler.ping()
                with scheduler.changed:
                    scheduler.changed.wait_for(lambda: answered() or not scheduler.connected, 1)
                return answered()
            return False

        for scheduler in 2 * self.schedulers:
            eventually(f"{scheduler.info['name']} to be served", lambda: is_served(scheduler))

    def check(self, policies: set[tuple[str, str]]) -> None:
        known = self.cluster.tasks()
        for name, scheduler in self.launched.items():
            # A second ACCEPT shows as a duplicate id. A driver knows a refusal as TASK_FAILED.
            refusals = [s for s in scheduler.statuses(name) if s["state"] in ("TASK_ERROR", "TASK_FAILED")]
            assert not refusals, refusals[0]["message"]
            if entry := known.get(name):
                [role] = {resource["allocation_info"]["role"] for resource in entry["resources"]}
                assert (
                    role,
                    self.racks[entry["agent_id"]["value"]],
                ) in policies, f"against the policy: {entry}"
                assert entry["container"]["mesos"]["image"]["docker"]["name"] in dict(policies)
                self.running[name] = scheduler
                self.started[scheduler] += 1
        for name, scheduler in self.running.items():
            scheduler.status(name)
            assert known[name]["state"] not in TERMINAL, f"lost: {known[name]}"
            assert not [
                s for s in scheduler.statuses(name) if s["state"] in TERMINAL
            ], f"{name} was reported lost"
        for name, scheduler in self.finished.items():
            scheduler.status(name, "TASK_FINISHED")
        self.launched.clear()
        self.finished.clear()
        eventually(
            "every update to be acknowledged",
            lambda: self.sim.run(
                lambda: not any(
                    t.unacknowledged for agent in self.sim.state.agents.values() for t in agent.tasks
                )
            ),
        )
        eventually(
            "every offer to be with its framework",
            lambda: self.cluster.offers().keys()
            <= {offer for scheduler in self.schedulers for offer in list(scheduler.offers)},
        )
        assert {f["framework_info"]["id"]["value"] for f in self.cluster.frameworks()} == {
            scheduler.id for scheduler in self.schedulers
        }
        assert not any(scheduler.seen("ERROR") for scheduler in self.schedulers)

    def run(self) -> None:
        # Whole shuffled rounds, so that even a short run has every kind.
        rounds = (self.random.sample(self.faults, len(self.faults)) for _ in itertools.count())
        for number, fault in enumerate(itertools.islice(itertools.chain.from_iterable(rounds), FAULTS)):
            print(f"fault {number} of seed {SEED}: {fault.__name__}")
            before = self.policy
            eventually("an offer", lambda: any(scheduler.offers for scheduler in self.schedulers))
            self.work()
            fault()
            self.recover()
            self.check({before, self.policy})


@pytest.mark.simulated
def test_no_task_offer_or_update_is_lost_and_no_launch_escapes_the_policy(lab: Lab) -> None:
    storm = Storm(lab)
    storm.run()
    print("tasks started:", list(storm.started.values()))
    assert all(storm.started.values())
