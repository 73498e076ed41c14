"""What the latest checks found, and which hints were read. Losing it costs nothing."""

from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import msgspec

from grader.course import Assignment
from grader.result import Repair, Result, Status


class Progress(msgspec.Struct):
    checked: dict[str, tuple[Status, Decimal]] = {}
    submission: str = ""  # the fingerprint of the file last checked
    hints: dict[str, int] = {}
    repairs: dict[str, Repair] = {}  # that the latest check of each exercise found

    def passed(self, exercise: str) -> bool:
        return exercise in self.checked and self.checked[exercise][0] == "passed"


def _path(assignment: Assignment) -> Path:
    return assignment.root / ".progress" / f"{assignment.id}.json"


def load(assignment: Assignment) -> Progress:
    try:
        return msgspec.json.decode(_path(assignment).read_bytes(), type=Progress)
    except OSError, msgspec.DecodeError:
        return Progress()


def save(assignment: Assignment, progress: Progress) -> None:
    path = _path(assignment)
    with suppress(OSError):  # a read-only course can still be checked
        path.parent.mkdir(exist_ok=True)
        (path.parent / ".gitignore").write_bytes(b"*\n")
        path.write_bytes(msgspec.json.encode(progress))


def record(assignment: Assignment, result: Result, submission: str = "") -> None:
    progress = load(assignment)
    progress.checked |= {e.name: (e.status, e.score) for e in result.exercises}
    progress.submission = submission
    save(assignment, progress)


def record_repairs(assignment: Assignment, repairs: Mapping[str, Repair | None]) -> None:
    """Replace the repairs of the exercises that were checked."""
    progress = load(assignment)
    latest = {name: repair for name, repair in {**progress.repairs, **repairs}.items() if repair}
    if latest != progress.repairs:
        progress.repairs = latest
        save(assignment, progress)
