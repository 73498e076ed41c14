"""`grader push`: posts scores and feedback to Canvas.

The scores go first, in a job, so that they arrive moments after they were compared with Canvas's.
Comments go one by one: a job can outlive the command, and a second push would then double them.
What is still to send is worked out from Canvas itself, so a push can be repeated at any time.
"""

import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import batched
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.course import Assignment
from grader.errors import GraderFault, Refused
from grader.gradebook.grades import Grade, Grades
from grader.gradebook.store import Gradebook
from grader.lms.canvas_api import Canvas, Rejected
from grader.lms.canvas_http import PAUSES, Unavailable
from grader.lms.canvas_objects import CanvasAssignment, CanvasSubmission
from grader.lms.upload import FinalGrade, scaled
from grader.reports import html
from grader.staff.export import final_grades, to_upload
from grader.staff.progress import Progress, Waiting, no_progress, wait_silently
from grader.staff.pull import pulled_attempts
from grader.staff.push_plan import Change, Posted, for_whole_groups, matched, reason_to_skip

_MOST_FAILURES = 5  # in a row, before Canvas is given a rest
_JOB_SIZE = 500  # scores; a server takes only so many fields in one request
_CHANGED = "It changed in Canvas meanwhile."


class Plan(Struct, frozen=True):
    title: str  # of the assignment in Canvas
    changes: list[Change]
    unknown: list[FinalGrade]  # no one user in Canvas fits them
    left_out: list[Grade]  # they have no final grade
    flagged: int  # grades to send that need attention
    notices: list[str]


class Pushed(Struct, frozen=True):
    sent: int
    failed: dict[str, str]  # the cause, by student
    job_pending: bool  # Canvas has not finished one, and may still write its scores


def push(
    assignment: Assignment,
    out: Path,
    confirm: Callable[[Plan], bool],
    *,
    zero_missing: bool = False,
    overwrite: Collection[str] = (),
    waiting: Waiting = wait_silently,
    progress: Progress = no_progress,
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
    """One run of `push`, while it holds the gradebook."""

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
        self._job_key = f"{canvas.path}/job"
        _check_late_policies(canvas, grades, self._settings)
        final, self._left_out = to_upload(grades, zero_missing)
        self._points = grades.assignment.canvas.points or self._settings.points_possible
        self._final = [
            replace(one, score=one.score and scaled(one.score, grades.max_score, self._points))
            for one in final
        ]
        self._pages = {grade.id: page for grade, page in html.feedback_pages(grades)}

    def plan(self) -> Plan:
        self._wait_for_job()  # of a push that was interrupted
        changes = self._changes()
        found = {change.grade.id for change in changes}
        unknown = [grade for grade in self._final if grade.id not in found]
        flagged = sum(self._grades.by_id[c.grade.id].flagged for c in changes if c.is_due)
        maximum, possible = self._grades.max_score, self._settings.points_possible
        notices = []
        if self._points and self._points != maximum:
            notices.append(f"Scores out of {maximum} are scaled to {self._points.normalize():f}.")
        if possible and self._points != possible:
            notices.append(f"The assignment has {possible.normalize():f} points in Canvas.")
        if not self._pulled:
            notices.append("The work was not pulled, so newer work in Canvas cannot be noticed.")
        return Plan(self._settings.name, changes, unknown, self._left_out, flagged, notices)

    def _changes(self) -> list[Change]:
        """Compare the grades with what Canvas has now."""
        submissions = self._canvas.submissions("submission_comments")
        found = matched(self._final, submissions)
        newer = self._with_newer_work(found)
        changes = []
        for grade in self._final:
            if there := found.get(grade.id):
                posted = self._book.fact(self._key(there), Posted)
                change = Change(grade, self._pages.get(grade.id, b""), there, posted)
                reason = reason_to_skip(change, grade.id in newer, grade.id in self._overwrite)
                changes.append(replace(change, skipped=reason))
        settings = self._settings
        if settings.group_category_id and not settings.grade_group_students_individually:
            return for_whole_groups(changes, submissions)
        return changes

    def _with_newer_work(self, found: dict[str, CanvasSubmission]) -> set[str]:
        """Return the students who, or whose partners, handed in work that is not here yet."""
        grades = self._grades.by_id
        newer = {
            id
            for id, there in found.items()
            if self._pulled or not grades[id].attempts
            if (there.attempt or 0) > self._pulled.get(there.user_id, 0)
        }
        groups = {grades[id].group for id in newer} - {""}
        return newer | {id for id in found if grades[id].group in groups}

    def carry_out(self, changes: list[Change], progress: Progress) -> Pushed:
        """Send what is due. After a job or a failure, ask Canvas what arrived before going on."""
        planned = {change.grade.id for change in changes if change.is_due}
        if scores := [c for c in changes if c.is_due and c.needs_score]:
            self._note_intent(changes)
            with suppress(Rejected, Unavailable):  # what is missing goes with the comments
                self._post_in_jobs(scores)
            changes = self._changes()
        rejected: dict[str, str] = {}
        pauses = iter(PAUSES)
        while True:
            self._note_intent(changes)
            due = [c for c in changes if c.is_due and c.grade.id not in rejected]
            if not (unsure := self._send_all(progress(due, len(due), "Pushing"), rejected)):
                break
            if (pause := next(pauses, None)) is None:
                raise unsure
            time.sleep(pause)
            changes = self._changes()
            if sum(change.is_due for change in changes) < len(due):
                pauses = iter(PAUSES)  # go on for as long as something arrives
        dropped = planned - {change.grade.id for change in changes if not change.skipped}
        failed = rejected | dict.fromkeys(sorted(dropped), _CHANGED)
        pending = bool(self._book.fact(self._job_key, int))
        return Pushed(len(planned - failed.keys()), failed, pending)

    def _post_in_jobs(self, changes: list[Change]) -> None:
        """Post the scores, and stop at a job that does not end."""
        for batch in batched(changes, _JOB_SIZE, strict=False):
            job = self._canvas.start_job({c.there.user_id: c.after for c in batch})
            self._book.remember(self._job_key, job)
            if not self._wait_for_job():
                return

    def _wait_for_job(self) -> bool:
        """Return whether the last job has ended, so that it cannot undo what is sent next."""
        if (job := self._book.fact(self._job_key, int)) and not self._canvas.wait_for(job):
            return False
        self._book.remember(self._job_key, 0)
        return True

    def _note_intent(self, changes: list[Change]) -> None:
        """Record each grade before it is sent, or it would pass for an edit after a crash."""
        with self._book.transaction():
            for change in changes:
                if not change.skipped:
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
        """Send one student's comment, and their score if no job has posted it."""
        user, name = change.there.user_id, change.feedback_name
        comment: dict[str, object] = {}
        if change.needs_comment:
            text = f"{change.grade.comment}\n\nYour feedback is attached as {name}.".lstrip()
            file = self._canvas.attach(user, name, change.page)
            comment = {"text_comment": text, "file_ids": [file]}
            comment |= {"attempt": change.there.attempt} if change.there.attempt else {}
        grade = change.after if change.needs_score else ""
        if grade and self._was_edited(change):
            raise Rejected(_CHANGED)
        self._canvas.update(user, grade, comment)
        self._book.remember(self._key(change.there), Posted((change.after,), name))

    def _was_edited(self, change: Change) -> bool:
        """Look at one grade again, since minutes may have passed since the class was listed."""
        with suppress(Rejected):
            now = self._canvas.submission(change.there.user_id).entered
            return now not in (change.before, change.after)
        return False

    def _key(self, there: CanvasSubmission) -> str:
        """Return the key under which the gradebook remembers what was posted for a user."""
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
