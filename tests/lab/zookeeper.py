"""Debian's ZooKeeper on loopback."""

import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from kazoo.client import KazooClient  # type: ignore[import]

from .net import PATIENCE, eventually, free_port


class ZooKeeper:
    def __init__(self, cleanup: ExitStack, folder: Path) -> None:
        self.port = free_port(cleanup)
        settings = folder / "zoo.cfg"
        settings.write_text(
            f"dataDir={folder}\nclientPortAddress=127.0.0.1\nclientPort={self.port}\n"
            "tickTime=250\nmaxSessionTimeout=60000\n"
            "admin.enableServer=false\nforceSync=no\npreAllocSize=1024\n"
        )
        java = ["java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        main = ["-cp", "/usr/share/java/zookeeper.jar", "org.apache.zookeeper.server.ZooKeeperServerMain"]
        with open(folder / "log", "w") as log:
            process = subprocess.Popen([*java, *main, str(settings)], stdout=log, stderr=log)
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        eventually("ZooKeeper", self._serves)
        self.client = KazooClient(f"127.0.0.1:{self.port}", timeout=PATIENCE)
        self.client.start(PATIENCE)
        cleanup.callback(self.client.close)
        cleanup.callback(self.client.stop)

    def _serves(self) -> bool:
        with suppress(TimeoutError), socket.create_connection(("127.0.0.1", self.port), 1) as connection:
            connection.sendall(b"srvr")
            return b"version" in connection.recv(1000)
        return False

    def members(self, path: str) -> list[str]:
        """The paths of the group's members, the leader's first."""
        names = self.client.get_children(path) if self.client.exists(path) else []
        return [f"{path}/{name}" for name in sorted(names) if name.startswith("json.info_")]
