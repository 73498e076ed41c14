"""Where a judge gets its sandbox processes: forked by a keeper, or spawned afresh."""

import shutil
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import msgspec

from grader.course import Assignment
from grader.course.assignment import Settings
from grader.course.files import given_files
from grader.sandbox.channel import Channel
from grader.sandbox.guest import late_imports
from grader.sandbox.host.launch import Child
from grader.sandbox.protocol import Offer, Setup, Start


def make_setup(
    assignment: Assignment,
    *,
    confine: bool = True,
    warm: bool = False,
    debug: bool = False,
    count: int = 1,
    private: Sequence[Path] = (),
) -> Setup:
    """Creates the setup's home folder, which the caller removes."""
    home = Path(tempfile.mkdtemp(prefix="grader-")).resolve()
    (home / "data").mkdir()
    for name, source in given_files(assignment).items():
        (home / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, home / "data" / name)
    # A sandbox may run as another user.
    for path in (home / "data", *(home / "data").rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    home.chmod(0o711)
    staff = [path for name in ("solutions", ".git") if (path := assignment.root / name).exists()]
    return Setup(
        home=str(home),
        settings=Settings(
            title="",
            module=assignment.module,
            exercises=assignment.exercises,
            hand_in=assignment.hand_in,
            limits=assignment.limits,
        ),
        private=tuple(str(path.resolve()) for path in (*staff, *private)),
        confine=confine,
        preload=late_imports.likely(assignment),
        warm=warm,
        debug=debug,
        count=count,
    )


class Supply(Protocol):
    setup: Setup
    preload: set[str]  # those of torch's late imports that a sandbox has needed

    def offer(self) -> Offer: ...

    def start(self, start: Start) -> Channel: ...

    def stop(self, patience: float) -> int | None:
        """The latest sandbox's exit code, or None if it had to be killed."""


class Forks:
    def __init__(self, setup: Setup, keeper: Channel) -> None:
        self.setup, self.preload = setup, set[str]()
        self._keeper = keeper
        self._offer: Offer | None = None

    def offer(self) -> Offer:
        self._offer = self._offer or msgspec.msgpack.decode(self._keeper.receive(), type=Offer)
        return self._offer

    def start(self, start: Start) -> Channel:
        self.offer()
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._keeper.socket, [msgspec.msgpack.encode(start)], [theirs.fileno()])
        return Channel(ours)

    def stop(self, patience: float) -> int | None:
        self._keeper.send(float(patience))
        code: int | None = msgspec.msgpack.decode(self._keeper.receive())
        return code


class Spawns:
    """Each sandbox imports torch itself, so the next one starts before it is needed."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.preload = setup, set[str]()
        self._spare: Child | None = self._spawn()
        self._child = self._spare

    def _spawn(self) -> Child:
        home, debug = Path(self.setup.home), self.setup.debug
        module = "grader.sandbox.guest.process"
        return Child(module, self.setup, home, forks=False, terminal=debug, leader=False)

    def offer(self) -> Offer:
        return Offer("none", "confinement needs Linux")

    def start(self, start: Start) -> Channel:
        self._child = self._spare or self._spawn()
        self._spare = self._spawn() if self.setup.warm else None
        self._child.channels[0].send(start)
        return self._child.channels[0]

    def stop(self, patience: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._child.process.wait(patience)
        self._child.kill()
        self._child.process.wait()
        return None
