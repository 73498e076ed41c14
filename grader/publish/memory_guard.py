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

from grader.sandbox.guest.process import private_memory

_TICK = 0.01


class Overfull(Exception):
    """The processes passed the limit, and were ended."""


@contextmanager
def memory_limit(megabytes: int) -> Iterator[None]:
    """End all that this process has started, and raise Overfull, once they pass the limit."""
    done, passed = threading.Event(), threading.Event()

    def watch() -> None:
        while not done.wait(_TICK):
            started = psutil.Process().children(recursive=True)
            if _exceed(started, megabytes * 2**20 - private_memory(psutil.Process())):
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


def _exceed(processes: list[psutil.Process], room: int) -> bool:
    """Counts only what the kernel cannot drop, and a page that a fork shares only once."""
    try:
        if sum(map(private_memory, processes)) <= room:
            return False
        # A sandbox may be another user's, so its parent is asked what the two share. That comes
        # first: a fork that ends in between must not count in full.
        parents = {p.ppid() for p in processes} & {p.pid for p in processes}
        shared = sum(map(_shared_with_fork, parents))
        return sum(map(private_memory, processes)) - shared > room
    except psutil.Error, OSError, KeyError:  # one has just ended, or the kernel does not say
        return False


def _shared_with_fork(pid: int) -> int:
    """A process's proportional size counts half of each page that it shares with one other."""
    sizes = dict(re.findall(r"(\w+): +(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text()))
    return 2 * (int(sizes["Anonymous"]) - int(sizes["Pss_Anon"])) * 1024
