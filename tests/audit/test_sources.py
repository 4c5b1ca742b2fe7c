"""Sources files, and what lines become under them. None of this needs Spark."""

import gzip
import json
import random
import re
import tomllib
from pathlib import Path

import polars as pl
import pytest

from onemaster.cli.main import main
from onemaster.core.errors import SetupError
from onemaster.reports.audit import rotation
from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats import chunks, json_documents, json_values, line_shapes, patterns, times
from onemaster.reports.audit.inputs import look_at
from onemaster.reports.audit.sources_file import read_sources
from onemaster.reports.history import spelling
from onemaster.reports.history.reading import HistoryError
from support.audit_histories import EPOCH, SAME_MOMENT

SAMPLES = Path(__file__).parent / "samples"
AT = "2026-09-21T14:13:20Z"
DONE = "constants = { dest = 'q' }\n[[source.line]]\nevent = 'consumed'\npattern = '%s'\n"
PLAIN = DONE % r"^(?<ts>\S+) .*Done (?<id>\S+)"


@pytest.fixture
def read(tmp_path):
    """The events of one log, under the settings of its source."""

    def read(settings, content):
        (tmp_path / "app.log").write_bytes(content.encode() if isinstance(content, str) else content)
        (tmp_path / "s.toml").write_text(f"format = 1\n[[source]]\nfiles = '*.log'\n{settings}")
        [each] = look_at(None, read_sources(tmp_path / "s.toml", Reading()).sources)
        return pl.concat(each.events(chunks.read_chunks(each.file)))

    return read


def docker(*pieces):
    return "".join(json.dumps({"log": piece, "stream": "stdout", "time": AT}) + "\n" for piece in pieces)


NESTED = """fields = { ts = "@timestamp", event = "event.action", id = "labels.order" }
events = { send_ok = "published", consumed = ["processed", "skipped"] }
constants = { dest = "q" }"""
RECORD = {"@timestamp": AT, "event": {"action": "skipped"}, "labels": {"order": "7.10"}, "dest": "outranked"}
DOTTED = {"@timestamp": AT, "event.action": "Processed", "labels.order": "7.10"}
WRITTEN = {
    "text": (PLAIN, f"{AT} INFO Health check passed\n\tat a.B(B.java)\n{AT} INFO Done 7.10\n"),
    "text, saved on Windows": (PLAIN, f"{AT} Done 7.10\r\n\r\n".encode("utf-16")),
    "text, gzipped": (PLAIN, gzip.compress(f"{AT} Done 7.10".encode())),
    "a look-behind": (DONE % r"^(?<ts>\S+) .*(?<=Done )(?<id>\S+)", f"{AT} Done 7.10\n"),
    "a leading time": (DONE % r"Done (?<id>\S+)", "2026-09-21 14:13:20,000 INFO Done 7.10\n"),
    "two lines": (
        DONE % r"^(?<ts>\d\S+) Done\n\s+id: (?<id>\S+)",
        f"{AT} Done\n  id: 7.10\n{AT} Idle\n  id: 8\n",
    ),
    "a format and a zone": (
        "time_format = 'dd MMM yyyy HH:mm:ss,SSS'\ntimezone = 'Europe/Berlin'\n"
        + DONE % r"^(?<ts>\d+ \w+ \d+ \S+) .* - Done (?<id>\S+)",
        "21 Sep 2026 16:13:20,000 INFO a.B - Done 7.10\n",
    ),
    "a part of the id": ("id_pattern = 'ID:(.+)'\n" + PLAIN, f"{AT} Done ID:7.10\n"),
    "nested": (NESTED, json.dumps(RECORD) + '\n{"message": "Health check passed"}\njava.io.IOException\n'),
    "a number": (NESTED, json.dumps(RECORD).replace('"7.10"', "7.10")),
    "a list": (NESTED, json.dumps([{"message": "idle"}, RECORD])),
    "a printed list": (NESTED, json.dumps([RECORD, {"a": [{"b": "}"}]}], indent=2).encode("utf-16")),
    "printed records": (NESTED, json.dumps({"a": 1}, indent=2) + "\n" + json.dumps(RECORD, indent=2)),
    "JSON in a text": (NESTED, json.dumps(RECORD | {"labels": json.dumps(RECORD["labels"])})),
    "a place in a list": (
        NESTED.replace("labels.order", "ids.1"),
        json.dumps(RECORD | {"ids": ["a", "7.10"]}),
    ),
    "colours": (PLAIN, f"\x1b[2m{AT}\x1b[0;39m INFO Done\xa07.10\x1b[0m\n"),
    "a zone by its short name": ("timezone = 'CET'\n" + PLAIN, "2026-09-21T16:13:20 Done 7.10\n"),
    "dotted keys": (NESTED, json.dumps(DOTTED)),
    "Docker, split": (PLAIN, docker(f"{AT} Done 7", ".10\n", "idle\n")),
    "Docker's time": (DONE % r"Done (?<id>\S+)", docker("Done 7.10\n")),
    "JSON in Docker": (NESTED, docker(json.dumps(RECORD) + "\n")),
    "CRI, split": (PLAIN, f"{AT} stdout P {AT} Done 7\n{AT} stderr F oh\n{AT} stdout F .10\n"),
    "JSON in CRI": (NESTED, f"{AT} stdout F {json.dumps(RECORD)}\n"),
    "text in JSON": (
        "fields = { ts = 'time', text = 'msg' }\n" + DONE % r"^Done (?<id>\S+)",
        json.dumps({"time": EPOCH, "msg": "Done 7.10"}),
    ),
    "a table in ANSI": (
        "fields = { ts = 'Geändert', id = 'Nr' }\nconstants = { dest = 'q', event = 'consumed' }",
        "Nr;Geändert\r\n7.10;21.09.2026 14:13:20\r\n".encode("cp1252"),
    ),
    "a table": (
        "fields = { ts = 'Am', id = 'Nr' }\nconstants = { dest = 'q', event = 'consumed' }",
        "Export;\n\nRow;Nr;Am\n#N/A;7.10;21.09.2026 14:13:20\n# the end\nSumme;;\n",
    ),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_each_way_of_logging_gives_the_one_event(read, name):
    events = read(*WRITTEN[name]).filter(pl.col("kind") != kinds.TALK)
    assert events.select("kind", "id", "dest", "ts").rows() == [(kinds.CONSUMED, "7.10", "q", EPOCH)]


@pytest.mark.parametrize(
    ("said", "told"),
    [
        ("Successfully connected to tcp://mq-a:61616", (kinds.CONNECTED, "mq-a:61616")),
        (
            "Successfully reconnected to ssl://u:p@mq.example.org:1?x=1",
            (kinds.RECONNECTED, "mq.example.org:1"),
        ),
        ("Connection ID:1 restored to server: amqp://mq-b:5672", (kinds.RECONNECTED, "mq-b:5672")),
        ("Reconnected to mq-b", (kinds.RECONNECTED, "mq-b")),
        ("Reconnected to redis-1:6379", (kinds.TALK, None)),
        ("Connected to api.example.org:443", (kinds.TALK, None)),
    ],
)
def test_a_client_that_names_its_broker_is_heard(read, said, told):
    assert read(PLAIN, f"{AT} INFO {said}\n").select("kind", "node").row(0) == told


def test_a_pattern_that_backtracks_for_ever_is_run_in_linear_time_or_refused(read, monkeypatch):
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.05)
    line = f"{AT} {'a' * 60}!\n"
    assert read(DONE % r"^(?<ts>\S+) (?<id>(a|aa)+)$", line)["kind"].to_list() == [kinds.TALK]
    with pytest.raises(HistoryError, match=r"backtracks for over .* on the line '2026"):
        read(DONE % r"^(?<ts>\S+) (?=a)(?<id>(a|aa)+)$", line)
    with pytest.raises(HistoryError, match="backtracks"):
        read(DONE % r"^(?<ts>\S+) (?=a)(?<id>(a|aa)+)$", f"{AT} {'a' * 22}!\n" * 900)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("timzone = 'UTC'", "source, item 1: there is no key 'timzone'. Did you mean timezone?"),
        ("timezone = 'Berlin'", "timezone: 'Berlin' is not a time zone"),
        ("time_format = 'when'", "time_format: 'when' is not a time format"),
        ("encoding = 'hex'", "is not an encoding"),
        ("fields = { key = 'k' }", "fields.key: there is no 'key'"),
        ("constants = { event = 'sent' }", "there is no event 'sent'"),
        ("events = { send_ok = 'x', deliver = 'X' }", "cannot be both deliver and send_ok"),
        (DONE % "(?<id>a", "line, item 1: pattern: is not a regular expression"),
        (DONE % "Done", "needs a group for the message's id"),
        ("[[source.line]]\npattern = '(?<id>a)'", "needs an event"),
        ("format = 'text'", "needs a [[source.line]]"),
        ("files = 'twice'", "is not valid TOML"),
    ],
)
def test_a_mistake_in_a_sources_file_is_named_with_its_place(read, settings, cause):
    with pytest.raises(SetupError, match=rf"s\.toml: .*{re.escape(cause)}"):
        read(settings, "")


def test_a_newer_sources_file_is_refused_as_such(tmp_path):
    (tmp_path / "s.toml").write_text("format = 2\nnovelty = 1")
    with pytest.raises(SetupError, match="has format 2"):
        read_sources(tmp_path / "s.toml", Reading())


@pytest.mark.parametrize("name", ["text-spring-boot", "docker-json-file", "json-logstash-flat"])
def test_a_refusal_prints_a_sources_file_that_the_preview_takes(capsys, tmp_path, name):
    logs = [str(path) for path in (SAMPLES / name).iterdir() if path.suffix != ".toml"]
    assert main(["audit", *logs]) == 2
    refusal = capsys.readouterr().err
    assert "# " in refusal
    (tmp_path / "s.toml").write_text(refusal[refusal.index("format = 1") :])
    assert len(tomllib.loads((tmp_path / "s.toml").read_text())["source"]) == 2

    assert main(["audit", "--sources", str(tmp_path / "s.toml"), "--preview"]) == 0
    shown = capsys.readouterr().out
    assert re.search(r"-> send_ok at 2026-03-17 09:00:00.000 UTC id=(ORD-.000|T5500)", shown)
    assert "-> ack_ok at" in shown


def test_the_audit_reads_the_times_that_check_reads():
    assert times.to_microseconds(pl.Series(SAME_MOMENT), times.Calendar()).to_list() == [EPOCH] * len(
        SAME_MOMENT
    )
    chance, texts = random.Random(3), []
    for text in chance.choices(SAME_MOMENT, k=4000):
        at = chance.randrange(len(text))
        texts.append(text[:at] + chance.choice(["", *"0169:.,+- ZT"]) + text[at + chance.randrange(2) :])
    for first in SAME_MOMENT[0], SAME_MOMENT[6]:
        found = times.to_microseconds(pl.Series([first, *texts]), times.Calendar())[1:]
        assert dict(zip(texts, found, strict=True)) == {text: as_check_reads(text) for text in texts}


def as_check_reads(text):
    try:
        return spelling.parse_time(text)
    except (ValueError, OverflowError):
        return None


def test_the_hour_that_comes_twice_is_told_apart_by_the_order_of_the_lines():
    written = pl.Series([f"2026-10-25 02:{minute}:00" for minute in ("10", "50", "05")])
    found = times.to_microseconds(written, times.Calendar("Europe/Berlin"))
    assert (found.diff() // 60_000_000).to_list() == [None, 40, 15]


def test_damaged_json_is_read_just_as_python_reads_it():
    chance, lines = random.Random(1), []
    values = ['"a"', '""', '"a,b}"', '"é"', r'"a\"b"', r'"\u0041"', "7", "7.10", "-1", "1e3", "true", "null"]
    for _ in range(1500):
        keys = chance.sample(["id", "dest", "i", "é"], chance.randrange(4))
        line = (
            "{"
            + ",".join(f'"{key}":{chance.choice(values[: 7 if key == "dest" else None])}' for key in keys)
            + "}"
        )
        at = chance.randrange(len(line) + 1)
        lines.append(
            line[:at] + chance.choice([*'{}[]":, \\0\x00é', "", "", "{}"]) + line[at + chance.randrange(2) :]
        )
    for line in lines:
        parsed = json_values.json_object(line)
        found = json_values.values_at(pl.Series([line]), {"id": (("id",),)}).row(0)
        if not isinstance((parsed or {}).get("id"), dict | list):
            assert found == (json_values.as_text((parsed or {}).get("id")), parsed is not None), line


def test_lines_of_one_shape_give_what_a_parser_gives():
    chance, lines = random.Random(2), []
    shapes = [
        '{"a":{"id":%s,"x":[1,"]"]},"n":%s}',
        '{ "n" : %s , "é-1" : true, "a": {"id": %s } }',
        '{"a":%s,"n":%s}',
    ]
    for _ in range(6000):
        values = chance.choices(
            ['"x"', '""', '"é:,"', "7.10", "-1e3", r'"a\nb"', r'"a\"b"', "null", "07"], range(9, 0, -1), k=2
        )
        line = chance.choices(shapes, (9, 4, 1))[0] % tuple(values)
        at = chance.randrange(len(line) * 8)
        lines.append(line[:at] + chance.choice('"\\{}:,\t1') * (at < len(line)) + line[at:])
    paths = {"id": (("a", "id"),), "n": (("n",),), "flag": (("é-1",),), "absent": (("b",),)}
    expected, shaped = json_values._one_by_one(pl.Series(lines), paths), 0
    for example in lines[:150]:
        alike, values = json_values._of_one_shape(pl.Series(lines), example, paths)
        if values is not None:
            assert values.equals(expected.filter(alike)), example
            shaped += 1
    assert shaped > 50
    sound = pl.Series(shapes[n % 3 // 2] % (f'"{n}"', n) for n in range(900))
    assert json_values.values_at(sound, paths).equals(json_values._one_by_one(sound, paths))


@pytest.mark.parametrize("lead", ["", "é"])
@pytest.mark.parametrize(
    "pattern",
    [
        r"^(?<a>\S+) .*?(?<b>[0-9]{2})(?<c>x)?(?<d>\d*)",
        r"(?<a>é*)(?<b>[0-4]+)",
        r"7(?<a>.)",
        r"(?P<a>\d)(?P=a)",
    ],
)
def test_lines_that_differ_only_in_digits_give_what_a_search_gives(pattern, lead):
    chance = random.Random(4)
    ends = chance.choices(["x", "", " y"], k=2000)
    lines = pl.Series(f"{lead}{chance.randrange(99)} {chance.randrange(2000)}{end}" for end in ends)
    found, shapes = list(patterns._searches(pattern, lines)), line_shapes.shapes_of(lines)
    expected = [{name: match and match[name] for name in patterns.group_names(pattern)} for match in found]
    assert patterns._groups(lines, pattern, shapes).to_dicts() == expected
    assert patterns._matches(lines, pattern, shapes).to_list() == list(map(bool, found))
    assert (patterns._alike(lines, pattern, shapes) is not None) == pattern.startswith("^")


def test_printed_json_is_put_together_wherever_it_is_cut_and_damage_is_kept():
    text = json.dumps([{"id": n, "a": [{"b": "]"}]} for n in range(3)], indent=1).replace('"id": 1', '"id": ')
    for cut in range(len(text)):
        lines = "".join(json_documents.one_a_line([text[:cut], text[cut:]])).splitlines()
        records = [json_values.json_object(line) for line in lines]
        assert [record["id"] for record in records if record and "id" in record] == ["0", "2"]
        assert None in records


def test_stretches_give_each_line_once(read, tmp_path):
    lines = [f"{AT} Done {'é' * (n % 7)}{n}" for n in range(60)]
    read(PLAIN, "\r\n".join(lines))
    [each] = look_at(None, read_sources(tmp_path / "s.toml", Reading()).sources)
    for step in (1, 31, 32, 500):
        stretches = [chunks.Stretch(at, at + step) for at in range(0, each.file.size, step)]
        assert [
            line for s in stretches for chunk in chunks.read_chunks(each.file, s) for line in chunk
        ] == lines


@pytest.mark.parametrize(
    ("names", "logs"),
    [
        ("a/app.log a/app.log.1 a/app.log.2.gz a/app.log-20260317 a/app-2026-03-17.1.log.gz a/app-1.log", 1),
        ("a/audit.log a/archive/audit.log.2026-03-17 a/audit.3.log", 1),
        ("pod/0.log pod/1.log pod/0.log.20260317-090000.gz", 1),
        ("worker-1.log worker-2.log a/app.log b/app.log", 4),
    ],
)
def test_files_that_rolled_are_one_log(names, logs):
    assert len({name for name, _ in rotation.log_names(names.split())}) == logs
