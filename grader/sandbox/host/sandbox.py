"""A sandbox with one submission loaded, which is replaced whenever its process dies."""

from functools import cached_property
from math import inf
from time import monotonic

import msgspec

from grader.program.parsing import label
from grader.result import Location
from grader.sandbox.guest.folder import given_folder, what_counts
from grader.sandbox.host.process import Died, SandboxProcess
from grader.sandbox.host.supply import Supply
from grader.sandbox.loading import Importing, Load, Loaded, Reading, Running
from grader.sandbox.protocol import Place
from grader.submission import Submission

_SLOW = 30  # seconds for what is not the student's doing: a library's import, or the slicing
_MAX_IMPORTS = 100
_MAX_RELOADS = 20
type _Progress = Running | Importing | Loaded
_LOADING: msgspec.msgpack.Decoder[_Progress] = msgspec.msgpack.Decoder(_Progress)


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
        self._supply, self.submission, self.device = supply, submission, device
        self._limits = supply.setup.settings.limits
        self._running: Place | None = None
        self._process: SandboxProcess | None = None
        self.loaded: Loaded | None = None  # the first sandbox's report
        self.skipped: dict[Place, Died] = {}  # top-level statements that ended a sandbox

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @cached_property
    def _cells(self) -> dict[str, tuple[str, int | None, list[str]]]:
        return {
            label(source, cell): (source.name, cell.number, cell.text.split("\n"))
            for source in self.submission.sources
            for cell in source.cells
        }

    @property
    def overdue(self) -> bool:
        return monotonic() > self._deadline

    def load(self) -> Loaded:
        """Start a sandbox, and load the submission into it. Raise Died if that cannot be done.

        The sliced reading starts again without each top-level statement that ends the process.
        """
        retried = False
        while True:
            self._running = None
            try:
                loaded = self._load_once()
            except Died as died:
                running = self._running
                # The whole reading gets no second wait: imports are not on its clock anyway.
                if self.overdue or (self.reading == "whole" and died.kind != "memory"):
                    raise
                if died.retry and not retried:
                    retried = True
                elif running and running not in self.skipped and len(self.skipped) < _MAX_RELOADS:
                    self.skipped[running] = died
                else:
                    raise
            else:
                self.loaded = self.loaded or loaded
                return loaded

    def _load_once(self) -> Loaded:
        size = sum(map(len, self.submission.files.values()))
        self._process = process = SandboxProcess(
            self._supply, self.device, self._deadline, self.blame, handed_in=size
        )
        whole, limits = self.reading == "whole", self._limits
        request = Load(self.submission, [*self.skipped], self.reading)
        message = process.exchange(request, _LOADING, limits.load_seconds if whole else _SLOW)
        announced: set[Place] = set()
        imports = 0
        # The clock restarts once for a real line, and for so many imports, so loading must end.
        while not isinstance(message, Loaded):
            if isinstance(message, Running):
                if not whole and message.place not in announced and self.locate(message.place):
                    announced.add(message.place)
                    self._running = message.place
                    process.watchdog.allow(limits.seconds)
            elif (imports := imports + 1) <= 2 * _MAX_IMPORTS:
                left = limits.load_seconds - max(0, message.spent) if whole else limits.seconds
                if left <= 0:
                    raise process.end("time")
                process.watchdog.allow(left if message.ended else _SLOW)
            message = process.exchange(None, _LOADING)
        return message

    def running(self) -> SandboxProcess:
        """Return the process, which is a new one if the last has died."""
        if not (self._process and self._process.alive):
            self.load()
        assert self._process
        return self._process

    def replaced_files(self) -> list[str]:
        """Return the files that were handed in changed, although the staff's copy counts."""
        setup, files = self._supply.setup, self.submission.files
        kept = what_counts(setup, self.submission).files
        return [
            name
            for name, data in files.items()
            if name not in kept
            if data.splitlines() != (given_folder(setup) / name).read_bytes().splitlines()
        ]

    def locate(self, place: Place | None) -> Location | None:
        """Return the line at a place, from the submission: a sandbox cannot put words in it."""
        if place is None or place[0] not in self._cells:
            return None
        file, cell, lines = self._cells[place[0]]
        if not 0 < place[1] <= len(lines):
            return None
        return Location(file, place[1], cell, lines[place[1] - 1][:1000].strip()[:200])

    def stop(self) -> None:
        if self._process:
            self._process.stop()

    def blame(self, stack: list[Place]) -> Place | None:
        escaped = {name.encode("ascii", "backslashreplace").decode(): name for name in self._cells}
        return next(((escaped[file], line) for file, line in stack if file in escaped), None)
