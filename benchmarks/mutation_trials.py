"""Runs the suite from a private copy of the package, in which some of the broker's files are changed."""

import compileall
import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import mutation_plugin
from mutation_plugin import PLAN_FILE, RUN_FOLDER, STEPS_FILE, TRIAL_VARIABLE

import onemaster
from onemaster.core.errors import HarnessError
from onemaster.topologies.system.processes import Process, scratch_folder

BROKER = Path("onemaster", "broker_ref")

# A mutant may loop for ever while it allocates or writes.
_LIMITS = b"""
import resource
for limit in (resource.RLIMIT_DATA, resource.RLIMIT_FSIZE):
    resource.setrlimit(limit, (1 << 30, 1 << 30))
"""


def take_snapshot(snapshot: Path) -> None:
    """Every trial starts from this, so the checkout may change while the benchmark runs."""
    shutil.rmtree(snapshot, ignore_errors=True)
    package = Path(onemaster.__file__).parent
    shutil.copytree(package, snapshot / "onemaster", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(mutation_plugin.__file__, snapshot)
    with (snapshot / BROKER / "__init__.py").open("ab") as first_import:
        first_import.write(_LIMITS)
    compileall.compile_dir(snapshot, quiet=1)


class Trial:
    def __init__(
        self,
        snapshot: Path,
        changed: Mapping[str, bytes],
        folder: Path,
        options: Sequence[str],
        plan: Mapping[str, float | None] | None = None,
    ) -> None:
        """Starts it. A plan has the tests in order, each with the seconds in which a send is due."""
        self.folder = folder
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if plan:
            (folder / PLAN_FILE).write_text(json.dumps(plan))
        self._copy = scratch_folder("mutant")
        shutil.copytree(snapshot, self._copy, dirs_exist_ok=True)
        for file, source in changed.items():
            (self._copy / BROKER / file).write_bytes(source)
            compileall.compile_file(self._copy / BROKER / file, quiet=1, force=True)
        command = [sys.executable, "-P", "-m", "onemaster", "run", "-p", mutation_plugin.__name__, *options]
        environment = {"PYTHONPATH": str(self._copy), TRIAL_VARIABLE: str(folder)}
        self._process = Process([*command, f"--run-dir={folder / RUN_FOLDER}"], folder / "log", environment)

    @property
    def running(self) -> bool:
        return self._process.running

    def finish(self) -> list[dict[str, Any]]:
        """What each scenario came to, once the run has ended."""
        shutil.rmtree(self._copy)
        if not (self.folder / STEPS_FILE).exists():
            raise HarnessError(f"no scenario ran in {self.folder}: {self._process.last_words()}")
        return [json.loads(line) for line in (self.folder / STEPS_FILE).read_text().splitlines()]
