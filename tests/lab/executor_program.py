"""A custom executor for a real agent. Its tasks start no process: each finishes when a line arrives in the
named pipe $TASK_PIPES/TASK_ID, with that line as its `data`."""

import base64
import http.client
import json
import os
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

IDS = {key: {"value": os.environ[f"MESOS_{key.upper()}"]} for key in ("framework_id", "executor_id")}


def call(kind: str, body: dict[str, Any]) -> http.client.HTTPResponse:
    agent = http.client.HTTPConnection(os.environ["MESOS_AGENT_ENDPOINT"])
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    agent.request("POST", "/api/v1/executor", json.dumps({"type": kind, kind.lower(): body, **IDS}), headers)
    return agent.getresponse()


def report(task_id: str, state: str, **more: str) -> None:
    status = {"task_id": {"value": task_id}, "state": state, "source": "SOURCE_EXECUTOR", **more}
    unique = base64.b64encode(uuid.uuid4().bytes).decode()
    call("UPDATE", {"status": {**status, "uuid": unique, "timestamp": time.time()}}).close()


def pipe_of(task_id: str) -> str:
    return os.path.join(os.environ["TASK_PIPES"], task_id)


def run(task_id: str, descriptor: int) -> None:
    with open(descriptor) as pipe:
        report(task_id, "TASK_RUNNING")
        line = pipe.readline().strip()
        os.unlink(pipe_of(task_id))
    if line == "!kill":
        report(task_id, "TASK_KILLED")
    else:
        report(task_id, "TASK_FINISHED", **({"data": line} if line else {}))


def main() -> None:
    events = call("SUBSCRIBE", {})
    while length := events.readline():
        event = json.loads(events.read(int(length)))
        if event["type"] == "LAUNCH":
            task_id = event["launch"]["task"]["task_id"]["value"]
            os.mkfifo(pipe_of(task_id))
            descriptor = os.open(pipe_of(task_id), os.O_RDWR)
            threading.Thread(target=run, args=[task_id, descriptor], daemon=True).start()
        elif event["type"] == "KILL":
            with suppress(FileNotFoundError):  # it has ended
                descriptor = os.open(pipe_of(event["kill"]["task_id"]["value"]), os.O_RDWR)
                os.write(descriptor, b"!kill\n")
                os.close(descriptor)
        elif event["type"] == "SHUTDOWN":
            return


if __name__ == "__main__":
    main()
