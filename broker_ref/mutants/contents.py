"""Bugs that store a message other than it came."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from onemaster.broker_ref.core import payloads
from onemaster.broker_ref.mutants.storage import WithWrappedStore
from onemaster.broker_ref.stores.contract import SUBSCRIPTIONS, Operation, Put, StoreWrapper


def rewriting(change: Callable[[Put], Put | None]) -> type[StoreWrapper]:
    class Rewriter(StoreWrapper):
        def write(self, operations: Sequence[Operation]) -> None:
            rewritten = (
                change(each) if isinstance(each, Put) and each.mailbox != SUBSCRIPTIONS else each
                for each in operations
            )
            super().write([each for each in rewritten if each])

    return Rewriter


def rewriting_headers(change: Callable[[str, str], str]) -> type[StoreWrapper]:
    def rewrite(put: Put) -> Put:
        headers, body = payloads.unpack(put.payload)
        changed = {name: change(name, value) for name, value in headers.items()}
        return replace(put, payload=payloads.pack(changed, body))

    return rewriting(rewrite)


class ExpiryOverflows(WithWrappedStore):
    """Keeps only the low 32 bits of the time at which a message expires."""

    wrapper = rewriting_headers(lambda name, value: str(int(value) % 2**32) if name == "expires" else value)


class ExpiryNotStored(WithWrappedStore):
    """Stores every message as one that never expires."""

    wrapper = rewriting_headers(lambda name, value: "0" if name == "expires" else value)


class StoresHeadersInLatin1(WithWrappedStore):
    """Stores a question mark for each character of a header that Latin-1 lacks."""

    wrapper = rewriting_headers(lambda name, value: value.encode("latin-1", "replace").decode("latin-1"))


class SkipsEmptyBodies(WithWrappedStore):
    """Takes a message with no body for nothing to store."""

    wrapper = rewriting(lambda put: put if payloads.unpack(put.payload)[1] else None)


class FoldsQueueNames(WithWrappedStore):
    """Stores a queue's name in lower case."""

    wrapper = rewriting(lambda put: replace(put, mailbox=put.mailbox.lower()))
