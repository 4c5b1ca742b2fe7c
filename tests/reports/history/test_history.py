import gzip
import json
import random

import pytest

from onemaster.reports.history.events import Event
from onemaster.reports.history.reading import MAX_LINE_CHARACTERS, MAX_NESTING, HistoryError, read_history

TS = 1_790_000_000_000_000
EVENTS = [
    Event.of(TS, "start", format=1),
    Event.of(TS + 1, "send", id="é-1", dest="/queue/q", node="a", seq=4),
    Event.of(TS + 1, "fault", node="a"),
    Event.of(TS + 2, "deliver", id="é-1", dest="/queue/q", dlq=True, cold=True),
]
TEXT = "".join(json.dumps(event.as_line(), ensure_ascii=False) + "\n" for event in EVENTS)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "history.jsonl"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_history(path)

    return read


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.rstrip(),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\n \n"),
        TEXT.replace('"send"', '"SEND"').replace('"id"', '"ID"').replace("true", '"True"'),
        *(TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        gzip.compress(TEXT.encode("utf-16")),
    ],
    ids=range(12),
)
def test_spellings_of_one_file_give_the_same_events(read, content):
    history = read(content)
    assert (history.events, history.unreadable) == (EVENTS, [])


def test_numeric_ids_keep_their_text(read):
    ids = ["7.1", "7.10", "7", "1e3", "-0", "123456789012345678901234567890"]
    history = read("".join(f'{{"ts":1,"event":"send","dest":"q","id":{id}}}\n' for id in ids))
    assert [event.id for event in history.events] == ids


@pytest.mark.parametrize(
    "ts", ["1790000000.5", "1790000000500", "1790000000500000000", '"2026-09-21T16:13:20.5+02:00"']
)
def test_times_become_microseconds(read, ts):
    assert read(f'{{"ts":{ts},"event":"start"}}').events[0].ts == TS + 500_000


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"oops", "not JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"ts":1}', "no event name"),
        (b'{"ts":1,"event":"send\\u0000"}', "damaged"),
        (b'{"event":"start"}', "no ts"),
        (b'{"ts":"noon","event":"start"}', "'noon'"),
        (b'{"ts":1,"event":"send","dest":"q"}', "no id"),
        (b'{"ts":1,"event":"ack","id":"1"}', "no dest"),
        (b'{"ts":1,"event":"subscribe_ok","dest":"t"}', "no sub"),
        (b'{"ts":1,"event":"send","dest":"q","id":[1]}', "neither text nor a number"),
        (b'{"ts":1,"event":"end","drained":"maybe"}', "neither true nor false"),
        (b'{"ts":1,"event":"send","dest":"q","id":"\xe9"}', "not UTF-8"),
        (b'{"ts":1,"event":"x","a":' + b"[" * MAX_NESTING + b"]" * MAX_NESTING + b"}", "nests"),
        (b"[" * 200_000, "nests"),
    ],
    ids=range(14),
)
def test_a_bad_line_is_reported_and_spoils_no_other(read, line, reason):
    history = read(TEXT.encode() + line + b"\n")
    [unreadable] = history.unreadable
    assert (history.events, unreadable.line) == (EVENTS, 5)
    assert reason in unreadable.reason


def test_a_killed_writer_leaves_one_unreadable_line(read):
    history = read(TEXT[:-9])
    assert (history.events, len(history.unreadable)) == (EVENTS[:-1], 1)


def test_a_folder_gives_each_history_once_in_time_order(tmp_path):
    lines = TEXT.splitlines(keepends=True)
    (tmp_path / "deep").mkdir()
    (tmp_path / "a.jsonl").write_text(lines[3])
    (tmp_path / "deep/b.jsonl.gz").write_bytes(gzip.compress("".join(lines[:3]).encode()))
    (tmp_path / "node.log").write_text("not a history")
    assert read_history(tmp_path, tmp_path / "deep/../a.jsonl").events == EVENTS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("ts,event\n1,send\n", "no recognisable event .line 1: it is not JSON"),
        (TEXT.replace('"format": 1', '"format": 2'), "history.jsonl:1: the history has format 2"),
        (TEXT + "x" * (MAX_LINE_CHARACTERS + 1), "history.jsonl:5: the line is over"),
        (gzip.compress(TEXT.encode())[:-12], "cannot be read"),
    ],
    ids=range(5),
)
def test_a_file_that_cannot_be_judged_is_refused(read, content, cause):
    with pytest.raises(HistoryError, match=cause):
        read(content)


def test_a_missing_path_and_an_empty_folder_are_refused(tmp_path):
    with pytest.raises(HistoryError, match=r"gone\.jsonl: cannot be read: No such file"):
        read_history(tmp_path / "gone.jsonl")
    with pytest.raises(HistoryError, match="holds no history"):
        read_history(tmp_path)


def test_every_line_of_a_damaged_file_is_accounted_for(read):
    chance = random.Random(1)
    for _ in range(500):
        damaged = bytearray(TEXT.splitlines()[chance.randrange(1, 4)].encode())
        for _ in range(chance.randint(1, 4)):
            damaged[chance.randrange(len(damaged))] = chance.choice(b'{}[]",:.e-019\\ \0\xff')
        history = read(TEXT.encode() + damaged + b"\n")
        assert len(history.events) + len(history.unreadable) == len(EVENTS) + 1
