"""Rebuilds a suite's function in the sandbox, in two steps, since it may refer to itself."""

import marshal
from contextlib import suppress
from types import CellType, FunctionType
from typing import Any


def build(marshalled: bytes, namespace: dict[str, Any]) -> FunctionType:
    code = marshal.loads(marshalled)
    return FunctionType(code, namespace, closure=tuple(CellType() for _ in code.co_freevars))


def fill(function: FunctionType, state: tuple[Any, ...]) -> None:
    used, function.__defaults__, function.__kwdefaults__, cells, attributes = state
    function.__globals__.update(used)
    vars(function).update(attributes)
    for own, sent in zip(function.__closure__ or (), cells or ()):
        with suppress(ValueError):  # the variable has no value yet
            own.cell_contents = sent.cell_contents
