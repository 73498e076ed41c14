"""The `compare` fixture: a whole test in one line."""

import copy
import math
import random
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from types import FunctionType, NoneType
from typing import Any, Literal

import numpy as np
import torch
from torch import nn

from grader.errors import GraderFault, suggest
from grader.feedback.difference import Kind, Mismatch, first_difference
from grader.sandbox.guest.inputs import Watched
from grader.sandbox.guest.observing import RESULT, Batch, Layer, Observation, leaves, map_leaves
from grader.testing import diagnoses, layers
from grader.testing.rounding import Tolerances, count_not_finite, widened
from grader.testing.variations import (
    LARGE,
    OPTIONAL,
    Arguments,
    Variation,
    copy_of,
    is_array,
    is_float,
    variations,
)

type Examples = Sequence[Sequence[Any]] | Mapping[str, Sequence[Any]]
type Mistakes = Mapping[str, Callable[..., Any] | Sequence[Callable[..., Any]]]

_ARRAYS = (torch.Tensor, np.ndarray)
_PLAIN = (int, float, complex, str, bytes, NoneType, slice, torch.dtype, torch.device, np.generic)
_MOST_BATCHED = 2048  # elements in an example and its result
_IN_BATCH = "This call is the first of several, which the test makes together."
_AFTER_OTHERS = "It works when it is called once, and fails among other calls: does it keep state?"
_CUT_GRAPH = (
    "The values are right, but no gradient reaches the inputs: detach(), item(), tolist(), NumPy "
    "and torch.tensor(...) all cut the graph."
)


class Compare:
    """`call(name, *args)` calls an answer, and `call(probe, *args)` runs a probe."""

    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def __call__(
        self,
        name: str | Callable[..., Any],
        reference: Callable[..., Any],
        /,
        *args: Any,
        grad: bool = False,
        also: Examples = (),
        mistakes: Mistakes | None = None,
        init: layers.Init | None = None,
        vary: bool = True,
        keep: Sequence[Any] = (),
        without: Collection[str] = (),
        ties: bool = False,
        dtypes: Sequence[torch.dtype] = (),
        no_grad: bool = False,
        stable: bool = False,
        rtol: float | None = None,
        atol: float | None = None,
        kwargs: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        """Fail the test unless the answer agrees with the reference, here and on variations.

            compare("softmax", torch.softmax, torch.randn(2, 3), dim=1, grad=True)

        `name` may be a probe, whose result the reference then gives.
        docs/authoring.md explains each option. Other keywords go to both functions.
        """
        __tracebackhide__ = True
        without = [without] if isinstance(without, str) else without
        for word in set(without) - {*OPTIONAL}:
            raise GraderFault(f"compare cannot do without {word!r}. {suggest(word, OPTIONAL)}")
        keywords |= kwargs or {}
        check = _Check(self._call, name, reference, grad, stable, rtol, atol, mistakes or {})
        check.prepare_layers(init)
        labelled = also.items() if isinstance(also, Mapping) else (("", other) for other in also)
        with warnings.catch_warnings(action="ignore"):  # the reference's, about odd inputs
            for sentence, example in [("", args), *labelled]:
                check.add_example(Variation(Arguments(example, keywords, keep)), sentence)
            # On a GPU, an input that the reference refuses can break the device for good.
            given = leaves((args, keywords))
            if vary and all(x.is_cpu for x in given if isinstance(x, torch.Tensor)):
                for variation in variations(
                    args,
                    keywords,
                    keep=keep,
                    without=without,
                    ties=ties,
                    dtypes=dtypes,
                    no_grad=no_grad,
                    fixed_sizes=check.weight_sizes(),
                    seed=random.getrandbits(32),
                ):
                    check.add_variation(variation)
            check.run()


@dataclass
class _Case:
    """A variation that the reference accepts."""

    variation: Variation
    observation: Observation  # of the reference
    expected: Any
    tolerances: Tolerances
    sentence: str


@dataclass
class _Check:
    """One use of `compare`."""

    call: Callable[..., Any]
    target: str | Callable[..., Any]
    reference: Any
    grad: bool
    stable: bool
    rtol: float | None
    atol: float | None
    mistakes: Mistakes
    reference_layer: Layer | None = None
    answer_layer: Layer | None = None
    cases: list[_Case] = field(default_factory=list)
    seen: list[tuple[_Case, Any]] = field(default_factory=list)  # with what the answer gave

    @property
    def name(self) -> str:
        return getattr(self.target, "__name__", str(self.target))

    # What the reference says

    def prepare_layers(self, init: layers.Init | None) -> None:
        __tracebackhide__ = True
        reference = self.reference
        kind = reference if isinstance(reference, type) else type(reference)
        if not (isinstance(self.target, str) and issubclass(kind, nn.Module)):
            return
        # nn.ReLU() may just as well be the reference for a function.
        if init is None and self.name[0].islower() and isinstance(reference, nn.Module):
            return
        self.reference, self.reference_layer = layers.reference_layer(reference, init)
        self.answer_layer = layers.answer_layer(
            self.call, self.name, self.reference, self.reference_layer
        )

    def weight_sizes(self) -> set[int]:
        weights = self.reference_layer.weights.values() if self.reference_layer else ()
        return {size for weight in weights for size in weight.shape}

    def add_example(self, example: Variation, sentence: str) -> None:
        try:
            self.cases.append(self._case(example, sentence))
        except Exception as error:
            raise GraderFault(
                f"compare: the reference for {self.name} refuses the test's own arguments: "
                f"{type(error).__name__}: {error}"
            ) from error

    def add_variation(self, variation: Variation) -> None:
        """Add it if the reference accepts it, and else those of its traits that it accepts."""
        if case := self._accepted(variation):
            self.cases.append(case)
        elif len(variation.traits) > 1:
            tried = [case.variation.traits for case in self.cases]
            parts = map(variation.only, variation.traits)
            self.cases += filter(None, (self._accepted(p) for p in parts if p.traits not in tried))

    def _accepted(self, variation: Variation) -> _Case | None:
        try:
            case = self._case(variation, variation.sentence)
        except Exception:
            return None
        odd = count_not_finite(_result(case, case.expected))
        first = self.cases[0]
        return None if odd and odd > count_not_finite(_result(first, first.expected)) else case

    def _case(self, variation: Variation, sentence: str) -> _Case:
        no_grad = "no_grad" in variation.traits
        # The gradient of a textbook sigmoid is NaN at -1000, although its value is right.
        grad = self.grad and not no_grad and (self.stable or variation.scale != LARGE)
        tracked = _tracked(variation) if grad else None
        observation = Observation(self.target, self.reference_layer, tracked, no_grad)
        if self.cases and observation == self.cases[0].observation:
            observation = self.cases[0].observation  # one object is pickled only once
        expected = self._expect(observation, variation.args, variation.kwargs)
        return _Case(
            variation, observation, expected, Tolerances(variation, self.rtol, self.atol), sentence
        )

    def _expect(self, observation: Observation, args: Any, kwargs: Any) -> Any:
        kwargs = map_leaves(_private, kwargs) if kwargs else {}
        result = observation.observe(self.reference, map_leaves(_private, args), kwargs)
        return list(result) if isinstance(result, Iterator) else result

    # What the answer says

    def run(self) -> None:
        __tracebackhide__ = True
        waiting = self.cases
        together = all(_is_batchable(case) for case in waiting if not case.variation.traits)
        while waiting:
            results, stopped = (
                self._ask_together(waiting) if together and waiting[1:] else ([], True)
            )
            self.seen += zip(waiting, results)
            for case, actual in zip(waiting, results):
                if failure := self._judge(case, actual):
                    self._report(case, failure)
            waiting = waiting[len(results) :]
            if stopped or not results:
                if failure := self._try(waiting[0]):
                    self._report(waiting[0], failure)
                waiting = waiting[1:]
        diagnoses.set_special("")

    def _observation(self, case: _Case) -> Observation:
        if self.answer_layer is None:
            return case.observation
        return replace(case.observation, layer=self.answer_layer)

    def _ask_together(self, cases: list[_Case]) -> tuple[list[Any], bool]:
        diagnoses.set_special(_IN_BATCH)
        first, *others = (
            (self._observation(c), c.variation.args, c.variation.kwargs) for c in cases
        )
        try:
            results, stopped = self.call(Batch(first[0], others), *first[1], **first[2])
            return list(results[: len(cases) - bool(stopped)]), bool(stopped)
        except GraderFault:
            raise
        except Exception:  # a generator that the answer returned can raise later
            return [], True

    def _ask(self, case: _Case, args: Any, kwargs: Any) -> Any:
        diagnoses.set_special(case.sentence)
        observation = self._observation(case)
        target = self.target if observation.is_plain_call else Watched(observation)
        return self.call(target, *args, **kwargs)

    def _try(self, case: _Case) -> Exception | None:
        """Make the call alone, and return why it fails."""
        try:
            actual = self._ask(case, case.variation.args, case.variation.kwargs)
        except GraderFault:
            raise
        except Exception as error:
            return None if self._may_raise(case, error) else error
        return self._judge(case, actual)

    # Whether a difference is the answer's fault. None of this runs for an answer that agrees.

    def _judge(self, case: _Case, actual: Any) -> Exception | None:
        difference = first_difference(actual, case.expected, case.tolerances.usual)
        if difference is None or self._is_size_fixed(case):
            return None
        if difference.kind == "values" and self._is_rounding(case, actual):
            return None
        return Mismatch(difference)

    def _is_rounding(self, case: _Case, actual: Any) -> bool:
        variation, tolerances = case.variation, case.tolerances
        if not variation.has_new_values or "ties" in variation.traits:
            # The author chose these values, perhaps for the very jump that lies there.
            asked = self.rtol is not None or self.atol is not None
            pair = _result(case, actual), _result(case, case.expected)
            if first_difference(*pair, tolerances.usual if asked else tolerances.rough):
                return False
        tolerances.measure(lambda *both: self._expect(case.observation, *both), case.expected)
        if first_difference(actual, case.expected, tolerances.measured) is None:
            return True
        if self.stable:
            return False
        return (variation.scale == LARGE and count_not_finite(actual) > 0) or self._agrees_wide(
            case
        )

    def _agrees_wide(self, case: _Case) -> bool:
        """Whether the answer is right in float64, so that only its rounding differs."""
        if case.tolerances.is_double:
            return False
        with suppress(Exception):
            args, kwargs = widened((case.variation.args, case.variation.kwargs))
            expected = self._expect(case.observation, args, kwargs)
            allowed = {
                id(wide): case.tolerances.measured(narrow)
                for wide, narrow in zip(leaves(expected), leaves(case.expected), strict=True)
            }
            actual = self._ask(case, args, kwargs)
            return first_difference(actual, expected, lambda leaf: allowed[id(leaf)]) is None
        return False

    def _may_raise(self, case: _Case, error: Exception) -> bool:
        variation = case.variation
        if "zero_number" in variation.traits:  # a rate or a width may have to be positive
            return True
        if variation.scale == LARGE and isinstance(error, OverflowError):
            return not self.stable
        # An axis may have become shorter than a count, such as k, that the reference lets pass.
        given = leaves((variation.args, variation.kwargs))
        rank = max((x.ndim for x in given if is_array(x)), default=0)
        counts = [x for x in given if type(x) is int and x >= rank]
        sizes = variation.traits.get("sizes", {}).items()
        too_short = any(new < count <= old for old, new in sizes for count in counts)
        return too_short or self._is_size_fixed(case)

    def _is_size_fixed(self, case: _Case) -> bool:
        """Whether the reference took a size of 1 only by broadcasting, as with three colours."""
        variation = case.variation
        sizes = variation.traits.get("sizes", {})
        whole = [x.array for x in variation.source.inputs.values() if not x.is_free]
        if set(sizes.values()) != {1} or any(size in x.shape for size in sizes for x in whole):
            return False
        longer = Variation(variation.source, {"sizes": {size: size + 1 for size in sizes}})
        return self._accepted(longer) is None

    # What the student reads

    def _report(self, case: _Case, failure: Exception) -> None:
        """Fail with the simplest case that fails, as the latest call."""
        __tracebackhide__ = True
        for trait in reversed([*case.variation.traits]):
            if len(case.variation.traits) > 1:
                simpler = self._accepted(case.variation.without(trait))
                case = simpler if simpler and self._try(simpler) else case
        if case.observation.tracked is not None:
            plain = replace(case.observation, tracked=None)
            simpler = replace(case, observation=plain, expected=case.expected[RESULT])
            case = simpler if self._try(simpler) else case
        self._check_reference_repeats(case)
        actual = self._ask(case, case.variation.args, case.variation.kwargs)
        difference = first_difference(actual, case.expected, case.tolerances.usual)
        if difference is None:
            diagnoses.set_special(_AFTER_OTHERS)
            raise failure
        if sentence := self._diagnose(case, actual):
            diagnoses.diagnose(sentence, lambda _: True)
        raise Mismatch(difference)

    def _check_reference_repeats(self, case: _Case) -> None:
        again = self._expect(case.observation, case.variation.args, case.variation.kwargs)
        if first_difference(again, case.expected, case.tolerances.rough):
            raise GraderFault(
                f"compare: the reference for {self.name} gives another result on each call. "
                "Test the properties of a random answer instead."
            )

    def _diagnose(self, case: _Case, actual: Any) -> str:
        """Name a known mistake only if it gives what the answer gave, on every call."""
        pair = _result(case, actual), _result(case, case.expected)
        if first_difference(*pair, case.tolerances.usual) is None:
            tracked = (getattr(x, "requires_grad", False) for x in leaves(_result(case, actual)))
            return "" if any(tracked) else _CUT_GRAPH
        seen = [pair for pair in self.seen if pair[0].variation.scale == 1]
        for sentence, forms in self.mistakes.items():
            for mistake in leaves(forms):
                if _gap_to(mistake, case, actual) == "none" and all(
                    _gap_to(mistake, *pair) not in ("values", "shape") for pair in seen
                ):
                    return sentence
        return ""


def _gap_to(
    mistake: Callable[..., Any], case: _Case, actual: Any
) -> Kind | Literal["none", "unknown"]:
    """Return how a result differs from what a known mistake gives."""
    args, kwargs = map_leaves(_private, (case.variation.args, case.variation.kwargs))
    try:
        wrong = mistake(*args, **kwargs)
    except Exception:
        return "unknown"
    difference = first_difference(_result(case, actual), wrong, case.tolerances.usual)
    return difference.kind if difference else "none"


def _result(case: _Case, observed: Any) -> Any:
    """Leave the gradients out."""
    with_gradients = case.observation.tracked is not None and isinstance(observed, dict)
    return observed.get(RESULT) if with_gradients else observed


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


def _private(leaf: Any) -> Any:
    """A copy for the reference, which may use up a generator or train a model."""
    if isinstance(leaf, _ARRAYS):
        return copy_of(leaf)
    if not isinstance(leaf, (FunctionType, _PLAIN)):
        with suppress(Exception):  # not every object can be copied
            return copy.deepcopy(leaf)
    return leaf


def _is_batchable(case: _Case) -> bool:
    """Whether the call is small, and has no argument whose state other calls would share.

    A function of torch's counts as one, since only a direct argument is exempt from `forbid`.
    """
    size = 0
    for leaf in (*case.variation.source.leaves, *leaves(case.expected)):
        if isinstance(leaf, _ARRAYS):
            size += math.prod(leaf.shape)
        elif isinstance(leaf, FunctionType):
            if (leaf.__module__ or "").startswith(("torch", "numpy")):
                return False
        elif not isinstance(leaf, _PLAIN):
            return False
    return size <= _MOST_BATCHED
