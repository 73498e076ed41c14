"""The life of a sandbox process, whether it was forked or spawned."""

import faulthandler
import functools
import gc
import os
import pkgutil
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import msgspec
lazy import psutil
lazy import torch

from grader.sandbox.channel import Channel
from grader.sandbox.guest import late_imports
from grader.sandbox.host.environment import housed_in
from grader.sandbox.host.launch import connect
from grader.sandbox.protocol import ANSWER_CALLS, Ready, Setup, Start
from grader.sandbox.scratch import TRACE_FILE
lazy from grader.program import attempts
lazy from grader.sandbox.guest import folder, gpu
lazy from grader.sandbox.guest.rules import Rules

# A confined process cannot import the grader's own modules, so these come first.
MODULES = (
    "cloudpickle",
    "numpy.random",
    "grader.sandbox.codec.functions",
    "grader.sandbox.guest.folder",
    "grader.sandbox.guest.patching",
    "grader.sandbox.guest.runner",
)
_DRIVER_MEMORY = 2**31


def private_memory(process: psutil.Process) -> int:
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


class Guest:
    """Does all that sandboxes have in common, so that a fork has little left to do."""

    def __init__(self, setup: Setup) -> None:
        for name in MODULES:
            __import__(name)
        # Found out later, behind the confinement, it would pick other kernels.
        torch.backends.cpu.get_cpu_capability()
        _run_without_workers(torch.utils.data.DataLoader)
        pkgutil.resolve_name(ANSWER_CALLS)  # its first use compiles a pattern
        self.setup = setup
        late_imports.preload(setup.preload)
        self._rules = Rules(setup.settings)
        attempts.prepare(setup.settings, setup.stubs)
        self._memory = 0

    def note_memory(self) -> None:
        """Take what is in memory now as not the student's."""
        gc.freeze()
        self._memory = private_memory(psutil.Process())

    def run(self, channel: Channel, start: Start, confine: Callable[[], None]) -> NoReturn:
        try:
            try:
                program = pkgutil.resolve_name(start.program)
                self._enter(start, confine)
            except Exception as error:
                channel.send(Ready(os.getpid(), 0, "", f"{type(error).__name__}: {error}"))
                raise
            channel.send(Ready(os.getpid(), self._memory, start.scratch))
            gc.enable()
            program(channel, self.setup, self._rules, start.device)
        finally:
            os._exit(1)

    def _enter(self, start: Start, confine: Callable[[], None]) -> None:
        os.chdir(start.scratch)
        os.environ.update(housed_in(start.scratch))
        tempfile.tempdir = start.scratch
        sys.dont_write_bytecode = True
        trace = os.open(TRACE_FILE, os.O_WRONLY)
        late_imports.Reporter(trace)
        faulthandler.enable(trace, all_threads=False, c_stack=False)
        if sys.platform != "win32":
            faulthandler.register(signal.SIGUSR1, trace, all_threads=False, chain=True)
        if start.device != "cuda":
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
            # Else torch.manual_seed formats a traceback for each kind of GPU that is not there.
            torch.cuda.manual_seed_all = torch.xpu.manual_seed_all = lambda seed: None
        folder.link_given(self.setup)  # a confined process cannot make links
        confine()
        sys.path[:] = filter(_is_open, sys.path)  # Python lists them to explain a failed import
        if start.device == "cuda":
            gpu.start()
            self._memory = private_memory(psutil.Process()) + _DRIVER_MEMORY


def _is_open(path: str) -> bool:
    try:
        os.close(os.open(path, os.O_RDONLY))
    except PermissionError:
        return sys.platform == "win32"  # where no folder can be opened so, and none is closed
    except OSError:
        pass
    return True


def _run_without_workers(loader: Any) -> None:
    """Make a DataLoader load in its own process, since a sandbox cannot start others."""
    original = loader.__init__

    @functools.wraps(original)
    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        with warnings.catch_warnings(action="ignore"):
            original(self, *args, **kwargs)
        vars(self).update(num_workers=0, persistent_workers=False, timeout=0)

    loader.__init__ = init


def main() -> None:
    """Run a spawned sandbox: the way of macOS and Windows, and of --debug."""
    channel = connect()
    guest = Guest(msgspec.msgpack.decode(channel.receive(), type=Setup))
    guest.note_memory()
    start = msgspec.msgpack.decode(channel.receive(), type=Start)
    if late_imports.preload(start.preload):
        guest.note_memory()
    guest.run(channel, start, confine=lambda: None)
