"""Real Singularity, by its REST API."""

import json
import os

from .jvm import JAVA_BIN, JAVA_OPTIONS, JavaService
from .lab import Lab

SINGULARITY_HOME = os.environ.get("SINGULARITY_HOME", "")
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
            "mesos": {
                "master": master,
                "frameworkName": "Singularity",
                "frameworkId": "Singularity",
                "frameworkFailoverTimeout": 86_400,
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

    def deploy_worker(self, name: str, instances: int, cpus: float) -> None:
        self.api("POST", f"{_API}/requests", {"id": name, "requestType": "WORKER", "instances": instances})
        needs = {"cpus": cpus, "memoryMb": 32, "numPorts": 0}
        deploy = {"requestId": name, "id": "1", "command": "sleep 1000", "resources": needs}
        self.api("POST", f"{_API}/deploys", {"deploy": deploy})
        self.await_page("the deploy", f"{_API}/requests/request/{name}", lambda page: "activeDeploy" in page)

    def scale(self, name: str, instances: int) -> None:
        self.api("PUT", f"{_API}/requests/request/{name}/scale", {"instances": instances})

    def subscriptions(self) -> int:
        return self.log().count("Finished startup")

    def task_ids(self) -> set[str]:
        return {task["id"] for task in self.api("GET", f"{_API}/tasks/active/ids")}
