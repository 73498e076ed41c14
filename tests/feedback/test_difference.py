"""`assert_matches`: the verdicts of torch.testing.assert_close, in a learner's words."""

import random
from collections import Counter

import numpy as np
import pytest
import torch
from torch import tensor

from grader import assert_matches, matches
from grader.feedback import show
from grader.feedback.difference import Mismatch

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64]
DTYPES = [*FLOATS, torch.complex128, torch.int64, torch.int16, torch.uint8, torch.bool]
SHAPES = [(), (1,), (3,), (0, 2), (3, 1), (2, 3), (2, 1, 3)]
SPECIAL = [0.0, float("nan"), float("inf"), -float("inf")]


def leaves(rng):
    """Two values that are equal, on either side of a tolerance, or unlike in one way."""
    shape, dtype = rng.choice(SHAPES), rng.choice(DTYPES)
    exact = tensor([rng.uniform(0, 9) for _ in range(6)], dtype=torch.float64)
    if dtype in FLOATS:
        exact *= rng.choice([-1, 1]) * 10 ** rng.randint(-7, 3)
    near = exact * (1 + 10 ** rng.uniform(-10, 0)) + rng.choice([0, 10 ** rng.uniform(-9, 0)])
    if dtype in FLOATS and rng.random() < 0.2:
        exact[0], near[0] = rng.choice(SPECIAL), rng.choice(SPECIAL)

    def make(values, shape, dtype):
        return values[: torch.Size(shape).numel()].reshape(shape).to(dtype)

    actual = make(
        near,
        rng.choice(SHAPES) if rng.random() < 0.05 else shape,
        rng.choice(DTYPES) if rng.random() < 0.05 else dtype,
    )
    pair = actual, make(exact, shape, dtype)
    form = rng.random()
    if form < 0.2 and all(value.dtype is not torch.bfloat16 for value in pair):
        return [value.numpy() for value in pair]
    if form < 0.4 and all(value.numel() == 1 and value.dtype is dtype for value in pair):
        return [value.item() for value in pair]
    return pair


def nested(rng, depth):
    if not depth or rng.random() < 0.6:
        return leaves(rng)
    actual, expected = zip(*(nested(rng, depth - 1) for _ in range(rng.randint(1, 2))))
    actual = actual[1:] if rng.random() < 0.05 else actual
    if rng.random() < 0.5:
        return list(actual), expected
    return dict(zip("ab", actual)), dict(zip("ab", expected))


def test_it_agrees_with_assert_close_and_can_draw_every_difference():
    rng, verdicts = random.Random(0), Counter()
    for _ in range(2000):
        pair = nested(rng, 2)
        given = rng.choice([{}, {}, {"rtol": 1e-3, "atol": 0}, {"rtol": 0, "atol": 1e-2}])
        try:
            torch.testing.assert_close(*pair, equal_nan=True, **given)
        except AssertionError:
            found = difference(*pair, **given)
            assert found.detail.endswith(".")
            assert bool(show.compare(found).wrong) == (found.wrong is not None)
            verdicts[found.kind] += 1
        else:
            assert matches(*pair, **given), (pair, given)
            verdicts["passed"] += 1
    assert min(verdicts["passed"], verdicts["values"]) > 400
    assert {"shape", "dtype", "length", "keys"} <= verdicts.keys()


def difference(actual, expected, **tolerance):
    with pytest.raises(Mismatch) as caught:
        assert_matches(actual, expected, **tolerance)
    return caught.value.difference


def test_other_leaves_compare_with_equality():
    same = {"shape": torch.Size([2]), "dtype": torch.int8, "name": "x", "grad": None}
    assert matches(same | {"shape": [2]}, same)
    assert not any(matches(same | {key: torch.float32}, same) for key in same)


@pytest.mark.parametrize(
    ("actual", "expected", "detail"),
    [
        (torch.ones(3), torch.ones(3, 1), "Expected shape (3, 1), got (3,)."),
        (np.ones(2), torch.ones(2), "Expected a tensor, got a NumPy array."),
        (1, True, "Expected a bool, got an int."),
        (
            [0, {"b": tensor([0.63])}],
            [0, {"b": tensor([1.13])}],
            "At result[1]['b']: expected 1.13, got 0.63.",
        ),
        (
            tensor([1, 2**40]),
            tensor([1, 7]),
            f"1 of 2 elements differs, at [1]: expected 7, got {2**40}.",
        ),
        (
            tensor([2.0, 9.0]),
            tensor([1.0, 3.0]),
            "2 of 2 elements differ. The worst is at [1]: expected 3, got 9.",
        ),
        (tensor(1.001), tensor(1.0), "Expected 1 (give or take 1e-05), got 1.001."),
    ],
)
def test_the_detail_says_where_and_by_how_much(actual, expected, detail):
    assert difference(actual, expected).detail == detail
