"""Awkward variations of a call's arguments. Nothing here calls an answer or a reference.

for variation in variations((x, dim), {}):
    print(variation.label, variation.args, variation.kwargs)
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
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
        return np.array(values, str(dtype).removeprefix("torch."), order="C")
    tensor = torch.from_numpy(np.array(values, order="C")).to(dtype)
    return tensor.requires_grad_() if like.requires_grad and dtype.is_floating_point else tensor


def copy_of(value: Any, dtype: torch.dtype | None = None) -> Any:
    """Copy a tensor or array with its strides and tracking. Return anything else as it is."""
    if isinstance(value, np.ndarray):
        return value.astype(str(dtype).removeprefix("torch.") if dtype else value.dtype)
    if not isinstance(value, torch.Tensor):
        return value
    copy = value.detach().to(dtype or value.dtype, copy=True)
    if is_array(value) and copy.stride() != value.stride() and 0 not in value.stride():
        copy = copy.new_empty_strided(value.shape, value.stride()).copy_(copy)
    return copy.requires_grad_() if value.requires_grad else copy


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
        numbers = array.ravel().tolist()
        distinct = set(numbers)
        # Masks and labels of two classes. A tensor of ones is merely a kind input.
        self.is_mask = distinct in ({0, 1}, {-1, 1}) or (not is_float(array) and distinct <= {0, 1})
        self.is_free = is_float(array) and not (kept or self.is_mask or _has_form(array, numbers))
        if self.is_free:
            finite = list(filter(math.isfinite, numbers))
            self.is_finite = len(finite) == len(numbers)
            self.size = max(map(abs, finite), default=0) or 1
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
        self._draws: dict[tuple[int, int], Values] = {}
        kept = {id(leaf) for leaf in leaves(list(keep))}
        arrays = {id(leaf): leaf for leaf in leaves((self.args, self.kwargs)) if is_array(leaf)}
        self.inputs = {
            key: _Input(array, number, key in kept)
            for number, (key, array) in enumerate(arrays.items())
        }
        self.free = [found for found in self.inputs.values() if found.is_free]
        # Floats inside a list may be probabilities, or anything else that must add up.
        self.numbers = [
            value
            for value in (*self.args, *self.kwargs.values())
            if type(value) is float and id(value) not in kept and math.isfinite(value)
        ]

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    def draw(self, key: tuple[int, int], count: int) -> Values:
        """Return uniform numbers, which are the same whenever `key` is."""
        if len(self._draws.get(key, ())) < count:
            self._draws[key] = self._random.random(count)
        return self._draws[key][:count]

    def size_changes(self, fixed: Collection[int]) -> Iterator[dict[int, int]]:
        """Yield maps from old sizes to new. Axes of one size are taken to belong together."""
        sizes = {size for found in self.free for size in found.array.shape if size > 1}
        others = [found for found in self.inputs.values() if not found.is_free]
        indices = [found for found in others if not (found.is_mask or is_float(found.array))]
        bound = [found for found in others if found.kept or found not in indices]
        may_shrink = sizes - {*fixed, *(size for found in bound for size in found.array.shape)}
        may_grow = may_shrink - {size for found in indices for size in found.array.shape}
        if may_grow and len(sizes) > 1:
            # A whole number may be an index or a count, which a longer axis always has room for.
            whole = indices or any(type(x) is int for x in leaves((self.args, self.kwargs)))
            choices = sizes - may_grow or sizes
            target = max(choices) if whole else min(choices)
            shapes = [found.array.shape for found in self.free]
            growth = max(math.prod(target / n for n in shape if n in may_grow) for shape in shapes)
            if growth <= _MOST_GROWTH:
                yield dict.fromkeys(may_grow - {target}, target)
        for size in sorted(may_shrink)[:_MOST_SIZES]:
            yield {size: 1}


@dataclass(frozen=True)
class Variation:
    """The arguments, with some traits changed. With no traits, it is the call as it was given."""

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
        return bool(self.traits.keys() & _NEW_VALUES) or "zero_number" in self.traits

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

        def vary(value: Any) -> Any:
            if any(value is number for number in source.numbers):
                return self._vary_number(value)
            return map_leaves(self._vary_leaf, value)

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
            return copy_of(leaf)
        sizes = traits.get("sizes", {})
        shape = tuple(sizes.get(size, size) for size in leaf.shape)
        dtype = traits.get("dtype") if is_float(leaf) else None
        if found.is_free and traits.keys() & _NEW_VALUES:
            array = holding(self._values(found, shape), leaf, dtype)
        elif shape != tuple(leaf.shape):
            array = copy_of(leaf[tuple(map(slice, shape))])
        else:
            array = copy_of(leaf, dtype if dtype and dtype.is_floating_point else None)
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
        "values": ("on the first values", "other values, in a later call"),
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
    """Return about eight variations of CPU arguments, most of which combine several traits.

    Whole numbers keep their values, and so do the arguments in `keep`, masks, probabilities, unit
    vectors, and symmetric and triangular matrices. No variation changes a number of axes.
    """
    source = Arguments(args, kwargs or {}, keep, seed)
    long_axes = [sum(n > 1 for n in found.array.shape) for found in source.inputs.values()]
    strides: Traits = {}
    if any(long_axes):
        strides = {"strides": "transposed" if max(long_axes) > 1 else "sliced"}
    plans = [strides]
    if source.free:
        changes: list[Traits] = [
            {"negatives": "some", "zeros": True, **strides},
            {"scales": SMALL, "zeros": True},
            {"scales": LARGE, "negatives": "some"},
            {"negatives": "all"},
        ]
        changes.extend({"sizes": sizes} for sizes in source.size_changes(fixed_sizes) if sizes)
        changes.extend({"dtype": dtype} for dtype in dtypes)
        if ties:
            changes.append({"ties": True})
        plans = [{"values": True, **change} for change in changes]
    elif source.numbers:
        plans.append({"values": True})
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
