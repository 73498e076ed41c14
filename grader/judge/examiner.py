"""Plans the tasks that turn one submission into a Result. It runs in the command's process."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass
from functools import partial
from math import inf
from operator import methodcaller
from time import monotonic
from typing import Any

from msgspec.structs import replace

from grader.course import Assignment
from grader.errors import GraderFault
from grader.feedback.helpers import blame_helpers
from grader.judge.loading_notes import loading_notes
from grader.judge.messages import Early, Findings, Info, Job, Sitting, Task, Test
from grader.judge.scoring import score_exercise
from grader.result import ExerciseResult, Failure, Note, Result
from grader.sandbox.loading import Reading
lazy from grader.judge import in_process

_SIMULATION_SECONDS = 5


@dataclass(frozen=True)
class Step:
    task: Task[Any]
    on_gpu: bool = False


# It yields each step, and is sent the task's value, or thrown the task's GraderFault.
type Plan[T] = Generator[Step, Any, T]


class Examiner:
    def __init__(self, assignment: Assignment, info: Info) -> None:
        self._assignment, self._info = assignment, info
        self.devices = info.devices
        # Where no graded device is present, a check falls back on the CPU.
        self._graded = set(assignment.devices) & set(info.devices) or {"cpu"}
        self._suites = ("public", "hidden") if any(t.hidden for t in info.tests) else ("public",)
        self._tests: dict[str, list[Test]] = {name: [] for name in assignment.exercises}
        for test in info.tests:
            self._tests[test.exercise].append(test)

    def examine(self, job: Job, on_early: Early | None = None) -> Plan[Result]:
        exercises = self._assignment.exercises
        names = [name for name in exercises if name in (job.exercises or [name])]
        judged = [name for name in names if exercises[name].in_process is None]
        deadline = monotonic() + (job.budget or inf)
        sitting = Sitting(job, tuple(judged), "cpu", "sliced", deadline, "cpu" in self._graded)
        found: Findings = (yield Step(methodcaller("sit", sitting))) if judged else Findings()
        if own := tuple(name for name in names if name not in judged):
            run = partial(in_process.judge, replace(sitting, exercises=own), self._info.baseline)
            _add(found, (yield Step(run)))
        whole: list[str] = []
        if found.reread:
            if on_early:
                on_early(self._result(job, names, found, ("cpu",)), False)
            whole = yield from self._read_again(sitting, found)
        readings: dict[Reading, list[str]] = {
            "sliced": [name for name in judged if name not in whole],
            "whole": whole,
        }
        sittings = [
            replace(sitting, exercises=tuple(n), reading=r) for r, n in readings.items() if n
        ]
        devices: tuple[str, ...] = ("cpu",)
        if "cuda" in self.devices:
            devices += ("cuda",) if (yield from self._on_cuda(sittings, found)) else ()
        elif job.simulate and self._info.simulates:
            if on_early:
                on_early(self._result(job, names, found, devices), True)
            yield from self._simulate(sittings, found)
        return self._result(job, names, found, devices)

    def _read_again(self, sitting: Sitting, found: Findings) -> Plan[list[str]]:
        """Take into `found` the exercises that do better as Python reads them, and return those."""
        again = replace(sitting, exercises=tuple(found.reread), reading="whole")
        second: Findings = yield Step(methodcaller("sit", again))

        def merit(name: str, findings: Findings) -> tuple[object, ...]:
            result = self._exercise(name, findings)
            # At equal points, a failure that leaving code out may have caused is the less true.
            artefact = any(
                f.error == "NameError" or f.kind == "unloaded" for _, f in result.failures()
            )
            standing = {"passed": 3, "forbidden": 2, "not_attempted": 0}.get(result.status, 1)
            return result.score, standing, not artefact

        better = [n for n in found.reread if second.loaded and merit(n, second) > merit(n, found)]
        for name in better:
            for test in self._tests[name]:
                found.misses[test] = second.misses.get(test, [])
            found.printed[name] = second.printed.get(name, "")
        found.read_whole = second.read_whole
        return better

    def _on_cuda(self, sittings: Iterable[Sitting], found: Findings) -> Plan[bool]:
        """Add the CUDA cases, and return whether they ran. Trouble there never loses the CPU's."""
        graded = "cuda" in self._graded
        on_cuda = Findings()
        try:
            for sitting in sittings:
                rest = replace(sitting, device="cuda", graded=graded)
                while True:
                    more: Findings = yield Step(methodcaller("sit", rest), on_gpu=True)
                    _add(on_cuda, more)
                    if not more.go_on_at:
                        break
                    rest = replace(rest, first=more.go_on_at)
        except GraderFault:
            if graded:
                raise
            text = "The tests could not run on the GPU. That costs no points."
            found.notes.append(Note(text, warning=True))
            return False
        _add(found, on_cuda)
        return True

    def _simulate(self, sittings: Iterable[Sitting], found: Findings) -> Plan[None]:
        failed = {test.exercise for test, misses in found.misses.items() if misses}
        for sitting in sittings:
            if passed := tuple(name for name in sitting.exercises if name not in failed):
                deadline = min(sitting.deadline, monotonic() + _SIMULATION_SECONDS)
                task = methodcaller(
                    "simulate", replace(sitting, exercises=passed, deadline=deadline)
                )
                try:
                    failures: dict[str, Failure] = yield Step(task)
                except GraderFault:  # advice is never worth a result
                    return
                found.notes += (
                    Note(f"{n} {f.cause}", f.location, True) for n, f in failures.items()
                )

    def _exercise(self, name: str, found: Findings) -> ExerciseResult:
        tests = [(test, found.misses.get(test, ())) for test in self._tests[name]]
        result = score_exercise(name, self._assignment.exercises[name].points, tests)
        return replace(result, printed=found.printed[name]) if found.printed.get(name) else result

    def _result(
        self, job: Job, names: list[str], found: Findings, devices: tuple[str, ...]
    ) -> Result:
        exercises = tuple(self._exercise(name, found) for name in names)
        failed = [exercise.name for exercise in exercises if exercise.status != "passed"]
        notes = (*loading_notes(found.remarks, failed, found.read_whole), *found.notes)
        result = Result(self._assignment.id, self._suites, devices, exercises, notes)
        return blame_helpers(result, job.submission)


def _add(found: Findings, more: Findings) -> None:
    for test, misses in more.misses.items():
        found.misses.setdefault(test, []).extend(misses)
    found.notes += more.notes
    found.remarks += more.remarks
    found.printed = more.printed | found.printed
