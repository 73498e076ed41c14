"""Checks through a server that keeps torch loaded between commands. This is the client's end."""

import hashlib
import os
import signal
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection
from pathlib import Path
from typing import Any, Literal
lazy import subprocess

from grader.course import Assignment
from grader.errors import Refused
from grader.judge.messages import Early, Info, Job, Task
from grader.result import Result
from grader.sandbox.host.environment import INHERITED, boot_command
lazy from grader.engine.pool import Engine

Welcome = Literal["ready", "busy", "stale"]

_IDLE_SECONDS = 600
_START_SECONDS = 10
_PACKAGE = Path(__file__).parents[1]


def idle_seconds() -> float:
    """Return how long a server waits for the next check. With 0, none is started."""
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        return 0
    typed = os.environ.get("GRADER_KEEP_WARM") or str(_IDLE_SECONDS)
    if not typed.strip().isdecimal():
        raise Refused(f"GRADER_KEEP_WARM is {typed!r}. Give whole seconds, or 0 for no server.")
    return min(int(typed), 10**6)


def key_file(course: Path) -> Path:
    """Return the file that holds the secret of a course's server, in a folder of this user's."""
    if sys.platform == "win32":
        folder = Path(os.environ.get("LOCALAPPDATA") or Path.home(), "grader")
        folder.mkdir(exist_ok=True)
    else:
        parent = os.environ.get("XDG_RUNTIME_DIR") or os.environ.get("TMPDIR") or "/tmp"
        folder = Path(parent, f"grader-servers-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if (
            status.st_uid != os.getuid()
            or status.st_mode & 0o77
            or not stat.S_ISDIR(status.st_mode)
        ):
            raise PermissionError(f"{folder} is not this user's alone")
    return folder / f"{hashlib.sha256(bytes(course)).hexdigest()[:12]}.key"


def address_of(key: Path) -> str:
    if sys.platform == "win32":
        return rf"\\.\pipe\grader-{hashlib.sha256(bytes(key)).hexdigest()}"
    return str(key.with_suffix(".sock"))


def stamp() -> str:
    """Return a hash that changes with the grader's code, the libraries or the environment."""
    names = [name for name in (*INHERITED, "GRADER_NO_FORK") if name not in ("PATH", "TERM")]
    facts: list[object] = [sys.executable, sys.version, *map(os.environ.get, names)]
    # Installing or removing a library changes the time of its folder.
    paths = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    for folder, folders, files in os.walk(_PACKAGE):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        paths += (f"{folder}/{name}" for name in sorted(files) if name.endswith(".py"))
    for path in paths:
        with suppress(OSError):
            facts += path, os.stat(path).st_ctime_ns  # noqa: PTH116 (a Path for each is slow)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


class WarmEngine:
    """An Engine for one command. Where no server can be had, it runs one of its own."""

    def __init__(self, *, device: str, public_only: bool) -> None:
        self._options = str(device), public_only
        self._connection: Connection | None = None
        self._server = 0  # its process id
        self._local: Engine | None = None
        self.meanwhile: Callable[[], object] | None = None  # to call once the next request is sent

    def prepare(self, assignment: Assignment) -> None:
        self._call("prepare", assignment)

    def info(self, assignment: Assignment) -> Info:
        info: Info = self._call("info", assignment)
        return info

    def judge(self, assignment: Assignment, work: Job, on_early: Early | None = None) -> Result:
        result: Result = self._call("judge", assignment, work, on_early=on_early)
        return result

    def run[T](self, assignment: Assignment, task: Task[T]) -> T:
        value: T = self._call("run", assignment, task)
        return value

    def rest(self) -> None:
        """The server rests by itself, when this command has gone."""

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        if self._local:
            self._local.close()
        self._connection = self._local = None

    def _call(self, method: str, assignment: Assignment, *args: object, **callback: Any) -> Any:
        if not self._local:
            try:
                self._connection = self._connection or self._connect(assignment.root)
                kind, value = self._ask((method, assignment, *args), callback.get("on_early"))
            except OSError, EOFError, AuthenticationError:
                device, public_only = self._options
                self._local = Engine(device=device, public_only=public_only, warm=False)
            else:
                if kind == "error":
                    raise value
                return value
        self._use_the_wait()
        return getattr(self._local, method)(assignment, *args, **callback)

    def _ask(self, request: object, on_early: Early | None) -> tuple[str, Any]:
        assert self._connection
        try:
            self._connection.send(request)
            self._use_the_wait()
            while (reply := self._connection.recv())[0] == "early":
                if on_early:
                    on_early(*reply[1])
        except KeyboardInterrupt:  # the answer may run on for minutes
            with suppress(OSError):
                os.kill(self._server, signal.SIGTERM)
            raise
        return reply[0], reply[1]

    def _use_the_wait(self) -> None:
        meanwhile, self.meanwhile = self.meanwhile, None
        if meanwhile:
            meanwhile()

    def _connect(self, course: Path) -> Connection:
        if not (idle := idle_seconds()):
            raise ConnectionRefusedError
        key, now = key_file(course), stamp()
        server = None
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline and (server is None or server.poll() is None):
            with suppress(FileNotFoundError, ConnectionError, EOFError):
                connection = Client(address_of(key), authkey=key.read_bytes())
                connection.send((now, self._options))
                welcome, self._server = connection.recv()
                if welcome == "ready":
                    return connection
                connection.close()
                if welcome == "busy":
                    break
            server = server or _start_server(course, now, idle)
            time.sleep(0.005)
        raise ConnectionRefusedError


def _start_server(course: Path, now: str, idle: float) -> subprocess.Popen[bytes]:
    kept = (*INHERITED, "GRADER_NO_FORK", "HOME", "TMPDIR", "XDG_RUNTIME_DIR", "PYTHONUSERBASE")
    on_windows = ("TEMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA")
    return subprocess.Popen(
        [*boot_command("grader.engine.warm_server"), str(course), now, str(idle)],
        env={name: os.environ[name] for name in (*kept, *on_windows) if name in os.environ},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )
