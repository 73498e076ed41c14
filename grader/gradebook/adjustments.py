"""Reads the TA's adjustments.csv. Nothing here or elsewhere writes it."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import Refused, suggest
from grader.gradebook.records import Basis
from grader.lms.times import UnknownZone, parse_time
from grader.tables import read_table

FILE = "adjustments.csv"
_MEANT = re.compile(r"(?i)adjustments?[\W_].*(?<!~)(?<!\.bak)(?<!\.old)")
_READABLE = re.compile(r"(?i)adjustments?(\.csv|\.tsv|\.txt)+")
_COLUMNS = ("student", "kind", "value", "reason")
_TIME = "a date, a time and a zone, such as 2027-03-04 23:59 -05:00"
_VALUES = {
    "extension": f"a length, such as 2 days or 36 hours, or {_TIME}",
    "submitted": _TIME,
    "points": "the points to add, such as 5 or -2.5",
    "score": "the final score, such as 87.5",
    "excused": "no value",
    "file": "the name of the file to grade",
    "attempt": "the number of the attempt to grade, such as 1",
}


class Adjustment(Struct, frozen=True):
    student: str
    kind: str
    value: str
    reason: str
    place: str  # where to change it, such as "adjustments.csv:3"
    points: Decimal = Decimal(0)
    time: datetime | None = None
    length: timedelta = timedelta(0)
    basis: Basis | None = None  # once it is known

    @property
    def key(self) -> str:
        """A name that stays the same when the row moves, and not when its reason is edited."""
        return repr((self.student, self.kind, self.points, self.reason))

    def __str__(self) -> str:
        return f"{self.kind} {self.value}".strip() + f": {self.reason}"


def read_adjustments(folder: Path) -> tuple[list[Adjustment], list[str]]:
    """Return the rows, and notices about files that look like adjustments and were not read."""
    meant = sorted(path for path in folder.iterdir() if _MEANT.fullmatch(path.name))
    readable = [path for path in meant if _READABLE.fullmatch(path.name)]
    if readable[1:]:
        names = " and ".join(path.name for path in readable)
        raise Refused(f"{folder} holds {names}. Put their rows in one {FILE}.")
    if meant and not readable:
        raise Refused(f"{meant[0]} is not read. Save it as CSV UTF-8, named {FILE}, or remove it.")
    notices = [
        f"{path.name} is not read: the adjustments are those in {readable[0].name}."
        for path in meant
        if path not in readable
    ]
    return _read(readable[0]) if readable else [], notices


def _read(path: Path) -> list[Adjustment]:
    table = read_table(path, _COLUMNS)
    keys = table.keys
    if table.header and not set(_COLUMNS) <= set(keys):
        raise Refused(f"{path}: the first row must have the headings {','.join(_COLUMNS)}.")
    found = []
    for line, row in table.rows.items():
        student, kind, value, reason = (row[keys.index(key)].strip() for key in _COLUMNS)
        kind = kind.lower()
        if kind not in _VALUES:
            raise Refused(f"{path}:{line}: unknown kind {kind!r}. {suggest(kind, _VALUES)}")
        if not (student and reason):
            raise Refused(f"{path}:{line}: every row needs a student and a reason.")
        try:
            found.append(_parsed(Adjustment(student, kind, value, reason, f"{path.name}:{line}")))
        except (ValueError, OverflowError) as error:
            problem = f"{kind} takes {_VALUES[kind]}, not {value!r}"
            advice = error if isinstance(error, UnknownZone) else problem
            raise Refused(f"{path}:{line}: {advice}.") from None
    return found


def _parsed(row: Adjustment) -> Adjustment:
    """Return the row with its value understood, or raise ValueError."""
    value = " ".join(row.value.replace("\u2212", "-").split())
    length = re.fullmatch(r"\+?(\d{1,4}(?:\.\d\d?)?) ?(days?|d|hours?|h)", value.lower())
    # Two decimals at most, so a comma cannot be a thousands separator.
    number = re.fullmatch(r"[+-]?(\d{1,6}|(?=[.,]))([.,]\d\d?)?", value)
    match row.kind:
        case "points" | "score" if number and (row.kind, value[0]) != ("score", "-"):
            return replace(row, points=Decimal(value.replace(",", ".")).normalize())
        case "extension" if length:
            hours = float(length[1]) * (24 if length[2][0] == "d" else 1)
            return replace(row, length=timedelta(hours=hours))
        case "extension" | "submitted" if (time := parse_time(value)).tzinfo:
            return replace(row, time=time)
        case "attempt" if re.fullmatch(r"[1-9][0-9]{0,5}", value):
            return row
        case "excused" if value.lower() in ("", "yes", "true"):
            return row
        case "file" if value:
            return row
    raise ValueError
