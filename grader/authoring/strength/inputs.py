"""Other arguments for a recorded call. Unlike those of `compare`, they may break its contract."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np
import torch

from grader.authoring.strength.scripts import Script, Step
from grader.sandbox.guest.inputs import Watched
from grader.sandbox.guest.observing import Observation, leaves, map_leaves
from grader.testing.variations import copy_of, holding, is_array, is_float, values_of, variations

type _Varied = Iterator[tuple[str, Step]]


def varied(script: Script) -> Iterator[Script]:
    """Yield the script with the arguments of one step changed, the mildest changes first."""
    for vary in (_awkward, _other_numbers, _other_shapes, _tracked):
        for position, step in enumerate(script.steps):
            for special, changed in vary(step):
                steps = (*script.steps[:position], changed, *script.steps[position + 1 :])
                yield replace(script, steps=steps, special=special)


def _awkward(step: Step) -> _Varied:
    combined = variations(step.args, step.kwargs, ties=True, dtypes=[torch.float64])
    # One trait at a time comes first, since it tells the author which one matters.
    alone = {trait: v.only(trait) for v in combined if len(v.traits) > 1 for trait in v.traits}
    for variation in (*alone.values(), *combined):
        yield variation.label, step._replace(args=variation.args, kwargs=variation.kwargs)


def _other_numbers(step: Step) -> _Varied:
    """Change one argument that is a number or a list, or give it the value of its neighbour."""
    for position, value in enumerate(step.args):
        for other in _neighbours(value, step.args[:position]):
            args = (*step.args[:position], other, *step.args[position + 1 :])
            yield "another argument", step._replace(args=args)
    for key, value in step.kwargs.items():
        for other in _neighbours(value, ()):
            yield "another argument", step._replace(kwargs=step.kwargs | {key: other})


def _neighbours(value: Any, earlier: tuple[Any, ...]) -> list[Any]:
    match value:
        case bool():
            return [not value]
        case int() | float():
            equal = (other for other in earlier if type(other) is type(value))
            others = 0, 1, -1, value + 1, value - 1, -value, 10 * value, *equal
            return [*{type(value)(other) for other in others} - {value}]
        case list() if all(type(item) in (int, float) for item in value):
            negative = [-item for item in value]
            return [value[::-1], negative, value + negative + value[:1], value[:1], []]
    return []


def _other_shapes(step: Step) -> _Varied:
    """Lengthen the first or last axis, of one array or of all, or add an axis in front."""
    arrays = [leaf for leaf in leaves((step.args, step.kwargs)) if is_array(leaf) and leaf.ndim]
    for chosen in [arrays, *([array] for array in arrays if len(arrays) > 1)] if arrays else ():
        for axis in (0, -1):
            yield "a longer axis", _with(step, chosen, lambda x, axis=axis: _longer(x, axis))
        yield "one more axis", _with(step, chosen, lambda x: _longer(x[None], 0))


def _longer(array: Any, axis: int) -> Any:
    values = values_of(array)
    extra = np.flip(values[:1] if axis == 0 else values[..., :1])
    return holding(np.concatenate([values, extra * 1.5 if is_float(array) else extra], axis), array)


def _with(step: Step, chosen: list[Any], change: Callable[..., Any]) -> Step:
    def vary(leaf: Any) -> Any:
        return change(leaf) if any(leaf is array for array in chosen) else copy_of(leaf)

    return step._replace(args=map_leaves(vary, step.args), kwargs=map_leaves(vary, step.kwargs))


def _tracked(step: Step) -> _Varied:
    given = enumerate(leaves((step.args, step.kwargs)))
    tracked = {at: f"input {at + 1}" for at, x in given if torch.is_tensor(x) and is_float(x)}
    if tracked and isinstance(step.target, str):
        observation = Observation(step.target, tracked=tracked)
        yield "inputs that require gradients", step._replace(target=Watched(observation))
        yield "a look at the inputs afterwards", step._replace(target=_flags_after(step.target))


def _flags_after(name: str) -> Callable[..., object]:
    def probe(answer: object, *args: Any, **kwargs: Any) -> object:
        attrgetter(name)(answer)(*args, **kwargs)
        tensors = [x for x in args if torch.is_tensor(x)]
        return {"requires_grad": [x.requires_grad for x in tensors]}

    vars(probe)["shown_as"] = name
    return probe
