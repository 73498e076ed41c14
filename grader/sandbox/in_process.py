"""The messages between a judge and a sandbox that runs a whole pytest suite.

Whatever comes back may have been written by the student.
"""

from typing import Annotated

from msgspec import Meta, Struct

from grader.sandbox.loading import Reading, Trouble
from grader.sandbox.protocol import Hit, Message, Place, Text
from grader.submission import Submission

PROGRAM = "grader.sandbox.guest.in_process:main"
WORK = "in-process/work"  # within the scratch folder
MAX_REPORTED = 50
type Few[T] = Annotated[list[T], Meta(max_length=MAX_REPORTED)]


class Layout(Struct, frozen=True):
    """What the staff put in the sandbox for one suite."""

    files: dict[str, bytes]
    sources: frozenset[str]  # the files in which this suite's tests are looked for
    beside: dict[str, bytes]  # outside the working folder: metadata, shared modules and caches
    plugins: tuple[str, ...]  # modules


class Run(Message, frozen=True):
    """Without `cases`, the cases that the arguments select are listed and not run."""

    layout: Layout
    submission: Submission  # only the files that count
    reading: Reading
    arguments: list[str]
    cases: dict[str, str] | None = None  # the exercise of each, by pytest's id
    keep_caches: bool = False


class Error(Struct, frozen=True):
    name: Text  # of the exception
    message: Text
    place: Place | None = None  # in the student's code
    statement: Text = ""  # the line of the test
    out_of_memory: bool = False


class Collecting(Message, frozen=True):
    file: Text


class Case(Struct, frozen=True):
    id: str
    function: str  # the id without parameters
    label: str
    line: int


class Listed(Message, frozen=True):
    """Comes only from the model solution's sandbox."""

    cases: list[Case]
    options: list[str]  # the arguments that do more than select
    unmatched: list[str]  # paths among the arguments that hold no test
    errors: list[tuple[str, Error]]


class Collected(Message, frozen=True):
    order: list[int]  # the positions in `Run.cases` of those that were found
    errors: Few[tuple[Text, Error]]  # with the file or folder that could not be collected
    troubles: Few[Trouble]  # top-level statements that failed, and were passed over
    left_out: bool  # the other reading would run more


class Verdict(Message, frozen=True):
    error: Error | None
    skipped: bool  # or expected to fail
    printed: Text
    hit: Hit | None
    replaced: Few[Text]  # what no longer is as the run began
    setup_seconds: float


class Caches(Message, frozen=True):
    """Comes only from the model solution's sandbox, and is never opened by the judge."""

    files: dict[str, bytes]
