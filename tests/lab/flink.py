"""A real Flink session cluster on Mesos, by its REST API."""

import os
import shlex
import subprocess
import zipfile
from pathlib import Path

from .jvm import JAVA_BIN, JAVA_OPTIONS, JavaService
from .lab import Lab
from .net import fetch
from .proxy import ROOT

FLINK_HOME = os.environ.get("FLINK_HOME", "")
_JAVA = [str(JAVA_BIN / "java"), *JAVA_OPTIONS, "-Dorg.apache.logging.log4j.level=INFO"]
_CLASSES = ["-cp", f"{FLINK_HOME}/lib/*:{os.environ.get('HADOOP_CLASSPATH', '')}"]  # on Mesos it needs Hadoop
_ENTRY_POINTS = "org.apache.flink.mesos.entrypoint"


class Flink(JavaService):
    """Each TaskManager has one CPU and one slot. Only the jars of FLINK_HOME are used, not its scripts."""

    def __init__(self, lab: Lab, master: str, constraint: str) -> None:
        """`constraint` is Flink's own, as `attribute:value`."""
        super().__init__(lab, "flink")
        runner = shlex.join([*_JAVA, *_CLASSES, f"{_ENTRY_POINTS}.MesosTaskExecutorRunner"])
        settings = {
            "mesos.master": master,
            "mesos.constraints.hard.hostattribute": constraint,
            "mesos.resourcemanager.tasks.cpus": 1,
            "mesos.resourcemanager.tasks.taskmanager-cmd": f"FLINK_CONF_DIR={self.folder} {runner}",
            "jobmanager.rpc.address": "127.0.0.1",
            "jobmanager.rpc.port": lab.free_port(),
            "jobmanager.bind-host": "127.0.0.1",
            "taskmanager.host": "127.0.0.1",
            "taskmanager.bind-host": "127.0.0.1",
            "taskmanager.memory.process.size": "1024m",
            "rest.address": "127.0.0.1",
            "rest.bind-address": "127.0.0.1",
            "rest.port": self.port,
            "io.tmp.dirs": self.folder,
            "web.tmpdir": self.folder,
        }
        (self.folder / "flink-conf.yaml").write_text("".join(f"{k}: {v}\n" for k, v in settings.items()))

    def start(self) -> "Flink":
        # Flink copies these folders into each sandbox. The TaskManagers here read the jars in place.
        (empty := self.folder / "empty").mkdir()
        self._run(
            [*_JAVA, "-Xmx512m", *_CLASSES, f"{_ENTRY_POINTS}.MesosSessionClusterEntrypoint"],
            FLINK_CONF_DIR=str(self.folder),
            FLINK_BIN_DIR=str(empty),
            FLINK_LIB_DIR=str(empty),
        )
        self.await_page("its start", "/overview")
        return self

    def submit(self, parallelism: int, until: Path) -> str:
        """Starts a job that finishes once the file `until` exists, and returns its id."""
        arguments = {"entryClass": "AwaitFile", "parallelism": parallelism, "programArgsList": [str(until)]}
        return str(self.api("POST", f"/jars/{self._upload()}/run", arguments)["jobid"])

    def _upload(self) -> str:
        source, jar = ROOT / "tests/clients/AwaitFile.java", self.folder / "job.jar"
        subprocess.run([JAVA_BIN / "javac", *_CLASSES, "-proc:none", "-d", self.folder, source], check=True)
        with zipfile.ZipFile(jar, "w") as archive:
            archive.write(self.folder / "AwaitFile.class", "AwaitFile.class")
        part = b'--cut\r\nContent-Disposition: form-data; name="jarfile"; filename="job.jar"\r\n\r\n'
        form = {"Content-Type": "multipart/form-data; boundary=cut"}
        answer = fetch(self.port, "/jars/upload", part + jar.read_bytes() + b"\r\n--cut--\r\n", form)
        return Path(answer.json()["filename"]).name

    def await_job(self, job: str, state: str) -> None:
        """Waits until all the job's subtasks are in this state."""
        self.await_page(
            f"the job is {state}",
            f"/jobs/{job}",
            lambda page: {vertex["status"] for vertex in page["vertices"]} == {state},
        )
