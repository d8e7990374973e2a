"""Real Singularity, by its REST API."""

import json
import os
import shlex
from pathlib import Path

import pytest

from .jvm import JAVA_BIN, JAVA_OPTIONS, JavaService
from .lab import Lab

SINGULARITY_HOME = os.environ.get("SINGULARITY_HOME", "")
needs_singularity = pytest.mark.skipif(not SINGULARITY_HOME, reason="needs SINGULARITY_HOME")
AGENT_PORT = 5051  # it asks each agent's host for sandboxes and load here, and does without an answer
_API = "/singularity/api"


class Singularity(JavaService):
    def __init__(self, lab: Lab, zookeeper_port: int, namespace: str, master: str) -> None:
        super().__init__(lab, "singularity")
        settings = {
            "server": {
                "type": "simple",
                "applicationContextPath": "/singularity",
                "connector": {"type": "http", "bindHost": "127.0.0.1", "port": self.port},
                "requestLog": {"appenders": []},
            },
            "hostname": "127.0.0.1",
            "zookeeperAsyncTimeout": 60_000,  # on a busy machine it would abort after 5 seconds
            "mesos": {
                "master": master,
                "frameworkName": "Singularity",
                "frameworkId": "Singularity",
                "frameworkFailoverTimeout": 86_400,
                "credentialPrincipal": "singularity",
            },
            "zookeeper": {
                "quorum": f"127.0.0.1:{zookeeper_port}",
                "zkNamespace": namespace,
                "sessionTimeoutMillis": 10_000,
            },
            "ui": {"baseUrl": f"http://127.0.0.1:{self.port}/singularity"},
        }
        (self.folder / "settings.yaml").write_text(json.dumps(settings))

    def start(self) -> "Singularity":
        """Returns once it has subscribed."""
        main = ["-cp", f"{SINGULARITY_HOME}/lib/*", "com.hubspot.singularity.SingularityService"]
        self._run([str(JAVA_BIN / "java"), "-Xmx512m", *JAVA_OPTIONS, *main, "server", "settings.yaml"])
        self.await_page(
            "its subscription",
            f"{_API}/state?skipCache=true",
            lambda state: any(host["driverStatus"] == "SUBSCRIBED" for host in state["hostStates"]),
        )
        return self

    def deploy(self, name: str, **fields: object) -> None:
        """Returns once one task runs, with one CPU. With a `healthcheck` it is a service, and has a port."""
        is_service = "healthcheck" in fields
        request = {"id": name, "requestType": "SERVICE" if is_service else "WORKER", "instances": 1}
        self.api("POST", f"{_API}/requests", request)
        needs = {"cpus": 1, "memoryMb": 32, "numPorts": int(is_service)}
        deploy: dict[str, object] = {"requestId": name, "id": "1", "resources": needs, **fields}
        self.api("POST", f"{_API}/deploys", {"deploy": deploy})
        self.await_page("the deploy", f"{_API}/requests/request/{name}", lambda page: "activeDeploy" in page)

    def scale(self, name: str, instances: int) -> None:
        self.api("PUT", f"{_API}/requests/request/{name}/scale", {"instances": instances})

    def subscriptions(self) -> int:
        return self.log().count("Finished startup")

    def task_ids(self) -> set[str]:
        return {task["id"] for task in self.api("GET", f"{_API}/tasks/active/ids")}


def executor_command(folder: Path) -> str:
    """Starts Singularity's own executor, which then keeps to this folder what it would write under /etc."""
    folders = {
        "base": ["s3UploaderMetadata", "logWatcherMetadata"],
        "executor": ["globalTaskDefinition", "logrotateConf", "logrotateHourlyConf", "cron"],
        "s3": ["artifactCache"],
    }
    settings = {part: {f"{key}Directory": str(folder) for key in keys} for part, keys in folders.items()}
    settings["executor"]["defaultRunAsUser"] = "root"
    (folder / "executor.yaml").write_text(json.dumps(settings))
    java = [str(JAVA_BIN / "java"), "-Xmx128m", *JAVA_OPTIONS, "-cp", f"{SINGULARITY_HOME}/executor/*"]
    main = [
        f"-DsingularityConfigFilename={folder}/executor.yaml",
        "com.hubspot.singularity.executor.SingularityExecutorRunner",
    ]
    library = f"MESOS_NATIVE_JAVA_LIBRARY={os.environ['MESOS_NATIVE_JAVA_LIBRARY']}"
    return shlex.join(["exec", "env", library, *java, *main])
