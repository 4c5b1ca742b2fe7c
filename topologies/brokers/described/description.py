"""A driver file, read and checked as a whole."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from onemaster.core.validation import Place
from onemaster.topologies.brokers.described.features import read_features
from onemaster.topologies.brokers.described.folders import find_folders
from onemaster.topologies.brokers.described.launch import Launch
from onemaster.topologies.brokers.described.roles import RoleReader
from onemaster.topologies.brokers.described.settings import Setting, read_settings, read_values
from onemaster.topologies.brokers.described.stomp import read_dialect
from onemaster.topologies.brokers.described.tables import Value, beside, inner_path, read_document
from onemaster.topologies.brokers.described.templates import ALL_SETTINGS, Template
from onemaster.topologies.brokers.described.timings import TimingRules
from onemaster.topologies.contracts.dialect import StompDialect
from onemaster.topologies.contracts.driver import Platform, Software
from onemaster.topologies.contracts.features import Features, Trait
from onemaster.topologies.contracts.plan import imagined_plans
from onemaster.topologies.contracts.topology import Settings, Topology
from onemaster.topologies.databases import DATABASES
from onemaster.topologies.kinds import TOPOLOGIES

_PLATFORMS = {platform.name.lower(): platform for platform in Platform}
_BY_TOPOLOGY = ("settings", "timings", "features", "small_segments", "unsupported")
_KEYS = (
    *("name", "version", "command", "lock_file", "expectations", "topology", "folders", "files", "container"),
    *("role", "stomp", "databases", *_BY_TOPOLOGY, "advice"),
)
# A broker that is not told of these would use addresses and folders outside the sandbox.
_MUST_USE = ("client", "database", "data_folder", "replication", "master", "members")

Table = Mapping[str, Value]


@dataclass(frozen=True)
class OnTopology:
    """The file's common tables, with one topology's own laid over them."""

    settings: Mapping[str, Setting]
    timings: TimingRules
    features: Features
    small_segments: Settings
    unsupported: Mapping[str, str]
    """The reason, by requirement or family."""


@dataclass(frozen=True)
class Description:
    place: Place
    name: str
    version: str | None
    launch: Launch
    folders: Mapping[str, Path]
    software: Software
    role: RoleReader
    dialect: StompDialect
    databases: list[str]
    topologies: Mapping[Topology, OnTopology]
    lock_file: PurePosixPath | None
    expectations: Path | None
    advice: Mapping[str, Template]
    requirements: Mapping[str, Place]
    """Each id and family that the file names."""


def read_description(path: Path) -> Description:
    document = read_document(path)
    top = document.table(*_KEYS)
    container = top["container"].table("image", "platform", "command")
    name = top["name"].line()
    launch = Launch.read(top["files"], top["command"], container["command"])
    role = RoleReader(top["role"])
    own = _topology_tables(top["topology"])
    lock, expectations = top["lock_file"], top["expectations"]
    lock_file = inner_path(lock.line(), lock.place, "data_folder") if lock else None
    for topology, tables in own.items():
        _check_needs(topology, top, launch, role)
        _check_settings_are_used((top["settings"], tables["settings"]), launch)
    topologies = {topology: _on_topology(topology, top, tables) for topology, tables in own.items()}
    advice = {key: Template(each.text(), each.place) for key, each in _by_requirement(top["advice"]).items()}
    naming = (top["advice"], top["unsupported"], *(tables["unsupported"] for tables in own.values()))
    platform = _PLATFORMS[container["platform"].choice(_PLATFORMS, "shell")]
    image, dialect = container["image"].line("") or None, read_dialect(top["stomp"])
    folders = find_folders(top["folders"])  # last: the file's own mistakes come before this machine's
    return Description(
        place=document.place,
        name=name,
        version=top["version"].line("") or None,
        launch=launch,
        folders=folders,
        software=Software(platform, tuple(dict.fromkeys(folders.values())), image),
        role=role,
        dialect=dialect,
        databases=[each.choice(DATABASES) for each in top["databases"].elements()]
        if top["databases"]
        else ["mysql"],
        topologies=topologies,
        lock_file=lock_file,
        expectations=beside(document.place, expectations.line()) if expectations else None,
        advice=advice,
        requirements={key: each.place for table in naming for key, each in _by_requirement(table).items()},
    )


def _topology_tables(value: Value) -> dict[Topology, Table]:
    given = {TOPOLOGIES[name]: each for name, each in value.table(*TOPOLOGIES).items() if each}
    if not given:
        raise value.place.error(f"is missing: add [topology.NAME] for any of {', '.join(TOPOLOGIES)}")
    return {topology: each.table(*_BY_TOPOLOGY) for topology, each in given.items()}


def _on_topology(topology: Topology, top: Table, own: Table) -> OnTopology:
    settings = read_settings(top["settings"]) | read_settings(own["settings"])
    unsupported = _by_requirement(top["unsupported"]) | _by_requirement(own["unsupported"])
    reasons = {key: " ".join(each.text().split()) for key, each in unsupported.items()}
    for key, reason in reasons.items():
        if not reason:
            raise unsupported[key].wrong("the reason, which the skip will show")
    return OnTopology(
        settings,
        TimingRules(topology, top["timings"], own["timings"], settings),
        read_features(top["features"], own["features"], reasons),
        read_values(top["small_segments"], settings) | read_values(own["small_segments"], settings),
        reasons,
    )


def _by_requirement(table: Value) -> dict[str, Value]:
    return {key.strip().upper(): value for key, value in table.entries()}


def _check_needs(topology: Topology, top: Table, launch: Launch, role: RoleReader) -> None:
    place = top["topology"].place / topology.name
    given = (name for name in _MUST_USE if any(getattr(plan, name) for plan in imagined_plans(topology)))
    for name in (*given, *(["status"] if role.source == "http" else [])):
        if name not in launch.uses:
            raise place.error(f"neither a file nor the command uses the placeholder {name}")
    if topology.has(Trait.SHARED_FOLDER) and not top["lock_file"]:
        raise top["lock_file"].place.error(f"is missing: {topology.name} needs it")
    if topology.has(Trait.PAIR) and not role.in_sync:
        raise (top["role"].place / "in_sync").error(f"is missing: {topology.name} needs it")


def _check_settings_are_used(tables: tuple[Value, ...], launch: Launch) -> None:
    """A scenario that changed such a setting would show nothing, and pass."""
    for name, value in (entry for table in tables for entry in table.entries()):
        if not launch.uses & {ALL_SETTINGS, f"settings.{name}"}:
            raise value.place.error("neither a file nor the command uses it, so it would have no effect")
