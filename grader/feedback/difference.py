"""Compares a result with the expected one, by the rules of torch.testing.assert_close.

That function is not called: it takes 0.4 s to import, and says nothing that can be drawn.
"""

import cmath
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch

from grader.sandbox.codec.values import Opaque, type_name

_TOLERANCES = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
    torch.complex32: (1e-3, 1e-5),
    torch.complex64: (1.3e-6, 1e-5),
    torch.complex128: (1e-7, 1e-7),
}
_NUMBER = int | float | complex | np.number
_TRUTH = bool | np.bool_
_ARRAY = torch.Tensor | np.ndarray
_SEQUENCE = (list, tuple)
_FAMILIES = (torch.Tensor, np.ndarray, _TRUTH, _NUMBER, _SEQUENCE, Mapping)
_CAUSES = {
    "type": "The result is the wrong kind of value.",
    "length": "The result has the wrong number of items.",
    "keys": "The result has the wrong keys.",
    "shape": "The result has the wrong shape.",
    "dtype": "The result has the wrong dtype.",
    "device": "The result is on the wrong device.",
    "layout": "The result has the wrong layout.",
    "values": "The result has wrong values.",
}
Kind = Literal["type", "length", "keys", "shape", "dtype", "device", "layout", "values"]
# From an expected leaf to (rtol, atol). None is the dtype's usual; infinity allows anything.
type Tolerance = Callable[[Any], tuple[float | None, float | None]]


def kind_of(value: object) -> str:
    if value is None:
        return "None"
    name = type_name(value)
    name = {"Tensor": "tensor", "Parameter": "tensor", "ndarray": "NumPy array"}.get(name, name)
    return f"{'an' if name[:1].lower() in 'aeiou' else 'a'} {name}"


def as_tensor(value: Any) -> torch.Tensor:
    """Return a dense CPU tensor, from a tensor, an array or a number."""
    if isinstance(value, torch.Tensor):
        return value.detach().to_dense().cpu()
    array = np.array(value)
    return torch.from_numpy(array.astype(array.dtype.newbyteorder("="), order="C"))


def number(value: complex, digits: int) -> str:
    return str(value) if isinstance(value, int) else f"{value + 0:.{digits}g}"  # never -0


@dataclass
class Difference:
    """The first place at which two nested values differ."""

    kind: Kind
    path: str
    actual: Any
    expected: Any
    tolerance: tuple[float, float] = (0, 0)
    wrong: torch.Tensor | None = None  # which elements

    @property
    def cause(self) -> str:
        return _CAUSES[self.kind]

    @property
    def where(self) -> str:
        """The place in words, or nothing for the whole result. `compare` adds the gradients."""
        if gradient := re.fullmatch(r"\['(gradient of .+)'\]", self.path):
            return f"the {gradient[1]}"
        return self.path and f"result{self.path}"

    @property
    def detail(self) -> str:
        actual, expected = self.actual, self.expected
        where = f"At {self.where}: " if self.path else ""
        if self.wrong is not None and self.wrong.numel() > 1:
            count = f"{int(self.wrong.sum())} of {self.wrong.numel()} elements"
            verb = "differs," if self.wrong.sum() == 1 else "differ. The worst is"
            at, shown = list(self.worst_index()), self._worst()
            return f"{where}{count} {verb} at {at}: expected {shown[0]}, got {shown[1]}."
        match self.kind:
            case "values" if self.wrong is not None:
                shown = self._worst()
            case "type":
                shown = kind_of(expected), kind_of(actual)
            case "length":
                shown = f"{len(expected)} items", str(len(actual))
            case "keys":
                shown = str(list(expected)), str(list(actual))
            case "shape":
                shown = f"shape {tuple(expected.shape)}", str(tuple(actual.shape))
            case "values":
                shown = repr(expected), repr(actual)
            case attribute:
                shown = str(getattr(expected, attribute)), str(getattr(actual, attribute))
        return f"{where}{'e' if where else 'E'}xpected {shown[0][:200]}, got {shown[1][:200]}."

    def worst_index(self) -> tuple[int, ...]:
        assert self.wrong is not None
        actual, expected = (as_tensor(v).to(torch.complex128) for v in (self.actual, self.expected))
        gap = (actual - expected).abs().nan_to_num(torch.inf).masked_fill(~self.wrong, -1)
        return tuple(map(int, np.unravel_index(int(gap.argmax()), gap.shape)))

    def _worst(self) -> tuple[str, str]:
        """Return the expected element and the student's, with more digits for a near miss."""
        index = self.worst_index()
        actual, expected = (as_tensor(v)[index].item() for v in (self.actual, self.expected))
        rtol, atol = self.tolerance
        allowed = atol + rtol * abs(expected)
        digits = 9 if abs(actual - expected) < 1e-4 * abs(expected) else 6
        near = f" (give or take {allowed:.1g})" if abs(actual - expected) < 100 * allowed else ""
        return number(expected, digits) + near, number(actual, digits)


class Mismatch(AssertionError):
    def __init__(self, difference: Difference) -> None:
        self.difference = difference

    def __str__(self) -> str:
        return f"{self.difference.cause} {self.difference.detail}"


def assert_matches(
    actual: object, expected: object, *, rtol: float | None = None, atol: float | None = None
) -> None:
    """Fail the test unless the two are alike in structure, shape, dtype, device and values."""
    __tracebackhide__ = True
    if difference := first_difference(actual, expected, lambda _: (rtol, atol)):
        raise Mismatch(difference)


def matches(
    actual: object, expected: object, *, rtol: float | None = None, atol: float | None = None
) -> bool:
    """Return whether `assert_matches` would pass."""
    return first_difference(actual, expected, lambda _: (rtol, atol)) is None


def first_difference(
    actual: Any, expected: Any, tolerance: Tolerance, path: str = ""
) -> Difference | None:
    """Return where two nested values first differ. Equal leaves never ask for a tolerance."""
    if type(actual) is type(expected) and _agree(actual, expected, tolerance):
        return None

    def differs(kind: Kind) -> Difference:
        return Difference(kind, path, actual, expected)

    if isinstance(actual, Opaque):
        return differs("type")
    for family in () if type(actual) is type(expected) else _FAMILIES:
        if isinstance(actual, family) != isinstance(expected, family):
            return differs("type")
    if isinstance(expected, _ARRAY):
        attributes: tuple[Kind, ...] = ("shape", "dtype", "device", "layout")
        for attribute in attributes:
            if getattr(actual, attribute, None) != getattr(expected, attribute, None):
                return differs(attribute)
        return _compare_elements(differs("values"), *tolerance(expected))
    if isinstance(expected, (_SEQUENCE, Mapping)):
        if isinstance(expected, Mapping) and actual.keys() != expected.keys():
            return differs("keys")
        if len(actual) != len(expected):
            return differs("length")
        keys = expected if isinstance(expected, Mapping) else range(len(expected))
        found = (
            first_difference(actual[k], expected[k], tolerance, f"{path}[{k!r}]") for k in keys
        )
        return next(filter(None, found), None)
    if actual == expected or (
        isinstance(expected, _NUMBER) and _near(actual, expected, *tolerance(expected))
    ):
        return None
    same_kind = isinstance(expected, _NUMBER) or type(actual) is type(expected)
    return differs("values" if same_kind else "type")


def _agree(actual: Any, expected: Any, tolerance: Tolerance) -> bool:
    """Pass two arrays quickly, as `isclose` takes ten times as long. False decides nothing."""
    if type(actual) not in (torch.Tensor, np.ndarray):
        return False
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    if isinstance(actual, np.ndarray):
        if actual.dtype != np.float64 or not actual.size:
            return False
        with np.errstate(all="ignore"):
            gap, dtype = abs(actual - expected).max(), torch.float64
    elif not (
        actual.is_cpu and expected.is_cpu and actual.layout is expected.layout is torch.strided
    ):
        return False
    elif torch.equal(actual, expected):
        return True
    elif (dtype := actual.dtype) in (torch.float32, torch.float64):
        gap = torch.dist(actual, expected, math.inf).item()
    else:
        return False
    return bool(gap == 0 or gap <= _tolerance(dtype, *tolerance(expected))[1])


def _tolerance(dtype: torch.dtype, rtol: float | None, atol: float | None) -> tuple[float, float]:
    usual = _TOLERANCES.get(dtype, (0, 0))
    return usual[0] if rtol is None else rtol, usual[1] if atol is None else atol


def _near(actual: Any, expected: Any, rtol: float | None, atol: float | None) -> bool:
    whole = all(isinstance(value, int | np.integer) for value in (actual, expected))
    single = any(isinstance(value, np.float32) for value in (actual, expected))
    dtype = torch.int64 if whole else torch.float32 if single else torch.float64
    rtol, atol = _tolerance(dtype, rtol, atol)
    try:
        if atol == math.inf:
            return True
        if not cmath.isfinite(expected):
            return cmath.isnan(actual) and cmath.isnan(expected)
        return bool(abs(actual - expected) <= atol + rtol * abs(expected))
    except OverflowError:
        return False


def _compare_elements(
    pair: Difference, rtol: float | None, atol: float | None
) -> Difference | None:
    if atol == math.inf or getattr(pair.expected, "is_meta", False):
        return None
    if isinstance(pair.expected, np.ndarray) and pair.expected.dtype.kind not in "biufc":
        return None if np.array_equal(pair.actual, pair.expected) else pair
    actual, expected = as_tensor(pair.actual), as_tensor(pair.expected)
    if torch.equal(actual, expected):
        return None
    pair.tolerance = _tolerance(expected.dtype, rtol, atol)
    pair.wrong = ~torch.isclose(actual, expected, *pair.tolerance, equal_nan=True)
    return pair if pair.wrong.any() else None
