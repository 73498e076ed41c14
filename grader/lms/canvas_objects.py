"""What Canvas's API returns, with only the fields that are used here."""

from datetime import datetime, timedelta
from decimal import Decimal

from msgspec import Struct

from grader.lms.canvas import NOT_STUDENTS
from grader.result import rounded

type Entered = str  # what stands in Canvas's gradebook: a number, EXCUSED, or "" for nothing

EXCUSED = "excused"


class CanvasAssignment(Struct):
    name: str = ""
    points_possible: Decimal | None = None
    due_at: datetime | None = None
    group_category_id: int | None = None
    grade_group_students_individually: bool | None = None


class Attachment(Struct):
    display_name: str
    size: int
    url: str | None = None
    id: int | None = None


class User(Struct):
    name: str = ""
    sortable_name: str | None = None
    sis_user_id: str | None = None
    login_id: str | None = None


class Group(Struct):
    id: int | None = None
    name: str | None = None


class Comment(Struct):
    comment: str | None = None


class Version(Struct, kw_only=True):
    """One attempt."""

    attempt: int | None = None
    submitted_at: datetime | None = None
    attachments: list[Attachment] | None = None


class CanvasSubmission(Version, kw_only=True):
    """A student's place in the assignment, which exists before they hand anything in."""

    user_id: int
    user: User | None = None
    group: Group | None = None
    cached_due_date: datetime | None = None
    seconds_late: float | None = None
    submission_history: list[Version] | None = None
    submission_comments: list[Comment] | None = None
    score: Decimal | None = None
    points_deducted: Decimal | None = None  # from the score, by Canvas's late policy
    entered_score: Decimal | None = None
    excused: bool | None = None
    grader_id: int | None = None
    grade_matches_current_submission: bool | None = None

    @property
    def name(self) -> str:
        return self.user.name if self.user else ""

    @property
    def is_student(self) -> bool:
        """Whether it is not the test student that Canvas adds for the staff."""
        return not (self.user and self.user.sortable_name in NOT_STUDENTS)

    @property
    def ids(self) -> dict[str, str]:
        """The student's ids, under the headings of a roster."""
        user = self.user or User()
        ids = {"sisuserid": user.sis_user_id, "sisloginid": user.login_id}
        return {"canvasid": str(self.user_id)} | {key: id for key, id in ids.items() if id}

    @property
    def entered(self) -> Entered:
        """The grade before Canvas's late policy deducts from it."""
        if self.excused or self.score is None:
            return EXCUSED if self.excused else ""
        undeducted = self.score + (self.points_deducted or 0)
        return str(rounded(undeducted if self.entered_score is None else self.entered_score))

    @property
    def versions(self) -> list[Version]:
        """Each attempt once. The history also has an entry for each change of the grade."""
        entries = [self, *(self.submission_history or ())]
        made = {entry.attempt or 1: entry for entry in entries if entry.submitted_at}
        return [made[number] for number in sorted(made)]

    def due(self, usual: datetime | None) -> datetime | None:
        """Return the student's own due date, given the class's.

        Canvas sends `cached_due_date` but does not document it, so `seconds_late` stands in.
        """
        if self.cached_due_date or not (usual and self.submitted_at) or self.seconds_late is None:
            return self.cached_due_date or usual
        return max(usual, self.submitted_at - timedelta(seconds=self.seconds_late))
