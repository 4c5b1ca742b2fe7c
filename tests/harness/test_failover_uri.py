import random
import threading
from itertools import islice
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onemaster.fixtures.clients.failover import FailoverTransport, GaveUp
from onemaster.fixtures.clients.failover_uri import FailoverUri
from onemaster.topologies.errors import SetupError
from onemaster.topologies.ports import Address

PAIR = "(tcp://a:1,tcp://b:2)"
A, B = Address("a", 1), Address("b", 2)


@pytest.mark.parametrize(
    "text", [f"failover:{PAIR}", f"failover://{PAIR}", "failover:tcp://a:1, stomp://b:2"]
)
def test_the_usual_spellings(text):
    assert FailoverUri.parse(text) == FailoverUri((A, B))


def test_masterslave_tries_the_master_first():
    assert FailoverUri.parse(f"masterslave://{PAIR}") == FailoverUri((A, B), randomize=False)


@pytest.mark.parametrize(
    ("options", "starting", "milliseconds"),
    [
        ("", False, [10, 10, 20, 40, 80]),
        ("maxReconnectDelay=25", True, [0, 10, 20, 25, 25]),
        ("initialReconnectDelay=100&useExponentialBackOff=false", False, [100] * 5),
        ("reconnectDelayExponent=3", False, [10, 10, 30, 90, 270]),
        ("maxReconnectAttempts=2", False, [10, 10]),
        ("maxReconnectAttempts=0", False, []),
        ("maxReconnectAttempts=0", True, [0]),
        ("maxReconnectAttempts=1&startupMaxReconnectAttempts=3", True, [0, 10, 20]),
    ],
)
def test_the_waits_between_passes(options, starting, milliseconds):
    waits = FailoverUri.parse(f"failover:{PAIR}?{options}").waits(starting=starting)
    assert [round(wait * 1000) for wait in islice(waits, 5)] == milliseconds


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("tcp://a:1", "not of the form failover"),
        ("failover:()", "tcp://host:port"),
        ("failover:(tcp://a:99999)", "tcp://host:port"),
        ("masterslave:(tcp://a:1)", "master and then its slave"),
        (f"failover:{PAIR}?backOffMultiplier=2", "Choose from: .*reconnectDelayExponent"),
        (f"failover:{PAIR}?randomize=maybe", "true or false"),
        (f"failover:{PAIR}?maxReconnectDelay=-1", "from 0 up"),
    ],
)
def test_a_bad_uri_is_refused(text, complaint):
    with pytest.raises(SetupError, match=complaint):
        FailoverUri.parse(text)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*"(),?&=:[]-1", "tcp://", "a:1", "timeout"]) | st.text(max_size=2)).map("".join)
)
def test_any_text_is_parsed_or_refused(text):
    try:
        uri = FailoverUri.parse(f"failover:{text}")
    except SetupError:
        return
    assert uri.addresses


def transport(options, open_doors, tried):
    def dial(address):
        tried.append(address)
        return SimpleNamespace(alive=True, close=lambda: None) if address in open_doors else None

    uri = FailoverUri.parse(f"failover:{PAIR}?randomize=false&initialReconnectDelay=1&{options}")
    return FailoverTransport(uri, dial, random.Random(0), threading.Event())


def test_the_address_that_just_failed_is_tried_last():
    client = transport("", {A, B}, tried := [])
    client.connection().alive = False
    assert client.connection() is client.connection()
    assert tried == [A, B]


def test_an_attempt_is_a_pass_over_every_address():
    with pytest.raises(GaveUp):
        transport("maxReconnectAttempts=2", set(), tried := []).connection()
    assert tried == [A, B, A, B]


def test_a_send_times_out_and_the_client_keeps_trying():
    client = transport("timeout=20&maxReconnectDelay=2", doors := set(), [])
    assert client.connection() is None
    doors.add(B)
    assert client.connection() is not None
