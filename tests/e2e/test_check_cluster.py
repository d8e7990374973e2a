"""What `check` says of guards, running tasks and limits, and its flags --strict and --json."""

import json
import re
from pathlib import Path
from subprocess import CompletedProcess
from typing import Callable

import pytest

from lab import Cluster, Lab, Message, executor, labels, reserved, task, task_group
from lab.proxy import policy_file, run_command
from lab.steps import stand_aside

Check = Callable[..., "CompletedProcess[str]"]


@pytest.fixture
def check(lab: Lab, tmp_path: Path) -> Check:
    def run(policy: str, *flags: str, master: bool = True) -> "CompletedProcess[str]":
        (tmp_path / "draft.yaml").write_text(policy_file(policy))
        return run_command(
            "check",
            "draft.yaml",
            *flags,
            *(["--master", lab.cluster.address] if master else []),
            cwd=tmp_path,
        )

    return run


def cluster_report(check: Check, policy: str) -> Message:
    return dict(json.loads(check(policy, "--json").stdout)["cluster"])


def refused(check: Check, policy: str) -> set[tuple[str, str, str]]:
    return {
        (row["entry"], row["key"], row["task"])
        for row in cluster_report(check, policy).get("refused_tasks", [])
    }


def test_running_tasks_are_listed_by_entry_and_key(lab: Lab, cluster: Cluster, check: Check) -> None:
    cluster.add_agent("a", resources="cpus:16;mem:4096;disk:1024")
    job = lab.framework("job", port=cluster.port)
    job.run("large.1", "cpus:3;mem:32", name="large", labels=labels(owner="ann"))
    job.run("large.2", "cpus:3;mem:32", name="large", labels=labels(owner="ann"))
    job.run("ownerless")
    job.run("excepted", "cpus:3;mem:32", labels=labels(owner="ann"))
    job.run("ended", "cpus:3;mem:32")
    job.kill("ended")
    policy = """
        guards:
          - {name: sizes, tasks: {max: {cpus: 2}}, except: [{role: "*", task: excepted}]}
          - {name: owners, mode: audit, tasks: {require_labels: {owner: "?*"}}}
        """
    result = check(policy)
    assert result.returncode == 0
    assert (
        """Running tasks whose next launch would be refused:
  by 'sizes', for tasks.max
    'large' of 'job' (2 tasks): the task may take 3 cpus, and the most is 2
  by 'owners', if it were enforced, for require_labels
    'ownerless' of 'job': label 'owner' is missing

"""
        in result.stdout
    )
    assert (
        "draft.yaml:3:5: warning: guard 'sizes' would refuse the next launch of 2 running tasks (tasks.max): "
        "'large'\n"
    ) in result.stdout
    assert "draft.yaml:4:5: warning: if it were enforced, guard 'owners' would refuse" in result.stdout
    assert [
        (row["task_id"], row["framework_id"], row["audit"])
        for row in cluster_report(check, policy)["refused_tasks"]
    ] == [("large.1", job.id, False), ("large.2", job.id, False), ("ownerless", job.id, True)]


def test_a_group_counts_whole_and_a_custom_executor_with_its_task(
    lab: Lab, cluster: Cluster, check: Check
) -> None:
    cluster.add_agent("a", resources="cpus:16;mem:4096;disk:1024")
    job = lab.framework("job", port=cluster.port)
    offer = job.offer()
    pod = task_group(offer, "pod", *(task(offer, name, "cpus:1;mem:32") for name in ("pod.a", "pod.b")))
    pod["launch_group"]["executor"]["labels"] = labels(owner="ann")
    job.accept(offer, pod)
    job.status("pod.b")
    job.run("handed", "cpus:1;mem:32", executor=executor("own", "cpus:1.5;mem:32"))
    policy = "guards: [{name: g, tasks: {max: {cpus: %s}, require_labels: {owner: ann}}}]"
    assert refused(check, policy % 2.5) == {("g", "require_labels", "handed")}
    assert refused(check, policy % 2) == {
        ("g", "require_labels", "handed"),
        *(("g", "tasks.max", name) for name in ("pod.a", "pod.b", "handed")),
    }


@pytest.mark.simulated
def test_containers_are_judged_after_the_changes_of_the_policy(
    lab: Lab, cluster: Cluster, check: Check
) -> None:
    cluster.add_agent("a")
    job = lab.framework("job", port=cluster.port, user="root")
    variable = {"environment": {"variables": [{"name": "PORT", "value": "80"}]}}
    job.run(
        "plain",
        container={"type": "DOCKER", "docker": {"image": "nginx"}},
        health_check={"type": "COMMAND", "command": {"value": "true", **variable}},
    )
    job.run(
        "entrypoint",
        container={
            "type": "DOCKER",
            "docker": {"image": "nginx", "parameters": [{"key": "entrypoint", "value": ""}]},
        },
    )
    job.run("privileged", container={"type": "DOCKER", "docker": {"image": "nginx", "privileged": True}})
    job.run(
        "mounts",
        container={"type": "MESOS", "volumes": [{"host_path": "/", "container_path": "h", "mode": "RO"}]},
        limits={"cpus": {"value": 4}},
    )
    assert (
        refused(
            check,
            """
        guards:
          - name: g
            tasks: {max: {cpus: 2}}
            container: {forbid: [privileged, root], user: nobody, allowed_host_paths: [],
                        allowed_images: [hub.example/*, none], mirrors: {docker.io: hub.example}}
        """,
        )
        == {
            ("g", "forbid: privileged", "privileged"),
            ("g", "allowed_host_paths", "mounts"),
            ("g", "tasks.max", "mounts"),
        }
    )
    # Whether a task has a shell, and which variables, is in its command, which the master does not keep.
    assert refused(
        check, "rules: [{name: r, container: {containerizer: mesos, user: ann, allow_root_checks: true}}]"
    ) == {("r", "container", "privileged")}


@pytest.mark.simulated
def test_tasks_that_came_through_the_proxy_pass_the_same_policy_again(
    lab: Lab, cluster: Cluster, check: Check
) -> None:
    policy = """
        unmatched: reject
        rules:
          - name: teams
            match: {role: web}
            role: teams/web
            container: {containerizer: docker, image: base}
            tasks: {max: {cpus: %s}, set_labels: {team: "{role}"}}
        guards:
          - name: baseline
            match: {role: "teams/*"}
            tasks: {require_labels: {team: web}}
            container: {forbid: [privileged, root], user: nobody, allowed_images: [hub.example/*],
                        mirrors: {docker.io: hub.example}}
        """
    cluster.add_agent("a")
    lab.proxy(policy % 2)
    lab.framework("job", user="root", roles=["web"]).run("t", "cpus:2;mem:32")
    assert refused(check, policy % 2) == set()
    [framework] = cluster_report(check, policy % 2)["frameworks"]
    assert framework["rule"] == "teams"
    assert framework["changes"][0] == "it keeps role 'teams/web', if it asks the proxy for 'web'"
    assert refused(check, policy % 1) == {("teams", "tasks.max", "t")}


def test_a_refusal_that_depends_on_the_connection_says_so(lab: Lab, cluster: Cluster, check: Check) -> None:
    cluster.add_agent("a")
    lab.framework("job", port=cluster.port).run("t", "cpus:2;mem:32")
    report = check(
        """
        rules: [{name: office, match: {source: 10.0.0.0/8}}, {name: rest, tasks: {max: {cpus: 1}}}]
        guards: [{name: g, tasks: {max: {cpus: 1}}, except: [{listener: secure}]}]
        """
    ).stdout
    assert "(unless its connection puts it under rule 'office')" in report
    assert "(unless the exception on line 3 covers its connection)" in report
    assert "guard 'g' may refuse" in report


@pytest.mark.simulated  # a real agent has no such users
def test_those_above_a_limit_are_named(lab: Lab, cluster: Cluster, check: Check) -> None:
    cluster.add_agent("a", resources="cpus:16;mem:4096")
    for name, user, cpus in [("one", "ann", 2), ("two", "ann", 2), ("three", "bob", 3)]:
        job = lab.framework(name, port=cluster.port, user=user, roles=["dev/x"])
        job.run(name, f"cpus:{cpus};mem:32")
        stand_aside(cluster, job)
    policy = """
        rules: [{name: all, limits: {per_user: {cpus: 3, mem: 64}, per_framework: {cpus: 3}}}]
        guards: [{name: trial, mode: audit, limits: {total: {cpus: 6}}}]
        quotas: {dev/x: {limit: {cpus: 5}}}
        """
    assert re.findall(r"(?m)^draft.yaml:(\d):1: warning: (.* is above .*)", check(policy).stdout) == [
        ("2", "user 'ann' is above the limit per_user of 'all' (line 2): 4 cpus against 3"),
        (
            "3",
            "the use of all its frameworks is above the limit total of 'trial' (line 3), "
            "which is only audited: 7 cpus against 6",
        ),
        ("4", "role 'dev/x' is above the quota limit of role 'dev/x' (line 4): 7 cpus against 5"),
    ]
    [ann] = [row for row in cluster_report(check, policy)["exceeded_limits"] if row["key"] == "per_user"]
    assert (ann["holder"], ann["used"], ann["limit"], len(ann["framework_ids"])) == (
        "ann",
        {"cpus": 4},
        {"cpus": 3},
        2,
    )


def test_an_idle_reservation_counts_against_a_limit(lab: Lab, cluster: Cluster, check: Check) -> None:
    cluster.add_agent("a")
    cluster.reserve("a", reserved("cpus:2", "db"))
    lab.framework("keeper", port=cluster.port, roles=["db"])
    assert (
        "framework 'keeper' is above"
        in check("rules: [{name: r, limits: {per_framework: {cpus: 1}}}]").stdout
    )


def test_the_table_of_agents_says_what_guards_do(cluster: Cluster, check: Check) -> None:
    cluster.add_agent("a", resources="cpus:2;mem:64;disk:8;ports:[1-1]")
    cluster.add_agent("b")
    assert check(
        """
        rules: [{name: all}]
        guards:
          - {name: repair, constraints: [agent.hostname != b], offers: {hold_at_most: 30s}}
          - {name: trial, mode: audit, container: {forbid: [root]}, limits: {per_user: {cpus: 4}}}
          - {name: over, until: 2020-01-01, tasks: {max: {cpus: 1}}}
        """
    ).stdout.startswith(
        """\
Rule    Agents  Resources
all     1 of 2  cpus 2, disk 8, mem 64, ports 1

Guard   Agents  What it does
repair  1 of 2  offers only agents with agent.hostname != b
                rescinds an unanswered offer after 30 s
trial   2 of 2  forbids root
                limits per_user to cpus 4
                (if it were enforced)
over    2 of 2  allows a task at most cpus 1
                (not in force at this time)
"""
    )


@pytest.mark.parametrize(
    "policy, plain, strict, warnings, errors",
    [
        ("rules: [{name: a}]", 0, 0, [], []),
        ("rules:\n- {name: a}\n- {name: b}", 0, 1, [(4, 3)], []),
        ("rules:\n- {name: a, mod: audit}", 1, 1, [], [(3, 13)]),
    ],
    ids=["clean", "warning", "error"],
)
def test_strict_fails_on_a_warning_and_json_agrees_with_the_exit_status(
    check: Check,
    policy: str,
    plain: int,
    strict: int,
    warnings: list[tuple[int, int]],
    errors: list[tuple[int, int]],
) -> None:
    for flags, status in [([], plain), (["--strict"], strict)]:
        text, result = check(policy, *flags, master=False), check(policy, *flags, "--json", master=False)
        report = json.loads(result.stdout)
        assert (text.returncode, result.returncode, report["ok"], result.stderr) == (
            status,
            status,
            status == 0,
            "",
        )
        assert (": ok" in text.stdout) == (status == 0)
        places = [
            [(row["line"], row["column"]) for row in report.get(kind, [])] for kind in ("warnings", "errors")
        ]
        assert places == [warnings, errors]


def test_json_holds_a_master_that_is_down_as_an_error(lab: Lab, check: Check) -> None:
    address = f"127.0.0.1:{lab.free_port()}"
    result = check("rules: []", "--json", "--master", address, master=False)
    assert result.returncode == 1 and address in json.loads(result.stdout)["errors"][0]["text"]
