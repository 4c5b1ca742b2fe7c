"""Starts a quiet Spark that fits the machine and the input, and that ends when the command does."""

import logging
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

MIB = 2**20
_LOOPBACK = "127.0.0.1"
_THIS_MACHINE = re.compile(r"local.*|spark://(localhost|127\.0\.0\.1):\d+")
_SMALL_INPUT = 64 * MIB
# By default the optimising compiler spends a core on Spark's planner, while the row loops wait their turn.
_OPTIMISE_ONLY_HOT_CODE = (
    "-XX:Tier4InvocationThreshold=200000 -XX:Tier4MinInvocationThreshold=20000 "
    "-XX:Tier4CompileThreshold=400000 -XX:Tier4BackEdgeThreshold=1000000"
)
# A batch job wants throughput, not short pauses. Verifying Spark's own classes takes a tenth of a short run.
_FOR_A_BATCH = (
    "-XX:+UseParallelGC -XX:+UseTransparentHugePages "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
# Spark gives a task one core. Each chunk needs the memory of the one before, so it is not given back at once.
_FOR_WORKERS = {
    "POLARS_MAX_THREADS": "1",
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:10000",
    "MALLOC_MMAP_THRESHOLD_": str(32 * MIB),
    "MALLOC_TRIM_THRESHOLD_": str(128 * MIB),
}
_SHUTDOWN_SECONDS = 30
_NOISY_LOGGERS = ("py4j", "SQLQueryContextLogger", "DataFrameQueryContextLogger")

SQL_SETTINGS = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.legacy.timeParserPolicy": "CORRECTED",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",  # the ids 007 and 7 differ
    "spark.sql.legacy.parquet.nanosAsLong": "true",
    "spark.sql.codegen.hugeMethodLimit": "8000",  # the JVM never compiles a larger method
    "spark.sql.icu.caseMappings.enabled": "false",  # slow to load
    "spark.sql.constraintPropagation.enabled": "false",  # slow to plan on wide rows, and finds nothing here
}
# Whatever a site's defaults say, no input may be skipped in silence.
_SOUNDNESS = {"spark.sql.files.ignoreCorruptFiles": "false", "spark.sql.files.ignoreMissingFiles": "false"}


class SparkFailure(Exception):
    """Spark did not start, or a job died. The message is the root cause, without the stack."""


def under_spark_submit() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def settings(master: str | None, input_bytes: int | None) -> dict[str, str]:
    """`input_bytes` is how much the JVM itself will parse, or None if that is not known before it is up."""
    chosen = {"spark.app.name": "onemaster audit", **SQL_SETTINGS, **_SOUNDNESS}
    chosen |= {f"spark.executorEnv.{name}": value for name, value in _FOR_WORKERS.items()}
    if under_spark_submit():
        return chosen | ({"spark.master": master} if master else {})
    master = master or "local[*]"
    small = input_bytes is not None and input_bytes < _SMALL_INPUT
    # A small job ends before the optimising compiler pays.
    java_options = f"{_FOR_A_BATCH} {'-XX:TieredStopAtLevel=1' if small else _OPTIMISE_ONLY_HOT_CODE}"
    chosen |= {
        "spark.master": master,
        "spark.driver.memory": f"{_heap_bytes(input_bytes) // MIB}m",
        "spark.driver.defaultJavaOptions": java_options,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.python.sql.dataFrameDebugging.enabled": "false",
        "spark.sql.catalogImplementation": "in-memory",
        "spark.sql.artifact.isolation.enabled": "false",
    }
    if master.startswith("local") and "SPARK_HOME" not in os.environ:
        chosen["spark.python.daemon.module"] = "onemaster.reports.audit.worker_daemon"
    if _THIS_MACHINE.fullmatch(master):
        chosen |= {"spark.driver.host": _LOOPBACK, "spark.driver.bindAddress": _LOOPBACK}
    return chosen


def _heap_bytes(input_bytes: int | None) -> int:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_text()))
    # Tasks spill to disk, so past a point it is their number that needs memory, not the input.
    enough = 3072 * MIB + 512 * MIB * len(os.sched_getaffinity(0))
    wanted = enough if input_bytes is None else min(enough, 2048 * MIB + input_bytes)
    return max(512 * MIB, min(wanted, memory // 2))


@contextmanager
def spark_context(
    chosen: Mapping[str, str], java_home: Path | None, *, verbose: bool = False
) -> Iterator[SparkContext]:
    """The JVM also ends if this process is killed: it exits when its standard input closes."""
    if java_home:
        os.environ["JAVA_HOME"] = str(java_home)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    if chosen.get("spark.driver.bindAddress") == _LOOPBACK:
        os.environ["SPARK_LOCAL_IP"] = _LOOPBACK
    for name in () if verbose else _NOISY_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    conf = SparkConf(loadDefaults=False).setAll(list(chosen.items()))
    with tempfile.TemporaryFile() as log:
        gateway = None
        try:
            with _unlogged():
                streams = dict.fromkeys(("stdout", "stderr"), 2 if verbose else log)
                gateway = launch_gateway(conf, streams)  # type: ignore[no-untyped-call]
                on_interrupt = signal.getsignal(signal.SIGINT)
                spark = SparkContext(conf=conf, gateway=gateway)
                signal.signal(signal.SIGINT, on_interrupt)  # PySpark's own handler can hang on a busy JVM
            # The JVM ends without a goodbye, of which this server would print a traceback.
            spark._accumulatorServer.handle_error = lambda *_: None  # type: ignore[method-assign]
            yield spark
        except (Py4JError, PySparkException, ConnectionError) as error:
            if verbose:
                raise
            raise SparkFailure(_root_cause(error, log)) from error
        finally:
            _stop(gateway)


@contextmanager
def spark_session(chosen: Mapping[str, str], java_home: Path | None) -> Iterator[SparkSession]:
    """Spark SQL takes seconds to load, which an audit of local text does without."""
    with spark_context(chosen, java_home) as context:
        yield SparkSession(context)


@contextmanager
def _unlogged() -> Iterator[None]:
    """On Ctrl-C, Py4J prints a traceback through the root logger."""
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _stop(gateway: Any) -> None:
    jvm = gateway and gateway.proc
    if not jvm:
        return  # spark-submit owns it
    # Py4J tells the JVM of each object that Python frees, and logs a traceback if the JVM has gone.
    gateway._gateway_client.is_connected = False
    with _unlogged():
        jvm.stdin.close()
        try:
            jvm.wait(_SHUTDOWN_SECONDS)
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            jvm.kill()
            jvm.wait()


def _root_cause(error: Exception, log: IO[bytes]) -> str:
    log.seek(max(0, log.seek(0, os.SEEK_END) - 64 * 1024))
    logged = log.read().decode(errors="replace")
    try:
        told = str(error)
    except (Py4JError, ConnectionError):
        told = ""  # describing a Java error takes a living JVM
    if "OutOfMemoryError" in told + logged:
        return "Spark ran out of memory. Give it more, as with --conf spark.driver.memory=8g."
    lines = told.splitlines()[isinstance(error, Py4JJavaError) :]
    if not lines or "JAVA_GATEWAY_EXITED" in told or type(error) is Py4JError:
        lines = [
            line for line in logged.splitlines() if re.search("Error|Exception|Invalid|ERROR", line)
        ] or lines
    causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
    where = re.search(r"reading file (\S+?)\.?\s", told + " ")
    cause = (causes[-1] if causes else lines[0] if lines else "the JVM ended").lstrip(": ")[:600]
    return f"Spark failed{f' on {where[1]}' if where else ''}: {cause} (--verbose shows its log)"
