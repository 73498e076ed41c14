"""Grades the mutants, and looks for inputs on which those with full marks differ from the model."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import batched
from time import monotonic

from grader.authoring.strength.mutants import Mutant, mutants
from grader.authoring.strength.witness import Witness, find_witnesses
from grader.course import Assignment
from grader.engine.pool import Engine
from grader.errors import GraderFault
from grader.intake.code import load_model
from grader.submission import Submission
lazy from grader.judge.suite import Suite

SECONDS = 120
_SHARE_FOR_GRADING = 0.7
_BATCH = 32  # mutants between two looks at the clock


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
    # The quick test knows only the first reading, which may not be enough for the model itself.
    quick = engine.run(assignment, partial(_passes, model, tuple(assignment.exercises)))
    tried, survivors = 0, list[Mutant]()
    for batch in batched(everything, _BATCH, strict=False):
        if monotonic() >= start + seconds * _SHARE_FOR_GRADING:
            break
        tried += len(batch)
        likely = _passing_own_cases(engine, assignment, model, batch) if quick else batch
        survivors += _with_full_marks(engine, assignment, model, likely)
    deadline = max(start + seconds, monotonic() + seconds * (1 - _SHARE_FOR_GRADING) / 2)
    witnesses = _witnesses(engine, assignment, model, survivors, deadline)
    survivors.sort(key=lambda mutant: (mutant.file, mutant.line, everything.index(mutant)))
    return Strength(
        tried - len(survivors),
        tuple(Gap(mutant, witnesses[mutant]) for mutant in survivors if mutant in witnesses),
        tuple(mutant for mutant in survivors if mutant not in witnesses),
        len(everything) - tried,
    )


def _passing_own_cases(
    engine: Engine, assignment: Assignment, model: Submission, chosen: Iterable[Mutant]
) -> list[Mutant]:
    tasks = ((m, partial(_passes, m.within(model), m.exercises)) for m in chosen)
    return [mutant for mutant, passed in engine.run_all(assignment, tasks) if passed is True]


def _passes(submission: Submission, exercises: tuple[str, ...], suite: Suite) -> bool:
    """Return whether the exercises' cases pass. It stops at a failure, and explains none."""
    cases = (case for case in suite.cases if case.test.exercise in exercises)
    with suite.sandbox(submission) as sandbox:
        return all(suite.passes(case, sandbox) for case in cases)


def _with_full_marks(
    engine: Engine, assignment: Assignment, model: Submission, chosen: Iterable[Mutant]
) -> list[Mutant]:
    """Grade them whole, since a test of one exercise may call another."""
    results = engine.judge_all(assignment, ((m, m.within(model)) for m in chosen))
    return [m for m, r in results if not isinstance(r, GraderFault) and r.score == r.max_score]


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
