"""The tables of a driver file, each checked by itself."""

import os
import re
import warnings
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from onemaster.core.validation import Place, Scalar, Table, between, lower_keys, one_of, such_that
from onemaster.topologies.brokers.described.escaping import ESCAPES, is_one_line
from onemaster.topologies.brokers.described.settings import Declared
from onemaster.topologies.contracts.driver import Platform
from onemaster.topologies.contracts.features import Feature
from onemaster.topologies.databases import DATABASES
from onemaster.topologies.kinds import TOPOLOGIES

FORMAT = 1
APART = "apart"
TIMINGS = ("keep_alive", "lock_interval", "silence", "recovery", "startup")
# The verdict rests on these: with another ack mode, say, a delivery would no longer mean what it does.
_THE_SUITES_OWN = (
    "accept-version|heart-beat|destination|id|ack|receipt|transaction|persistent|content-length|om-.*"
)

K = TypeVar("K")
V = TypeVar("V")
Entries = Annotated[dict[K, V], Field(max_length=200)]
Choices = Annotated[Entries[K, V], BeforeValidator(lower_keys)]
Items = Annotated[list[V], Field(min_length=1, max_length=200)]


def _matching(pattern: str, wanted: str) -> AfterValidator:
    return such_that(re.compile(pattern, re.ASCII).fullmatch, wanted)


def _is_inner(text: str) -> bool:
    path = PurePosixPath(text)
    return bool(path.parts) and is_one_line(text) and not path.is_absolute() and ".." not in path.parts


def _compiled(text: str) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="error"):  # such as for [[:digit:]], which is not what it seems
            pattern = re.compile(text, re.MULTILINE)
    except (re.error, Warning, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise ValueError(f"is not a regular expression of Python's: {error}") from None
    if pattern.search(""):
        raise ValueError("matches even when the node has said nothing")
    return pattern


def _not_the_suites(name: str) -> str:
    if re.fullmatch(_THE_SUITES_OWN, name.lower()):
        raise ValueError(f"the suite sets the header {name} itself")
    return name


_Stripped = Annotated[str, AfterValidator(lambda text: text.strip())]
Line = Annotated[
    _Stripped, such_that(lambda text: text and is_one_line(text), "one line of text, and not empty")
]
_Inner = Annotated[_Stripped, such_that(_is_inner, "a relative path, with no '..'")]
_Name = Annotated[
    _Stripped, _matching(r"[A-Za-z][\w.-]{0,99}", "a letter, then up to 99 letters, digits or . _ -")
]
_Header = Annotated[_Name, AfterValidator(_not_the_suites)]
# CONNECT and HTTP have no escapes, so anything else could begin another header.
_Ascii = Annotated[Scalar, _matching(r"[ -~]*", "one line of printable ASCII")]
_Prefix = Annotated[_Stripped, such_that(is_one_line, "one line of text")]
_Pattern = Annotated[re.Pattern[str], PlainValidator(_compiled)]
_Id = Annotated[str, AfterValidator(lambda text: text.strip().upper())]
_Reason = Annotated[
    str,
    AfterValidator(lambda text: " ".join(text.split())),
    such_that(bool, "the reason, which the skip will show"),
]
_Use = Annotated[
    Any,
    such_that(lambda use: isinstance(use, bool) or str(use).lower() == APART, f'true, false or "{APART}"'),
]


def beside(place: Place, path: str) -> Path:
    return Path(str(place.source)).absolute().parent / os.path.expanduser(path)


class File(Table):
    template: Line | None = None
    text: str | None = None
    escape: Annotated[str, one_of(ESCAPES)] | None = None


class Folder(Table):
    """Of this machine, such as the broker's release."""

    path: Line = ""
    variable: Line = ""
    holds: _Inner = ""
    hint: Line = ""

    def find(self, place: Place) -> Path:
        if not (self.path or self.variable):
            raise place.error("needs a path, a variable of the environment, or both")
        mend = f". {self.hint}" if self.hint else ""
        if chosen := self.variable and os.environ.get(self.variable):
            folder, origin = Path(chosen), f" (from ${self.variable})"
        elif self.path:
            folder, origin = beside(place, self.path), ""
        else:
            raise place.error(f"${self.variable} is not set{mend}")
        # os.path's tests answer "no" where Path's raise, as for a name that is too long.
        if not os.path.isdir(folder):
            raise place.error(f"there is no folder {folder}{origin}{mend}")
        if not os.path.exists(folder / self.holds):
            raise place.error(f"{folder}{origin} holds no {self.holds}{mend}")
        return folder.resolve()


class Container(Table):
    image: Line | None = None
    platform: Annotated[str, one_of([each.name.lower() for each in Platform])] = "shell"
    command: Items[str] | None = None


class Role(Table):
    source: Annotated[str, one_of(("log", "http", "command"))] = Field(alias="from")
    master: _Pattern
    slave: _Pattern
    in_sync: _Pattern | None = None
    has_won: _Pattern | None = None
    path: Annotated[_Stripped, _matching(r"/[!-~]*", "a percent-encoded path, such as /status")] = "/"
    headers: Entries[_Name, _Ascii] = Field({})
    command: Items[str] | None = None
    timeout: Annotated[int, between(100, 10_000)] | None = None


class Stomp(Table):
    """What is left out keeps the default of `StompDialect`."""

    queue_prefix: _Prefix = ""
    topic_prefix: _Prefix = ""
    dead_letter_queue: Line = ""
    prefetch_header: _Header = ""
    subscription_header: _Header = ""
    delay_header: _Header = ""
    client_id_header: _Header = ""
    prefetch_unit: Annotated[int, between(1, 2**20)] = 1
    connect_headers: Entries[_Header, _Ascii] = Field({})
    send_headers: Entries[_Header, _Ascii] = Field({})
    subscribe_headers: Entries[_Header, _Ascii] = Field({})
    durable_headers: Entries[_Header, _Ascii] = Field({})


class Layer(Table):
    """A topology's own lies over the common one."""

    settings: Entries[_Name, Declared] = Field({})
    timings: Choices[Annotated[str, one_of(TIMINGS)], Any] = Field({})
    features: Choices[Annotated[str, one_of(list(Feature))], _Use] = Field({})
    small_segments: Entries[str, Scalar] = Field({})
    unsupported: Entries[_Id, _Reason] = Field({})


class Document(Layer):
    name: Line
    version: Line | None = None
    command: Items[str] | None = None
    lock_file: _Inner | None = None
    expectations: Line | None = None
    topology: Annotated[
        Choices[Annotated[str, one_of(TOPOLOGIES)], Layer], such_that(bool, "a table, as [topology.NAME]")
    ]
    databases: Items[Annotated[str, one_of(DATABASES)]] = Field(["mysql"])
    folders: Entries[
        Annotated[str, _matching(r"[A-Za-z]\w*", "a letter, then letters, digits or _")], Folder
    ] = Field({})
    files: Entries[
        _Inner, Annotated[File, BeforeValidator(lambda it: {"template": it} if isinstance(it, str) else it)]
    ] = Field({})
    container: Container = Field(default_factory=Container)
    role: Role
    stomp: Stomp = Field(default_factory=Stomp.model_construct)
    advice: Entries[_Id, str] = Field({})
