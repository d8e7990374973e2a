"""What must hold once the frameworks are served again."""

from collections import Counter

from lab import Message, eventually
from lab.orders import accounts
from lab.scheduler import Scheduler
from lab.steps import cpus
from sim.state import TERMINAL

from .workload import BRIEF_SECONDS, CPUS_EACH, CPUS_IN_ALL, LICENCES, LICENSED, TASK_MEM
from .workload import Launch, Terms, Workload


class Checks:
    def __init__(self, workload: Workload) -> None:
        self.load, self.cluster = workload, workload.cluster
        self.tally: Counter[str] = Counter()  # what the run has really tried

    def all(self, terms: set[Terms]) -> None:
        """`terms` are those that were in force at some time since the last check."""
        self.no_rule_is_passed(terms)
        self.no_limit_is_exceeded()
        self.the_pool_is_not_overdrawn()
        self.what_is_due_is_ended_and_no_sooner()
        self.no_task_or_update_is_lost()
        self.who_has_room_is_offered_and_no_offer_is_stranded()

    def no_rule_is_passed(self, terms: set[Terms]) -> None:
        known = self.cluster.tasks()
        for name, launch in self.load.launched.items():
            # A second ACCEPT shows as a duplicate id. A driver knows a refusal as TASK_FAILED.
            statuses = launch.scheduler.statuses(name)
            refusals = [status for status in statuses if status["state"] in ("TASK_ERROR", "TASK_FAILED")]
            if launch.forbidden:
                assert name not in known, f"past the guard: {known[name]}"
                self.tally["refused by the guard"] += bool(refusals)
                continue
            assert not refusals, refusals[0]["message"]
            if entry := known.get(name):
                [role] = {resource["allocation_info"]["role"] for resource in entry["resources"]}
                assert Terms(role, launch.hostname[0]) in terms, f"against the rule: {entry}"
                assert {"key": "site", "value": "fra1"} in entry["labels"]["labels"], entry
                (self.load.brief if name.startswith("brief") else self.load.running)[name] = launch
                self.tally[f"started by {launch.scheduler.info['name']}"] += 1
        self.load.launched.clear()

    def _holdings(self) -> tuple[dict[Scheduler, float], int]:
        """The CPUs that each framework uses, and the licences that all do."""
        state = self.cluster.operate("GET_STATE")
        tasks = [t for t in state.get("get_tasks", {}).get("tasks", []) if t["state"] not in TERMINAL]
        executors = [entry["executor_info"] for entry in state.get("get_executors", {}).get("executors", [])]

        def own(scheduler: Scheduler, holders: list[Message]) -> list[Message]:
            return [holder for holder in holders if holder["framework_id"] == scheduler.info["id"]]

        schedulers = self.load.schedulers
        return (
            {scheduler: cpus(own(scheduler, tasks + executors)) for scheduler in schedulers},
            sum(len(own(scheduler, tasks)) for scheduler in schedulers if scheduler.info["name"] in LICENSED),
        )

    def no_limit_is_exceeded(self) -> None:
        # Offers first: with no launch under way, use can only fall until it is read.
        offered = {scheduler: cpus(list(scheduler.offers.values())) for scheduler in self.load.schedulers}
        use, _ = self._holdings()
        in_all = round(sum(use.values()), 3)
        assert in_all <= CPUS_IN_ALL, f"{in_all} CPUs are in use"
        for scheduler, used in use.items():
            name, held = scheduler.info["name"], offered[scheduler]
            assert round(used + held, 3) <= CPUS_EACH, f"{name} uses {used} CPUs and is offered {held}"
            assert round(in_all + held, 3) <= CPUS_IN_ALL, f"all use {in_all} CPUs; {name} is offered {held}"
        self.tally["checks near a limit"] += in_all > CPUS_IN_ALL - 0.5 or max(use.values()) > CPUS_EACH - 0.5

    def the_pool_is_not_overdrawn(self) -> None:
        _, licences = self._holdings()
        assert licences <= LICENCES, f"{licences} tasks hold a licence"
        self.tally["checks with the pool empty"] += licences == LICENCES

    def what_is_due_is_ended_and_no_sooner(self) -> None:
        """That nothing else is ended follows from the next check."""
        brief = self.load.brief
        for name, launch in brief.items():

            def ends() -> list[Message]:
                return [s for s in launch.scheduler.statuses(name) if s["state"] == "TASK_KILLED"]

            end = launch.scheduler.wait(f"{name} to be ended", ends)[0]
            assert end["timestamp"] >= launch.time + BRIEF_SECONDS, f"ended early: {end}"
            # A crash within a moment of the KILL can lose its reason.
            self.tally["ended, and told why"] += "guard 'brief'" in end.get("message", "")
        eventually("their executors to end", lambda: not brief.keys() & self.cluster.executors().keys())
        brief.clear()

    def no_task_or_update_is_lost(self) -> None:
        known = self.cluster.tasks()
        for name, launch in self.load.running.items():
            launch.scheduler.status(name)
            assert name in known and known[name]["state"] not in TERMINAL, f"lost {name}: {known.get(name)}"
            ends = [status for status in launch.scheduler.statuses(name) if status["state"] in TERMINAL]
            assert not ends, f"reported lost: {ends}"
        self.await_the_ending_tasks()
        listed = {entry["framework_info"]["id"]["value"] for entry in self.cluster.frameworks()}
        assert listed == {scheduler.id for scheduler in self.load.schedulers}

    def the_accounts_match_the_tasks_times(self) -> None:
        """Ends all tasks first. A task's time is from its first status to its end, by the agent's clock."""
        for name in list(self.load.running):
            self.load.end(name)
        self.await_the_ending_tasks()
        self.load.proxy.await_metric("pool_used", 0)
        real: Counter[tuple[str, str]] = Counter()  # seconds, by framework and resource
        for name, launch in self.load.ever_launched.items():
            scheduler = launch.scheduler
            if own := [status for status in scheduler.statuses(name) if "uuid" in status]:
                ends = scheduler.wait(
                    f"the end of {name}",
                    lambda: [status for status in scheduler.statuses(name) if status["state"] in TERMINAL],
                )
                framework = scheduler.info["name"]
                held = {"cpus": launch.cpus, "mem": TASK_MEM, "licence": int(framework in LICENSED)}
                for resource, amount in held.items():
                    real[framework, resource] += amount * (ends[0]["timestamp"] - own[0]["timestamp"])
        # Each task has its framework's name as its owner. Executors have no labels, and are left out.
        counted = accounts(self.load.proxy, "label:owner")
        for resource in ("cpus", "mem", "licence"):
            ran = {framework: seconds for (framework, name), seconds in real.items() if name == resource}
            error = sum(abs(counted[name].get(resource, 0) - seconds) for name, seconds in ran.items())
            print(f"{resource}: the frameworks' accounts are off by {error} of {sum(ran.values())} seconds")
            assert error < 0.01 * sum(ran.values()), (resource, ran, counted)

    def await_the_ending_tasks(self) -> None:
        ending = self.load.ending
        for name, launch in ending.items():
            self._await_end(name, launch)

        def are_acknowledged() -> bool:
            listed = self.cluster.operate("GET_TASKS").get("tasks", [])
            return not any(entry["task_id"]["value"] in ending for entry in listed)

        eventually("every last update to be acknowledged", are_acknowledged)
        ending.clear()

    def _await_end(self, name: str, launch: Launch) -> None:
        scheduler, is_command = launch.scheduler, launch.scheduler is self.load.driver
        state = "TASK_KILLED" if is_command else "TASK_FINISHED"

        def has_ended() -> bool:
            return any(status["state"] == state for status in scheduler.statuses(name))

        if is_command and not has_ended():
            scheduler.send("KILL", task_id={"value": name})  # a crash may have lost the first
        scheduler.wait(f"{name} to be {state}", has_ended)

    def who_has_room_is_offered_and_no_offer_is_stranded(self) -> None:
        """Each declines all for long, so that the master turns to the others, and revives at the end."""
        use, licences = self._holdings()
        waiting = {
            scheduler.info["name"]
            for scheduler, used in use.items()
            if min(CPUS_EACH - used, CPUS_IN_ALL - sum(use.values())) >= 0.05
            and (licences < LICENCES or scheduler.info["name"] not in LICENSED)
        }
        has_room = bool(waiting)

        def is_done() -> bool:
            for scheduler in self.load.schedulers:
                if held := list(scheduler.offers.values()):
                    assert {offer["hostname"][0] for offer in held} <= set("12"), held
                    waiting.discard(scheduler.info["name"])
                    scheduler.decline(held)
            return not waiting and not self.cluster.offers()

        try:
            eventually("offers for all that have room, and their return", is_done)
        except AssertionError as error:
            raise AssertionError(f"unserved: {waiting}; at the master: {self.cluster.offers()}") from error
        for scheduler in self.load.schedulers:
            scheduler.send("REVIVE")
        if has_room:
            eventually("an offer", lambda: any(scheduler.offers for scheduler in self.load.schedulers))
