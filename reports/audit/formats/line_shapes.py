"""The quick way through text. To most patterns, lines that differ only in their digits are the same line."""

import re
from collections.abc import Sequence

import polars as pl
import regex

_FEW_LINES = 1000
_LINES_PER_SHAPE = 20
_ALL_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_HARMLESS_DIGITS = re.compile(r"(?<!\\)(?<!\\[xuU])\{[\d,]+\}|(?<!\\)\[\^?[A-Za-z_-]*0-9")


def tells_digits_apart(pattern: str) -> bool:
    """A reference to an earlier group does so too."""
    return bool(re.search(r"\d|\(\?P=|\\[gkNpP]", _HARMLESS_DIGITS.sub("", pattern)))


def shapes_of(lines: pl.Series) -> pl.Series:
    """A number for each line's shape, or nulls."""
    if len(lines) > _FEW_LINES and not lines.has_nulls():
        # The empty line keeps the beginning from passing for a compression's mark.
        content = pl.Series([""]).append(lines).str.join("\n").cast(pl.Binary).item().translate(_ALL_ZEROS)
        shapes = pl.read_lines(content).to_series().slice(1)
        if len(shapes) == len(lines) and b"\r" not in content:
            return shapes.hash()
    return pl.repeat(None, len(lines), dtype=pl.UInt64, eager=True)


def examples(lines: pl.Series, shapes: pl.Series) -> tuple[pl.Series, pl.Series] | None:
    """A line of each shape, and for every line the number of its example. None if that saves nothing."""
    if len(lines) <= _FEW_LINES or shapes.has_nulls():
        return None
    firsts = shapes.arg_unique()
    if len(firsts) * _LINES_PER_SHAPE > len(lines):
        return None
    numbers = pl.int_range(len(firsts), dtype=pl.UInt32, eager=True)
    return lines.gather(firsts), shapes.replace_strict(shapes.gather(firsts), numbers)


def cut(
    lines: pl.Series,
    found: Sequence[regex.Match[str] | None],
    names: Sequence[str],
    numbers: pl.Series | None = None,
) -> pl.DataFrame:
    """The groups of each line, from where they are in its example."""
    in_bytes = all(match.string.isascii() for match in found if match)
    columns = []
    for name in names:
        spans = [match.span(name) if match and match[name] is not None else None for match in found]
        places = pl.DataFrame(
            [(span[0], span[1] - span[0]) if span else (None, 0) for span in spans],
            {"begin": pl.Int64, "length": pl.UInt64},
            orient="row",
        )
        line = pl.lit(lines).cast(pl.Binary).bin if in_bytes else pl.lit(lines).str
        text = line.slice(pl.col("begin"), pl.col("length")).cast(pl.String).alias(name)
        columns.append((places if numbers is None else places[numbers]).select(text).to_series())
    return pl.DataFrame(columns)
