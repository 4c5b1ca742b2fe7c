"""The first look at a partition. It counts the messages that are `ok` whatever other partitions hold, and
learns what the others depend on: how far each reader got, and how well sends and reads fit together."""

import polars as pl

from onemaster.reports.audit.claims import Partition, with_classes
from onemaster.reports.audit.facts import IS_READ, Facts
from onemaster.reports.audit.ledger import Ledger
from onemaster.reports.audit.scanning import ROW
from onemaster.reports.history.events import MICROSECONDS

MESSAGES = pl.len().cast(pl.Int64).alias("messages")
_MESSAGE, _SENT = pl.col("message"), pl.col("first_sent")


def survey(rows: pl.DataFrame, facts: Facts) -> tuple[Ledger, pl.DataFrame]:
    """A ledger, and the rows of the messages that are left to judge."""
    partition = Partition(rows, facts)
    at_worst = partition.with_sends(partition.reads).with_columns(
        owed=True,
        overdue=True,
        unnamed_dead_letter=False,
        warm_unnamed_dead_letter=False,
        unnamed_on_topic=False,
    )
    claims = with_classes(at_worst)
    tested = claims.select(
        "message", flawed=pl.col("class") != "ok", subscribed=pl.col("subscribed").cast(pl.UInt32)
    )
    messages = tested.group_by("message").agg(pl.col("flawed").any(), pl.col("subscribed").sum())
    owed = partition.at(messages["message"], "subscribers").to_series()
    sound = messages.filter(~pl.col("flawed"), pl.col("subscribed") == owed)["message"]
    is_sound = pl.repeat(False, rows.height, eager=True).scatter(sound, True)
    left = partition.events.filter(~is_sound.gather(partition.events["message"]))
    ledger = {
        "repeats": partition.repeats.group_by("file", "original").agg(events=pl.len().cast(pl.Int64)),
        "readers": _readers(partition, claims),
        **_strays(partition, left),
        **counted(partition.placed(claims.filter(is_sound.gather(claims["message"]))), facts),
    }
    return ledger, left.select(*ROW)


def counted(messages: pl.DataFrame, facts: Facts) -> Ledger:
    bucket = pl.col("ts") // (facts.bucket_seconds * MICROSECONDS)
    return {
        "places": messages.group_by("class", "dest", "node").agg(MESSAGES),
        "buckets": messages.group_by("class", bucket=bucket).agg(MESSAGES),
    }


def _readers(partition: Partition, claims: pl.DataFrame) -> pl.DataFrame:
    matched = claims.select("first_sent", "first_read", "sent_at", "consumed").drop_nulls()
    read = partition.at(matched["first_read"], "ts", "file", "route").rename({"file": "read_in"})
    pairs = matched.hstack(read).with_columns(
        sent_in=partition.events["file"].gather(matched["sent_at"]),
        lag=pl.col("ts") - _SENT,
        consumed=pl.when("consumed").then(_SENT),
    )
    found = pairs.group_by("route", "sent_in", "read_in").agg(
        MESSAGES,
        oldest=_SENT.min(),
        newest=_SENT.max(),
        newest_consumed=pl.col("consumed").max(),
        last_read=pl.col("ts").max(),
        least_lag=pl.col("lag").min(),
        lag=pl.col("lag").median().cast(pl.Int64),
    )
    return found.hstack(partition.facts.routes.select("dest", "sub")[found["route"]]).drop("route")


def _strays(partition: Partition, left: pl.DataFrame) -> Ledger:
    """The sends that nobody read and the reads that nobody sent, and those of them that nearly match."""
    strays = left.with_columns(is_read=IS_READ).filter(pl.col("is_read").n_unique().over("message") == 1)
    strays = strays.with_columns(
        log=partition.facts.logs.gather(strays["file"]),
        dest=partition.facts.routes["dest"].gather(strays["route"]),
    )
    each = strays.group_by("log", "dest", "is_read", "id").agg(events=pl.len().cast(pl.Int64))
    sides = [
        each.filter(is_read=is_read).with_columns(plain=pl.col("id").str.to_lowercase())
        for is_read in (False, True)
    ]
    # An id that thousands of queues share must not be paired with each.
    read = sides[1].sort("dest", "log").filter(pl.int_range(pl.len()).over("plain") < 8)
    near = sides[0].join(read.select("plain", read_log="log", read_dest="dest", read_id="id"), "plain")
    return {
        "strays": each.group_by("log", "dest", "is_read").agg(
            MESSAGES, pl.col("events").sum(), pl.col("id").min()
        ),
        "near": near.group_by(
            "log", "dest", "read_log", "read_dest", other_case=pl.col("id") != pl.col("read_id")
        ).agg(MESSAGES, pl.col("id", "read_id").sort_by("id").first()),
    }
