"""Gives each message of a history its class. The Spark audit must agree with this, message by message."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from onemaster.reports.history import spelling
from onemaster.reports.history.coverage import Coverage, Scopes, Term, subscription_terms
from onemaster.reports.history.events import MICROSECONDS, Event

CLASSES = (
    "phantom",
    "duplicated",
    "stranded",
    "lost",
    "abandoned",
    "unmatched",
    "pending",
    "dead_lettered",
    "resent",
    "redelivered",
    "recovered",
    "ok",
    "in_doubt",
    "rejected",
)
VIOLATIONS = frozenset({"phantom", "duplicated", "stranded", "lost", "abandoned"})


class MessageKey(NamedTuple):
    dest: str
    id: str
    sub: str | None


@dataclass
class Classification:
    classes: dict[MessageKey, str]
    confirmed_sends: int
    """How many messages the broker confirmed."""
    notes: list[str]

    def counts(self) -> dict[str, int]:
        """Only the classes that occur, violations first."""
        counted = Counter(self.classes.values())
        return {name: counted[name] for name in CLASSES if name in counted}

    def having(self, *class_names: str) -> list[MessageKey]:
        if unknown := set(class_names) - set(CLASSES):
            raise ValueError(f"no such message class: {', '.join(sorted(unknown))}")
        return [key for key, name in self.classes.items() if name in class_names]


@dataclass(slots=True)
class _Reads:
    """What the consumers of one queue or subscription did with one message."""

    deliver: int = 0
    ack: int = 0
    ack_ok: int = 0
    ack_fail: int = 0
    dead_letters: int = 0
    live_deliveries: int = 0

    def add(self, event: Event) -> None:
        setattr(self, event.event, getattr(self, event.event) + 1)
        self.dead_letters += event.dlq
        self.live_deliveries += event.event == "deliver" and not event.dlq

    @property
    def deliveries(self) -> int:
        return max(self.deliver, self.ack, self.ack_ok, self.ack_fail)

    def confirmed_acks(self, auto_ack: bool) -> int:
        return self.live_deliveries if auto_ack else self.ack_ok

    def acked(self, auto_ack: bool) -> bool:
        return self.confirmed_acks(auto_ack) > 0 or self.ack > self.ack_fail


@dataclass(slots=True)
class _Message:
    attempts: list[int] = field(default_factory=list)
    confirmations: list[int] = field(default_factory=list)
    failures: int = 0
    reads: defaultdict[str | None, _Reads] = field(default_factory=lambda: defaultdict(_Reads))
    warm_reads: defaultdict[str | None, _Reads] = field(default_factory=lambda: defaultdict(_Reads))
    """The same, without the drain that followed a cold restart."""

    def add(self, event: Event) -> None:
        if event.event == "send":
            self.attempts.append(event.ts)
        elif event.event == "send_ok":
            self.confirmations.append(event.ts)
        elif event.event == "send_fail":
            self.failures += 1
        else:
            self.reads[event.sub or None].add(event)
            if event.extra.get("cold") is not True:
                self.warm_reads[event.sub or None].add(event)

    @property
    def copies(self) -> int:
        return max(len(self.attempts) - self.failures, len(self.confirmations))

    @property
    def first_sent(self) -> int | None:
        return min(self.attempts + self.confirmations, default=None)

    @property
    def last_sent(self) -> int | None:
        return max(self.attempts or self.confirmations, default=None)


class _Claim(NamedTuple):
    """One message, as one queue or subscription sees it."""

    key: MessageKey
    message: _Message
    on_topic: bool
    owed: bool
    unsubscribed: bool

    @property
    def reads(self) -> _Reads:
        return self.message.reads.get(self.key.sub) or _Reads()


def classify(
    events: Sequence[Event], *, drained: bool = False, settle: float | None = None
) -> Classification:
    """`drained` says that the log is whole. `settle` is in seconds; with None, only a drain proves loss."""
    messages = _gather(events)
    terms = subscription_terms(events)
    covering = cache(Scopes(events, drained=drained).covering)
    has_acks = any(event.event in ("ack", "ack_ok") for event in events)
    claims = [claim for (dest, id), sent in messages.items() for claim in _claims(dest, id, sent, terms)]

    def auto_ack(claim: _Claim) -> bool:
        return not has_acks and not covering(claim.key.dest).client_acks

    newest_consumed = _newest_consumed(claim for claim in claims if claim.reads.acked(auto_ack(claim)))

    def overtaken(claim: _Claim) -> bool:
        newest, sent = newest_consumed.get((claim.key.dest, claim.key.sub)), claim.message.last_sent
        if settle is None or newest is None or sent is None:
            return False
        return newest - sent > round(settle * MICROSECONDS)

    classes = {}
    for claim in claims:
        coverage = covering(claim.key.dest)
        # Unsubscribing discards the backlog, so a drain after it proves nothing.
        overdue = (coverage.drained and not claim.unsubscribed) or overtaken(claim)
        classes[claim.key] = _class_of(claim, coverage, auto_ack=auto_ack(claim), overdue=overdue)

    notes = explain(
        Counter(classes.values()),
        auto_ack=any(auto_ack(claim) and claim.reads.deliver for claim in claims),
        unowed=len(messages) - len({key[:2] for key in classes}),
        unknown_events={e.event for e in events if e.id and e.event not in spelling.KNOWN_EVENTS},
    )
    return Classification(classes, sum(bool(message.confirmations) for message in messages.values()), notes)


def _gather(events: Iterable[Event]) -> dict[tuple[str, str], _Message]:
    messages: defaultdict[tuple[str, str], _Message] = defaultdict(_Message)
    for event in events:
        if event.event in spelling.MESSAGE_EVENTS:
            if not event.dest or not event.id:
                raise ValueError(f"a {event.event} needs a dest and an id: {event.as_line()}")
            messages[event.dest, event.id].add(event)
    return messages


def _claims(dest: str, id: str, message: _Message, terms: Mapping[str, list[Term]]) -> Iterator[_Claim]:
    if not (dest in terms or dest.startswith(spelling.TOPIC_PREFIXES) or any(message.reads)):
        yield _Claim(MessageKey(dest, id, None), message, on_topic=False, owed=True, unsubscribed=False)
        return
    sent = message.first_sent
    owed: dict[str | None, bool] = {
        term.sub: term.ended is not None
        for term in terms.get(dest, ())
        if sent is not None and term.is_owed(sent)
    }
    for sub in dict.fromkeys([*owed, *message.reads]):
        key = MessageKey(dest, id, sub)
        yield _Claim(key, message, on_topic=True, owed=sub in owed, unsubscribed=owed.get(sub, False))


def _newest_consumed(consumed: Iterable[_Claim]) -> dict[tuple[str, str | None], int]:
    newest: dict[tuple[str, str | None], int] = {}
    for claim in consumed:
        if (sent := claim.message.first_sent) is not None:
            reader = claim.key.dest, claim.key.sub
            newest[reader] = max(sent, newest.get(reader, sent))
    return newest


def _class_of(claim: _Claim, coverage: Coverage, *, auto_ack: bool, overdue: bool) -> str:
    message, sub, reads = claim.message, claim.key.sub, claim.reads
    due = claim.owed and bool(message.confirmations)

    def dead_letters(by_sub: Mapping[str | None, _Reads]) -> bool:
        # A reader of the dead-letter queue cannot always tell which subscription gave the message up.
        return any(name in by_sub and by_sub[name].dead_letters for name in (sub, None))

    def missing(by_sub: Mapping[str | None, _Reads]) -> bool:
        return due and not by_sub.get(sub, _Reads()).acked(auto_ack) and not dead_letters(by_sub)

    if reads.deliveries and not message.copies:
        never_sent = not message.attempts and not message.failures
        return "unmatched" if never_sent and not coverage.started else "phantom"
    one_per_subscription = claim.on_topic and sub is None and reads.dead_letters
    if reads.confirmed_acks(auto_ack) > message.copies and not one_per_subscription:
        return "duplicated"
    if overdue and missing(message.warm_reads) and reads != message.warm_reads.get(sub, _Reads()):
        return "stranded"
    if missing(message.reads):
        return "pending" if not overdue else "abandoned" if reads.deliveries else "lost"
    if reads.dead_letters or (dead_letters(message.reads) and not reads.acked(auto_ack)):
        return "dead_lettered"
    if reads.deliveries > 1:
        return "resent" if message.copies > 1 else "redelivered"
    if reads.deliveries:
        return "ok" if message.confirmations else "recovered"
    return "in_doubt" if message.copies else "rejected"


def explain(
    counts: Mapping[str, int], *, auto_ack: bool, unowed: int, unknown_events: Iterable[str]
) -> list[str]:
    """What a reader of the counts must know about how they were reached."""
    notes = []
    if auto_ack:
        notes.append(
            "The log has no ack or ack_ok, so its consumers are taken to acknowledge automatically: "
            "each delivery counts as a confirmed ack."
        )
    if pending := counts.get("pending"):
        notes.append(
            f"{pending:,} pending: confirmed and not consumed, but perhaps still queued. "
            "A drained end, --drained or --settle tells them from lost ones."
        )
    if unmatched := counts.get("unmatched"):
        notes.append(
            f"{unmatched:,} unmatched: delivered with no send, perhaps from a backlog older than the log. "
            "With a start or --drained they are phantoms."
        )
    if unowed:
        notes.append(
            f"{unowed:,} sent to a topic and in no class: no subscription got them, "
            "and none has a subscribe_ok before their send."
        )
    if names := sorted(unknown_events):
        notes.append(
            f"Events with an id were ignored, because their names are unknown: {', '.join(names[:10])}."
        )
    return notes
