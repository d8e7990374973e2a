"""An operator, who gives orders to a proxy, and the accounts that it keeps."""

import base64
import io
import json
import struct
import subprocess
import zlib
from typing import Any

from .lab import Lab
from .net import Answer, fetch
from .proxy import Proxy, run_command


def basic(principal: str, secret: str) -> dict[str, str]:
    return {"Authorization": "Basic " + base64.b64encode(f"{principal}:{secret}".encode()).decode()}


class Operator:
    """olga. `config` makes her an operator of a proxy, and `more` is added to its `admin` section."""

    SECRET = "right-secret"

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.file, self.secret_file = lab.folder / "operators", lab.folder / "olga.secret"
        self.file.write_text(f"olga {self.SECRET}\n")
        self.secret_file.write_text(self.SECRET + "\n")
        self.proxy: Proxy  # the one that she asks

    def config(self, more: str = "") -> str:
        return f"admin: {{operators_file: {self.file}, {more}}}"

    def start(self, policy: str = "", config: str = "") -> Proxy:
        self.proxy = self._lab.proxy(policy, self.config() + "\n" + config)
        self.proxy.await_metric("cluster_view_known", 1)
        return self.proxy

    def flags(self) -> list[str]:
        address = f"127.0.0.1:{self.proxy.admin_port}"
        return ["--admin", address, "--principal", "olga", "--secret-file", str(self.secret_file)]

    def run(self, *words: object) -> "subprocess.CompletedProcess[str]":
        return run_command(*words, *self.flags())

    def give(self, *words: object) -> str:
        """A command that must succeed. Returns what it prints."""
        result = self.run(*words)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def refused(self, *words: object) -> str:
        result = self.run(*words)
        assert result.returncode != 0, result.stdout
        return result.stdout + result.stderr

    def orders(self) -> dict[str, Any]:
        return {order["name"]: order for order in json.loads(self.give("orders", "--json"))["orders"]}

    def post(self, headers: dict[str, str] | None = None, **order: object) -> Answer:
        """`headers` are laid over her own, and an empty one is left out."""
        sent = basic("olga", self.SECRET) | {"Content-Type": "application/json"} | (headers or {})
        sent = {name: value for name, value in sent.items() if value}
        return fetch(self.proxy.admin_port, "/api/orders", json.dumps(order).encode(), sent)


def accounts(proxy: Proxy, by: str = "principal", since: str = "2020-01-01") -> dict[str, dict[str, float]]:
    """The seconds of each account, by resource."""
    answer = proxy.admin(f"/api/accounts?by={by}&since={since}")
    assert answer.status == 200, answer.text
    return {account["name"]: account["seconds"] for account in answer.json()["accounts"]}


def read_state(proxy: Proxy) -> dict[str, bytes]:
    """What the proxy has committed."""
    _, sizes, records = (proxy.state_dir / "state").read_bytes().split(b"\n", 2)
    entries: dict[str, bytes] = {}
    stream = io.BytesIO(records[: int(sizes.split()[0], 16)])
    while lengths := stream.read(8):
        key_bytes, value_bytes = struct.unpack(">II", lengths)
        key = stream.read(key_bytes).decode()
        if value_bytes == 0xFFFFFFFF:
            entries.pop(key, None)
        else:
            entries[key] = stream.read(value_bytes)
    return entries


def write_state(proxy: Proxy, entries: dict[str, bytes]) -> None:
    """For a proxy that is not running."""
    records = b"".join(
        struct.pack(">II", len(key), len(value)) + key.encode() + value for key, value in entries.items()
    )
    header = b"mesos-policy-proxy state 1\n%016x %08x " % (len(records), zlib.crc32(records))
    proxy.state_dir.mkdir(exist_ok=True)
    (proxy.state_dir / "state").write_bytes(header + b"%08x\n" % zlib.crc32(header) + records)
