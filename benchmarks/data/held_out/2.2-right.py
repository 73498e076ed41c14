"""Made-up right answers to 2.2, written from its stub and handout, and model-labelled."""

import itertools
import math

import numpy as np
import torch

from grader import alternative


@alternative("linspace")
def by_mixing(start, end, steps):
    share = torch.arange(steps, dtype=torch.float32) / max(steps - 1, 1)
    return (1 - share) * start + share * end


@alternative("linspace")
def by_running_sum(start, end, steps):
    values = [float(start)]
    while len(values) < steps:
        values.append(values[-1] + (end - start) / (steps - 1))
    return torch.Tensor(values)


@alternative("eye")
def by_triangles(rows, columns):
    return torch.ones(rows, columns).tril().triu()


@alternative("eye")
def corner_of_diag(rows, columns):
    return torch.diag(torch.ones(max(rows, columns)))[:rows, :columns]


@alternative("addcdiv")
def by_reciprocal(x, numerator, denominator, value):
    return torch.addcmul(x, numerator, denominator.reciprocal(), value=value)


@alternative("addcdiv")
def by_alpha(x, numerator, denominator, value):
    return x.add(numerator.div(denominator), alpha=value)


@alternative("channels_last")
def by_strides(images):
    order = (0, 2, 3, 1)
    return images.as_strided([images.size(i) for i in order], [images.stride(i) for i in order])


@alternative("channels_last")
def by_einsum(images):
    return torch.einsum("nchw->nhwc", images)


@alternative("flatten_rows")
def row_by_row(x):
    return torch.stack([row.ravel() for row in x])


@alternative("flatten_rows")
def by_product(x):
    return x.contiguous().view(-1, math.prod(x.shape[1:]))


@alternative("broadcast_pair")
def by_numpy_shapes(a, b):
    shape = np.broadcast_shapes(tuple(a.shape), tuple(b.shape))
    return a.broadcast_to(shape), b.broadcast_to(shape)


@alternative("broadcast_pair")
def by_trying(a, b):
    pairs = itertools.zip_longest(reversed(a.shape), reversed(b.shape), fillvalue=1)
    shape = [max(pair) for pair in pairs][::-1]
    try:
        return a.expand(shape), b.expand(shape)
    except RuntimeError as error:
        raise ValueError("The shapes do not fit.") from error


@alternative("stack")
def fills_slices(tensors, dim):
    shape = list(tensors[0].shape)
    dim %= len(shape) + 1
    result = tensors[0].new_empty(shape[:dim] + [len(tensors)] + shape[dim:])
    for i, tensor in enumerate(tensors):
        result.select(dim, i).copy_(tensor)
    return result


@alternative("stack")
def flat_then_moved(tensors, dim):
    flat = torch.concatenate([t.reshape(-1) for t in tensors])
    return flat.reshape(len(tensors), *tensors[0].shape).movedim(0, dim)


@alternative("masked_select")
def by_take(x, mask):
    shape = torch.broadcast_shapes(x.shape, mask.shape)
    (places,) = torch.where(mask.expand(shape).reshape(-1))
    return x.expand(shape).take(places)


@alternative("masked_select")
def by_python_list(x, mask):
    x, mask = torch.broadcast_tensors(x, mask)
    kept = itertools.compress(x.flatten().tolist(), mask.flatten().tolist())
    return x.new_tensor(list(kept))


@alternative("clamp_")
def by_masked_fill(x, low, high):
    return x.masked_fill_(x.gt(high), high).masked_fill_(x.lt(low), low)


@alternative("clamp_")
def by_out(x, low, high):
    torch.maximum(x, x.new_tensor(low), out=x)
    torch.minimum(x, x.new_tensor(high), out=x)
    return x


@alternative("gather")
def by_numpy_indices(x, dim, index):
    grid = [torch.from_numpy(g).to(x.device) for g in np.indices(tuple(index.shape))]
    grid[dim] = index
    return x[tuple(grid)]


@alternative("gather")
def by_recursion(x, dim, index):
    if x.ndim == 1:
        return x[index]
    dim %= x.ndim
    axis = 1 if dim == 0 else 0
    parts = [
        by_recursion(x.select(axis, i), max(dim - 1, 0), index.select(axis, i))
        for i in range(index.shape[axis])
    ]
    return torch.stack(parts, axis)


@alternative("scatter")
def by_index_put(x, dim, index, src):
    places = torch.ones_like(index).nonzero(as_tuple=True)
    targets = list(places)
    targets[dim] = index[places]
    return x.index_put(tuple(targets), src[places])


@alternative("scatter")
def by_ndindex(x, dim, index, src):
    result = x.detach().clone()
    for place in np.ndindex(*index.shape):
        target = list(place)
        target[dim] = index[place]
        result[tuple(target)] = src[place]
    return result


@alternative("standardize")
def by_length(x, dim):
    n = x.shape[dim]
    centred = x - (x / n).sum(dim).unsqueeze(dim)
    return centred / torch.linalg.vector_norm(centred, dim=dim, keepdim=True) * math.sqrt(n - 1)


@alternative("standardize")
def by_welford(x, dim):
    mean = squares = torch.zeros_like(x.select(dim, 0))
    for count, row in enumerate(x.unbind(dim), 1):
        step = row - mean
        mean = mean + step / count
        squares = squares + step * (row - mean)
    return (x - mean.unsqueeze(dim)) / (squares / (count - 1)).sqrt().unsqueeze(dim)


@alternative("topk")
def by_flipping(x, k, dim):
    indices = x.argsort(dim).flip(dim).split(k, dim)[0]
    return x.gather(dim, indices), indices


@alternative("topk")
def by_kthvalue(x, k, dim):
    found = [x.kthvalue(x.size(dim) - i, dim, keepdim=True) for i in range(k)]
    return tuple(torch.cat(parts, dim) for parts in zip(*found))


@alternative("bmm")
def by_outer_sums(a, b):
    return sum(
        column[:, :, None] * row[:, None, :] for column, row in zip(a.unbind(2), b.unbind(1))
    )


@alternative("bmm")
def by_three_loops(a, b):
    result = a.new_zeros(len(a), a.size(1), b.size(2))
    for t, i, j in itertools.product(*map(range, result.shape)):
        result[t, i, j] = (a[t, i] * b[t, :, j]).sum()
    return result
