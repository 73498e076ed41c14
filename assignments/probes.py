"""Probes and checks that the suites of several assignments use."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

from grader import assert_matches, diagnose, matches


def call_twice(module, name, *args):
    first = getattr(module, name)(*args)
    if torch.is_tensor(first):
        first.detach().fill_(-99)
    return getattr(module, name)(*args)


def check_result_is_new(probe, name, args, expected):
    """A write to one result must not show in the next."""
    diagnose(
        "Two calls return the same tensor, so a write to the first result shows in the second: "
        "make a new one each time.",
        lambda out: matches(out, torch.full_like(expected, -99)),
    )
    assert_matches(probe(call_twice, name, *args), expected)


def check_refuses(answer, shapes, device, rule):
    """Each pair of shapes must raise ValueError."""
    advice = f"Check the shapes first, and raise ValueError: {rule}."
    left = "The error is torch's own RuntimeError, so torch was left to complain."
    diagnose(f"{left} {advice}", raises="RuntimeError")
    diagnose(f"These shapes do not fit, but nothing was raised. {advice}", lambda _: True)
    for pair in shapes:
        with pytest.raises(ValueError):
            answer(*(torch.ones(shape, device=device) for shape in pair))


def torch_calls(module, name, *args):
    """The result of an answer, and the names of the torch functions that it ran."""

    class Calls(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            names.add(function.__name__)
            return function(*args, **kwargs or {})

    names = set()
    with Calls():
        return getattr(module, name)(*args), names
