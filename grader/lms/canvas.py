"""Canvas's download, `doejan_LATE_4410_882301_gradients-1.py`, and its grade import."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
lazy from statistics import median_high

from msgspec import Struct
from msgspec.structs import replace

from grader.errors import Refused
from grader.lms.entry import Entry
from grader.lms.handin import HandIn, Layout, Named, Received, grouped
from grader.lms.upload import USERNAMES, FinalGrade, Sheet, about_comments, scaled
from grader.result import Note

NAME = re.compile(
    r"(?:(?:LATE_)?anon_(?P<anonymous>[^\W_]+)|(?P<name>[^.]*?)_(?:LATE_)?(?P<id>[1-9]\d*))"
    r"_(?:(?P<attachment>[1-9]\d{0,19})_(?P<file>.+)|(?P<entry>(?:text|link)\.html))"
)
NOT_STUDENTS = ("Points Possible", "Student, Test")  # rows of an exported gradebook
_REPEAT = re.compile(r"-(\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=(\.tar)?\.\w+$)")


class _Upload(Struct, frozen=True):
    handin: HandIn
    attachment: int  # Canvas's id, which grows with each upload
    entry: Entry


def is_download(named: Named, files: set[str]) -> bool:
    """Return whether the names, of all the `files` at the top of a download, are Canvas's.

    Names such as ada_2_3_final.py fit the pattern too, but they repeat their numbers.
    """
    uploads = {m[0]: (m["anonymous"] or m["id"], m["attachment"], m["name"]) for m, _ in named}
    ids = {id for id, _, _ in uploads.values()}
    names = {(id, name) for id, _, name in uploads.values()}
    numbered = {number for _, number, _ in uploads.values() if len(number or "") > 3}
    return (
        2 * len(uploads.keys() & files) >= max(len(files), 1)
        and 2 * len(ids) > len(names)
        and (len(ids) > 1 or len(uploads) <= 3 or len(numbered) == len(uploads))
    )


def handins(named: Named) -> Iterator[Received]:
    clear = [int(m["attachment"]) for m, _ in named if m["file"] and not _second_reading(m)]
    typical = median_high(clear) if clear else None
    uploads = [_upload(match, entry, typical) for match, entry in named]
    for own in grouped(uploads, lambda upload: upload.handin.id).values():
        own.sort(key=lambda upload: upload.attachment)
        files, notes = as_uploaded([upload.entry for upload in own])
        yield replace(own[-1].handin, notes=notes), files


def _upload(match: re.Match[str], entry: Entry, typical: int | None) -> _Upload:
    """Read one file's name.

    In team_7_4410_882301_x.py the ids are the later pair; in doe_4410_882301_7_x.py the earlier.
    One assignment's attachment ids lie close together, so the one nearer to `typical` is meant.
    """
    name = match["name"] or ""
    while typical and (other := _second_reading(match)):
        if abs(int(other["attachment"]) - typical) >= abs(int(match["attachment"]) - typical):
            break
        name, match = f"{name}_{match['id']}", other
    layout: Layout = "canvas-anonymous" if match["anonymous"] else "canvas"
    late = "LATE_" in match[0][: match.start("anonymous" if match["anonymous"] else "id")]
    handin = HandIn(match["anonymous"] or match["id"], layout, name, marked_late=late)
    file = entry.at(match["file"] or match["entry"], *entry.parts[1:])
    return _Upload(handin, int(match["attachment"] or 0), file)


def as_uploaded(entries: list[Entry]) -> tuple[list[Entry], tuple[Note, ...]]:
    """Take off the `-1` that Canvas gives a repeated name. Of one name, the last entry counts."""
    files: dict[tuple[str, ...], Entry] = {}
    notes: tuple[Note, ...] = ()
    for entry in entries:
        parts = (_REPEAT.sub("", entry.parts[0]), *entry.parts[1:])
        if parts in files:
            notes = (Note(f"{entry.parts[0]} is the latest upload of {parts[0]}, and counts."),)
        files[parts] = entry.at(*parts)
    return list(files.values()), notes


def _second_reading(match: re.Match[str]) -> re.Match[str] | None:
    """Read the same name with its first number taken as part of the student's name."""
    if match["id"] and re.match(r"\d+_.", match["file"] or "") and "LATE_" not in match[0]:
        return NAME.fullmatch(f"_{match['attachment']}_{match['file']}")
    return None


def user_id(grade: FinalGrade) -> str:
    """Return Canvas's own number for the student, or nothing if it is not known."""
    if grade.came_from("canvas-anonymous"):
        raise Refused(
            "The download is anonymous, and Canvas takes grades only by user id. "
            "Turn anonymous grading off, download again, and grade with --prune."
        )
    handin = grade.came_from("canvas")
    return handin.id if handin else grade.ids.get("canvasid", "")


def grade_sheet(
    grades: list[FinalGrade], column: str, maximum: Decimal, points: Decimal | None
) -> Sheet:
    """Return the sheet to import. It has no Points Possible row, which would set the maximum."""
    rows: list[Sequence[object]] = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", column]
    ]
    for grade in grades:
        id = user_id(grade)
        # Without its own id, Canvas tries these two and then the name.
        others = [grade.ids.get(key, "") for key in ("sisuserid", "sisloginid")]
        if not id:
            others = [others[0] or grade.id, others[1] or grade.id_under(USERNAMES) or grade.id]
        mark = "EX" if grade.score is None else scaled(grade.score, maximum, points)
        rows.append([grade.name or grade.id, id, *others, "", mark])
    return Sheet(rows, about_comments(grades, "grader push sends them with the grades."))
