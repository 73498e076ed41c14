"""From the verdicts on cases to points."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from msgspec.structs import replace

from grader.judge.messages import Test
from grader.result import ExerciseResult, Failure, Status, TestResult, rounded, worst


@dataclass(slots=True)
class Miss:
    """A case that did not pass."""

    status: Status
    failure: Failure
    size: int = sys.maxsize  # of its call; the smallest is shown
    graded: bool = True  # it ran on a device that counts


def score_exercise(
    name: str, points: Decimal, tests: Sequence[tuple[Test, Sequence[Miss]]]
) -> ExerciseResult:
    """Every case of every test has run, so one that is not among the misses has passed."""
    earned = tuple(not any(miss.graded for miss in misses) for _, misses in tests)
    hidden = [won for (test, _), won in zip(tests, earned) if test.hidden]
    broke_rule = any(m.status == "forbidden" and m.graded for _, misses in tests for m in misses)
    if broke_rule or (hidden and not any(hidden)):
        earned = (False,) * len(tests)
    begun = any(not misses for _, misses in tests)
    # A diagnosis must explain every failing case that it applies to. No hidden case may change
    # what a student reads about a public one.
    refuted: dict[bool, set[str]] = {False: set(), True: set()}
    for test, misses in tests:
        refuted[test.hidden].update(*(miss.failure.refuted for miss in misses))
    results = tuple(_test_result(t, misses, begun, refuted[t.hidden]) for t, misses in tests)
    score = _share(points, tuple(test.weight for test, _ in tests), earned)
    status = worst(result.status for result in results)
    return ExerciseResult(name, score, rounded(points), status, results)


@lru_cache(maxsize=4096)
def _share(points: Decimal, weights: tuple[str, ...], earned: tuple[bool, ...]) -> Decimal:
    won = sum(Fraction(weight) for weight, flag in zip(weights, earned) if flag)
    return rounded(Fraction(points) * won / sum(map(Fraction, weights)))


def _test_result(test: Test, misses: Sequence[Miss], begun: bool, refuted: set[str]) -> TestResult:
    label = test.label or test.name
    if not misses:
        return TestResult(test.name, label, test.hidden, "passed")
    status = worst(miss.status for miss in misses)
    shown = min(
        (miss for miss in misses if miss.status == status),
        key=lambda miss: (not miss.graded, not _diagnosis(miss.failure, refuted), miss.size),
    ).failure
    shown = replace(shown, diagnosis=_diagnosis(shown, refuted), fitting=(), refuted=())
    devices = tuple(dict.fromkeys(miss.failure.device for miss in misses))
    status = "failed" if status == "not_attempted" and begun else status
    return TestResult(test.name, label, test.hidden, status, devices, shown)


def _diagnosis(failure: Failure, refuted: set[str]) -> str:
    return next((s for s in failure.fitting or (failure.diagnosis,) if s not in refuted), "")
