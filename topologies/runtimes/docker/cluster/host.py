"""One broker node, as a new container at each start."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from onemaster.topologies.contracts.driver import Driver
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.topology import Settings
from onemaster.topologies.runtimes.common.host import ProcessHost
from onemaster.topologies.runtimes.docker.cluster import clock
from onemaster.topologies.runtimes.docker.engine.container import Container, ContainerSpec, this_user
from onemaster.topologies.runtimes.docker.images.software import environment_of, folders_of, image_of
from onemaster.topologies.runtimes.docker.network.client_link import ClientLink
from onemaster.topologies.runtimes.docker.network.testbed import Testbed


class ContainerHost(ProcessHost):
    def __init__(
        self, testbed: Testbed, plan: NodePlan, driver: Driver, log: Path, store_starved: Callable[[], float]
    ) -> None:
        super().__init__(replace(plan, in_container=True), driver, log, store_starved)
        self._testbed = testbed
        self._seat = testbed.seat(plan.name)
        self._starts: list[Future[Container]] = []
        self._starter = ThreadPoolExecutor(1, f"starter of {plan.name}")

    @cached_property
    def client_link(self) -> ClientLink:
        return ClientLink(self._testbed, f"{self.name}'s client link", self.address)

    @property
    def running(self) -> bool:
        if not self._starts:
            return False
        latest = self._starts[-1]
        return not latest.done() or latest.result().running

    def start(self, settings: Settings, clock_offset: float) -> None:
        # A container takes a while to start, and nodes that are launched together must race for the lock.
        self._starts.append(self._starter.submit(Container, self._spec(settings, clock_offset)))
        if clock_offset:
            clock.verify_skew(self._starts[-1].result(), clock_offset)

    def close(self) -> None:
        self._starter.shutdown()
        containers = [start.result() for start in self._starts if not start.exception()]
        with ExitStack() as cleanup:
            cleanup.callback(self.client_link.close)
            for container in containers:
                cleanup.callback(container.remove)
            if containers:
                self._log.write_text("".join(container.output() for container in containers), "utf-8")

    def _spec(self, settings: Settings, clock_offset: float) -> ContainerSpec:
        plan, software = self.plan, self.driver.software()
        environment = environment_of(software)
        if clock_offset:
            environment |= clock.skewed_environment(clock_offset, self._seat, plan.private_folder)
        shared = filter(None, (plan.data_folder, plan.side_folder))
        writable = [plan.private_folder, *(each for each in shared if each.parent != plan.private_folder)]
        return ContainerSpec(
            self.name,
            image_of(software),
            self.driver.command(plan, settings),
            self._seat,
            environment,
            writable,
            folders_of(software),
            {"user": this_user()},
        )

    def _latest(self, *, wait: bool = False) -> Container | None:
        latest = self._starts[-1] if self._starts else None
        return latest.result() if latest and (wait or (latest.done() and not latest.exception())) else None
