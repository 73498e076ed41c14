"""nbgrader's folders: `submitted/jdoe/ps1/…`, with the time in `timestamp.txt`."""

from collections.abc import Iterator
from datetime import UTC
from pathlib import PurePosixPath

from grader.course import Assignment
from grader.errors import Refused
from grader.lms.entry import Entry
from grader.lms.handin import HandIn, Received, grouped
from grader.lms.times import submission_time


def is_download(entries: list[Entry], folder: str) -> bool:
    """Return whether the files, of a folder of that name, lie as nbgrader lays them."""
    students = {e.parts[0] for e in entries}
    nested = students - {e.parts[0] for e in entries if len(e.parts) < 3 and e.parts[-1] != "."}
    stamped = {e.parts[0] for e in entries if e.parts[2:] == ("timestamp.txt",)}
    return 2 * len(nested if folder == "submitted" else stamped) > len(students)


def handins(entries: list[Entry], assignment: Assignment) -> Iterator[Received]:
    """Yield the hand-ins of the students who have a folder for this assignment."""
    nested = [entry for entry in entries if len(entry.parts) > 2]
    name = _folder_name(nested, assignment)
    wanted = (entry for entry in nested if entry.parts[1] == name)
    for id, own in grouped(wanted, lambda entry: entry.parts[0]).items():
        files = {entry.parts[2:]: entry.at(*entry.parts[2:]) for entry in own}
        stamp = files.pop(("timestamp.txt",), None)
        submitted, notes = submission_time(stamp.first_line()) if stamp else (None, ())
        if submitted and not submitted.tzinfo:
            submitted = submitted.replace(tzinfo=UTC)  # as nbgrader reads it
        yield HandIn(id, "nbgrader", submitted=submitted, notes=notes), list(files.values())


def _folder_name(entries: list[Entry], assignment: Assignment) -> str:
    names = {entry.parts[1] for entry in entries}
    if assignment.id in names or len(names) < 2:
        return assignment.id if len(names) != 1 else min(names)
    holders = {e.parts[1] for e in entries if PurePosixPath(e.name).stem == assignment.stub.stem}
    if len(holders) != 1:
        raise Refused(
            f"The download holds several assignments ({', '.join(sorted(names))}). "
            f"Name the right one's folders {assignment.id}, or leave out the others."
        )
    return holders.pop()
