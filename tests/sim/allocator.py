"""Who is offered what. A round runs only after something has changed."""

import asyncio
import random
import re
from collections import Counter
from typing import Any

from .codec import Message
from .resources import Resources, endpoint, is_within, owner, total, without
from .state import Agent, Framework, Offer, Options, State


def _holds(constraint: Message, agent: Agent) -> bool:
    selector, [(test, argument)] = constraint["selector"], constraint["predicate"].items()
    value: Any
    if "attribute_name" in selector:
        found = next((a for a in agent.info["attributes"] if a["name"] == selector["attribute_name"]), None)
        value = found and found.get("text", {}).get("value", found)
    elif (pseudo := selector["pseudoattribute_type"]) == "HOSTNAME":
        value = agent.info["hostname"]
    else:
        value = agent.info.get("domain", {}).get("fault_domain", {}).get(pseudo.lower(), {}).get("name")
    negated = "not_" in test
    if value is None or test.endswith("exists"):
        return (value is None) == negated
    if not isinstance(value, str):
        return True
    return (
        bool(re.fullmatch(argument["regex"], value) if "regex" in argument else value == argument["value"])
        != negated
    )


def _fits(state: State, framework: Framework, role: str, agent: Agent) -> bool:
    if agent.total.quantities().get("gpus") and not framework.can("GPU_RESOURCES"):
        return False
    region = agent.info.get("domain", {}).get("fault_domain", {}).get("region", {}).get("name")
    if region not in (None, state.options.region) and not framework.can("REGION_AWARE"):
        return False
    groups = framework.constraints.get("role_constraints", {}).get(role, {}).get("groups")
    return not groups or any(all(_holds(c, agent) for c in g["attribute_constraints"]) for g in groups)


def _usable(framework: Framework, role: str, resource: Message) -> bool:
    needs = {
        "REVOCABLE_RESOURCES": "revocable" in resource,
        "SHARED_RESOURCES": "shared" in resource,
        "RESERVATION_REFINEMENT": len(resource.get("reservations", [])) > 1,
    }
    return (owner(resource) == "*" or is_within(role, owner(resource))) and all(
        framework.can(capability) for capability, needed in needs.items() if needed
    )


def _large_enough(options: Options, framework: Framework, role: str, resources: Resources) -> bool:
    own = framework.info.get("offer_filters", {}).get(role, {}).get("min_allocatable_resources")
    if options.is_before(1, 8):
        own = None
    choices: list[dict[str, float]] = (
        [{"cpus": 0.01}, {"mem": 32}]
        if own is None
        else [
            {name: scalar["value"] for name, scalar in entry.get("quantities", {}).items()}
            for entry in own.get("quantities", [])
        ]
    )
    has = resources.quantities()
    return not choices or any(all(has.get(n, 0) >= least for n, least in c.items()) for c in choices)


def consumed(state: State, role: str, offered: bool = False) -> dict[str, float]:
    """What counts against a role's quota: its tree's reservations and unreserved allocations."""

    def held(agent: Agent) -> Resources:
        allocated = agent.used() + (agent.offered() if offered else Resources())
        return agent.total.where(lambda r: is_within(owner(r), role)) + allocated.where(
            lambda r: owner(r) == "*" and is_within(r["allocation_info"]["role"], role)
        )

    return total(map(held, state.active_agents())).quantities()


def _within_quota(state: State, role: str, resources: Resources) -> Resources:
    """Cuts unreserved scalars down to the role's limit and to what others' guarantees leave. What the
    roles below one consume counts against its limit, but Mesos does not apply the limit to them."""
    room: dict[str, float] = {}
    owed: Counter[str] = Counter()
    for other, quota in state.quotas.items():
        has = consumed(state, other, offered=True)
        mine = role == other
        for name, scalar in quota.get("limits" if mine else "guarantees", {}).items():
            left = max(scalar["value"] - has.get(name, 0), 0)
            if mine:
                room[name] = left
            else:
                owed[name] += left
    if owed:
        free = total(a.free().where(lambda r: owner(r) == "*") for a in state.active_agents()).quantities()
        for name, amount in owed.items():
            spare = max(free.get(name, 0) - amount, 0)
            room[name] = min(spare, room.get(name, spare))
    return Resources(
        r | {"scalar": {"value": min(r["scalar"]["value"], room[r["name"]])}}
        if r["name"] in room and owner(r) == "*"
        else r
        for r in resources
    )


def _location(agent: Agent) -> Message:
    address = {"hostname": agent.info["hostname"], "ip": "127.0.0.1", "port": agent.info["port"]}
    return {
        "agent_id": {"value": agent.id},
        "url": {"scheme": "http", "address": address, "path": "/slave(1)"},
        **({"unavailability": agent.unavailability} if agent.unavailability else {}),
    }


def describe_offer(offer: Offer, in_dialect: bool = True) -> Message:
    framework, agent, resources = offer.framework, offer.agent, list(offer.resources)
    executors = [{"value": name} for owner_id, name in agent.executors if owner_id == framework.id]
    out: Message = {
        "id": {"value": offer.id},
        "framework_id": {"value": framework.id},
        **_location(agent),
        **{key: agent.info[key] for key in ("hostname", "attributes", "domain") if agent.info.get(key)},
        **({"executor_ids": executors} if executors else {}),
        "allocation_info": {"role": offer.role},
    }
    if in_dialect and not framework.can("RESERVATION_REFINEMENT"):
        resources = [without(endpoint(resource), "reservations") for resource in resources]
    if in_dialect and not framework.can("MULTI_ROLE"):
        del out["allocation_info"]
        resources = [without(resource, "allocation_info") for resource in resources]
    return out | {"resources": resources}


class Allocator:
    def __init__(self, state: State) -> None:
        self.state = state
        self.rounds = 0
        self._random = random.Random(state.options.seed)
        self._turns: Counter[tuple[str, str]] = Counter()
        self._next: asyncio.TimerHandle | None = None
        state.changed = self._schedule

    def _schedule(self) -> None:
        self._next = self._next or self.state.later(self.state.options.allocation_interval, self.allocate)

    def refusal_seconds(self, filters: Message) -> float:
        seconds = filters.get("refuse_seconds", 5)
        return float(seconds and max(seconds if seconds > 0 else 5, self.state.options.allocation_interval))

    def refuse(self, offer: Offer, resources: Resources, filters: Message) -> None:
        if resources and (seconds := self.refusal_seconds(filters)):
            refused = offer.framework.filters.setdefault((offer.role, offer.agent.id), [])
            refused.append(resources.unallocated())
            self.state.later(seconds, self._expire, refused, refused[-1])

    def _expire(self, refused: list[Resources], resources: Resources) -> None:
        refused.remove(resources)
        self.state.changed()

    def revive(self, framework: Framework, roles: set[str]) -> None:
        framework.suppressed -= roles
        framework.filters = {key: value for key, value in framework.filters.items() if key[0] not in roles}
        framework.inverse_offers = {key: value for key, value in framework.inverse_offers.items() if value}
        self.state.later(0, self.allocate)

    def allocate(self) -> None:
        state = self.state
        if self._next:
            self._next.cancel()
        self._next = None
        self.rounds += 1
        wanting = [
            (framework, role)
            for framework in state.frameworks.values()
            if framework.stream
            for role in framework.roles
            if role not in framework.suppressed
        ]
        agents = state.active_agents()
        made: dict[Framework, list[Message]] = {}
        for agent in agents:
            free = agent.free()
            for framework, role in self._in_order(wanting, agents) if free else []:
                if free and (offer := self._offer(framework, role, agent, free)):
                    made.setdefault(framework, []).append(describe_offer(offer))
                    free = agent.free()
        for framework, offers in made.items():
            state.send(framework, "OFFERS", {"offers": offers})
        for agent in agents:
            if agent.unavailability:
                self._ask_back(agent)

    def _in_order(
        self, wanting: list[tuple[Framework, str]], agents: list[Agent]
    ) -> list[tuple[Framework, str]]:
        if self.state.options.sorter == "random" or len(wanting) < 2:
            return self._random.sample(wanting, len(wanting))
        # Dominant resource fairness, with CPUs as the dominant resource.
        held: dict[Framework, float] = {framework: 0 for framework in self.state.frameworks.values()}
        for agent in agents:
            for task in agent.tasks:
                held[task.framework] += task.resources.quantities().get("cpus", 0)
            for offer in agent.offers.values():
                held[offer.framework] += offer.resources.quantities().get("cpus", 0)
        return sorted(wanting, key=lambda pair: (held[pair[0]], self._turns[pair[0].id, pair[1]]))

    def _offer(self, framework: Framework, role: str, agent: Agent, free: Resources) -> Offer | None:
        state = self.state
        if not _fits(state, framework, role, agent):
            return None
        resources = _within_quota(state, role, free.where(lambda r: _usable(framework, role, r)))
        if (
            not resources
            or not _large_enough(state.options, framework, role, resources)
            or any(refused.contains(resources) for refused in framework.filters.get((role, agent.id), []))
        ):
            return None
        offer = Offer(state.new_id("O"), framework, agent, role, resources.allocated(role))
        state.offers[offer.id] = agent.offers[offer.id] = offer
        self._turns[framework.id, role] += 1
        if state.options.offer_timeout:
            state.later(state.options.offer_timeout, state.withdraw, offer, True)
        return offer

    def _ask_back(self, agent: Agent) -> None:
        holders = {task.framework for task in agent.tasks} | {o.framework for o in agent.offers.values()}
        for framework in holders:
            if framework.stream and agent.id not in framework.inverse_offers:
                framework.inverse_offers[agent.id] = name = self.state.new_id("O")
                self.state.send(
                    framework,
                    "INVERSE_OFFERS",
                    {
                        "inverse_offers": [
                            {
                                "id": {"value": name},
                                "framework_id": {"value": framework.id},
                                **_location(agent),
                            }
                        ]
                    },
                )

    def answer_inverse_offers(self, names: list[str], filters: Message) -> None:
        def expire(framework: Framework, agent_id: str) -> None:
            if framework.inverse_offers.get(agent_id) == "":
                del framework.inverse_offers[agent_id]
                self.state.changed()

        for framework in self.state.frameworks.values():
            for agent_id, name in framework.inverse_offers.items():
                if name in names:
                    framework.inverse_offers[agent_id] = ""
                    self.state.later(self.refusal_seconds(filters), expire, framework, agent_id)
