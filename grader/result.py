"""What the judge found. Reports render these values and the gradebook stores them."""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import floor
from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

Status = Literal["passed", "failed", "not_attempted", "timeout", "crashed", "forbidden"]
STATUSES: tuple[Status, ...] = get_args(Status)


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=STATUSES.index, default="passed")


@lru_cache(maxsize=4096)
def rounded(points: Fraction | Decimal) -> Decimal:
    """Round to hundredths, halves up, as nothing else does. It prints as 7.5 or 100."""
    return Decimal(floor(Fraction(points) * 100 + Fraction(1, 2))) / 100


FailureKind = Literal[
    "mismatch",  # the result differs from the expected one
    "check",  # an assert of the test failed
    "raised",  # the answer raised `Failure.error`
    "not_raised",
    "unusable",  # the test could not use the result
    "changed_input",
    "skipped",
    "forbidden",
    "limit",  # of time, memory, output or size, or the process ended
    "missing",  # not attempted
    "syntax",
    "unloaded",  # the file, or the statement that defines the answer, did not run
    "gpu",  # it would fail on a GPU
]
# What may have cost points for another reason than a wrong answer.
Concern = Literal[
    "syntax",
    "merge_markers",
    "missing_package",
    "unloaded",
    "edited_helper",
    "tampering",
    "machine",
]


class Location(Struct, frozen=True, omit_defaults=True):
    """A line of the student's own code."""

    file: str
    line: int
    cell: int | None = None
    text: str = ""

    def __str__(self) -> str:
        if self.cell is None:
            return f"{self.file}:{self.line}"
        return f"{self.file}, cell {self.cell}, line {self.line}"


class Repair(Struct, frozen=True):
    """A small edit with which an answer passes all its public tests."""

    location: Location
    edit: str  # in words, and as the new line


class Suspect(Struct, frozen=True):
    """The likely mistake behind an exercise's failure."""

    location: Location | None  # None for a cause that has no one line
    reason: str = ""  # empty if the failure itself says all
    repair: Repair | None = None


class Grid(Struct, frozen=True):
    """A value laid out for reading: a window of a tensor, or one cell for anything else."""

    caption: str  # such as "float32, shape (2, 3)"; empty for a plain value
    rows: tuple[tuple[str, ...], ...]
    rank: int | None = None  # None for a plain value


class Comparison(Struct, frozen=True):
    part: str  # which part of the result is drawn, such as "result[0][1, :, :]"; empty for all
    expected: Grid
    actual: Grid
    wrong: tuple[tuple[int, int], ...] = ()  # (row, column) in the grids
    aspect: str = "values"  # in which they differ, such as "shape" or "dtype"


class Failure(Struct, frozen=True, omit_defaults=True):
    """Why a case failed. Any field can hold text that the student's code produced."""

    cause: str  # one short sentence without values, so that a class's failures group by it
    detail: str = ""  # the particulars: an error's text, the worst element
    diagnosis: str = ""  # the recognised mistake, when there is one
    call: str = ""  # the call as source; several lines when an argument is a function
    comparison: Comparison | None = None
    location: Location | None = None
    printed: str = ""
    case: str = ""  # pytest's id
    device: str = "cpu"
    kind: FailureKind = "check"
    error: str = ""  # the name of the exception that the answer raised
    special: str = ""  # what sets the failing input apart from those that pass
    helper: str = ""  # an exercise that the answer calls, and that fails its own tests
    # Until the exercise is scored: the diagnoses that fit this case, and those that do not.
    fitting: tuple[str, ...] = ()
    refuted: tuple[str, ...] = ()

    @property
    def reason(self) -> str:
        """The most telling single sentence."""
        return self.diagnosis or self.cause


class TestResult(Struct, frozen=True):
    """One test function, over all its cases and devices."""

    __test__ = False

    name: str
    label: str
    hidden: bool
    status: Status
    failed_on: tuple[str, ...] = ()  # devices; a failure on an ungraded one costs no points
    failure: Failure | None = None  # of the most telling failing case


class ExerciseResult(Struct, frozen=True):
    name: str
    score: Decimal
    max_score: Decimal
    status: Status
    tests: tuple[TestResult, ...]
    suspect: Location | None = None  # the likely mistake
    suspicion: str = ""  # what speaks for `suspect`, or names a cause that has no one line
    printed: str = ""  # in public cases that passed, if the job asked for it

    def failures(self) -> list[tuple[TestResult, Failure]]:
        """Return one failure for each reason, recognised mistakes first."""
        found = [(test, test.failure) for test in self.tests if test.failure]
        found.sort(key=lambda pair: (pair[0].hidden, not pair[1].diagnosis))
        distinct: dict[str, tuple[TestResult, Failure]] = {}
        for test, failure in found:
            distinct.setdefault(failure.reason, (test, failure))
        return list(distinct.values())


class Note(Struct, frozen=True, omit_defaults=True):
    """Something worth knowing that is not a verdict. It never derives from a hidden test."""

    text: str
    location: Location | None = None
    warning: bool = False  # it may have cost points, or would on a GPU
    concern: Concern | None = None  # it belongs under Needs attention


class Result(Struct, frozen=True):
    assignment: str
    suites: tuple[str, ...]  # "public", "hidden"
    devices: tuple[str, ...]  # "cpu", "cuda"
    exercises: tuple[ExerciseResult, ...]
    notes: tuple[Note, ...] = ()

    @property
    def score(self) -> Decimal:
        return rounded(sum((exercise.score for exercise in self.exercises), Decimal()))

    @property
    def max_score(self) -> Decimal:
        return rounded(sum((exercise.max_score for exercise in self.exercises), Decimal()))

    @property
    def passed(self) -> bool:
        return all(exercise.status == "passed" for exercise in self.exercises)

    def for_student(self) -> Result:
        """Return the result with only the label and status of each hidden test."""

        def redacted(exercise: ExerciseResult) -> ExerciseResult:
            tests = (replace(t, failure=None) if t.hidden else t for t in exercise.tests)
            return replace(exercise, tests=tuple(tests))

        return replace(self, exercises=tuple(map(redacted, self.exercises)))
