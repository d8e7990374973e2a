"""`check` and `test`, and the example policies."""

import json
import re
import textwrap
from pathlib import Path

import pytest

from lab.proxy import ROOT, policy_file, run_command

EXAMPLES = sorted((ROOT / "deploy/examples").glob("*.cases.yaml"))
POLICY = """
    unmatched: reject
    rules:
      - name: spark
        match: {name: keeper}
        role: spark
        constraints:
          - vlan == 15
          - level > 2
          - agent.zone exists
      - name: typo
        constraints: [appclas == web]
    """


def saved(folder: Path, name: str, text: str) -> Path:
    text = textwrap.dedent(text).lstrip("\n")
    (folder / name).write_text(policy_file(text) if name == "policy.yaml" else text)
    return folder / name


@pytest.mark.parametrize("cases", EXAMPLES, ids=lambda path: path.name)
def test_an_example_passes_its_cases(cases):
    result = run_command("test", str(cases).replace(".cases", ""), cases)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_policies_in_the_manual_load(tmp_path):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/policy.md").read_text(), re.S)
    assert len(blocks) > 5
    for block in blocks:
        text = "rules:\n" + block if block.startswith("- name:") else block
        assert run_command("check", saved(tmp_path, "policy.yaml", text)).stderr == "", block


def test_errors_fail_and_warnings_do_not(tmp_path):
    saved(tmp_path, "policy.yaml", "rules:\n- {name: a, role: a b}\n- {name: b, mod: audit}")
    result = run_command("check", "policy.yaml", cwd=tmp_path)
    assert result.returncode == 1
    assert re.findall(r"(?m)^policy.yaml:(\d+:\d+): ", result.stderr) == ["3:19", "4:13"]

    saved(tmp_path, "policy.yaml", "rules:\n- {name: a, match: {listener: secrue}}\n- {name: b}\n- {name: c}")
    saved(tmp_path, "config.yaml", "listeners: {name: secure, address: 'localhost:1'}")
    result = run_command("check", "policy.yaml", "--config", "config.yaml", cwd=tmp_path)
    assert result.returncode == 0
    assert re.search(r"policy.yaml:3:3: warning: .*did you mean 'secure'", result.stdout)
    assert "policy.yaml:5:3: warning: rule 'c' is shadowed by rule 'b'" in result.stdout


def test_the_master_and_its_saved_replies_give_the_same_report(cluster, tmp_path):
    cluster.add_agent("one", "appclass:spark;level:2.5;vlan:[10-20,30-30]", "cpus:6;cpus(x):2;mem:512", "z1")
    cluster.add_agent("two", "appclass:web;level:1")
    policy = saved(tmp_path, "policy.yaml", POLICY)
    report = run_command("check", policy, "--master", cluster.address).stdout
    assert re.search(r"(?m)^spark +1 of 2  cpus 8, .*mem 512", report)
    assert "Agents that no rule can use: two" in report
    assert re.search(r"policy.yaml:12:19: warning: .*did you mean 'appclass'\?", report)

    for reply in (cluster.fetch("/slaves"), cluster.fetch("/api/v1", b'{"type": "GET_AGENTS"}')):
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            (tmp_path / "agents").write_text(reply.text, encoding)
            assert run_command("check", policy, "--agents", tmp_path / "agents").stdout == report

    for text in ("", "<html>", '{"frameworks": []}', '{"slaves": [{}]}', '{"slaves": ['):
        result = run_command("check", policy, "--agents", saved(tmp_path, "agents", text))
        assert (result.returncode, result.stderr.split(":")[0]) == (1, str(tmp_path / "agents"))


def test_running_frameworks_and_their_volumes(lab, tmp_path):
    cluster = lab.start_cluster(operator_credentials={"ops": "hunter2"})
    cluster.add_agent("one")
    reserved = {"name": "disk", "type": "SCALAR", "scalar": {"value": 64},
                "reservations": [{"type": "DYNAMIC", "role": "dev", "principal": "ops"}]}
    volume = {**reserved, "disk": {"persistence": {"id": "db-1", "principal": "ops"},
                                   "volume": {"container_path": "data", "mode": "RW"}}}
    agent_id = cluster.agent("one")["agent_info"]["id"]
    cluster.operate("RESERVE_RESOURCES", agent_id=agent_id, resources=[reserved])
    cluster.operate("CREATE_VOLUMES", agent_id=agent_id, volumes=[volume])
    lab.framework("keeper", port=cluster.port, roles=["dev"])
    check = ["check", saved(tmp_path, "policy.yaml", POLICY), "--master", cluster.address]

    refused = run_command(*check)
    assert refused.returncode == 1 and "operator_credential_file" in refused.stderr

    saved(tmp_path, "ops.json", json.dumps({"principal": "ops", "secret": "hunter2"}))
    config = saved(tmp_path, "config.yaml", "master: {operator_credential_file: ops.json}")
    result = run_command(*check, "--config", config)
    assert result.returncode == 1 and "role 'dev' becomes 'spark'" in result.stdout
    assert re.search(r":4:5: framework 'keeper' .* volume 'db-1' on one of role 'dev'", result.stderr)


def test_a_master_that_is_down_is_named(lab, tmp_path):
    address = f"127.0.0.1:{lab.free_port()}"
    result = run_command("check", saved(tmp_path, "policy.yaml", POLICY), "--master", address)
    assert result.returncode == 1 and address in result.stderr


def test_a_failed_case_shows_each_difference_and_its_cause(tmp_path):
    saved(tmp_path, "policy.yaml", """
        rules:
          - {name: ops, match: {user: ops}}
          - {name: rest, role: batch, constraints: [rack == r1], container: {allowed_images: [a/*]}}
        """)
    saved(tmp_path, "cases.yaml", """
        agents: [{hostname: one, attributes: {rack: r1}}, {hostname: two, attributes: "rack:r2"}]
        cases:
          - {name: right, framework: {name: job}, expect: {rejected: false}}
          - name: wrong
            framework: {name: job}
            launch: {container: {type: DOCKER, docker: {image: a/b}}}
            expect:
              rule: ops
              role: batch
              offers: [one, two]
              refused: true
              container: {image: a/c, network: host}
        """)
    result = run_command("test", "policy.yaml", "cases.yaml", cwd=tmp_path)
    assert result.returncode == 1
    assert result.stdout == textwrap.dedent("""\
        ok   right
        FAIL wrong
             cases.yaml:8:13: rule
               expected: ops
               actual:   rest
               rule 'ops' does not match: user is 'root', not 'ops'
             cases.yaml:10:15: offers
               expected: one, two
               actual:   one
               two is not offered: it fails 'rack == r1' on line 4: rack is r2
             cases.yaml:11:16: refused
               expected: true
               actual:   false
             cases.yaml:12:26: container.image
               expected: a/c
               actual:   a/b
        1 passed, 1 failed
        """)


def test_the_links_in_the_manual_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles], page


@pytest.mark.parametrize("policy, said", [
    ("rules: [{name: a, limits: {total: {cpus: 101%}}}]", "is no percentage"),
    ("rules: [{name: a, limits: {total: {tasks: 10%}}}]", "whole number of tasks"),
    ("pools: {seats: {amount: 9}}\nguards: [{name: g, tasks: {max: {seats: 1}}}]", "cannot bound the pool"),
    ("rules: [{name: a, role: {dev: 'dev/{user}'}}]\n"
     "guards: [{name: g, match: {role: dev}, container: {forbid: [root]}}]", "takes the real role"),
])
def test_a_bound_or_a_guard_that_could_apply_to_nothing_is_named(tmp_path, policy, said):
    (file := tmp_path / "policy.yaml").write_text("version: 1\n" + policy)
    result = run_command("check", "--strict", file)
    assert result.returncode == 1 and said in result.stdout + result.stderr
