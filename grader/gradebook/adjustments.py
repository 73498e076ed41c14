"""Reads the TA's adjustments.csv. Nothing here or elsewhere writes it."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from msgspec import Struct

from grader.errors import Refused, suggest
from grader.intake.layouts import parse_time
from grader.intake.table import read_table

FILE = "adjustments.csv"
_COLUMNS = ("student", "kind", "value", "reason")
_TIME = "a date, a time and a zone, such as 2027-03-04 23:59 -05:00"
_VALUES = {
    "extension": f"a length, such as 2 days or 36 hours, or {_TIME}",
    "submitted": _TIME,
    "points": "the points to add, such as 5 or -2.5",
    "score": "the final score, such as 87.5",
    "excused": "no value",
    "file": "the name of the file to grade",
}


class Adjustment(Struct, frozen=True):
    student: str
    kind: str
    value: str
    reason: str
    line: int
    points: Decimal = Decimal(0)
    time: datetime | None = None

    @property
    def key(self) -> str:
        """Stays the same when the row moves, and not when it is edited."""
        return repr((self.student, self.kind, self.points, self.reason))

    def __str__(self) -> str:
        return f"{self.kind} {self.value}".strip() + f": {self.reason}"


def read_adjustments(folder: Path, due: datetime | None) -> list[Adjustment]:
    path = folder / FILE
    if not path.exists():
        return []
    table = read_table(path, _COLUMNS)
    if table.header and not set(_COLUMNS) <= set(table.keys):
        raise Refused(f"{path}: the first row must have the headings {','.join(_COLUMNS)}.")
    found = []
    for line, row in table.rows.items():
        student, kind, value, reason = (row[table.keys.index(key)].strip() for key in _COLUMNS)
        kind = kind.lower()
        if kind not in _VALUES:
            raise Refused(f"{path}:{line}: unknown kind {kind!r}. {suggest(kind, _VALUES)}")
        if not (student and reason):
            raise Refused(f"{path}:{line}: every row needs a student and a reason.")
        if kind in ("extension", "submitted") and due is None:
            raise Refused(f"{path}:{line}: assignment.toml sets no due date. Add one.")
        try:
            found.append(Adjustment(student, kind, value, reason, line, *_parse(kind, value, due)))
        except ValueError, OverflowError:
            raise Refused(f"{path}:{line}: {kind} takes {_VALUES[kind]}, not {value!r}.") from None
    return found


def _parse(kind: str, value: str, due: datetime | None) -> tuple[Decimal, datetime | None]:
    value = " ".join(value.replace("\u2212", "-").split())
    if kind in ("points", "score"):
        # Two decimals at most, so a comma cannot be a thousands separator.
        if not re.fullmatch(
            rf"[+{'-' * (kind == 'points')}]?(\d{{1,6}}|(?=[.,]))([.,]\d\d?)?", value
        ):
            raise ValueError
        return Decimal(value.replace(",", ".")).normalize(), None
    if kind in ("extension", "submitted"):
        length = re.fullmatch(r"\+?(\d+(?:\.\d\d?)?) ?(days?|d|hours?|h)", value.lower())
        if length and due and kind == "extension":
            hours = float(length[1]) * (24 if length[2][0] == "d" else 1)
            return Decimal(0), due + timedelta(hours=hours)
        time = parse_time(value)
        if not time.tzinfo:
            raise ValueError
        return Decimal(0), time
    if (value.lower() not in ("", "yes", "true")) if kind == "excused" else not value:
        raise ValueError
    return Decimal(0), None
