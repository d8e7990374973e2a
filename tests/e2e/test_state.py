"""The state directory."""

import resource
import signal
from typing import Callable

import pytest

from lab import Cluster, Lab


@pytest.mark.parametrize(
    "harm, message",
    [
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: b"", "is damaged"),
        (lambda data: data.replace(b"state 1", b"state 3", 1), "from a newer"),
    ],
    ids=["truncated", "emptied", "newer"],
)
def test_unusable_state_stops_the_start_and_is_left_alone(
    lab: Lab, harm: Callable[[bytes], bytes], message: str
) -> None:
    proxy = lab.proxy()
    lab.framework()
    proxy.stop()
    file = proxy.state_dir / "state"
    file.write_bytes(harmed := harm(file.read_bytes()))
    assert proxy.start("").wait() == 1
    assert f"{file}" in proxy.log() and message in proxy.log()
    assert list(proxy.state_dir.iterdir()) == [file] and file.read_bytes() == harmed


def test_a_second_proxy_cannot_take_the_directory(lab: Lab) -> None:
    first, second = lab.proxy(), lab.new_proxy()
    second.state_dir.symlink_to(first.state_dir)
    assert second.start("").wait() == 1
    assert "in use by another process" in second.log()


def test_serving_goes_on_while_the_state_cannot_be_written(lab: Lab, cluster: Cluster) -> None:
    cluster.add_agent("a")
    proxy = lab.proxy()
    assert proxy.process
    # A limit on file size stands in for a full disk. The log stays below it.
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (50_000, resource.RLIM_INFINITY))
    job = lab.framework(labels={"labels": [{"key": "bulk", "value": "x" * 60_000}]})
    job.run("t")
    proxy.logged("File too large")
    assert proxy.metric("state_write_errors_total") >= 1

    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    proxy.logged("the state is being written again")
    assert job.id.encode() in (proxy.state_dir / "state").read_bytes()


def test_a_stop_on_a_full_disk_fails_and_loses_no_driver(lab: Lab, cluster: Cluster) -> None:
    proxy = lab.proxy()
    assert proxy.process
    resource.prlimit(proxy.process.pid, resource.RLIMIT_FSIZE, (50_000, resource.RLIM_INFINITY))
    driver = lab.driver(labels={"labels": [{"key": "bulk", "value": "x" * 60_000}]})
    proxy.logged("File too large")
    proxy.signal(signal.SIGTERM)
    assert proxy.wait() == 1
    proxy.start()
    cluster.add_agent("a")
    driver.run("t")
    assert [file.name for file in proxy.state_dir.iterdir()] == ["state"]
