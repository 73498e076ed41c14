"""An assignment's collected cases, and the ways to run them. A task is given one of these."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from math import inf

import torch
from msgspec.structs import replace

from grader.course import Assignment
from grader.errors import GraderFault
from grader.feedback.difference import Mismatch
from grader.judge import loading, pytest_private
from grader.judge.calls import Calls, Interrupted, StudentError
from grader.judge.cases import Case, parameters
from grader.judge.messages import Findings, Sitting
from grader.judge.plugin import SuitePlugin
from grader.judge.scoring import Miss
from grader.judge.shortcut import shortcut
from grader.judge.state import SuiteState
from grader.judge.verdicts import miss_for
from grader.result import Failure
from grader.sandbox.guest import gpu, simulation
from grader.sandbox.host.process import Died
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.host.supply import Supply
from grader.sandbox.loading import Reading
from grader.sandbox.protocol import TEXT_LIMIT
from grader.submission import Submission

_OUT_OF_TIME = Miss("timeout", Failure("The time for the whole submission ran out.", kind="limit"))


class Suite:
    def __init__(
        self,
        assignment: Assignment,
        cases: Sequence[Case],
        plugin: SuitePlugin,
        supply: Supply,
        public_only: bool,
        state: SuiteState,
    ) -> None:
        self.assignment, self.supply, self.public_only = assignment, supply, public_only
        # Public cases come first, so what they print cannot hold a hidden input.
        self.cases = sorted(cases, key=lambda case: case.test.hidden)
        self._plugin, self.devices = plugin, tuple(plugin.devices)
        self._shortcuts = {case: shortcut(case.item, plugin) for case in cases}
        self._any_failed = False
        self._state = state
        limits = [
            assignment.limits.seconds,
            *(e.seconds or 0 for e in assignment.exercises.values()),
        ]
        self._patience = 0 if supply.setup.debug else int(300 + 100 * max(limits))

    @property
    def calls(self) -> Calls:
        """The calls of the case that ran last."""
        return self._plugin.calls

    def note_state(self) -> None:
        """Take the suites as they are now as those that each submission must start with."""
        if all(self._shortcuts.values()):  # pytest's own protocol keeps state that is not looked at
            cases = [(case.item.obj, parameters(case.item)) for case in self.cases]
            self._state.note(self._plugin.modules, cases)

    def reset(self) -> bool:
        """Get ready for another task. Return False if the latest may have left anything behind."""
        self._any_failed = False
        return not torch.cuda.is_initialized() and self._state.is_unchanged()

    def open_calls(self, sandbox: Sandbox, exercise: str, seconds: float | None = None) -> Calls:
        """Return a way to call into a sandbox outside any test, under an exercise's rules."""
        calls = Calls(sandbox, self.assignment)
        calls.begin(exercise, exercise, seconds)
        return calls

    def end_fixtures(self) -> None:
        """Tear down the fixtures of every scope, so that the next case sets them up again."""
        for case in self.cases[:1]:
            self._plugin.end_fixtures(case.item.session)

    def sandbox(
        self,
        submission: Submission,
        device: str = "cpu",
        reading: Reading = "sliced",
        deadline: float = inf,
    ) -> Sandbox:
        """Return a sandbox to use in a `with` statement. Several can be open at once."""
        return Sandbox(self.supply, submission, device, reading, deadline)

    def passes(
        self, case: Case, sandbox: Sandbox, seed: int = 0, seconds: float | None = None
    ) -> bool:
        """Run one case, and spend nothing on explaining a failure."""
        return self.error_of(case, sandbox, seed, seconds) is None

    def run(
        self, case: Case, sandbox: Sandbox, seed: int = 0, seconds: float | None = None
    ) -> Miss | None:
        """Run one case, and return its failure if it has one."""
        error = self.error_of(case, sandbox, seed, seconds)
        if isinstance(error, Interrupted) and error.retry:
            error = self.error_of(case, sandbox, seed, seconds)
        if error is None:
            return None
        if isinstance(error, Died):
            return loading.unloadable(error, sandbox, self.assignment)
        fixtures = pytest_private.fixtures_of(case.item)
        wide = any(f.scope != "function" and f.argnames for f in fixtures.values())
        miss = miss_for(self.calls, error, follows_student=wide or self._any_failed)
        self._any_failed = True
        return miss

    def sit(self, sitting: Sitting) -> Findings:
        """Take a submission through the cases of one device."""
        job, device = sitting.job, sitting.device
        cases = [
            case
            for case in self.cases
            if case.test.exercise in sitting.exercises and (case.device or "cpu") == device
        ]
        if device == "cuda":
            torch.cuda.init()  # seed_all passes over a device that has not started
        found = Findings()
        with self.sandbox(job.submission, device, sitting.reading, sitting.deadline) as sandbox:
            for case, miss in self._misses(cases, sandbox, sitting, found):
                graded = sitting.graded or case.device is None
                failure = replace(miss.failure, case=case.name, device=device)
                found.misses.setdefault(case.test, []).append(
                    Miss(miss.status, failure, miss.size, graded)
                )
            self.end_fixtures()
        if sitting.reading == "whole":
            found.read_whole = sandbox.loaded is not None and not sandbox.loaded.broken
        elif device == "cpu":
            failed = {test.exercise for test in found.misses}
            lost = [name for name in sitting.exercises if name in failed]
            found.remarks = loading.remarks(sandbox, self.assignment)
            found.reread = loading.worth_rereading(sandbox, lost) if lost else []
        return found

    def _misses(
        self, cases: list[Case], sandbox: Sandbox, sitting: Sitting, found: Findings
    ) -> Iterator[tuple[Case, Miss]]:
        assignment, names = self.assignment, sitting.exercises
        decided: dict[str, Miss | None]
        try:
            answers = (loaded := sandbox.load()).answers
            decided = {name: loading.obstacle(name, loaded, sandbox, assignment) for name in names}
        except Died as death:
            answers, found.loaded = {}, False
            decided = dict.fromkeys(names, loading.unloadable(death, sandbox, assignment))
        self._any_failed |= any(decided.values())
        for number, case in enumerate(cases[sitting.first :], sitting.first):
            # A test can fail a kernel of its own, by using a wrong result as an index.
            if sitting.device == "cuda" and gpu.is_spoiled():
                if number == sitting.first:  # as in a spawned judge, which is not replaced
                    raise GraderFault("A kernel has failed in the judge, which cannot go on.")
                found.go_on_at = number
                return
            exercise = case.test.exercise
            miss = decided[exercise] or (_OUT_OF_TIME if sandbox.overdue else None)
            if miss and case.test in found.misses:
                continue
            if miss := miss or self.run(case, sandbox, sitting.job.seed):
                if miss.status in ("timeout", "forbidden"):
                    decided[exercise] = Miss(miss.status, miss.failure)
                location = miss.failure.location or sandbox.locate(answers.get(exercise))
                yield case, Miss(miss.status, replace(miss.failure, location=location), miss.size)
            elif sitting.job.printed and not case.test.hidden and not found.printed.get(exercise):
                replies = (exchange.reply for exchange in self.calls.history)
                found.printed[exercise] = "".join(r.printed for r in replies if r)[:TEXT_LIMIT]

    def simulate(self, sitting: Sitting) -> dict[str, Failure]:
        """Try the last case of each public test on a pretend GPU, and return what would fail."""
        cases = {
            case.test: case
            for case in self.cases
            if case.device and not case.test.hidden and case.test.exercise in sitting.exercises
        }
        found: dict[str, Failure] = {}
        submission, device = sitting.job.submission, simulation.DEVICE
        with self.sandbox(submission, device, sitting.reading, sitting.deadline) as sandbox:
            for test, case in cases.items():
                if test.exercise not in found and not sandbox.overdue:
                    error = self.error_of(case, sandbox, sitting.job.seed, None)
                    if failure := self._on_gpu(error, sandbox, test.exercise):
                        found[test.exercise] = failure
        return found

    def _on_gpu(self, error: BaseException | None, sandbox: Sandbox, name: str) -> Failure | None:
        """Only two things that happen on the pretend GPU are sure to happen on a real one."""
        place = sandbox.loaded.answers.get(name) if sandbox.loaded else None
        if isinstance(error, StudentError) and error.raised.name == "WouldFailOnGpu":
            reply = self.calls.history[-1].reply if self.calls.history else None
            cause, place = str(error), (reply and reply.place) or place
        elif isinstance(error, Mismatch) and error.difference.kind == "device":
            cause = simulation.WRONG_DEVICE
        else:
            return None
        return Failure(f"{simulation.WARNING} {cause}.", location=sandbox.locate(place), kind="gpu")

    def error_of(
        self, case: Case, sandbox: Sandbox, seed: int = 0, seconds: float | None = None
    ) -> BaseException | None:
        try:
            calls = self._plugin.begin(case, sandbox, self.assignment, seed, seconds)
        except Died as death:
            return death
        pretend = sandbox.device == simulation.DEVICE
        dtype, error = torch.get_default_dtype(), None
        _set_alarm(self._patience)
        try:
            with _on_pretend_gpu(case) if pretend else nullcontext():
                if direct := self._shortcuts[case]:
                    direct()
                else:
                    pytest_private.run(case.item)
        except BaseException as raised:
            error = raised
        _set_alarm(0)
        calls.end()
        if error:  # the test may have stopped halfway through a change of these
            torch.set_default_dtype(dtype)
        if not torch.is_grad_enabled():
            torch.set_grad_enabled(True)
        return calls.stop or next(iter(self._plugin.caught), error)


@contextmanager
def _on_pretend_gpu(case: Case) -> Iterator[None]:
    given = parameters(case.item)
    device, given["device"] = given["device"], simulation.GPU
    try:
        with simulation.Simulation():
            yield
    finally:
        given["device"] = device


def _set_alarm(seconds: int) -> None:
    """Bound a test that hangs by itself. The judge's server has set the handler."""
    if sys.platform != "win32":
        signal.alarm(seconds)
