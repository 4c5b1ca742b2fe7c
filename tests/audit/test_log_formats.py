"""Each broker's or tool's own log: planted anomalies are found, and a backlog at either end is no alarm."""

import json
import random
import re
import shutil

import pytest

from onemaster.reports.history.reading import HistoryError
from support.audit_activemq import Client, activemq


def by_id(found):
    return {id: name for (_, id, _), name in found.items()}


@pytest.fixture(scope="module")
def activemq_logs(tmp_path_factory):
    """Three lives of a real broker. The last one wakes on a stale copy of the store."""
    root = tmp_path_factory.mktemp("activemq")
    store, stale, queue = root / "store", root / "stale", "/queue/orders"
    with activemq(root / "0", store, root / "before.log") as address:
        client = Client(address)
        client.send(queue, "backlog")
        client.send("/queue/twice", "twice")
    shutil.copytree(store, stale)
    with activemq(root / "1", store, root / "broker-1.log") as address:
        client, reader, other = Client(address), Client(address), Client(address)
        client.send(queue, "sound", note="a | b\n2026, c}")
        client.send(queue, "refused")
        client.send(queue, "resent")
        client.send(queue, "resent")
        for order, ending in (("aborted", "ABORT"), ("committed", "COMMIT")):
            client.request("BEGIN", transaction=order)
            client.send(queue, order, transaction=order)
            client.request(ending, transaction=order)
        reader.subscribe(queue)
        reader.subscribe("/queue/twice")
        for message in [reader.receive() for _ in range(7)]:
            if message["order"] == "sound":
                reader.request("BEGIN", transaction="undone")
                reader.request("ACK", id=message["ack"], transaction="undone")
                reader.request("ABORT", transaction="undone")
            reader.request("NACK" if message["order"] == "refused" else "ACK", id=message["ack"])
        for listener in (reader, other):
            listener.subscribe("/topic/news")
        client.send("/topic/news", "news")
        for listener in (reader, other):
            listener.request("ACK", id=listener.receive()["ack"])
        reader.subscribe("/queue/ActiveMQ.DLQ")
        reader.request("ACK", id=reader.receive()["ack"])
        reader.close()
        client.send(queue, "left")
    with activemq(root / "2", stale, root / "broker-2.log") as address:
        client = Client(address)
        client.send("/queue/twice", "after")
        client.subscribe("/queue/twice")
        for message in [client.receive() for _ in range(2)]:
            client.request("ACK", id=message["ack"])
    return root


def test_activemq_backlogs_raise_no_alarm(anomalies, activemq_logs):
    summary, found = anomalies(activemq_logs / "broker-1.log", "--id-property=order")
    assert (summary["verdict"], summary["unreadable"], summary["counts"]["ok"]) == ("pass", 0, 4)
    assert by_id(found) == {
        "backlog": "unmatched",
        "twice": "unmatched",
        "left": "pending",
        "refused": "dead_lettered",
        "resent": "resent",
        "aborted": "rejected",
    }


def test_activemq_on_a_stale_store_loses_and_repeats(anomalies, activemq_logs):
    summary, found = anomalies(activemq_logs / "b*.log", "--id-property=order", "--drained")
    assert {id: name for id, name in by_id(found).items() if id in ("left", "twice")} == {
        "left": "lost",
        "twice": "duplicated",
    }
    assert (summary["reason"], summary["suspects"]) == ("1 duplicated, 1 lost", True)
    assert "before it runs" in summary["notes"][0]
    assert [sample["node"] for sample in summary["samples"][:2]] == ["broker-2", "broker-1"]


def test_activemq_in_karafs_layout_and_utf16_with_batch_acks(audit, activemq_logs, tmp_path):
    text = (activemq_logs / "broker-1.log").read_text()
    text = re.sub(r"(client ID: \S+), \S+", r"\1", text)
    text = re.sub(r"(?m)^(20\S+ \S+ \| INFO  \|)", r"\1 thread-1 | Plugin | 12 - activemq - 5.17 |", text)
    (tmp_path / "fuse.log").write_text(text.replace("\n", "\r\n"), encoding="utf-16")
    counts = audit(tmp_path / "fuse.log", "--drained")["counts"]
    assert counts == {"phantom": 2, "lost": 1, "dead_lettered": 1, "ok": 6, "rejected": 1}


def test_a_misspelled_id_property_is_refused(audit, activemq_logs):
    with pytest.raises(HistoryError, match="has the property 'oder'"):
        audit(activemq_logs / "broker-1.log", "--id-property=oder")


def artemis(code, order, number, queue="orders", address="orders", more="_AMQ_ROUTING_TYPE=1", amqp=False):
    core = (
        f"CoreMessage[messageID={number}, durable=true, userID=null, priority=4, timestamp=0, expiration=0, "
        f"durable=true, address={address}, size=9, properties=TypedProperties[{more}, order={order}]]@77"
    )
    standard = (
        f"AMQPStandardMessage( [durable=true, messageID={number}, address={address}, size=9, "
        f"applicationProperties={{order={order}}}, properties=Properties{{messageId=ID:{number}, to='q'}}]"
    )
    message, user = standard if amqp else core, "User u(r)@127.0.0.1:1"
    said = {
        "send": f"AMQ601500: {user} sent a message {message}, context: C(x), transaction: null",
        "get": f"AMQ601501: {user} is consuming a message from {queue}: Reference[1]:RELIABLE:{message}",
        "ack": f"AMQ601502: {user} acknowledged message from {queue}: {message}, transaction: null",
        "undo": f"AMQ601761: {user} rolled back transaction T involving {message}",
    }
    return "".join(
        f"2026-09-21 14:13:20,{number:03} [AUDIT](Thread-1) {said[word]}\n" for word in code.split()
    )


ARTEMIS = "".join(
    [
        artemis("get ack", "backlog", 1),
        artemis("send get ack", "sound", 2),
        artemis("send get ack", "amqp", 3, amqp=True),
        artemis("send get undo get ack", "undone", 4),
        artemis("send get ack", "resent", 5) + artemis("send get ack", "resent", 6),
        artemis("send get ack", "news", 7, "a", "news", "_AMQ_ROUTING_TYPE=0"),
        artemis("get ack", "news", 7, "b", "news", "_AMQ_ROUTING_TYPE=0"),
        artemis("send get ack", "poison", 8),
        artemis("get ack", "poison", 9, "DLQ", "DLQ", "_AMQ_ORIG_ADDRESS=orders, _AMQ_ORIG_QUEUE=orders"),
        artemis("get ack ack", "internal", 10, "notif.x", "activemq.notifications"),
        artemis("send", "left", 11),
    ]
)
ARTEMIS_CLASSES = {"undone": "redelivered", "resent": "resent", "poison": "dead_lettered"}


def kafka(name, value=None, offset=None, at=0, **fields):
    place = {} if offset is None else {"partition": 0, "offset": offset}
    record = {"timestamp": 1790000000000 + at, "name": name, "value": value, "topic": "t", **place, **fields}
    return json.dumps(record, separators=(",", ":")) + "\n"


def batch(first, last, at=0):
    span = {"topic": "t", "partition": 0, "minOffset": first, "maxOffset": last}
    return kafka("records_consumed", at=at, partitions=[span])


KAFKA_SENDS = "".join(
    [
        "[2026-09-21 14:13:20,000] INFO Kafka version: {unknown} (AppInfoParser)\n",
        kafka("startup_complete"),
        *(
            kafka("producer_send_success", value, n)
            for n, value in enumerate(["7.1", "7.10", "again"], start=1)
        ),
        kafka("producer_send_error", "timed-out"),
        kafka("producer_send_success", "left", 9),
    ]
)
KAFKA_READS = [("backlog", 0), ("7.1", 1), ("7.10", 2), ("again", 3), ("again", 3), ("timed-out", 4)]
KAFKA = KAFKA_SENDS + "".join(kafka("record_data", *read) for read in KAFKA_READS) + batch(0, 4)
KAFKA_CLASSES = {"again": "redelivered", "timed-out": "recovered"}


def jepsen(f, value, outcome="ok", more=""):
    asked = value if f == "enqueue" else "nil"
    return (
        f"{{:type :invoke, :f :{f}, :value {asked}, :time 1000, :process 0}}\n"
        f"#jepsen.history.Op{{{more}:time 1000, :process 0, :f :{f}, :value {value}, :type :{outcome}}}\n"
    )


JEPSEN = "".join(
    [
        jepsen("dequeue", '"backlog"'),
        jepsen("enqueue", 1) + jepsen("dequeue", 1),
        jepsen("enqueue", 2, "info", ':error {:type :ok, :via [{:value "} \\" :type :ok"}]}, ')
        + jepsen("dequeue", 2),
        jepsen("enqueue", 3, "fail") + jepsen("dequeue", "nil", "fail"),
        '{:type :info, :f :start, :value [:isolated {"n1" #{"n2"}}], :time 5, :process :nemesis}\n',
        jepsen("enqueue", '"left"'),
    ]
)
JEPSEN_CLASSES = {"2": "recovered", "3": "rejected"}


@pytest.mark.parametrize(
    ("name", "clean", "classes", "sound", "planted", "twice", "words"),
    [
        (
            "artemis",
            ARTEMIS,
            ARTEMIS_CLASSES,
            4,
            artemis("get ack", "amqp", 3, amqp=True),
            "amqp",
            ["--drained"],
        ),
        ("kafka", KAFKA, KAFKA_CLASSES, 2, kafka("record_data", "7.10", 5), "7.10", ["--drained"]),
        ("jepsen", JEPSEN, JEPSEN_CLASSES, 1, jepsen("drain", "[1]"), "1", []),
    ],
    ids=["artemis", "kafka", "jepsen"],
)
def test_backlogs_pass_and_planted_anomalies_fail(
    anomalies, tmp_path, name, clean, classes, sound, planted, twice, words
):
    log = tmp_path / "some.log"
    reading = ["--id-property=order"] if name == "artemis" else []
    log.write_text(clean)
    summary, found = anomalies(log, *reading)
    assert (summary["verdict"], summary["inputs"], summary["counts"]["ok"]) == ("pass", {name: 1}, sound)
    assert by_id(found) == classes | {"backlog": "unmatched", "left": "pending"}

    log.write_text(clean + planted)
    summary, found = anomalies(log, *reading, *words)
    assert (summary["verdict"], summary["suspects"]) == ("fail", name == "artemis")
    assert by_id(found) == classes | {"backlog": "phantom", "left": "lost", twice: "duplicated"}


def test_kafka_without_verbose_is_judged_by_offsets(anomalies, tmp_path):
    overwritten = kafka("producer_send_success", "cut-back", 2, at=-5)
    (tmp_path / "producer.out").write_text(overwritten + KAFKA_SENDS)
    (tmp_path / "consumer.out").write_text(batch(0, 3) + batch(3, 4))
    _, found = anomalies(tmp_path, "--drained")
    assert by_id(found) == {
        "cut-back": "lost",
        "left": "lost",
        "again": "redelivered",
        "timed-out": "in_doubt",
    }


def test_an_offset_read_before_and_after_a_cut_gave_both_of_its_values(audit, tmp_path):
    before = kafka("producer_send_success", "old", 0, at=-60_000) + batch(0, 0, at=-59_000)
    (tmp_path / "both.out").write_text(before + batch(0, 0) + kafka("producer_send_success", "new", 0, at=5))
    assert audit(tmp_path, "--drained")["counts"] == {"ok": 2}


def test_a_jepsen_dequeue_of_a_list_is_a_batch_unless_lists_are_enqueued(audit, tmp_path):
    batches = (
        jepsen("enqueue", 1) + jepsen("enqueue", 2) + jepsen("dequeue", "[1 2]") + jepsen("dequeue", "[]")
    )
    (tmp_path / "batches.edn").write_text(batches)
    (tmp_path / "pairs.edn").write_text(jepsen("enqueue", "[1 2]") + jepsen("dequeue", "[1 2]"))
    assert audit(tmp_path, "--drained")["counts"] == {"ok": 3}


def test_a_crashed_jepsen_drain_is_inconclusive(audit, tmp_path):
    (tmp_path / "history.edn").write_text(JEPSEN + jepsen("drain", "nil", "info"))
    (tmp_path / "results.edn").write_text("{:valid? :unknown}")
    summary = audit(tmp_path)
    assert (summary["verdict"], summary["counts"]["pending"]) == ("inconclusive", 1)
    assert "drain crashed" in summary["unreadable_files"][0]["reason"]


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("[1 2", "not one EDN operation"),
        ("{:taken [1 2 3]}}", "drain has no list"),
        ("3}", "drain has no list"),
    ],
    ids=["cut short", "a map", "a count"],
)
def test_an_unreadable_jepsen_drain_proves_no_loss(audit, tmp_path, ending, reason):
    sends = "".join(jepsen("enqueue", value) for value in (1, 2, 3))
    drain = "{:type :invoke, :f :drain, :time 2000}\n{:type :ok, :f :drain, :time 3000, :value " + ending
    (tmp_path / "history.edn").write_text(sends + drain)
    summary = audit(tmp_path)
    assert (summary["verdict"], summary["counts"]) == ("inconclusive", {"pending": 3})
    assert reason in summary["unreadable_files"][0]["reason"]


@pytest.mark.parametrize(
    ("sends", "read"),
    [
        ("".join(kafka("producer_send_success", str(n), n) for n in range(3)), batch(0, 2)),
        ("".join(jepsen("enqueue", n) for n in range(3)), jepsen("dequeue", "[0 1 2]")),
    ],
    ids=["kafka", "jepsen"],
)
def test_one_unreadable_batch_may_explain_any_number_of_losses(audit, tmp_path, sends, read):
    (tmp_path / "some.log").write_text(sends + read[:-10])
    summary = audit(tmp_path, "--drained")
    assert (summary["verdict"], summary["unreadable"], summary["counts"]) == ("inconclusive", 1, {"lost": 3})
    assert audit(tmp_path, "--drained", "--allow-unreadable=1")["verdict"] == "fail"


def test_one_unreadable_batch_cannot_explain_two_duplicates(audit, tmp_path):
    read = jepsen("dequeue", "[1 2]")
    (tmp_path / "history.edn").write_text(jepsen("enqueue", 1) + jepsen("enqueue", 2) + 2 * read + read[:-10])
    summary = audit(tmp_path)
    assert (summary["verdict"], summary["unreadable"], summary["counts"]) == ("fail", 1, {"duplicated": 2})


def test_damaged_logs_of_every_format_are_counted_and_crash_nothing(audit, activemq_logs, tmp_path):
    chance = random.Random(7)
    logs = {
        "activemq": (activemq_logs / "broker-1.log").read_text(),
        "artemis": ARTEMIS,
        "kafka": KAFKA,
        "jepsen": JEPSEN,
    }
    for name, text in logs.items():
        damaged = []
        for line in chance.choices(text.splitlines(), k=400):
            at = chance.randrange(len(line) + 1)
            junk = chance.choice(["", "{[(" * 500, '"', "\\", "9" * 30, "\0", "-", "%"])
            damaged.append(line[:at] + junk + chance.choice(["", line[at:]]))
        (tmp_path / name).write_text(text + "\n".join(damaged))
    summary = audit(tmp_path)
    assert summary["inputs"] == dict.fromkeys(logs, 1)
    assert {entry["file"] for entry in summary["unreadable_files"]} == {str(tmp_path / name) for name in logs}


def test_artemis_before_2_24_is_not_believed_until_the_commit_shows(anomalies, tmp_path):
    def old(*story):
        text = artemis(*story).replace(" sent a message", " is sending a message")
        return text.replace(" acknowledged message", " is acknowledging a message").replace(
            ", transaction: null", ""
        )

    def later(text):
        return text.replace(":20,", ":25,")

    (tmp_path / "a").mkdir()
    (tmp_path / "a/audit.log.1").write_text(old("send get ack", "undone", 1) + old("send", "rolled-back", 2))
    (tmp_path / "a/audit.log").write_text(
        later(old("get ack", "undone", 1) + old("send get ack", "sound", 3))
    )
    summary, found = anomalies(tmp_path, "--id-property=order", "--drained")
    assert by_id(found) == {"undone": "redelivered", "rolled-back": "in_doubt"}
    assert (summary["verdict"], summary["master_changes"]) == ("inconclusive", [])
