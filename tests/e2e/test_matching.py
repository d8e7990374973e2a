"""Which rule a framework gets, and that it cannot talk its way out of it."""

import pytest

from lab import Cluster, Lab, Message, eventually, labels, tagged, task
from lab.scheduler import LONG

RULES = """
    rules:
      - {name: by-name, match: {name: ["Spark*", {regex: "job-[0-9]+"}]}, role: named}
      - {name: by-two, match: {principal: alice, user: "b?b"}, role: both}
      - {name: by-role, match: {role: "ml/*"}, role: training}
      - {name: by-star, match: {role: "*", labels: {tier: gold}}, role: gold}
      - {name: elsewhere, match: {source: 10.0.0.0/8}, role: remote}
      - {name: here, match: {source: 127.0.0.0/8, name: local}, role: loopback}
      - {name: retired, match: {name: chronos}, reject: Chronos is retired}
    """


def test_the_first_rule_whose_keys_all_hold_governs(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy(RULES)
    cases: list[tuple[Message, list[str]]] = [
        ({"name": "Spark shell", "role": "ml/x"}, ["named"]),
        ({"name": "job-12"}, ["named"]),
        ({"name": "job-12x"}, ["*"]),
        ({"name": "spark"}, ["*"]),
        ({"principal": "alice", "user": "bob"}, ["both"]),
        ({"principal": "alice", "user": "carol"}, ["*"]),
        ({"roles": ["web", "ml/x"]}, ["training", "web"]),
        ({"labels": labels(tier="gold")}, ["gold"]),
        ({"labels": labels(tier="gold"), "role": "web"}, ["web"]),
        ({"name": "local"}, ["loopback"]),
    ]
    assert [cluster.roles(lab.framework(**info).id) for info, _ in cases] == [roles for _, roles in cases]
    assert proxy.metric("frameworks", rule="by-name") == 2
    proxy.logged("by-two")


def test_a_rejected_framework_hears_why_and_never_reaches_the_master(lab: Lab, encoding: str) -> None:
    lab.proxy(RULES)
    assert "Chronos is retired" in lab.new_framework("chronos", encoding=encoding).refusal()
    assert not lab.cluster.frameworks()


def test_unmatched_frameworks_can_be_rejected(lab: Lab) -> None:
    lab.proxy("unmatched: reject\nrules: [{name: known, match: {name: friend}}]")
    assert lab.new_framework("stranger").refusal()
    lab.framework("friend")
    assert [entry["framework_info"]["name"] for entry in lab.cluster.frameworks()] == ["friend"]


def test_an_update_into_a_rejecting_rule_is_forbidden_and_the_old_rule_stays(
    lab: Lab, cluster: Cluster
) -> None:
    cluster.add_agent("a1")
    proxy = lab.proxy(RULES)
    framework = lab.framework("Spark")
    answer = framework.update({"name": "chronos"})
    assert answer.status == 403 and "Chronos is retired" in answer.text
    framework.run("t")
    assert cluster.roles("Spark") == ["named"] and proxy.metric("frameworks", rule="by-name") == 1


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_an_update_chooses_the_rule_anew(lab: Lab, cluster: Cluster) -> None:
    lab.proxy(RULES)
    assert lab.framework("plain").update({"name": "Spark"}).status == 200
    assert cluster.roles("Spark") == ["named"]


def test_a_principal_that_is_only_in_the_credentials_is_matched(lab: Lab) -> None:
    cluster = lab.start_cluster(credentials={"alice": "secret"})
    lab.proxy("rules: [{name: hers, match: {principal: alice}, role: analytics}]")
    lab.framework(credential=("alice", "secret"))
    assert cluster.roles("demo") == ["analytics"]
    assert lab.new_framework(credential=("alice", "wrong")).try_subscribe().status == 401


def test_a_second_subscription_is_matched_on_the_user_that_the_master_keeps(
    lab: Lab, cluster: Cluster
) -> None:
    lab.proxy("rules: [{name: trusted, match: {user: carol}, role: trusted}, {name: rest, role: rest}]")
    first = lab.framework(user="bob", failover_timeout=LONG)
    lab.framework(user="carol", id=first.id, failover_timeout=LONG)
    assert "failed over" in first.event("ERROR")["message"]
    assert cluster.framework(first.id)["framework_info"]["user"] == "bob"
    assert cluster.roles(first.id) == ["rest"]


def test_a_user_that_the_master_kept_before_the_proxy_came_is_not_replaced(
    lab: Lab, cluster: Cluster
) -> None:
    proxy = lab.proxy("rules: [{name: t, match: {user: carol}, role: trusted}, {name: rest, role: rest}]")
    direct = lab.framework(port=cluster.port, user="bob", failover_timeout=LONG)
    if cluster.options.is_before(1, 9):  # without UPDATE_FRAMEWORK, the SUBSCRIBE must have the right role
        proxy.await_metric("ungoverned_frameworks", 1)
    lab.framework(user="carol", id=direct.id, failover_timeout=LONG)
    eventually("the role of user bob", lambda: cluster.roles(direct.id) == ["rest"])


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_a_kept_user_is_found_out_without_the_operator_api(lab: Lab) -> None:
    cluster = lab.start_cluster(operator_credentials={"operator": "secret"})
    lab.proxy("rules: [{name: trusted, match: {user: carol}, role: trusted}, {name: rest, role: rest}]")
    direct = lab.framework(port=cluster.port, user="bob", checkpoint=True, failover_timeout=LONG)
    lab.framework(user="carol", id=direct.id, failover_timeout=LONG).sync()
    assert cluster.roles(direct.id) == ["rest"]


def test_the_masters_acls_judge_the_real_role_and_do_not_reveal_it(lab: Lab) -> None:
    lab.start_cluster(credentials={"alice": "secret"}, role_acls={"alice": ["web"]})
    lab.proxy("rules: [{name: jobs, role: hidden}]")
    text = lab.new_framework(role="web", credential=("alice", "secret")).refusal()
    assert "Not authorized" in text and "hidden" not in text


@pytest.mark.parametrize("call", ["DECLINE", "ACCEPT"])
def test_an_offer_of_another_framework_is_out_of_reach(lab: Lab, cluster: Cluster, call: str) -> None:
    cluster.add_agent("a1")
    lab.proxy()
    owner = lab.framework("owner")
    offer, other = owner.offer(), lab.framework("other")
    if call == "DECLINE":
        other.decline(offer)
    else:
        other.launch(offer, task(offer, "stolen"))
        other.refused("stolen", "TASK_LOST")
    other.sync()
    owner.launch(offer, task(offer, "t"))
    owner.status("t")


def test_a_launch_with_no_body_is_an_empty_launch(lab: Lab, cluster: Cluster, encoding: str) -> None:
    cluster.add_agent("a1")
    lab.proxy("rules: [{name: jobs, role: spark, container: {containerizer: mesos}}]")
    framework = lab.framework(encoding=encoding)
    offer = framework.offer()
    framework.accept(offer, {"type": "LAUNCH"}, tagged("LAUNCH", {"task_infos": [task(offer, "t")]}))
    framework.status("t")
