"""A judge: collects the suites once, then runs the tasks in forks of itself.

A fork ends with the first task that may have left anything behind, so nothing that a suite keeps
passes from one submission to the next. Without forks, the suites are collected for each task.
"""

import gc
import os
import pickle
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import NoReturn

from grader.errors import GraderFault, Refused
from grader.judge.messages import Brief, Info
from grader.sandbox.channel import Channel
from grader.sandbox.guest import late_imports
from grader.sandbox.host.environment import housed_in
from grader.sandbox.host.launch import connect, fan_out
from grader.sandbox.host.supply import Forks, Spawns, Supply
lazy from grader.judge.collection import with_suite
lazy from grader.judge.mirror import Mirror
lazy from grader.judge.suite import Suite
lazy from grader.sandbox.guest import priming

# What tasks need, so that no fork has to import it.
_MODULES = ("grader.judge.collection", "grader.judge.repair", "grader.judge.in_process")
_FORKS_BEFORE_PRIMING = 5  # priming takes as long as ten forks, and most suites need only a few
_ENGINE_GONE, _IMPORTED = 77, 78  # a fork's exit statuses


def serve(engines: list[socket.socket], servers: list[socket.socket]) -> None:
    """Become one judge for each of the engine's sockets, with a fork server each."""
    late_imports.preload(_MODULES)
    number = fan_out(engines, servers)
    engine = Channel(engines[number])
    brief: Brief = pickle.loads(engine.receive())
    supply = Forks(brief.setup, servers[number])

    def run_tasks(suite: Suite, mirror: Mirror) -> None:
        _reply(engine, partial(_describe, suite))
        mirror.save()
        imported = mirror.root.with_name("imported")
        suite.note_state()
        for forks in count():
            gc.freeze()
            if forks == _FORKS_BEFORE_PRIMING and brief.setup.warm:
                priming.prime()
            if (pid := priming.fork()) == 0:
                _run_forked(engine, suite, mirror, imported)
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            if code == _ENGINE_GONE:
                os._exit(0)  # pytest's own ending would only take time
            if code == _IMPORTED:
                late_imports.preload(imported.read_text().split())
            elif code:
                _send(engine, GraderFault(f"A test ended its judge, with the status {code}."))
            mirror.restore()

    _session(engine, brief, supply, run_tasks)


def _run_forked(engine: Channel, suite: Suite, mirror: Mirror, imported: Path) -> NoReturn:
    """Run tasks. List the libraries that they had to import, so that later forks need not."""
    known = len(sys.modules)
    try:
        os.chdir(mirror.folder)
        gc.enable()
        while _run_task(engine, suite):
            if not (len(sys.modules) == known and suite.reset() and mirror.is_unchanged()):
                break
    except EOFError:
        os._exit(_ENGINE_GONE)
    if len(sys.modules) > known:
        files = {n: getattr(m, "__file__", None) for n, m in list(sys.modules.items())[known:]}
        # The course's own modules may keep state, so each fork imports those afresh.
        if names := [
            n for n, file in files.items() if file and not file.startswith(str(mirror.root))
        ]:
            with suppress(OSError):
                imported.write_text(" ".join(names))
                os._exit(_IMPORTED)
    os._exit(0)


def main() -> None:
    """Be a spawned judge: the way of macOS and Windows, and of --debug."""
    engine = connect()
    brief: Brief = pickle.loads(engine.receive())
    supply = Spawns(brief.setup, brief.spares)  # they import torch while this process does
    late_imports.preload([*_MODULES, *brief.setup.preload])
    gc.freeze()
    gc.enable()
    described = False

    def run_one(suite: Suite, mirror: Mirror) -> None:
        nonlocal described
        if not described:
            _reply(engine, partial(_describe, suite))
            described = True
        _run_task(engine, suite)

    while _session(engine, brief, supply, run_one):
        pass
    os._exit(0)


def _session(
    engine: Channel, brief: Brief, supply: Supply, use: Callable[[Suite, Mirror], None]
) -> bool:
    """Call `use` with the collected suites. Return whether all went well."""
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, _give_up)
    try:
        mirror = Mirror(brief.assignment, brief.setup.home, hidden=not brief.public_only)
        os.chdir(mirror.folder)
        os.environ.update(housed_in(mirror.temporary))
        tempfile.tempdir = str(mirror.temporary)
        with_suite(brief, supply, mirror, lambda suite: use(suite, mirror))
        os.chdir(brief.setup.home)
        mirror.remove()
    except Exception as error:
        with suppress(EOFError):
            _send(engine, _as_fault(error))
        return False
    return True


def _give_up(*_: object) -> None:
    raise TimeoutError("it did not end")


def _describe(suite: Suite) -> Info:
    offer = suite.supply.offer()
    devices = tuple(dict.fromkeys(["cpu", *(case.device for case in suite.cases if case.device)]))
    return Info(
        devices,
        offer.confinement,
        offer.obstacle,
        {},
        tuple(dict.fromkeys(case.test for case in suite.cases)),
        gpu="cuda" in suite.devices,
        simulates=any(case.device and not case.test.hidden for case in suite.cases),
    )


def _run_task(engine: Channel, suite: Suite) -> bool:
    """Wait for a task, and run it. Return whether it came to its end."""
    while not (request := engine.receive()):  # the engine has nothing to do for now
        suite.supply.restock()
    return _reply(engine, lambda: pickle.loads(request)(suite))


def _reply(engine: Channel, work: Callable[[], object]) -> bool:
    try:
        reply, ended = pickle.dumps(work()), True
    except BaseException as error:
        reply, ended = pickle.dumps(_as_fault(error)), False
    engine.send_bytes(reply)
    return ended


def _send(engine: Channel, value: object) -> None:
    engine.send_bytes(pickle.dumps(value))


def _as_fault(error: BaseException) -> Refused | GraderFault:
    if isinstance(error, Refused | GraderFault):
        return error
    if isinstance(error, OSError):
        return GraderFault(str(error))
    return GraderFault(f"A judge failed:\n{''.join(traceback.format_exception(error))}")
