"""What crosses from a sandbox comes back the same, and nothing else gets through."""

import tracemalloc
from contextlib import suppress
from functools import partial

import msgspec
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.sandbox.codec.values import Exceeded, Packer
from grader.sandbox.codec.values import unpack as unpack_with

unpack = partial(unpack_with, handle=lambda key, kind: kind)

SIZE = 2**20
quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)
DTYPES = [torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.bool, torch.complex64]
leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.binary()
values = st.recursive(
    leaves | st.complex_numbers(allow_nan=False) | st.sampled_from([*DTYPES, torch.Size([2, 3])]),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@st.composite
def tensors(draw):
    shape = draw(st.lists(st.integers(0, 4), max_size=4))
    tensor = (
        (torch.arange(int(np.prod(shape))) % 7).reshape(shape).to(draw(st.sampled_from(DTYPES)))
    )
    tensor = tensor.permute(draw(st.permutations(range(len(shape)))))
    tensor = tensor[1::2] if shape and draw(st.booleans()) else tensor
    tensor = tensor.expand(2, *tensor.shape) if draw(st.booleans()) else tensor
    return tensor.requires_grad_(tensor.is_floating_point() and draw(st.booleans()))


def packed(value):
    return msgspec.msgpack.encode(Packer(SIZE, 100).pack(value))


@quick
@given(values)
def test_plain_values_cross(value):
    assert repr(unpack(packed(value), SIZE)) == repr(value)


@quick
@given(tensors())
def test_tensors_cross_with_their_strides(tensor):
    crossed = unpack(packed(tensor), SIZE)
    torch.testing.assert_close(crossed, tensor, rtol=0, atol=0)
    assert crossed.requires_grad == tensor.requires_grad
    assert tensor.is_contiguous() or crossed.stride() == tensor.stride()


def test_a_slice_takes_none_of_its_storage_along():
    crossed = unpack(packed(torch.arange(1.0, 10.0)[2:7:2]), SIZE)
    assert set(crossed.as_strided((5,), (1,)).tolist()) == {0, 3, 5, 7}


@quick
@given(tensors() | values, st.data())
def test_a_damaged_message_is_plain_data_or_a_value_error(value, data):
    message = bytearray(packed([value, np.ones(2)]))
    for _ in range(data.draw(st.integers(1, 3))):
        message[data.draw(st.integers(0, len(message) - 1))] = data.draw(st.integers(0, 255))
    try:
        crossed = unpack(bytes(message), SIZE)
    except ValueError:
        return
    assert len(packed(crossed)) < 2 * SIZE


def test_a_flood_of_lists_is_refused_before_it_is_built():
    flood = msgspec.msgpack.encode(["list", *[[[]] * 1000] * 2000])
    tracemalloc.start()
    with pytest.raises(ValueError, match="malformed"):
        unpack(flood, SIZE)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * SIZE


@pytest.mark.parametrize("item", [0.5, [], torch.ones(1, 1, 1, 1), torch.Size([2, 3])], ids=str)
def test_whatever_fits_the_limit_in_the_sandbox_fits_it_in_the_judge(item):
    packer, items = Packer(2**16, 100), ["list"]
    packer.spend(0)
    with suppress(Exceeded):
        while True:
            items.append(packer.pack(item))
    assert len(unpack(msgspec.msgpack.encode(items), 2**16)) == len(items) - 1 > 1000


@pytest.mark.parametrize(
    "forged",
    [
        ["tensor", "torch.float32", [2**30], None, b"", "cpu", False, None],
        ["tensor", "torch.float32", [2], [2**35], bytes(8), "cpu", False, None],
        ["tensor", "torch.float32", [2], [-1], bytes(8), "cpu", False, None],
        ["tensor", "torch.float32", [3], None, bytes(8), "cpu", False, None],
        ["array", "|O8", [1], bytes(8)],
        ["pickle", b"."],
    ],
)
def test_a_forged_value_is_refused(forged):
    with pytest.raises(ValueError, match="malformed"):
        unpack(msgspec.msgpack.encode(forged), SIZE)
