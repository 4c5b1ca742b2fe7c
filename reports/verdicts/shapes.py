"""Takes typed fields from stored JSON, and names the place of one that is wrong."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from onemaster.reports.history.spelling import LATEST_MICROSECOND
from onemaster.reports.verdicts.folders import ReportError


class Shape(NamedTuple):
    words: str
    fits: Callable[[Any], bool]


TEXT = Shape("text", lambda value: isinstance(value, str))
FLAG = Shape("true or false", lambda value: isinstance(value, bool))
WHOLE = Shape("a whole number", lambda value: type(value) is int and 0 <= value < 2**63)
NUMBER = Shape("a number", lambda value: type(value) in (int, float) and abs(value) < 2**63)
MOMENT = Shape("epoch microseconds", lambda value: type(value) is int and 0 <= value <= LATEST_MICROSECOND)
OBJECT = Shape("an object", lambda value: isinstance(value, dict))


def one_of(*choices: str) -> Shape:
    return Shape(f"one of {', '.join(choices)}", lambda value: value in choices)


def list_of(item: Shape) -> Shape:
    return Shape(
        f"a list, each item {item.words}",
        lambda value: isinstance(value, list) and all(map(item.fits, value)),
    )


def table_of(item: Shape) -> Shape:
    return Shape(
        f"an object, each value {item.words}",
        lambda value: isinstance(value, dict) and all(map(item.fits, value.values())),
    )


def take(
    stored: Mapping[str, Any], place: str, required: Mapping[str, Shape], optional: Mapping[str, Shape]
) -> dict[str, Any]:
    """The fields that are named, and no others. A null counts as left out."""
    taken = {}
    for name, shape in {**required, **optional}.items():
        if (value := stored.get(name)) is None:
            if name in required:
                raise ReportError(f"{place} lacks {name}")
        elif shape.fits(value):
            taken[name] = value
        else:
            raise ReportError(f"{place}: {name} must be {shape.words}")
    return taken
