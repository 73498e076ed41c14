"""Gives a student's `nn.Module` the weights of the reference, whatever it calls them."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from grader.errors import GraderFault
from grader.sandbox.guest.observing import Layer, weight_shapes

type Init = Sequence[Any] | Mapping[str, Any]
type Shapes = Mapping[str, Sequence[int]]


def reference_layer(reference: Any, init: Init | None) -> tuple[nn.Module, Layer]:
    """Return a private copy of the reference, and how to build a layer in the same state."""
    init = _arguments_of(reference) if init is None else init
    args, kwargs = ((), init) if isinstance(init, Mapping) else (tuple(init), {})
    module = reference(*args, **kwargs) if isinstance(reference, type) else copy.deepcopy(reference)
    running = [(key, x) for key, x in module.named_buffers() if "running_" in key]
    for _, weight in [*module.named_parameters(), *running]:
        # The ones and zeros that a norm starts with would hide an answer that ignores them.
        if weight.is_floating_point() and len(weight.unique()) == 1:
            weight.detach().add_(0.5 * torch.rand_like(weight))
    named = [*module.named_parameters(), *module.named_buffers()]
    return module, Layer(args, kwargs, module.training, {k: x.detach().clone() for k, x in named})


def _arguments_of(reference: Any) -> Sequence[Any]:
    """Read the required arguments of its constructor back from a layer's attributes."""
    kind = reference if isinstance(reference, type) else type(reference)
    required = [
        parameter.name
        for parameter in list(inspect.signature(kind.__init__).parameters.values())[1:]  # type: ignore[misc]
        if parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL
    ]
    if not all(name in vars(reference) for name in required):
        raise GraderFault(f"compare needs init=({', '.join(required)}) to build {kind.__name__}.")
    return [vars(reference)[name] for name in required]


def answer_layer(call: Callable[..., Any], name: str, reference: nn.Module, layer: Layer) -> Layer:
    """Return how to build the student's layer. Fail the test if it cannot hold the weights."""
    __tracebackhide__ = True
    owner = name.partition(".")[0]
    found = call(weight_shapes, name, replace(layer, weights={}))
    if found is None:
        raise AssertionError(f"{owner} must be a subclass of nn.Module.")
    parameters, buffers = found
    wanted = {key: x.shape for key, x in reference.named_parameters()}
    names = _pair_up(wanted, parameters)
    for key in sorted(wanted.keys() - names.keys()):
        has = ", ".join(f"{own} {tuple(shape)}" for own, shape in parameters.items())
        raise AssertionError(
            f"{owner} has no parameter of shape {tuple(wanted[key])} for {key}.\n"
            + (f"Its parameters are {has}." if has else "It has no parameters at all.")
            + " A tensor counts only when it is wrapped in nn.Parameter."
        )
    # A buffer that the answer does without, such as a count of batches, is left out.
    names |= _pair_up({key: x.shape for key, x in reference.named_buffers()}, buffers)
    return replace(layer, weights={key: layer.weights[key] for key in names}, names=names)


def _pair_up(wanted: Shapes, own: Shapes) -> dict[str, str]:
    """Pair weights by name if the answer's are the reference's, and else in order, by shape."""
    by_name = wanted.keys() <= own.keys() or own.keys() <= wanted.keys()
    left = {key: [size for size in shape if size != 1] for key, shape in own.items()}
    names = {}
    for key, shape in wanted.items():
        sizes = [size for size in shape if size != 1]
        fitting = [
            other for other in left if left[other] == sizes and (other == key or not by_name)
        ]
        if fitting:
            names[key] = fitting[0]
            del left[fitting[0]]
    return names
