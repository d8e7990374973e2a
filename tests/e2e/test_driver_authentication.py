"""CRAM-MD5 towards drivers, and Basic towards the master."""

import pytest

from lab import Lab, Proxy

POLICY = "rules: [{name: ops, match: {principal: alice}, role: ops}]"


@pytest.fixture
def proxy(lab: Lab) -> Proxy:
    """The master knows other secrets than the frameworks do."""
    lab.start_cluster(credentials={"alice": "the-masters"}).add_agent("one")
    (lab.folder / "own").write_text("alice right\n")
    (lab.folder / "sent").write_text("alice the-masters\n")
    return lab.proxy(POLICY, "credentials_file: ../own\nmaster: {framework_credentials_file: ../sent}")


def test_the_proven_principal_chooses_the_rule_and_reaches_the_master(lab, proxy):
    driver = lab.new_driver(credential=("alice", "right"))
    del driver.info["principal"]
    driver.subscribe().run("t")
    assert lab.cluster.framework("demo")["framework_info"]["principal"] == "alice"
    assert lab.cluster.roles("demo") == ["ops"]
    proxy.restart(kill=True)
    driver.kill("t")


@pytest.mark.parametrize("credential", [("alice", "wrong"), ("alice", "the-masters"), ("bob", "right")])
def test_a_wrong_secret_fails(lab, proxy, credential):
    driver = lab.new_driver(credential=credential)
    assert driver.authenticate() == "Failed"
    driver.credential = None
    assert driver.refusal() == f"Framework at {driver.pid} is not authenticated"
    assert not lab.cluster.frameworks()


def test_a_proof_holds_only_for_its_scheduler_and_principal(lab, proxy):
    proven = lab.new_driver(credential=("alice", "right"))
    proven.info["principal"] = "bob"
    assert "does not match authenticated principal 'alice'" in proven.refusal()
    assert "is not authenticated" in lab.new_driver(principal="alice").refusal()


def test_without_a_credentials_file_nothing_can_be_proved(lab):
    proxy = lab.proxy(POLICY)
    assert lab.new_driver(credential=("alice", "right")).authenticate() == "Failed"
    proxy.logged("no credentials_file")
