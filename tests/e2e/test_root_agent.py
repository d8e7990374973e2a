"""What a launch does on a real agent that runs as root: first with no guard, and then under the baseline."""

import json
import socket
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Callable

import pytest

from e2e.test_baseline import BASELINE
from e2e.test_spark import HOST, needs_spark, run_spark
from lab import MESOS_BIN, PATIENCE, Lab, Message, eventually, task, task_group
from lab.proxy import policy_file, run_command
from lab.root_agent import IMAGE, NETWORK, RootAgent, write_script
from sim.state import TERMINAL

pytestmark = pytest.mark.real

SECRET = "only-root-may-read-this-" * 4  # too long for a host name
NOBODY = "65534"


def in_image(**more: object) -> Message:
    return {"type": "MESOS", "mesos": {"image": {"type": "DOCKER", "docker": {"name": IMAGE}}}, **more}


def in_docker(*parameters: str) -> Message:
    pairs = [dict(zip(("key", "value"), parameter.split("=", 1))) for parameter in parameters]
    return {"type": "DOCKER", "docker": {"image": IMAGE, "parameters": pairs}}


def command(value: str, uris: list[Message] = [], **variables: str) -> Message:
    environment = {"variables": [{"name": name, "value": text} for name, text in variables.items()]}
    return {"value": value, "uris": uris, "environment": environment}


def mounted(host_path: object, container_path: str) -> Message:
    return {"host_path": str(host_path), "container_path": container_path, "mode": "RW"}


def checked(kind: str, **how: object) -> Message:
    return {"type": kind.upper(), kind: how, "delay_seconds": 0, "interval_seconds": 0.2}


class Site:
    """A framework behind a proxy that has no guard until `guard` is called."""

    def __init__(self, lab: Lab, user: str = "root", **agent: str) -> None:
        self.lab, self.agent, self.proxy = lab, RootAgent(lab, **agent), lab.proxy()
        self.job = lab.framework("job", user=user)
        self.baseline = BASELINE.replace("/data/*", f"{self.agent.data}/*")
        self.secret, self.written = self.agent.roots_own / "secret", self.agent.roots_own / "written"
        self.secret.write_text(SECRET)

    def guard(self, more: str = "") -> None:
        self.written.unlink(missing_ok=True)
        self.proxy.reload(self.baseline + more)

    def start(self, name: str, runs: Message, **fields: object) -> None:
        offer = self.job.offer(where=lambda offer: len(offer["resources"]) == 4)
        self.job.launch(offer, task(offer, name, **fields) | {"command": runs})

    def start_pod(self, name: str, runs: Message, executor: Message = {}, **fields: object) -> None:
        offer = self.job.offer(where=lambda offer: len(offer["resources"]) == 4)
        pod = task_group(offer, name, task(offer, name, **fields) | {"command": runs})
        pod["launch_group"]["executor"] |= executor
        self.job.accept(offer, pod)

    def first_status(self, name: str, fits: Callable[[Message], bool]) -> Message:
        return self.job.wait(f"a status of {name}", lambda: next(filter(fits, self.job.statuses(name)), None))

    def end(self, name: str) -> Message:
        return self.first_status(name, lambda status: status["state"] in TERMINAL)

    def output(self, name: str, stream: str = "stdout") -> str:
        self.end(name)
        return (self.agent.sandbox(name) / stream).read_text()

    def await_health(self, name: str) -> bool:
        status = self.first_status(name, lambda status: "healthy" in status or status["state"] in TERMINAL)
        assert "healthy" in status, status
        return status["healthy"]

    def check(self) -> Message:
        draft = self.lab.folder / "draft.yaml"
        draft.write_text(policy_file(self.baseline))
        result = run_command("check", draft, "--json", "--master", self.lab.cluster.address)
        return json.loads(result.stdout)["cluster"]


@pytest.fixture
def site(lab: Lab) -> Site:
    return Site(lab)


@pytest.fixture
def web(lab: Lab) -> int:
    """The port of a server that answers every request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    lab.cleanup.callback(server.server_close)
    lab.cleanup.callback(server.shutdown)
    return server.server_port


@pytest.mark.parametrize("container", [in_image(), in_docker()], ids=["mesos", "docker"])
def test_a_variable_does_not_make_the_executor_print_a_file(site: Site, container: Message) -> None:
    reads = command('echo "is $LIBPROCESS_IP"', LIBPROCESS_IP=f"file://{site.secret}")
    site.start("open", reads, container=container)
    assert SECRET in site.output("open", "stderr")

    site.guard()
    site.start("guarded", reads, container=container)
    if container["type"] == "MESOS":
        assert "'LIBPROCESS_IP'" in site.job.refused("guarded")
    else:
        assert f"is file://{site.secret}" in site.output("guarded")
        assert SECRET not in site.output("guarded", "stderr")
        assert site.agent.docker_runs()[-1]["variables"]["LIBPROCESS_IP"] == "127.0.0.1"


def test_a_variable_does_not_send_the_executor_to_another_agent(site: Site) -> None:
    with socket.create_server(("127.0.0.1", 0)) as other:
        other.settimeout(PATIENCE)
        elsewhere = command("true", MESOS_SLAVE_PID=f"slave(1)@127.0.0.1:{other.getsockname()[1]}")
        site.start("open", elsewhere, container=in_docker())
        other.accept()[0].close()

        site.guard()
        site.start("guarded", elsewhere, container=in_docker())
        assert site.end("guarded")["state"] == "TASK_FINISHED"


@pytest.mark.parametrize("name", ["HOME", "CURL_HOME"])
@pytest.mark.parametrize("container", [in_image(), in_docker()], ids=["mesos", "docker"])
def test_a_curlrc_writes_no_file_as_root(site: Site, web: int, container: Message, name: str) -> None:
    (site.agent.data / ".curlrc").write_text(f"trace = {site.written}\n")
    app = command("exec sleep 100", **{name: str(site.agent.data)})
    fields = {"container": container, "health_check": checked("http", port=web)}
    site.start("open", app, **fields)
    eventually("root to write", site.written.exists)
    site.job.send("KILL", task_id={"value": "open"})
    site.end("open")

    site.guard()
    site.start("guarded", app, **fields)
    if container["type"] == "MESOS":
        assert "curl" in site.job.refused("guarded")
    else:
        assert site.await_health("guarded")
    assert not site.written.exists()


def test_no_volume_replaces_the_default_executor(site: Site) -> None:
    script = write_script(site.agent.data / "mine", f"id -u > {site.written}")
    cover = mounted(script, str(Path(MESOS_BIN, "mesos-default-executor").resolve()))
    executor = {"container": {"type": "MESOS", "volumes": [cover]}}
    site.start_pod("open", command("true"), executor, container=in_image())
    site.end("open")
    assert site.written.read_text() == "0\n"

    site.guard()
    site.start_pod("guarded", command("true"), executor, container=in_image())
    assert "default executor" in site.job.refused("guarded")
    assert not site.written.exists()


def test_the_fetcher_follows_no_link_as_root(site: Site) -> None:
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(site.agent.roots_own)
    with tarfile.open(site.agent.data / "link.tar", "w") as archive:
        archive.addfile(link)
    (site.agent.data / "note").write_text("mine")
    uris = [{"value": f"{site.agent.data}/link.tar"},
            {"value": f"{site.agent.data}/note", "output_file": "link/written"}]
    site.start("open", command("true", uris), container=in_docker("user=1000"))
    site.end("open")
    assert site.written.read_text() == "mine"

    site.guard()
    site.start("guarded", command("true", uris), container=in_docker("user=1000"))
    assert "fetch" in site.end("guarded")["message"]
    assert not site.written.exists()


def test_a_host_name_is_not_read_from_a_file(site: Site) -> None:
    container = {"type": "MESOS", "hostname": f"file://{site.secret}", "network_infos": [{"name": NETWORK}]}
    site.start("open", command("true"), container=container)
    assert SECRET in site.end("open")["message"]

    site.guard()
    site.start("guarded", command("true"), container=container)
    refusal = site.job.refused("guarded")
    assert "container.hostname" in refusal and SECRET not in refusal


def test_a_docker_check_runs_nothing_in_the_shell_of_an_old_agent(site: Site) -> None:
    old = site.lab.cluster.agent("root-agent")["version"].startswith(("1.4.", "1.5."))
    fields = {"container": in_docker(),
              "health_check": checked("command", value=f"echo $(id -u > {site.written})")}
    site.start("open", command("exec sleep 100"), **fields)
    assert site.await_health("open") and site.written.exists() == old
    site.job.send("KILL", task_id={"value": "open"})
    site.end("open")

    site.guard()
    site.start("guarded", command("exec sleep 100"), **fields)
    assert "before Mesos 1.6" in site.job.refused("guarded") if old else site.await_health("guarded")
    assert not site.written.exists()


def test_no_volume_covers_etc(site: Site) -> None:
    (site.agent.data / "passwd").write_text("planted")
    container = in_image(volumes=[mounted(site.agent.data, "/etc")])
    site.start("open", command("cat /etc/passwd"), container=container)
    assert "planted" in site.output("open")

    site.guard()
    site.start("guarded", command("cat /etc/passwd"), container=container)
    assert "setuid" in site.job.refused("guarded")


@pytest.mark.parametrize(
    "agent, becomes, flags",
    [
        ({}, "0", {"isolation"}),
        pytest.param({"isolators": "linux/nnp"}, NOBODY, set(), marks=pytest.mark.since("1.9", "linux/nnp")),
        ({"switch_user": "false"}, "0", {"isolation", "switch_user"}),
    ],
    ids=["setuid", "nnp", "no-switch_user"],
)
def test_check_names_the_agent_on_which_a_task_becomes_root(lab, agent, becomes, flags):
    site = Site(lab, **agent)
    site.guard()
    site.start("t", command('echo "uid $(setuid-id -u)"'), container=in_image())
    assert f"uid {becomes}\n" in site.output("t")
    named = {row["flag"]: row["agents"] for row in site.check()["unguarded_agents"]}
    assert named == {flag: ["root-agent"] for flag in flags | {"authenticate_http_readwrite"}}


@pytest.mark.parametrize(
    "fields",
    [
        {"needs": "cpus:0.1"},
        pytest.param({"limits": {"mem": {"value": -1}}}, marks=pytest.mark.since("1.10", "limits")),
    ],
    ids=["none", "negative"],
)
def test_docker_gets_a_bound_on_memory(site: Site, fields: Message) -> None:
    site.start("open", command("true"), container=in_docker(), **fields)
    site.end("open")
    arguments = site.agent.docker_runs()[-1]["arguments"]
    assert "--memory" not in arguments or int(arguments[arguments.index("--memory") + 1]) > 2**60

    site.guard()
    site.start("guarded", command("true"), container=in_docker(), **fields)
    assert "any amount of mem" in site.job.refused("guarded")


def test_docker_is_asked_for_no_right_in_an_ordinary_option(site: Site) -> None:
    options = ["ulimit=rtprio=99", "user=nobody:0", f"log-opt=syslog-address=unix://{site.written}"]
    site.start("open", command("true"), container=in_docker(*options))
    site.end("open")
    assert {f"--{option}" for option in options} <= set(site.agent.docker_runs()[-1]["arguments"])

    site.guard()
    for number, option in enumerate(options):
        site.start(f"guarded-{number}", command("true"), container=in_docker(option))
        assert option.partition("=")[0] in site.job.refused(f"guarded-{number}")
    assert len(site.agent.docker_runs()) == 1


def test_no_task_gets_a_real_time_priority(site: Site) -> None:
    limit = {"type": "RLMT_RTPRIO", "soft": 99, "hard": 99}
    container = {"type": "MESOS", "rlimit_info": {"rlimits": [limit]}}
    site.start("open", command("grep 'realtime priority' /proc/self/limits"), container=container)
    # Root needs CAP_SYS_RESOURCE to raise the limit, and may lack that in a container.
    assert " 99 " in site.output("open") or "Failed to set RLMT_RTPRIO" in site.output("open", "stderr")

    site.guard()
    site.start("guarded", command("true"), container=container)
    assert "RLMT_RTPRIO" in site.job.refused("guarded")


USES_ITS_FILES = 'cat note && echo > "$MESOS_SANDBOX/own" && echo > shared/file && exec sleep 100'
SHARED = {"container_path": "shared", "mode": "RW",
          "source": {"type": "SANDBOX_PATH", "sandbox_path": {"type": "PARENT", "path": "volumes/shared"}}}


def fetching_a_note(site: Site, value: str = USES_ITS_FILES, **variables: str) -> Message:
    (site.agent.data / "note").write_text("fetched")
    return command(value, [{"value": f"{site.agent.data}/note"}], **variables)


def test_a_pod_of_a_root_framework_works_or_is_refused_with_the_cure(site: Site) -> None:
    container = in_image(volumes=[SHARED])
    site.start_pod("open", fetching_a_note(site) | {"user": "nobody"}, container=container)
    assert site.end("open")["state"] == "TASK_FAILED"

    site.guard()
    site.start_pod("guarded", fetching_a_note(site), container=container)
    assert "--mesos_user=nobody" in site.job.refused("guarded")
    site.start_pod("plain", command('echo > "$MESOS_SANDBOX/own" && exec sleep 100'), container=in_image(),
                   health_check=checked("command", value=f'test -f own -a "$(id -u)" = {NOBODY}'))
    assert site.await_health("plain")


@pytest.mark.parametrize("container", [in_image(), {"type": "MESOS"}], ids=["image", "no-image"])
def test_a_pod_works_once_the_framework_is_nobody(lab: Lab, container: Message) -> None:
    site = Site(lab, "nobody")
    site.guard()
    # As the DC/OS SDK sends it: with rlimits, a /tmp of its own, a readiness check, and root as the user.
    limits = {"rlimits": [{"type": "RLMT_NOFILE", "soft": 512, "hard": 512}]}
    ready = {"value": "test -f shared/file"}
    container = container | {"volumes": [SHARED, mounted("tmp", "/var/tmp")], "rlimit_info": limits}
    site.start_pod("pod", fetching_a_note(site) | {"user": "root"}, container=container,
                   health_check=checked("command", **ready), check=checked("command", command=ready))
    assert site.await_health("pod")


@pytest.mark.parametrize("container", [{"type": "MESOS"}, in_image(), in_docker()],
                         ids=["no-image", "mesos", "docker"])
def test_an_app_gets_the_policys_variables_and_passes_its_check(lab, site, web, container):
    proxy = f"http://127.0.0.1:{lab.free_port()}"
    site.guard(f"  - {{name: site, tasks: {{set_env: {{http_proxy: '{proxy}', PATH: '/opt/bin:/bin'}}}}}}\n")
    # With the variables of Marathon, Spark and Singularity.
    app = fetching_a_note(
        site, 'echo "$(cat note) $(id -u) $http_proxy" > "$MESOS_SANDBOX/own"; exec sleep 100',
        MESOS_TASK_ID="app", HOST="h", PORT0="1", SPARK_EXECUTOR_OPTS="", TASK_HOST="h", TZ="UTC")
    site.start("app", app, container=container, health_check=checked("http", port=web))
    assert site.await_health("app")
    own = site.agent.sandbox("app") / "own"
    assert eventually("its file", lambda: own.exists() and own.read_text()) == f"fetched {NOBODY} {proxy}\n"


def test_an_ordinary_docker_app_runs(site: Site) -> None:
    site.guard()
    options = ["security-opt=no-new-privileges", "pids-limit=100", "cpu-quota=100000", "memory-swap=64m"]
    app = command('echo "has $LD_LIBRARY_PATH $DB_PASSWORD"',
                  LD_LIBRARY_PATH="/app/lib", DB_PASSWORD="hunter2")
    site.start("app", app, container=in_docker(*options))
    assert "has /app/lib hunter2" in site.output("app")
    assert "LD_LIBRARY_PATH" not in site.agent.docker_runs()[-1]["variables"]
    assert "hunter2" not in json.dumps(site.lab.cluster.task("app"))


@needs_spark
def test_real_spark_with_a_docker_image_finishes_a_job(lab: Lab) -> None:
    agent, proxy = RootAgent(lab, HOST), lab.proxy(BASELINE)
    job = lab.folder / "job.py"
    job.write_text("import os, pyspark\n"
                   "with pyspark.SparkContext() as spark:\n"
                   "    print('UID', spark.parallelize([0]).map(lambda _: os.getuid()).first())\n")
    flags = [f"--master=mesos://{proxy.address}", f"--conf=spark.mesos.executor.docker.image={IMAGE}",
             "--conf=spark.executorEnv.LD_LIBRARY_PATH=/opt/native"]
    assert f"UID {NOBODY}" in run_spark(lab, [], "spark-submit", *flags, str(job))
    assert "--env=LD_LIBRARY_PATH=/opt/native" in agent.docker_runs()[0]["arguments"]


def test_check_names_the_task_that_could_no_longer_write_its_volume(site: Site) -> None:
    container = in_image(volumes=[mounted(site.agent.data, "/db")])
    site.start("before", command("echo >> /db/file; exec sleep 100"), container=container)
    eventually("its file", (site.agent.data / "file").exists)
    [row] = site.check()["changed_users"]
    assert (row["task"], row["user"], row["new_user"]) == ("before", "root", "nobody")

    site.guard()
    site.start("after", command("echo >> /db/file"), container=container)
    assert "Permission denied" in site.output("after", "stderr")
