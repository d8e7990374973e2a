"""A framework id stays with its principal, and the proxy forgets it when the master removes it."""

import re

import pytest

from lab import Lab, Proxy, eventually, reserved, volume
from lab.scheduler import LONG
from lab.steps import explain, recover

SECRETS = {"ann": "one", "bo": "two"}


def guarded_proxy(lab: Lab) -> Proxy:
    proxy = lab.new_proxy(config="credentials_file: secrets")
    (proxy.folder / "secrets").write_text("ann one\nbo two\n")
    return proxy.start()


@pytest.mark.parametrize("restart", [False, True], ids=["same-proxy", "restarted"])
@pytest.mark.parametrize("kind", ["new_framework", "new_driver"])
def test_another_principal_cannot_take_an_id_that_a_new_master_does_not_know(lab, kind, restart):
    cluster = lab.start_cluster(outages=True, credentials=SECRETS)
    cluster.add_agent("a1")
    proxy = guarded_proxy(lab)
    owner = lab.framework("owner", credential=("ann", "one"), failover_timeout=LONG)
    owner.run("t")
    cluster.fail_over(missing=["a1"])
    if restart:
        proxy.restart(kill=True)
    lab.new_framework("witness", credential=("bo", "two")).resubscribe()
    assert "principal" in getattr(lab, kind)("other", id=owner.id, credential=("bo", "two")).refusal()
    cluster.return_agent("a1")
    recover(cluster, owner)
    owner.kill("t")


@pytest.mark.simulated
@pytest.mark.parametrize("first, second", [("ann", "bo"), ("ann", None), (None, "bo")])
def test_a_principal_cannot_change_on_a_master_that_never_compares_them(lab, subscribe, first, second):
    lab.start_cluster(version="1.8.1")
    lab.proxy()
    owner = subscribe("owner", **({"principal": first} if first else {}))
    other = lab.new_framework("other", id=owner.id, **({"principal": second} if second else {}))
    assert "principal" in other.refusal()
    owner.sync()
    assert not owner.seen("ERROR")


def test_a_principal_may_move_from_the_credential_into_the_framework_info(lab):
    lab.start_cluster(credentials=SECRETS)
    guarded_proxy(lab)
    first = lab.framework(credential=("ann", "one"), failover_timeout=LONG)
    assert lab.framework(id=first.id, credential=("ann", "one"), principal="ann").id == first.id


def await_forgotten(proxy: Proxy, framework_id: str) -> None:
    """A driver's subscription is renewed when its stream ends, and the master's refusal stays on show."""

    def states() -> set[str]:
        return set(re.findall(r"^Framework .*: (\w+)$", explain(proxy, framework_id), re.M))

    eventually("the proxy to forget it", lambda: states() <= {"rejected"})


@pytest.mark.parametrize("proxy_down", [False, True], ids=["proxy-up", "proxy-down"])
@pytest.mark.since("1.5", "the operator's TEARDOWN")
def test_an_absent_framework_that_an_operator_tears_down_is_forgotten(lab, cluster, subscribe, proxy_down):
    proxy = lab.proxy()
    job = subscribe(failover_timeout=604800)
    job.close()
    eventually("its absence", lambda: "away" in explain(proxy, job.id))
    if proxy_down:
        proxy.stop()
    cluster.operate("TEARDOWN", framework_id=job.info["id"])
    if proxy_down:
        proxy.start()
    await_forgotten(proxy, job.id)
    proxy.restart()
    assert not explain(proxy, job.id)


@pytest.mark.since("1.5", "the operator's TEARDOWN")
def test_a_subscribed_framework_that_an_operator_tears_down_is_forgotten(lab, cluster, subscribe):
    proxy = lab.proxy()
    job = subscribe(failover_timeout=604800)
    cluster.operate("TEARDOWN", framework_id=job.info["id"])
    await_forgotten(proxy, job.id)


@pytest.mark.since("1.5", "the operator's TEARDOWN")
def test_the_volumes_of_a_framework_that_was_torn_down_hold_no_policy_back(lab, cluster):
    cluster.add_agent("a1")
    cluster.reserve("a1", disk := reserved("disk:64", "db"))
    cluster.create_volumes("a1", volume(disk[0], "tables"))
    proxy = lab.proxy("rules: [{name: db, role: db}]")
    job = lab.framework(roles=["db"], failover_timeout=604800)
    job.close()
    proxy.reload("rules: [{name: db, role: other}]", "error")
    cluster.operate("TEARDOWN", framework_id=job.info["id"])
    await_forgotten(proxy, job.id)
    proxy.reload("rules: [{name: db, role: another}]")


def test_an_absent_framework_is_not_forgotten_because_a_new_master_has_yet_to_hear_of_it(lab):
    cluster = lab.start_cluster(outages=True)
    cluster.add_agent("a1")
    proxy = lab.proxy()
    job = lab.framework(failover_timeout=604800)
    job.run("t")
    job.close()
    eventually("its absence", lambda: "away" in explain(proxy, job.id))
    cluster.fail_over(missing=["a1"])
    proxy.restart()
    proxy.await_metric("cluster_view_known", 1)
    assert "away" in explain(proxy, job.id)
