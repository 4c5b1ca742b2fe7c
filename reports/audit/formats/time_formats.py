"""Turns a `time_format`, in the letters of Java, Logback and Spark or those of strftime, into a spelling."""

import re
from functools import cache

from onemaster.reports.history.spelling import ZONE

_STRFTIME = {
    "Y": "yyyy",
    "y": "yy",
    "m": "MM",
    "d": "dd",
    "e": "d",
    "b": "MMM",
    "B": "MMM",
    "a": "E",
    "A": "E",
}
_STRFTIME |= {"H": "HH", "I": "hh", "M": "mm", "S": "ss", "f": "S", "p": "a", "z": "X", "Z": "z"}
_NUMBERS = {"M": "month", "L": "month", "d": "day", "H": "hour", "h": "hour", "K": "hour", "m": "minute"}
# A fraction is taken wherever there are seconds: many loggers drop it when it is zero.
_SECONDS = r"(?P<second>\d\d?)(?:[.,:]?(?P<fraction>\d+))?"
_TOKEN = re.compile(r"s+(?:\[[.,:]?[Sn]+\]|[.,:]?[Sn]+)?|([A-Za-z])\1*|'[^']*'| +|.")


@cache
def spelling_of(time_format: str) -> re.Pattern[str]:
    letters = time_format
    if "%" in letters:
        letters = re.sub(
            r"%(.)|T", lambda found: _STRFTIME.get(found[1], "%") if found[1] else "'T'", letters
        )
    try:
        spelling = re.compile("".join(_part(token[0]) for token in _TOKEN.finditer(letters)), re.ASCII)
    except (re.error, KeyError):
        spelling = None
    if not spelling or not {"day", "minute"} & set(spelling.groupindex):
        raise ValueError(f'{time_format!r} is not a time format such as "dd/MM/yyyy HH:mm:ss.SSS"')
    return spelling


def _part(token: str) -> str:
    letter = token[0]
    if letter == "'" and len(token) > 1:
        return re.escape(token[1:-1] or "'")
    if letter in "{}#%'":
        raise KeyError(letter)
    if not (letter.isascii() and letter.isalpha()):
        return {"[": "(?:", "]": ")?", " ": " +"}.get(letter) or re.escape(letter)
    if letter in "yuY":
        return r"(?P<year>\d\d)" if len(token) == 2 else r"(?P<year>\d{4})"
    if letter in "ML" and len(token) > 2:
        return r"(?P<month>[A-Za-z]{3,9})"
    if letter in "VzOXxZ":
        return f"(?P<zone>{ZONE})"
    others = {"s": _SECONDS, "a": "(?P<half>[AaPp][Mm])", "E": "[A-Za-z]+"}
    return others.get(letter) or rf"(?P<{_NUMBERS[letter]}>\d\d?)"
