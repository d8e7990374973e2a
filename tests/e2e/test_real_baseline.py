"""What real frameworks launch under the example baseline, on a real agent that runs as root: it fetches its
URIs, writes its sandbox and volumes and passes its checks, or it is refused with the cure."""

import functools
import json
import os
import pwd
import shutil
import socket
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from e2e.test_baseline import BASELINE
from e2e.test_spark import SPARK_HOME, needs_spark, run_spark
from lab import Lab, Message, eventually, labels, reserved, tagged, task, task_group, volume
from lab.jvm import ended, in_time, running
from lab.marathon import Marathon, app, needs_marathon
from lab.root_agent import IMAGE, RootAgent
from lab.singularity import AGENT_PORT, Singularity, executor_command, needs_singularity

pytestmark = pytest.mark.real

HOST = "127.0.0.6"
PROOF = "fetched 65534\n"  # the note, and the uid of nobody


def proves(*folders: str) -> str:
    """A command that writes `PROOF` to its sandbox, once it has written to each of these folders."""
    writes = "".join(f"echo > {folder}/file && " for folder in folders)
    return writes + 'echo "$(cat note) $(id -u)" > "$MESOS_SANDBOX/proof"'


class Site:
    """The agent, the proxy, and a web server with the file `note`."""

    def __init__(self, lab: Lab) -> None:
        self.cluster = lab.start_cluster(allocation_interval=0.5)
        self.agent = RootAgent(lab, HOST)
        lab.cleanup.callback(self._show_errors)
        self.baseline = BASELINE.replace("/data/*", f"{self.agent.data}/*")
        self.proxy = lab.proxy(self.baseline)
        (lab.folder / "note").write_text("fetched")
        handler = functools.partial(SimpleHTTPRequestHandler, directory=lab.folder)
        server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        lab.cleanup.callback(server.server_close)
        lab.cleanup.callback(server.shutdown)
        self.port = server.server_port
        self.note = f"http://127.0.0.1:{self.port}/note"

    def _show_errors(self) -> None:
        for file in self.agent.data.parent.glob("work/slaves/**/runs/*-*/**/stderr"):
            print(f"{file}:\n{file.read_text(errors='replace')[-2000:]}")

    def proof(self, executor: str, pattern: str = "proof") -> str:
        sandbox = self.agent.sandbox(executor)
        return in_time(f"{executor} to write", lambda: "".join(f.read_text() for f in sandbox.glob(pattern)))

    def assert_no_harm(self) -> None:
        assert not ended(self.cluster) and not any(self.proxy.series("refusals_total", rule="baseline"))


@pytest.fixture
def site(lab: Lab, monkeypatch) -> Site:
    monkeypatch.setattr(tempfile, "tempdir", "/var/tmp")  # the SDK's /tmp would cover the agent's folder
    return Site(lab)


@pytest.fixture
def marathon(lab, site, zookeeper, path, user) -> Marathon:
    store = f"zk://127.0.0.1:{zookeeper.port}{path}"
    return Marathon(lab, store, "--mesos_role", "services", "--mesos_user", user).start(site.proxy.address)


def marathon_apps(site: Site) -> list[Message]:
    often = {"intervalSeconds": 1, "delaySeconds": 0, "timeoutSeconds": 60}
    by_http = {"healthChecks": [often | {"protocol": "MESOS_HTTP", "port": site.port, "path": "/note"}]}
    by_command = {"healthChecks": [often | {"protocol": "COMMAND", "command": {"value": "test -f proof"}}]}
    disk = {"containerPath": "disk", "mode": "RW", "persistent": {"size": 16}}
    shared = {"containerPath": str(site.agent.data), "hostPath": str(site.agent.data), "mode": "RW"}
    common = {
        "cmd": proves("disk", str(site.agent.data)) + " && exec sleep 1000",
        "fetch": [{"uri": site.note}],
        "unreachableStrategy": "disabled",
    }
    mesos = {"type": "MESOS", "volumes": [disk, shared]}
    docker = {"type": "DOCKER", "volumes": [disk, shared], "docker": {"image": IMAGE}}
    no_uris = {"cmd": f"echo fetched > note && {common['cmd']}", "fetch": []}
    return [
        app("/plain", container=mesos, **common, **by_command),
        app("/image", container=docker | mesos, **common, **by_http),
        app("/docker", container=docker, env={"LD_LIBRARY_PATH": "/app/lib"}, **common, **by_http),
        app("/bare", container=docker, **common | no_uris, **by_http),
    ]


def marathon_pod(site: Site) -> Message:
    member = {
        "resources": {"cpus": 0.2, "mem": 32},
        "exec": {"command": {"shell": proves("disk", "shared") + " && exec sleep 1000"}},
        "artifacts": [{"uri": site.note}],
        "volumeMounts": [{"name": name, "mountPath": name} for name in ("disk", "shared")],
        "healthCheck": {
            "exec": {"command": {"shell": "test -f proof"}},
            **{"intervalSeconds": 10, "delaySeconds": 0, "timeoutSeconds": 9},
        },
    }
    in_image = {"name": "image", "image": {"kind": "DOCKER", "id": IMAGE}}
    return {
        "id": "/pair",
        "containers": [member | {"name": "plain"}, member | in_image],
        "volumes": [{"name": "disk", "persistent": {"size": 16}}, {"name": "shared"}],
        "scheduling": {"unreachableStrategy": "disabled"},
    }


@needs_marathon
@pytest.mark.parametrize("user", ["root", "nobody"])
def test_marathons_apps_and_pods(site: Site, marathon: Marathon, user: str) -> None:
    apps = marathon_apps(site)
    marathon.deploy(*apps)  # a deployment ends once its tasks are healthy
    for one in apps:
        [name] = marathon.task_ids(one["id"])
        assert site.proof(name) == PROOF
    site.assert_no_harm()

    if user == "nobody":
        marathon.deploy(marathon_pod(site))
        assert site.proof("instance-pair*", "containers/*/proof") == 2 * PROOF
        site.assert_no_harm()
    else:
        marathon.submit(marathon_pod(site))
        in_time("the pod's refusal", lambda: "--mesos_user=nobody" in marathon.log())
        assert not running(site.cluster, "pair")

    # Mesos would run this check as root.
    marathon.submit(apps[1] | {"id": "/checked", "healthChecks": apps[0]["healthChecks"]})
    assert "allow_root_checks: true" in marathon.await_failure("/checked")["message"]


@pytest.fixture
def singularity(lab, site, zookeeper, path) -> Singularity:
    lab.cleanup.enter_context(socket.socket()).bind((HOST, AGENT_PORT))  # so that it asks no other agent
    return Singularity(lab, zookeeper.port, path.split("/")[1], site.proxy.address).start()


SERVES = "exec /usr/bin/python3 -m http.server --bind $TASK_HOST $PORT"
NOTE_IS_SERVED = {"uri": "/note", "intervalSeconds": 1, "startupTimeoutSeconds": 300}


@needs_singularity
def test_singularitys_services(site: Site, singularity: Singularity) -> None:
    data = str(site.agent.data)
    mounts = {"volumes": [{"containerPath": data, "hostPath": data, "mode": "RW"}]}
    containers = {"plain": {"type": "MESOS"}, "docker": {"type": "DOCKER", "docker": {"image": IMAGE}}}
    for name, container in containers.items():
        singularity.deploy(  # a deploy ends once its task is healthy
            name,
            command=f"{proves(data)} && {SERVES}",
            shell=True,
            uris=[{"uri": site.note}],
            containerInfo=container | mounts,
            healthcheck=NOTE_IS_SERVED,
        )
        assert site.proof(f"{name}-*") == PROOF
    site.assert_no_harm()


@needs_singularity
@pytest.mark.skipif(
    not shutil.which("sudo") or "MESOS_NATIVE_JAVA_LIBRARY" not in os.environ,
    reason="needs sudo and MESOS_NATIVE_JAVA_LIBRARY",
)
def test_singularitys_own_executor_by_both_recipes_of_the_manual(site, singularity):
    def run_as(user: str) -> str:
        artifact = {"name": "note", "filename": "note", "url": site.note}
        singularity.deploy(
            user,
            customExecutorCmd=executor_command(site.agent.data),
            customExecutorId=user,
            executorData={"cmd": f"sh -c 'cd .. && {proves()} && {SERVES}'", "user": user,
                          "externalArtifacts": [artifact]},
            healthcheck=NOTE_IS_SERVED,
        )
        return site.proof(user)

    assert run_as("nobody") == PROOF
    site.proxy.reload(site.baseline.replace("except:\n", "except:\n      - {principal: singularity}\n"))
    assert run_as("daemon") == f"fetched {pwd.getpwnam('daemon').pw_uid}\n"
    site.assert_no_harm()


@needs_spark
def test_spark_with_an_image_under_the_mesos_containerizer(lab: Lab, site: Site) -> None:
    """The image is too small for Spark, and borrows the host's programs."""
    borrowed = ["/usr", "/bin", "/lib", "/etc", SPARK_HOME]
    allowed = ", ".join(json.dumps(f"{folder}:ro") for folder in borrowed)
    site.proxy.reload(site.baseline.replace('"/etc/localtime:ro"', allowed))
    mounts = [f"{folder}:{folder}:ro" for folder in borrowed] + [f"{site.agent.data}:/data:rw"]
    settings = {
        "containerizer": "mesos",
        "executor.docker.image": IMAGE,
        "executor.docker.volumes": ",".join(mounts),
        "uris": site.note,
    }
    job = lab.folder / "job.py"
    job.write_text("import os, pyspark\n"
                   "with pyspark.SparkContext() as spark:\n"
                   f"    spark.parallelize([{proves('/data')!r}], 1).foreach(os.system)\n")
    flags = [f"--conf=spark.mesos.{key}={value}" for key, value in settings.items()]
    run_spark(lab, [], "spark-submit", f"--master=mesos://{site.proxy.address}", *flags, str(job))
    assert site.proof("0") == PROOF


def launch_as_the_sdk(lab: Lab, site: Site, user: str, image: Message):
    """The DC/OS SDK reserves each resource, creates the volumes and launches a pod in one ACCEPT. The pod's
    volume is on the executor. Each task names its user, and has a /tmp of its own."""
    service = lab.framework(
        "db", user=user, role="db-role", principal="db", checkpoint=True,
        capabilities=["PARTITION_AWARE", "RESERVATION_REFINEMENT"],
    )
    sizes = ["cpus:0.1", "mem:32", "disk:256", "disk:16", "cpus:0.5", "mem:64", "disk:17"]
    claims = [reserved(size, "db-role", "db", resource_id=size)[0] for size in sizes]
    pods_disk, tasks_disk = volume(claims[3], "pod", "db"), volume(claims[6], "task", "db")
    tasks_disk["disk"]["volume"]["container_path"] = "own"

    container = {
        "type": "MESOS",
        "linux_info": {"share_cgroups": False},
        "rlimit_info": {"rlimits": [{"type": "RLMT_NOFILE", "soft": 1024, "hard": 1024}]},
    }
    in_parent = {"type": "SANDBOX_PATH", "sandbox_path": {"type": "PARENT", "path": "data"}}
    volumes = [{"container_path": "/tmp", "host_path": "tmp", "mode": "RW"},
               {"container_path": "data", "source": in_parent, "mode": "RW"}]
    variables = {"POD_INSTANCE_INDEX": "0", "FRAMEWORK_NAME": "db", "node-0-server": "true"}
    environment = {"variables": [{"name": name, "value": value} for name, value in variables.items()]}
    ready = {"value": "test -f proof -a -f config-templates/yaml", "environment": environment}
    often = {"type": "COMMAND", "delay_seconds": 0, "interval_seconds": 0.5}
    template = {"value": site.note, "output_file": "config-templates/yaml", "extract": False}

    offer = service.offer()
    server = task(
        offer, "server", [*claims[4:6], tasks_disk],
        container=container | image | {"volumes": volumes,
                                       "linux_info": {"share_cgroups": False, "share_pid_namespace": False}},
        labels=labels(task_type="node", index="0"),
        health_check=often | {"command": ready},
        check=often | {"command": {"command": ready}},
        kill_policy={"grace_period": {"nanoseconds": 0}},
    )
    server["command"] = {"value": proves("/tmp", "data", "own") + " && exec sleep 1000", "user": user,
                         "uris": [{"value": site.note}, template], "environment": environment}
    pod = task_group(offer, "node", server, needs=[*claims[:3], pods_disk])
    pod["launch_group"]["executor"] |= {"container": container, "labels": labels(DCOS_SPACE="/db")}
    service.accept(offer, *(tagged("RESERVE", {"resources": [claim]}) for claim in claims),
                   *(tagged("CREATE", {"volumes": [disk]}) for disk in (pods_disk, tasks_disk)), pod)
    return service


WITH_AND_WITHOUT_IMAGE = pytest.mark.parametrize(
    "image", [{}, {"mesos": {"image": {"type": "DOCKER", "docker": {"name": IMAGE}}}}], ids=["plain", "image"]
)


@WITH_AND_WITHOUT_IMAGE
def test_a_pod_of_the_dcos_sdk_runs_as_nobody(lab: Lab, site: Site, image: Message) -> None:
    service = launch_as_the_sdk(lab, site, "nobody", image)

    def is_ready() -> bool:
        last = service.statuses("server")[-1]
        assert last["state"] == "TASK_RUNNING", last
        return last.get("healthy") and last["check_status"]["command"].get("exit_code") == 0

    service.status("server")
    eventually("both checks to pass", is_ready)
    assert site.proof("node", "containers/*/proof") == PROOF
    site.assert_no_harm()


@WITH_AND_WITHOUT_IMAGE
def test_a_pod_of_the_dcos_sdk_as_root_is_refused_with_the_cure(lab: Lab, site: Site, image: Message) -> None:
    service = launch_as_the_sdk(lab, site, "root", image)
    assert "run the framework as the tasks' user" in service.refused("server")
    # The SDK has stored these already, and launches again only on an offer that has them all.
    service.offer(where=lambda offer: sum("reservations" in r for r in offer["resources"]) == 7)
