"""`onemaster audit`: find loss and duplication in large logs, on Spark."""

import argparse
import importlib.util
import sys
import zoneinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onemaster.cli.outcome import EXIT_CODES, PYSPARK, install_command, print_json, refuse
from onemaster.core.errors import SetupError
from onemaster.reports.audit.options import FORMAT_NAMES, Judging, Reading, parse_renames
from onemaster.reports.audit.rendering import render
from onemaster.reports.history.classes import CLASSES, VIOLATIONS
from onemaster.reports.history.reading import HistoryError
from onemaster.reports.history.spelling import MICROSECONDS_PER
from onemaster.topologies.system.java import ensure_java, find_java

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from onemaster.reports.audit.files import LogFile


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, folder, glob or URI")

    add = parser.add_argument_group("reading").add_argument
    add("--format", choices=FORMAT_NAMES, help="the format of every file (default: detected, file by file)")
    add("--map", action="append", default=[], metavar="OURS=THEIRS", help="rename a column or an event")
    add("--id-property", metavar="NAME", help="the message property that holds the application's id")
    add("--time-unit", choices=list(MICROSECONDS_PER), help="of numeric times (default: from their size)")
    add("--time-format", metavar="PATTERN", help="of other times, such as 'dd/MM/yyyy HH:mm:ss'")
    add(
        "--timezone", type=_zone, default="UTC", metavar="ZONE", help="of times that name none (default: UTC)"
    )

    add = parser.add_argument_group("the verdict").add_argument
    add("--drained", action="store_true", help="the destinations were empty before the log and after it")
    add(
        "--settle",
        type=float,
        metavar="SECONDS",
        help="a message is lost once one sent this much later is consumed",
    )
    add("--allow-unreadable", type=int, default=0, metavar="N", help="judge despite up to N unreadable lines")
    add(
        "--fail-on",
        action="extend",
        type=_classes,
        metavar="CLASS",
        help="fail on these classes only; repeatable (default: violations, which names all five)",
    )

    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the summary as JSON")
    add("--out", metavar="DIR", help="write messages.parquet, summary.json and report.html here")
    add("--overwrite", action="store_true", help="let --out replace those three")

    add = parser.add_argument_group("Spark").add_argument
    add("--master", metavar="URL", help="the cluster (default: this machine)")
    add("--conf", action="append", default=[], type=_setting, metavar="KEY=VALUE", help="a Spark setting")
    add("--verbose", action="store_true", help="show Spark's log")


def run(arguments: argparse.Namespace) -> int:
    if importlib.util.find_spec("pyspark") is None:
        return refuse(f"the audit needs PySpark. Get it with: {install_command(PYSPARK)}")
    from onemaster.reports.audit import files, progress, session

    try:
        _prepare(arguments)  # what can be refused without a JVM is refused at once
        local = _local_files(arguments)
        size = None if any(map(files.is_uri, arguments.paths)) else sum(file.text_size for file in local)
        chosen = dict(arguments.conf)
        settings = session.settings(arguments.master or chosen.get("spark.master"), size) | chosen
        java_home = None if session.under_spark_submit() else _java()
        with session.spark_session(settings, java_home, verbose=arguments.verbose) as spark:
            summary = progress.with_progress(spark, lambda: audit_on(spark, arguments))
    except (HistoryError, SetupError, session.SparkFailure) as error:
        return refuse(error)
    if arguments.json:
        print_json(summary)
    else:
        print(render(summary).encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
    return EXIT_CODES[summary["verdict"]]


def audit_on(spark: "SparkSession", arguments: argparse.Namespace) -> dict[str, Any]:
    """The command's work, in a session that is already up."""
    from onemaster.reports.audit import files, job
    from onemaster.reports.audit.output import Output

    reading, judging = _prepare(arguments)
    output = Output(arguments.out, arguments.overwrite) if arguments.out else None
    if output:
        output.check(spark)
    remote = [
        file for path in arguments.paths if files.is_uri(path) for file in files.list_remote(spark, path)
    ]
    return job.audit(spark, files.distinct(remote + _local_files(arguments)), reading, judging, output)


def _prepare(arguments: argparse.Namespace) -> tuple[Reading, Judging]:
    from onemaster.reports.audit.output import Output

    if arguments.out:
        Output(arguments.out, arguments.overwrite).check()
    columns, event_names = parse_renames(arguments.map)
    reading = Reading(
        format=arguments.format,
        columns=columns,
        event_names=event_names,
        id_property=arguments.id_property,
        time_unit=arguments.time_unit,
        time_format=arguments.time_format,
        timezone=arguments.timezone,
    )
    fail_on = frozenset(arguments.fail_on or VIOLATIONS)
    return reading, Judging(arguments.drained, arguments.settle, arguments.allow_unreadable, fail_on)


def _local_files(arguments: argparse.Namespace) -> "list[LogFile]":
    from onemaster.reports.audit import files

    return [file for path in arguments.paths if not files.is_uri(path) for file in files.list_local(path)]


def _java() -> Path:
    if found := find_java():
        return found
    print("onemaster: Spark needs Java 17 or 21; installing one into your cache", file=sys.stderr)
    return ensure_java()


def _classes(words: str) -> list[str]:
    names = [name for word in words.split(",") for name in (VIOLATIONS if word == "violations" else [word])]
    if not set(names) <= set(CLASSES):
        raise argparse.ArgumentTypeError(f"{words!r} is not among: violations, {', '.join(CLASSES)}")
    return names


def _setting(pair: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"{pair!r} is not KEY=VALUE")
    return key, value


def _zone(name: str) -> str:
    try:
        return name if name == "UTC" else zoneinfo.ZoneInfo(name).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise argparse.ArgumentTypeError(f"{name!r} is not a time zone such as Europe/Paris") from None
