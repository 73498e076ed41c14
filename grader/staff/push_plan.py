"""Works out what `grader push` would change in Canvas, and what it must leave alone."""

import hashlib
import re
from collections import Counter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import Refused
from grader.lms.canvas import user_id
from grader.lms.canvas_objects import EXCUSED, CanvasSubmission, Entered
from grader.lms.handin import grouped
from grader.lms.upload import FinalGrade
from grader.result import rounded

type Reason = Literal["edited", "resubmitted", "group"]

_FEEDBACK_NAME = re.compile(r"feedback-[0-9a-f]{10}\.html")


class Posted(Struct, frozen=True):
    """What earlier pushes did for one student."""

    grades: tuple[Entered, ...] = ("",)  # any other in Canvas is someone's edit
    feedback: str = ""  # the name of the last page that is known to have arrived


class Change(Struct, frozen=True):
    """One student's grade, beside what Canvas has."""

    grade: FinalGrade  # with its score out of Canvas's points
    page: bytes
    there: CanvasSubmission
    posted: Posted
    skipped: Reason | None = None

    @property
    def before(self) -> Entered:
        return self.there.entered

    @property
    def after(self) -> Entered:
        return EXCUSED if self.grade.score is None else str(rounded(self.grade.score))

    @property
    def feedback_name(self) -> str:
        """A name that changes with the feedback, by which a later push knows its comment."""
        digest = hashlib.sha256(self.page + self.grade.comment.encode()).hexdigest()
        return f"feedback-{digest[:10]}.html" if self.page else ""

    @property
    def needs_score(self) -> bool:
        return self.before != self.after

    @property
    def needs_comment(self) -> bool:
        comments = self.there.submission_comments or []
        names = [name for one in comments for name in _FEEDBACK_NAME.findall(one.comment or "")]
        return self.feedback_name not in ("", self.posted.feedback, *names[-1:])

    @property
    def is_due(self) -> bool:
        """Whether something is to be sent."""
        return not self.skipped and (self.needs_score or self.needs_comment)


def matched(
    grades: list[FinalGrade], submissions: list[CanvasSubmission]
) -> dict[str, CanvasSubmission]:
    """Find each student in Canvas: by its own id, or else by their SIS id or login.

    A student who could be two users is left out, and so are two who could be one user.
    """
    by_number = {str(there.user_id): there for there in submissions}
    pairs = ((id, s) for s in submissions for key, id in s.ids.items() if key != "canvasid")
    by_alias = grouped(pairs, lambda pair: pair[0].casefold())

    def find(grade: FinalGrade) -> CanvasSubmission | None:
        if number := user_id(grade):
            return by_number.get(number)
        ids = [id for key, id in grade.ids.items() if key != "participant"] or [grade.id]
        found = {s.user_id: s for id in ids for _, s in by_alias.get(id.casefold(), ())}
        return found[min(found)] if len(found) == 1 else None

    found = {grade.id: there for grade in grades if (there := find(grade))}
    claims = Counter(there.user_id for there in found.values())
    return {id: there for id, there in found.items() if claims[there.user_id] == 1}


def reason_to_skip(change: Change, newer: bool, overwrite: bool) -> Reason | None:
    """Return why a grade must stay as it is. `newer` says that Canvas has newer work."""
    if newer:
        return "resubmitted"
    there = change.there
    ours = (*change.posted.grades, change.after)
    # Canvas's policy for missing work leaves a zero, which stays when the work comes late.
    automatic = there.grader_id is None and there.grade_matches_current_submission is False
    if overwrite or change.before in ours or (automatic and change.before == "0" and "" in ours):
        return None
    return "edited"


def for_whole_groups(changes: list[Change], submissions: list[CanvasSubmission]) -> list[Change]:
    """Allow for Canvas giving all of a group the grade that is posted for one member."""
    by_user = {change.there.user_id: change for change in changes}
    held: set[int] = set()
    for group, members in grouped(submissions, lambda s: s.group and s.group.id).items():
        own = [by_user[member.user_id] for member in members if member.user_id in by_user]
        if group and len({change.after for change in own}) > 1:
            scores = ", ".join(f"{change.grade.id}: {change.after}" for change in own)
            raise Refused(
                f"Canvas would give one grade to a whole group whose scores differ ({scores}). "
                "In the assignment's settings there, tick Assign grades to each student "
                "individually. Nothing was sent."
            )
        if group and (len(own) < len(members) or any(change.skipped for change in own)):
            held.update(member.user_id for member in members)
    return [
        replace(c, skipped=c.skipped or "group") if c.there.user_id in held else c for c in changes
    ]
