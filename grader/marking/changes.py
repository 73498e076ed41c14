"""The changes that a person makes in the app. Each is checked, and none overwrites one unseen."""

import secrets
from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.errors import Refused
from grader.gradebook import marks_log
from grader.gradebook.marks import ADJUSTMENT
from grader.gradebook.marks_log import CLASS, Comment, Given, Item, Mark, RubricEdit, ScoreChange
from grader.marking.desk import Desk
from grader.reports.text import counted
from grader.result import Location, rounded

MAX_COMMENT = 20_000
Text = Annotated[str, Meta(max_length=MAX_COMMENT)]


class Conflict(Refused):
    """Someone else got there first. The change can be sent again with `seen` set to `number`."""

    def __init__(self, message: str, number: int) -> None:
        super().__init__(message)
        self.number = number


class Change(Struct, frozen=True, kw_only=True, tag=True):
    author: Annotated[str, Meta(pattern=r"\S", max_length=100)]
    seen: int  # the number of the last entry that the author's page knew of

    def apply(self, desk: Desk) -> None:
        raise NotImplementedError

    def _write(self, desk: Desk, subject: str, values: dict[str, Given | None]) -> None:
        for student, value in values.items():
            entry = desk.marks.latest(student, subject)
            if entry and entry.number > self.seen:
                raise Conflict(
                    f"While you had this open, {entry.author} {_describe(entry.value)}",
                    desk.marks.number,
                )
            marks_log.add(desk.book.db, student, subject, self.author.strip(), value)


class SetMark(Change, frozen=True):
    question: str
    students: list[str]
    answer: str  # the fingerprint of the one on the page
    points: Decimal | None  # beyond those of the ticks; None takes the mark back
    ticks: list[str] = []
    comment: Text = ""

    def apply(self, desk: Desk) -> None:
        maximum, rubric = desk.question(self.question).points, desk.marks.rubrics[self.question]
        if not rubric.keys() >= set(self.ticks):
            raise Refused("A ticked item is no longer in the rubric.")
        ticks = tuple(item for item in rubric.values() if item.key in self.ticks)
        if self.points is not None:
            check_mark(sum((item.points for item in ticks), _checked(self.points)), maximum)
        comment = self.comment.strip()
        values: dict[str, Given | None] = {}
        for grade in map(desk.student, self.students):
            if desk.answer(grade, self.question).fingerprint != self.answer:
                raise Refused("A new hand-in has replaced this answer while you had it open.")
            mark = Mark(self.points, ticks, comment, grade.submission, self.answer)
            values[grade.id] = None if self.points is None and not comment else mark
        self._write(desk, self.question, values)


class SetItem(Change, frozen=True):
    """Adds or edits a rubric item. An empty text removes one that was added in the app."""

    question: str
    text: Text
    points: Decimal
    key: str = ""

    def apply(self, desk: Desk) -> None:
        question, text = desk.question(self.question), " ".join(self.text.split())
        if abs(_checked(self.points)) > question.points:
            raise Refused(f"An item cannot be worth more than the question's {question.points}.")
        stated = next((item.points for item in question.rubric if item.text == self.key), None)
        if not text and (stated is not None or self._is_given(desk)):
            raise Refused("An item that is in assignment.toml, or that someone has, needs a text.")
        item = Item(self.key or secrets.token_hex(8), text, self.points)
        edit = RubricEdit(self.question, item, stated) if text else None
        self._write(desk, f"{self.question}: {item.key}", {CLASS: edit})

    def _is_given(self, desk: Desk) -> bool:
        entries = (entry for id in desk.rows for entry in desk.marks.entries(id, Mark))
        return any(item.key == self.key for entry in entries for item in entry.value.ticks)


class SetComment(Change, frozen=True):
    """Adds or edits a comment. An empty text removes it."""

    student: str
    text: Text
    about: str = ""
    line: Location | None = None
    mistake: str = ""  # if it is for everyone who fails `about` for this reason
    subject: str = ""  # of the comment to edit

    def apply(self, desk: Desk) -> None:
        grade, text = desk.student(self.student), self.text.strip()
        if self.about:
            desk.assignment.exercise(self.about)
        on_the_work = bool(self.about or self.line)
        readers = [g.id for g in desk.partners(grade)] if on_the_work else [grade.id]
        work = grade.submission if on_the_work and not self.mistake else ""
        comment = Comment(text, self.about, self.line, self.mistake, work) if text else None
        values: dict[str, Given | None] = dict.fromkeys(
            [CLASS] if self.mistake else readers, comment
        )
        self._write(desk, self.subject or new_comment_subject(), values)


class SetAdjustment(Change, frozen=True):
    student: str
    kind: Literal["points", "score"]
    points: Decimal | None  # None removes the adjustment
    reason: Text = ""

    def apply(self, desk: Desk) -> None:
        desk.grades()
        grade, change = desk.student(self.student), None
        if self.points is not None:
            if not self.reason.strip():
                raise Refused("An adjustment needs a reason.")
            if self.kind == "score":
                check_mark(_checked(self.points), desk.assignment.max_score)
            change = ScoreChange(self.kind, _checked(self.points), self.reason.strip(), grade.basis)
        self._write(desk, ADJUSTMENT, {grade.id: change})


type AnyChange = SetMark | SetItem | SetComment | SetAdjustment


def save(desk: Desk, change: AnyChange) -> None:
    """Store all of a change or, if it is refused, none of it."""
    with desk.book.transaction():
        desk.catch_up()
        change.apply(desk)
    desk.catch_up()


def new_comment_subject() -> str:
    return f"comment {secrets.token_hex(8)}"


def check_mark(points: Decimal, maximum: Decimal) -> None:
    if points > maximum:
        raise Refused(f"{rounded(points)} is above the maximum of {rounded(maximum)}.")
    if points < 0:
        raise Refused(f"{rounded(points)} is below 0.")


def describe_mark(points: Decimal | None, comment: str, ticks: Iterable[Item] = ()) -> str:
    """Return a mark in words, such as: 3 points, with the comment 'Good.'"""
    total = None if points is None else rounded(sum((item.points for item in ticks), points))
    words = "no points yet" if total is None else counted(total, "point")
    return f"{words}, with the comment {comment[:200]!r}" if comment else words


def _checked(points: Decimal) -> Decimal:
    if not (points.is_finite() and points.copy_abs() < 10**6) or points * 100 % 1:
        raise Refused("Points are a number below a million, with at most two decimals.")
    return rounded(points)


def _describe(value: Given | None) -> str:
    match value:
        case Mark():
            return f"gave it {describe_mark(value.points, value.comment, value.ticks)}."
        case Comment():
            return f"changed the comment to {value.text[:200]!r}."
        case ScoreChange():
            return f"made an adjustment: {value.kind} {value.points}, for {value.reason[:200]!r}."
        case RubricEdit(item=item):
            return f"changed the item to {item.text!r}, worth {item.points}."
        case None:
            return "removed it."
