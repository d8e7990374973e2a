"""With high_availability the policy belongs to the group, and only a file that has changed replaces it."""

import hashlib
import random
import shutil
import signal

import pytest

from e2e.test_volume_guard import KEPT, MOVED
from e2e.test_zookeeper import await_active, candidate, standby
from lab import Cluster, Lab, Proxy, amounts, eventually, reserved, volume
from lab.proxy import policy_file
from lab.relay import Relay
from lab.zookeeper import ZooKeeper


def named(name: str) -> str:
    return f"rules: [{{name: {name}}}]"


def await_in_force(text: str, *proxies: Proxy) -> None:
    for proxy in proxies:
        proxy.await_metric("policy_info", 1, hash=hashlib.sha256(policy_file(text).encode()).hexdigest())


def stays_in_force(text: str, proxy: Proxy) -> None:
    """A proxy calls its file stale only when it has nothing to publish."""
    proxy.await_metric("policy_file_stale", 1)
    await_in_force(text, proxy)


def test_a_stale_file_changes_nothing_at_a_takeover_a_sighup_or_a_restart(
    lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str
) -> None:
    cluster.add_agent("a")
    active = candidate(lab, zookeeper.port, path, named("old")).start()
    other = standby(lab, zookeeper.port, path, named("old"))
    newer = "reservations: [{name: kafka, role: kafka, each: {cpus: 2}}]"
    active.reload(newer)
    active.logged("reservation kafka: done")
    other.logged("policy.yaml is stale")
    assert "stale" in other.admin("/api/status").json()["policy"] and active.metric("policy_file_stale") == 0

    active.stop()
    await_active(other)
    stays_in_force(newer, other)
    other.signal(signal.SIGHUP)
    other.logged("has not changed")
    other.restart()
    stays_in_force(newer, other)
    other.await_metric("reservations_placed", 1)
    assert amounts(cluster.agent("a")["total_resources"])["cpus(kafka)"] == 2

    other.reload(named("old") + "\n# meant")
    other.logged("reservation kafka: done")
    other.await_metric("policy_file_stale", 0)


def test_a_file_that_is_saved_on_any_of_three_proxies_comes_into_force(
    lab: Lab, zookeeper: ZooKeeper, path: str
) -> None:
    group = [candidate(lab, zookeeper.port, path).start()]
    group += [standby(lab, zookeeper.port, path) for _ in range(2)]
    large = named("large") + "\n#" + random.Random(1).randbytes(600_000).hex()  # more than a znode holds
    group[2].reload(large)
    group[2].logged("the group has put")
    await_in_force(large, *group)

    for index, proxy in enumerate(group):
        proxy.write_policy(named(f"at-once-{index}"))
    for proxy in group:
        proxy.logged(f"{proxy.policy_file} has changed")
    eventually("one winner", lambda: sum(proxy.metric("policy_file_stale") for proxy in group) == 2)

    def agreed() -> bool:
        fresh = [proxy for proxy in group if not proxy.metric("policy_file_stale")]
        hashes = [hashlib.sha256(proxy.policy_file.read_bytes()).hexdigest() for proxy in fresh]
        return len(fresh) == 1 and all(proxy.series("policy_info", hash=hashes[0]) for proxy in group)

    eventually("all to name the winner's file", agreed)
    children = zookeeper.client.get_children
    eventually("an empty mailbox", lambda: not [name for name in children(f"{path}.state") if "file" in name])

    for proxy in group:  # as configuration management does
        proxy.write_policy(named("same"))
    await_in_force(named("same"), *group)
    for proxy in group:
        proxy.await_metric("policy_file_stale", 0)
        assert proxy.metric("policy_in_force") == 1


def start_with_a_volume(lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str) -> Proxy:
    cluster.add_agent("a", "rack:r1")
    active = candidate(lab, zookeeper.port, path, KEPT).start()
    database = lab.framework("pg", roles=["db"])
    database.offer()
    database.send("SUPPRESS")
    cluster.reserve("a", disk := reserved("disk:64", "db"))
    cluster.create_volumes("a", volume(disk[0], "tables"))
    return active


def test_a_standby_hears_why_its_file_is_refused(
    lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str
) -> None:
    active = start_with_a_volume(lab, cluster, zookeeper, path)
    other = standby(lab, zookeeper.port, path, KEPT)

    other.reload(MOVED, "error")
    assert "'tables' on a" in other.log()
    other.reload("rules: [", "error")
    assert active.metric("policy_in_force") == 1
    active.stop()
    await_active(other)
    await_in_force(KEPT, other)


def test_a_host_that_returns_or_is_new_publishes_only_what_was_saved_on_it(
    lab: Lab, zookeeper: ZooKeeper, path: str
) -> None:
    active = candidate(lab, zookeeper.port, path, named("first")).start()
    away = standby(lab, zookeeper.port, path, named("new-host"))
    stays_in_force(named("first"), away)

    away.stop()
    away.write_policy(named("saved-while-stopped"))
    away.start("/health")
    await_in_force(named("saved-while-stopped"), active)
    away.kill()  # most likely before it has heard the answer
    active.reload(named("a-week-later"))
    stays_in_force(named("a-week-later"), away.start("/health"))

    away.stop()
    active.stop()
    shutil.rmtree(away.state_dir)
    away.write_policy(named("reinstalled"))
    stays_in_force(named("a-week-later"), away.start())


def test_a_file_that_is_saved_without_zookeeper_follows_when_that_is_back(
    lab: Lab, zookeeper: ZooKeeper, path: str
) -> None:
    active = candidate(lab, zookeeper.port, path).start()
    relay = Relay(lab.cleanup, zookeeper.port)
    other = standby(lab, relay.port, path)
    relay.passing.clear()
    other.write_policy(named("late"))
    other.logged("has not reached the active proxy yet")
    relay.passing.set()
    await_in_force(named("late"), active)


@pytest.mark.parametrize("delivered", [True, False], ids=["answer-missed", "never-delivered"])
def test_a_host_that_returns_with_an_unanswered_save_does_not_undo_later_ones(
    lab: Lab, zookeeper: ZooKeeper, path: str, delivered: bool
) -> None:
    active = candidate(lab, zookeeper.port, path).start()
    relay = Relay(lab.cleanup, zookeeper.port)
    away = standby(lab, relay.port, path)
    relay.passing.clear()
    away.write_policy(named("old"))
    away.logged("has not reached the active proxy yet")
    away.kill()
    relay.passing.set()
    if delivered:  # what the host remembers is put back to before the answer
        unanswered = (memory := away.state_dir / "policy-read").read_bytes()
        away.start("/health").logged("the group has put")
        away.stop()
        memory.write_bytes(unanswered)
    for number in range(51 if delivered else 1):  # the group keeps the answers to 50 saves
        active.reload(newest := named(f"later-{number}"))
    away.start("/health").logged("a file that was saved later")
    stays_in_force(newest, away)
    await_in_force(newest, active)
    away.write_policy(named("meant"))
    await_in_force(named("meant"), active)


def test_a_save_counts_although_the_last_one_came_from_a_clock_that_is_ahead(
    lab: Lab, zookeeper: ZooKeeper, path: str
) -> None:
    active = candidate(lab, zookeeper.port, path).start()
    other = standby(lab, zookeeper.port, path)
    head = f"{path}.state/policy-file-09999999999999-00000000"
    zookeeper.client.create(head + ".0", policy_file(named("ahead")).encode())
    zookeeper.client.create(head, b"1 elsewhere")
    stays_in_force(named("ahead"), other)
    for proxy in (other, active):
        proxy.write_policy(text := named(f"port-{proxy.port}"))
        await_in_force(text, other, active)


@pytest.mark.simulated
def test_an_edit_of_a_stale_file_that_is_undone_before_it_counts_publishes_nothing(
    lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str
) -> None:
    active = start_with_a_volume(lab, cluster, zookeeper, path)
    other = standby(lab, zookeeper.port, path, stale := KEPT + "\n# stale")

    def undo() -> None:
        before = other.log().count("is again as it was")
        other.write_policy(stale)
        eventually("the undoing", lambda: other.log().count("is again as it was") > before)
        stays_in_force(KEPT, other)
        for proxy in (other, active):
            proxy.await_metric("policy_in_force", 1)

    for refused in ("rules: [", MOVED):
        other.reload(refused, "error")
        undo()

    cluster.sim.fail_over(agents_return=False)
    active.logged("the cluster view is known (agents: 0)")
    other.write_policy(MOVED)
    other.logged("policy.yaml is not in force yet: it may cut frameworks off from volumes")
    assert other.metric("policy_in_force") == 0
    undo()
    await_in_force(KEPT, active)


def test_a_policy_that_does_not_load_on_a_host_is_not_replaced_by_its_unchanged_file(
    lab: Lab, zookeeper: ZooKeeper, path: str
) -> None:
    """The first proxy has a time zone that the other lacks, as a newer version would have a key."""
    (lab.folder / "zones").mkdir()
    shutil.copy("/usr/share/zoneinfo/UTC", lab.folder / "zones/Lab")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZDIR", str(lab.folder / "zones"))
        active = candidate(lab, zookeeper.port, path, "timezone: Lab").start()
    other = standby(lab, zookeeper.port, path, named("stale"))
    active.stop()
    assert other.wait() == 1 and "the policy of the group does not load on this host" in other.log()
    other.write_policy(named("meant"))
    await_in_force(named("meant"), other.start())
