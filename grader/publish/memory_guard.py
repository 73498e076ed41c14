"""Keeps this process and all that it starts within a container's memory.

A sandbox's own limit is not enough: the judge grows with the results that it compares, and a
sandbox with each inherited page that it writes to.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_SHORTEST_PAUSE = 0.01
_FASTEST_GROWTH = 4e9  # bytes a second


class Overfull(Exception):
    """The processes passed the limit, and were ended."""


@contextmanager
def memory_limit(megabytes: int) -> Iterator[None]:
    """End all that this process has started, and raise Overfull, once they pass the limit."""
    done, passed = threading.Event(), threading.Event()

    def watch() -> None:
        pause = _SHORTEST_PAUSE
        while not done.wait(pause):
            started = psutil.Process().children(recursive=True)
            room = megabytes * 2**20 - _used([psutil.Process(), *started])
            # Measuring is slow, so it waits for as long as the room cannot run out.
            pause = max(_SHORTEST_PAUSE, room / _FASTEST_GROWTH)
            if room < 0:
                passed.set()
                for process in started:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
        if passed.is_set():
            raise Overfull


def _used(processes: list[psutil.Process]) -> int:
    """Count only what the kernel cannot drop, and a page that forks share only once."""
    try:
        return sum(map(_share, processes))
    except psutil.Error, OSError:  # one has just ended, and its pages are being given back
        return 0


def _share(process: psutil.Process) -> int:
    try:
        return _size(process.pid, "smaps_rollup", "Pss_Anon")
    except ProcessLookupError:  # it has ended, and is not yet reaped
        return 0
    except PermissionError:  # a sandbox of another user, taken to share what its parent does
        parent = process.ppid()
        own = _size(process.pid, "status", "RssAnon") - _size(parent, "status", "RssAnon")
        return max(own + _size(parent, "smaps_rollup", "Pss_Anon"), 0)


def _size(pid: int, file: str, key: str) -> int:
    found = re.search(rf"{key}:\s+(\d+) kB", Path(f"/proc/{pid}/{file}").read_text())
    return int(found[1]) * 1024 if found else 0
