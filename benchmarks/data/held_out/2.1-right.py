"""Made-up right answers to 2.1, written from its stub and handout, and model-labelled."""

import copy

import numpy as np
import torch

from grader import alternative


@alternative("pick_device")
def by_lookup():
    return torch.device({True: "cuda", False: "cpu"}[torch.cuda.is_available()])


@alternative("pick_device")
def first_gpu():
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", 0)
    return device


@alternative("describe")
def by_getattr(x):
    facts = {key: getattr(x, key) for key in ("requires_grad", "device", "dtype", "ndim", "shape")}
    return facts | {"numel": x.shape.numel()}


@alternative("describe")
def counts_itself(x):
    count = 1
    for length in x.size():
        count *= length
    return dict(
        shape=x.size(),
        ndim=len(x.size()),
        numel=count,
        dtype=x.dtype,
        device=x.device,
        requires_grad=bool(x.requires_grad),
    )


@alternative("add_on")
def into_a_copy(a, b, device):
    return a.to(device, copy=True).add_(b.to(device))


@alternative("add_on")
def moves_if_needed(a, b, device):
    a, b = (t if t.device == device else t.to(device=device) for t in (a, b))
    return torch.add(b, a)


@alternative("mixed_matmul")
def by_broadcasting(a, b):
    products = a[:, :, None] * b[None, :, :]
    return products.sum(1, dtype=products.dtype)


@alternative("mixed_matmul")
def by_result_type(a, b):
    dtype = torch.result_type(a, b)
    return torch.einsum("nk,km->nm", a.type(dtype), b.type(dtype))


@alternative("share_array")
def by_dlpack(array):
    return torch.from_dlpack(array)


@alternative("share_array")
def of_a_view(array):
    return torch.as_tensor(array.view(), device="cpu")


@alternative("copy_array")
def by_deepcopy(array):
    return torch.from_numpy(copy.deepcopy(array))


@alternative("copy_array")
def into_empty(array):
    shared = torch.from_numpy(array)
    return torch.empty(shared.shape, dtype=shared.dtype).copy_(shared)


@alternative("to_array")
def forced(x):
    return np.copy(x.numpy(force=True))


@alternative("to_array")
def by_data(x):
    return x.data.to("cpu", copy=True).numpy()


@alternative("seeded_normal")
def fills_empty(shape, seed):
    generator = torch.Generator(device="cpu")
    generator.manual_seed(seed)
    return torch.empty(shape).normal_(generator=generator)


@alternative("seeded_normal")
def restores_finally(shape, seed):
    state = torch.random.get_rng_state()
    try:
        torch.default_generator.manual_seed(seed)
        return torch.randn(size=shape)
    finally:
        torch.random.set_rng_state(state)
