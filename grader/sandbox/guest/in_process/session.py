"""One pytest session in a sandbox. Importing this module does all that sessions have in common."""

import importlib
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from importlib.metadata import distribution
from io import StringIO

import msgspec
import pytest

from grader.sandbox.channel import Channel
from grader.sandbox.guest.in_process import hypothesis_private
from grader.sandbox.guest.in_process.plugins import Collector, Lister, Runner
from grader.sandbox.guest.in_process.workspace import Workspace
from grader.sandbox.guest.rules import Rules
from grader.sandbox.in_process import Caches, Run
from grader.sandbox.protocol import Setup

_OPTIONS = (
    *("--rootdir=.", "--confcutdir=.", "--continue-on-collection-errors", "--maxfail=0"),
    *("--capture=sys", "--tb=no", "--no-header", "--color=no", "-p", "no:faulthandler"),
)
_HYPOTHESIS = [
    point.load() for point in distribution("hypothesis").entry_points.select(group="pytest11")
]


def _warm_up() -> None:
    """Make pytest import its plugins, and fill the caches of its parsers."""
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(StringIO()):
        arguments = ["-c", f"{folder}/pytest.ini", "-p", "no:cacheprovider", "--noconftest"]
        open(arguments[1], "x").close()  # noqa: PTH123
        pytest.main([*_OPTIONS, *arguments, folder], _HYPOTHESIS)


hypothesis_private.prepare()
_warm_up()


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
        collector = Runner(channel, run, space, rules, setup.settings)
    plugins = [collector, *_HYPOTHESIS, *map(importlib.import_module, run.layout.plugins)]
    with suppress(Exception):  # a conftest.py that cannot be imported
        pytest.main(arguments, plugins)
    if not collector.has_reported and collector.errors:
        collector.report([])
    if run.keep_caches:
        channel.send(Caches(space.caches()))
