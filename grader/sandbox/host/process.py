"""One sandbox process, as its judge sees it."""

import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

import msgspec
import psutil

from grader.errors import GraderFault
from grader.sandbox.channel import Oversized
from grader.sandbox.guest import late_imports
from grader.sandbox.host.supply import Supply
from grader.sandbox.host.watchdog import TICK, Halt, Kind, Watchdog
from grader.sandbox.protocol import ANSWER_CALLS, Ended, Place, Ready, Start, with_room

CUDA_START_SECONDS = 120
_SIGKILL = 9
Blame = Callable[[list[Place]], Place | None]


@dataclass
class Died(Exception):
    kind: Kind
    code: int | None = None
    place: Place | None = None
    retry: bool = False  # the machine may be to blame, so a second try decides


class SandboxProcess:
    """`blame` picks the student's line from the stack at a crash: files and lines, innermost first.

    The names of those files have their non-ASCII characters escaped with backslashes.
    `handed_in` is the size of the files that it is sent, which do not count against its limits.
    """

    def __init__(
        self,
        supply: Supply,
        device: str,
        deadline: float,
        blame: Blame,
        *,
        handed_in: int = 0,
        program: str = ANSWER_CALLS,
    ) -> None:
        self._supply, self._deadline, self._blame = supply, deadline, blame
        start = Start(device, program, megabytes=handed_in >> 20)
        self._limits = limits = with_room(supply.setup.settings.limits, start.megabytes)
        self._channel, self._stop = supply.start(start)
        self.alive = True
        ready = self._wait_until_ready(device)
        self.scratch = ready.scratch
        self.watchdog = Watchdog(ready, self.scratch, limits, deadline)
        if not supply.setup.debug:
            self._channel.socket.settimeout(TICK)
            self._channel.waiting = self.watchdog.look

    def _wait_until_ready(self, device: str) -> Ready:
        def give_up() -> None:
            if monotonic() > limit:
                raise EOFError

        if device == "cuda":  # a driver can hang
            limit, self._channel.waiting = monotonic() + CUDA_START_SECONDS, give_up
            self._channel.socket.settimeout(1)
        try:
            ready = msgspec.msgpack.decode(self._channel.receive(), type=Ready)
        except EOFError:
            ready = Ready(0, 0, "", "it ended or hung before it was ready")
        self._channel.waiting = lambda: None
        if ready.problem:
            self.stop()
            raise GraderFault(f"A sandbox for {device} could not start: {ready.problem}")
        return ready

    def exchange[T](
        self, request: object, decoder: msgspec.msgpack.Decoder[T], seconds: float = 0
    ) -> T:
        """Send the request, if there is one, and return the next message. Raise Died instead.

        A request starts the clock afresh, with a limit of `seconds`.
        """
        try:
            if request:
                self.watchdog.allow(seconds)
                self._channel.send(request)
            return decoder.decode(self._channel.receive(2 * self._limits.result_mb * 2**20))
        except Halt as halt:
            raise self.end(halt.kind) from None
        except EOFError:
            raise self.end("ended") from None
        except Oversized, msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            raise self.end("garbled") from None

    def end(self, kind: Kind) -> Died:
        """End the process, and find out how it ended and where it was."""
        asked = kind in ("time", "asleep") and sys.platform != "win32"
        if asked:
            with suppress(psutil.NoSuchProcess):
                self.watchdog.process.send_signal(signal.SIGUSR1)  # prints its stack and dies
        ended = self.stop(patience=1 if asked or kind == "ended" else 0) or Ended(None, "")
        code, trace = ended.code, ended.trace
        if kind == "ended" and code == -_SIGKILL and self._supply.offer().confinement != "none":
            raise GraderFault("The system killed the sandbox, most likely for lack of memory.")
        stack = [(file, int(n)) for file, n in re.findall(r'File "(.*)", line (\d{1,9}) ', trace)]
        # It may have paid for one of torch's late imports, which the next gets for nothing.
        late = kind in ("time", "memory") and bool(late_imports.reported(trace))
        retry = (kind == "asleep" or late) and monotonic() < self._deadline
        return Died(kind, code, self._blame(stack), retry)

    def stop(self, patience: float | None = None) -> Ended | None:
        """End the process. With some seconds of patience, wait to hear how it ended."""
        was_alive, self.alive = self.alive, False
        return self._stop(patience) if was_alive else None
