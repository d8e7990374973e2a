"""The rows about work that grows with the cluster, the policy or one message. Each runs at the usual size and
at ten times that, and gives the longest that any framework would have waited."""

import gzip
import math
import socket
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator

from lab import JSON, Proxy, eventually
from lab.framework import PATH
from sim.resources import parse_resources

from .figures import Figure, Settings
from .large_cluster import LargeMaster, QuietFramework, agent_id, post
from .memory import MIB
from .rig import LOAD_CORE, Process, Reply, Tool

LEAST_STALL = 0.05  # a shorter one counts as this
LEAST_CPU = 0.05
LONG_PATIENCE = 120
# Every policy here also reclaims, claims an agent, since none has a CPU free, and keeps accounts by a label.
ALWAYS = """
guards: [{name: shares, limits: {total: {cpus: 100000000}, reclaim: {among: framework, after: 2m}}}]
reservations: [{name: training, role: r0, each: {cpus: 16}}]
accounting: {labels: [team]}
"""


class Scene:
    """A proxy before a LargeMaster, and what each piece of work has cost it."""

    def __init__(self, cleanup: ExitStack, scale: float) -> None:
        self._cleanup, self._scale = cleanup, scale
        self.costs: dict[str, Reply] = {}

    def sized(self, usual: int) -> int:
        return max(2, round(usual * self._scale))

    def start(self, policy: str, agents: int, first: str = "", **cluster: Any) -> None:
        """`first` names the first snapshot, if it is to be measured."""
        cleanup = self._cleanup
        self.master = LargeMaster(cleanup, agents, **cluster)
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self.proxy = Proxy(cleanup, folder / "proxy", self.master.address, policy + ALWAYS).start()
        assert self.proxy.process
        self.process = Process(self.proxy.process.pid)
        meter = Path(__file__).with_name("stall_meter.py")
        self._meter = Tool(cleanup, LOAD_CORE, sys.executable, meter, self.process.pid, self.proxy.admin_port)
        with self.measuring(first):
            self.master.gives_snapshots.set()
            self.await_log("the cluster view is known")
        self.wait("the claim", lambda: self.proxy.series("claimed_agents", rule="training") == [1])

    def write_policy(self, policy: str) -> None:
        self.proxy.write_policy(policy + ALWAYS)

    def framework(self, name: str, **info: object) -> QuietFramework:
        return QuietFramework(self._cleanup, self.proxy.port, name, **info)

    def dial(self) -> socket.socket:
        return self._cleanup.enter_context(socket.create_connection(("127.0.0.1", self.proxy.port)))

    def wait(self, what: str, probe: Callable[[], object]) -> None:
        eventually(what, probe, LONG_PATIENCE)

    def await_log(self, text: str, times: int = 1) -> None:
        self.wait(f"'{text}' in the log", lambda: self.proxy.log().count(text) >= times)

    def await_eligible(self, rule: str, agents: int) -> None:
        self.wait("eligible_agents", lambda: self.proxy.series("eligible_agents", rule=rule) == [agents])

    @contextmanager
    def measuring(self, work: str, polls: float = 0) -> Iterator[None]:
        """The master answers only so many polls meanwhile. They come every few seconds whatever the work, so
        ten times the work would meet ten times the polls, each ten times as large."""
        self.master.polls_left = 0
        self.process.rest(busy_share=0.2, patience=LONG_PATIENCE)
        self._meter.ask("worst")
        before = self.process.cpu()
        self.master.polls_left = polls
        yield
        self.process.rest(busy_share=0.2, patience=LONG_PATIENCE)
        if work:
            cpu, peak = self.process.cpu() - before, self.process.memory("VmHWM")
            self.costs[work] = {"stall": self._meter.ask("worst")["worst"], "cpu": cpu, "peak": peak}
        self.master.polls_left = math.inf


def _at_both_sizes(settings: Settings, play: Callable[[Scene], None]) -> tuple[Scene, Scene]:
    scenes = []
    for times in (1, 10):
        with ExitStack() as cleanup:
            scenes.append(Scene(cleanup, times / settings.shrink))
            play(scenes[-1])
    return scenes[0], scenes[1]


def _compared(usual: Scene, large: Scene) -> Iterator[Figure]:
    for work, cost in large.costs.items():
        beside = usual.costs[work]
        stall, usual_stall = (1000 * max(LEAST_STALL, each["stall"]) for each in (cost, beside))
        cpu, usual_cpu = (max(LEAST_CPU, each["cpu"]) for each in (cost, beside))
        yield Figure(f"{work}: worst stall", stall, "ms", usual_stall, "usual size", at_most=2)
        yield Figure(f"{work}: CPU", cpu, "s", usual_cpu, "usual size", at_most=12)
    yield Figure("- peak memory", cost["peak"] / MIB, "MiB", beside["peak"] / MIB, "usual size", at_most=12)


def stall_snapshot(settings: Settings) -> Iterator[Figure]:
    """Snapshots, a poll, a scrape and explain, at 50,000 agents and 500,000 tasks"""
    resident = []

    def play(scene: Scene) -> None:
        agents, tasks = scene.sized(5000), scene.sized(50_000)
        policy = "rules: [{name: all, limits: {per_framework: {cpus: 100}}}]"
        scene.start(policy, agents + 1, "The first snapshot", tasks=tasks)
        resident.append(scene.process.memory())
        master, proxy = scene.master, scene.proxy
        with scene.measuring("A poll of the agents, and a plan", polls=1):
            scene.wait("the poll", lambda: master.polls_left <= 0)
        with scene.measuring("A renewed snapshot"):
            master.remove_last_agent()  # which leaves the fate of its tasks in doubt
            scene.wait("a new subscription", lambda: master.operator_calls["SUBSCRIBE"] == 2)
            quotas = master.operator_calls["GET_QUOTA"]
            scene.wait("the snapshot to be taken", lambda: master.operator_calls["GET_QUOTA"] > quotas)
        with scene.measuring("A snapshot after the stream broke"):
            master.end_operator_streams()
            scene.await_log("the cluster view is known", 2)
        scene.framework("asking")
        with scene.measuring("A scrape"):
            scene.await_eligible("all", agents)
        with scene.measuring("explain"):
            explanation = proxy.admin("/api/explain?framework=asking").json()["explanations"][0]
        assert explanation["agents"] == agents, explanation
        assert sum(row["tasks"] for row in proxy.admin("/api/usage").json()["holders"]) == tasks

    yield from _compared(*_at_both_sizes(settings, play))
    yield Figure("- memory with the first snapshot taken", resident[-1] / MIB, "MiB", at_most=400)


def stall_dedicated(settings: Settings) -> Iterator[Figure]:
    """200 rules with `dedicated`, 200 frameworks and 5,000 agents"""

    def play(scene: Scene) -> None:
        teams, each = scene.sized(20), 25
        policy = "rules:\n" + "".join(
            f"- {{name: t{n}, match: {{name: job{n}}}, role: r{n}, dedicated: [team == t{n:04}]}}\n"
            for n in range(teams)
        )
        scene.start(policy, teams * each, teams=teams)
        with scene.measuring("Subscriptions under `dedicated`"):
            frameworks = [scene.framework(f"job{n}") for n in range(teams)]
        with scene.measuring("The first scrape under `dedicated`"):
            scene.await_eligible(f"t{teams - 1}", each)
        with scene.measuring("One agent joins, and a scrape"):
            scene.master.add_agent()
            scene.await_eligible("t0", each + 1)
        with scene.measuring("One offer of each agent"):
            scene.master.offer(frameworks[1].id, teams * each)
            scene.wait("the offers", lambda: scene.proxy.metric("offers_total") == teams * each)
        assert scene.proxy.metric("offers_total", outcome="forwarded") == each
        with scene.measuring("A reload that changes every pushdown"):
            scene.write_policy(policy.replace("team == t0000", "team == none"))
            calls = scene.master.calls
            scene.wait("the updates", lambda: sum(c["type"] == "UPDATE_FRAMEWORK" for c in calls) >= teams)

    return _compared(*_at_both_sizes(settings, play))


def stall_volumes(settings: Settings) -> Iterator[Figure]:
    """The volume guard, with 500 frameworks and 5,000 volumes"""

    def play(scene: Scene) -> None:
        frameworks, volumes = scene.sized(50), max(100, scene.sized(500))
        scene.start("rules: [{name: db, role: db}]", volumes, volumes=True)
        for number in range(frameworks):
            scene.framework(f"db{number}", role="db")
        with scene.measuring("The volume guard lets a reload pass", polls=math.inf):
            scene.write_policy("rules: [{name: stores, role: db}]")
            scene.await_log("reloaded")
        with scene.measuring("The volume guard refuses a reload", polls=math.inf):
            scene.write_policy("rules: [{name: stores, role: bd}]")
            scene.await_log("abandon_volumes: [db]")
        assert f"and {frameworks * volumes - 100} more" in scene.proxy.log()

    return _compared(*_at_both_sizes(settings, play))


def stall_bodies(settings: Settings) -> Iterator[Figure]:
    """A RECONCILE of 500,000 tasks, plain and in gzip, and 60 MiB from clients that have not subscribed"""

    def play(scene: Scene) -> None:
        scene.start("rules: [{name: all}]", 1)
        framework, calls = scene.framework("large"), scene.master.calls
        count = scene.sized(50_000)
        tasks = [{"task_id": {"value": f"web.{n}"}, "agent_id": agent_id(0)} for n in range(count)]
        call = framework.encoded("RECONCILE", tasks=tasks)
        for work, body in (("A RECONCILE", call), ("A RECONCILE in gzip", gzip.compress(call, 1))):
            calls.clear()
            with scene.measuring(work):
                assert framework.send(body, in_gzip=body is not call) == 202
            assert [task for part in calls for task in part["reconcile"]["tasks"]] == tasks
        size = scene.sized(6 * MIB)
        with scene.measuring("A large body from a stranger"):
            assert post(scene.proxy.port, b" " * size) == (413 if size > 4 * MIB else 400)
        head = f"POST {PATH} HTTP/1.1\r\nContent-Type: {JSON}\r\nContent-Length: {size + 1}\r\n\r\n"
        with scene.measuring("Twenty unfinished bodies, and a RECONCILE"):
            for _ in range(20):
                scene.dial().sendall(head.encode() + b" " * size)
            assert framework.send(call) == 202

    return _compared(*_at_both_sizes(settings, play))


def stall_pool(settings: Settings) -> Iterator[Figure]:
    """A pool over 50,000 offers in one event"""

    def play(scene: Scene) -> None:
        offers, seats = scene.sized(5000), scene.sized(1000)
        pool = f"pools: {{seats: {{amount: {seats}}}}}\n"
        scene.start(pool + "rules: [{name: all, pools: {seats: {per_task: 1}}}]", offers)
        framework = scene.framework("job")

        def declined() -> int:  # a scrape would add its own work, as often as it is asked for
            return sum(len(call["decline"]["offer_ids"]) for call in scene.master.calls if "decline" in call)

        with scene.measuring("Offers under a pool"):
            scene.master.offer(framework.id, offers)
            scene.wait("the declines", lambda: declined() == offers - seats)
        assert scene.proxy.metric("offers_total") == offers
        assert scene.proxy.metric("offers_total", outcome="forwarded") == seats

    return _compared(*_at_both_sizes(settings, play))


def stall_accept(settings: Settings) -> Iterator[Figure]:
    """One ACCEPT with 8,000 executors that are refused"""

    def play(scene: Scene) -> None:
        scene.start("rules: [{name: all, container: {allowed_images: [approved]}}]", 1)
        framework, launches = scene.framework("job"), scene.sized(800)
        scene.master.offer(framework.id, 1)
        scene.wait("the offer", lambda: b'"OFFERS"' in framework.events)
        small = parse_resources("cpus:0.001;mem:1")
        container = {"type": "DOCKER", "docker": {"image": "other"}}
        executor = {"command": {"value": "run"}, "container": container, "resources": small}
        tasks = [
            {"name": "t", "task_id": {"value": f"t{n}"}, "agent_id": agent_id(0), "resources": small}
            | {"executor": executor | {"executor_id": {"value": f"e{n}"}}}
            for n in range(launches)
        ]
        launch = {"type": "LAUNCH", "launch": {"task_infos": tasks}}
        call = framework.encoded("ACCEPT", offer_ids=[{"value": "0000000"}], operations=[launch])
        with scene.measuring("An ACCEPT whose executors are refused"):
            assert framework.send(call) == 202
            scene.wait("the refusals", lambda: framework.events.count(b"TASK_ERROR") == launches)

    return _compared(*_at_both_sizes(settings, play))
