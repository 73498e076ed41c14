"""Reads those of a student's files that can count, within the limits."""

import io
import re
from collections.abc import Iterable, Iterator

from grader.course import Assignment, written
from grader.errors import Refused
from grader.intake.archive import ARCHIVE, CODE, is_archive, unpack
from grader.intake.places import asked_for
from grader.lms.entry import Entry

MB = 2**20
MAX_BYTES = 256 * MB
MAX_ENTRIES = 50_000
MAX_NESTING = 3
MAX_CODE_FILES = 500
MAX_FILE_BYTES = 50 * MB  # a notebook holds its plots
MAX_HAND_IN_BYTES = 100 * MB
MAX_DATA_FILES = 1000
MAX_DATA_FILE_BYTES = 5 * MB
MAX_DATA_BYTES = 20 * MB

# Among the files that were read, this one lists those that were not, one on each line.
# No student's file has the name, since hidden files are never read.
UNREAD = ".unread"
UNOPENED = re.compile(r"(?i)\.(rar|7z|zipx|tar\.zst)$")  # archives of other kinds
_DOCUMENT = re.compile(r"(?i)\.(pdf|docx?|pptx?|odt|pages|html?|pyc)$")
_SAVED_AS_TEXT = re.compile(r"(?i)(\.(py|ipynb))\.(txt|json)$")  # by Notepad, or by a browser
_TOO_BIG = f"The submission expands past the limit of {MAX_BYTES // MB} MB."


def read_files(entries: list[Entry], assignment: Assignment) -> dict[str, bytes]:
    """Read a hand-in: its code, small data and `hand_in` files, with those in its archives."""
    entries = list(_unpacked(entries, assignment))
    if not any(CODE.search(e.name) or asked_for(assignment, e.name) for e in entries):
        others = [entry.name for entry in entries]
        found = f"only {listed(others)}" if others else "nor any other file"
        raise Refused(f"No .py or .ipynb file was handed in, {found}.")
    return read_within_limits(entries, assignment)


def read_within_limits(entries: list[Entry], assignment: Assignment) -> dict[str, bytes]:
    """Read code and `hand_in` files, or refuse them. Of the rest, read the data that fits."""
    code, asked, data, unread = [], [], [], []
    for entry in entries:
        if CODE.search(entry.name) or written.holds_answers(entry.name):
            code.append(entry)
        elif asked_for(assignment, entry.name):
            asked.append(entry)
        elif ARCHIVE.search(entry.name) or UNOPENED.search(entry.name):
            unread.append(entry.name)
        elif not _DOCUMENT.search(entry.name):
            data.append(entry)
    _check_code(code)
    _check_hand_in(asked)
    small = list(_small(data))
    unread += {entry.name for entry in data} - {entry.name for entry in small}
    files = {UNREAD: "\n".join(sorted(unread)).encode()} if unread else {}
    for entry in (*code, *asked, *small):
        name = CODE.sub(lambda suffix: suffix[0].lower(), entry.name)
        content = entry.read(entry.size)
        if files.setdefault(name, content) != content:
            raise Refused(f"Two different files are both named {name}.")
    return files


def _check_code(entries: list[Entry]) -> None:
    if len(entries) > MAX_CODE_FILES:
        raise Refused(f"More than {MAX_CODE_FILES} modules and notebooks were sent.")
    for entry in entries:
        if entry.size > MAX_FILE_BYTES:
            raise Refused(f"{entry.name} is larger than the limit of {MAX_FILE_BYTES // MB} MB.")
    if sum(entry.size for entry in entries) > MAX_BYTES:
        raise Refused(_TOO_BIG)


def _check_hand_in(entries: list[Entry]) -> None:
    if sum(entry.size for entry in entries) > MAX_HAND_IN_BYTES:
        largest = max(entries, key=lambda entry: entry.size)
        raise Refused(
            f"{largest.name} is {largest.size / MB:,.1f} MB, which takes the files to hand in "
            f"past the limit of {MAX_HAND_IN_BYTES // MB} MB. Save only what was asked for, "
            "such as a model's state_dict()."
        )


def _small(data: list[Entry]) -> Iterator[Entry]:
    """Yield the data files that fit the limits. A data set must not crowd out a settings file."""
    room = MAX_DATA_BYTES
    for entry in sorted(data, key=lambda e: (len(e.parts), e.size, e.parts))[:MAX_DATA_FILES]:
        if entry.size <= min(room, MAX_DATA_FILE_BYTES):
            room -= entry.size
            yield entry


def _unpacked(entries: list[Entry], assignment: Assignment) -> Iterator[Entry]:
    """Yield the files, with an archive as a folder of that name."""
    size = count = held = 0
    for depth in range(MAX_NESTING + 1):
        entries, inner = _relevant(entries, assignment), []
        size += sum(entry.size for entry in entries) if depth else 0
        if size > MAX_BYTES:
            others = (entry for entry in entries if not CODE.search(entry.name))
            _check_hand_in([entry for entry in others if asked_for(assignment, entry.name)])
            raise Refused(_TOO_BIG)
        for entry in entries:
            if entry.hazard:
                raise Refused(f"{entry.name} {entry.hazard}.")
            entry, packed = _identified(entry, assignment)
            if packed:
                spare = io.BytesIO()
                members, seen = _members(entry, MAX_ENTRIES - count, spare)
                inner += members
                count += seen
                held += entry.size + spare.seek(0, io.SEEK_END)  # in memory
                if held > 2 * MAX_BYTES:
                    raise Refused(_TOO_BIG)
            elif entry.parts[-1] != ".":
                yield entry
        if not (entries := inner):
            return
    raise Refused(f"Archives lie within archives more than {MAX_NESTING} deep.")


def _members(archive: Entry, max_entries: int, spare: io.BytesIO) -> tuple[list[Entry], int]:
    if archive.size > MAX_BYTES:
        raise Refused(f"{archive.name} is larger than the limit of {MAX_BYTES // MB} MB.")
    file = io.BytesIO(archive.read(archive.size))
    members, count = unpack(file, archive.name, max_entries, MAX_BYTES, spare)
    return [member.at(*archive.parts, *member.parts) for member in members], count


def _identified(entry: Entry, assignment: Assignment) -> tuple[Entry, bool]:
    """Return a file under a name that fits its content, and whether it is an archive to open.

    Autolab gives every hand-in the same name, whatever it is.
    """
    *folders, name = entry.parts
    name = _SAVED_AS_TEXT.sub(r"\1", name)
    named_as_archive = bool(ARCHIVE.search(name)) and not asked_for(assignment, entry.name)
    if not (named_as_archive or CODE.search(name)):
        return entry, False
    start = entry.read(512)
    if is_archive(start):
        return entry, True
    stem = CODE.sub("", ARCHIVE.sub("", name))
    if re.match(rb'(\xef\xbb\xbf)?\{\s*"(cells|metadata|nbformat)"\s*:', start):
        name = f"{stem}.ipynb"
    elif named_as_archive:
        if b"\0" in start or not re.search(rb"(?m)^(import|from|def|class|#|\"\"\")", start):
            return entry, True  # it is damaged, which opening it will say
        name = f"{stem}.py"
    return entry.at(*folders, name), False


def _relevant(entries: list[Entry], assignment: Assignment) -> list[Entry]:
    """Leave out any virtual environment, and in a copy of the course, the other folders."""
    venvs = tuple(
        e.name.removesuffix("pyvenv.cfg") for e in entries if e.name.endswith("/pyvenv.cfg")
    )[:20]
    entries = [e for e in entries if not e.name.startswith(venvs)]
    own = [e for e in entries if f"/assignments/{assignment.id}/" in f"/{e.name}"]
    return own or entries


def listed(names: Iterable[str]) -> str:
    """Return the first few names, for a message."""
    names = list(names)
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if names[6:] else "")
