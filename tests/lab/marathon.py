"""Real Marathon, by its REST API."""

import os

import pytest

from sim.codec import Message

from .jvm import JAVA_BIN, JAVA_OPTIONS, JavaService
from .lab import Lab

MARATHON_HOME = os.environ.get("MARATHON_HOME", "")
needs_marathon = pytest.mark.skipif(
    not MARATHON_HOME or "MESOS_NATIVE_JAVA_LIBRARY" not in os.environ,
    reason="needs MARATHON_HOME and MESOS_NATIVE_JAVA_LIBRARY",
)


class Marathon(JavaService):
    """Those with one `store`, a zk:// address, are one framework and elect a leader."""

    def __init__(self, lab: Lab, store: str, *flags: str) -> None:
        super().__init__(lab, "marathon")
        self._flags = [
            *("--zk", store),
            *("--hostname", "127.0.0.1"),
            *("--http_address", "127.0.0.1"),
            *("--http_port", str(self.port)),
            *("--mesos_authentication_principal", "marathon"),
            # On a busy machine it would give up its lead, its start, a volume or a deployment within seconds.
            *("--zk_session_timeout", "30000"),
            *("--zk_timeout", "60000"),
            *("--max_actor_startup_time", "60000"),
            *("--task_reservation_timeout", "300000"),
            *("--launch_queue_request_timeout", "60000"),
            *flags,
        ]

    def start(self, master: str) -> "Marathon":
        """Returns once it serves its API, as the leader or by way of the leader."""
        self._run(
            [f"{MARATHON_HOME}/bin/marathon", "--master", master, *self._flags],
            JAVA_HOME=str(JAVA_BIN.parent),
            JAVA_OPTS=" ".join(["-Xmx512m", *JAVA_OPTIONS]),
        )
        self.await_page("its start", "/v2/info", lambda info: info.get("frameworkId"))
        return self

    def await_lead(self) -> None:
        self.await_page("it leads", "/v2/info", lambda info: info["elected"] and info.get("frameworkId"))

    def await_deployments(self) -> None:
        self.await_page("its deployments end", "/v2/deployments", lambda deployments: not deployments)

    def deploy(self, *services: Message) -> None:
        """Creates or changes these apps and pods, and returns once they run."""
        for service in services:
            self.submit(service)
        self.await_deployments()

    def submit(self, service: Message) -> None:
        """Starts a deployment, in place of any that is under way for this service."""
        if "containers" in service:
            self.api("POST", "/v2/pods", service)
        else:
            self.api("PUT", f"/v2/apps{service['id']}?force=true", service)

    def await_failure(self, app_id: str) -> Message:
        found = self.await_page("a failure", f"/v2/apps{app_id}", lambda p: "lastTaskFailure" in p["app"])
        return dict(found["app"]["lastTaskFailure"])

    def task_ids(self, app_id: str) -> set[str]:
        """Of the app's tasks that Marathon takes to be running."""
        tasks = self.api("GET", f"/v2/apps{app_id}/tasks")["tasks"]
        return {task["id"] for task in tasks if task["state"] == "TASK_RUNNING"}


def app(app_id: str, instances: int = 1, cpus: float = 0.5, **fields: object) -> Message:
    return {"id": app_id, "cmd": "sleep 1000", "instances": instances, "cpus": cpus, "mem": 32, **fields}


def resident(app_id: str) -> Message:
    """An app with a persistent volume. Each of its tasks adds its id to the file `starts` there."""
    volume = {"containerPath": "data", "mode": "RW", "persistent": {"size": 16}}
    return app(
        app_id,
        cmd="echo $MESOS_TASK_ID >> data/starts && sleep 1000",
        container={"type": "MESOS", "volumes": [volume]},
        unreachableStrategy="disabled",
    )


def pod(pod_id: str) -> Message:
    """Of two containers, which together with their executor use 0.5 CPUs. Each writes to its sandbox."""
    container = {
        "resources": {"cpus": 0.2, "mem": 32},
        "exec": {"command": {"shell": "id -un > user && sleep 1000"}},
    }
    return {"id": pod_id, "containers": [container | {"name": name} for name in ("one", "two")]}
