"""Starts a course, or an assignment, from an example that passes `verify`."""

import re
from collections.abc import Mapping
from pathlib import Path

from grader.course import Course
from grader.errors import Refused

FOLDER_MAKEFILE = b"include ../../Makefile\n"  # so that make works inside the folder too
_TEMPLATES = Path(__file__).parent / "templates" / "example"
_FILES = {
    "assignments/{}/assignment.toml": "assignment.toml.in",
    "assignments/{}/README.md": "handout.in",
    "assignments/{}/answers.py": "stub.in",
    "assignments/{}/test_public.py": "public.in",
    "solutions/{}/answers.py": "model.in",
    "solutions/{}/test_hidden.py": "hidden.in",
    "solutions/{}/mistakes.py": "mistakes.in",
    "solutions/{}/alternatives.py": "alternatives.in",
}


def init(folder: Path) -> None:
    if (folder / "assignments").exists():
        raise Refused(
            f"{folder} is already a course. Add to it with `grader new ID`, or give it this "
            "grader's Makefile and workflows with --update."
        )
    if folder.is_file():
        raise Refused(f"{folder} is a file. Name a folder for the course.")
    new(Course(folder), "1.1")
    if not (folder / "README.md").exists():
        (folder / "README.md").write_bytes((_TEMPLATES / "course.in").read_bytes())


def new(course: Course, id: str) -> None:
    add(course, id, {name: (_TEMPLATES / file).read_bytes() for name, file in _FILES.items()})


def add(course: Course, id: str, files: Mapping[str, bytes]) -> None:
    """Write a new assignment. In a file's path, `{}` stands for the id."""
    if not re.fullmatch(r"\w([\w.-]{0,62}\w)?", id):
        raise Refused(f"{id!r} cannot name a folder everywhere. Use letters, digits, '.' and '-'.")
    for side in ("assignments", "solutions"):
        if (course.root / side / id).exists():
            raise Refused(f"{course.root / side / id} exists already. Choose another id.")
    for name, data in {"assignments/{}/Makefile": FOLDER_MAKEFILE, **files}.items():
        path = course.root / name.replace("{}", id, 1)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
