"""Real Singularity and Flink on a real master, where SINGULARITY_HOME or FLINK_HOME is set."""

import os
import socket

import pytest

from lab import PATIENCE, Cluster, Lab, Proxy, amounts, eventually
from lab.flink import FLINK_HOME, Flink
from lab.jvm import ended, host_of, in_time, running
from lab.singularity import AGENT_PORT, Singularity, needs_singularity

pytestmark = pytest.mark.real

RULE = """
rules:
  - name: jobs
    role: batch
    constraints: [appclass == batch]
    limits: {per_framework: {cpus: 2}}
"""
WEB, BATCH = "127.0.0.2", "127.0.0.3"


@pytest.fixture
def cluster(lab: Lab) -> Cluster:
    cluster = lab.start_cluster(outages=True, allocation_interval=0.5)
    cluster.add_agent(WEB, "appclass:web;disks:fast")
    resources = "cpus:4;cpus(batch):4;mem:8192;disk:4096;ports:[31000-31019]"
    cluster.add_agent(BATCH, "appclass:batch;disks:fast", resources)
    return cluster


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    return lab.proxy(RULE)


def await_tasks(cluster: Cluster, count: int) -> set[str]:
    """Waits until just so many run, each on the rule's agent and in its role. None may have ended."""
    in_time(f"{count} tasks", lambda: len(running(cluster)) == count)
    tasks = running(cluster)
    assert {(host_of(cluster, task), amounts(task).get("cpus(batch)")) for task in tasks} == {(BATCH, 1)}
    assert not ended(cluster)
    return {task["task_id"]["value"] for task in tasks}


def await_limit(cluster: Cluster, proxy: Proxy) -> set[str]:
    await_tasks(cluster, 2)
    proxy.await_metric("limited_frameworks", 1, rule="jobs")
    cluster.allocation_round()
    assert len(cluster.tasks()) == 2
    return await_tasks(cluster, 2)


@needs_singularity
def test_singularity_runs_a_worker_up_to_its_limit_and_across_restarts(lab, cluster, proxy, zookeeper):
    for host in (WEB, BATCH):  # so that its requests reach nobody else's agent
        lab.cleanup.enter_context(socket.socket()).bind((host, AGENT_PORT))
    singularity = Singularity(lab, zookeeper.port, "singularity", proxy.address).start()
    singularity.deploy("worker", command="sleep 1000")
    singularity.scale("worker", 3)
    before = await_limit(cluster, proxy)
    assert cluster.roles("Singularity") == ["batch"]

    for outage in (cluster.fail_over, proxy.restart, lambda: proxy.restart(kill=True)):
        count = singularity.subscriptions()
        outage()
        eventually("its new subscription", lambda: singularity.subscriptions() > count, 4 * PATIENCE)
    assert "haven't received a Mesos heartbeat" not in singularity.log(), "it missed the end of a stream"
    proxy.reload(RULE.replace("cpus: 2", "cpus: 3"))
    after = await_tasks(cluster, 3)
    assert before < after

    singularity.kill()
    singularity.start()
    assert singularity.task_ids() == after
    singularity.scale("worker", 1)
    in_time("two tasks' end", lambda: len(running(cluster)) == len(singularity.task_ids()) == 1)
    assert not any(proxy.series("refusals_total", rule="jobs"))


@pytest.mark.skipif(
    not FLINK_HOME or "MESOS_NATIVE_JAVA_LIBRARY" not in os.environ,
    reason="needs FLINK_HOME and MESOS_NATIVE_JAVA_LIBRARY",
)
def test_flink_waits_at_its_limit_and_finishes_its_job_across_restarts(lab, cluster, proxy):
    # Flink keeps an offer that it cannot use for two minutes, and one such offer fills the limit.
    for host in ("127.0.0.4", "127.0.0.5"):
        cluster.add_agent(host, "appclass:batch;disks:slow")
    flink = Flink(lab, proxy.address, "disks:fast").start()
    job = flink.submit(parallelism=3, until=lab.folder / "finish")
    before = await_limit(cluster, proxy)
    assert cluster.roles("Flink") == ["batch"]

    proxy.restart(kill=True)
    proxy.reload(RULE.replace("cpus: 2", "cpus: 3"))
    assert before < await_tasks(cluster, 3)
    flink.await_job(job, "RUNNING")

    proxy.restart()
    (lab.folder / "finish").touch()
    flink.await_job(job, "FINISHED")
    in_time("Flink to end its idle TaskManagers", lambda: len(ended(cluster)) == 3)
    assert not any(proxy.series("refusals_total", rule="jobs"))
