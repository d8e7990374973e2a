"""HAProxy, as one address for an active proxy and its standby."""

import re
import subprocess

from .cluster import kill_tree
from .lab import Lab
from .proxy import ROOT, Proxy


def start_balancer(lab: Lab, address: str, *proxies: Proxy) -> None:
    """With the settings in docs/marathon.md. Its connections to the proxies come from its own IP address."""
    [text] = re.findall(r"^listen proxies\n(?:  .*\n)+", (ROOT / "docs/marathon.md").read_text(), re.M)
    text = re.sub("bind .*", f"bind {address}\n  source {address.partition(':')[0]}", text)
    for number, proxy in enumerate(proxies, 1):
        server = f"{proxy.address} port {proxy.admin_port}"
        text = text.replace(f"proxy-{number}.example:5055 port 9055", server)
    assert "example" not in text, text
    (settings := lab.folder / "haproxy.cfg").write_text(text)
    with open(lab.folder / "haproxy.log", "w") as log:
        process = subprocess.Popen(["/usr/sbin/haproxy", "-db", "-f", str(settings)], stdout=log, stderr=log)
    lab.cleanup.callback(kill_tree, process)
