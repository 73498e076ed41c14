"""What goes back to an LMS."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction

from msgspec import Struct

from grader.lms.handin import HandIn, Layout
from grader.result import rounded

USERNAMES = ("username", "login", "loginid", "sisloginid", "netid")  # headings of a roster


class FinalGrade(Struct, frozen=True):
    id: str
    name: str
    score: Decimal | None  # None is excused
    ids: dict[str, str] = {}  # from the roster, by heading
    handin: HandIn | None = None  # the student's own, never that of another member of their group
    comment: str = ""

    def came_from(self, layout: Layout) -> HandIn | None:
        """Return the student's hand-in if it is from that kind of download."""
        return self.handin if self.handin and self.handin.layout == layout else None

    def id_under(self, headings: Iterable[str]) -> str:
        """Return the student's id under the first of these headings of the roster that has one."""
        return next((self.ids[heading] for heading in headings if heading in self.ids), "")

    def __str__(self) -> str:
        return f"{self.id} ({self.name})" if self.name else self.id


class Sheet(Struct, frozen=True):
    """The rows of a CSV file to upload, and what the TA should know first."""

    rows: list[Sequence[object]]
    notices: list[str]


def scaled(score: Decimal, maximum: Decimal, target: Decimal | None) -> Decimal:
    """Return a score out of `maximum` as one out of `target`."""
    if not (maximum and target):
        return score
    return rounded(Fraction(score) * Fraction(target) / Fraction(maximum))


def about_comments(grades: Iterable[FinalGrade], advice: str) -> list[str]:
    """Return a notice if there are comments, for a sheet that has no place for them."""
    lost = any(grade.comment for grade in grades)
    return [f"This sheet has no place for comments. {advice}"] if lost else []
