"""What holds for the log as a whole, and must be known before any message can be judged."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.inputs import Input
from onemaster.reports.audit.ledger import ROUTE, Ledger
from onemaster.reports.history.coverage import Scopes, Term, subscription_terms
from onemaster.reports.history.events import MICROSECONDS, Event
from onemaster.reports.history.reading import HistoryError, format_refusal
from onemaster.reports.history.spelling import TOPIC_PREFIXES, parse_flag

MAX_BUCKETS = 300
_MAX_SLOTS = 20_000
_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)
# A group's own queue of a topic: ActiveMQ's virtual topics, Artemis's full names, and Service Bus.
_GROUPS_QUEUE = (
    r"Consumer\.(?P<sub>.+?)\.(?P<topic>VirtualTopic\..+)",
    r"(?P<topic>.+?)::(?:Consumer\.(?=.+\.VirtualTopic\.))?(?P<sub>.+?)(?:\.VirtualTopic\..+)?",
    r"Consumer\.(?P<sub>[^.]+)\.(?P<topic>.+)",
    r"(?P<topic>.+)/[Ss]ubscriptions/(?P<sub>.+)",
)
_KIND, _DEST, _SUB = pl.col("kind"), pl.col("dest"), pl.col("sub")
IS_READ = _KIND >= kinds.DELIVER


@dataclass(frozen=True)
class Facts:
    """The part that tasks need."""

    routes: pl.DataFrame
    """A row for each tag: its route, numbers for its `dest` and `sub`, and what holds for those."""
    logs: pl.Series
    """The log of each file."""
    connects: pl.DataFrame
    earliest: int | None
    latest: int | None

    @property
    def bucket_seconds(self) -> int:
        least = ((self.latest or 0) - (self.earliest or 0)) // MICROSECONDS // (MAX_BUCKETS - 2) + 1
        return next((seconds for seconds in _ROUND_SECONDS if seconds >= least), -(-least // 86400) * 86400)

    @property
    def slot_seconds(self) -> int:
        """Bursts are found at this finer pitch."""
        return ((self.latest or 0) - (self.earliest or 0)) // MICROSECONDS // _MAX_SLOTS + 1


class Scanned:
    """The ledger of the lines, as the driver understands it."""

    def __init__(self, ledger: Ledger, inputs: Sequence[Input], *, drained: bool) -> None:
        if len(ledger.get("hashing", ())) > 1:
            raise HistoryError("the workers differ in their Polars or their processors. Make them alike.")
        self.ledger, self.inputs = ledger, inputs
        self.controls = [_control_event(**row) for row in ledger["controls"].iter_rows(named=True)]
        self.scopes = Scopes(self.controls, drained=drained)
        self.traffic = _with_groups(ledger["traffic"])
        brokers = [each.log for each in inputs if each.layout.by_a_broker]
        # Those who read a topic in a broker's log may be passing readers, who are owed nothing.
        self.groups = set(
            self.traffic.filter(~pl.col("log").is_in(brokers)).select("dest", "sub").drop_nulls().rows()
        )
        self.facts = Facts(
            self._routes(),
            pl.Series([each.log for each in inputs], dtype=pl.UInt32),
            _without_ports(ledger["connects"]),
            *self.traffic.select(pl.col("first").min(), pl.col("last").max()).row(0),
        )

    def has(self, kind: int) -> bool:
        return bool((self.traffic["kind"] & kind > 0).any())

    def log_name(self, log: int) -> str:
        return self.inputs[log].log_name

    def terms(self, readers: pl.DataFrame) -> dict[str, list[Term]]:
        oldest = readers.group_by("dest", "sub").agg(pl.col("oldest").min()).iter_rows()
        firsts = {(dest, sub): sent for dest, sub, sent in oldest if (dest, sub) in self.groups}
        return subscription_terms(self.controls, dict.fromkeys(self.groups) | firsts, self.scopes)

    def _routes(self) -> pl.DataFrame:
        subscribed = {(event.dest, event.sub) for event in self.controls if event.event == "subscribe_ok"}
        subscribers = pl.DataFrame(
            list(self.groups | subscribed), {"dest": pl.String, "sub": pl.String}, orient="row"
        )
        covered = [
            (dest, *vars(self.scopes.covering(dest)).values()) for dest in self.traffic["dest"].unique()
        ]
        flags = dict.fromkeys(("started", "drained", "client_acks"), pl.Boolean)
        # Spans of `receive` stand for the consumption only where there are no spans of `process`.
        only_received = ~(_KIND & kinds.DELIVER > 0).any().over("dest", "sub")
        routes = (
            self.traffic.with_columns(
                kind=pl.when(_KIND == kinds.RECEIVED, only_received).then(kinds.CONSUMED).otherwise(_KIND)
            )
            .with_columns(auto_ack=self._acknowledges_automatically())
            .unique("tag")
            .select("tag", *ROUTE, "auto_ack")
            .join(pl.DataFrame(covered, {"dest": pl.String, **flags}, orient="row"), "dest")
            .join(subscribers.group_by("dest").len("subscribers"), "dest", "left")
            .join(subscribers.with_columns(subscribed=True), ("dest", "sub"), "left")
        )
        return routes.sort(*ROUTE, "tag").with_columns(
            pl.col("subscribers").fill_null(0),
            pl.col("subscribed").fill_null(False),
            auto_ack=pl.col("auto_ack") & ~pl.col("client_acks"),
            dest_number=_DEST.rank("dense"),
            sub_number=_SUB.rank("dense").fill_null(0),
        )

    def _acknowledges_automatically(self) -> pl.Expr:
        """A history does if it has no ack at all. A source that lists its events does if it lists no ack."""
        acks = _KIND & (kinds.ACK | kinds.ACK_OK) > 0
        listed = {each.log: each.reading.listed_events for each in self.inputs if each.reading.listed_events}
        silent = [log for log, events in listed.items() if events.isdisjoint(("ack", "ack_ok", "consumed"))]
        has_acks = self.has(kinds.ACK | kinds.ACK_OK) or any(each.layout.records_acks for each in self.inputs)
        log = pl.col("log")
        automatic = pl.when(log.is_in(list(listed))).then(log.is_in(silent) & ~acks).otherwise(not has_acks)
        return (automatic | ~IS_READ).all().over("dest", "sub")


def _with_groups(traffic: pl.DataFrame) -> pl.DataFrame:
    """Only a read has a group. One from a group's queue is a read of the topic that was sent to."""
    traffic = traffic.with_columns(pl.when(IS_READ).then(_SUB), pl.col("dlq", "cold") & IS_READ)
    sent_to = set(traffic.filter(~IS_READ)["dest"])
    topics = {
        _bare(dest): dest
        for dest in sorted(sent_to, key=lambda dest: (dest.startswith(TOPIC_PREFIXES), dest))
    }
    found = {dest: group for dest in set(traffic["dest"]) - sent_to if (group := _group_of(dest, topics))}
    if not found:
        return traffic
    return traffic.with_columns(
        dest=_DEST.replace({dest: topics[topic] for dest, (topic, _) in found.items()}),
        sub=pl.coalesce(
            _SUB, _DEST.replace_strict({dest: sub for dest, (_, sub) in found.items()}, default=None)
        ),
    )


def _bare(dest: str) -> str:
    return re.sub(r"^(/(queue|topic)/|(queue|topic)://)", "", dest)


def _group_of(dest: str, topics: Collection[str]) -> tuple[str, str] | None:
    matches = (re.fullmatch(pattern, _bare(dest)[:500]) for pattern in _GROUPS_QUEUE)
    return next(
        ((found["topic"], found["sub"]) for found in matches if found and found["topic"] in topics), None
    )


def _without_ports(connects: pl.DataFrame) -> pl.DataFrame:
    """A port is kept only where it tells two nodes apart."""
    node = pl.col("node")
    host = node.str.replace(r":\d+$", "")
    return connects.with_columns(node=pl.when(node.n_unique().over(host) == 1).then(host).otherwise(node))


def _control_event(name: str, ts: int, drained: str | None, **fields: str | None) -> Event:
    if name == "start" and (refusal := format_refusal(fields["format"])):
        raise HistoryError(refusal)
    try:
        return Event.of(ts, name, drained=parse_flag(drained), **fields)
    except ValueError as error:
        raise HistoryError(f"the drained field of the log's {name}: {error}") from None
