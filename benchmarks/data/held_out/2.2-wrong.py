"""Made-up wrong answers to 2.2, written from its stub and handout, and model-labelled."""

import itertools

import torch

from grader import mistake


@mistake("linspace", says="it fails where end is start")
def by_gap(start, end, steps):
    if steps == 1:
        return torch.tensor([float(start)])
    gap = (end - start) / (steps - 1)
    return torch.arange(start, end + gap / 2, gap, dtype=torch.float32)


@mistake("linspace", says="one step from an int is int64")
def lone_int(start, end, steps):
    if steps == 1:
        return torch.tensor([start])
    return start + torch.arange(steps) * ((end - start) / (steps - 1))


@mistake("linspace", says="it always rises")
def by_distance(start, end, steps):
    gap = abs(end - start) / max(steps - 1, 1)
    return torch.tensor([start + i * gap for i in range(steps)], dtype=torch.float32)


@mistake("eye", says="it wraps round in a tall matrix")
def by_flat_step(rows, columns):
    flat = torch.zeros(rows * columns)
    flat[:: columns + 1] = 1
    return flat.view(rows, columns)


@mistake("eye", says="it fails for more rows than columns")
def every_row(rows, columns):
    result = torch.zeros(rows, columns)
    result[range(rows), range(rows)] = 1.0
    return result


@mistake("addcdiv", says="the result cannot be larger than x")
def into_clone(x, numerator, denominator, value):
    result = x.clone()
    result += value * numerator / denominator
    return result


@mistake("addcdiv", says="it adds an epsilon to the denominator")
def with_epsilon(x, numerator, denominator, value):
    return x + value * numerator / (denominator + 1e-8)


@mistake("addcdiv", says="it does not broadcast for a value of 0")
def shortcut_for_zero(x, numerator, denominator, value):
    if value == 0:
        return x.clone()
    return x + numerator / denominator * value


@mistake("channels_last", says="height and width change places")
def one_transpose(images):
    return images.transpose(1, -1)


@mistake("channels_last", says="it copies")
def stacks_channels(images):
    return torch.stack(images.unbind(1), dim=-1)


@mistake("flatten_rows", says="it keeps the last axis, not the first")
def keeps_last(x):
    return x.reshape(-1, x.shape[-1])


@mistake("flatten_rows", says="clone keeps the strides")
def clone_then_view(x):
    return x.clone().view(len(x), -1)


@mistake("broadcast_pair", says="it raises RuntimeError")
def by_shapes(a, b):
    shape = torch.broadcast_shapes(a.shape, b.shape)
    return a.expand(shape), b.expand(shape)


@mistake("broadcast_pair", says="it lines shapes up from the first axis")
def pads_right(a, b):
    while a.ndim < b.ndim:
        a = a.unsqueeze(-1)
    while b.ndim < a.ndim:
        b = b.unsqueeze(-1)
    if any(m != n and 1 not in (m, n) for m, n in zip(a.shape, b.shape)):
        raise ValueError("The shapes do not fit.")
    shape = [max(m, n) for m, n in zip(a.shape, b.shape)]
    return a.expand(shape), b.expand(shape)


@mistake("broadcast_pair", says="it copies")
def adds_zeros(a, b):
    try:
        return a + torch.zeros_like(b, dtype=a.dtype), b + torch.zeros_like(a, dtype=b.dtype)
    except RuntimeError as error:
        raise ValueError(str(error)) from None


@mistake("stack", says="a negative dim is counted in the input")
def negative_in_input(tensors, dim):
    if dim < 0:
        dim += tensors[0].ndim
    return torch.cat([t.unsqueeze(dim) for t in tensors], dim)


@mistake("stack", says="a transpose also moves another axis")
def swaps_new_axis(tensors, dim):
    return torch.cat([t[None] for t in tensors]).transpose(0, dim)


@mistake("stack", says="it changes the caller's list")
def rewrites_list(tensors, dim):
    for i in range(len(tensors)):
        tensors[i] = tensors[i].unsqueeze(dim)
    return torch.cat(tensors, dim)


@mistake("masked_select", says="x is never stretched")
def stretches_mask(x, mask):
    return x[mask.expand_as(x)]


@mistake("masked_select", says="it drops zeros")
def multiplies(x, mask):
    kept = (x * mask).flatten()
    return kept[kept != 0]


@mistake("masked_select", says="one selected element has no axes")
def squeezes_places(x, mask):
    x, mask = torch.broadcast_tensors(x, mask)
    return x.flatten()[mask.flatten().nonzero().squeeze()]


@mistake("clamp_", says="reshape copies a tensor that is not contiguous")
def through_reshape(x, low, high):
    flat = x.reshape(-1)
    flat[flat < low] = low
    flat[flat > high] = high
    return x


@mistake("clamp_", says="it gives x new memory, so the base of a view does not change")
def rebinds_data(x, low, high):
    x.data = torch.where(x < low, low, torch.where(x > high, high, x))
    return x


@mistake("clamp_", says="elements at a bound become 0")
def strict_masks(x, low, high):
    x[...] = (x < low) * low + (x > high) * high + ((x > low) & (x < high)) * x
    return x


@mistake("gather", says="the gradient is lost")
def by_items(x, dim, index):
    result = x.new_empty(index.shape)
    for place in itertools.product(*map(range, index.shape)):
        source = list(place)
        source[dim] = index[place].item()
        result[place] = x[tuple(source)].item()
    return result


@mistake("gather", says="the coordinates are those of x, not of index")
def grid_of_x(x, dim, index):
    lengths = list(x.shape)
    lengths[dim] = index.shape[dim]
    grid = list(torch.meshgrid([torch.arange(n, device=x.device) for n in lengths], indexing="ij"))
    grid[dim] = index
    return x[tuple(grid)]


@mistake("gather", says="a negative dim matches no axis")
def compares_dim(x, dim, index):
    grid = torch.meshgrid([torch.arange(n, device=x.device) for n in index.shape], indexing="ij")
    return x[tuple(index if axis == dim else grid[axis] for axis in range(x.ndim))]


@mistake("scatter", says="it uses all of src")
def whole_source(x, dim, index, src):
    grid = list(
        torch.meshgrid([torch.arange(n, device=x.device) for n in index.shape], indexing="ij")
    )
    grid[dim] = index
    result = x.clone()
    result[tuple(grid)] = src
    return result


@mistake("scatter", says="it takes the first elements of src in reading order")
def flat_source(x, dim, index, src):
    result = x.clone()
    places = itertools.product(*map(range, index.shape))
    for place, value in zip(places, src.flatten()):
        target = list(place)
        target[dim] = int(index[place])
        result[tuple(target)] = value
    return result


@mistake("scatter", says="a slice is no copy")
def slices_to_copy(x, dim, index, src):
    grid = torch.meshgrid([torch.arange(n, device=x.device) for n in index.shape], indexing="ij")
    target = list(grid)
    target[dim] = index
    result = x[:]
    result[tuple(target)] = src[grid]
    return result


@mistake("standardize", says="n is the length of the first axis")
def counts_rows(x, dim):
    n = len(x)
    centred = x - x.sum(dim, keepdim=True) / n
    return centred / (centred.square().sum(dim, keepdim=True) / (n - 1)).sqrt()


@mistake("standardize", says="it adds an epsilon to the variance")
def like_layer_norm(x, dim):
    n = x.size(dim)
    centred = x - x.sum(dim, keepdim=True) / n
    return centred * torch.rsqrt((centred**2).sum(dim, keepdim=True) / (n - 1) + 1e-5)


@mistake("standardize", says="the deviation loses its axis")
def one_keepdim(x, dim):
    n = x.shape[dim]
    centred = x - x.sum(dim, keepdim=True) / n
    return centred / torch.sqrt((centred * centred).sum(dim) / (n - 1))


@mistake("topk", says="the smallest of the k comes first")
def last_of_ascending(x, k, dim):
    values, indices = x.sort(dim)
    start = x.shape[dim] - k
    return values.narrow(dim, start, k), indices.narrow(dim, start, k)


@mistake("topk", says="it masks what it took with 0")
def masks_with_zero(x, k, dim):
    x, values, indices = x.clone(), [], []
    for _ in range(k):
        value, index = x.max(dim, keepdim=True)
        values.append(value)
        indices.append(index)
        x.scatter_(dim, index, 0)
    return torch.cat(values, dim), torch.cat(indices, dim)


@mistake("topk", says="it slices the last axis")
def slices_last(x, k, dim):
    values, indices = torch.sort(x, dim=dim, descending=True)
    return values[..., :k], indices[..., :k]


@mistake("bmm", says="the result is float32")
def into_float_zeros(a, b):
    result = torch.zeros(a.shape[0], a.shape[1], b.shape[2], device=a.device)
    for p in range(a.shape[2]):
        result += a[:, :, p, None] * b[:, None, p, :]
    return result


@mistake("bmm", says="it drops axes of length 1")
def squeezes(a, b):
    return (a.unsqueeze(3) * b.unsqueeze(1)).sum(2, keepdim=True).squeeze()


@mistake("bmm", says="it calls a ready-made product")
def by_vecdot(a, b):
    return torch.linalg.vecdot(a.unsqueeze(2), b.transpose(1, 2).unsqueeze(1))
