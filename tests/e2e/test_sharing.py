"""Totals, resource types, and the ways to keep an agent for some frameworks."""

import pytest

from lab import Cluster, Lab, amounts, eventually, task

WHOLE = "rules: [{name: exclusive, match: {name: 'big*'}, offers: {whole_agent: true}}]"
FIRST_PICK = (
    "rules: [{name: picky, match: {name: picky}, constraints: [gpu exists], offers: {first_pick: true}}]"
)
RESERVED = "cpus:6;cpus(ops):10;mem:1024;disk:64;ports:[1-9]"


def test_totals_count_every_role_and_name_none(lab: Lab, cluster: Cluster, encoding: str) -> None:
    cluster.add_agent("a1", "rack:r1", RESERVED)
    lab.proxy("rules: [{name: jobs, offers: {totals: true}}]")
    framework = lab.framework(encoding=encoding)
    framework.run("t", "cpus:1;mem:24")
    offer = framework.offer()
    values = {
        entry["name"]: entry.get("scalar", entry.get("text", {})).get("value")
        for entry in offer["attributes"]
    }
    assert {"rack": "r1", "total.cpus": 16, "total.mem": 1024, "total.disk": 64}.items() <= values.items()
    assert amounts(offer)["cpus"] == 5 and b"ops" not in b"".join(framework.records)


def test_a_constraint_on_totals_ignores_what_is_free(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("large", resources=RESERVED)
    cluster.add_agent("small")
    lab.proxy("rules: [{name: jobs, constraints: [total.cpus >= 16]}]")
    framework = lab.framework()
    framework.offer("large")
    cluster.add_agent("late", resources=RESERVED)
    framework.offer("late")
    lab.settle()
    assert framework.hosts_ever() == {"large", "late"}


def test_no_offer_passes_a_constraint_on_totals_without_the_view(lab: Lab) -> None:
    cluster = lab.start_cluster(operator_credentials={"operator": "secret"})
    cluster.add_agent("a1")
    proxy = lab.new_proxy(
        "rules: [{name: sized, match: {name: sized}, constraints: [total.cpus >= 1]}]"
    ).start()
    sized = lab.framework("sized")
    lab.settle()
    assert not sized.seen("OFFERS")
    proxy.await_metric("policy_in_force", 0)
    lab.framework("plain").run("t")


def test_other_resource_types_are_hidden_and_cannot_be_used(
    lab: Lab, cluster: Cluster, encoding: str
) -> None:
    cluster.add_agent("a1", resources="cpus:2;mem:128;disk:64;ports:[1-9]")
    lab.proxy("rules: [{name: jobs, offers: {resources: [cpus, mem]}}]")
    framework = lab.framework(encoding=encoding)
    [offer] = framework.holds({"cpus": 2, "mem": 128})
    framework.launch(offer, task(offer, "t", "cpus:1;mem:32;disk:32"))
    assert "disk" in framework.refused("t")


def test_an_offer_with_none_of_the_listed_types_is_dropped(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("fpga", resources="cpus:1;mem:64;fpgas:2")
    cluster.add_agent("plain")
    lab.proxy("rules: [{name: jobs, offers: {resources: fpgas}}]")
    framework = lab.framework()
    lab.settle()
    assert framework.hosts_ever() == {"fpga"} and amounts(framework.offer()) == {"fpgas": 2}


def test_dedicated_agents_are_kept_from_others_and_confine_nobody(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("kept", "appclass:spark")
    cluster.add_agent("common")
    lab.proxy(
        """
        rules:
          - {name: spark, match: {name: spark}, dedicated: [appclass == spark]}
          - {name: web, match: {name: web}}
        """
    )
    for name, hosts in ("web", {"common"}), ("unmatched", {"common"}), ("spark", {"kept", "common"}):
        framework = lab.framework(name)
        lab.settle(framework)
        assert framework.hosts_ever() == hosts
        framework.send("TEARDOWN")


def test_an_audited_dedication_is_counted_and_keeps_nobody_away(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1", "gpu:yes")
    proxy = lab.proxy("rules: [{name: ml, match: {name: ml}, mode: audit, dedicated: [gpu exists]}]")
    lab.framework("other").offer("a1")
    proxy.await_metric("audit_findings_total", 1, rule="ml", kind="offers")


def test_a_whole_agent_is_taken_when_empty_and_given_back(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    lab.proxy(WHOLE)
    small = lab.framework("small")
    small.offer()
    small.send("SUPPRESS")
    small.run("small")
    big = lab.framework("big")
    lab.settle()
    assert not big.seen("OFFERS")

    small.kill("small")
    big.run("one")
    small.send("REVIVE")
    big.run("two")
    big.decline(big.offer())
    big.send("SUPPRESS")
    seen = len(small.seen("OFFERS"))
    big.kill("one")
    big.decline(list(big.offers.values()))
    lab.settle()
    assert len(small.seen("OFFERS")) == seen
    big.kill("two")
    assert small.offer("a1")


def test_an_agent_with_a_task_launched_past_the_proxy_is_not_whole(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("busy")
    direct = lab.framework("direct", port=cluster.port)
    direct.offer()
    direct.send("SUPPRESS")
    direct.run("t")
    cluster.add_agent("idle")
    lab.proxy(WHOLE)
    big = lab.framework("big")
    big.offer("idle")
    lab.settle()
    assert big.hosts_ever() == {"idle"}


@pytest.mark.parametrize("rival", ["small", "big too"])
def test_offers_that_others_hold_of_an_agent_moved_into_are_rescinded(
    lab: Lab, cluster: Cluster, rival: str
) -> None:
    # Reservations let two frameworks hold offers of one agent at once.
    cluster.add_agent("a1", resources="cpus(x):2;mem(x):256;cpus(y):2;mem(y):256;disk:0;ports:[]")
    lab.proxy(WHOLE)
    other, big = lab.framework(rival, role="y"), lab.framework("big", role="x")
    stale = other.offer()
    big.run("mine", "cpus(x):1;mem(x):32")
    assert other.event("RESCIND")["offer_id"] == stale["id"]
    other.launch(stale, task(stale, "late", "cpus(y):1;mem(y):32"))
    other.refused("late", "TASK_LOST")
    assert list(cluster.tasks()) == ["mine"]


def test_a_picky_framework_gets_its_agent_ahead_of_rivals(lab: Lab) -> None:
    cluster = lab.start_cluster(sorter="random")
    lab.proxy(FIRST_PICK)
    cluster.add_agent("special", "gpu:yes")
    cluster.add_agent("common")
    picky = lab.framework("picky")
    picky.offer("special")
    rivals = [lab.framework(f"rival-{n}") for n in range(5)]
    for n in range(3):  # each time, the rest of the agent is up for grabs
        picky.run(f"t{n}")
    picky.offer("special")
    lab.settle()
    assert set().union(*(rival.hosts_ever() for rival in rivals)) == {"common"}


@pytest.mark.parametrize("how", ["decline", "suppress", "teardown"])
def test_an_agent_that_is_no_longer_waited_for_goes_to_rivals(lab: Lab, cluster: Cluster, how: str) -> None:
    cluster.add_agent("special", "gpu:yes")
    lab.proxy(FIRST_PICK)
    picky = lab.framework("picky")
    offer, rival = picky.offer(), lab.framework("rival")
    picky.launch(offer, task(offer, "t"))
    offer = picky.offer()
    if how != "decline":
        picky.send(how.upper())
    if how != "teardown":
        picky.decline(offer)
    assert rival.offer("special")


@pytest.mark.since("1.11", "offer_constraints")
def test_the_wait_is_pushed_down_to_the_rivals_side(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("special", "gpu:yes", "cpus:1;mem:64")
    lab.proxy(FIRST_PICK)
    rival = lab.framework("rival")
    rival.offer()
    lab.framework("picky")
    eventually("constraints on the rival", lambda: cluster.framework("rival").get("offer_constraints"))
