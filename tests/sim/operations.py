"""ACCEPT: launches, and the operations that turn resources into others."""

from . import tasks
from .allocator import Allocator
from .codec import Invalid, Message
from .resources import Resources, checked, is_volume, owner, total, without
from .state import Agent, Framework, Offer, State, Task, new_uuid
from .validation import check_executor, check_group, check_task, require


def _popped(resource: Message) -> Message:
    stack = resource.get("reservations", [])
    require(
        stack and stack[-1]["type"] == "DYNAMIC",
        f"Resource {Resources([resource])} is not dynamically reserved",
    )
    return without(resource, "reservations") | ({"reservations": stack[:-1]} if stack[:-1] else {})


def _plain_disk(volume: Message) -> Message:
    require(is_volume(volume), f"Resource {Resources([volume])} is not a persistent volume")
    disk = without(volume["disk"], "persistence", "volume")
    return without(volume, "disk", "shared") | ({"disk": disk} if disk else {})


def conversion(
    kind: str, body: Message, agent: Agent, role: str, principal: str | None
) -> tuple[Resources, Resources]:
    """What a valid operation consumes and what it gives. An operator's has no `role`."""
    if kind in ("RESERVE", "UNRESERVE"):
        reserved = checked(body.get("resources", []), role)
        unreserved = Resources(map(_popped, reserved))
        require(reserved and "source" not in body, "The operation needs 'resources' and takes no 'source'")
        if kind == "UNRESERVE":
            require(
                not reserved.where(is_volume), "A dynamically reserved persistent volume cannot be unreserved"
            )
            return reserved, unreserved
        for resource in reserved:
            named = resource["reservations"][-1].get("principal")
            require(
                principal in (None, named),
                "A reserve operation was attempted by authenticated principal "
                f"'{principal}', which does not match a reserved resource in the request with principal "
                f"'{named}'",
            )
            require(
                role in ("", owner(resource)),
                "A reserve operation was attempted for a resource with role "
                f"'{owner(resource)}', but the resource was allocated to role '{role}'",
            )
            require("revocable" not in resource, "Cannot reserve revocable resources")
        return unreserved, reserved
    if kind in ("CREATE", "DESTROY"):
        volumes = checked(body.get("volumes", []), role)
        disks = Resources(map(_plain_disk, volumes))
        if kind == "DESTROY":
            require(
                not any(agent.used().unallocated().contains(Resources([v])) for v in volumes.unallocated()),
                "Persistent volumes in use",
            )
            return volumes, disks
        taken = {(owner(r), r["disk"]["persistence"]["id"]) for r in agent.total.where(is_volume)}
        for volume in volumes:
            persistence, mount = volume["disk"]["persistence"], volume["disk"].get("volume")
            require(owner(volume) != "*", "Persistent volumes cannot be created from unreserved resources")
            require(
                mount and mount.get("mode") == "RW" and "host_path" not in mount,
                "Expecting a read-write 'volume' without 'host_path' for a persistent volume",
            )
            require(
                (owner(volume), persistence["id"]) not in taken,
                f"Persistence ID '{persistence['id']}' is already in use",
            )
            require(
                principal in (None, persistence.get("principal")),
                f"Create from principal '{principal}' does not match 'DiskInfo.Persistence.principal'",
            )
        return disks, volumes
    if kind in ("GROW_VOLUME", "SHRINK_VOLUME"):
        before = checked([body["volume"]], role)
        require(
            before.where(lambda r: is_volume(r) and "shared" not in r), "Not a resizable persistent volume"
        )
        [volume] = before
        change = body["addition"]["scalar"]["value"] if kind == "GROW_VOLUME" else -body["subtract"]["value"]
        require(change and volume["scalar"]["value"] + change > 0, "Invalid size")
        after = Resources([volume | {"scalar": {"value": volume["scalar"]["value"] + change}}])
        difference = Resources([_plain_disk(volume) | {"scalar": {"value": abs(change)}}])
        if kind == "SHRINK_VOLUME":
            return before, after + difference
        require(checked([body["addition"]], role) == difference, "Incompatible resources in 'addition'")
        return before + difference, after
    require("provider_id" in body["source"], "'source' is not managed by a resource provider")
    source = checked([body["source"]], role)
    require(not source.where(is_volume), "Please destroy the persistent volume first")
    raw = body["source"].get("disk", {}).get("source", {})
    require((raw.get("type") == "RAW") == (kind == "CREATE_DISK"), "'source' has the wrong type of disk")
    return source, Resources(
        r | {"disk": {"source": raw | {"type": body.get("target_type", "RAW")}}} for r in source
    )


def _tasks_in(operation: Message) -> list[Message]:
    if operation.get("type") == "LAUNCH_GROUP":
        return list(operation.get("launch_group", {}).get("task_group", {}).get("tasks", []))
    return (
        list(operation.get("launch", {}).get("task_infos", [])) if operation.get("type") == "LAUNCH" else []
    )


def _operation_status(state: State, framework: Framework, operation: Message, /, **status: object) -> None:
    if "id" in operation:
        status["operation_id"] = operation["id"]
        if "uuid" in status:
            framework.operations[operation["id"]["value"]] = status
        state.send(framework, "UPDATE_OPERATION_STATUS", {"status": status})


class _Acceptance:
    """The operations of one ACCEPT, each on what the earlier ones left."""

    def __init__(self, state: State, offers: list[Offer]) -> None:
        self.state = state
        self.framework, self.agent, self.role = offers[0].framework, offers[0].agent, offers[0].role
        self.left = total(offer.resources for offer in offers)
        self.converted = Resources()

    def apply(self, operation: Message) -> None:
        kind = operation.get("type", "UNKNOWN")
        if kind == "LAUNCH":
            for task in _tasks_in(operation):
                self._launch(operation, [task], task.get("executor"))
        elif kind == "LAUNCH_GROUP" and "launch_group" in operation:
            self._launch(operation, _tasks_in(operation), operation["launch_group"]["executor"])
        elif kind.lower() in operation:
            self._convert(kind, operation)

    def _convert(self, kind: str, operation: Message) -> None:
        try:
            used, made = conversion(
                kind, operation[kind.lower()], self.agent, self.role, self.framework.info.get("principal")
            )
            require(
                self.framework.can("SHARED_RESOURCES") or not made.where(lambda r: "shared" in r),
                "Create volume operation for a shared volume needs the SHARED_RESOURCES capability",
            )
            require(self.left.contains(used), f"{self.left} does not contain {used}")
        except Invalid as error:
            return _operation_status(
                self.state, self.framework, operation, state="OPERATION_ERROR", message=str(error)
            )
        self.agent.total = self.agent.total - used.unallocated() + made.unallocated()
        self.left -= used
        if kind in ("RESERVE", "UNRESERVE", "CREATE", "DESTROY"):
            self.left += made
            self.converted += made
        _operation_status(
            self.state,
            self.framework,
            operation,
            state="OPERATION_FINISHED",
            uuid={"value": new_uuid()},
            agent_id={"value": self.agent.id},
        )

    def _launch(self, operation: Message, infos: list[Message], executor: Message | None) -> None:
        framework, agent, group = self.framework, self.agent, operation["type"] == "LAUNCH_GROUP"
        try:
            require(
                "id" not in operation, "The 'id' field cannot be set on LAUNCH and LAUNCH_GROUP operations"
            )
            shares = [check_task(info, framework, agent, self.role) for info in infos]
            needed = total(shares)
            if group and executor:
                check_group(executor, infos)
            else:
                require(
                    ("command" in infos[0]) != bool(executor),
                    "Task should have at least one (but not " "both) of CommandInfo or ExecutorInfo present",
                )
                require(
                    not executor or executor.get("type") != "DEFAULT", "'ExecutorInfo.type' must be 'CUSTOM'"
                )
            name = executor["executor_id"]["value"] if executor else ""
            if executor:
                executor = check_executor(executor, framework, agent, self.role)
                if (framework.id, name) not in agent.executors:
                    needed += Resources(executor["resources"])
            require(
                self.left.contains(needed),
                f"Total resources {needed} required by task"
                f"{' group' * group} and its executor {'are' if group else 'is'} "
                f"more than available {self.left}",
            )
        except Invalid as error:
            for info in infos:
                self.state.report(
                    framework, info, "TASK_ERROR", f"REASON_TASK{'_GROUP' * group}_INVALID", str(error)
                )
            return
        self.left -= needed.where(lambda r: "shared" not in r)
        if executor:
            agent.executors.setdefault((framework.id, name), executor)
        for info, share in zip(infos, shares):
            tasks.start(self.state, Task(info, framework, agent, share, name))


def accept(state: State, allocator: Allocator, framework: Framework, body: Message) -> None:
    names = [entry["value"] for entry in body.get("offer_ids", [])]
    offers = [state.offers[name] for name in names if name in state.offers]
    try:
        require(names, "No offers specified")
        require(len(set(names)) == len(names), "Duplicate offer in offer list")
        for name in names:
            require(name in state.offers, f"Offer {name} is no longer valid")
            require(state.offers[name].framework is framework, f"Offer {name} has invalid framework")
        require(
            len({(offer.agent, offer.role) for offer in offers}) == 1,
            "Aggregated offers must belong to one single agent and one role",
        )
    except Invalid as error:
        for operation in body.get("operations", []):
            for task in _tasks_in(operation):
                state.report(
                    framework,
                    task,
                    "TASK_DROPPED",
                    "REASON_INVALID_OFFERS",
                    f"Task launched with invalid offers: {error}",
                )
            _operation_status(
                state,
                framework,
                operation,
                state="OPERATION_ERROR",
                message=f"Operation attempted with invalid offers: {error}",
            )
        return
    finally:
        for offer in offers:
            state.withdraw(offer)
    acceptance = _Acceptance(state, offers)
    for operation in body.get("operations", []):
        acceptance.apply(operation)
    allocator.refuse(offers[0], acceptance.left - acceptance.converted, body.get("filters", {}))
