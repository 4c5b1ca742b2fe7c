"""`onemaster audit`: find loss and duplication in large logs, on Spark."""

import argparse
import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onemaster.cli.outcome import AUDIT_PACKAGES, EXIT_CODES, PASSED, install_command, print_json, refuse
from onemaster.core.errors import SetupError
from onemaster.reports.audit.base.options import (
    FORMAT_NAMES,
    Judging,
    Reading,
    Source,
    parse_failover,
    parse_renames,
)
from onemaster.reports.audit.rendering import render
from onemaster.reports.history.classes import CLASSES, VIOLATIONS
from onemaster.reports.history.reading import HistoryError
from onemaster.reports.history.spelling import MICROSECONDS_PER, parse_region
from onemaster.topologies.system.java import ensure_java, find_java

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    from onemaster.reports.audit.inputs import Input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file, folder, glob or URI")

    add = parser.add_argument_group("reading").add_argument
    add("--sources", type=Path, metavar="FILE", help="a TOML file that says how each log is read")
    add("--preview", action="store_true", help="show what each source's first lines become, and stop")
    add(
        "--format",
        choices=[name for name in FORMAT_NAMES if name != "text"],
        help="the format of every file (default: detected, file by file)",
    )
    add("--map", action="append", default=[], metavar="OURS=THEIRS", help="rename a column or an event")
    add("--id-property", metavar="NAME", help="the message property that holds the application's id")
    add("--time-unit", choices=list(MICROSECONDS_PER), help="of numeric times (default: from their size)")
    add("--time-format", metavar="PATTERN", help="of other times, such as 'dd/MM/yyyy HH:mm:ss'")
    add("--timezone", type=_zone, metavar="ZONE", help="of times that name none (default: UTC)")
    add("--ignore-id-case", action="store_true", help="take ids that differ only in letter case for one")
    add("--failover", action="append", default=[], metavar="TIME", help="when there was one; repeatable")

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
    add("--out", metavar="DIR", help="write messages.csv and .parquet, summary.json and report.html")
    add("--overwrite", action="store_true", help="let --out replace those four")

    add = parser.add_argument_group("Spark").add_argument
    add("--master", metavar="URL", help="the cluster (default: this machine)")
    add("--conf", action="append", default=[], type=_setting, metavar="KEY=VALUE", help="a Spark setting")
    add("--verbose", action="store_true", help="show Spark's log")


def run(arguments: argparse.Namespace) -> int:
    if missing := [
        need for module, need in AUDIT_PACKAGES.items() if importlib.util.find_spec(module) is None
    ]:
        return refuse(f"the audit needs PySpark and Polars. Get them with: {install_command(*missing)}")
    from onemaster.reports.audit import inputs, preview, refusals, session

    sources: list[Source] = []
    try:
        sources, _ = _prepare(arguments)
        result = _answer(arguments, sources)
    except inputs.Unrecognised as error:
        return refuse(refusals.with_a_start(error, sources))
    except (HistoryError, SetupError, session.SparkFailure) as error:
        return refuse(error)
    if arguments.json:
        print_json(result)
    else:
        text = preview.render_preview(result) if arguments.preview else render(result)
        print(text.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding))
    return PASSED if arguments.preview else EXIT_CODES[result["verdict"]]


def _answer(arguments: argparse.Namespace, sources: list[Source]) -> dict[str, Any]:
    """What can be refused or shown without a JVM is, at once."""
    from onemaster.reports.audit import inputs, preview, progress, session
    from onemaster.reports.audit.base import files
    from onemaster.reports.audit.formats.layout import SparkLayout

    local = inputs.look_at(None, sources)
    remote = any(files.is_uri(path) for source in sources for path in source.paths)
    if arguments.preview and not remote:
        return preview.preview(None, local)
    chosen = dict(arguments.conf)
    size = (
        None if remote else sum(each.file.text_size for each in local if isinstance(each.layout, SparkLayout))
    )
    settings = session.settings(arguments.master or chosen.get("spark.master"), size) | chosen
    java_home = None if session.under_spark_submit() else _java()
    with session.spark_context(settings, java_home, verbose=arguments.verbose) as spark:
        return progress.with_progress(spark, lambda: audit_on(spark, arguments, None if remote else local))


def audit_on(
    running: "SparkContext | SparkSession", arguments: argparse.Namespace, seen: "list[Input] | None" = None
) -> dict[str, Any]:
    """The command's work, on a Spark that is already up."""
    from onemaster.reports.audit import inputs, job, preview
    from onemaster.reports.audit.output import Output

    spark: Any = getattr(running, "sparkContext", running)
    sources, judging = _prepare(arguments)
    seen = seen or inputs.look_at(spark, sources)
    if arguments.preview:
        return preview.preview(spark, seen)
    output = Output(arguments.out, arguments.overwrite) if arguments.out else None
    if output:
        output.check(spark)
    return job.audit(spark, seen, judging, output)


def _prepare(arguments: argparse.Namespace) -> tuple[list[Source], Judging]:
    from onemaster.reports.audit.formats.time_formats import spelling_of
    from onemaster.reports.audit.output import Output

    if not arguments.paths and not arguments.sources:
        raise HistoryError("name the logs, or a sources file with --sources")
    if arguments.out and not arguments.preview:
        Output(arguments.out, arguments.overwrite).check()
    try:
        arguments.time_format and spelling_of(arguments.time_format)
    except ValueError as error:
        raise HistoryError(f"--time-format: {error}") from None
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
    sources = [Source(None, tuple(arguments.paths), reading)] if arguments.paths else []
    ignore_id_case = arguments.ignore_id_case
    failovers = tuple(parse_failover(at, arguments.timezone) for at in arguments.failover)
    if arguments.sources:
        from onemaster.reports.audit.sources_file import read_sources

        said = read_sources(arguments.sources, reading)
        sources += said.sources
        ignore_id_case |= said.ignore_id_case
        failovers += said.failovers
    fail_on = frozenset(arguments.fail_on or VIOLATIONS)
    verdict = (arguments.drained, arguments.settle, arguments.allow_unreadable, fail_on)
    return sources, Judging(*verdict, ignore_id_case, failovers)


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
        parse_region(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return name
