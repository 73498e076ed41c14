"""Follows a student's files, and yields their work each time that it changes."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import watchfiles

from grader.course import Assignment, Course
from grader.course.files import suite_fingerprint, tree
from grader.errors import Refused
from grader.judge.suspects import Stamps
from grader.student.check import Work
from grader.student.work import work_file

_QUIET_MS = 25  # one save is several events
_HALF_SAVED_SECONDS = 0.25


class Watcher:
    """Yields the work as it is now, then after each save; or else why it cannot be read."""

    def __init__(self, assignment: Assignment, file: Path | None, reports: list[Path]) -> None:
        """Follow the work, and ignore the `reports` that each check writes."""
        self._assignment, self._file, self._reports = assignment, file, reports
        self._files = [file] if file else []
        self._latest: object = None
        # It tells another process whether the work that was last yielded has been saved again.
        self.saved_since = Stamps.of(())

    def __iter__(self) -> Iterator[Work | Refused | OSError]:
        while True:
            # Folders, since many editors save by renaming a new file over the old. Each by
            # itself, since the file may lie beside a .venv.
            watched = self._folders()
            saves = watchfiles.watch(
                *watched,
                recursive=False,
                step=_QUIET_MS,
                debounce=200,
                rust_timeout=200,
                yield_on_timeout=True,  # the first check starts once no save can be missed
            )
            for number, changes in enumerate(saves):
                if changes or not number:
                    yield from self._news()
                    if self._folders() != watched:
                        break

    def forget(self) -> None:
        """Take the next save for a change, even if it changes nothing."""
        self._latest = None

    def _folders(self) -> set[Path]:
        assignment = self._assignment
        own = [*tree(assignment.folder).values(), *tree(assignment.staff_folder).values()]
        folders = {assignment.folder, *(path.parent for path in own)}
        folders |= {path for folder in folders for path in folder.glob("[!._]*/")}  # still empty
        folders |= {path.parent for path in (*self._files, *assignment.shared_modules)}
        return {folder.resolve() for folder in folders if folder.is_dir()}

    def _news(self) -> Iterator[Work | Refused | OSError]:
        news: Work | Refused | OSError
        state: object
        try:
            news = self._read(Course(self._assignment.root).assignment(self._assignment.id))
            state = news, suite_fingerprint(news.assignment)
            self._files, self.saved_since = [*news.paths], Stamps.of(news.paths)
        except (Refused, OSError) as error:
            news, state = error, str(error)
        if state != self._latest:
            self._latest = state
            yield news

    def _read(self, assignment: Assignment) -> Work:
        """Wait a moment for a file that is empty, cut short or gone: it is still being saved."""
        with suppress(Refused, OSError):
            if (self._file or work_file(assignment)).stat().st_size:
                return Work.read(assignment, self._file, self._reports)
        time.sleep(_HALF_SAVED_SECONDS)
        return Work.read(assignment, self._file, self._reports)
