"""Recognises the mistakes that can be made in any exercise.

Each sentence states only what the numbers show: a wrong diagnosis is worse than none.
"""

from fractions import Fraction

import numpy as np
import torch

from grader.feedback.difference import Difference, as_tensor, kind_of, matches

NO_RETURN = "Your function has no `return`, so it gives None."
_TRANSPOSED = "The result is the transpose of the right one: its last two axes are swapped."
_AXIS_MISSING = "The values are right, but an axis of size 1 is missing. See keepdim and unsqueeze."
_EXTRA_AXIS = "The values are right, but there is an extra axis of size 1. See squeeze."


def ruled_out(difference: Difference, recognised: str) -> tuple[str, ...]:
    """Return the mistakes that this difference would show if they were made, and does not."""
    shapes = (_TRANSPOSED, _AXIS_MISSING, _EXTRA_AXIS) if difference.kind == "shape" else ()
    return tuple(sentence for sentence in shapes if sentence != recognised)


def recognise(difference: Difference, *, only_here: bool = False) -> str:
    """Return the mistake that a difference shows, or nothing.

    `only_here` says that a plainer input passed, which rules out a mistake made on all.
    """
    pair = difference.actual, difference.expected
    if difference.kind == "device":
        advice = " A new tensor starts on the CPU: create it with `device=x.device`."
        return f"The result is on {pair[0].device}, not {pair[1].device}.{advice * pair[0].is_cpu}"
    if not all(isinstance(value, torch.Tensor | np.ndarray | float) for value in pair):
        return ""
    try:
        actual, expected = (as_tensor(value) for value in pair)
    except TypeError, NotImplementedError:  # text, or a tensor on the meta device
        return ""
    if difference.kind == "type" and _alike(actual, expected):
        ours, theirs = map(kind_of, pair)
        return f"The values are right, but the result is {ours}. Return {theirs}."
    if difference.kind == "dtype" and _alike(actual, expected):
        return (
            f"The values are right, but they are {_dtype(actual)}, not {_dtype(expected)}. "
            "Look at the dtype of each tensor that you create or convert."
        )
    # A near miss is alike in every way, and would pass for its own transpose.
    if difference.kind not in ("shape", "values") or _alike(actual, expected):
        return ""
    if actual.isnan().any() and not expected.isnan().any():
        return "The result holds NaN. Look for 0/0, inf - inf, or the log or root of a negative."
    if (
        not only_here
        and expected.ndim >= 2
        and _alike(actual, expected.mT)
        and expected.numel() > 1
    ):
        return _TRANSPOSED
    if _alike(actual.squeeze(), expected.squeeze()) and actual.ndim != expected.ndim:
        return _AXIS_MISSING if actual.ndim < expected.ndim else _EXTRA_AXIS
    if _is_outer(actual, expected.squeeze()):
        return (
            "The result is square, with the right values on its diagonal. A column (n, 1) and a "
            "vector (n,) broadcast to (n, n): give both one shape before combining them."
        )
    return _factor(actual, expected) if difference.kind == "values" and not only_here else ""


def _dtype(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _alike(actual: object, expected: object) -> bool:
    wide = (as_tensor(value).to(torch.complex128) for value in (actual, expected))
    return matches(*wide, rtol=1e-4, atol=1e-6)


def _is_outer(actual: torch.Tensor, expected: torch.Tensor) -> bool:
    """Return whether `expected` is the diagonal of a full matrix, as after a broadcast."""
    if expected.ndim != 1 or actual.shape != expected.shape * 2 or (expected == expected[:1]).all():
        return False
    return int(actual.count_nonzero()) > len(expected) and _alike(actual.diagonal(), expected)


def _factor(actual: torch.Tensor, expected: torch.Tensor) -> str:
    if expected.is_complex() or expected.dtype is torch.bool:
        return ""
    actual, expected = actual.double(), expected.double()
    # Any two numbers differ by some factor. It takes several to show a pattern.
    distinct = len(expected[expected.abs() > 1e-3].unique())
    if distinct < 2 or not expected.isfinite().all():
        return ""
    factor = float((actual * expected).sum() / expected.square().sum())
    if not 1e-4 < abs(factor) < 1e6 or abs(factor - 1) < 0.01:
        return ""
    if not _alike(actual / factor, expected):
        return ""
    if abs(factor + 1) < 1e-4:
        return "Every element has the right size and the wrong sign."
    ratio = Fraction(factor).limit_denominator(100)
    simple = abs(ratio / factor - 1) < 1e-4 and min(abs(ratio.numerator), ratio.denominator) <= 4
    if not simple and distinct < 4:  # one wrong term that all of them share looks the same
        return ""
    shown = str(ratio) if simple else f"{factor:.4g}"
    return f"Every element is {shown} times the right one. Look for a constant factor."
