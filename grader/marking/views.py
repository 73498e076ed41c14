"""What the app's page is sent: lists as plain data, and answers and code as HTML."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from markupsafe import Markup
from msgspec import Struct
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from grader.gradebook.grades import Grade
from grader.gradebook.marks import mistakes
from grader.gradebook.marks_log import Comment, Entry
from grader.marking import markdown
from grader.marking.desk import Desk
from grader.marking.piles import Pile, piles
from grader.reports import html
from grader.reports.text import printable
from grader.result import Location
from grader.submission import Submission

_PREVIEW = 90

_environment = html.with_templates(Path(__file__).with_name("templates"))


class _Listing(Struct, frozen=True):
    """A module, or a cell of a notebook."""

    title: str
    lines: list[tuple[Location, Markup]]


def page(desk: Desk, token: str, author: str) -> str:
    template = _environment.get_template("app.html")
    return template.render(assignment=desk.assignment, token=token, author=author)


def question(desk: Desk, name: str) -> dict[str, object]:
    asked = desk.question(name)
    return {
        "number": desk.marks.number,
        "prompt": markdown.render(asked.prompt),
        "maximum": asked.points,
        "rubric": [*desk.marks.rubrics[name].values()],
        "piles": [_pile(pile) for pile in piles(desk, name)],
    }


def _pile(pile: Pile) -> dict[str, object]:
    data: dict[str, object] = {
        "students": [grade.id for grade in pile.students],
        "answer": pile.answer.fingerprint,
        "preview": printable(pile.answer.text[:_PREVIEW]),
        "state": pile.state,
        "lacking": pile.lacking,
    }
    if mark := pile.mark:
        data["mark"] = {
            "points": mark.entry.value.points,
            "ticks": [item.key for item in mark.ticks],
            "comment": mark.entry.value.comment,
            "author": mark.entry.author,
            "number": mark.entry.number,
        }
        data |= {"changed": mark.changed, "capped": mark.capped}
    return data


def answer(desk: Desk, name: str, student: str) -> str:
    """Return a student's answer, and the earlier one if that is what was marked."""
    desk.question(name)
    grade = desk.student(student)
    now, mark = desk.answer(grade, name), desk.marks.mark(grade.id, name, grade.submission)
    work = mark.entry.value.work if mark and mark.changed else None
    files = desk.book.submission(grade.submission).files if "![" in now.text + now.stray else {}
    return _environment.get_template("answer.html").render(
        answer=markdown.render(now.text, files),
        stray=markdown.render(now.stray, files),
        earlier=markdown.render(desk.marks.answer(work, name).text) if work else None,
    )


def students(desk: Desk) -> list[dict[str, object]]:
    return [
        {
            "id": grade.id,
            "name": printable(grade.name),
            "words": html.search_words(grade),
            "score": grade.status if grade.score is None else grade.score,
            "flagged": grade.flagged,
            "mistakes": [f"{name}: {reason}" for name, reason in _mistakes(grade).items()],
        }
        for grade in desk.grades().rows
    ]


def student(desk: Desk, id: str) -> str:
    """Return a student's results beside their code, with the forms for comments."""
    grades = desk.grades()
    grade = desk.student(id)
    listings = [*_listings(desk.book.code(grade.submission))] if grade.submission else []
    lines = {location for listing in listings for location, _ in listing.lines}
    comments: defaultdict[Location | str, list[Entry[Comment]]] = defaultdict(list)
    for entry in grade.marked.comments:
        line = entry.value.line
        comments[line if line and line in lines else entry.value.about].append(entry)
    result = grade.record.result if grade.record else None
    blamed = [
        (location.file, location.cell, location.line)
        for exercise in (result.exercises if result else ())
        for location in (exercise.suspect, *(f.location for _, f in exercise.failures()))
        if location
    ]
    return _environment.get_template("student.html").render(
        grade=grade,
        result=result,
        assignment=desk.assignment,
        number=desk.marks.number,
        listings=listings,
        comments=comments,
        blamed=blamed,
        mistakes=_mistakes(grade),
        alike=Counter(mistake for row in grades.rows for mistake in _mistakes(row).items()),
    )


def _mistakes(grade: Grade) -> dict[str, str]:
    return mistakes(grade.record.result) if grade.record else {}


def _listings(submission: Submission) -> Iterator[_Listing]:
    lexer, formatter = PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)
    for source in submission.sources:
        for cell in source.cells:
            coloured = highlight(printable(cell.text), lexer, formatter).split("\n")
            texts = cell.text.removesuffix("\n").split("\n")
            lines = [
                (Location(source.name, number, cell.number, text), Markup(markup))
                for number, (text, markup) in enumerate(zip(texts, coloured), 1)
            ]
            yield _Listing(source.name + (f", cell {cell.number}" if cell.number else ""), lines)
