"""What printing, `input()` and `breakpoint()` do in a sandbox."""

import io
import sys
from typing import Any
lazy import pdb

from grader.sandbox.codec.values import Exceeded
from grader.sandbox.protocol import TEXT_LIMIT, as_text

MAX_WRITES = 400_000
MAX_PRINTED = 20 * 2**20


class Output(io.TextIOBase):
    """Keeps the start of what one call prints, and stops a call that never stops printing."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._kept: list[str] = []
        self._size = self._writes = 0

    def write(self, text: str) -> int:
        if self._size < TEXT_LIMIT:
            self._kept.append(text[:TEXT_LIMIT])
        self._size += len(text)
        self._writes += 1
        if self._size > MAX_PRINTED or self._writes > MAX_WRITES:
            raise Exceeded("output")
        return len(text)

    def take(self) -> str:
        if not self._writes:
            return ""
        kept, self._kept, self._size, self._writes = self._kept, [], 0, 0
        return as_text("".join(map(str, kept)))


class _Input(io.TextIOBase):
    def read(self, size: int | None = -1) -> Any:
        raise Exceeded("input")

    readline = read


def take_over(debug: bool) -> Output:
    """Replace the standard streams, unless the student is at a debugger's prompt."""
    output = Output()
    if debug:
        sys.breakpointhook = _stop_here
    else:
        sys.stdin, sys.stdout, sys.stderr = _Input(), output, output
        sys.breakpointhook = _pass_over
    return output


def _stop_here(*args: object, **kwargs: object) -> None:
    # The debugger of pdb.set_trace would end the process at `q`. This one raises BdbQuit.
    pdb.Pdb().set_trace(sys._getframe(1))


def _pass_over(*args: object, **kwargs: object) -> None:
    print("(breakpoint() was passed over: add --debug to stop there)")
