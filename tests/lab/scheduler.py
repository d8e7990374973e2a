"""What frameworks of both protocols do alike. Events are kept in their v1 form."""

import getpass
import itertools
import threading
from abc import ABC, abstractmethod
from typing import Any, Callable, Iterable, Mapping, TypeVar

from sim.codec import Message
from sim.state import TERMINAL, tagged

from . import messages
from .net import PATIENCE

T = TypeVar("T")
LONG = 3600.0


def framework_info(
    name: str, roles: list[str] | None = None, capabilities: Iterable[str] = (), **fields: Any
) -> Message:
    """`roles` brings MULTI_ROLE with it. A text `id` is wrapped."""
    names = dict.fromkeys([*capabilities, *(["MULTI_ROLE"] if roles is not None else [])])
    info: Message = {
        "user": getpass.getuser(),
        "name": name,
        **fields,
        **({"roles": roles} if roles else {}),
        **({"capabilities": [{"type": capability} for capability in names]} if names else {}),
    }
    return info | ({"id": {"value": info["id"]}} if isinstance(info.get("id"), str) else {})


class Scheduler(ABC):
    def __init__(self, info: Message) -> None:
        self.info = info
        self.events: list[Message] = []
        self.offers: dict[str, Message] = {}  # those held now, by id
        self.acknowledging = True
        self.connected = False
        self.master_info: Message = {}
        self.changed = threading.Condition()
        self.reading = threading.Event()  # clear it to stop reading
        self.reading.set()
        self._statuses: dict[str, list[Message]] = {}
        self._markers = itertools.count()

    @abstractmethod
    def send(self, kind: str, **body: Any) -> None:
        """A call that must be accepted."""

    @abstractmethod
    def close(self) -> None:
        """Goes away without a word."""

    @property
    def id(self) -> str:
        return str(self.info["id"]["value"])

    def _receive(self, event: Message) -> None:
        kind = event.get("type", "")
        body = event.get(kind.lower(), {})
        if kind == "UPDATE" and "uuid" in body["status"] and self.acknowledging:
            try:
                self.acknowledge(body["status"])
            except (OSError, AssertionError):
                pass  # the agent sends it again
        with self.changed:
            self.events.append(event)
            if kind == "SUBSCRIBED":
                self.info = self.info | {"id": body["framework_id"]}
                self.connected, self.master_info = True, body.get("master_info", {})
            elif kind == "OFFERS":
                self.offers |= {offer["id"]["value"]: offer for offer in body.get("offers", [])}
            elif kind == "UPDATE":
                self._statuses.setdefault(body["status"]["task_id"]["value"], []).append(body["status"])
            elif kind == "RESCIND":
                self.offers.pop(body["offer_id"]["value"], None)
            self.changed.notify_all()

    def _disconnected(self) -> None:
        with self.changed:
            self.connected = False
            self.changed.notify_all()

    def wait(self, what: str, probe: Callable[[], T | None]) -> T:
        """Asks after each event until the answer is true, and returns it."""
        with self.changed:
            answer = self.changed.wait_for(probe, PATIENCE)
        if not answer:
            print(f"The last events of {self.info['name']}:", *self.events[-10:], sep="\n")
            raise AssertionError(f"{self.info['name']} timed out waiting for {what}")
        return answer

    def seen(self, kind: str) -> list[Message]:
        """The body of every event of this type so far."""
        return [event.get(kind.lower(), {}) for event in list(self.events) if event.get("type") == kind]

    def event(self, kind: str, count: int = 1) -> Message:
        """Waits for the `count`th event of this type, and returns its body."""
        return self.wait(f"{kind} number {count}", lambda: self.seen(kind)[count - 1 :])[0]

    def offer(self, hostname: str = "", where: Callable[[Message], object] = bool) -> Message:
        """Waits until it holds such an offer."""
        return self.wait(
            f"an offer {hostname}",
            lambda: next(
                (
                    offer
                    for offer in self.offers.values()
                    if hostname in ("", offer["hostname"]) and where(offer)
                ),
                None,
            ),
        )

    def holds(self, expected: Mapping[str, float], hostname: str = "") -> list[Message]:
        """Waits until its offers add up to these `amounts`, and returns them."""

        def found() -> list[Message] | None:
            offers = [offer for offer in self.offers.values() if hostname in ("", offer["hostname"])]
            return (
                offers if messages.amounts([r for o in offers for r in o["resources"]]) == expected else None
            )

        return self.wait(f"offers of {expected}", found)

    def hosts(self) -> set[str]:
        """The agents of which it holds offers."""
        return {offer["hostname"] for offer in list(self.offers.values())}

    def hosts_ever(self) -> set[str]:
        return {offer["hostname"] for body in self.seen("OFFERS") for offer in body.get("offers", [])}

    def statuses(self, task_id: str) -> list[Message]:
        return list(self._statuses.get(task_id, []))

    def status(self, task_id: str, state: str = "TASK_RUNNING") -> Message:
        """Waits for this state; fails at once if the task ends in another."""

        def found() -> Message | None:
            statuses = self.statuses(task_id)
            return next((s for s in statuses if s["state"] == state), None) or next(
                (s for s in statuses if s["state"] in TERMINAL), None
            )

        status = self.wait(f"{task_id} to be {state}", found)
        assert status["state"] == state, f"expected {state}: {status}"
        return status

    def ping(self) -> Callable[[], bool]:
        """Reconciles a task that does not exist; returns the test for the master's answer."""
        marker = f"marker-{next(self._markers)}"
        self.send("RECONCILE", tasks=[{"task_id": {"value": marker}, "agent_id": {"value": marker}}])
        return lambda: marker in self._statuses

    def sync(self) -> None:
        """A round trip: the master has had every earlier call, and all that it sent before has arrived."""
        self.wait("the answer to a reconciliation", self.ping())

    def _use(self, offers: Message | list[Message]) -> list[Message]:
        ids = [offer["id"] for offer in (offers if isinstance(offers, list) else [offers])]
        with self.changed:
            for entry in ids:
                self.offers.pop(entry["value"], None)
        return ids

    def accept(self, offers: Message | list[Message], *operations: Message, refuse: float = 0) -> None:
        self.send(
            "ACCEPT",
            offer_ids=self._use(offers),
            operations=list(operations),
            filters={"refuse_seconds": refuse},
        )

    def decline(self, offers: Message | list[Message], refuse: float = LONG) -> None:
        self.send("DECLINE", offer_ids=self._use(offers), filters={"refuse_seconds": refuse})

    def launch(self, offers: Message | list[Message], *tasks: Message, refuse: float = 0) -> None:
        self.accept(offers, tagged("LAUNCH", {"task_infos": list(tasks)}), refuse=refuse)

    def run(
        self,
        task_id: str,
        needs: str | list[Message] = messages.SMALL,
        hostname: str = "",
        refuse: float = 0,
        **fields: Any,
    ) -> Message:
        """Launches a task on an offer, waits until it runs, and returns that status."""
        offer = self.offer(hostname)
        self.launch(offer, messages.task(offer, task_id, needs, **fields), refuse=refuse)
        return self.status(task_id)

    def refused(self, task_id: str, state: str = "TASK_ERROR") -> str:
        """Waits for the update that refuses a launch, and returns its text."""
        status = self.status(task_id, state)
        assert "uuid" not in status and "agent_id" in status, status
        return str(status["message"])

    def kill(self, task_id: str) -> None:
        """Waits until it is killed."""
        self.send("KILL", task_id={"value": task_id})
        self.status(task_id, "TASK_KILLED")

    def acknowledge(self, status: Message) -> None:
        self.send("ACKNOWLEDGE", **{key: status[key] for key in ("agent_id", "task_id", "uuid")})
