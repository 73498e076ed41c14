"""One sandbox process, as its judge sees it."""

import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import msgspec
import psutil

from grader.errors import GraderFault
from grader.sandbox.channel import Oversized
from grader.sandbox.guest import late_imports
from grader.sandbox.host.supply import Supply
from grader.sandbox.host.watchdog import TICK, Halt, Kind, Watchdog
from grader.sandbox.protocol import Place, Ready, Start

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
    """

    def __init__(self, supply: Supply, device: str, deadline: float, blame: Blame) -> None:
        self._supply, self._deadline, self._blame = supply, deadline, blame
        self._limits = limits = supply.setup.settings.limits
        self.scratch = tempfile.mkdtemp(dir=supply.setup.home)
        for entry in Path(supply.setup.home, "data").iterdir():
            Path(self.scratch, entry.name).symlink_to(entry)
        self._trace = Path(self.scratch, ".trace").open("w+b")  # noqa: SIM115
        self._channel = supply.start(Start(self.scratch, device, supply.preload))
        self.alive = True
        try:
            ready = msgspec.msgpack.decode(self._channel.receive(), type=Ready)
        except EOFError:
            ready = Ready(0, 0, "it ended before it was ready")
        if ready.problem:
            self.stop()
            raise GraderFault(f"A sandbox for {device} could not start: {ready.problem}")
        self.watchdog = Watchdog(ready, self.scratch, limits, deadline)
        if not supply.setup.debug:
            self._channel.socket.settimeout(TICK)
            self._channel.waiting = self.watchdog.look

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
        code, trace = self.stop(patience=1 if asked or kind == "ended" else 0)
        if kind == "ended" and code == -_SIGKILL and self._supply.offer().confinement != "none":
            raise GraderFault("The system killed the sandbox, most likely for lack of memory.")
        stack = [(file, int(n)) for file, n in re.findall(r'File "(.*)", line (\d{1,9}) ', trace)]
        # It may have paid for one of torch's late imports, which the next gets for nothing.
        late = kind in ("time", "memory") and bool(late_imports.reported(trace))
        retry = (kind == "asleep" or late) and monotonic() < self._deadline
        return Died(kind, code, self._blame(stack), retry)

    def stop(self, patience: float = 0) -> tuple[int | None, str]:
        if not self.alive:
            return None, ""
        self.alive = False
        with self._channel.socket, self._trace:
            code = self._supply.stop(patience)
            trace = self._trace.read(65536).decode(errors="replace")
        self._supply.preload |= late_imports.reported(trace)
        shutil.rmtree(self.scratch, ignore_errors=True)
        return code, trace
