"""Grades as CSV: for one assignment, and for the whole course."""

import csv
import io
from collections.abc import Iterable, Sequence
from decimal import Decimal

from grader.gradebook.grades import Grades
from grader.gradebook.term import Student
from grader.reports import remarks
from grader.reports.text import printable
from grader.result import rounded


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows([_cell(cell) for cell in row] for row in rows)
    return buffer.getvalue().encode()


def _cell(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if type(cell) is not str:  # which lets a tables.Verbatim through
        return cell
    text = printable(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


_BEFORE = ("student", "name", "status", "score", "max_score")
_AFTER = ("raw_score", "days_late", "penalty", "adjustment", "submitted", "devices", "notes")


def grades_csv(grades: Grades) -> bytes:
    """Return a row for each student. Slip days and comments have a column where there are any."""
    assignment, maximum = grades.assignment, grades.max_score
    comments = [remarks.as_text(grade) for grade in grades.rows]
    extras: dict[str, Sequence[object]] = {}
    if assignment.late.slip_days:
        extras["slip_days"] = [grade.slip_days for grade in grades.rows]
    if any(grade.group for grade in grades.rows):
        extras["group"] = [grade.group for grade in grades.rows]
    if assignment.questions or any(comments):
        extras["comments"] = comments
    taken = (*_BEFORE, *_AFTER, *extras)
    exercises = [f"{name} (exercise)" if name in taken else name for name in assignment.exercises]
    questions = [f"{name} (question)" if name in taken else name for name in assignment.questions]
    rows: list[Sequence[object]] = [[*_BEFORE, *exercises, *questions, *_AFTER, *extras]]
    for grade, *more in zip(grades.rows, *extras.values()):
        result = grade.record.result if grade.record else None
        scores = {e.name: e.score for e in result.exercises} if result else {}
        rows.append(
            [
                *(grade.id, grade.name, grade.status, grade.score, maximum),
                *map(scores.get, assignment.exercises),
                *map(grade.marked.points_for, assignment.questions),
                *(grade.raw, grade.days_late, grade.penalty, grade.adjustment),
                grade.submitted and grade.submitted.isoformat(timespec="seconds"),
                result and " ".join(result.devices),
                " ".join(note.text for note in grade.notes),
                *more,
            ]
        )
    return as_csv(rows)


def course_csv(term: Sequence[Grades], students: Iterable[Student]) -> bytes:
    """Return a row for each student and a column for each assignment, with totals.

    An excused assignment counts toward neither total, and a missing one toward the maximum.
    """
    maxima = {grades.assignment.id: grades.max_score for grades in term}
    allowance = max(grades.assignment.late.slip_days for grades in term)
    slip_days = ["slip_days_used", "slip_days_left"] if allowance else []
    rows: list[Sequence[object]] = [["student", "name", *maxima, "total", "max_total", *slip_days]]
    for student in students:
        own = student.grades
        scores = {id: grade.score for id, grade in own.items() if grade.score is not None}
        status = {id: own[id].status if id in own else "missing" for id in maxima}
        final = {"ungraded", "unmarked"}.isdisjoint(status.values())
        possible = (maximum for id, maximum in maxima.items() if status[id] != "excused")
        spent = sum(grade.slip_days for grade in own.values())
        rows.append(
            [
                *(student.id, student.name, *(status | scores).values()),
                rounded(sum(scores.values(), Decimal(0))) if final else None,
                rounded(sum(possible, Decimal(0))),
                *((spent, allowance - spent) if allowance else ()),
            ]
        )
    return as_csv(rows)
