"""A bare STOMP client that shares no code with the broker, and can send anything."""

import socket
from itertools import count
from typing import NamedTuple

PATIENCE = 30


class Reply(NamedTuple):
    command: str
    headers: dict
    body: bytes


def frame(command, headers=None, body=b""):
    headers = {**(headers or {}), **({"content-length": len(body)} if body else {})}
    lines = "".join(f"{name}:{value}\n" for name, value in headers.items())
    return f"{command}\n{lines}\n".encode() + body + b"\0"


class Client:
    def __init__(self, address, headers=None, connect=True):
        self.socket = socket.create_connection(address, PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self.socket.makefile("rb")
        self._numbers = count()
        self.messages = []
        if connect:
            self.write(frame("CONNECT", {"accept-version": "1.2", **(headers or {})}))
            self.greeting = self.read()

    def write(self, data):
        self.socket.sendall(data)

    def read(self):
        """The next frame, or None once the broker has closed the connection."""
        try:
            while (command := self._input.readline()) == b"\n":
                pass
        except ConnectionResetError:
            return None
        if not command:
            return None
        headers = {}
        while (line := self._input.readline()) != b"\n":
            name, _, value = line[:-1].decode().partition(":")
            headers.setdefault(name, value)
        body = self._input.read(int(headers.get("content-length", 0)))
        assert self._input.read(1) == b"\0"
        return Reply(command.decode().strip(), headers, body)

    def answer(self):
        """The next frame that is not a MESSAGE."""
        while (reply := self.read()) and reply.command == "MESSAGE":
            self.messages.append(reply)
        return reply

    def request(self, command, headers=None, body=b""):
        receipt = str(next(self._numbers))
        self.write(frame(command, {**(headers or {}), "receipt": receipt}, body))
        assert self.answer() == Reply("RECEIPT", {"receipt-id": receipt}, b"")

    def send(self, destination, body, headers=None):
        self.request("SEND", {"destination": destination, "persistent": "true", **(headers or {})}, body)

    def subscribe(self, destination, headers=None):
        defaults = {"destination": destination, "id": destination, "ack": "client-individual"}
        self.request("SUBSCRIBE", {**defaults, **(headers or {})})

    def message(self):
        reply = self.messages.pop(0) if self.messages else self.read()
        assert reply
        assert reply.command == "MESSAGE", reply
        return reply

    def ack(self, message, headers=None):
        self.request("ACK", {"id": message.headers["ack"], **(headers or {})})

    def drain(self, destination, headers=None):
        """Every body that waits there. A last message marks the end, so that no quiet period is needed."""
        self.subscribe(destination, {"ack": "auto", **(headers or {})})
        self.send(destination, b"the end")
        bodies = list(iter(lambda: self.message().body, b"the end"))
        self.request("UNSUBSCRIBE", {"id": destination})
        return bodies

    def close(self):
        self._input.close()
        self.socket.close()
