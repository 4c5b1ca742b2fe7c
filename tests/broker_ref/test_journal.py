import errno
import os
import random
import shutil
import struct
from contextlib import closing
from itertools import count, islice
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onemaster.broker_ref.errors import Refusal, StoreError
from onemaster.broker_ref.stores.contract import SCHEDULE, Put, Remove
from onemaster.broker_ref.stores.journal import Journal
from onemaster.broker_ref.stores.scheduler import SeparateScheduler
from onemaster.broker_ref.stores.segment import HEADER_BYTES
from support.broker_stores import apply_to, recovered_entries, repeatable

SEGMENT_BYTES = 4096


def journal_in(folder):
    return closing(Journal(folder, SEGMENT_BYTES))


def entries_in(folder):
    with journal_in(folder) as journal:
        return recovered_entries(journal)


def segments(folder):
    return sorted(folder.glob("journal/*.log"))


def put(entry, size=20):
    return Put(entry, "/queue/a", b"%d." % entry * (size // 2))


def write_term(folder, *batches):
    """Return the segment's bytes, less the zeros at its end, after each batch. End each batch with a Put."""
    with journal_in(folder) as journal:
        journal.recover()
        images = [segments(folder)[-1].read_bytes()]
        for batch in batches:
            journal.write(batch)
            images.append(segments(folder)[-1].read_bytes().rstrip(b"\0"))
    return images


@repeatable(4)
@given(st.lists(st.lists(st.integers(0, 9), max_size=2), min_size=1, max_size=4), st.binary(max_size=20))
def test_cut_at_any_byte_of_its_unsynced_tail_it_opens_with_every_confirmed_entry(
    tmp_path_factory, removals, payload
):
    folder = tmp_path_factory.mktemp("cut")
    batches = [[*map(Remove, ids), Put(n, "/queue/a", payload + b".")] for n, ids in enumerate(removals)]
    *_, synced, whole = write_term(folder, *batches)
    confirmed = apply_to({}, [operation for batch in batches[:-1] for operation in batch])
    (segment,) = segments(folder)

    for cut in range(len(synced), len(whole)):
        ends_early, ends_in_zeros = whole[:cut], whole[:cut].ljust(1000, b"\0")
        has_only_its_end = synced + bytes(cut + 1 - len(synced)) + whole[cut + 1 :]
        for image in (ends_early, ends_in_zeros, has_only_its_end):
            for later in segments(folder)[1:]:
                later.unlink()
            segment.write_bytes(image)
            assert entries_in(folder) == confirmed
            assert segment.read_bytes().rstrip(b"\0") == synced.rstrip(b"\0")
        assert entries_in(folder) == confirmed


def test_a_torn_message_that_contains_a_record_is_not_taken_for_damage(tmp_path):
    with journal_in(tmp_path) as journal:
        journal.recover()
        journal.write([put(1)])
        (segment,) = segments(tmp_path)
        journal.write([Put(2, "/queue/a", segment.read_bytes().rstrip(b"\0") + b"end")])
    segment.write_bytes(segment.read_bytes().rstrip(b"\0")[:-1])

    assert entries_in(tmp_path) == {1: put(1)}


def test_damage_to_any_byte_before_the_last_record_is_refused_with_its_file_and_offset(tmp_path):
    _, first, second, whole = write_term(tmp_path, [put(1)], [put(2)], [put(3)])
    (segment,) = segments(tmp_path)

    for position in range(12, len(second)):  # the bytes before these name the format
        damaged = bytearray(whole)
        damaged[position] ^= 0x10
        segment.write_bytes(damaged)
        offset = max(start for start in (0, HEADER_BYTES, len(first)) if start <= position)
        with pytest.raises(Refusal, match=f"{segment} at offset {offset}:"):
            entries_in(tmp_path)
        assert segment.read_bytes() == damaged


def test_an_older_segment_that_lost_its_end_is_refused(tmp_path):
    _, first, _ = write_term(tmp_path, [put(1)], [put(2)])
    write_term(tmp_path)
    segments(tmp_path)[0].write_bytes(first)

    with pytest.raises(Refusal, match=f"0000000001.log at offset {len(first)}"):
        entries_in(tmp_path)


def test_a_missing_segment_is_refused(tmp_path):
    for entry in range(3):
        write_term(tmp_path, [put(entry)])
    segments(tmp_path)[1].unlink()

    with pytest.raises(Refusal, match=r"0000000002\.log is missing"):
        entries_in(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    (header,) = write_term(tmp_path)
    segments(tmp_path)[0].write_bytes(header[:8] + struct.pack("<I", 2) + header[12:])

    with pytest.raises(Refusal, match=r"store format 2.*use a newer onemaster"):
        entries_in(tmp_path)


def test_a_store_of_format_1_still_opens(start, tmp_path):
    shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "data")

    client = start(dataDirectory=tmp_path / "data").await_serving().client(headers={"client-id": "reader"})

    assert client.drain("/queue/orders") == [b"second", bytes(range(256)), b"in a second term"]
    assert client.drain("/topic/news", {"activemq.subscriptionName": "b"}) == [b"published"]
    client.subscribe("/queue/later")
    assert client.message().body == b"scheduled"


def test_compaction_bounds_the_disk_though_an_old_entry_stays(tmp_path):
    with journal_in(tmp_path) as journal:
        journal.recover()
        journal.write([put(0), Put(1, SCHEDULE, b"later", due=99)])
        for entry in range(2, 400):
            journal.write([put(entry + 1, size=500), Remove(entry)])
            assert len(segments(tmp_path)) <= 6

    assert entries_in(tmp_path) == {0: put(0), 1: Put(1, SCHEDULE, b"later", due=99), 400: put(400, size=500)}


def test_an_entry_removed_while_compaction_moves_it_stays_removed(tmp_path):
    with journal_in(tmp_path) as journal:
        journal.recover()
        journal.write([put(entry) for entry in range(30)])
        for entry in range(30):
            journal.write([put(100, size=3000), Remove(100), Remove(entry)])

    assert entries_in(tmp_path) == {}


def test_many_short_terms_do_not_pile_up_segments(tmp_path):
    for entry in range(40):
        write_term(tmp_path, [put(entry)], [put(entry)])

    assert len(segments(tmp_path)) < 25
    assert entries_in(tmp_path) == {entry: put(entry) for entry in range(40)}


@pytest.mark.parametrize("successor_writes", [1, 60], ids=["next-name-taken", "next-name-compacted-away"])
def test_a_master_that_lost_its_lock_cannot_go_on_in_a_new_segment(tmp_path, successor_writes):
    """A new segment comes with a new lock, which NFS grants to a node whose lease had ended."""
    with journal_in(tmp_path) as deposed:
        deposed.recover()
        deposed.write([put(1, size=SEGMENT_BYTES)])
        write_term(tmp_path, *[[put(2, size=1000)]] * successor_writes)
        before = {segment: segment.read_bytes() for segment in segments(tmp_path)}
        assert (tmp_path / "journal/0000000002.log" in before) == (successor_writes == 1)

        with pytest.raises(StoreError):
            deposed.write([put(3)])

    assert {segment: segment.read_bytes() for segment in segments(tmp_path)} == before
    assert entries_in(tmp_path).keys() == {1, 2}


def test_recovery_refuses_a_segment_that_is_newer_than_the_one_it_locked(tmp_path):
    write_term(tmp_path, [put(1)])
    write_term(tmp_path, [put(2)])

    with closing(Journal(tmp_path, SEGMENT_BYTES, locked_segment=1)) as late, pytest.raises(StoreError):
        late.recover()


def test_a_file_system_without_hard_links_will_do(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    write_term(tmp_path, [put(1)])

    assert entries_in(tmp_path) == {1: put(1)}


@pytest.mark.parametrize("call", ["pwrite", "fdatasync", "fsync", "link", "unlink"])
def test_a_disk_error_at_any_call_loses_nothing_confirmed(tmp_path, monkeypatch, call):
    real, chance = getattr(os, call), random.Random(1)

    def flaky(*arguments, **options):
        if chance.random() > 0.15:
            return real(*arguments, **options)
        if call == "pwrite":
            real(arguments[0], arguments[1][: len(arguments[1]) // 2], arguments[2])
        raise OSError(errno.EIO, "Input/output error")

    model, ids, failures = {}, count(10), 0
    while failures < 8:
        batch = []
        with monkeypatch.context() as patch, journal_in(tmp_path) as journal:
            patch.setattr(os, call, flaky)
            try:
                journal.recover()
                for entry in islice(ids, 100):
                    batch = [put(entry, size=900), Remove(entry - 3)]
                    journal.write(batch)
                    apply_to(model, batch)
            except StoreError:
                failures += 1
        found = entries_in(tmp_path)
        assert found in (model, apply_to(dict(model), batch))
        model = found


def test_a_scheduler_directory_keeps_its_messages_for_the_node_that_has_it(tmp_path):
    def store_of(node):
        return closing(
            SeparateScheduler(*(Journal(tmp_path / name, SEGMENT_BYTES) for name in ("data", node)))
        )

    scheduled = Put(1, SCHEDULE, b"later", due=99)
    with store_of("a") as store:
        store.recover()
        store.write([scheduled, put(2)])

    with store_of("b") as store:
        assert recovered_entries(store) == {1: Put(1, SCHEDULE, b"", due=99), 2: put(2)}
    with store_of("a") as store:
        assert recovered_entries(store) == {1: scheduled, 2: put(2)}
        store.write([Remove(1)])
    assert entries_in(tmp_path / "a") == {}
