"""`onemaster lint`: find high-availability mistakes in activemq.xml."""

import argparse
import sys
from collections import Counter
from dataclasses import asdict

from onemaster.cli.outcome import EXIT_CODES, print_json, refuse
from onemaster.core.errors import SetupError
from onemaster.reports.history.wording import printable
from onemaster.topologies.brokers.activemq.lint.findings import Severity
from onemaster.topologies.brokers.activemq.lint.linter import Report, lint
from onemaster.topologies.brokers.activemq.xml.model import BrokerConfig, Undecided
from onemaster.topologies.brokers.activemq.xml.placeholders import values_for
from onemaster.topologies.brokers.activemq.xml.reader import read_config

MAX_FILES = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="an activemq.xml; several are the nodes of one master/slave group",
    )
    parser.add_argument(
        "--define",
        action="append",
        default=[],
        metavar="[N:]NAME=VALUE",
        help="the value of ${NAME}; with N:, only in the Nth FILE; repeatable",
    )
    parser.add_argument(
        "--properties",
        action="append",
        default=[],
        metavar="[N:]FILE",
        help="a Java properties file of such values, which --define overrides; repeatable",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: argparse.Namespace) -> int:
    try:
        if len(arguments.files) > MAX_FILES:
            raise SetupError(
                f"more files than the limit of {MAX_FILES}: give the nodes of one group at a time"
            )
        values = values_for(len(arguments.files), arguments.properties, arguments.define)
        configs = list(map(read_config, arguments.files, values))
    except SetupError as error:
        return refuse(printable(error))
    report = lint(configs)
    if arguments.json:
        nodes = [{"file": config.file, "topology": _topology(config)} for config in configs]
        print_json({"verdict": report.verdict, "nodes": nodes, **asdict(report)})
    else:
        encoding = sys.stdout.encoding or "utf-8"
        for line in _describe(report, configs):
            print(printable(line).encode(encoding, "backslashreplace").decode(encoding))
    return EXIT_CODES[report.verdict]


def _topology(config: BrokerConfig) -> str | None:
    try:
        return config.topology.name if config.topology else None
    except Undecided:
        return None


def _describe(report: Report, configs: list[BrokerConfig]) -> list[str]:
    lines = []
    for each in report.findings:
        lines.append(f"{each.file}:{each.line}: {each.severity}: {each.rule} ({each.requirement})")
        lines += [f"  {each.message}", f"  Fix: {each.fix}"]
    lines += (f"{note.file}:{note.line}: note: {note.message}" for note in report.notes)
    counts = Counter(finding.severity for finding in report.findings)
    tally = [_count(counts[Severity.ERROR], "error"), _count(counts[Severity.WARNING], "warning")]
    if counts[Severity.INCONCLUSIVE]:
        tally.append(f"{counts[Severity.INCONCLUSIVE]} undecided")
    topologies = ", ".join(dict.fromkeys(filter(None, map(_topology, configs))))
    scope = _count(len(configs), "node") + (f" ({topologies})" if topologies else "")
    lines.append(f"{report.verdict}: {', '.join(tally)} in {scope}.")
    if len(configs) == 1:
        lines.append("Give every node's file together to compare their names, stores and locks.")
    return lines


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
