"""Runs one exercise's public cases on edited versions of a submission."""

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic, process_time
from typing import Any, Self

import msgspec
import psutil
from msgspec.structs import replace

from grader.feedback.runs import Run, Seen
from grader.judge.calls import Interrupted, StudentError
from grader.judge.cases import Case
from grader.judge.repair.replay import Replay
from grader.judge.suite import Suite
from grader.program.edits import Edit, definitions
from grader.program.parsing import label
from grader.result import Failure
from grader.sandbox.guest import patching
from grader.sandbox.loading import Reading
from grader.submission import Submission

_READINGS: tuple[Reading, ...] = ("sliced", "whole")
_MOST_DEFINITIONS = 500
_CALL_SECONDS = 1.0  # an edit that hangs outside a loop of the student's costs this much
_LOOP_SECONDS = 0.03  # the least for a `while` loop, which many edits make endless


class Bench:
    """Holds one sandbox, in which each edit is swapped in, since a fork costs fifty tries."""

    def __init__(
        self, suite: Suite, submission: Submission, exercise: str, deadline: float
    ) -> None:
        self._suite, self._submission, self._deadline = suite, submission, deadline
        self.exercise = exercise
        self._cases = self._cases_of(exercise)
        self._sandbox = suite.sandbox(submission, deadline=deadline)
        self._replay: Replay | None = None
        self._loop_seconds, self._start = _LOOP_SECONDS, process_time()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    @property
    def overdue(self) -> bool:
        return monotonic() > self._deadline

    def spent(self) -> float:
        """Return the CPU time used so far, which a busy machine does not stretch."""
        with suppress(psutil.Error):
            guest = self._sandbox.running().watchdog.process.cpu_times()
            return process_time() - self._start + guest.user + guest.system
        return process_time() - self._start

    def reproduces(self, failure: Failure) -> bool:
        """Choose the reading in which the failure happens. Return False if it is in neither."""
        self._cases.sort(key=lambda case: case.name != failure.case)
        if not self._cases or self._cases[0].name != failure.case:
            return False
        for reading in _READINGS:
            self._close()
            self._sandbox = self._suite.sandbox(self._submission, "cpu", reading, self._deadline)
            if self.exercise not in self._sandbox.load().answers:
                continue
            if failure.kind == "limit":  # too slow to see again
                return True
            start = monotonic()
            miss = self._suite.run(self._cases[0], self._sandbox)
            self._loop_seconds += 3 * (monotonic() - start)
            if miss and miss.failure.cause == failure.cause:
                replay = Replay(self._suite.calls, _CALL_SECONDS)
                self._replay = replay if replay.is_faithful() else None
                return True
        return False

    def watch(self) -> list[Run]:
        """Return the definitions that the failing case uses, with what their expressions held."""
        runs = [
            Run(definition, source.name, cell.number, label(source, cell))
            for source in self._submission.sources
            for cell in source.cells
            for definition in definitions(cell.text)
        ]
        runs = runs[-_MOST_DEFINITIONS:]
        functions = [run for run in runs if isinstance(run.definition.node, ast.FunctionDef)]
        sources = [(_key(run), run.statement()) for run in functions]
        self._probe(patching.watch, sources, 5 * self._loop_seconds)
        self._passes(self._cases[:1])
        try:
            seen = msgspec.convert(self._probe(patching.watched) or [], list[Seen])
        except msgspec.ValidationError:
            seen = []
        for run in functions:
            run.take(seen)
        used = [run for run in functions if run.seen]
        if not used:  # it failed before any expression had a value
            used = [run for run in functions if run.belongs_to(self.exercise)][-1:]
        named = {self.exercise}.union(*(run.names() for run in used))
        constants = {run.definition.name: run for run in runs if run not in functions}
        return [*used, *(run for name, run in constants.items() if name in named)]

    def is_repair(self, run: Run, edit: Edit) -> bool:
        """Return whether every public case passes with the edit, also in a fresh sandbox."""
        if run.is_swappable(edit):
            looping = any(isinstance(node, ast.While) for node in run.nodes)
            seconds = self._loop_seconds if looping else _CALL_SECONDS
            source = run.statement(edit)
            swap = partial(self._probe, patching.try_edit, _key(run), source, seconds)
            if (swapped := swap()) is None or (swapped and not self._may_mend(source, swap)):
                return False
        # Another exercise may not be bent to suit this one.
        others = (n for n in self._suite.assignment.exercises if run.belongs_to(n))
        cases = [
            *self._cases,
            *(c for n in others if n != self.exercise for c in self._cases_of(n)),
        ]
        edited = _edited(self._submission, run, edit)
        self._suite.end_fixtures()
        with self._suite.sandbox(edited, "cpu", self._sandbox.reading, self._deadline) as fresh:
            passed = all(self._suite.passes(case, fresh, seconds=_CALL_SECONDS) for case in cases)
            self._suite.end_fixtures()
        return passed

    def _may_mend(self, source: str, swap: Callable[[], object]) -> bool:
        """Return whether all cases pass with the code that is swapped in."""
        replay, outcomes = self._replay, None
        if replay:
            outcomes = replay.outcomes(source)
            if outcomes is None or replay.would_fail(outcomes):
                return False
            swap()  # to give its loops their whole time again
        self._suite.end_fixtures()
        error = self._suite.error_of(self._cases[0], self._sandbox, seconds=_CALL_SECONDS)
        if error and replay and outcomes:
            replay.learn(outcomes, self._suite.calls, error)
        return error is None and self._passes(self._cases[1:])

    def _cases_of(self, exercise: str) -> list[Case]:
        return [
            case
            for case in self._suite.cases
            if case.test.exercise == exercise and not case.test.hidden and case.device != "cuda"
        ]

    def _passes(self, cases: list[Case]) -> bool:
        self._suite.end_fixtures()  # one may hold what the last edit returned
        return all(self._suite.passes(case, self._sandbox, seconds=_CALL_SECONDS) for case in cases)

    def _probe(self, probe: object, *arguments: object) -> Any:
        """Return None if the probe fails, as on an edit that does not compile."""
        try:
            return self._suite.open_calls(self._sandbox, self.exercise).call(probe, *arguments)
        except StudentError, Interrupted:
            return None

    def _close(self) -> None:
        self._suite.end_fixtures()
        self._sandbox.stop()


def _key(run: Run) -> patching.Function:
    return run.label, run.first_line, run.definition.name


def _edited(submission: Submission, run: Run, edit: Edit) -> Submission:
    text = edit.apply(run.definition.text)
    if run.cell is None:
        return replace(submission, files=submission.files | {run.file: text.encode()})
    cells = tuple(
        replace(cell, text=text) if cell.number == run.cell and not cell.markdown else cell
        for cell in submission.notebooks[run.file]
    )
    return replace(submission, notebooks=submission.notebooks | {run.file: cells})
