"""Known violations. They leave a verdict as it is, and change only whether the gate is red."""

import difflib
import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onemaster.reports.verdicts.toml_files import TomlError, lower_keys, read_toml

EXPECTATIONS_FORMAT = 1
MAX_COMBINATIONS = 1000
_REQUIRED = ("requirement", "topology", "check", "when", "reason")
_LISTS = ("requirement", "topology", "check")
_KEYS = (*_REQUIRED, "scenario")


class ExpectationsError(Exception):
    """The message names the file, the entry and the valid choices."""


@dataclass(frozen=True)
class Expectation:
    requirement: str
    topology: str
    check: str
    when: str
    reason: str
    scenario: str | None = None
    """Narrows it to one scenario of the requirement, or to one variant: `name` or `name[variant]`."""

    def covers(self, requirement: str, topology: str, scenario: str) -> bool:
        named = self.scenario in (None, scenario, scenario.partition("[")[0])
        return named and (self.requirement, self.topology) == (requirement, topology)


@dataclass(frozen=True)
class Gate:
    """How one scenario's findings compare with what was expected of it."""

    unexpected: list[str]
    """Checks that failed and are not listed."""
    unmet: list[Expectation]
    """Listed as `always`, and did not fail."""
    met: list[Expectation]

    @property
    def expected_failure(self) -> bool:
        return bool(self.met) and not self.unexpected and not self.unmet


def compare(listed: Sequence[Expectation], failed_checks: Iterable[str]) -> Gate:
    failed = list(dict.fromkeys(failed_checks))
    return Gate(
        unexpected=[name for name in failed if all(each.check != name for each in listed)],
        unmet=[each for each in listed if each.when == "always" and each.check not in failed],
        met=[each for each in listed if each.check in failed],
    )


def read_expectations(path: Path, choices: Mapping[str, Collection[str]]) -> list[Expectation]:
    """`choices` holds the valid values of `requirement`, `topology` and `check`."""
    try:
        return _entries(read_toml(path, EXPECTATIONS_FORMAT), choices, path)
    except TomlError as error:
        raise ExpectationsError(str(error)) from error


def _entries(
    document: dict[str, Any], choices: Mapping[str, Collection[str]], path: Path
) -> list[Expectation]:
    entries = document.pop("expect", [])
    if document:
        raise ExpectationsError(f"{path}: unknown key {next(iter(document))!r}. Use format and [[expect]]")
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ExpectationsError(f"{path}: begin each entry with [[expect]], in double brackets")
    valid = {**choices, "when": ("always", "sometimes")}
    places = ((entry, f"{path}: entry {number}") for number, entry in enumerate(entries, start=1))
    return [
        _entry(each, valid, place)
        for entry, place in places
        for each in _spread(lower_keys(entry, place), place)
    ]


def _spread(entry: Mapping[str, Any], place: str) -> list[dict[str, Any]]:
    """An entry with lists stands for one of each combination."""
    lists = {key: value for key in _LISTS if isinstance(value := entry.get(key), list) and value}
    if math.prod(map(len, lists.values())) > MAX_COMBINATIONS:
        raise ExpectationsError(f"{place}: its lists make more than {MAX_COMBINATIONS} combinations")
    return [{**entry, **dict(zip(lists, each, strict=True))} for each in itertools.product(*lists.values())]


def _entry(entry: Mapping[str, Any], valid: Mapping[str, Collection[str]], place: str) -> Expectation:
    for key, value in entry.items():
        if key not in _KEYS:
            raise ExpectationsError(f"{place}: unknown key {key!r}. Choose from: {', '.join(_KEYS)}")
        if not isinstance(value, str) or not value.strip():
            raise ExpectationsError(f"{place}: {key} must be text, in quotes, and not empty")
    if missing := [key for key in _REQUIRED if key not in entry]:
        raise ExpectationsError(f"{place} lacks {', '.join(missing)}")
    values = {key: value.strip() for key, value in entry.items()}
    for key, options in valid.items():
        spelled = {option.lower(): option for option in options}
        if values[key].lower() not in spelled:
            near = difflib.get_close_matches(values[key].lower(), spelled, n=1)
            hint = f" Did you mean {spelled[near[0]]}?" if near else ""
            raise ExpectationsError(
                f"{place}: there is no {key} {values[key]!r}.{hint} Choose from: {', '.join(options)}"
            )
        values[key] = spelled[values[key].lower()]
    return Expectation(**values)
