"""Lays out a sandbox's working folder: the staff's files, and the student's over them."""

import shutil
import sys
from contextlib import suppress
from itertools import islice
from pathlib import Path

from grader.course.files import counted
from grader.sandbox.protocol import Setup
from grader.submission import Submission

_MAX_LINKS = 200  # a data set of many files is linked as a whole


def given_folder(setup: Setup) -> Path:
    """Return the read-only folder of what the staff give an answer."""
    return Path(setup.home, "data")


def what_counts(setup: Setup, submission: Submission) -> Submission:
    """Return the submission less its copies of the staff's files."""
    given = (name for name in submission.files if (given_folder(setup) / name).is_file())
    return counted(setup.settings, submission, given)


def link_given(setup: Setup) -> None:
    """Put the staff's files in the working folder. Call it before confinement forbids links."""
    folders, links = [(given_folder(setup), Path())], 0
    for source, target in folders:
        for entry in source.iterdir():
            place = target / entry.name
            if place.as_posix() == setup.settings.module:  # the student's always replaces it
                continue
            if entry.is_dir():
                size = sum(1 for _ in islice(entry.iterdir(), _MAX_LINKS + 1))
                if links + size <= _MAX_LINKS or sys.platform == "win32":
                    links += size
                    place.mkdir()
                    place.chmod(0o777)  # the sandbox may go on as another user
                    folders.append((entry, place))
                    continue
            # A linked module that resolves its own path would find the stubs beside it.
            if entry.suffix == ".py" or sys.platform == "win32":
                shutil.copy(entry, place)
            else:
                place.symlink_to(entry)


class Folder:
    """The working folder, once the student's files are in it, with `main` as the module too."""

    def __init__(self, setup: Setup, submission: Submission) -> None:
        self.root, self.submission = Path.cwd(), what_counts(setup, submission)
        self._files = self.submission.files | {setup.settings.module: as_module(submission)}
        for name, data in self._files.items():
            self._write(name, data)

    def restore(self) -> None:
        """Put back the files that the student's top-level code has changed or removed."""
        for name, data in self._files.items():
            with suppress(OSError):
                path = self.root / name
                if path.stat().st_size == len(data) and path.read_bytes() == data:
                    continue
            self._write(name, data)

    def _write(self, name: str, data: bytes) -> None:
        path = self.root / name
        with suppress(OSError):  # its name is too long, or that of one of the staff's folders
            for parent in reversed(Path(name).parents[:-1]):
                _make_writable(self.root / parent)
            path.unlink(missing_ok=True)
            path.write_bytes(data)


def _make_writable(folder: Path) -> None:
    if folder.is_symlink():
        source = folder.readlink()
        folder.unlink()
        shutil.copytree(source, folder)
    folder.mkdir(exist_ok=True)


def as_module(submission: Submission) -> bytes:
    if submission.main in submission.files:
        return submission.files[submission.main]
    cells = submission.source(submission.main).cells
    return "\n".join(cell.text for cell in cells).encode(errors="replace")
