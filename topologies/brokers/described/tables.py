"""The tables of a driver file, read so that each error names the file, the key and the cause."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from onemaster.core.errors import SetupError
from onemaster.core.text import read_toml
from onemaster.core.validation import Place
from onemaster.topologies.brokers.described.escaping import is_one_line

FORMAT = 1
MAX_ENTRIES = 200


@dataclass(frozen=True)
class Value:
    """No error quotes the value itself, which may be a password."""

    raw: object
    place: Place

    def __bool__(self) -> bool:
        """Whether the key is there: TOML has no null."""
        return self.raw is not None

    def text(self, default: str | None = None) -> str:
        if not self and default is not None:
            return default
        if not isinstance(self.raw, str):
            raise self.wrong("text in quotes")
        return self.raw

    def line(self, default: str | None = None) -> str:
        if not self and default is not None:
            return default
        if not ((text := self.text().strip()) and is_one_line(text)):
            raise self.wrong("one line of text, and not empty")
        return text

    def number(self, lowest: int, highest: int) -> int:
        number = whole_number(self.raw) if isinstance(self.raw, str) else self.raw
        if type(number) is not int or not lowest <= number <= highest:
            raise self.wrong(f"a whole number from {lowest} to {highest}")
        return number

    def choice(self, choices: Collection[str], default: str | None = None) -> str:
        if (word := self.text(default).strip().lower()) not in choices:
            raise self.wrong(f"one of: {', '.join(choices)}")
        return word

    def elements(self) -> list["Value"]:
        if not (isinstance(self.raw, list) and 0 < len(self.raw) <= MAX_ENTRIES):
            raise self.wrong(f"a list in square brackets, of 1 to {MAX_ENTRIES} items")
        return [Value(each, self.place / number) for number, each in enumerate(self.raw)]

    def entries(self) -> Iterator[tuple[str, "Value"]]:
        """Of a table whose keys are the user's own names. A missing table is empty."""
        if not self:
            return iter(())
        if not (isinstance(self.raw, dict) and len(self.raw) <= MAX_ENTRIES):
            raise self.wrong(f"a table of at most {MAX_ENTRIES} keys")
        return ((name, Value(each, self.place / name)) for name, each in self.raw.items())

    def table(self, *keys: str) -> Mapping[str, "Value"]:
        """Of a table whose keys are the format's, in any letter case. The result has every one of them."""
        found = {key: Value(None, self.place / key) for key in keys}
        for name, value in self.entries():
            if (key := name.strip().lower()) not in found:
                raise value.place.error(f"is not a key here. Choose from: {', '.join(keys)}")
            if found[key]:
                raise value.place.error("is given twice, in different letter case")
            found[key] = value
        return found

    def wrong(self, wanted: str) -> SetupError:
        return self.place.error(f"must be {wanted}" if self else f"is missing: it must be {wanted}")


def read_document(path: Path) -> Value:
    return Value(read_toml(path, FORMAT), Place(path))


def beside(place: Place, path: str) -> Path:
    return Path(str(place.source)).absolute().parent / os.path.expanduser(path)


def whole_number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text.strip()) else None


def inner_path(text: str, place: Place, folder: str) -> PurePosixPath:
    """A path that stays below a folder of the sandbox."""
    path = PurePosixPath(text)
    if not (path.parts and is_one_line(text)) or path.is_absolute() or ".." in path.parts:
        raise place.error(f"must be a relative path below {folder}, with no '..'")
    return path
