"""usage: python3 -m lab.demo POLICY. Runs one task through the proxy and shows both sides."""

import os
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from sim.codec import Message

from .lab import Lab
from .messages import amounts
from .proxy import PROXY_BIN

AGENTS = {
    "spark-1": ("appclass:spark", "cpus:6;cpus(spark):2;mem:4096"),
    "web-1": ("appclass:web", "cpus:8;mem:4096"),
}


def resources_text(holder: Message | list[Message]) -> str:
    return " ".join(f"{name}:{amount:g}" for name, amount in sorted(amounts(holder).items()))


def container_text(container: Message) -> str:
    image = (
        container["docker"]["image"]
        if "docker" in container
        else container["mesos"]["image"]["docker"]["name"]
    )
    return f"{container['type']} {image}"


def compare(lab: Lab) -> list[tuple[str, str, str]]:
    cluster, framework = lab.cluster, lab.framework("Spark sample")
    framework.offer()
    lab.settle()
    offer = framework.offer()
    real_offer = cluster.offers()[offer["id"]["value"]]
    framework.run(
        "sample",
        "cpus:3;mem:512",
        offer["hostname"],
        container=(asked := {"type": "DOCKER", "docker": {"image": "example/spark:3.5"}}),
    )
    launched = cluster.task("sample")
    return [
        ("", "What the framework saw", "What the master has"),
        ("Role", "*", " ".join(cluster.roles(framework.id))),
        ("Agents", " ".join(sorted(framework.hosts_ever())), " ".join(AGENTS)),
        ("Offer", resources_text(offer), resources_text(real_offer)),
        ("Task", "cpus:3 mem:512", resources_text(launched)),
        ("Container", container_text(asked), container_text(launched["container"])),
        ("State", framework.statuses("sample")[-1]["state"], launched["state"]),
    ]


def main(policy: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
        lab = Lab(Path(folder), cleanup, real=False)
        for hostname, (attributes, resources) in AGENTS.items():
            lab.cluster.add_agent(hostname, attributes, resources)
        proxy = lab.proxy(policy.read_text())
        print(f"\nThe policy, {policy}:\n\n{policy.read_text()}")
        for title, seen, real in compare(lab):
            print(f"{title:<11}{seen:<30}{real}")
        if sys.stdin.isatty():
            program = os.path.relpath(PROXY_BIN)
            print(
                f"\nFrameworks connect to {proxy.address}.\n"
                f"The status page is http://127.0.0.1:{proxy.admin_port}/\n"
                f"Edits to {proxy.policy_file} apply at once. In another terminal, try:\n\n"
                f"  {program} explain 'Spark sample' --admin 127.0.0.1:{proxy.admin_port}\n"
                f"  {program} check {proxy.policy_file} --master {lab.cluster.address}\n"
            )
            with suppress(EOFError, KeyboardInterrupt):
                input("Press Enter to stop. ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
