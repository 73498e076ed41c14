"""What the reference gives for an example or a variation, if it accepts it."""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from types import FunctionType, NoneType
from typing import Any

import numpy as np
import torch

from grader.errors import GraderFault
from grader.feedback.difference import first_difference
from grader.sandbox.guest.observing import RESULT, Layer, Observation, leaves, map_leaves
from grader.testing.rounding import Tolerances, count_not_finite
from grader.testing.variations import Variation, copy_of, is_float

ARRAYS = (torch.Tensor, np.ndarray)
PLAIN = (int, float, complex, str, bytes, NoneType, slice, torch.dtype, torch.device, np.generic)


@dataclass
class Expectation:
    """One call, and what it should give."""

    variation: Variation
    observation: Observation  # as it is made of the reference
    value: Any
    tolerances: Tolerances
    sentence: str  # what is special about the call

    def result_in(self, observed: Any) -> Any:
        """Return what was observed, less any gradients."""
        with_gradients = self.observation.tracked is not None and isinstance(observed, dict)
        return observed.get(RESULT) if with_gradients else observed

    @property
    def result(self) -> Any:
        return self.result_in(self.value)


@dataclass
class Reference:
    """The reference of one `compare`, and the calls that it has accepted."""

    function: Any
    target: str | Callable[..., Any]  # the answer's name, or a probe
    layer: Layer | None
    grad: bool
    stable: bool
    rtol: float | None
    atol: float | None
    expectations: list[Expectation] = field(default_factory=list)

    def add_example(self, example: Variation, sentence: str) -> None:
        try:
            self.expectations.append(self._expect(example, sentence))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise self._fault(f"refuses the test's own arguments: {cause}") from error

    def add_variation(self, variation: Variation) -> None:
        """Add it if the reference accepts it, and else those of its traits that it accepts."""
        if expected := self.accept(variation):
            self.expectations.append(expected)
        elif len(variation.traits) > 1:
            tried = [expected.variation.traits for expected in self.expectations]
            parts = [
                part for part in map(variation.only, variation.traits) if part.traits not in tried
            ]
            self.expectations += filter(None, map(self.accept, parts))

    def accept(self, variation: Variation) -> Expectation | None:
        """Return None if the reference raises, or is less finite than on the first example."""
        try:
            expected = self._expect(variation, variation.sentence)
        except Exception:
            return None
        odd = count_not_finite(expected.result)
        return None if odd and odd > count_not_finite(self.expectations[0].result) else expected

    def observe(self, observation: Observation, args: Any, kwargs: Any) -> Any:
        kwargs = map_leaves(private_copy, kwargs) if kwargs else {}
        value = observation.observe(self.function, map_leaves(private_copy, args), kwargs)
        return list(value) if isinstance(value, Iterator) else value

    def check_that_it_repeats(self, expected: Expectation) -> None:
        again = self.observe(
            expected.observation, expected.variation.args, expected.variation.kwargs
        )
        if first_difference(again, expected.value, expected.tolerances.rough):
            raise self._fault(
                "gives another result on each call. Test the properties of a random answer instead."
            )

    def _expect(self, variation: Variation, sentence: str) -> Expectation:
        no_grad = "no_grad" in variation.traits
        # The gradient of a textbook sigmoid is NaN at -1000, although its value is right.
        grad = self.grad and not no_grad and (self.stable or variation.scale == 1)
        tracked = _tracked(variation) if grad else None
        observation = Observation(self.target, self.layer, tracked, no_grad)
        if self.expectations and observation == self.expectations[0].observation:
            observation = self.expectations[0].observation  # one object is pickled only once
        value = self.observe(observation, variation.args, variation.kwargs)
        tolerances = Tolerances(variation, self.rtol, self.atol)
        return Expectation(variation, observation, value, tolerances, sentence)

    def _fault(self, problem: str) -> GraderFault:
        name = getattr(self.target, "__name__", self.target)
        return GraderFault(f"compare: the reference for {name} {problem}")


def private_copy(leaf: Any) -> Any:
    """Return a copy for the reference, which may use up a generator or train a model."""
    if isinstance(leaf, ARRAYS):
        return copy_of(leaf)
    if not isinstance(leaf, (FunctionType, PLAIN)):
        with suppress(Exception):  # not every object can be copied
            return copy.deepcopy(leaf)
    return leaf


def _tracked(variation: Variation) -> dict[int, str]:
    """Name the leaves to differentiate by: those that came tracked, or else all the floats."""
    source, names = variation.source, []
    for key, argument in [*enumerate(variation.args, 1), *variation.kwargs.items()]:
        name = key if isinstance(key, str) else f"argument {key}"
        count = len(leaves(argument))
        names += [name] if count == 1 else [f"item {at} of {name}" for at in range(count)]
    pairs = zip(source.leaves, leaves((variation.args, variation.kwargs)))
    floats = {
        at: source.inputs[id(given)]
        for at, (given, varied) in enumerate(pairs)
        if isinstance(varied, torch.Tensor) and is_float(varied)
    }
    for wanted in (lambda x: x.array.requires_grad, lambda x: x.is_free, lambda x: not x.is_mask):
        if chosen := {at: names[at] for at, found in floats.items() if wanted(found)}:
            return chosen
    return {}
