"""Tasks that the proxy ends, and agents that it empties."""

import json
from typing import Callable

import pytest

from lab import Cluster, Lab, Proxy, amounts, eventually, executor, reserved, run_command, tagged, task
from lab import task_group
from lab.browser import Page
from lab.proxy import policy_file
from lab.scheduler import Scheduler
from lab.steps import explain, offer_such, stand_aside


def mine(proxy: Proxy, framework: str) -> str:
    return run_command("explain", "--mine", "--master", proxy.address, framework).stdout


def check(lab: Lab, policy: str, *flags: str) -> str:
    (draft := lab.folder / "draft.yaml").write_text(policy_file(policy))
    result = run_command("check", draft, "--master", lab.cluster.address, *flags)
    return result.stdout + ("" if flags else result.stderr)


def run_on(scheduler: Scheduler, hostname: str, *task_ids: str) -> None:
    """Each takes one CPU. With no host name, any agent will do."""
    offer = offer_such(scheduler, "CPUs", lambda o: hostname in o["hostname"] and "cpus" in amounts(o))
    scheduler.launch(offer, *(task(offer, name, "cpus:1;mem:32") for name in task_ids))
    for name in task_ids:
        scheduler.status(name)


def test_a_task_is_ended_after_its_time_and_everybody_can_see_why(
    lab: Lab, cluster: Cluster, subscribe: Callable[..., Scheduler]
) -> None:
    cluster.add_agent("one")
    proxy = lab.proxy("guards: [{name: short, tasks: {max_run_time: 12h}}]", "decision_log: decisions")
    (job := subscribe("job")).run("old")
    eventually("its end to be announced", lambda: "The next is 'old', in 11h59m" in mine(proxy, "job"))
    assert proxy.metric("tasks_ended_total", rule="short", reason="max_run_time") == 0

    policy = "guards: [{name: short, tasks: {max_run_time: 1ms}}]"
    assert "guard 'short' would end 1 running task at once" in (said := check(lab, policy))
    assert "'old' (old) of 'job' on one" in said
    proxy.reload(policy)
    assert "Ended by guard 'short'" in job.status("old", "TASK_KILLED")["message"]
    assert proxy.metric("tasks_ended_total", rule="short", reason="max_run_time") == 1
    assert "The proxy ended 1 task ('old')" in mine(proxy, "job")
    proxy.logged("ending a task of framework 'job'")
    [row] = json.loads(proxy.admin("/api/status").text)["endings"]
    assert (row["rule"], row["reason"], int(row["ended"])) == ("short", "max_run_time", 1)
    proxy.stop()
    lines = map(json.loads, (proxy.folder / "decisions").read_text().splitlines())
    [ended] = [line for line in lines if line["event"] == "task_ended"]
    assert (ended["rule"], ended["reason"], ended["subject"]) == ("short", "max_run_time", "old")


def test_a_group_ends_whole_and_an_executor_with_its_last_task(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("one")
    proxy = lab.proxy()
    (job := lab.framework("job")).run("alone", executor=executor("own"))
    offer = offer_such(job, "CPUs", lambda o: amounts(o).get("cpus", 0) > 1)
    job.accept(offer, task_group(offer, "pod", task(offer, "app"), task(offer, "sidecar")))
    job.status("app"), job.status("sidecar")
    proxy.reload("rules: [{name: short, tasks: {max_run_time: 1ms}}]")
    for name in "alone", "app", "sidecar":
        assert "rule 'short'" in job.status(name, "TASK_KILLED")["message"]
    eventually("both executors to end", lambda: not cluster.executors())


def test_the_tasks_of_a_framework_that_is_away_wait_for_it(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("one")
    proxy = lab.proxy()
    (job := lab.framework("job", failover_timeout=3600)).run("old")
    job.close()
    eventually("it to be away", lambda: "It has left" in explain(proxy, "job"))
    proxy.reload("guards: [{name: short, tasks: {max_run_time: 1ms}}]")
    eventually("a wait", lambda: proxy.metric("task_end_wait_seconds", rule="short") > 0)
    assert "the proxy has to wait: the framework is away" in explain(proxy, "job")
    job.resubscribe()
    job.status("old", "TASK_KILLED")


def reclaiming(cpus: int, after: str) -> str:
    limits = f"{{total: {{cpus: {cpus}}}, reclaim: {{among: principal, after: {after}}}}}"
    return f"rules: [{{name: team, limits: {limits}}}]"


def test_a_launch_beyond_a_full_total_ends_as_much_and_a_decline_ends_nothing(lab, cluster, subscribe):
    for name in "ab":
        cluster.add_agent(name, "", "cpus:4;mem:1024")
    proxy = lab.proxy(reclaiming(4, "1h"))
    ann = subscribe("first", principal="ann")
    run_on(ann, "", "old", "middle", "young", "youngest")
    bob = subscribe("second", principal="bob")
    eventually("its wait", lambda: "offered the rest of its share in 59m" in mine(proxy, "second"))
    assert "among 2 principals is cpus 2" in (said := explain(proxy, "first"))
    assert "Waiting with less: 'second'" in said

    proxy.reload(reclaiming(4, "1ms"))
    assert amounts(offer := bob.offer())["cpus"] == 2
    bob.decline(offer, refuse=0)
    offer = bob.offer()
    assert proxy.metric("tasks_ended_total") == 0
    bob.send("SUPPRESS")
    bob.launch(offer, task(offer, "new", "cpus:1;mem:32"))
    message = ann.status("youngest", "TASK_KILLED")["message"]
    assert "rule 'team'" in message and "bob" not in message and "second" not in message
    assert proxy.metric("tasks_ended_total", rule="team", reason="reclaim") == 1


@pytest.mark.parametrize("credentials", [{}, {"ann": "secret"}], ids=["open", "authenticated"])
def test_check_warns_of_reclaim_among_principals_that_nobody_authenticates(lab: Lab, credentials) -> None:
    lab.start_cluster(credentials=credentials).add_agent("a")
    assert ("anybody can invent a new principal" in check(lab, reclaiming(1, "1m"))) == (not credentials)


def test_a_torn_down_framework_that_left_a_reservation_does_not_stop_reclaim(lab, cluster):
    cluster.add_agent("a")
    lab.proxy(reclaiming(2, "1ms"))
    gone = lab.framework("gone", role="db", principal="cy")
    gone.accept(gone.offer(), tagged("RESERVE", {"resources": reserved("disk:32", "db", "cy", True)}))
    stand_aside(cluster, gone)
    run_on(ann := lab.framework("first", principal="ann"), "a", "one", "two")
    stand_aside(cluster, ann)
    gone.send("TEARDOWN")
    assert amounts(lab.framework("second", principal="bob").offer())["cpus"] == 1


def test_a_total_as_large_as_the_cluster_cannot_be_reclaimed_and_explain_says_so(lab, cluster):
    cluster.add_agent("a", "", "cpus:2;mem:1024")
    proxy = lab.proxy(reclaiming(2, "1ms"))
    run_on(ann := lab.framework("first", principal="ann"), "a", "one", "two")
    stand_aside(cluster, ann)
    bob = lab.framework("second", principal="bob")
    eventually("the advice", lambda: "set the total below the cluster's size" in explain(proxy, "second"))
    proxy.await_metric("reclaim_blocked_frameworks", 1, rule="team")
    assert not bob.seen("OFFERS") and proxy.metric("tasks_ended_total") == 0


@pytest.mark.simulated
def test_the_status_page_has_each_key_and_each_claim(lab: Lab, cluster: Cluster, page: Page) -> None:
    cluster.add_agent("a", "", "cpus:2;mem:1024")
    proxy = lab.proxy(reclaiming(1, "1h"))
    run_on(lab.framework("batch"), "a", "one")
    proxy.reload(reclaiming(1, "1h") + "\nreservations: [{name: ml, role: ml, each: agent, evict_after: 2h}]")
    page.open(proxy)
    page.shows(".endings", "the equal share among 1 principal is cpus 1")
    page.shows(".claims", "Kept for reservation ml")
    page.shows(".claims", "1 task in the way")


def test_a_reservation_empties_an_agent_and_evict_after_ends_the_rest(lab: Lab, cluster: Cluster) -> None:
    for name in "ab":
        cluster.add_agent(name, "", "cpus:3;mem:1024")
    proxy = lab.proxy()
    batch = lab.framework("batch")
    run_on(batch, "a", "a1", "a2", "a3")
    run_on(batch, "b", "b1", "b2")

    def reserved() -> float:
        return amounts({"resources": cluster.agent("b")["total_resources"]}).get("cpus(ml)", 0)

    proxy.reload("reservations: [{name: training, role: ml, each: agent}]")
    eventually("the free CPU to be reserved", lambda: reserved() == 1)
    assert proxy.metric("claimed_agents", rule="training") == 1
    said = mine(proxy, "batch")
    assert "Agent 'b' has been kept for reservation 'training'" in said and "No task is ended" in said
    assert "'b1'" in said and "'b2'" in said
    [claim] = json.loads(proxy.admin("/api/status").text)["claims"]
    assert (claim["agent"], claim["reservation"], claim["tasks"]) == ("b", "training", 2)
    batch.kill("b1")
    eventually("that CPU to be reserved", lambda: reserved() == 2)

    policy = "reservations: [{name: training, role: ml, each: agent, evict_after: 1ms}]"
    [listed] = json.loads(check(lab, policy, "--json"))["cluster"]["ended_tasks"]
    assert (listed["task_id"], listed["key"]) == ("b2", "evict_after")
    proxy.reload(policy)
    assert "reservation 'training'" in batch.status("b2", "TASK_KILLED")["message"]
    proxy.await_metric("reservations_placed", 1)
    proxy.await_metric("claimed_agents", 0)
    assert proxy.metric("tasks_ended_total", rule="training", reason="evict_after") == 1


def test_others_can_launch_on_what_a_claim_does_not_keep(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a", "", "cpus:3;mem:1024;disk:1000")
    proxy = lab.proxy()
    batch = lab.framework("batch")
    batch.run("large", "cpus:1;mem:32;disk:1000")
    earlier = batch.offer()["id"]["value"]
    proxy.reload("reservations: [{name: scratch, role: ml, each: {disk: 500}}]")
    proxy.await_metric("claimed_agents", 1)
    batch.wait("the claim to rescind its offer", lambda: earlier not in batch.offers)
    batch.run("small", "cpus:1;mem:32")


def test_an_agent_is_emptied_for_a_framework_that_needs_a_whole_one(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a", "", "cpus:2;mem:1024")
    offers = "{first_pick: true, whole_agent: true}"
    proxy = lab.proxy(f"rules: [{{name: mpi, match: {{name: mpi}}, offers: {offers}}}]")
    run_on(batch := lab.framework("batch"), "a", "one", "two")
    mpi = lab.framework("mpi")
    proxy.await_metric("claimed_agents", 1)
    assert "Agent 'a' has been kept for it" in explain(proxy, "mpi")
    assert "has been kept for framework 'mpi'" in explain(proxy, "batch")
    batch.kill("one")
    lab.settle()
    assert not batch.offers and not mpi.offers
    batch.kill("two")
    assert amounts(mpi.offer())["cpus"] == 2
    stand_aside(cluster, mpi)
    proxy.await_metric("claimed_agents", 0)
