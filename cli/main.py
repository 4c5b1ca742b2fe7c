"""Picks the subcommand, and imports only that one: a broker must start without loading pytest or Spark."""

import argparse
import errno
import importlib
import os
import sys
from collections.abc import Sequence

from onemaster.cli.arguments import emptiness_in, strict_parser
from onemaster.cli.outcome import BAD_INPUT, INTERRUPTED, refuse
from onemaster.core.errors import SetupError
from onemaster.reports.history.wording import printable

# Each name is a module of this package with `add_arguments(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "run": "run the conformance suite, or your own scenarios",
    "check": "judge a stored history again",
    "audit": "find loss and duplication in large logs, on Spark",
    "report": "draw a run as HTML, or compare several",
    "lint": "find high-availability mistakes in activemq.xml",
    "mutants": "show that the suite catches each planted bug",
    "known-bugs": "show that it catches real bugs, and passes their fixes",
    "explore": "search for failures with random faults, and shrink them",
    "replay": "run a saved schedule of faults again",
    "broker": "run the reference broker",
    "status": "ask reference brokers who is master",
    "doctor": "say what this machine can run, and how to get the rest",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words:
        _overview().print_help(sys.stderr)
        return BAD_INPUT
    name = _overview().parse_args(words[:1]).command
    try:
        status = _dispatch(name, words[1:])
        sys.stdout.flush()
    except SetupError as error:
        return refuse(printable(error))
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BAD_INPUT
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        return refuse(f"cannot write {error.filename or 'a file'}: {error.strerror}")
    return status


def _dispatch(name: str, words: list[str]) -> int:
    command = importlib.import_module(f"onemaster.cli.{name.replace('-', '_')}")
    if name == "run":  # pytest parses these itself
        return int(command.run(words))
    if complaint := emptiness_in(words):
        return refuse(complaint)
    parser = strict_parser(f"onemaster {name}", COMMANDS[name])
    command.add_arguments(parser)
    return int(command.run(parser.parse_args(words)))


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        from importlib.metadata import version  # slow to import, and rarely wanted

        print(f"onemaster {version('onemaster')}")
        parser.exit()


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="onemaster", description="Fault-injection conformance tests for highly available brokers."
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
