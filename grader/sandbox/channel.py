"""Length-prefixed messages over a socket."""

import socket
from collections.abc import Callable

import msgspec

_HEADER = 4
_encode = msgspec.msgpack.Encoder().encode


class Oversized(Exception):
    """The peer announced a message above the limit."""


class Channel:
    """With a timeout on the socket, `waiting` runs for as long as the peer dawdles."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.waiting: Callable[[], None] = lambda: None
        self._buffer = bytearray()

    def send(self, message: object) -> None:
        self.send_bytes(_encode(message))

    def send_bytes(self, body: bytes) -> None:
        rest = memoryview(len(body).to_bytes(_HEADER) + body)
        while True:
            try:
                rest = rest[self.socket.send(rest) :]
            except TimeoutError:
                pass
            except ConnectionError:
                raise EOFError from None
            if not rest:
                return
            self.waiting()

    def receive(self, limit: int = 2**32) -> bytes:
        self._fill(_HEADER)
        size = int.from_bytes(self._buffer[:_HEADER])
        if size > limit:
            raise Oversized
        self._fill(_HEADER + size)
        body = bytes(self._buffer[_HEADER : _HEADER + size])
        del self._buffer[: _HEADER + size]
        return body

    def _fill(self, size: int) -> None:
        while len(self._buffer) < size:
            try:
                chunk = self.socket.recv(65536)
                if not chunk:
                    raise EOFError
                self._buffer += chunk
            except TimeoutError:
                pass
            except ConnectionError:
                raise EOFError from None
            self.waiting()
