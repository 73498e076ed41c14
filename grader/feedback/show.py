"""Values and calls, written out for a learner."""

import ast
import inspect
import linecache
import re
import reprlib
import textwrap
from functools import lru_cache
from itertools import islice, starmap
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import torch

from grader.feedback.difference import Difference, as_tensor, number
from grader.result import Comparison, Grid

_ROWS, _COLUMNS = 8, 6
_WIDTH = 72
_ASSERTION_LINES = 6
_ABOUT_OBJECTS = re.compile(r"^ *\+ +(where|and) +<(built-in|bound|function|module)")
_origins: dict[CodeType, str] = {}


class _Short(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxstring = self.maxother = 200
        self.maxlist = self.maxtuple = self.maxdict = 8

    def repr_Tensor(self, tensor: torch.Tensor, level: int) -> str:
        if tensor.numel() > 48 or tensor.layout is not torch.strided:
            return f"<tensor: {_caption(tensor)}>"
        return _one_line(tensor)

    repr_Parameter = repr_Tensor

    def repr_ndarray(self, array: np.ndarray[Any, Any], level: int) -> str:
        return f"<array: {_caption(array)}>" if array.size > 48 else _one_line(array)

    def repr_function(self, function: FunctionType, level: int) -> str:
        return source_of(function) if function.__name__ == "<lambda>" else function.__name__

    repr_builtin_function_or_method = repr_function


short = _Short().repr


def _one_line(value: object) -> str:
    return re.sub(r"(?<=\[) | (?=[,\]])", "", " ".join(repr(value).split()))


def _argument(name: str, value: object, text: str) -> str:
    """Return one argument of a long call. A tensor that is too wide gets a line for each row."""
    if isinstance(value, torch.Tensor | np.ndarray) and len(name + text) >= _WIDTH:
        text = repr(value).replace("\n\n", "\n").replace("\n", "\n" + " " * len(name))
    remark = "  # not contiguous" if _strided(value) else ""
    return textwrap.indent(f"{name}{text},{remark}\n", "    ")


def _strided(value: object) -> bool:
    """Return whether it is a tensor that is not contiguous, which printing does not show."""
    return (
        isinstance(value, torch.Tensor)
        and value.layout is torch.strided
        and not value.is_contiguous()
    )


def show_call(target: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """Return the call, below the source of each function in it."""
    target = getattr(target, "shown_as", target)
    named = [*(("", value) for value in args), *((f"{k}=", value) for k, value in kwargs.items())]
    given = [(key, value, short(value)) for key, value in named]
    module = [] if isinstance(target, str) else ["your_module"]
    name = target if isinstance(target, str) else short(target)
    name = f"({name})" if name.startswith("lambda") else name
    call = f"{name}({', '.join([*module, *(key + text for key, _, text in given)])})"
    if len(call) > _WIDTH or any(_strided(value) for _, value in named):
        lines = [*(f"    {word},\n" for word in module), *starmap(_argument, given)]
        call = f"{name}(\n{''.join(lines)})"
    preamble: dict[str, None] = {}
    for function in (*args, *kwargs.values(), target):
        if isinstance(function, FunctionType):
            for variable, value in inspect.getclosurevars(function).nonlocals.items():
                preamble[f"{variable} = {short(value)}"] = None
            if function.__name__ != "<lambda>":
                preamble[source_of(function) + "\n"] = None
    return "\n".join([*preamble, call]).lstrip("\n")


def assertion(message: str) -> str:
    """Return pytest's account of a failed assert: its values, and where they came from."""
    lines = (line for line in message.split("\n") if not _ABOUT_OBJECTS.search(line))
    return "\n".join(islice(lines, _ASSERTION_LINES))


def note_origin(function: FunctionType) -> None:
    """Remember a function's file by its code, since a pickle loses the file's name."""
    _origins[function.__code__] = function.__code__.co_filename


def source_of(function: FunctionType) -> str:
    return _source(_origins.get(function.__code__, ""), function.__code__)


@lru_cache(maxsize=16)
def _functions_in(file: str) -> list[ast.Lambda | ast.FunctionDef]:
    tree = ast.parse("".join(linecache.getlines(file)))
    return [node for node in ast.walk(tree) if isinstance(node, ast.Lambda | ast.FunctionDef)]


@lru_cache(maxsize=512)
def _source(file: str, code: CodeType) -> str:
    spots = {(line, column) for line, _, column, _ in code.co_positions()}
    for node in _functions_in(file):
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            if (first, node.name) == (code.co_firstlineno, code.co_name):
                return textwrap.dedent(
                    "".join(linecache.getlines(file)[first - 1 : node.end_lineno])
                ).rstrip()
        elif (
            node.lineno == code.co_firstlineno and (node.body.lineno, node.body.col_offset) in spots
        ):
            return ast.unparse(node)
    return "<function>" if code.co_name == "<lambda>" else ""


def compare(difference: Difference) -> Comparison:
    """Lay out both values through the same window, which holds the worst element."""
    wrong = difference.wrong
    focus = difference.worst_index() if wrong is not None else ()
    window = _window(focus, tuple(wrong.shape)) if wrong is not None else None
    marks = _matrix(wrong[window]).nonzero().tolist() if wrong is not None else []
    part = ""
    if wrong is not None and window and wrong[window].shape != wrong.shape:
        part = f"[{', '.join(map(_index, window, wrong.shape))}]"
    for digits in (4, 9):  # more only where a wrong element would look right
        expected, actual = (
            _grid(value, window, digits) for value in (difference.expected, difference.actual)
        )
        if all(expected.rows[r][c] != actual.rows[r][c] for r, c in marks):
            break
    marked = tuple((r, c) for r, c in marks)
    place = (difference.where or "result") + part if part else difference.where
    return Comparison(place, expected, actual, marked, difference.kind)


def _window(focus: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int | slice, ...]:
    sizes = (_ROWS, _COLUMNS)[-len(shape) :] if shape else ()
    lead = len(shape) - len(sizes)
    starts = (
        max(0, min(at - n // 2, side - n)) for at, side, n in zip(focus[lead:], shape[lead:], sizes)
    )
    return (*focus[:lead], *(slice(start, start + n) for start, n in zip(starts, sizes)))


def _index(index: int | slice, side: int) -> str:
    if isinstance(index, int):
        return str(index)
    return ":" if index.stop - index.start >= side else f"{index.start}:{index.stop}"


def _matrix(tensor: torch.Tensor) -> torch.Tensor:
    return tensor if tensor.ndim == 2 else tensor.reshape(1, -1)


def _caption(value: Any) -> str:
    caption = f"{str(value.dtype).removeprefix('torch.')}, shape {tuple(value.shape)}"
    device = str(getattr(value, "device", "cpu"))
    return caption if device == "cpu" else f"{caption}, on {device}"


def _grid(value: Any, window: tuple[int | slice, ...] | None, digits: int) -> Grid:
    if not isinstance(value, torch.Tensor | np.ndarray):
        return Grid("", ((short(value)[:400],),))
    caption = _caption(value)
    try:
        tensor = as_tensor(value)
        if window is None:
            part = tensor[_window((0,) * tensor.ndim, tuple(tensor.shape))]
            caption += " (in part)" if part.numel() < tensor.numel() else ""
        rows = _matrix(part if window is None else tensor[window]).tolist()
    except TypeError, RuntimeError, IndexError:  # empty, or without numbers to show
        return Grid(caption, (), value.ndim)
    return Grid(caption, tuple(tuple(number(x, digits) for x in row) for row in rows), value.ndim)
