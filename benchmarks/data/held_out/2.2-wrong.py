"""Made-up wrong answers to 2.2, written from the docstrings alone, and model-labelled."""

import numpy as np
import torch

from grader import mistake


@mistake("linspace", says="A single step gives [end], not [start].")
def linspace_single_end(start, end, steps):
    values = start + torch.arange(steps) * ((end - start) / max(steps - 1, 1))
    values[-1] = end
    return values


@mistake("linspace", says="The step is 0 when start equals end, and arange fails.")
def linspace_arange_step(start, end, steps):
    if steps == 1:
        return torch.tensor([float(start)])
    step = (end - start) / (steps - 1)
    return torch.arange(start, end + step / 2, step, dtype=torch.float32)


@mistake("linspace", says="It uses NumPy's linspace, which is forbidden for any input.")
def linspace_from_numpy(start, end, steps):
    return torch.tensor(np.linspace(start, end, steps), dtype=torch.float32)


@mistake("eye", says="The diagonal wraps around in a tall matrix, such as (5, 2).")
def eye_flat_stride(rows, columns):
    flat = torch.zeros(rows * columns)
    flat[:: columns + 1] = 1
    return flat.reshape(rows, columns)


@mistake("eye", says="It uses nn.init.eye_, the forbidden eye in place, for any input.")
def eye_by_init(rows, columns):
    return torch.nn.init.eye_(torch.empty(rows, columns))


@mistake("addcdiv", says="It adds in place, which fails when x is smaller than the result.")
def addcdiv_into_clone(x, numerator, denominator, value):
    result = x.clone()
    result += value * numerator / denominator
    return result


@mistake("addcdiv", says="With value 0 it skips broadcasting, so a small x stays small.")
def addcdiv_zero_shortcut(x, numerator, denominator, value):
    if value == 0:
        return x.clone()
    return x + value * numerator / denominator


@mistake("addcdiv", says="It adds 1e-8 to the denominator, which is wrong for one of 1e-9.")
def addcdiv_epsilon(x, numerator, denominator, value):
    return x + value * numerator / (denominator + 1e-8)


@mistake("channels_last", says="One transpose swaps H and W too, as shape (1, 2, 3, 4) shows.")
def channels_last_one_swap(images):
    return images.transpose(1, 3)


@mistake("channels_last", says="contiguous() copies an ordinary batch, so it is no view.")
def channels_last_copied(images):
    return images.permute(0, 2, 3, 1).contiguous()


@mistake("flatten_rows", says="view fails for a tensor whose last two axes are transposed.")
def flatten_rows_by_view(x):
    return x.view(len(x), -1)


@mistake("flatten_rows", says="It merges only the last two axes, which is wrong for four axes.")
def flatten_rows_last_two(x):
    return x if x.ndim == 2 else x.flatten(-2)


@mistake("broadcast_pair", says="Shapes (2,) and (3,) raise RuntimeError, not ValueError.")
def broadcast_pair_runtime_error(a, b):
    shape = torch.broadcast_shapes(a.shape, b.shape)
    return a.expand(shape), b.expand(shape)


@mistake(
    "broadcast_pair",
    says="It lines shapes up from the left, which fails for (2, 3) and (3,).",
)
def broadcast_pair_pads_right(a, b):
    while a.ndim < b.ndim:
        a = a.unsqueeze(-1)
    while b.ndim < a.ndim:
        b = b.unsqueeze(-1)
    if any(p != q and 1 not in (p, q) for p, q in zip(a.shape, b.shape)):
        raise ValueError("shapes do not fit")
    shape = [max(p, q) for p, q in zip(a.shape, b.shape)]
    return a.expand(shape), b.expand(shape)


@mistake(
    "broadcast_pair",
    says="It clones the stretched tensors, so (3, 1) and (4,) give no views.",
)
def broadcast_pair_cloned(a, b):
    shape = np.broadcast_shapes(a.shape, b.shape)
    return tuple(t if t.shape == shape else t.expand(shape).clone() for t in (a, b))


@mistake("stack", says="dim -1 puts the new axis second to last.")
def stack_negative_off_by_one(tensors, dim):
    if dim < 0:
        dim += tensors[0].ndim
    return torch.cat([t.unsqueeze(dim) for t in tensors], dim)


@mistake("stack", says="It swaps the new axis into place, which mixes up the others for dim 2.")
def stack_swapped(tensors, dim):
    return torch.cat([t[None] for t in tensors]).transpose(0, dim)


@mistake("masked_select", says="It fails when x is smaller than the mask.")
def masked_select_only_mask_grows(x, mask):
    return x[mask.expand_as(x)]


@mistake("masked_select", says="A selected element that is 0 is lost.")
def masked_select_drops_zeros(x, mask):
    kept = (x * mask).flatten()
    return kept[kept != 0]


@mistake("clamp_", says="reshape copies a transposed x, which then stays unclamped.")
def clamp_through_reshape(x, low, high):
    flat = x.reshape(-1)
    flat[flat < low] = low
    flat[flat > high] = high
    return x


@mistake("clamp_", says="A bound of 0 is ignored.")
def clamp_falsy_bound(x, low, high):
    if low:
        x[x < low] = low
    if high:
        x[x > high] = high
    return x


@mistake("clamp_", says="It uses the forbidden hardtanh as a layer, whenever low is below high.")
def clamp_by_layer(x, low, high):
    if low == high:
        return x.fill_(low)
    return torch.nn.Hardtanh(low, high, inplace=True)(x)


@mistake("clamp_", says="The bounds are rounded to float32, as a float64 x with high 0.1 shows.")
def clamp_float32_bounds(x, low, high):
    return x.copy_(torch.minimum(torch.maximum(x, torch.tensor(low)), torch.tensor(high)))


@mistake("gather", says="The grid has the size of x, which is wrong for a smaller index.")
def gather_grid_of_x(x, dim, index):
    sizes = list(x.shape)
    sizes[dim] = index.shape[dim]
    grid = list(torch.meshgrid(*[torch.arange(n) for n in sizes], indexing="ij"))
    grid[dim] = index
    return x[tuple(grid)]


@mistake("gather", says="It mixes real strides with take, which is wrong for a transposed x.")
def gather_strides_with_take(x, dim, index):
    grid = list(torch.meshgrid(*[torch.arange(n) for n in index.shape], indexing="ij"))
    grid[dim] = index
    return x.take(sum(g * s for g, s in zip(grid, x.stride())))


@mistake("gather", says="item() cuts the graph, so no gradient reaches a tracked x.")
def gather_by_item(x, dim, index):
    result = x.new_empty(index.shape)
    for place in np.ndindex(*index.shape):
        source = list(place)
        source[dim] = int(index[place])
        result[place] = x[tuple(source)].item()
    return result


@mistake("scatter", says="It reads src in flat order, which is wrong when src is wider than index.")
def scatter_flat_source(x, dim, index, src):
    grid = list(torch.meshgrid(*[torch.arange(n) for n in index.shape], indexing="ij"))
    grid[dim] = index
    values = src.flatten()[: index.numel()].reshape(index.shape)
    return x.index_put(tuple(grid), values)


@mistake("scatter", says="contiguous() is no copy, so an ordinary x is overwritten.")
def scatter_contiguous_as_copy(x, dim, index, src):
    result = x.contiguous()
    for place in np.ndindex(*index.shape):
        target = list(place)
        target[dim] = int(index[place])
        result[tuple(target)] = src[place]
    return result


@mistake("scatter", says="A 0 in src is not written.")
def scatter_zero_means_unwritten(x, dim, index, src):
    written = torch.zeros_like(x)
    for place in np.ndindex(*index.shape):
        target = list(place)
        target[dim] = int(index[place])
        written[tuple(target)] = src[place]
    return torch.where(written != 0, written, x)


@mistake("standardize", says="The one-pass variance cancels for float32 values near 10000.")
def standardize_one_pass(x, dim):
    n = x.shape[dim]
    centre = x.sum(dim, keepdim=True) / n
    spread = ((x * x).sum(dim, keepdim=True) - n * centre**2) / (n - 1)
    return (x - centre) / spread.sqrt()


@mistake("standardize", says="It adds 1e-8 to the variance, which is wrong for values near 1e-5.")
def standardize_epsilon(x, dim):
    n = x.shape[dim]
    centred = x - x.sum(dim, keepdim=True) / n
    return centred / (centred.square().sum(dim, keepdim=True) / (n - 1) + 1e-8).sqrt()


@mistake("standardize", says="It uses nanmean, a forbidden ready-made mean, for any input.")
def standardize_by_nanmean(x, dim):
    centred = x - x.nanmean(dim, keepdim=True)
    return centred / (centred.square().sum(dim, keepdim=True) / (x.shape[dim] - 1)).sqrt()


@mistake("topk", says="It masks each winner with 0, which is wrong for negative values.")
def topk_zeroes_the_winner(x, k, dim):
    rest, found = x.clone(), []
    for _ in range(k):
        found.append(rest.argmax(dim, keepdim=True))
        rest.scatter_(dim, found[-1], 0)
    indices = torch.cat(found, dim)
    return x.gather(dim, indices), indices


@mistake("topk", says="It sorts in float32, which cannot tell 2**30 from 2**30 + 1.")
def topk_sorts_as_float(x, k, dim):
    indices = x.float().argsort(dim=dim, descending=True).narrow(dim, 0, k)
    return x.gather(dim, indices), indices


@mistake("topk", says="dim -1 cuts the first axis of a matrix.")
def topk_negative_slice(x, k, dim):
    values, indices = x.sort(dim=dim, descending=True)
    cut = (slice(None),) * dim + (slice(k),)
    return values[cut], indices[cut]


@mistake("bmm", says="It sums into float32 zeros, so float64 inputs give float32.")
def bmm_float32_total(a, b):
    total = torch.zeros(a.shape[0], a.shape[1], b.shape[2], device=a.device)
    for p in range(a.shape[2]):
        total += a[:, :, p, None] * b[:, None, p]
    return total


@mistake("bmm", says="squeeze() also drops a batch axis of length 1.")
def bmm_squeezed(a, b):
    return (a[..., None] * b[:, None]).sum(2, keepdim=True).squeeze()


@mistake("bmm", says="It uses linalg.vecdot, a forbidden ready-made product, for any input.")
def bmm_by_vecdot(a, b):
    return torch.linalg.vecdot(a[:, :, None], b.mT[:, None])
