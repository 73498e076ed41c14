"""Starts the grader's own processes, each with a clean environment and a way to talk to it."""

import os
import secrets
import signal
import site
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from grader.sandbox.channel import Channel

# GRADER_NO_FORK takes, on Linux, the path of macOS and Windows.
FORKS = sys.platform == "linux" and not os.environ.get("GRADER_NO_FORK")

_INHERITED = (
    *("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPATH", "CUDA_VISIBLE_DEVICES", "TERM"),
    *("SYSTEMROOT", "USERNAME", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),
)
_FIXED = {
    # One thread gives the same sums on any machine, and leaves a process safe to fork.
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "MPLBACKEND": "Agg",
    "NVIDIA_TF32_OVERRIDE": "0",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "USER": "student",
}
_BOOT = "import gc, sys; gc.disable(); sys.path.append({!r}); from {} import main; main()"


class Child:
    """A Python process that runs `main()` of a module, and finds its way back with `connect`."""

    def __init__(
        self,
        module: str,
        argument: object,
        home: Path,
        *,
        channels: int = 1,
        forks: bool = FORKS,
        extra: Sequence[Channel] = (),
        terminal: bool = False,
        leader: bool = True,
    ) -> None:
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment |= _FIXED | {"PYTHONUSERBASE": site.getuserbase()} | housed_in(home)
        environment["GRADER_ARGUMENT"] = msgspec.json.encode(argument, enc_hook=str).decode()
        pairs = [socket.socketpair() for _ in range(channels if forks else 0)]
        passed = [theirs.fileno() for _, theirs in pairs] + [c.socket.fileno() for c in extra]
        if forks:
            environment["GRADER_SOCKETS"] = " ".join(map(str, passed))
        else:
            listener = socket.create_server(("127.0.0.1", 0))
            token = secrets.token_hex()
            environment["GRADER_CALL"] = f"{listener.getsockname()[1]} {token}"
        with (home / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT.format(str(Path(__file__).parents[2]), module)],
                env=environment,
                cwd=home,
                stdin=None if terminal else subprocess.DEVNULL,
                stdout=None if terminal else subprocess.DEVNULL,
                stderr=None if terminal else log,
                pass_fds=passed,
                start_new_session=leader,
            )
        self._leader = leader
        for handed in [theirs for _, theirs in pairs] + [c.socket for c in extra]:
            handed.close()
        self.channels = [Channel(ours) for ours, _ in pairs] or [_accept(listener, token)]

    def kill(self) -> None:
        """Ends the process and all that it started."""
        if self._leader and sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        elif self.process.poll() is None:
            import psutil

            with suppress(psutil.Error):
                for descendant in psutil.Process(self.process.pid).children(recursive=True):
                    descendant.kill()
            self.process.kill()

    def wait(self) -> None:
        """Returns when the process and its forks have gone."""
        self.process.wait()
        for channel in self.channels:
            channel.socket.close()
        for _ in range(2000 if self._leader and sys.platform == "linux" else 0):
            if not _group_runs(self.process.pid):
                break
            time.sleep(0.002)


def _group_runs(group: int) -> bool:
    import psutil

    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                return True
    return False


def housed_in(folder: Path | str) -> dict[str, str]:
    return dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(folder))


def _accept(listener: socket.socket, token: str) -> Channel:
    with listener:
        listener.settimeout(120)
        while True:
            connection, _ = listener.accept()
            connection.settimeout(120)
            if connection.recv(len(token)) == token.encode():
                connection.settimeout(None)
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                return Channel(connection)
            connection.close()


def connect() -> tuple[str, list[Channel]]:
    """In a Child: its argument as JSON, and its channels followed by the extra ones."""
    argument = os.environ.pop("GRADER_ARGUMENT")
    if "GRADER_SOCKETS" in os.environ:
        descriptors = map(int, os.environ.pop("GRADER_SOCKETS").split())
        return argument, [Channel(socket.socket(fileno=fd)) for fd in descriptors]
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the whole console
    port, token = os.environ.pop("GRADER_CALL").split()
    connection = socket.create_connection(("127.0.0.1", int(port)))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    connection.sendall(token.encode())
    return argument, [Channel(connection)]


def fan_out(channels: list[Channel], count: int) -> list[Channel]:
    """Forks into `count` processes. Each keeps every `count`th channel, from its own number on."""
    number = next((n for n in range(1, count) if os.fork() == 0), 0)
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) == count:  # a judge and its sandbox take turns, and gain from one core's cache
        os.sched_setaffinity(0, {cores[number]})
    mine = channels[number::count]
    for channel in channels:
        if channel not in mine:
            channel.socket.close()
    return mine
