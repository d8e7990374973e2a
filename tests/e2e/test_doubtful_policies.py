"""`check` and `serve` tell of a valid policy that does not do what it reads as."""

from pathlib import Path

import pytest

from lab import Cluster, Lab, eventually, run_command, task
from lab.proxy import policy_file
from lab.steps import explain


def check(tmp_path: Path, policy: str, *arguments: object) -> tuple[int, str]:
    (tmp_path / "policy.yaml").write_text(policy_file(policy))
    result = run_command("check", tmp_path / "policy.yaml", "--strict", *arguments)
    return result.returncode, result.stdout + result.stderr


def test_a_mistyped_principal_fails_a_strict_check_against_the_master(
    lab: Lab, cluster: Cluster, tmp_path: Path
) -> None:
    cluster.add_agent("a")
    lab.framework("marathon", port=cluster.port, principal="marathon")
    policy = "unmatched: reject\nrules: [{name: services, match: {principal: %s}}]"
    assert check(tmp_path, policy % "marathon", "--master", cluster.address)[0] == 0
    status, said = check(tmp_path, policy % "maraton", "--master", cluster.address)
    assert status == 1
    assert "'unmatched: reject' would cut 1 running framework off from offers: 'marathon'" in said
    assert "no running framework has the principal 'maraton'; did you mean 'marathon'?" in said


def test_a_role_that_misses_the_running_frameworks_fails_a_strict_check(
    lab: Lab, cluster: Cluster, tmp_path: Path
) -> None:
    cluster.add_agent("a")
    lab.framework("marathon", port=cluster.port, roles=["services", "batch/nightly"])
    guard = "guards: [{name: g, match: {role: %s}, calls_per_second: 9}]\n"
    for policy, warning in [
        (guard % "servcies", "did you mean 'services'?"),
        ("quotas: {servcies: {limit: {cpus: 1}}}", "did you mean 'services'?"),
        (guard % "batch", "leaves out 'batch/nightly'; for the roles below one, add 'batch/*'"),
        (guard % "services" + "rules: [{name: r, role: prod}]", "that ask for 'services' run in 'prod'"),
    ]:
        status, said = check(tmp_path, policy, "--master", cluster.address)
        assert status == 1 and warning in said
    status, said = check(tmp_path, guard % "[services, batch, 'batch/*']", "--master", cluster.address)
    assert status == 0, said


@pytest.mark.parametrize("rules", ["", "rules: [{name: r, mode: audit}]\n"])
def test_with_no_enforced_rule_no_agent_is_called_unused(cluster: Cluster, tmp_path: Path, rules) -> None:
    cluster.add_agent("a")
    policy = rules + "guards: [{name: g, tasks: {max: {cpus: 4}}}]"
    status, said = check(tmp_path, policy, "--master", cluster.address)
    assert status == 0 and "1 of 1" in said and "no rule can use" not in said


def test_a_path_after_each_zookeeper_server_is_refused(tmp_path: Path) -> None:
    status, said = check(tmp_path, "rules: []", "--master", "zk://127.0.0.1:1/mesos,127.0.0.1:2/mesos")
    assert status == 2 and "the path comes once, after the last server" in said


def test_two_errors_in_a_file_that_the_config_names_get_a_line_each(tmp_path: Path) -> None:
    (tmp_path / "credentials").write_text("ann\nbo\n")
    (tmp_path / "config.yaml").write_text("credentials_file: credentials")
    status, said = check(tmp_path, "rules: []", "--config", tmp_path / "config.yaml")
    assert status == 1 and said.count("credentials:") == 2 and "\\x0a" not in said


def test_serve_logs_a_limit_on_a_resource_that_no_agent_has(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy("rules: [{name: all, limits: {total: {fpgas: 2}}}]")
    proxy.logged("a limit of 'all': no agent has the resource 'fpgas'")


def test_a_spark_user_learns_why_the_agent_is_declined_and_whom_to_ask(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy("guards: [{name: g, message: Ask the platform team, tasks: {require_labels: {a: b}}}]")
    spark = lab.driver("Spark shell")
    for name in "0", "1":
        spark.launch(offer := spark.offer(), task(offer, name))
        spark.refused(name, "TASK_FAILED")
    eventually("the cause", lambda: "Spark gives an agent up after two" in explain(proxy, spark.id))
    mine = run_command("explain", "--mine", "--master", proxy.address).stdout
    assert "The message of guard 'g': Ask the platform team" in mine
