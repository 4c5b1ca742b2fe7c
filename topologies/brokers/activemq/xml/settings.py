"""Turns the properties of beans into typed settings, as the broker would convert them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from onemaster.topologies.brokers.activemq.xml.beans import Bean, Beans, Property
from onemaster.topologies.brokers.activemq.xml.model import Doubt, Note, Setting, Undecided
from onemaster.topologies.brokers.activemq.xml.placeholders import (
    Filled,
    PlaceholderError,
    Placeholders,
    parse_properties,
)
from onemaster.topologies.brokers.activemq.xml.xml_tree import ConfigError, Element

T = TypeVar("T")

_TRUE = ("true", "on", "yes", "1")
_FALSE = ("false", "off", "no", "0")

_PLAIN_VALUE = "Lint a copy that has the plain value in its place."


def number(text: str) -> int:
    if re.fullmatch(r"[+-]?[0-9]{1,19}", text):
        return int(text)
    if re.fullmatch(r"-?0[xX][0-9a-fA-F]{1,16}", text):
        return int(text, 16)
    raise ValueError("a whole number, with no unit or separator")


def flag(text: str) -> bool:
    if text.lower() not in _TRUE + _FALSE:
        raise ValueError("true or false")
    return text.lower() in _TRUE


def strict_flag(text: str) -> bool:
    """For the flags of `<broker>`, where ActiveMQ refuses `yes` and `1`."""
    if text.lower() not in ("true", "false"):
        raise ValueError("true or false")
    return text.lower() == "true"


class Attributes:
    """Reads the settings of one file, and keeps notes of what it assumed."""

    def __init__(self, file: str, root: Element, values: Mapping[str, str]) -> None:
        self.file = file
        self.beans = Beans(file, root)
        self.notes: list[Note] = []
        separator = ":-" if root.name == "blueprint" else ":"
        self._placeholders = Placeholders(values, _declared_defaults(file, root), separator)
        self.unread = [(name, each.line) for each in root.walk() if (name := _outside_source(each))]
        """The imports and configurers that can set what this file does not show, with their lines."""
        self._may_fill_placeholders = any(map(_may_fill_placeholders, root.walk()))

    def read(
        self, bean: Bean, name: str, convert: Callable[[str], T], default: T, *aliases: str
    ) -> Setting[T]:
        found = bean.last(name, *aliases)
        if found is None or (found.text is None and not found.reference and not found.elements):
            return Setting(name, bean.line, default, given=False, text=str(default))
        return self.convert(found, convert)

    def convert(self, found: Property, convert: Callable[[str], T]) -> Setting[T]:
        if found.text is None:
            return self._doubtful(found, "", f"{found.name} comes from another bean", _PLAIN_VALUE)
        filled = self.fill(found)
        if "#{" in filled.text:
            return self._doubtful(
                found, "", f"{found.name} is an expression, which is never run", _PLAIN_VALUE
            )
        if names := list(dict.fromkeys(filled.missing)):
            reason = f"{found.name} needs a value for " + " and ".join(f"${{{name}}}" for name in names)
            fix = f"Give it with --define {names[0]}=VALUE, or in a --properties file."
            return self._doubtful(found, filled.text, reason, fix)
        if filled.text.startswith("ENC("):
            return self._doubtful(found, "", f"{found.name} is encrypted", _PLAIN_VALUE)
        if filled.lookups and not self._may_fill_placeholders:
            message = "This file declares no placeholder configurer, without which ActiveMQ fills in nothing."
            self.note(found.line, message)
        for name in filled.defaulted:
            self.note(found.line, f"{found.name} was judged with this file's default for ${{{name}}}.")
        try:
            return Setting(found.name, found.line, convert(filled.text), text=filled.text)
        except ValueError as expected:
            # The value is not quoted: a mistyped placeholder could have fetched a password.
            source = ", once its placeholders are filled in" if filled.lookups else ""
            raise ConfigError(self.file, found.line, f"{found.name} must be {expected}{source}") from None

    def fill(self, found: Property) -> Filled:
        try:
            return self._placeholders.fill(found.text or "")
        except PlaceholderError as error:
            raise ConfigError(self.file, found.line, f"{found.name} cannot be read: {error}") from None

    def part(self, found: Property | None, absent: Bean, build: Callable[[Bean], T]) -> Setting[T]:
        """Builds from the bean that a property holds. An unknown one holds up only the rules that use it."""
        name = found.name if found else absent.kind
        try:
            bean = self.beans.one(found) if found else None
            if found and found.unwrapped:
                self.note(
                    found.line, f"Read as if inside <{name}>. ActiveMQ will not start without that element."
                )
            return Setting(name, (bean or absent).line, build(bean or absent), given=bean is not None)
        except Undecided as undecided:
            return Setting(name, undecided.doubt.line, undecided.doubt)

    def unknown(self, bean: Bean, role: str) -> Undecided:
        reason = f"the {role} is {bean.kind}, whose behaviour is not known"
        return Undecided(
            Doubt(self.file, bean.line, reason, f"Review it yourself, or use a standard {role}.")
        )

    def note(self, line: int, message: str) -> None:
        self.notes.append(Note(self.file, line, message))

    def _doubtful(self, found: Property, text: str, reason: str, fix: str) -> Setting[T]:
        return Setting(found.name, found.line, Doubt(self.file, found.line, reason, fix), text=text or "${?}")


def joined(name: str, separator: str, *parts: Setting[str]) -> Setting[str]:
    """A setting made of others: in doubt if any of them is."""
    text = separator.join(part.text for part in parts)
    doubt = next((part.content for part in parts if not part.known), None)
    given = [part for part in parts if part.given]
    return Setting(name, (given or parts)[0].line, doubt or text, given=bool(given), text=text)


def below(directory: Setting[str], name: str, *parts: Setting[str] | str) -> Setting[str]:
    """A default path under another."""
    steps = [
        Setting(name, directory.line, each, False, each) if isinstance(each, str) else each for each in parts
    ]
    return replace(joined(name, "/", directory, *steps), given=False)


def _may_fill_placeholders(element: Element) -> bool:
    return element.name in ("property-placeholder", "import") or element.get("class").endswith("Configurer")


def _outside_source(element: Element) -> str | None:
    name = element.get("class").rpartition(".")[2] or element.name
    return name if name in ("import", "property-override", "PropertyOverrideConfigurer") else None


def _declared_defaults(file: str, root: Element) -> dict[str, str]:
    """The values that the file itself gives its placeholder configurers."""
    defaults: dict[str, str] = {}
    for element in root.children:
        if element.name == "property-placeholder":
            defaults |= {
                each.get("name"): each.get("value") for each in element.walk() if each.attribute("value")
            }
        elif element.get("class").endswith("PlaceholderConfigurer"):
            for holder in (each for each in element.children if each.get("name") == "properties"):
                for each in holder.walk():
                    if each.name == "prop":
                        defaults[each.get("key")] = each.text.strip()
                    elif each.name == "value":
                        defaults |= parse_properties(file, each.line, each.text)
    return defaults
