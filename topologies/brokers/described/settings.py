"""The settings that a driver file offers to scenarios and to --broker-set."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationInfo, field_validator

from onemaster.core.validation import Scalar, Table, Words, lower_keys, one_of
from onemaster.topologies.contracts.topology import Settings

MAX_MILLISECONDS = 10**10
_KINDS = ("text", "number", "flag", "period")
_FLAGS = {"true": True, "false": False}

Typed = str | int | bool


class Setting(Table):
    kind: Annotated[str, one_of(_KINDS)]
    choices: list[Words] | None = None
    default: Scalar | None = None

    @field_validator("choices", "default")
    @classmethod
    def _fits_the_kind(cls, value: Any, info: ValidationInfo) -> Any:
        if info.field_name == "choices" and info.data.get("kind") != "text":
            raise ValueError("only a text setting can have choices")
        if info.field_name == "default" and "kind" in info.data:
            cls.model_construct(**info.data).parse(value)
        return value

    def parse(self, text: str) -> Typed:
        """Raises ValueError with the words that follow the setting's name."""
        if self.kind == "flag":
            if text.lower() not in _FLAGS:
                raise ValueError("must be true or false")
            return _FLAGS[text.lower()]
        if self.kind == "text":
            if self.choices and text not in self.choices:
                raise ValueError(f"must be one of: {', '.join(self.choices)}")
            return text
        number = int(text) if re.fullmatch(r"-?[0-9]{1,18}", text.strip()) else None
        if self.kind == "period" and (number is None or not 0 <= number <= MAX_MILLISECONDS):
            raise ValueError(f"must be a whole number of milliseconds, from 0 to {MAX_MILLISECONDS}")
        if number is None:
            raise ValueError("must be a whole number of at most 18 digits")
        return number


def _with_a_kind(given: object) -> object:
    table = lower_keys(given) if isinstance(given, dict) else {"default": given}
    return {"kind": {bool: "flag", int: "number"}.get(type(table.get("default")), "text"), **table}


Declared = Annotated[Setting, BeforeValidator(_with_a_kind)]


def defaults(declared: Mapping[str, Setting], scale: float) -> Settings:
    values = {}
    for name, setting in declared.items():
        if setting.default is None:
            continue
        values[name] = setting.default
        if setting.kind == "period" and (period := int(setting.default)):  # 0 usually means "never"
            values[name] = str(min(MAX_MILLISECONDS, max(1, round(period * scale))))
    return values
