"""Runs the suite, or a scenario written by a test, as a user would: in a process of its own."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SUITES = CHECKOUT / "suites"
PRELUDE = """\
import pytest
from onemaster.fixtures.scenario import *
from onemaster.reports.checks import *
"""


@dataclass
class Finished:
    code: int
    output: str
    folder: Path

    @property
    def results(self):
        return json.loads((self.folder / "results.json").read_text())

    def scenario(self, name=""):
        (only,) = (each for each in self.results["scenarios"] if name in each["name"])
        return only


def environment():
    return {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "MAKE"))}


def pytest_command(target, folder, *options):
    return [
        sys.executable,
        "-m",
        "pytest",
        str(target),
        "-p",
        "no:cacheprovider",
        f"--run-dir={folder}",
        *options,
    ]


def run_pytest(target, work, *options):
    folder = work / "run"
    done = subprocess.run(
        pytest_command(target, folder, *options), cwd=work, env=environment(), capture_output=True, text=True
    )
    return Finished(done.returncode, done.stdout + done.stderr, folder)


def write_scenarios(work, source):
    path = work / "test_own.py"
    path.write_text(PRELUDE + textwrap.dedent(source))
    return path


def onemaster(*words, cwd=None):
    command = [sys.executable, "-P", "-m", "onemaster", *map(str, words)]
    return subprocess.run(command, cwd=cwd, env=environment(), capture_output=True, text=True)
