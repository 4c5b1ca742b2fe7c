"""The driver of the reference broker, which it knows only as a program."""

import functools
import http.client
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from onemaster.core.errors import SetupError
from onemaster.topologies.contracts.driver import Driver, Platform, RoleReport, Software
from onemaster.topologies.contracts.features import Feature, Features, Trait
from onemaster.topologies.contracts.plan import NodePlan, imagined_plans
from onemaster.topologies.contracts.topology import KEEP_ALIVE, LOCK_INTERVAL, Settings, Timings, Topology
from onemaster.topologies.kinds import TOPOLOGIES

# -P keeps the working directory, which is the user's, off the broker's import path.
_MODULE = ["-P", "-m", "onemaster.broker_ref"]
_PROGRAM = [sys.executable, *_MODULE]

_SCHEDULER = "schedulerDirectory"
# These say where things are. A user who could set them would aim faults and traffic outside the sandbox.
_PLACED_BY_THE_HARNESS = frozenset(
    {
        "listen",
        "statusListen",
        "dataSource",
        "dataDirectory",
        _SCHEDULER,
        "locker",
        "replicationListen",
        "masterConnectorURI",
    }
)
_RECOVERY_SECONDS = 3.0
_STARTUP_SECONDS = 30.0
_STATUS_SECONDS = 1.0


class ReferenceDriver(Driver):
    name = "reference"
    databases: Sequence[str] = ("mysql", "postgresql")
    expectations: Path | None = Path(__file__).with_name("expectations.toml")

    def __init__(self, mutant: str | None = None) -> None:
        self._mutant = mutant
        self.version = version("onemaster")  # it is released with the suite

    def software(self) -> Software:
        return Software(Platform.PYTHON)

    def default_settings(self, topology: Topology, scale: float) -> Settings:
        # A lease of six keep-alives rides out the scheduling delays of a busy two-core machine.
        periods = {KEEP_ALIVE: 250, LOCK_INTERVAL: 1500 if topology.leased else 250}
        if topology.has(Trait.PAIR):
            periods["replicationTimeout"] = 2000
        return {name: str(max(1, round(period * scale))) for name, period in periods.items()}

    def settings_for(self, requirement: str, topology: Topology) -> Settings:
        if requirement == "MSG-17" and topology.has(Trait.SHARED_FOLDER):
            return {_SCHEDULER: "apart"}  # a write then spans two journals, as in no other sound scenario
        return self.small_segments(topology) if requirement == "SCHEDULE-1" else {}

    def features(self, topology: Topology, settings: Settings) -> Features:
        redelivers = int(settings.get("maximumRedeliveries", 0)) > 0
        return Features(frozenset(Feature) - ({Feature.REJECTION} if redelivers else set()))

    def small_segments(self, topology: Topology) -> Settings:
        return {} if topology.has(Trait.DATABASE) else {"journalMaxFileLength": "8192"}

    def timings(self, topology: Topology, settings: Settings, scale: float) -> Timings:
        keep_alive = float(settings[KEEP_ALIVE]) / 1000
        silence = 0.0
        if topology.has(Trait.PAIR):
            silence = float(settings["replicationTimeout"]) / 1000
        elif topology.has(Trait.ROW_LOCK):
            silence = float(settings.get("lockSessionTimeout", 0)) / 1000 or math.ceil(keep_alive + 2)
        return Timings(
            topology,
            keep_alive=keep_alive,
            lock_interval=float(settings[LOCK_INTERVAL]) / 1000,
            silence=silence,
            recovery=_RECOVERY_SECONDS * scale,
            startup=_STARTUP_SECONDS * scale,
            scale=scale,
        )

    def validate(self, topologies: Sequence[Topology]) -> None:
        if self._mutant is None:
            return
        homes = {mutant["name"]: mutant["topology"] for mutant in _description()["mutants"]}
        if self._mutant not in homes:
            raise SetupError(f"--mutant: there is no {self._mutant!r}. Choose from: {', '.join(homes)}")
        home = TOPOLOGIES[homes[self._mutant]]
        same_lock = home.has(Trait.LOCAL_FOLDER) and any(each.has(Trait.SHARED_FOLDER) for each in topologies)
        if home not in topologies and not same_lock:
            raise SetupError(f"--mutant: {self._mutant} needs --topology={homes[self._mutant]}")

    def validate_settings(self, topology: Topology, settings: Settings, scale: float) -> None:
        settable = sorted(set(_description()["settings"]) - _PLACED_BY_THE_HARNESS, key=str.lower)
        for name in settings:
            if name not in settable:
                why = "is the harness's to set" if name in _PLACED_BY_THE_HARNESS else "is not a setting"
                raise SetupError(f"{name!r} {why}. Choose from: {', '.join(settable)}")
        self._ask_the_broker(topology, {**self.default_settings(topology, scale), **settings})

    def command(self, plan: NodePlan, settings: Settings) -> list[str]:
        values = {"brokerName": plan.name, **settings, **_placement(plan)}
        if _SCHEDULER in settings and plan.data_folder:
            values[_SCHEDULER] = str(plan.data_folder / settings[_SCHEDULER])
        config = plan.private_folder / "broker.json"
        config.write_text(json.dumps(values))
        program = ["python3", *_MODULE] if plan.in_container else _PROGRAM
        return [*program, "--config", str(config), *(["--mutant", self._mutant] if self._mutant else [])]

    def role(self, plan: NodePlan, output: Callable[[], str]) -> RoleReport | None:
        connection = http.client.HTTPConnection(*plan.status, timeout=_STATUS_SECONDS)
        try:
            connection.request("GET", "/")
            status = json.load(connection.getresponse())
            return RoleReport(slave=status["Slave"], in_sync=bool(status.get("inSync")))
        except (OSError, http.client.HTTPException, ValueError, KeyError):
            return None
        finally:
            connection.close()

    def _ask_the_broker(self, topology: Topology, settings: Settings) -> None:
        with tempfile.TemporaryDirectory(prefix="onemaster-") as folder:  # --check opens nothing
            plan = replace(imagined_plans(topology, Path(folder))[0], private_folder=Path(folder))
            check = subprocess.run([*self.command(plan, settings), "--check"], capture_output=True, text=True)
        if check.returncode:
            cause = check.stderr.strip().replace(f"{folder}/broker.json: ", "").removeprefix("onemaster: ")
            raise SetupError(f"on {topology.name} the broker refuses this: {cause}")


@functools.cache
def _description() -> dict[str, Any]:
    described = subprocess.run([*_PROGRAM, "--describe"], capture_output=True, text=True)
    if described.returncode:
        raise SetupError(f"the reference broker does not start: {described.stderr.strip()}")
    return dict(json.loads(described.stdout))


def _placement(plan: NodePlan) -> dict[str, str]:
    values = {"listen": f"stomp://{plan.client}", "statusListen": f"http://{plan.status}"}
    if login := plan.database:
        values["dataSource"] = (
            f"{login.kind}://{quote(login.user, safe='')}:{quote(login.password, safe='')}"
            f"@{login.address}/{quote(login.schema, safe='')}"
        )
        values["locker"] = "lease" if plan.topology.leased else "row"
    if plan.data_folder:
        values["dataDirectory"] = str(plan.data_folder)
    if plan.scheduler_folder:
        values[_SCHEDULER] = str(plan.scheduler_folder)
    if plan.replication:
        values["replicationListen"] = f"tcp://{plan.replication}"
    if plan.master:
        values["masterConnectorURI"] = f"tcp://{plan.master}"
    return values
