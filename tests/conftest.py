import uuid
from contextlib import ExitStack
from pathlib import Path
from typing import Callable, Iterator

import pytest

from lab import JSON, MESOS_BIN, PROTOBUF, Cluster, Lab
from lab.cluster import master_version
from lab.scheduler import Scheduler
from lab.zookeeper import ZooKeeper
from sim.state import Options


@pytest.fixture
def lab(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Lab]:
    if request.node.get_closest_marker("real") and not MESOS_BIN:
        pytest.skip("needs real Mesos binaries in MESOS_BIN")
    if request.node.get_closest_marker("simulated") and MESOS_BIN:
        pytest.skip("needs the simulated master")
    for marker in request.node.iter_markers("since"):
        release, feature = marker.args
        if Options(version=master_version()).is_before(*map(int, release.split("."))):
            pytest.skip(f"{feature} needs Mesos {release}")
    with ExitStack() as cleanup:
        made = Lab(tmp_path, cleanup)
        cleanup.callback(lambda: [print(f"{p.folder}/log:\n{p.log()[-6000:]}") for p in made.proxies])
        yield made


@pytest.fixture
def cluster(lab: Lab) -> Cluster:
    return lab.cluster


@pytest.fixture(params=[JSON, PROTOBUF], ids=["json", "protobuf"])
def encoding(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture(scope="module")
def zookeeper(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ZooKeeper]:
    with ExitStack() as cleanup:
        yield ZooKeeper(cleanup, tmp_path_factory.mktemp("zookeeper"))


@pytest.fixture
def path() -> str:
    """A path in ZooKeeper that no other test uses."""
    return f"/{uuid.uuid4()}/group"


@pytest.fixture(params=["framework", "driver"], ids=["v1", "driver"])
def subscribe(request: pytest.FixtureRequest, lab: Lab) -> Callable[..., Scheduler]:
    """`lab.framework` and `lab.driver` in turn."""
    return lab.driver if request.param == "driver" else lab.framework
