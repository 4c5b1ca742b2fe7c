"""A parser that refuses what an unset variable, or an option pasted twice, leaves on a command line."""

import argparse
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from onemaster.core.options import Flag, Given


class _StoreOnce(argparse.Action):
    _given = False

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: object, *_: object
    ) -> None:
        if self._given and (earlier := getattr(namespace, self.dest)) != value:
            raise argparse.ArgumentError(self, f"takes one value, and was given both {earlier} and {value}")
        self._given = True
        setattr(namespace, self.dest, value)


class _Give(_StoreOnce):
    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: object, *_: object
    ) -> None:
        if not self.const.repeatable:
            super().__call__(parser, namespace, value)
        namespace.given.setdefault(self.const.name, []).extend([value] if self.const.metavar else [])


def strict_parser(prog: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=prog, description=description)
    parser.register("action", None, _StoreOnce)
    return parser


def add_flags(parser: argparse._ActionsContainer, flags: Iterable[Flag]) -> None:
    """Options of the suite. What is typed for them is `arguments.given`."""
    parser.set_defaults(given=Given())
    for flag in flags:
        takes: dict[str, Any] = {"metavar": flag.metavar} if flag.metavar else {"nargs": 0}
        parser.add_argument(flag.name, action=_Give, const=flag, help=flag.described, **takes)


def add_plugin_flag(parser: argparse.ArgumentParser) -> None:
    from onemaster.core import plugins  # a broker must start without it

    help = "a conftest.py or a module with checks, if it is not an installed plug-in; repeatable"
    parser.add_argument("--plugin", action="append", type=plugins.load, metavar="FILE", help=help)


def emptiness_in(words: Sequence[str]) -> str | None:
    """As a path, an empty word would mean the working folder."""
    for before, word in itertools.pairwise(["", *words]):
        flag, equals, value = word.partition("=")
        if flag.startswith("--") and equals and not value.strip():
            return f"{flag} is empty. Is a variable unset? Give it a value, or leave it out"
        if not word.strip():
            place = f"the argument after {before.partition('=')[0]}" if before else "the first argument"
            return f"{place} is empty. Is a variable unset?"
    return None
