"""marks.csv: marks and comments given outside the app, or on another copy of the gradebook."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from grader.errors import Refused, suggest
from grader.gradebook import marks_log
from grader.gradebook.grades import Grade
from grader.gradebook.marks import QuestionMark
from grader.gradebook.marks_log import Comment, Item, Mark
from grader.marking.changes import MAX_COMMENT, check_mark, describe_mark, new_comment_subject
from grader.marking.desk import Desk
from grader.reports.sheets import as_csv
from grader.result import Location, rounded
from grader.tables import read_table, squash

_COLUMNS = ("student", "question", "points", "comment")
_EXPORTED = (*_COLUMNS, "by", "rubric", "line", "answer")
_SYNONYMS = {"studentid": "student", "comments": "comment", "mark": "points", "score": "points"}
_NUMBER = r"(?:\d{1,6}|(?=[.,]\d))(?:[.,]\d\d?0*)?"
_POINTS = re.compile(rf"(?i)([+-]?{_NUMBER})(?: ?/ ?({_NUMBER}))?(?: ?(?:points?|pts?))?")
_LINE = re.compile(r"(.+?)(?::|, cell (\d{1,9}), line )(\d{1,9})")


class RefusedRows(Refused):
    """Nothing was imported. `rows` says what is wrong with each row."""

    def __init__(self, path: Path, rows: list[str]) -> None:
        super().__init__(f"Nothing was imported from {path}. Mend those rows, and import it again.")
        self.rows = rows


class Imported(Struct):
    marks: int = 0
    comments: int = 0
    unchanged: int = 0
    notices: list[str] = field(default_factory=list)


class _Row(Struct, frozen=True):
    number: int
    grade: Grade
    about: str  # a question, an exercise or nothing
    points: Decimal | None
    comment: str
    author: str
    rubric: tuple[str, ...]
    line: Location | None
    answer: str


def import_marks(desk: Desk, path: Path, author: str, *, overwrite: bool = False) -> Imported:
    """Store every row of the file or, if any is refused, none.

    A row that differs from a stored mark is refused, unless that mark came from this same file or
    its answer has changed since.
    """
    table = read_table(path, {*_EXPORTED, *_SYNONYMS})
    synonyms = {other: key for other, key in _SYNONYMS.items() if key not in table.keys}
    keys = [synonyms.get(key, key) for key in table.keys]
    if any(keys.count(key) != 1 for key in _COLUMNS[:3]) or keys.count("comment") > 1:
        raise Refused(f"{path}: the headings must be {', '.join(_COLUMNS)}, each of them once.")
    importer = _Importer(desk, path, overwrite, Imported(notices=[*table.notices]))
    if "comment" not in keys:
        importer.done.notices.append(f"{path} has no column headed comment.")
    problems: dict[int, str] = {}
    with desk.book.transaction():
        desk.catch_up()
        rows = []
        for number, cells in table.rows.items():
            try:
                rows.append(_parse(desk, number, dict(zip(keys, map(_text, cells))), author))
            except Refused as error:
                problems[number] = str(error)
        for row in _with_partners(desk, rows):
            try:
                importer.add(row)
            except Refused as error:
                problems.setdefault(row.number, str(error))
        if problems:
            raise RefusedRows(path, [f"{path}:{n}: {text}" for n, text in sorted(problems.items())])
    desk.catch_up()
    return importer.done


def export_marks(desk: Desk, path: Path, author: str | None = None) -> int:
    """Write the marks and comments, all or one author's, and return the number of rows.

    Each unmarked answer gets a row to fill in.
    """
    rows = [row for grade in desk.grades().rows for row in _export(desk, grade, author)]
    try:
        with path.open("xb") as file:
            file.write(b"\xef\xbb\xbf" + as_csv([_EXPORTED, *rows]))  # Excel needs the BOM
    except FileExistsError:
        raise Refused(f"{path} exists, and may hold marks. Choose another name.") from None
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}. Choose another name.") from None
    return len(rows)


def _export(desk: Desk, grade: Grade, author: str | None) -> Iterator[Sequence[object]]:
    for name in desk.assignment.questions:
        mark = grade.marked.marks.get(name)
        if mark and author in (None, mark.entry.author):
            given, rubric = mark.entry.value, "\n".join(item.text for item in mark.ticks)
            by = mark.entry.author
            yield grade.id, name, mark.points, given.comment, by, rubric, "", f"#{given.answer}"
        elif not mark and grade.submission and grade.status != "excused":
            answer = desk.answer(grade, name).fingerprint
            yield grade.id, name, "", "", "", "", "", f"#{answer}"
    for entry in grade.marked.comments:
        if author in (None, entry.author):
            comment, line = entry.value, str(entry.value.line or "")
            yield grade.id, comment.about, "", comment.text, entry.author, "", line, ""


def _text(cell: str) -> str:
    """Undo the apostrophe that keeps a spreadsheet from running a cell."""
    return re.sub(r"^'(?=[=+\-@])", "", cell.replace("\r\n", "\n").strip())


def _parse(desk: Desk, number: int, cells: dict[str, str], author: str) -> _Row:
    grade, about = desk.student(cells["student"]), _subject(desk, cells["question"])
    points, comment = None, cells.get("comment", "")
    if cells["points"]:
        if about not in desk.assignment.questions:
            raise Refused(
                "Only a question takes points. Leave them empty to give a comment, "
                "or change a score in adjustments.csv."
            )
        points = _points(cells["points"], desk.question(about).points)
    if len(comment) > MAX_COMMENT:
        raise Refused(f"The comment is past the limit of {MAX_COMMENT:,} characters.")
    rubric = tuple(cells.get("rubric", "").splitlines())
    line = _location(desk, grade, cells["line"]) if cells.get("line") else None
    author, answer = cells.get("by") or author, cells.get("answer", "")
    answer = answer[1:] if re.fullmatch(r"#[0-9a-f]{20}", answer) else ""
    return _Row(number, grade, about, points, comment, author, rubric, line, answer)


def _subject(desk: Desk, name: str) -> str:
    names = [*desk.assignment.questions, *desk.assignment.exercises]
    if not name or name in names:
        return name
    if len(alike := [known for known in names if squash(known) == squash(name)]) == 1:
        return alike[0]
    raise Refused(f"There is no question or exercise {name!r}. {suggest(name, names)}")


def _points(text: str, maximum: Decimal) -> Decimal:
    found = _POINTS.fullmatch(" ".join(text.replace("\u2212", "-").split()))
    if not found or Decimal((found[2] or str(maximum)).replace(",", ".")) != maximum:
        raise Refused(
            f"Points are a number from 0 to {rounded(maximum)} with at most two decimals, "
            f"not {text[:40]!r}."
        )
    points = rounded(Decimal(found[1].replace(",", ".")))
    check_mark(points, maximum)
    return points


def _location(desk: Desk, grade: Grade, place: str) -> Location:
    found = _LINE.fullmatch(place)
    if not found:
        raise Refused(f"A line is written as net.py:12, not {place[:100]!r}.")
    file, cell, line = found[1], int(found[2]) if found[2] else None, int(found[3])
    sources = desk.book.code(grade.submission).sources if grade.submission else []
    code = (c.text for s in sources if s.name == file for c in s.cells if c.number == cell)
    return Location(file, line, cell, "".join(next(code, "").split("\n")[line - 1 : line]))


def _with_partners(desk: Desk, rows: list[_Row]) -> Iterator[_Row]:
    """Repeat a row about a group's work for each member who has no row of their own about it."""
    rows = [row for row in rows if row.points is not None or row.comment]
    own = {(row.grade.id, row.about, row.line, row.points is None) for row in rows}
    for row in rows:
        yield row
        for grade in desk.partners(row.grade) if row.about or row.line else ():
            if (grade.id, row.about, row.line, row.points is None) not in own:
                yield replace(row, grade=grade)


class _Importer:
    def __init__(self, desk: Desk, path: Path, overwrite: bool, done: Imported) -> None:
        self.desk, self.path, self.overwrite, self.done = desk, path, overwrite, done
        self._sheet = str(path.resolve())
        self._marked: dict[tuple[str, str], _Row] = {}
        self._commented: set[tuple[str, Comment]] = set()

    def add(self, row: _Row) -> None:
        if row.about in self.desk.assignment.questions:
            self._add_mark(row)
        else:
            self._add_comment(row)

    def _add_comment(self, row: _Row) -> None:
        grade, comment = row.grade, Comment(row.comment, row.about, row.line)
        held = (replace(entry.value, mistake="", work="") for entry in grade.marked.comments)
        if comment in held or (grade.id, comment) in self._commented:
            self.done.unchanged += 1
            return
        self._commented.add((grade.id, comment))
        comment = replace(comment, work=grade.submission if row.about or row.line else "")
        marks_log.add(self.desk.book.db, grade.id, new_comment_subject(), row.author, comment)
        self.done.comments += 1

    def _add_mark(self, row: _Row) -> None:
        grade, question = row.grade, row.about
        twin = self._marked.setdefault((grade.id, question), row)
        if twin is not row:
            if (twin.points, twin.comment) != (row.points, row.comment):
                advice = "Give each of the group a row." if grade.group else "Keep one."
                raise Refused(f"Line {twin.number} gives {grade.id} another mark. {advice}")
            return
        old = self.desk.marks.mark(grade.id, question, grade.submission)
        mark = self._new_mark(row, old)
        if old:
            points = old.points if row.points is None else row.points
            comment = old.entry.value.comment
            same = (points, mark.comment) == (old.points, comment)
            if same and not (old.changed and self.overwrite):
                self.done.unchanged += 1
                return
            if old.points not in (None, points) or comment not in ("", mark.comment):
                self._replace(row, old)
        if not grade.submission and row.points is not None:
            self._tell(row, f"{grade.id} has no hand-in that can be graded, so the mark waits.")
        marks_log.add(self.desk.book.db, grade.id, question, row.author, mark)
        self.done.marks += row.points is not None
        self.done.comments += row.points is None

    def _new_mark(self, row: _Row, old: QuestionMark | None) -> Mark:
        """Return the row's mark. An empty cell leaves that part of the stored one as it is."""
        comment = row.comment or (old.entry.value.comment if old else "")
        if old and row.points in (None, old.points) and not (old.changed and self.overwrite):
            return replace(old.entry.value, comment=comment)
        current = self.desk.answer(row.grade, row.about).fingerprint
        answer = row.answer or current
        work = row.grade.submission if answer == current else None
        ticks = self._ticks(row)
        rest = None if row.points is None else row.points - sum(item.points for item in ticks)
        return Mark(rest, ticks, comment, work, answer, self._sheet)

    def _ticks(self, row: _Row) -> tuple[Item, ...]:
        known = {item.text: item for item in self.desk.marks.rubrics[row.about].values()}
        for text in row.rubric:
            if text not in known:
                self._tell(row, f"The points count, but the rubric here has no item {text!r}.")
        return tuple(item for text, item in known.items() if text in row.rubric)

    def _replace(self, row: _Row, old: QuestionMark) -> None:
        given = old.entry.value
        theirs = (
            f"{old.entry.author} gave {row.grade.id} "
            f"{describe_mark(old.points, given.comment)} for {row.about}"
        )
        mine = describe_mark(row.points, row.comment)
        correction = (given.sheet, old.entry.author) == (self._sheet, row.author)
        if not (self.overwrite or correction or old.changed):
            raise Refused(
                f"{theirs}, and this row has {mine}. Remove the row, or give --replace to "
                "let it count."
            )
        self._tell(row, f"{theirs}. That is now replaced by {mine}.")

    def _tell(self, row: _Row, text: str) -> None:
        self.done.notices.append(f"{self.path}:{row.number}: {text}")
