"""A sandbox with one submission loaded, which is replaced whenever its process dies."""

from math import inf
from time import monotonic

import msgspec

from grader.program.parsing import label
from grader.result import Location
from grader.sandbox.host.process import Died, SandboxProcess
from grader.sandbox.host.supply import Supply
from grader.sandbox.loading import Load, Loaded, Reading, Running
from grader.sandbox.protocol import Place
from grader.submission import Submission

_IMPORT_SECONDS = 30
_MAX_RELOADS = 20
_LOADING: msgspec.msgpack.Decoder[Running | Loaded] = msgspec.msgpack.Decoder(Running | Loaded)


class Sandbox:
    def __init__(
        self,
        supply: Supply,
        submission: Submission,
        device: str,
        reading: Reading = "sliced",
        deadline: float = inf,
    ) -> None:
        self._deadline, self.reading = deadline, reading
        self._supply, self._submission, self.device = supply, submission, device
        self._limits = supply.setup.settings.limits
        self._cells = {
            label(source, cell): (source.name, cell.number, cell.text.split("\n"))
            for source in submission.sources
            for cell in source.cells
        }
        self._process: SandboxProcess | None = None
        self.loaded: Loaded | None = None  # the first sandbox's report
        self.skipped: dict[Place, Died] = {}  # top-level statements that ended a sandbox

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def overdue(self) -> bool:
        return monotonic() > self._deadline

    def load(self) -> Loaded:
        """Starts a sandbox, and another for each top-level statement that ends one."""
        retried = False
        while True:
            process = SandboxProcess(self._supply, self.device, self._deadline, self._blame)
            self._process = process
            running = None
            try:
                message = process.exchange(
                    Load(self._submission, [*self.skipped], self.reading), _LOADING, 30
                )
                announced: set[Place] = set()
                while isinstance(message, Running):
                    # The clock restarts only for a real line, and once, so loading must end.
                    if message.place not in announced and self.locate(message.place):
                        announced.add(running := message.place)
                        seconds = _IMPORT_SECONDS if message.imports else self._limits.seconds
                        process.watchdog.allow(seconds)
                    message = process.exchange(None, _LOADING)
                self.loaded = self.loaded or message
                return message
            except Died as died:
                if self.overdue:
                    raise
                if died.retry and not retried:
                    retried = True
                elif running and running not in self.skipped and len(self.skipped) < _MAX_RELOADS:
                    self.skipped[running] = died
                else:
                    raise

    def running(self) -> SandboxProcess:
        """Return the process, which is a new one if the last has died."""
        if not (self._process and self._process.alive):
            self.load()
        assert self._process
        return self._process

    def locate(self, place: Place | None) -> Location | None:
        """The text comes from the submission, so a sandbox cannot put words in it."""
        if place is None or place[0] not in self._cells:
            return None
        file, cell, lines = self._cells[place[0]]
        if not 0 < place[1] <= len(lines):
            return None
        return Location(file, place[1], cell, lines[place[1] - 1][:1000].strip()[:200])

    def stop(self) -> None:
        if self._process:
            self._process.stop()

    def _blame(self, stack: list[Place]) -> Place | None:
        escaped = {name.encode("ascii", "backslashreplace").decode(): name for name in self._cells}
        return next(((escaped[file], line) for file, line in stack if file in escaped), None)
