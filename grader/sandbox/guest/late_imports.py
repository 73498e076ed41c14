"""The modules that torch imports only on first use, at half a second each.

Those that an assignment is likely to need are imported before any fork. A sandbox that needs
another says so, and later ones get it too. No grade depends on the guess.
"""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress

from grader.course import Assignment

SIGNS = {
    "torch.fx.experimental.symbolic_shapes": r"\bautograd\b|\.backward\([^)]",
    "torch._dynamo": r"""\btorch\.optim\b|["']meta["']""",
}


def likely(assignment: Assignment) -> tuple[str, ...]:
    suites = b"".join(path.read_bytes() for path in assignment.suites.values())
    shared = (path for path in assignment.shared_modules if path.stem.encode() in suites)
    text = suites + b"".join(path.read_bytes() for path in shared)
    return tuple(name for name, sign in SIGNS.items() if re.search(sign.encode(), text))


def preload(names: Iterable[str]) -> None:
    for name in names:
        with suppress(ImportError):
            __import__(name)


def reported(text: str) -> set[str]:
    return {name for name in SIGNS if f"<{name}>" in text}


class Reporter:
    """Writes to a file when one of them is imported."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in SIGNS:
            os.write(self._descriptor, f"<{name}>".encode())
