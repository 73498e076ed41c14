"""Awkward variations of a call's arguments. Nothing here calls an answer or a reference.

for variation in variations((x, dim), {}):
    print(variation.label, variation.args, variation.kwargs)
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any, Literal

import numpy as np
import torch

from grader.sandbox.guest.observing import leaves, map_leaves

type Array = torch.Tensor | np.ndarray[Any, Any]
type Values = np.ndarray[Any, np.dtype[np.float64]]
type Trait = Literal[
    "values", "negatives", "zeros", "zero_number", "scales", "sizes", "strides", "ties", "dtype",
    "no_grad",
]  # fmt: skip
type Traits = Mapping[Trait, Any]

OPTIONAL = ("negatives", "zeros", "scales", "sizes", "strides")
SMALL, LARGE = 1e-3, 1e3
_NEW_VALUES = frozenset({"values", "negatives", "zeros", "scales", "sizes", "ties", "dtype"})
_MOST_SIZES = 4
_MOST_GROWTH = 16  # of a tensor's elements, when its axes are made equal


def is_array(value: object) -> bool:
    """Whether a value is a dense tensor or NumPy array of numbers."""
    if isinstance(value, torch.Tensor):
        return value.layout is torch.strided and not value.is_meta
    return isinstance(value, np.ndarray) and value.dtype.kind in "biufc"


def is_float(value: object) -> bool:
    """Whether a value is such a tensor or array, of real floating-point numbers."""
    if isinstance(value, torch.Tensor):
        return value.dtype.is_floating_point and is_array(value)
    return isinstance(value, np.ndarray) and value.dtype.kind == "f"


def values_of(array: Array) -> Values:
    if isinstance(array, np.ndarray):
        return array.astype(float)
    return array.double().numpy(force=True)


def holding(values: Values, like: Array, dtype: Any = None) -> Array:
    """Return a new tensor or array of the same kind as `like`, which holds these values."""
    dtype = dtype or like.dtype
    if isinstance(like, np.ndarray):
        return np.array(values, _numpy_name(dtype), order="C")
    tensor = torch.from_numpy(np.array(values, "f" if dtype is torch.float32 else "d", order="C"))
    tensor = tensor if tensor.dtype is dtype else tensor.to(dtype)
    return tensor.requires_grad_() if like.requires_grad and dtype.is_floating_point else tensor


def copy_of(value: Any, dtype: torch.dtype | None = None) -> Any:
    """Copy a tensor or array with its strides and tracking. Return anything else as it is."""
    if isinstance(value, np.ndarray):
        return value.astype(_numpy_name(dtype) if dtype else value.dtype)
    if not isinstance(value, torch.Tensor):
        return value
    if value.requires_grad:
        return copy_of(value.detach(), dtype).requires_grad_()
    copy = value.to(dtype, copy=True) if dtype else value.clone()
    if is_array(value) and not value.is_contiguous() and 0 not in value.stride():
        return copy.new_empty_strided(value.shape, value.stride()).copy_(copy)
    return copy


def _numpy_name(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def _alias(value: Any) -> Any:
    """Return another object on the same memory, which a pickle then keeps apart from the first."""
    if isinstance(value, torch.Tensor):
        return value.detach().requires_grad_() if value.requires_grad else value.detach()
    return value.view() if isinstance(value, np.ndarray) else value


def _strided(array: Array) -> Array:
    """The same values, stored with the axes reversed, or with gaps where that changes nothing."""
    if sum(size > 1 for size in array.shape) > 1 and isinstance(array, np.ndarray):
        return np.asfortranarray(array)
    if isinstance(array, np.ndarray) or math.prod(array.shape) < 2:
        return array
    strides = [math.prod(array.shape[:axis]) for axis in range(array.ndim)]
    if sum(size > 1 for size in array.shape) == 1:
        strides = [2 * stride for stride in strides]
    stored = array.new_empty_strided(array.shape, strides).copy_(array.detach())
    return stored.requires_grad_(array.requires_grad)


def _has_form(array: Array, numbers: list[float]) -> bool:
    """Whether an array has a form that an answer may rely on, and that chance rarely gives."""
    width = array.shape[-1] if array.ndim and numbers else 0
    if width < 2:
        return False
    for power in (1, 2):  # probabilities, and vectors of length 1
        if abs(sum(min(abs(x), 2) ** power for x in numbers[:width]) - 1) < 1e-5:
            return bool(np.allclose((abs(values_of(array)) ** power).sum(-1), 1))
    if array.shape[-2:] != (width, width) or len(set(numbers)) < 2:
        return False
    above, below = numbers[1], numbers[width]
    if above and below and not math.isclose(above, below, rel_tol=1e-5):
        return False
    values = values_of(array)
    forms = values.swapaxes(-1, -2), np.tril(values), np.triu(values)
    return any(np.allclose(values, form) for form in forms)


class _Input:
    """One tensor or array among the arguments. Only a free one ever gets other values."""

    def __init__(self, array: Array, number: int, kept: bool) -> None:
        self.array, self.number, self.kept = array, number, kept
        self.shape, floats = tuple(array.shape), is_float(array)
        numbers = array.ravel().tolist()
        distinct = set(numbers)
        # Masks and labels of two classes. A tensor of ones is merely a kind input.
        self.is_mask = distinct in ({0, 1}, {-1, 1}) or (not floats and distinct <= {0, 1})
        self.is_index = not (floats or kept or self.is_mask)
        self.is_free = floats and not (kept or self.is_mask or _has_form(array, numbers))
        if self.is_free:
            finite = list(filter(math.isfinite, numbers))
            self.is_finite = len(finite) == len(numbers)
            self.size = max(map(abs, finite), default=0) or 1
            self.is_whole = all(map(float.is_integer, finite))
            self.has_negatives = min(finite, default=0) < 0
            self.is_sorted = array.ndim == 1 and len(distinct) > 2 and numbers == sorted(numbers)


class Arguments:
    """A call's arguments, and what may vary about them."""

    def __init__(
        self,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        keep: Sequence[Any] = (),
        seed: int = 0,
    ) -> None:
        self.args, self.kwargs, self._seed = tuple(args), dict(kwargs), seed
        self.leaves = leaves((self.args, self.kwargs))
        self._kept = {id(leaf) for leaf in leaves(list(keep))} if keep else set()
        self._draws: dict[tuple[int, int], Values] = {}

    @cached_property
    def inputs(self) -> dict[int, _Input]:
        """The tensors and arrays, by their ids."""
        arrays = {id(leaf): leaf for leaf in self.leaves if is_array(leaf)}
        return {
            key: _Input(array, number, key in self._kept)
            for number, (key, array) in enumerate(arrays.items())
        }

    @cached_property
    def free(self) -> list[_Input]:
        return [found for found in self.inputs.values() if found.is_free]

    @cached_property
    def numbers(self) -> list[float]:
        """The floats that may vary. Those inside a list may be shares, which must add up."""
        given = (*self.args, *self.kwargs.values())
        return [
            x for x in given if type(x) is float and id(x) not in self._kept and math.isfinite(x)
        ]

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    def draw(self, key: tuple[int, int], count: int) -> Values:
        """Return uniform numbers, which are the same whenever `key` is."""
        if len(self._draws.get(key, ())) < count:
            self._draws[key] = self._random.random(count)
        return self._draws[key][:count]

    def may_shrink(self, fixed: Collection[int]) -> list[int]:
        """Return the sizes that may get smaller. Axes of one size are taken to belong together."""
        bound = [x for x in self.inputs.values() if not (x.is_free or x.is_index)]
        sizes = {size for found in self.free for size in found.shape if size > 1}
        return sorted(sizes - {*fixed, *(size for found in bound for size in found.shape)})

    def equal_sizes(self, fixed: Collection[int]) -> dict[int, int]:
        """Return a map from old sizes to new, which makes equal as many axes as may be."""
        sizes = {size for found in self.free for size in found.shape if size > 1}
        indices = [found for found in self.inputs.values() if found.is_index]
        changing = set(self.may_shrink(fixed)) - {n for found in indices for n in found.shape}
        if not changing:
            return {}
        # A whole number may be an index or a count, which a longer axis always has room for.
        whole = indices or any(type(leaf) is int for leaf in self.leaves)
        target = (max if whole else min)(sizes - changing or sizes)
        growth = max(math.prod(target / n for n in x.shape if n in changing) for x in self.free)
        return dict.fromkeys(changing - {target}, target) if growth <= _MOST_GROWTH else {}


@dataclass(eq=False)
class Variation:
    """The arguments, with some traits changed. With no traits, it is the call as it was given.

    A tensor that keeps its values shares its memory with the given one.
    """

    source: Arguments
    traits: Traits = field(default_factory=dict)
    number: int = 0  # picks its random values

    @property
    def args(self) -> tuple[Any, ...]:
        return self._arguments[0]

    @property
    def kwargs(self) -> dict[str, Any]:
        return self._arguments[1]

    @property
    def has_new_values(self) -> bool:
        return not _NEW_VALUES.isdisjoint(self.traits) or "zero_number" in self.traits

    @property
    def scale(self) -> float:
        return float(self.traits.get("scales", 1))

    @property
    def label(self) -> str:
        """What sets it apart, such as "a zero among the values"."""
        return " and ".join(_describe(trait, self.traits[trait])[1] for trait in self._named)

    @property
    def sentence(self) -> str:
        """What a student reads when the given call works, and this one fails."""
        match self._named:
            case []:
                return ""
            case [trait]:
                usual = _describe(trait, self.traits[trait])[0]
                case = f"on this {self.traits[trait]} one" if trait == "strides" else None
                return f"It works {usual}, and fails {case or f'with {self.label}'}."
        return f"It works on a plainer input, and fails with {self.label}."

    @property
    def _named(self) -> list[Trait]:
        """Most traits come with other values, which then go without saying."""
        return [trait for trait in self.traits if trait != "values"] or list(self.traits)

    def without(self, trait: Trait) -> Variation:
        traits = {key: value for key, value in self.traits.items() if key != trait}
        return Variation(self.source, traits, self.number)

    def only(self, trait: Trait) -> Variation:
        return Variation(self.source, {trait: self.traits[trait]}, self.number)

    @cached_property
    def _arguments(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        source = self.source
        change = self._vary_leaf if self.traits else _alias
        numbers = source.numbers if self.traits else ()

        def vary(value: Any) -> Any:
            if type(value) is float and any(value is number for number in numbers):
                return self._vary_number(value)
            return map_leaves(change, value)

        return tuple(map(vary, source.args)), {k: vary(v) for k, v in source.kwargs.items()}

    def _vary_number(self, number: float) -> float:
        if "zero_number" in self.traits:
            return 0.0
        # One factor for all keeps their order and signs. A whole number may be a power or a count.
        whole = any(other.is_integer() for other in self.source.numbers)
        return number * 0.75 if "values" in self.traits and not whole else number

    def _vary_leaf(self, leaf: Any) -> Any:
        found, traits = self.source.inputs.get(id(leaf)), self.traits
        if found is None:
            return _alias(leaf)
        sizes, dtype = traits.get("sizes"), traits.get("dtype")
        shape = tuple([sizes.get(size, size) for size in found.shape]) if sizes else found.shape
        if found.is_free and not _NEW_VALUES.isdisjoint(traits):
            array = holding(self._values(found, shape), leaf, dtype)
        elif shape != found.shape:
            array = copy_of(leaf[tuple(map(slice, shape))])
        elif dtype and dtype.is_floating_point and is_float(leaf):
            array = copy_of(leaf, dtype)
        else:
            array = _alias(leaf)
        return _strided(array) if "strides" in traits and not found.kept else array

    def _values(self, found: _Input, shape: tuple[int, ...]) -> Values:
        """Return fractions that all differ, as large as the given values unless scaled."""
        traits, count = self.traits, math.prod(shape)
        drawn = self.source.draw((self.number, found.number), count)
        ranks = drawn.argsort()
        if "dtype" in traits and not traits["dtype"].is_floating_point:
            values: Values = ranks + 1.0
        else:
            values = (ranks + 0.2 + 0.6 * drawn) * (found.size * self.scale / max(count, 1))
        signs = traits.get("negatives") or (found.has_negatives and "some")
        if signs == "all":
            values = -values
        elif signs == "some":
            values[(ranks + self.number) % 2 == 0] *= -1
        if count and "ties" in traits:
            values = np.where(ranks % 2 == 0, values[ranks.argmax()], values[ranks.argmin()])
        if count and "zeros" in traits:  # only one, since two would be a tie
            values[(self.number + found.number) % count] = 0
        if found.is_sorted:
            values.sort()
        values = values.reshape(shape)
        if not found.is_finite:  # NaN and infinity mean something, so they stay where they are
            given = values_of(found.array)
            given = given[np.ix_(*(np.arange(new) % old for new, old in zip(shape, given.shape)))]
            values = np.where(np.isfinite(given), values, given)
        return values


def _describe(trait: Trait, value: Any) -> tuple[str, str]:
    """Return words for an input that lacks the trait, and for one that has it."""
    if trait == "sizes" and set(value.values()) == {1}:
        return "on longer axes", "an axis of size 1"
    return {
        "values": ("on the first values", f"{value}, in a later call"),
        "negatives": ("on the first values", f"{value} values negative"),
        "zeros": ("without zeros", "a zero among the values"),
        "zero_number": ("on other numbers", "an argument of 0.0"),
        "scales": ("at the usual scale", f"{'tiny' if value == SMALL else 'large'} values"),
        "sizes": ("when the sizes differ", "axes of equal size"),
        "strides": ("on contiguous tensors", f"a {value} tensor"),
        "ties": ("when all values differ", "values that are equal"),
        "dtype": ("on the first dtype", str(value).removeprefix("torch.")),
        "no_grad": ("with grad mode on", "grad mode off"),
    }[trait]


def variations(
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None = None,
    *,
    keep: Sequence[Any] = (),
    without: Collection[str] = (),
    ties: bool = False,
    dtypes: Sequence[torch.dtype] = (),
    no_grad: bool = False,
    fixed_sizes: Collection[int] = (),
    seed: int = 0,
) -> list[Variation]:
    """Return about six variations of CPU arguments, most of which combine several traits.

    Whole numbers keep their values, and so do the arguments in `keep`, masks, probabilities, unit
    vectors, and symmetric and triangular matrices. No variation changes a number of axes.
    """
    source = Arguments(args, kwargs or {}, keep, seed)
    long_axes = [sum(n > 1 for n in found.shape) for found in source.inputs.values()]
    strides: Traits = {}
    if any(long_axes):
        strides = {"strides": "transposed" if max(long_axes) > 1 else "sliced"}
    plans = [strides]
    if source.free:
        equal = source.equal_sizes(fixed_sizes)
        changes: list[Traits] = [
            {"negatives": "some", "zeros": True, **strides, **({"sizes": equal} if equal else {})},
            {"scales": SMALL, "zeros": True},
            {"scales": LARGE, "negatives": "some"},
        ]
        # A short axis can hide a fault of scale or of order, but hardly one of sign or of dtype.
        short: list[Traits] = [{"sizes": {size: 1}} for size in source.may_shrink(fixed_sizes)]
        others: list[Traits] = [{"negatives": "all"}]
        others.extend({"dtype": dtype} for dtype in dtypes)
        none: Traits = {}
        pairs = zip_longest(short[:_MOST_SIZES], others, fillvalue=none)
        changes.extend({**first, **second} for first, second in pairs)
        if ties:
            changes.append({"ties": True})
        values = "fractions" if all(found.is_whole for found in source.free) else "other values"
        plans = [{"values": values, **change} for change in changes]
    elif source.numbers:
        plans.append({"values": "other values"})
    if len(source.numbers) == 1 and "zeros" not in without:
        plans.append({"zero_number": True})
    if no_grad:
        plans.append({"no_grad": True})
    plans = [{trait: plan[trait] for trait in plan if trait not in without} for plan in plans]
    return [
        Variation(source, plan, number)
        for number, plan in enumerate(plans)
        if plan and plan not in plans[:number]
    ]
