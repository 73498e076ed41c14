"""Notices when a call changes a value that it should only read."""

from typing import Any

import numpy as np
import torch

from grader.sandbox.codec import tensors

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


def snapshot(value: Any) -> object:
    """Equal before and after a call unless the call changed the value."""
    if isinstance(value, torch.Tensor):
        return value.shape, tensors.elements(value)
    if isinstance(value, list | tuple):
        return [snapshot(item) for item in value]
    if isinstance(value, dict):
        return {key: snapshot(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    return set(value) if isinstance(value, set) else [value]  # in a list, NaN equals itself
