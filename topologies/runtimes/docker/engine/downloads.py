"""Runs the tools that fill the user's cache from the network."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.topologies.runtimes.docker.engine.connection import is_private
from onemaster.topologies.system.processes import last_words


def require_network(for_what: str) -> None:
    if is_private():
        raise SetupError(
            f"{for_what} must be downloaded, and there is no network beside the private engine. "
            "Run it as `python -m onemaster.topologies.docker --all-images COMMAND`, which downloads first."
        )


def run_tool(
    command: Sequence[str | Path], to: str, advice: str, environment: Mapping[str, str] | None = None
) -> None:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise SetupError(f"cannot {to}: {command[0]}: {error.strerror}. {advice}") from error
    if done.returncode:
        raise SetupError(f"cannot {to}: {last_words(done.stdout)}\n{advice}")
