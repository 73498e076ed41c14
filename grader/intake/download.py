"""Recognises a download by its names, and sorts its files into hand-ins."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from grader.course import Assignment
from grader.errors import Refused
from grader.intake.archive import ARCHIVE, CODE, CODE_PAGES, listing
from grader.lms import autolab, blackboard, brightspace, canvas, gradescope, moodle, nbgrader
from grader.lms.entry import Entry, Hazard
from grader.lms.handin import HandIn, Received, grouped
from grader.result import Note

_BY_NAME = (moodle, blackboard, brightspace, autolab, canvas)  # the most telling pattern first
_PAPERWORK = re.compile(r"(?i)readme(\..*)?|index\.html|.*\.(csv|tsv|xlsx?)")
_EXTENSION = re.compile(r"(?i)(\.(py|ipynb|tar))?\.\w+$")


class Download(Struct, frozen=True):
    handins: list[Received]  # a student's attempts oldest first
    notices: list[str]  # about files that are nobody's


@contextmanager
def open_download(
    source: Path, assignment: Assignment, skip: Iterable[Path] = ()
) -> Iterator[Download]:
    """Sort a folder, an archive or a lone file. Its files can be read until the block ends."""
    with listing(source, skip) as entries:
        download = sort_out(entries, source, assignment)
        if not download.handins:
            raise Refused(" ".join([f"{source} holds no submissions.", *download.notices[:3]]))
        yield download


def sort_out(entries: list[Entry], source: Path, assignment: Assignment) -> Download:
    notices = [f"Not read: {e.name} {e.hazard}." for e in entries if _is_outside(e)]
    entries = sorted((e for e in entries if not _is_outside(e)), key=lambda e: e.parts)
    name = ARCHIVE.sub("", source.resolve().name)
    if (len(entries) > 1 or ARCHIVE.search(source.name)) and _is_one_students(entries, assignment):
        return Download([(HandIn(name, "plain"), entries)], notices)
    entries, folder = _unwrap(entries, name, assignment)
    work = [entry for entry in entries if not _is_paperwork(entry)]
    if gradescope.is_download(work):
        handins = list(gradescope.handins(work))
    elif nbgrader.is_download(work, folder):
        handins = list(nbgrader.handins(work, assignment))
        absent = {entry.parts[0] for entry in work} - {handin.id for handin, _ in handins}
        notices += [f"Not read: {id} has no folder for {assignment.id}." for id in sorted(absent)]
    else:
        handins, others = _by_name(entries)
        unread = [entry.name for entry in others if _is_paperwork(entry)]
        if handins and handins[0][0].layout == "brightspace":
            unread = [name for name in unread if name != "index.html"]
        notices += [f"Not read: {name} is no student's work." for name in unread]
        handins = _with_plain(handins, [entry for entry in others if not _is_paperwork(entry)])
    return Download([(_with_readings(handin, files), files) for handin, files in handins], notices)


def _is_outside(entry: Entry) -> bool:
    """Return whether a path climbs out of the download without starting in a student's folder."""
    return entry.hazard is Hazard.CLIMBS and (entry.parts[0] == ".." or ".." not in entry.parts)


def _is_paperwork(entry: Entry) -> bool:
    return len(entry.parts) == 1 and bool(_PAPERWORK.fullmatch(entry.name))


def _is_one_students(entries: list[Entry], assignment: Assignment) -> bool:
    """Return whether these are the files of one hand-in, as `submit` packs them."""
    own = {assignment.module, str(PurePosixPath(assignment.module).with_suffix(".ipynb"))}
    if not any(entry.name in own for entry in entries):
        return False
    defined = "|".join(re.escape(name.partition(".")[0]) for name in assignment.exercises)
    answer = re.compile(rf"\b(def|class) +({defined})\b".encode())

    def is_anothers(entry: Entry) -> bool:
        if entry.hazard or not CODE.search(entry.name):
            return bool(entry.hazard or ARCHIVE.search(entry.name))
        return entry.name not in {*own, *assignment.modules} and (
            entry.parts[-1] == assignment.stub.name or bool(answer.search(entry.read(2**20)))
        )

    with suppress(Refused):
        return not any(map(is_anothers, entries))
    return False


def _unwrap(entries: list[Entry], folder: str, assignment: Assignment) -> tuple[list[Entry], str]:
    """Go down to the folder whose entries are students. Return its files and its name."""
    tops = {entry.parts[0] for entry in entries if not _is_paperwork(entry)}
    if "submitted" in tops and tops & {"source", "release"}:
        tops = {"submitted"}  # a whole nbgrader course
    inside = [e.at(*e.parts[1:]) for e in entries if len(tops) == 1 and e.parts[0] in tops]
    if folder == "submitted" or not inside or not all(0 < len(e.parts) < 100 for e in inside):
        return entries, folder
    [top] = tops
    if gradescope.is_download(inside):
        return inside, top
    children = {e.parts[0] for e in inside if CODE.search(e.name) or ARCHIVE.search(e.name)}
    own = {assignment.stub.stem, assignment.module.partition("/")[0], "assignments"}
    students = any(lms.NAME.fullmatch(top) for lms in (moodle, brightspace))
    if students or any(PurePosixPath(child).stem in own for child in children):
        return entries, folder  # a class of one
    deeper, name = _unwrap(inside, top, assignment)
    wraps = (
        deeper is not inside
        or len(children) > 1
        or top.lower() in (folder.lower(), "submissions", "submitted")
        or any(lms.NAME.fullmatch(child) for child in children for lms in _BY_NAME)
    )
    return (deeper, name) if wraps else (entries, folder)


def _by_name(entries: list[Entry]) -> tuple[list[Received], list[Entry]]:
    """Return the hand-ins of the first LMS whose names are found, and the other files."""
    loose = {entry.name for entry in entries if len(entry.parts) == 1 and not _is_paperwork(entry)}
    for lms in _BY_NAME:
        named = [(match, e) for e in entries if (match := lms.NAME.fullmatch(e.parts[0]))]
        if named and (lms is not canvas or canvas.is_download(named, loose)):
            others = [entry for entry in entries if not lms.NAME.fullmatch(entry.parts[0])]
            return list(lms.handins(named)), others
    return [], entries


def _with_plain(handins: list[Received], entries: list[Entry]) -> list[Received]:
    """Add files and folders that are named by their student's id."""
    latest = {handin.id: files for handin, files in handins}
    stray = (Note("Is not named like the rest of the download.", warning=True),) if handins else ()
    by_id = grouped(entries, lambda e: e.parts[0] if e.parts[1:] else _EXTENSION.sub("", e.name))
    plain = []
    for id, own in by_id.items():
        files = [entry.at(*entry.parts[1:] or entry.parts) for entry in own]
        if id in latest:
            latest[id] += files
        else:
            plain.append((HandIn(id, "plain", notes=stray), files))
    return handins + plain


def _with_readings(handin: HandIn, files: list[Entry]) -> HandIn:
    """Flag an id whose code page was guessed. A roster may hold one of its other readings."""
    code_page = next((entry.code_page for entry in files if entry.code_page), None)
    if not code_page or (handin.id.isascii() and "\\" not in handin.id):
        return handin
    written = handin.id.encode(code_page, "replace")
    readings = {written.decode(other, "replace") for other in CODE_PAGES} - {handin.id}
    note = Note(
        "The id is not in UTF-8 in the download, so its letters may be misread. "
        "Check whose work this is.",
        warning=True,
    )
    aliases = (*handin.aliases, *sorted(readings))
    return replace(handin, aliases=aliases, notes=(*handin.notes, note))
