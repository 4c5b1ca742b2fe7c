"""Blocking calls, kept off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Job = tuple[Callable[[], Any], Callable[[Any], None], Callable[[Exception], None]]


class Lane:
    """Runs calls in order on one thread. Unlike an executor's, a thread that hangs does not delay exit."""

    def __init__(self, name: str) -> None:
        self._loop = asyncio.get_running_loop()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        threading.Thread(target=self._work, name=name, daemon=True).start()

    def submit(
        self, call: Callable[[], T], on_result: Callable[[T], None], on_error: Callable[[Exception], None]
    ) -> None:
        """The callbacks run on the event loop."""
        self._jobs.put((call, on_result, on_error))

    def run(self, call: Callable[[], T]) -> "asyncio.Future[T]":
        future: asyncio.Future[T] = self._loop.create_future()
        self.submit(
            call,
            lambda result: None if future.done() else future.set_result(result),
            lambda error: None if future.done() else future.set_exception(error),
        )
        return future

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            self._do(*job)

    def _do(
        self, call: Callable[[], T], on_result: Callable[[T], None], on_error: Callable[[Exception], None]
    ) -> None:
        outcome: tuple[Callable[[Any], None], object]
        try:
            outcome = (on_result, call())
        except Exception as error:
            outcome = (on_error, error)
        try:
            self._loop.call_soon_threadsafe(*outcome)
        except RuntimeError:  # the loop has closed: the process is exiting
            self.close()
