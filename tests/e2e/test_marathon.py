"""A model of Marathon, made of what the real one sent.

data/marathon-1.9.109.jsonl is every message between Marathon and a 1.11.0 master, with no proxy between them.
Marathon runs an app, a pod and a resident app, restarts the last, adds the role `batch` for another app,
deletes the resident app, and launches a Docker app. test_real_marathon.py runs Marathon itself.
"""

import json
from pathlib import Path

import pytest

from lab import Cluster, Lab, Message, Proxy, amounts, labels

RECORDING = (Path(__file__).parent / "data/marathon-1.9.109.jsonl").read_text().splitlines()
POLICY = """
rules:
  - name: marathon
    match: {name: marathon}
    role: {services: prod/services, batch: prod/batch}
    container: {containerizer: mesos, bridge_network: mesos-bridge, user: nobody}
"""


@pytest.fixture
def proxy(lab: Lab, cluster: Cluster) -> Proxy:
    cluster.add_agent("one")
    return lab.proxy(POLICY)


def unordered(resources: list[Message]) -> list[str]:
    return sorted(json.dumps(resource, sort_keys=True) for resource in resources)


class Replay:
    """Sends Marathon's recorded calls, and expects the offers and updates that the master had sent it."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._entries = [json.loads(line) for line in RECORDING]
        self._live: dict[str, str] = {}  # this run's value for each id and uuid in the recording
        self._subscription = self._entries.pop(0)["json"]["subscribe"]
        self.subscribe(self._subscription["framework_info"])
        self._live[self._entries.pop(0)["json"]["framework_id"]["value"]] = self.driver.id

    def subscribe(self, info: Message) -> None:
        self.driver = self._lab.new_driver()
        self.driver.info, self.driver.acknowledging = info, False
        self.driver.subscribe(offer_constraints=self._subscription["offer_constraints"])

    def until(self, text: str | None = None) -> None:
        """Plays up to the next message that holds this text, or to the end."""
        while self._entries and not (text and text in json.dumps(self._entries[0])):
            entry = self._entries.pop(0)
            message = self._in_this_run(entry["json"])
            if entry["from"] == "framework":
                self.driver.post(entry["name"], message)
            elif "offers" in message:
                self._expect_offer(*message["offers"])
            else:
                self._expect_update(message["update"])
        assert self._entries or not text, f"the recording has no further {text}"

    def _in_this_run(self, recorded: Message) -> Message:
        text = json.dumps(recorded).replace('"slave_id"', '"agent_id"')
        for old, new in self._live.items():
            text = text.replace(f'"{old}"', f'"{new}"')
        return json.loads(text)

    def _expect_offer(self, theirs: Message) -> None:
        ours = self.driver.offer(where=lambda offer: offer["id"]["value"] not in self._live.values())
        assert ours["allocation_info"] == theirs["allocation_info"]
        assert unordered(ours["resources"]) == unordered(theirs["resources"])
        self._live |= {theirs[key]["value"]: ours[key]["value"] for key in ("id", "agent_id")}

    def _expect_update(self, update: Message) -> None:
        theirs = update["status"]
        ours = self.driver.status(theirs["task_id"]["value"], theirs["state"])
        assert ("uuid" in ours) == ("uuid" in update)
        if "uuid" in update:
            self._live[update["uuid"]] = ours["uuid"]
        else:  # the answer to its heartbeat, which it knows by these fields
            assert ours == ours | {key: theirs[key] for key in ("agent_id", "source", "reason")}


def launched(cluster: Cluster, app: str) -> Message:
    """The app's last task at the master."""
    return cluster.task(max(name for name in cluster.tasks() if name.startswith(f"{app}.")))


@pytest.mark.simulated
@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_in_mapped_roles_it_gets_what_the_master_sent_it_without_the_proxy(lab, cluster, proxy):
    replay = Replay(lab)
    replay.until("DESTROY")
    assert cluster.roles("marathon") == ["prod/batch", "prod/services"]
    sizes = {"cpus": 0.5, "mem": 32, "disk": 16, "ports": 1}
    assert amounts(launched(cluster, "db")) == {f"{name}(prod/services)": n for name, n in sizes.items()}
    assert launched(cluster, "batch_job")["resources"][0]["allocation_info"] == {"role": "prod/batch"}

    replay.until()
    replay.driver.sync()
    assert set(amounts(cluster.agent("one")["total_resources"])) == set(sizes)
    assert "prod/" not in str(replay.driver.events)

    name = launched(cluster, "nginx")["task_id"]["value"]
    docker_app = cluster.sim.task_info(name)
    container = docker_app["container"]
    assert (container["type"], container["mesos"]["image"]["docker"]) == ("MESOS", {"name": "nginx:1.25"})
    ports = [{"host_port": 31019, "container_port": 80, "protocol": "tcp"}]
    assert [(n["name"], n["port_mappings"]) for n in container["network_infos"]] == [("mesos-bridge", ports)]
    assert docker_app["labels"] == labels(MESOS_TASK_ID=name)
    assert docker_app["command"]["user"] == "nobody"


@pytest.mark.since("1.9", "UPDATE_FRAMEWORK")
def test_a_resident_task_finds_its_volume_again_after_a_failover(lab, cluster, proxy):
    replay = Replay(lab)
    replay.until("KILL")
    first = replay.driver
    first.sync()
    first.close()
    replay.subscribe(first.info)
    replay.driver.decline(replay.driver.offer())
    replay.driver.send("SUPPRESS")
    replay.until("batch")
    assert launched(cluster, "db")["task_id"]["value"].endswith(".2")
    assert launched(cluster, "db")["state"] == "TASK_RUNNING"
    assert "prod/" not in str(first.events + replay.driver.events)


def test_its_version_check_gets_the_masters_version_and_domain(lab, cluster, proxy):
    info = Replay(lab).driver.master_info
    assert info["version"] == cluster.fetch("/version").json()["version"]
    assert "domain" in info
