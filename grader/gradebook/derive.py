"""Derives the grades from raw results, the roster, the late policy and the adjustments.

Nothing derived is kept, so a new due date or adjustment needs no regrading, and every output
takes its numbers from here.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from grader.course import Assignment, Course
from grader.errors import Refused
from grader.gradebook.adjustments import read_adjustments
from grader.gradebook.attention import add_warnings
from grader.gradebook.enrol import add_results, enrol
from grader.gradebook.grades import Grades
from grader.gradebook.marks import Marks
from grader.gradebook.records import Basis
from grader.gradebook.settle import add_up, choose_attempt
from grader.gradebook.store import Gradebook, gradebook_folders, open_gradebook
from grader.gradebook.term import join

type Spent = dict[tuple[str, str], int]  # slip days spent earlier, by assignment and student


def derive(book: Gradebook, assignment: Assignment, spent: Spent | None = None) -> Grades:
    """Return the class's grades. To derive a whole term's, work out `spent` once and pass it."""
    with book.snapshot():
        grades = _load(book, assignment)
        if spent is None and assignment.late.slip_days:
            spent = spend_slip_days(Course(assignment.root), book.folder.parent, grades)
        for grade in grades.rows:
            days = spent.get((assignment.id, grade.id), 0) if spent else 0
            choose_attempt(grade, assignment, days)
        marks = Marks(book.db, assignment, grades.directory.find, book.code)
        for grade in grades.rows:
            add_up(grade, assignment, marks)
        grades.notices.extend(marks.notices())
        add_warnings(book, grades)
    return grades


def pin_adjustments(book: Gradebook, assignment: Assignment) -> None:
    """Note what each new adjustment was made to, so that a later change can be flagged."""
    known = book.fact("adjusted", dict[str, Basis])
    if any(row.key not in known for row in read_adjustments(book.folder)[0]):
        grades = derive(book, assignment).rows
        pins = {row.key: grade.basis for grade in grades for row in grade.adjustments}
        book.remember("adjusted", pins | known)


def graded_assignments(course: Course, out: Path) -> list[Assignment]:
    """Return the assignments that have a gradebook in `out`."""
    graded = {folder.name for folder in gradebook_folders(out)}
    return [course.assignment(id) for id in course.ids() if id in graded]


def spend_slip_days(course: Course, out: Path, loaded: Grades | None = None) -> Spent:
    """Spend each student's slip days in the order of the due dates.

    `loaded` stands in for its gradebook, which may have changes that are not saved yet.
    """
    term = {loaded.assignment.id: loaded} if loaded else {}
    for assignment in graded_assignments(course, out):
        if assignment.late.slip_days and assignment.id not in term:
            with (
                _naming(assignment.id),
                open_gradebook(out / assignment.id) as book,
                book.snapshot(),
            ):
                term[assignment.id] = _load(book, assignment)
    spent: Spent = {}
    for student in join(sorted((term[id] for id in course.ids() if id in term), key=_due_date)):
        days = 0
        for id, grade in student.grades.items():
            spent[id, grade.id] = days
            with _naming(id):
                choose_attempt(grade, term[id].assignment, days)
            days += grade.slip_days
    return spent


@contextmanager
def _naming(id: str) -> Iterator[None]:
    """Say which assignment a refusal is about, since the command may be about another."""
    try:
        yield
    except Refused as error:
        raise Refused(f"In {id}: {error}") from None


def _due_date(grades: Grades) -> tuple[bool, datetime | None]:
    """Return a key that sorts by due date, with the assignments that have none last."""
    personal = (handin.due for grade in grades.rows for handin in grade.own if handin.due)
    due = grades.assignment.due or min(personal, default=None)
    return due is None, due


def _load(book: Gradebook, assignment: Assignment) -> Grades:
    grades = enrol(book, assignment)
    add_results(book, grades)
    return grades
