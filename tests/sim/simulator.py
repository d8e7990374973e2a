"""The simulated masters, run on a thread of their own. Every method is for other threads."""

import asyncio
import json
import ssl
import threading
import traceback
from dataclasses import dataclass
from typing import Any, Callable, Coroutine, TypeVar
from urllib.parse import unquote

from . import membership, operator_api, reports, tasks
from .allocator import Allocator
from .api import authenticate, read_call
from .codec import CALL, JSON, Message
from .resources import checked, parse_attributes, parse_resources
from .scheduler_api import SchedulerApi
from .server import Reply, Request, Server, Stream
from .state import Agent, Framework, Options, State, Task, domain

T = TypeVar("T")


@dataclass
class Received:
    """A request that reached a master."""

    request: Request
    api: str = ""  # "scheduler" or "operator", once the body has been read as a call
    call: Message | None = None


def _answer_as_agent(_: Server, request: Request) -> Reply:
    """With flags under which every guard holds."""
    flags = {"switch_user": "true", "isolation": "linux/nnp", "authenticate_http_readwrite": "true"}
    return Reply(200, json.dumps({"flags": flags})) if request.target == "/flags" else Reply(404)


class Simulator:
    def __init__(self, options: Options, masters: int = 1, tls: ssl.SSLContext | None = None) -> None:
        self.state = State(options)
        self.allocator = Allocator(self.state)
        self.received: list[Received] = []
        self.failures: list[str] = []  # what would have aborted a real master, and the simulator's own bugs
        # Sees each call first, on the simulator's thread. A Reply that it returns is sent instead.
        self.intercept: Callable[[Received], Reply | None] = lambda received: None
        self._scheduler_api = SchedulerApi(self.state, self.allocator)
        self._servers = [Server(self._route, tls) for _ in range(masters)]
        self.ports = [server.port for server in self._servers]
        self._agents_server = Server(_answer_as_agent, tls)
        self.leader: int | None = 0  # an index into `ports`
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(self._note_failure)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        for server in [*self._servers, self._agents_server]:
            self._await(server.start())

    def _note_failure(self, _: object, context: dict[str, Any]) -> None:
        if "exception" in context and not isinstance(context["exception"], (OSError, asyncio.CancelledError)):
            self.failures.append("".join(traceback.format_exception(context["exception"])))

    def _await(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def run(self, action: Callable[[], T]) -> T:
        """Runs `action` on the simulator's thread, the only one that may touch `state`."""

        async def wrapped() -> T:
            return action()

        return self._await(wrapped())

    def stop(self) -> None:
        async def wind_down() -> None:
            for server in [*self._servers, self._agents_server]:
                server.stop()
                server.answering.set()
                server.placeholder.close()
            await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)

        self._await(wind_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _route(self, server: Server, request: Request) -> Reply | None:
        self.received.append(received := Received(request))
        state, options = self.state, self.state.options
        assert "libprocess-from" not in request.headers, "a driver's message went round the policy"
        target = request.target.removeprefix("/master")
        path = target.partition("?")[0]
        name = (
            "scheduler"
            if (path + "/").startswith("/api/v1/scheduler/")
            else ("operator" if (path + "/").startswith("/api/v1/") else path.split("/")[1])
        )
        if name == "health":
            return Reply(200)
        if name == "version":
            return Reply(200, json.dumps(reports.get_version(state)["version_info"]), {"Content-Type": JSON})
        if unquote(path) == "/registrar(1)/registry":
            authenticate(request, options.operator_credentials, "readonly")
            leads = self.leader is not None and server is self._servers[self.leader]
            return Reply(200, json.dumps(reports.registry(state) if leads else {}), {"Content-Type": JSON})
        if name not in (
            "scheduler",
            "operator",
            "redirect",
            "state",
            "state-summary",
            "slaves",
            "frameworks",
        ):
            return Reply(404, "404 Not Found.")
        principal = (
            None
            if name == "redirect"
            else authenticate(
                request,
                options.credentials if name == "scheduler" else options.operator_credentials,
                {"scheduler": name, "operator": "readwrite"}.get(name, "readonly"),
            )
        )
        if self.leader is None:
            return Reply(503, "No leader elected")
        if name == "redirect" or server is not self._servers[self.leader]:
            rest = "" if name == "redirect" else "/master" + target
            return Reply(307, "", {"Location": f"//127.0.0.1:{self.ports[self.leader]}{rest}"})
        if name not in ("scheduler", "operator"):
            return Reply(
                200, json.dumps(reports.read_endpoint(state, name, server.port)), {"Content-Type": JSON}
            )
        call = read_call(request, CALL if name == "scheduler" else operator_api.OPERATOR_CALL)
        received.api, received.call = name, call
        if reply := self.intercept(received):
            return reply
        if name == "scheduler":
            return self._scheduler_api.handle(request, call, principal, server.port)
        return operator_api.handle(state, request, call, principal, server.port)

    def calls(self, kind: str, api: str = "scheduler") -> list[Message]:
        """The body of every call of this type so far."""
        return [
            r.call.get(kind.lower(), {})
            for r in list(self.received)
            if r.api == api and r.call and r.call.get("type") == kind
        ]

    def _agent(self, hostname: str) -> Agent:
        return [agent for agent in self.state.agents.values() if agent.info["hostname"] == hostname][-1]

    def _framework(self, name: str) -> Framework:
        return next(f for f in self.state.frameworks.values() if name in (f.id, f.info["name"]))

    def _task(self, task_id: str) -> Task:
        return next(f.tasks[task_id] for f in self.state.frameworks.values() if task_id in f.tasks)

    def _streams(self, framework: str | None) -> list[Stream]:
        chosen = [self._framework(framework)] if framework else self.state.frameworks.values()
        return [f.stream for f in chosen if f.stream] + ([] if framework else self.state.subscribers)

    def add_agent(
        self,
        hostname: str,
        attributes: str,
        resources: str,
        zone: str = "",
        region: str = "",
        containerizers: str = "mesos,docker",
        port: int = 0,
    ) -> str:
        """Returns its id. A test that gives a `port` answers there in the agent's place."""

        def add() -> str:
            name, held = self.state.new_id("S"), checked(parse_resources(resources))
            info = {
                "hostname": hostname,
                "port": port or self._agents_server.port,
                "id": {"value": name},
                "resources": list(held),
                "attributes": parse_attributes(attributes),
                **({"domain": domain(region or self.state.options.region, zone)} if zone else {}),
            }
            membership.admit_agent(self.state, Agent(name, info, held, containerizers))
            return name

        return self.run(add)

    def partition_agent(self, hostname: str) -> None:
        """The agent becomes unreachable, also one that a new leader has waited for. Its tasks run on."""
        self.run(lambda: membership.lose_agent(self.state, self._agent(hostname), "unreachable"))

    def return_agent(self, hostname: str) -> None:
        """After a partition, or after `elect(agents_return=False)`."""
        self.run(lambda: membership.admit_agent(self.state, self._agent(hostname)))

    def task_info(self, task_id: str) -> Message:
        """The TaskInfo of a live task, as it reached the agent."""
        return self.run(lambda: self._task(task_id).info)

    def update_task(self, task_id: str, state: str, **details: object) -> None:
        """The task's executor reports a new state; `details` are further fields of the status."""
        self.run(lambda: tasks.update(self.state, self._task(task_id), state, **details))

    def end_executor(self, hostname: str, executor_id: str) -> None:
        def end() -> None:
            agent = self._agent(hostname)
            [framework] = [self._framework(owner) for owner, name in agent.executors if name == executor_id]
            tasks.shut_down(self.state, framework, agent, executor_id)

        self.run(end)

    def send(self, framework: str, event: Message) -> None:
        """Puts any event on the stream of the framework with this name or id."""
        self.run(lambda: self._streams(framework)[0].send(event))

    def rescind_offers(self) -> None:
        def rescind() -> None:
            for offer in list(self.state.offers.values()):
                self.state.withdraw(offer, rescind=True)

        self.run(rescind)

    def cut(self, framework: str | None = None) -> None:
        """Breaks a framework's stream in mid-record; with none named, every stream, operators' too."""

        def cut() -> None:
            for stream in self._streams(framework):
                stream.cut()

        self.run(cut)

    def stall(self, stalled: bool = True) -> None:
        """The masters keep their connections, but say nothing on those now open and answer no request."""

        def stall() -> None:
            for stream in self._streams(None):
                stream.stall(stalled)
            for server in self._servers:
                (server.answering.clear if stalled else server.answering.set)()

        self.run(stall)

    def delay_operator_streams(self, delayed: bool = True) -> None:
        """Holds back snapshots and events, as a large cluster does. Other operator calls are answered."""

        def delay() -> None:
            self.state.subscribers_wait = delayed
            for stream in self.state.subscribers:
                stream.stall(delayed)

        self.run(delay)

    def kill_leader(self) -> None:
        """The leader dies. The others answer 503 until `elect`."""

        def kill() -> None:
            assert self.leader is not None
            membership.forget_leadership(self.state)
            self._servers[self.leader].stop()
            self.leader = None

        self.run(kill)

    def elect(self, index: int, agents_return: bool = True) -> None:
        """After `kill_leader`: this master leads, and is started first if it is down."""

        def lead() -> None:
            self.leader = index
            for agent in self.state.agents.values():
                if agents_return and agent.status == "recovered":
                    membership.admit_agent(self.state, agent)

        self.run(lead)
        if not self._servers[index].listener:
            self._await(self._servers[index].start())

    def fail_over(self, agents_return: bool = True) -> None:
        """Kills the leader and elects the next master; a lone master restarts."""
        successor = ((self.leader or 0) + 1) % len(self.ports)
        self.kill_leader()
        self.elect(successor, agents_return)
