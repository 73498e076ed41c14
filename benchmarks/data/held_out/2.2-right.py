"""Made-up right answers to 2.2, written from the docstrings alone, and model-labelled."""

import itertools

import numpy as np
import torch

from grader import alternative


@alternative("linspace")
def linspace_python_list(start, end, steps):
    gaps = max(steps - 1, 1)
    values = [start + (end - start) * i / gaps for i in range(steps)]
    return torch.tensor(values, dtype=torch.float32)


@alternative("linspace")
def linspace_blend(start, end, steps):
    t = torch.arange(steps, dtype=torch.float64) / max(steps - 1, 1)
    return ((1 - t) * start + t * end).float()


@alternative("eye")
def eye_triangles(rows, columns):
    return torch.ones(rows, columns).tril().triu()


@alternative("eye")
def eye_filled_diagonal(rows, columns):
    result = torch.zeros(rows, columns)
    result.diagonal().fill_(1)
    return result


@alternative("eye")
def eye_sliced_diag(rows, columns):
    return torch.diag(torch.ones(max(rows, columns)))[:rows, :columns].clone()


@alternative("addcdiv")
def addcdiv_alpha(x, numerator, denominator, value):
    return torch.add(x, torch.div(numerator, denominator), alpha=value)


@alternative("addcdiv")
def addcdiv_addcmul(x, numerator, denominator, value):
    return torch.addcmul(x, numerator, denominator.reciprocal(), value=value)


@alternative("channels_last")
def channels_last_movedim(images):
    return images.movedim(1, -1)


@alternative("channels_last")
def channels_last_einsum(images):
    return torch.einsum("nchw->nhwc", images)


@alternative("channels_last")
def channels_last_two_swaps(images):
    return images.transpose(1, 2).transpose(2, 3)


@alternative("flatten_rows")
def flatten_rows_row_by_row(x):
    return torch.stack([row.reshape(-1) for row in x])


@alternative("flatten_rows")
def flatten_rows_layer(x):
    return torch.nn.Flatten()(x)


@alternative("broadcast_pair")
def broadcast_pair_numpy_shapes(a, b):
    shape = np.broadcast_shapes(tuple(a.shape), tuple(b.shape))
    return a.broadcast_to(shape), b.broadcast_to(shape)


@alternative("broadcast_pair")
def broadcast_pair_zip_longest(a, b):
    shape = []
    for p, q in itertools.zip_longest(a.shape[::-1], b.shape[::-1], fillvalue=1):
        if p != q and 1 not in (p, q):
            raise ValueError(f"{a.shape} and {b.shape} do not fit")
        shape.insert(0, max(p, q))
    return a.expand(shape), b.expand(shape)


@alternative("stack")
def stack_moved(tensors, dim):
    return torch.concatenate([t[None] for t in tensors]).movedim(0, dim)


@alternative("stack")
def stack_preallocated(tensors, dim):
    shape = list(tensors[0].shape)
    dim %= len(shape) + 1
    shape.insert(dim, len(tensors))
    result = tensors[0].new_empty(shape)
    for i, tensor in enumerate(tensors):
        result.select(dim, i).copy_(tensor)
    return result


@alternative("masked_select")
def masked_select_nonzero(x, mask):
    x, mask = torch.broadcast_tensors(x, mask)
    return x.reshape(-1).index_select(0, mask.reshape(-1).nonzero()[:, 0])


@alternative("masked_select")
def masked_select_boolean_index(x, mask):
    shape = torch.broadcast_shapes(x.shape, mask.shape)
    return x.expand(shape).flatten()[mask.expand(shape).flatten()]


@alternative("clamp_")
def clamp_masked_fill(x, low, high):
    return x.masked_fill_(x < low, low).masked_fill_(x > high, high)


@alternative("clamp_")
def clamp_min_max_out(x, low, high):
    torch.maximum(x, x.new_tensor(low), out=x)
    torch.minimum(x, x.new_tensor(high), out=x)
    return x


@alternative("gather")
def gather_element_loop(x, dim, index):
    picked = []
    for place in itertools.product(*map(range, index.shape)):
        source = list(place)
        source[dim] = int(index[place])
        picked.append(x[tuple(source)])
    return torch.stack(picked).reshape(index.shape)


@alternative("gather")
def gather_flat_take(x, dim, index):
    flat = torch.zeros_like(index)
    for axis, size in enumerate(x.shape):
        steps = torch.arange(index.shape[axis], device=x.device)
        steps = steps.view([-1] + [1] * (x.ndim - axis - 1))
        flat = flat * size + (index if axis == dim % x.ndim else steps)
    return torch.take(x, flat)


@alternative("scatter")
def scatter_index_put(x, dim, index, src):
    axes = [torch.arange(n, device=x.device) for n in index.shape]
    grid = list(torch.meshgrid(*axes, indexing="ij"))
    values = src[tuple(grid)]
    grid[dim] = index
    return x.index_put(tuple(grid), values)


@alternative("scatter")
def scatter_element_loop(x, dim, index, src):
    result = x.clone()
    for place in np.ndindex(*index.shape):
        target = list(place)
        target[dim] = index[place].item()
        result[tuple(target)] = src[place]
    return result


@alternative("standardize")
def standardize_rsqrt(x, dim):
    n = x.size(dim)
    centred = x - x.sum(dim).unsqueeze(dim) / n
    return centred * centred.pow(2).sum(dim, keepdim=True).div(n - 1).rsqrt()


@alternative("standardize")
def standardize_welford(x, dim):
    mean, squares = 0.0, 0.0
    for n, part in enumerate(x.double().split(1, dim), start=1):
        delta = part - mean
        mean = mean + delta / n
        squares = squares + delta * (part - mean)
    return ((x.double() - mean) / (squares / (n - 1)).sqrt()).to(x.dtype)


@alternative("topk")
def topk_flipped(x, k, dim):
    indices = x.argsort(dim=dim).flip(dim).narrow(dim, 0, k)
    return x.take_along_dim(indices, dim), indices


@alternative("topk")
def topk_kthvalue(x, k, dim):
    pairs = [x.kthvalue(x.shape[dim] - i, dim, keepdim=True) for i in range(k)]
    return torch.cat([p[0] for p in pairs], dim), torch.cat([p[1] for p in pairs], dim)


@alternative("bmm")
def bmm_rank_one_sum(a, b):
    return sum(a[:, :, p, None] * b[:, None, p] for p in range(a.shape[2]))


@alternative("bmm")
def bmm_per_matrix(a, b):
    return torch.stack([(p[:, None] * q.T[None]).sum(-1) for p, q in zip(a, b)])
