"""`grader check --watch`: checks again on each save, with torch kept loaded."""

import time
from contextlib import suppress
from pathlib import Path

from grader.course import Assignment, Course
from grader.course.files import judging_files, suite_fingerprint
from grader.errors import GraderFault, Refused
from grader.intake.code import load_submission
from grader.student.check import STDOUT, Checker, Options, check_file
from grader.student.work import work_file
from grader.submission import Submission

_QUIET_MS = 25  # one save is several events
_HALF_SAVED_SECONDS = 0.25


def watch(assignment: Assignment, options: Options) -> None:
    """Ends only with Ctrl-C."""
    checker = Checker(options, warm=True)
    try:
        checker.start(assignment)
        if options.file:
            load_submission(assignment, options.file)
        _Watcher(checker, assignment, options).run()
    finally:
        checker.close()


class _Watcher:
    def __init__(self, checker: Checker, assignment: Assignment, options: Options) -> None:
        from grader.reports.terminal import Screen

        self._checker, self._assignment, self._options = checker, assignment, options
        self._screen = Screen()
        self._screen.console.stderr = options.json == STDOUT
        self._shown: object = None
        # Folders, since many editors save by renaming a new file over the old. Not their trees,
        # since the file may lie beside a .venv.
        files = [options.file or assignment.stub, assignment.stub, *judging_files(assignment)]
        self._folders = {file.resolve().parent for file in files}

    def run(self) -> None:
        import watchfiles

        while True:
            watched = {folder for folder in self._folders if folder.is_dir()}
            self._folders = set(watched)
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
                    self._recheck()
                if self._folders != watched:
                    break

    def _recheck(self) -> None:
        options, state = self._options, None
        try:
            assignment = Course(self._assignment.root).assignment(self._assignment.id)
            file, submission = self._read(assignment)
            self._folders |= {(file.parent / s.name).resolve().parent for s in submission.sources}
            state = file, submission, suite_fingerprint(assignment)
            if self._is_news(state):
                check_file(self._checker, assignment, file, submission, options)
            else:
                return
        except (Refused, GraderFault, OSError) as error:
            if state and isinstance(error, Refused):  # wrong use, which no save will mend
                raise
            if not state and not self._is_news(str(error)):
                return
            self._screen.say(str(error), "bold red")
        self._screen.say()
        self._screen.say(f"{time.strftime('%X')}  Save to check again. Ctrl-C stops.", "dim")

    def _is_news(self, state: object) -> bool:
        """If so, makes room for it."""
        if state == self._shown:
            return False
        if self._screen.console.is_terminal:
            self._screen.console.clear()
        elif self._shown:
            self._screen.say()
        self._shown = state
        return True

    def _read(self, assignment: Assignment) -> tuple[Path, Submission]:
        """A file that is empty, cut short or gone is probably still being saved."""
        with suppress(Refused, OSError):
            file = self._options.file or work_file(assignment)
            if file.stat().st_size:
                return file, load_submission(assignment, file)
        time.sleep(_HALF_SAVED_SECONDS)
        file = self._options.file or work_file(assignment)
        return file, load_submission(assignment, file)
