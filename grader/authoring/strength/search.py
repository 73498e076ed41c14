"""Grades the mutants, and looks for inputs on which those with full marks differ from the model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from time import monotonic

from grader.authoring.strength.mutants import Mutant, mutants
from grader.authoring.strength.witness import Witness, find_witnesses
from grader.course import Assignment
from grader.engine.pool import Engine
from grader.errors import GraderFault
from grader.intake.code import load_model
from grader.judge.messages import Job
from grader.submission import Submission

SECONDS = 120
_SHARE_FOR_GRADING = 0.7


@dataclass(frozen=True)
class Gap:
    """An edit that gets full marks, and changes what the model does."""

    mutant: Mutant
    witness: Witness


@dataclass(frozen=True)
class Strength:
    caught: int
    gaps: tuple[Gap, ...]
    unexplained: tuple[Mutant, ...]  # with full marks, and no input that shows a difference
    untried: int  # for lack of time


def measure(engine: Engine, assignment: Assignment, seconds: float = SECONDS) -> Strength:
    """Try as many edits as fit in about `seconds`."""
    engine.prove(assignment)  # or a broken suite would catch everything
    start, model = monotonic(), load_model(assignment)
    everything = mutants(assignment, model)
    tried: list[Mutant] = []

    def in_time() -> Iterator[Mutant]:
        for mutant in takewhile(lambda _: monotonic() < limit, everything):
            tried.append(mutant)
            yield mutant

    limit = start + seconds * _SHARE_FOR_GRADING
    passing = _with_full_marks(engine, assignment, model, in_time(), everywhere=False)
    # A test of one exercise may call another.
    narrow = [m for m in passing if len(m.exercises) < len(assignment.exercises)]
    confirmed = _with_full_marks(engine, assignment, model, narrow, everywhere=True)
    survivors = [m for m in passing if m not in narrow or m in confirmed]
    deadline = max(start + seconds, monotonic() + seconds * (1 - _SHARE_FOR_GRADING) / 2)
    witnesses = _witnesses(engine, assignment, model, survivors, deadline)
    survivors.sort(key=lambda mutant: (mutant.file, mutant.line, everything.index(mutant)))
    return Strength(
        len(tried) - len(survivors),
        tuple(Gap(mutant, witnesses[mutant]) for mutant in survivors if mutant in witnesses),
        tuple(mutant for mutant in survivors if mutant not in witnesses),
        len(everything) - len(tried),
    )


def _with_full_marks(
    engine: Engine,
    assignment: Assignment,
    model: Submission,
    chosen: Iterable[Mutant],
    everywhere: bool,
) -> list[Mutant]:
    jobs = ((m, Job(m.within(model), () if everywhere else m.exercises)) for m in chosen)
    return [
        mutant
        for mutant, result in engine.judge_all(assignment, jobs)
        if not isinstance(result, GraderFault) and result.score == result.max_score
    ]


def _witnesses(
    engine: Engine,
    assignment: Assignment,
    model: Submission,
    survivors: list[Mutant],
    deadline: float,
) -> dict[Mutant, Witness]:
    groups = defaultdict(list)
    for mutant in survivors:
        groups[mutant.file, mutant.name].append(mutant)
    tasks = ((key, partial(find_witnesses, model, groups[key], deadline)) for key in groups)
    found: dict[Mutant, Witness] = {}
    for _, outcome in engine.run_all(assignment, tasks):
        if isinstance(outcome, GraderFault):
            raise outcome
        found |= outcome
    return found
