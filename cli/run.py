"""`onemaster run`: the installed suite, with pytest's options and exit codes."""

import os
from pathlib import Path

import pytest

import onemaster.suites
from onemaster.fixtures.running.options import LAUNCHER_VARIABLE


def run(words: list[str]) -> int:
    suites = Path(onemaster.suites.__file__).parent
    os.environ[LAUNCHER_VARIABLE] = "1"
    # The settings and conftest.py of whatever project the user stands in have no say here.
    isolation = ["-c", str(suites / "installed.ini"), f"--rootdir={suites}", f"--confcutdir={suites}"]
    return int(pytest.main([str(suites), *isolation, *words]))
