"""Sorts a class's answers to one question into piles of identical ones, to be marked once."""

import re
from collections import defaultdict
from typing import Literal

from msgspec import Struct

from grader.gradebook.grades import Grade
from grader.gradebook.marks import Answer, QuestionMark
from grader.marking.desk import Desk

type State = Literal["unmarked", "review", "marked"]
_IMAGE = re.compile(r"!\[|<img")


class Pile(Struct, frozen=True):
    answer: Answer
    students: list[Grade]
    mark: QuestionMark | None
    lacking: int  # how many of the students do not have that mark yet

    @property
    def state(self) -> State:
        if not self.mark or self.mark.points is None:
            return "unmarked"
        return "review" if self.mark.changed or self.mark.capped or self.lacking else "marked"


def piles(desk: Desk, question: str) -> list[Pile]:
    """Return the piles in an order that owes nothing to names, with blank answers last.

    Identical answers that were given different marks stay apart. So do those that name an image,
    since two students' plot.png differ.
    """
    alike = defaultdict(list)
    for grade in desk.rows.values():
        if grade.submission and grade.status != "excused":
            answer = desk.answer(grade, question)
            own = grade.submission if _IMAGE.search(answer.text or answer.stray) else ""
            alike[not answer.text, not answer.stray, answer.fingerprint, own].append(grade)
    return [pile for key in sorted(alike) for pile in _by_mark(desk, question, alike[key])]


def _by_mark(desk: Desk, question: str, students: list[Grade]) -> list[Pile]:
    groups: dict[object, tuple[QuestionMark, list[Grade]]] = {}
    unmarked = []
    for grade in students:
        if mark := desk.marks.mark(grade.id, question, grade.submission):
            given = mark.entry.value
            key = given.points, mark.ticks, given.comment, mark.changed and given.answer
            groups.setdefault(key, (mark, []))[1].append(grade)
        else:
            unmarked.append(grade)
    answer = desk.answer(students[0], question)
    found = []
    for mark, marked in groups.values():
        if mark.points is None or mark.changed or mark.entry.value.sheet:
            found.append(Pile(answer, marked, mark, 0))
        else:  # whoever gave it in the app meant it for this answer, whoever wrote it
            found.append(Pile(answer, marked + unmarked, mark, len(unmarked)))
            unmarked = []
    return [*found, Pile(answer, unmarked, None, 0)] if unmarked else found
