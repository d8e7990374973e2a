"""POST /api/v1."""

from collections import Counter

from . import codec, membership, reports, versions
from .allocator import consumed
from .api import accepted_encoding
from .codec import Invalid, Message
from .operations import conversion
from .resources import is_within, total
from .server import Reply, Request, Stream
from .state import OPERATOR_EVENT, Agent, State, tagged
from .validation import check_role, require

OPERATOR_CALL = "mesos.v1.master.Call"
_RESPONSE = "mesos.v1.master.Response"
_CONVERSIONS = {
    "RESERVE_RESOURCES": "RESERVE",
    "UNRESERVE_RESOURCES": "UNRESERVE",
    "CREATE_VOLUMES": "CREATE",
    "DESTROY_VOLUMES": "DESTROY",
}


def handle(state: State, request: Request, call: Message, principal: str | None, port: int) -> Reply | None:
    if "type" not in call or not versions.knows(state.options, versions.OPERATOR_CALLS, call["type"]):
        return Reply(400, "Failed to validate master::Call: Expecting 'type' to be present")
    kind, encoding = call["type"], accepted_encoding(request)
    if kind == "SUBSCRIBE":
        stream = Stream(request, OPERATOR_EVENT, encoding, {})
        stream.stall(state.subscribers_wait)
        beats = not state.options.is_before(1, 5)
        pulse = {"heartbeat_interval_seconds": float(state.options.heartbeat_seconds)} if beats else {}
        stream.send(tagged("SUBSCRIBED", {"get_state": reports.get_state(state), **pulse}))
        if beats:
            stream.beat(state.options.heartbeat_seconds)
        state.subscribers.append(stream)
        stream.on_close = lambda: state.subscribers.remove(stream)
        return None
    if kind == "GET_MASTER" or kind.startswith("GET_") and hasattr(reports, kind.lower()):
        answer = tagged(
            kind,
            {"master_info": reports.master_info(state, port)}
            if kind == "GET_MASTER"
            else getattr(reports, kind.lower())(state),
        )
        if encoding == codec.JSON:
            answer = codec.with_defaults(_RESPONSE, answer)
        return Reply(200, codec.encode(_RESPONSE, answer, encoding), {"Content-Type": encoding})
    try:
        require(
            kind.lower() in call, f"Failed to validate master::Call: Expecting '{kind.lower()}' to be present"
        )
        return _change(state, kind, call[kind.lower()], principal)
    except Invalid as error:
        return Reply(400, str(error))


def _agent(state: State, body: Message, *statuses: str) -> Agent:
    agent = state.agents.get(body["agent_id"]["value"])
    if not agent or agent.status not in statuses:
        raise Invalid("No agent found with specified ID")
    return agent


def _change(state: State, kind: str, body: Message, principal: str | None) -> Reply:
    if kind in _CONVERSIONS:
        return _convert(state, _CONVERSIONS[kind], body, principal)
    if kind == "UPDATE_QUOTA":
        _update_quota(state, body)
    elif kind == "TEARDOWN":
        name = body["framework_id"]["value"]
        require(name in state.known_frameworks(), "No framework found with specified ID")
        membership.remove_framework(state, state.frameworks[name])
    elif kind == "MARK_AGENT_GONE":
        membership.lose_agent(state, _agent(state, body, "active", "unreachable", "recovered"), "gone")
    elif kind == "UPDATE_MAINTENANCE_SCHEDULE":
        windows = {
            machine.get("hostname"): window["unavailability"]
            for window in body["schedule"].get("windows", [])
            for machine in window["machine_ids"]
        }
        for agent in state.active_agents():
            membership.set_unavailability(state, agent, windows.get(agent.info["hostname"]))
    else:
        return Reply(501, f"{kind} is not simulated")
    return Reply(200)


def _convert(state: State, kind: str, body: Message, principal: str | None) -> Reply:
    agent = _agent(state, body, "active")
    used, made = conversion(kind, body, agent, "", principal)
    # A master rescinds every offer that holds any of it, whether or not the rest of the agent would do.
    for offer in list(agent.offers.values()):
        if used - offer.resources.unallocated() != used:
            state.withdraw(offer, rescind=True)
    if not agent.free().contains(used):
        return Reply(409, f"{agent.free()} does not contain {used}")
    agent.total = agent.total - used + made
    versions.check_reservations(state.options, agent.total)
    state.changed()
    return Reply(202)


def _update_quota(state: State, body: Message) -> None:
    quotas, forced = dict(state.quotas), body.get("force")
    for config in body.get("quota_configs", []):
        role, invalid = config["role"], "Invalid QuotaConfig: "
        check_role(role, invalid)
        require("/" not in role, f"{invalid}Updating quota on role '{role}' is not supported")
        has = consumed(state, role)
        for name, limit in config.get("limits", {}).items():
            require(
                config.get("guarantees", {}).get(name, limit)["value"] <= limit["value"],
                f"{invalid}'QuotaConfig.guarantees' is not contained within the 'QuotaConfig.limits'",
            )
            require(
                forced or has.get(name, 0) <= limit["value"],
                f"{invalid}Role '{role}' is already consuming "
                f"'{name}:{has.get(name)}'; this is more than the requested limits (use 'force' flag to "
                "bypass this check)",
            )
        quotas[role] = config
    quotas = {role: config for role, config in quotas.items() if len(config) > 1}
    capacity = total(agent.total for agent in state.active_agents()).quantities()
    guarantees = [config.get("guarantees", {}) for config in quotas.values()]
    for name in {name for entry in guarantees for name in entry}:
        require(
            forced or sum(g[name]["value"] for g in guarantees if name in g) <= capacity.get(name, 0),
            "Invalid QuotaConfig: Total quota guarantees exceed cluster capacity (use 'force' flag to "
            "bypass this check)",
        )
    state.quotas = quotas
    state.changed()
    for config in body.get("quota_configs", []):
        _make_room(state, config)


def _make_room(state: State, config: Message) -> None:
    """Rescinds the role's offers while it is over a limit, then others' until its guarantees are covered."""
    role, freed = config["role"], Counter[str]()
    for offer in list(state.offers.values()):
        has = consumed(state, role, offered=True)
        if is_within(offer.role, role):
            if any(has.get(name, 0) > limit["value"] for name, limit in config.get("limits", {}).items()):
                state.withdraw(offer, rescind=True)
        elif any(
            has.get(n, 0) + freed[n] < least["value"] for n, least in config.get("guarantees", {}).items()
        ):
            freed.update(offer.resources.quantities())
            state.withdraw(offer, rescind=True)
