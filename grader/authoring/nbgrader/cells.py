"""The cells of an nbgrader source notebook, with the lines that students must not get marked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Literal, TypedDict

import msgspec
import nbformat
from msgspec import Struct

from grader.errors import Refused
from grader.program.cells import as_python

type Region = Literal["SOLUTION", "HIDDEN TESTS", "MARK SCHEME"]
type Role = Literal["given", "answer", "test", "question", "task"]

_WORDS = r"(BEGIN|END)\s+(SOLUTION|HIDDEN\s+TESTS?|MARK\s+SCHEME)"
# As for nbgrader, capitals count anywhere in a line. A marker alone may be in any case.
_MARKERS = re.compile(_WORDS), re.compile(rf"(?i)^\W*{_WORDS}\W*$")
_REGIONS: dict[str, Region] = {"S": "SOLUTION", "H": "HIDDEN TESTS", "M": "MARK SCHEME"}


class _Marks(Struct):
    grade: bool = False
    solution: bool = False
    task: bool = False
    grade_id: str = ""
    points: Decimal | None = None


class _Metadata(Struct):
    nbgrader: _Marks = msgspec.field(default_factory=_Marks)


_Images = TypedDict("_Images", {"image/png": bytes, "image/jpeg": bytes}, total=False)


class _SavedCell(Struct):
    cell_type: Literal["code", "markdown", "raw"]
    metadata: _Metadata
    source: str
    attachments: dict[str, _Images] = {}


@dataclass(frozen=True)
class Line:
    text: str
    region: Region | None = None
    marker: bool = False


@dataclass(frozen=True, eq=False)
class Cell:
    number: int
    code: bool
    role: Role
    id: str
    points: Decimal
    source: str
    lines: tuple[Line, ...]  # of a code cell: as plain Python
    attachments: dict[str, bytes]

    def text(self, *regions: Region | None) -> str:
        """Return the lines of those regions. None stands for what lies outside any."""
        kept = (line.text for line in self.lines if line.region in regions and not line.marker)
        return "\n".join(kept).strip("\n")


def read_cells(path: Path) -> list[Cell]:
    if not path.is_file():
        raise Refused(f"There is no file {path}.")
    try:
        notebook = nbformat.convert(nbformat.reader.reads(path.read_text("utf-8-sig")), 4)
        saved = msgspec.convert(notebook.cells, list[_SavedCell], strict=False)
    except Exception as error:  # nbformat fails in many ways on a damaged file
        raise Refused(f"{path} cannot be read as a notebook: {str(error)[:200]}") from None
    cells = [
        _cell(cell, number, f"{path}, cell {number}")
        for number, cell in enumerate(saved, 1)
        if cell.cell_type != "raw"
    ]
    if not any(cell.role == "test" for cell in cells):
        raise Refused(
            f"{path} has no nbgrader test cell, and an assignment needs one. Name a notebook from "
            "nbgrader's source/ that has autograder tests."
        )
    answers = [cell for cell in cells if cell.role == "answer" and cell.code]
    unanswered = re.compile(r"# YOUR CODE HERE\s+raise NotImplementedError")
    if answers and all(unanswered.search(cell.text("SOLUTION")) for cell in answers):
        raise Refused(f"{path} is a released copy, with no solutions. Name the one in source/.")
    return cells


def _cell(cell: _SavedCell, number: int, where: str) -> Cell:
    marks = cell.metadata.nbgrader
    points = marks.points or Decimal()
    if not (points.is_finite() and 0 <= points < 10**6):
        raise Refused(f"{where}: its points must be from 0 to 999999.")
    code = cell.cell_type == "code"
    role: Role = "answer" if marks.solution else "given"
    if marks.task or (marks.grade and not marks.solution):
        role = "test" if code and not marks.task else "task"
    elif marks.grade:
        role = "question"
    source = cell.source.replace("\r\n", "\n")
    lines = tuple(_lines(as_python(source) if code else source, where))
    if marks.solution and not any(line.region == "SOLUTION" for line in lines):
        lines = tuple(Line(line.text, line.region or "SOLUTION", line.marker) for line in lines)
    attachments = {
        name: data
        for name, forms in cell.attachments.items()
        if (data := forms.get("image/png") or forms.get("image/jpeg"))
    }
    return Cell(number, code, role, marks.grade_id, points, source, lines, attachments)


def _lines(text: str, where: str) -> Iterator[Line]:
    region: Region | None = None
    for line in text.split("\n"):
        if not (marker := _MARKERS[0].search(line) or _MARKERS[1].search(line)):
            yield Line(line, region)
            continue
        begins, named = marker[1].upper() == "BEGIN", _REGIONS[marker[2][0].upper()]
        if region != (None if begins else named):
            raise Refused(f"{where}: {marker[0].strip()!r} is out of place. Pair up its markers.")
        region = named if begins else None
        # nbgrader lets a marker be no comment, though Python does not.
        yield Line(re.sub(r"^(\s*)", r"\1# ", line), named, marker=True)
    if region:
        raise Refused(f"{where}: BEGIN {region} has no END {region}. Add one.")
