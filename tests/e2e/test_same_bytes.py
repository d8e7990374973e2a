"""The master reads a call as the proxy read it."""

import json
from contextlib import closing

import pytest

from lab import JSON, Cluster, Lab, Message, task
from lab.framework import PATH, Framework
from lab.net import Answer, connect, fetch

PRIVILEGED = {"type": "DOCKER", "docker": {"image": "elsewhere/app", "privileged": True}}


def post(framework: Framework, body: bytes) -> Answer:
    return fetch(framework.port, PATH, body, framework.headers | {"Mesos-Stream-Id": framework.stream_id})


def accept(framework: Framework, offer: Message, operation: Message, **more: object) -> bytes:
    """In JSON, with each @@ turned into a byte that is not UTF-8."""
    body = {"offer_ids": [offer["id"]], "operations": [operation]}
    call = {"type": "ACCEPT", "framework_id": framework.info["id"], "accept": body, **more}
    return json.dumps(call).encode().replace(b"@@", b"\xff")


def launching(*tasks: Message, kind: str = "LAUNCH") -> Message:
    return {"type": kind, "launch": {"task_infos": list(tasks)}}


def test_names_that_a_master_would_cut_short_and_ids_that_are_not_text_get_400(
    lab: Lab, cluster: Cluster
) -> None:
    cluster.add_agent("a")
    lab.proxy("rules: [{name: boxes, container: {allowed_images: [example/*, none]}}]")
    job = lab.framework()
    offer = job.offer()
    plain = task(offer, "t")
    executor = {"executor_id": {"value": "e@@"}, "command": plain["command"]}
    for operation, cause in [
        (launching(plain | {"container\0": PRIVILEGED}), "NUL"),
        (launching(plain | {"container": PRIVILEGED}, kind="LAUNCH\0"), "NUL"),
        (launching(task(offer, "t@@")), "not UTF-8"),
        (launching(plain | {"executor": executor}), "not UTF-8"),
    ]:
        answer = post(job, accept(job, offer, operation))
        assert answer.status == 400 and cause in answer.text, operation
    job.sync()
    assert not cluster.tasks()


@pytest.mark.simulated
def test_a_call_and_an_operation_carry_only_the_body_of_their_type(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    lab.proxy()
    job = lab.framework()
    offer = job.offer()
    operation = launching(task(offer, "t")) | {"reserve": {"resources": offer["resources"]}}
    body = accept(job, offer, operation, update_framework={"framework_info": job.info})
    assert post(job, body).status == 202
    [call] = [r.call for r in cluster.sim.received if r.call and r.call["type"] == "ACCEPT"]
    assert set(call) == {"type", "framework_id", "accept"}
    assert set(call["accept"]["operations"][0]) == {"type", "launch"}


def test_a_user_with_a_nul_is_refused(lab: Lab) -> None:
    lab.proxy("rules: [{name: no-root, match: {user: root}, reject: not as root}]")
    assert "NUL" in lab.new_framework(user="root\0").refusal()


@pytest.mark.real
def test_an_id_that_is_not_text_comes_back_in_json_as_it_was_sent(lab: Lab) -> None:
    proxy = lab.proxy()
    connection = lab.cleanup.enter_context(closing(connect(proxy.port)))
    headers = {"Content-Type": JSON}
    subscribe = {"type": "SUBSCRIBE", "subscribe": {"framework_info": {"user": "root", "name": "raw"}}}
    connection.request("POST", PATH, json.dumps(subscribe), headers)
    stream = lab.cleanup.enter_context(connection.getresponse())

    def record() -> bytes:
        return stream.read(int(stream.readline()))

    framework_id = json.loads(record())["subscribed"]["framework_id"]
    tasks = [{"task_id": {"value": "t@@"}}]
    call = {"type": "RECONCILE", "framework_id": framework_id, "reconcile": {"tasks": tasks}}
    headers["Mesos-Stream-Id"] = stream.headers["Mesos-Stream-Id"]
    assert fetch(proxy.port, PATH, json.dumps(call).encode().replace(b"@@", b"\xff"), headers).status == 202
    assert b'"t\xff"' in next(event for event in iter(record, None) if b"UPDATE" in event)


def test_a_large_body_is_parsed_only_for_a_subscribed_framework(lab: Lab) -> None:
    proxy = lab.proxy()
    job = lab.framework()
    body = b"not a call" * 500_000
    assert fetch(proxy.port, PATH, body, job.headers).status == 413
    assert fetch(proxy.port, PATH, body, job.headers | {"Mesos-Stream-Id": "guessed"}).status == 403
    assert "Failed to parse" in post(job, body).text


def test_a_large_message_is_parsed_only_for_a_subscribed_driver(lab: Lab) -> None:
    proxy = lab.proxy()
    for driver, parsed in (lab.new_driver("stranger"), 0), (lab.driver(), 1):
        headers = {"Libprocess-From": driver.pid}
        assert fetch(proxy.port, "/master/mesos.scheduler.Call", b"\xff" * 5_000_000, headers).status == 202
        proxy.await_metric("driver_errors_total", parsed, reason="malformed")
    proxy.logged("too large for a driver that has not subscribed")
