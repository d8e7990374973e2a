"""Frameworks that ask for different roles and are mapped to one keep their volumes to themselves."""

import pytest

from lab import Cluster, Framework, Lab, Message, reserved, resources, tagged, volume
from lab.scheduler import LONG
from lab.steps import recover, stand_aside

POLICY = "rules: [{name: data, role: data}]"
AGENT = "cpus:8;mem:4096;disk:4096;disk(data):64"


def service(lab: Lab, role: str, **info: object) -> Framework:
    return lab.framework(role, roles=[role], capabilities=["RESERVATION_REFINEMENT"], **info)


def claims(offer: Message) -> list[Message]:
    """Its volumes and labelled reservations."""
    return [r for r in offer["resources"] if "disk" in r or "labels" in r.get("reservations", [{}])[-1]]


def claims_shown_to(lab: Lab, role: str, **info: object) -> int:
    other = service(lab, role, **info)
    count = len(claims(other.offer()))
    other.send("TEARDOWN")
    return count


@pytest.mark.parametrize("principal", ["", "ops"], ids=["no-principal", "same-principal"])
def test_only_the_role_that_made_them_is_offered_volumes_and_labelled_reservations(lab, cluster, principal):
    who = {"principal": principal} if principal else {}
    cluster.add_agent("a", resources=AGENT)
    proxy = lab.proxy(POLICY)
    kafka = service(lab, "kafka", failover_timeout=LONG, **who)
    cpus, disk = reserved("cpus:1;disk:32", "kafka", principal, resource_id="1")
    [static] = resources("disk:64")
    static |= {"reservations": [{"type": "STATIC", "role": "kafka"}]}
    volumes = [volume(disk, "logs", principal), volume(static, "more", principal)]
    kafka.accept(
        kafka.offer(), tagged("RESERVE", {"resources": [cpus, disk]}), tagged("CREATE", {"volumes": volumes})
    )
    kafka.offer(where=lambda offer: len(claims(offer)) == 3)
    stand_aside(cluster, kafka)
    proxy.restart(kill=True)

    assert [claims_shown_to(lab, role, **who) for role in ("cassandra", "data")] == [0, 0]
    assert claims_shown_to(lab, "kafka", principal="another") == 3
    cassandra = service(lab, "cassandra", **who)
    [own] = reserved("disk:32", "cassandra", principal, resource_id="1")
    cassandra.accept(cassandra.offer(), tagged("DESTROY", {"volumes": [volume(own, "logs", principal)]}))
    stand_aside(cluster, cassandra)
    recover(cluster, kafka)
    kafka.send("REVIVE")
    kafka.offer(where=lambda offer: len(claims(offer)) == 3)  # a master may offer the rest apart


def test_what_a_partial_unreserve_leaves_keeps_its_owner(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a", resources=AGENT)
    lab.proxy(POLICY)
    kafka = service(lab, "kafka")
    cpus = reserved("cpus:4", "kafka", resource_id="1")
    kafka.accept(kafka.offer(), tagged("RESERVE", {"resources": cpus}))
    part = reserved("cpus:1", "kafka", resource_id="1")
    kafka.accept(kafka.offer(where=claims), tagged("UNRESERVE", {"resources": part}))
    kafka.offer(where=lambda offer: [r["scalar"]["value"] for r in claims(offer)] == [3])
    stand_aside(cluster, kafka)
    assert [claims_shown_to(lab, role) for role in ("cassandra", "kafka")] == [0, 1]


def test_a_volume_that_the_proxy_did_not_see_made_goes_by_its_principal(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    disk = reserved("disk:32", "data", "kafka")
    cluster.reserve("a", disk)
    cluster.create_volumes("a", volume(disk[0], "logs", "kafka"))
    proxy = lab.proxy(POLICY)
    shown = [claims_shown_to(lab, role, principal=role) for role in ("cassandra", "kafka", "data")]
    assert shown == [0, 1, 1]
    proxy.reload("rules: [{name: data, role: data, reveal: [data]}]")
    assert claims_shown_to(lab, "cassandra", principal="cassandra") == 1


@pytest.mark.parametrize("change", ["role: other", "role: data, constraints: [rack == r2]"])
def test_a_volume_that_the_proxy_has_seen_is_guarded_without_the_operator_api(lab: Lab, change: str) -> None:
    lab.start_cluster(operator_credentials={"ops": "secret"}).add_agent("a", "rack:r1")
    proxy = lab.proxy(POLICY)
    kafka = service(lab, "kafka", failover_timeout=LONG)
    [disk] = reserved("disk:32", "kafka")
    logs = {"volumes": [volume(disk, "logs")]}
    kafka.accept(kafka.offer(), tagged("RESERVE", {"resources": [disk]}), tagged("CREATE", logs))
    kafka.offer(where=claims)
    proxy.restart()
    recover(lab.cluster, kafka)
    proxy.reload("rules: [{name: data, %s}]" % change, "error")
    proxy.logged("'logs' on a")
    kafka.accept(kafka.offer(where=claims), tagged("DESTROY", logs))
    kafka.offer()
    proxy.reload("# again\nrules: [{name: data, %s}]" % change)
