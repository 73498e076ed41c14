"""Recognises a download by its names, and sorts its files by student."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from grader.course import Assignment
from grader.errors import Refused
from grader.intake.handin import HandIn, Layout
from grader.lms.entry import Entry, Hazard
from grader.result import Note

T = TypeVar("T")
Parcel = tuple[HandIn, list[Entry]]

_MOODLE = re.compile(r"(?P<prefix>(?P<name>.*?)_(?P<id>\d+)_assignsubmission_)[a-z]+(?P<rest>.*)")
_BLACKBOARD = re.compile(
    r"(?P<who>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))", re.DOTALL
)
_CANVAS = re.compile(
    r"(?:(?:LATE_)?anon_(?P<anonymous>[^\W_]+)|(?P<name>[^.]*?)_(?:LATE_)?(?P<id>[1-9]\d*))"
    r"_(?:(?P<attachment>[1-9]\d{0,19})_(?P<file>.+)|(?P<entry>(?:text|link)\.html))"
)
_REPEAT = re.compile(r"-(\d+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.\w+$)")
_PAPERWORK = re.compile(r"(?i)readme(\..*)?|index\.html|.*\.(csv|tsv|xlsx?)")


def sort_out(
    entries: list[Entry], source: Path, assignment: Assignment
) -> tuple[list[Parcel], list[str]]:
    """Each student's files, and notices about the files that are nobody's."""
    notices = [f"Not read: {e.name} {e.hazard}." for e in entries if _outside(e)]
    entries = sorted((e for e in entries if not _outside(e)), key=lambda e: e.parts)
    entries, folder = _unwrap(entries, source.stem, assignment)
    if _is_nbgrader(entries, folder):
        return list(_nbgrader(entries, assignment, notices)), notices
    parcels: list[Parcel] = []
    for pattern, reader in _LMS:
        found = [(match, e) for e in entries if (match := pattern.fullmatch(e.parts[0]))]
        if found and (pattern is not _CANVAS or _is_canvas([m for m, _ in found], entries)):
            parcels = list(reader(found))
            entries = [e for e in entries if not pattern.fullmatch(e.parts[0])]
            break
    paperwork = {e.name for e in entries if len(e.parts) == 1 and _PAPERWORK.fullmatch(e.name)}
    notices += [f"Not read: {name} is no student's work." for name in sorted(paperwork)]
    by_id = {handin.id: (handin, files) for handin, files in parcels}
    stray = (Note("Is not named like the rest of the download.", warning=True),) if parcels else ()
    for entry in entries:
        if entry.name not in paperwork:
            id = entry.parts[0]
            if len(entry.parts) == 1:
                id = re.sub(r"(\.(py|ipynb|tar))?\.\w+$", "", id)
            files = by_id.setdefault(id, (HandIn(id, "plain", notes=stray), []))[1]
            files.append(entry.at(*entry.parts[1:] or entry.parts))
    return list(by_id.values()), notices


def _outside(entry: Entry) -> bool:
    return entry.hazard is Hazard.CLIMBS and (entry.parts[0] == ".." or ".." not in entry.parts)


def _grouped[T](items: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def shared_prefix(names: list[str], separators: str) -> str:
    """What all the names begin with, up to and including a separator."""
    prefix = os.path.commonprefix(names)  # noqa: RUF071 (these are not paths)
    return prefix[: max(map(prefix.rfind, separators)) + 1]


def _unwrap(entries: list[Entry], folder: str, assignment: Assignment) -> tuple[list[Entry], str]:
    """Goes down to the folder whose entries are students, and gives its name too."""
    tops = {e.parts[0] for e in entries if not _PAPERWORK.fullmatch(e.parts[0])}
    if "submitted" in tops and tops & {"source", "release"}:
        tops = {"submitted"}  # a whole nbgrader course
    inside = [e.at(*e.parts[1:]) for e in entries if len(tops) == 1 and e.parts[0] in tops]
    if folder == "submitted" or not inside or not all(0 < len(e.parts) < 100 for e in inside):
        return entries, folder
    [top] = tops
    children = {e.parts[0] for e in inside if e.name.endswith((".py", ".ipynb", ".zip"))}
    own = (assignment.stub.stem, "assignments")
    if _MOODLE.fullmatch(top) or any(Path(child).stem in own for child in children):
        return entries, folder  # a class of one
    deeper, name = _unwrap(inside, top, assignment)
    wraps = (
        deeper is not inside
        or len(children) > 1
        or top.lower() in (folder.lower(), "submissions", "submitted")
        or any(pattern.fullmatch(child) for child in children for pattern, _ in _LMS)
    )
    return (deeper, name) if wraps else (entries, folder)


Found = list[tuple[re.Match[str], Entry]]


def _moodle(found: Found) -> Iterator[Parcel]:
    for id, own in _grouped(found, lambda pair: pair[0]["id"]).items():
        match, first = own[0]
        style = "_" if len(first.parts) == 1 else match["rest"][:1] + "/"
        handin = HandIn(id, "moodle", match["name"], prefix=f"{match['prefix']}file{style}")
        yield handin, [e.at(*e.parts[1:] or [m["rest"][1:]]) for m, e in own]


def _blackboard(found: Found) -> Iterator[Parcel]:
    # Titles and usernames both hold underscores. A receipt tells them apart, and failing
    # that, the title is what everyone's files begin with.
    attempts = _grouped(found, lambda pair: pair[0]["who"])
    title = shared_prefix(list(attempts), "_")
    for who, own in attempts.items():
        id, name = who.removeprefix(title), ""
        for receipt in (e for m, e in own if not m["file"]):
            named = re.match(r".*?: *(.*) \((.+)\)\s*$", _first_line(receipt))
            if named and who.endswith(f"_{named[2]}"):
                name, id = named.groups()
        times = sorted({m["time"] for m, _ in own})
        notes = [Note(f"The latest of {len(times)} attempts counts.")] if times[1:] else []
        submitted = _time("{}-{}-{} {}:{}:{}".format(*times[-1].split("-")), notes)
        files = [e.at(m["file"], *e.parts[1:]) for m, e in own if m["file"] and m[2] == times[-1]]
        yield HandIn(id, "blackboard", name, submitted, notes=tuple(notes)), files


def _is_canvas(matches: list[re.Match[str]], entries: list[Entry]) -> bool:
    """Names such as ada_2_3_final.py fit the pattern too, but they repeat their numbers."""
    uploads = {m[0]: (m["anonymous"] or m["id"], m["attachment"], m["name"]) for m in matches}
    ids = {id for id, _, _ in uploads.values()}
    names = {(id, name) for id, _, name in uploads.values()}
    files = {e.name for e in entries if len(e.parts) == 1 and not _PAPERWORK.fullmatch(e.name)}
    return (
        2 * len(uploads.keys() & files) >= max(len(files), 1)
        and 2 * len(ids) > len(names)
        and (len(ids) > 1 or len(uploads) <= 3)
    )


def _canvas(found: Found) -> Iterator[Parcel]:
    clear = sorted(int(m["attachment"]) for m, _ in found if m["file"] and not _second_reading(m))
    readings = []
    for match, entry in found:
        # In team_7_4410_882301_x.py the ids are the later pair; in doe_4410_882301_7_x.py the
        # earlier. One assignment's attachment ids lie close together, which decides it.
        name = match["name"] or ""
        while clear and (other := _second_reading(match)):
            typical = clear[len(clear) // 2]
            if abs(int(other["attachment"]) - typical) >= abs(int(match["attachment"]) - typical):
                break
            name, match = f"{name}_{match['id']}", other
        readings.append((match, entry, name))
    for id, own in _grouped(readings, lambda r: r[0]["anonymous"] or r[0]["id"]).items():
        own.sort(key=lambda r: int(r[0]["attachment"] or 0))
        files, notes = {}, []
        for match, entry, _ in own:
            sent = match["file"] or match["entry"]
            parts = (_REPEAT.sub("", sent), *entry.parts[1:])
            if parts in files:
                notes.append(Note(f"{sent} is the latest upload of {parts[0]}, and counts."))
            files[parts] = entry.at(*parts)
        match, _, name = own[-1]
        layout: Layout = "canvas-anonymous" if match["anonymous"] else "canvas"
        late = "LATE_" in match[0][: match.start("anonymous" if match["anonymous"] else "id")]
        yield HandIn(id, layout, name, marked_late=late, notes=tuple(notes[-1:])), [*files.values()]


def _second_reading(match: re.Match[str]) -> re.Match[str] | None:
    """The same name with its first number taken as part of the student's name."""
    if match["id"] and re.match(r"\d+_.", match["file"] or "") and "LATE_" not in match[0]:
        return _CANVAS.fullmatch(f"_{match['attachment']}_{match['file']}")
    return None


_LMS = ((_MOODLE, _moodle), (_BLACKBOARD, _blackboard), (_CANVAS, _canvas))


def _is_nbgrader(entries: list[Entry], folder: str) -> bool:
    students = {e.parts[0] for e in entries if not _PAPERWORK.fullmatch(e.name)}
    nested = students - {e.parts[0] for e in entries if len(e.parts) < 3 and e.parts[-1] != "."}
    stamped = {e.parts[0] for e in entries if e.parts[2:] == ("timestamp.txt",)}
    return 2 * len(nested if folder == "submitted" else stamped) > len(students)


def _nbgrader(entries: list[Entry], assignment: Assignment, notices: list[str]) -> Iterator[Parcel]:
    nested = [e for e in entries if len(e.parts) > 2]
    names = {e.parts[1] for e in nested}
    if assignment.id in names:
        names = {assignment.id}
    elif len(names) > 1:
        holders = {e.parts[1] for e in nested if Path(e.parts[-1]).stem == assignment.stub.stem}
        if len(holders) != 1:
            raise Refused(
                f"The download holds several assignments ({', '.join(sorted(names))}). "
                f"Name the right one's folders {assignment.id}, or leave out the others."
            )
        names = holders
    name = min(names, default=assignment.id)
    for id, own in _grouped(entries, lambda e: e.parts[0]).items():
        files = {e.parts[2:]: e.at(*e.parts[2:]) for e in own if e.parts[1:-1][:1] == (name,)}
        if not files:
            notices.append(f"Not read: {id} has no folder {name}.")
            continue
        notes: list[Note] = []
        stamp = files.pop(("timestamp.txt",), None)
        submitted = _time(_first_line(stamp), notes) if stamp else None
        if submitted and not submitted.tzinfo:
            submitted = submitted.replace(tzinfo=UTC)  # as nbgrader reads it
        yield HandIn(id, "nbgrader", submitted=submitted, notes=tuple(notes)), [*files.values()]


def _first_line(entry: Entry) -> str:
    try:
        return entry.read(500)[:500].decode("utf-8-sig", "replace").partition("\n")[0].strip()
    except Refused:
        return ""


def _time(text: str, notes: list[Note]) -> datetime | None:
    try:
        return parse_time(text)
    except ValueError:
        notes.append(Note(f"The time of submission, {text!r}, is unreadable.", warning=True))
        return None


def parse_time(text: str) -> datetime:
    """An ISO date and time, with an offset, the name of a zone, or neither."""
    named = re.fullmatch(r"(.*\d) +([A-Za-z][\w/+-]+)", text)
    if not named:
        return datetime.fromisoformat(re.sub(r" +(?=[+-]\d)", "", text))
    from zoneinfo import ZoneInfo

    try:
        time = datetime.fromisoformat(named[1]).replace(tzinfo=ZoneInfo(named[2]))
        return time.astimezone(UTC)
    except KeyError, OSError, OverflowError:
        raise ValueError(f"unknown time zone {named[2]}") from None
