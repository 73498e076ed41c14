"""`grader.check("2.3", "jacobian")`, in a notebook."""

import atexit
import os
import sys
from pathlib import Path

from msgspec.structs import replace

from grader.course import Assignment, Course
from grader.errors import GraderFault, Refused
from grader.intake.code import running_notebook
from grader.program.cells import as_python
from grader.reports.terminal import Report, Screen
from grader.reports.text import printable
from grader.result import Location
from grader.student import progress
from grader.student.check import Checker, Options
from grader.submission import Cell, Submission

_checker = Checker(Options(), warm=True)
atexit.register(_checker.close)


def check(assignment: str, *exercises: str, course: str | os.PathLike[str] | None = None) -> None:
    """Checks the answers in the cells that have been run so far, and shows the result.

    Without an exercise, it checks them all. `course` is the folder that holds assignments/, and
    is needed only if the notebook lies outside it.
    """
    try:
        found = Course.find(Path(course) if course else None).assignment(str(assignment))
        for name in exercises:
            found.exercise(name)
        result = _checker.check(found, _cells_run(found), exercises)
    except (Refused, GraderFault) as error:  # a traceback through the grader would teach nothing
        message = str(error).replace("--course", 'course="FOLDER"')
        print(f"grader: {printable(message)}", file=sys.stderr)
        return
    progress.record(found, result)
    # Every notebook has scratch cells, and a mended cell stays in the kernel's history.
    result = replace(result, notes=tuple(note for note in result.notes if note.warning))
    report = Report(Screen(notebook=True), found, place=_place)
    report.show(result, no_gpu="cuda" not in result.devices)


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


def _place(location: Location) -> str:
    """A cell that has run is known by the count in its margin."""
    if location.cell is None:
        return str(location)
    return f"In [{location.cell}], line {location.line}"
