"""Assignment 2.1: devices, dtypes and NumPy. README.md explains each idea.

You may use any function. Each of your answers leaves the values of its inputs as they were.
A tensor or an array may have no axes at all, unless its shape is given, and need not be contiguous.
"""

import numpy as np
import torch
from torch import Tensor


def pick_device() -> torch.device:
    """Return the CUDA device if torch has one available, and otherwise the CPU.

    The result is a torch.device, not a string. Ask torch on each call: the tests pretend that
    there is one GPU, and that there is none.
    """
    raise NotImplementedError


def describe(x: Tensor) -> dict:
    """Return a dict with exactly these keys, and the values as torch gives them for x:

    "shape" (a torch.Size or a tuple), "ndim" and "numel" (ints), "dtype" (a torch.dtype), "device"
    (a torch.device) and "requires_grad" (a bool). x may be on any device, and may be tracked.
    """
    raise NotImplementedError


def add_on(a: Tensor, b: Tensor, device: torch.device) -> Tensor:
    """Return the sum of a and b on `device`, wherever each of them is now.

    a and b have one shape and one dtype, in which they are added. Neither changes.
    Move each straight to `device` and add there: the tests also use the "meta" device, from which
    nothing can be copied back.
    """
    raise NotImplementedError


def mixed_matmul(a: Tensor, b: Tensor) -> Tensor:
    """Return the matrix product of a, of shape (n, k), and b, of shape (k, m).

    Their dtypes may differ, and either or both may hold integers. The product is computed in the
    dtype that torch.promote_types gives for the two. It has that dtype, the shape (n, m) and the
    device of the inputs.
    """
    raise NotImplementedError


def share_array(array: np.ndarray) -> Tensor:
    """Return a CPU tensor that shares the memory of the array: a write to one shows in the other.

    It has the shape and dtype of the array, which may be a slice with positive strides.
    """
    raise NotImplementedError


def copy_array(array: np.ndarray) -> Tensor:
    """Return a CPU tensor with the values of the array, in memory of its own.

    It has the shape and dtype of the array, which may be a slice with positive strides.
    """
    raise NotImplementedError


def to_array(x: Tensor) -> np.ndarray:
    """Return a NumPy array with the values, shape and dtype of x, in memory of its own.

    A later write to x does not show in the array. x may be on any device, and may be tracked,
    or computed from a tracked tensor.
    """
    raise NotImplementedError


def seeded_normal(shape: tuple[int, ...], seed: int) -> Tensor:
    """Return what torch.randn(shape) would give right after torch.manual_seed(seed).

    The result is a new float32 tensor on the CPU. shape may be (), and the seed is 0 or more.
    The global generator is left exactly as it was, so the caller's next random numbers are the
    same as without this call.
    """
    raise NotImplementedError
