"""How far a right answer may be from the reference, for the scale and the dtype of a call."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch

from grader.feedback.difference import as_tensor
from grader.sandbox.guest.observing import leaves, map_leaves
from grader.testing.variations import Variation, copy_of, holding, is_array, is_float, values_of

# For each dtype: its machine epsilon, and the error allowed, as a share of a result's scale.
_PRECISIONS: dict[object, tuple[float, float]] = {
    torch.bfloat16: (8e-3, 4e-2),
    **dict.fromkeys([torch.float16, np.dtype("float16")], (1e-3, 5e-3)),
    **dict.fromkeys([torch.float32, np.dtype("float32")], (1.2e-7, 2e-5)),
    **dict.fromkeys([torch.complex64, np.dtype("complex64")], (1.2e-7, 2e-5)),
}
_DOUBLE = (2.2e-16, 1e-7)
_ROUGH = 0.01  # an error above this share of a result's scale is more than rounding
_MARGIN = 4  # times what a nudge of the inputs does to the reference


def largest(value: Any) -> float:
    """Return the largest finite magnitude in a tensor, an array or a number, or else 0."""
    if isinstance(value, (float, complex, np.inexact)):
        value = np.asarray(value)
    if not is_array(value) or 0 in value.shape or _is_whole(value):
        return 0
    top = float(abs(value).max().item())
    if math.isfinite(top):
        return top
    return float(np.nan_to_num(values_of(abs(value)), posinf=0).max())


def count_not_finite(value: Any) -> int:
    count = 0
    for leaf in leaves(value):
        if isinstance(leaf, (float, np.floating)):
            count += not math.isfinite(leaf)
        elif is_float(leaf) and not math.isfinite(leaf.sum().item()):
            count += int((~np.isfinite(values_of(leaf))).sum())
    return count


def widened(value: Any) -> Any:
    """Return nested values with each floating-point tensor or array in float64."""
    return map_leaves(lambda x: copy_of(x, torch.float64) if is_float(x) else copy_of(x), value)


def _is_whole(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return not (value.dtype.is_floating_point or value.dtype.is_complex)
    return not isinstance(value, float | complex) and np.asarray(value).dtype.kind not in "fc"


def _precision(value: Any) -> tuple[float, float]:
    return _PRECISIONS.get(getattr(value, "dtype", None), _DOUBLE)


class Tolerances:
    """The tolerances for one variation. Each public method is a `difference.Tolerance`."""

    def __init__(self, variation: Variation, rtol: float | None, atol: float | None) -> None:
        self._variation, self._rtol, self._atol = variation, rtol, atol
        self._noise: dict[int, float] = {}

    @cached_property
    def _inputs(self) -> list[Any]:
        return [x for x in leaves((self._variation.args, self._variation.kwargs)) if is_float(x)]

    @cached_property
    def _coarsest(self) -> tuple[float, float]:
        return max(map(_precision, self._inputs), default=_DOUBLE)

    @cached_property
    def _input_size(self) -> float:
        """Rounding happens at the scale of the inputs, even where the result is 0."""
        given = max((found.size for found in self._variation.source.free), default=0)
        return given * max(self._variation.scale, 1)

    @property
    def is_double(self) -> bool:
        return self._coarsest == _DOUBLE

    def usual(self, expected: Any) -> tuple[float, float]:
        if _is_whole(expected):
            return 0, 0
        epsilon, rtol = max(self._coarsest, _precision(expected))
        asks_too_much = "dtype" in self._variation.traits and 0 < (self._rtol or 0) < rtol
        if self._rtol is not None and not asks_too_much:  # it was chosen for the given dtype
            rtol = self._rtol
        if self._atol is not None and not self._variation.has_new_values:
            return rtol, self._atol
        asked = (self._atol or 0) * max(self._variation.scale, 1)
        return rtol, asked + rtol * largest(expected) + 4 * epsilon * self._input_size

    def rough(self, expected: Any) -> tuple[float, float]:
        rtol, atol = self.usual(expected)
        return rtol, atol and 50 * atol + _ROUGH * largest(expected)

    def measured(self, expected: Any) -> tuple[float, float]:
        """Allow for what `measure` found. Where the reference jumps, allow anything."""
        rtol, atol = self.usual(expected)
        noise = self._noise.get(id(expected), 0)
        return rtol, math.inf if noise > self.rough(expected)[1] else atol + noise

    def measure(self, reference: Callable[..., Any], expected: Any) -> None:
        """See how far the reference moves when its inputs move by a few roundings."""
        epsilon = self._coarsest[0]
        step = max(epsilon, min(16 * epsilon, 1e-3))
        wanted = leaves(expected)
        for seed, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
            try:
                moved = leaves(reference(*self._nudged(sign * step, seed)))
                gaps = [_gap(*pair) for pair in zip(moved, wanted, strict=True)]
            except Exception:  # the input is at the edge of what the reference accepts
                gaps = [math.inf] * len(wanted)
            for leaf, gap in zip(wanted, gaps):
                self._noise[id(leaf)] = max(self._noise.get(id(leaf), 0), _MARGIN * gap)

    def _nudged(self, step: float, seed: int) -> Any:
        variation, random = self._variation, np.random.default_rng(seed)
        source = variation.source
        given = iter(source.leaves)

        def nudge(leaf: Any) -> Any:
            found = source.inputs.get(id(next(given)))
            if found is None or found.is_mask or not is_float(leaf):
                return copy_of(leaf)
            values = values_of(leaf)
            zero = (largest(leaf) or found.size) if found.is_free else 0
            sizes = np.where(values == 0, zero, np.nan_to_num(values, posinf=0, neginf=0))
            shares = random.uniform(0.5, 1.5, values.shape) * random.choice([-1, 1], values.shape)
            return holding(values + step * shares * sizes, leaf)

        return map_leaves(nudge, (variation.args, variation.kwargs))


def _gap(moved: Any, expected: Any) -> float:
    if not (is_array(expected) or isinstance(expected, int | float | complex | np.number)):
        return 0
    first, second = as_tensor(moved), as_tensor(expected)
    if first.shape != second.shape:
        return math.inf
    same = (first == second) | (first.isnan() & second.isnan())
    gaps = (
        (first.to(torch.cdouble) - second.to(torch.cdouble))
        .abs()[~same]
        .nan_to_num(math.inf, math.inf)
    )
    return float(gaps.max()) if len(gaps) else 0
