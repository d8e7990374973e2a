"""What the releases from 1.4 on lack, and what aborts them. An abort is a failed assertion."""

from .resources import Resources, owner
from .state import Framework, Options, State

# The first release that knows each call.
SCHEDULER_CALLS = {
    "ACKNOWLEDGE_OPERATION_STATUS": (1, 5),
    "RECONCILE_OPERATIONS": (1, 5),
    "UPDATE_FRAMEWORK": (1, 9),
}
OPERATOR_CALLS = {"TEARDOWN": (1, 5), "MARK_AGENT_GONE": (1, 5), "UPDATE_QUOTA": (1, 9)}


def knows(options: Options, calls: dict[str, tuple[int, int]], kind: str) -> bool:
    """To a master, a call of a type that it does not know has no type."""
    return not options.is_before(*calls.get(kind, (0,)))


def _is_among(options: Options, *spans: tuple[tuple[int, ...], tuple[int, ...]]) -> bool:
    return any(not options.is_before(*first) and options.is_before(*mended) for first, mended in spans)


def check_framework_id(options: Options, name: str) -> None:
    assert "/" not in name or not options.is_before(1, 8), "MESOS-8470: an id with a slash aborts the master"


def check_role_change(state: State, framework: Framework, roles: set[str], suppressed: set[str]) -> None:
    """1.5 and 1.6 survive it while the framework has resources in that role, and go on offering that."""
    if _is_among(state.options, ((1, 5), (1, 7, 3)), ((1, 8), (1, 8, 1))):
        changed = (roles - set(framework.roles)) & suppressed | (framework.suppressed - roles)
        assert not changed, f"MESOS-9870: adding or dropping the suppressed {changed} aborts the master"


def check_task_added(state: State, framework: Framework) -> None:
    assert not (
        _is_among(state.options, ((1, 5), (1, 5, 1))) and framework.forgotten and state.subscribers
    ), "MESOS-8601: telling an operator of a returning agent's task aborts the master"


def check_reservations(options: Options, total: Resources) -> None:
    """The master aborts only when it next counts this agent out, which any change may bring."""
    if _is_among(options, ((1, 4, 2), (1, 5, 3)), ((1, 6), (1, 6, 2)), ((1, 7), (1, 7, 2))):
        roles = {owner(r) for r in total} - {owner(r) for r in total if "scalar" in r} - {"*"}
        assert not roles, f"MESOS-9555: reservations of {roles} without a scalar abort the master"
