"""The life of a sandbox process, whether it was forked or spawned."""

import faulthandler
import functools
import gc
import os
import signal
import sys
import tempfile
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import msgspec
import psutil

from grader.sandbox.channel import Channel
from grader.sandbox.guest import late_imports
from grader.sandbox.host.launch import connect, housed_in
from grader.sandbox.protocol import Ready, Setup, Start

TRACE_FILE = ".trace"  # in the scratch folder: late imports, and the stack at a crash


def private_memory(process: psutil.Process) -> int:
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


class Inmate:
    """Does all that sandboxes have in common, so that a fork has little left to do."""

    def __init__(self, setup: Setup) -> None:
        import cloudpickle  # noqa: F401  (probes are rebuilt by it, after confinement)
        import numpy.random  # noqa: F401
        import torch

        from grader.sandbox.guest import rules, runner

        # Found out later, behind the confinement, it would pick other kernels.
        torch.backends.cpu.get_cpu_capability()
        _without_workers(torch.utils.data.DataLoader)
        self.setup = setup
        self._runner = runner.Runner
        self._rules = rules.Rules(setup.settings)
        late_imports.preload(setup.preload)
        self._preloaded = set(setup.preload)

    def settle(self) -> None:
        """What is in memory now is not the student's."""
        gc.freeze()
        self.memory = private_memory(psutil.Process())

    def prepare(self, start: Start) -> bool:
        """Returns whether there was anything left to do."""
        missing = start.preload - self._preloaded
        late_imports.preload(sorted(missing))
        self._preloaded |= missing
        return bool(missing)

    def live(self, channel: Channel, start: Start, confine: Callable[[], None]) -> NoReturn:
        try:
            try:
                self._move_in(start, confine)
            except Exception as error:
                channel.send(Ready(os.getpid(), 0, f"{type(error).__name__}: {error}"))
                raise
            channel.send(Ready(os.getpid(), self.memory))
            gc.enable()
            runner = self._runner(channel, self.setup, self._rules, start.device)
            runner.serve()
        finally:
            os._exit(1)

    def _move_in(self, start: Start, confine: Callable[[], None]) -> None:
        os.chdir(start.scratch)
        os.environ.update(housed_in(start.scratch))
        tempfile.tempdir = start.scratch
        sys.dont_write_bytecode = True
        trace = os.open(TRACE_FILE, os.O_WRONLY | os.O_CREAT)
        late_imports.Reporter(trace)
        faulthandler.enable(trace, all_threads=False)
        if sys.platform != "win32":
            faulthandler.register(signal.SIGUSR1, trace, all_threads=False, chain=True)
        if start.device != "cuda":
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        confine()
        if start.device == "cuda":
            import torch

            # Creating the context and cuBLAS takes seconds that are not the student's.
            one = torch.ones(1, 1, device="cuda")
            (one @ one).item()
            self.memory = private_memory(psutil.Process()) + 2**31


def _without_workers(loader: Any) -> None:
    """A sandbox cannot start processes."""
    original = loader.__init__

    @functools.wraps(original)
    def init(self: Any, *args: Any, **kwargs: Any) -> None:
        with warnings.catch_warnings(action="ignore"):
            original(self, *args, **kwargs)
        vars(self).update(num_workers=0, persistent_workers=False, timeout=0)

    loader.__init__ = init


def main() -> None:
    """A spawned sandbox: the way of macOS and Windows, and of --debug."""
    argument, [channel] = connect()
    setup = msgspec.json.decode(argument, type=Setup)
    inmate = Inmate(setup)
    start = msgspec.msgpack.decode(channel.receive(), type=Start)
    inmate.prepare(start)
    inmate.settle()
    inmate.live(channel, start, confine=lambda: None)
