"""The hidden tests of 2.2: the public rules on other inputs."""

from functools import partial

import pytest
import test_public as public
import torch
from probes import check_refuses, check_result_is_new
from test_public import every_other, gather_inputs, numbers, scatter_inputs, strided
from torch import float64, int32, int64

# For answers that only move values. A detour through float32 shows.
TIGHT = {"rtol": 1e-12, "dtypes": [torch.float32, int32]}
BILLION = 10**9  # float32 cannot tell its neighbours apart


@pytest.fixture
def randn(device):
    return partial(torch.randn, dtype=float64, device=device)


@pytest.mark.exercise("linspace", weight=2)
def test_linspace(compare, probe):
    """Spaces other ranges evenly."""
    others = [(-3, 4, 2), (5, 0, 4), (0, 1, 50), (1.0, 1.3, 4), (-2e-8, 3e-8, 6), (1e6, 7e6, 10)]
    compare("linspace", torch.linspace, 5.5, -2.25, 11, also=others)
    check_result_is_new(probe, "linspace", (0.0, 2.0, 2), torch.tensor([0.0, 2]))


@pytest.mark.exercise("linspace")
def test_linspace_without_a_gap(compare):
    """Gives just the start of other ranges."""
    compare("linspace", torch.linspace, -4, 9.5, 1, also=[(0.25, -1, 1), (0, 3, 1), (-2, -2, 4)])


@pytest.mark.exercise("eye")
def test_eye(compare, probe):
    """Builds matrices of other sizes."""
    compare("eye", torch.eye, 6, 5, also=[(1, 3), (4, 1), (7, 2), (2, 7), (4, 4), (260, 3)])
    check_result_is_new(probe, "eye", (4, 4), torch.eye(4))


@pytest.mark.exercise("addcdiv")
def test_addcdiv(compare, randn):
    """Combines other shapes and values."""
    x, above, below = randn(4), randn(2, 4), randn(2, 1)
    others = [
        (randn(3, 1), randn(2, 1, 4), randn(3, 4), 3.0),
        (randn(()), randn(()), randn(3), 1),
        (x, above * 1e-12, below * 1e-12, -1.0),
        (x * 0 + 1e4, above * 0 - 1e4, below * 0 + 1.0001, 1.0),
    ]
    compare("addcdiv", public.addcdiv, x, above, below, -0.25, also=others, dtypes=[torch.float32])


@pytest.mark.exercise("channels_last", weight=2)
def test_channels_last(compare, randn):
    """Converts images of other sizes."""
    others = [[randn(2, 3, 4, 4)], [randn(2, 4, 5, 3)], [randn(1, 1, 1, 1)]]
    compare("channels_last", public.channels_last, randn(2, 5, 4, 3), also=others, **TIGHT)


@pytest.mark.exercise("channels_last")
def test_channels_last_is_a_view(probe, randn):
    """Shares the memory of other images."""
    public.check_channels_last_is_a_view(probe, randn(2, 4, 5, 3).mT)
    public.check_channels_last_is_a_view(probe, randn(2, 3, 3, 3))


@pytest.mark.exercise("flatten_rows")
def test_flatten_rows(compare, randn, device):
    """Flattens other shapes, contiguous or not."""
    others = [[randn(4, 1)], [randn(1, 1)], [randn(3, 2).T], [randn(2, 1, 3).expand(2, 4, 3)]]
    others.append([numbers((2, 2, 2), device, int64) + BILLION])
    compare("flatten_rows", public.flatten_rows, randn(3, 2, 1, 5, 4), also=others, **TIGHT)


@pytest.mark.exercise("broadcast_pair", weight=3)
def test_broadcast_pair(compare, device):
    """Stretches other shapes, without copying."""
    shapes = [((3, 2), ()), ((2, 4), (2, 4)), ((5, 1, 1), (2, 1, 1, 3)), ((4,), (4, 1))]
    public.check_broadcast_pair(compare, [*shapes, ((1,), (1, 1))], device)


@pytest.mark.exercise("broadcast_pair")
def test_broadcast_pair_refuses(student, device):
    """Refuses other shapes that do not fit."""
    shapes = [((3,), (3, 2)), ((6, 1, 4), (3, 5, 4)), ((6,), (2, 3))]
    check_refuses(student.broadcast_pair, shapes, device, public.FITTING)


@pytest.mark.exercise("stack")
def test_stack(compare, randn, device):
    """Stacks other tensors along other axes."""
    twice, large = randn(2), numbers((2, 2), device, int64) + BILLION
    shapes = [((2, 1, 3), -3), ((5, 2, 3, 4), -2), ((3, 3, 3), -1), ((4,), -1), ((1, 3), 0)]
    others = [(list(randn(shape)), dim) for shape, dim in shapes]
    others += [([twice, -twice, twice], 1), (list(large), 0)]
    compare("stack", torch.stack, list(randn(4, 3, 2)), 2, also=others, **TIGHT)


@pytest.mark.exercise("masked_select")
def test_masked_select(compare, randn, device):
    """Selects from other tensors."""
    x, mask = randn(3, 1, 4), every_other((3, 1, 4), device)
    others = [(x.sign().relu(), mask | True), (x, mask & False), (x, x == x.max())]
    compare("masked_select", torch.masked_select, x, mask, also=others, **TIGHT)


@pytest.mark.exercise("masked_select", weight=2)
def test_masked_select_broadcasts(compare, randn, device):
    """Broadcasts other shapes, both ways."""
    shapes = [((3, 2, 4), (3, 1, 4)), ((4, 1), (2, 1, 3)), ((3, 3), (3,)), ((3, 1), (1, 3))]
    shapes += [((4,), (4, 1)), ((2, 3), ()), ((), ()), ((), (3,))]
    first, *others = [(randn(x), every_other(mask, device)) for x, mask in shapes]
    compare("masked_select", torch.masked_select, *first, also=others, vary=False)


@pytest.mark.exercise("clamp_")
def test_clamp(compare, randn, device):
    """Clamps other tensors to other ranges, in place."""
    whole = numbers((7,), device, int64)
    others = [(whole.int(), 0, 0), (whole, -6, -2), (whole + BILLION, BILLION - 3, BILLION + 3)]
    others += [(randn(()) - 9, -0.3, 0), (randn(4, 5)[:, ::2], 0.0, 0.3)]
    right = partial(public.clamp_in_place, torch)
    compare(public.clamp_in_place, right, randn(2, 3, 4), -0.3, 0.7, also=others, rtol=1e-12)


@pytest.mark.exercise("gather", weight=2)
def test_gather_matrix(compare, device):
    """Picks from another matrix."""
    compare("gather", torch.gather, *gather_inputs((4, 5), 0, (3, 5), device), vary=False)


@pytest.mark.exercise("gather", weight=5)
def test_gather(compare, randn, device):
    """Picks from other ranks, dtypes and strides, along other axes, with a smaller index."""
    shapes = [((5,), -1, (7,)), ((4, 2, 3, 1), 2, (4, 2, 2, 1)), ((5, 3, 4), 0, (6, 1, 3))]
    shapes += [((3, 3, 3), -1, (3, 3, 3)), ((3, 3, 3), 0, (2, 2, 2)), ((1, 4), -2, (3, 4))]
    others = [gather_inputs(*sizes, device) for sizes in shapes]
    x, dim, index = gather_inputs((3, 4, 2), -2, (2, 5, 2), device, int64)
    others.append((strided(x) + BILLION, dim, index))
    compare("gather", torch.gather, randn(3, 4, 2), dim, index, also=others, **TIGHT)


@pytest.mark.exercise("gather")
def test_gather_gradient(compare, device):
    """Passes gradients back through three axes."""
    x, dim, index = gather_inputs((2, 4, 3), 0, (5, 4, 2), device, float64)
    others = [(strided(x), dim, index), (x * 0, dim, index), gather_inputs((3,), 0, (5,), device)]
    compare("gather", torch.gather, x, dim, index, also=others, grad=True, vary=False)


@pytest.mark.exercise("scatter")
def test_scatter_matrix(compare, device):
    """Writes into another matrix."""
    inputs = scatter_inputs((5, 1), 0, (3, 1), (3, 1), device)
    compare("scatter", torch.scatter, *inputs, vary=False)


@pytest.mark.exercise("scatter", weight=3)
def test_scatter(compare, randn, device):
    """Writes other values into other shapes, along other axes."""
    shapes = [((6,), -1, (3,), (5,)), ((2, 3, 1, 4), 3, (2, 2, 1, 3), (2, 3, 2, 3))]
    shapes += [((3, 3), 1, (3, 3), (3, 3)), ((3, 3), 0, (2, 2), (3, 3)), ((1,), 0, (1,), (1,))]
    others = [scatter_inputs(*sizes, device) for sizes in shapes]
    x, dim, index, src = scatter_inputs((3, 5, 4), -3, (2, 4, 3), (4, 6, 5), device, int64)
    others.append((x + BILLION, dim, index, src * 0))
    x, src = randn(x.shape), randn(src.shape)
    compare("scatter", torch.scatter, x, dim, index, src, also=others, **TIGHT)


@pytest.mark.exercise("standardize")
def test_standardize(compare, randn, device):
    """Standardizes other shapes, along other axes."""
    repeats = torch.tensor([[1.0, 1, 0, 0, 3], [-1, 0, 1, 0, 0]], device=device)
    tiny = numbers((4,), device) / 1e6
    others = [(numbers((2, 1), device), -2), (repeats, -1), (randn(6) + 1000, 0), (tiny, 0)]
    compare("standardize", public.standardize, randn(3, 5, 2), 1, also=others)


@pytest.mark.exercise("topk")
def test_topk(compare, randn, device):
    """Ranks other shapes, along other axes."""
    close = [randn(5) * 1e-10 + 1, randn(4) * 1e12 - 1e13, numbers((6,), device, int64) + BILLION]
    others = [(randn(1), 1, -1), (randn(6, 2), 6, -2), (randn(3, 3, 3), 2, 0)]
    others += [(x, 4, 0) for x in close]
    compare("topk", torch.topk, randn(2, 5, 4), 3, 1, also=others, **TIGHT)


@pytest.mark.exercise("bmm")
def test_bmm(compare, randn):
    """Multiplies batches of other sizes."""
    near = randn(1, 2, 2) + 1000  # float32 loses the difference between its columns
    opposed = near, near.new_tensor([[[1], [-1]]])
    others = [(randn(1, 1, 1), randn(1, 1, 1)), (randn(2, 3, 3), randn(2, 3, 4)), opposed]
    compare("bmm", torch.bmm, randn(2, 5, 4), randn(2, 4, 3), also=others, dtypes=[torch.float32])
