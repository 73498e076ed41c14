"""Modules that are slow to import, and that not every answer needs.

Those that an assignment is likely to need are imported before any fork. A sandbox that needs
another says so, and later ones get it too. No grade depends on the guess.
"""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from grader.course import Assignment
from grader.course.files import judging_files

# torch imports these only on first use, which the words on the right suggest.
_SIGNS = {
    "torch.fx.experimental.symbolic_shapes": r"\bautograd\b|\.backward\([^)]|\bgrad=True",
    "torch._dynamo": r"""\btorch\.optim\b|["']meta["']""",
    "torch.distributed.tensor": r"\bassert_close\b",
}
_WATCHED = {*_SIGNS, "matplotlib.pyplot"}


def likely(assignment: Assignment) -> tuple[str, ...]:
    """Return the modules that the assignment's tests and answers will probably need."""
    models = (assignment.staff_folder / name for name in assignment.modules)
    paths = [*assignment.suites.values(), *filter(Path.is_file, models)]
    if any(exercise.in_process for exercise in assignment.exercises.values()):
        paths = [path for path in judging_files(assignment) if path.suffix == ".py"]
    suites = b"".join(path.read_bytes() for path in paths)
    shared = (path for path in assignment.shared_modules if path.stem.encode() in suites)
    text = suites + b"".join(path.read_bytes() for path in shared)
    names = [name for name, sign in _SIGNS.items() if re.search(sign.encode(), text)]
    names += (re.split(r"[^\w-]", need)[0].replace("-", "_") for need in assignment.requires)
    return tuple(names)


def preload(names: Iterable[str]) -> bool:
    """Import the modules that are installed. Return whether any was new."""
    new = sorted(set(names) - sys.modules.keys())
    for name in new:
        try:
            __import__(name)
        except Exception:
            if name.startswith("grader."):
                raise
    return any(name in sys.modules for name in new)


def reported(trace: str) -> frozenset[str]:
    return frozenset(name for name in _WATCHED if f"<{name}>" in trace)


class Reporter:
    """Writes to the trace when one of them is imported."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in _WATCHED:
            os.write(self._descriptor, f"<{name}>".encode())
