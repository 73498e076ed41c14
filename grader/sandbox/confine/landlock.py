"""Limits the files that this process can open, with Linux's Landlock."""

import ctypes
import os
import site
import stat
import struct
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

libc = ctypes.CDLL(None, use_errno=True)
_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE, _IOCTL = 1 << 1, 1 << 2, 1 << 3, 1 << 14, 1 << 15
_FOR_FILES = _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL
READ = _READ_FILE | _READ_DIR
DEVICE = _FOR_FILES
# Removing and making folders and plain files, and moving them about.
WRITE = READ | _WRITE_FILE | _TRUNCATE | 1 << 4 | 1 << 5 | 1 << 7 | 1 << 8 | 1 << 13

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/etc/localtime", "/usr/share/zoneinfo", "/dev/urandom"),
    *("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"),
)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def version() -> int:
    """Below 1 where the kernel has no Landlock, or a container hides it."""
    return int(libc.syscall(_CREATE, None, 0, 1))


def installation(private: Iterable[str]) -> list[str]:
    """What Python needs to read. Not all of sys.path: an editable install puts a repo there."""
    packages = (sys.modules[name].__path__[0] for name in ("torch", "numpy"))
    roots = {
        *_SYSTEM,
        *(f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix)),
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
        *(path for path in sys.path if path.endswith(("site-packages", "dist-packages"))),
        *(str(Path(package).parent) for package in packages),
        site.getusersitepackages(),
    }
    real = {Path(root).resolve() for root in roots if Path(root).exists()}
    hidden = [Path(path).resolve() for path in private]
    parts = {part for root in real for part in _around(root, hidden)}
    return sorted(str(part) for part in parts if parts.isdisjoint(part.parents))


def _around(root: Path, hidden: list[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder that holds a private one is allowed piece by piece."""
    if not any(path.is_relative_to(root) for path in hidden):
        yield root
    elif root not in hidden:
        for child in root.iterdir():
            if not child.is_symlink():
                yield from _around(child, hidden)


def restrict(rules: Iterable[tuple[str, int]]) -> None:
    known = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version(), 16)) - 1
    ruleset = checked(libc.syscall(_CREATE, struct.pack("Q", known), 8, 0))
    for path, access in rules:
        target = os.open(path, os.O_PATH)
        access &= known if stat.S_ISDIR(os.fstat(target).st_mode) else known & _FOR_FILES
        checked(libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", access, target), 0))
        os.close(target)
    checked(libc.syscall(_RESTRICT, ruleset, 0))
    os.close(ruleset)
