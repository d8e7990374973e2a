"""What a master refuses in a subscription or a launch."""

import re

from .codec import Invalid, Message
from .resources import Resources, checked
from .state import Agent, Framework, Options, can, roles_of


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Invalid(otherwise)


def braces(names: list[str]) -> str:
    return "{ " + ", ".join(names) + " }"


def check_role(role: str, prefix: str = "") -> None:
    require(role, prefix + "Role names cannot be the empty string")
    require("//" not in role, prefix + f"Role '{role}' cannot contain two adjacent slashes")
    for part in role.split("/") if role != "*" else []:
        require(part, prefix + f"Role '{role}' cannot start or end with a slash")
        require(
            part not in (".", "..", "*"), prefix + f"Role '{role}' cannot include '{part}' as a component"
        )
        invalid = prefix + f"Role component '{part}' is invalid because it "
        require(part[0] != "-", invalid + "starts with a dash")
        require(not re.search("[\t-\r \x7f]", part), invalid + "contains backspace or whitespace")


def _program_size(regex: str) -> int:
    """Roughly RE2's: one instruction for each character or class, counted repeats written out."""
    atoms = re.findall(r"(?:\[[^]]*\]|\\.|[^()|*+?])(?:\{(?:\d*,)?(\d+)\})?", regex)
    return 4 + sum(int(count or 1) for count in atoms)


def _check_constraint(constraint: Message, limit: int) -> None:
    require(len(constraint.get("selector", {})) == 1, "Exactly one of the selector's fields must be set")
    require(len(constraint.get("predicate", {})) == 1, "Unknown predicate type")
    if regex := next(iter(constraint["predicate"].values())).get("regex"):
        try:
            re.compile(regex)
        except re.error as error:
            raise Invalid(f"Failed to construct regex from pattern '{regex}': {error}") from error
        require(
            _program_size(regex) <= limit,
            f"Regex '{regex}' is too complex: program size of "
            f"{_program_size(regex)} is larger than maximum of {limit} allowed",
        )


def check_subscription(body: Message, options: Options) -> None:
    """For SUBSCRIBE and UPDATE_FRAMEWORK."""
    info = body["framework_info"]
    roles = roles_of(info)
    if can(info, "MULTI_ROLE"):
        require(
            "role" not in info,
            "'FrameworkInfo.role' must not be set when the framework is MULTI_ROLE capable",
        )
        twice = sorted({role for role in roles if roles.count(role) > 1})
        require(not twice, f"'FrameworkInfo.roles' contains duplicate items: {braces(twice)}")
        for role in roles:
            check_role(role, "'FrameworkInfo.roles' contains invalid role: ")
    else:
        require(
            "roles" not in info,
            "'FrameworkInfo.roles' must not be set when the framework is not MULTI_ROLE capable",
        )
        check_role(roles[0], "'FrameworkInfo.role' is not a valid role: ")
    require(abs(info.get("failover_timeout", 0)) < 2**63 / 1e9, "The framework failover_timeout is invalid")
    for filters in info.get("offer_filters", {}).values():
        for entry in filters.get("min_allocatable_resources", {}).get("quantities", []):
            require(
                entry.get("quantities"), "Resource quantities must contain at least one resource quantity"
            )
            require(all(s["value"] >= 0 for s in entry["quantities"].values()), "Invalid resource quantity")
    strangers = [role for role in body.get("suppressed_roles", []) if role not in roles]
    require(not strangers, f"Suppressed roles {braces(strangers)} are not contained in the set of roles")
    for role, entry in body.get("offer_constraints", {}).get("role_constraints", {}).items():
        require(
            role in roles,
            f"Offer constraints specify `role_constraints` for a role '{role}'"
            "not contained in the set of roles",
        )
        invalid = "Offer constraints are not valid: "
        require(
            entry.get("groups"),
            invalid + "'OfferConstraints::role_constraints' has an empty "
            f"'RoleConstraints::groups' for role {role}",
        )
        for group in entry["groups"]:
            require(
                group.get("attribute_constraints"),
                invalid + "'OfferConstraints::RoleConstraints::groups' "
                f"for role {role}contains an empty RoleConstraints::Group",
            )
            try:
                for constraint in group["attribute_constraints"]:
                    _check_constraint(constraint, options.regex_program_size)
            except Invalid as error:
                raise Invalid(
                    f"{invalid}A role {role} has an invalid 'AttributeConstraint': {error}"
                ) from error


def _check_container(holder: Message, whose: str) -> None:
    container, invalid = holder.get("container", {}), f"{whose}'s `ContainerInfo` is invalid: "
    for volume in container.get("volumes", []):
        require(
            len(volume.keys() & {"host_path", "image", "source"}) == 1,
            invalid + "Invalid volume: Only one " "of them should be set: 'host_path', 'image' and 'source'",
        )
    if container.get("type") == "DOCKER":
        require(
            "docker" in container, invalid + "DockerInfo 'docker' is not set for DOCKER typed ContainerInfo"
        )
        require(
            all(p["key"] != "name" for p in container["docker"].get("parameters", [])),
            invalid + "Parameter in DockerInfo must not be 'name'",
        )
    for variable in holder.get("command", {}).get("environment", {}).get("variables", []):
        require(
            ("secret" if variable.get("type") == "SECRET" else "value") in variable,
            f"Environment variable '{variable['name']}' must have a value set",
        )


def _check_resources(holder: Message, role: str, whose: str) -> Resources:
    try:
        resources = checked(holder.get("resources", []), role)
        require(len({r["allocation_info"].get("role") for r in resources}) < 2, "They have multiple roles")
        require(resources.quantities().get("gpus", 0) % 1 == 0, "The 'gpus' resource must be an integer")
        revocable = {r["name"] for r in resources if "revocable" in r}
        require(
            not resources.where(lambda r: r["name"] in revocable and "revocable" not in r),
            "Cannot use both revocable and non-revocable resources of one name",
        )
        return resources
    except Invalid as error:
        raise Invalid(f"{whose} uses invalid resources: {error}") from error


def _check_id(name: str, whose: str) -> None:
    require(
        re.fullmatch(r"[^/\\\x00-\x1f\x7f]{1,255}", name) and name not in (".", ".."),
        f"{whose} ID '{name}' is invalid",
    )


def check_task(task: Message, framework: Framework, agent: Agent, role: str) -> Resources:
    name = task["task_id"]["value"]
    _check_id(name, "Task")
    require(name not in framework.tasks, f"Task has duplicate ID: {name}")
    require(
        task["agent_id"]["value"] == agent.id,
        f"Task uses invalid agent {task['agent_id']['value']} while agent {agent.id} is expected",
    )
    require(task.get("resources"), "Task uses no resources")
    resources = _check_resources(task, role, "Task")
    for limited, limit in task.get("limits", {}).items():
        require(
            limited in ("cpus", "mem") and 0 < resources.quantities().get(limited, 0) <= limit["value"],
            f"The {limited} limit must be greater than or equal to its request",
        )
    _check_container(task, "Task")
    return resources


def _compared(executor: Message) -> list[object]:
    container = executor.get("container", {})
    volumes = [(v["container_path"], v.get("host_path"), v.get("mode")) for v in container.get("volumes", [])]
    return [
        *(executor.get(key) for key in ("type", "data", "command", "name", "source", "discovery")),
        *(container.get(key) for key in ("type", "hostname", "docker")),
        volumes,
        Resources(executor["resources"]),
    ]


def check_executor(executor: Message, framework: Framework, agent: Agent, role: str) -> Message:
    """Returns the executor as the master keeps it."""
    name = executor["executor_id"]["value"]
    _check_id(name, "Executor")
    require(
        executor.get("framework_id", {}).get("value", framework.id) == framework.id,
        "ExecutorInfo has an invalid FrameworkID",
    )
    if executor.get("type") == "DEFAULT":
        require("command" not in executor, "'ExecutorInfo.command' must not be set for 'DEFAULT' executor")
        container = executor.get("container", {"type": "MESOS"})
        require(
            container["type"] == "MESOS" and "image" not in container.get("mesos", {}),
            "'ExecutorInfo.container' of a 'DEFAULT' executor must be 'MESOS' and have no image",
        )
    else:
        require("command" in executor, "'ExecutorInfo.command' must be set for 'CUSTOM' executor")
    _check_container(executor, "Executor")
    kept = executor | {
        "framework_id": {"value": framework.id},
        "resources": list(_check_resources(executor, role, "Executor")),
    }
    running = agent.executors.get((framework.id, name), kept)
    require(
        _compared(running) == _compared(kept),
        "ExecutorInfo is not compatible with existing ExecutorInfo with same ExecutorID.\n"
        f"Existing ExecutorInfo:\n{running}\nExecutorInfo:\n{kept}",
    )
    return kept


def check_group(executor: Message, tasks: list[Message]) -> None:
    require("type" in executor, "'ExecutorInfo.type' must be set")
    require("framework_id" in executor, "'ExecutorInfo.framework_id' must be set")
    require(
        all(holder.get("container", {}).get("type") != "DOCKER" for holder in [executor, *tasks]),
        "Docker ContainerInfo is not supported on the executor or a task of a task group",
    )
    require(
        all(task.get("executor", executor) == executor for task in tasks),
        "The `ExecutorInfo` of a task is different from the group's",
    )
    has = checked(executor.get("resources", [])).quantities()
    require(
        has.get("cpus", 0) >= 0.01 and has.get("mem", 0) >= 32 and has.get("disk"),
        f"Executor '{executor['executor_id']['value']}' uses less than the minimum cpus, mem or disk",
    )
