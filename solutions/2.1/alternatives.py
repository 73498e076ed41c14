"""Correct answers to 2.1 in other styles. Each must get full marks."""

import numpy as np
import torch
from torch.cuda import is_available

from grader import alternative


@alternative("pick_device")
def counts_the_gpus():
    return torch.device("cuda:0") if torch.cuda.device_count() else torch.device("cpu")


@alternative("pick_device")
def imports_the_question():
    if is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")


@alternative("pick_device")
def asks_for_the_accelerator():
    found = torch.accelerator.current_accelerator(check_available=True)
    return found if found and found.type == "cuda" else torch.device("cpu")


@alternative("describe")
def from_methods(x):
    facts = {name: getattr(x, name) for name in ("requires_grad", "device", "dtype")}
    return dict(facts, numel=x.nelement(), ndim=x.dim(), shape=tuple(x.size()))


@alternative("add_on")
def adds_into_a_copy(a, b, device):
    return a.to(device, copy=True).add_(torch.as_tensor(b, device=device))


@alternative("mixed_matmul")
def lets_broadcasting_promote(a, b):
    products = a[:, :, None] * b
    return products.sum(1, dtype=products.dtype)


@alternative("share_array")
def as_tensor(array):
    return torch.as_tensor(array)


@alternative("copy_array")
def shares_a_copy(array):
    return torch.from_numpy(array.copy())


@alternative("to_array")
def forces_then_copies(x):
    return np.array(x.numpy(force=True))


@alternative("seeded_normal")
def forks_the_generator(shape, seed):
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return torch.empty(shape).normal_()
