"""What passes between an engine and its judges."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from grader.course import Assignment
from grader.judge.loading_notes import Remark
from grader.result import Note, Result
from grader.sandbox.loading import Reading
from grader.sandbox.protocol import Confinement, Setup
from grader.submission import Submission
lazy from grader.judge.scoring import Miss
lazy from grader.judge.suite import Suite

# A function that a judge calls in a fork. It and its value travel as pickles.
type Task[T] = Callable[[Suite], T]
# Gets a result before the judging has ended, and whether its verdicts are final. They are not
# before a second reading. They are before a run on the pretend GPU, which can only add notes.
type Early = Callable[[Result, bool], object]


class Brief(Struct, frozen=True):
    """What a judge is told first."""

    assignment: Assignment
    device: str
    public_only: bool
    setup: Setup
    spares: int  # sandboxes to keep ready, where they cannot be forked


class Test(Struct, frozen=True):
    """A test function, as collected."""

    __test__ = False

    name: str
    label: str
    exercise: str
    weight: str  # an exact number
    hidden: bool
    where: str  # file:line


class Info(Struct, frozen=True):
    devices: tuple[str, ...]  # on which some test runs
    confinement: Confinement
    obstacle: str  # to confinement
    versions: dict[str, str]
    tests: tuple[Test, ...]
    gpu: bool = False  # torch finds one
    simulates: bool = False  # a public test takes `device`
    baseline: Any = None  # what the model solution did in the in_process suites


class Job(Struct, frozen=True):
    submission: Submission
    exercises: tuple[str, ...] = ()  # all, if empty
    seed: int = 0
    simulate: bool = False  # without a GPU, warn of what would fail on one
    budget: float | None = None  # seconds, after which the cases that remain time out
    printed: bool = False  # keep what an answer printed in public cases that pass


class Sitting(Struct, frozen=True):
    """The cases of some exercises, on one device and in one reading of a submission."""

    job: Job
    exercises: tuple[str, ...]
    device: str
    reading: Reading
    deadline: float  # of time.monotonic()
    graded: bool  # failures of tests that take `device` cost points on this one
    first: int = 0  # of the cases; an earlier judge ran those before it


class Findings(Struct):
    """What came of a Sitting. A test that has no misses has passed."""

    misses: dict[Test, list[Miss]] = {}
    notes: list[Note] = []
    loaded: bool = True
    reread: list[str] = []  # exercises for which Python's own reading may do better
    read_whole: bool = False  # that reading ran to its end
    remarks: list[Remark] = []  # on loading; they become notes once the points are known
    printed: dict[str, str] = {}
    go_on_at: int = 0  # the case that needs a new judge, since this one's CUDA context is spoiled
