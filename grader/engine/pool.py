"""The one way to turn Submissions into Results. It does not import torch: its processes do."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, Self

from msgspec.structs import replace

from grader.course import Assignment
from grader.course.files import suite_fingerprint
from grader.course.requirements import require_packages
from grader.engine.judges import Judges
from grader.engine.root import MAX_JOBS, Root
from grader.engine.versions import versions
from grader.errors import GraderFault, Refused
from grader.judge.examiner import Examiner, Plan, Step
from grader.judge.messages import Brief, Early, Info, Job, Task
from grader.result import Result
from grader.sandbox.host.launch import FORKS
from grader.sandbox.host.setup import make_home, make_setup
from grader.submission import Submission
lazy from grader.intake.code import load_model
lazy from grader.judge import in_process

__all__ = ["Engine", "SandboxMode", "default_jobs", "versions"]

SandboxMode = Literal["required", "preferred", "off"]


def default_jobs() -> int:
    return os.process_cpu_count() or 1


class Engine:
    """Serves any assignment. torch is imported once; the judges start again when tests change.

    `warm` suits many runs: it spends a moment on making each one cheaper.
    `private` lists what student code must not read, besides the course's solutions.
    """

    def __init__(
        self,
        *,
        jobs: int = 1,
        device: str = "auto",
        sandbox: SandboxMode = "preferred",
        public_only: bool = False,
        private: Sequence[Path] = (),
        warm: bool = True,
        debug: bool = False,
    ) -> None:
        self._jobs, self._device, self._sandbox = min(jobs, MAX_JOBS), str(device), sandbox
        self._public_only, self._private, self._warm, self._debug = (
            public_only,
            private,
            warm,
            debug,
        )
        self._home: Path | None = None
        self._root: Root | None = None
        self._judges: Judges | None = None
        self._serves: object = None
        self._info: Info | None = None
        self._folder: Path | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        judges, root, home = self._judges, self._root, self._home
        self._judges = self._root = self._home = None
        if root:
            root.close()
        if judges is not None:
            judges.close()
        if home:
            shutil.rmtree(home, ignore_errors=True)

    def start(self) -> Path:
        """Begin to import torch, and return the engine's temporary folder."""
        if self._root and not self._root.is_running():
            self.close()
        if self._home is None:
            self._home = make_home()
            self._root = Root(self._home) if FORKS and not self._debug else None
        return self._home

    def set_options(self, device: str, public_only: bool) -> None:
        self._device, self._public_only = device, public_only

    def prepare(self, assignment: Assignment) -> Judges:
        """Start the assignment's judges, and return without waiting for them."""
        require_packages(assignment)
        home = self.start()
        serves = assignment.folder, suite_fingerprint(assignment), self._device, self._public_only
        if self._judges and not self._judges.busy and serves == self._serves:
            return self._judges
        if self._judges is not None and self._folder:
            self._judges.close()
            shutil.rmtree(self._folder, ignore_errors=True)
        self._judges = self._info = None
        self._folder = make_home(home)
        setup = make_setup(
            assignment,
            self._folder,
            confine=self._sandbox != "off",
            warm=self._warm,
            debug=self._debug,
            private=self._private,
        )
        others_work = self._sandbox != "preferred"
        spares = 1 if others_work or self._debug else 2  # a check also has a pretend GPU
        brief = Brief(assignment, self._device, self._public_only, setup, spares)
        self._judges = Judges(brief, self._jobs, home, self._root, single_use=others_work)
        self._serves = serves
        return self._judges

    def info(self, assignment: Assignment) -> Info:
        return self._ready(assignment)[1]

    def _ready(self, assignment: Assignment) -> tuple[Judges, Info]:
        judges = self.prepare(assignment)
        if self._info is None:
            info = judges.info()
            if self._sandbox == "required" and info.confinement == "none":
                raise Refused(
                    f"Student code cannot be confined here: {info.obstacle}. Grade in a Linux "
                    "container (docs/sandbox.md has the command), or, if you trust every "
                    "submission, pass --no-sandbox."
                )
            if any(exercise.in_process is not None for exercise in assignment.exercises.values()):
                baseline = _only(judges.carry_out([(None, _single(in_process.baseline))]))
                info = replace(info, tests=info.tests + baseline.tests, baseline=baseline)
            self._info = replace(info, versions=versions(assignment))
        return judges, self._info

    def prove(self, assignment: Assignment) -> None:
        """Stop unless the suites give the model solution full marks on this machine."""
        info = self.info(assignment)
        if "cuda" in assignment.devices and not info.gpu:
            raise Refused(f"{assignment.id} is graded on cuda. Grade it on a GPU.")
        if not assignment.solution.is_file():
            raise Refused(
                f"Grading needs the model solution, and there is no {assignment.solution}."
            )
        result = self.judge(assignment, load_model(assignment))
        on_cpu_only = "cuda" not in assignment.devices and self._device != "cuda"
        failures = [failure for e in result.exercises for _, failure in e.failures()]
        for failure in failures:
            if failure.device == "cpu" or not on_cpu_only:
                raise GraderFault(
                    f"Nothing was graded, because the model solution fails {failure.case}: "
                    f"{failure.cause} {failure.detail} Run: grader verify {assignment.id}"
                )
        if "cuda" in info.devices and (failures or "cuda" not in result.devices):
            if not on_cpu_only:
                raise GraderFault(
                    "The tests cannot run on the GPU. `grader doctor` may say why, and "
                    "--device cpu leaves it out."
                )
            self._info = replace(info, devices=("cpu",))

    def judge(
        self,
        assignment: Assignment,
        work: Submission | Job,
        on_early: Early | None = None,
    ) -> Result:
        judges, info = self._ready(assignment)
        plan = Examiner(assignment, info).examine(_as_job(work), on_early)
        return _only(judges.carry_out([(None, plan)]))

    def judge_all[Key](
        self, assignment: Assignment, work: Iterable[tuple[Key, Submission | Job]]
    ) -> Iterator[tuple[Key, Result | GraderFault]]:
        """Yield in order of completion. A fault leaves one ungraded, and the rest go on."""
        judges, info = self._ready(assignment)
        examiner = Examiner(assignment, info)
        return judges.carry_out((key, examiner.examine(_as_job(job))) for key, job in work)

    def run[T](self, assignment: Assignment, task: Task[T]) -> T:
        """Call `task(suite)` in a judge that is as new, and return its value."""
        return _only(self.run_all(assignment, [(None, task)]))

    def run_all[Key, T](
        self, assignment: Assignment, tasks: Iterable[tuple[Key, Task[T]]]
    ) -> Iterator[tuple[Key, T | GraderFault]]:
        judges, _ = self._ready(assignment)
        return judges.carry_out((key, _single(task)) for key, task in tasks)

    def rest(self) -> None:
        """Use a pause to get ready for the next submission."""
        if self._judges:
            self._judges.rest()


def _as_job(work: Submission | Job) -> Job:
    return work if isinstance(work, Job) else Job(work)


def _single[T](task: Task[T]) -> Plan[T]:
    value: T = yield Step(task)
    return value


def _only[T](outcomes: Iterable[tuple[None, T | GraderFault]]) -> T:
    [(_, outcome)] = outcomes
    if isinstance(outcome, GraderFault):
        raise outcome
    return outcome
