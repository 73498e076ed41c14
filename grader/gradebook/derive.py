"""Derives the grades from raw results, the roster, the late policy and the adjustments.

Nothing derived is kept, so a new due date or adjustment needs no regrading, and every output
takes its numbers from here.
"""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from grader.course import Assignment, Course
from grader.gradebook.adjustments import read_adjustments
from grader.gradebook.attention import add_warnings
from grader.gradebook.enrol import add_results, enrol
from grader.gradebook.grades import Grades
from grader.gradebook.marks import Marks
from grader.gradebook.records import Basis
from grader.gradebook.settle import add_up, choose_attempt
from grader.gradebook.store import Gradebook, gradebook_folders, open_gradebook
from grader.gradebook.term import join


def derive(book: Gradebook, assignment: Assignment) -> Grades:
    with book.snapshot():
        grades = _load(book, assignment)
        if assignment.late.slip_days:
            _spend_slip_days([*_due_earlier(grades, book.folder.parent), grades])
        else:
            for grade in grades.rows:
                choose_attempt(grade, assignment)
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


def _load(book: Gradebook, assignment: Assignment) -> Grades:
    grades = enrol(book, assignment)
    add_results(book, grades)
    return grades


def _due_earlier(grades: Grades, out: Path) -> list[Grades]:
    """Return the assignments that have the first claim on slip days, in that order."""
    own = grades.assignment
    course = Course(own.root)
    ids = course.ids()

    def turn(grades: Grades) -> tuple[bool, datetime | None, int]:
        personal = (handin.due for grade in grades.rows for handin in grade.own if handin.due)
        due = grades.assignment.due or min(personal, default=None)
        return due is None, due, ids.index(grades.assignment.id)

    def others() -> Iterator[Grades]:
        for other in graded_assignments(course, out):
            later = other.due and own.due and other.due > own.due
            if other.id != own.id and other.late.slip_days and not later:
                with open_gradebook(out / other.id) as book, book.snapshot():
                    yield _load(book, other)

    return sorted((other for other in others() if turn(other) < turn(grades)), key=turn)


def _spend_slip_days(term: list[Grades]) -> None:
    assignments = {grades.assignment.id: grades.assignment for grades in term}
    for student in join(term):
        spent = 0
        for id, grade in student.grades.items():
            choose_attempt(grade, assignments[id], spent)
            spent += grade.slip_days
