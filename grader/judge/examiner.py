"""Takes one submission through every case, to a Result."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import monotonic

from msgspec.structs import replace

from grader.course import Assignment
from grader.errors import GraderFault
from grader.feedback import faults
from grader.judge.loading import loading_notes, obstacle
from grader.judge.messages import Job, Test
from grader.judge.scoring import Miss, score_exercise
from grader.judge.trials import Trial, Trials
from grader.result import Failure, Note, Result
from grader.sandbox.guest import simulation
from grader.sandbox.host.process import Died
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.host.supply import Supply

_OUT_OF_TIME = Miss("timeout", Failure("The time for the whole submission ran out."))
_SIMULATION_SECONDS = 5


class Examiner:
    def __init__(
        self, assignment: Assignment, trials: Sequence[Trial], supply: Supply, judge: Trials
    ) -> None:
        self._assignment, self._supply, self._judge = assignment, supply, judge
        self._trials: dict[str, list[Trial]] = {"cpu": []}
        self._tests: dict[str, dict[Test, None]] = defaultdict(dict)
        # Public cases come first, so what they print cannot hold a hidden input.
        for trial in sorted(trials, key=lambda trial: trial.test.hidden):
            self._trials.setdefault(trial.device or "cpu", []).append(trial)
            self._tests[trial.test.exercise][trial.test] = None
        self._suites = ("public", "hidden") if any(t.test.hidden for t in trials) else ("public",)

    def examine(self, job: Job) -> Result:
        assignment = self._assignment
        names = [name for name in assignment.exercises if name in (job.exercises or [name])]
        deadline = monotonic() + (job.budget or float("inf"))
        misses: dict[Test, list[Miss]] = defaultdict(list)
        notes: list[Note] = []
        # A sandbox for each device, so that nothing on a GPU can change a score on the CPU.
        for device, trials in self._trials.items():
            with Sandbox(self._supply, job.submission, device, deadline=deadline) as sandbox:
                wanted = [trial for trial in trials if trial.test.exercise in names]
                for trial, miss in self._sit(sandbox, wanted, job):
                    misses[trial.test].append(miss)
            failed = {test.exercise for test in misses}
            if device == "cpu":
                notes += loading_notes(
                    sandbox, [n for n in names if n in failed], assignment.limits
                )
        if job.simulate and "cuda" not in self._trials and not self._supply.setup.debug:
            with suppress(GraderFault):  # advice is never worth a result
                notes += self._gpu_warnings(job, set(names) - failed)
        exercises = tuple(
            score_exercise(
                name,
                assignment.exercises[name].points,
                [(test, misses.get(test, ())) for test in self._tests[name]],
            )
            for name in names
        )
        return Result(assignment.id, self._suites, tuple(self._trials), exercises, tuple(notes))

    def _sit(self, sandbox: Sandbox, trials: list[Trial], job: Job) -> Iterator[tuple[Trial, Miss]]:
        assignment = self._assignment
        decided: dict[str, Miss | None]
        try:
            answers = (loaded := sandbox.load()).answers
            decided = {name: obstacle(name, loaded, sandbox, assignment) for name in self._tests}
        except Died as death:
            status, why = faults.died(death, assignment.limits.seconds, assignment.limits)
            unloaded = Miss(status, Failure("The file could not be loaded.", why.cause))
            answers, decided = {}, dict.fromkeys(self._tests, unloaded)
        told: set[Test] = set()
        for trial in trials:
            exercise = trial.test.exercise
            miss = decided[exercise] or (_OUT_OF_TIME if sandbox.overdue else None)
            if miss and trial.test in told:
                continue
            if miss := miss or self._judge.decide(trial, sandbox, job):
                told.add(trial.test)
                if miss.status in ("timeout", "forbidden"):
                    decided[exercise] = Miss(miss.status, miss.failure)
                location = miss.failure.location or sandbox.locate(answers.get(exercise))
                failure = replace(
                    miss.failure, location=location, case=trial.name, device=sandbox.device
                )
                yield trial, Miss(miss.status, failure, miss.size, trial.graded)

    def _gpu_warnings(self, job: Job, passed: set[str]) -> list[Note]:
        """Tries the last case of each public test on the pretend GPU."""
        trials = {
            trial.test: trial
            for trial in self._trials["cpu"]
            if trial.device and not trial.test.hidden and trial.test.exercise in passed
        }
        if not trials:
            return []
        notes: dict[str, Note] = {}
        deadline = monotonic() + _SIMULATION_SECONDS
        with Sandbox(self._supply, job.submission, simulation.DEVICE, deadline=deadline) as sandbox:
            for trial, miss in self._sit(sandbox, list(trials.values()), job):
                if miss.failure.cause.startswith(simulation.WARNING):
                    text = f"{trial.test.exercise} {miss.failure.cause}"
                    notes.setdefault(trial.test.exercise, Note(text, miss.failure.location, True))
        return list(notes.values())
