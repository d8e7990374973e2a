"""`explain` against a running proxy."""

import json
from typing import Any

import pytest

from lab import Cluster, Lab, Proxy, eventually, reserved, run_command, task

MISTYPED = """
    rules:
      - name: retired
        match: {name: chronos}
        reject: Chronos is retired
      - name: analytics
        match: {name: "job*"}
        role: spark
        constraints:
          - rack exists
          - appclas == spark
    """


def explain(proxy: Proxy, framework: str, *flags: str) -> str:
    result = run_command("explain", framework, "--admin", f"127.0.0.1:{proxy.admin_port}", *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout


def explanation(proxy: Proxy, framework: str) -> Any:
    return json.loads(explain(proxy, framework, "--json"))["explanations"][0]


def await_cause(proxy: Proxy, framework: str, kind: str) -> Any:
    def with_cause() -> Any:
        found = explanation(proxy, framework)
        return kind in [cause["kind"] for cause in found.get("causes", [])] and found

    return eventually(f"the cause '{kind}'", with_cause)


def test_a_mistyped_attribute_is_found_though_pushdown_hides_every_agent(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("one", "appclass:spark;rack:r1")
    cluster.add_agent("two", "appclass:web;rack:r2")
    proxy = lab.proxy(MISTYPED)
    proxy.await_metric("cluster_view_known", 1)
    job = lab.framework("job 1 & 2+")

    assert explain(proxy, job.id).splitlines()[:17] == [
        f"Framework 'job 1 & 2+' ({job.id}): subscribed",
        "No agent passes line 11 (appclas == spark).",
        "",
        f"Rule 'analytics' at {proxy.policy_file}:6",
        "  not 'retired' (line 3): name is 'job 1 & 2+', not 'chronos'",
        "",
        "Roles",
        "  asked *, given spark",
        "",
        "Agents",
        "  line  alone  together  test",
        "                      2  in the cluster",
        "    10      2         2  rack exists",
        "    11      0         0  appclas == spark",
        "",
        "Smallest change",
        "  change 'appclas' to 'appclass' in line 11 (appclas == spark): lets 1 agent through"]
    assert explanation(proxy, "job 1 & 2+")["framework"]["id"] == job.id

    proxy.reload(MISTYPED.replace("appclas ", "appclass "))
    job.offer("one")
    assert explanation(proxy, job.id)["usable_agents"] == 1


def test_frameworks_that_have_no_stream_are_explained_too(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy(MISTYPED)
    lab.new_framework("chronos").refusal()
    assert "Chronos is retired" in explanation(proxy, "chronos")["verdict"]

    lab.framework("direct", port=cluster.port)
    proxy.await_metric("ungoverned_frameworks", 1)
    assert explanation(proxy, "direct")["framework"]["state"] == "ungoverned"

    (job := lab.framework("job", failover_timeout=3600)).close()
    assert await_cause(proxy, "job", "away")["framework"]["rule"] == "analytics"
    assert proxy.metric("ungoverned_frameworks") == 1
    lab.framework("job", port=cluster.port, id=job.id)
    proxy.await_metric("ungoverned_frameworks", 2)


def test_suppression_refusals_and_a_reload_that_rejects(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("one")
    proxy = lab.proxy("rules: [{name: boxes, container: {allowed_images: [good]}}]")
    job = lab.framework("job")
    job.launch(offer := job.offer(), task(offer, "bare"))
    job.status("bare", "TASK_ERROR")
    (refusal,) = explanation(proxy, "job")["refusals"]
    assert (refusal["subject"], refusal["reason"]) == ("bare", "container")

    job.send("SUPPRESS")
    assert "suppressed" in await_cause(proxy, "job", "suppressed")["verdict"]
    proxy.reload("rules: [{name: boxes, reject: no more}]")
    assert "no more" in await_cause(proxy, "job", "rejected")["verdict"]
    assert json.loads(explain(proxy, "job", "--json"))["matches"] == 1


@pytest.mark.parametrize("policy, kind", [
    ("pools: {matlab: {amount: 1}}\nrules: [{name: all, pools: {matlab: {per_task: 1}}}]", "pool_empty"),
    ("rules: [{name: whole, match: {name: first}, offers: {whole_agent: true}}]", "held_whole"),
    ("rules: [{name: whole, match: {name: second}, offers: {whole_agent: true}}]", "not_whole"),
    ("rules: [{name: own, match: {name: first}, dedicated: [ssd exists]}]", "dedicated"),
    ("rules: [{name: all, role: small}]\nquotas: {small: {limit: {cpus: 1}}}", "quota_limit"),
])
@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_what_another_framework_has_taken(lab: Lab, cluster: Cluster, policy: str, kind: str) -> None:
    cluster.add_agent("one", "ssd:yes")
    proxy = lab.proxy(policy)
    proxy.await_metric("policy_in_force", 1)
    if kind == "quota_limit":  # setting it rescinds offers
        proxy.logged("the quota of small is set")
    lab.framework("first").run("t", "cpus:1;mem:32")
    lab.framework("second")
    found = await_cause(proxy, "second", kind)
    assert found["verdict"] == found["causes"][0]["text"]


def test_withheld_reservations(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("one")
    cluster.reserve("one", reserved("cpus:2", "spark", owner="another scheduler"))
    proxy = lab.proxy("rules: [{name: spark, role: spark}]")
    lab.framework("job").offer()
    assert "Reservations were withheld" in explain(proxy, "job")


def test_a_shared_name_explains_a_few_and_counts_the_rest(lab: Lab) -> None:
    proxy = lab.proxy()
    for _ in range(5):
        lab.framework("shell")
    text = explain(proxy, "shell")
    assert text.count("Framework 'shell'") == 3
    assert "also fits 2 other frameworks" in text
    assert all(scheduler.id in text for scheduler in lab.schedulers)


def test_errors_name_their_cause(lab: Lab) -> None:
    proxy = lab.proxy()
    lab.framework("marathon")
    for port, expected in [(proxy.admin_port, "did you mean 'marathon'?"), (lab.free_port(), "--admin"),
                           (proxy.port, "answered 404")]:
        result = run_command("explain", "maraton", "--admin", f"127.0.0.1:{port}")
        assert (result.returncode, result.stdout) == (1, "")
        assert expected in result.stderr


def test_a_rival_that_sits_on_its_offers_is_a_cause(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("one")
    proxy = lab.proxy()
    lab.framework("hoarder").offer()
    lab.framework("job")
    assert "1 of its 1 agent" in str(await_cause(proxy, "job", "offered_to_others")["causes"])
    eventually("its name", lambda: "'hoarder'" in explanation(proxy, "job")["verdict"])
    assert [cause["kind"] for cause in explanation(proxy, "hoarder")["causes"]] == ["offers_held"]


def test_frameworks_are_found_by_principal_user_and_address_unless_one_has_that_name(lab: Lab) -> None:
    proxy = lab.proxy()
    lab.framework("first", principal="ann", user="nobody")
    lab.framework("second", principal="bo", user="daemon")

    def found(wanted: str) -> list[str]:
        answer = json.loads(explain(proxy, wanted, "--json"))
        return [entry["framework"]["name"] for entry in answer["explanations"]]

    assert (found("ann"), found("daemon"), found("127.0.0.1")) == (["first"], ["second"], ["first", "second"])
    lab.framework("ann")
    assert found("ann") == ["ann"]


@pytest.mark.parametrize("policy, verdict", [
    ("guards: [{name: cap, limits: {total: {cpus: 3}}}]", "The limit total of 'cap' (line 2) is reached: "
     "cpus 3 of 3. In use: 'first' (ID) has cpus 3."),
    ('rules: [{name: all, role: "dev/{principal}"}]\nquotas: {dev: {limit: {cpus: 3}}}',
     "The quota limit of role 'dev' (line 3) is reached: cpus 3 of 3. In use: 'first' (ID) has cpus 3."),
    ("pools: {matlab: {amount: 1}}\nrules: [{name: all, pools: {matlab: {per_task: 1}}}]",
     "Pool 'matlab' has 0 free for it, and each task takes 1. In use: 'first' (ID) has matlab 1."),
], ids=["guard", "quota", "pool"])
@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_the_limit_in_the_way_is_named_with_who_fills_it(lab, cluster, policy, verdict):
    cluster.add_agent("one")
    proxy = lab.proxy(policy)
    proxy.await_metric("policy_in_force", 1)
    (first := lab.framework("first", principal="ann")).run("t", "cpus:3;mem:32")
    lab.framework("second", principal="bo")
    eventually(verdict, lambda: explanation(proxy, "second")["verdict"] == verdict.replace("ID", first.id))
    assert "replacement" not in explain(proxy, "second")
    assert ("starts a replacement before it stops a task" in explain(proxy, "first")) != ("pools" in policy)


def test_room_that_is_out_in_the_offers_of_another_framework(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("one")
    proxy = lab.proxy("rules: [{name: all, limits: {total: {cpus: 2}}}]")
    (hoarder := lab.framework("hoarder")).offer()
    lab.framework("job")
    cluster.add_agent("two")
    verdict = await_cause(proxy, "job", "limit")["verdict"]
    assert f"waits for its turn. In unanswered offers: 'hoarder' ({hoarder.id}) has cpus 2." in verdict


def test_a_framework_that_keeps_declining_offers_that_a_limit_has_cut(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("one")
    proxy = lab.proxy("rules: [{name: all, limits: {per_framework: {cpus: 3}}}]")
    (job := lab.framework("job")).run("t", "cpus:2;mem:32")
    for _ in range(3):
        job.decline(job.offer(), refuse=0)
    found = await_cause(proxy, "job", "declining")
    assert found["verdict"].startswith("The limit per_framework of 'all'")
    assert "3 offers in a row. The largest had cpus 1," in found["verdict"]
    assert "cuts its offers to what is left after cpus 2 of 3" in found["causes"][0]["text"]


def test_a_revive_that_waits_for_min_refuse(lab: Lab) -> None:
    proxy = lab.proxy("guards: [{name: manners, offers: {min_refuse: 10m}}]")
    job = lab.framework("job")
    job.send("REVIVE")
    job.send("REVIVE")
    said = explain(proxy, "job")
    assert "offers.min_refuse of guard 'manners' (line 2) passes on at most one in 600 s" in said
