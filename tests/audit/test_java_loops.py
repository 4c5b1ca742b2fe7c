"""The Java under the job: its JSON against Python's, and its packing and folding against the same in SQL."""

import json
import random
from collections import Counter

import pytest

from onemaster.reports.audit.options import FIELDS, Reading

KEYS = ["id", "dest", "i", "é"]
VALUES = [
    '"a"',
    '""',
    '"a,b}"',
    '"é"',
    r'"a\"b"',
    r'"\u0041"',
    "0",
    "7",
    "7.10",
    "-1",
    "1e3",
    "true",
    "false",
]
VALUES += ["null", "NaN", '{"id":"inner"}', '[1, "}"]', "{}"]
DAMAGE = [*'{}[]":, \t\\0019-.e\x00\x1f\x7fé', "true", "null", '"id":', "{}", ""]


def random_line(chance):
    space = chance.choice(["", "", " "])
    keys = chance.choices([*KEYS, "other", "idd"], k=chance.randrange(5))
    values = VALUES[: chance.choice([3, len(VALUES)])]  # so that many lines take the quick way
    line = "{" + f",{space}".join(f'"{key}":{space}{chance.choice(values)}' for key in keys) + "}"
    for _ in range(chance.choice([0, 1, 1, 2])):
        at = chance.randrange(len(line) + 1)
        line = line[:at] + chance.choice(DAMAGE) + line[at + chance.randrange(2) :]
    return line


def as_python_reads(line):
    try:
        parsed = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
    except ValueError:
        return None
    return [parsed.get(key) for key in KEYS] if isinstance(parsed, dict) else None


def test_damaged_json_is_read_just_as_python_reads_it(spark, tmp_path):
    from onemaster.reports.audit.formats.json_fields import with_fields

    chance = random.Random(1)
    lines = {random_line(chance) for _ in range(60_000)} - {""}
    (tmp_path / "lines").write_text("\n".join(lines))
    parsed, _ = with_fields(spark.read.text(str(tmp_path / "lines")).toDF("line"), KEYS)
    rows = parsed.collect()

    assert len(rows) == len(lines)
    assert 0.2 < sum(row.object is None for row in rows) / len(rows) < 0.8
    for line, texts in rows:
        expected = as_python_reads(line)
        assert (texts is None) == (expected is None), line
        for text, value in zip(texts or (), expected or (), strict=True):
            if isinstance(value, bool | list | dict):
                text = json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
            assert text == value, line


TIMES = [1_790_000_000 * 10**zeros + 7 for zeros in (0, 3, 6, 9)]
ODD_VALUES = {
    "ts": [*TIMES, 5, 10**9 - 1, 10**9, 4102444799, 4102444800, 10**19 - 1, 2**64 + TIMES[2], -1, 1.5],
    "event": ["send_fail", "ack_fail", "SEND", "send ok", "got", "deliver", "subscribe", "end", "other"],
    "id": [7, True, "é", 'a"b', "x" * 2000],
    "dest": ["/topic/t", 0],
    "node": ["n2", 3],
    "sub": ["s1", "s2"],
    "dlq": [True, False, "yes", "perhaps"],
    "cold": [True, False],
}


def history_line(chance, number):
    event = chance.choice(["send", "send_ok", "deliver", "ack", "ack_ok"])
    record = {"ts": TIMES[2] + number, "event": event, "id": f"m{number}", "dest": "/queue/q", "node": "n1"}
    for key in chance.choices(list(ODD_VALUES), k=chance.choice([0, 1, 2])):
        record[key] = chance.choice([*ODD_VALUES[key], "", None, f" {record.get(key)}", f"{record.get(key)}"])
    line = json.dumps(record, ensure_ascii=False)
    return chance.choice([*[line] * 20, "", line[:-1], f"\ufeff{line}"])


@pytest.mark.parametrize(
    "reading", [Reading(), Reading(time_unit="ms", event_names=(("deliver", "got"), ("ack", "deliver")))]
)
def test_packed_lines_give_the_parts_that_sql_makes_of_them(spark, tmp_path, reading):
    from onemaster.reports.audit import files, tally
    from onemaster.reports.audit.formats.json_lines import JsonLines

    chance = random.Random(2)
    for name in "ab":
        lines = (history_line(chance, number) for number in range(name == "b", 20_000, 2))
        (tmp_path / name).write_text("\n".join(lines))
    layout, logs = JsonLines(FIELDS, whole_times=True), files.list_local(str(tmp_path))
    packed = layout.read_packed(spark, logs, reading)
    ours, theirs = (
        Counter(tally.tally_and_fold(events, 3, auto_ack=False).collect())
        for events in (packed, layout.read(spark, logs, reading))
    )

    assert 0 < packed.where("packed IS NOT NULL").count() < packed.count() < 20_000
    assert ours == theirs


def events_of(spark, count, **columns):
    from onemaster.reports.audit.formats.tables import table_events

    named = (f"{expression} AS {name}" for name, expression in columns.items())
    return table_events(spark.range(count).toDF("n").selectExpr(*named), Reading(), "the test's events")


def test_one_id_repeated_a_million_times_stays_one_row(spark):
    from onemaster.reports.audit import tally

    hot = events_of(spark, 10**6, ts="n", event="if(n = 0, 'send_ok', 'ack_ok')", id="'x'", dest="'q'")
    assert sorted(row.times for row in tally.tally_and_fold(hot, 2, auto_ack=False).collect()) == [
        1,
        10**6 - 1,
    ]


@pytest.mark.parametrize("partitions", [1, 7, 70])
def test_with_nothing_to_fold_it_gives_the_parts_of_the_plain_tally(spark, partitions):
    """More parts than one batch holds, and one event far larger than a block."""
    from onemaster.reports.audit import tally

    events = events_of(
        spark,
        260_000,
        ts="n",
        event="if(n % 3 = 0, 'deliver', 'send_ok')",
        id="if(n = 5, repeat('x', 5000000), cast(n % 110003 AS string))",
        dest="concat('q', n % 110003 % 3)",
        node="if(n % 5 = 0, NULL, concat('node-', n % 2))",
    )
    plain = tally.tally(events).localCheckpoint()
    folded = tally.tally_and_fold(events, partitions, auto_ack=False).select(*plain.columns).localCheckpoint()
    assert folded.count() == plain.count() > 150_000
    assert folded.exceptAll(plain).isEmpty()


def test_folded_messages_keep_their_number_their_events_and_their_times(spark):
    from onemaster.reports.audit import tally

    step = "get(array('send', 'send_ok', 'deliver', 'ack_ok'), cast(n % 4 AS int))"
    events = events_of(spark, 8000, ts="n * 250", event=step, id="n DIV 4", dest="'q'", node="n % 4")
    parts = tally.tally_and_fold(events, 3, auto_ack=False).orderBy("first")
    summary = parts.select("folded", "node", "times", "events", "earliest", "first", "sent", "last", "latest")
    assert summary.collect() == [
        (True, "1", 1000, 4000, start, start + 250, start + 999_000, start + 999_250, start + 999_750)
        for start in (0, 1_000_000)
    ]
