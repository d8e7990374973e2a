"""Masters that are starting, and those of older versions."""

import json

import pytest

from lab import Cluster, Lab
from sim.codec import JSON
from sim.server import Reply
from sim.simulator import Received

pytestmark = pytest.mark.simulated


def test_a_404_from_a_starting_master_is_tried_again(lab: Lab, cluster: Cluster) -> None:
    def start_up(received: Received) -> Reply | None:
        first = len(cluster.sim.calls("SUBSCRIBE", received.api)) <= 2
        return Reply(404) if first and received.call and received.call["type"] == "SUBSCRIBE" else None

    cluster.add_agent("a")
    cluster.sim.intercept = start_up
    proxy = lab.proxy("rules: [{name: sized, offers: {totals: true}}]")
    lab.driver().offer()
    assert "as it does while it starts" in proxy.log()


def test_operation_statuses_in_the_body_reach_the_framework_in_its_own_terms(
    lab: Lab, cluster: Cluster
) -> None:
    """As Mesos 1.6 and 1.7 answer."""

    def status(role: str) -> dict[str, object]:
        return {"state": "OPERATION_FAILED", "message": f"not allocated to role '{role}'"}

    def answer_in_body(received: Received) -> Reply | None:
        if not received.call or received.call["type"] != "RECONCILE_OPERATIONS":
            return None
        assert received.request.headers["accept"] == JSON
        statuses = {"operation_statuses": [status("real")]}
        body = {"type": "RECONCILE_OPERATIONS", "reconcile_operations": statuses}
        return Reply(200, json.dumps(body), {"Content-Type": JSON})

    cluster.sim.intercept = answer_in_body
    lab.proxy("rules: [{name: all, role: real}]")
    answer = lab.framework(role="asked").call("RECONCILE_OPERATIONS")
    assert answer.status == 200 and answer.headers["Content-Type"] == JSON
    assert answer.json()["reconcile_operations"]["operation_statuses"] == [status("asked")]


@pytest.mark.parametrize("version", ["1.6.2", "1.11.0"])
def test_a_driver_hears_nothing_of_an_update_that_the_master_cannot_read(lab: Lab, version: str) -> None:
    """Marathon sends UPDATE_FRAMEWORK at every start, and a master before 1.9 drops it."""
    cluster = lab.start_cluster(version=version)
    invalid = Reply(400, "Failed to validate scheduler::Call: Expecting 'type' to be present")
    cluster.sim.intercept = lambda r: invalid if r.call and r.call["type"] == "UPDATE_FRAMEWORK" else None
    cluster.add_agent("a")
    lab.proxy()
    driver = lab.driver()
    driver.send("UPDATE_FRAMEWORK", framework_info=driver.info, suppressed_roles=["*"])
    driver.run("t")
    assert not driver.seen("ERROR")
