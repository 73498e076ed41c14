"""`grader show`: finds one student's result and code, and can judge it again."""

from pathlib import Path

from msgspec import Struct

from grader.course import Assignment
from grader.engine.pool import Engine, SandboxMode
from grader.errors import Refused
from grader.gradebook.derive import derive
from grader.gradebook.grades import Grade, Grades
from grader.gradebook.records import Record
from grader.gradebook.store import gradebook_folders, open_gradebook
from grader.result import Result
from grader.submission import Submission
from grader.tables import squash


class Shown(Struct, frozen=True):
    grade: Grade
    record: Record | None
    submission: Submission | None


def find_student(
    assignment: Assignment, student: str, out: Path, number: int | None = None
) -> Shown:
    """Return a student's grade, with the result that counts or else the one with that number."""
    with open_gradebook(out / assignment.id) as book:
        grade = _find(derive(book, assignment), student)
        record = grade.record
        if number is not None:
            record = next((r for r in grade.history if r.number == number), None)
            if not record:
                known = ", ".join(str(r.number) for r in grade.history) or "none"
                raise Refused(f"{grade.id} has no result {number}. Their results are: {known}.")
        hash = record.submission if record else grade.submission
        return Shown(grade, record, book.submission(hash) if hash else None)


def judge_again(
    assignment: Assignment, submission: Submission, out: Path, device: str, sandbox: SandboxMode
) -> Result:
    """Return a fresh result, which is not saved."""
    private = gradebook_folders(out.resolve())
    with Engine(device=device, sandbox=sandbox, private=private) as engine:
        engine.prove(assignment)
        return engine.judge(assignment, submission)


def _find(grades: Grades, wanted: str) -> Grade:
    if grade := grades.find(wanted):
        return grade
    named = [grade for grade in grades.rows if grade.name == wanted]
    if len(named) == 1:
        return named[0]
    similar = named or [grade for grade in grades.rows if squash(wanted) in squash(str(grade))]
    near = f"Did you mean {' or '.join(map(str, similar[:5]))}?" if similar else "See grades.csv."
    raise Refused(f"No one student of {grades.assignment.id} has the id {wanted!r}. {near}")
