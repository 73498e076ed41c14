"""Calls and values, as a failure shows them."""

import torch

from grader import assert_matches
from grader.feedback import show
from grader.feedback.difference import Mismatch


def drawn(actual, expected):
    try:
        assert_matches(actual, expected)
    except Mismatch as mismatch:
        return show.compare(mismatch.difference)


def test_a_function_is_shown_as_its_source_with_what_it_captured():
    scale = 3

    def stretch(x):
        return scale * x

    for function in (functions := (stretch, lambda x: x + 1)):
        show.note_origin(function)
    assert show.show_call("chain", functions, {"x": torch.ones(1)}) == (
        "scale = 3\ndef stretch(x):\n    return scale * x\n\n"
        "chain(stretch, lambda x: x + 1, x=tensor([1.]))"
    )


def test_a_wide_argument_keeps_its_rows_and_says_if_it_is_strided():
    x = torch.arange(100, 118).reshape(6, 3).T
    assert show.show_call("f", (x, torch.ones(9, 9)), {"dim": 1}) == (
        "f(\n"
        "    tensor([[100, 103, 106, 109, 112, 115],\n"
        "            [101, 104, 107, 110, 113, 116],\n"
        "            [102, 105, 108, 111, 114, 117]]),  # not contiguous\n"
        "    <tensor: float32, shape (9, 9)>,\n"
        "    dim=1,\n"
        ")"
    )


def test_a_large_result_is_shown_around_its_worst_element():
    expected = torch.zeros(3, 40, 40)
    actual = expected.clone()
    actual[0, 0, 0], actual[2, 30, 20] = 1, 5
    comparison = drawn(actual, expected)
    [(row, column)] = comparison.wrong
    assert comparison.part == "result[2, 26:34, 17:23]"
    assert comparison.actual.rows[row][column] == "5"


def test_a_wrong_element_never_looks_right():
    comparison = drawn(torch.tensor([1.0001]), torch.tensor([1.0]))
    assert comparison.actual.rows != comparison.expected.rows
