"""usage --since: who held how much, for how long."""

import csv
import io
import json
import time

import pytest

from lab import Cluster, Lab, Proxy, eventually, executor, labels, reserved, run_command, tagged, task
from lab.orders import accounts, read_state
from lab.scheduler import LONG
from lab.steps import explain, recover

SLACK = 0.5  # seconds, for an event to reach the proxy on a busy machine
POLICY = """
    accounting: {labels: [team]}
    pools: {matlab: {amount: 10}}
    rules: [{name: jobs, role: batch, pools: {matlab: {per_task: 2}}}]
    """


def usage(proxy: Proxy, *flags: str) -> str:
    result = run_command("usage", "--admin", f"127.0.0.1:{proxy.admin_port}", *flags)
    return result.stdout if result.returncode == 0 else f"{result.returncode}: {result.stderr}"


def await_seconds(proxy: Proxy, resource: str, seconds: float) -> None:
    eventually(
        "the time to pass", lambda: sum(s.get(resource, 0) for s in accounts(proxy).values()) > seconds
    )


def test_tasks_executors_and_pools_are_summed_by_every_grouping(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy(POLICY)
    proxy.await_metric("cluster_view_known", 1)
    job = lab.framework('etl, "nightly"', principal="=ann", user="anna")
    job.run("t", "cpus:1;mem:32", executor=executor("e", "cpus:3;mem:32"), labels=labels(team="@red"))
    await_seconds(proxy, "matlab", 4)

    names = {
        "principal": "=ann",
        "user": "anna",
        "role": "batch",
        "rule": "jobs",
        "framework": 'etl, "nightly"',
    }
    for by, name in names.items():
        [row] = json.loads(usage(proxy, "--since", "2020-01-01", "--by", by, "--json"))["accounts"]
        ran = row["seconds"]["matlab"] / 2
        assert row["name"] == name and row["seconds"]["cpus"] == pytest.approx(4 * ran, rel=0.3)
    by_team = accounts(proxy, "label:team")
    assert by_team["@red"]["matlab"] == pytest.approx(2 * by_team["@red"]["cpus"], rel=0.01)
    assert set(by_team[""]) == {"cpus", "mem"}  # the executor

    for by, cell in (("principal", "'=ann"), ("framework", 'etl, "nightly"')):
        header, line = csv.reader(io.StringIO(usage(proxy, "--since", "2020-01-01", "--by", by, "--csv")))
        assert header == [by, "cpus_hours", "mem_hours", "matlab_hours"]
        assert line[0] == cell and float(line[3]) > 4 / 3600
    assert "cpus_hours" in usage(proxy, "--since", "2020-01-01")
    assert "Nobody held" in usage(proxy, "--since", "2020-01-01", "--until", "2020-12-31")
    assert "accounting.labels" in usage(proxy, "--since", "2020-01-01", "--by", "label:owner")
    assert "must be a date" in usage(proxy, "--since", "2027-02-30") and "--since" in usage(proxy, "--csv")


def test_an_idle_reservation_of_a_framework_counts(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    cluster.reserve("a", reserved("cpus:2", "db", "ann"))
    cluster.reserve("a", reserved("mem:64", "db", "an-operator"))
    proxy = lab.proxy()
    lab.framework(principal="ann", role="db")
    await_seconds(proxy, "cpus", 1)
    assert {name: list(seconds) for name, seconds in accounts(proxy).items()} == {"ann": ["cpus"]}


def test_a_reservation_that_a_framework_uses_past_the_proxy_is_charged_once(lab, cluster):
    cluster.add_agent("a")
    cluster.reserve("a", reserved("cpus:2;mem:64", "db", "ann"))
    proxy = lab.proxy()
    direct = lab.framework("direct", principal="ann", role="db", port=cluster.port)
    direct.run("t", reserved("cpus:2;mem:32", "db", "ann", True))
    await_seconds(proxy, "cpus", 1)
    lab.framework("job", principal="ann", role="db")
    assert list(eventually("a charge", lambda: accounts(proxy, "framework").get("job"))) == ["mem"]


def test_a_torn_down_framework_pays_for_its_reservation_until_another_has_it(lab, cluster):
    cluster.add_agent("a")
    proxy = lab.proxy("rules: [{name: all, limits: {total: {cpus: 2}}}]")
    old = lab.framework("old", principal="ann", role="db")
    old.accept(old.offer(), tagged("RESERVE", {"resources": reserved("cpus:2", "db", "ann", True)}))
    await_seconds(proxy, "cpus", 1)
    old.send("TEARDOWN")
    await_seconds(proxy, "cpus", 5)
    lab.framework("other", principal="bob")
    eventually("the cause", lambda: "reservations: cpus 2, for role 'db' by 'ann'" in explain(proxy, "other"))
    lab.framework("new", principal="ann", role="db")
    eventually("the new payer", lambda: "new" in accounts(proxy, "framework"))
    assert set(accounts(proxy, "framework")) == {"old", "new"}


def test_a_crash_loses_nothing_of_tasks_that_run_through_it_or_end_in_it(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy(POLICY)
    proxy.await_metric("cluster_view_known", 1)
    job = lab.framework("job", principal="ann", failover_timeout=LONG)
    launched = {}
    for name, seconds in (("before", 1), ("through", 1000), ("in", 3)):
        offer = job.offer()
        launched[name] = time.time()
        job.launch(offer, task(offer, name, command=f"sleep {seconds}", labels=labels(team=name)))
        job.status(name)
    job.status("before", "TASK_FINISHED")
    job.sync()
    proxy.kill()
    eventually("an end in the outage", lambda: cluster.task("in")["state"] == "TASK_FINISHED")
    proxy.start().await_metric("cluster_view_known", 1)
    recover(cluster, job)
    job.kill("through")
    proxy.await_metric("pool_used", 0)
    for name, start in launched.items():
        # A task holds its resources from its launch, but a master keeps only the times of statuses.
        first, *_, last = (status["timestamp"] for status in cluster.task(name)["statuses"])
        counted = accounts(proxy, "label:team")[name]["matlab"] / 2
        assert last - first - SLACK < counted < last - start + SLACK, name


def test_a_crash_just_after_a_failover_loses_nothing_that_ended_before_it(lab: Lab) -> None:
    cluster = lab.start_cluster(outages=True)
    cluster.add_agent("a")
    proxy = lab.proxy(POLICY)
    job = lab.framework("job", principal="ann", failover_timeout=LONG)
    for name in ("first", "t"):
        start = time.time()
        job.run(name, "cpus:1;mem:32", executor=executor(name, "cpus:1;mem:32"), labels=labels(team=name))
    time.sleep(4 * SLACK)  # to be counted
    for name in ("first", "t"):  # the second end comes too soon after the first to be stored for its own sake
        cluster.finish_task(name)
        end = job.status(name, "TASK_FINISHED")["timestamp"]
        proxy.await_metric("pool_used", 2 * (name == "first"))
    cluster.fail_over(missing=["a"])
    eventually("the accounts to be stored", lambda: float(read_state(proxy)["accounted_until"]) > end)
    proxy.restart(kill=True)
    cluster.return_agent("a")
    eventually("a reading", lambda: "notes" not in proxy.admin("/api/accounts?days=1").json())
    running = job.statuses("t")[0]["timestamp"]
    assert end - running - SLACK < accounts(proxy, "label:team")["t"]["cpus"] < end - start + SLACK


@pytest.mark.parametrize("proxy_is", ["running", "down", "restarted"])
def test_a_task_that_ends_during_a_master_failover_counts_until_its_end(lab: Lab, proxy_is: str) -> None:
    """It ends while its agent has yet to return to the new master."""
    cluster = lab.start_cluster(outages=True)
    cluster.add_agent("a")
    proxy = lab.proxy(POLICY)
    proxy.await_metric("cluster_view_known", 1)
    job = lab.framework("job", principal="ann", failover_timeout=LONG)
    start = time.time()
    job.run("t", "cpus:1;mem:32", executor=executor("e", "cpus:1;mem:32"), labels=labels(team="red"))
    running = time.time()
    if proxy_is != "running":
        proxy.kill()
    cluster.fail_over(missing=["a"])
    if proxy_is == "restarted":
        proxy.start().await_metric("cluster_view_known", 1)
    time.sleep(4 * SLACK)  # to be counted
    cluster.finish_task("t")
    time.sleep(2 * SLACK)  # not to be counted, even if a report is asked for meanwhile
    if proxy_is != "down":
        accounts(proxy)
    cluster.return_agent("a")
    if proxy_is == "down":
        proxy.start()
    recover(cluster, job)
    end = job.status("t", "TASK_FINISHED")["timestamp"]
    eventually("a reading", lambda: "notes" not in proxy.admin("/api/accounts?days=1").json())
    proxy.await_metric("pool_used", 0)
    counted = accounts(proxy, "label:team")["red"]
    for seconds in (counted["cpus"], counted["matlab"] / 2):
        assert end - running - SLACK < seconds < end - start + SLACK
