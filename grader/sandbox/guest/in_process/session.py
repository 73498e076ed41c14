"""One pytest session in a sandbox. Importing this module does all that sessions have in common."""

import importlib
import sys
import tempfile
from contextlib import redirect_stdout
from importlib.metadata import distribution
from io import StringIO
from pathlib import Path

import msgspec
import pytest
import torch

from grader.sandbox.channel import Channel
from grader.sandbox.guest.in_process import hypothesis_private, pytest_private
from grader.sandbox.guest.in_process.plugins import Collector, Lister, Runner
from grader.sandbox.guest.in_process.tampering import Watch
from grader.sandbox.guest.in_process.workspace import Workspace
from grader.sandbox.guest.rules import Rules
from grader.sandbox.in_process import Caches, Run
from grader.sandbox.protocol import Setup

_OPTIONS = (
    *("--rootdir=.", "--confcutdir=.", "--continue-on-collection-errors", "--maxfail=0"),
    *("--capture=sys", "--tb=no", "--no-header", "--color=no"),
    *(f"-pno:{name}" for name in ("faulthandler", "pastebin", "setupplan", "stepwise")),
)
_HYPOTHESIS = [
    point.load() for point in distribution("hypothesis").entry_points.select(group="pytest11")
]


def _warm_up() -> None:
    """Make pytest and torch import what they otherwise would in every sandbox."""
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        (settings := Path(folder, "pytest.ini")).touch()
        arguments = ["-c", str(settings), "-p", "no:cacheprovider", "--noconftest", folder]
        pytest.main([*_OPTIONS, *arguments], _HYPOTHESIS)
    torch.testing.assert_close(torch.ones(1), torch.ones(1))


hypothesis_private.prepare()
_warm_up()
pytest_private.prepare_next_session([*_OPTIONS])
_watch = Watch()


def main(channel: Channel, setup: Setup, rules: Rules, device: str) -> None:
    run = msgspec.msgpack.decode(channel.receive(), type=Run)
    space = Workspace(run, setup.settings, rules)
    sys.dont_write_bytecode = not run.keep_caches
    arguments = [*run.arguments, *_OPTIONS, f"--basetemp={space.root.parent / 'tmp'}"]
    if "xdist.plugin" in run.layout.plugins:
        arguments.append("--numprocesses=0")
    collector: Collector
    if run.cases is None:
        collector = Lister(channel, run, space)
    else:
        collector = Runner(channel, run, space, _watch)
    plugins = [collector, *_HYPOTHESIS, *map(importlib.import_module, run.layout.plugins)]
    try:
        pytest.main(arguments, plugins)
    except Exception as error:
        collector.note("", error)
    if not collector.has_reported and collector.errors:
        collector.report([])
    if run.keep_caches:
        channel.send(Caches(space.caches()))
