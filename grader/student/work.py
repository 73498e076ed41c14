"""Which file holds a student's work."""

from pathlib import Path

from grader.course import Assignment
from grader.errors import Refused
from grader.intake.choose import Ambiguous
from grader.intake.code import load_submission, with_answers
from grader.program.attempts import attempted


def notebook_file(assignment: Assignment) -> Path:
    return assignment.stub.with_suffix(".ipynb")


def answered(assignment: Assignment, file: Path) -> set[str]:
    """Return the exercises that the file, with those that go with it, attempts."""
    return attempted(load_submission(assignment, file), assignment) if file.is_file() else set()


def work_file(assignment: Assignment) -> Path:
    """Return the module or the notebook beside it, whichever `grade` would take."""
    module, notebook = assignment.stub, notebook_file(assignment)
    if not notebook.is_file() or not module.is_file():
        return notebook if notebook.is_file() else module
    try:
        return with_answers(assignment, [module, notebook])
    except Ambiguous:
        raise Refused(
            f"Both {shown(module)} and {shown(notebook)} hold answers. Name one with --file "
            "(FILE= with make), or move the other out of that folder."
        ) from None


def shown(path: Path) -> str:
    """Return the path as the student would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
