"""What a master knows."""

import asyncio
import itertools
import os
import time
import uuid
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Callable

from .codec import Message, b64
from .resources import Resources, total
from .server import Stream

TERMINAL = {
    f"TASK_{name}" for name in "FINISHED FAILED KILLED ERROR LOST DROPPED GONE GONE_BY_OPERATOR".split()
}
OPERATOR_EVENT = "mesos.v1.master.Event"


def new_uuid() -> str:
    return b64(uuid.uuid4().bytes)


def domain(region: str, zone: str) -> Message:
    return {"fault_domain": {"region": {"name": region}, "zone": {"name": zone}}}


def tagged(kind: str, body: Message) -> Message:
    """A call, event, response or operation: its type, and the body under the type's name."""
    return {"type": kind, kind.lower(): body}


@dataclass
class Options:
    """The master's flags."""

    credentials: dict[str, str] = field(default_factory=dict)  # if any, frameworks must authenticate
    operator_credentials: dict[str, str] = field(default_factory=dict)  # the same for /api/v1 and /state
    role_acls: dict[str, list[str]] = field(default_factory=dict)  # the only roles of these principals
    allocation_interval: float = 0.05
    offer_timeout: float = 0
    rate_limits: str = ""  # the simulator only reports them
    sorter: str = "drf"  # or "random"
    region: str = "home"
    completed_tasks: int = 1000  # how many it remembers of each framework
    # For a test that calls `fail_over` or `partition_agent`. A real master then keeps its registry on disk,
    # and it and its agents give each other up after 3 seconds.
    outages: bool = False
    hides_tasks: bool = False  # its ACLs let no operator view tasks
    switch_user: bool = False  # real agents, which must then be root, run each task as its user
    # What the simulator plays; see versions.py. A real cluster puts its own here.
    version: str = os.environ.get("MESOS_VERSION", "1.12.0")
    # The rest is for the simulator only.
    heartbeat_seconds: float = 15
    resend_seconds: float = 10  # for updates that are not acknowledged
    regex_program_size: int = 100
    seed: int = 1

    def is_before(self, *release: int) -> bool:
        return tuple(map(int, self.version.partition("-")[0].split("."))) < release


@dataclass(eq=False)
class Agent:
    id: str
    info: Message
    total: Resources
    containerizers: str
    status: str = "active"  # or "recovered" (not yet back after a failover), "unreachable", "gone"
    awaited: bool = False  # listed under recovered_agents, where marking it gone leaves it
    unavailability: Message | None = None
    tasks: list["Task"] = field(default_factory=list)
    offers: dict[str, "Offer"] = field(default_factory=dict)
    # By framework id and executor id.
    executors: dict[tuple[str, str], Message] = field(default_factory=dict)

    def used(self) -> Resources:
        return total(
            [
                *(task.resources for task in self.tasks if task.state not in TERMINAL),
                *(Resources(info.get("resources", [])) for info in self.executors.values()),
            ]
        )

    def offered(self) -> Resources:
        return total(offer.resources for offer in self.offers.values())

    def free(self) -> Resources:
        return self.total - (self.used().where(lambda r: "shared" not in r) + self.offered()).unallocated()


@dataclass(eq=False)
class Framework:
    id: str
    info: Message
    stream: Stream | None = None
    stream_id: str = ""
    recovered: bool = False  # it has not subscribed to this leader
    forgotten: bool = False  # nor has an agent told this leader of it
    suppressed: set[str] = field(default_factory=set)
    constraints: Message = field(default_factory=dict)
    # What was refused, by role and agent id.
    filters: dict[tuple[str, str], list[Resources]] = field(default_factory=dict)
    # The inverse offer of each agent in maintenance; "" while one is refused.
    inverse_offers: dict[str, str] = field(default_factory=dict)
    tasks: dict[str, "Task"] = field(default_factory=dict)
    completed: list["Task"] = field(default_factory=list)
    operations: dict[str, Message] = field(default_factory=dict)  # statuses not yet acknowledged
    timer: asyncio.TimerHandle | None = None

    def can(self, capability: str) -> bool:
        return can(self.info, capability)

    @property
    def roles(self) -> list[str]:
        return roles_of(self.info)


def can(info: Message, capability: str) -> bool:
    return any(entry.get("type") == capability for entry in info.get("capabilities", []))


def roles_of(info: Message) -> list[str]:
    return list(info.get("roles", [])) if can(info, "MULTI_ROLE") else [info.get("role", "*")]


@dataclass(eq=False)
class Offer:
    id: str
    framework: Framework
    agent: Agent
    role: str
    resources: Resources


@dataclass(eq=False)
class Task:
    info: Message
    framework: Framework
    agent: Agent
    resources: Resources
    executor_id: str  # empty for a command task
    state: str = "TASK_STAGING"
    unreachable: bool = False  # listed as such; a new leader knows nothing of it
    doomed: bool = False  # a 1.4 leader has it as completed, and ends it when its agent returns
    statuses: list[Message] = field(default_factory=list)
    unacknowledged: deque[Message] = field(default_factory=deque)
    forwarded: str = ""  # the state of the agent's last update that the master sent on
    resend: asyncio.TimerHandle | None = None

    @property
    def known(self) -> bool:
        """Whether the master lists it."""
        return self.agent.status == "active" or self.unreachable

    @property
    def id(self) -> str:
        return str(self.info["task_id"]["value"])


class State:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.id = str(uuid.uuid4())
        self.agents: dict[str, Agent] = {}
        self.frameworks: dict[str, Framework] = {}
        self.removed: dict[str, Framework] = {}
        self.offers: dict[str, Offer] = {}
        self.quotas: dict[str, Message] = {}
        self.subscribers: list[Stream] = []
        self.subscribers_wait = False  # their snapshots and events are held back
        self.rewrite_event: Callable[[Message], Message] = lambda event: event
        self.changed: Callable[[], None] = lambda: None  # asks for an allocation round
        self._counters = {kind: itertools.count() for kind in ("", "O", "S")}

    def new_id(self, kind: str) -> str:
        number = next(self._counters[kind])
        return f"{self.id}-{kind}{number}" if kind else f"{self.id}-{number:04}"

    def later(self, seconds: float, action: Callable[..., None], *arguments: Any) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(seconds, action, *arguments)

    def send(self, framework: Framework, kind: str, body: Message) -> None:
        if framework.stream:
            framework.stream.send(self.rewrite_event(tagged(kind, body)))

    def publish(self, kind: str, body: Message) -> None:
        if self.options.hides_tasks and kind.startswith("TASK_"):
            return
        for stream in self.subscribers:
            stream.send(tagged(kind, body))

    def report(self, framework: Framework, task: Message, state: str, reason: str, message: str) -> None:
        """An update made by the master, which is neither acknowledged nor resent."""
        status = {key: task[key] for key in ("task_id", "agent_id") if key in task}
        self.send(
            framework,
            "UPDATE",
            {
                "status": status
                | {
                    "state": state_for(framework, state),
                    "message": message,
                    "source": "SOURCE_MASTER",
                    "reason": reason,
                    "timestamp": time.time(),
                }
            },
        )

    def withdraw(self, offer: Offer, rescind: bool = False) -> None:
        if self.offers.pop(offer.id, None):
            del offer.agent.offers[offer.id]
            if rescind:
                self.send(offer.framework, "RESCIND", {"offer_id": {"value": offer.id}})
            self.changed()

    def offers_of(self, framework: Framework) -> list[Offer]:
        return [offer for offer in self.offers.values() if offer.framework is framework]

    def known_frameworks(self) -> dict[str, Framework]:
        return {name: framework for name, framework in self.frameworks.items() if not framework.forgotten}

    def active_agents(self) -> list[Agent]:
        return [agent for agent in self.agents.values() if agent.status == "active"]


def state_for(framework: Framework, state: str) -> str:
    """Frameworks without PARTITION_AWARE know the newer states as TASK_LOST."""
    newer = ("TASK_DROPPED", "TASK_GONE", "TASK_GONE_BY_OPERATOR", "TASK_UNREACHABLE", "TASK_UNKNOWN")
    return "TASK_LOST" if state in newer and not framework.can("PARTITION_AWARE") else state
