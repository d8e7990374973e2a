"""`calls_per_second`, and the master's --rate_limits for drivers."""

import json
import time

import pytest

from lab import Lab
from lab.scheduler import Scheduler
from lab.steps import explain

RATE, CALLS = 2, 5  # so slow that a busy machine still sends faster


def seconds_for_calls(job: Scheduler) -> float:
    start = time.monotonic()
    answered = [job.ping() for _ in range(CALLS)]
    job.wait("every answer", lambda: all(one() for one in answered))
    return time.monotonic() - start


@pytest.mark.parametrize("kind", ["framework", "driver"])
def test_calls_beyond_the_rate_are_delayed_and_explained(lab: Lab, kind: str) -> None:
    proxy = lab.proxy(f"guards: [{{name: slow, calls_per_second: {RATE}}}]")
    assert seconds_for_calls(getattr(lab, kind)()) >= (CALLS - 2) / RATE
    assert proxy.metric("calls_delayed_total", rule="slow", reason="calls_per_second") > 0
    assert "calls_per_second of guard 'slow' (line 2) passes on 2 a second" in explain(proxy, "demo")


def test_the_masters_rate_limits_bind_a_driver_even_after_its_rejection(lab: Lab) -> None:
    lab.start_cluster(rate_limits=json.dumps({"limits": [{"principal": "spark", "qps": RATE}]}))
    proxy = lab.proxy()
    proxy.logged("--rate_limits apply")
    driver = lab.driver(principal="spark")
    proxy.reload("unmatched: reject")
    assert seconds_for_calls(driver) >= (CALLS - 1) / RATE
    assert "the master's --rate_limits allow 2 a second" in explain(proxy, "demo")
    assert proxy.metric("calls_delayed_total", reason="rate_limits") > 0


def test_they_bind_no_v1_framework(lab: Lab) -> None:
    lab.start_cluster(rate_limits=json.dumps({"aggregate_default_qps": 0.01}))
    proxy = lab.proxy()
    proxy.logged("--rate_limits apply")
    seconds_for_calls(lab.framework())
    assert proxy.metric("calls_delayed_total", reason="rate_limits") == 0
