"""Keeps passwords out of what is shown: those that are known by their value, others by what precedes them."""

import json
import re
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

from onemaster.reports.history.wording import printable

MASK = "***"
MAX_SHOWN_CHARACTERS = 2000

_SECRET_NAME = re.compile("passw|passcode|secret|token|users", re.IGNORECASE)
_IN_A_URL = re.compile(r"(://[^\s/:@]{0,200}:)([^\s/]{1,500})(?=@)")
# A bare value may hold spaces, so it is taken to run to the end of the line.
_AFTER_ITS_NAME = re.compile(
    r"""((?:passw(?:or)?d|passcode|pwd|secret|token)\\?["']?(?:[ \t]{0,9}[=:]|["'][ \t]value=|>)[ \t]{0,9}
        |--password[ ]|identified[ ]by[ ])
        (?![ \t]|\\?["']?\*\*\*)(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[^\n]+)""",
    re.IGNORECASE | re.VERBOSE,
)
# Anything shorter is masked only as a whole word: the password `1` must not spoil `broker-1`.
_DISTINCTIVE_LENGTH = 6
_PROSE_FIELDS = ("output", "message", "reason")


def is_secret(setting: str) -> bool:
    return bool(_SECRET_NAME.search(setting))


def secret_values(settings: Mapping[str, str]) -> set[str]:
    found: set[str] = set()
    for name, value in settings.items():
        found.update(match[2] for match in _IN_A_URL.finditer(value))
        if is_secret(name):
            found.add(value)
        if "users" in name.lower():  # name:password,name:password
            found.update(re.split("[:=]", pair, maxsplit=1)[-1].strip() for pair in value.split(","))
    return found - {"", MASK}


def mask(text: str, secrets: Collection[str] = ()) -> str:
    return _AFTER_ITS_NAME.sub(rf"\1{MASK}", _IN_A_URL.sub(rf"\1{MASK}", mask_known(text, secrets)))


def mask_known(text: str, secrets: Collection[str]) -> str:
    return _any_spelling_of(frozenset(secrets)).sub(MASK, text) if secrets else text


def mask_settings(settings: Mapping[str, str]) -> dict[str, str]:
    return {name: MASK if is_secret(name) else mask(value) for name, value in settings.items()}


def mask_prose(event: Mapping[str, Any], secrets: Collection[str]) -> dict[str, Any]:
    """Only the fields in which a history quotes a node or an error, so that it still tells the same story."""
    return {
        name: mask(value, secrets) if name in _PROSE_FIELDS and isinstance(value, str) else value
        for name, value in event.items()
    }


def shown(text: object) -> str:
    """Text from outside as every report shows it: one line, of bounded length, with no password."""
    line = mask(str(text))
    if len(line) > MAX_SHOWN_CHARACTERS:
        line = line[:MAX_SHOWN_CHARACTERS] + "..."
    return line if line.isprintable() else printable(line)


@lru_cache(maxsize=16)
def _any_spelling_of(secrets: frozenset[str]) -> re.Pattern[str]:
    spellings = {
        spelling
        for secret in secrets
        for spelling in (
            secret,
            quote(secret, safe="", errors="replace"),
            quote_plus(secret, errors="replace"),
            json.dumps(secret)[1:-1],
            json.dumps(secret, ensure_ascii=False)[1:-1],
            repr(secret)[1:-1],
        )
    }
    return re.compile(
        "|".join(
            re.escape(each) if len(each) >= _DISTINCTIVE_LENGTH else rf"(?<![\w.-]){re.escape(each)}(?![\w-])"
            for each in sorted(spellings, key=len, reverse=True)
        )
    )
