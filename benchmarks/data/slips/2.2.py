"""Made-up slips in 2.2, written from the docstrings alone, and model-labelled."""

import torch


@slip("linspace", cause="Divides by the number of points instead of the number of gaps.")
def linspace_gap_count(start, end, steps):
    if steps == 1:
        return torch.tensor([float(start)])
    gap = (end - start) / steps  # <- here
    values = []
    for i in range(steps):
        values.append(start + i * gap)
    return torch.tensor(values)


@slip("linspace", cause="Has no case for a single step, and divides by zero.")
def linspace_single_step(start, end, steps):
    delta = (end - start) / (steps - 1)  # <- here
    return start + delta * torch.arange(steps, dtype=torch.float32)


@slip("linspace", cause="Forgets to add start to the values.")
def linspace_from_zero(start, end, steps):
    out = torch.zeros(steps)
    out[0] = start
    for i in range(1, steps):
        out[i] = i * (end - start) / (steps - 1)  # <- here
    return out


@slip("eye", cause="Runs over all the rows even when there are fewer columns.")
def eye_tall_overrun(rows, columns):
    m = torch.zeros(rows, columns)
    for i in range(rows):  # <- here
        m[i][i] = 1
    return m


@slip("eye", cause="Multiplying a list repeats one and the same row.")
def eye_aliased_rows(rows, columns):
    grid = [[0.0] * columns] * rows  # <- here
    for i in range(min(rows, columns)):
        grid[i][i] = 1.0
    return torch.tensor(grid)


@slip("addcdiv", cause="Adds to x in place.")
def addcdiv_into_x(x, numerator, denominator, value):
    fraction = numerator / denominator
    x += value * fraction  # <- here
    return x


@slip("addcdiv", cause="Misplaced brackets divide x too.")
def addcdiv_brackets(x, numerator, denominator, value):
    return (x + value * numerator) / denominator  # <- here


@slip("channels_last", cause="Reshapes instead of moving the axes.")
def channels_by_reshape(images):
    N, C, H, W = images.shape
    return images.reshape(N, H, W, C)  # <- here


@slip(
    "channels_last", cause="Gives permute the places that the axes go to, not those they come from."
)
def channels_inverse_order(images):
    order = (0, 3, 1, 2)  # <- here
    moved = images.permute(order)
    return moved


@slip("flatten_rows", cause="view fails on a tensor that is not contiguous.")
def flatten_with_view(x):
    n = x.size(0)
    return x.view(n, -1)  # <- here


@slip("flatten_rows", cause="Starts a running product at 0.")
def flatten_product_from_zero(x):
    width = 0  # <- here
    for s in x.shape[1:]:
        width *= s
    return x.reshape(x.shape[0], width)


@slip("broadcast_pair", cause="Pads the shorter shape on the right instead of the left.")
def broadcast_pads_right(a, b):
    sa = list(a.shape)
    sb = list(b.shape)
    while len(sa) < len(sb):
        sa.append(1)  # <- here
    while len(sb) < len(sa):
        sb.append(1)  # <- here
    shape = []
    for p, q in zip(sa, sb):
        if p != q and p != 1 and q != 1:
            raise ValueError("shapes do not fit")
        shape.append(max(p, q))
    return a.expand(shape), b.expand(shape)


@slip("broadcast_pair", cause="Returns the ValueError instead of raising it.")
def broadcast_returns_error(a, b):
    try:
        shape = torch.broadcast_shapes(a.shape, b.shape)
    except RuntimeError:
        return ValueError("cannot broadcast")  # <- here
    return a.expand(shape), b.expand(shape)


@slip("broadcast_pair", cause="Builds the shape from the back and never turns it round.")
def broadcast_shape_backwards(a, b):
    target = []
    for i in range(1, max(a.dim(), b.dim()) + 1):
        m = a.shape[-i] if i <= a.dim() else 1
        n = b.shape[-i] if i <= b.dim() else 1
        if m == n or m == 1 or n == 1:
            target.append(max(m, n))  # <- here
        else:
            raise ValueError("bad shapes")
    return a.broadcast_to(target), b.broadcast_to(target)


@slip("stack", cause="Does not pass dim to cat.")
def stack_cat_default_axis(tensors, dim):
    pieces = []
    for t in tensors:
        pieces.append(t.unsqueeze(dim))
    return torch.cat(pieces)  # <- here


@slip("stack", cause="Rebinding the loop variable does not change the list.")
def stack_rebinds_loop_name(tensors, dim):
    parts = list(tensors)
    for t in parts:
        t = t.unsqueeze(dim)  # <- here
    return torch.cat(parts, dim=dim)


@slip("stack", cause="Counts a negative dim from the input's axes, not the result's.")
def stack_negative_axis_short(tensors, dim):
    if dim < 0:
        dim = dim + tensors[0].dim()  # <- here
    expanded = [torch.unsqueeze(t, dim) for t in tensors]
    return torch.cat(expanded, dim)


@slip("masked_select", cause="Stretches only the mask, though x may be the smaller.")
def select_expands_mask_only(x, mask):
    full_mask = mask.expand_as(x)  # <- here
    return x[full_mask]


@slip("masked_select", cause="Rebuilds the result from Python numbers and loses the dtype.")
def select_loses_dtype(x, mask):
    x, mask = torch.broadcast_tensors(x, mask)
    kept = []
    for value, keep in zip(x.flatten(), mask.flatten()):
        if keep:
            kept.append(value.item())
    return torch.tensor(kept, device=x.device)  # <- here


@slip("clamp_", cause="Rebinds x to new tensors instead of writing into it.")
def clamp_rebinds(x, low, high):
    x = torch.where(x < low, low, x)  # <- here
    x = torch.where(x > high, high, x)  # <- here
    return x


@slip("clamp_", cause="Changes x but forgets to return it.")
def clamp_no_return(x, low, high):
    too_small = x < low
    too_big = x > high
    x[too_small] = low
    x[too_big] = high  # <- here


@slip("clamp_", cause="Loops over the first axis as if it gave single elements.")
def clamp_if_on_rows(x, low, high):
    for i in range(len(x)):  # <- here
        if x[i] < low:  # <- here
            x[i] = low
        elif x[i] > high:
            x[i] = high
    return x


@slip("gather", cause="zeros_like(index) makes an integer result, which truncates the values.")
def gather_into_int_buffer(x, dim, index):
    import itertools

    out = torch.zeros_like(index)  # <- here
    for pos in itertools.product(*[range(s) for s in index.shape]):
        source = list(pos)
        source[dim] = index[pos].item()
        out[pos] = x[tuple(source)]
    return out


@slip("gather", cause="Compares the axis with a dim that may be negative.")
def gather_negative_axis_missed(x, dim, index):
    picks = []
    for axis in range(x.ndim):
        if axis == dim:  # <- here
            picks.append(index)
        else:
            shape = [1] * x.ndim
            shape[axis] = -1
            r = torch.arange(index.shape[axis], device=x.device)
            picks.append(r.reshape(shape).expand(index.shape))
    return x[tuple(picks)]


def all_places(shape):
    places = [[]]
    for size in shape:
        places = [p + [i] for p in places for i in range(size)]
    return places


@slip("scatter", cause="Assignment does not copy, so x itself is written to.")
def scatter_no_copy(x, dim, index, src):
    result = x  # <- here
    for place in all_places(index.shape):
        target = place.copy()
        target[dim] = int(index[tuple(place)])
        result[tuple(target)] = src[tuple(place)]
    return result


@slip(
    "scatter", cause="The target is the same list as the place, so src is read at the wrong place."
)
def scatter_aliased_position(x, dim, index, src):
    out = x.clone()
    for pos in all_places(index.shape):
        dest = pos  # <- here
        dest[dim] = index[tuple(pos)].item()
        out[tuple(dest)] = src[tuple(pos)]
    return out


@slip("standardize", cause="Sums without keepdim, so the statistics line up with the wrong axis.")
def standardize_drops_axis(x, dim):
    n = x.shape[dim]
    mu = x.sum(dim) / n  # <- here
    diff = x - mu
    sigma = torch.sqrt((diff**2).sum(dim) / (n - 1))  # <- here
    return diff / sigma


@slip("standardize", cause="n - 1 lacks its brackets.")
def standardize_precedence(x, dim):
    n = x.size(dim)
    average = torch.sum(x, dim=dim, keepdim=True) / n
    squares = torch.sum((x - average) ** 2, dim=dim, keepdim=True)
    variance = squares / n - 1  # <- here
    deviation = variance**0.5
    return (x - average) / deviation


@slip("topk", cause="Sorts in ascending order and so takes the smallest.")
def topk_ascending(x, k, dim):
    vals, idx = torch.sort(x, dim=dim)  # <- here
    return vals.narrow(dim, 0, k), idx.narrow(dim, 0, k)


@slip("topk", cause="Slices the first axis whatever dim is.")
def topk_slices_first_axis(x, k, dim):
    ordered, places = x.sort(dim=dim, descending=True)
    values = ordered[:k]  # <- here
    indices = places[:k]  # <- here
    return values, indices


@slip("bmm", cause="Overwrites the element instead of adding to it.")
def bmm_overwrites_sum(a, b):
    batch, n, k = a.shape
    m = b.shape[2]
    c = torch.zeros(batch, n, m, dtype=a.dtype, device=a.device)
    for t in range(batch):
        for i in range(n):
            for j in range(m):
                for p in range(k):
                    c[t, i, j] = a[t, i, p] * b[t, p, j]  # <- here
    return c


@slip("bmm", cause="Sums over the last axis instead of the shared one.")
def bmm_sums_wrong_axis(a, b):
    left = a.unsqueeze(3)
    right = b.unsqueeze(1)
    products = left * right
    return products.sum(dim=-1)  # <- here
