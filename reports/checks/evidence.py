"""A history, with the views of it that several checks need."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from onemaster.reports.history import spelling
from onemaster.reports.history.classes import Classification, classify
from onemaster.reports.history.events import Event


def began(event: Event) -> int:
    """When the request that this event answers was begun: taken before its first byte left."""
    start: int = event.extra["began"]
    return start


def _is_timed(event: Event) -> bool:
    return type(event.extra.get("began")) is int


class Evidence:
    def __init__(
        self, events: Iterable[Event], *, drained: bool = False, settle: float | None = None
    ) -> None:
        self.events = sorted(events, key=lambda event: event.ts)
        self._drained = drained
        self._settle = settle
        self._by_name: defaultdict[str, list[Event]] = defaultdict(list)
        for event in self.events:
            self._by_name[event.event].append(event)

    def named(self, name: str) -> Sequence[Event]:
        return self._by_name.get(name, ())

    def timed(self, name: str) -> list[Event]:
        """The events of that name that say when they began, and of which node."""
        return [event for event in self.named(name) if event.node and _is_timed(event)]

    @cached_property
    def from_suite(self) -> bool:
        """An application's log may use `claim` or `expect` for events of its own, which mean nothing here."""
        return any("scenario" in start.extra for start in self.named("start"))

    @property
    def drained(self) -> bool:
        return self._drained or any(end.extra.get("drained") is True for end in self.named("end"))

    @cached_property
    def classification(self) -> Classification:
        return classify(self.events, drained=self._drained, settle=self._settle)

    @cached_property
    def confirmations(self) -> list[Event]:
        """Receipts that only a master can give, because their request changes a queue in the store."""
        receipts = (*self.timed("send_ok"), *self.timed("ack_ok"))
        return sorted(filter(changes_the_store, receipts), key=lambda event: event.ts)

    def story_of(self, dest: str | None, id: str | None) -> list[Event]:
        about = (event for event in self.events if event.id == id and event.dest == dest)
        return [event for event in about if event.event in spelling.MESSAGE_EVENTS]

    def lag_within(self, since: int, until: int, nodes: Collection[str] | None = None) -> int:
        """For how many microseconds the harness, or one of these nodes or any, was kept off the processor."""
        total, counted_to = 0, since
        for lag in sorted(filter(_is_timed, self.named("harness_lag")), key=began):
            start, end = max(began(lag), counted_to), min(lag.ts, until)
            if end > start and (nodes is None or lag.node is None or lag.node in nodes):
                total, counted_to = total + end - start, end
        return total


def changes_the_store(event: Event) -> bool:
    """Whether this is the receipt of a queue's SEND, ACK or COMMIT.

    A topic's may touch no store, and a scheduled message may go to another one. An `assumed` one is
    only the word of a client that does not wait for the broker.
    """
    return (
        event.event in ("send_ok", "ack_ok")
        and event.sub is None
        and not (event.extra.get("topic") or event.extra.get("scheduled") or event.extra.get("assumed"))
        and not (event.dest or "").startswith(spelling.TOPIC_PREFIXES)
    )
