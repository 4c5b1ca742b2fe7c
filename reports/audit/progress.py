"""Runs a Spark job behind a progress bar, where Ctrl-C can always reach it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from pyspark import SparkContext
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's thread, this one does not keep an interrupted command alive."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result


def with_progress(spark: SparkContext, work: Callable[[], T]) -> T:
    result = in_background(work)
    console = Console(stderr=True)
    if not console.is_terminal:
        return result.result()
    tracker = spark.statusTracker()
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True) as progress:
        bar = progress.add_task("Looking at the files", total=None)
        while not wait([result], timeout=0.25).done:
            for stage in tracker.getActiveStageIds()[:1]:
                if info := tracker.getStageInfo(stage):
                    label = f"Auditing, stage {stage + 1}"
                    progress.update(bar, description=label, completed=info.numCompletedTasks)
                    progress.update(bar, total=info.numTasks)
    return result.result()
