"""The one way to turn Submissions into Results. It does not import torch: its processes do."""

import os
import platform
import selectors
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, Self, TypeVar

import msgspec

from grader.course import Assignment
from grader.course.files import suite_fingerprint
from grader.errors import GraderFault, Refused
from grader.intake.code import load_model
from grader.judge.messages import Brief, Done, Info, Job, Problem
from grader.result import Result
from grader.sandbox.channel import Channel
from grader.sandbox.host.launch import FORKS, Child
from grader.sandbox.host.supply import make_setup
from grader.submission import Submission

Key = TypeVar("Key")
SandboxMode = Literal["required", "preferred", "off"]
DISTRIBUTIONS = {"grader": "tensor-grader", "torch": "torch"}
_decode = msgspec.msgpack.Decoder(Info | Done | Problem).decode


@cache
def versions() -> dict[str, str]:
    from importlib import metadata

    found = {name: release_of(metadata.version(known)) for name, known in DISTRIBUTIONS.items()}
    return found | {"python": platform.python_version()}


def release_of(version: str) -> str:
    """2.13.0 for torch's CPU and CUDA builds alike."""
    return version.partition("+")[0]


def default_jobs() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Engine:
    """Judges submissions to any assignment, and starts afresh when its tests change."""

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
        self._start = lambda assignment: Judges(
            assignment,
            jobs=jobs,
            device=device,
            sandbox=sandbox,
            public_only=public_only,
            private=private,
            warm=warm,
            debug=debug,
        )
        self._judges: Judges | None = None
        self._serves: object = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._judges:
            self._judges.close()
        self._judges = None

    def prepare(self, assignment: Assignment) -> Judges:
        """Start the assignment's judges, and return without waiting for them."""
        serves = assignment.folder, suite_fingerprint(assignment)
        if self._judges is None or serves != self._serves:
            self.close()
            self._judges, self._serves = self._start(assignment), serves
        return self._judges

    def info(self, assignment: Assignment) -> Info:
        return self.prepare(assignment).info

    def prove(self, assignment: Assignment) -> None:
        self.prepare(assignment).prove()

    def judge(self, assignment: Assignment, work: Submission | Job) -> Result:
        return self.prepare(assignment).judge(work)

    def judge_all(
        self, assignment: Assignment, work: Iterable[tuple[Key, Submission | Job]]
    ) -> Iterator[tuple[Key, Result | GraderFault]]:
        return self.prepare(assignment).judge_all(work)


class Judges:
    """Starts its judges at once, and waits for them only when it must.

    `warm` suits many runs: it spends a moment on making each sandbox cheaper.
    `private` lists what student code must not read, besides the course's solutions.
    """

    def __init__(
        self,
        assignment: Assignment,
        *,
        jobs: int = 1,
        device: str = "auto",
        sandbox: SandboxMode = "preferred",
        public_only: bool = False,
        private: Sequence[Path] = (),
        warm: bool = True,
        debug: bool = False,
    ) -> None:
        self.assignment = assignment
        self._sandbox = sandbox
        self._info: Info | None = None
        self._children: list[Child] = []
        self._judges: list[Channel] = []
        setup = make_setup(
            assignment,
            confine=sandbox != "off",
            warm=warm,
            debug=debug,
            count=jobs,
            private=private,
        )
        self._home = Path(setup.home)
        forks = FORKS and not debug
        root, limits = str(assignment.root), assignment.limits
        brief = Brief(root, assignment.id, limits, str(device), public_only, forks, setup)
        try:
            self._start(brief)
        except BaseException:
            self.close()
            raise

    def _start(self, brief: Brief) -> None:
        home, setup = self._home, brief.setup
        if brief.forks:
            nursery = Child("grader.sandbox.guest.fork_server", setup, home, channels=setup.count)
            self._children.append(nursery)
            keepers = nursery.channels
            self._add(
                Child("grader.engine.worker", brief, home, channels=setup.count, extra=keepers)
            )
        for _ in range(0 if brief.forks else setup.count):
            self._add(Child("grader.engine.worker", brief, home, forks=False, terminal=setup.debug))

    def _add(self, child: Child) -> None:
        self._children.append(child)
        self._judges += child.channels

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        children, self._children = self._children, []
        for child in children:
            child.kill()
        for child in children:
            child.wait()
        shutil.rmtree(self._home, ignore_errors=True)

    @property
    def info(self) -> Info:
        if self._info is None:
            for judge in self._judges:
                info = self._receive(judge)
                if isinstance(info, Problem):
                    raise (Refused if info.refused else GraderFault)(info.message)
            assert isinstance(info, Info)
            if self._sandbox == "required" and info.confinement == "none":
                raise Refused(
                    f"Student code cannot be confined here: {info.obstacle}. Grade in a Linux "
                    "container (docs/sandbox.md has the command), or, if you trust every "
                    "submission, pass --no-sandbox."
                )
            self._info = info
        return self._info

    def prove(self) -> None:
        """Stops unless the suites give the model solution full marks on this machine."""
        assignment = self.assignment
        if missing := set(assignment.devices) - set(self.info.devices):
            raise Refused(f"{assignment.id} is graded on {missing.pop()}. Grade it on a GPU.")
        if not assignment.solution.is_file():
            raise Refused(
                f"Grading needs the model solution, and there is no {assignment.solution}."
            )
        model = load_model(assignment)
        for _, result in self.judge_all((judge, model) for judge in list(self._judges)):
            if isinstance(result, GraderFault):
                raise result
            for exercise in result.exercises:
                for _, failure in exercise.failures():
                    raise GraderFault(
                        f"Nothing was graded, because the model solution fails {failure.case}: "
                        f"{failure.cause} {failure.detail} Run: grader verify {assignment.id}"
                    )

    def judge(self, work: Submission | Job) -> Result:
        [(_, result)] = self.judge_all([(None, work)])
        if isinstance(result, GraderFault):
            raise result
        return result

    def judge_all(
        self, work: Iterable[tuple[Key, Submission | Job]]
    ) -> Iterator[tuple[Key, Result | GraderFault]]:
        """In order of completion. A fault leaves one submission ungraded, and the rest go on."""
        _ = self.info
        pending = iter(work)
        with selectors.DefaultSelector() as busy:

            def occupy(judge: Channel) -> None:
                for key, job in pending:
                    busy.register(judge.socket, selectors.EVENT_READ, (judge, key))
                    with suppress(EOFError):  # found out on receiving
                        judge.send(job if isinstance(job, Job) else Job(job))
                    return

            for judge in self._judges:
                occupy(judge)
            while busy.get_map():
                for ready, _events in busy.select():
                    judge, key = busy.unregister(ready.fileobj).data
                    reply = self._receive(judge)
                    if judge in self._judges:
                        occupy(judge)
                    assert not isinstance(reply, Info)
                    yield (
                        key,
                        reply.result if isinstance(reply, Done) else GraderFault(reply.message),
                    )
        for _unjudged in pending:
            raise GraderFault("Every judge has ended. Run the command again to go on.")

    def _receive(self, judge: Channel) -> Info | Done | Problem:
        try:
            message: Info | Done | Problem = _decode(judge.receive())
        except EOFError:
            self._judges = [other for other in self._judges if other is not judge]
            log = (self._home / "log").read_text(errors="replace")[-2000:]
            return Problem(f"A judge ended unexpectedly. {log}".strip())
        return message
