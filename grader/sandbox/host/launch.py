"""Starts the grader's own processes, each with a clean environment and a way to talk to it."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
lazy import secrets

lazy import psutil

from grader.sandbox.channel import Channel
from grader.sandbox.host.environment import boot_command, clean_environment

# GRADER_NO_FORK takes, on Linux, the path of macOS and Windows.
FORKS = sys.platform == "linux" and not os.environ.get("GRADER_NO_FORK")

_CONNECT_SECONDS = 120


class Child:
    """A Python process that runs `main()` of a module, and finds its way back with `connect`.

    With `forks`, its socket keeps messages apart and can carry other sockets.
    """

    def __init__(
        self, module: str, home: Path, *, forks: bool, terminal: bool = False, leader: bool = True
    ) -> None:
        environment = clean_environment(home)
        if forks:
            ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            environment["GRADER_SOCKET"] = str(theirs.fileno())
        else:
            theirs = socket.create_server(("127.0.0.1", 0))
            token = secrets.token_hex()
            environment["GRADER_CALL"] = f"{theirs.getsockname()[1]} {token}"
        with theirs, (home / "log").open("ab") as log:
            self.process = subprocess.Popen(
                boot_command(module),
                env=environment,
                cwd=home,
                stdin=None if terminal else subprocess.DEVNULL,
                stdout=None if terminal else subprocess.DEVNULL,
                stderr=None if terminal else log,
                pass_fds=[theirs.fileno()] if forks else [],
                start_new_session=leader,
            )
            self.channel = Channel(ours if forks else _accept(theirs, token))
        self._leader = leader

    def kill(self) -> None:
        """End the process and all that it started."""
        if self._leader and sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        elif self.process.poll() is None:
            kill_descendants(self.process.pid)
            self.process.kill()

    def wait(self) -> None:
        """Return when the process and its forks have gone."""
        self.process.wait()
        self.channel.socket.close()
        for _ in range(2000 if self._leader and sys.platform == "linux" else 0):
            if not _group_runs(self.process.pid):
                break
            time.sleep(0.002)


def kill_descendants(pid: int) -> None:
    """End all that a process started, however busily they fork."""
    with suppress(psutil.Error):
        parents = [psutil.Process(pid)]
        found: list[psutil.Process] = []
        for parent in parents:
            with suppress(psutil.Error):
                if parent.pid != pid:
                    found.append(parent)
                    parent.suspend()
                parents += parent.children()
        for process in found:
            with suppress(psutil.Error):
                process.kill()


def _group_runs(group: int) -> bool:
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                return True
    return False


def _accept(listener: socket.socket, token: str) -> socket.socket:
    listener.settimeout(_CONNECT_SECONDS)
    while True:
        connection, _ = listener.accept()
        connection.settimeout(_CONNECT_SECONDS)
        if connection.recv(len(token)) == token.encode():
            connection.settimeout(None)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            return connection
        connection.close()


def connect() -> Channel:
    """Return, in a Child, the channel to the process that started it."""
    if "GRADER_SOCKET" in os.environ:
        return Channel(socket.socket(fileno=int(os.environ.pop("GRADER_SOCKET"))))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to the whole console
    port, token = os.environ.pop("GRADER_CALL").split()
    connection = socket.create_connection(("127.0.0.1", int(port)))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    connection.sendall(token.encode())
    return Channel(connection)


def fan_out(*groups: list[socket.socket]) -> int:
    """Fork into as many processes as a group has sockets, and return this one's number.

    Each process keeps the socket of its own number in every group.
    """
    count = len(groups[0])
    number = next((n for n in range(1, count) if os.fork() == 0), 0)
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) == count:  # a judge and its sandbox take turns, and gain from one core's cache
        os.sched_setaffinity(0, {cores[number]})
    for group in groups:
        for other in group[:number] + group[number + 1 :]:
            other.close()
    return number
