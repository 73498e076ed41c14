"""Finds the line to blame for a failed public test, by trying small edits to the student's code.

It uses neither the model solution nor a hidden test, and it changes no score.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from time import monotonic

from grader.feedback import clues
from grader.feedback.runs import Run
from grader.judge.repair.bench import Bench
from grader.judge.repair.verdict import Candidate, weigh
from grader.judge.suite import Suite
from grader.program.edits.edit import GENERIC, PLAUSIBLE
from grader.result import Failure, Suspect
from grader.sandbox.host.process import Died
from grader.submission import Submission

_MOST_NODES = 1500  # of syntax, or some 100 lines: the edits grow with the square of it
_SECONDS_IN_ALL, _SECONDS_EACH = 30, 10  # by the clock
# Of CPU time for one exercise: for any edit, and then for likely ones while none has worked.
_QUICK_SECONDS, _PATIENT_SECONDS = 1.3, 3


def find_suspects(
    suite: Suite, submission: Submission, failures: Mapping[str, Failure], stop: Callable[[], bool]
) -> dict[str, Suspect]:
    """Return the suspect of each exercise for which there is one. `failures` are those shown."""
    found = {}
    end = monotonic() + _SECONDS_IN_ALL
    for left, (exercise, failure) in zip(range(len(failures), 0, -1), failures.items()):
        if failure.kind in ("syntax", "forbidden", "unloaded"):
            found[exercise] = Suspect(failure.location)
            continue
        start = monotonic()
        deadline = start + min(_SECONDS_EACH, (end - start) / left)
        with suppress(Died), Bench(suite, submission, exercise, deadline) as bench:
            if stop() or not bench.reproduces(failure):
                continue
            if suspect := _search(bench, failure, stop):
                found[exercise] = suspect
    return found


def _candidates(runs: list[Run], failure: Failure) -> Iterator[Candidate]:
    room = _MOST_NODES
    for run in runs:
        if len(run.nodes) <= room:
            room -= len(run.nodes)
            yield from (Candidate(run, edit) for edit in run.edits(failure.location))


def _search(bench: Bench, failure: Failure, stop: Callable[[], bool]) -> Suspect | None:
    runs = bench.watch()
    clue = clues.find(runs, failure, bench.exercise)
    candidates = sorted(_candidates(runs, failure), key=lambda candidate: candidate.edit.cost)
    repairs: list[Candidate] = []
    with suppress(Died):  # the deadline has passed
        for candidate in candidates:
            cost = candidate.edit.cost
            if repairs and cost > repairs[0].edit.cost:
                break
            if clue and clue.location and cost >= GENERIC:  # the clue is the better evidence
                break
            seconds = _QUICK_SECONDS if repairs or cost > PLAUSIBLE else _PATIENT_SECONDS
            if bench.spent() > seconds or bench.overdue or stop():
                break
            known = any(repair.location == candidate.location for repair in repairs)
            if not known and bench.is_repair(candidate.run, candidate.edit):
                repairs.append(candidate)
    return weigh(repairs, clue, failure, bench.exercise)
