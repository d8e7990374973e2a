"""Finding and following the leading master."""

import pytest

from lab import Cluster, Lab, eventually
from lab.relay import Relay


@pytest.mark.simulated
@pytest.mark.parametrize("credential", [None, ("job", "secret")], ids=["open", "authenticating"])
def test_a_follower_leads_to_a_leader_that_is_not_listed(
    lab: Lab, credential: tuple[str, str] | None
) -> None:
    cluster = lab.start_cluster(masters=2, credentials=dict([credential] if credential else []))
    cluster.add_agent("a")
    lab.proxy(master=f"127.0.0.1:{lab.free_port()},127.0.0.1:{cluster.sim.ports[1]}")
    lab.framework(credential=credential).run("t")


@pytest.mark.simulated
def test_a_driver_is_carried_from_leader_to_leader(lab: Lab) -> None:
    cluster = lab.start_cluster(masters=3)
    cluster.add_agent("a")
    proxy = lab.proxy()
    driver = lab.driver()
    driver.run("before")
    for successor in (2, 1):
        cluster.sim.kill_leader()
        proxy.await_metric("master_up", 0)
        cluster.sim.elect(successor)
        proxy.await_metric("master_up", 1)
    eventually("the driver at the new leader", cluster.offers)
    driver.sync()
    driver.run("after")
    assert cluster.task("before")["state"] == "TASK_RUNNING"


@pytest.mark.simulated
def test_a_silent_master_is_noticed(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy()
    cluster.sim.stall()
    proxy.await_metric("master_up", 0)
    cluster.sim.stall(False)
    proxy.await_metric("master_up", 1)


def test_a_leader_behind_a_tunnel_is_not_left_for_its_own_address(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    tunnel = Relay(lab.cleanup, cluster.port)
    proxy = lab.proxy(master=f"localhost:{tunnel.port}")
    lab.framework().run("t")
    assert str(cluster.port) not in proxy.log()


@pytest.mark.simulated
def test_redirects_stay_on_tls_and_the_name_is_verified(lab: Lab) -> None:
    cluster = lab.start_cluster(masters=2, tls=lab.authority.issue("master", "IP:127.0.0.1"))
    cluster.add_agent("a")
    config = f"master: {{ca_file: {lab.authority.certificate}}}"
    misnamed = lab.new_proxy(config=config, master=f"https://localhost:{cluster.port}").start("/health")
    misnamed.logged("no master leads")
    assert "mismatch" in misnamed.log() and misnamed.admin("/ready").status == 503
    lab.proxy(config=config, master=f"https://127.0.0.1:{cluster.sim.ports[1]}")
    lab.framework().run("t")


def test_the_master_may_be_another_proxy(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    inner = lab.proxy("rules: [{name: inner, role: '{role}/inner'}]")
    lab.proxy("rules: [{name: outer, role: outer}]", master=inner.address)
    lab.framework("job").run("t")
    assert cluster.roles("job") == ["outer/inner"]


def test_a_server_that_is_no_master_is_not_taken_for_one(lab: Lab) -> None:
    proxy = lab.new_proxy(master=f"127.0.0.1:{lab.proxy().admin_port}").start("/health")
    proxy.logged("does not answer as a Mesos master does")
    assert proxy.metric("master_up") == 0
