"""`grader push`: posts scores and feedback to Canvas.

Each student is one synchronous request, so the grade and its comment arrive together or not at
all. What is still to send is worked out from Canvas itself, so a push can be repeated at any time.
"""

import time
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.course import Assignment
from grader.errors import GraderFault, Refused
from grader.gradebook.grades import Grade, Grades
from grader.gradebook.store import Gradebook
from grader.lms.canvas_api import Canvas, CanvasAssignment, CanvasSubmission, Rejected
from grader.lms.canvas_http import PAUSES, Unavailable
from grader.lms.upload import scaled
from grader.reports import html
from grader.staff.export import final_grades, to_upload
from grader.staff.outputs import Waiting, unheard
from grader.staff.pull import pulled_attempts
from grader.staff.push_plan import (
    EXCUSED,
    Change,
    Posted,
    for_whole_groups,
    matched,
    reason_to_skip,
)

type Progress = Callable[[Iterable[Change], int], Iterable[Change]]

_MOST_FAILURES = 5  # in a row, before Canvas is given a rest


class Plan(Struct, frozen=True):
    title: str  # of the assignment in Canvas
    changes: list[Change]
    left_out: list[Grade]  # they have no final grade
    flagged: int  # grades to send that need attention
    notices: list[str]


class Pushed(Struct, frozen=True):
    sent: int
    failed: dict[str, str]  # the cause, by student


def push(
    assignment: Assignment,
    out: Path,
    confirm: Callable[[Plan], bool],
    *,
    zero_missing: bool = False,
    overwrite: Collection[str] = (),
    waiting: Waiting = unheard,
    progress: Progress = lambda items, _: items,
) -> Pushed | None:
    """Show the plan to `confirm`, and carry it out if that agrees."""
    canvas = Canvas(assignment)
    with final_grades(assignment, out, waiting) as (book, grades):
        run = _Push(canvas, book, grades, zero_missing, overwrite)
        plan = run.plan()
        if not confirm(plan):
            return None
        try:
            return run.carry_out(plan.changes, progress)
        except GraderFault as error:
            raise GraderFault(f"{error} Run the command again to send the rest.") from None


class _Push:
    def __init__(
        self,
        canvas: Canvas,
        book: Gradebook,
        grades: Grades,
        zero_missing: bool,
        overwrite: Collection[str],
    ) -> None:
        self._canvas, self._book, self._grades = canvas, book, grades
        self._overwrite = {_student(grades, alias) for alias in overwrite}
        self._settings = canvas.assignment()
        self._pulled = pulled_attempts(book, canvas)
        _check_late_policies(canvas, grades, self._settings)
        final, self._left_out = to_upload(grades, zero_missing)
        self._points = grades.assignment.canvas.points or self._settings.points_possible
        pages = {grade.id: page for grade, page in html.feedback_pages(grades)}
        self._wanted = [
            Change(
                replace(one, score=one.score and scaled(one.score, grades.max_score, self._points)),
                pages.get(one.id, b""),
            )
            for one in final
        ]

    def plan(self) -> Plan:
        changes = self._changes()
        due = [self._grades.by_id[change.grade.id] for change in changes if change.is_due]
        flagged = sum(any(note.warning for note in grade.notes) for grade in due)
        maximum, possible = self._grades.max_score, self._settings.points_possible
        notices = []
        if self._points and self._points != maximum:
            notices.append(f"Scores out of {maximum} are scaled to {self._points.normalize():f}.")
        if possible and self._points != possible:
            notices.append(f"The assignment has {possible.normalize():f} points in Canvas.")
        if not self._pulled:
            notices.append("The work was not pulled, so newer work in Canvas cannot be noticed.")
        return Plan(self._settings.name, changes, self._left_out, flagged, notices)

    def _changes(self) -> list[Change]:
        submissions = self._canvas.submissions("submission_comments")
        changes = list(matched(self._wanted, submissions))
        newer = self._with_newer_work(changes)
        for n, change in enumerate(changes):
            if change.there:
                change = replace(change, posted=self._book.fact(self._key(change.there), Posted))
                overwrite = change.grade.id in self._overwrite
                changes[n] = replace(change, skipped=reason_to_skip(change, newer, overwrite))
        settings = self._settings
        if settings.group_category_id and not settings.grade_group_students_individually:
            return for_whole_groups(changes, submissions)
        return changes

    def _with_newer_work(self, changes: list[Change]) -> set[int]:
        """Return the users who, or whose partners, handed in work that has not been seen here."""
        known = [(self._grades.by_id[c.grade.id], c.there) for c in changes if c.there]
        newer = {
            there.user_id
            for grade, there in known
            if self._pulled or not grade.attempts
            if (there.attempt or 0) > self._pulled.get(there.user_id, 0)
        }
        groups = {grade.group for grade, there in known if there.user_id in newer} - {""}
        return newer | {there.user_id for grade, there in known if grade.group in groups}

    def carry_out(self, changes: list[Change], progress: Progress) -> Pushed:
        """Send what is due. After a failure, ask Canvas what arrived before sending it again."""
        planned = {change.grade.id for change in changes if change.is_due}
        rejected: dict[str, str] = {}
        for pause in (*PAUSES, None):
            self._note_intent(changes)
            due = [c for c in changes if c.is_due and c.grade.id not in rejected]
            unsure = self._send_all(progress(due, len(due)), rejected)
            if not unsure:
                break
            if pause is None:
                raise unsure
            time.sleep(pause)
            changes = self._changes()
        since = {c.grade.id: "It changed in Canvas meanwhile." for c in changes if c.skipped}
        failed = rejected | {id: cause for id, cause in since.items() if id in planned}
        return Pushed(len(planned - failed.keys()), failed)

    def _note_intent(self, changes: list[Change]) -> None:
        """Record each grade before it is sent, or it would pass for an edit after a crash."""
        with self._book.transaction():
            for change in changes:
                if change.there and not change.skipped:
                    posted = Posted((change.before, change.after), change.posted.feedback)
                    self._book.remember(self._key(change.there), posted)

    def _send_all(self, changes: Iterable[Change], rejected: dict[str, str]) -> Unavailable | None:
        """Send each change once. Return a failure that leaves it unknown what arrived."""
        unsure, in_a_row = None, 0
        for change in changes:
            try:
                self._send(change)
                in_a_row = 0
            except Rejected as error:
                rejected[change.grade.id] = str(error)
            except Unavailable as error:
                unsure, in_a_row = error, in_a_row + 1
                if in_a_row == _MOST_FAILURES:
                    break
        return unsure

    def _send(self, change: Change) -> None:
        assert change.there
        user, name = change.there.user_id, change.feedback_name
        grade: dict[str, object] = {}
        comment: dict[str, object] = {}
        if change.before != change.after:
            grade = {"excuse": True} if change.after == EXCUSED else {"posted_grade": change.after}
        if change.needs_comment:
            text = f"{change.grade.comment}\n\nYour feedback is attached as {name}.".lstrip()
            file = self._canvas.attach(user, name, change.page)
            comment = {"text_comment": text, "file_ids": [file]}
            comment |= {"attempt": change.there.attempt} if change.there.attempt else {}
        self._canvas.update(user, grade, comment)
        self._book.remember(self._key(change.there), Posted((change.after,), name))

    def _key(self, there: CanvasSubmission) -> str:
        return f"{self._canvas.path}/submissions/{there.user_id}"


def _student(grades: Grades, alias: str) -> str:
    if not (grade := grades.find(alias)):
        raise Refused(f"--overwrite: no one student has the id {alias!r}.")
    return grade.id


def _check_late_policies(canvas: Canvas, grades: Grades, settings: CanvasAssignment) -> None:
    dated = settings.due_at or any(grade.due for grade in grades.rows)
    if dated and grades.assignment.late.penalises and canvas.deducts_for_lateness():
        raise Refused(
            "Both Canvas's late policy and the one under [late] would deduct from late work. "
            "Turn one off: Canvas's is in the settings of its gradebook. Nothing was sent."
        )
