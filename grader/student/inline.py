"""`grader.check` and `grader.hint`, in a notebook. They print, as commands do."""

import atexit
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from grader.course import Assignment, Course
from grader.errors import GraderFault, Refused, suggest
from grader.intake.code import running_notebook
from grader.program.cells import as_python
from grader.reports import guidance
from grader.reports.terminal import Report
from grader.reports.text import printable
from grader.student.check import Checker, Work
from grader.student.commands import Calls
from grader.student.overview import next_hint
from grader.submission import Cell, Submission

type Folder = str | os.PathLike[str] | None

_DEVICES = ("auto", "cpu", "cuda")


def check(
    assignment: str, *exercises: str, all: bool = False, device: str = "auto", course: Folder = None
) -> None:
    """Check the answers in the cells that have been run so far, and show the result.

    Without an exercise, it checks every one and explains one failure; `all=True` explains all.
    `course` is the folder that holds assignments/, if the notebook lies outside it.
    """
    with _without_traceback():
        found = _assignment(assignment, course)
        for name in exercises:
            found.exercise(name)
        if (device := str(device)) not in _DEVICES:
            raise Refused(f"There is no device {device!r}. {suggest(device, _DEVICES)}")
        work, checker = Work(found, _cells_run(found)), _checker(device)
        result = checker.check(work, exercises)
        # Every notebook has scratch cells, and a mended cell stays in the kernel's history.
        result = replace(result, notes=tuple(note for note in result.notes if note.warning))
        calls = Calls(found.id, course)
        report = Report(found, calls, brief=not (all or exercises), notebook=True)
        no_gpu = device == "auto" and "cuda" not in result.devices
        print(report.verdict(result, no_gpu=no_gpu), end="", flush=True)
        names = [exercise.name for exercise in report.explained(result)]
        print(report.advice(*checker.search(work, result, names)), end="")


def hint(assignment: str, exercise: str | None = None, *, course: Folder = None) -> None:
    """Show the next hint for an exercise, or else for the first that has not passed."""
    with _without_traceback():
        found = _assignment(assignment, course)
        calls = Calls(found.id, course)
        print(guidance.hints(next_hint(found, exercise), calls, notebook=True), end="")


@contextmanager
def _without_traceback() -> Iterator[None]:
    """Print a refusal, since a traceback through the grader would teach nothing."""
    try:
        yield
    except (Refused, GraderFault) as error:
        message = str(error).replace("--course", 'course="FOLDER"')
        print(f"grader: {printable(message)}", file=sys.stderr)


def _assignment(id: str, course: Folder) -> Assignment:
    return Course.find(Path(course) if course else None).assignment(str(id))


@cache
def _checker(device: str) -> Checker:
    checker = Checker(device, repeated=True)
    atexit.register(checker.close)
    return checker


def _cells_run(assignment: Assignment) -> Submission:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        raise Refused(
            "grader.check reads the cells of a running notebook, and this is none. "
            f"In a terminal, run: grader check {assignment.id}"
        )
    history = enumerate(shell.history_manager.input_hist_raw)
    cells = tuple(Cell(as_python(text), number) for number, text in history if text)
    return running_notebook(assignment, cells, Path.cwd())
