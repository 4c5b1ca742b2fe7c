"""The driver that artemis.toml describes, which also installs what it runs."""

import os
import re
import tomllib
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.core.text import read_toml
from onemaster.core.validation import Place, validate
from onemaster.topologies.brokers.described.document import FORMAT, Document
from onemaster.topologies.brokers.described.driver import DescribedDriver
from onemaster.topologies.contracts.driver import RoleReport
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.topology import Settings, Topology
from onemaster.topologies.system import java, maven, user_cache

_RELEASE = "2.40.0"
_ARCHIVE = f"org.apache.activemq:apache-artemis:{_RELEASE}:tar.gz:bin"
_ENTRY = f"artemis-{_RELEASE}"
_NEEDED = re.compile(r"(?:lib|schema)/.+")
_FILE = Path(__file__).with_name("artemis.toml")
_REPLICATED = _FILE.with_name("replicated.toml")
# "Backup server ... is synchronized with primary server". Until then it cannot take over.
_IN_SYNC = "AMQ221024"
_VARIABLE = "ARTEMIS_HOME"


class ArtemisDriver(DescribedDriver):
    protocols = ("stomp", "amqp")

    def __init__(self) -> None:
        self._is_the_users = _VARIABLE in os.environ
        home, version = (
            _users_release() if self._is_the_users else (user_cache.cache_root() / _ENTRY, _RELEASE)
        )
        place, written = Place(_FILE), read_toml(_FILE, FORMAT)
        written["topology"]["replicated"] = tomllib.loads(_REPLICATED.read_text("utf-8"))
        super().__init__(validate(Document, written, place), place, {"home": home})
        self.version = version

    def cannot_run(self, topology: Topology) -> str | None:
        return super().cannot_run(topology) and "is not among the artemis driver's topologies"

    def has_one_master(self, topology: Topology) -> bool:
        return True

    def nodes(self, topology: Topology, settings: Settings) -> int | None:
        """The other pairs' backups have no vote, and so are left out."""
        if not topology.has(Trait.MESH):
            return None
        return int({**self.default_settings(topology, 1), **settings}["pairs"]) + 1

    def role(self, plan: NodePlan, output: Callable[[], str]) -> RoleReport | None:
        if not (report := super().role(plan, output)) or not plan.members:
            return report
        if int(plan.name.rpartition("-")[2]) > 2:
            return RoleReport(None)
        return None if report.slave and _IN_SYNC not in output() else report

    def advice(self, topology: Topology, requirement: str, settings: Settings) -> list[str]:
        lines = super().advice(topology, requirement, settings)
        if not topology.has(Trait.MESH) or not requirement.startswith(("REPL", "SCHEDULE")):
            return lines
        if settings["pairs"] == "1":
            lines.append("pairs=1 leaves no one to ask whether the other node is dead or cut off: use 3.")
        elif settings["vote-on-replication-failure"].lower() == "false":
            lines.append("vote-on-replication-failure=false lets a cut-off primary serve on: set it to true.")
        return lines

    def validate_locally(self, topology: Topology) -> None:
        """Its Java need not be on PATH."""

    def prepare(self, topology: Topology, say: Callable[[str], None]) -> None:
        if not java.find_java():
            say("installing Java into the user's cache, once")
            java.ensure_java()
        if not (self._is_the_users or user_cache.find_entry(_ENTRY)):
            say(f"installing Artemis {_RELEASE} from Maven into the user's cache, once")
            user_cache.ensure_entry(_ENTRY, partial(maven.unpack, _ARCHIVE, wanted=_NEEDED))

    def command(self, plan: NodePlan, settings: Settings) -> list[str]:
        program, *arguments = super().command(plan, settings)
        return [program if plan.in_container else str(self._java), *arguments]

    @cached_property
    def _java(self) -> Path:
        return java.ensure_java() / "bin/java"


def _users_release() -> tuple[Path, str]:
    if not (chosen := os.environ[_VARIABLE]).strip():
        raise SetupError(f"{_VARIABLE} is empty. Set it, or unset it to test Artemis {_RELEASE}")
    server = next(Path(chosen).glob("lib/artemis-server-[0-9]*.jar"), None)
    if server is None:
        raise SetupError(f"{_VARIABLE}: {chosen} is no release of Artemis: it has no lib/artemis-server jar")
    return Path(chosen).resolve(), server.stem.removeprefix("artemis-server-")
