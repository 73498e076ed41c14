"""The diagnoses that hold in any course. A wrong one is worse than none."""

import numpy as np
import pytest
import torch
from torch import tensor

from grader import assert_matches
from grader.feedback.difference import Mismatch
from grader.feedback.general import recognise

X = tensor([[1.0, 2.0, 4.0], [-3.0, 5.0, 9.0]])
SQUARE, ROW, COLUMN = X[:, :2], X[0], X[1].reshape(3, 1)
SYMMETRIC = (SQUARE + SQUARE.T).double()

RECOGNISED = {
    "transposed": (X.T, X, "transpose"),
    "transposed square": (SQUARE.T, SQUARE, "transpose"),
    "transposed array": (X.numpy().T, X.numpy(), "transpose"),
    "factor": (2 * X, X, "is 2 times"),
    "fraction": (X / 3, X, "is 1/3 times"),
    "odd factor": (X * 0.001234, X, "is 0.001234 times"),
    "factor inside a pair": ([X, 2 * ROW], (X, ROW), "is 2 times"),
    "sign": (-X, X, "wrong sign"),
    "missing axis": (X[1], COLUMN, "axis of size 1 is missing"),
    "extra axis": (X[None], X, "extra axis"),
    "column minus vector": (COLUMN - ROW, COLUMN - ROW[:, None], "broadcast to (n, n)"),
    "dtype": (X, X.double(), "float32, not float64"),
    "integers": (X.long(), X, "int64, not float32"),
    "device": (X, X.to("meta"), "on cpu, not meta. A new tensor starts on the CPU"),
    "nan": (X.log(), X.abs().log(), "holds NaN"),
    "nan as a number": (float("nan"), 1.0, "holds NaN"),
    "array": (X.numpy(), X, "is a NumPy array. Return a tensor"),
    "tensor": (X, X.numpy(), "is a tensor. Return a NumPy array"),
    "item": (2.0, tensor(2.0), "is a float. Return a tensor"),
}
UNSURE = {
    "offset": (X + 1, X),
    "zeros": (0 * X, X),
    "any two numbers have a ratio": (tensor([6.0]), tensor([3.0])),
    "so have two constants": (torch.full((4,), 6.0), torch.full((4,), 3.0)),
    "and one number among zeros": (tensor([0.0, 6.0]), tensor([0.0, 3.0])),
    "a factor with an exception": (2 * X + (X == 9), X),
    "a near miss": (X * 1.001, X),
    "a near miss of a symmetric matrix": (SYMMETRIC + 1e-5, SYMMETRIC),
    "reshaped, not transposed": (X.reshape(3, 2), X),
    "wrong values without the axis": (ROW, COLUMN),
    "wrong values in another dtype": ((X / 2).long(), X / 2),
    "wrong values in an array": (X.numpy() + 1, X),
    "a diagonal matrix": (ROW.diag(), ROW),
    "a square of constants": (torch.ones(3, 3), torch.ones(3)),
    "NaN where some belongs": (X.log() + 1, X.log()),
    "infinity": (X / 0, X),
    "truth values": (X > 2, X > 1),
    "text": (np.array(["a"]), X),
    "nothing": (None, X),
    "empty": (X[:0], X),
    "no values to see": (X.to("meta").T, X.to("meta")),
}


def diagnosis(actual, expected):
    with pytest.raises(Mismatch) as caught:
        assert_matches(actual, expected)
    return recognise(caught.value.difference)


@pytest.mark.parametrize("name", RECOGNISED)
def test_a_general_mistake_is_recognised(name):
    actual, expected, words = RECOGNISED[name]
    assert words in diagnosis(actual, expected)


@pytest.mark.parametrize("name", UNSURE)
def test_nothing_is_said_when_unsure(name):
    assert diagnosis(*UNSURE[name]) == ""


def test_a_result_that_left_the_cpu_is_not_told_that_it_started_there():
    assert diagnosis(X.to("meta"), X) == "The result is on meta, not cpu."


def test_unrelated_values_get_no_diagnosis():
    generator = torch.Generator().manual_seed(0)
    for shape in [(2,), (3,), (2, 2), (3, 1), (2, 3, 3)] * 40:
        assert diagnosis(*torch.randn(2, *shape, generator=generator)) == ""
