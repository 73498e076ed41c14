"""Keeps an Engine for one user and one course, and serves one `check` at a time."""

import gc
import os
import queue
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from typing import Any

from grader.engine.pool import Engine
from grader.engine.warm import Welcome, address_of, key_file
from grader.errors import GraderFault, Refused

MAX_SERVERS = 3  # for each user, as each holds about half a gigabyte
_LOOK_SECONDS = 1
_HANDOVER_SECONDS = 0.2  # for the last command's leaving to be noticed


class _Server:
    def __init__(self, course: Path, stamp: str) -> None:
        self._course, self._stamp = course, stamp
        self._key, self._secret = key_file(course), os.urandom(32)
        self._clients: queue.Queue[tuple[Connection, Any] | None] = queue.Queue()
        self._free = threading.Lock()

    def run(self, idle: float) -> None:
        with Engine(warm=False) as engine:
            engine.start()
            self._listen()
            used = time.monotonic()
            while time.monotonic() < used + idle and self._is_wanted():
                with suppress(queue.Empty):
                    if (client := self._clients.get(timeout=_LOOK_SECONDS)) is None:
                        break
                    connection, options = client
                    engine.set_options(*options)
                    with connection, suppress(EOFError, ConnectionError):
                        _serve(connection, engine)
                    self._free.release()
                    engine.rest()
                    with suppress(OSError):
                        os.utime(self._key)
                    used = time.monotonic()

    def withdraw(self) -> None:
        """Remove this server's files, unless they are a newer one's by now."""
        with suppress(OSError):
            if self._key.read_bytes() == self._secret:
                self._key.unlink()
                Path(address_of(self._key)).unlink()

    def _is_wanted(self) -> bool:
        """Return False once the course has gone, or another server has taken this one's place."""
        try:
            return self._course.is_dir() and self._key.read_bytes() == self._secret
        except OSError:
            return False

    def _listen(self) -> None:
        address = address_of(self._key)
        with suppress(OSError):
            others = sorted(set(self._key.parent.glob("*.key")) - {self._key}, key=os.path.getmtime)
            for key in others[: 1 - MAX_SERVERS]:  # those that have waited longest
                key.unlink()
                Path(address_of(key)).unlink()
        with suppress(OSError):
            Path(address).unlink()
        self._key.write_bytes(self._secret)
        listener = Listener(address, authkey=self._secret)
        threading.Thread(target=self._accept, args=[listener], daemon=True).start()

    def _accept(self, listener: Listener) -> None:
        while True:
            with suppress(OSError, EOFError, AuthenticationError):
                connection = listener.accept()
                stamp, options = connection.recv()
                welcome: Welcome = "stale"
                if stamp != self._stamp:
                    self.withdraw()
                    self._clients.put(None)
                else:
                    welcome = "ready" if self._free.acquire(timeout=_HANDOVER_SECONDS) else "busy"
                with suppress(OSError):
                    connection.send((welcome, os.getpid()))
                if welcome == "ready":
                    self._clients.put((connection, options))
                else:
                    connection.close()


def _serve(connection: Connection, engine: Engine) -> None:
    while True:
        method, *args = connection.recv()
        if method == "judge":
            args.append(lambda *early: connection.send(("early", early)))
        try:
            value = getattr(engine, method)(*args)
        except (Refused, GraderFault) as error:
            connection.send(("error", error))
        else:
            connection.send(("value", None if method == "prepare" else value))


def main() -> None:
    gc.enable()
    course, stamp, idle = sys.argv[1:]
    os.chdir(Path(course).anchor)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server = _Server(Path(course), stamp)
    try:
        server.run(float(idle))
    finally:
        server.withdraw()
        os._exit(0)  # the listener would remove the socket, which may be another server's
