"""Runs cases in a sandbox, and in a new one whenever a case ends it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import inf

import msgspec
from msgspec import Struct

from grader.judge.in_process.layout import laid_over
from grader.judge.messages import Test
from grader.sandbox.host.process import Died, SandboxProcess
from grader.sandbox.in_process import (
    PROGRAM,
    Caches,
    Collected,
    Collecting,
    Error,
    Layout,
    Listed,
    Run,
    Verdict,
)
from grader.sandbox.loading import Reading, Trouble
from grader.submission import Submission
lazy from grader.judge.suite import Suite

_HANGS_FOR_EACH_EXERCISE = 2  # after which the rest of it is lost
_LISTING: msgspec.msgpack.Decoder[Collecting | Listed] = msgspec.msgpack.Decoder(
    Collecting | Listed
)
_COLLECTING: msgspec.msgpack.Decoder[Collecting | Collected] = msgspec.msgpack.Decoder(
    Collecting | Collected
)
_VERDICT = msgspec.msgpack.Decoder(Verdict)
_CACHES = msgspec.msgpack.Decoder(Caches)


class Case(Struct, frozen=True):
    id: str  # pytest's
    test: Test
    options: tuple[str, ...]  # for pytest, less the arguments that only select
    seconds: float  # its limit

    @property
    def file(self) -> str:
        return self.id.partition("::")[0]


@dataclass
class Uncollected:
    """The case was missing from the run, because of an error or a death if one is known."""

    cause: Error | Died | None


type Outcome = Verdict | Died | Uncollected


@dataclass
class Report:
    """What came of one suite's cases, in one reading of a submission."""

    outcomes: dict[Case, Outcome] = field(default_factory=dict)
    errors: list[Error | Died] = field(default_factory=list)  # while files were imported
    troubles: list[Trouble] = field(default_factory=list)  # statements that were passed over
    left_out: bool = False
    load_seconds: float = 0  # of the slowest file
    seconds: dict[Case, float] = field(default_factory=dict)
    caches: dict[str, bytes] = field(default_factory=dict)


def has_passed(outcome: Outcome) -> bool:
    return isinstance(outcome, Verdict) and not (outcome.error or outcome.skipped or outcome.hit)


class Runner:
    """One reading of one submission, in the sandboxes of one suite."""

    def __init__(
        self,
        suite: Suite,
        layout: Layout,
        submission: Submission,
        reading: Reading,
        load_seconds: float,
        deadline: float = inf,
        keep_caches: bool = False,
    ) -> None:
        self.suite, self.layout, self.reading = suite, layout, reading
        self.load_seconds, self.deadline, self.keep_caches = load_seconds, deadline, keep_caches
        self.submission = laid_over(suite.assignment, submission, layout)
        self._blame = self.suite.sandbox(self.submission).blame
        self._report = Report()
        self._hangs: Counter[str] = Counter()
        self._retried: set[Case | None] = set()

    def select(self, arguments: list[str]) -> Listed:
        """List the cases that pytest's arguments select. Raise Died if the sandbox ends."""
        with self._sandbox() as process:
            request = Run(self.layout, self.submission, self.reading, arguments)
            message = process.exchange(request, _LISTING, self.load_seconds)
            while isinstance(message, Collecting):
                message = process.exchange(None, _LISTING)
            return message

    def run(self, cases: Iterable[Case]) -> Report:
        for session in _sessions(cases):
            while pending := [case for case in session if case not in self._report.outcomes]:
                with self._sandbox() as process:
                    self._run_cases(process, self._collect(process, pending))
        return self._report

    @contextmanager
    def _sandbox(self) -> Iterator[SandboxProcess]:
        trees = self.layout.files, self.layout.beside, self.submission.files
        size = sum(len(data) + 4096 for files in trees for data in files.values())
        process = SandboxProcess(
            self.suite.supply, "cpu", self.deadline, self._blame, handed_in=size, program=PROGRAM
        )
        try:
            yield process
        finally:
            process.stop()

    def _collect(self, process: SandboxProcess, pending: list[Case]) -> list[Case]:
        """Start pytest, and return the cases that it found, in its order."""
        report, assignment = self._report, self.suite.assignment
        arguments = [*pending[0].options, *dict.fromkeys(case.file for case in pending)]
        cases = {case.id: case.test.exercise for case in pending}
        request = Run(
            self.layout, self.submission, self.reading, arguments, cases, self.keep_caches
        )
        needs = {case: (case.file, assignment.module_of(case.test.exercise)) for case in pending}
        unread, file = {name for names in needs.values() for name in names}, None
        try:
            message = process.exchange(request, _COLLECTING, self.load_seconds)
            while isinstance(message, Collecting):
                if message.file in unread:  # the clock restarts once for each, so loading must end
                    unread.remove(file := message.file)
                    report.load_seconds = max(report.load_seconds, process.watchdog.spent)
                    process.watchdog.allow(self.load_seconds)
                message = process.exchange(None, _COLLECTING)
            if len(set(message.order) & set(range(len(pending)))) != len(message.order):
                raise process.end("garbled")
        except Died as death:
            if not self._may_retry(death, None):
                report.errors.append(death)
                # A file that is cut off in Python's own reading gets the other one at once.
                lost = [case for case in pending if file in needs[case] and self.reading != "whole"]
                report.outcomes |= dict.fromkeys(lost or pending, Uncollected(death))
            return []
        report.errors += (error for _, error in message.errors)
        report.troubles += message.troubles
        report.load_seconds = max(report.load_seconds, process.watchdog.spent)
        report.left_out |= message.left_out
        found = [pending[position] for position in message.order]
        for case in needs.keys() - set(found):
            causes = (error for where, error in message.errors if case.file.startswith(where))
            report.outcomes[case] = Uncollected(next(causes, None))
        return found

    def _run_cases(self, process: SandboxProcess, cases: list[Case]) -> None:
        for case in cases:
            try:
                verdict = process.exchange(True, _VERDICT, case.seconds)
            except Died as death:
                if not self._may_retry(death, case):
                    self._lose(case, death, cases)
                return
            self._report.outcomes[case] = verdict
            self._report.seconds[case] = process.watchdog.spent
            if verdict.error and verdict.error.out_of_memory:  # it may still hold the memory
                return
        if self.keep_caches and cases:
            self._report.caches |= process.exchange(None, _CACHES).files

    def _may_retry(self, death: Died, case: Case | None) -> bool:
        is_first = case not in self._retried
        self._retried.add(case)
        return death.retry and is_first

    def _lose(self, case: Case, death: Died, cases: list[Case]) -> None:
        """Fail the case's test function, or after repeated hangs what remains of its exercise."""
        exercise = case.test.exercise
        self._hangs[exercise] += death.kind in ("time", "asleep")
        gives_up = self._hangs[exercise] > _HANGS_FOR_EACH_EXERCISE
        for other in cases:
            if other.test == case.test or (gives_up and other.test.exercise == exercise):
                self._report.outcomes.setdefault(other, death)


def _sessions(cases: Iterable[Case]) -> list[Sequence[Case]]:
    """Group the cases so that few pytests start. One session has one set of options."""
    sessions: dict[tuple[object, ...], list[Case]] = {}
    uses: Counter[object] = Counter()
    for case in cases:
        uses[case.options, case.id] += 1  # two exercises may share a case
        sessions.setdefault((case.options, uses[case.options, case.id]), []).append(case)
    return list(sessions.values())
