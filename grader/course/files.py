"""Which of an assignment's files an answer sees, and which of them are the student's."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from grader.course.assignment import Assignment, Settings
from grader.submission import Submission

LEDGER = ".grader/released.json"  # in a student's copy: the hash of each file as it was released
ORIGINALS = ".grader/stubs"

_TESTS = re.compile(r"(.*/)?(tests?/.*|test_[^/]*\.py|[^/]*_test\.py|conftest\.py)")


def tree(folder: Path) -> dict[str, Path]:
    """Return the files under a folder by their relative paths, less hidden ones and caches."""
    found: dict[str, Path] = {}
    for parent, folders, files in folder.walk(follow_symlinks=True):
        folders[:] = sorted(
            name
            for name in folders
            if name[0] != "." and name != "__pycache__"
            if not (parent / name / "pyvenv.cfg").exists()
        )
        paths = (parent / name for name in sorted(files) if name[0] != ".")
        found |= {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
    return found


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    """Return whether a path fits one of the patterns, or lies in a folder that one names."""
    return any(
        name == pattern or name.startswith(f"{pattern}/") or PurePosixPath(name).full_match(pattern)
        for pattern in patterns
    )


def is_students(assignment: Settings, name: str) -> bool:
    """Return whether the file is the student's to write."""
    return name in assignment.modules or matches_any(name, assignment.hand_in)


def is_test(assignment: Settings, name: str) -> bool:
    """Return whether the file belongs to the tests, so that an answer does not see it."""
    if is_students(assignment, name):
        return False
    return bool(_TESTS.fullmatch(name)) or matches_any(name, assignment.test_data)


def staff_files(assignment: Assignment) -> dict[str, Path]:
    """Return the files in the assignment's folder that came from the staff.

    A student's copy lists what was released, and keeps the originals of what they may edit.
    """
    files = tree(assignment.folder)
    ledger, prefix = assignment.root / LEDGER, f"assignments/{assignment.id}/"
    with suppress(OSError, msgspec.DecodeError):
        released = msgspec.json.decode(ledger.read_bytes(), type=dict[str, str])
        if f"{prefix}assignment.toml" in released:
            files = {name: path for name, path in files.items() if prefix + name in released}
    return files | tree(assignment.root / ORIGINALS / assignment.id)


def given_files(assignment: Assignment) -> dict[str, Path]:
    """Return what the staff give an answer: the stubs, helpers, packages and `data`."""
    return {
        name: path
        for name, path in staff_files(assignment).items()
        if matches_any(name, assignment.data)
        or is_students(assignment, name)
        or (name.endswith(".py") and not is_test(assignment, name))
    }


def counted(assignment: Settings, submission: Submission, given: Iterable[str]) -> Submission:
    """Return the submission less the files of which the staff's copy, in `given`, counts."""
    staff = {name for name in given if not is_students(assignment, name)} - {submission.main}
    return replace(submission, files={n: d for n, d in submission.files.items() if n not in staff})


def judging_files(assignment: Assignment) -> list[Path]:
    """Return every file that a verdict can depend on, other than assignment.toml."""
    prose = ("assignment.toml", "README.md", "Makefile")
    public = (path for name, path in tree(assignment.folder).items() if name not in prose)
    return [*public, *tree(assignment.staff_folder).values(), *assignment.shared_modules]


def fingerprint(assignment: Assignment) -> str:
    """Return a hash that changes when a raw score could: not for a title, a hint or a due date."""
    digest = _hash_settings(assignment)
    for path in judging_files(assignment):
        name = path.relative_to(assignment.root).as_posix()
        with path.open("rb") as file:
            digest.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def suite_fingerprint(assignment: Assignment) -> str:
    """Return a hash that changes with the tests or the staff's helpers, and not with an answer.

    It reads no file, so it holds only on this machine.
    """
    public = [
        path
        for name, path in staff_files(assignment).items()
        if is_test(assignment, name)
        or not (is_students(assignment, name) or _is_loose(assignment, name))
    ]
    digest = _hash_settings(assignment)
    for path in (*public, *tree(assignment.staff_folder).values(), *assignment.shared_modules):
        status = path.stat()
        digest.update(
            bytes(path) + b" %d %d %d" % (status.st_ctime_ns, status.st_mtime_ns, status.st_size)
        )
    return digest.hexdigest()


def _is_loose(assignment: Assignment, name: str) -> bool:
    """Return whether a file is neither code, nor data, nor settings: a handout or a report."""
    return not (
        name.endswith((".py", ".ini", ".cfg", "pyproject.toml"))
        or matches_any(name, assignment.data)
    )


def _hash_settings(assignment: Assignment) -> hashlib._Hash:
    exercises = {name: replace(e, hints=()) for name, e in assignment.exercises.items()}
    files = assignment.module, assignment.hand_in, assignment.data, assignment.test_data
    return hashlib.sha256(
        msgspec.json.encode([exercises, files, assignment.limits, assignment.devices])
    )
