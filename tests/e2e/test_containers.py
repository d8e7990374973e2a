"""The policy chooses the containerizer. A container is converted whole, or its launch is refused."""

import pytest

from lab import Cluster, Framework, Lab, Message, tagged, task, task_group

VOLUME = {"container_path": "/data", "host_path": "/srv/data", "mode": "RO"}
MAPPING = {"host_port": 31000, "container_port": 80, "protocol": "tcp"}


def docker(image: str = "example/app", **fields: object) -> Message:
    return {"type": "DOCKER", "docker": {"image": image, **fields}}


def image(name: str = "example/app", **fields: object) -> Message:
    return {"type": "DOCKER", "docker": {"name": name}, **fields}


def mesos(name: str = "example/app", **fields: object) -> Message:
    return {"type": "MESOS", "mesos": {"image": image(name, **fields)}}


def governed(lab: Lab, container: str, **arguments: object) -> Framework:
    lab.cluster.add_agent("a1")
    lab.proxy(f"rules: [{{name: boxed, container: {{{container}}}}}]")
    return lab.framework(**{"user": "nobody", **arguments})


def launch(framework: Framework, name: str = "t", **fields: object) -> None:
    offer = framework.offer()
    framework.launch(offer, task(offer, name, "cpus:1;mem:64;ports:[31000-31000]") | fields)


def test_docker_becomes_mesos(lab: Lab, cluster: Cluster, encoding: str) -> None:
    framework = governed(lab, "containerizer: mesos, bridge_network: cni-bridge", encoding=encoding)
    parameters = [{"key": "label", "value": "app=web"}, {"key": "user", "value": "daemon"}]
    launch(
        framework,
        container=docker(
            network="BRIDGE", port_mappings=[MAPPING], force_pull_image=True, parameters=parameters
        )
        | {"volumes": [VOLUME]},
    )
    launched = cluster.task("t")
    container = launched["container"]
    assert container["type"] == "MESOS" and "docker" not in container
    assert container["mesos"]["image"] == image(cached=False)
    assert container["network_infos"] == [{"name": "cni-bridge", "port_mappings": [MAPPING]}]
    assert container["volumes"] == [VOLUME]
    assert launched["user"] == "daemon"
    assert lab.proxies[0].metric("rewrites_total", rule="boxed", kind="container") == 1


def test_mesos_becomes_docker(lab: Lab, cluster: Cluster, encoding: str) -> None:
    framework = governed(lab, "containerizer: docker", encoding=encoding)
    launch(framework, container=mesos(cached=False) | {"volumes": [VOLUME]})
    container = cluster.task("t")["container"]
    assert container["type"] == "DOCKER" and "mesos" not in container
    assert container["docker"]["image"] == "example/app" and container["docker"]["force_pull_image"]
    assert container["docker"]["network"] == "HOST" and container["volumes"] == [VOLUME]
    assert {"key": "user", "value": "nobody"} in container["docker"]["parameters"]


@pytest.mark.parametrize("given", [{}, {"container": {"type": "MESOS"}}], ids=["none", "as-spark-sends-it"])
def test_a_task_that_names_no_image_gets_the_rules(lab: Lab, cluster: Cluster, given: Message) -> None:
    launch(governed(lab, "containerizer: docker, image: example/base"), **given)
    assert cluster.task("t")["container"]["docker"]["image"] == "example/base"


@pytest.mark.parametrize(
    "rule, container, named",
    [
        ("containerizer: mesos", docker(privileged=True), "privileged"),
        ("containerizer: mesos", docker(parameters=[{"key": "shm-size", "value": "1g"}]), "shm-size"),
        ("containerizer: mesos", docker(network="BRIDGE"), "bridge_network"),
        ("containerizer: mesos", docker(network="NONE"), "network"),
        (
            "containerizer: docker",
            mesos() | {"rlimit_info": {"rlimits": [{"type": "RLMT_CORE"}]}},
            "rlimit_info",
        ),
        ("containerizer: docker", {"type": "MESOS"}, "image"),
        ('allowed_images: "example/*"', docker("other/app"), "other/app"),
        ('allowed_images: "example/*"', {"type": "MESOS"}, "image"),
        ('allowed_images: "example/*"', {"type": "MESOS", "docker": {"image": "example/app"}}, "image"),
        (
            'allowed_images: "example/*"',
            mesos() | {"volumes": [{"container_path": "/x", "mode": "RO", "image": image("other/tools")}]},
            "other/tools",
        ),
    ],
)
def test_a_refusal_names_the_rule_and_the_cause(
    lab: Lab, cluster: Cluster, rule: str, container: Message, named: str
) -> None:
    framework = governed(lab, rule)
    launch(framework, container=container)
    text = framework.refused("t")
    assert "boxed" in text and named in text
    framework.holds({"cpus": 8, "mem": 4096, "disk": 4096, "ports": 20})
    assert not cluster.tasks()
    assert lab.proxies[0].metric("refusals_total", rule="boxed", reason="container") == 1


def test_the_other_tasks_of_a_call_go_on(lab: Lab) -> None:
    framework = governed(lab, "containerizer: mesos")
    offer = framework.offer()
    framework.launch(offer, task(offer, "bad", container=docker(privileged=True)), task(offer, "good"))
    framework.refused("bad")
    framework.status("good")


def test_a_conversion_does_not_make_a_task_root(lab: Lab, cluster: Cluster) -> None:
    framework = governed(lab, "containerizer: mesos", user="root")
    launch(framework, "refused", container=docker())
    assert "root" in framework.refused("refused")
    lab.proxies[0].reload("rules: [{name: boxed, container: {containerizer: mesos, user: nobody}}]")
    launch(framework, container=docker())
    assert cluster.task("t")["user"] == "nobody"


def test_a_group_is_refused_whole(lab: Lab, cluster: Cluster) -> None:
    framework = governed(lab, 'allowed_images: "example/*"')
    offer = framework.offer()
    framework.accept(
        offer,
        task_group(
            offer,
            "e",
            task(offer, "fine", container=mesos()),
            task(offer, "bad", container=mesos("other/app")),
        ),
    )
    assert all("boxed" in framework.refused(name) for name in ("fine", "bad"))
    assert not cluster.tasks()


def test_a_group_cannot_be_put_under_docker(lab: Lab) -> None:
    framework = governed(lab, "containerizer: docker, image: example/base")
    offer = framework.offer()
    framework.accept(offer, task_group(offer, "e", task(offer, "t")))
    assert "boxed" in framework.refused("t")


def test_each_task_of_a_group_gets_the_image(lab: Lab, cluster: Cluster) -> None:
    framework = governed(lab, "containerizer: mesos, image: example/base")
    offer = framework.offer()
    framework.accept(offer, task_group(offer, "e", task(offer, "t")))
    assert cluster.task("t")["container"]["mesos"]["image"]["docker"]["name"] == "example/base"


@pytest.mark.simulated
def test_a_running_executor_stays_as_it_was_launched(lab: Lab, cluster: Cluster, encoding: str) -> None:
    framework = governed(lab, "containerizer: mesos", encoding=encoding)
    executor = {"executor_id": {"value": "e"}, "command": {"value": "./executor"}, "container": docker()}

    def run(name: str) -> Message:
        offer = framework.offer()
        framework.accept(offer, tagged("LAUNCH", {"task_infos": [task(offer, name, executor=executor)]}))
        framework.status(name)
        return dict(cluster.sim.task_info(name)["executor"]["container"])

    first = run("first")
    assert first["type"] == "MESOS"
    lab.proxies[0].reload("rules: [{name: boxed, container: {containerizer: docker}}]")
    assert run("second") == first


@pytest.mark.simulated
def test_an_argument_list_keeps_its_meaning_under_docker(lab: Lab, cluster: Cluster) -> None:
    framework = governed(lab, "containerizer: docker")
    launch(
        framework,
        container=mesos(),
        command={"shell": False, "value": "/bin/app", "arguments": ["app", "-v"]},
    )
    cluster.task("t")
    [call] = cluster.sim.calls("ACCEPT")
    [launched] = call["operations"][0]["launch"]["task_infos"]
    assert launched["command"] == {"shell": False, "arguments": ["-v"]}
    assert {"key": "entrypoint", "value": "/bin/app"} in launched["container"]["docker"]["parameters"]


@pytest.mark.parametrize("key", ["label\0", "\0"])
def test_a_nul_in_a_docker_parameter_is_refused(lab: Lab, encoding: str, key: str) -> None:
    framework = governed(lab, "allowed_images: [example/app]", encoding=encoding)
    launch(framework, container=docker(parameters=[{"key": key, "value": ""}]),
           command={"shell": False, "arguments": ["other/image"]})
    assert "NUL" in framework.refused("t")


def test_a_wildcard_reaches_no_other_registry(lab: Lab) -> None:
    framework = governed(lab, 'allowed_images: ["nginx*"]')
    launch(framework, container=docker("nginx.other.example/app"))
    assert "nginx.other.example/app" in framework.refused("t")


@pytest.mark.since("1.8", "Task.health_check")
def test_a_command_check_that_would_become_root_needs_the_rules_consent(lab: Lab, cluster: Cluster) -> None:
    framework = governed(lab, "containerizer: mesos")
    check = {"type": "COMMAND", "command": {"shell": False, "value": "ready", "arguments": ["-q"]}}
    launch(framework, "refused", container=docker(), health_check=check)
    assert "allow_root_checks" in framework.refused("refused")
    lab.proxies[0].reload(
        "rules: [{name: boxed, container: {containerizer: mesos, allow_root_checks: true}}]"
    )
    launch(framework, container=docker(), health_check=check)
    assert cluster.task("t")["health_check"]["command"]["arguments"] == ["ready", "-q"]


def test_a_command_user_that_docker_ignored_makes_no_task_root(lab: Lab) -> None:
    framework = governed(lab, "containerizer: mesos")
    launch(framework, container=docker(), command={"value": "true", "user": "root"})
    assert "command.user" in framework.refused("t")


def test_a_login_that_only_docker_uses_is_logged_for_its_task(lab: Lab) -> None:
    framework = governed(lab, "containerizer: mesos")
    launch(framework, "app-417", container=docker(parameters=[{"key": "env", "value": "A=1"}]),
           command={"value": "true", "uris": [{"value": "file:///etc/docker.tar.gz"}]})
    lab.proxies[0].logged("docker.tar.gz")
    assert any("app-417" in line for line in lab.proxies[0].log().splitlines() if "docker.tar.gz" in line)
