"""Gives each message of a history its class. `class_of` has the rules, for `check` and the audit alike."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from onemaster.reports.history import spelling
from onemaster.reports.history.coverage import Scopes, Term, subscription_terms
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
SURPLUSES = ("phantom", "unmatched", "duplicated", "redelivered", "resent")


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


class Sends(NamedTuple):
    """How often each of a message's sending events occurs."""

    send: int = 0
    send_ok: int = 0
    send_fail: int = 0

    @property
    def copies(self) -> int:
        return max(self.send - self.send_fail, self.send_ok)


class Reads(NamedTuple):
    """What the consumers of one queue or subscription did with one message."""

    deliver: int = 0
    ack: int = 0
    ack_ok: int = 0
    ack_fail: int = 0
    dead_letters: int = 0
    """How many of those events were on the dead-letter queue."""
    live_deliveries: int = 0
    """How many of the deliveries were not."""

    @property
    def deliveries(self) -> int:
        return max(self.deliver, self.ack, self.ack_ok, self.ack_fail)

    def confirmed_acks(self, auto_ack: bool) -> int:
        return self.live_deliveries if auto_ack else self.ack_ok

    def acked(self, auto_ack: bool) -> bool:
        return self.confirmed_acks(auto_ack) > 0 or self.ack > self.ack_fail


class Tally(NamedTuple):
    """All that decides a message's class, as one queue or subscription sees it. It has no id or time."""

    sends: Sends
    reads: Reads
    warm_reads: Reads
    """The same, without the drain that followed a cold restart."""
    unnamed_dead_letter: bool
    """It was dead-lettered, by a reader that could not tell which subscription gave it up."""
    warm_unnamed_dead_letter: bool
    unnamed_on_topic: bool
    """These are the reads of a topic's message that name no subscription."""
    owed: bool
    overdue: bool
    """A drain, or a much later message, shows that it is not still queued."""
    started: bool
    auto_ack: bool


def class_of(tally: Tally) -> str:
    sends, reads, auto_ack = tally.sends, tally.reads, tally.auto_ack

    def missing(seen: Reads, unnamed_dead_letter: bool) -> bool:
        due = tally.owed and sends.send_ok > 0
        return due and not (seen.acked(auto_ack) or seen.dead_letters or unnamed_dead_letter)

    if reads.deliveries and not sends.copies:
        return "unmatched" if not any(sends) and not tally.started else "phantom"
    one_per_subscription = tally.unnamed_on_topic and reads.dead_letters
    if reads.confirmed_acks(auto_ack) > sends.copies and not one_per_subscription:
        return "duplicated"
    came_cold = reads != tally.warm_reads
    if tally.overdue and came_cold and missing(tally.warm_reads, tally.warm_unnamed_dead_letter):
        return "stranded"
    if missing(reads, tally.unnamed_dead_letter):
        return "pending" if not tally.overdue else "abandoned" if reads.deliveries else "lost"
    if reads.dead_letters or (tally.unnamed_dead_letter and not reads.acked(auto_ack)):
        return "dead_lettered"
    if reads.deliveries > 1:
        return "resent" if sends.copies > 1 else "redelivered"
    if reads.deliveries:
        return "ok" if sends.send_ok else "recovered"
    return "in_doubt" if sends.copies else "rejected"


@dataclass(slots=True)
class _Message:
    attempts: list[int] = field(default_factory=list)
    confirmations: list[int] = field(default_factory=list)
    failures: int = 0
    reads: dict[str | None, Reads] = field(default_factory=dict)
    warm_reads: dict[str | None, Reads] = field(default_factory=dict)

    def add(self, event: Event) -> None:
        if event.event == "send":
            self.attempts.append(event.ts)
        elif event.event == "send_ok":
            self.confirmations.append(event.ts)
        elif event.event == "send_fail":
            self.failures += 1
        else:
            sub = event.sub or None
            self.reads[sub] = _with_read(self.reads.get(sub, _NO_READS), event)
            if event.extra.get("cold") is not True:
                self.warm_reads[sub] = _with_read(self.warm_reads.get(sub, _NO_READS), event)

    @property
    def first_sent(self) -> int | None:
        return min(self.attempts + self.confirmations, default=None)

    @property
    def last_sent(self) -> int | None:
        return max(self.attempts or self.confirmations, default=None)


_NO_READS = Reads()


def _with_read(reads: Reads, event: Event) -> Reads:
    name = event.event
    return Reads(
        reads.deliver + (name == "deliver"),
        reads.ack + (name == "ack"),
        reads.ack_ok + (name == "ack_ok"),
        reads.ack_fail + (name == "ack_fail"),
        reads.dead_letters + event.dlq,
        reads.live_deliveries + (name == "deliver" and not event.dlq),
    )


class _Claim(NamedTuple):
    """One message, as one queue or subscription sees it."""

    key: MessageKey
    message: _Message
    on_topic: bool
    owed: bool
    unsubscribed: bool

    @property
    def reads(self) -> Reads:
        return self.message.reads.get(self.key.sub, _NO_READS)


def classify(
    events: Sequence[Event], *, drained: bool = False, settle: float | None = None
) -> Classification:
    """`drained` says that the log is whole. `settle` is in seconds; with None, only a drain proves loss."""
    messages = _gather(events)
    scopes = Scopes(events, drained=drained)
    terms = subscription_terms(events, _first_messages(messages), scopes)
    covering = cache(scopes.covering)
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

    def tally(claim: _Claim) -> Tally:
        message, coverage = claim.message, covering(claim.key.dest)
        return Tally(
            Sends(len(message.attempts), len(message.confirmations), message.failures),
            claim.reads,
            message.warm_reads.get(claim.key.sub, _NO_READS),
            unnamed_dead_letter=message.reads.get(None, _NO_READS).dead_letters > 0,
            warm_unnamed_dead_letter=message.warm_reads.get(None, _NO_READS).dead_letters > 0,
            unnamed_on_topic=claim.on_topic and claim.key.sub is None,
            owed=claim.owed,
            # Unsubscribing discards the backlog, so a drain after it proves nothing.
            overdue=(coverage.drained and not claim.unsubscribed) or overtaken(claim),
            started=coverage.started,
            auto_ack=auto_ack(claim),
        )

    classes = {claim.key: class_of(tally(claim)) for claim in claims}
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


def _first_messages(messages: Mapping[tuple[str, str], _Message]) -> dict[tuple[str, str], int | None]:
    sent: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for (dest, _), message in messages.items():
        for sub in filter(None, message.reads):
            sent[dest, sub] += message.attempts + message.confirmations
    return {reader: min(times, default=None) for reader, times in sent.items()}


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
    if names := sorted(set(unknown_events) - {"ack_returned"}):  # the suite's own, which decides no class
        notes.append(
            f"Events with an id were ignored, because their names are unknown: {', '.join(names[:10])}."
        )
    return notes
