"""Histories as people save them give the clean file's answer, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import json
from datetime import UTC, datetime, timedelta, timezone

import duckdb
import pytest

from onemaster.reports.history.reading import HistoryError
from support.audit_histories import EPOCH, as_json_lines, story, write_history

HEADER = ["ts", "event", "id", "dest", "node"]
STORIES = {
    "7.1": "send send_ok deliver ack_ok",
    "7.10": "send send_ok",
    "007": "send_ok ack_ok ack_ok",
    'é,";': "deliver",
}
CLASSES = {"7.10": "lost", "007": "duplicated", 'é,";': "phantom"}
MOMENT = datetime.fromtimestamp(EPOCH / 1e6, UTC)


def rows(dest, ts=EPOCH):
    return [[ts, event, id, dest, "a"] for id, words in STORIES.items() for event in words.split()]


def table(records, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *records])
    return text.getvalue()


def lines(records, header=HEADER):
    return "".join(
        json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) + "\n" for row in records
    )


def shouted(records):
    return [[ts, event.upper().replace("_", " "), *rest] for ts, event, *rest in records]


def check_each_destination(anomalies, folder, names, *words):
    summary, found = anomalies(folder, "--drained", *words)
    assert summary["unreadable_files"] == []
    assert found == {(name, id, None): expected for name in names for id, expected in CLASSES.items()}
    assert (summary["counts"]["ok"], summary["first_ts"], summary["last_ts"]) == (len(names), EPOCH, EPOCH)


SAVED = {
    "plain.jsonl": lines,
    "bom.jsonl": lambda r: lines(r).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf16.jsonl": lambda r: lines(r).replace('"7.10"', "7.10").replace("\n", "\r\n").encode("utf-16"),
    "numbers.jsonl": lambda r: lines(r).replace('"7.10"', "7.10").replace('"7.1"', "7.1"),
    "capitals.jsonl": lambda r: lines(shouted(r), [name.upper() for name in HEADER]),
    "packed.jsonl.gz": lambda r: gzip.compress(lines(r).encode()),
    "packed.jsonl.bz2": lambda r: bz2.compress(lines(r).encode()),
    "packed-but-unnamed": lambda r: gzip.compress(lines(r).encode()),
    "_underscore 12:00.jsonl": lines,
    "glob [1]{a,b}*%20+.jsonl": lines,
    "plain.csv": table,
    "excel.csv": lambda r: table(r, delimiter=";", lineterminator="\r\n").encode("utf-8-sig"),
    "unicode.txt": lambda r: table(r, delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "quoted.csv": lambda r: table(shouted(r), [" TS", "Event ", "ID", "Dest", "Node"], quoting=csv.QUOTE_ALL),
    "titled.csv": lambda r: (
        "Export of Monday, all hosts\n,,,,\n\n" + table(r[:3]) + ",,,,\n\n" + table(r[3:])
    ),
    "payload.csv": lambda r: table([[*row, 'two\n"lines"'] for row in r], [*HEADER, "body"]),
}


def test_every_way_of_saving_gives_the_same_answer(anomalies, tmp_path):
    for name, save in SAVED.items():
        content = save(rows(name))
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    check_each_destination(anomalies, tmp_path, SAVED)


def test_every_unambiguous_time_is_the_same_moment(anomalies, tmp_path):
    paris = MOMENT.astimezone(timezone(timedelta(hours=2)))
    local = [
        "%Y-%m-%d %H:%M:%S",
        "%Y/%m/%d %H:%M:%S,000",
        "%d.%m.%Y %H:%M:%S",
        "%d %b %Y %H:%M:%S",
        "%b %d, %Y %H:%M:%S",
    ]
    spelled = [EPOCH // 10**6, EPOCH // 1000, EPOCH * 1000, EPOCH / 1e6, "1.790000000E9", MOMENT.isoformat()]
    spelled += [
        f"{MOMENT:%Y-%m-%dT%H:%M:%S.000Z}",
        f"{MOMENT:%Y-%m-%d %H:%M:%S} UTC",
        f"{paris:%Y-%m-%dT%H:%M:%S%z}",
    ]
    spelled += [paris.strftime(form) for form in local]
    (tmp_path / "h.csv").write_text(table([row for ts in spelled for row in rows(str(ts), ts)]))
    check_each_destination(anomalies, tmp_path, list(map(str, spelled)), "--timezone=Europe/Paris")


def test_columns_events_and_times_can_be_renamed(anomalies, tmp_path):
    def theirs(dest):
        names = {"send_ok": "Published", "ack_ok": "done"}
        return [
            [f"{MOMENT:%m/%d/%Y %I:%M:%S %p}", names.get(event, event), *rest]
            for _, event, *rest in rows(dest)
        ]

    header = ["@timestamp", "event", "message.`id'", "Queue Name", "node"]
    (tmp_path / "h.csv").write_text(table(theirs("csv"), header))
    (tmp_path / "h.jsonl").write_text(lines(theirs("json"), header))
    renames = ["ts=@timestamp", "id=message.`id'", "dest=queue_name", "send_ok=published", "ack_ok=done"]
    words = [*(f"--map={pair}" for pair in renames), "--time-format=M/d/yyyy h:mm:ss a"]
    check_each_destination(anomalies, tmp_path, ["csv", "json"], *words)


@pytest.mark.parametrize(
    "ts", ["ts", "ts / 1e6", "make_timestamp(ts)", "make_timestamp(ts) AT TIME ZONE 'UTC'"]
)
def test_parquet_with_its_destination_in_the_folder_names(anomalies, tmp_path, ts):
    (tmp_path / "h.jsonl").write_text(lines(rows("007") + rows("7")))
    query = f"SELECT * REPLACE ({ts} AS ts) FROM read_json('{tmp_path}/h.jsonl')"
    duckdb.execute(f"COPY ({query}) TO '{tmp_path}/table' (FORMAT parquet, PARTITION_BY dest)")
    check_each_destination(anomalies, tmp_path / "table", ["007", "7"])


def test_a_file_named_twice_is_read_once(audit, tmp_path):
    path = write_history(tmp_path / "a b" / "h.jsonl", story("1"))
    assert audit(tmp_path, path, tmp_path / "*/*.jsonl", f"file://{path.parent}")["counts"] == {"ok": 1}


GOOD = as_json_lines(story("1"))
SEND = as_json_lines(story("2", "send")).strip()


def test_unreadable_lines_are_counted_by_file(audit, tmp_path):
    bad_json = [
        SEND[:-9],
        SEND + SEND,
        SEND + " junk",
        "[]",
        "null",
        "[" * 5000,
        SEND.replace('"id"', '"other"'),
    ]
    bad_json += [SEND.replace("}", ', "dlq": "maybe"}'), SEND.replace(str(EPOCH), '"noon"')]
    (tmp_path / "a.jsonl").write_text(GOOD + "\n".join(bad_json))
    (tmp_path / "b.jsonl").write_text(GOOD.replace("/q", "/b") + "\n".join(bad_json), encoding="utf-16")
    bad_csv = [
        "1,send",
        "1,send\0,2,q,a",
        '1,send,"2,q,a',
        "1,send,2,q,a,b",
        "1,send,1.23457E+17,q,a",
        "1,,2,q,a",
        "1,send,\xe9,q,a",
    ]
    bad_csv += [
        f"{ts},send,2,q,a" for ts in ("01/02/2026 10:00:00", "1.79E+15", "46286.59", "2026-02-30 10:00")
    ]
    (tmp_path / "c.csv").write_text(
        "ts,event,id,dest,node\n1,send,1,c,a\n" + "\n".join(bad_csv), encoding="latin-1"
    )

    summary = audit(tmp_path)

    counted = dict.fromkeys(("a.jsonl", "b.jsonl", "c.csv"), 0)
    for entry in summary["unreadable_files"]:
        counted[entry["file"].removeprefix(f"{tmp_path}/")] += entry["lines"]
    assert counted == {"a.jsonl": len(bad_json), "b.jsonl": len(bad_json), "c.csv": len(bad_csv)}
    assert (summary["verdict"], summary["unreadable"]) == ("inconclusive", sum(counted.values()))


@pytest.mark.parametrize(
    ("content", "words", "cause"),
    [
        ("", [], "it is empty"),
        ("Dear reader,\nhello\n", [], "no recognisable event in any of"),
        (GOOD, ["--format=kafka"], "no recognisable event in kafka"),
        (GOOD.replace('"id"', '"key"'), [], "no column 'id'. It has: ts, event, key, dest"),
        (table(rows("q"), ["ts", "event", "id", "queue", "node"]), [], "--map dest=COLUMN"),
        (table(rows("q")), ["--map=node=host"], "no column 'host'"),
        (table(rows("q"), ["ts", "event", "id", "dest", "ID"]), [], "2 columns for id"),
        (table([]), [], "it has no records"),
        (table(rows("q", "01/02/2026 10:00:00")), [], "--time-format"),
        (table(rows("q")), ["--time-format=yyyy-{"], "--time-format"),
        (as_json_lines(story("1", "received")), [], "events such as 'received'"),
        ('{"ts":1,"event":"start","format":2}\n' + GOOD, [], "has format 2"),
        (b"PK\x03\x04", [], "Excel"),
        (gzip.compress(GOOD.encode())[:-12], [], "ends early"),
        ("x" * 5_000_000, [], "the line is over"),
        (GOOD, ["--map=colour=x"], "write OURS=THEIRS"),
        (GOOD, ["--settle=nan"], "number of seconds"),
        (GOOD, ["--id-property=x"], "use --map id=NAME"),
    ],
    ids=range(18),
)
def test_what_cannot_be_judged_is_refused_with_its_cause(audit, tmp_path, content, words, cause):
    (tmp_path / "log").write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(HistoryError, match=cause):
        audit(tmp_path / "log", *words)
