"""Moodle's download, `Jan Doe_5821_assignsubmission_file/…`, its worksheet and its feedback zip.

A group's folder is named like a student's, and its number can be some participant's too. So a
number counts only together with a name.
"""

import html
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from decimal import Decimal
from pathlib import Path

from grader.errors import Refused
from grader.lms.handin import HandIn, Named, Received, grouped
from grader.lms.upload import FinalGrade, Sheet, about_comments, scaled
from grader.result import Note
from grader.tables import Table, Verbatim, read_table, squash

NAME = re.compile(r"(?P<prefix>(?P<name>.*?)_(?:(?P<id>\d*)_)?assignsubmission_)[a-z]+(?P<rest>.*)")
PARTICIPANT = re.compile(r"(?i)(?:parti?e?cipant|teilnehm|deelnem)\D*(\d+)")
GROUP_HEADINGS = ("group", "groupname", "gruppe", "grupo", "groupe", "groep", "gruppo")

type Row = list[str]


def handins(named: Named) -> Iterator[Received]:
    for id, own in grouped(named, lambda pair: pair[0]["id"] or pair[0]["name"]).items():
        match, first = own[0]
        style = "_" if len(first.parts) == 1 else match["rest"][:1] + "/"
        shared = Note("Moodle keeps one folder for all who are in no group.", warning=True)
        notes = () if match["id"] else (shared,)
        prefix = f"{match['prefix']}file{style}"
        handin = HandIn(id, "moodle", match["name"], prefix=prefix, notes=notes)
        yield handin, [e.at(*e.parts[1:] or [m["rest"][1:]]) for m, e in own]


def is_named_for(handin: HandIn, name: str) -> bool:
    """Return whether a folder bears a person's name, in any order, or is for blind marking."""
    if PARTICIPANT.fullmatch(f"{handin.name}0"):
        return True
    written = handin.name.split("-")  # older versions put the group's name and a hyphen first
    endings = ("".join(written[start:]) for start in range(len(written)))
    return any(sorted(squash(ending)) == sorted(squash(name)) for ending in endings)


class Groups:
    """Finds the group that a folder is named for. Moodle drops some signs from the name."""

    def __init__(self, names: Iterable[str]) -> None:
        self._alike = grouped(filter(None, names), squash)

    def of(self, handin: HandIn) -> str | None:
        alike = self._alike.get(squash(handin.name), [])
        found = [name for name in alike if name.replace("_", " ") == handin.name] or alike
        return found[0] if len(found) == 1 else None


class _Worksheet:
    """The offline grading worksheet. Its headings are translated, so columns go by their cells."""

    def __init__(self, table: Table) -> None:
        self._keys = table.keys
        identifier = self._column("identifier") or 0
        numbered = {re.sub(r"\D", "", row[identifier]): row for row in table.rows.values()}
        self._by_number = {number: row for number, row in numbered.items() if number}
        rows = list(self._by_number.values())
        # In English, only a worksheet for blind marking has no names.
        name = self._column("fullname", "name")
        self._name = 1 if name is None and "identifier" not in self._keys else name
        self._by_email = {cell.casefold(): row for row in rows for cell in row if "@" in cell}
        group = self._column(*GROUP_HEADINGS)
        self._by_group = {} if group is None else grouped(rows, lambda row: row[group].strip())
        self._groups = Groups(self._by_group)
        maximum = self._maximum_column(rows)
        self.maximum = "" if maximum is None else rows[0][maximum].strip()
        grade = self._column("grade")
        self.grade = (maximum or 0) - 1 if grade is None else grade
        commented = (
            n for n, key in enumerate(self._keys) if re.search("[ck]omm?ent|feedback", key)
        )
        self.comment = max(commented, default=None)

    def _column(self, *headings: str) -> int | None:
        return next((n for n, key in enumerate(self._keys) if key in headings), None)

    def _maximum_column(self, rows: list[Row]) -> int | None:
        """Return the last column with one number throughout. The grade is the one before it."""
        named = self._column("maximumgrade")
        columns = range(2, len(self._keys)) if named is None else [named]
        for column in reversed(columns):
            cells = {row[column].strip() for row in rows}
            if len(cells) == 1 and re.fullmatch(r"[1-9]\d{0,5}([.,]\d+)?", cells.pop()):
                return column
        return None

    def rows_of(self, grade: FinalGrade) -> list[Row]:
        """Return the student's row, or the members' rows if the grade is a whole group's."""
        handin = grade.came_from("moodle")
        group = handin and self._groups.of(handin)
        if handin and not group and (row := self._own_row(handin)):
            return [row]
        if group and not grade.ids:
            return self._by_group[group]
        for id in (grade.id, *grade.ids.values()):
            if row := self._by_email.get(id.casefold()):
                return [row]
        listed = HandIn(grade.ids.get("participant", ""), "moodle", grade.name)
        if row := self._own_row(listed):
            return [row]
        namesakes = (
            [row for row in self._by_group[group] if self._fits(listed, row)] if group else []
        )
        return namesakes if len(namesakes) == 1 else []

    def _own_row(self, handin: HandIn) -> Row | None:
        row = self._by_number.get(handin.id)
        return row if row and self._fits(handin, row) else None

    def _fits(self, handin: HandIn, row: Row) -> bool:
        return self._name is None or not handin.name or is_named_for(handin, row[self._name])


def grade_sheet(grades: list[FinalGrade], path: Path, maximum: Decimal) -> Sheet:
    """Return the TA's own worksheet, with its grades and comments filled in."""
    table = read_table(path, ("identifier", "fullname", "grade", "maximumgrade"))
    sheet = _Worksheet(table)
    if not sheet.maximum:
        raise Refused(
            f"{path} has no column of one maximum grade. In Moodle, give the assignment a grade "
            "in points and choose Download grading worksheet."
        )
    places = [(grade, sheet.rows_of(grade)) for grade in grades]
    if not any(rows for _, rows in places):
        raise Refused(
            f"None of the graded students or groups is on {path} under the same name and number. "
            "Each Moodle assignment numbers its participants anew: download this assignment's "
            "worksheet. For group work it needs the column Group."
        )
    notices = list(table.notices)
    # A member's own grade, such as an emailed fix, overwrites that of their group.
    for grade, rows in sorted(places, key=lambda place: len(place[1]) < 2):
        notices += _fill(sheet, rows, grade, maximum)
    folders = [handin.prefix for grade in grades if (handin := grade.came_from("moodle"))]
    if len(set(folders)) < len(folders):
        notices.append(
            "Moodle gives a whole group the same feedback file, and each member's page is "
            "personal. Hand those back from feedback/."
        )
    if sheet.comment is None:
        notices += about_comments(grades, "Turn on feedback comments, and download it again.")
    notices.append(
        "Moodle skips a row whose grade changed after the worksheet was downloaded, so use a "
        "fresh worksheet for each upload. It does not notice work that is newer than your "
        "download: grade a fresh download first."
    )
    return Sheet([[*map(Verbatim, row)] for row in (table.header, *table.rows.values())], notices)


def _fill(sheet: _Worksheet, rows: list[Row], grade: FinalGrade, maximum: Decimal) -> list[str]:
    """Write a grade into its rows. Return notices of what the worksheet cannot hold."""
    if not rows:
        return [f"Left out: {grade.id} is not on the worksheet."]
    if grade.score is None:
        return [f"Left out: {grade.id} is excused, which a worksheet cannot say."]
    notices = []
    if grade.score > maximum:
        notices.append(f"{grade.id} gets the maximum, as Moodle skips a grade above it.")
    target = Decimal(sheet.maximum.replace(",", "."))
    mark = str(scaled(min(grade.score, maximum), maximum, target))
    # Moodle shows a comment as HTML, and a spreadsheet would run one that starts like a formula.
    comment = html.escape(grade.comment, quote=False).replace("\n", "<br>")
    comment = f"<p>{comment}</p>" if comment.lstrip().startswith(tuple("=+-@")) else comment
    for row in rows:
        row[sheet.grade] = mark.replace(".", ",") if "," in sheet.maximum else mark
        if comment and sheet.comment is not None:
            if row[sheet.comment].strip() not in ("", comment):
                notices.append(f"{grade.id}'s comment replaces the one on the worksheet.")
            row[sheet.comment] = comment
    return notices


def feedback_zip(pages: Iterable[tuple[FinalGrade, bytes]]) -> bytes:
    """Return each page under the name of its student's folder.

    A group's folder is left out if its members' pages differ, since each is personal.
    """
    addressed = ((grade.came_from("moodle"), page) for grade, page in pages)
    folders = grouped(((h.prefix, page) for h, page in addressed if h), lambda pair: pair[0])
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for prefix, own in folders.items():
            if len(set(own)) == 1:
                archive.writestr(f"{prefix}feedback.html", own[0][1])
    return buffer.getvalue()
