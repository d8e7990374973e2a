"""What `check --master` says of agents' flags, and of running tasks whose user would change."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lab import Cluster, Lab, Message
from lab.cluster import AGENT
from lab.proxy import policy_file, run_command

pytestmark = pytest.mark.simulated

SAFE = {"switch_user": "true", "isolation": "posix/cpu,linux/nnp", "authenticate_http_readwrite": "true",
        "containerizers": "docker,mesos"}
GUARD = "guards: [{name: g, %s container: {forbid: [privileged, root], user: nobody}}]"


def check(lab: Lab, policy: str) -> Message:
    (lab.folder / "draft.yaml").write_text(policy_file(policy))
    result = run_command("check", lab.folder / "draft.yaml", "--json", "--master", lab.cluster.address)
    assert result.returncode == 0, result.stdout
    return json.loads(result.stdout)


def add_agent(lab: Lab, hostname: str, flags: Message, status: int = 200) -> list[Message]:
    """Returns the headers of the requests that it will get."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            requests.append(dict(self.headers))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps({"flags": flags}).encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    lab.cleanup.callback(server.server_close)
    lab.cleanup.callback(server.shutdown)
    lab.cluster.sim.add_agent(hostname, "", AGENT, port=server.server_port)
    return requests


def test_each_flag_that_defeats_a_guard_is_named_with_its_agents(lab: Lab) -> None:
    weak = {"switch_user": "false", "isolation": "posix/cpu", "authenticate_http_readwrite": "false",
            "effective_capabilities": '{"capabilities":["NET_RAW"]}',
            "default_container_info": '{"mesos":{"image":{}}}'}
    for flag, value in weak.items():
        add_agent(lab, flag, SAFE | {flag: value})
    add_agent(lab, "docker-only", SAFE | {"containerizers": "docker", "isolation": ""})
    add_agent(lab, "not-offered", weak)
    asked = add_agent(lab, "safe", SAFE)

    assert "unchecked" not in check(lab, "guards: [{name: g, tasks: {max: {cpus: 1}}}]") and not asked
    report = check(lab, GUARD % "constraints: [agent.hostname != not-offered],")
    assert {row["flag"]: row["agents"] for row in report["cluster"]["unguarded_agents"]} == {
        flag: [flag] for flag in weak
    }
    assert "guard 'g' cannot hold on 1 agent (isolation): without linux/nnp" in str(report["warnings"])
    assert len(asked) == 1 and "Authorization" not in asked[0]


def test_agents_that_do_not_tell_are_noted_and_hide_no_other(lab: Lab, cluster: Cluster) -> None:
    silent = lab.cleanup.enter_context(socket.create_server(("127.0.0.1", 0), backlog=512))
    for number in range(300):  # more than are asked at once
        cluster.sim.add_agent(f"silent-{number}", "", AGENT, port=silent.getsockname()[1])
    cluster.sim.add_agent("down", "", AGENT, port=lab.free_port())
    add_agent(lab, "closed", {}, 401)
    add_agent(lab, "other", {})
    add_agent(lab, "weak", SAFE | {"switch_user": "false"})

    report = check(lab, GUARD % "")
    assert [row["agents"] for row in report["cluster"]["unguarded_agents"]] == [["weak"]]
    notes = "\n".join(report["unchecked"])
    for said in ("silent-0", "(down) cannot be read", "(closed) cannot be read: /flags needs credentials",
                 "(other) cannot be read: the answer is not that of a Mesos agent"):
        assert said in notes


@pytest.mark.parametrize("mode", ["enforce", "audit"])
def test_running_tasks_with_volumes_whose_user_would_change(lab: Lab, cluster: Cluster, mode: str) -> None:
    def volumes(access: str) -> Message:
        return {"volumes": [{"host_path": "/data/db", "container_path": "/db", "mode": access}]}

    def docker(**parameters: str) -> Message:
        pairs = [{"key": key, "value": value} for key, value in parameters.items()]
        return {"type": "DOCKER", "docker": {"image": "db", "parameters": pairs}}

    cluster.add_agent("a")
    job = lab.framework("job", port=cluster.port, user="root")
    containers = {
        "mesos": {"type": "MESOS"} | volumes("RW"),
        "docker": docker(volume="db:/db"),
        "reads": docker() | volumes("RO"),
        "own-user": docker(user="db") | volumes("RW"),
        "no-volume": docker(),
    }
    for name, container in containers.items():
        job.run(name, container=container)

    report = check(lab, GUARD % f"mode: {mode},")
    rows = report["cluster"]["changed_users"]
    assert {(row["task"], row.get("user"), row["new_user"], row["audit"]) for row in rows} == {
        ("mesos", "root", "nobody", mode == "audit"),
        ("docker", None, "nobody", mode == "audit"),
    }
    assert "would change the user of 2 running tasks with volumes" in str(report["warnings"])
