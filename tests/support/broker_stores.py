"""The simple model that every store must agree with, and Hypothesis settings that repeat exactly."""

from hypothesis import HealthCheck, settings

from onemaster.broker_ref.stores.contract import SCHEDULE, Put


def repeatable(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def apply_to(model, operations):
    """A store is a dictionary from an id to its Put."""
    for operation in operations:
        if isinstance(operation, Put):
            model[operation.id] = operation
        else:
            model.pop(operation.id, None)
    return model


def recovered_entries(store):
    """Recover the store, and read all of it back as a model."""
    contents = store.recover()
    assert all(ids == sorted(ids) for ids in contents.mailboxes.values())
    places = {entry: name for name, ids in contents.mailboxes.items() for entry in ids}
    places |= dict.fromkeys(contents.schedule, SCHEDULE)
    payloads = {}
    while unread := [entry for entry in places if entry not in payloads]:
        payloads |= store.read(unread[:500])
    return {
        entry: Put(entry, name, payloads[entry], contents.schedule.get(entry, 0))
        for entry, name in places.items()
    }
