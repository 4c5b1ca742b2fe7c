"""Known violations. They leave a verdict as it is, and change only whether the gate is red."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from onemaster.core.text import read_toml
from onemaster.core.validation import Place, Table, Words, one_of, validate

EXPECTATIONS_FORMAT = 1
MAX_COMBINATIONS = 1000

_Names = Annotated[
    list[Words],
    Field(min_length=1),
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
]


class _Entry(Table):
    requirement: _Names
    topology: _Names
    check: _Names
    when: Annotated[str, one_of(("always", "sometimes"))]
    reason: Words
    scenario: Words | None = None
    client: _Names | None = None
    database: _Names | None = None
    version: _Names | None = None


class _File(Table):
    expect: list[_Entry] = Field([])


@dataclass(frozen=True)
class Expectation:
    requirement: str
    topology: str
    check: str
    when: str
    reason: str
    scenario: str | None = None
    """Narrows it to one scenario of the requirement, or to one variant: `name` or `name[variant]`."""
    client: str | None = None
    database: str | None = None
    version: str | None = None
    """The broker's, or its beginning, such as 5.17."""

    def is_for(self, client: str, database: str, version: str | None) -> bool:
        release = self.version is None or f"{version}.".startswith(f"{self.version}.")
        return release and self.client in (None, client) and self.database in (None, database)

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
    """`choices` holds the valid names for each key that may be a list. A list stands for each item."""
    found = []
    for number, entry in enumerate(validate(_File, read_toml(path, EXPECTATIONS_FORMAT), Place(path)).expect):
        place, fields = Place(path) / "expect" / number, dict(entry)
        lists = {key: names for key, names in fields.items() if isinstance(names, list)}
        for key in filter(choices.__contains__, lists):
            named = Annotated[str, one_of(choices[key])]
            lists[key] = [validate(named, each, place / key) for each in dict.fromkeys(lists[key])]
        if math.prod(len(fields[key]) for key in lists) > MAX_COMBINATIONS:
            raise place.error(f"its lists make more than {MAX_COMBINATIONS} combinations")
        for each in itertools.product(*lists.values()):
            found.append(Expectation(**fields | dict(zip(lists, each, strict=True))))
    return found
