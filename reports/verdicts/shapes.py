"""The types of stored JSON's fields. Unknown fields are ignored, and a null counts as left out."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeAlias

from pydantic import Field, StrictBool, model_validator

from onemaster.core import validation
from onemaster.core.validation import Place, between, validate
from onemaster.reports.history.spelling import LATEST_MICROSECOND

Shape: TypeAlias = Any
Flag = StrictBool
Whole = Annotated[int, Field(strict=True), between(0, 2**63)]
Number = Annotated[float, Field(strict=True), between(-(2**63), 2**63, "a number")]
Moment = Annotated[int, Field(strict=True), between(0, LATEST_MICROSECOND, "epoch microseconds")]
TEXT, WHOLE, MOMENT, OBJECT = str, Whole, Moment, dict[str, Any]


class Stored:
    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return (
            {key: value for key, value in given.items() if value is not None}
            if isinstance(given, dict)
            else given
        )


def one_of(*choices: str) -> Shape:
    return Annotated[str, validation.one_of(choices)]


def list_of(item: Shape) -> Shape:
    return list[item]


def table_of(item: Shape) -> Shape:
    return dict[str, item]


def take(
    stored: Mapping[str, Any], place: str, required: Mapping[str, Shape], optional: Mapping[str, Shape]
) -> dict[str, Any]:
    """The fields that are named, and no others."""
    given = {name: shape for name, shape in {**required, **optional}.items() if stored.get(name) is not None}
    if missing := [name for name in required if name not in given]:
        raise Place(place, missing[0]).error("is missing")
    return {name: validate(shape, stored[name], Place(place, name)) for name, shape in given.items()}
