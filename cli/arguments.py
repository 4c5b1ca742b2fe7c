"""A parser that refuses what an unset variable, or an option pasted twice, leaves on a command line."""

import argparse
import itertools
from collections.abc import Sequence


class _StoreOnce(argparse.Action):
    _given = False

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: object, *_: object
    ) -> None:
        if self._given and (earlier := getattr(namespace, self.dest)) != value:
            raise argparse.ArgumentError(self, f"takes one value, and was given both {earlier} and {value}")
        self._given = True
        setattr(namespace, self.dest, value)


def strict_parser(prog: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=prog, description=description)
    parser.register("action", None, _StoreOnce)
    return parser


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
