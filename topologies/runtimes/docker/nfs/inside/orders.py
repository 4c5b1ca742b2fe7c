"""Takes the harness's orders: one line of JSON each way, on a connection of its own."""

import json
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from onemaster.topologies.runtimes.docker.nfs.inside.places import ORDERS_PORT

_PATIENCE_SECONDS = 30


class Failure(Exception):
    """Goes back to the harness as it is worded."""


def serve(secret: str, calls: Sequence[Callable[..., object]]) -> NoReturn:
    """A thread for each, since an order that touches NFS blocks for as long as a partition lasts."""
    orders = {call.__name__: call for call in calls}
    listener = socket.create_server(("", ORDERS_PORT))
    while True:
        threading.Thread(target=_answer, args=(listener.accept()[0], secret, orders), daemon=True).start()


def run(*command: str, given: str | None = None) -> str:
    done = subprocess.run(command, input=given, capture_output=True, text=True)
    if done.returncode:
        raise Failure(done.stderr.strip() or f"{command[0]} exited with code {done.returncode}")
    return done.stdout


def wait_until(reached: Callable[[], bool], what: str, seconds: float = _PATIENCE_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while not reached():
        if time.monotonic() > deadline:
            raise Failure(f"waited {seconds:.0f} s for {what}")
        time.sleep(0.02)


def _answer(connection: socket.socket, secret: str, orders: Mapping[str, Callable[..., object]]) -> None:
    with connection, connection.makefile("rb") as stream:
        if stream.readline(len(secret) + 1) != f"{secret}\n".encode():
            return
        name, arguments = json.loads(stream.readline())
        answer: dict[str, Any]
        try:
            answer = {"result": orders[name](**arguments)}
        except (Failure, OSError) as error:
            answer = {"error": str(error)}
        connection.sendall(f"{json.dumps(answer)}\n".encode())
