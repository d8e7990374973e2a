"""Who holds what: the `usage` command, its metrics, and `task_end` in the decision log."""

import json
import time
from typing import Any

import pytest

from lab import Cluster, Lab, Proxy, eventually, run_command
from lab.steps import stand_aside

POLICY = """
    pools: {matlab: {amount: 4}}
    rules:
      - name: people
        role: "dev/{principal}"
        pools: {matlab: {per_task: 1}}
        limits: {per_principal: {cpus: 5}, total: {cpus: 6}}
    """


def usage(proxy: Proxy, *flags: str) -> str:
    result = run_command("usage", "--admin", f"127.0.0.1:{proxy.admin_port}", *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout


def cpus_by(proxy: Proxy, by: str) -> dict[str, float]:
    holders = json.loads(usage(proxy, "--by", by, "--json")).get("holders", [])
    return {holder["name"]: holder.get("allocated", {}).get("cpus", 0) for holder in holders}


def labelled(**labels: str) -> dict[str, Any]:
    return {"labels": {"labels": [{"key": key, "value": value} for key, value in labels.items()]}}


def task_ends(proxy: Proxy, count: int) -> list[Any]:
    def written() -> list[Any]:
        lines = (proxy.folder / "decisions").read_text().split("\n")[:-1]
        ends = [line for line in map(json.loads, lines) if line["event"] == "task_end"]
        return ends if len(ends) >= count else []

    return eventually(f"{count} task_end lines", written)


@pytest.fixture
def cluster(lab: Lab) -> Cluster:
    lab.cluster.add_agent("one")
    return lab.cluster


@pytest.fixture
def busy(lab: Lab, cluster: Cluster) -> Proxy:
    """The total limit is full. `etl` has suppressed offers, and `shell` waits for room."""
    proxy = lab.proxy(POLICY, "decision_log: decisions")
    (etl := lab.framework("etl", principal="ann")).run("t1", "cpus:3;mem:32", **labelled(team="red"))
    etl.run("t2", "cpus:1;mem:32", **labelled(team="blue"))
    stand_aside(cluster, etl)
    lab.framework("shell", principal="bo").run("t3", "cpus:2;mem:32")
    return proxy


def test_every_grouping_sums_the_running_tasks(lab: Lab, busy: Proxy) -> None:
    user = lab.schedulers[0].info["user"]
    for by, expected in {
        "label:team": {"red": 3, "": 2, "blue": 1},
        "rule": {"people": 6},
        "role": {"dev/ann": 4, "dev/bo": 2},
        "principal": {"ann": 4, "bo": 2},
        "user": {user: 6},
        "framework": {"etl": 4, "shell": 2},
    }.items():
        eventually(f"{expected} by {by}", lambda: list(cpus_by(busy, by).items()) == list(expected.items()))
    lab.schedulers[0].kill("t1")
    eventually("the end of the red task", lambda: cpus_by(busy, "label:team") == {"": 2, "blue": 1})


def test_the_table_shows_limits_pools_and_who_fills_them(busy: Proxy) -> None:
    assert usage(busy, "--by", "principal").splitlines() == [
        "principal  tasks  cpus  mem  matlab  limits",
        "ann        2      4     64   2       per_principal of people: cpus 4 of 5",
        "bo         1      2     32   1       per_principal of people: cpus 2 of 5",
        "",
        "limit                    for     line  in use         waiting  used by",
        "total of people          all     7     cpus 6 of 6    1        "
        "etl of ann (cpus 4), shell of bo (cpus 2)",
        "per_principal of people  ann     7     cpus 4 of 5    0        etl of ann (cpus 4)",
        "pool                     matlab  2     matlab 3 of 4  0        "
        "etl of ann (matlab 2), shell of bo (matlab 1)",
        "per_principal of people  bo      7     cpus 2 of 5    0        shell of bo (cpus 2)",
    ]


def test_the_metrics_show_use_beside_limits(lab: Lab, busy: Proxy) -> None:
    busy.await_metric("allocated", 6, rule="people", resource="cpus")
    assert busy.metric("limit_amount", scope="per_principal") == 5
    assert busy.metric("limit_used", scope="per_principal") == 4
    assert busy.metric("limited_frameworks", rule="people") == 1
    lab.schedulers[0].kill("t1")
    busy.await_metric("allocated", 3, rule="people", resource="cpus")
    busy.await_metric("limited_frameworks", 0)
    before = busy.metric("allocated_seconds_total", resource="cpus")
    eventually("more CPU seconds", lambda: busy.metric("allocated_seconds_total", resource="cpus") > before)


def test_use_is_known_again_after_a_restart(busy: Proxy) -> None:
    busy.restart(kill=True)
    busy.await_metric("allocated", 6, rule="people", resource="cpus")
    assert cpus_by(busy, "label:team") == {"red": 3, "": 2, "blue": 1}


def test_each_task_that_ends_gets_one_line(lab, busy):
    etl = lab.schedulers[0]
    etl.kill("t1")
    (line,) = task_ends(busy, 1)
    assert 0 <= line.pop("seconds") < time.time() - (busy.folder / "policy.yaml").stat().st_mtime
    assert line.pop("time") and line.pop("policy_hash") and line.pop("agent_id")
    assert line == {
        "event": "task_end", "subject": "t1", "state": "TASK_KILLED", "rule": "people", "framework": "etl",
        "framework_id": etl.id, "principal": "ann", "user": etl.info["user"], "role": "dev/ann",
        "asked_role": "*", "resources": {"cpus": 3, "mem": 32, "matlab": 1}, "labels": {"team": "red"},
    }


def test_the_tasks_of_a_framework_that_is_torn_down_get_their_lines(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy("rules: [{name: people, limits: {total: {cpus: 6}}}]", "decision_log: decisions")
    etl = lab.framework("etl", principal="ann")
    for name in "t1", "t2":
        etl.run(name, "cpus:1;mem:32")
    eventually("both tasks", lambda: cpus_by(proxy, "principal") == {"ann": 2})
    etl.send("TEARDOWN")
    ends = sorted((end["subject"], end["rule"], end["principal"]) for end in task_ends(proxy, 2))
    assert ends == [("t1", "people", "ann"), ("t2", "people", "ann")]


def test_a_policy_without_limits_and_a_framework_that_bypasses_the_proxy(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy("", "decision_log: decisions")
    (direct := lab.framework("direct", port=cluster.port, principal="cy")).run("t", "cpus:1;mem:32")
    stand_aside(cluster, direct)
    lab.framework("job", principal="ann").run("t", "cpus:2;mem:32")
    eventually("both tasks", lambda: cpus_by(proxy, "principal") == {"ann": 2, "cy": 1})
    assert "(not through the proxy)" in usage(proxy)
    direct.kill("t")
    (line,) = task_ends(proxy, 1)
    assert (line["framework"], line["principal"], "rule" in line) == ("direct", "cy", False)


def test_who_holds_offers_and_a_name_stays_one_harmless_line(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy("rules: [{name: all}]")
    (hoarder := lab.framework("hoarder\n\x1b[2J")).offer()
    assert rf"hoarder\x0a\x1b[2J ({hoarder.id})  1       8" in usage(proxy).lower().replace("[2j", "[2J")
    assert proxy.metric("oldest_offer_seconds", rule="all") > 0
    stand_aside(cluster, hoarder)
    assert proxy.metric("oldest_offer_seconds") == 0


def test_the_version_and_the_hash_of_the_policy_are_labels(lab: Lab) -> None:
    proxy = lab.proxy()
    assert proxy.series("build_info", version=run_command("--version").stdout.split()[-1]) == [1]
    proxy.reload("rules: [{name: all}]")
    in_force = json.loads(proxy.admin("/api/status").text)["policy"]["hash"]
    assert proxy.series("policy_info") == proxy.series("policy_info", hash=in_force) == [1]


@pytest.mark.parametrize("by", ["team", "label:", ""])
def test_an_unknown_grouping_lists_the_known_ones(by: str) -> None:
    result = run_command("usage", "--by", by)
    assert result.returncode == 2 and "label:KEY" in result.stderr
