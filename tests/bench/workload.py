"""What the master and the frameworks send, the policy between them, and what must come of it."""

import json
from collections import Counter
from pathlib import Path

from lab import JSON, Message, amounts, labels, resources, tagged
from sim import codec
from sim.codec import CALL, EVENT
from sim.resources import refined
from sim.state import OPERATOR_EVENT, domain

# Five offers declined or used for each task, with its three acknowledgements, a kill and a reconciliation.
MIX = "decline accept acknowledge decline acknowledge reconcile decline kill acknowledge decline".split()
FIT_SHARE = 7 / 8  # of the agents, as tools/master.cpp makes them
ASKED_ROLE, PARENT_ROLE, REAL_ROLE = "dev", "prod", "prod/analytics"
DRIVER_MESSAGE = "a message for a driver"
IMAGE = "registry.example.com/worker:1.4"

# The tools fill in a serial number for each @X@X@X@X.
_MASTER = "bf22f9d2-9df1-4b54-8f12-0362391004fc"
_FRAMEWORK, _OFFER, _AGENT = ({"value": f"{_MASTER}-{x}{4 * ('@' + x)}"} for x in "FOS")
_TASK = {"value": "worker.7bdde24d-d38e-418b-T@T@T@T@T"}
_HOST = "node-S@S@S@S@S.example.com"
# Under a limit the proxy keeps to a filter, and this master offers an agent again within a moment.
_FILTER = {"refuse_seconds": 0.002}
_UUID = "s/nAsAjOQGGu68D5E7yW1A=="
_SCALARS = f"cpus({REAL_ROLE}):2;mem({PARENT_ROLE}):8192;cpus:14;mem:57344;disk:400000"
_TOTAL = _SCALARS + ";ports:[31000-32000]"
# As many ports, on an agent whose tasks have taken ten at random, as Marathon's do.
_SCATTERED = _SCALARS + ";ports:[" + ",".join(f"{31000 + 92 * n}-{31090 + 92 * n}" for n in range(11)) + "]"
_BASELINE = Path(__file__).parents[2] / "deploy/examples/baseline.yaml"
_LIMIT = "\n  - {name: shares, limits: {per_framework: {cpus: 100000000}}}"
_REST = {"disk": 400000, "ports": 1001}


def guards() -> str:
    """The example's baseline guard, and a limit that is never reached."""
    # The example ends with an audited guard, below a comment of its own.
    return _BASELINE.read_text().rpartition("\n\n  #")[0] + _LIMIT


def policy(rules: int = 1, guarded: bool = False) -> str:
    """Role, constraints and container in each rule; redaction is always on. A power of ten of rules share
    out the frameworks by the last digits of their names, and the lowest numbers match last."""
    digits = len(str(rules)) - 1
    return f"{guards() if guarded else ''}\nrules:\n" + "".join(
        f"""
  - name: team-{number}
    match: {{name: "bench-*{f'{number:0{digits}}' if digits else ''}"}}
    role: {REAL_ROLE}
    constraints:
      - appclass == batch
      - rack in (r1, r2, r{number + 3})
      - generation >= 3
    container: {{containerizer: mesos, allowed_images: ["registry.example.com/*"]}}
"""
        for number in reversed(range(rules))
    )


def _allocated(text: str, role: str) -> list[Message]:
    return [refined(resource) | {"allocation_info": {"role": role}} for resource in resources(text)]


def _attributes(appclass: str) -> list[Message]:
    texts = {"rack": "r2", "os": "debian-12", "appclass": appclass}
    return [
        *({"name": name, "type": "TEXT", "text": {"value": value}} for name, value in texts.items()),
        {"name": "generation", "type": "SCALAR", "scalar": {"value": 4.0}},
    ]


def _offer(appclass: str, marathon: bool) -> Message:
    address = {"hostname": _HOST, "ip": "192.0.2.17", "port": 5051}
    return {
        "id": _OFFER,
        "framework_id": _FRAMEWORK,
        "agent_id": _AGENT,
        "hostname": _HOST,
        "url": {"scheme": "http", "address": address, "path": "/slave(1)"},
        "domain": domain("west", "west-a"),
        "resources": _allocated(_SCATTERED if marathon else _TOTAL, REAL_ROLE),
        "attributes": _attributes(appclass),
        "allocation_info": {"role": REAL_ROLE},
    }


def _agent(appclass: str) -> Message:
    total = [refined(resource) for resource in resources(_TOTAL)]
    info = {"hostname": _HOST, "port": 5051, "id": _AGENT, "domain": domain("west", "west-a")}
    return {
        "agent_info": info | {"resources": total, "attributes": _attributes(appclass)},
        "active": True,
        "version": "1.11.0",
        "pid": "slave(1)@192.0.2.17:5051",
        "total_resources": total,
        "allocated_resources": _allocated("cpus:3;mem:4096", REAL_ROLE),
    }


def _status(state: str) -> Message:
    return {
        "task_id": _TASK,
        "state": state,
        "source": "SOURCE_EXECUTOR",
        "agent_id": _AGENT,
        "executor_id": _TASK,
        "timestamp": 1798730933.25,
        "uuid": _UUID,
    }


def _as_marathon_launches(task: Message) -> Message:
    """What Marathon adds to the task of an app with a port, a health check and an artifact."""
    own = {"ID": "/shop/worker", "VERSION": "2026-01-05T09:30:00.000Z", "DOCKER_IMAGE": IMAGE}
    own |= {f"RESOURCE_{name}": "1.0" for name in ("CPUS", "MEM", "DISK", "GPUS")}
    own |= {"LABELS": "TEAM", "LABEL_TEAM": "analytics", "ENFORCE_GROUP_ROLE": "FALSE"}
    variables = {f"MARATHON_APP_{name}": value for name, value in own.items()}
    variables |= dict.fromkeys(("PORT", "PORT0", "PORTS", "PORT_10000", "PORT_HTTP"), "31000")
    variables |= {"HOST": _HOST, "MESOS_TASK_ID": _TASK["value"], "JAVA_OPTS": "-Xmx3g -XX:+UseG1GC"}
    port = {"number": 31000, "name": "http", "protocol": "tcp", "labels": labels(**{"network-scope": "host"})}
    times = {f"{name}_seconds": 15.0 for name in ("delay", "interval", "timeout", "grace_period")}
    command = {
        "uris": [{"value": "https://files.example.com/worker.tgz", "extract": True, "cache": False}],
        "environment": {"variables": [{"name": name, "value": value} for name, value in variables.items()]},
    }
    return task | {
        "command": task["command"] | command,
        "discovery": {"visibility": "FRAMEWORK", "name": "worker.shop", "ports": {"ports": [port]}},
        "health_check": times | {"type": "HTTP", "http": {"scheme": "http", "port": 31000, "path": "/up"}},
        "kill_policy": {"grace_period": {"nanoseconds": 30 * 10**9}},
    }


def _calls(marathon: bool) -> dict[str, Message]:
    task = {
        "name": "worker",
        "task_id": _TASK,
        "agent_id": _AGENT,
        "resources": _allocated(f"cpus({ASKED_ROLE}):2;cpus:1;mem:4096;ports:[31000-31000]", ASKED_ROLE),
        "command": {
            "value": "exec worker --queue jobs",
            "environment": {"variables": [{"name": "PORT", "value": "31000"}]},
        },
        "container": {"type": "DOCKER", "docker": {"image": IMAGE, "network": "HOST"}},
        "labels": labels(team="analytics"),
    }
    launch = tagged("LAUNCH", {"task_infos": [_as_marathon_launches(task) if marathon else task]})
    which = {"task_id": _TASK, "agent_id": _AGENT}
    bodies: dict[str, Message] = {
        "accept": {"offer_ids": [_OFFER], "operations": [launch], "filters": {"refuse_seconds": 1.0}},
        "decline": {"offer_ids": [_OFFER], "filters": _FILTER},
        "acknowledge": which | {"uuid": _UUID},
        "kill": which,
        "reconcile": {"tasks": [which]},
    }
    info = {
        "user": "worker",
        "name": "bench-F@F@F@F@F",
        "roles": [ASKED_ROLE],
        "capabilities": [{"type": "MULTI_ROLE"}, {"type": "RESERVATION_REFINEMENT"}],
    }
    caller: Message = {"framework_id": _FRAMEWORK}
    return {
        "subscribe": tagged("SUBSCRIBE", {"framework_info": info}),
        "teardown": caller | {"type": "TEARDOWN"},
        **{name: caller | tagged(name.upper(), body) for name, body in bodies.items()},
    }


def _events() -> dict[str, Message]:
    master = {"id": _MASTER, "ip": 16777343, "port": 5050, "version": "1.11.0"}
    subscribed = {"framework_id": _FRAMEWORK, "heartbeat_interval_seconds": 15.0, "master_info": master}
    return {"subscribed": tagged("SUBSCRIBED", subscribed), "heartbeat": {"type": "HEARTBEAT"}} | {
        name: tagged("UPDATE", {"status": _status(f"TASK_{name.upper()}")})
        for name in ("starting", "running", "finished")
    }


def _operator_events() -> dict[str, Message]:
    task: Message = {"name": "worker", "task_id": _TASK, "framework_id": _FRAMEWORK, "agent_id": _AGENT}
    task |= {"state": "TASK_STAGING", "resources": _allocated("cpus:3;mem:4096", REAL_ROLE)}
    return {
        "operator_heartbeat": {"type": "HEARTBEAT"},
        "task_added": tagged("TASK_ADDED", {"task": task}),
    } | {
        state.lower(): tagged(
            "TASK_UPDATED", {"framework_id": _FRAMEWORK, "status": _status(state), "state": state}
        )
        for state in ("TASK_RUNNING", "TASK_FINISHED")
    }


def templates(encoding: str, marathon: bool, driver_port: int) -> dict[str, bytes]:
    """For the tools, by name. They are written with Mesos's whole schema, and none of the proxy's code."""

    def item(kind: str, message: Message) -> bytes:
        data = codec.encode(f"mesos.v1.{kind}", message, encoding)
        return b"," + data if encoding == JSON else codec.delimited(1, data)

    def around(name: str, kind: str, start: Message, field: int, items: str) -> dict[str, bytes]:
        data = codec.encode(kind, start | {"type": name.upper()}, encoding)
        if encoding == JSON:
            return {f"{name}_start": data[:-1] + f',"{name}":{{"{items}":['.encode(), f"{name}_end": b"]}}"}
        return {f"{name}_start": data + codec.delimited(field, b"")[:1], f"{name}_end": b""}

    filters = codec.encode("mesos.v1.Filters", _FILTER, encoding)
    driver = f"scheduler-@F@F@F@F@127.0.0.1:{driver_port}"
    agent = "mesos.v1.master.Response.GetAgents.Agent"
    return {
        **{name: codec.encode(CALL, call, encoding) for name, call in _calls(marathon).items()},
        **{name: codec.encode(EVENT, event, encoding) for name, event in _events().items()},
        **{name: codec.to_protobuf(OPERATOR_EVENT, event) for name, event in _operator_events().items()},
        **around("offers", EVENT, {}, 3, "offers"),
        **around("decline", CALL, {"framework_id": _FRAMEWORK}, 5, "offer_ids"),
        "offer": item("Offer", _offer("batch", marathon)),
        "unfit_offer": item("Offer", _offer("web", marathon)),
        "decline_filter": b"" if encoding == JSON else codec.delimited(2, filters),
        "decline_end": b'],"filters":%b}}' % filters if encoding == JSON else b"",
        "declined_id": item("OfferID", _OFFER),
        "agent": codec.to_protobuf(agent, _agent("batch")),
        "unfit_agent": codec.to_protobuf(agent, _agent("web")),
        "request_head": (
            "POST /api/v1/scheduler HTTP/1.1\r\nHost: 127.0.0.1\r\nUser-Agent: bench\r\n"
            f"Content-Type: {encoding}\r\nAccept: {encoding}\r\n"
        ).encode(),
        "driver_head": (
            f"POST /master/mesos.scheduler.Call HTTP/1.1\r\nUser-Agent: libprocess/{driver}\r\n"
            f"Libprocess-From: {driver}\r\nConnection: Keep-Alive\r\nHost: \r\n"
            "Transfer-Encoding: chunked\r\n\r\n"
        ).encode(),
        "stream_head": (
            f"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nContent-Type: {encoding}\r\n"
            "Mesos-Stream-Id: c20793be-78fe-4501-82fc-edc3@F@F@F@F\r\n\r\n"
        ).encode(),
    }


def offers_event(encoding: str, size: int, marathon: bool = False) -> bytes:
    """As the master sends it, but for the serial numbers."""
    offers = [_offer("batch" if index % 8 < 8 * FIT_SHARE else "web", marathon) for index in range(size)]
    return codec.encode(EVENT, tagged("OFFERS", {"offers": offers}), encoding)


def _check_offer(offer: Message, governed: bool) -> None:
    if governed:
        assert amounts(offer) == {f"cpus({ASKED_ROLE})": 2, "cpus": 14, "mem": 65536} | _REST, offer
        assert PARENT_ROLE not in json.dumps(offer) and len(offer["resources"]) == 5, offer
        assert offer["attributes"] == _attributes("batch"), offer
    assert offer["allocation_info"] == {"role": ASKED_ROLE if governed else REAL_ROLE}, offer
    assert offer["url"]["path"] == "/slave(1)", offer


def _check_task(task: Message, governed: bool) -> None:
    if governed:
        bound = {f"cpus({REAL_ROLE})": 2, "cpus": 1, f"mem({PARENT_ROLE})": 4096, "ports": 1}
        assert amounts(task) == bound, task
        assert task["container"]["mesos"]["image"]["docker"]["name"] == IMAGE, task
    assert task["container"]["type"] == ("MESOS" if governed else "DOCKER"), task
    roles = {resource["allocation_info"]["role"] for resource in task["resources"]}
    assert roles == {REAL_ROLE if governed else ASKED_ROLE}, task


def _decoded(kind: str, data: bytes, encoding: str) -> Message:
    if kind != DRIVER_MESSAGE:
        return codec.decode(kind, data, encoding)
    if f"{_MASTER}-O".encode() not in data:  # the load source takes only offers and its registration
        return {"type": "SUBSCRIBED"}
    return tagged("OFFERS", codec.decode("mesos.internal.ResourceOffersMessage", data, encoding))


def check(samples: Path, kind: str, encoding: str, governed: bool) -> Counter[str]:
    """Checks a tool's samples of calls or events. Counts messages by type, and `offers` shown or returned."""
    counts: Counter[str] = Counter()
    for sample in samples.iterdir():
        count = int(sample.name.partition("-")[2])
        message = _decoded(kind, sample.read_bytes(), encoding)
        body = message.get(message["type"].lower(), {})
        counts[message["type"]] += count
        counts["offers"] += count * len(body.get("offers", body.get("offer_ids", [])))
        for offer in body.get("offers", []):
            _check_offer(offer, governed)
        for operation in body.get("operations", []):
            (task,) = operation["launch"]["task_infos"]
            _check_task(task, governed)
        if "framework_info" in body:
            assert body["framework_info"]["roles"] == [REAL_ROLE if governed else ASKED_ROLE], body
        if "status" in body:
            assert body["status"]["source"] == "SOURCE_EXECUTOR", f"a launch was refused: {body}"
    return counts
