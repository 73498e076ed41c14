"""Made-up right answers to 2.1, written from the docstrings alone, and model-labelled."""

import math

import numpy as np
import torch

from grader import alternative


@alternative("pick_device")
def pick_device_early_return():
    if not torch.cuda.is_available():
        return torch.device("cpu")
    return torch.device("cuda")


@alternative("pick_device")
def pick_device_lookup():
    names = {True: "cuda", False: "cpu"}
    return torch.device(names[bool(torch.cuda.is_available())])


@alternative("describe")
def describe_getattr(x):
    keys = ("requires_grad", "device", "dtype", "ndim", "shape")
    return {key: getattr(x, key) for key in keys} | {"numel": x.nelement()}


@alternative("describe")
def describe_from_size(x):
    size = x.size()
    return dict(
        shape=size,
        ndim=len(size),
        numel=math.prod(size),
        dtype=x.dtype,
        device=x.device,
        requires_grad=x.requires_grad,
    )


@alternative("add_on")
def add_on_forced_copy(a, b, device):
    return a.to(device, copy=True).add_(b.to(device))


@alternative("add_on")
def add_on_only_if_needed(a, b, device):
    left, right = (t if t.device == device else t.to(device) for t in (a, b))
    return torch.add(left, right)


@alternative("mixed_matmul")
def mixed_matmul_result_type(a, b):
    dtype = torch.result_type(a, b)
    return torch.mm(a.type(dtype), b.type(dtype))


@alternative("mixed_matmul")
def mixed_matmul_broadcast_sum(a, b):
    dtype = torch.promote_types(a.dtype, b.dtype)
    return (a.to(dtype)[:, :, None] * b.to(dtype)[None]).sum(1, dtype=dtype)


@alternative("share_array")
def share_array_as_tensor(array):
    return torch.as_tensor(array)


@alternative("share_array")
def share_array_dlpack(array):
    return torch.from_dlpack(array)


@alternative("share_array")
def share_array_from_numpy(array):
    return torch.from_numpy(np.asarray(array))


@alternative("copy_array")
def copy_array_numpy_copy(array):
    return torch.from_numpy(np.array(array, order="C"))


@alternative("copy_array")
def copy_array_into_empty(array):
    source = torch.from_numpy(array)
    return torch.empty(source.shape, dtype=source.dtype).copy_(source)


@alternative("to_array")
def to_array_force_and_copy(x):
    return x.numpy(force=True).copy()


@alternative("to_array")
def to_array_no_grad_copy(x):
    with torch.no_grad():
        fresh = torch.empty(x.shape, dtype=x.dtype, device="cpu")
        fresh.copy_(x)
    return fresh.numpy()


@alternative("seeded_normal")
def seeded_normal_forked(shape, seed):
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return torch.randn(shape)


@alternative("seeded_normal")
def seeded_normal_filled(shape, seed):
    generator = torch.Generator(device="cpu")
    generator.manual_seed(seed)
    return torch.empty(shape, dtype=torch.float32).normal_(generator=generator)
