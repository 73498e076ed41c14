"""The `compare` fixture: a whole test in one line."""

import math
import random
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any, Literal

import torch

from grader.errors import GraderFault, suggest
from grader.feedback.difference import Kind, Mismatch, first_difference
from grader.sandbox.guest.inputs import Watched
from grader.sandbox.guest.observing import Batch, Layer, Observation, leaves, map_leaves
from grader.testing import diagnoses, layers
from grader.testing.excuses import excuses_error, excuses_result
from grader.testing.reference import ARRAYS, PLAIN, Expectation, Reference, private_copy
from grader.testing.variations import OPTIONAL, Arguments, Variation, variations

type Examples = Sequence[Sequence[Any]] | Mapping[str, Sequence[Any]]
type Mistake = Callable[..., Any] | str  # a wrong answer, or words of the exception that it raises
type Mistakes = Mapping[str, Mistake | Sequence[Mistake]]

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
        for sentence, forms in (mistakes or {}).items():
            for words in (form for form in leaves(forms) if isinstance(form, str)):
                diagnoses.diagnose(sentence, raises=words)
        own_layer = answer_layer = None
        if isinstance(name, str) and layers.is_layer(name, reference, init):
            reference, own_layer, answer_layer = layers.prepare(self._call, name, reference, init)
        right = Reference(reference, name, own_layer, grad, stable, rtol, atol)
        labelled = also.items() if isinstance(also, Mapping) else (("", other) for other in also)
        with warnings.catch_warnings(action="ignore"):  # the reference's, about odd inputs
            for sentence, example in [("", args), *labelled]:
                right.add_example(Variation(Arguments(example, keywords, keep)), sentence)
            # On a GPU, an input that the reference refuses can break the device for good.
            given = leaves((args, keywords))
            if vary and all(x.is_cpu for x in given if isinstance(x, torch.Tensor)):
                weights = own_layer.weights.values() if own_layer else ()
                for variation in variations(
                    args,
                    keywords,
                    keep=keep,
                    without=without,
                    ties=ties,
                    dtypes=dtypes,
                    no_grad=no_grad,
                    fixed_sizes={size for weight in weights for size in weight.shape},
                    seed=random.getrandbits(32),
                ):
                    right.add_variation(variation)
            _Comparison(self._call, right, answer_layer, mistakes or {}).run()


@dataclass
class _Comparison:
    """Puts the reference's calls to the answer, and reports the first that fails."""

    call: Callable[..., Any]
    reference: Reference
    layer: Layer | None  # how to build the answer
    mistakes: Mistakes
    seen: list[tuple[Expectation, Any]] = field(default_factory=list)  # with what the answer gave

    def run(self) -> None:
        __tracebackhide__ = True
        waiting = self.reference.expectations
        together = all(_is_batchable(call) for call in waiting if not call.variation.traits)
        while waiting:
            if together and len(waiting) > 1:
                results, stopped = self._ask_together(waiting)
                self.seen += zip(waiting, results)
                for expected, actual in zip(waiting, results):
                    if failure := self._judge(expected, actual):
                        self._report(expected, failure)
                waiting = waiting[len(results) :]
                if results and not stopped:
                    continue
            if failure := self._try(waiting[0]):
                self._report(waiting[0], failure)
            waiting = waiting[1:]
        diagnoses.set_special("")

    def _observation(self, expected: Expectation) -> Observation:
        return (
            replace(expected.observation, layer=self.layer) if self.layer else expected.observation
        )

    def _ask_together(self, calls: list[Expectation]) -> tuple[list[Any], bool]:
        """Return the first results, and whether the call after those went wrong."""
        diagnoses.set_special(_IN_BATCH)
        (first, args, kwargs), *others = (
            (self._observation(call), call.variation.args, call.variation.kwargs) for call in calls
        )
        try:
            results, stopped = self.call(Batch(first, others), *args, **kwargs)
            return list(results[: len(calls) - bool(stopped)]), bool(stopped)
        except GraderFault:
            raise
        except Exception:  # a generator that the answer returned can raise later
            return [], True

    def _ask(self, expected: Expectation, args: Any, kwargs: Any) -> Any:
        diagnoses.set_special(expected.sentence)
        observation = self._observation(expected)
        target = self.reference.target if observation.is_plain_call else Watched(observation)
        return self.call(target, *args, **kwargs)

    def _try(self, expected: Expectation) -> Exception | None:
        """Make the call alone, and return why it fails."""
        try:
            actual = self._ask(expected, expected.variation.args, expected.variation.kwargs)
        except GraderFault:
            raise
        except Exception as error:
            return None if excuses_error(self.reference, expected.variation, error) else error
        return self._judge(expected, actual)

    def _judge(self, expected: Expectation, actual: Any) -> Exception | None:
        difference = first_difference(actual, expected.value, expected.tolerances.usual)
        if not difference or excuses_result(
            self.reference, expected, actual, difference, self._ask
        ):
            return None
        return Mismatch(difference)

    def _report(self, expected: Expectation, failure: Exception) -> None:
        """Fail with the simplest call that fails, made last, since that is the one shown."""
        __tracebackhide__ = True
        expected = self._simplest(expected)
        self.reference.check_that_it_repeats(expected)
        actual = self._ask(expected, expected.variation.args, expected.variation.kwargs)
        difference = first_difference(actual, expected.value, expected.tolerances.usual)
        if difference is None:
            diagnoses.set_special(_AFTER_OTHERS)
            raise failure
        if sentence := self._diagnose(expected, actual):
            diagnoses.diagnose(sentence, lambda _: True)
        raise Mismatch(difference)

    def _simplest(self, expected: Expectation) -> Expectation:
        """Take away each trait, and then the gradients, where the call fails without them."""
        for trait in reversed([*expected.variation.traits]):
            if len(expected.variation.traits) > 1:
                simpler = self.reference.accept(expected.variation.without(trait))
                expected = simpler if simpler and self._try(simpler) else expected
        if expected.observation.tracked is None:
            return expected
        plain = replace(expected.observation, tracked=None)
        simpler = replace(expected, observation=plain, value=expected.result)
        return simpler if self._try(simpler) else expected

    def _diagnose(self, expected: Expectation, actual: Any) -> str:
        """Name a known mistake only if it gives what the answer gave, on every call."""
        result = expected.result_in(actual)
        if first_difference(result, expected.result, expected.tolerances.usual) is None:
            tracked = any(getattr(leaf, "requires_grad", False) for leaf in leaves(result))
            return "" if tracked else _CUT_GRAPH
        seen = [pair for pair in self.seen if pair[0].variation.scale == 1]
        for sentence, forms in self.mistakes.items():
            for mistake in filter(callable, leaves(forms)):
                if _gap_to(mistake, expected, actual) == "none" and all(
                    _gap_to(mistake, *pair) not in ("values", "shape") for pair in seen
                ):
                    return sentence
        return ""


def _gap_to(
    mistake: Callable[..., Any], call: Expectation, actual: Any
) -> Kind | Literal["none", "unknown"]:
    """Return how a result differs from what a known mistake gives."""
    args, kwargs = map_leaves(private_copy, (call.variation.args, call.variation.kwargs))
    try:
        wrong = mistake(*args, **kwargs)
    except Exception:
        return "unknown"
    difference = first_difference(call.result_in(actual), wrong, call.tolerances.usual)
    return difference.kind if difference else "none"


def _is_batchable(call: Expectation) -> bool:
    """Whether the call is small, and has no argument whose state other calls would share.

    A function of torch's counts as one, since only a direct argument is exempt from `forbid`.
    """
    size = 0
    for leaf in (*call.variation.source.leaves, *leaves(call.value)):
        if isinstance(leaf, ARRAYS):
            size += math.prod(leaf.shape)
        elif isinstance(leaf, FunctionType):
            if (leaf.__module__ or "").startswith(("torch", "numpy")):
                return False
        elif not isinstance(leaf, PLAIN):
            return False
    return size <= _MOST_BATCHED
