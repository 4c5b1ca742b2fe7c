"""Puts each record on a line of its own where JSON was exported as one list, or printed over many lines."""

import json
import re
from collections.abc import Iterable, Iterator

from onemaster.reports.history.reading import MAX_LINE_CHARACTERS

_BEGINNING = re.compile(r'\ufeff?\s*(\[\s*\{\s*"|\{[ \t]*[\r\n]\s*")')
_BETWEEN = re.compile(r"[\s,\ufeff\]]*(?:\[[\s\]]*)?")
_BREAK = re.compile(r"[\r\n]\s*")
_NEXT_RECORD = re.compile(r"[\r\n][ \t]{0,4}(?=\{)")
_DECODER = json.JSONDecoder(parse_int=str)


def is_spread(head: str) -> bool:
    return bool(_BEGINNING.match(head))


def one_a_line(texts: Iterable[str], *, whole: bool = True) -> Iterator[str]:
    """What is not JSON comes out as a line too, which its reader will find unreadable."""
    rest = ""
    for text in texts:
        lines, rest = _records(rest + text, more=True)
        yield "".join(lines)
    yield "".join(_records(rest, more=not whole)[0])


def _records(text: str, *, more: bool) -> tuple[list[str], str]:
    lines, at = [], 0
    while (at := _BETWEEN.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            end = _DECODER.raw_decode(text, at)[1]
        except (ValueError, RecursionError):
            if more and len(text) - at < MAX_LINE_CHARACTERS:
                break
            end = found.start() if (found := _NEXT_RECORD.search(text, at)) else len(text)
        lines.append(_BREAK.sub(" ", text[at:end]) + "\n")
        at = end
    return lines, text[at:]
