"""Ordinary frameworks run under deploy/examples/baseline.yaml with no refusal."""

import json
import os
import subprocess

import pytest

from lab import MESOS_BIN, PATIENCE, Cluster, Lab, Message, Proxy, amounts, labels, reserved, tagged, task
from lab import task_group, volume
from lab.driver import Driver
from lab.proxy import ROOT

BASELINE = (ROOT / "deploy/examples/baseline.yaml").read_text().replace("version: 1\n", "")


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    cluster.add_agent("large", resources="cpus:64;mem:262144;disk:1024;ports:[31000-31009]")
    return lab.proxy(BASELINE)


@pytest.fixture
def marathon(lab: Lab, proxy: Proxy) -> Driver:
    return lab.driver("marathon", user="root", principal="marathon", roles=["services"], checkpoint=True,
                      capabilities=["PARTITION_AWARE", "REGION_AWARE"])


def scalars(**sizes: float) -> list[Message]:
    return [{"name": name, "type": "SCALAR", "scalar": {"value": size}} for name, size in sizes.items()]


@pytest.mark.real
@pytest.mark.parametrize("group", [False, True], ids=["task", "group"])
def test_mesos_execute(cluster: Cluster, proxy: Proxy, group: bool) -> None:
    members = [{"name": name, "task_id": {"value": name}, "agent_id": {"value": ""},
                "command": {"value": "true"}, "resources": scalars(cpus=1, mem=32)} for name in "ab"]
    what = [f"--task_group={json.dumps({'tasks': members})}"] if group else ["--name=a", "--command=true"]
    subprocess.run([f"{MESOS_BIN}/mesos-execute", f"--master={proxy.address}", *what], check=True,
                   timeout=PATIENCE, env=os.environ | {"LIBPROCESS_IP": "127.0.0.1"},
                   user="nobody" if group and os.getuid() == 0 else None)  # root's group would be refused
    assert [entry["state"] for entry in cluster.tasks().values()] == ["TASK_FINISHED"] * (2 if group else 1)


def test_spark_takes_all_of_an_offer_on_an_agent_above_the_most_for_a_task(lab, cluster, proxy):
    spark = lab.driver("Spark shell", user="root")
    offer = spark.offer()
    needs = f"cpus:{amounts(offer)['cpus']};mem:1408"
    spark.launch(offer, task(offer, "0", needs, container={"type": "MESOS"}))
    spark.status("0")
    assert (amounts(cluster.task("0"))["cpus"], cluster.task("0")["user"]) == (16, "nobody")


@pytest.mark.simulated
def test_a_docker_app_of_marathon(cluster: Cluster, marathon: Driver) -> None:
    label = {"key": "label", "value": "MESOS_TASK_ID=web.1"}
    docker = {"image": "nginx:1.25", "network": "BRIDGE", "privileged": False, "parameters": [label],
              "port_mappings": [{"host_port": 31000, "container_port": 80, "protocol": "tcp"}]}
    mount = {"host_path": "/data/web", "container_path": "/srv", "mode": "RW"}
    marathon.run("web.1", "cpus:1;mem:64;ports:[31000-31000]",
                 kill_policy={"grace_period": {"nanoseconds": 1}},
                 container={"type": "DOCKER", "docker": docker, "volumes": [mount]},
                 health_check={"type": "COMMAND", "command": {"value": "curl -f localhost"}})
    launched = cluster.sim.task_info("web.1")["container"]["docker"]
    assert launched["image"] == "registry.example.com/hub/library/nginx:1.25"
    assert launched["parameters"] == [label, {"key": "user", "value": "nobody"}]


@pytest.mark.parametrize("user", ["nobody", "root"])
def test_a_pod_of_marathon_runs_unless_its_sandbox_is_roots(lab, cluster, proxy, user):
    marathon = lab.driver("marathon", user=user, roles=["services"])
    shared = {"container_path": "shared", "mode": "RW",
              "source": {"type": "SANDBOX_PATH",
                         "sandbox_path": {"type": "PARENT", "path": "volumes/shared"}}}
    container: Message = {"type": "MESOS", "volumes": [shared], "linux_info": {"share_pid_namespace": True}}
    if not lab.real:  # the lab's agents pull no images
        container["mesos"] = {"image": {"type": "DOCKER", "docker": {"name": "nginx"}}}
    check = {"type": "COMMAND", "command": {"value": "true"}}
    offer = marathon.offer()
    members = [task(offer, name, container=container, health_check=check) for name in ("pod.a", "pod.b")]
    pod = task_group(offer, "instance-pod", *members)
    pod["launch_group"]["executor"] |= {"labels": labels(owner="web"), "container": {"type": "MESOS"}}
    marathon.accept(offer, pod)
    if user == "root":
        assert "--mesos_user=nobody" in marathon.refused("pod.a", "TASK_FAILED")
        return
    marathon.status("pod.a")
    marathon.status("pod.b")
    assert "user" not in cluster.executors()["instance-pod"].get("command", {})
    assert not any(lab.proxies[0].series("audit_findings_total", rule="owners"))


def test_a_resident_task_of_marathon(cluster: Cluster, marathon: Driver) -> None:
    claim = reserved("cpus:1;mem:64;disk:32", "services", "marathon", old_format=True, marathon_task_id="db")
    data = volume(claim[2], "db#data#1", "marathon")
    marathon.accept(marathon.offer(), tagged("RESERVE", {"resources": claim}),
                    tagged("CREATE", {"volumes": [data]}))
    offer = marathon.offer(where=lambda offer: any("disk" in resource for resource in offer["resources"]))
    marathon.launch(offer, task(offer, "db.1", [*claim[:2], data], container={"type": "MESOS"}))
    marathon.status("db.1")
    assert cluster.task("db.1")["user"] == "nobody"
