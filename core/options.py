"""Command-line options: how one is declared, and what was typed for each."""

from collections.abc import Iterable
from typing import NamedTuple

from onemaster.core.errors import SetupError


class Flag(NamedTuple):
    name: str
    metavar: str | None
    """None if it takes no value."""
    help: str
    repeatable: bool = False

    @property
    def described(self) -> str:
        return self.help + "; repeatable" * self.repeatable


class Given(dict[str, list[str]]):
    """The values of each option that was typed, by its name with the dashes."""

    def one(self, flag: str) -> str | None:
        return next(iter(self.get(flag, ())), None)

    def names(self, flag: str) -> list[str]:
        return [part for value in self.get(flag, ()) for part in value.split(",")]

    def settings(self, flag: str) -> dict[str, str]:
        settings: dict[str, str] = {}
        for pair in self.get(flag, ()):
            name, equals, value = map(str.strip, pair.partition("="))
            if not (name and equals and pair.isprintable()):
                raise SetupError(f"{flag}: {pair!r} is not KEY=VALUE, such as lockKeepAlivePeriod=500")
            if not value:
                raise SetupError(f"{flag}: {name} is empty. Is a variable unset?")
            if settings.setdefault(name, value) != value:
                raise SetupError(f"{flag}: {name} takes one value, and was given two")
        return settings

    def only(self, flags: Iterable[Flag]) -> "Given":
        return Given({flag.name: self[flag.name] for flag in flags if flag.name in self})

    def words(self) -> list[str]:
        """As they can be typed again."""
        return [word for flag, values in self.items() for word in [f"{flag}={v}" for v in values] or [flag]]
