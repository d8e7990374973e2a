"""HAProxy, as one address for an active proxy and its standby."""

import subprocess

from .cluster import kill_tree
from .lab import Lab
from .net import eventually, fetch
from .proxy import Proxy


def start_balancer(lab: Lab, port: int, *proxies: Proxy) -> None:
    """Passes TCP connections to the proxy whose /ready is 200, with the settings of docs/marathon.md."""
    settings = lab.folder / "haproxy.cfg"
    settings.write_text(
        f"listen proxies\n  bind 127.0.0.1:{port}\n  mode tcp\n  option httpchk GET /ready\n"
        "  timeout connect 5s\n  timeout client 24d\n  timeout server 24d\n"
        "  default-server check inter 1s rise 1 fall 2 on-marked-down shutdown-sessions\n"
        + "".join(f"  server p{proxy.port} {proxy.address} port {proxy.admin_port}\n" for proxy in proxies)
    )
    with open(lab.folder / "haproxy.log", "w") as log:
        process = subprocess.Popen(["/usr/sbin/haproxy", "-db", "-f", str(settings)], stdout=log, stderr=log)
    lab.cleanup.callback(kill_tree, process)
    eventually("the balancer", lambda: all(fetch(port, "/slaves").status == 200 for _ in proxies))
