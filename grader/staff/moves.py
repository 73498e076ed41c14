"""Finds the scores that have moved since the last run, and why."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

from grader.gradebook.grades import Grade, Grades
from grader.gradebook.records import Record
from grader.gradebook.store import Gradebook

Reason = Literal[
    "no_result",
    "submission",
    "tests",
    "versions",
    "devices",
    "judged_again",
    "penalty",
    "marks",
    "adjustments",
]


class Move(Struct, frozen=True):
    assignment: str
    grade: Grade
    before: str  # a score, or a status without one
    after: str
    reasons: list[Reason]
    exercises: dict[str, tuple[Decimal, Decimal]]  # those that moved, before and after


class _Reported(Struct, frozen=True, array_like=True):
    """A grade as the last finished run reported it."""

    score: str
    result: int  # its number, or 0
    penalty: str
    marks: str = "0"


def take_moves(book: Gradebook, grades: Grades) -> list[Move]:
    """Return the moves since the last call. A first score after marking is not one."""
    before = book.fact("reported", dict[str, _Reported])
    now = {grade.id: _reported(grade) for grade in grades.rows}
    book.remember("reported", now)
    moves = []
    for grade in grades.rows:
        new = now[grade.id]
        old = before.get(grade.id, new)
        if old.score != new.score and (old.score, grade.status) != ("unmarked", "graded"):
            earlier = next((r for r in grade.history if r.number == old.result), None)
            reasons = _reasons(old, new, earlier, grade.record)
            exercises = _exercises(earlier, grade.record) if earlier and grade.record else {}
            moves.append(
                Move(grades.assignment.id, grade, old.score, new.score, reasons, exercises)
            )
    return moves


def _reported(grade: Grade) -> _Reported:
    score = grade.status if grade.score is None else str(grade.score)
    number = grade.record.number if grade.record else 0
    return _Reported(score, number, str(grade.penalty), str(grade.marked.points))


def _reasons(
    old: _Reported, new: _Reported, earlier: Record | None, record: Record | None
) -> list[Reason]:
    if old.result != new.result and not (earlier and record):
        return ["submission" if record else "no_result"]
    changes: dict[Reason, bool] = {}
    if earlier and record:
        changes = {
            "submission": earlier.submission != record.submission,
            "tests": earlier.suite != record.suite,
            "versions": earlier.versions != record.versions,
            "devices": earlier.result.devices != record.result.devices,
        }
        rescored = earlier.result.score != record.result.score
        changes["judged_again"] = rescored and not any(changes.values())
    changes |= {"penalty": old.penalty != new.penalty, "marks": old.marks != new.marks}
    return [reason for reason, changed in changes.items() if changed] or ["adjustments"]


def _exercises(earlier: Record, record: Record) -> dict[str, tuple[Decimal, Decimal]]:
    before = {exercise.name: exercise.score for exercise in earlier.result.exercises}
    pairs = {e.name: (before.get(e.name, Decimal(0)), e.score) for e in record.result.exercises}
    return {name: (old, new) for name, (old, new) in pairs.items() if old != new}
