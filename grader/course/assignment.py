"""An assignment: its settings, and where its two folders are."""

from datetime import datetime
from decimal import Decimal
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from msgspec import Meta, Struct

from grader.course.late import LatePolicy
from grader.errors import Refused, suggest
from grader.result import rounded

Seconds = Annotated[float, Meta(gt=0, le=3600)]
Megabytes = Annotated[int, Meta(gt=0, le=2**20)]
Text = Annotated[str, Meta(min_length=1)]
Device = Literal["cpu", "cuda"]


def _check_points(points: Decimal) -> None:
    if not (points.is_finite() and 0 <= points < 10**6) or points * 100 % 1:
        raise ValueError("points must be from 0 to 999999, with at most two decimals")


class Limits(Struct, frozen=True):
    seconds: Seconds = 2  # of CPU time, for each call and each top-level statement
    load_seconds: Seconds = 3  # of CPU time, for reading the files as Python does
    memory_mb: Megabytes = 256  # beyond what Python and torch take
    scratch_mb: Megabytes = 32
    result_mb: Megabytes = 8
    items: Annotated[int, Meta(gt=0)] = 10_000  # drained from an iterable


class Exercise(Struct, frozen=True):
    points: Decimal
    module: str | None = None  # if it is not the assignment's
    forbid: tuple[str, ...] = ()
    allow: tuple[str, ...] | None = None
    no_loops: bool = False
    hints: tuple[str, ...] = ()
    seconds: Seconds | None = None
    in_process: str | None = None  # pytest's arguments

    def __post_init__(self) -> None:
        _check_points(self.points)


class RubricItem(Struct, frozen=True):
    points: Decimal  # below 0 for a deduction
    text: Text

    def __post_init__(self) -> None:
        _check_points(abs(self.points))


class Question(Struct, frozen=True):
    """A written answer, which a person marks."""

    points: Decimal
    prompt: Text
    rubric: tuple[RubricItem, ...] = ()

    def __post_init__(self) -> None:
        _check_points(self.points)
        if any(abs(item.points) > self.points for item in self.rubric):
            raise ValueError(f"rubric has an item worth more than the question's {self.points}")


class Feedback(Struct, frozen=True):
    """What a student may learn from a small edit that makes their answer pass."""

    suspect: bool = True  # its line
    repair: bool = True  # the edit itself, as the last hint


class CanvasAssignment(Struct, frozen=True):
    assignment: Annotated[int, Meta(gt=0)] | None = None
    column: Text | None = None
    points: Decimal | None = None

    def __post_init__(self) -> None:
        if self.points is not None:
            _check_points(self.points)
            if not self.points:
                raise ValueError("points must be above 0")


class Settings(Struct, frozen=True, kw_only=True):
    """The keys of assignment.toml."""

    title: str
    module: str
    exercises: Annotated[dict[str, Exercise], Meta(min_length=1)]
    questions: dict[str, Question] = {}
    hand_in: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    test_data: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    limits: Limits = Limits()
    feedback: Feedback = Feedback()
    devices: Annotated[tuple[Device, ...], Meta(min_length=1)] = ("cpu",)
    due: Annotated[datetime, Meta(tz=True)] | None = None
    late: LatePolicy = LatePolicy()
    canvas: CanvasAssignment = CanvasAssignment()

    @property
    def modules(self) -> list[str]:
        """The files that hold exercises, `module` first."""
        return list(dict.fromkeys([self.module, *map(self.module_of, self.exercises)]))

    def module_of(self, exercise: str) -> str:
        return self.exercises[exercise].module or self.module

    def names_code(self, exercise: str) -> bool:
        """Return whether the name stands for a definition, and not for a label or a file."""
        is_file = "." in exercise and any(map(PurePosixPath(exercise).full_match, self.hand_in))
        return self.exercises[exercise].in_process is None and not is_file


class Assignment(Settings, frozen=True, kw_only=True):
    id: str
    root: Path  # of the course

    @property
    def folder(self) -> Path:
        return self.root / "assignments" / self.id

    @property
    def staff_folder(self) -> Path:
        return self.root / "solutions" / self.id

    @property
    def stub(self) -> Path:
        return self.folder / self.module

    @property
    def solution(self) -> Path:
        return self.staff_folder / self.module

    @property
    def suites(self) -> dict[str, Path]:
        """The suites for the judge that are present, public first."""
        paths = {
            "public": self.folder / "test_public.py",
            "hidden": self.staff_folder / "test_hidden.py",
        }
        return {name: path for name, path in paths.items() if path.is_file()}

    @property
    def shared_modules(self) -> list[Path]:
        """Modules that any suite of the course may import."""
        return sorted(self.folder.parent.glob("*.py"))

    @property
    def exercise_points(self) -> Decimal:
        """The points that tests can give."""
        return rounded(sum((exercise.points for exercise in self.exercises.values()), Decimal()))

    @property
    def max_score(self) -> Decimal:
        """The points of the exercises and of the questions."""
        parts: list[Exercise | Question] = [*self.exercises.values(), *self.questions.values()]
        return rounded(sum((part.points for part in parts), Decimal()))

    def exercise(self, name: str) -> Exercise:
        if name not in self.exercises:
            raise Refused(f"{self.id} has no exercise {name!r}. {suggest(name, self.exercises)}")
        return self.exercises[name]
