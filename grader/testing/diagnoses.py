"""A suite's own sentences about known mistakes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

_offered: list[tuple[str, Callable[[Any], object] | None, str | None]] = []
_special: list[str] = []


def diagnose(
    sentence: str, predicate: Callable[[Any], object] | None = None, *, raises: str | None = None
) -> None:
    """Offers a cause, in case this test goes on to fail.

    `predicate` is given what the latest call returned. `raises` is looked for in what it raised.
    """
    if (predicate is None) == (raises is None):
        raise TypeError("diagnose takes either a predicate or raises=")
    _offered.append((sentence, predicate, raises))


def set_special(sentence: str) -> None:
    """Say what sets the next calls' input apart, in case the test goes on to fail."""
    _special[:] = [sentence]


def special() -> str:
    return "".join(_special)


def forget() -> None:
    _offered.clear()
    _special.clear()


def verdicts_on_error(error: str) -> dict[str, bool]:
    """Return whether each sentence about an error fits this one."""
    fits: dict[str, bool] = {}
    for sentence, _, raises in _offered:
        if raises is not None:
            fits[sentence] = fits.get(sentence, False) or raises in error
    return fits


def verdicts_on_output(output: object) -> dict[str, bool]:
    """Return whether each sentence fits the output. One whose predicate raises does not apply."""
    fits: dict[str, bool] = {}
    for sentence, predicate, _ in list(_offered):
        with suppress(Exception):  # the output can be anything at all
            if predicate and not fits.get(sentence):
                fits[sentence] = bool(predicate(output))
    return fits
