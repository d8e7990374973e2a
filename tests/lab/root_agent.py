"""A real agent that runs as root with --switch_user, as in production, and all that it needs.

It has a mount namespace of its own, one small image in a local folder, and stand-ins for Docker and for a CNI
plug-in. Nothing that it starts touches a file outside its scratch folder."""

import io
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from sim.codec import Message

from .cluster import AGENT, MESOS_BIN, kill_tree
from .lab import Lab
from .net import eventually

IMAGE = "registry.example.com/tiny:1"
NETWORK = "stand-in"
_ISOLATORS = "filesystem/linux,docker/runtime,volume/sandbox_path,posix/rlimits"


def _add(archive: tarfile.TarFile, name: str, content: bytes, mode: int = 0o644) -> None:
    entry = tarfile.TarInfo(name)
    entry.size, entry.mode = len(content), mode
    archive.addfile(entry, io.BytesIO(content))


def _write_image(path: Path) -> None:
    """As `docker save` does. It has sh, cat, id, sleep, and setuid-id: `id` with root's setuid bit."""
    programs = {f"bin/{name}": f"/bin/{name}" for name in ("sh", "cat", "sleep")} | {"bin/id": "/usr/bin/id"}
    listing = subprocess.run(["ldd", *programs.values()], capture_output=True, text=True, check=True).stdout
    libraries = {library[1:]: library for library in re.findall(r"(/\S+) \(0x", listing)}
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as files:
        for name, source in (programs | libraries).items():
            _add(files, name, Path(source).read_bytes(), 0o755)
        _add(files, "bin/setuid-id", Path("/usr/bin/id").read_bytes(), 0o4755)
        _add(files, "etc/passwd", b"root:x:0:0::/:/bin/sh\n")
    path.parent.mkdir(parents=True)
    layer_id = "1" * 64
    with tarfile.open(path, "w") as image:
        _add(image, "repositories", json.dumps({"tiny": {"1": layer_id}}).encode())
        _add(image, f"{layer_id}/json", json.dumps({"id": layer_id, "config": {}}).encode())
        _add(image, f"{layer_id}/layer.tar", layer.getvalue())


def write_script(path: Path, text: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


class RootAgent:
    def __init__(self, lab: Lab, hostname: str = "root-agent", isolators: str = "", **flags: str) -> None:
        if os.getuid() != 0 or not Path("/sys/fs/cgroup/freezer").is_dir():
            pytest.skip("needs root, and the freezer of cgroups v1")
        self._folder = Path(tempfile.mkdtemp(prefix="root-agent-"))  # pytest's own folder is closed to others
        self._folder.chmod(0o755)
        lab.cleanup.callback(self._remove_traces)
        self.data = self._folder / "data"  # stands for an allowed host path
        self.data.mkdir()
        self.data.chmod(0o777)
        self.roots_own = self._folder / "roots-own"  # which no task may read or write
        self.roots_own.mkdir(0o700)
        given = self._flags(hostname, lab.free_port(), lab.cluster.address, isolators) | flags
        with open(lab.folder / f"agent-{hostname}.log", "w") as log:
            process = subprocess.Popen(
                ["unshare", "--mount", f"{MESOS_BIN}/mesos-agent", *(f"--{k}={v}" for k, v in given.items())],
                stdout=log,
                stderr=log,
                env={"LIBPROCESS_IP": "127.0.0.1", "PATH": os.environ["PATH"]},
            )
        lab.cleanup.callback(kill_tree, process)
        eventually(f"agent {hostname}", lambda: lab.cluster.agent(hostname))

    def _flags(self, hostname: str, port: int, master: str, isolators: str) -> dict[str, object]:
        folder = self._folder
        _write_image(folder / "images" / f"{IMAGE}.tar")
        program = [sys.executable, "-IS", str(Path(__file__).with_name("docker_program.py"))]
        docker = write_script(folder / "docker/docker", f'exec {shlex.join(program)} {folder}/docker "$@"')
        address = json.dumps({"ip4": {"ip": "127.0.0.1/8"}})
        write_script(folder / "plugins" / NETWORK, f"cat >/dev/null; echo '{address}'")
        (folder / "networks").mkdir()
        (folder / "networks" / "network.json").write_text(json.dumps({"name": NETWORK, "type": NETWORK}))
        return {
            "master": master,
            "ip": "127.0.0.1",
            "port": port,
            "hostname": hostname,
            "resources": AGENT,
            "work_dir": folder / "work",
            "runtime_dir": folder / "runtime",
            "fetcher_cache_dir": folder / "cache",
            "launcher_dir": MESOS_BIN,
            "launcher": "linux",
            "cgroups_root": folder.name,
            "systemd_enable_support": "false",
            "switch_user": "true",
            "containerizers": "mesos,docker",
            "isolation": ",".join(filter(None, [_ISOLATORS, isolators])),
            "image_providers": "docker",
            "image_provisioner_backend": "copy",
            "docker_registry": folder / "images",
            "docker_store_dir": folder / "store",
            "docker": docker,
            "docker_socket": folder / "docker" / "no-socket",
            "network_cni_config_dir": folder / "networks",
            "network_cni_plugins_dir": folder / "plugins",
            "registration_backoff_factor": "10ms",
            "executor_environment_variables": json.dumps({"LIBPROCESS_IP": "127.0.0.1", "PATH": os.defpath}),
        }

    def _remove_traces(self) -> None:
        def remove_cgroups() -> bool:
            roots = list(Path("/sys/fs/cgroup").glob(f"*/{self._folder.name}"))
            for root in roots:
                for group, _, _ in os.walk(root, topdown=False):
                    with suppress(OSError):  # a check's helper may have left the agent's tree of processes
                        for pid in (Path(group) / "cgroup.procs").read_text().split():
                            os.kill(int(pid), signal.SIGKILL)
                        (Path(group) / "freezer.state").write_text("THAWED")
                    with suppress(OSError):  # until its last process has ended
                        os.rmdir(group)
            return not roots

        eventually("the agent's cgroups to empty", remove_cgroups)
        shutil.rmtree(self._folder)

    def sandbox(self, executor_id: str) -> Path:
        """A command task's executor has the id of the task."""
        pattern = f"work/slaves/*/frameworks/*/executors/{executor_id}/runs/latest"
        return eventually(f"the sandbox of {executor_id}", lambda: next(self._folder.glob(pattern), None))

    def docker_runs(self) -> list[Message]:
        """Each `docker run` so far, with its `arguments` and the `variables` of the client."""
        calls = map(json.loads, (self._folder / "docker" / "calls").read_text().splitlines())
        return [call for call in calls if call["verb"] == "run"]
