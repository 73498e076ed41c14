"""Model solutions to 2.2. The contracts are in the stub."""

from itertools import zip_longest

import torch
from torch import Tensor


def linspace(start: float, end: float, steps: int) -> Tensor:
    gap = (end - start) / (steps - 1) if steps > 1 else 0
    return start + gap * torch.arange(steps, dtype=torch.float32)


def eye(rows: int, columns: int) -> Tensor:
    on_diagonal = torch.arange(rows).unsqueeze(1) == torch.arange(columns)
    return on_diagonal.to(torch.float32)


def addcdiv(x: Tensor, numerator: Tensor, denominator: Tensor, value: float) -> Tensor:
    return x + value * (numerator / denominator)


def channels_last(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1)


def flatten_rows(x: Tensor) -> Tensor:
    # Unlike view, reshape copies when the strides leave it no choice.
    return x.reshape(len(x), -1)


def broadcast_pair(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    common: list[int] = []
    for left, right in zip_longest(reversed(a.shape), reversed(b.shape), fillvalue=1):
        if left != right and 1 not in (left, right):
            raise ValueError(f"shapes {tuple(a.shape)} and {tuple(b.shape)} do not broadcast")
        common.insert(0, right if left == 1 else left)
    return a.expand(common), b.expand(common)


def stack(tensors: list[Tensor], dim: int) -> Tensor:
    return torch.cat([tensor.unsqueeze(dim) for tensor in tensors], dim)


def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    values, chosen = torch.broadcast_tensors(x, mask)
    return values[chosen]


def clamp_(x: Tensor, low: float, high: float) -> Tensor:
    x[x < low] = low
    x[x > high] = high
    return x


def coordinate_grids(index: Tensor) -> list[Tensor]:
    """For each axis, a tensor shaped like index that holds every place's coordinate on it."""
    ranges = [torch.arange(size, device=index.device) for size in index.shape]
    return list(torch.meshgrid(*ranges, indexing="ij"))


def gather(x: Tensor, dim: int, index: Tensor) -> Tensor:
    sources = coordinate_grids(index)
    sources[dim] = index
    return x[tuple(sources)]


def scatter(x: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    sources = coordinate_grids(index)
    targets = sources.copy()
    targets[dim] = index
    written = x.clone()
    written[tuple(targets)] = src[tuple(sources)]
    return written


def standardize(x: Tensor, dim: int) -> Tensor:
    n = x.shape[dim]
    centred = x - x.sum(dim, keepdim=True) / n
    variance = centred.square().sum(dim, keepdim=True) / (n - 1)
    return centred / variance.sqrt()


def topk(x: Tensor, k: int, dim: int) -> tuple[Tensor, Tensor]:
    ranked, places = x.sort(dim=dim, descending=True)
    return ranked.narrow(dim, 0, k), places.narrow(dim, 0, k)


def bmm(a: Tensor, b: Tensor) -> Tensor:
    products = a.unsqueeze(3) * b.unsqueeze(1)  # (batch, n, k, m)
    return products.sum(dim=2)
