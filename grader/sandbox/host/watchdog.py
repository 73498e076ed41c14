"""Holds a sandbox to its limits, from outside."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import Literal

import psutil

from grader.course import Limits
from grader.errors import GraderFault
from grader.sandbox.guest.process import private_memory
from grader.sandbox.protocol import Ready

TICK = 0.05
MAX_THREADS = 256
_PAGE = 4096  # what even an empty file costs
_STARVED = 100  # times the limit, spent waiting for a processor or a disk

Kind = Literal["time", "asleep", "memory", "scratch", "threads", "ended", "garbled"]


class Halt(Exception):
    """The sandbox cannot go on."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind


class Watchdog:
    """Time is CPU time, or time asleep: waiting for a busy machine is not held against anyone."""

    def __init__(self, ready: Ready, scratch: str, limits: Limits, deadline: float) -> None:
        self._deadline = deadline
        self._ready, self._scratch, self._limits = ready, scratch, limits
        self._due = monotonic() + TICK
        self.allow(limits.seconds)

    @cached_property
    def process(self) -> psutil.Process:
        return psutil.Process(self._ready.pid)

    @property
    def spent(self) -> float:
        """The seconds that have counted since `allow`, to within a tick."""
        return max(self._used, self._asleep)

    def allow(self, seconds: float) -> None:
        # Nearly every call ends within a tick, so the clock is first read at the next one.
        self._seconds = seconds
        self._first: float | None = None
        self._used = self._asleep = self._waited = 0.0

    def look(self) -> None:
        if monotonic() < self._due:
            return
        with suppress(psutil.NoSuchProcess), self.process.oneshot():
            self._check_time()
            if private_memory(self.process) > self._ready.memory + self._limits.memory_mb * 2**20:
                raise Halt("memory")
            if self.process.num_threads() > MAX_THREADS:
                raise Halt("threads")
        left = self._limits.scratch_mb * 2**20
        for size in self._file_sizes():
            if (left := left - size - _PAGE) < 0:
                raise Halt("scratch")
        self._due = monotonic() + TICK

    def _check_time(self) -> None:
        total = sum(self.process.cpu_times()[:2])
        self._first = total if self._first is None else self._first
        still, self._used = total - self._first == self._used, total - self._first
        # Only Linux tells sleeping from waiting for a processor.
        busy = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        if self.process.status() not in busy if sys.platform == "linux" else still:
            self._asleep += TICK
        self._waited += TICK
        if self._used > self._seconds or monotonic() > self._deadline:
            raise Halt("time")
        if self._asleep > self._seconds:
            raise Halt("asleep")
        if self._waited > _STARVED * max(self._seconds, 1):
            raise GraderFault("This machine is too busy to run the code. Try again later.")

    def _file_sizes(self) -> Iterator[int]:
        folders = [self._scratch]
        while folders:
            try:
                with os.scandir(folders.pop()) as entries:
                    for entry in entries:
                        folders += [entry.path] if entry.is_dir(follow_symlinks=False) else []
                        yield entry.stat(follow_symlinks=False).st_size
            except FileNotFoundError:
                pass
            except OSError:  # a folder made unreadable, or nested too deeply, could hide anything
                raise Halt("scratch") from None
        with suppress(OSError):  # a deleted file takes space for as long as it is open
            for link in Path(f"/proc/{self._ready.pid}/fd").iterdir():
                if (status := link.stat()).st_nlink == 0:
                    yield status.st_size
