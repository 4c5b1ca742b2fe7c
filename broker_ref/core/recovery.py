"""From a store's entries to what a new master starts with."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from onemaster.broker_ref.stores.contract import SUBSCRIPTIONS, Contents, Store


class DurableSubscription(NamedTuple):
    client_id: str
    name: str
    topic: str

    def encode(self) -> bytes:
        return json.dumps(self).encode()


@dataclass
class Inheritance:
    contents: Contents
    subscriptions: dict[int, DurableSubscription]


def inherit(store: Store) -> Inheritance:
    contents = store.recover()
    unread = contents.mailboxes.pop(SUBSCRIPTIONS, [])
    subscriptions = {}
    while unread:
        payloads = store.read(unread[:512])
        for entry, payload in payloads.items():
            if payload is not None:
                subscriptions[entry] = DurableSubscription(*json.loads(payload))
        unread = [entry for entry in unread if entry not in payloads]
    return Inheritance(contents, subscriptions)
