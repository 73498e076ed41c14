"""A judge process: collects the suites once, then examines submissions as they arrive."""

import os
import traceback
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from grader.course import Course
from grader.judge.messages import Brief, Problem
from grader.sandbox.guest import late_imports
from grader.sandbox.host.launch import connect, fan_out
from grader.sandbox.host.supply import Forks, Spawns, Supply


def main() -> None:
    argument, channels = connect()
    brief = msgspec.json.decode(argument, type=Brief)
    supply: Supply | None = None if brief.forks else Spawns(brief.setup)

    from grader.judge.session import Session  # the slow import, shared by the forks below

    late_imports.preload(brief.setup.preload)
    if supply is None:
        channels = fan_out(channels, brief.setup.count)
        supply = Forks(brief.setup, channels[1])
    engine = channels[0]
    try:
        assignment = Course(Path(brief.root)).assignment(brief.assignment)
        Session(replace(assignment, limits=brief.limits), brief, engine, supply).run()
    except EOFError:
        pass
    except Exception:
        with suppress(EOFError):
            engine.send(Problem(f"A judge failed:\n{traceback.format_exc()}"))
    os._exit(0)
