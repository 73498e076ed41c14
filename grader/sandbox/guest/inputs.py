"""Notices when a call changes a value that it should only read."""

from dataclasses import dataclass
from typing import Any

from grader.sandbox.guest.observing import Observation, snapshot

_watched: list[tuple[str, object, object]] = []


def unchanged[T](value: T, name: str = "An input") -> T:
    """Return `value`, and fail the test if it is different when the current call ends.

    Use it in a probe or a callback: `module.fit(unchanged(x, "x"))`.
    """
    _watched.append((name, value, snapshot(value)))
    return value


def first_changed() -> str | None:
    """Return the name of the first watched value that has changed."""
    return next((name for name, value, before in _watched if snapshot(value) != before), None)


def forget() -> None:
    _watched.clear()


@dataclass(frozen=True)
class Watched:
    """A probe that makes one observation, and watches its arguments as a plain call does."""

    observation: Observation

    @property
    def shown_as(self) -> object:
        return self.observation.shown_as

    def __call__(self, answer: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not self.observation.may_change_inputs:
            for number, argument in enumerate([*args, *kwargs.values()], 1):
                unchanged(argument, f"Argument {number}")
        return self.observation(answer, *args, **kwargs)
