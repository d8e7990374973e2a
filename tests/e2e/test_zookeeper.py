"""Masters found through ZooKeeper, and active and standby proxies."""

import json
import os
import random
import signal
import subprocess
import uuid

import pytest
from kazoo.exceptions import NoAuthError  # type: ignore[import]

from lab import MESOS_BIN, PATIENCE, Cluster, Lab, Proxy, eventually, fetch, task
from lab.relay import Relay
from lab.zookeeper import ZooKeeper

SPARK = "rules: [{name: spark, role: spark}]"


def candidate(lab: Lab, port: int, path: str, policy: str = SPARK, more: str = "", digest: str = "") -> Proxy:
    address = f"zk://{digest}127.0.0.1:{port}{path}"
    return lab.new_proxy(
        policy, f"high_availability: {{zookeeper: '{address}', session_timeout: 3s}}\n{more}"
    )


def standby(lab: Lab, port: int, path: str, policy: str = SPARK, more: str = "") -> Proxy:
    proxy = candidate(lab, port, path, policy, more).start("/health")
    proxy.logged("standing by")
    return proxy


def await_active(proxy: Proxy) -> None:
    eventually("the takeover", lambda: proxy.admin("/ready").status == 200)


def register_master(zookeeper: ZooKeeper, path: str, port: int) -> str:
    info = {
        "id": str(uuid.uuid4()),
        "ip": 16777343,
        "port": port,
        "address": {"ip": "127.0.0.1", "port": port},
    }
    data = json.dumps(info).encode()
    return str(zookeeper.client.create(f"{path}/json.info_", data, sequence=True, makepath=True))


@pytest.mark.simulated
def test_the_leading_master_is_followed(lab: Lab, zookeeper: ZooKeeper, path: str) -> None:
    cluster = lab.start_cluster(masters=2)
    cluster.add_agent("a")
    proxy = lab.new_proxy(master=f"zk://127.0.0.1:{zookeeper.port}{path}").start("/health")
    proxy.logged("no master is registered")
    first, _ = [register_master(zookeeper, path, port) for port in cluster.sim.ports]
    zookeeper.client.create(f"{path}/log_replicas")
    await_active(proxy)

    cluster.sim.fail_over()
    zookeeper.client.delete(first)
    proxy.logged(f"127.0.0.1:{cluster.sim.ports[1]} leads")
    lab.framework().run("t")


def test_the_active_proxy_advertises_itself_as_a_master_does(
    lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str
) -> None:
    cluster.add_agent("a")
    active = candidate(lab, zookeeper.port, path, digest="user:hidden@").start()
    info = json.loads(zookeeper.client.get(zookeeper.members(path)[0])[0])
    assert (info["pid"], info["ip"], info["port"]) == (f"master@{active.address}", 16777343, active.port)
    assert info["address"] == {"hostname": "127.0.0.1", "ip": "127.0.0.1", "port": active.port}
    assert info["version"] == cluster.fetch("/version").json()["version"]
    eventually("the state", lambda: zookeeper.client.exists(f"{path}.state"))
    with pytest.raises(NoAuthError):
        zookeeper.client.get_children(f"{path}.state")
    assert "hidden" not in active.log()

    # So another proxy takes it for a master.
    lab.proxy(master=f"zk://127.0.0.1:{zookeeper.port}{path}")
    lab.framework("job").run("t")
    assert cluster.roles("job") == ["spark"]


def test_a_standby_redirects_to_the_listener_of_the_same_name(
    lab: Lab, zookeeper: ZooKeeper, path: str
) -> None:
    listeners = "listeners: [{name: a, address: '127.0.0.1:$port'}, {name: b, address: '127.0.0.1:$port_b'}]"
    active = candidate(lab, zookeeper.port, path, more=listeners).start()
    other = standby(lab, zookeeper.port, path, more=listeners)
    assert other.admin("/ready").status == 503
    assert other.admin("/").status == other.admin("/metrics").status == 200
    answer = lab.new_framework(port=other.ports["b"]).try_subscribe()
    assert answer.status == 307
    assert answer.headers["Location"].startswith(f"//127.0.0.1:{active.ports['b']}/")
    assert fetch(other.port, "/redirect").headers["Location"] == f"//{active.address}"
    assert fetch(other.port, "/state?jsonp=f").headers["Location"] == f"//{active.address}/state?jsonp=f"
    assert not lab.cluster.frameworks()


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_a_takeover_keeps_tasks_and_state(
    lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str, kill: bool
) -> None:
    cluster.add_agent("a")
    active = candidate(lab, zookeeper.port, path, SPARK + "\nquotas: {spark: {limit: {cpus: 4}}}").start()
    active.logged("the quota of spark is set")  # which makes the master rescind offers
    # Its record alone is too large for one znode.
    bulk = {"labels": [{"key": "bulk", "value": random.Random(1).randbytes(600_000).hex()}]}
    job = lab.framework("job", labels=bulk)
    job.run("t")
    other = standby(lab, zookeeper.port, path)

    (active.kill if kill else active.stop)()
    await_active(other)
    other.reload(SPARK + "\n# no quota")
    # Only the shared state tells that this quota was the proxies' own.
    other.logged("the quota of spark is removed")
    assert len(zookeeper.client.get_children(f"{path}.state")) > 32
    job = lab.framework("job", id=job.id)
    job.run("after")
    assert cluster.task("t")["state"] == "TASK_RUNNING"


def test_a_driver_registers_again_with_the_new_active_proxy(
    lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str
) -> None:
    cluster.add_agent("a")
    active = candidate(lab, zookeeper.port, path).start()
    driver = lab.driver()
    driver.run("t")
    other = standby(lab, zookeeper.port, path)

    active.stop()
    await_active(other)
    driver.port = other.port  # as its detector would
    driver.subscribe(force=False)
    # A real driver drops the offers that came before it registered again.
    offer = driver.offer(where=lambda offer: offer["id"]["value"] in cluster.offers())
    driver.launch(offer, task(offer, "after"))
    driver.status("after")
    assert cluster.task("t")["state"] == "TASK_RUNNING"
    assert not driver.seen("ERROR")


def test_a_proxy_cut_off_from_zookeeper_stops_before_another_starts(
    lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str
) -> None:
    cluster.add_agent("a")
    relay = Relay(lab.cleanup, zookeeper.port)
    first = candidate(lab, relay.port, path).start()
    job = lab.framework("job")
    job.run("t")
    second = standby(lab, zookeeper.port, path)
    znode = zookeeper.members(path)[0]

    relay.passing.clear()
    eventually("the session to expire", lambda: not zookeeper.client.exists(znode))
    assert "steps down" in first.log() and not job.connected
    await_active(second)
    assert cluster.task("t")["state"] == "TASK_RUNNING"

    relay.passing.set()
    first.logged("standing by")
    second.stop()
    await_active(first)
    lab.framework("job", port=first.port, id=job.id).run("after")


def test_a_proxy_that_was_frozen_does_not_go_on_acting(lab: Lab, zookeeper: ZooKeeper, path: str) -> None:
    first = candidate(lab, zookeeper.port, path).start()
    second = standby(lab, zookeeper.port, path)
    first.signal(signal.SIGSTOP)
    await_active(second)
    first.signal(signal.SIGCONT)
    first.logged("standing by")
    assert lab.new_framework(port=first.port).try_subscribe().status == 307


def test_damaged_shared_state_stops_the_start(lab: Lab, zookeeper: ZooKeeper, path: str) -> None:
    zookeeper.client.create(f"{path}.state/header", b"rubbish", makepath=True)
    proxy = candidate(lab, zookeeper.port, path).start("")
    assert proxy.wait() == 1
    assert f"{path}.state is damaged" in proxy.log()
    assert zookeeper.client.get(f"{path}.state/header")[0] == b"rubbish"


def test_a_proxy_never_joins_the_masters_election(
    lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str
) -> None:
    register_master(zookeeper, path, cluster.port)
    changes = zookeeper.client.exists(path).cversion
    proxy = candidate(lab, zookeeper.port, path).start("")
    assert proxy.wait() == 1
    assert "Choose another path" in proxy.log()
    assert zookeeper.client.exists(path).cversion == changes


@pytest.mark.since("1.9", "UPDATE_QUOTA")
def test_a_lone_proxy_takes_its_state_along(lab: Lab, zookeeper: ZooKeeper, path: str) -> None:
    alone = lab.proxy(SPARK + "\nquotas: {spark: {limit: {cpus: 4}}}")
    alone.logged("the quota of spark is set")
    alone.stop()
    paired = candidate(lab, zookeeper.port, path)
    paired.state_dir.symlink_to(alone.state_dir)
    paired.start().logged("the quota of spark is removed")


def test_the_shared_state_is_rewritten_when_it_is_mostly_obsolete(
    lab: Lab, zookeeper: ZooKeeper, path: str
) -> None:
    def areas() -> set[str]:
        return {name[0] for name in zookeeper.client.get_children(f"{path}.state") if name[0] in "ab"}

    proxy = candidate(lab, zookeeper.port, path).start()
    proxy.reload(SPARK + "\n#" + "x" * 1_200_000)
    eventually("the large policy", lambda: zookeeper.client.exists(f"{path}.state/b36"))
    proxy.reload("rules: [{name: last, role: last}]")
    eventually("the other area", lambda: areas() == {"a"})
    proxy.stop()
    proxy.write_policy("rules: [")
    proxy.start()
    lab.framework("job")
    assert lab.cluster.roles("job") == ["last"]


@pytest.mark.real
def test_mesos_own_client_finds_the_active_proxy(
    lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str
) -> None:
    cluster.add_agent("a")
    candidate(lab, zookeeper.port, path).start()
    eventually("the state", lambda: zookeeper.client.exists(f"{path}.state"))
    subprocess.run(
        [
            f"{MESOS_BIN}/mesos-execute",
            f"--master=zk://127.0.0.1:{zookeeper.port}{path}",
            "--name=t",
            "--command=true",
        ],
        env=os.environ | {"LIBPROCESS_IP": "127.0.0.1"},
        timeout=PATIENCE,
        check=True,
    )
    assert cluster.task("t")["resources"][0]["allocation_info"]["role"] == "spark"


def test_a_driver_follows_the_znode_to_the_new_proxy(
    lab: Lab, cluster: Cluster, zookeeper: ZooKeeper, path: str
) -> None:
    cluster.add_agent("a")
    active = candidate(lab, zookeeper.port, path).start()
    driver = lab.driver("job")
    driver.run("t")
    other = standby(lab, zookeeper.port, path)
    active.kill()
    await_active(other)

    # As libmesos does when the leading znode changes.
    driver.port = json.loads(zookeeper.client.get(zookeeper.members(path)[0])[0])["port"]
    driver.connected = False
    driver.offers.clear()
    driver.subscribe().run("after")
    assert cluster.task("t")["state"] == "TASK_RUNNING" and len(cluster.frameworks()) == 1
