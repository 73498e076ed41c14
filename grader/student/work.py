"""Which file holds a student's work."""

from pathlib import Path

from grader.course import Assignment
from grader.errors import Refused
from grader.intake.code import load_submission
from grader.program.attempts import attempted


def notebook_file(assignment: Assignment) -> Path:
    return assignment.stub.with_suffix(".ipynb")


def answered(assignment: Assignment, file: Path) -> set[str]:
    """The exercises that the file attempts."""
    return attempted(load_submission(assignment, file), assignment) if file.is_file() else set()


def work_file(assignment: Assignment) -> Path:
    """The module or the notebook beside it, whichever has work in it."""
    module, notebook = assignment.stub, notebook_file(assignment)
    if not notebook.is_file() or not module.is_file():
        return notebook if notebook.is_file() else module
    if not answered(assignment, notebook):
        return module
    if answered(assignment, module):
        raise Refused(
            f"Both {shown(module)} and {shown(notebook)} hold answers. Name one with --file "
            "(FILE= with make), or move the other out of that folder."
        )
    return notebook


def shown(path: Path) -> str:
    """As the student would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
