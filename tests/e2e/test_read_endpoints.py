"""What a framework may read of the cluster."""

import json

from lab import JSON, PROTOBUF, Cluster, Lab, amounts, fetch, reserved, volume
from lab.net import Answer
from sim import codec
from sim.api import basic

PAGES = ["/state", "/state-summary", "/slaves", "/master/state"]
CALLS = ["GET_AGENTS", "GET_MASTER", "GET_VERSION", "GET_HEALTH"]
GO = {"User-Agent": "Go-http-client/1.1"}
ADVICE = "Give tools the masters' own address"


def call(port: int, kind: str, **headers: str) -> Answer:
    return fetch(port, "/api/v1", json.dumps({"type": kind}).encode(), {"Content-Type": JSON, **headers})


def read_all(port: int, **headers: str) -> list[Answer]:
    return [fetch(port, page, headers=headers) for page in PAGES] + [
        call(port, kind, **headers) for kind in CALLS
    ]


def test_read_endpoints_show_agents_and_amounts_and_nothing_else(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a", "rack:r1", "cpus:6;cpus(hush-static):2;mem:1024;disk:1024")
    disk = reserved("disk:64", "hush-role", "hush-principal", key="hush-label")
    cluster.reserve("a", disk)
    cluster.create_volumes("a", volume(disk[0], "hush-volume"))
    proxy = lab.proxy("rules: [{name: all, role: hush-mapped}]")
    lab.framework("hush-framework").run("hush-task", "cpus:1;mem:32")

    for answer in read_all(proxy.port):
        assert answer.status == 200
        assert "hush" not in answer.text and f":{cluster.port}" not in answer.text
    for page in PAGES:
        (agent,) = fetch(proxy.port, page).json()["slaves"]
        assert (agent["hostname"], agent["attributes"]) == ("a", {"rack": "r1"})
        assert (agent["resources"]["cpus"], agent["used_resources"]["cpus"]) == (8, 1)
    assert fetch(proxy.port, "/state").json()["leader"] == f"master@{proxy.address}"
    assert call(proxy.port, "GET_MASTER").json()["get_master"]["master_info"]["port"] == proxy.port
    binary = call(proxy.port, "GET_AGENTS", Accept=PROTOBUF).body
    (agent,) = codec.decode("mesos.v1.master.Response", binary, PROTOBUF)["get_agents"]["agents"]
    assert amounts(agent["total_resources"]).items() >= {"cpus": 8, "mem": 1024, "disk": 1024}.items()


def test_marathons_web_page_finds_an_agent_by_jsonp(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    port = lab.proxy().port
    for page in ("/version", "/master/state"):
        script = fetch(port, f"{page}?jsonp=jsonp_16f")
        assert script.headers["Content-Type"] == "text/javascript"
        assert script.text == f"jsonp_16f({fetch(port, page).text})"
        assert fetch(port, f"{page}?jsonp=alert(1);f").status == 400
    (agent,) = fetch(port, "/master/state").json()["slaves"]
    assert (agent["hostname"], agent["pid"]) == ("a", cluster.agent("a")["pid"])
    link = fetch(port, "/")
    assert link.status == 404 and "--mesos_leader_ui_url" in link.text


def test_no_tool_is_shown_a_cluster_without_tasks(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    port = lab.proxy().port
    lab.framework().run("t", "cpus:1;mem:32")
    for page in ("/master/state", "/state-summary"):
        assert "framework" not in fetch(port, page).text
        assert ADVICE in fetch(port, page, headers=GO).json()["frameworks"]
        # Mesos-DNS ignores the status, and keeps its records only if the body is not JSON.
        refusal = fetch(port, page, headers={"User-Agent": "Mesos-DNS"})
        assert refusal.status == 403 and refusal.text.startswith("This is mesos-policy-proxy")
    for page in ("/master/state.json", "/master/tasks", "/frameworks"):
        assert fetch(port, page).status == 404


def test_every_other_call_is_refused(lab: Lab) -> None:
    port = lab.proxy().port
    for kind in ("GET_STATE", "GET_ROLES", "SUBSCRIBE", "TEARDOWN", "UNKNOWN", "NOT_INVENTED_YET"):
        assert call(port, kind).status == 403, kind
    assert fetch(port, "/api/v1", b"{", {"Content-Type": JSON}).status == 400
    assert fetch(port, "/api/v1", b"{}", {"Content-Type": "text/plain"}).status == 415
    assert fetch(port, "/api/v1").status == fetch(port, "/state", b"").status == 405


def test_the_proxys_own_credential_opens_nothing(lab: Lab) -> None:
    lab.start_cluster(operator_credentials={"proxy": "right", "reader": "fine"}).add_agent("agent-1")
    (lab.folder / "operator").write_text("proxy right\n")
    proxy = lab.proxy(config="master: {operator_credential_file: ../operator}")
    for answer in read_all(proxy.port) + read_all(proxy.port, Authorization=basic("reader", "wrong")):
        assert answer.status == 401 and "Basic" in answer.headers["WWW-Authenticate"]
        assert "agent-1" not in answer.text
    assert {answer.status for answer in read_all(proxy.port, Authorization=basic("reader", "fine"))} == {200}


def test_with_a_credentials_file_callers_authenticate_to_the_proxy(lab: Lab) -> None:
    (lab.folder / "frameworks").write_text("spark right\n")
    port = lab.proxy(config="credentials_file: ../frameworks").port
    assert {answer.status for answer in read_all(port)} == {401}
    first, second = [answer.json() for answer in read_all(port, **GO) if answer.status != 401]
    assert first == second and first.pop("leader") == f"master@127.0.0.1:{port}"
    assert set(first) == {"slaves", "frameworks"} and all(ADVICE in text for text in first.values())
    assert {answer.status for answer in read_all(port, Authorization=basic("spark", "wrong"))} == {401}
    assert {answer.status for answer in read_all(port, Authorization=basic("spark", "right"))} == {200}
