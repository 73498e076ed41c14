"""Confines a fresh fork on Linux. A fork server plans it once, and each sandbox applies it."""

import ctypes
import os
import resource
import signal
import struct
import sys
from pathlib import Path

import psutil

from grader.sandbox.confine import landlock, syscalls
from grader.sandbox.confine.landlock import checked, libc
from grader.sandbox.protocol import Confinement, Offer, Setup, Start, with_room

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_CAPABILITY_VERSION = 0x20080522
_FIRST_USER = 61000  # above the ids of accounts, and within a rootless container's range
_MAX_FILES = 64
_FOR_CUDA = ("/proc/driver/nvidia", "/proc/devices", "/proc/modules", "/proc/sys/vm", "/sys")


class Plan:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._data = 0
        self._kind: Confinement = "none"
        self.offer = Offer("none")
        if setup.confine:
            obstacle = self._choose()
            self._kind = "none" if obstacle else self._kind
            self.offer = Offer(self._kind, obstacle)

    def _choose(self) -> str:
        """Picks the strongest confinement, or says what is in the way."""
        try:
            self._programs = {cuda: syscalls.program(cuda) for cuda in (False, True)}
        except ImportError, OSError, RuntimeError:
            return "the system library libseccomp is not installed"
        if landlock.version() > 0:
            self._kind = "landlock"
            self._readable = landlock.installation(self._setup.private)
            return ""
        if os.geteuid() != 0:
            return "this kernel has no Landlock, and only root can switch to another user"
        self._kind = "user"
        return self._try_other_user()

    def _try_other_user(self) -> str:
        private = [Path(path) for path in self._setup.private]
        private = [next(p for p in (path, *path.parents) if p.exists()) for path in private]
        needed = [Path(os.__file__), Path(sys.modules["torch"].__path__[0], "__init__.py")]
        reader, writer = os.pipe()
        if (pid := os.fork()) == 0:
            try:
                _become(_FIRST_USER)
                problems = [f"cannot read {p}" for p in needed if not os.access(p, os.R_OK)] + [
                    f"can open {path} (close it with chmod go-rwx)"
                    for path in private
                    if any(os.access(path, mode) for mode in (os.R_OK, os.W_OK, os.X_OK))
                ]
                os.write(writer, ", and ".join(problems).encode())
            except OSError as error:
                os.write(writer, f"is not available ({error})".encode())
            finally:
                os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            problem = pipe.read()
        os.waitpid(pid, 0)
        return problem and f"this kernel has no Landlock, and an unprivileged user {problem}"

    def measure(self) -> None:
        """Notes the memory in use, on top of which the limit counts."""
        self._data = psutil.Process().memory_info().data

    def apply(self, start: Start, number: int) -> None:
        """Call it before any thread starts: Landlock binds only the calling one."""
        scratch, cuda = start.scratch, start.device == "cuda"
        limits = with_room(self._setup.settings.limits, start.megabytes)
        caps = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: limits.scratch_mb * 2**20}
        if not cuda:  # the driver maps far more than it uses, and opens many files
            caps[resource.RLIMIT_DATA] = self._data + limits.memory_mb * 2**20
            caps[resource.RLIMIT_NOFILE] = _MAX_FILES
        for kind, cap in caps.items():
            hard = resource.getrlimit(kind)[1]
            cap = cap if hard == resource.RLIM_INFINITY else min(cap, hard)
            resource.setrlimit(kind, (cap, cap))
        Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        if self._kind == "user":
            # Sandboxes that run side by side must not share a user.
            os.chown(scratch, _FIRST_USER + number, _FIRST_USER + number)
            _become(_FIRST_USER + number)
        checked(libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0))
        if self._kind == "none":
            return
        checked(libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        if self._kind == "landlock":
            landlock.restrict(self._file_rules(scratch, cuda))
        checked(libc.capset(struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24)))
        own = struct.pack("I", syscalls.OWN_PID), struct.pack("I", os.getpid())
        program = self._programs[cuda].replace(*own)
        address = ctypes.cast(ctypes.c_char_p(program), ctypes.c_void_p).value
        checked(libc.prctl(_PR_SET_SECCOMP, 2, struct.pack("HP", len(program) // 8, address), 0, 0))

    def _file_rules(self, scratch: str, cuda: bool) -> list[tuple[str, int]]:
        readable = [*self._readable, f"{self._setup.home}/data", "/proc/self"]
        rules = [(scratch, landlock.WRITE), (os.devnull, landlock.DEVICE)]
        if cuda:
            libraries = os.environ.get("LD_LIBRARY_PATH", "").split(":")
            readable += [p for p in (*_FOR_CUDA, *libraries) if p[:1] == "/" and Path(p).exists()]
            devices = [*Path("/dev").glob("nvidia*"), *Path("/dev").glob("dxg")]
            rules += [(str(path), landlock.DEVICE) for path in devices]
            rules.append(("/proc/self/task", landlock.WRITE))  # the driver names its threads
        return rules + [(path, landlock.READ) for path in readable]


def _become(user: int) -> None:
    os.setgroups([])
    os.setresgid(user, user, user)
    os.setresuid(user, user, user)
