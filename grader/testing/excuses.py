"""The ways in which a right answer can differ from the reference.

None of this runs for an answer that agrees, so it need not be quick.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from grader.feedback.difference import Difference, first_difference
from grader.sandbox.guest.observing import leaves
from grader.testing.reference import Expectation, Reference
from grader.testing.rounding import count_not_finite, widened
from grader.testing.variations import LARGE, SMALL, Variation, is_array

type Ask = Callable[[Expectation, Any, Any], Any]  # calls the answer with these args and kwargs


def excuses_result(
    reference: Reference, expected: Expectation, actual: Any, difference: Difference, ask: Ask
) -> bool:
    if _is_size_fixed(reference, expected.variation):
        return True
    return difference.kind == "values" and _is_rounding(reference, expected, actual, ask)


def excuses_error(reference: Reference, variation: Variation, error: Exception) -> bool:
    if "zero_number" in variation.traits:  # a rate or a width may have to be positive
        return True
    if variation.scale == LARGE and isinstance(error, OverflowError):
        return not reference.stable
    return _is_shorter_than_a_count(variation) or _is_size_fixed(reference, variation)


def _is_rounding(reference: Reference, expected: Expectation, actual: Any, ask: Ask) -> bool:
    variation, tolerances = expected.variation, expected.tolerances
    asked = reference.rtol is not None or reference.atol is not None
    if variation.scale == SMALL and not (asked or reference.stable):
        # A guard against dividing by zero, such as + 1e-8, begins to show here.
        if first_difference(actual, expected.value, tolerances.rough) is None:
            return True
    elif not variation.has_new_values or "ties" in variation.traits:
        # The author chose these values, perhaps for the very jump that lies there.
        allowed = tolerances.usual if asked else tolerances.rough
        if first_difference(expected.result_in(actual), expected.result, allowed):
            return False
    tolerances.measure(partial(reference.observe, expected.observation), expected.value)
    if first_difference(actual, expected.value, tolerances.measured) is None:
        return True
    if reference.stable:
        return False
    overflowed = variation.scale == LARGE and count_not_finite(actual) > 0
    return overflowed or _agrees_in_float64(reference, expected, ask)


def _agrees_in_float64(reference: Reference, expected: Expectation, ask: Ask) -> bool:
    if expected.tolerances.is_double:
        return False
    with suppress(Exception):  # either function may be for float32 only
        args, kwargs = widened((expected.variation.args, expected.variation.kwargs))
        value = reference.observe(expected.observation, args, kwargs)
        allowed = {
            id(wide): expected.tolerances.measured(narrow)
            for wide, narrow in zip(leaves(value), leaves(expected.value), strict=True)
        }
        actual = ask(expected, args, kwargs)
        return first_difference(actual, value, lambda leaf: allowed[id(leaf)]) is None
    return False


def _is_shorter_than_a_count(variation: Variation) -> bool:
    """Whether an axis shrank below an argument such as k, which a reference may let pass."""
    given = variation.source.leaves
    rank = max((x.ndim for x in given if is_array(x)), default=0)
    counts = [x for x in given if type(x) is int and x >= rank]  # a smaller one may be an axis
    sizes = variation.traits.get("sizes", {}).items()
    return any(new < count <= old for old, new in sizes for count in counts)


def _is_size_fixed(reference: Reference, variation: Variation) -> bool:
    """Whether the reference took a size of 1 only by broadcasting, as with three colours."""
    sizes = variation.traits.get("sizes", {})
    if set(sizes.values()) != {1}:
        return False
    bound = [found for found in variation.source.inputs.values() if not found.is_free]
    if any(size in found.shape for size in sizes for found in bound):  # these cannot grow
        return False
    longer = Variation(variation.source, {"sizes": {size: size + 1 for size in sizes}})
    return reference.accept(longer) is None
