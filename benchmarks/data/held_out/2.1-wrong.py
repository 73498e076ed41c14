"""Made-up wrong answers to 2.1, written from its stub and handout, and model-labelled."""

import numpy as np
import torch

from grader import mistake


@mistake("pick_device", says="it returns the current CUDA index, an int")
def current_index():
    if torch.cuda.is_available():
        return torch.cuda.current_device()
    return torch.device("cpu")


@mistake("pick_device", says="it asks whether torch was built with CUDA")
def built_with_cuda():
    return torch.device("cuda" if torch.backends.cuda.is_built() else "cpu")


@mistake("describe", says="numel is a float for a tensor with no axes")
def numel_by_numpy(x):
    return {
        "shape": x.size(),
        "ndim": x.dim(),
        "numel": np.prod(x.size()),
        "dtype": x.dtype,
        "device": x.device,
        "requires_grad": x.requires_grad,
    }


@mistake("describe", says="a tracked leaf has no grad_fn")
def tracked_by_grad_fn(x):
    facts = {"shape": x.shape, "ndim": x.ndim, "numel": x.numel()}
    facts.update(dtype=x.dtype, device=x.device, requires_grad=x.grad_fn is not None)
    return facts


@mistake("describe", says="the device is a string")
def device_type(x):
    return dict(
        shape=x.shape,
        ndim=len(x.shape),
        numel=x.nelement(),
        dtype=x.dtype,
        device=x.device.type,
        requires_grad=x.requires_grad,
    )


@mistake("add_on", says="it adds into b where b is already there")
def adds_into_b(a, b, device):
    total = b.to(device)
    total += a.to(device)
    return total


@mistake("add_on", says="it moves neither where a is already there")
def asks_only_a(a, b, device):
    if a.device != device:
        a, b = a.to(device), b.to(device)
    return a + b


@mistake("add_on", says="the sum is float32")
def adds_into_zeros(a, b, device):
    total = torch.zeros(a.shape, device=device)
    total += a.to(device)
    total += b.to(device)
    return total


@mistake("mixed_matmul", says="int64 beats float32")
def wider_wins(a, b):
    dtype = a.dtype if a.element_size() >= b.element_size() else b.dtype
    return a.to(dtype) @ b.to(dtype)


@mistake("mixed_matmul", says="two integer dtypes give a float")
def floats_when_mixed(a, b):
    if a.dtype == b.dtype:
        return a @ b
    if torch.float64 in (a.dtype, b.dtype):
        return a.double() @ b.double()
    return a.float() @ b.float()


@mistake("mixed_matmul", says="the result is on the CPU")
def type_by_constructor(a, b):
    dtype = torch.promote_types(a.dtype, b.dtype)
    return torch.mm(torch.tensor(a.tolist(), dtype=dtype), torch.tensor(b.tolist(), dtype=dtype))


@mistake("share_array", says="a slice is copied")
def shared_contiguous(array):
    return torch.from_numpy(array).contiguous()


@mistake("share_array", says="it converts to float32")
def shared_float(array):
    return torch.as_tensor(array, dtype=torch.float32)


@mistake("copy_array", says="detach does not copy")
def detached(array):
    return torch.from_numpy(array).detach()


@mistake("copy_array", says="an array with no axes gains one")
def contiguous_copy(array):
    return torch.from_numpy(np.ascontiguousarray(array).copy())


@mistake("to_array", says="it copies only a tracked tensor")
def clones_if_tracked(x):
    if x.requires_grad:
        x = x.detach().clone()
    return x.cpu().numpy()


@mistake("to_array", says="the dtype is lost")
def through_a_list(x):
    return np.array(x.tolist())


@mistake("to_array", says="it fails for a tensor that is not a leaf")
def untracks(x):
    x.requires_grad = False
    return x.cpu().numpy().copy()


@mistake("seeded_normal", says="it restores the seed, not the state")
def reseeds(shape, seed):
    before = torch.initial_seed()
    torch.manual_seed(seed)
    values = torch.randn(shape)
    torch.manual_seed(before)
    return values


@mistake("seeded_normal", says="it fails for the shape ()")
def unpacks_shape(shape, seed):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


@mistake("seeded_normal", says="manual_seed returns the global generator")
def global_generator(shape, seed):
    generator = torch.manual_seed(seed)
    return torch.randn(shape, generator=generator)
