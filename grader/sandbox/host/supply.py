"""Where a judge gets its sandbox processes: from a fork server, or spawned afresh."""

import socket
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec
from msgspec.structs import replace

from grader.sandbox.channel import Channel
from grader.sandbox.guest import late_imports
from grader.sandbox.host.launch import Child
from grader.sandbox.protocol import ANSWER_CALLS, Ended, Offer, Setup, Start
from grader.sandbox.scratch import Scratch

_USUAL = Start("cpu", ANSWER_CALLS)


class Started(NamedTuple):
    channel: Channel
    # Ends the process. Given some seconds to wait for its own end, it says how that came.
    stop: Callable[[float | None], Ended | None]


class Supply(Protocol):
    setup: Setup

    def offer(self) -> Offer: ...

    def start(self, start: Start) -> Started: ...

    def restock(self) -> None:
        """Start spare processes, so that the next submission need not wait for one."""


class Forks:
    def __init__(self, setup: Setup, server: socket.socket) -> None:
        self.setup, self._server = setup, server
        self._offer: Offer | None = None
        self._spare: Started | None = None

    def offer(self) -> Offer:
        if self._offer is None:
            self._offer = msgspec.msgpack.decode(Channel(self._server).receive(), type=Offer)
        return self._offer

    def restock(self) -> None:
        self._spare = self._spare or self._fork(_USUAL)

    def start(self, start: Start) -> Started:
        spare, self._spare = self._spare, None
        if spare and start == _USUAL:
            return spare
        if spare:
            spare.stop(None)
        return self._fork(start)

    def _fork(self, start: Start) -> Started:
        self.offer()
        (connection, first), (control, second) = socket.socketpair(), socket.socketpair()
        with first, second:
            message = msgspec.msgpack.encode(start)
            socket.send_fds(self._server, [message], [first.fileno(), second.fileno()])

        def stop(patience: float | None) -> Ended | None:
            with control, connection:
                if patience is None:
                    return None
                (server := Channel(control)).send(float(patience))
                return msgspec.msgpack.decode(server.receive(), type=Ended)

        return Started(Channel(connection), stop)


class Spawns:
    """Each sandbox imports torch itself, so spares start before they are needed."""

    def __init__(self, setup: Setup, spares: int = 1) -> None:
        self.setup, self._wanted = setup, spares
        self._spares: list[Child] = []
        self._preload = frozenset[str]()
        self.restock()

    def restock(self) -> None:
        while len(self._spares) < self._wanted:
            self._spares.append(self._spawn())

    def close(self) -> None:
        while self._spares:
            (spare := self._spares.pop()).kill()
            spare.wait()

    def offer(self) -> Offer:
        return Offer("none", "confinement needs Linux")

    def start(self, start: Start) -> Started:
        child = self._spares.pop(0) if self._spares else self._spawn()
        scratch = Scratch(self.setup.home)
        child.channel.send(replace(start, preload=self._preload, scratch=scratch.path))

        def stop(patience: float | None) -> Ended:
            code = None
            with suppress(subprocess.TimeoutExpired):
                code = child.process.wait(patience or 0)
            child.kill()
            child.wait()
            trace = scratch.remove()
            self._preload |= late_imports.reported(trace)
            return Ended(code, trace)

        return Started(child.channel, stop)

    def _spawn(self) -> Child:
        home, debug = Path(self.setup.home), self.setup.debug
        module = "grader.sandbox.guest.process"
        child = Child(module, home, forks=False, terminal=debug, leader=False)
        child.channel.send(replace(self.setup, preload=(*self.setup.preload, *self._preload)))
        return child
