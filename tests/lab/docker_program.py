"""Stands in for Docker's client: records each call, and runs a container's command as a plain process.

Its arguments are its own folder, and then those that Mesos gives: [-H SOCKET] VERB ARGUMENTS..."""

import json
import os
import pwd
import signal
import sys
from contextlib import suppress
from pathlib import Path


def run(folder: Path, arguments: list[str]) -> None:
    options: list[tuple[str, str]] = []
    while arguments[0].startswith("-"):
        key, equals, value = arguments.pop(0).partition("=")
        options.append((key, value if equals or key == "--privileged" else arguments.pop(0)))
    last = dict(options)
    variables = {"PATH": "/usr/bin:/bin"} | dict(v.split("=", 1) for k, v in options if k in ("-e", "--env"))
    variables["MESOS_SANDBOX"] = os.getcwd()
    (folder / last["--name"]).write_text(str(os.getpid()))
    user = last.get("--user", "0").partition(":")[0]
    os.setuid(int(user) if user.isdigit() else pwd.getpwnam(user).pw_uid)
    os.execve(last["--entrypoint"], [last["--entrypoint"], *arguments[1:]], variables)


def inspect(folder: Path, name: str) -> None:
    if not name.startswith("mesos-"):
        return print(json.dumps([{"ContainerConfig": {"Entrypoint": None, "Env": None}}]))
    if not (folder / name).exists():
        sys.exit(f"No such container: {name}")
    # An agent that knew the pid would resize its cgroups, which are those of the test itself.
    pid = int((folder / name).read_text()) if "MESOS_FRAMEWORK_ID" in os.environ else 0
    state = {"Pid": pid, "StartedAt": "2020-01-01T00:00:00Z"}
    network = {"IPAddress": ""}
    print(json.dumps([{"Id": name, "Name": f"/{name}", "State": state, "NetworkSettings": network}]))


def main(folder: Path, verb: str, arguments: list[str]) -> None:
    with open(folder / "calls", "a") as calls:
        print(json.dumps({"verb": verb, "arguments": arguments, "variables": dict(os.environ)}), file=calls)
    if verb == "--version":
        print("Docker version 20.10.24, build 0")
    elif verb == "ps":
        print("CONTAINER ID  NAMES")
    elif verb == "run":
        run(folder, arguments)
    elif verb == "inspect":
        inspect(folder, arguments[-1])
    elif verb == "stop":
        with suppress(FileNotFoundError, ProcessLookupError):
            pid = int((folder / arguments[-1]).read_text())
            if f"MESOS_CONTAINER_NAME={arguments[-1]}".encode() in Path(f"/proc/{pid}/environ").read_bytes():
                os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    given = sys.argv[4:] if sys.argv[2] == "-H" else sys.argv[2:]
    main(Path(sys.argv[1]), given[0], given[1:])
