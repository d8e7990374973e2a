"""A framework sees only the agents that its rule allows, whether or not the master helps."""

import json

import pytest

from lab import Cluster, Lab, Message, eventually, task

AGENTS = {
    "a1": "rack:r1;os:centos-7;generation:3;ssd:yes;vlan:[10-20]",
    "a2": "rack:r22;rack:r1;os:centos-77;generation:2.0",
    "a3": "rack:R1;generation:old",
    "a4": "maintenance:yes;generation:10",
}
PASSING = {
    "rack == r1": "a1 a2",
    "rack != r1": "a3 a4",
    "rack in (r22, R1)": "a2 a3",
    "rack not in (r22, R1)": "a1 a4",
    "ssd exists": "a1",
    "maintenance missing": "a1 a2 a3",
    'os =~ "centos-[78]"': "a1",
    'os !~ "centos-[78]"': "a2 a3 a4",
    "generation >= 3": "a1 a4",
    "generation<3": "a2",
    "generation = 02": "a2",
    "generation != 2": "a1 a3 a4",
    "vlan == 15": "a1",
    "agent.hostname == a3": "a3",
    "agent.zone == z-a4": "a4",
    "agent.region == home": "a1 a2 a3 a4",
    "offer.cpus >= 3": "a3 a4",
    "any": "a1 a4",
}
SPARK_ONLY = "rules: [{name: jobs, role: spark, constraints: [appclass == spark]}]"


def own_constraint(role: str, attribute: str, value: str) -> Message:
    test = {"selector": {"attribute_name": attribute}, "predicate": {"text_equals": {"value": value}}}
    return {"role_constraints": {role: {"groups": [{"attribute_constraints": [test]}]}}}


def await_pushdown(cluster: Cluster) -> None:
    eventually("a pushed-down test", lambda: "text_equals" in str(cluster.framework("demo")))


@pytest.mark.parametrize("version", ["1.12.0", pytest.param("1.9.0", marks=pytest.mark.simulated)])
def test_every_form_of_constraint(lab: Lab, version: str) -> None:
    cluster = lab.start_cluster(version=version)
    for cpus, (hostname, attributes) in enumerate(AGENTS.items(), 1):
        cluster.add_agent(hostname, attributes, f"cpus:{cpus};mem:64", zone=f"z-{hostname}")
    entries = [{"any": ["ssd exists", "generation > 9"]} if text == "any" else text for text in PASSING]
    rules = [
        {"name": f"r{n}", "match": {"name": f"f{n}"}, "constraints": [entry]}
        for n, entry in enumerate(entries)
    ]
    lab.proxy("rules: " + json.dumps(rules))
    offered = {}
    for n, text in enumerate(PASSING):
        framework = lab.framework(f"f{n}")
        lab.settle(framework)
        offered[text] = " ".join(sorted(framework.hosts_ever()))
        framework.send("TEARDOWN")
    assert offered == PASSING


def test_a_failing_offer_is_counted_and_goes_to_others_at_once(
    lab: Lab, cluster: Cluster, encoding: str
) -> None:
    cluster.add_agent("old", "generation:1")
    proxy = lab.proxy("rules: [{name: picky, match: {name: picky}, constraints: [generation >= 3]}]")
    picky = lab.framework("picky", encoding=encoding)
    proxy.await_metric("offers_total", 1, rule="picky", outcome="dropped")
    assert lab.framework("other").offer("old")
    assert proxy.metric("constraint_failures_total", rule="picky") == 1
    assert not picky.seen("OFFERS")


@pytest.mark.simulated
def test_fixed_facts_earn_a_long_filter_and_amounts_a_short_one(lab: Lab) -> None:
    cluster = lab.start_cluster(version="1.9.0")
    lab.proxy("rules: [{name: picky, constraints: [generation >= 3, offer.cpus <= 4]}]")
    framework = lab.framework()
    for hostname, attributes in ("old", "generation:1"), ("large", "generation:3"):
        cluster.add_agent(hostname, attributes)
        lab.settle(framework)
    fixed, amount = (call["filters"]["refuse_seconds"] for call in cluster.sim.calls("DECLINE")[:2])
    assert fixed >= 60 and 0 < amount <= 10


def test_an_agent_comes_back_once_enough_of_it_is_free(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    lab.proxy("rules: [{name: large, match: {name: large}, constraints: [offer.cpus >= 6]}]")
    other = lab.framework("other")
    other.offer()
    other.send("SUPPRESS")
    other.run("t", "cpus:4;mem:32")
    large = lab.framework("large")
    lab.settle()
    assert not large.seen("OFFERS")
    other.kill("t")
    assert large.offer("a1")


@pytest.mark.simulated
def test_the_rescind_of_a_hidden_offer_is_hidden(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("new", "generation:3")
    lab.proxy("rules: [{name: picky, constraints: [generation >= 3]}]")
    framework = lab.framework()
    shown = framework.offer()
    cluster.add_agent("old", "generation:1")
    lab.settle()
    [[hidden]] = (call["offer_ids"] for call in cluster.sim.calls("DECLINE"))
    for offer_id in hidden, shown["id"]:  # the first crossed the proxy's DECLINE
        cluster.sim.send("demo", {"type": "RESCIND", "rescind": {"offer_id": offer_id}})
    assert framework.event("RESCIND")["offer_id"] == shown["id"]


@pytest.mark.simulated
def test_inverse_offers_of_hidden_agents_are_hidden(lab: Lab, cluster: Cluster, encoding: str) -> None:
    cluster.add_agent("old", "generation:1")
    cluster.add_agent("new", "generation:3")
    cluster.schedule_maintenance("old", "new")
    lab.proxy("rules: [{name: picky, constraints: [generation >= 3]}]")
    framework = lab.framework(encoding=encoding)
    lab.settle()
    [inverse] = (entry for body in framework.seen("INVERSE_OFFERS") for entry in body["inverse_offers"])
    assert inverse["agent_id"] == framework.offer("new")["agent_id"]
    cluster.schedule_maintenance()
    lab.settle()
    assert framework.seen("RESCIND_INVERSE_OFFER") == [{"inverse_offer_id": inverse["id"]}]


@pytest.mark.since("1.11", "offer_constraints")
def test_a_frameworks_own_constraints_work_beside_the_policys(
    lab: Lab, cluster: Cluster, encoding: str
) -> None:
    for hostname, attributes in (
        ("both", "appclass:spark;rack:r1"),
        ("policy", "appclass:spark;rack:r2"),
        ("own", "appclass:web;rack:r1"),
    ):
        cluster.add_agent(hostname, attributes)
    lab.proxy(SPARK_ONLY)
    framework = lab.new_framework(encoding=encoding, roles=["x"])
    framework.subscribe(offer_constraints=own_constraint("x", "rack", "r1"))
    lab.settle()
    assert framework.hosts_ever() == {"both"}
    assert framework.update().status == 200
    lab.settle()
    assert framework.hosts_ever() == {"both", "policy"}


def test_roles_mapped_to_one_keep_their_own_constraints(lab: Lab, cluster: Cluster) -> None:
    for rack in "r1", "r2", "r3":
        cluster.add_agent(rack, f"appclass:spark;rack:{rack}")
    lab.proxy(SPARK_ONLY)
    own = (
        own_constraint("x", "rack", "r1")["role_constraints"]
        | own_constraint("y", "rack", "r2")["role_constraints"]
    )
    framework = lab.new_framework(roles=["x", "y"]).subscribe(offer_constraints={"role_constraints": own})
    lab.settle()
    assert {o["hostname"]: o["allocation_info"]["role"] for o in framework.offers.values()} == {
        "r1": "x",
        "r2": "y",
    }


def test_a_task_cannot_name_a_hidden_agent(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("allowed", "appclass:spark")
    cluster.add_agent("hidden", "appclass:web")
    lab.proxy(SPARK_ONLY)
    framework = lab.framework()
    offer = framework.offer()
    framework.launch(offer, task(offer, "t", agent_id=cluster.agent("hidden")["agent_info"]["id"]))
    framework.refused("t")
    assert framework.offer("allowed")


@pytest.mark.since("1.11", "offer_constraints")
def test_pushdown_spares_the_master_the_offers(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("allowed", "appclass:spark;maintenance:no")
    proxy = lab.proxy("rules: [{name: jobs, constraints: [appclass == spark, maintenance != yes]}]")
    proxy.await_metric("eligible_agents", 1, rule="jobs")
    framework = lab.framework()
    await_pushdown(cluster)
    cluster.add_agent("bare")
    cluster.add_agent("down", "appclass:spark;maintenance:yes")
    lab.settle()
    assert framework.hosts_ever() == {"allowed"}
    assert proxy.metric("offers_total", rule="jobs", outcome="dropped") == 0


@pytest.mark.since("1.11", "offer_constraints")
def test_pushdown_gives_way_to_an_agent_that_repeats_the_name(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("single", "appclass:spark")
    lab.proxy(SPARK_ONLY).await_metric("eligible_agents", 1, rule="jobs")
    framework = lab.framework()
    await_pushdown(cluster)
    cluster.add_agent("double", "appclass:web;appclass:spark")
    assert framework.offer("double")


def test_a_regex_too_large_for_the_master_is_checked_by_the_proxy_alone(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("long", "serial:" + "x" * 200)
    cluster.add_agent("short", "serial:x")
    proxy = lab.proxy("""rules: [{name: jobs, constraints: ['serial =~ "[a-z]{200}"']}]""")
    proxy.await_metric("eligible_agents", 1, rule="jobs")
    framework = lab.framework()
    lab.settle()
    assert framework.hosts_ever() == {"long"} and not framework.seen("ERROR")


@pytest.mark.simulated
def test_a_master_with_a_lower_regex_limit_gets_no_pushdown(lab: Lab, cluster: Cluster) -> None:
    cluster.sim.state.options.regex_program_size = 5
    cluster.add_agent("centos", "os:centos-7")
    cluster.add_agent("debian", "os:debian-12")
    proxy = lab.proxy("""rules: [{name: jobs, constraints: ['os =~ "centos-[78]"']}]""")
    proxy.await_metric("eligible_agents", 1, rule="jobs")
    framework = lab.framework()
    lab.settle()
    assert framework.hosts_ever() == {"centos"} and not framework.seen("ERROR")
    assert framework.update({"name": "renamed"}).status == 200


def test_audit_counts_and_lets_pass(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1", "appclass:web")
    proxy = lab.proxy("rules: [{name: jobs, mode: audit, role: spark, constraints: [appclass == spark]}]")
    lab.framework().run("t")
    assert cluster.roles("demo") == ["*"]
    assert proxy.metric("audit_findings_total", rule="jobs", kind="constraint") >= 1
