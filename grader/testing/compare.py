"""The `compare` fixture: a whole test in one line."""

from collections.abc import Callable
from typing import Any


class Compare:
    """`call(name, *args)` calls an answer, and `call(probe, *args)` runs a probe."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call
