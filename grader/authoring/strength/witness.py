"""Runs the model and its mutants side by side, in a judge, until they differ."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile, zip_longest
from time import monotonic
from typing import Any

from grader.authoring.strength.mutants import Mutant
from grader.submission import Submission
lazy from grader.authoring.strength import inputs, scripts
lazy from grader.authoring.strength.scripts import Script, Stop
lazy from grader.feedback.difference import first_difference
lazy from grader.feedback.show import short
lazy from grader.judge.suite import Suite
lazy from grader.sandbox.guest.observing import leaves
lazy from grader.sandbox.host.sandbox import Sandbox
lazy from grader.testing.variations import is_float, values_of

_MAX_SCRIPTS = 400
_MAX_GUESSES = 4
_TOLERANCE = 1e-3  # of the largest value


@dataclass(frozen=True)
class Witness:
    """Calls after which the model and a mutant differ, and what each gives. All are source."""

    calls: str
    special: str  # what sets the input apart from the tests' own; empty if it is one of them
    model: str
    mutant: str
    only_tracking: bool = False  # the values agree, and requires_grad does not


def find_witnesses(
    model: Submission, mutants: Sequence[Mutant], deadline: float, suite: Suite
) -> dict[Mutant, Witness]:
    """Return a witness for each mutant that has one. The mutants are of one definition."""

    def in_time[T](items: Iterable[T]) -> Iterator[T]:
        return takewhile(lambda _: monotonic() < deadline, items)

    with suite.sandbox(model) as sandbox:
        given = scripts.recorded(suite, sandbox, mutants[0].exercises)
        if not given:  # an in_process suite makes its calls out of the judge's sight
            guesses = scripts.guessed(mutants[0])
            given = [*islice((s for s in guesses if _expect(s, suite, sandbox)), _MAX_GUESSES)]
        varied = chain.from_iterable(zip_longest(*map(inputs.varied, given)))
        chosen = in_time(islice(chain(given, filter(None, varied)), _MAX_SCRIPTS))
        expected = [(s, results) for s in chosen if (results := _expect(s, suite, sandbox))]
    found: dict[Mutant, Witness] = {}
    for mutant in in_time(mutants):
        with suite.sandbox(mutant.within(model)) as sandbox:
            witnesses = (_compare(*pair, suite, sandbox) for pair in in_time(expected))
            for witness in filter(None, witnesses):
                found.setdefault(mutant, witness)
                if not witness.only_tracking:
                    found[mutant] = witness
                    break
    return found


def _expect(script: Script, suite: Suite, sandbox: Sandbox) -> list[Any] | None:
    """Return the model's results, unless the input is plainly outside what it is meant for."""
    results = script.run(suite, sandbox)
    if isinstance(results[-1], Stop) and not results[-1].on_purpose:
        return None
    if not math.isfinite(_largest(results)):
        return None
    # What torch.empty gives, for one, differs between any two runs.
    return None if _compare(script, results, suite, sandbox) else results


def _compare(script: Script, results: list[Any], suite: Suite, sandbox: Sandbox) -> Witness | None:
    def tolerance(expected: object) -> tuple[float, float]:
        # A part that should be 0 holds rounding errors of the others.
        return 0, _TOLERANCE * max(_largest(expected), _TOLERANCE**2 * (_largest(results) or 1))

    for count, (expected, actual) in enumerate(zip(results, script.run(suite, sandbox)), 1):
        if found := first_difference(actual, expected, tolerance):
            model, mutant = (
                f"{found.path} = {short(value)}".removeprefix(" = ")
                for value in (found.expected, found.actual)
            )
            return Witness(script.source(count), script.special, model, mutant)
        if _tracking(actual) != _tracking(expected):
            both = short(expected), short(actual)
            return Witness(script.source(count), script.special, *both, only_tracking=True)
    return None


def _tracking(value: object) -> list[bool]:
    return [getattr(leaf, "requires_grad", False) for leaf in leaves(value)]


def _largest(value: object) -> float:
    """Return the largest magnitude among the floats in a value, or infinity if one is NaN."""
    sizes = [0.0]
    for leaf in leaves(value):
        if isinstance(leaf, float):
            sizes.append(abs(leaf))
        elif is_float(leaf):
            sizes.append(float(abs(values_of(leaf)).max(initial=0)))
    return math.inf if any(map(math.isnan, sizes)) else max(sizes)
