"""Frameworks and agents coming and going."""

import time
import uuid
from dataclasses import replace

from . import tasks, versions
from .codec import Message
from .reports import describe_agent, describe_framework
from .resources import without
from .state import Agent, Framework, State, Task


def detach(state: State, framework: Framework) -> None:
    """Ends the stream. Offers die with it, without a RESCIND."""
    if framework.stream:
        framework.stream.end()
    if framework.timer:
        framework.timer.cancel()
    framework.stream = None
    framework.inverse_offers.clear()
    for offer in state.offers_of(framework):
        state.withdraw(offer)


def disconnect(state: State, framework: Framework) -> None:
    detach(state, framework)
    framework.filters.clear()  # a subscription that takes over from a live one keeps them
    framework.timer = state.later(
        framework.info.get("failover_timeout", 0), remove_framework, state, framework
    )


def remove_framework(state: State, framework: Framework) -> None:
    detach(state, framework)
    for task in list(framework.tasks.values()):
        tasks.declare(
            state, task, "TASK_KILLED", "REASON_FRAMEWORK_REMOVED", f"Framework {framework.id} removed"
        )
    for agent in state.agents.values():
        agent.executors = {key: info for key, info in agent.executors.items() if key[0] != framework.id}
    state.removed[framework.id] = state.frameworks.pop(framework.id)
    state.publish("FRAMEWORK_REMOVED", {"framework_info": framework.info})
    state.changed()


def recover_framework(state: State, framework: Framework) -> None:
    """A new leader learns of a framework, from an agent or by its subscription."""
    framework.forgotten, framework.recovered = False, True
    state.publish("FRAMEWORK_ADDED", {"framework": describe_framework(state, framework)})


def admit_agent(state: State, agent: Agent) -> None:
    """An agent registers, or returns after a partition or a failover. Operators hear of its tasks before
    they hear of it, but for those of frameworks that the master first learns of now. They never hear of
    its executors."""
    for task in [task for task in agent.tasks if task.doomed]:
        tasks.forget(state, task)
        agent.executors.pop((task.framework.id, task.executor_id), None)
    was, agent.status, agent.awaited = agent.status, "active", False
    state.agents[agent.id] = agent

    def add_task(task: Task) -> None:
        task.unreachable = False
        if task.unacknowledged:
            task.forwarded = task.unacknowledged[0]["state"]
        state.publish("TASK_ADDED", {"task": tasks.describe_task(task)})
        if was == "unreachable" and not state.options.is_before(1, 5):
            reason, message = "REASON_AGENT_REREGISTERED", "Unreachable agent re-reregistered"
            state.report(task.framework, task.info, task.state, reason, message)

    for task in agent.tasks:
        task.statuses = [status for status in task.statuses if status["source"] != "SOURCE_MASTER"]
        # The agent's own copy of the task has the statuses that no master has heard yet.
        heard = {status.get("uuid") for status in task.statuses}
        task.statuses += [without(s, "data") for s in task.unacknowledged if s["uuid"] not in heard]
        versions.check_task_added(state, task.framework)
        if not task.framework.forgotten:
            add_task(task)
    state.publish("AGENT_ADDED", {"agent": describe_agent(agent)})
    tenants = {task.framework.id for task in agent.tasks} | {name for name, _ in agent.executors}
    for framework in (state.frameworks[name] for name in sorted(tenants)):
        if framework.forgotten:
            recover_framework(state, framework)
            for task in agent.tasks:
                if task.framework is framework:
                    add_task(task)
    for task in agent.tasks:
        tasks.forward(state, task)
    state.changed()


def lose_agent(state: State, agent: Agent, status: str) -> None:
    """`status` is "unreachable" or "gone". Operators get no AGENT_REMOVED for either."""
    was = agent.status
    message = "Agent has been marked gone" if status == "gone" else "health check timed out"
    for task in list(agent.tasks):
        aware = task.framework.can("PARTITION_AWARE")
        # Mesos lists the task of a framework without PARTITION_AWARE as unreachable even on a gone agent.
        if status == "gone" and (aware or was != "active"):
            reason = "REASON_AGENT_REMOVED" + "_BY_OPERATOR" * aware
            tasks.declare(state, task, "TASK_GONE_BY_OPERATOR", reason, message)
        elif was == "active":
            tasks.declare(state, task, "TASK_UNREACHABLE", "REASON_AGENT_REMOVED", message)
            task.unreachable = True
            if status == "unreachable":
                task.statuses[-1]["unreachable_time"] = {"nanoseconds": time.time_ns()}
            if not aware and state.options.is_before(1, 5):
                task.unreachable, task.doomed = False, True
                task.framework.completed.append(replace(task, state="TASK_LOST"))
    agent.status = status
    for offer in list(agent.offers.values()):
        state.withdraw(offer, rescind=True)
    if was == "active" or status == "unreachable":
        agent.awaited = False
        for framework in state.frameworks.values():
            state.send(framework, "FAILURE", {"agent_id": {"value": agent.id}})


def set_unavailability(state: State, agent: Agent, unavailability: Message | None) -> None:
    if unavailability != agent.unavailability:
        agent.unavailability = unavailability
        for offer in list(agent.offers.values()):
            state.withdraw(offer, rescind=True)
        for framework in state.frameworks.values():
            if name := framework.inverse_offers.pop(agent.id, ""):
                state.send(framework, "RESCIND_INVERSE_OFFER", {"inverse_offer_id": {"value": name}})
        state.changed()


def forget_leadership(state: State) -> None:
    """Keeps only what a new leader finds in the registry or will learn from the agents."""
    state.id = str(uuid.uuid4())
    for stream in [*state.subscribers, *(f.stream for f in state.frameworks.values() if f.stream)]:
        stream.open = False
    state.subscribers.clear()
    state.removed.clear()
    for framework in list(state.frameworks.values()):
        detach(state, framework)
        framework.recovered = framework.forgotten = True
        framework.filters.clear()
        framework.suppressed.clear()
        framework.completed.clear()
        for task in framework.tasks.values():
            task.unreachable = task.doomed = False
        if not framework.tasks and all(
            key[0] != framework.id for a in state.agents.values() for key in a.executors
        ):
            del state.frameworks[framework.id]
    for agent in state.agents.values():
        agent.awaited = agent.status in ("active", "recovered")
        if agent.awaited:
            agent.status = "recovered"
