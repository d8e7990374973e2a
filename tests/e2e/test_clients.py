"""Clients that were not written for the proxy run a task through it."""

import os
import subprocess

import pytest

from lab import MESOS_BIN, PATIENCE, Cluster, Lab, Proxy, amounts
from lab.clients import CLIENTS, build_go

POLICY = "rules: [{name: jobs, role: spark, constraints: [appclass == spark]}]"


def add_agents(cluster: Cluster) -> None:
    cluster.add_agent("web", "appclass:web")
    cluster.add_agent("spark", "appclass:spark;site:Zürich", "cpus:6;cpus(spark):2;mem:1024")


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    add_agents(cluster)
    return lab.proxy(POLICY)


def assert_governed(lab: Lab, *command: object) -> None:
    """The command runs one task of 3 CPUs and 64 MB to its end."""
    subprocess.run(
        list(map(str, command)),
        cwd=lab.folder,
        check=True,
        timeout=PATIENCE,
        env=os.environ | {"LIBPROCESS_IP": "127.0.0.1"},
    )
    [task] = lab.cluster.tasks().values()
    assert task["state"] == "TASK_FINISHED"
    assert task["agent_id"] == lab.cluster.agent("spark")["agent_info"]["id"]
    assert amounts(task) == {"cpus(spark)": 2, "cpus": 1, "mem": 64}


def test_mesos_go(lab: Lab, proxy: Proxy) -> None:
    assert_governed(lab, build_go(CLIENTS / "go-v1", lab.folder), proxy.address)


def test_mesos_go_v0_driver(lab: Lab, proxy: Proxy) -> None:
    assert_governed(lab, build_go(CLIENTS / "go-v0", lab.folder), proxy.address)


def test_mesos_go_v0_driver_authenticates(lab: Lab) -> None:
    add_agents(lab.start_cluster(credentials={"alice": "right"}))
    (lab.folder / "credentials").write_text("alice right\n")
    proxy = lab.proxy(POLICY, f"credentials_file: {lab.folder}/credentials")
    assert_governed(lab, build_go(CLIENTS / "go-v0", lab.folder), proxy.address, "alice", "right")


def test_npm_mesos_framework(lab: Lab, proxy: Proxy) -> None:
    assert_governed(lab, "node", CLIENTS / "node-v1.js", proxy.address)


@pytest.mark.real
@pytest.mark.parametrize("content_type", ["protobuf", "json"])
def test_mesos_execute(lab: Lab, proxy: Proxy, content_type: str) -> None:
    assert_governed(
        lab,
        f"{MESOS_BIN}/mesos-execute",
        f"--master={proxy.address}",
        "--name=client",
        "--command=true",
        "--resources=cpus:3;mem:64",
        f"--content_type={content_type}",
    )
