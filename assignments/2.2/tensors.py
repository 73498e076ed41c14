"""Assignment 2.2: tensor operations. README.md explains each idea.

Unless a docstring says otherwise, a result has the dtype and device of its input, the inputs keep
their values, and dim may be negative. Inputs hold finite floats or integers, need not be
contiguous, and have no axis of length 0.

A forbidden function is forbidden by every road: as a method, in place, as a layer, or in NumPy.
"""

import torch
from torch import Tensor


def linspace(start: float, end: float, steps: int) -> Tensor:
    """Return `steps` evenly spaced values from start to end, both included.

    The result is a new float32 tensor of shape (steps,) on the CPU, even if start and end are ints.
    end may be below start, or equal. steps is at least 1, and a single step gives [start].

    Forbidden: linspace.
    """
    raise NotImplementedError


def eye(rows: int, columns: int) -> Tensor:
    """Return a (rows, columns) matrix with ones on the main diagonal and zeros elsewhere.

    It need not be square. The result is a new float32 tensor on the CPU.

    Forbidden: eye and identity.
    """
    raise NotImplementedError


def addcdiv(x: Tensor, numerator: Tensor, denominator: Tensor, value: float) -> Tensor:
    """Return x plus value times numerator over denominator, element by element.

    The three tensors have one float dtype and one device, which the result has too. They broadcast
    against each other, so the result may be larger than x. The denominator is never 0, but value
    may be. No input changes.

    Forbidden: addcdiv.
    """
    raise NotImplementedError


def channels_last(images: Tensor) -> Tensor:
    """Turn images of shape (N, C, H, W) into shape (N, H, W, C).

        result[n, h, w, c] == images[n, c, h, w]

    The result is a view: it shares the memory of images. It has their dtype and device.
    """
    raise NotImplementedError


def flatten_rows(x: Tensor) -> Tensor:
    """Merge all axes but the first: shape (n, a, b, ...) becomes (n, a * b * ...).

    Row i lists the elements of x[i] in reading order, the last axis changing fastest.
    x has two or more axes and need not be contiguous. The result has its dtype and device.
    """
    raise NotImplementedError


def broadcast_pair(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Return a and b, both stretched to the shape that broadcasting gives them.

    Shapes (3, 1) and (4,) give two tensors of shape (3, 4). An input may have no axes at all.
    Each result is a view of its input, with its dtype and device: nothing is copied.
    Raise ValueError if the shapes do not fit.

    Forbidden: broadcast_tensors and NumPy's broadcast_arrays.
    """
    raise NotImplementedError


def stack(tensors: list[Tensor], dim: int) -> Tensor:
    """Join one or more tensors of one shape along a new axis, which is axis dim of the result.

    Three tensors of shape (2, 4) give (3, 2, 4) for dim 0, (2, 3, 4) for dim 1, and (2, 4, 3) for
    dim 2 or -1. The tensors may have no axes at all. The result has their dtype and device.

    Advice: unsqueeze and cat are enough.
    Forbidden: stack, hstack, vstack, dstack, column_stack and row_stack.
    """
    raise NotImplementedError


def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    """Return the elements of x where the boolean mask is True, in reading order.

    x and mask are first broadcast against each other, so either may be the smaller, or have no
    axes. The result has one axis, which is empty if nothing is selected, and the dtype and device
    of x.

    Forbidden: masked_select.
    """
    raise NotImplementedError


def clamp_(x: Tensor, low: float, high: float) -> Tensor:
    """In place, raise the elements of x below low to low, and lower those above high to high.

    Return x itself, not a copy. x has any shape, and keeps its memory, dtype and device.
    low is at most high, and both are ints if x holds integers.

    Forbidden: clamp, clip, clamp_min, clamp_max and hardtanh.
    """
    raise NotImplementedError


def gather(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """Pick one element of x for each element of index, along axis dim. With three axes:

        result[i, j, k] = x[index[i, j, k], j, k]    for dim 0
        result[i, j, k] = x[i, index[i, j, k], k]    for dim 1
        result[i, j, k] = x[i, j, index[i, j, k]]    for dim 2 or -1

    x has one or more axes and need not be contiguous. index is int64, has as many axes as x, and
    holds no negative numbers. Along dim it may have any length; along the other axes it may be
    smaller than x, and it is not broadcast.

    The result has the shape of index, and the dtype and device of x. If x is tracked, gradients
    flow back to it. Neither input changes.

    Forbidden: gather, take_along_dim and NumPy's take_along_axis.
    """
    raise NotImplementedError


def scatter(x: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Return a copy of x with elements of src written into it. For each place (i, j) of index:

        result[index[i, j], j] = src[i, j]    for dim 0
        result[i, index[i, j]] = src[i, j]    for dim 1 or -1

    and likewise for any other number of axes, which is the same for all three tensors. index is
    int64, holds no negative numbers, and names no target twice. It may be smaller than x, and
    smaller than src, along any axis; the rest of src is not used.

    The result has the shape, dtype and device of x. No input changes.

    Forbidden: scatter, scatter_add, scatter_reduce and NumPy's put_along_axis.
    """
    raise NotImplementedError


def standardize(x: Tensor, dim: int) -> Tensor:
    """Subtract the mean along dim, and divide by the unbiased standard deviation along dim.

    With n elements along dim, that deviation is sqrt(sum((x - mean) ** 2) / (n - 1)).
    x is a float tensor with any number of axes; n is at least 2, and the deviation is never 0.
    The result has the shape, dtype and device of x, which does not change.

    Advice: sums are enough.
    Forbidden: every ready-made mean, variance or normalization, such as mean, std, var and
    layer_norm.
    """
    raise NotImplementedError


def topk(x: Tensor, k: int, dim: int) -> tuple[Tensor, Tensor]:
    """Return (values, indices): the k largest elements along dim, largest first, and their places.

    Both have the shape of x, except for a length of k along dim, and are on its device. values has
    the dtype of x, and indices is int64. k is from 1 to the length along dim. There are no ties.

    Forbidden: topk. You may use sort.
    """
    raise NotImplementedError


def bmm(a: Tensor, b: Tensor) -> Tensor:
    """Multiply two batches of matrices: (batch, n, k) and (batch, k, m) give (batch, n, m).

        result[t, i, j] = the sum over p of a[t, i, p] * b[t, p, j]

    a and b have one float dtype and one device, which the result has too.

    Advice: broadcasting and a sum are enough.
    Forbidden: the @ operator and every ready-made product of vectors or matrices, such as bmm,
    baddbmm, matmul, mm, addmm, mv, dot, inner, einsum, tensordot and linear.
    """
    raise NotImplementedError
