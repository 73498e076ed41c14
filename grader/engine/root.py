"""The process that imports torch once. Judges and fork servers for any assignment fork from it.

It is told nothing that student code may not read.
"""

import os
import shutil
import signal
import socket
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from grader.sandbox.guest import late_imports
from grader.sandbox.host.launch import Child, connect, kill_descendants
from grader.sandbox.protocol import Setup
lazy from grader.engine import judge_server
lazy from grader.engine.rehearsal import rehearse
lazy from grader.sandbox.guest import fork_server, priming
lazy from grader.sandbox.guest.process import MODULES

MAX_JOBS = 120  # two sockets for each fit in one message
_MAX_REQUEST = 2**18


class _Request(Struct, frozen=True):
    role: Literal["sandboxes", "judges", "stop"]
    setup: Setup | None = None


class Root:
    """The command's end. Its requests wait in the socket until torch is loaded."""

    def __init__(self, home: Path) -> None:
        self._child = Child("grader.engine.root", home, forks=True)

    def start_sandboxes(self, setup: Setup, count: int) -> list[socket.socket]:
        """Start `count` fork servers, and return a socket to each."""
        return self._start(_Request("sandboxes", setup), count)

    def start_judges(self, setup: Setup, count: int) -> list[socket.socket]:
        """Start `count` judges with their fork servers, and return a socket to each judge."""
        return self._start(_Request("judges", setup), count, self.start_sandboxes(setup, count))

    def stop(self) -> None:
        """End all that has been started."""
        self._start(_Request("stop"), 0)

    def is_running(self) -> bool:
        return self._child.process.poll() is None

    def close(self) -> None:
        self._child.kill()
        self._child.wait()

    def _start(
        self, request: _Request, count: int, more: Sequence[socket.socket] = ()
    ) -> list[socket.socket]:
        pairs = [socket.socketpair() for _ in range(count)]
        passed = [*(theirs for _, theirs in pairs), *more]
        message = msgspec.msgpack.encode(request)
        socket.send_fds(self._child.channel.socket, [message], [end.fileno() for end in passed])
        for end in passed:
            end.close()
        return [ours for ours, _ in pairs]


def main() -> None:
    engine = connect().socket
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for name in (*MODULES, "grader.sandbox.guest.fork_server"):
        __import__(name)
    primed = False
    while True:
        message, descriptors, _, _ = socket.recv_fds(engine, _MAX_REQUEST, 2 * MAX_JOBS)
        if not message:  # the command was killed, and cannot clean up
            kill_descendants(os.getpid())
            shutil.rmtree(Path.cwd(), ignore_errors=True)
            os._exit(0)
        request = msgspec.msgpack.decode(message, type=_Request)
        if request.setup is None:
            kill_descendants(os.getpid())
            continue
        shared = (name for name in request.setup.preload if not name.startswith("grader."))
        if (late_imports.preload(shared) or not primed) and request.setup.warm:
            rehearse()
            priming.prime()
            primed = True
        if os.fork() == 0:
            engine.close()
            _become(request.role, request.setup, [socket.socket(fileno=fd) for fd in descriptors])
        for descriptor in descriptors:
            os.close(descriptor)


def _become(role: str, setup: Setup, sockets: list[socket.socket]) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        if role == "sandboxes":
            fork_server.serve(setup, sockets)
        else:
            half = len(sockets) // 2
            judge_server.serve(sockets[:half], sockets[half:])
    except EOFError, ConnectionError:
        pass
    except BaseException:
        traceback.print_exc()  # to the log, which the engine quotes
    os._exit(0)
