"""Finding a course and its assignments."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from grader.course.assignment import Assignment
from grader.course.course_settings import FILE, CourseSettings
from grader.course.settings import read_settings, read_toml
from grader.errors import Refused, suggest


class Course(Struct, frozen=True):
    root: Path

    @classmethod
    def find(cls, folder: Path | None = None) -> Course:
        """Return the course in `folder`, or else the nearest one from the current folder upward."""
        start = (folder or Path.cwd()).resolve()
        for candidate in [start] if folder else [start, *start.parents]:
            if (candidate / "assignments").is_dir():
                return cls(candidate)
        raise Refused(
            f"No course at {start}: a course is a folder that holds assignments/. "
            "Change into one, or name it with --course."
        )

    def settings(self) -> CourseSettings:
        """Return what course.toml sets, if there is one."""
        path = self.root / FILE
        return read_toml(path, CourseSettings) if path.is_file() else CourseSettings()

    def ids(self) -> list[str]:
        """Return the ids in reading order: 2.9 comes before 2.10."""
        found = (path.parent.name for path in self.root.glob("assignments/*/assignment.toml"))
        return sorted(found, key=lambda id: re.sub(r"\d+", lambda n: n[0].zfill(12), id))

    def chosen(self, named: Sequence[str] = ()) -> list[str]:
        """Return the ids that were named, or else all. Refuse a course without assignments."""
        if not (ids := self.ids()):
            raise Refused(f"{self.root} has no assignments yet. Add one with: grader new ID")
        return [self.known(id) for id in dict.fromkeys(named)] or ids

    def known(self, id: str | None) -> str:
        ids = self.chosen()
        if id is None or id not in ids:
            problem = f"There is no assignment {id!r}." if id else "Name an assignment."
            raise Refused(f"{problem} {suggest(id or '', ids)}")
        return id

    def assignment(self, id: str | None) -> Assignment:
        id = self.known(id)
        path = self.root / "assignments" / id / "assignment.toml"
        settings = read_settings(path, self.settings().late)
        return Assignment(id=id, root=self.root, **asdict(settings))

    def assignments(self) -> list[Assignment]:
        return [self.assignment(id) for id in self.ids()]
