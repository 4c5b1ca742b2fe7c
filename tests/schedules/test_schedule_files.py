from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onemaster.fixtures.schedules.drawing import Deck
from onemaster.fixtures.schedules.kinds import kinds_on
from onemaster.fixtures.schedules.schedule import Fault, Schedule, read_schedule
from onemaster.topologies.catalog import DB_LOCK, LEASE_DB, PURE, SHARED_FILE
from onemaster.topologies.drivers.reference import ReferenceDriver
from onemaster.topologies.errors import SetupError

TEXT = """\
topology = "db-lock"
[settings]
lockKeepAlivePeriod = 30000
[[fault]]
kind = "store-cut"
at = 1
lasts = 0.5
"""


def deck(topology, scale=1, overrides=(), **options):
    driver = ReferenceDriver()
    settings = {**driver.default_settings(topology, scale), **dict(overrides)}
    return Deck(driver.timings(topology, settings, scale), **options)


def read(folder, content):
    (folder / "s.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_schedule(folder / "s.toml")


@pytest.mark.parametrize("topology", [LEASE_DB, DB_LOCK, SHARED_FILE, PURE], ids=lambda each: each.name)
def test_the_seed_fixes_schedules_that_survive_their_file_and_use_every_fault(tmp_path, topology):
    drawn = [deck(topology, hazards=True).draw(7, number) for number in range(200)]
    assert drawn[3] == deck(topology, hazards=True).draw(7, 3) != deck(topology, hazards=True).draw(8, 3)
    assert [read(tmp_path, each.as_text()) for each in drawn] == drawn
    assert {fault.kind for each in drawn for fault in each.faults} == {
        kind.name for kind in kinds_on(topology)
    }
    assert any(a.at + a.lasts > b.at for each in drawn for a, b in pairwise(each.faults))


def test_a_pure_pairs_hazards_are_left_out_unless_asked_for():
    pure = deck(PURE)
    for number in range(300):
        faults = pure.draw(1, number).faults
        assert not {fault.kind for fault in faults} & {"store-cut", "store-blackhole", "bare-restart"}
        silences = [fault for fault in faults if fault.kind in ("pause", "store-stall")]
        assert all(fault.lasts <= pure.timings.silence / 4 for fault in silences)
        assert all(a.at + a.lasts < b.at for a, b in pairwise(silences))


def test_faults_outlast_the_users_own_lease_and_ignore_the_time_scale():
    patient = deck(LEASE_DB, overrides={"lockAcquireSleepInterval": "20000"})
    assert any(fault.lasts > 20 for fault in patient.draw(1, 1).faults + patient.draw(1, 2).faults)
    assert deck(LEASE_DB, scale=4).draw(1, 1) == deck(LEASE_DB).draw(1, 1)


def test_without_fuse_no_schedule_needs_it():
    plain = Schedule(SHARED_FILE, ()).layout.volume
    assert all(deck(SHARED_FILE, fuse=False).draw(1, number).layout.volume is plain for number in range(100))


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("kind", "Kind").replace("store-cut", "Store-Cut "),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content):
    expected = Schedule(DB_LOCK, (Fault("store-cut", 1, 0.5),), settings={"lockKeepAlivePeriod": "30000"})
    assert replace(read(tmp_path, content), note="") == expected


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (
            TEXT.replace("store-cut", "power-loss"),
            "fault 1: there is no kind 'power-loss' here. Choose from: kill",
        ),
        (TEXT.replace("db-lock", "dblock"), "Choose from: lease-db"),
        (TEXT.replace("lasts", "for"), "unknown key 'for'"),
        (TEXT.replace("0.5", '"0,5"'), "lasts must be a number"),
        (TEXT.replace("0.5", "nan"), "lasts must be a number"),
        (TEXT.replace("store-cut", "database-stop") + 'target = "slave"', "unknown key 'target'"),
        (TEXT.replace("[[fault]]", "[fault]"), "double brackets"),
        ("nodes = 1\n" + TEXT, "from 2 to 9"),
        ("format = 2\n" + TEXT, "format 2"),
        (TEXT + TEXT[TEXT.index("[[") :] * 100, "the limit is 100"),
    ],
    ids=range(10),
)
def test_a_bad_file_is_refused_with_its_cause_and_place(tmp_path, content, complaint):
    with pytest.raises(SetupError, match=complaint):
        read(tmp_path, content)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(
    st.integers(0, len(TEXT)),
    st.integers(0, 12),
    st.sampled_from(["", "[]", "{}", "true", "1", '"', "\n", "\0"]),
)
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, start, length, patch):
    try:
        schedule = read(tmp_path_factory.getbasetemp(), TEXT[:start] + patch + TEXT[start + length :])
    except SetupError:
        return
    assert schedule.faults


def test_a_keep_alive_period_that_the_user_gave_is_not_drawn_and_the_faults_stay_the_same():
    free = [deck(SHARED_FILE).draw(7, number) for number in range(20)]
    fixed = [deck(SHARED_FILE, keep_alive_is_given=True).draw(7, number) for number in range(20)]
    assert fixed == [replace(each, settings={}) for each in free] != free
