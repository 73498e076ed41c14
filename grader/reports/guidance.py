"""What `list`, `hint` and `doctor` find, and how it reads in a terminal."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct
from rich.text import Text

from grader.course import Assignment
from grader.reports.screen import Screen, plain
from grader.reports.terminal import Commands
from grader.result import Repair, Status

_SUBJECT_COLUMN = 15


class Standing(Struct, frozen=True):
    """How far a student is with one assignment."""

    assignment: Assignment
    status: Status
    begun: int = 0
    passed: int = 0
    score: Decimal | None = None  # of the latest checks
    edited: bool = False  # since then
    problem: str = ""  # that keeps the work from being read


class Hints(Struct, frozen=True):
    """The hints that a student has asked for so far."""

    exercise: str
    written: tuple[str, ...]
    repair: Repair | None
    total: int


class Finding(Struct, frozen=True):
    """One thing about this machine."""

    status: Status  # "not_attempted" is for what one can do without
    subject: str
    words: str


def standings(found: Sequence[Standing], following: str) -> str:
    """Return a line for each assignment, and the command to go on with."""
    screen = Screen()
    titles = [plain(f"{s.assignment.id}  {s.assignment.title}") for s in found]
    width = max(title.cell_len for title in titles)
    for standing, title in zip(found, titles):
        title.align("left", width)
        words = plain(_how_far(standing))
        screen.lines([Text.assemble(screen.mark(standing.status), " ", title, "  ", words)])
    screen.say()
    for standing in found:
        if standing.problem:
            screen.say(f"{standing.assignment.id}: {standing.problem}\n")
    screen.say("Scores are those of your latest checks.", "dim")
    screen.lines([plain(f"Next: {following}")] if following else [])
    return screen.take()


def _how_far(standing: Standing) -> str:
    exercises = standing.assignment.exercises.values()
    if standing.problem:
        return "see below"
    if standing.score is None:
        return f"{standing.begun} of {len(exercises)} begun" if standing.begun else "not begun"
    most = standing.assignment.exercise_points
    words = f"{standing.passed} of {len(exercises)} passed, {standing.score}/{most}"
    return f"{words}, edited since" if standing.edited else words


def hints(found: Hints, commands: Commands, *, notebook: bool = False) -> str:
    screen = Screen(notebook=notebook)
    if not found.total:
        screen.say(f"{found.exercise} has no hints. Its docstring states all that is tested.")
        return screen.take()
    texts = [*found.written]
    if repair := found.repair:
        edit = repair.edit.replace("\n", "\n   ")
        texts.append(
            "In your latest check, this change passed all the public tests.\n"
            f"   {repair.location}  {repair.location.text}\n   {edit}"
        )
    screen.say(f"{found.exercise}: hint {len(texts)} of {found.total}", "bold")
    for number, text in enumerate(texts, 1):
        screen.say()
        screen.hang(f"{number}. {text}", "dim" if number < len(texts) else "", by=3)
    more = f"Another: {commands.hint(found.exercise)}"
    last = "That is the last one."
    screen.lines([Text(), plain(more if len(texts) < found.total else last, "dim")])
    return screen.take()


def finding(found: Finding) -> str:
    screen = Screen()
    first, *rest = screen.wrap(plain(found.words), _SUBJECT_COLUMN)
    subject = f" {found.subject:{_SUBJECT_COLUMN - 2}}"
    screen.lines([Text.assemble(screen.mark(found.status), subject, first)])
    screen.lines(rest, _SUBJECT_COLUMN)
    return screen.take()
