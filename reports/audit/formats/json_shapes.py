"""The quick way through JSON. A logger writes a few shapes of line: the same keys in the same order.

Once a regular expression has shown that lines are of one shape, splitting them at their quotes is exact.
"""

import json
import re
from dataclasses import dataclass

import polars as pl

_TOKEN = re.compile(r'(?P<key>"[^"]*"\s*:)|(?P<text>"[^"]*")|(?P<number>-?\d[\d.eE+-]*)|[^"\d-]+')
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
_PLAIN_TEXT = r'"[^"\\\x00-\x1f]*"'
_ANY_TEXT = r'"(?:[^"\\\x00-\x1f]|\\[\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'
_MAX_CHARACTERS = 4000


@dataclass(frozen=True)
class Place:
    """Where a value stands among the pieces between a line's quotes."""

    token: int
    piece: int
    is_text: bool


class Shape:
    def __init__(self, line: str) -> None:
        """Of a JSON object that `has_one`."""
        self._tokens = list(_TOKEN.finditer(line))
        places, marked, quotes = list[Place](), [], 0
        for at, token in enumerate(self._tokens):
            if token.lastgroup in ("text", "number"):
                marked.append(str(len(places)))
                places.append(Place(at, quotes + (token.lastgroup == "text"), token.lastgroup == "text"))
            else:
                marked.append(token[0])
            quotes += token[0].count('"')
        self.outline = json.loads("".join(marked), parse_int=lambda number: places[int(number)])
        """The object, with a Place for each text and number."""

    @staticmethod
    def has_one(line: str) -> bool:
        return len(line) <= _MAX_CHARACTERS and not re.search(r'\\"|NaN|Infinity', line)

    def matches(self, lines: pl.Series, wanted: set[Place]) -> pl.Series:
        """An escape in a wanted text would need decoding, so such a line is not of this shape."""
        plain = {place.token for place in wanted}

        def pattern(at: int, token: re.Match[str]) -> str:
            if token.lastgroup == "text":
                return _PLAIN_TEXT if at in plain else _ANY_TEXT
            literal = (c if c.isalnum() else rf"\x{{{ord(c):x}}}" for c in token[0])
            return _NUMBER if token.lastgroup == "number" else "".join(literal)

        return lines.str.contains(f"^{''.join(pattern(*each) for each in enumerate(self._tokens))}$")

    @staticmethod
    def values(lines: pl.Series, wanted: set[Place]) -> dict[Place, pl.Series]:
        """The wanted ones are in no list, so a number is alone between its two quotes."""
        numbers = sorted({place.piece for place in wanted})
        content = lines.str.join("\n").cast(pl.Binary).item()
        table = pl.read_csv(
            content, separator='"', quote_char=None, has_header=False, infer_schema=False, columns=numbers
        )
        pieces = {place: table[:, numbers.index(place.piece)] for place in wanted}
        return {
            place: piece.fill_null("") if place.is_text else piece.str.strip_chars(":,]} \t")
            for place, piece in pieces.items()
        }
