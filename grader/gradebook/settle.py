"""The arithmetic of one grade: the attempt that counts, its lateness, and the score."""

from datetime import datetime
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from grader.course import Assignment
from grader.errors import Refused
from grader.gradebook.adjustments import Adjustment
from grader.gradebook.attempts import Timing, rivals, timings
from grader.gradebook.grades import Grade
from grader.gradebook.marks import Marks
from grader.gradebook.records import Attempt
from grader.result import rounded


class _Option(Struct, frozen=True):
    """What an attempt would cost if it counted."""

    attempt: Attempt
    timing: Timing
    days_late: int
    slip_days: int


def choose_attempt(grade: Grade, assignment: Assignment, slip_days_spent: int = 0) -> None:
    """Fill in the attempt that counts and its lateness, given the slip days spent before."""
    available = max(assignment.late.slip_days - slip_days_spent, 0)
    grade.due = _due(grade, assignment)
    if grade.candidates:
        option = _best(grade, assignment, _options(grade, assignment, available))
        grade.attempt, grade.timing = option.attempt, option.timing
        grade.days_late = option.days_late
        grade.slip_days = 0 if grade.adjusted("excused") else option.slip_days
        if not (grade.unread or grade.unjudged or contested(grade, assignment)):
            grade.record = grade.results.get(grade.submission)
    if assignment.late.slip_days:
        grade.slip_days_left = available - grade.slip_days


def add_up(grade: Grade, assignment: Assignment, marks: Marks) -> None:
    """Fill in the status and the score of a grade whose attempt is chosen."""
    grade.marked = marks.of(
        grade.id, grade.submission, grade.record.result if grade.record else None
    )
    _take_adjustment_from_app(grade)
    earned = Decimal(0)
    if (raw := grade.raw) is not None:
        grade.penalty = min(_lost(assignment, grade.days_late - grade.slip_days), raw)
        earned = raw - grade.penalty
    final = grade.adjusted("score")
    if grade.adjusted("excused"):
        grade.status = "excused"
    elif not (final or grade.record):
        grade.status = "ungraded" if grade.attempt else "missing"
    elif grade.marked.unmarked and not final:
        grade.status = "unmarked"
    else:
        added = sum(row.points for row in grade.adjustments if row.kind == "points")
        grade.status = "graded"
        grade.score = rounded(max(final.points if final else earned + added, Decimal(0)))
        grade.adjustment = rounded(grade.score - earned)


def contested(grade: Grade, assignment: Assignment) -> list[Attempt]:
    """Return the hand-ins between which only a guess could choose."""
    if not grade.attempts[1:] or grade.adjusted("attempt") or assignment.late.counts == "best":
        return []
    others = rivals(grade.attempts, assignment.late.zone_of(assignment.due))
    return [*others, grade.attempts[-1]] if others else []


def _take_adjustment_from_app(grade: Grade) -> None:
    if not (entry := grade.marked.adjustment):
        return
    change = entry.value
    if change.kind == "score" and (row := grade.adjusted("score")):
        grade.flag(f"The score set in grader mark does not count: {row.place} sets one too.")
        return
    reason = f"{change.reason} ({entry.author})"
    row = Adjustment(grade.id, change.kind, str(change.points), reason, "grader mark")
    grade.adjustments.append(replace(row, points=change.points, basis=change.basis))


def _due(grade: Grade, assignment: Assignment) -> datetime | None:
    """Return the latest of the class's due date, the student's in the LMS, and an extension."""
    personal = next((handin.due for handin in reversed(grade.own) if handin.due), None)
    dates = [assignment.due, personal]
    usual = assignment.due or personal
    if row := grade.adjusted("extension"):
        dates.append(row.time or (usual and usual + row.length))
    if (row := row or grade.adjusted("submitted")) and grade.attempts and not usual:
        raise Refused(f"{row.place}: assignment.toml sets no due date. Add one.")
    return max(filter(None, dates), default=None)


def _options(grade: Grade, assignment: Assignment, slip_days: int) -> list[_Option]:
    policy, stated = assignment.late, grade.adjusted("submitted")
    by_version = timings(grade.attempts, policy.zone_of(assignment.due))
    if stated:
        meant = grade.candidates[0] if len(grade.candidates) == 1 else grade.attempts[-1]
        by_version[meant.work.version] = Timing(stated.time)
    options = []
    for attempt in grade.candidates:
        timing = by_version[attempt.work.version]
        days = policy.days_late(grade.due, timing.time) if grade.due and timing.time else 0
        options.append(_Option(attempt, timing, days, min(days, slip_days)))
    return options


def _lost(assignment: Assignment, days: int) -> Decimal:
    percent = assignment.late.percent(days)
    return rounded(assignment.max_score * percent / 100) if percent else Decimal(0)


def _best(grade: Grade, assignment: Assignment, options: list[_Option]) -> _Option:
    """Return the best after its penalty; of equals, the latest that spends fewest slip days."""
    if grade.unjudged or not options[1:]:
        return options[-1]
    # The marks are left out, so that marking does not change which attempt is being marked.
    floor = assignment.exercise_points - assignment.max_score

    def merit(option: _Option) -> tuple[Decimal, int]:
        tests = grade.results[option.attempt.work.submission].result.score
        lost = _lost(assignment, option.days_late - option.slip_days)
        return max(tests - lost, floor), -option.slip_days

    return max(reversed(options), key=merit)
