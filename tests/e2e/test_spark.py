"""Spark: its recorded traffic, and the real thing where SPARK_HOME and MESOS_NATIVE_JAVA_LIBRARY are set."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from e2e.test_baseline import BASELINE
from lab import PATIENCE, PROXY_BIN, Cluster, Lab, Message, amounts, eventually
from lab.cluster import kill_tree
from lab.steps import cpus

RECORDING = Path(__file__).parents[1] / "sim/data/recordings/v0-spark.jsonl"
HOST = "127.0.0.1"  # a Spark executor binds to its agent's host name
SPARK_HOME = os.environ.get("SPARK_HOME", "")
needs_spark = pytest.mark.skipif(
    not SPARK_HOME or "MESOS_NATIVE_JAVA_LIBRARY" not in os.environ,
    reason="needs SPARK_HOME and MESOS_NATIVE_JAVA_LIBRARY",
)


@pytest.fixture
def agents(cluster: Cluster) -> None:
    cluster.add_agent("web", "appclass:web")
    cluster.add_agent(HOST, "appclass:spark", "cpus:2;cpus(spark):1;mem:1024;mem(spark):1024")


def assert_ran_on_sparks_reservation(cluster: Cluster) -> None:
    eventually("the teardown", lambda: not cluster.frameworks())
    [executor] = cluster.tasks().values()
    assert executor["agent_id"] == cluster.agent(HOST)["agent_info"]["id"]
    assert amounts(executor) == {"cpus(spark)": 1, "mem(spark)": 896}


@pytest.mark.simulated
def test_the_recorded_traffic_replays(lab, cluster, agents):
    lab.proxy("""
        rules:
          - name: spark
            role: spark
            constraints: [appclass == spark]
            container: {containerizer: docker, image: "example/spark:3.5"}
        """)
    spark = lab.new_driver("sum")
    spark.acknowledging = False
    entries = [entry for line in RECORDING.read_text().splitlines() if "json" in (entry := json.loads(line))]
    live: dict[str, str] = {}  # this run's value for each id and uuid in the recording

    for entry in entries:
        recorded: Message = entry["json"]
        if entry["from"] == "framework":
            text = json.dumps(recorded).replace('"slave_id"', '"agent_id"')
            for old, new in live.items():
                text = text.replace(f'"{old}"', f'"{new}"')
            spark.post("mesos.scheduler.Call", sent := json.loads(text))
            if sent["type"] == "ACCEPT":
                command = sent["accept"]["operations"][0]["launch"]["task_infos"][0]["command"]
        elif "master_info" in recorded:
            live[recorded["framework_id"]["value"]] = spark.event("SUBSCRIBED")["framework_id"]["value"]
            assert cluster.roles("sum") == ["spark"]
        elif "offers" in recorded:
            [theirs] = recorded["offers"]
            ours = spark.offer(where=lambda offer: offer["id"]["value"] not in live.values())
            live[theirs["id"]["value"]] = ours["id"]["value"]
            live[theirs["slave_id"]["value"]] = ours["agent_id"]["value"]
            assert {resource["role"] for resource in ours["resources"]} == {"*"}
        else:
            update = recorded["update"]
            live[update["uuid"]] = spark.status("0", update["status"]["state"])["uuid"]

    assert_ran_on_sparks_reservation(cluster)
    assert spark.hosts_ever() == {HOST}
    [accept] = cluster.sim.calls("ACCEPT")
    [launched] = accept["operations"][0]["launch"]["task_infos"]
    assert launched["container"]["type"] == "DOCKER"
    assert launched["container"]["docker"]["image"] == "example/spark:3.5"
    in_sandbox = {"value": 'cd "$MESOS_SANDBOX" || exit; ' + command["value"]}
    assert launched["command"] == launched["command"] | command | in_sandbox
    assert len(cluster.sim.calls("ACKNOWLEDGE")) == 3


def start_spark(lab: Lab, before: list[str], program: str, *arguments: str) -> "subprocess.Popen[str]":
    """Only the master's address differs from a run without the proxy."""
    settings = {
        "spark.mesos.executor.home": SPARK_HOME,
        "spark.executor.memory": "512m",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
    }
    flags = [f"--conf={key}={value}" for key, value in settings.items()]
    process = subprocess.Popen(
        [*before, f"{SPARK_HOME}/bin/{program}", *flags, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        cwd=lab.folder,
        env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "LIBPROCESS_IP": "127.0.0.1"},
    )
    lab.cleanup.callback(kill_tree, process)
    return process


def run_spark(lab: Lab, before: list[str], program: str, *arguments: str, typed: str = "") -> str:
    process = start_spark(lab, before, program, "--conf=spark.cores.max=1", *arguments)
    output = process.communicate(typed, timeout=8 * PATIENCE)[0]
    assert process.returncode == 0, output[-4000:]
    return output


@pytest.mark.real
@needs_spark
def test_real_spark_finishes_a_job(lab, cluster, agents):
    proxy = lab.proxy("rules: [{name: spark, role: spark, constraints: [appclass == spark]}]")
    job = lab.folder / "job.py"
    job.write_text(
        "from pyspark import SparkContext\n"
        "with SparkContext(appName='sum') as context:\n"
        "    print('SUM', context.parallelize(range(1, 1001), 2).sum())\n"
    )
    assert "SUM 500500" in run_spark(lab, [], "spark-submit", f"--master=mesos://{proxy.address}", str(job))
    assert_ran_on_sparks_reservation(cluster)


@pytest.mark.real
@needs_spark
def test_real_spark_shell_under_run(lab, cluster, agents):
    flags = ["--master", cluster.address, "--constraint", "appclass == spark", "--role", "spark"]
    typed = 'println("SUM " + sc.parallelize(1 to 1000, 2).reduce(_ + _))\n:quit\n'
    assert "SUM 500500" in run_spark(lab, [PROXY_BIN, "run", *flags, "--"], "spark-shell", typed=typed)
    assert_ran_on_sparks_reservation(cluster)


@pytest.mark.real
@needs_spark
def test_real_spark_gets_exactly_its_limit_and_two_shells_of_one_principal_share_one(lab):
    """Spark authenticates whenever it has a principal."""
    cluster = lab.start_cluster(credentials={"kim": "secret"})
    cluster.add_agent(HOST, resources="cpus:8;mem:4096")
    (lab.folder / "secrets").write_text("kim secret\n")
    proxy = lab.proxy(
        "rules: [{name: people, limits: {per_framework: {cpus: 3}, per_principal: {cpus: 5}}}]",
        "credentials_file: ../secrets\nmaster: {framework_credentials_file: ../secrets}",
    )
    credential = "--conf=spark.mesos.principal=kim", "--conf=spark.mesos.secret=secret"

    def running():
        tasks = cluster.operate("GET_TASKS").get("tasks", [])  # not by id: each shell calls its first "0"
        return sorted(cpus([task]) for task in tasks if task["state"] == "TASK_RUNNING")

    for expected in ([3], [2, 3]):
        start_spark(lab, [], "spark-shell", f"--master=mesos://{proxy.address}", *credential)
        eventually(f"executors with {expected} CPUs", lambda: running() == expected, 8 * PATIENCE)
    proxy.await_metric("limited_frameworks", 2, rule="people")
    assert running() == [2, 3] and not any(proxy.series("refusals_total", rule="people"))


@pytest.mark.real
@needs_spark
def test_a_default_spark_shell_runs_under_the_example_baseline_on_an_agent_above_tasks_max(lab, cluster):
    cluster.add_agent(HOST, resources="cpus:24;mem:4096")
    proxy = lab.proxy(BASELINE)
    shell = start_spark(lab, [], "spark-shell", f"--master=mesos://{proxy.address}")
    typed = 'println("SUM " + sc.parallelize(1 to 1000, 2).reduce(_ + _))\n:quit\n'
    assert "SUM 500500" in shell.communicate(typed, timeout=8 * PATIENCE)[0]
    assert max(cpus([task]) for task in cluster.tasks().values()) == 16
    assert not any(proxy.series("refusals_total", rule="baseline"))


@pytest.mark.real
@needs_spark
def test_two_real_shells_end_up_with_half_of_a_limit_each_and_both_give_right_results(lab):
    cluster = lab.start_cluster(credentials={"kim": "secret", "lee": "secret"})
    cluster.add_agent(HOST, resources="cpus:8;mem:4096")
    (lab.folder / "secrets").write_text("kim secret\nlee secret\n")
    proxy = lab.proxy(
        "rules: [{name: people, limits: {total: {cpus: 4}, reclaim: {among: principal, after: 2s}}}]",
        "credentials_file: ../secrets\nmaster: {framework_credentials_file: ../secrets}",
    )

    def running():
        tasks = cluster.operate("GET_TASKS").get("tasks", [])
        return {t["framework_id"]["value"]: cpus([t]) for t in tasks if t["state"] == "TASK_RUNNING"}

    shells = []
    for principal, expected in ("kim", [4]), ("lee", [2, 2]):
        flags = f"--conf=spark.mesos.principal={principal}", "--conf=spark.mesos.secret=secret"
        shells.append(start_spark(lab, [], "spark-shell", f"--master=mesos://{proxy.address}", *flags))
        eventually(f"{expected} CPUs", lambda: list(running().values()) == expected, 8 * PATIENCE)
        # The first shell loses this cache with its executor.
        cached = lab.folder / f"cached-{principal}"
        print("val numbers = sc.parallelize(1 to 1000, 2).cache(); numbers.count;",
              f'new java.io.File("{cached}").createNewFile', file=shells[-1].stdin, flush=True)
        eventually("its first job", cached.exists, 8 * PATIENCE)
    assert list(running().values()) == [2, 2]
    typed = 'println("SUM " + numbers.reduce(_ + _))\n:quit\n'
    for shell in shells:
        assert "SUM 500500" in shell.communicate(typed, timeout=8 * PATIENCE)[0]
    assert proxy.metric("tasks_ended_total") == 1
