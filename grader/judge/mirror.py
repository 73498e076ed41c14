"""A judge's own copy of the files that suites may use.

A suite's `__file__`, its working folder and its temporary folder lie in it, and it is put back
after each submission. So what a suite writes there reaches no other submission.
"""

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from grader.course import Assignment
from grader.course.files import staff_files, tree

# What is larger, or lies in a fuller folder, is data to be read, and is only linked.
_MAX_BYTES = 2**20
_MAX_FILES = 200


class Mirror:
    def __init__(self, assignment: Assignment, home: str, hidden: bool) -> None:
        self._home = Path(tempfile.mkdtemp(dir=home))
        self.root = self._home / "course"
        self.folder = self.root / "assignments" / assignment.id
        self.staff_folder = self.root / "solutions" / assignment.id
        self.temporary = self.root / "tmp"
        for folder in (self.folder, self.temporary):
            folder.mkdir(parents=True)
        self._copy({path.name: path for path in assignment.shared_modules}, self.folder.parent)
        self._copy(staff_files(assignment), self.folder, assignment.folder)
        if hidden:
            self._copy(tree(assignment.staff_folder), self.staff_folder, assignment.staff_folder)
        self._saved: list[tuple[str, int, int]] = []

    def _copy(self, files: dict[str, Path], target: Path, source: Path | None = None) -> None:
        folders = {name: name.rpartition("/")[0] for name in files}
        code = {folder for name, folder in folders.items() if name.endswith(".py")}
        counts = Counter(folders.values())
        linked = [f for f in sorted(counts) if f and f not in code and counts[f] > _MAX_FILES]
        can_link = os.name == "posix"
        for folder in linked if source and can_link else ():
            if not (target / folder).exists():
                (target / folder).parent.mkdir(parents=True, exist_ok=True)
                (target / folder).symlink_to(Path(source or "", folder))
        for name, path in files.items():
            if not (copy := target / name).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                if can_link and path.stat().st_size > _MAX_BYTES:
                    copy.symlink_to(path)
                else:
                    shutil.copyfile(path, copy)

    def save(self) -> None:
        """Take the files as they are now as those that each submission starts with."""
        shutil.copytree(self.root, self._home / "saved", symlinks=True)
        self._saved = self._state()

    def is_unchanged(self) -> bool:
        return self._state() == self._saved

    def restore(self) -> None:
        if not self.is_unchanged():
            shutil.rmtree(self.root, ignore_errors=True)
            shutil.copytree(self._home / "saved", self.root, symlinks=True, dirs_exist_ok=True)
            self._saved = self._state()

    def remove(self) -> None:
        shutil.rmtree(self._home, ignore_errors=True)

    def _state(self) -> list[tuple[str, int, int]]:
        state, folders = [], [str(self.root)]
        for folder in folders:
            for entry in os.scandir(folder):
                status = entry.stat(follow_symlinks=False)
                state.append((entry.path, status.st_ctime_ns, status.st_size))
                folders += [entry.path] if entry.is_dir(follow_symlinks=False) else []
        return state
