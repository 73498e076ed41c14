"""The messages between a judge and its sandbox.

Whatever a sandbox sends after `Ready` may have been written by the student.
"""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from grader.course.assignment import Limits, Settings

TEXT_LIMIT = 4000
Text = Annotated[str, Meta(max_length=TEXT_LIMIT)]
Place = tuple[Text, int]  # a cell's label and a line in it
Confinement = Literal["landlock", "user", "none"]
ANSWER_CALLS = "grader.sandbox.guest.runner:serve"


def as_text(text: str) -> str:
    """Fit any string to a Text field. Lone surrogates cannot be sent."""
    return text[:TEXT_LIMIT].encode(errors="replace").decode()


def with_room(limits: Limits, megabytes: int) -> Limits:
    """Raise the limits by what it takes to receive and to store that much of files."""
    memory, scratch = limits.memory_mb + 3 * megabytes, limits.scratch_mb + megabytes
    return replace(limits, memory_mb=memory, scratch_mb=scratch) if megabytes else limits


class Message(Struct, frozen=True, array_like=True, tag=True):
    pass


class Setup(Struct, frozen=True):
    """What every sandbox of one assignment has in common. Student code can read it."""

    home: str  # a temporary folder: data/ and the scratch folders
    settings: Settings
    private: tuple[str, ...]
    confine: bool
    preload: tuple[str, ...]  # modules to import before any fork
    warm: bool  # many sandboxes will follow
    debug: bool
    stubs: dict[str, bytes] = {}  # the files that are the student's to write, as given out
    released: bool = False  # those come from a release, so work in their place is compared too


class Offer(Message, frozen=True):
    """A fork server's first word."""

    confinement: Confinement
    obstacle: str = ""  # to confinement


class Start(Message, frozen=True):
    device: str
    program: str  # "module:function", which is given the channel, the setup, the rules and device
    megabytes: int = 0  # of the files that it will be sent, rounded down
    preload: frozenset[str] = frozenset()  # what earlier sandboxes had to import
    scratch: str = ""


class Ready(Message, frozen=True):
    pid: int
    memory: int  # in use before any student code
    scratch: str
    problem: str = ""


class Ended(Message, frozen=True):
    code: int | None  # None if it had to be killed
    trace: str


class Hit(Message, frozen=True):
    """A call of something forbidden."""

    rule: Text
    place: Place | None
    called: Text = ""  # the name that it was called by


class Call(Message, frozen=True):
    ticket: int
    exercise: str
    seed: int | None  # set on the first call of a case
    payload: bytes  # a pickle of (a name, an Operation or a probe; args; kwargs)
    released: list[int]  # objects to which the judge no longer has a handle


class Returned(Message, frozen=True):
    value: Raw
    bare: bool = False  # the answer has no `return` with a value


class Changed(Message, frozen=True):
    name: Text  # of the input


class Raised(Message, frozen=True):
    name: Text
    builtin: Text  # the nearest built-in base class
    message: Text


class GpuBusy(Message, frozen=True):
    """The GPU's memory ran out, and other programs hold much of it."""


Limit = Literal["memory", "output", "input", "exit", "quit", "items", "size"]


class Stopped(Message, frozen=True):
    limit: Limit


Outcome = Returned | Changed | Raised | Stopped | GpuBusy


class Reply(Message, frozen=True):
    ticket: int
    outcome: Outcome
    printed: Text
    place: Place | None  # of an exception
    hit: Hit | None
    spoiled: bool  # the CUDA context cannot be used again
