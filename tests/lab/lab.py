"""Makes the parts of one test, and clears them away afterwards."""

import ssl
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from sim.codec import JSON
from sim.state import Options

from .certificates import Authority, Identity
from .cluster import MESOS_BIN, Cluster, RealCluster, SimulatedCluster
from .driver import Driver
from .framework import Framework
from .net import eventually, free_port
from .proxy import Proxy
from .scheduler import Scheduler, framework_info

S = TypeVar("S", bound=Scheduler)


class Lab:
    def __init__(self, folder: Path, cleanup: ExitStack, real: bool = bool(MESOS_BIN)) -> None:
        self.folder, self.cleanup, self.real = folder, cleanup, real
        self.proxies: list[Proxy] = []
        self.schedulers: list[Scheduler] = []
        self._cluster: Cluster | None = None

    def start_cluster(self, masters: int = 1, tls: Identity | None = None, **options: Any) -> Cluster:
        """For a cluster that is not the default. `options` are those of sim.state.Options."""
        assert not self._cluster, "the cluster has been started already"
        if self.real:
            assert masters == 1 and not tls, "this test needs @pytest.mark.simulated"
            self._cluster = RealCluster(self.cleanup, Options(**options), self.folder)
        else:
            contexts = (self.authority.server(tls), self.authority.client()) if tls else None
            self._cluster = SimulatedCluster(self.cleanup, Options(**options), masters, contexts)
        return self._cluster

    @property
    def cluster(self) -> Cluster:
        return self._cluster or self.start_cluster()

    @cached_property
    def authority(self) -> Authority:
        return Authority(self.folder)

    def free_port(self) -> int:
        return free_port(self.cleanup)

    def new_proxy(self, policy: str = "", config: str = "", master: str | None = None) -> Proxy:
        """Not yet started. `master` is the cluster's address unless given; "" leaves it to the config."""
        address = self.cluster.address if master is None else master
        self.proxies.append(
            Proxy(self.cleanup, self.folder / f"proxy-{len(self.proxies)}", address, policy, config)
        )
        return self.proxies[-1]

    def proxy(self, policy: str = "", config: str = "", master: str | None = None) -> Proxy:
        """Started and ready."""
        return self.new_proxy(policy, config, master).start()

    def _keep(self, scheduler: S) -> S:
        self.schedulers.append(scheduler)
        self.cleanup.callback(scheduler.close)
        return scheduler

    def new_framework(
        self,
        name: str = "demo",
        port: int = 0,
        encoding: str = JSON,
        credential: tuple[str, str] | None = None,
        tls: ssl.SSLContext | None = None,
        **info: Any,
    ) -> Framework:
        """Not yet subscribed. `port` is the newest proxy's unless given; `info` is the FrameworkInfo."""
        return self._keep(
            Framework(port or self.proxies[-1].port, framework_info(name, **info), encoding, credential, tls)
        )

    def framework(self, name: str = "demo", **arguments: Any) -> Framework:
        """Subscribed."""
        return self.new_framework(name, **arguments).subscribe()

    def new_driver(
        self, name: str = "demo", port: int = 0, credential: tuple[str, str] | None = None, **info: Any
    ) -> Driver:
        return self._keep(Driver(port or self.proxies[-1].port, framework_info(name, **info), credential))

    def driver(self, name: str = "demo", **arguments: Any) -> Driver:
        return self.new_driver(name, **arguments).subscribe()

    def settle(self, *schedulers: Scheduler) -> None:
        """Waits until an allocation round changes nothing and these frameworks (by default all that are
        connected) have heard all there is. What they have not been offered by then, they do not get."""

        def offers() -> set[str]:
            # The second trip follows the calls with which the proxy answered what the first one flushed.
            for scheduler in 2 * list(schedulers or [s for s in self.schedulers if s.connected]):
                scheduler.sync()
            return set(self.cluster.offers())

        def is_quiet() -> bool:
            before = offers()
            self.cluster.allocation_round()
            return before == set(self.cluster.offers()) == offers()

        eventually("the offers to settle", is_quiet)
