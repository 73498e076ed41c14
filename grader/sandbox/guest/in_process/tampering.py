"""Notices changes to the code and the files that decide a verdict."""

import builtins
import math
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from operator import is_
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy.testing
import pytest
import torch.testing

_WATCHED = re.compile(
    r"(_?pytest|pluggy|grader\.sandbox\.(channel|guest\.in_process))(\..*)?"
    r"|unittest\.case|hypothesis(\.core)?|(numpy|torch)\.testing"
)
# Libraries replace other names of these modules by themselves.
_COMPARISONS: dict[Any, tuple[str, ...]] = {
    builtins: ("AssertionError", "abs", "all", "any", "isinstance", "len"),
    math: ("isclose",),
    numpy: ("all", "allclose", "array_equal", "isclose"),
    torch: ("all", "allclose", "equal", "isclose"),
    torch.Tensor: ("__eq__", "allclose", "equal", "isclose"),
}


class Watch:
    """Remembers the functions and classes of pytest, and those that tests compare values with."""

    def __init__(self) -> None:
        self._spaces: list[tuple[str, Mapping[str, Any], Sequence[str], list[object]]] = []
        for owner, keys in _COMPARISONS.items():
            self._remember(owner.__name__, vars(owner), keys)
        for name in filter(_WATCHED.fullmatch, list(sys.modules)):
            self.add(name, sys.modules[name])

    def add(self, name: str, module: ModuleType) -> None:
        spaces: dict[str, Mapping[str, Any]] = {name: vars(module)}
        for key, value in vars(module).items():
            if isinstance(value, type) and value.__module__ == module.__name__:
                spaces[f"{name}.{key}"] = vars(value)
        for label, space in spaces.items():
            self._remember(label, space, [key for key, value in space.items() if _is_code(value)])

    def _remember(self, label: str, space: Mapping[str, Any], keys: Sequence[str]) -> None:
        self._spaces.append((label, space, keys, [*map(space.get, keys)]))

    def replaced(self) -> Iterator[str]:
        for label, space, keys, values in self._spaces:
            if not all(map(is_, map(space.get, keys), values)):
                pairs = zip(keys, values)
                yield from (f"{label}.{key}" for key, old in pairs if space.get(key) is not old)


def _is_code(value: object) -> bool:
    return callable(value) or isinstance(value, property | classmethod)


def added_hooks(config: pytest.Config, own_files: Collection[str]) -> Iterator[str]:
    """Yield the hooks of pytest that the student's code implements."""
    for name, hook in vars(config.hook).items():
        for implementation in hook.get_hookimpls():
            code = getattr(implementation.function, "__code__", None)
            if code and code.co_filename in own_files:
                yield name


def rewritten(folder: Path, files: Mapping[str, bytes]) -> Iterator[str]:
    """Yield the files that are no longer as they were laid out."""
    for name, data in files.items():
        with suppress(OSError):
            if (folder / name).stat().st_size == len(data) and (folder / name).read_bytes() == data:
                continue
        yield name
