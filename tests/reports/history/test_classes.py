import pytest

from onemaster.reports.history.classes import VIOLATIONS, MessageKey, classify
from onemaster.reports.history.events import Event
from onemaster.reports.history.reading import read_history
from support.audit_histories import write_history

SECOND = 1_000_000


def story(words, id="m", dest="/queue/q", at=10, **fields):
    """`send deliver:a ack_ok+cold`: an event a word, with its subscription and its flags."""
    events = []
    for offset, word in enumerate(words.split()):
        word, *flags = word.split("+")
        name, _, sub = word.partition(":")
        marks = dict.fromkeys(flags, True)
        events.append(Event.of(at + offset, name, id=id, dest=dest, sub=sub or None, **marks, **fields))
    return events


def whole(*events, **fields):
    start = Event.of(0, "start", format=1, acks="client", **fields)
    return [start, *events, Event.of(10**9, "end", drained=True, **fields)]


def subscription(name, sub, at):
    return Event.of(at, name, dest="/topic/t", sub=sub)


def by_id(events, **options):
    return {key.id: name for key, name in classify(events, **options).classes.items()}


def by_sub(events, **options):
    return {key.sub: name for key, name in classify(events, **options).classes.items()}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("send send_ok deliver ack ack_ok", "ok"),
        ("send send_ok deliver ack", "ok"),
        ("send_ok ack_ok", "ok"),
        ("deliver", "phantom"),
        ("ack", "phantom"),
        ("send send_fail deliver ack ack_ok", "phantom"),
        ("send send_ok deliver ack ack_ok deliver ack ack_ok", "duplicated"),
        ("send deliver ack_ok deliver ack_ok", "duplicated"),
        ("send send_fail send send_ok ack_ok ack_ok", "duplicated"),
        ("send send_ok", "lost"),
        ("send send_ok deliver", "abandoned"),
        ("send send_ok deliver ack ack_fail", "abandoned"),
        ("send send send_ok deliver ack_ok deliver ack_ok", "resent"),
        ("send send_ok deliver ack deliver ack ack_ok", "redelivered"),
        ("send send_ok deliver ack ack_fail deliver ack", "redelivered"),
        ("send deliver ack ack_ok", "recovered"),
        ("send deliver", "recovered"),
        ("send", "in_doubt"),
        ("send send_fail", "rejected"),
        ("send send_ok deliver deliver+dlq", "dead_lettered"),
        ("send send_ok deliver+dlq ack+dlq ack_ok+dlq", "dead_lettered"),
        ("send send_ok deliver ack_ok deliver+dlq ack_ok+dlq", "duplicated"),
        ("deliver+dlq", "phantom"),
        ("send send_ok deliver+cold ack+cold ack_ok+cold", "stranded"),
        ("send send_ok deliver deliver+cold ack_ok+cold", "stranded"),
        ("send send_ok deliver+cold+dlq", "stranded"),
        ("send send_ok deliver ack deliver+cold ack+cold ack_ok+cold", "redelivered"),
        ("send send_ok deliver ack_ok deliver+cold ack_ok+cold", "duplicated"),
        ("send deliver+cold ack_ok+cold", "recovered"),
        ("deliver+cold", "phantom"),
    ],
)
def test_class_in_a_whole_history(words, expected):
    events = whole(*story(words))
    assert by_id(events) == by_id(events[::-1]) == {"m": expected}


def test_result_counts_and_lists_messages():
    result = classify(whole(*story("send_ok ack_ok", "7.1"), *story("send_ok", "7.10"), *story("send", "7")))
    assert result.counts() == {"lost": 1, "ok": 1, "in_doubt": 1}
    assert result.having(*VIOLATIONS) == [MessageKey("/queue/q", "7.10", None)]
    assert result.confirmed_sends == 2
    with pytest.raises(ValueError, match="lots"):
        result.having("lots")


def test_a_backlog_at_either_end_is_no_violation_unless_the_log_is_whole():
    events = story("deliver ack_ok", "old") + story("send send_ok", "new") + story("send_ok deliver", "held")
    assert by_id(events) == {"old": "unmatched", "new": "pending", "held": "pending"}
    assert by_id(events, drained=True) == {"old": "phantom", "new": "lost", "held": "abandoned"}


def test_a_failed_send_that_arrives_is_a_phantom_even_with_no_start():
    assert by_id(story("send send_fail deliver")) == {"m": "phantom"}


def test_a_message_overtaken_by_more_than_settle_is_lost():
    events = story("send send_ok", "early", at=0) + story("send send_ok ack_ok", "late", at=5 * SECOND)
    elsewhere = story("send send_ok", "elsewhere", dest="/queue/other", at=0)
    assert by_id(events + elsewhere, settle=4.9) == {"early": "lost", "late": "ok", "elsewhere": "pending"}
    assert by_id(events, settle=5)["early"] == by_id(events)["early"] == "pending"


def test_without_acks_each_delivery_is_a_confirmed_ack():
    events = story("send_ok deliver", "once") + story("send_ok deliver deliver", "twice")
    assert by_id(events) == {"once": "ok", "twice": "duplicated"}
    assert "acknowledge automatically" in classify(events).notes[0]
    assert by_id(whole(*events)) == {"once": "abandoned", "twice": "abandoned"}


def test_start_and_end_cover_only_their_scope():
    events = whole(*story("send_ok", "a", dest="/queue/run-1.q"), scope="run-1")
    events += [Event.of(0, "start", scope="run-10"), *story("send_ok", "b", dest="/queue/run-10.q")]
    events += story("ack_ok", "c", dest="/queue/elsewhere")
    assert by_id(events) == {"a": "lost", "b": "pending", "c": "unmatched"}


def test_a_topic_message_is_owed_to_each_earlier_subscription():
    subs = [
        subscription("subscribe_ok", sub, at) for sub, at in [("a", 1), ("b", 2), ("late", 11), ("b", 50)]
    ]
    events = whole(*subs, *story("send send_ok deliver:a ack_ok:a", dest="/topic/t"))
    assert by_sub(events) == {"a": "ok", "b": "lost"}


def test_an_ended_subscription_is_owed_nothing_more_and_may_drop_its_backlog():
    subs = [subscription("subscribe_ok", sub, 1) for sub in ("before", "after")]
    subs += [subscription("unsubscribe", "before", 5), subscription("unsubscribe", "after", 50)]
    assert by_sub(whole(*subs, *story("send send_ok", dest="/topic/t"))) == {"after": "pending"}


def test_a_busy_subscription_does_not_make_an_offline_one_lose():
    events = [subscription("subscribe_ok", sub, 1) for sub in ("busy", "offline")]
    events += story("send_ok", "1", "/topic/t") + story("send_ok ack_ok:busy", "2", "/topic/t", at=9 * SECOND)
    assert classify(events, settle=1).having("lost") == [MessageKey("/topic/t", "1", "busy")]


def test_dead_letters_that_name_no_subscription_excuse_them_all():
    subs = [subscription("subscribe_ok", sub, 1) for sub in "abc"]
    events = whole(*subs, *story("send_ok ack_ok:a ack_ok+dlq ack_ok+dlq", dest="/topic/t"))
    assert by_sub(events) == {"a": "ok", "b": "dead_lettered", "c": "dead_lettered", None: "dead_lettered"}


def test_what_is_left_out_is_said():
    result = classify(whole(*story("send send_ok received", dest="/topic/t")))
    assert result.classes == {}
    assert "no subscription got them" in result.notes[0]
    assert "received" in result.notes[1]


def test_a_group_with_no_subscribe_ok_is_owed_from_its_first_message_on():
    events = [
        *story("send_ok ack_ok:early", "1", "orders", at=0),
        *story("send_ok ack_ok:early ack_ok:late", "2", "orders", at=SECOND),
        *story("send_ok ack_ok:early", "3", "orders", at=2 * SECOND),
        *story("send_ok ack_ok:early ack_ok:late", "4", "orders", at=9 * SECOND),
    ]
    first, third = (MessageKey("orders", id, "late") for id in "13")
    assert classify(events, settle=1).having("lost", "pending") == [third]
    assert classify(events, drained=True).having("lost") == [first, third]
    assert classify(whole(*events)).having("lost") == [first, third]


def test_a_send_that_two_files_share_does_not_excuse_a_duplicate(tmp_path):
    write_history(tmp_path / "app.1.jsonl", story("send_ok"))
    write_history(tmp_path / "app.jsonl", story("send_ok deliver deliver"))
    history = read_history(tmp_path)
    assert (classify(history.events).counts(), history.repeated) == ({"duplicated": 1}, 1)
