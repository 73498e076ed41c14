"""A tensor as plain fields: its visible elements, dtype, device, tracking and layout."""

import ctypes
from collections.abc import Sequence
from math import prod

import torch

MAX_ELEMENTS = 2**40  # even an empty or meta tensor must not overflow an index
DTYPES = {
    str(value): value
    for value in vars(torch).values()
    if isinstance(value, torch.dtype) and "qint" not in str(value) and "quint" not in str(value)
}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_LAYOUTS = {
    str(layout): layout for layout in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc)
}
_CPU = torch.device("cpu")

Fields = tuple[str, Sequence[int], Sequence[int] | None, bytes, str, bool, str | None]


def elements(tensor: torch.Tensor) -> bytes:
    """In row-major order. Reading memory directly leaves a subclass no say."""
    if tensor.is_meta:
        return b""
    plain = type(tensor) is torch.Tensor and tensor.is_cpu and tensor.layout is torch.strided
    lazy = tensor.is_conj() or tensor.is_neg()
    if not plain or lazy or not tensor.is_contiguous() or not tensor.data_ptr():
        dense = torch.empty(tensor.shape, dtype=tensor.dtype, device=_CPU)
        dense.copy_(tensor.detach().to_dense())
        tensor = dense
    return ctypes.string_at(tensor.data_ptr(), tensor.nbytes)


def _span(shape: Sequence[int], strides: Sequence[int]) -> int:
    return 1 + sum((side - 1) * stride for side, stride in zip(shape, strides, strict=True))


def _strides(tensor: torch.Tensor) -> Sequence[int] | None:
    """None for a contiguous tensor, and for a few elements spread over a huge storage."""
    if tensor.layout is not torch.strided or tensor.is_contiguous():
        return None
    strides = tensor.stride()
    return strides if _span(tensor.shape, strides) <= 16 * tensor.numel() + 4096 else None


def footprint(tensor: torch.Tensor) -> int:
    """The bytes that the rebuilt tensor takes."""
    if tensor.is_meta:
        return 0
    strides = _strides(tensor)
    return max(tensor.numel(), _span(tensor.shape, strides) if strides else 0) * tensor.itemsize


def checked_footprint(dtype: str, shape: list[int], strides: list[int] | None, device: str) -> int:
    """The same, for fields that nobody has vouched for."""
    numbers = [*shape, *(strides or ())]
    if len(shape) > 64 or not all(type(number) is int and number >= 0 for number in numbers):
        raise ValueError("bad shape")
    if prod(max(1, side) for side in shape) > MAX_ELEMENTS or (strides and 0 in shape):
        raise ValueError("bad shape")
    if device == "meta":
        return 0
    if device != "cpu" and not (device == "cuda:0" and torch.cuda.is_available()):
        raise ValueError("bad device")
    return max(prod(shape), _span(shape, strides) if strides else 0) * DTYPES[dtype].itemsize


def flatten(tensor: torch.Tensor) -> Fields:
    return (
        _NAMES[tensor.dtype],
        tuple(tensor.shape),
        _strides(tensor),
        elements(tensor),
        "cpu" if tensor.is_cpu else str(tensor.device),
        tensor.requires_grad,
        None if tensor.layout is torch.strided else str(tensor.layout),
    )


def build(
    dtype: str,
    shape: Sequence[int],
    strides: Sequence[int] | None,
    data: bytes,
    device: str,
    requires_grad: bool,
    layout: str | None,
) -> torch.Tensor:
    if device == "meta":
        return torch.empty(shape, dtype=DTYPES[dtype], device=device, requires_grad=requires_grad)
    tensor = torch.empty(shape, dtype=DTYPES[dtype], device=_CPU)
    if len(data) != tensor.nbytes or (tensor.dtype is torch.bool and data.translate(None, b"\0\1")):
        raise ValueError("bad elements")
    ctypes.memmove(tensor.data_ptr(), data, len(data))
    if strides:
        span = _span(shape, strides)
        storage = tensor.new_zeros(span)
        if 0 in strides:  # copy_ refuses these
            storage[torch.arange(span, device=_CPU).as_strided(shape, strides)] = tensor
        else:
            storage.as_strided(shape, strides).copy_(tensor)
        tensor = storage.to(device).as_strided(shape, strides).detach()
    elif device != "cpu":
        tensor = tensor.to(device)
    if layout:
        tensor = tensor.to_sparse(layout=_LAYOUTS[layout])
    return tensor.requires_grad_() if requires_grad else tensor
