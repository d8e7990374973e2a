"""Frameworks that ask for different roles and are mapped to one keep their volumes to themselves."""

import pytest

from lab import Cluster, Framework, Lab, Message, amounts, reserved, resources, tagged, task, volume
from lab.scheduler import LONG
from lab.steps import offer_with, recover, stand_aside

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


def older_volume(cluster: Cluster, role: str, principal: str = "") -> Message:
    """Makes one at the master, and gives it as a framework in this role sees it."""
    cluster.add_agent("a")
    disk = reserved("disk:32", "data", principal)
    cluster.reserve("a", disk)
    cluster.create_volumes("a", volume(disk[0], "logs", principal))
    return volume(reserved("disk:32", role, principal)[0], "logs", principal)


def survives_a_destroy(job: Framework, logs: Message) -> bool:
    job.accept(job.offer(where=claims), tagged("DESTROY", {"volumes": [logs]}))
    return bool(claims(job.offer(where=lambda o: any(r.get("reservations") for r in o["resources"]))))


@pytest.mark.parametrize("principal", ["", "ops"], ids=["no-principal", "same-principal"])
@pytest.mark.parametrize("direct", [False, True], ids=["mapped", "at-the-master"])
def test_an_older_volume_that_may_be_another_roles_cannot_be_destroyed(lab, cluster, direct, principal):
    who = {"principal": principal} if principal else {}
    logs = older_volume(cluster, "cassandra", principal)
    proxy = lab.proxy(POLICY)
    owner = service(lab, "data", port=cluster.port, **who) if direct else service(lab, "kafka", **who)
    owner.offer(where=claims)
    stand_aside(cluster, owner)
    proxy.await_metric("ungoverned_frameworks", int(direct))
    assert survives_a_destroy(service(lab, "cassandra", **who), logs)
    proxy.logged("may be another framework's")


def test_an_older_labelled_reservation_that_may_be_another_roles_cannot_be_unreserved(lab, cluster):
    cluster.add_agent("a")
    cluster.reserve("a", reserved("cpus:1", "data", resource_id="1"))
    proxy = lab.proxy(POLICY)
    stand_aside(cluster, service(lab, "kafka"))
    job = service(lab, "cassandra")
    cpus = reserved("cpus:1", "cassandra", resource_id="1")
    job.accept(job.offer(where=claims), tagged("UNRESERVE", {"resources": cpus}))
    proxy.logged("may be another framework's")
    assert amounts(claims(job.offer())) == {"cpus(cassandra)": 1}


def test_a_refused_unreserve_gives_a_launch_in_the_same_call_nothing_beyond_its_limit(lab, cluster):
    cluster.add_agent("a", resources=AGENT)
    cluster.reserve("a", reserved("cpus:1", "data", resource_id="1"))
    lab.proxy("rules: [{name: data, role: data, limits: {per_framework: {cpus: 2}}}]")
    stand_aside(cluster, service(lab, "kafka"))
    job = service(lab, "cassandra")
    offer = job.offer(where=claims)
    unreserve = tagged("UNRESERVE", {"resources": claims(offer)})
    launch = tagged("LAUNCH", {"task_infos": [task(offer, "big", "cpus:6;mem:32")]})
    job.accept(offer, *[unreserve] * 5, launch)
    assert "more than available" in job.status("big", "TASK_LOST")["message"]


@pytest.mark.since("1.6", "SHRINK_VOLUME")
def test_an_older_volume_that_may_be_another_roles_cannot_be_shrunk(lab: Lab, cluster: Cluster) -> None:
    logs = older_volume(cluster, "cassandra")
    proxy = lab.proxy(POLICY)
    stand_aside(cluster, service(lab, "kafka"))
    job = service(lab, "cassandra")
    job.accept(job.offer(where=claims), tagged("SHRINK_VOLUME", {"volume": logs, "subtract": {"value": 16}}))
    proxy.logged("may be another framework's")
    assert amounts(claims(job.offer())) == {"disk(cassandra)": 32}


def test_an_older_volume_belongs_to_the_role_that_launches_a_task_on_it(lab: Lab, cluster: Cluster) -> None:
    logs = older_volume(cluster, "kafka")
    lab.proxy(POLICY)
    stand_aside(cluster, service(lab, "cassandra"))
    kafka = service(lab, "kafka")
    broker = task(offer := kafka.offer(where=claims), "broker")
    broker["resources"].append(logs)
    kafka.launch(offer, broker)
    kafka.status("broker")
    kafka.kill("broker")
    assert not survives_a_destroy(kafka, logs)


def test_the_owner_of_an_older_volume_can_unreserve_its_labelled_disk(lab: Lab, cluster: Cluster) -> None:
    whole = 64
    cluster.add_agent("a", resources=f"cpus:2;mem:256;disk:{whole}")
    cluster.reserve("a", real := reserved("disk:32", "data", resource_id="1"))
    cluster.create_volumes("a", volume(real[0], "logs"))
    lab.proxy(POLICY)
    stand_aside(cluster, service(lab, "cassandra"))
    kafka = service(lab, "kafka")
    disk = reserved("disk:32", "kafka", resource_id="1")
    broker = task(offer := kafka.offer(where=claims), "broker")
    broker["resources"].append(logs := volume(disk[0], "logs"))
    kafka.launch(offer, broker)
    kafka.status("broker")
    kafka.kill("broker")
    destroy = tagged("DESTROY", {"volumes": [logs]})
    kafka.accept(kafka.offer(where=claims), destroy, tagged("UNRESERVE", {"resources": disk}))
    offer_with(kafka, "disk", whole)


@pytest.mark.parametrize("role, principal", [("kafka", "ops"), ("cassandra", "ann")])
def test_an_older_volume_that_no_other_role_can_have_made_can_be_destroyed(lab, cluster, role, principal):
    logs = older_volume(cluster, "kafka", "ops")
    lab.proxy(POLICY)
    stand_aside(cluster, service(lab, role, principal=principal))
    assert not survives_a_destroy(service(lab, "kafka", principal="ops"), logs)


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
