"""The public tests of 2.2. `compare` also tries awkward variations of its first example."""

import math
from functools import partial
from operator import itemgetter

import pytest
import torch
from probes import check_refuses, check_result_is_new
from torch import float32, float64, int64

from grader import assert_matches, diagnose, matches

DTYPES = [float64, int64]
NEGATIVE_DIM = "A positive dim works, but not the negative one for the same axis: -1 is the last."
FITTING = "counted from the last axis, two sizes must be equal or one of them 1"
NO_AXES = "It works on tensors that have axes, and fails on one that has none."
FLOAT32 = (
    "The result is float32 although x is not: torch.zeros, torch.empty and torch.tensor make "
    "float32 unless told otherwise, so give them the dtype and device of x."
)


def numbers(shape, device, dtype=float32):
    """Small whole numbers, easy to read: shuffled, all different, some negative and none zero."""
    values = [-n if n % 3 == 2 else n for n in (torch.randperm(math.prod(shape)) + 1).tolist()]
    return torch.tensor(values, dtype=dtype, device=device).view(shape)


def strided(x):
    """The same values, stored with the last two axes swapped, so not contiguous."""
    return x.mT.contiguous().mT


def same_memory(a, b):
    return torch.is_tensor(a) and a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr()


@pytest.mark.exercise("linspace", weight=2)
def test_linspace(compare, probe):
    """Spaces the values evenly from start to end, upward or downward, in a new tensor."""
    mistakes = {
        "The values stop one gap short of end: n values have only n - 1 gaps between them.": (
            lambda start, end, steps: torch.linspace(start, end, steps + 1)[:-1]
        ),
        "The last value is missing: unlike arange, linspace includes its end.": (
            lambda start, end, steps: torch.linspace(start, end, steps)[:-1]
        ),
        "The values rise although end is below start: the gap has to keep its sign.": (
            lambda start, end, steps: start + torch.linspace(0, abs(end - start), steps)
        ),
    }
    others = [(2, 8, 4), (3.0, -1.5, 2), (-1, 0, 4), (0.1, 0.7, 7), (0.0, 1e-7, 3)]
    compare("linspace", torch.linspace, 0.0, 1.0, 5, also=others, mistakes=mistakes)
    check_result_is_new(probe, "linspace", (1, 3, 3), torch.tensor([1.0, 2, 3]))


@pytest.mark.exercise("linspace")
def test_linspace_without_a_gap(compare):
    """Gives just the start for a single step, and repeats it when end equals start."""
    no_gap = "There is no gap here, so this divides by zero: treat that case apart."
    diagnose(no_gap, raises="ZeroDivisionError")
    diagnose(no_gap, lambda out: not out.isfinite().all())
    compare("linspace", torch.linspace, 2, 7, 1, also=[(1.5, 1.5, 3)])


@pytest.mark.exercise("eye")
def test_eye(compare, probe):
    """Has ones on the diagonal, whether square, wide or tall, in a new tensor."""
    diagnose(
        "The result holds booleans: convert the comparison to float32.",
        lambda out: out.dtype == torch.bool,
    )
    off = "An index runs off the matrix: the diagonal is only as long as the shorter side."
    square = "The result is square: its height is rows and its width is columns."
    sides = min, max, itemgetter(0), itemgetter(1)
    squares = [lambda *sizes, side=side: torch.eye(side(sizes)) for side in sides]
    mistakes = {off: ["out of bounds", "index out of range"], square: squares}
    compare("eye", torch.eye, 3, 3, also=[(1, 1), (2, 4), (5, 2)], mistakes=mistakes)
    check_result_is_new(probe, "eye", (2, 3), torch.eye(2, 3))


def addcdiv(x, numerator, denominator, value):
    return torch.addcdiv(x, numerator, denominator, value=value)


@pytest.mark.exercise("addcdiv")
def test_addcdiv(compare, device):
    """Adds the scaled quotient, broadcasting all three tensors."""
    mistakes = {
        "An in-place operation cannot grow its tensor to the broadcast shape: use +, "
        "not +=.": "doesn't match the broadcast shape",
        "The quotient was added as it is: multiply it by value first.": (
            lambda x, above, below, value: torch.addcdiv(x, above, below)
        ),
        "x was divided too: only the numerator is over the denominator.": (
            lambda x, above, below, value: (x + value * above) / below
        ),
    }
    x, above, below = numbers((3, 2, 3), device)
    wide = [numbers(shape, device, float64) for shape in ((3,), (2, 1), (2, 1, 1))]
    others = [(*wide, -2.0), (x, above * 0, below, 3), (x, above / 1e9, below / 1e9, 1.0)]
    compare("addcdiv", addcdiv, x[0], above, below + 0.5, 0.5, also=others, mistakes=mistakes)


def channels_last(images):
    return torch.stack(images.unbind(1), dim=-1)


@pytest.mark.exercise("channels_last")
def test_channels_last(compare, probe, device):
    """Moves the channel axis to the end, in a view."""
    mistakes = {
        "The shape is right, but the elements kept their old order: reshape and view cannot "
        "move an axis.": lambda images: images.reshape(channels_last(images).shape),
        "Height and width have changed places: only the channel axis should move.": (
            lambda images: channels_last(images).transpose(1, 2)
        ),
    }
    images = numbers((1, 2, 3, 4), device)
    compare("channels_last", channels_last, images, dtypes=DTYPES, mistakes=mistakes)
    check_channels_last_is_a_view(probe, strided(images))
    check_channels_last_is_a_view(probe, images)


def check_channels_last_is_a_view(probe, images):
    def convert(module, images):
        result = module.channels_last(images)
        return result, same_memory(result, images)

    result, shared = probe(convert, images)
    assert_matches(result, channels_last(images))
    assert shared, "The result is a copy: return a view, without contiguous or clone."


def flatten_rows(x):
    return torch.stack([row.ravel() for row in x])


@pytest.mark.exercise("flatten_rows")
def test_flatten_rows(compare, device):
    """Keeps the first axis and merges the others, contiguous or not."""
    mistakes = {
        "view cannot merge axes with these strides: use reshape, which copies when "
        "it must.": "view size is not compatible",
        "The first axis was merged too: keep it, so that each x[i] becomes one row.": torch.ravel,
        "The last axis was kept and the others merged: it is the first axis that stays.": (
            lambda x: x.flatten(0, -2)
        ),
    }
    x = numbers((2, 3, 4), device)
    others = [[numbers((3, 2), device)], [numbers((1, 2, 4, 3), device)]]
    compare("flatten_rows", flatten_rows, x, also=others, dtypes=DTYPES, mistakes=mistakes)


def stretch(module, a, b):
    first, second = module.broadcast_pair(a, b)
    return {"pair": (first, second), "views": same_memory(first, a) and same_memory(second, b)}


def check_broadcast_pair(compare, shapes, device):
    def expected(a, b):
        return {"pair": torch.broadcast_tensors(a, b), "views": True}

    copied = "The values are right, but they were copied: expand stretches without copying."
    mistakes = {
        "These shapes do fit: line them up from the last axis, count a missing axis as 1, and let"
        " a size of 1 on either side stretch.": "ValueError",
        copied: lambda a, b: expected(a, b) | {"views": False},
    }
    first, *others = [(numbers(a, device), numbers(b, device, int64)) for a, b in shapes]
    compare(stretch, expected, *first, also=others, without=["scales"], mistakes=mistakes)


@pytest.mark.exercise("broadcast_pair", weight=3)
def test_broadcast_pair(compare, device):
    """Stretches both tensors to their common shape, without copying."""
    shapes = [((2, 1, 3), (4, 1)), ((3, 1), (1, 3)), ((3,), (2, 3)), ((), (3,)), ((1, 2), (2,))]
    check_broadcast_pair(compare, shapes, device)


@pytest.mark.exercise("broadcast_pair")
def test_broadcast_pair_refuses(student, device):
    """Raises ValueError for shapes that do not fit."""
    shapes = [((2,), (4,)), ((2, 3), (2,)), ((2, 3), (3, 2))]
    check_refuses(student.broadcast_pair, shapes, device, FITTING)


@pytest.mark.exercise("stack")
def test_stack(compare, device):
    """Joins the tensors along a new axis at dim."""
    mistakes = {
        "The tensors were joined along an axis that they already had: unsqueeze each one first.": (
            torch.cat
        ),
        "The new axis comes first, but it belongs at dim.": lambda parts, dim: torch.stack(parts),
        "The new axis is one place too early: a negative dim counts from the end of the result, "
        "which has one axis more than the inputs.": (
            lambda parts, dim: torch.stack(parts, dim - (dim < 0))
        ),
    }
    rows, tables = list(numbers((2, 3), device)), list(numbers((3, 2, 4), device))
    others = {
        "It works along axis 1, and fails along axis 0.": (rows, 0),
        "It works on several tensors, and fails on a single one.": (tables[:1], 2),
        NEGATIVE_DIM: (tables, -2),
        NO_AXES: (list(rows[0]), 0),
    }
    compare("stack", torch.stack, tables, 1, also=others, dtypes=DTYPES, mistakes=mistakes)


def every_other(shape, device):
    """A shuffled mask in which half of the elements are True."""
    return numbers(shape, device, int64) % 2 == 1


SELECTING = {
    "The other elements were set to zero: leave them out, by indexing with the mask.": [
        torch.mul,
        lambda x, mask: (x * mask).flatten(),
    ],
    "These are the elements where the mask is False: keep those where it is True.": (
        lambda x, mask: torch.masked_select(x, ~mask)
    ),
    FLOAT32: lambda *args: torch.masked_select(*args).float(),
}


@pytest.mark.exercise("masked_select")
def test_masked_select(compare, device):
    """Keeps the elements where the mask is True, be they none or all."""
    x, mask = numbers((2, 3), device), every_other((2, 3), device)
    others = [(x.double() // 3, mask | True), (x.long() + 10**9, mask), (x.long(), mask & False)]
    compare("masked_select", torch.masked_select, x, mask, also=others, mistakes=SELECTING)


@pytest.mark.exercise("masked_select", weight=2)
def test_masked_select_broadcasts(compare, device):
    """Broadcasts x and the mask against each other."""
    x, mask = numbers((2, 3), device), every_other((2, 3), device)
    advice = "Equal shapes work, but {} is not stretched to fit: broadcast both, then index."
    others = {
        advice.format("the mask"): (x, mask[0]),
        advice.format("x"): (x[0], mask),
        advice.format("each of the two"): (x[:, :1], every_other((1, 4), device)),
        NO_AXES: (x[0, 0], mask),
    }
    options = {"also": others, "vary": False, "mistakes": SELECTING}
    compare("masked_select", torch.masked_select, x, mask, **options)


def clamp_in_place(module, x, low, high):
    view = x.detach()
    result = module.clamp_(x, low, high)
    return {"x afterwards": x, "result": result, "result is x": result is x, "a view of x": view}


@pytest.mark.exercise("clamp_")
def test_clamp(compare, device):
    """Limits x to the range in place, and returns x itself."""
    right = partial(clamp_in_place, torch)
    mistakes = {
        "The result is right, but x is as it was: write into x, for assigning to its name only "
        "rebinds the name.": (
            lambda x, *limits: (
                right(x.clone(), *limits)
                | {"x afterwards": x, "result is x": False, "a view of x": x}
            )
        ),
        "x was given new memory, so its views keep the old values: write into x, and do not "
        "assign to x.data.": lambda x, *limits: right(x.clone(), *limits) | {"a view of x": x},
        "x is clamped, but it is not what comes back: end by returning x itself.": [
            lambda *args: right(*args) | {"result is x": False},
            lambda *args: right(*args) | {"result is x": False, "result": None},
        ],
        "Only one of the two bounds was applied.": [
            lambda x, low, high: right(x, low, None),
            lambda x, low, high: right(x, None, high),
        ],
    }
    x = numbers((2, 3), device)
    others = [(x.long(), 0, 4), (x, -3.0, 0.0), (x, 3.0, 3.0)]
    compare(clamp_in_place, right, x, -1.5, 2.5, also=others, mistakes=mistakes)
    rounded = "A bound was rounded to float32, as torch.tensor does: give it the dtype of x."
    mistakes[rounded] = lambda x, *limits: right(x, *torch.tensor(limits).tolist())
    options = {"vary": False, "rtol": 1e-12, "mistakes": mistakes}
    compare(clamp_in_place, right, x.max().double(), 0.1, 0.7, **options)


def gather_inputs(shape, dim, index_shape, device, dtype=float32):
    """x, dim and an index that spreads evenly over the axis, in random order."""
    index = torch.randperm(math.prod(index_shape), device=device).view(index_shape)
    return numbers(shape, device, dtype), dim, (-1 - index) % shape[dim]


GATHERING = {
    "Each entry of index picked a whole slice of x: it should pick one element, whose other "
    "coordinates are those of the entry itself.": [
        lambda x, dim, index: x[(slice(None),) * (dim % x.ndim) + (index,)],
        lambda x, dim, index: x[index],
        lambda x, dim, index: x.index_select(dim, index.flatten()),
    ],
    FLOAT32: lambda *args: torch.gather(*args).float(),
    "The index was broadcast to the size of x: the result has the shape of index, so build the "
    "coordinates from that shape.": lambda x, dim, index: x.take_along_dim(index, dim % x.ndim),
}


@pytest.mark.exercise("gather", weight=3)
def test_gather_matrix(compare, device):
    """Picks along either axis of a matrix, contiguous or not, and keeps the dtype."""
    x, dim, index = gather_inputs((2, 3), 1, (2, 4), device)
    others = {
        "It works along axis 1, and fails along axis 0.": gather_inputs((2, 3), 0, (4, 3), device),
        "The same values work when x is contiguous: view refuses this x, and its strides do not "
        "describe the copy that flatten makes.": (strided(x), dim, index),
    }
    compare("gather", torch.gather, x, dim, index, also=others, dtypes=DTYPES, mistakes=GATHERING)


@pytest.mark.exercise("gather", weight=3)
def test_gather_any_shape(compare, device):
    """Accepts a negative dim, any number of axes, and an index that is smaller than x."""
    x, dim, index = gather_inputs((3, 4), 1, (3, 2), device)
    rank = "A matrix works, but not this number of axes, {}: build one coordinate for each axis."
    smaller = (
        "An index as tall as x works, but this one of {} is refused or misread. It uses only the "
        "first rows of x, so build the coordinates from the shape of index."
    )
    others = {
        rank.format(1): gather_inputs((4,), 0, (3,), device),
        rank.format(3): gather_inputs((2, 3, 4), 0, (3, 3, 4), device),
        NEGATIVE_DIM: (x, -1, index),
        smaller.format("one row"): (x, dim, index[:1]),
        smaller.format("two rows"): (x, dim, index[:2]),
    }
    compare("gather", torch.gather, x, dim, index, also=others, vary=False, mistakes=GATHERING)


@pytest.mark.exercise("gather")
def test_gather_gradient(compare, device):
    """Lets gradients flow back to x, adding up where an element is picked twice."""
    diagnose(
        "The values are right, but no gradient reaches x: item, tolist, detach and torch.tensor "
        "cut the graph, so build the result by indexing x.",
        lambda out: not out["result"].requires_grad,
    )
    x, dim, index = gather_inputs((2, 3), 1, (2, 4), device)
    compare("gather", torch.gather, x, dim, index, grad=True, vary=False, mistakes=GATHERING)


def scatter_inputs(shape, dim, index_shape, src_shape, device, dtype=float32):
    """x, dim, an index that names no target twice, and a src that shares no value with x."""
    shuffled = torch.rand(shape, device=device).argsort(dim)
    index = shuffled[tuple(slice(size) for size in index_shape)].contiguous()
    return numbers(shape, device, dtype), dim, index, numbers(src_shape, device, dtype) * 100


SCATTERING = {
    "The places that index does not name are zero: they keep the values of x, so start from a "
    "clone of it.": lambda x, *rest: torch.zeros_like(x).scatter(*rest),
    "The elements of src were added to those of x: they should replace them.": torch.scatter_add,
}


@pytest.mark.exercise("scatter")
def test_scatter(compare, device):
    """Writes src into a copy of x, at the places that index names."""
    inputs = scatter_inputs((3, 4), 0, (2, 4), (2, 4), device)
    compare("scatter", torch.scatter, *inputs, dtypes=DTYPES, mistakes=SCATTERING)


@pytest.mark.exercise("scatter")
def test_scatter_any_shape(compare, device):
    """Accepts a negative dim, any number of axes, and a src that is larger than index."""
    x, dim, index, src = scatter_inputs((2, 4), 1, (2, 2), (3, 5), device)
    corner = src[:2, :2].clone()
    rank = "A matrix works, but not this number of axes, {}."
    others = {
        NEGATIVE_DIM: (x, -1, index, corner),
        "A src shaped like index works, but not a larger one: read it at the places of index.": (
            (x, dim, index, src)
        ),
        rank.format(1): scatter_inputs((4,), 0, (2,), (2,), device),
        rank.format(3): scatter_inputs((2, 4, 3), 1, (1, 3, 2), (1, 3, 2), device),
    }
    options = {"also": others, "vary": False, "mistakes": SCATTERING}
    compare("scatter", torch.scatter, x, dim, index, corner, **options)


def standardize(x, dim, spread=torch.std):
    return (x - x.mean(dim, keepdim=True)) / spread(x, dim, keepdim=True)


@pytest.mark.exercise("standardize")
def test_standardize(compare, device):
    """Gives mean 0 and unbiased deviation 1 along dim."""
    mistakes = {
        "Two shapes do not line up. A sum drops its axis unless it is "
        "given keepdim=True.": "must match the size of tensor",
        "The squares were divided by n: the unbiased deviation divides by n - 1.": (
            partial(standardize, spread=partial(torch.std, correction=0))
        ),
        "This divides by the variance: the deviation is its square root.": (
            partial(standardize, spread=torch.var)
        ),
        "One mean and one deviation were taken over all of x: sum along dim only.": (
            lambda x, dim: (x - x.mean()) / x.std()
        ),
    }
    x, repeats = numbers((2, 3), device), torch.tensor([0.0, 2, 2, -4], device=device)
    others = [
        (repeats, 0),
        (x / 1e6, 1),
        (x.double() / 7 + 1000, 0),
        (numbers((2, 1, 4), device), -1),
    ]
    compare("standardize", standardize, x, 1, also=others, mistakes=mistakes)


@pytest.mark.exercise("topk")
def test_topk(compare, device):
    """Gives the k largest along dim and their places, largest first."""
    mistakes = {
        "These are the right elements in rising order: the largest comes first.": (
            lambda x, k, dim: [part.flip(dim) for part in x.topk(k, dim)]
        ),
        "These are the smallest elements: sort rises unless it is given descending=True.": (
            partial(torch.topk, largest=False)
        ),
        "The sorted tensor was not cut along dim: [:k] always cuts axis 0, so use narrow.": (
            lambda x, k, dim: [part[:k] for part in x.sort(dim, descending=True)]
        ),
        "Only the values came back: return the pair (values, indices).": (
            lambda *args: torch.topk(*args).values
        ),
    }
    shapes = [((5,), 3, 0), ((3, 2), 3, 0), ((2, 3, 4), 1, -1)]
    others = [(numbers(shape, device), k, dim) for shape, k, dim in shapes]
    x = numbers((3, 4), device)
    compare("topk", torch.topk, x, 2, 1, also=others, dtypes=DTYPES, mistakes=mistakes)


@pytest.mark.exercise("bmm")
def test_bmm(compare, device):
    """Multiplies each pair of matrices in the batch."""
    mistakes = {
        "This is the element-wise product: each element of the result sums k products.": torch.mul,
        "The right products were summed along the wrong axis: sum along the one of length k, which "
        "a and b share.": [partial(torch.einsum, f"tip,tpj->{kept}") for kept in ("tip", "tpj")],
        "Rows of a were paired with rows of b: they belong with the columns of b.": (
            lambda a, b: torch.bmm(a, b.mT)
        ),
    }
    square = numbers((2, 1, 3, 3), device)
    compare("bmm", torch.bmm, *square, vary=False, mistakes=mistakes)
    a, b = numbers((2, 4, 3), device), numbers((2, 3, 5), device)
    compare("bmm", torch.bmm, a, b, dtypes=[float64], mistakes=mistakes)
