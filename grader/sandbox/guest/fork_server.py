"""The clean process that sandboxes fork from. It never sees a suite or a submission.

It splits into one server for each judge. A judge asks for a sandbox by sending two sockets: one
to talk to it, and one whose closing ends it. It must stay safe to fork: no threads, no
`backward()` and no CUDA.
"""

import os
import select
import signal
import socket
import time
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from grader.sandbox.channel import Channel
from grader.sandbox.confine.plan import Plan
from grader.sandbox.guest import late_imports, priming
from grader.sandbox.guest.process import Guest
from grader.sandbox.host.launch import fan_out
from grader.sandbox.protocol import Ended, Setup, Start
from grader.sandbox.scratch import Scratch

_decode_start = msgspec.msgpack.Decoder(Start).decode


def serve(setup: Setup, judges: list[socket.socket]) -> None:
    server = _ForkServer(setup)
    number = fan_out(judges)
    server.serve(judges[number], number)


class _ForkServer:
    def __init__(self, setup: Setup) -> None:
        self._guest = Guest(setup)
        self._plan = Plan(setup)
        self._running: dict[socket.socket, tuple[int, Scratch]] = {}
        self._prime()

    def serve(self, judge: socket.socket, number: int) -> None:
        Channel(judge).send(self._plan.offer)
        while True:
            ready = select.select([*self._running, judge], [], [])[0]
            # Ends come first, so that two students' sandboxes never run as the same user.
            for control in ready:
                if control is not judge:
                    self._end(control)
            if judge in ready and not self._start(judge, number):
                return

    def _prime(self) -> None:
        if self._guest.setup.warm:
            priming.prime()
        self._guest.note_memory()
        self._plan.measure()

    def _start(self, judge: socket.socket, number: int) -> bool:
        """Fork a sandbox. Return False if the judge has gone instead."""
        message, descriptors, _, _ = socket.recv_fds(judge, 4096, 2)
        if not message:
            return False
        connection, control = (socket.socket(fileno=fd) for fd in descriptors)
        scratch = Scratch(self._guest.setup.home)
        start = replace(_decode_start(message), scratch=scratch.path)
        if (pid := priming.fork()) == 0:
            os.dup2(1, 2)  # from the log to /dev/null
            for other in (judge, control, *self._running):
                other.close()
            for folder in (scratch, *(folder for _, folder in self._running.values())):
                folder.close()
            self._guest.run(Channel(connection), start, lambda: self._plan.apply(start, number))
        connection.close()
        self._running[control] = pid, scratch
        return True

    def _end(self, control: socket.socket) -> None:
        pid, scratch = self._running.pop(control)
        with control:
            patience = None
            with suppress(EOFError):
                patience = msgspec.msgpack.decode(Channel(control).receive(), type=float)
            code = _reap(pid, patience or 0)
            trace = scratch.remove()
            if patience is not None:
                with suppress(EOFError):
                    Channel(control).send(Ended(code, trace))
        if trace and late_imports.preload(late_imports.reported(trace)):
            self._prime()


def _reap(pid: int, patience: float) -> int | None:
    """Return the exit code if it ends within the time given, and None if it has to be killed."""
    for _ in range(int(patience * 1000)):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        time.sleep(0.001)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    return None
