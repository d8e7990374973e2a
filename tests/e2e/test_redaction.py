"""A framework learns nothing of other roles' reservations, and all else reaches it unchanged."""

import pytest

from lab import JSON, Cluster, Framework, Lab, amounts, reserved, tagged, task, volume
from sim.codec import UNKNOWN, b64, delimited

SECRETS = [b"alice", b"billing", b"ledger"]
VISIBLE = {"cpus": 7, "mem": 768, "disk": 448, "ports": 1}


@pytest.fixture
def claimed(cluster: Cluster) -> Cluster:
    """Role `finance` holds a plain reservation, a labelled one and a volume."""
    cluster.add_agent("a1", resources="cpus:6;cpus(finance):1;mem:1024;disk:512;ports:[1-1]")
    [disk] = reserved("disk:64", "finance", "alice")
    cluster.reserve(
        "a1",
        [
            *reserved("cpus:1", "finance", "alice"),
            disk,
            *reserved("mem:256", "finance", "alice", owner="billing"),
        ],
    )
    cluster.create_volumes("a1", volume(disk, "ledger", "alice"))
    return cluster


def leaks(framework: Framework) -> list[bytes]:
    heard = b"".join(framework.records).replace(b"finance/web", b"")
    return [secret for secret in [*SECRETS, b"finance"] if secret in heard]


@pytest.mark.parametrize("capabilities", [[], ["RESERVATION_REFINEMENT"]], ids=["old-format", "refined"])
def test_an_ancestors_plain_reservation_looks_unreserved_and_its_claims_are_withheld(
    lab: Lab, claimed: Cluster, encoding: str, capabilities: list[str]
) -> None:
    lab.proxy()
    framework = lab.framework(encoding=encoding, roles=["finance/web"], capabilities=capabilities)
    framework.holds(VISIBLE)
    framework.run("t", "cpus:7;mem:768")
    assert amounts(claimed.task("t")) == {"cpus": 5, "cpus(finance)": 2, "mem": 768}
    assert not leaks(framework)


def test_a_framework_in_the_default_role_is_not_shown_its_real_roles_claims(
    lab: Lab, claimed: Cluster
) -> None:
    lab.proxy("rules: [{name: jobs, role: finance}]")
    framework = lab.framework()
    framework.holds(VISIBLE)
    assert not leaks(framework)


@pytest.mark.parametrize(
    "policy, role", [("", "finance"), ("rules: [{name: open, reveal: finance}]", "finance/web")]
)
def test_own_and_revealed_reservations_stay_whole(lab: Lab, claimed: Cluster, policy: str, role: str) -> None:
    direct = lab.framework(port=claimed.port, role=role)
    expected = direct.offer()["resources"]
    direct.send("TEARDOWN")
    lab.proxy(policy)
    shown = lab.framework(role=role).offer()["resources"]
    assert len(shown) == len(expected) and all(resource in shown for resource in expected)


def test_a_withheld_claim_cannot_be_used_by_guessing_it(lab: Lab, claimed: Cluster) -> None:
    lab.proxy()
    framework = lab.framework(role="finance/web")
    before = claimed.agent("a1")["total_resources"]
    claim = reserved("mem:256", "finance", "alice", owner="billing")
    data = volume(reserved("disk:64", "finance", "alice")[0], "ledger", "alice")
    offer = framework.offer()
    framework.accept(
        offer,
        tagged("DESTROY", {"volumes": [data]}),
        tagged("UNRESERVE", {"resources": claim}),
        tagged("LAUNCH", {"task_infos": [task(offer, "t", claim)]}),
    )
    framework.wait("a refusal", lambda: framework.statuses("t"))
    framework.sync()
    assert not claimed.tasks() and claimed.agent("a1")["total_resources"] == before


@pytest.mark.since("1.8", "feedback on RESERVE and CREATE")
def test_errors_do_not_list_the_real_offer(lab: Lab, claimed: Cluster, encoding: str) -> None:
    lab.proxy()
    framework = lab.framework(encoding=encoding, role="finance/web")
    offer = framework.offer()
    framework.accept(offer, tagged("LAUNCH", {"task_infos": [task(offer, "greedy", "cpus:99;mem:32")]}))
    assert "cpus" in framework.refused("greedy")
    greedy = reserved("cpus:99", "finance/web", old_format=True)
    framework.accept(framework.offer(), tagged("RESERVE", {"resources": greedy}) | {"id": {"value": "op"}})
    assert framework.event("UPDATE_OPERATION_STATUS")["status"]["state"] == "OPERATION_ERROR"
    assert not leaks(framework)


@pytest.mark.simulated
def test_the_masters_own_text_and_results_are_redacted(lab: Lab, claimed: Cluster, encoding: str) -> None:
    lab.proxy()
    framework = lab.framework(encoding=encoding, role="finance/web")
    framework.offer()
    [real] = claimed.sim.run(lambda: [offer.resources for offer in claimed.sim.state.offers.values()])
    framework.run("t")
    claimed.sim.update_task(
        "t",
        "TASK_FAILED",
        source="SOURCE_AGENT",
        message=f"Total resources are more than available {real}",
        limitation={"resources": list(real)},
    )
    claimed.sim.send(
        "demo",
        tagged(
            "UPDATE_OPERATION_STATUS",
            {
                "status": {
                    "state": "OPERATION_FAILED",
                    "message": f"{real} does not contain cpus:1",
                    "converted_resources": list(real),
                }
            },
        ),
    )
    assert "more than available" in framework.status("t", "TASK_FAILED")["message"]
    framework.event("UPDATE_OPERATION_STATUS")
    assert not leaks(framework)


def test_nothing_names_the_master(lab: Lab, cluster: Cluster, encoding: str) -> None:
    proxy = lab.proxy()
    info = lab.framework(encoding=encoding).master_info
    assert info["port"] == info["address"]["port"] == proxy.port and info["pid"] == f"master@{proxy.address}"


@pytest.mark.simulated
def test_fields_that_the_proxy_does_not_know_pass_both_ways(
    lab: Lab, cluster: Cluster, encoding: str
) -> None:
    novel = (
        {"novelty": {"depth": [1, "é"]}} if encoding == JSON else {UNKNOWN: b64(delimited(999, b"novelty"))}
    )

    def add_novelty(event: dict[str, object]) -> dict[str, object]:
        match event:
            case {"offers": {"offers": list(offers)}}:
                return tagged("OFFERS", {"offers": [offer | novel for offer in offers]}) | novel
        return event

    cluster.sim.state.rewrite_event = add_novelty
    cluster.add_agent("a1")
    lab.proxy("rules: [{name: jobs, role: spark}]")
    framework = lab.framework(encoding=encoding)
    assert novel.items() <= framework.offer().items()
    assert any(novel.items() <= event.items() for event in framework.events)
    framework.run("t", **novel)
    [accept] = (r.request.body for r in cluster.sim.received if r.call and r.call["type"] == "ACCEPT")
    assert b"novelty" in accept
