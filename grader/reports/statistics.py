"""How a class did as a whole."""

from collections import Counter, defaultdict
from decimal import Decimal
from fractions import Fraction
from statistics import mean, median

from msgspec import Struct

from grader.gradebook.grades import Grades
from grader.result import ExerciseResult, rounded

BINS = 10


class TestRate(Struct, frozen=True):
    __test__ = False

    label: str
    hidden: bool
    passed: int


class ExerciseRate(Struct, frozen=True):
    name: str
    passed: int
    not_attempted: int
    mean: Decimal
    max_score: Decimal
    tests: list[TestRate]


class Cause(Struct, frozen=True):
    exercise: str
    reason: str
    rows: list[int]


def averages(grades: Grades) -> tuple[Decimal, Decimal] | None:
    """Return the mean and the median of the final scores."""
    scores = [Fraction(grade.score) for grade in grades.rows if grade.score is not None]
    return (rounded(mean(scores)), rounded(median(scores))) if scores else None


def histogram(grades: Grades) -> list[list[int]]:
    """Return the rows in each tenth of the maximum, and last those with full marks."""
    bins: list[list[int]] = [[] for _ in range(BINS + 1)]
    maximum = grades.max_score
    for row, grade in enumerate(grades.rows):
        if grade.score is not None:
            bins[BINS if grade.score >= maximum else int(grade.score * BINS // maximum)].append(row)
    return bins


def outcomes(grades: Grades) -> dict[ExerciseResult, list[int]]:
    """Return each distinct outcome, with the rows that have it."""
    found = defaultdict(list)
    for row, grade in enumerate(grades.rows):
        for exercise in grade.record.result.exercises if grade.record else ():
            found[exercise].append(row)
    return found


def pass_rates(outcomes: dict[ExerciseResult, list[int]]) -> list[ExerciseRate]:
    by_name = defaultdict(list)
    for exercise, rows in outcomes.items():
        by_name[exercise.name].append((exercise, len(rows)))
    rates = []
    for name, seen in by_name.items():
        statuses: Counter[str] = Counter()
        tests: Counter[tuple[str, str, bool]] = Counter()
        for exercise, count in seen:
            statuses[exercise.status] += count
            for test in exercise.tests:
                tests[test.name, test.label, test.hidden] += count * (test.status == "passed")
        average = rounded(Fraction(sum(e.score * count for e, count in seen)) / statuses.total())
        per_test = [TestRate(label, hidden, count) for (_, label, hidden), count in tests.items()]
        passed, skipped = statuses["passed"], statuses["not_attempted"]
        rates.append(ExerciseRate(name, passed, skipped, average, seen[0][0].max_score, per_test))
    return rates


def causes(outcomes: dict[ExerciseResult, list[int]]) -> list[Cause]:
    """Return the causes, commonest first. Each failed exercise counts under its most telling."""
    found: dict[tuple[str, str], list[int]] = defaultdict(list)
    for exercise, rows in outcomes.items():
        if exercise.status != "not_attempted":
            for _, failure in exercise.failures()[:1]:
                found[exercise.name, failure.reason] += rows
    ranked = sorted(found.items(), key=lambda item: (-len(item[1]), item[0]))
    return [Cause(name, reason, rows) for (name, reason), rows in ranked]
