"""The messages between a judge and its sandbox.

Whatever a sandbox sends after `Ready` may have been written by the student.
"""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

from grader.course.assignment import Settings

TEXT_LIMIT = 4000
Text = Annotated[str, Meta(max_length=TEXT_LIMIT)]
Place = tuple[Text, int]  # a cell's label and a line in it
Confinement = Literal["landlock", "user", "none"]


def as_text(text: str) -> str:
    """Fits any string to a Text field. Lone surrogates cannot be sent."""
    return text[:TEXT_LIMIT].encode(errors="replace").decode()


class Message(Struct, frozen=True, array_like=True, tag=True):
    pass


class Setup(Struct, frozen=True):
    """What every sandbox of one assignment has in common."""

    home: str  # a temporary folder: data/ and the scratch folders
    settings: Settings
    private: tuple[str, ...]
    confine: bool
    preload: tuple[str, ...]  # of torch's late imports
    warm: bool  # many sandboxes will follow
    debug: bool
    count: int  # of judges


class Offer(Message, frozen=True):
    """A nursery's first word."""

    confinement: Confinement
    obstacle: str = ""  # to confinement


class Start(Message, frozen=True):
    scratch: str
    device: str
    preload: set[str]  # what earlier sandboxes had to import


class Ready(Message, frozen=True):
    pid: int
    memory: int  # in use before any student code
    problem: str = ""


class Hit(Message, frozen=True):
    """A call of something forbidden."""

    rule: Text
    place: Place | None


class Call(Message, frozen=True):
    ticket: int
    exercise: str
    seed: int | None  # set on the first call of a case
    payload: bytes  # a pickle of (a name or a probe, args, kwargs)


class Returned(Message, frozen=True):
    value: Raw
    bare: bool = False  # the answer has no `return` with a value


class Changed(Message, frozen=True):
    name: Text  # of the input


class Raised(Message, frozen=True):
    name: Text
    builtin: Text  # the nearest built-in base class
    message: Text


Limit = Literal["memory", "output", "input", "exit", "quit", "items", "size", "stub"]


class Stopped(Message, frozen=True):
    limit: Limit


Outcome = Returned | Changed | Raised | Stopped


class Reply(Message, frozen=True):
    """The verdict depends on `outcome` alone, so that equal outcomes can share one."""

    ticket: int
    outcome: bytes
    printed: Text
    place: Place | None
    hit: Hit | None
