"""`grader check`. The engine starts first, so that torch loads while the rest is imported."""

import sys
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from grader.course import Assignment
from grader.engine.pool import Engine
from grader.errors import Refused
from grader.intake.code import load_submission
from grader.judge.messages import Job
from grader.result import Result
from grader.student import progress
from grader.student.commands import command
from grader.student.work import notebook_file, shown, work_file
from grader.submission import Submission

STDOUT = Path("-")


@dataclass(frozen=True)
class Options:
    file: Path | None = None
    exercises: tuple[str, ...] = ()
    public: bool = False
    device: str = "auto"
    debug: bool = False
    json: Path | None = None
    junit: Path | None = None
    course: Path | None = None  # as it was typed

    def __post_init__(self) -> None:
        for path in filter(None, (self.json, self.junit)):
            if path.suffix.lower() in (".py", ".ipynb"):
                raise Refused(
                    f"A report would overwrite {path}. Name another file for the report; to "
                    "check this one, use --file."
                )


class Checker:
    """Keeps an engine for as long as the assignment's tests stay the same."""

    def __init__(self, options: Options, *, warm: bool) -> None:
        self._options, self._warm = options, warm
        self._engine: Engine | None = None

    def start(self, assignment: Assignment) -> Engine:
        options = self._options
        for name in options.exercises:
            assignment.exercise(name)
        self._engine = self._engine or Engine(
            device=options.device, public_only=options.public, warm=self._warm, debug=options.debug
        )
        self._engine.prepare(assignment)
        return self._engine

    def check(
        self, assignment: Assignment, submission: Submission, exercises: tuple[str, ...]
    ) -> Result:
        """Only what a student may see."""
        job = Job(submission, exercises, simulate=not self._options.debug)
        try:
            return self.start(assignment).judge(assignment, job).for_student()
        except BaseException:
            self.close()  # it may still owe a reply, which the next check must not take for its own
            raise

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine = None


def check(assignment: Assignment, options: Options) -> Result:
    """Checks one assignment, prints the report, and writes the files that were asked for."""
    checker = Checker(options, warm=False)
    try:
        checker.start(assignment)
        file = options.file or work_file(assignment)
        return check_file(checker, assignment, file, load_submission(assignment, file), options)
    finally:
        checker.close()


def check_file(
    checker: Checker, assignment: Assignment, file: Path, submission: Submission, options: Options
) -> Result:
    from grader.reports import ci
    from grader.reports.json_report import as_json
    from grader.reports.terminal import Report, Screen, plain

    screen = Screen()
    screen.console.quiet = options.json == STDOUT
    with nullcontext() if screen.console.quiet else ci.quiet_commands():
        title = f"{assignment.id} {assignment.title}: {shown(file)}"
        screen.lines([plain(title, "bold"), plain("")])
        result = checker.check(assignment, submission, options.exercises)
        report = Report(screen, assignment, again=partial(_again, assignment, options))
        report.show(result, no_gpu=options.device == "auto" and "cuda" not in result.devices)
    if file.resolve() in (assignment.stub.resolve(), notebook_file(assignment).resolve()):
        progress.record(assignment, result, submission.fingerprint())
    if ci.on_github() and not screen.console.quiet:
        ci.report_to_github(result, assignment, file)
    try:
        if options.json:
            _write(options.json, as_json(result, assignment))
        if options.junit:
            ci.write_junit(result, assignment, options.junit)
    except OSError as error:
        raise Refused(f"Cannot write the report: {error}. Name another file.") from None
    return result


def _write(path: Path, data: bytes) -> None:
    if path == STDOUT:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    elif path.is_symlink() or (path.exists() and not path.is_file()):
        path.write_bytes(data)
    else:  # whoever reads it during --watch never sees half
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.unfinished")
        draft.write_bytes(data)
        draft.replace(path)


def _again(assignment: Assignment, options: Options, exercise: str) -> str:
    more = ["--public"] if options.public else []
    more += ["--device", options.device] if options.device != "auto" else []
    more += ["--course", str(options.course)] if options.course else []
    return command("check", assignment.id, exercise, options.file, more)
