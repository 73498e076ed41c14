"""Finding a course and its assignments."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from grader.course.assignment import Assignment
from grader.course.settings import read_settings
from grader.errors import Refused, suggest


class Course(Struct, frozen=True):
    root: Path

    @classmethod
    def find(cls, folder: Path | None = None) -> Course:
        """The course in `folder`, or else the nearest one from the current folder upward."""
        start = (folder or Path.cwd()).resolve()
        for candidate in [start] if folder else [start, *start.parents]:
            if (candidate / "assignments").is_dir():
                return cls(candidate)
        raise Refused(
            f"No course at {start}: a course is a folder that holds assignments/. "
            "Change into one, or name it with --course."
        )

    def ids(self) -> list[str]:
        """In reading order: 2.9 comes before 2.10."""
        found = (path.parent.name for path in self.root.glob("assignments/*/assignment.toml"))
        return sorted(found, key=lambda id: re.sub(r"\d+", lambda n: n[0].zfill(12), id))

    def chosen(self, named: Sequence[str] = ()) -> list[str]:
        """The ids that were named, or else all. A course without assignments is refused."""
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
        settings = read_settings(self.root / "assignments" / id / "assignment.toml")
        return Assignment(id=id, root=self.root, **asdict(settings))

    def assignments(self) -> list[Assignment]:
        return [self.assignment(id) for id in self.ids()]
