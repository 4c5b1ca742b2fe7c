"""The status port: HTTP GET / says what role the node has."""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import cast

_MAX_REQUEST_BYTES = 16 * 1024
_PATIENCE = 10.0


class StatusProtocol(asyncio.Protocol):
    def __init__(self, report: Callable[[], Mapping[str, object]]) -> None:
        self._report = report
        self._request = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._timer = asyncio.get_running_loop().call_later(_PATIENCE, self._transport.abort)

    def connection_lost(self, error: Exception | None) -> None:
        self._timer.cancel()

    def data_received(self, data: bytes) -> None:
        self._request += data
        if b"\n\n" in self._request.replace(b"\r", b""):
            if self._request.startswith((b"GET / ", b"GET /?")):
                self._answer("200 OK", self._report())
            else:
                self._answer("404 Not Found", {"error": "the only request is GET /"})
        elif len(self._request) > _MAX_REQUEST_BYTES:
            self._answer("400 Bad Request", {"error": f"the request is over {_MAX_REQUEST_BYTES} bytes"})

    def _answer(self, status: str, content: Mapping[str, object]) -> None:
        body = json.dumps(content) + "\n"
        head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        self._transport.write(f"{head}Connection: close\r\n\r\n{body}".encode())
        self._transport.close()
