"""Checks what users give against pydantic models. An error names the place, the key and the cause."""

import difflib
import json
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, TypeVar, overload

from pydantic import (
    AfterValidator,
    BaseModel,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    WrapValidator,
    model_validator,
)

from onemaster.core.errors import SetupError

T = TypeVar("T")

_CAUSES = {
    "missing": "is missing",
    "string_type": "must be text, in quotes",
    "list_type": "must be a list. In TOML: [values] in square brackets, or each [[table]] in double brackets",
    "too_short": "must not be empty",
    "too_long": "has {actual_length} items, and the limit is {max_length}",
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("dict_type", "model_type", "dataclass_type"), "must be a table"),
}


@dataclass(frozen=True)
class Place:
    """A file or an option, and a key in it. No error quotes a free value, which may be a password."""

    source: object
    key: str = ""

    def __truediv__(self, name: str | int) -> "Place":
        if isinstance(name, int):
            return Place(self.source, f"{self.key}, item {name + 1}".removeprefix(", "))
        shown = (name if re.fullmatch(r"[\w-]+", name) else json.dumps(name))[:80]
        joint = ": " if re.search(r"item \d+$", self.key) else "."
        return Place(self.source, f"{self.key}{joint}{shown}".removeprefix("."))

    def error(self, cause: str) -> SetupError:
        return SetupError(": ".join(filter(None, [str(self.source), self.key, cause])))


@overload
def validate(kind: type[T], given: object, place: Place) -> T: ...
@overload
def validate(kind: Any, given: object, place: Place) -> Any: ...
def validate(kind: Any, given: object, place: Place) -> Any:
    try:
        return _adapter(kind).validate_python(given)
    except ValidationError as errors:
        first = errors.errors()[0]
    for step in first["loc"]:
        place = place if step == "[key]" else place / step
    if cause := _CAUSES.get(first["type"]):
        raise place.error(cause.format_map(first.get("ctx", {})))
    raise place.error(first["msg"].removeprefix("Value error, ").replace("Input should", "must"))


def lower_keys(table: Any) -> Any:
    lowered = (
        {key.strip().lower(): value for key, value in table.items()} if isinstance(table, dict) else table
    )
    if lowered is not table and len(lowered) < len(table):
        raise ValueError("a key is given twice, in different letter case")
    return lowered


class Table(BaseModel, defer_build=True, arbitrary_types_allowed=True):
    """Its keys may come in any letter case, and one that it does not have is refused."""

    @model_validator(mode="before")
    @classmethod
    def _has_only_known_keys(cls, given: Any) -> Any:
        keys, table = [field.alias or name for name, field in cls.model_fields.items()], lower_keys(given)
        for key in table if isinstance(table, dict) else ():
            choose(key, keys, "key ")
        return table


def choose(word: str, choices: Collection[str], what: str = "") -> str:
    """In any letter case."""
    spelled = {choice.lower(): choice for choice in choices}
    if found := spelled.get(word.strip().lower()):
        return found
    hint = "".join(
        f" Did you mean {spelled[each]}?" for each in difflib.get_close_matches(word.lower(), spelled, 1)
    )
    raise ValueError(f"there is no {what}{word[:80]!r}.{hint} Choose from: {', '.join(choices)}")


def choose_for(flag: str, word: str, choices: Collection[str]) -> str:
    try:
        return choose(word, choices)
    except ValueError as error:
        raise Place(flag).error(str(error)) from None


def one_of(choices: Collection[str]) -> AfterValidator:
    """The choices are looked at only when a value is, so a plug-in's are among them."""
    return AfterValidator(lambda word: choose(word, choices))


def between(lowest: float, highest: float, kind: str = "a whole number") -> WrapValidator:
    def check(given: object, as_number: Callable[[object], float]) -> float:
        with suppress(ValidationError):
            if not isinstance(given, bool) and lowest <= (number := as_number(given)) <= highest:
                return number
        raise ValueError(f"must be {kind} from {lowest} to {highest}")

    return WrapValidator(check)


def such_that(holds: Callable[[Any], object], wanted: str) -> AfterValidator:
    def check(value: T) -> T:
        if not holds(value):
            raise ValueError(f"must be {wanted}")
        return value

    return AfterValidator(check)


def _as_text(value: object) -> str:
    if not isinstance(value, str | int):
        raise ValueError("must be text, a whole number, true or false")
    return str(value).lower() if isinstance(value, bool) else str(value)


Scalar = Annotated[str, PlainValidator(_as_text)]
Words = Annotated[str, AfterValidator(lambda text: text.strip()), such_that(bool, "text that is not empty")]
_adapter = cache(TypeAdapter[Any])
