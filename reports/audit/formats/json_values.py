"""The texts at given paths in lines of JSON. A number keeps its spelling: the ids 7.1 and 7.10 differ."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from onemaster.reports.audit.formats.json_shapes import Place, Shape

Path = tuple[str, ...]
Paths = Mapping[str, tuple[Path, ...]]
"""For each column, the places where it may stand."""

_FEW_LINES = 200
_MAX_MISSES = 3
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def json_object(line: str) -> dict[str, Any] | None:
    if not line.lstrip().startswith("{"):
        return None
    try:
        parsed: dict[str, Any] = _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None
    return parsed


def json_objects(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    return (parsed for line in lines if (parsed := json_object(line)) is not None)


def leaves(value: Any, path: Path = (), depth: int = 8) -> Iterator[tuple[Path, Any]]:
    """Each plain value below this one, with its path."""
    if isinstance(value, dict):
        for key, child in value.items() if depth else ():
            yield from leaves(child, (*path, key), depth - 1)
    else:
        yield path, value


def value_at(value: Any, path: Path) -> Any:
    """A path may also lead through a list, by position, and into JSON that a string holds."""
    for key in path:
        value = json_object(value) if isinstance(value, str) else value
        if isinstance(value, list):
            value = value[int(key)] if key.isdecimal() and int(key) < len(value) else None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def as_text(value: Any) -> str | None:
    if value is None:
        return None
    return value.encode(errors="replace").decode() if isinstance(value, str) else json.dumps(value)


def values_at(lines: pl.Series, paths: Paths) -> pl.DataFrame:
    """A row for each line, with `is_object`."""
    rows, parts, misses = pl.int_range(len(lines), eager=True), list[pl.DataFrame](), 0
    while len(lines) > _FEW_LINES and misses < _MAX_MISSES:
        alike, values = _of_one_shape(lines, lines[len(lines) * (misses + 1) // (_MAX_MISSES + 1)], paths)
        if values is not None and len(values) == len(lines) and not parts:
            return values
        misses += values is None or len(values) < len(lines) // 10
        if values is not None:
            parts.append(values.with_columns(row=rows.filter(alike)))
            lines, rows = lines.filter(~alike), rows.filter(~alike)
    rest = _parsed(lines, paths)
    return pl.concat([*parts, rest.with_columns(row=rows)]).sort("row").drop("row") if parts else rest


def _of_one_shape(lines: pl.Series, example: str, paths: Paths) -> tuple[pl.Series, pl.DataFrame | None]:
    """Which lines are like the example, and their values."""
    if not example.startswith("{") or json_object(example) is None or not Shape.has_one(example):
        return lines, None
    shape, found = Shape(example), {}
    for name, places in paths.items():
        # A list or a text on the way is for the parser.
        ways = (value_at(shape.outline, path[:end]) for path in places for end in range(1, len(path)))
        if not all(isinstance(way, dict | None) for way in ways):
            return lines, None
        found[name] = next((v for path in places if (v := value_at(shape.outline, path)) is not None), None)
    wanted = {value for value in found.values() if isinstance(value, Place)}
    if not wanted or any(isinstance(value, dict | list) for value in found.values()):
        return lines, None
    if not (alike := shape.matches(lines, wanted)).any():
        return lines, None
    values = shape.values(lines.filter(alike), wanted)
    columns = {
        name: values[value] if isinstance(value, Place) else pl.lit(as_text(value), pl.String)
        for name, value in found.items()
    }
    return alike, pl.select(*(column.alias(name) for name, column in columns.items()), is_object=True)


def _parsed(lines: pl.Series, paths: Paths) -> pl.DataFrame:
    if lines.is_empty():
        return _one_by_one(lines, paths)
    plain = lines.str.starts_with("{") & lines.str.ends_with("}")
    if keys := {re.escape(path[-1]) for path in paths.get("id", ())}:
        plain &= ~lines.str.contains(rf'"(?:{"|".join(keys)})"\s*:\s*-?[0-9]+[.eE]')  # Polars rewrites floats
    if plain.all():
        return _together(lines, paths)
    parts = [
        read(lines.filter(chosen), paths).with_columns(row=chosen.arg_true())
        for read, chosen in ((_together, plain), (_one_by_one, ~plain))
    ]
    return pl.concat(parts).sort("row").drop("row")


def _together(lines: pl.Series, paths: Paths) -> pl.DataFrame:
    """Polars reads all of the lines or none, so a failure is narrowed down to a few."""
    schema = _schema([path for places in paths.values() for path in places])
    try:
        parsed = pl.read_ndjson(lines.str.join("\n").cast(pl.Binary).item(), schema=schema)
    except pl.exceptions.PolarsError:
        parsed = None
    if parsed is not None and parsed.height == len(lines):
        columns = {name: pl.coalesce(map(_column, places)) for name, places in paths.items()}
        renamed = parsed.rename({key: f"_{key}" for key in parsed.columns})
        return renamed.with_columns(**columns, is_object=True).select(*columns, "is_object")
    if len(lines) <= _FEW_LINES:
        return _one_by_one(lines, paths)
    step = len(lines) // 8 + 1
    return pl.concat(_together(lines.slice(start, step), paths) for start in range(0, len(lines), step))


def _schema(paths: list[Path]) -> dict[str, Any]:
    below = {path[0]: [each[1:] for each in paths if each[0] == path[0] and each[1:]] for path in paths}
    return {key: pl.Struct(_schema(rest)) if rest else pl.String for key, rest in below.items()}


def _column(path: Path) -> pl.Expr:
    column = pl.col(f"_{path[0]}")  # a bare name such as * would be a selector
    for key in path[1:]:
        column = column.struct.field(key)
    return column


def _one_by_one(lines: pl.Series, paths: Paths) -> pl.DataFrame:
    def row(line: str) -> tuple[Any, ...]:
        if (parsed := json_object(line)) is None:
            return (*[None] * len(paths), False)
        found = ((value_at(parsed, path) for path in places) for places in paths.values())
        return (*(as_text(next((v for v in values if v is not None), None)) for values in found), True)

    schema = dict.fromkeys(paths, pl.String()) | {"is_object": pl.Boolean()}
    return pl.DataFrame([row(line) for line in lines], schema=schema, orient="row")
