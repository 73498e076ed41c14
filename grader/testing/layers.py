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


def is_layer(name: str, reference: object, init: Init | None) -> bool:
    """Whether the answer is to be built. `nn.ReLU()` may as well be a function's reference."""
    if isinstance(reference, type):
        return issubclass(reference, nn.Module)
    return isinstance(reference, nn.Module) and (init is not None or not name[0].islower())


def prepare(
    call: Callable[..., Any], name: str, reference: Any, init: Init | None
) -> tuple[nn.Module, Layer, Layer]:
    """Return a private copy of the reference, its state, and how to give the answer that state.

    Fail the test if the answer cannot hold the weights.
    """
    __tracebackhide__ = True
    if init is None:
        args, kwargs = _arguments_of(reference)
    else:
        args, kwargs = ([], dict(init)) if isinstance(init, Mapping) else (list(init), {})
    module = reference(*args, **kwargs) if isinstance(reference, type) else copy.deepcopy(reference)
    bare = Layer(args, kwargs, module.training)
    names = _names_in_answer(name.partition(".")[0], module, call(weight_shapes, name, bare))
    weights = {}
    for key, weight in [*module.named_parameters(), *module.named_buffers()]:
        weights[key] = weight.detach().clone()
        learnt = isinstance(weight, nn.Parameter) or "running_" in key
        # The ones and zeros that a norm starts with would hide an answer that ignores them.
        if learnt and key in names and weight.is_floating_point() and len(weight.unique()) == 1:
            weights[key] += 0.5 * torch.rand_like(weights[key])
    shared = {key: weights[key] for key in names}
    return module, replace(bare, weights=weights), replace(bare, weights=shared, names=names)


def _arguments_of(reference: Any) -> tuple[list[Any], dict[str, Any]]:
    """Read a layer's required arguments, and those that are not the default, off its attributes."""
    kind: Any = reference if isinstance(reference, type) else type(reference)
    args, kwargs = [], {}
    for name, parameter in list(inspect.signature(kind.__init__).parameters.items())[1:]:
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        value = getattr(reference, name, parameter.default)
        if isinstance(value, tuple) and len(set(value)) == 1:
            value = value[0]  # torch stores a kernel size of 3 as (3, 3)
        elif isinstance(parameter.default, bool) and not isinstance(value, bool):
            value = value is not None  # as for `bias`
        if value is parameter.empty or (callable(value) and parameter.default is parameter.empty):
            raise GraderFault(f"compare needs init=[...] to build a layer like {kind.__name__}.")
        if parameter.default is parameter.empty:
            args.append(value)
        elif isinstance(value, int | float | str | tuple) and value != parameter.default:
            kwargs[name] = value
    return args, kwargs


def _names_in_answer(owner: str, reference: nn.Module, found: Any) -> dict[str, str]:
    __tracebackhide__ = True
    if found is None:
        raise AssertionError(f"{owner} must be a subclass of nn.Module.")
    parameters, buffers = found
    wanted = {key: x.shape for key, x in reference.named_parameters()}
    names = _pair_up(wanted, parameters)
    if missing := next((key for key in wanted if key not in names), None):
        has = ", ".join(f"{own} {tuple(shape)}" for own, shape in parameters.items())
        raise AssertionError(
            f"{owner} has no parameter of shape {tuple(wanted[missing])} for {missing}.\n"
            + (f"Its parameters are {has}." if has else "It has no parameters at all.")
            + " A tensor counts only when it is wrapped in nn.Parameter."
        )
    # A buffer that the answer does without, such as a count of batches, is left out.
    return names | _pair_up({key: x.shape for key, x in reference.named_buffers()}, buffers)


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
