"""The calls that `compare` makes. The judge runs the reference through the same code."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import torch

from grader.sandbox.codec import tensors

RESULT = "result"
BATCH_SECONDS = 0.02  # of CPU time, so that a batch uses hardly more of a limit than one call
# A tuple, since `list | tuple` is built anew on each use, which doubles the time of a walk.
_NESTING = (list, tuple, dict)


def leaves(value: Any) -> list[Any]:
    """Return all that lies in nested lists, tuples and dicts."""
    if not isinstance(value, _NESTING):
        return [value]
    found = []
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, _NESTING):
            found += leaves(item)
        else:
            found.append(item)
    return found


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Return the same nesting, with `change` applied to each leaf in the order of `leaves`."""
    if not isinstance(value, _NESTING):
        return change(value)
    if isinstance(value, dict):
        return {key: map_leaves(change, item) for key, item in value.items()}
    items = [map_leaves(change, x) if isinstance(x, _NESTING) else change(x) for x in value]
    return getattr(type(value), "_make", type(value))(items)  # a named tuple has _make


def snapshot(value: Any) -> object:
    """Return something that is equal before and after a call, unless the call changed `value`."""
    if isinstance(value, dict):
        return {key: snapshot(item) for key, item in value.items()}
    if isinstance(value, _NESTING):
        return [snapshot(item) for item in value]
    if isinstance(value, torch.Tensor):
        return value.shape, tensors.elements(value)
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    return set(value) if isinstance(value, set) else [value]  # in a list, NaN equals itself


@dataclass(frozen=True)
class Layer:
    """How to build an `nn.Module`, and the state to put it in."""

    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    training: bool
    weights: Mapping[str, torch.Tensor] = field(default_factory=dict)  # by the reference's names
    names: Mapping[str, str] = field(default_factory=dict)  # the answer's, where they differ

    def build(self, answer: Any, name: str) -> Any:
        """Build the class that the exercise `name` is, or is a method of."""
        owner, dot, _ = name.partition(".")
        return getattr(answer, owner if dot else name)(*self.args, **self.kwargs)

    def load(self, module: torch.nn.Module, inputs: Any) -> dict[str, torch.Tensor]:
        """Copy the weights in, with the dtype and device of the inputs, and return the copies."""
        given = [x for x in leaves(inputs) if isinstance(x, torch.Tensor)]
        dtype = next((x.dtype for x in given if x.is_floating_point()), None)
        module.to(given[0].device if given else None, dtype).train(self.training)
        own = {key: attrgetter(self.names.get(key, key))(module) for key in self.weights}
        with torch.no_grad():
            for key, tensor in own.items():
                tensor.copy_(self.weights[key].reshape(tensor.shape))
        return own


def weight_shapes(answer: Any, name: str, layer: Layer) -> object:
    """Return the shapes of a new layer's parameters and of its buffers, or None if it is none."""
    module = layer.build(answer, name)
    if not isinstance(module, torch.nn.Module):
        return None
    kinds = module.named_parameters(), module.named_buffers()
    return [{key: tuple(tensor.shape) for key, tensor in kind} for kind in kinds]


@dataclass(frozen=True)
class Observation:
    """A call of an answer or a probe: perhaps as a layer, with grad mode off or for gradients."""

    shown_as: str | Callable[..., Any]  # the answer's name, or a probe
    layer: Layer | None = None
    tracked: Mapping[int, str] | None = None  # the name of each leaf to differentiate by
    no_grad: bool = False

    @property
    def is_plain_call(self) -> bool:
        return self.layer is None and self.tracked is None and not self.no_grad

    @property
    def may_change_inputs(self) -> bool:
        return not isinstance(self.shown_as, str)

    def __call__(self, answer: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(self.shown_as, str):
            return self.observe(partial(self.shown_as, answer), args, kwargs)
        if self.layer is None:
            return self.observe(attrgetter(self.shown_as)(answer), args, kwargs)
        return self.observe(self.layer.build(answer, self.shown_as), args, kwargs)

    def observe(self, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Return the result, or a dict of the result and its gradients if any are tracked."""
        if self.is_plain_call:
            return function(*args, **kwargs)
        weights = self.layer.load(function, (args, kwargs)) if self.layer else {}
        method = str(self.shown_as).partition(".")[2]
        if self.layer and method not in ("", "forward", "__init__"):
            function = getattr(function, method)
        if self.tracked is None:
            with torch.set_grad_enabled(not self.no_grad):
                return function(*args, **kwargs)
        given = leaves((args, kwargs))
        inputs = {name: given[at].requires_grad_() for at, name in self.tracked.items()}
        inputs |= {key: weight for key, weight in weights.items() if weight.requires_grad}
        result = function(*args, **kwargs)
        found = {RESULT: result}
        for (name, x), gradient in zip(inputs.items(), _gradients(result, [*inputs.values()])):
            gradient = torch.zeros_like(x) if gradient is None else gradient
            shape = self.layer.weights[name].shape if self.layer and name in weights else x.shape
            found[f"gradient of {name}"] = gradient.reshape(shape)
        return found


def _gradients(result: Any, inputs: list[torch.Tensor]) -> Sequence[torch.Tensor | None]:
    """Differentiate under an uneven seed, since a plain sum hides much: softmax's is always 0."""
    total = None
    for number, output in enumerate(leaves(result)):
        if isinstance(output, torch.Tensor) and output.requires_grad:
            places = torch.arange(output.numel(), device=output.device).view(output.shape)
            part = (output.real * (places * 2.4 + number + 0.7).cos()).sum()
            total = part if total is None else total + part
    if total is None or not inputs:
        return [None] * len(inputs)
    return torch.autograd.grad(total, inputs, allow_unused=True)


@dataclass(frozen=True)
class Batch:
    """A probe that makes several calls in one trip. It is given the arguments of the first."""

    first: Observation
    others: Sequence[tuple[Observation, Sequence[Any], Mapping[str, Any]]]

    @property
    def shown_as(self) -> object:
        return self.first.shown_as

    def __call__(self, answer: Any, /, *args: Any, **kwargs: Any) -> tuple[list[Any], bool]:
        """Return the results so far, and whether the next call raised or changed an input."""
        results: list[Any] = []
        deadline = time.process_time() + BATCH_SECONDS
        for observation, given, keywords in [(self.first, args, kwargs), *self.others]:
            watched = () if observation.may_change_inputs else (*given, *keywords.values())
            before = snapshot(watched)
            try:
                result = observation(answer, *given, **keywords)
            except Exception:  # the judge repeats this call alone, to report it
                return results, True
            if snapshot(watched) != before:
                return results, True
            results.append(result)
            if time.process_time() > deadline:
                break
        return results, False
