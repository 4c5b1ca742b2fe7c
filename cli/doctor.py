"""`onemaster doctor`: what this machine can run, and how to get the rest. It installs nothing."""

import argparse
import importlib.metadata
from collections.abc import Callable
from dataclasses import asdict, dataclass

from onemaster.cli.outcome import AUDIT_PACKAGES, PASSED, install_command, print_json
from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.activemq.driver.installation import find_installation
from onemaster.topologies.brokers.rabbitmq.installation import chosen_installation
from onemaster.topologies.databases import DATABASES
from onemaster.topologies.kinds import TOPOLOGIES
from onemaster.topologies.runtimes.choice import Runtimes
from onemaster.topologies.runtimes.docker.engine.connection import engine_host, why_no_engine
from onemaster.topologies.runtimes.docker.engine.private_engine import why_no_private_engine
from onemaster.topologies.system import faketime, java
from onemaster.topologies.system.disk.faulty_disk import why_no_fuse
from onemaster.topologies.system.network.private_network import why_no_namespaces
from onemaster.topologies.system.user_cache import cache_root

_ON_FIRST_USE = "installed into the cache on first use, with no root; or install {} yourself"


@dataclass(frozen=True)
class Part:
    name: str
    needed_for: str
    found: bool
    detail: str
    """What was found, or how to get it."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    no_fuse, no_engine, no_private = why_no_fuse(), why_no_engine(), why_no_private_engine()
    no_network = why_no_namespaces()
    parts = [
        *(
            _part(each.title, f"--database={name}", each.find, _ON_FIRST_USE.format("it"))
            for name, each in DATABASES.items()
        ),
        _part("libfaketime", "LEASE-3", faketime.find_faketime, _ON_FIRST_USE.format("faketime")),
        Part("FUSE", "MSG-7, MSG-9, FILE-2", no_fuse is None, no_fuse or "it mounts"),
        Part("Docker engine", "--runtime=docker, shared-nfs", not no_engine, no_engine or engine_host()),
        Part(
            "private engine",
            "make conformance-docker with no engine",
            not no_private,
            no_private or "root and its tools are there",
        ),
        _part("ActiveMQ", "--broker=activemq", _activemq, ""),
        _part(
            "RabbitMQ", "--broker=rabbitmq", _rabbitmq, _ON_FIRST_USE.format("it") + ", and set RABBITMQ_HOME"
        ),
        Part("user namespaces", "replicated", not no_network, no_network or "they make a network"),
        _part(
            "PySpark",
            "onemaster audit",
            lambda: all(map(_version, AUDIT_PACKAGES)) and _version("pyspark"),
            install_command(*AUDIT_PACKAGES.values()),
        ),
        _part("Java", "onemaster audit, ActiveMQ", java.find_java, _ON_FIRST_USE.format("a JDK")),
        _part(
            "allure-pytest",
            "--alluredir",
            lambda: _version("allure-pytest"),
            install_command("allure-pytest"),
        ),
    ]
    obstacles = {name: Runtimes(None).missing(topology) for name, topology in TOPOLOGIES.items()}
    if arguments.json:
        topologies = [{"name": name, "runs": not why, "reason": why} for name, why in obstacles.items()]
        print_json(
            {"parts": [asdict(part) for part in parts], "topologies": topologies, "cache": str(cache_root())}
        )
        return PASSED
    for part in parts:
        print(f"{'found' if part.found else 'missing':<8} {part.name} (for {part.needed_for}): {part.detail}")
    print()
    for name, why in obstacles.items():
        print(f"{'no' if why else 'runs':<8} {name}{f' {why}' if why else ''}")
    print(f"\nCache: {cache_root()}")
    return PASSED


def _part(name: str, needed_for: str, find: Callable[[], object], advice: str) -> Part:
    try:
        found = find()
    except SetupError as error:
        return Part(name, needed_for, False, str(error))
    return Part(name, needed_for, bool(found), str(found or advice))


def _activemq() -> str:
    installation = find_installation()
    return f"{installation.version}, {installation.home}"


def _rabbitmq() -> str | None:
    release = chosen_installation()
    return f"{release.version}, {release.home}" if release.home.exists() else None


def _version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None
