"""Fills in `${name}` and `${name:default}`, as Spring and Blueprint do."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from onemaster.core.errors import SetupError
from onemaster.core.text import read_text
from onemaster.topologies.brokers.activemq.xml.xml_tree import ConfigError

MAX_NESTING = 20
MAX_LENGTH = 8192
MAX_LOOKUPS = 200

_BRACE = re.compile(r"[{}]")
_FOR_ONE_FILE = re.compile(r"([0-9]{1,9}):(.*)", re.DOTALL)


class PlaceholderError(Exception):
    """No values could make this text resolve."""


@dataclass
class Filled:
    text: str = ""
    """A placeholder with no value stays in it as `${name}`."""
    missing: list[str] = field(default_factory=list)
    defaulted: list[str] = field(default_factory=list)
    """Names that took a default from the file, which a deployment may override."""
    lookups: int = 0


@dataclass(frozen=True, repr=False)
class Placeholders:
    given: Mapping[str, str]
    defaults: Mapping[str, str]
    separator: str = ":"

    def fill(self, text: str) -> Filled:
        filled = Filled()
        filled.text = self._expand(text, filled, 0).strip()
        return filled

    def _expand(self, text: str, filled: Filled, depth: int) -> str:
        if depth > MAX_NESTING:
            raise PlaceholderError(f"placeholders refer to themselves, or nest deeper than {MAX_NESTING}")
        done, rest = "", _bounded(text)
        while (start := rest.find("${")) >= 0:
            end = _closing_brace(rest, start)
            done = _bounded(done + rest[:start] + self._look_up(rest[start + 2 : end], filled, depth + 1))
            rest = rest[end + 1 :]
        return done + rest

    def _look_up(self, body: str, filled: Filled, depth: int) -> str:
        filled.lookups += 1
        if filled.lookups > MAX_LOOKUPS:
            raise PlaceholderError(f"it needs more placeholders than the limit of {MAX_LOOKUPS}")
        name, default = self._split(body)
        missing_before = len(filled.missing)
        name = self._expand(name, filled, depth).strip()
        if len(filled.missing) > missing_before:
            return f"${{{name}}}"  # with the name unknown, so is whether the default applies
        if name in self.given:
            return self._expand(self.given[name], filled, depth)
        default = self.defaults.get(name, default)
        if default is None:
            filled.missing.append(name)
            return f"${{{name}}}"
        filled.defaulted.append(name)
        return self._expand(default, filled, depth)

    def _split(self, body: str) -> tuple[str, str | None]:
        depth = 0
        for found in re.finditer(f"[{{}}]|{re.escape(self.separator)}", body):
            if found[0] == self.separator and depth == 0:
                return body[: found.start()], body[found.end() :]
            depth += {"{": 1, "}": -1}.get(found[0], 0)
        return body, None


def _bounded(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise PlaceholderError(f"its value is longer than the limit of {MAX_LENGTH} characters")
    return text


def _closing_brace(text: str, start: int) -> int:
    depth = 0
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    raise PlaceholderError("a placeholder has no closing brace")


def values_for(count: int, properties: Sequence[str], definitions: Sequence[str]) -> list[dict[str, str]]:
    """For each of that many files, from what was typed for --properties and --define."""
    layers = []
    for option, words, read in (
        ("properties", properties, read_properties),
        ("define", definitions, _defined),
    ):
        common: dict[str, str] = {}
        own: list[dict[str, str]] = [{} for _ in range(count)]
        for word in words:
            if not (aimed := _FOR_ONE_FILE.fullmatch(word)):
                common |= read(word)
            elif 1 <= int(aimed[1]) <= count:
                own[int(aimed[1]) - 1] |= read(aimed[2])
            else:
                raise SetupError(f"--{option} {aimed[1]}:... names no file: count them from 1 to {count}")
        layers.append([common | each for each in own])
    return [from_files | defined for from_files, defined in zip(*layers, strict=True)]


def _defined(word: str) -> dict[str, str]:
    name, equals, value = word.partition("=")
    if not equals or not name.strip():
        raise SetupError("--define takes NAME=VALUE")  # not quoted: it may be a password
    return {name.strip(): value}


def read_properties(file: str) -> dict[str, str]:
    return parse_properties(file, None, read_text(file))


def parse_properties(file: str, line: int | None, text: str) -> dict[str, str]:
    import javaproperties  # it loads urllib and ssl, which would double the time of most runs

    try:
        return javaproperties.loads(text)
    except javaproperties.InvalidUEscapeError:
        cause = r"a property has \u without four hexadecimal digits: write a backslash as \\"
        raise ConfigError(file, line, cause) from None
