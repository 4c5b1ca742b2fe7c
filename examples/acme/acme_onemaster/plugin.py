"""The hooks, which the entry point leads to."""

from pathlib import Path

from acme_onemaster.driver import AcmeDriver
from acme_onemaster.invoices import ACME_1, payee_kept
from onemaster.core.options import Flag
from onemaster.fixtures.scenario import Requirement
from onemaster.reports.checks.check import Check
from onemaster.topologies.contracts.driver import Broker


def onemaster_requirements() -> list[Requirement]:
    return [ACME_1]


def onemaster_checks() -> list[Check]:
    return [payee_kept]


def onemaster_suites() -> list[Path]:
    return [Path(__file__).with_name("scenarios")]


def onemaster_brokers() -> list[Broker]:
    flags = [Flag("--mutant", "NAME", "plant this bug in the broker")]
    return [Broker("acme", lambda given, imported: AcmeDriver(given.one("--mutant")), flags)]
