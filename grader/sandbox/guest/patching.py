"""Probes that swap the code of a student's functions: to try an edit, or to watch a run.

Each swap first undoes the one before, so one sandbox can try hundreds of edits.
"""

import ast
import gc
import sys
import time
import warnings
from collections import defaultdict
from functools import cache
from inspect import CO_GENERATOR
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import torch

from grader.program.edits import Kind, Span, span
from grader.program.statements import nested

type Function = tuple[str, int, str]  # its file, first line and qualified name

_HOOK = "__grader_seen__"
_TOOL = 3  # of sys.monitoring's ids, the one that neither Python nor the rules claim
_UNWATCHED = (ast.Constant, ast.Slice, ast.Starred, ast.JoinedStr, ast.TemplateStr)
_originals: dict[FunctionType, CodeType] = {}
_seen: dict[tuple[str, Span], dict[str, Any]] = {}


class OutOfTime(BaseException):
    """A loop ran past its time. This is far cheaper than a new sandbox."""


def try_edit(module: object, function: Function, source: str, seconds: float) -> bool:
    """Give a function the code that it has in `source`, a top-level statement on its own lines.

    Its loops may go on for `seconds` of CPU time. Return False if the code cannot be swapped in.
    """
    _restore(seconds)
    with warnings.catch_warnings(action="ignore"):
        return _swap(function, compile(source, function[0], "exec", dont_inherit=True))


def watch(module: object, functions: list[tuple[Function, str]], seconds: float) -> None:
    """Make the functions record what each of their expressions holds."""
    _restore(seconds)
    _seen.clear()
    for function, source in functions:
        with warnings.catch_warnings(action="ignore"):
            _Watching(function[0]).visit(tree := ast.parse(source))
            ast.fix_missing_locations(tree)
            _swap(function, compile(tree, function[0], "exec", dont_inherit=True))
    for swapped in _originals:
        swapped.__globals__[_HOOK] = _record


def watched(module: object) -> list[dict[str, Any]]:
    """Return what was recorded, in the order in which it first ran."""
    return [
        {**value, "file": file, "span": where, "kinds": [*value["kinds"]]}
        for (file, where), value in _seen.items()
    ]


@cache
def _live() -> dict[Function, list[FunctionType]]:
    """Return the student's functions, wherever they are held. Those of libraries are frozen."""
    found = defaultdict(list)
    for value in gc.get_objects():
        if type(value) is FunctionType:
            code = value.__code__
            found[code.co_filename, code.co_firstlineno, code.co_qualname].append(value)
    return found


def _swap(function: Function, statement: CodeType) -> bool:
    codes = (c for c in nested(statement) if (c.co_firstlineno, c.co_qualname) == function[1:])
    if (code := next(codes, None)) is None or not _live().get(function):
        return False
    for live in _live()[function]:
        old = live.__code__
        if (old.co_freevars, old.co_flags & CO_GENERATOR) != (
            code.co_freevars,
            code.co_flags & CO_GENERATOR,
        ):
            return False
        _originals[live], live.__code__ = old, code
    for part in nested(code):
        sys.monitoring.set_local_events(_TOOL, part, sys.monitoring.events.JUMP)
    return True


def _restore(seconds: float) -> None:
    for function, code in _originals.items():
        function.__code__ = code
    _originals.clear()
    deadline = time.process_time() + seconds

    def on_jump(*_: object) -> None:
        if time.process_time() > deadline:
            raise OutOfTime

    if sys.monitoring.get_tool(_TOOL) is None:
        sys.monitoring.use_tool_id(_TOOL, "grader edits")
    sys.monitoring.register_callback(_TOOL, sys.monitoring.events.JUMP, on_jump)


class _Watching(ast.NodeTransformer):
    """Passes the value of each expression through the hook."""

    def __init__(self, file: str) -> None:
        self._file = file

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.pattern | ast.JoinedStr | ast.TemplateStr):
            return node
        self.generic_visit(node)
        stored = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if not isinstance(node, ast.expr) or isinstance(node, _UNWATCHED) or stored:
            return node
        key: Any = self._file, span(node)
        return ast.copy_location(ast.Call(ast.Name(_HOOK), [ast.Constant(key), node]), node)


def _record[T](key: tuple[str, Span], value: T) -> T:
    record = _seen.setdefault(key, {"kinds": set()})
    record["kinds"].add(_kind(value))
    if isinstance(value, torch.Tensor | np.ndarray):
        record["shape"], record["dtype"] = [*value.shape], str(value.dtype)
        record["tracked"] = getattr(value, "requires_grad", False)
    return value


def _kind(value: object) -> Kind:
    match value:
        case None:
            return "none"
        case torch.Tensor():
            return "tensor"
        case np.ndarray():
            return "array"
        case int() | float() | np.number():
            return "number"
        case str():
            return "text"
        case list() | tuple() | range():
            return "sequence"
    return "callable" if callable(value) else "other"
