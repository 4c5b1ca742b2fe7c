from onemaster.reports.checks import only_while_subscribed
from support.histories import event, examine, sent

TOPIC = "/topic/s.news"


def step(seconds, name, conn, **fields):
    return event(seconds, name, dest=TOPIC, sub="reader", conn=conn, **fields)


def too_old(*parts):
    outcome = examine(only_while_subscribed, *parts)
    assert outcome.examined
    return [id for violation in outcome.violations for id in violation.ids]


def published(id, began, confirmed=None):
    return sent(id, "A", began, confirmed, dest=TOPIC)


def drained(*ids):
    return [step(20, "subscribe", "drain"), *(step(21, "deliver", "drain", id=id) for id in ids)]


def test_only_what_was_confirmed_before_the_subscribe_left_is_too_old():
    messages = [
        published("old", 1, 2),
        published("racing", 1, 4),
        published("unsure", 1),
        published("new", 5, 6),
    ]
    assert too_old(*messages, step(3, "subscribe", "c1"), drained("old", "racing", "unsure", "new")) == [
        "old"
    ]


def test_an_ended_subscription_that_comes_back_is_a_violation():
    life = [step(1, "subscribe", "c1"), step(4, "unsubscribe", "c1"), step(5, "unsubscribe_ok", "c1")]
    messages = [published("during", 2, 3), published("after", 6, 7)]
    assert too_old(life, *messages, drained("during", "after")) == ["during", "after"]


def test_an_unsubscribe_in_doubt_may_have_had_no_effect():
    life = [step(1, "subscribe", "c1"), step(4, "unsubscribe", "c1")]
    assert too_old(life, published("after", 6, 7), drained("after")) == []


def test_a_subscribe_in_doubt_may_have_begun_a_new_life():
    lives = [step(1, "subscribe", "c1"), step(2, "unsubscribe_ok", "c1"), step(3, "subscribe", "c2")]
    assert too_old(lives, published("m", 6, 7), drained("m")) == []


def test_a_delivery_that_was_on_its_way_is_no_violation():
    lives = [step(1, "subscribe", "c1"), step(4, "unsubscribe_ok", "c1"), step(5, "subscribe", "c1")]
    assert too_old(lives, published("m", 2, 3), step(6, "deliver", "c1", id="m")) == []


def test_a_scheduled_message_is_published_only_when_it_is_due():
    receipt = event(2, "send_ok", id="m", dest=TOPIC, scheduled=True)
    assert too_old(receipt, drained("m")) == []
