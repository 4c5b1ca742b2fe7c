"""The one pass over the lines. Messages' events go to the shuffle in blocks, and all else into a ledger."""

import gc
import pickle
from collections.abc import Iterable, Iterator

import polars as pl

from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.formats.records import RUN_FIELDS
from onemaster.reports.audit.inputs import Input
from onemaster.reports.audit.ledger import ROUTE, Ledger, add_up
from onemaster.reports.history.events import MICROSECONDS

ROW = {"id": pl.String, "ts": pl.Int64, "tag": pl.UInt64, "file": pl.UInt32, "client": pl.UInt32}
_ROWS_IN_MEMORY = 1_000_000
_EXAMPLE_CHARACTERS = 200

_KIND, _TS = pl.col("kind"), pl.col("ts")
_SPAN = {"first": _TS.min(), "last": _TS.max()}


def scatter(
    chunks: Iterable[tuple[Input, pl.DataFrame]], partitions: int, ignore_id_case: bool
) -> Iterator[tuple[int, bytes]]:
    """Blocks for the partitions below `partitions`, and a ledger for that one."""
    gc.freeze()  # Spark collects after each task, and would walk all that Polars imports
    ledgers = [hashing()]

    def scanned() -> Iterator[pl.DataFrame]:
        for source, events in chunks:
            rows, ledger = scan(source, events, ignore_id_case)
            ledgers.append(ledger)
            yield rows

    for rows in in_batches(scanned(), _ROWS_IN_MEMORY):
        # By the id alone and in one case, so that what nearly matches meets too.
        rows = rows.with_columns(to=pl.col("id").str.to_lowercase().hash() % partitions)
        for (partition,), block in rows.partition_by("to", as_dict=True, include_key=False).items():
            yield partition, pack(block)
        ledgers[:] = [add_up(ledgers)]
    yield partitions, pickle.dumps(add_up(ledgers))


def hashing() -> Ledger:
    """Polars may hash differently on another version or processor, which would part a message's events."""
    probe = pl.DataFrame({"short": ["a"], "long": ["a" * 40], "number": [7]})
    return {"hashing": probe.select(pl.struct(pl.all()).hash(), pl.col("long").hash())}


def pack(rows: pl.DataFrame) -> bytes:
    return rows.write_ipc_stream(None, compression="lz4", compat_level=pl.CompatLevel.oldest()).getvalue()


def unpack(blocks: Iterable[bytes]) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=ROW), *map(pl.read_ipc_stream, blocks)], rechunk=True)


def gathered(blocks: Iterable[bytes]) -> Iterator[pl.DataFrame]:
    """Small blocks together, since each frame costs a task the same few milliseconds."""
    return in_batches((unpack([block]) for block in blocks), _ROWS_IN_MEMORY // 4)


def in_batches(frames: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    for frame in frames:
        waiting.append(frame)
        if sum(map(len, waiting)) >= rows:
            yield pl.concat(waiting, rechunk=True)
            waiting = []
    if waiting:
        yield pl.concat(waiting, rechunk=True)


def scan(source: Input, events: pl.DataFrame, ignore_id_case: bool) -> tuple[pl.DataFrame, Ledger]:
    file, log = pl.lit(source.number, pl.UInt32), pl.lit(source.log, pl.UInt32)
    messages = events.select("id", "ts", "client", *ROUTE).filter(_KIND > 0)
    messages = messages.with_columns(tag=pl.struct(ROUTE).hash())
    if ignore_id_case:
        messages = messages.with_columns(pl.col("id").str.to_lowercase())
    seconds = (
        messages.select("tag", "ts")
        .with_row_index()
        .group_by("tag", second=_TS // MICROSECONDS)
        .agg(pl.col("index").first(), events=pl.len().cast(pl.Int64), **_SPAN)
    )
    traffic = seconds.hstack(messages.select("id", *ROUTE)[seconds["index"]]).with_columns(log=log)
    others = events.filter(_KIND <= 0)
    ledger = {
        "files": events.group_by("kind").agg(lines=pl.len().cast(pl.Int64), **_SPAN).with_columns(file=file),
        "traffic": traffic.drop("index", "second"),
        "spells": traffic.filter(_KIND & kinds.SEND_OK > 0).select(
            "log", "dest", "node", *_SPAN, sends="events"
        ),
        "unreadable": others.filter(_KIND == kinds.UNREADABLE)
        .group_by("problem")
        .agg(pl.col("line").str.head(_EXAMPLE_CHARACTERS).min(), lines=pl.len().cast(pl.Int64))
        .with_columns(file=file),
        "unknown": others.filter(_KIND == kinds.OTHER_EVENT, pl.col("id").is_not_null())
        .select("name", file=file)
        .unique(),
        "controls": others.filter(_KIND == kinds.CONTROL).select("ts", "name", "dest", "sub", *RUN_FIELDS),
        "connects": others.filter(_KIND.is_in([kinds.CONNECTED, kinds.RECONNECTED]))
        .select("ts", "node", again=_KIND == kinds.RECONNECTED)
        .with_columns(log=log),
    }
    rows = messages.with_columns(
        file=file, client=pl.col("client").hash().cast(pl.UInt32, wrap_numerical=True)
    )
    return rows.select(*ROW), ledger
