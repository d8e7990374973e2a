"""The v0 driver protocol: registration, every message, and who may send what."""

import socket
from base64 import b64encode

import pytest

from lab import Cluster, Driver, Lab, Proxy, amounts, eventually, fetch, task

POLICY = "rules: [{name: jobs, role: spark, constraints: [rack == r1]}]"
CALL = "mesos.scheduler.Call"


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    cluster.add_agent("one", "rack:r1", "cpus:6;cpus(spark):2;mem:1024")
    cluster.add_agent("two", "rack:r2")
    return lab.proxy(POLICY)


def received(driver: Driver, name: str, count: int = 1) -> None:
    """Waits for messages that the driver may ignore, and so raise no event."""
    eventually(name, lambda: [kind for kind, _ in driver.messages].count(name) >= count)


def test_a_driver_is_governed_and_sees_the_proxy_as_its_master(lab, cluster, proxy):
    driver = lab.driver()
    driver.run("t", "cpus:3;mem:64")
    assert amounts(cluster.task("t")) == {"cpus(spark)": 2, "cpus": 1, "mem": 64}
    driver.kill("t")
    lab.settle()
    assert driver.hosts_ever() == {"one"}
    assert driver.master_info["pid"] == f"master@{proxy.address}"
    pids = {pid for kind, body in driver.messages if kind == "ResourceOffers" for pid in body["pids"]}
    assert pids == {f"master@{proxy.address}"}


def test_repeats_of_a_subscribe_make_one_framework_and_cost_no_offer(lab, cluster, proxy):
    driver = lab.new_driver()
    first = {"type": "SUBSCRIBE", "subscribe": {"framework_info": driver.info}}
    for _ in range(3):
        driver.post(CALL, first)
    offer = driver.offer()
    answers = [kind for kind, _ in driver.messages].count("FrameworkRegistered")
    driver.post(CALL, first)
    received(driver, "FrameworkRegistered", answers + 1)
    driver.launch(offer, task(offer, "t"))
    driver.status("t")
    assert len(cluster.frameworks()) == 1


def test_only_force_displaces_another_driver(lab, cluster, proxy):
    old = lab.driver()
    old.run("t")
    assert lab.new_driver(id=old.id).refusal(force=False) == "Framework failed over"
    old.sync()

    new = lab.driver(id=old.id)
    assert old.event("ERROR")["message"] == "Framework failed over"
    old.send("KILL", task_id={"value": "t"})
    old.close()
    new.run("second")
    assert cluster.task("t")["state"] == "TASK_RUNNING"


def test_a_driver_that_registers_again_keeps_its_tasks_and_gets_fresh_offers(lab, cluster, proxy):
    """As one under zk:// does when it has lost ZooKeeper for a while."""
    driver = lab.driver()
    driver.run("t")
    stale = driver.offer()
    driver.subscribe(force=False)
    assert "FrameworkReregistered" in dict(driver.messages)
    driver.offer(where=lambda offer: offer["id"] != stale["id"])
    driver.sync()
    assert cluster.task("t")["state"] == "TASK_RUNNING"
    assert not driver.seen("ERROR")


def test_legacy_messages(lab, cluster, proxy):
    driver = lab.new_driver()
    driver.acknowledging = False
    driver.post("mesos.internal.RegisterFrameworkMessage", {"framework": driver.info})

    def post(name, **body):
        driver.post(f"mesos.internal.{name}Message", {"framework_id": driver.info["id"], **body})

    first = driver.offer()
    post("LaunchTasks", offer_ids=[first["id"]], filters={"refuse_seconds": 3600})
    post("ReviveOffers")
    offer = driver.offer(where=lambda offer: offer["id"] != first["id"])
    post("LaunchTasks", offer_ids=[offer["id"]], tasks=[task(offer, "t")], filters={})
    status = driver.wait("an update", lambda: driver.statuses("t"))[0]
    driver.acknowledging = True
    ids = {"slave_id": status["agent_id"], "task_id": status["task_id"], "uuid": status["uuid"]}
    post("StatusUpdateAcknowledgement", **ids)
    driver.status("t")
    post("KillTask", task_id={"value": "t"})
    driver.status("t", "TASK_KILLED")
    post("ReconcileTasks", statuses=[{"task_id": {"value": "unknown"}, "state": "TASK_RUNNING"}])
    assert "uuid" not in driver.status("unknown", "TASK_LOST")
    post("UnregisterFramework")
    eventually("the teardown", lambda: not cluster.frameworks())


@pytest.mark.simulated
def test_executor_messages_and_failures(lab, cluster, proxy):
    driver = lab.driver()
    ids = {"agent_id": driver.offer()["agent_id"], "executor_id": {"value": "e"}}
    message = ids | {"data": b64encode(bytes(range(256))).decode()}
    driver.send("MESSAGE", **message)
    direct = {key.replace("agent", "slave"): value for key, value in message.items()}
    driver.post("mesos.internal.FrameworkToExecutorMessage", direct | {"framework_id": driver.info["id"]})
    driver.sync()
    assert cluster.sim.calls("MESSAGE") == [message, message]

    own = {"framework_id": driver.info["id"]}
    cluster.sim.send(driver.id, {"type": "MESSAGE", "message": message})
    assert driver.event("MESSAGE") == message | own
    cluster.sim.send(driver.id, {"type": "FAILURE", "failure": ids | {"status": 9}})
    assert driver.event("FAILURE") == ids | own | {"status": 9}
    cluster.remove_agent("one")
    assert driver.event("FAILURE", 2) == {"agent_id": ids["agent_id"]}


def test_an_aborted_driver_holds_no_offers_and_keeps_its_tasks_until_teardown(lab, cluster, proxy):
    driver = lab.driver(failover_timeout=3600)
    driver.run("t")
    driver.offer()
    driver.post("mesos.internal.DeactivateFrameworkMessage", {"framework_id": driver.info["id"]})
    driver.send("REVIVE")
    lab.settle()
    assert not cluster.offers()
    assert cluster.task("t")["state"] == "TASK_RUNNING"
    driver.send("TEARDOWN")
    driver.close()
    eventually("the teardown", lambda: not cluster.frameworks())


def test_a_driver_that_dies_gets_its_own_failover_timeout(lab, cluster, proxy):
    brief, lasting = lab.driver("brief"), lab.driver("lasting", failover_timeout=3600)
    brief.close()
    lasting.close()
    eventually("one to be removed", lambda: not cluster.framework("brief"))
    eventually("one to be disconnected", lambda: not cluster.framework("lasting")["connected"])
    assert cluster.framework("lasting")["framework_info"]["failover_timeout"] == 3600


def test_a_broken_dial_back_is_reported_to_the_driver(lab, cluster, proxy):
    driver = lab.driver()
    driver.links[0].shutdown(socket.SHUT_RDWR)
    assert driver.event("ERROR")["message"] == "Framework disconnected"
    eventually("its removal", lambda: not cluster.frameworks())


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_a_refused_update_is_fatal_as_at_a_master(lab, proxy):
    driver = lab.driver()
    driver.send("UPDATE_FRAMEWORK", framework_info=driver.info | {"user": "another"})
    assert "user" in driver.event("ERROR")["message"]


def test_only_the_owner_may_speak_for_a_framework(lab, cluster, proxy):
    owner, stranger = lab.driver("owner"), lab.driver("stranger")
    teardown = {"type": "TEARDOWN", "framework_id": owner.info["id"]}
    stranger.post(CALL, teardown)
    lab.new_driver().post(CALL, teardown)
    proxy.await_metric("driver_errors_total", 2, reason="not_owner")
    owner.sync()
    assert cluster.framework("owner")


@pytest.mark.parametrize("allowed", [False, True])
def test_another_address_is_dialled_only_if_the_config_allows_it(lab, cluster, allowed):
    proxy = lab.proxy(POLICY, "drivers: {dial_back: [127.0.0.2/32]}" if allowed else "")
    elsewhere = lab.cleanup.enter_context(lab.new_driver().subscribe_from_bare_socket("127.0.0.2"))
    if allowed:
        eventually("the framework", cluster.frameworks)
        with elsewhere.accept()[0] as link:
            assert link.recv(200).startswith(b"POST /scheduler/mesos.internal.FrameworkRegisteredMessage ")
    else:
        proxy.await_metric("driver_errors_total", 1, reason="dial_refused")
        proxy.logged("drivers.dial_back does not allow 127.0.0.2")
        elsewhere.setblocking(False)
        pytest.raises(BlockingIOError, elsewhere.accept)


def test_bad_messages_are_counted_and_cost_others_nothing(lab, cluster, proxy):
    bystander, silent = lab.driver(), lab.new_driver("unreachable")
    for reason, name, sender, body in [
        ("malformed", CALL, bystander.pid, b"\xff"),
        ("malformed", "mesos.internal.KillTaskMessage", bystander.pid, b""),
        ("malformed", CALL, "a/b@127.0.0.1:1", b""),
        ("unknown_message", "mesos.internal.RegisterSlaveMessage", bystander.pid, b""),
    ]:
        before = proxy.metric("driver_errors_total", reason=reason)
        assert fetch(proxy.port, f"/master/{name}", body, {"Libprocess-From": sender}).status == 202
        assert proxy.metric("driver_errors_total", reason=reason) == before + 1
    silent.pid = f"scheduler@127.0.0.1:{lab.free_port()}"
    silent.send("SUBSCRIBE", framework_info=silent.info)
    proxy.await_metric("driver_errors_total", 1, reason="dial_failed")
    proxy.logged("Missing required fields")
    bystander.run("t")
    assert len(cluster.frameworks()) == 1


def test_drivers_can_be_dialled_with_tls(lab, cluster):
    identity = lab.authority.issue("driver")
    lab.proxy(POLICY, f"drivers: {{tls: {{ca_file: {lab.authority.certificate}}}}}")
    listener = lab.cleanup.enter_context(lab.new_driver().subscribe_from_bare_socket("127.0.0.1"))
    with lab.authority.server(identity).wrap_socket(listener.accept()[0], server_side=True) as link:
        assert link.recv(200).startswith(b"POST /scheduler/mesos.internal.FrameworkRegisteredMessage ")
