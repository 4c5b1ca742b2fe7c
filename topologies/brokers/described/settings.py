"""The settings that a driver file offers to scenarios and to --broker-set."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from onemaster.topologies.brokers.described.tables import Value, whole_number
from onemaster.topologies.contracts.topology import Settings

MAX_MILLISECONDS = 10**10
_KINDS = ("text", "number", "flag", "period")
_FLAGS = {"true": True, "false": False}

Typed = str | int | bool


@dataclass(frozen=True)
class Setting:
    kind: str
    default: str | None = None
    choices: tuple[str, ...] = ()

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
        number = whole_number(text)
        if self.kind == "period" and (number is None or not 0 <= number <= MAX_MILLISECONDS):
            raise ValueError(f"must be a whole number of milliseconds, from 0 to {MAX_MILLISECONDS}")
        if number is None:
            raise ValueError("must be a whole number of at most 18 digits")
        return number


def read_settings(table: Value) -> dict[str, Setting]:
    return {name: _setting(name, value) for name, value in table.entries()}


def read_values(table: Value, declared: Mapping[str, Setting]) -> dict[str, str]:
    """Of a table that gives values to declared settings."""
    values = {}
    for name, value in table.entries():
        if name not in declared:
            raise value.place.error("is not under [settings]")
        values[name] = _spelled(value)
        try:
            declared[name].parse(values[name])
        except ValueError as error:
            raise value.place.error(str(error)) from None
    return values


def defaults(declared: Mapping[str, Setting], scale: float) -> Settings:
    values = {}
    for name, setting in declared.items():
        if setting.default is None:
            continue
        values[name] = setting.default
        if setting.kind == "period" and (period := int(setting.default)):  # 0 usually means "never"
            values[name] = str(min(MAX_MILLISECONDS, max(1, round(period * scale))))
    return values


def _setting(name: str, value: Value) -> Setting:
    if not re.fullmatch(r"[A-Za-z][\w.-]{0,99}", name, re.ASCII):
        raise value.place.error("a setting's name is a letter, then up to 99 letters, digits or . _ -")
    if not isinstance(value.raw, dict):
        return Setting(_kind_of(value), _spelled(value))
    table = value.table("kind", "default", "choices")
    default, choices = table["default"], table["choices"]
    setting = Setting(
        table["kind"].choice(_KINDS, _kind_of(default) if default else "text"),
        _spelled(default) if default else None,
        tuple(each.line() for each in choices.elements()) if choices else (),
    )
    if choices and setting.kind != "text":
        raise choices.place.error("only a text setting can have choices")
    try:
        if setting.default is not None:
            setting.parse(setting.default)
    except ValueError as error:
        raise default.place.error(str(error)) from None
    return setting


def _kind_of(value: Value) -> str:
    if isinstance(value.raw, bool):
        return "flag"
    if isinstance(value.raw, str):
        return "text"
    if isinstance(value.raw, int) and abs(value.raw) < 10**18:
        return "number"
    raise value.wrong("text in quotes, a whole number of at most 18 digits, true or false")


def _spelled(value: Value) -> str:
    return str(value.raw).lower() if _kind_of(value) == "flag" else str(value.raw)
