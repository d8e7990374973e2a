"""Who may use the admin listener, and what the logs record."""

import base64
import hashlib
import json
import signal
from pathlib import Path
from typing import Any

from lab import Cluster, Lab, eventually, fetch, run_command, task

OPEN = ["/metrics", "/health", "/ready"]
GUARDED = ["/", "/status.js", "/api/status", "/api/explain?framework=job"]
TRIAL = """
    rules:
      - {name: retired, match: {name: chronos}, reject: gone}
      - name: boxes
        constraints: [offer.cpus < 4]
        container: {containerizer: docker, allowed_images: [good]}
    """


def statuses(port: int, paths: list[str], **arguments: Any) -> set[int]:
    return {fetch(port, path, **arguments).status for path in paths}


def decisions(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().splitlines(keepends=True) if line.endswith("\n")]


def test_a_token_serves_scripts_browsers_and_explain_and_can_be_changed(lab: Lab) -> None:
    proxy = lab.new_proxy(config="admin: {token_file: token}")
    (proxy.folder / "token").write_text("s3cret\r\n")
    port = proxy.start().admin_port
    lab.framework("job")

    def given(authorization: str) -> set[int]:
        return statuses(port, GUARDED, headers={"Authorization": authorization})

    assert statuses(port, OPEN) == {200}
    assert statuses(port, GUARDED) == given("Bearer s3cre") == given("Bearer ") == given("s3cret") == {401}
    assert fetch(port, "/").headers["WWW-Authenticate"].startswith("Basic ")
    assert given("Bearer s3cret") == given("Basic " + base64.b64encode(b"anyone:s3cret").decode()) == {200}
    explain = ["explain", "job", "--admin", f"127.0.0.1:{port}"]
    assert "admin.token_file" in run_command(*explain).stderr
    assert run_command(*explain, "--config", proxy.config_file).returncode == 0

    (proxy.folder / "token").write_text("other")
    proxy.signal(signal.SIGHUP)
    eventually("the new token", lambda: given("Bearer other") == {200})
    assert given("Bearer s3cret") == {401}

    (proxy.folder / "token").unlink()
    proxy.logged("no token is taken until admin.token_file is mended")
    assert statuses(port, GUARDED) == given("Bearer other") == given("Bearer ") == {401}
    assert "s3cret" not in proxy.log()


def test_a_client_certificate_serves_as_well(lab: Lab) -> None:
    authority = lab.authority
    server, admin = authority.issue("proxy"), authority.issue("admin")
    proxy = lab.new_proxy(config=f"""
        admin:
          tls:
            certificate_file: {server.certificate}
            key_file: {server.key}
            client_ca_file: {authority.certificate}
          client_tls:
            certificate_file: {admin.certificate}
            key_file: {admin.key}
            ca_file: {authority.certificate}
        """).start(until="")
    port = proxy.admin_port
    eventually("the open paths", lambda: statuses(port, OPEN, tls=authority.client()) == {200})
    lab.framework("job")
    assert statuses(port, GUARDED, tls=authority.client()) == {403}
    assert statuses(port, GUARDED, tls=authority.client(admin)) == {200}
    result = run_command("explain", "job", "--admin", f"127.0.0.1:{port}", "--config", proxy.config_file)
    assert result.returncode == 0, result.stderr


def test_explain_needs_only_the_proxys_own_config_for_tls_with_a_token(lab: Lab) -> None:
    server = lab.authority.issue("proxy")
    tls = f"{{certificate_file: chain.pem, key_file: {server.key}}}"
    proxy = lab.new_proxy(config=f"admin: {{token_file: token, tls: {tls}}}")
    (proxy.folder / "token").write_text("s3cret")
    chain = server.certificate.read_text() + lab.authority.certificate.read_text()
    (proxy.folder / "chain.pem").write_text(chain)
    port = proxy.start(until="").admin_port
    eventually("/ready", lambda: statuses(port, OPEN, tls=lab.authority.client()) == {200})
    lab.framework("job")
    result = run_command("explain", "job", "--admin", f"127.0.0.1:{port}", "--config", proxy.config_file)
    assert result.stdout.startswith("Framework 'job'"), result.stderr


def test_the_log_says_which_rule_each_framework_got_on_one_line(lab: Lab) -> None:
    proxy = lab.proxy("rules: [{name: spark, match: {name: 'job*'}, role: spark}]")
    job = lab.framework("job\nforged")
    proxy.logged(f"framework 'job\\x0aforged' ({job.id}) from 127.0.0.1 gets rule 'spark'")


def test_a_framework_that_keeps_being_refused_does_not_flood_the_log(lab: Lab) -> None:
    proxy = lab.proxy("unmatched: reject")
    for _ in range(30):
        lab.new_framework("again").refusal()
    assert proxy.metric("refusals_total", reason="rejected") == 30
    assert proxy.log().count("refused framework 'again'") == 20


def test_audit_findings_are_counted_and_logged(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("one")
    cluster.add_agent("two")
    proxy = lab.proxy("rules: [{name: trial, mode: audit, role: spark, constraints: [ssd exists]}]")
    job = lab.framework("job")
    job.offer("one")
    job.offer("two")
    assert proxy.metric("audit_findings_total", kind="constraint") == 2
    assert proxy.metric("audit_findings_total", kind="role") == 1
    assert proxy.log().count("would be dropped, as the agent fails 'ssd exists' on line 2") == 1


def test_the_decision_log_records_each_decision_and_sums_dropped_offers(lab: Lab, cluster: Cluster) -> None:
    for name in ["big1", "big2", "big3"]:
        cluster.add_agent(name)
    cluster.add_agent("small", resources="cpus:2;mem:1024")
    proxy = lab.proxy(TRIAL, config="decision_log: decisions.jsonl")
    lab.new_framework("chronos").refusal()
    job = lab.framework('job "\n')
    job.launch(offer := job.offer(), task(offer, "bare"))
    job.status("bare", "TASK_ERROR")
    image = {"type": "MESOS", "mesos": {"image": {"type": "DOCKER", "docker": {"name": "good"}}}}
    job.launch(offer := job.offer(), task(offer, "boxed", container=image))
    job.sync()
    proxy.reload("nonsense: 1", result="error")
    proxy.reload("rules: [{name: open}]")
    job.offer("big1")
    dropped = proxy.metric("offers_total", outcome="dropped")
    proxy.stop()

    lines = decisions(proxy.folder / "decisions.jsonl")
    first, second = lines[0]["policy_hash"], lines[-1]["policy_hash"]
    assert first != second == hashlib.sha256(proxy.policy_file.read_bytes()).hexdigest()
    assert [(line["event"], line.get("rule") or line.get("result"), line["policy_hash"])
            for line in lines if line["event"] not in ("dropped_offers", "task_end")] == [
        ("start", None, first), ("refusal", "retired", first), ("subscription", "boxes", first),
        ("refusal", "boxes", first), ("container_rewrite", "boxes", first), ("reload", "error", first),
        ("reload", "ok", second), ("subscription", "open", second)]
    (sums,) = [line for line in lines if line["event"] == "dropped_offers"]
    assert (sums["framework"], sums["constraint"], sums["line"]) == ('job "\n', "offer.cpus < 4", 5)
    assert sums["offers"] >= 3 and dropped == 0, "the series of a removed rule go, and the log keeps the sum"


def test_the_decision_log_is_reopened_on_sighup(lab: Lab) -> None:
    proxy = lab.proxy(config="decision_log: decisions.jsonl")
    path = proxy.folder / "decisions.jsonl"
    lab.framework("before")
    rotated = path.rename(proxy.folder / "rotated")
    proxy.signal(signal.SIGHUP)
    eventually("a new file", path.exists)
    lab.framework("after")
    proxy.stop()
    assert {line["framework"] for line in decisions(rotated) if "framework" in line} == {"before"}
    assert "after" in {line.get("framework") for line in decisions(path)}


def test_a_full_disk_costs_lines_and_no_traffic(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("one")
    proxy = lab.proxy(config="decision_log: /dev/full")
    lab.framework("job").run("t")
    proxy.await_metric("decision_log_lost_total", 2)
    assert proxy.log().count("loses lines: No space left on device") == 1


def test_a_decision_log_that_cannot_be_opened_stops_the_start(lab: Lab) -> None:
    proxy = lab.new_proxy(config="decision_log: missing/decisions.jsonl").start(until="")
    assert proxy.wait() == 1
    assert "missing/decisions.jsonl: No such file or directory" in proxy.log()
