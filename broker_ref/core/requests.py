"""What a client's headers ask for."""

import hmac

from onemaster.broker_ref.core import payloads
from onemaster.broker_ref.core.broker import QUEUE, TOPIC, Publication
from onemaster.broker_ref.core.frames import Frame, ProtocolError, whole_number
from onemaster.broker_ref.settings import Settings

MAX_DESTINATION_BYTES = 255
MIN_HEART_BEAT = 100

_UNSUPPORTED_ON_SEND = frozenset({"AMQ_SCHEDULED_PERIOD", "AMQ_SCHEDULED_REPEAT", "AMQ_SCHEDULED_CRON"})
# These describe one frame or one delivery, so they are not part of the message.
_NOT_PASSED_ON = (
    "receipt",
    "transaction",
    "content-length",
    "message-id",
    "subscription",
    "ack",
    "redelivered",
)


def required(frame: Frame, header: str) -> str:
    if header not in frame.headers:
        raise ProtocolError(f"{frame.command} needs the header {header}")
    return frame.headers[header]


def check_login(frame: Frame, settings: Settings) -> None:
    if settings.client_login is None:
        return
    expected = {"login": settings.client_login, "passcode": settings.client_passcode or ""}
    matches = [
        hmac.compare_digest(frame.headers.get(header, "").encode(), value.encode())
        for header, value in expected.items()
    ]
    if not all(matches):
        raise ProtocolError("the login or the passcode is wrong")


def destination_of(frame: Frame) -> str:
    destination = required(frame, "destination")
    if not destination.startswith((QUEUE, TOPIC)) or destination in (QUEUE, TOPIC):
        raise ProtocolError(f"a destination is /queue/NAME or /topic/NAME, not {destination[:40]!r}")
    if len(destination.encode()) > MAX_DESTINATION_BYTES:
        raise ProtocolError(f"a destination may have at most {MAX_DESTINATION_BYTES} bytes")
    return destination


def publication_of(frame: Frame) -> Publication:
    destination, headers = destination_of(frame), frame.headers
    if not _UNSUPPORTED_ON_SEND.isdisjoint(headers):
        raise ProtocolError(f"{min(_UNSUPPORTED_ON_SEND.intersection(headers))} is not supported")
    whole_number(headers, "expires")
    delay = whole_number(headers, "AMQ_SCHEDULED_DELAY") or 0
    for name in _NOT_PASSED_ON:
        headers.pop(name, None)
    persistent = headers.get("persistent", "").lower() == "true"
    return Publication(destination, payloads.pack(headers, frame.body), persistent, delay)


def heart_beats(offer: str) -> tuple[int, int]:
    """How often the broker sends, and how often it expects to hear."""
    can_send, _, wants = offer.partition(",")
    periods = [whole_number({"heart-beat": half.strip()}, "heart-beat") for half in (wants, can_send)]
    send_every, expect_every = (max(period, MIN_HEART_BEAT) if period else 0 for period in periods)
    return send_every, expect_every
