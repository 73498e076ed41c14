"""What the staff wrote to a student, as plain text for an LMS or a terminal."""

from collections.abc import Iterator

from grader.gradebook.grades import Grade
from grader.reports.text import printable


def as_text(grade: Grade) -> str:
    """Return the marks, their rubric items and the comments. A student may read all of it."""
    return printable("\n".join(_lines(grade)))


def _lines(grade: Grade) -> Iterator[str]:
    for name, mark in grade.marked.marks.items():
        points = "not marked yet" if mark.points is None else f"{mark.points} of {mark.maximum}"
        yield f"{name}: {points}"
        yield from (f"  {item.points:+} {item.text}" for item in mark.ticks)
        if mark.entry.value.comment:
            yield f"  {mark.entry.value.comment}"
    for comment in (entry.value for entry in grade.marked.comments):
        place = comment.line or comment.about
        yield f"{place}: {comment.text}" if place else comment.text
