"""STOMP 1.0 to 1.2 on the wire."""

import re
from collections.abc import Mapping
from typing import NamedTuple

VERSIONS = ("1.0", "1.1", "1.2")
MAX_HEAD_BYTES = 64 * 1024

_BLANK_LINE = re.compile(rb"\n\r?\n")
_NOT_HEART_BEAT = re.compile(rb"[^\r\n]")
_ESCAPE = re.compile(r"\\.?")
_UNESCAPED = {"\\n": "\n", "\\r": "\r", "\\c": ":", "\\\\": "\\"}


class ProtocolError(Exception):
    """A client's mistake. It gets an ERROR frame and loses its connection."""


class Frame(NamedTuple):
    command: str
    headers: dict[str, str]
    body: bytes = b""


class FrameParser:
    """Turns bytes into frames, however they are split. Set `version` once it has been agreed."""

    def __init__(self, max_frame_bytes: int) -> None:
        self.version = "1.0"
        self._max_frame_bytes = max_frame_bytes
        self._buffer = bytearray()
        self._searched = 0  # so that a frame that trickles in is not searched from its start each time
        self._head: tuple[str, dict[str, str]] | None = None
        self._body_length: int | None = None
        self._body_limit = 0

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next_frame(self) -> Frame | None:
        """The next whole frame, or None until more bytes arrive."""
        if not self._buffer:
            return None
        head = self._head = self._head or self._take_head()
        if head is None:
            return None
        end = self._find_body_end()
        if end is None:
            return None
        body = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        self._head, self._searched = None, 0
        return Frame(head[0], head[1], body)

    def _take_head(self) -> tuple[str, dict[str, str]] | None:
        buffer = self._buffer
        if buffer[0] in b"\r\n":
            first = _NOT_HEART_BEAT.search(buffer)
            del buffer[: first.start() if first else len(buffer)]
        blank = _BLANK_LINE.search(buffer, self._searched, MAX_HEAD_BYTES)
        if buffer.find(0, self._searched, blank.start() if blank else MAX_HEAD_BYTES) >= 0:
            raise ProtocolError("the frame has a NUL before the blank line that ends its headers")
        if blank is None:
            if len(buffer) >= MAX_HEAD_BYTES:
                raise ProtocolError(f"the frame's headers are over the limit of {MAX_HEAD_BYTES} bytes")
            self._searched = max(0, len(buffer) - 2)
            return None
        head_length = blank.end()
        try:
            command, _, lines = buffer[: blank.start()].decode().partition("\n")
        except UnicodeDecodeError as error:
            raise ProtocolError(f"the frame's headers are not UTF-8, at byte {error.start}") from None
        del buffer[:head_length]
        self._searched = 0
        command = command.removesuffix("\r")
        if not command.isalpha():  # another protocol, which would wait for an answer while we wait for a NUL
            raise ProtocolError(f"{command[:40]!r} is not a STOMP command")
        headers = decode_headers(lines, self.version)
        self._body_limit = self._max_frame_bytes - head_length
        self._body_length = whole_number(headers, "content-length")
        if (self._body_length or 0) > self._body_limit:
            raise self._oversized()
        return command, headers

    def _find_body_end(self) -> int | None:
        buffer, length = self._buffer, self._body_length
        if length is not None:
            if len(buffer) <= length:
                return None
            if buffer[length] != 0:
                raise ProtocolError(f"there is no NUL after the {length} bytes that content-length announced")
            return length
        end = buffer.find(0, self._searched, self._body_limit + 1)
        if end >= 0:
            return end
        if len(buffer) > self._body_limit:
            raise self._oversized()
        self._searched = len(buffer)
        return None

    def _oversized(self) -> ProtocolError:
        return ProtocolError(f"the frame is over maxFrameSize, {self._max_frame_bytes} bytes")


def whole_number(headers: Mapping[str, str], name: str) -> int | None:
    text = headers.get(name)
    if text is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise ProtocolError(f"{name} must be a whole number of at most 18 digits, not {text[:40]!r}")
    return int(text)


def decode_headers(lines: str, version: str) -> dict[str, str]:
    headers: dict[str, str] = {}
    if not lines:
        return headers
    if "\r" in lines:
        lines = lines.replace("\r\n", "\n").removesuffix("\r")
    legacy = version == "1.0"
    escaped = not legacy and "\\" in lines
    for line in lines.split("\n"):
        name, colon, value = line.partition(":")
        if not (name and colon):
            raise ProtocolError(f"the header line {line[:40]!r} is not name:value")
        if escaped:
            name, value = _ESCAPE.sub(_unescape, name), _ESCAPE.sub(_unescape, value)
        elif legacy:
            value = value.lstrip(" ")  # the 1.0 specification's own examples have a space after the colon
        if name not in headers:  # of repeated headers, the first counts
            headers[name] = value
    return headers


def encode_headers(headers: Mapping[str, str], version: str) -> bytes:
    """One line for each header, without the blank line that follows them."""
    lines = "".join([f"{name}:{value}\n" for name, value in headers.items()])
    plain = lines.count(":") == lines.count("\n") == len(headers) and "\\" not in lines and "\r" not in lines
    if not plain:
        lines = "".join(
            [
                f"{_escape(k, version).replace(':', _COLON)}:{_escape(v, version)}\n"
                for k, v in headers.items()
            ]
        )
    return lines.encode()


def encode_frame(command: str, headers: Mapping[str, str], version: str, body: bytes = b"") -> bytes:
    return b"%b\n%b\n%b\0" % (command.encode(), encode_headers(headers, version), body)


_COLON = "\\c"


def _escape(text: str, version: str) -> str:
    if version == "1.0":  # has no escapes, but a raw newline would let one client forge another's headers
        return text.replace("\n", "\\n")
    text = text.replace("\\", "\\\\").replace("\n", "\\n").replace(":", _COLON)
    return text.replace("\r", "\\r") if version == "1.2" else text


def _unescape(match: re.Match[str]) -> str:
    try:
        return _UNESCAPED[match.group()]
    except KeyError:
        raise ProtocolError(f"a header has the undefined escape {match.group()!r}") from None
