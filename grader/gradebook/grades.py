"""A student's grade and a class's grades, as every output reads them."""

from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from typing import Literal, get_args

from msgspec import Struct

from grader.course import Assignment
from grader.errors import Refused
from grader.gradebook.adjustments import Adjustment
from grader.gradebook.attempts import Timing
from grader.gradebook.marks import Marked
from grader.gradebook.records import Attempt, Basis, Record
from grader.lms.directory import Directory
from grader.lms.handin import HandIn
from grader.lms.roster import Person
from grader.result import Note, rounded

Standing = Literal["ungraded", "missing", "unmarked", "graded", "excused"]  # most urgent first


class Grade(Struct):
    """`enrol` fills in what was handed in and found, and `settle` what follows from it."""

    id: str
    name: str
    person: Person | None = None
    group: str = ""
    own: list[HandIn] = []  # not those of the rest of the group
    attempts: list[Attempt] = []  # oldest first
    candidates: list[Attempt] = []  # those that may count, and so are judged
    history: list[Record] = []
    results: dict[str, Record] = {}  # those that are up to date, by submission
    adjustments: list[Adjustment] = []
    notes: list[Note] = []

    attempt: Attempt | None = None  # the one that counts
    record: Record | None = None
    marked: Marked = Marked()
    status: Standing = "missing"
    timing: Timing = Timing()
    due: datetime | None = None
    days_late: int = 0
    slip_days: int = 0  # spent on this assignment
    slip_days_left: int | None = None
    penalty: Decimal = Decimal(0)
    adjustment: Decimal = Decimal(0)
    score: Decimal | None = None

    @property
    def raw(self) -> Decimal | None:
        """The points of the tests and the marks."""
        return rounded(self.record.result.score + self.marked.points) if self.record else None

    @property
    def basis(self) -> Basis:
        """What a TA who adjusts this grade has before them."""
        tests = str(self.record.result.score) if self.record else ""
        return str(self.attempt.number) if self.attempt else "", tests

    @property
    def submission(self) -> str:
        """The hash of the submission that counts, if it could be read."""
        return self.attempt.work.submission if self.attempt else ""

    @property
    def file(self) -> str:
        return self.attempt.work.file if self.attempt else ""

    @property
    def submitted(self) -> datetime | None:
        return self.timing.time if self.days_late or not self.timing.inherited else None

    @property
    def handin(self) -> HandIn | None:
        """Their own latest hand-in through an LMS."""
        return next((h for h in reversed(self.own) if h.layout != "plain"), None)

    @property
    def unjudged(self) -> list[Attempt]:
        """The candidates that could be read and have no result yet."""
        return [a for a in self.candidates if a.work.submission not in ("", *self.results)]

    @property
    def unread(self) -> bool:
        """Whether a hand-in was stored that `grade` has not looked at, as after a `pull`."""
        return not all(attempt.work.version for attempt in self.attempts)

    @property
    def flagged(self) -> bool:
        """Whether it needs attention."""
        return any(note.warning for note in self.notes)

    def adjusted(self, kind: str) -> Adjustment | None:
        """Return their adjustment of a kind that a student can have only once."""
        rows = [row for row in self.adjustments if row.kind == kind]
        if rows[1:]:
            raise Refused(
                f"{rows[1].place}: {self.id} has another {kind} row at {rows[0].place}. Keep one."
            )
        return rows[0] if rows else None

    def flag(self, text: str) -> None:
        self.notes.append(Note(text, warning=True))

    def __str__(self) -> str:
        return f"{self.id} ({self.name})" if self.name else self.id


class Grades(Struct, frozen=True):
    assignment: Assignment
    rows: list[Grade]  # in the order of their ids
    by_id: dict[str, Grade]
    directory: Directory
    notices: list[str]  # about the class as a whole
    unmatched: list[str]  # about adjustments that name nobody

    @property
    def max_score(self) -> Decimal:
        return self.assignment.max_score

    def find(self, alias: str) -> Grade | None:
        """Return the grade of the one student who has this among their ids."""
        return self.by_id.get(self.directory.find(alias) or alias)

    def attention(self) -> list[tuple[str, list[Grade]]]:
        """Return each warning with those it concerns, the most urgent first."""
        groups = defaultdict(list)
        for grade in self.rows:
            for text in dict.fromkeys(note.text for note in grade.notes if note.warning):
                groups[text].append(grade)
        urgency = get_args(Standing).index
        ranked = sorted(groups.items(), key=lambda item: min(urgency(g.status) for g in item[1]))
        return [(text, []) for text in self.unmatched] + ranked + [(t, []) for t in self.notices]
