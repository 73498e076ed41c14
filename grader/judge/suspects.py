"""Asks a judge for the likely mistake behind each failure. It runs in the command's process.

task = search_task(assignment, submission, result)
result = with_suspects(assignment, result, engine.run(assignment, task)) if task else result
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from grader.course import Assignment
from grader.judge.messages import Task
from grader.result import ExerciseResult, Failure, Result, Suspect
from grader.submission import Submission
lazy from grader.judge import repair
lazy from grader.judge.suite import Suite


@dataclass(frozen=True)
class Stamps:
    """A `stop` for a search, which says whether any of some files has been saved since."""

    times: dict[Path, int | None]

    @classmethod
    def of(cls, paths: Iterable[Path]) -> Stamps:
        return cls({path.absolute(): _saved_at(path) for path in paths})

    def __call__(self) -> bool:
        return any(_saved_at(path) != time for path, time in self.times.items())


def _saved_at(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


def search_task(
    assignment: Assignment,
    submission: Submission,
    result: Result,
    names: Collection[str] | None = None,
    stop: Callable[[], bool] = bool,
) -> Task[dict[str, Suspect]] | None:
    """Return the search for the exercises that fail a public test, if there is one to make.

    `stop` travels to the judge as a pickle, and ends the search by returning True.
    """
    failures = {
        exercise.name: failure
        for exercise in result.for_student().exercises
        if names is None or exercise.name in names
        for _, failure in exercise.failures()[:1]
        if failure.kind != "missing" and failure.device == "cpu"
    }
    if not failures or not (assignment.feedback.suspect or assignment.feedback.repair):
        return None
    return partial(_search, submission, failures, stop)


def _search(
    submission: Submission, failures: Mapping[str, Failure], stop: Callable[[], bool], suite: Suite
) -> dict[str, Suspect]:
    """Stand in for the search in a pickle, so that only a judge imports torch for it."""
    return repair.find_suspects(suite, submission, failures, stop)


def with_suspects(assignment: Assignment, result: Result, found: Mapping[str, Suspect]) -> Result:
    """Return the result with the suspects' lines, unless the course has turned them off."""

    def revised(exercise: ExerciseResult) -> ExerciseResult:
        if not (suspect := found.get(exercise.name)):
            return exercise
        return replace(exercise, suspect=suspect.location, suspicion=suspect.reason)

    if not assignment.feedback.suspect:
        return result
    return replace(result, exercises=tuple(map(revised, result.exercises)))
