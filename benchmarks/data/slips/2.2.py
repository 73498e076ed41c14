import itertools

import torch


@slip("linspace", cause="divides by steps, not by steps - 1")
def open_ended(start, end, steps):
    if steps == 1:
        return torch.tensor([float(start)])
    gap = (end - start) / steps  # <- here
    positions = torch.arange(steps, dtype=torch.float32)
    return start + gap * positions


@slip("linspace", cause="no brackets around end - start")
def no_brackets(start, end, steps):
    if steps == 1:
        return torch.tensor([float(start)])
    gap = end - start / (steps - 1)  # <- here
    return torch.tensor([start + gap * i for i in range(steps)])


@slip("eye", cause="loops over all rows of a tall matrix")
def tall_loop(rows, columns):
    out = torch.zeros(rows, columns)
    for i in range(rows):  # <- here
        out[i, i] = 1  # <- here
    return out


@slip("eye", cause="== in place of =")
def compares(rows, columns):
    out = torch.zeros(rows, columns)
    for i in range(min(rows, columns)):
        out[i, i] == 1  # <- here
    return out


@slip("channels_last", cause="transpose swaps height and width too")
def transposes(images):
    return images.transpose(1, 3)  # <- here


@slip("flatten_rows", cause="view needs compatible strides")
def views(x):
    rows = x.shape[0]
    return x.view(rows, -1)  # <- here


@slip("stack", cause="the result of unsqueeze is thrown away")
def loses_axis(tensors, dim):
    parts = []
    for t in tensors:
        t.unsqueeze(dim)  # <- here
        parts.append(t)
    return torch.cat(parts, dim)


@slip("stack", cause="cat is not given dim")
def cat_default(tensors, dim):
    parts = [t.unsqueeze(dim) for t in tensors]
    return torch.cat(parts)  # <- here


@slip("masked_select", cause="indexes with the mask from before broadcasting")
def old_mask(x, mask):
    values, chosen = torch.broadcast_tensors(x, mask)
    return values[mask]  # <- here


@slip("gather", cause="the buffer is always float32")
def float_buffer(x, dim, index):
    out = torch.zeros(index.shape)  # <- here
    for place in itertools.product(*map(range, index.shape)):
        source = list(place)
        source[dim] = index[place]
        out[place] = x[tuple(source)]
    return out


@slip("gather", cause="loops over x's shape, not the index's")
def loops_over_x(x, dim, index):
    out = x.new_zeros(index.shape)
    for place in itertools.product(*map(range, x.shape)):  # <- here
        source = list(place)
        source[dim] = index[place]
        out[place] = x[tuple(source)]
    return out


@slip("scatter", cause="writes into x, not into a copy")
def in_place(x, dim, index, src):
    out = x  # <- here
    for place in itertools.product(*map(range, index.shape)):
        target = list(place)
        target[dim] = index[place]
        out[tuple(target)] = src[place]
    return out


@slip("broadcast_pair", cause="pads the shapes on the right")
def pads_right(a, b):
    rank = max(a.ndim, b.ndim)
    left = list(a.shape) + [1] * (rank - a.ndim)  # <- here
    right = list(b.shape) + [1] * (rank - b.ndim)  # <- here
    shape = []
    for m, n in zip(left, right):
        if m != n and m != 1 and n != 1:
            raise ValueError("the shapes do not fit")
        shape.append(n if m == 1 else m)
    return a.expand(shape), b.expand(shape)


@slip("addcdiv", cause="value is not used")
def no_value(x, numerator, denominator, value):
    ratio = numerator / denominator  # <- here
    return x + ratio  # <- here


@slip("clamp_", cause="rebinds x, so nothing changes in place")
def rebinds(x, low, high):
    x = torch.where(x < low, low, x)  # <- here
    x = torch.where(x > high, high, x)  # <- here
    return x


@slip("standardize", cause="the variance is biased")
def biased(x, dim):
    n = x.shape[dim]
    mean = x.sum(dim, keepdim=True) / n
    variance = ((x - mean) ** 2).sum(dim, keepdim=True) / n  # <- here
    return (x - mean) / variance.sqrt()


@slip("standardize", cause="no square root")
def by_variance(x, dim):
    n = x.shape[dim]
    mean = x.sum(dim, keepdim=True) / n
    spread = ((x - mean) ** 2).sum(dim, keepdim=True) / (n - 1)  # <- here
    return (x - mean) / spread  # <- here


@slip("standardize", cause="keepdim is missing in both sums")
def no_keepdim(x, dim):
    n = x.size(dim)
    mean = x.sum(dim) / n  # <- here
    centred = x - mean
    deviation = ((centred**2).sum(dim) / (n - 1)).sqrt()  # <- here
    return centred / deviation


@slip("topk", cause="sorts ascending")
def ascending(x, k, dim):
    values, indices = torch.sort(x, dim=dim)  # <- here
    return values.narrow(dim, 0, k), indices.narrow(dim, 0, k)


@slip("topk", cause="slices the first axis whatever dim is")
def first_axis(x, k, dim):
    values, indices = x.sort(dim=dim, descending=True)
    return values[:k], indices[:k]  # <- here


@slip("bmm", cause="sums over the wrong axis")
def wrong_axis(a, b):
    products = a[:, :, :, None] * b[:, None, :, :]
    total = products.sum(dim=3)  # <- here
    return total


@slip("linspace", cause="one step divides by zero")
def one_step(start, end, steps):
    gap = (end - start) / (steps - 1)  # <- here
    return start + torch.arange(steps) * gap


@slip("linspace", cause="start is not added")
def from_zero(start, end, steps):
    gap = (end - start) / max(steps - 1, 1)
    values = torch.arange(steps) * gap  # <- here
    return values.float()


@slip("eye", cause="rows and columns are swapped")
def swapped_sizes(rows, columns):
    i = torch.arange(columns).unsqueeze(1)  # <- here
    j = torch.arange(rows).unsqueeze(0)  # <- here
    mask = i == j
    return mask.float()


@slip("eye", cause="the result stays boolean")
def boolean(rows, columns):
    i = torch.arange(rows).unsqueeze(1)
    j = torch.arange(columns)
    return i == j  # <- here


@slip("channels_last", cause="reshape does not move the data")
def reshapes(images):
    n, c, h, w = images.shape
    return images.reshape(n, h, w, c)  # <- here


@slip("channels_last", cause="the inverse permutation")
def inverse(images):
    moved = images.permute(0, 3, 1, 2)  # <- here
    return moved


@slip("flatten_rows", cause="assumes three axes")
def three_axes(x):
    width = x.shape[1] * x.shape[2]  # <- here
    return x.reshape(x.shape[0], width)


@slip("masked_select", cause="multiplies by the mask instead of selecting")
def multiplies(x, mask):
    product = x * mask  # <- here
    flat = product.reshape(-1)
    return flat[flat != 0]  # <- here


@slip("gather", cause="source is an alias of the coordinates")
def aliased(x, dim, index):
    out = x.new_zeros(index.shape)
    for place in itertools.product(*map(range, index.shape)):
        place = list(place)
        source = place  # <- here
        source[dim] = int(index[tuple(place)])
        out[tuple(place)] = x[tuple(source)]
    return out


@slip("scatter", cause="reads src at the target")
def reads_target(x, dim, index, src):
    out = x.clone()
    for place in itertools.product(*map(range, index.shape)):
        target = list(place)
        target[dim] = int(index[place])
        out[place] = src[tuple(target)]  # <- here
    return out


@slip("clamp_", cause="the bounds are swapped")
def swapped_bounds(x, low, high):
    x[x < low] = high  # <- here
    x[x > high] = low  # <- here
    return x


@slip("addcdiv", cause="+= writes into x")
def writes_x(x, numerator, denominator, value):
    quotient = numerator / denominator
    x += value * quotient  # <- here
    return x


@slip("standardize", cause="the squares are not centred")
def uncentred(x, dim):
    n = x.shape[dim]
    mean = x.sum(dim, keepdim=True) / n
    variance = (x**2).sum(dim, keepdim=True) / (n - 1)  # <- here
    return (x - mean) / variance.sqrt()


@slip("bmm", cause="b is not given its new axis in the right place")
def misplaced_axis(a, b):
    left = a.unsqueeze(3)
    right = b.unsqueeze(2)  # <- here
    return (left * right).sum(2)
