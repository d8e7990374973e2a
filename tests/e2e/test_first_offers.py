"""The master's first allocation round for a framework already keeps to the policy's constraints."""

import pytest

from lab import Cluster, amounts
from lab.steps import offer_with, recover
from sim.server import Reply

CONSTRAINED = "rules: [{name: jobs, role: eng, constraints: [rack == r2]}]"
DEDICATED = """
    rules:
      - {name: owner, match: {name: owner}, dedicated: [rack == r1]}
      - {name: jobs, role: eng}
    """
POLICIES = pytest.mark.parametrize("policy", [CONSTRAINED, DEDICATED], ids=["constraints", "dedicated"])


def add_agents(cluster: Cluster) -> None:
    cluster.add_agent("wrong", "rack:r1")
    cluster.add_agent("right", "rack:r2")


@POLICIES
@pytest.mark.since("1.11", "offer_constraints")
def test_a_quota_is_not_spent_on_an_agent_that_the_policy_forbids(lab, cluster, subscribe, policy):
    add_agents(cluster)
    cluster.operate("UPDATE_QUOTA", quota_configs=[{"role": "eng", "limits": {"cpus": {"value": 2}}}])
    proxy = lab.proxy(policy)
    assert amounts(subscribe().offer("right")).get("cpus") == 2
    assert proxy.metric("offers_total", outcome="dropped") == 0


@POLICIES
@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_a_quota_reaches_an_allowed_agent_in_the_end(lab, cluster, subscribe, policy):
    add_agents(cluster)
    cluster.operate("UPDATE_QUOTA", quota_configs=[{"role": "eng", "limits": {"cpus": {"value": 2}}}])
    lab.proxy(policy)
    assert offer_with(subscribe(), "cpus", 2)["hostname"] == "right"


@POLICIES
@pytest.mark.since("1.11", "offer_constraints")
def test_no_forbidden_agent_is_offered_after_a_restart(lab, cluster, subscribe, policy):
    add_agents(cluster)
    proxy = lab.proxy(policy)
    job = subscribe()
    proxy.restart(kill=True)
    recover(cluster, job)
    job.offer("right")
    lab.settle()
    assert proxy.metric("offers_total", outcome="dropped") == 0


def test_roles_that_the_framework_suppressed_stay_suppressed(lab, cluster):
    add_agents(cluster)
    lab.proxy("rules: [{name: jobs, constraints: [rack == r2]}]")
    job = lab.new_framework(roles=["a", "b"]).subscribe(suppressed_roles=["a"])
    assert job.offer("right")["allocation_info"] == {"role": "b"}
    assert cluster.suppressed(job.id) == {"a"}


@pytest.mark.simulated
@pytest.mark.parametrize("refused", ["the-regex", "every-update"])
def test_constraints_that_the_master_refuses_harm_nobody(lab, subscribe, refused):
    cluster = lab.start_cluster(regex_program_size=1)
    add_agents(cluster)
    if refused == "every-update":
        cluster.sim.intercept = lambda r: Reply(403, "no") if r.call["type"] == "UPDATE_FRAMEWORK" else None
    lab.proxy("rules: [{name: jobs, constraints: ['rack =~ \"r[2-9]\"']}]")
    job = subscribe()
    job.run("t")
    lab.settle()
    assert job.hosts_ever() == {"right"} and not job.seen("ERROR")
