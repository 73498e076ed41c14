"""The two ways in which a command stops without a result."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refused(Exception):
    """Wrong use or unusable input. The message says what, where, and what to do next."""

    exit_status = 2


class GraderFault(Exception):
    """The grader, a suite or the machine failed. It never becomes a student's zero."""

    exit_status = 3


def did_you_mean(wrong: str, valid: Iterable[str], likeness: float = 0.8) -> str:
    """Return a question that offers the nearest valid name, or nothing if none is near."""
    nearest = get_close_matches(wrong, valid, 1, likeness)
    return f"Did you mean {nearest[0]}?" if nearest else ""


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """Return the end of a message about a mistyped name: the nearest valid one, and all of them."""
    names = list(valid)
    return f"{did_you_mean(wrong, names, 0.6)} Choose from: {', '.join(names)}.".lstrip()
