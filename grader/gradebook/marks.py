"""Works out what the marks, comments and adjustments given by hand come to for each student."""

import hashlib
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import cast

from msgspec import Struct

from grader.course import Assignment, written
from grader.gradebook import marks_log
from grader.gradebook.marks_log import (
    CLASS,
    Comment,
    Entry,
    Given,
    Item,
    Mark,
    RubricEdit,
    ScoreChange,
)
from grader.result import Result, rounded
from grader.submission import Submission

ADJUSTMENT = "the adjustment"  # a subject, of which a student has one


class Answer(Struct, frozen=True):
    """What a person has before them when they mark a question."""

    text: str = ""
    stray: str = ""  # where the text is empty: the Markdown under no question's heading

    @property
    def fingerprint(self) -> str:
        """A hash that is the same for identical answers, however their lines are wrapped."""
        words = repr((self.text.split(), self.stray.split()))
        return hashlib.sha256(words.encode()).hexdigest()[:20]


class QuestionMark(Struct, frozen=True):
    entry: Entry[Mark]
    points: Decimal | None  # None while it has only a comment
    maximum: Decimal
    ticks: tuple[Item, ...]  # as the rubric reads now
    changed: bool = False  # the answer is no longer the one that was marked
    capped: bool = False  # a later change to the rubric took its sum out of range


class Marked(Struct, frozen=True):
    """All that people gave one student."""

    marks: dict[str, QuestionMark] = {}
    unmarked: tuple[str, ...] = ()  # questions; a blank answer too waits for a person
    comments: tuple[Entry[Comment], ...] = ()
    adjustment: Entry[ScoreChange] | None = None
    flags: tuple[str, ...] = ()  # for Needs attention

    @property
    def points(self) -> Decimal:
        """The sum of the marks given so far."""
        return rounded(sum((m.points for m in self.marks.values() if m.points), Decimal()))

    def points_for(self, question: str) -> Decimal | None:
        return self.marks[question].points if question in self.marks else None


def mistakes(result: Result) -> dict[str, str]:
    """Return the most telling reason for which each attempted exercise failed."""
    return {
        exercise.name: failure.reason
        for exercise in result.exercises
        if exercise.status not in ("passed", "not_attempted")
        for _, failure in exercise.failures()[:1]
    }


class Marks:
    """The entries that count, for a whole class.

    `find` gives today's id for the one under which an entry was stored, and `load` a submission
    by its fingerprint.
    """

    def __init__(
        self,
        db: sqlite3.Connection,
        assignment: Assignment,
        find: Callable[[str], str | None],
        load: Callable[[str], Submission],
    ) -> None:
        self._assignment, self._find, self._load = assignment, find, load
        self._latest: defaultdict[str, dict[str, Entry[Given | None]]] = defaultdict(dict)
        self._strangers: set[str] = set()
        self._answers: dict[str, dict[str, Answer]] = {}
        self.number = 0  # of the last entry
        self._take_in(marks_log.read(db))

    def catch_up(self, db: sqlite3.Connection) -> None:
        """Read the entries that were added since the last call."""
        if entries := [*marks_log.read(db, self.number)]:
            self._take_in(entries)

    def _take_in(self, entries: Iterable[Entry[Given | None]]) -> None:
        for entry in entries:
            student = entry.student and self._find(entry.student)
            if student is None:
                student = entry.student
                self._strangers.add(student)
            self._latest[student][entry.subject] = entry
            self.number = entry.number
        self.rubrics = self._read_rubrics()
        self._common = [*self.entries(CLASS, Comment)]

    def latest(self, student: str, subject: str) -> Entry[Given | None] | None:
        return self._latest.get(student, {}).get(subject)

    def entries[T](self, student: str, kind: type[T]) -> Iterator[Entry[T]]:
        for entry in self._latest.get(student, {}).values():
            if isinstance(entry.value, kind):
                yield cast(Entry[T], entry)

    def answer(self, work: str, question: str) -> Answer:
        """Return an answer from the submission with the fingerprint `work`."""
        if not work:
            return Answer()
        if work not in self._answers:
            submission = self._load(work)
            texts = written.answers(self._assignment, submission)
            stray = "" if all(texts.values()) else written.stray_text(self._assignment, submission)
            self._answers[work] = {n: Answer(t, "" if t else stray) for n, t in texts.items()}
        return self._answers[work][question]

    def mark(self, student: str, question: str, work: str) -> QuestionMark | None:
        latest = self.latest(student, question)
        if not (latest and isinstance(mark := latest.value, Mark)):
            return None
        entry = cast(Entry[Mark], latest)
        maximum = rounded(self._assignment.questions[question].points)
        if mark.points is None:
            return QuestionMark(entry, None, maximum, ())
        ticks = tuple(self.rubrics[question][item.key] for item in mark.ticks)
        total = sum((item.points for item in ticks), mark.points)
        points = rounded(min(max(total, Decimal()), maximum))
        changed = mark.work != work and mark.answer != self.answer(work, question).fingerprint
        return QuestionMark(entry, points, maximum, ticks, changed, points != total)

    def of(self, student: str, work: str, result: Result | None) -> Marked:
        """Return what a student has, whose submission that counts has the fingerprint `work`."""
        questions = self._assignment.questions
        marks = {name: mark for name in questions if (mark := self.mark(student, name, work))}
        unmarked = (name for name in questions if name not in marks or marks[name].points is None)
        flags = []
        for name, mark in marks.items():
            if mark.changed:
                flags.append(f"The answer to {name} has changed since it was marked.")
            if mark.capped:
                flags.append(
                    f"The mark for {name} no longer adds up to between 0 and "
                    f"{mark.maximum}, so the nearest of those counts."
                )
        comments = [*self.entries(student, Comment)]
        if any(entry.value.work not in ("", work) for entry in comments):
            flags.append("The submission has changed since a comment on it was written.")
        if result and self._common:
            made = mistakes(result)
            comments += [e for e in self._common if made.get(e.value.about) == e.value.mistake]
        adjustment = next(self.entries(student, ScoreChange), None)
        return Marked(marks, tuple(unmarked), tuple(comments), adjustment, tuple(flags))

    def notices(self) -> list[str]:
        """Return what needs attention that concerns no one student."""
        found = [
            f"Marks or comments were given to {student!r}, who is no longer in the class."
            for student in sorted(self._strangers)
            if any(entry.value for entry in self._latest[student].values())
        ]
        questions = self._assignment.questions
        gone = {entry.subject for entry in self._all_marks()} - questions.keys()
        found += [f"The marks for {name} do not count: it is no question now." for name in gone]
        adopted = {e.value.item.key for e in self._edits() if e.value.replaces is None}
        for name, question in questions.items():
            known = adopted | {item.text for item in question.rubric}
            found += [
                f"The rubric of {name} no longer has {item.text!r}. Those who were given it keep "
                f"its {item.points} points. To change or confirm that, edit it in grader mark."
                for item in self.rubrics[name].values()
                if item.key not in known
            ]
        return sorted(found)

    def _edits(self) -> Iterator[Entry[RubricEdit]]:
        return self.entries(CLASS, RubricEdit)

    def _all_marks(self) -> Iterator[Entry[Mark]]:
        return (entry for student in self._latest for entry in self.entries(student, Mark))

    def _read_rubrics(self) -> dict[str, dict[str, Item]]:
        """Lay the app's edits over assignment.toml. An item that someone was given never goes."""
        rubrics = {
            name: {item.text: Item(item.text, item.text, item.points) for item in question.rubric}
            for name, question in self._assignment.questions.items()
        }
        for edit in (entry.value for entry in self._edits()):
            rubric = rubrics.get(edit.question, {})
            stated = rubric.get(edit.item.key)
            if not stated or stated.points == edit.replaces:  # else the file was edited later
                rubric[edit.item.key] = edit.item
        for entry in sorted(self._all_marks(), key=lambda entry: -entry.number):
            for item in entry.value.ticks:
                rubrics.get(entry.subject, {}).setdefault(item.key, item)
        return rubrics
