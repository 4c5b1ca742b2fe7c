"""Every store agrees with one simple model."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.postgresql.database import PostgresDatabase
from onemaster.broker_ref.settings import parse_settings
from onemaster.broker_ref.stores.contract import READ_BYTES, SCHEDULE, Put, Remove
from onemaster.broker_ref.stores.database import Database
from onemaster.broker_ref.stores.journal import Journal
from onemaster.broker_ref.stores.scheduler import SeparateScheduler
from onemaster.broker_ref.stores.schema import ensure_schema
from support.broker_stores import apply_to, recovered_entries, repeatable

FIRST_ID = 2**60  # beyond what a JSON parser could hold in a double
MAILBOXES = ["/queue/a", "/queue/A", "/queue/a ", "/queue/'\\\"%s é", "/queue/" + "x" * 248, SCHEDULE]

payloads = st.builds(lambda seed, times: seed * times, st.binary(max_size=20), st.sampled_from([1, 100]))
publications = st.tuples(payloads, st.lists(st.sampled_from(MAILBOXES), min_size=1, max_size=3))
writes = st.tuples(st.lists(publications, max_size=3), st.lists(st.integers(0, 30), max_size=6))


@pytest.fixture(
    params=[
        "journal",
        "journal with a scheduler directory",
        "mysql",
        pytest.param("postgresql", marks=pytest.mark.database),
    ]
)
def empty_store(request, tmp_path_factory):
    """Call it for a function that opens one new store, again and again."""
    if request.param.startswith("journal"):

        def in_new_folder():
            folder = tmp_path_factory.mktemp("store")
            if request.param == "journal":
                return lambda: Journal(folder, 4096)
            return lambda: SeparateScheduler(Journal(folder, 4096), Journal(folder / "scheduler", 4096))

        yield in_new_folder
        return
    settings = parse_settings({"dataSource": request.getfixturevalue(f"{request.param}_url")()})
    database = (Database if request.param == "mysql" else PostgresDatabase)(settings, timeout=30)
    ensure_schema(database)

    def in_emptied_schema():
        database.execute("DELETE FROM onemaster_entries")
        return lambda: Assembly(settings).mysql_store(epoch=0)

    yield in_emptied_schema
    database.close()


@repeatable(25)
@given(steps=st.lists(writes | writes | st.just("reopen"), min_size=5, max_size=30))
def test_any_writes_and_restarts_leave_what_the_model_has(empty_store, steps):
    open_store, model, ids = empty_store(), {}, count(FIRST_ID)
    store = open_store()
    store.recover()
    for step in [*steps, "reopen"]:
        if step == "reopen":
            store.close()
            store = open_store()
            assert recovered_entries(store) == model
            continue
        operations = [
            Put(next(ids), mailbox, payload, due=1_800_000_000_000 if mailbox == SCHEDULE else 0)
            for payload, mailboxes in step[0]
            for mailbox in mailboxes
        ] + [Remove(FIRST_ID + number) for number in step[1]]
        store.write(operations)
        apply_to(model, operations)
        for entry in (operation.id for operation in operations):
            assert store.read([entry]) == {entry: model[entry].payload if entry in model else None}
    store.close()


def test_a_read_goes_in_the_order_asked_and_stops_at_its_budget(empty_store):
    store = empty_store()()
    store.recover()
    puts = [Put(entry, "/queue/a", b"%d" % entry * (READ_BYTES * 2 // 3)) for entry in range(4)]
    store.write(puts)

    assert store.read([3, 1, 2, 0]) == {3: puts[3].payload, 1: puts[1].payload}
    store.close()
