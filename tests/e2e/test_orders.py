"""hold, evict, reserve, orders and lift."""

import json
import os
import pty
import resource
import subprocess

import pytest

from e2e.test_zookeeper import await_active, candidate, standby
from lab import PATIENCE, PROXY_BIN, Cluster, Lab, amounts, eventually, executor, reserved, run_command, task
from lab.orders import Operator, read_state, write_state
from lab.relay import Relay
from lab.scheduler import LONG, Scheduler
from lab.steps import explain, recover, stand_aside
from lab.zookeeper import ZooKeeper

AN_HOUR = ("--for", "1h", "--reason", "crash loop")


@pytest.fixture
def olga(lab: Lab, cluster: Cluster) -> Operator:
    cluster.add_agent("a")
    return Operator(lab)


def runs(lab: Lab, name: str, *tasks: str, **info: object) -> Scheduler:
    """A framework with these tasks, which leaves the offers to others."""
    job = lab.framework(name, **info)
    for task_id in tasks:
        job.run(task_id)
    stand_aside(lab.cluster, job)
    return job


def await_no_offers(job: Scheduler) -> None:
    job.wait("its offers to be rescinded", lambda: not job.offers)


@pytest.mark.parametrize("selector", ["framework=job", "principal=a*n", "user=ann", "role=team"])
def test_a_hold_keeps_offers_from_just_whom_it_selects_until_it_is_lifted(lab, cluster, olga, selector):
    olga.start("rules: [{name: teams, match: {name: job}, role: team}]")
    job = lab.framework("job", principal="a*n", user="ann")
    job.run("t")
    job.offer()
    assert "1 of 1 framework" in olga.give("hold", selector, *AN_HOUR, "--name", "loop")
    await_no_offers(job)
    job.send("REVIVE")
    other = lab.framework("other", principal="ann", user="bob")
    other.offer()
    stand_aside(cluster, other)
    lab.settle()
    assert not job.offers and cluster.task("t")["state"] == "TASK_RUNNING"
    olga.give("lift", "loop")
    job.offer()


def test_an_order_says_what_is_beyond_its_reach(lab, cluster, olga):
    proxy = olga.start("rules: [{name: all, limits: {total: {cpus: 8}}}]")
    job = lab.framework("job", principal="ann")
    job.run("t", executor=executor("e", "cpus:1;mem:32"))
    job.kill("t")
    stand_aside(cluster, job)
    lab.framework("direct", principal="ann", port=cluster.port)
    proxy.await_metric("ungoverned_frameworks", 1)
    for selector in ("principal=ann", "agent=a"):
        assert "but not 1 framework that the proxy does not serve" in olga.give("hold", selector, *AN_HOUR)
    assert "but not" not in olga.give("hold", "principal=bob", *AN_HOUR)
    assert "does not end 1 executor with no task" in olga.give("evict", "agent=a", "--yes", *AN_HOUR)
    assert "0 of 1 agent" in olga.give("reserve", "--role", "ml", "--each", "cpus:640", *AN_HOUR)


def test_an_evict_by_host_name_tells_of_unreachable_tasks(lab: Lab) -> None:
    (cluster := lab.start_cluster(outages=True)).add_agent("a")
    (olga := Operator(lab)).start()
    runs(lab, "job", "t", capabilities=["PARTITION_AWARE"])
    cluster.partition_agent("a")
    order = {"kind": "evict", "selector": "agent=a", "reason": "bad disk", "preview": True}
    eventually("the notice", lambda: "for 1 unreachable task" in olga.post(**order).text)


def test_explain_gives_the_reason_of_an_order_for_which_an_agent_is_emptied(lab, cluster, olga):
    proxy = olga.start()
    runs(lab, "job", "t")
    olga.give("reserve", "--role", "ml", "--each", "agent", "--name", "r", *AN_HOUR)
    eventually("the claim", lambda: "'r' (an order of 'olga': crash loop)" in explain(proxy, "job"))
    own = run_command("explain", "--mine", "--master", proxy.address).stdout
    assert "(an order: crash loop)" in own and "olga" not in own


def test_a_hold_covers_own_reservations_and_outlives_a_crash_and_a_reload(lab, cluster, olga, subscribe):
    proxy = olga.start("rules: [{name: all, limits: {total: {cpus: 4}}}]", "decision_log: decisions")
    cluster.reserve("a", reserved("cpus:1;mem:32", "db", "ann"))
    job = subscribe("job", principal="ann", role="db", failover_timeout=LONG)
    job.offer()
    olga.give("hold", f"framework={job.id}", *AN_HOUR, "--name", "loop")
    proxy.restart(kill=True)
    recover(cluster, job)
    proxy.reload("guards: [{name: loop, limits: {total: {cpus: 4}}}]")
    await_no_offers(job)
    lab.settle()
    assert not job.offers and proxy.metric("orders", kind="hold") == 1
    assert "by order 'loop' of 'olga': crash loop" in explain(proxy, "job")
    own = run_command("explain", "--mine", "--master", proxy.address).stdout
    assert "crash loop" in own and "olga" not in own
    olga.give("lift", "loop")
    job.offer()
    assert "crash loop" not in explain(proxy, "job")
    assert "no order named 'loop'" in olga.refused("lift", "loop")


def test_a_framework_that_subscribes_under_a_hold_gets_nothing_until_its_time_is_up(lab, cluster, olga):
    proxy = olga.start(config="decision_log: decisions")
    assert "0 of 0 frameworks" in olga.give("hold", "principal=ann", *AN_HOUR, "--name", "long")
    job = lab.framework("job", principal="ann")
    lab.settle()
    assert not job.hosts_ever()
    olga.give("hold", "principal=ann", "--for", "1s", "--reason", "<b>short</b>", "--name", "short")
    olga.give("lift", "long")
    job.offer()
    eventually("its end", lambda: not olga.orders())
    proxy.stop()
    lines = map(json.loads, (proxy.folder / "decisions").read_text().splitlines())
    told = [(d["event"], d["rule"], d.get("author"), d.get("result")) for d in lines if "order" in d["event"]]
    assert sorted(told) == [
        ("order", "long", "olga", None),
        ("order", "short", "olga", None),
        ("order_end", "long", "olga", "lifted"),
        ("order_end", "short", None, "expired"),
    ]


def test_a_held_agent_is_offered_to_nobody(lab, cluster, olga):
    cluster.add_agent("b")
    proxy = olga.start()
    job = lab.framework("job")
    job.wait("both agents", lambda: job.hosts() == {"a", "b"})
    assert "1 of 2 agents" in olga.give("hold", "agent=a", *AN_HOUR, "--name", "disk")
    job.wait("b alone", lambda: job.hosts() == {"b"})
    lab.settle()
    assert job.hosts() == {"b"} and "Agent 'a' is held by order 'disk' of 'olga'" in explain(proxy, "job")
    assert "line 0" not in explain(proxy, "job")
    olga.give("lift", "disk")
    job.offer("a")


def test_a_name_or_task_id_that_fits_several_frameworks_or_none_is_refused(lab, olga):
    olga.start()
    twins = [runs(lab, "twin", "t", principal=name) for name in ("ann", "bob")]
    eventually("both tasks", lambda: "fits 2" in olga.refused("evict", "task=t", "--reason", "x"))
    for words in (("hold", "framework=twin", *AN_HOUR), ("evict", "task=t", "--reason", "x", "--yes")):
        said = olga.refused(*words)
        assert all(twin.id in said for twin in twins)
    assert "0 frameworks" in olga.refused("hold", "framework=nobody", *AN_HOUR)
    assert "0 of 2 tasks" in olga.refused("evict", "user=nobody-at-all", "--reason", "x", "--yes")
    assert not olga.orders()


def test_evict_asks_at_a_terminal_and_ends_just_the_tasks_that_it_listed(lab, cluster, olga):
    olga.start()
    bystander = runs(lab, "other", "spared", principal="bob")
    job = lab.framework("job", principal="ann")
    job.run("first")
    evict = ("evict", "principal=ann", "--reason", "idle")
    eventually("the task", lambda: "1 of 2 tasks" in olga.refused(*evict))
    assert "--yes" in olga.refused(*evict)

    def answered(text: bytes, launch: str = "") -> int:
        keyboard, terminal = pty.openpty()
        command = [PROXY_BIN, *evict, *olga.flags()]
        with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, text=True) as asking:
            assert asking.stdout and any("This selects 1 of" in line for line in asking.stdout)
            if launch:
                job.run(launch)
            os.write(keyboard, text)
            status = asking.wait(PATIENCE)
        for end in (keyboard, terminal):
            os.close(end)
        return status

    assert answered(b"\n") == 1 and not olga.orders()
    assert answered(b"yes\n", launch="later") == 0
    assert "idle" in job.status("first", "TASK_KILLED")["message"]
    eventually("the order to end with its tasks", lambda: not olga.orders())
    bystander.sync()
    assert {cluster.task(name)["state"] for name in ("later", "spared")} == {"TASK_RUNNING"}


def test_an_eviction_waits_for_its_framework_through_a_crash_and_may_hold_it(lab, cluster, olga):
    proxy = olga.start()
    job = runs(lab, "job", "t", failover_timeout=LONG)
    job.close()
    evict = ("evict", "agent=a", "--reason", "repair", "--for", "1h", "--name", "out")
    eventually("it to be away", lambda: "until its framework is back" in olga.refused(*evict))
    olga.give(*evict, "--yes")
    proxy.restart(kill=True)
    assert olga.orders()["out"]["tasks_left"] == 1
    job.subscribe().status("t", "TASK_KILLED")
    lab.settle()
    assert not job.offers and "out" in olga.orders()


def await_listed(olga: Operator, selector: str, tasks: int) -> None:
    preview = {"kind": "evict", "selector": selector, "reason": "x", "preview": True}
    eventually("the tasks", lambda: olga.post(**preview).text.count('"framework_id"') == tasks)


@pytest.mark.parametrize("lifted, left", [("first", "second"), ("second", "first")])
def test_of_two_evictions_that_list_a_task_each_ends_it_without_the_other(lab, cluster, olga, lifted, left):
    proxy = olga.start()
    job = runs(lab, "job", "shared", "spared", failover_timeout=LONG)
    job.close()
    await_listed(olga, "agent=a", 2)
    eventually("it to be away", lambda: "is back" in olga.refused("evict", "agent=a", "--reason", "x"))
    for name in ("first", "second"):
        selector = "agent=a" if name == lifted else "task=shared"
        olga.give("evict", selector, "--reason", f"the {name} reason", "--name", name, "--yes")
    assert {name: order["tasks_left"] for name, order in olga.orders().items()} == {lifted: 2, left: 1}
    olga.give("lift", lifted)
    proxy.restart(kill=True)
    assert f"the {left} reason" in job.subscribe().status("shared", "TASK_KILLED")["message"]
    eventually("the order to end with its task", lambda: not olga.orders())
    job.sync()
    assert cluster.task("spared")["state"] == "TASK_RUNNING"


def test_one_write_gives_an_eviction_and_one_lifts_it(lab, cluster, olga):
    """The state is put back to what a crash or a full disk would leave just after that write."""
    proxy = olga.start()
    job = runs(lab, "job", "ended", "spared", failover_timeout=LONG)
    job.close()
    await_listed(olga, "agent=a", 2)
    eventually("it to be away", lambda: "is back" in olga.refused("evict", "agent=a", "--reason", "x"))
    for name in ("ended", "spared"):
        olga.give("evict", f"task={name}", "--reason", "repair", "--name", name, "--yes")
    proxy.stop()
    entries = read_state(proxy)
    del entries[f"ending/{job.id}/ended"], entries["order/spared"]
    write_state(proxy, entries)
    proxy.start()
    assert "repair" in job.subscribe().status("ended", "TASK_KILLED")["message"]
    eventually("the order to end with its task", lambda: not olga.orders())
    job.sync()
    assert cluster.task("spared")["state"] == "TASK_RUNNING"


def test_a_reservation_is_placed_and_released(lab, cluster, olga):
    cluster.add_agent("b", "rack:r2")
    proxy = olga.start()

    def held() -> dict[str, float]:
        return {name: amounts(cluster.agent(name)["total_resources"]).get("cpus(ml)", 0) for name in "ab"}

    shape = ("--role", "ml", "--each", "cpus:1;mem:64", "--count", 2, "--constraint", "rack == r2")
    assert "1 of 2 agents" in olga.give("reserve", *shape, *AN_HOUR, "--name", "training")
    eventually("the reservation", lambda: held() == {"a": 0, "b": 2})
    proxy.restart(kill=True)
    proxy.await_metric("reservations_placed", 2, reservation="training")
    assert "reserves 2 x (cpus 1, mem 64) for role 'ml' where rack == r2" in olga.give("orders")
    olga.give("lift", "training")
    eventually("its release", lambda: held() == {"a": 0, "b": 0})


def test_on_a_full_disk_no_order_is_given_or_lifted(lab, cluster, olga):
    proxy = olga.start()
    job = lab.framework("job", principal="ann", failover_timeout=LONG)
    job.run("t")
    olga.give("hold", "user=nobody-at-all", *AN_HOUR, "--name", "before")
    assert proxy.process
    # The log is a file too, and the state must be the larger.
    proxy.reload("rules: []\n#" + "x" * 100_000)
    eventually("the policy to be stored", lambda: (proxy.state_dir / "state").stat().st_size > 100_000)
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (90_000, resource.RLIM_INFINITY))
    evict = ("evict", "principal=ann", "--reason", "x", "--yes")
    for words in (("hold", "principal=ann", *AN_HOUR), evict, ("lift", "before")):
        assert "cannot write its state" in olga.refused(*words)
    assert list(olga.orders()) == ["before"]

    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    proxy.logged("the state is being written again")
    proxy.restart(kill=True)
    assert list(olga.orders()) == ["before"]
    offer = job.subscribe().offer(where=lambda offer: offer["id"]["value"] in cluster.offers())
    job.launch(offer, task(offer, "after"))
    assert job.status("after") and cluster.task("t")["state"] == "TASK_RUNNING"


@pytest.mark.parametrize("command", ["evict", "lift"])
def test_wherever_the_disk_fills_up_the_answer_tells_what_stands_after_a_crash(lab, olga, command):
    proxy = olga.start("rules: []\n#" + "x" * 300_000)  # the log is a file too, and must be the smaller
    job = runs(lab, "job", "t", failover_timeout=LONG)
    job.close()
    await_listed(olga, "agent=a", 1)
    eventually("it to be away", lambda: "is back" in olga.refused("evict", "agent=a", "--reason", "x"))
    evict = ("evict", "agent=a", "--reason", "x", "--name", "out", "--yes")
    if command == "lift":
        olga.give(*evict)
    outcomes = []
    # With no room left, the proxy can still replace the file by a compacted one. So the first limit is lower.
    for room in (-100_000, 0, 40, 100, 250, 400, 700, 100_000):
        assert proxy.process
        limit = (proxy.state_dir / "state").stat().st_size + room
        resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        done = olga.run(*(evict if command == "evict" else ("lift", "out"))).returncode == 0
        proxy.restart(kill=True)
        proxy.await_metric("cluster_view_known", 1)
        stands = done == (command == "evict")
        assert {n: o["tasks_left"] for n, o in olga.orders().items()} == ({"out": 1} if stands else {}), room
        outcomes.append(done)
        if done:
            break
    assert outcomes[-1] and not outcomes[0]
    job.subscribe()
    if command == "evict":
        job.status("t", "TASK_KILLED")
    else:
        lab.settle()
        assert lab.cluster.task("t")["state"] == "TASK_RUNNING"


@pytest.mark.parametrize("words", [("evict", "agent=a", "--reason", "x", "--yes"), ("lift", "kept")])
def test_without_zookeeper_no_task_is_evicted_and_no_order_lifted(lab, cluster, olga, zookeeper, path, words):
    relay = Relay(lab.cleanup, zookeeper.port)
    olga.proxy = proxy = candidate(lab, relay.port, path, more=olga.config()).start()
    job = runs(lab, "job", "t", failover_timeout=LONG)
    await_listed(olga, "agent=a", 1)
    olga.give("hold", "user=bob", *AN_HOUR, "--name", "kept")
    relay.passing.clear()
    olga.refused(*words)
    proxy.await_metric("active", 0)
    relay.passing.set()
    await_active(proxy)
    recover(cluster, job)
    lab.settle()
    assert list(olga.orders()) == ["kept"] and cluster.task("t")["state"] == "TASK_RUNNING"


def test_orders_follow_the_active_proxy_and_none_stands_that_zookeeper_missed(
    lab: Lab, olga: Operator, zookeeper: ZooKeeper, path: str
) -> None:
    relay = Relay(lab.cleanup, zookeeper.port)
    first = candidate(lab, relay.port, path, more=olga.config()).start()
    first.logged("admin.operators_file is of little use")
    olga.proxy = second = standby(lab, zookeeper.port, path, more=olga.config())
    answer = olga.post(kind="hold", selector="user=ann", duration="1h", reason="x")
    assert answer.status == 307 and f":{first.admin_port}/api/orders" in answer.headers["Location"]
    olga.give("hold", "user=ann", *AN_HOUR, "--name", "kept")
    assert list(olga.orders()) == ["kept"] and "rule" in olga.give("usage")

    relay.passing.clear()
    olga.proxy = first
    olga.refused("hold", "user=bob", *AN_HOUR, "--name", "lost")
    await_active(second)
    olga.proxy = second
    assert list(olga.orders()) == ["kept"]
    job = lab.framework("job", user="ann")
    lab.settle()
    assert not job.hosts_ever()
    relay.passing.set()


def test_the_state_has_a_format_that_former_releases_refuse_only_while_an_order_stands(olga):
    proxy = olga.start()

    def header() -> bytes:
        return (proxy.state_dir / "state").read_bytes().partition(b"\n")[0]

    olga.give("hold", "user=ann", *AN_HOUR, "--name", "loop")
    assert header() == b"mesos-policy-proxy state 2"
    olga.give("lift", "loop")
    assert header() == b"mesos-policy-proxy state 1"


@pytest.mark.parametrize("section", ["rules", "guards"])
def test_a_policy_can_match_a_framework_by_its_id(lab, cluster, olga, section):
    proxy = olga.start()
    one, two = runs(lab, "twin"), runs(lab, "twin")
    proxy.reload(f"{section}: [{{name: apart, match: {{id: '{one.id}'}}, constraints: [rack == none]}}]")
    for twin in (one, two):
        twin.send("REVIVE")
    two.offer()
    stand_aside(cluster, two)
    lab.settle()
    assert not one.offers

    proxy.reload(f"{section}: [{{name: apart, match: {{id: '*'}}, constraints: [rack == none]}}]")
    new = lab.framework("new")
    lab.settle()
    assert not new.hosts_ever()
