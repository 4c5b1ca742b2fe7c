"""A message as it is stored: its headers in STOMP 1.2 form, a blank line, its body."""

from onemaster.broker_ref.core.frames import decode_headers, encode_headers

_EXPIRES = b"expires:"


def pack(headers: dict[str, str], body: bytes) -> bytes:
    if "expires" in headers:  # first, so that dispatch finds it without parsing the rest
        headers = {"expires": headers["expires"], **headers}
    return b"%b\n%b" % (encode_headers(headers, "1.2"), body)


def unpack(payload: bytes) -> tuple[dict[str, str], bytes]:
    head, _, body = payload.partition(b"\n\n")
    return decode_headers(head.decode(), "1.2"), body


def expiry(payload: bytes) -> int:
    """When the message expires, in milliseconds since 1970; 0 for never."""
    return int(payload[len(_EXPIRES) : payload.index(b"\n")]) if payload.startswith(_EXPIRES) else 0


def message_frame(delivery_headers: dict[str, str], payload: bytes, version: str) -> bytes:
    head_length = payload.index(b"\n\n")
    body_length = len(payload) - head_length - 2
    if version != "1.2" and payload.find(b"\\", 0, head_length) >= 0:
        headers, body = unpack(payload)
        payload = b"%b\n%b" % (encode_headers(headers, version), body)
    head = encode_headers(delivery_headers, version)
    return b"MESSAGE\n%bcontent-length:%d\n%b\0" % (head, body_length, payload)
