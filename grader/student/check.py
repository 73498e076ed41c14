"""Checks a student's work, and looks for the mistake behind a failure."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from grader.course import Assignment, written
from grader.engine.warm import WarmEngine
from grader.errors import GraderFault
from grader.intake.code import pack
from grader.judge.messages import Early, Job
from grader.judge.suspects import search_task, with_suspects
from grader.result import Note, Result, Suspect
from grader.student import progress
from grader.student.work import notebook_file, work_file
from grader.submission import Submission
lazy from grader.engine.pool import Engine
lazy from grader.feedback.helpers import helpers_of


@dataclass(frozen=True)
class Work:
    """What is to be checked."""

    assignment: Assignment
    submission: Submission
    file: Path | None = None  # None for the cells of a running notebook
    paths: tuple[Path, ...] = ()  # of all its files
    notes: tuple[Note, ...] = ()  # about files that are left out

    @classmethod
    def read(cls, assignment: Assignment, file: Path | None, less: Collection[Path] = ()) -> Work:
        """Return the work in `file`, or else in the assignment's folder, `less` some files."""
        file = file or work_file(assignment)
        packed = pack(assignment, file)
        root = file.resolve().parents[packed.submission.main.count("/")]
        left_out = {path.resolve() for path in less}
        files = {
            name: data
            for name, data in packed.submission.files.items()
            if root / name not in left_out
        }
        paths = (file, *(root / name for name in packed.files if root / name not in left_out))
        submission = replace(packed.submission, files=files)
        return cls(assignment, submission, file, paths, tuple(packed.notes))

    @property
    def is_usual(self) -> bool:
        """Whether this is the student's main work, and not some other file."""
        usual = self.assignment.stub.resolve(), notebook_file(self.assignment).resolve()
        return self.file is None or self.file.resolve() in usual

    def answered(self) -> dict[str, bool]:
        """Return whether each written question has an answer."""
        answers = written.answers(self.assignment, self.submission)
        return {name: bool(text) for name, text in answers.items()}


class Checker:
    """Holds an engine: its own if checks are `repeated`, and else the server that stays warm."""

    def __init__(
        self,
        device: str = "auto",
        *,
        public: bool = False,
        debug: bool = False,
        repeated: bool = False,
    ) -> None:
        self._device, self._public, self._debug, self._repeated = device, public, debug, repeated
        self._engine: Engine | WarmEngine | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def start(self, assignment: Assignment) -> Engine | WarmEngine:
        """Return the engine, without waiting for it to load torch."""
        if self._engine is None and (self._repeated or self._debug):
            self._engine = Engine(
                device=self._device,
                public_only=self._public,
                warm=self._repeated,
                debug=self._debug,
            )
        self._engine = self._engine or WarmEngine(device=self._device, public_only=self._public)
        self._engine.prepare(assignment)
        return self._engine

    def check(
        self,
        work: Work,
        exercises: tuple[str, ...] = (),
        on_early: Early | None = None,
        meanwhile: Callable[[], object] = bool,
    ) -> Result:
        """Return what a student may see of the result, and record their progress.

        `meanwhile` is called once, while a server does the judging if there is one.
        """
        assignment = work.assignment
        # The exercises that these call are judged too, so that a broken one gets the blame.
        helpers = helpers_of(work.submission, assignment.exercises) if exercises else {}
        judged = (*exercises, *(helper for name in exercises for helper in helpers[name]))
        job = Job(
            work.submission,
            exercises if self._debug else judged,
            simulate=not self._debug,
            printed=len(exercises) == 1,
        )

        def shown(result: Result) -> Result:
            asked = (e for e in result.exercises if not exercises or e.name in exercises)
            notes = (*work.notes, *result.notes)
            return replace(result, exercises=tuple(asked), notes=notes).for_student()

        early = on_early and (lambda result, final: on_early(shown(result), final))
        if isinstance(engine := self._engine or self.start(assignment), WarmEngine):
            engine.meanwhile = meanwhile
        else:
            meanwhile()
        result = shown(engine.judge(assignment, job, early))
        if work.is_usual:
            progress.record(assignment, result, work.submission.fingerprint() if work.file else "")
        return result

    def search(
        self, work: Work, result: Result, names: Collection[str], stop: Callable[[], bool] = bool
    ) -> tuple[Result, frozenset[str]]:
        """Return the result with these exercises' suspects, and which have a repair as a hint."""
        assignment, engine = work.assignment, self.start(work.assignment)
        task = search_task(assignment, work.submission, result, names, stop)
        found: dict[str, Suspect] = {}
        if task and not self._debug:
            with suppress(GraderFault):  # advice is never worth a result
                found = engine.run(assignment, task)
        engine.rest()
        repairs = {name: s.repair for name, s in found.items() if assignment.feedback.repair}
        progress.record_repairs(assignment, {e.name: repairs.get(e.name) for e in result.exercises})
        repaired = frozenset(name for name, repair in repairs.items() if repair)
        return with_suspects(assignment, result, found), repaired

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine = None
