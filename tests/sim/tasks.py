"""Tasks and executors on the agents. No process is started: a task's command only says how it ends."""

import re
import time

from .codec import Message
from .resources import without
from .state import TERMINAL, Agent, Framework, State, Task, new_uuid, state_for


def describe_task(task: Task) -> Message:
    out = {
        key: task.info[key]
        for key in (
            "name",
            "task_id",
            "agent_id",
            "labels",
            "container",
            "discovery",
            "health_check",
            "kill_policy",
            "limits",
        )
        if key in task.info
    }
    if "user" in (command := task.info.get("executor", task.info).get("command", {})):
        out["user"] = command["user"]
    if task.executor_id:
        out["executor_id"] = {"value": task.executor_id}
    if task.statuses:
        out["statuses"] = task.statuses
    return out | {
        "framework_id": {"value": task.framework.id},
        "state": task.state,
        "resources": list(task.resources),
    }


def start(state: State, task: Task) -> None:
    task.framework.tasks[task.id] = task
    task.agent.tasks.append(task)
    state.publish("TASK_ADDED", {"task": describe_task(task)})
    state.later(0, _run, state, task)


def _run(state: State, task: Task) -> None:
    container = task.info.get("executor", task.info).get("container", {"type": "MESOS"})
    if container["type"].lower() not in task.agent.containerizers:
        return update(
            state,
            task,
            "TASK_FAILED",
            source="SOURCE_AGENT",
            reason="REASON_EXECUTOR_TERMINATED",
            message="Abnormal executor termination: unknown container",
        )
    if "image" in container.get("mesos", {}) and "docker" not in task.agent.containerizers:
        return update(
            state,
            task,
            "TASK_FAILED",
            source="SOURCE_AGENT",
            reason="REASON_CONTAINER_LAUNCH_FAILED",
            message="Failed to launch container: Unsupported container image type: DOCKER",
        )
    update(state, task, "TASK_STARTING")
    update(state, task, "TASK_RUNNING")
    if "command" in task.info:
        command = task.info["command"].get("value", "sleep 1000")
        sleep, code = re.search(r"sleep ([\d.]+)", command), re.search(r"exit (\d+)", command)
        state.later(
            float(sleep[1]) if sleep else 0,
            _exit,
            state,
            task,
            int(code[1]) if code else int(command == "false"),
        )


def _exit(state: State, task: Task, code: int) -> None:
    update(
        state, task, "TASK_FAILED" if code else "TASK_FINISHED", message=f"Command exited with status {code}"
    )


def update(state: State, task: Task, new: str, /, **details: object) -> None:
    """The agent queues an update; the next one is sent once this one is acknowledged."""
    if task.state in TERMINAL:
        return
    task.state = new
    task.unacknowledged.append(
        {
            "task_id": {"value": task.id},
            "state": new,
            "source": "SOURCE_EXECUTOR",
            "timestamp": time.time(),
            "agent_id": {"value": task.agent.id},
            "executor_id": {"value": task.executor_id or task.id},
            "uuid": new_uuid(),
            **details,
        }
    )
    if len(task.unacknowledged) == 1:
        forward(state, task)
    if new in TERMINAL:
        state.changed()
        key = task.framework.id, task.executor_id
        if task.agent.executors.get(key, {}).get("type") == "DEFAULT" and all(
            other.state in TERMINAL for other in _tasks_of(task.agent, key)
        ):
            shut_down(state, task.framework, task.agent, task.executor_id)


def _tasks_of(agent: Agent, key: tuple[str, str]) -> list[Task]:
    return [task for task in agent.tasks if (task.framework.id, task.executor_id) == key]


def _record(state: State, task: Task, status: Message) -> None:
    """Operators hear of a status only if its state differs from the last one's, or it is a check's."""
    repeated = bool(task.statuses) and task.statuses[-1]["state"] == status["state"]
    if repeated:
        task.statuses.pop()
    task.statuses.append(without(status, "data"))
    if not repeated or status.get("reason", "").endswith("CHECK_STATUS_UPDATED"):
        state.publish(
            "TASK_UPDATED",
            {"framework_id": {"value": task.framework.id}, "status": status, "state": task.state},
        )


def forward(state: State, task: Task) -> None:
    """Sends the oldest update that is not acknowledged, now and again until it is."""
    if task.resend:
        task.resend.cancel()
    if task.unacknowledged:
        status = task.unacknowledged[0]
        if task.agent.status == "active":
            _record(state, task, status)
            if task.framework.stream:
                task.forwarded = status["state"]
                state.send(task.framework, "UPDATE", {"status": status})
        task.resend = state.later(state.options.resend_seconds, forward, state, task)


def resend_soon(state: State, framework: Framework) -> None:
    """Agents repeat their pending updates when they hear that a framework has subscribed again. The
    master's answer to a reconciliation can overtake them."""
    for task in framework.tasks.values():
        if task.unacknowledged and task.resend:
            task.resend.cancel()
            task.resend = state.later(min(0.1, state.options.resend_seconds), forward, state, task)


def acknowledge(state: State, framework: Framework, body: Message) -> None:
    task = framework.tasks.get(body["task_id"]["value"])
    if (
        task
        and task.agent.status == "active"
        and task.agent.id == body["agent_id"]["value"]
        and task.unacknowledged
        and task.unacknowledged[0]["uuid"] == body["uuid"]
    ):
        if task.unacknowledged.popleft()["state"] in TERMINAL:
            forget(state, task)
        forward(state, task)


def forget(state: State, task: Task) -> None:
    task.unacknowledged.clear()
    task.agent.tasks.remove(task)
    del task.framework.tasks[task.id]
    if task.known:
        task.framework.completed = [*task.framework.completed, task][-state.options.completed_tasks :]


def declare(state: State, task: Task, new: str, reason: str, message: str) -> None:
    """The master decides on a task's state without the agent, and is silent on one that it does not know.
    An unreachable task runs on."""
    running = task.state
    if task.known:
        if running not in TERMINAL:
            task.state = state_for(task.framework, new)
        _record(
            state,
            task,
            {
                "task_id": {"value": task.id},
                "state": state_for(task.framework, new),
                "source": "SOURCE_MASTER",
                "agent_id": {"value": task.agent.id},
                "reason": reason,
                "message": message,
                "timestamp": time.time(),
            },
        )
        state.report(task.framework, task.info, new, reason, message)
    if new in TERMINAL:
        forget(state, task)
    else:
        task.state = running


def shut_down(state: State, framework: Framework, agent: Agent, executor_id: str) -> None:
    if agent.executors.pop((framework.id, executor_id), None):
        for task in _tasks_of(agent, (framework.id, executor_id)):
            update(state, task, "TASK_KILLED")
        if agent.status == "active":
            state.send(
                framework,
                "FAILURE",
                {"agent_id": {"value": agent.id}, "executor_id": {"value": executor_id}, "status": 0},
            )
        state.changed()


def kill(state: State, framework: Framework, body: Message) -> None:
    task = framework.tasks.get(body["task_id"]["value"])
    if task and task.agent.status == "active":
        update(state, task, "TASK_KILLED", message="Command terminated with signal Terminated")
    else:
        reconcile(state, framework, [without(body, "kill_policy")])


def reconcile(state: State, framework: Framework, asked: list[Message]) -> None:
    for entry in asked or [task.info for task in framework.tasks.values() if task.agent.status == "active"]:
        task = framework.tasks.get(entry["task_id"]["value"])
        agent = state.agents.get(entry.get("agent_id", {}).get("value", ""))
        if task and task.agent.status == "active":
            entry, answer, text = task.info, task.forwarded or task.state, "Latest task state"
        elif any(
            a.awaited for a in ([agent] if agent else [] if "agent_id" in entry else state.agents.values())
        ):
            continue
        else:
            answer, text = {
                "active": ("TASK_GONE", "Task is unknown to the agent"),
                "unreachable": ("TASK_UNREACHABLE", "Task is unreachable"),
                "gone": ("TASK_GONE_BY_OPERATOR", "Task is gone"),
                "": ("TASK_UNKNOWN", "Task is unknown"),
            }[agent.status if agent else ""]
        state.report(framework, entry, answer, "REASON_RECONCILIATION", f"Reconciliation: {text}")
