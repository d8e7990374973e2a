"""No new policy cuts a framework off from its volumes by accident."""

import pytest

from lab import Cluster, Lab, Proxy, amounts, reserved, volume

IN_ROLE = "rules: [{name: db, role: %s, constraints: [rack == %s]}]"
KEPT = IN_ROLE % ("db", "r1")
MOVED = IN_ROLE % ("other", "r1")


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    """Governs the framework "pg", whose role has the volume "tables"."""
    cluster.add_agent("a", "rack:r1")
    started = lab.proxy(KEPT)
    lab.framework("pg", roles=["db"]).offer()
    disk = reserved("disk:64", "db")
    lab.schedulers[0].send("SUPPRESS")
    cluster.reserve("a", disk)
    cluster.create_volumes("a", volume(disk[0], "tables"))
    return started


@pytest.mark.parametrize(
    "policy",
    [pytest.param(MOVED, marks=pytest.mark.since("1.9", "UPDATE_FRAMEWORK")), IN_ROLE % ("db", "r2")],
    ids=["role", "agent"],
)
def test_a_reload_is_refused_until_the_volumes_are_abandoned(
    cluster: Cluster, proxy: Proxy, policy: str
) -> None:
    proxy.reload(policy, "error")
    assert "'tables' on a" in proxy.log() and proxy.metric("policy_in_force") == 0
    assert cluster.roles("pg") == ["db"]
    proxy.reload(policy + "\nabandon_volumes: db")
    proxy.await_metric("policy_in_force", 1)


def test_a_start_keeps_the_last_good_policy(lab: Lab, cluster: Cluster, proxy: Proxy) -> None:
    proxy.stop()
    proxy.write_policy(MOVED)
    proxy.start()
    assert "'tables' on a" in proxy.log() and proxy.metric("policy_in_force") == 0
    again = lab.framework("pg", roles=["db"], id=lab.schedulers[0].id)
    again.offer(where=lambda offer: "disk(db)" in amounts(offer))


def test_a_harmless_policy_is_in_force_once_the_proxy_is_ready(
    lab: Lab, cluster: Cluster, proxy: Proxy
) -> None:
    proxy.stop()
    proxy.write_policy("rules: [{name: new, match: {name: web}, role: web}]")
    proxy.start()
    lab.framework("web")
    assert cluster.roles("web") == ["web"]


@pytest.mark.simulated
def test_a_reload_waits_for_an_agent_that_has_yet_to_return(cluster: Cluster, proxy: Proxy) -> None:
    cluster.sim.fail_over(agents_return=False)
    proxy.logged("the cluster view is known (agents: 0)")
    proxy.reload("# only a comment\n" + KEPT)
    proxy.write_policy(MOVED)
    proxy.logged("yet to return")
    assert proxy.metric("policy_in_force") == 0
    cluster.sim.return_agent("a")
    proxy.await_metric("policy_reloads_total", 1, result="error")
