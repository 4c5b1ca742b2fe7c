"""One broker node, as a new container at each start."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.driver import Driver, NodePlan, RoleReport
from onemaster.topologies.contracts.runtime import Link
from onemaster.topologies.contracts.topology import Settings
from onemaster.topologies.runtimes.docker.cluster import clock
from onemaster.topologies.runtimes.docker.engine.container import Container, ContainerSpec, this_user
from onemaster.topologies.runtimes.docker.images.software import environment_of, folders_of, image_of
from onemaster.topologies.runtimes.docker.network.client_link import ClientLink
from onemaster.topologies.runtimes.docker.network.testbed import Testbed


class ContainerHost:
    def __init__(
        self,
        testbed: Testbed,
        plan: NodePlan,
        driver: Driver,
        log: Path,
        store_link: Link | None,
        store_starved_seconds: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self.plan = plan
        self.name = plan.name
        self.address = plan.client
        self.store_link = store_link
        self._store_starved_seconds = store_starved_seconds
        self._seat = testbed.seat(plan.name)
        self._driver = driver
        self._log = log
        self._starts: list[Future[Container]] = []
        self._starter = ThreadPoolExecutor(1, f"starter of {plan.name}")
        self.client_link = ClientLink(testbed, f"{plan.name}'s client link", plan.client)

    @property
    def running(self) -> bool:
        if not self._starts:
            return False
        latest = self._starts[-1]
        return not latest.done() or latest.result().running

    @property
    def exit_code(self) -> int | None:
        return container.exit_code if (container := self._started()) else None

    def start(self, settings: Settings, clock_offset: float) -> None:
        if self.running:
            raise HarnessError(f"{self.name} is already running")
        # A container takes a while to start, and nodes that are launched together must race for the lock.
        self._starts.append(self._starter.submit(Container, self._spec(settings, clock_offset)))
        if clock_offset:
            clock.verify_skew(self._starts[-1].result(), clock_offset)

    def terminate(self) -> None:
        self._live_container().terminate()

    def kill(self) -> None:
        self._live_container().kill()

    def pause(self) -> None:
        self._live_container().pause()

    def resume(self) -> None:
        self._live_container().resume()

    def role(self) -> RoleReport | None:
        return self._driver.role(self.plan, self.output)

    def starved_seconds(self) -> float:
        return container.starved_seconds() if (container := self._started()) else 0.0

    def store_starved_seconds(self) -> float:
        return self._store_starved_seconds()

    def output(self) -> str:
        return container.output() if (container := self._started()) else ""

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
        plan, software = self.plan, self._driver.software()
        environment = environment_of(software)
        if clock_offset:
            environment |= clock.skewed_environment(clock_offset, self._seat, plan.private_folder)
        shared = filter(None, (plan.data_folder, plan.side_folder))
        writable = [plan.private_folder, *(each for each in shared if each.parent != plan.private_folder)]
        return ContainerSpec(
            self.name,
            image_of(software),
            self._driver.command(plan, settings),
            self._seat,
            environment,
            writable,
            folders_of(software),
            {"user": this_user()},
        )

    def _started(self) -> Container | None:
        latest = self._starts[-1] if self._starts else None
        return latest.result() if latest and latest.done() and not latest.exception() else None

    def _live_container(self) -> Container:
        if not self._starts:
            raise HarnessError(f"{self.name} was never started")
        container = self._starts[-1].result()
        if not container.running:
            raise HarnessError(
                f"{self.name} had already exited, with code {container.exit_code}: {container.last_words()}"
            )
        return container
