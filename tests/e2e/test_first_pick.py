"""`first_pick` keeps an agent idle for a minute at most, and never for a framework that cannot have it."""

import pytest

from lab import Lab
from lab.scheduler import Scheduler

POLICY = "rules: [{name: picky, match: {name: 'picky*'}, role: ml, offers: {first_pick: true}}]"


def assert_nobody_waits_for_it(lab: Lab, capabilities: list[str]) -> None:
    lab.proxy(POLICY).await_metric("cluster_view_known", 1)
    picky = lab.framework("picky")
    rival = lab.framework("rival", role="web", capabilities=capabilities)
    lab.settle()
    assert rival.hosts() == {"a1"} and not picky.seen("OFFERS")


@pytest.mark.simulated
def test_a_framework_without_the_gpu_capability_does_not_wait_for_a_gpu_agent(lab, cluster):
    cluster.add_agent("a1", resources="cpus:8;mem:1024;gpus:1")
    assert_nobody_waits_for_it(lab, ["GPU_RESOURCES"])


def test_a_framework_that_is_not_region_aware_does_not_wait_for_a_remote_agent(lab, cluster):
    cluster.add_agent("a1", zone="z", region="elsewhere")
    assert_nobody_waits_for_it(lab, ["REGION_AWARE"])


def test_a_framework_does_not_wait_for_an_agent_that_is_reserved_for_another_role(lab, cluster):
    cluster.add_agent("a1", resources="cpus(web):8;mem(web):1024;disk:0;ports:[]")
    assert_nobody_waits_for_it(lab, [])


def is_offered_within(scheduler: Scheduler, seconds: float) -> bool:
    with scheduler.changed:
        return bool(scheduler.changed.wait_for(lambda: scheduler.offers, seconds))


@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_frameworks_that_the_master_does_not_serve_cannot_take_turns_at_keeping_an_agent_idle(lab, cluster):
    """Takes a minute. If each framework had a minute of its own, the rival would wait for 100 seconds."""
    cluster.add_agent("a1")
    nothing = {"cpus": {"value": 0}, "mem": {"value": 0}}
    cluster.operate("UPDATE_QUOTA", quota_configs=[{"role": "ml", "limits": nothing}])
    lab.proxy(POLICY).await_metric("cluster_view_known", 1)
    lab.framework("picky-first")
    rival = lab.framework("rival")
    if not is_offered_within(rival, 40):
        lab.framework("picky-second")
        assert is_offered_within(rival, 45)
    assert rival.hosts() == {"a1"}
