"""A live framework moves from the master to the proxy and back."""

import pytest

from lab import Cluster, Framework, Lab, amounts, reserved, tagged, task, task_group, volume
from lab.scheduler import LONG


def move(framework: Framework, port: int) -> None:
    framework.port = port
    framework.subscribe()


@pytest.mark.parametrize("capabilities", [[], ["RESERVATION_REFINEMENT"]], ids=["old-format", "refined"])
def test_tasks_executors_and_volumes_come_along(
    lab: Lab, cluster: Cluster, encoding: str, capabilities: list[str]
) -> None:
    cluster.add_agent("a1", "rack:r1", "cpus:4;cpus(eng):1;mem:1024;disk:1024")
    proxy = lab.proxy("rules: [{name: stores, constraints: [rack == r1], container: {containerizer: mesos}}]")
    framework = lab.framework(
        port=cluster.port,
        encoding=encoding,
        roles=["eng/db"],
        capabilities=capabilities,
        failover_timeout=LONG,
    )
    [disk] = reserved("disk:64", "eng/db", old_format=not capabilities, app="pg")
    data = volume(disk, "v1")
    framework.accept(
        framework.offer(), tagged("RESERVE", {"resources": [disk]}), tagged("CREATE", {"volumes": [data]})
    )

    def run_on_the_executor(name: str) -> None:
        offered = data | {"allocation_info": {"role": "eng/db"}}
        offer = framework.offer(where=lambda offer: offered in offer["resources"])
        framework.accept(offer, task_group(offer, "e", task(offer, name)))
        framework.status(name)

    run_on_the_executor("before")
    move(framework, proxy.port)
    run_on_the_executor("behind")
    framework.kill("before")
    move(framework, cluster.port)
    proxy.await_metric("frameworks", 0)
    proxy.stop()
    run_on_the_executor("after")
    assert {name: entry["state"] for name, entry in cluster.tasks().items()} == {
        "before": "TASK_KILLED",
        "behind": "TASK_RUNNING",
        "after": "TASK_RUNNING",
    }
    assert cluster.framework("demo")["framework_info"]["failover_timeout"] == LONG


def test_a_task_keeps_the_role_that_it_was_launched_in(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1", resources="cpus:4;cpus(spark):1;mem:1024")
    proxy = lab.proxy("rules: [{name: jobs, role: spark}]")
    framework = lab.framework(port=cluster.port, failover_timeout=LONG)
    framework.run("before", "cpus:1;mem:32")
    move(framework, proxy.port)
    framework.run("behind", "cpus:1;mem:32")
    move(framework, cluster.port)
    assert cluster.roles("demo") == ["*"]
    assert amounts(cluster.task("before", "TASK_RUNNING")) == {"cpus": 1, "mem": 32}
    assert amounts(cluster.task("behind", "TASK_RUNNING")) == {"cpus(spark)": 1, "mem": 32}
    framework.kill("behind")


def test_the_proxy_lets_go_of_a_framework_that_returned_to_the_master(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a1")
    proxy = lab.proxy()
    behind = lab.framework()
    behind.run("t")
    direct = lab.framework(port=cluster.port, id=behind.id)
    assert "failed over" in behind.event("ERROR")["message"]
    proxy.await_metric("frameworks", 0)
    proxy.restart()
    direct.run("u")
    assert not direct.seen("ERROR") and cluster.task("t")["state"] == "TASK_RUNNING"
