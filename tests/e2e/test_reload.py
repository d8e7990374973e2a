"""The policy, credentials and certificates change while the proxy runs."""

import shutil
import signal
import ssl
from typing import Callable

import pytest

from lab import Cluster, Lab, Proxy, eventually, fetch
from lab.proxy import policy_file

ON_RACK = "rules: [{name: racks, constraints: [rack == %s]}]"


@pytest.fixture
def racks(cluster: Cluster) -> Cluster:
    cluster.add_agent("one", "rack:r1")
    cluster.add_agent("two", "rack:r2")
    return cluster


def in_place(proxy: Proxy, text: str) -> None:
    proxy.policy_file.write_text(policy_file(text))


def deleted_and_made_again(proxy: Proxy, text: str) -> None:
    proxy.policy_file.unlink()
    in_place(proxy, text)


def as_kubernetes_does(proxy: Proxy, text: str) -> None:
    """policy.yaml -> ..data/policy.yaml, and ..data is swapped."""
    data, old = proxy.folder / "..data", list(proxy.folder.glob("..version*"))
    (version := proxy.folder / f"..version-{hash(text)}").mkdir()
    (version / "policy.yaml").write_text(policy_file(text))
    (proxy.folder / "..new").symlink_to(version.name)
    (proxy.folder / "..new").rename(data)
    for folder in old:
        shutil.rmtree(folder)
    if not proxy.policy_file.is_symlink():
        proxy.policy_file.unlink()
        proxy.policy_file.symlink_to("..data/policy.yaml")


@pytest.mark.parametrize("save", [Proxy.write_policy, in_place, deleted_and_made_again, as_kubernetes_does])
def test_every_way_of_saving_reaches_a_live_framework(
    lab: Lab, racks: Cluster, save: Callable[[Proxy, str], None]
) -> None:
    proxy = lab.new_proxy()
    save(proxy, ON_RACK % "r1")
    proxy.start()
    framework = lab.framework()
    framework.run("t", hostname="one")
    for rack, host in (("r2", "two"), ("r1", "one")):
        save(proxy, ON_RACK % rack)
        framework.wait(f"offers of {host} alone", lambda: framework.hosts() == {host})
    assert racks.task("t")["state"] == "TASK_RUNNING" and len(framework.seen("SUBSCRIBED")) == 1


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_a_new_role_wakes_no_suppressed_one(lab: Lab, racks: Cluster) -> None:
    proxy = lab.proxy("rules: [{name: teams, role: {a: old-a, b: old-b}}]")
    framework = lab.new_framework(roles=["a", "b"]).subscribe(suppressed_roles=["b"])
    proxy.reload("rules: [{name: teams, role: {a: new-a, b: new-b}}]")
    eventually("the new roles", lambda: racks.roles("demo") == ["new-a", "new-b"])
    lab.settle()
    framework.decline(framework.offer("one"))
    lab.settle()
    assert framework.hosts() == {"two"}


@pytest.mark.parametrize("renamed", [False, True], ids=["in-place", "renamed-while-open"])
def test_a_file_is_not_read_while_it_is_being_written(lab: Lab, racks: Cluster, renamed: bool) -> None:
    proxy = lab.proxy(ON_RACK % "r1")
    framework = lab.framework()
    path = proxy.folder / "draft" if renamed else proxy.policy_file
    with open(path, "w") as file:
        print("version: 1", file=file, flush=True)  # valid so far, and allows everything
        if renamed:
            path.rename(proxy.policy_file)
        proxy.signal(signal.SIGHUP)
        proxy.logged("is being written")
        proxy.logged("read the credentials")
        lab.settle()
        assert framework.hosts_ever() == {"one"} and proxy.metric("policy_reloads_total") == 0
        print(ON_RACK % "r2", file=file)
    framework.wait("offers of two alone", lambda: framework.hosts() == {"two"})


def test_sighup_reads_an_unchanged_file_again(lab: Lab) -> None:
    proxy = lab.proxy()
    proxy.signal(signal.SIGHUP)
    proxy.await_metric("policy_reloads_total", 1, result="ok")


def test_a_bad_file_changes_nothing_now_or_after_a_restart(lab: Lab, racks: Cluster) -> None:
    proxy = lab.proxy(ON_RACK % "r1")
    proxy.reload(ON_RACK % "r2")
    proxy.reload("rules: [{name: racks, constrai", "error")
    assert proxy.metric("policy_in_force") == 0
    proxy.restart()
    framework = lab.framework()
    lab.settle()
    assert framework.hosts_ever() == {"two"} and proxy.metric("policy_in_force") == 0
    proxy.reload(ON_RACK % "r1")
    proxy.await_metric("policy_in_force", 1)


def test_a_bad_file_with_no_good_one_before_it_stops_the_start(lab: Lab) -> None:
    proxy = lab.new_proxy("rulse: []").start(until="")
    assert proxy.wait() == 1 and "policy.yaml:2:1:" in proxy.log()


def test_credentials_reload_and_a_bad_file_keeps_the_old(lab: Lab) -> None:
    proxy = lab.new_proxy(config="credentials_file: secrets")
    (secrets := proxy.folder / "secrets").write_text("alice old\n")
    proxy.start()
    secrets.write_text("alice new\n")
    eventually(
        "the new secret", lambda: lab.new_framework(credential=("alice", "new")).try_subscribe().status == 200
    )
    assert lab.new_framework(credential=("alice", "old")).try_subscribe().status == 401
    secrets.write_text('{"credentials": [')
    proxy.logged("keeping the previous credentials")
    lab.framework(credential=("alice", "new"))


def test_a_certificate_reloads_under_a_live_stream(lab: Lab) -> None:
    own = lab.authority.issue("proxy")
    tls = f"{{certificate_file: {own.certificate}, key_file: {own.key}}}"
    proxy = lab.proxy(config=f"listeners: [{{name: secure, address: '127.0.0.1:$port', tls: {tls}}}]")
    framework = lab.framework(tls=lab.authority.client())
    renewed = lab.authority.issue("renewed")
    wanted = renewed.certificate.read_text()
    renewed.key.rename(own.key)
    renewed.certificate.rename(own.certificate)
    eventually("the new certificate", lambda: ssl.get_server_certificate(("127.0.0.1", proxy.port)) == wanted)
    assert fetch(proxy.port, "/health", tls=lab.authority.client()).status == 200
    framework.sync()
