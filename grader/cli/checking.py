"""Prints a check as it goes: once, on each save, or for a whole course in CI."""

import sys
import time
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NoReturn

from grader.cli import actions
from grader.course import Assignment, Course
from grader.errors import GraderFault, Refused
from grader.reports.text import printable
from grader.result import Result
from grader.saving import replace_file
from grader.student.check import Checker, Work
from grader.student.commands import Commands
from grader.student.work import answered, shown, work_file

# These are imported while the engine works.
lazy from grader.reports.ci import write_junit
lazy from grader.reports.json_report import as_json
lazy from grader.reports.terminal import Report
lazy from grader.student.watch import Watcher

STDOUT = Path("-")
_CLEAR = "\x1b[2J\x1b[H"


@dataclass(frozen=True)
class Options:
    file: Path | None = None
    exercises: tuple[str, ...] = ()
    everything: bool = False  # every failure in full
    public: bool = False
    device: str = "auto"
    debug: bool = False
    json: Path | None = None
    junit: Path | None = None
    course: Path | None = None  # as it was typed

    @property
    def reports(self) -> list[Path]:
        return [path for path in (self.json, self.junit) if path]

    def __post_init__(self) -> None:
        for path in self.reports:
            if path.suffix.lower() in (".py", ".ipynb"):
                raise Refused(
                    f"A report would overwrite {path}. Name another file for the report; to "
                    "check this one, use --file."
                )


def check(assignment: Assignment, options: Options) -> Result:
    with _started(assignment, options, repeated=False) as checker:
        return _Run(checker, Work.read(assignment, options.file), options).run()


def watch(assignment: Assignment, options: Options) -> NoReturn:
    """Check on each save, until Ctrl-C."""
    with _started(assignment, options, repeated=True) as checker:
        if options.file:
            Work.read(assignment, options.file)  # a mistyped name is wrong use, not a half save
        watcher = Watcher(assignment, options.file, options.reports)
        stream = sys.stderr if options.json == STDOUT else sys.stdout
        for work in watcher:
            problem: Exception | None = None if isinstance(work, Work) else work
            try:
                if isinstance(work, Work):
                    _Run(checker, work, options, watcher).run()
            except (GraderFault, OSError) as error:  # a Refused here is wrong use, and ends it
                problem = error
            if problem:
                print(_fresh_screen() + printable(str(problem)), file=stream)
            print(f"\n{time.strftime('%X')}  Save to check again. Ctrl-C stops.", file=stream)
            stream.flush()
    raise AssertionError("a watcher never ends")


def check_begun(course: Course, junit: Path | None) -> int:
    """Check each assignment that has been begun, and return the worst exit status."""
    statuses, waiting = [0], []
    for id in course.ids():
        try:
            assignment = course.assignment(id)
            if not answered(assignment, work_file(assignment)):
                waiting.append(id)
                continue
            options = Options(everything=True, public=True, junit=junit and junit / f"{id}.xml")
            statuses.append(0 if check(assignment, options).passed else 1)
        except (Refused, GraderFault) as error:
            statuses.append(error.exit_status)
            _tell_ci(f"{id} was not checked. {error}")
            actions.annotate("error", str(error), f"{id} was not checked")
    if waiting:
        _tell_ci(f"Not begun: {', '.join(waiting)}.")
    return max(statuses)


def _tell_ci(text: str) -> None:
    with actions.quiet_commands():
        print(printable(text))
    actions.summarize(text)


def _started(assignment: Assignment, options: Options, *, repeated: bool) -> Checker:
    for name in options.exercises:
        assignment.exercise(name)
    checker = Checker(options.device, public=options.public, debug=options.debug, repeated=repeated)
    checker.start(assignment)
    return checker


def _fresh_screen() -> str:
    return _CLEAR if sys.stdout.isatty() else "\n"


class _Run:
    """One check: the verdict as soon as it is known, then the suspects, then the reports."""

    def __init__(
        self, checker: Checker, work: Work, options: Options, watcher: Watcher | None = None
    ) -> None:
        self._checker, self._work, self._options, self._watcher = checker, work, options, watcher
        self._file = work.file or work.assignment.stub
        self._answered = work.answered()
        self._quiet = options.json == STDOUT
        self._verdict = ""  # as it stands on the screen
        self._final: Result | None = None  # the result on the screen, once its verdicts stand

    @cached_property
    def _report(self) -> Report:
        assignment, options = self._work.assignment, self._options
        commands = Commands(
            assignment.id, options.file, options.device, options.public, options.course
        )
        return Report(assignment, commands, brief=not (options.everything or options.exercises))

    def run(self) -> Result:
        options = self._options
        with nullcontext() if self._quiet else actions.quiet_commands():
            result = self._checker.check(
                self._work, options.exercises, self._show_early, meanwhile=self._show_heading
            )
            if self._final:
                self._print(self._report.afterthoughts(result.notes[len(self._final.notes) :]))
            else:
                self._show_verdict(result)
            result, repaired = self._search(result)
            self._print(self._report.advice(result, repaired))
        if not self._quiet:
            actions.report(result, self._work.assignment, self._file)
        self._write_reports(result)
        return result

    def _search(self, result: Result) -> tuple[Result, frozenset[str]]:
        options = self._options
        wanted = result.exercises if options.json else self._report.explained(result)
        names = [exercise.name for exercise in wanted]
        if not self._watcher:
            return self._checker.search(self._work, result, names)
        if options.json and options.json.is_file():  # its reader need not wait for the suspects
            self._write_reports(result)
        found = self._checker.search(self._work, result, names, self._watcher.saved_since)
        if self._watcher.saved_since():  # the search was cut short
            self._watcher.forget()
        return found

    def _show_heading(self) -> None:
        room = _fresh_screen() if self._watcher else ""
        self._print(room + self._report.heading(shown(self._file)))

    def _show_early(self, result: Result, final: bool) -> None:
        if final or self._watcher:  # only a watch can take back what it has shown
            self._show_verdict(result)
        self._final = result if final else None

    def _show_verdict(self, result: Result) -> None:
        no_gpu = self._options.device == "auto" and "cuda" not in result.devices
        questions = {} if self._options.exercises else self._answered
        verdict = self._report.verdict(result, questions, no_gpu=no_gpu)
        if verdict != self._verdict:
            if self._verdict:
                self._show_heading()
            self._print(verdict)
        self._verdict = verdict

    def _print(self, text: str) -> None:
        if not self._quiet:
            print(text, end="", flush=True)

    def _write_reports(self, result: Result) -> None:
        options, assignment = self._options, self._work.assignment
        try:
            if options.json:
                _write(options.json, as_json(result, assignment, self._answered))
            if options.junit:
                write_junit(result, assignment, options.junit)
        except OSError as error:
            raise Refused(f"Cannot write the report: {error}. Name another file.") from None


def _write(path: Path, data: bytes) -> None:
    if path == STDOUT:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    elif path.is_symlink() or (path.exists() and not path.is_file()):
        path.write_bytes(data)
    else:  # whoever reads it during --watch never sees half
        replace_file(path, [data])
