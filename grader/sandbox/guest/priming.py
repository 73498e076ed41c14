"""Makes forks of this process cheap. Much of a sandbox's time goes on its first touch of a page."""

import ctypes
import os
import re
import sys
import threading
from pathlib import Path

from grader.sandbox.confine.landlock import checked, libc

_MADV_COLLAPSE = 25
_HUGE_PAGE = 2 * 2**20
_filling: list[object] = []
_libc_fork = ctypes.PyDLL(None, use_errno=True).fork


def fork() -> int:
    """Fork, less the libraries' hooks: they touch 300 pages to mend locks that no thread holds."""
    return os.fork() if threading.active_count() > 1 else checked(_libc_fork())


def fill_holes() -> None:
    """Takes the heap's scattered free blocks, so that a fork's new objects share few pages."""
    libc.malloc.restype = ctypes.c_size_t
    top = libc.malloc(_HUGE_PAGE)  # no hole is that large, so what lies above it is no hole
    for size in (65536, 8192, 2048, 1024, 512, 256, 128, 64, 24):
        for _ in range(min(50_000, 2**24 // size)):
            if libc.malloc(size) > top:
                break
    for size in range(48, 513, 16):  # Python's own size classes
        _filling.append([bytes(size - sys.getsizeof(b"")) for _ in range(200_000 // size)])


def use_huge_pages() -> None:
    """A fork then copies one page-table entry for each 2 MB of heap, not 512."""
    maps = Path("/proc/self/maps").read_text()
    for low, high in re.findall(r"^(\w+)-(\w+) rw-p 0+ 00:00 0 +(?:\[heap\])?$", maps, re.M):
        for page in range(-(-int(low, 16) // _HUGE_PAGE), int(high, 16) // _HUGE_PAGE):
            libc.madvise(ctypes.c_void_p(page * _HUGE_PAGE), _HUGE_PAGE, _MADV_COLLAPSE)


def prime() -> None:
    fill_holes()
    use_huge_pages()
