"""The state as the operator API and the read endpoints show it."""

import json
import time
from typing import Any

from .allocator import consumed, describe_offer
from .codec import Message
from .resources import Resources, endpoint, owner, total, value_text
from .state import TERMINAL, Agent, Framework, State, domain, state_for
from .tasks import describe_task

_STARTED = time.time_ns()
_AGENT_CAPABILITIES = (
    "MULTI_ROLE HIERARCHICAL_ROLE RESERVATION_REFINEMENT RESOURCE_PROVIDER RESIZE_VOLUME "
    "AGENT_OPERATION_FEEDBACK AGENT_DRAINING TASK_RESOURCE_LIMITS"
).split()


def _filled(**lists: list[Any]) -> Message:
    return {key: value for key, value in lists.items() if value}


def _full(resources: Resources) -> list[Message]:
    return [endpoint(resource) for resource in resources]


def master_info(state: State, port: int) -> Message:
    return {
        "id": state.id,
        "ip": 0x0100007F,
        "port": port,
        "pid": f"master@127.0.0.1:{port}",
        "hostname": "127.0.0.1",
        "version": state.options.version,
        "address": {"hostname": "127.0.0.1", "ip": "127.0.0.1", "port": port},
        "domain": domain(state.options.region, "master"),
        "capabilities": [{"type": name} for name in ("AGENT_UPDATE", "AGENT_DRAINING", "QUOTA_V2")],
    }


def describe_agent(agent: Agent) -> Message:
    return {
        "agent_info": agent.info,
        "active": True,
        "deactivated": False,
        "version": "1.12.0",
        "pid": f"slave(1)@127.0.0.1:{agent.info['port']}",
        "registered_time": {"nanoseconds": _STARTED},
        "capabilities": [{"type": name} for name in _AGENT_CAPABILITIES],
        **_filled(
            total_resources=_full(agent.total),
            allocated_resources=_full(agent.used()),
            offered_resources=_full(agent.offered()),
        ),
    }


def _allocated(state: State, framework: Framework) -> Resources:
    live = [t for t in framework.tasks.values() if t.agent.status == "active" and t.state not in TERMINAL]
    return total(task.resources for task in live) + Resources(
        resource
        for agent in state.active_agents()
        for (name, _), executor in agent.executors.items()
        if name == framework.id
        for resource in executor["resources"]
    )


def describe_framework(state: State, framework: Framework) -> Message:
    offers = state.offers_of(framework)
    return {
        "framework_info": framework.info,
        "active": bool(framework.stream),
        "connected": bool(framework.stream),
        "recovered": framework.recovered,
        "registered_time": {"nanoseconds": _STARTED},
        "offer_constraints": framework.constraints,
        **_filled(
            offers=[describe_offer(offer, in_dialect=False) for offer in offers],
            offered_resources=[r for offer in offers for r in offer.resources],
            allocated_resources=list(_allocated(state, framework)),
        ),
    }


def get_agents(state: State) -> Message:
    return {
        "agents": [describe_agent(agent) for agent in state.active_agents()],
        "recovered_agents": [agent.info for agent in state.agents.values() if agent.awaited],
    }


def get_frameworks(state: State) -> Message:
    return {
        "frameworks": [describe_framework(state, f) for f in state.known_frameworks().values()],
        "completed_frameworks": [describe_framework(state, f) for f in state.removed.values()],
    }


def get_tasks(state: State) -> Message:
    if state.options.hides_tasks:
        return {}
    live = [task for agent in state.agents.values() for task in agent.tasks]
    return {
        "tasks": [describe_task(task) for task in live if task.agent.status == "active"],
        "unreachable_tasks": [
            describe_task(task) | {"state": state_for(task.framework, "TASK_UNREACHABLE")}
            for task in live
            if task.unreachable
        ],
        "completed_tasks": [
            describe_task(task)
            for framework in (state.frameworks | state.removed).values()
            for task in framework.completed
        ],
    }


def get_executors(state: State) -> Message:
    return {
        "executors": [
            {"executor_info": info, "agent_id": {"value": agent.id}}
            for agent in state.active_agents()
            for info in agent.executors.values()
        ]
    }


def get_state(state: State) -> Message:
    return {part.__name__: part(state) for part in (get_tasks, get_executors, get_frameworks, get_agents)}


def get_quota(state: State) -> Message:
    infos = [
        {
            "role": role,
            **_filled(
                guarantee=[
                    {"name": name, "type": "SCALAR", "scalar": scalar}
                    for name, scalar in quota.get("guarantees", {}).items()
                ]
            ),
        }
        for role, quota in state.quotas.items()
    ]
    return {"status": _filled(infos=infos, configs=list(state.quotas.values()))}


def get_roles(state: State) -> Message:
    names = {
        *state.quotas,
        *(role for framework in state.frameworks.values() for role in framework.roles),
        *(owner(r) for agent in state.active_agents() for r in agent.total if owner(r) != "*"),
    }
    return {
        "roles": [
            {
                "name": name,
                "weight": 1.0,
                **_filled(
                    frameworks=[{"value": f.id} for f in state.frameworks.values() if name in f.roles],
                    resources=[
                        {"name": key, "type": "SCALAR", "scalar": {"value": value}}
                        for key, value in consumed(state, name, offered=True).items()
                    ],
                ),
            }
            for name in sorted(names)
        ]
    }


def _text_format(message: Message) -> str:
    """As protobuf's DebugString, for a message of scalars and lists of messages."""
    return "".join(
        "".join(f"{name} {{\n{_text_format(item)}}}\n" for item in value)
        if isinstance(value, list)
        else f"{name}: {json.dumps(value)}\n"
        for name, value in message.items()
    )


def get_flags(state: State) -> Message:
    limits = _text_format(json.loads(state.options.rate_limits or "{}"))
    flags = {"work_dir": "/var/lib/mesos/master", "rate_limits": limits}
    flags["authenticate_http_frameworks"] = json.dumps(bool(state.options.credentials))
    return {"flags": [{"name": name, "value": value} for name, value in flags.items() if value]}


def get_health(state: State) -> Message:
    return {"healthy": True}


def get_version(state: State) -> Message:
    return {
        "version_info": {
            "version": state.options.version,
            "build_date": "2024-08-23 00:00:00",
            "build_time": 1724371200.0,
            "build_user": "mesos",
        }
    }


def registry(state: State) -> Message:
    """What outlives a leader. Only this tells that an agent which is not registered was marked gone."""

    def dated(status: str) -> list[Message]:
        found = [agent for agent in state.agents.values() if agent.status == status]
        return [{"id": {"value": agent.id}, "timestamp": {"nanoseconds": _STARTED}} for agent in found]

    admitted = [{"info": a.info} for a in state.agents.values() if a.status in ("active", "recovered")]
    lists = {"slaves": admitted, "unreachable": dated("unreachable"), "gone": dated("gone")}
    return {key: {"slaves": entries} for key, entries in lists.items() if entries}


def _plain(value: Message) -> Any:
    return value["scalar"]["value"] if value["type"] == "SCALAR" else value_text(value)


def _amounts(resources: Resources) -> Message:
    merged = total(
        Resources([{key: r[key] for key in ("name", "type", r["type"].lower())}]) for r in resources
    )
    return dict.fromkeys(("disk", "mem", "gpus", "cpus"), 0.0) | {r["name"]: _plain(r) for r in merged}


def _slave(agent: Agent, full: bool) -> Message:
    by_role = {role: agent.total.where(lambda r: owner(r) == role) for role in set(map(owner, agent.total))}
    parts = {
        "unreserved_resources": by_role.pop("*", Resources()),
        "used_resources": agent.used(),
        "offered_resources": agent.offered(),
    }
    out = {
        "id": agent.id,
        **{k: agent.info[k] for k in ("hostname", "port", "domain") if k in agent.info},
        "attributes": {a["name"]: _plain(a) for a in agent.info["attributes"]},
        "pid": f"slave(1)@127.0.0.1:{agent.info['port']}",
        "registered_time": _STARTED / 1e9,
        "resources": _amounts(agent.total),
        **{key: _amounts(part) for key, part in parts.items()},
        "reserved_resources": {role: _amounts(part) for role, part in by_role.items()},
        "active": True,
        "deactivated": False,
        "version": "1.12.0",
        "capabilities": _AGENT_CAPABILITIES,
    }
    if full:
        out |= {f"{key}_full": _full(part) for key, part in parts.items()}
        out["reserved_resources_full"] = {role: _full(part) for role, part in by_role.items()}
    return out


def _framework(framework: Framework) -> Message:
    return {
        **{
            k: framework.info[k]
            for k in ("name", "user", "role", "roles", "principal")
            if k in framework.info
        },
        "id": framework.id,
        "active": bool(framework.stream),
        "tasks": [
            {
                "id": task.id,
                "name": task.info["name"],
                "slave_id": task.agent.id,
                "state": task.state,
                "resources": _amounts(task.resources),
            }
            for task in framework.tasks.values()
        ],
    }


def read_endpoint(state: State, name: str, port: int) -> Message:
    """/slaves, /frameworks, /state-summary or /state."""
    slaves = [_slave(agent, name == "slaves") for agent in state.active_agents()]
    frameworks = [_framework(framework) for framework in state.known_frameworks().values()]
    if name == "slaves":
        return {"slaves": slaves, "recovered_slaves": []}
    if name == "frameworks":
        return {"frameworks": frameworks, "completed_frameworks": []}
    summary = {"hostname": "127.0.0.1", "slaves": slaves, "frameworks": frameworks}
    info = master_info(state, port)
    return (
        summary
        if name == "state-summary"
        else summary
        | {
            **get_version(state)["version_info"],
            "id": state.id,
            "pid": info["pid"],
            "leader": info["pid"],
            "start_time": _STARTED / 1e9,
            "elected_time": _STARTED / 1e9,
            "domain": info["domain"],
            "capabilities": [entry["type"] for entry in info["capabilities"]],
            "leader_info": {key: info[key] for key in ("id", "pid", "port", "hostname", "domain")},
            "activated_slaves": float(len(slaves)),
            "deactivated_slaves": 0.0,
            "unreachable_slaves": 0.0,
            "flags": {"port": str(port), "work_dir": "/var/lib/mesos/master"},
            "recovered_slaves": [],
            "completed_frameworks": [_framework(f) for f in state.removed.values()],
        }
    )
