"""A driver in Python. `onemaster broker` stands in for Acme's own program."""

import json
import sys
from collections.abc import Callable
from urllib.request import ProxyHandler, build_opener

from onemaster.topologies.contracts.driver import Driver, Platform, RoleReport, Software
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.topology import KEEP_ALIVE, LOCK_INTERVAL, Settings, Timings, Topology


class AcmeDriver(Driver):
    name = "acme"
    version = "1.0"

    def __init__(self, mutant: str | None) -> None:
        self._planted = [f"--mutant={mutant}"] if mutant else []

    def cannot_run(self, topology: Topology) -> str | None:
        return (
            None if topology.has(Trait.SHARED_FOLDER) else "has no shared folder, which Acme's broker needs"
        )

    def software(self) -> Software:
        return Software(Platform.PYTHON)

    def default_settings(self, topology: Topology, scale: float) -> Settings:
        return dict.fromkeys((KEEP_ALIVE, LOCK_INTERVAL), str(round(250 * scale)))

    def timings(self, topology: Topology, settings: Settings, scale: float) -> Timings:
        keep_alive, interval = (int(settings[name]) / 1000 for name in (KEEP_ALIVE, LOCK_INTERVAL))
        return Timings(topology, keep_alive, interval, 0, recovery=3 * scale, startup=30 * scale, scale=scale)

    def command(self, plan: NodePlan, settings: Settings) -> list[str]:
        own = {"schedulerDirectory": plan.scheduler_folder} if plan.scheduler_folder else {}
        return [
            *("python3" if plan.in_container else sys.executable, "-P", "-m", "onemaster", "broker"),
            f"--data-dir={plan.data_folder}",
            f"--listen=stomp://{plan.client}",
            f"--status-listen=http://{plan.status}",
            *(f"--set={name}={value}" for name, value in {**settings, **own}.items()),
            *self._planted,
        ]

    def role(self, plan: NodePlan, output: Callable[[], str]) -> RoleReport | None:
        try:
            with build_opener(ProxyHandler({})).open(f"http://{plan.status}/", timeout=1) as answer:
                return RoleReport(json.load(answer)["Slave"])
        except (OSError, ValueError):
            return None
