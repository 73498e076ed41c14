"""Wrong answers to 2.2, each with a fragment of the diagnosis that it must get."""

import itertools

import torch

from grader import mistake


def grids(shape, device):
    return list(torch.meshgrid(*(torch.arange(n, device=device) for n in shape), indexing="ij"))


def replaced(coordinates, dim, value):
    changed = list(coordinates)
    changed[dim] = value
    return tuple(changed)


def places(shape):
    return itertools.product(*map(range, shape))


def picked(x, dim, index):
    return x[replaced(grids(index.shape, x.device), dim, index)]


@mistake("linspace", says="one gap short")
def divides_by_steps(start, end, steps):
    return start + torch.arange(steps).float() * (end - start) / steps


@mistake("linspace", says="last value is missing")
def arange_to_the_end(start, end, steps):
    gap = (end - start) / max(steps - 1, 1)
    return torch.arange(start, end - gap / 2, gap)


@mistake("linspace", says="divides by zero")
def no_single_step(start, end, steps):
    return start + torch.arange(steps) * ((end - start) / (steps - 1))


@mistake("linspace", says="keep its sign")
def always_rises(start, end, steps):
    return start + torch.arange(steps) * (abs(end - start) / max(steps - 1, 1))


@mistake("eye", says="result is square")
def always_square(rows, columns):
    return torch.diag(torch.ones(rows))


@mistake("eye", says="shorter side")
def a_one_in_every_row(rows, columns):
    out = torch.zeros(rows, columns)
    for i in range(rows):
        out[i, i] = 1
    return out


@mistake("eye", says="holds booleans")
def comparison_not_converted(rows, columns):
    return torch.arange(rows)[:, None] == torch.arange(columns)


@mistake("channels_last", says="kept their old order")
def reshapes(images):
    n, c, h, w = images.shape
    return images.reshape(n, h, w, c)


@mistake("channels_last", says="Height and width")
def swaps_channels_with_width(images):
    return images.transpose(1, 3)


@mistake("channels_last", says="is a copy")
def makes_contiguous(images):
    return images.movedim(1, -1).contiguous()


@mistake("flatten_rows", says="use reshape")
def views(x):
    return x.view(len(x), -1)


@mistake("flatten_rows", says="merged too")
def flattens_everything(x):
    return x.flatten()


@mistake("flatten_rows", says="last axis was kept")
def keeps_the_last_axis(x):
    return x.reshape(-1, x.shape[-1])


@mistake("stack", says="already had")
def only_cat(tensors, dim):
    return torch.cat(tensors, dim)


@mistake("stack", says="comes first")
def ignores_dim(tensors, dim):
    return torch.cat([t[None] for t in tensors])


@mistake("stack", says="one place too early")
def counts_back_in_the_inputs(tensors, dim):
    if dim < 0:
        dim += tensors[0].ndim
    return torch.cat([t.unsqueeze(dim) for t in tensors], dim)


@mistake("masked_select", says="set to zero")
def multiplies_by_the_mask(x, mask):
    return x * mask


@mistake("masked_select", says="mask is False")
def drops_the_masked(x, mask):
    x, mask = torch.broadcast_tensors(x, mask)
    return x[~mask]


@mistake("masked_select", says="the mask is not stretched")
def only_indexes(x, mask):
    return x[mask]


@mistake("masked_select", says="x is not stretched")
def stretches_only_the_mask(x, mask):
    return x[mask.expand_as(x)]


@mistake("gather", says="float32 although x is not")
def always_float32(x, dim, index):
    out = torch.zeros(index.shape, device=x.device)
    for place in places(index.shape):
        out[place] = x[replaced(place, dim, index[place])]
    return out


@mistake("gather", says="not this number of axes")
def only_matrices(x, dim, index):
    rows, columns = grids(index.shape, x.device)
    return x[index, columns] if dim % 2 == 0 else x[rows, index]


@mistake("gather", says="not the negative one")
def compares_axes_with_a_negative_dim(x, dim, index):
    coordinates = grids(index.shape, x.device)
    return x[tuple(index if axis == dim else grid for axis, grid in enumerate(coordinates))]


@mistake("gather", says="is refused")
def refuses_a_smaller_index(x, dim, index):
    if replaced(x.shape, dim, 0) != replaced(index.shape, dim, 0):
        raise ValueError("index must match x on the other axes")
    return picked(x, dim, index)


@mistake("gather", says="index was broadcast")
def broadcasts_a_smaller_index(x, dim, index):
    return x[replaced(grids(replaced(x.shape, dim, 1), x.device), dim, index)]


@mistake("gather", says="whole slice")
def picks_whole_slices(x, dim, index):
    return x[replaced([slice(None)] * x.ndim, dim, index)]


@mistake("gather", says="when x is contiguous")
def strides_into_a_flattened_copy(x, dim, index):
    coordinates = replaced(grids(index.shape, x.device), dim, index)
    return x.flatten()[sum(grid * stride for grid, stride in zip(coordinates, x.stride()))]


@mistake("gather", says="no gradient reaches x")
def goes_through_a_list(x, dim, index):
    return torch.tensor(picked(x, dim, index).tolist(), dtype=x.dtype, device=x.device)


def written(out, dim, index, src, accumulate=False):
    at = grids(index.shape, out.device)
    return out.index_put_(replaced(at, dim, index), src[tuple(at)], accumulate)


@mistake("scatter", says="start from a clone")
def starts_from_zeros(x, dim, index, src):
    return written(torch.zeros_like(x), dim, index, src)


@mistake("scatter", says="were added")
def adds(x, dim, index, src):
    return written(x.clone(), dim, index, src, accumulate=True)


@mistake("scatter", says="not a larger one")
def writes_all_of_src(x, dim, index, src):
    return x.index_put(replaced(grids(index.shape, x.device), dim, index), src)


@mistake("scatter", says="not the negative one")
def splices_at_a_negative_dim(x, dim, index, src):
    out = x.clone()
    for place in places(index.shape):
        out[(*place[:dim], index[place], *place[dim + 1 :])] = src[place]
    return out


@mistake("broadcast_pair", says="were copied")
def adds_zeros(a, b):
    try:
        return a + torch.zeros_like(b, dtype=a.dtype), b + torch.zeros_like(a, dtype=b.dtype)
    except RuntimeError as error:
        raise ValueError("the shapes do not fit") from error


@mistake("broadcast_pair", says="torch's own RuntimeError")
def leaves_the_check_to_torch(a, b):
    shape = torch.broadcast_shapes(a.shape, b.shape)
    return a.expand(shape), b.expand(shape)


@mistake("broadcast_pair", says="from the last axis, count a missing")
def lines_up_the_first_axes(a, b):
    pairs = list(itertools.zip_longest(a.shape, b.shape, fillvalue=1))
    if any(min(pair) not in (1, max(pair)) for pair in pairs):
        raise ValueError("the shapes do not fit")
    shape = [max(pair) for pair in pairs]
    return tuple(t[(..., *[None] * (len(shape) - t.ndim))].expand(shape) for t in (a, b))


@mistake("addcdiv", says="multiply it by value")
def forgets_value(x, numerator, denominator, value):
    return x + numerator / denominator


@mistake("addcdiv", says="x was divided too")
def divides_the_sum(x, numerator, denominator, value):
    return (x + value * numerator) / denominator


@mistake("addcdiv", says="cannot grow")
def adds_into_a_clone(x, numerator, denominator, value):
    return x.clone().add_(value * numerator / denominator)


@mistake("clamp_", says="x is as it was")
def rebinds_x(x, low, high):
    x = torch.where(x < low, low, x)
    return torch.where(x > high, high, x)


@mistake("clamp_", says="given new memory")
def assigns_to_data(x, low, high):
    x.data = x.maximum(x.new_tensor(low)).minimum(x.new_tensor(high))
    return x


@mistake("clamp_", says="not what comes back")
def returns_nothing(x, low, high):
    x.masked_fill_(x < low, low).masked_fill_(x > high, high)


@mistake("clamp_", says="one of the two bounds")
def only_the_lower_bound(x, low, high):
    return x.masked_fill_(x < low, low)


def centred_and_squares(x, dim, keepdim=True):
    centred = x - x.sum(dim, keepdim=keepdim) / x.shape[dim]
    return centred, (centred**2).sum(dim, keepdim=keepdim)


@mistake("standardize", says="divided by n:")
def biased(x, dim):
    centred, squares = centred_and_squares(x, dim)
    return centred / (squares / x.shape[dim]).sqrt()


@mistake("standardize", says="divides by the variance")
def no_square_root(x, dim):
    centred, squares = centred_and_squares(x, dim)
    return centred / (squares / (x.shape[dim] - 1))


@mistake("standardize", says="keepdim=True")
def no_keepdim(x, dim):
    centred, squares = centred_and_squares(x, dim, keepdim=False)
    return centred / (squares / (x.shape[dim] - 1)).sqrt()


@mistake("standardize", says="over all of x")
def over_everything(x, dim):
    centred, squares = centred_and_squares(x.flatten(), 0)
    return (centred / (squares / (x.numel() - 1)).sqrt()).view(x.shape)


@mistake("topk", says="smallest elements")
def sorts_upward(x, k, dim):
    return [part.narrow(dim, 0, k) for part in x.sort(dim)]


@mistake("topk", says="rising order")
def takes_the_tail(x, k, dim):
    return [part.narrow(dim, -k, k) for part in x.sort(dim)]


@mistake("topk", says="always cuts axis 0")
def slices_the_first_axis(x, k, dim):
    return [part[:k] for part in x.sort(dim, descending=True)]


@mistake("topk", says="Only the values")
def no_indices(x, k, dim):
    return x.sort(dim, descending=True).values.narrow(dim, 0, k)


@mistake("bmm", says="element-wise product")
def element_wise(a, b):
    return a * b


@mistake("bmm", says="wrong axis")
def sums_the_last_axis(a, b):
    return (a[..., None] * b[:, None]).sum(-1)


@mistake("bmm", says="rows of b")
def rows_with_rows(a, b):
    return (a[:, :, None] * b[:, None]).sum(-1)


# These are right on kind inputs, and wrong on awkward ones.


@mistake("linspace", says="wrong values")
def rounds_the_values(start, end, steps):
    values = start + torch.arange(steps).double() * ((end - start) / max(steps - 1, 1))
    return values.round(decimals=6).float()


@mistake("addcdiv", says="wrong values")
def guards_the_denominator(x, numerator, denominator, value):
    return x + value * numerator / (denominator + 1e-7)


@mistake("addcdiv", says="argument of 0.0")
def zero_means_the_default(x, numerator, denominator, value):
    return x + numerator / denominator * (value if value else 1)


@mistake("channels_last", says="axes of equal size")
def trusts_a_shape_that_fits(images):
    n, c, h, w = images.shape
    return images if images.shape == (n, h, w, c) else images.movedim(1, -1)


@mistake("flatten_rows", says="axis of size 1")
def squeezes(x):
    return x.flatten(1).squeeze()


@mistake("stack", says="one that has none")
def needs_an_axis(tensors, dim):
    return torch.cat([t[None, :] for t in tensors]).movedim(0, dim)


@mistake("masked_select", says="wrong shape")
def marks_the_rest_with_zero(x, mask):
    marked = torch.where(mask, x, 0).flatten()
    return marked[marked.nonzero()[:, 0]]


@mistake("clamp_", says="transposed")
def clamps_a_flattened_copy(x, low, high):
    flat = x.flatten()
    flat.copy_(torch.where(flat < low, low, torch.where(flat > high, high, flat)))
    return x


@mistake("scatter", says="a zero among")
def zero_means_unwritten(x, dim, index, src):
    new = written(torch.zeros_like(x), dim, index, src)
    return new + x * (new == 0)


@mistake("standardize", says="wrong values")
def counts_distinct_values(x, dim):
    centred, squares = centred_and_squares(x, dim)
    n = x.sort(dim).values.diff(dim=dim).ne(0).sum(dim, keepdim=True) + 1
    return centred / (squares / (n - 1)).sqrt()


@mistake("topk", says="tiny values")
def ranks_rounded_values(x, k, dim):
    order = (x * 10).long().argsort(dim=dim, descending=True, stable=True).narrow(dim, 0, k)
    return x.gather(dim, order), order


@mistake("bmm", says="fractions")
def whole_products(a, b):
    return (a[..., None] * b[:, None]).trunc().sum(2)


@mistake("addcdiv", says="argument of 0.0")
def adds_nothing_for_zero(x, numerator, denominator, value):
    return x + (value and value * numerator / denominator)


@mistake("masked_select", says="float32 although x is not")
def selects_python_numbers(x, mask):
    x, mask = torch.broadcast_tensors(x, mask)
    return torch.tensor(x[mask].tolist(), device=x.device)


@mistake("clamp_", says="rounded to float32")
def bounds_in_a_tensor(x, low, high):
    low, high = torch.tensor([low, high]).to(x)
    return x.copy_(x.maximum(low).minimum(high))
