"""POST /api/v1/scheduler."""

import base64
import uuid

from . import membership, operations, tasks, versions
from .allocator import Allocator
from .api import accepted_encoding
from .codec import EVENT, UNKNOWN, Invalid, Message
from .reports import describe_framework, master_info
from .resources import without
from .server import Reply, Request, Stream
from .state import Framework, State, roles_of, tagged
from .validation import braces, check_subscription, require


def _validate(call: Message, principal: str | None) -> None:
    require("type" in call, "Expecting 'type' to be present")
    kind, body = call["type"], call.get(call["type"].lower())
    require(kind == "SUBSCRIBE" or "framework_id" in call, "Expecting 'framework_id' to be present")
    if body is None:
        return require(
            kind in ("TEARDOWN", "REVIVE", "SUPPRESS", "UNKNOWN"), f"Expecting '{kind.lower()}' to be present"
        )
    if info := body.get("framework_info"):
        require(
            call.get("framework_id", {}).get("value", "") == info.get("id", {}).get("value", ""),
            f"'framework_id' differs from '{kind.lower()}.framework_info.id'",
        )
        require(
            kind != "SUBSCRIBE" or principal in (None, info.get("principal", principal)),
            _mismatch(principal, info),
        )
    if "uuid" in body:
        raw = base64.b64decode(body["uuid"])
        require(len(raw) == 16 and 1 <= raw[6] >> 4 <= 5, "Not a valid UUID")


def _mismatch(principal: str | None, info: Message) -> str:
    return (
        f"Authenticated principal '{principal}' does not match principal '{info.get('principal')}' "
        "set in `FrameworkInfo`"
    )


class SchedulerApi:
    def __init__(self, state: State, allocator: Allocator) -> None:
        self.state, self.allocator = state, allocator

    def handle(self, request: Request, call: Message, principal: str | None, port: int) -> Reply | None:
        if not versions.knows(self.state.options, versions.SCHEDULER_CALLS, call.get("type", "")):
            call = without(call, "type")
        try:
            _validate(call, principal)
        except Invalid as error:
            return Reply(400, f"Failed to validate scheduler::Call: {error}")
        kind, body = call["type"], call.get(call["type"].lower(), {})
        if self.state.options.is_before(1, 11):
            body = without(body, "offer_constraints")
        if self.state.options.is_before(1, 5):
            body = without(body, "suppressed_roles")
        if kind == "SUBSCRIBE":
            self._subscribe(request, body, principal, port)
            return None
        if kind == "RECONCILE_OPERATIONS":
            accepted_encoding(request)
        framework = self._caller(request, call, principal)
        assert kind != "UNKNOWN", "a call of type UNKNOWN aborts a real master"
        if kind == "UPDATE_FRAMEWORK":
            return self._update(framework, body)
        self._act(framework, kind, body)
        return Reply(202)

    def _caller(self, request: Request, call: Message, principal: str | None) -> Framework:
        framework = self.state.frameworks.get(call["framework_id"]["value"])
        if not framework or framework.forgotten:
            raise Reply(400, "Framework cannot be found")
        if principal not in (None, framework.info.get("principal")):
            raise Reply(400, _mismatch(principal, framework.info))
        if not framework.stream:
            raise Reply(403, "Framework is not subscribed")
        if "mesos-stream-id" not in request.headers:
            raise Reply(400, "All non-subscribe calls should include the 'Mesos-Stream-Id' header")
        if request.headers["mesos-stream-id"] != framework.stream_id:
            raise Reply(
                400,
                f"The stream ID '{request.headers['mesos-stream-id']}' included in this request "
                f"didn't match the stream ID currently associated with framework ID {framework.id}",
            )
        return framework

    def _authorize(self, info: Message) -> None:
        roles = roles_of(info)
        require(
            set(roles) <= set(self.state.options.role_acls.get(info.get("principal", ""), roles)),
            f"Not authorized to register framework {info.get('id', {}).get('value', '')} "
            f"with roles {braces(roles)}",
        )

    def _subscribe(self, request: Request, body: Message, principal: str | None, port: int) -> None:
        state, encoding = self.state, accepted_encoding(request)
        if "mesos-stream-id" in request.headers:
            raise Reply(400, "Subscribe calls should not include the 'Mesos-Stream-Id' header")
        assert UNKNOWN not in body, "unknown fields of Subscribe can abort a real master"
        stream_id = str(uuid.uuid4())
        stream = Stream(request, EVENT, encoding, {"Mesos-Stream-Id": stream_id})
        info = body["framework_info"] | ({"principal": principal} if principal else {})
        name = info.get("id", {}).get("value")
        known = state.known_frameworks().get(name)
        versions.check_framework_id(state.options, name or "")
        try:
            require("/" not in (name or ""), f"'{name}' contains invalid characters")
            check_subscription(body, self.state.options)
            require(name not in state.removed, "Framework has been removed")
            self._authorize(info)
            require(
                not known
                or known.info.get("principal") == info.get("principal")
                or state.options.is_before(1, 9),
                "Changing framework's principal is not allowed.",
            )
        except Invalid as error:
            stream.send(tagged("ERROR", {"message": str(error)}))
            return stream.end()
        framework = state.frameworks.get(name) or Framework(name or state.new_id(""), info)
        state.frameworks[framework.id] = framework
        if not known:
            framework.suppressed = set(body.get("suppressed_roles", []))
        if name and not known:
            framework.info = info
            membership.recover_framework(state, framework)
        kept = {key: framework.info[key] for key in ("user", "checkpoint") if key in framework.info}
        self._apply(framework, body, without(info, "checkpoint") | kept | {"id": {"value": framework.id}})
        state.send(framework, "ERROR", {"message": "Framework failed over"})
        membership.detach(state, framework)
        framework.stream, framework.stream_id, framework.recovered = stream, stream_id, False
        stream.on_close = lambda: membership.disconnect(state, framework)
        state.send(
            framework,
            "SUBSCRIBED",
            {
                "framework_id": {"value": framework.id},
                "master_info": master_info(state, port),
                "heartbeat_interval_seconds": float(state.options.heartbeat_seconds),
            },
        )
        stream.beat(state.options.heartbeat_seconds)
        state.publish(
            "FRAMEWORK_UPDATED" if name else "FRAMEWORK_ADDED",
            {"framework": describe_framework(state, framework)},
        )
        tasks.resend_soon(state, framework)

    def _update(self, framework: Framework, body: Message) -> Reply:
        info, old = body["framework_info"], framework.info
        prefix, status = "'UpdateFramework' call is not valid: ", 400
        try:
            check_subscription(body, self.state.options)
            prefix = "FrameworkInfo update is not valid: "
            require(
                info.get("principal") == old.get("principal"),
                "Changing framework's principal is not allowed.",
            )
            for key in "user", "checkpoint":
                require(
                    info.get(key, False) == old.get(key, False),
                    f"Updating 'FrameworkInfo.{key}' is "
                    f"unsupported; attempted to update from '{old.get(key)}' to '{info.get(key)}'",
                )
            prefix, status = "", 403
            self._authorize(info)
        except Invalid as error:
            return Reply(status, prefix + str(error))
        self._apply(framework, body, info)
        self.state.publish("FRAMEWORK_UPDATED", {"framework": describe_framework(self.state, framework)})
        return Reply(200)

    def _apply(self, framework: Framework, body: Message, info: Message) -> None:
        suppressed = set(body.get("suppressed_roles", []))
        dropped = set(framework.roles) - set(roles_of(info))
        versions.check_role_change(self.state, framework, set(roles_of(info)), suppressed)
        # Before 1.9 a role that is no longer suppressed keeps its filters.
        woken = set() if self.state.options.is_before(1, 9) else framework.suppressed - suppressed
        self.allocator.revive(framework, woken | dropped)
        framework.info, framework.suppressed = info, suppressed
        framework.constraints = body.get("offer_constraints", {})
        for offer in self.state.offers_of(framework):
            if offer.role in dropped:
                self.state.withdraw(offer, rescind=True)

    def _act(self, framework: Framework, kind: str, body: Message) -> None:
        state, filters = self.state, body.get("filters", {})
        match kind:
            case "ACCEPT":
                operations.accept(state, self.allocator, framework, body)
            case "DECLINE":  # of any framework's offer
                for entry in body.get("offer_ids", []):
                    if offer := state.offers.get(entry["value"]):
                        state.withdraw(offer)
                        self.allocator.refuse(offer, offer.resources, filters)
            case "ACCEPT_INVERSE_OFFERS" | "DECLINE_INVERSE_OFFERS":
                names = [entry["value"] for entry in body.get("inverse_offer_ids", [])]
                self.allocator.answer_inverse_offers(names, filters)
            case "REVIVE" | "SUPPRESS" if set(body.get("roles", [])) <= set(framework.roles):
                roles = set(body.get("roles", framework.roles))
                if kind == "REVIVE":
                    self.allocator.revive(framework, roles)
                    if state.options.is_before(1, 9):  # those of the other roles go too
                        framework.filters.clear()
                else:
                    framework.suppressed |= roles
            case "KILL":
                tasks.kill(state, framework, body)
            case "SHUTDOWN" if body["agent_id"]["value"] in state.agents:
                tasks.shut_down(
                    state, framework, state.agents[body["agent_id"]["value"]], body["executor_id"]["value"]
                )
            case "ACKNOWLEDGE":
                tasks.acknowledge(state, framework, body)
            case "RECONCILE":
                tasks.reconcile(state, framework, body.get("tasks", []))
            case "ACKNOWLEDGE_OPERATION_STATUS":
                framework.operations.pop(body["operation_id"]["value"], None)
            case "RECONCILE_OPERATIONS":
                for name in [
                    o["operation_id"]["value"] for o in body.get("operations", [])
                ] or framework.operations:
                    status = framework.operations.get(
                        name,
                        {
                            "operation_id": {"value": name},
                            "state": "OPERATION_UNKNOWN",
                            "message": "Reconciliation: Operation is unknown",
                        },
                    )
                    state.send(framework, "UPDATE_OPERATION_STATUS", {"status": without(status, "uuid")})
            case "MESSAGE":  # a running executor echoes it
                agent = state.agents.get(body["agent_id"]["value"])
                if agent and (framework.id, body["executor_id"]["value"]) in agent.executors:
                    state.send(framework, "MESSAGE", body)
            case "TEARDOWN":
                membership.remove_framework(state, framework)
