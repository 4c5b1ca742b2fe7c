"""`onemaster run`: the installed suite, or the files that are named, with pytest's options and exit codes."""

import argparse
import os
from pathlib import Path

import pytest

import onemaster.suites
from onemaster.cli.arguments import add_flags, emptiness_in
from onemaster.cli.outcome import refuse
from onemaster.fixtures.running.flags import groups
from onemaster.fixtures.running.options import LAUNCHER_VARIABLE

_SUITES = Path(onemaster.suites.__file__).parent
# The settings of whatever project the user stands in have no say here.
_ISOLATION = ["-c", str(_SUITES / "installed.ini")]
_EXAMPLES = """\
Examples:
  onemaster run --topology=all --fail-on-skip --allow-skip=FILE-5,shared-nfs
  onemaster run --requirement=LEASE-2 --mutant=unfenced-lease
  onemaster run --broker-config=activemq.xml --expectations=known.toml
  onemaster run my_test.py --topology=shared-file

pytest's options work too, such as -k, -x, -n and --junitxml: see pytest --help.
It exits with 0 if the gate is green, 1 if it is red, and 4 for a wrong option."""


def run(words: list[str]) -> int:
    if {"-h", "--help"} & set(words):
        print(_help(), end="")
        return pytest.ExitCode.OK
    if complaint := emptiness_in(words):
        refuse(complaint)
        return pytest.ExitCode.USAGE_ERROR
    os.environ[LAUNCHER_VARIABLE] = "1"
    whole_suite = [str(_SUITES), *_ISOLATION, f"--confcutdir={_SUITES}", f"--rootdir={_SUITES}", *words]
    named = _NamedPaths()
    if not all(word.startswith("-") for word in words):
        status = pytest.main(whole_suite, plugins=[named])
        if named.paths is None:
            return int(status)
    if not named.paths:
        return int(pytest.main(whole_suite))
    folders = (path if os.path.isdir(path) else os.path.dirname(path) for path in named.paths)
    root = os.path.commonpath([*filter(os.path.isdir, folders)] or [os.getcwd()])
    top = os.getcwd() if Path(root).is_relative_to(os.getcwd()) else root
    return int(pytest.main([*_ISOLATION, f"--confcutdir={top}", f"--rootdir={root}", *words]))


class _NamedPaths:
    """Only pytest can tell a path from an option's value. This stops it as soon as it has."""

    paths: list[str] | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        self.paths = [os.path.abspath(each.partition("::")[0]) for each in config.args[1:]]
        return pytest.ExitCode.OK


def _help() -> str:
    parser = argparse.ArgumentParser(
        usage="onemaster run [FILE...] [OPTION...]",
        description="Run the conformance suite, or only the scenarios in each FILE.",
        epilog=_EXAMPLES,
        add_help=False,
        formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, max_help_position=29),
    )
    for title, flags in groups().items():
        add_flags(parser.add_argument_group(title), flags)
    return parser.format_help()
