"""Made-up slips in 2.1, written from the docstrings alone, and model-labelled."""

import numpy as np
import torch


@slip("pick_device", cause="is_available is never called, so the test is always true.")
def device_check_not_called():
    if torch.cuda.is_available:  # <- here
        return torch.device("cuda")
    else:
        return torch.device("cpu")


@slip("pick_device", cause="Returns the name of the device as a string.")
def device_as_string():
    has_gpu = torch.cuda.is_available()
    device = "cuda" if has_gpu else "cpu"  # <- here
    return device


@slip("describe", cause="Stores the method numel instead of calling it.")
def describe_numel_method(x):
    info = {}
    info["shape"] = x.shape
    info["ndim"] = x.ndim
    info["numel"] = x.numel  # <- here
    info["dtype"] = x.dtype
    info["device"] = x.device
    info["requires_grad"] = x.requires_grad
    return info


@slip("describe", cause="len(x) is the length of the first axis, not the number of axes.")
def describe_len_for_ndim(x):
    return {
        "shape": x.size(),
        "ndim": len(x),  # <- here
        "numel": x.numel(),
        "dtype": x.dtype,
        "device": x.device,
        "requires_grad": x.requires_grad,
    }


@slip("add_on", cause="Treats .to() as if it moved a tensor in place.")
def add_on_discards_move(a, b, device):
    a.to(device)  # <- here
    b.to(device)  # <- here
    total = a + b
    return total


@slip("add_on", cause="Adds in place to a tensor that .to() did not copy.")
def add_on_plus_equals(a, b, device):
    result = a.to(device)
    other = b.to(device)
    result += other  # <- here
    return result


@slip("mixed_matmul", cause="Passes tensors to promote_types instead of their dtypes.")
def matmul_promotes_tensors(a, b):
    common = torch.promote_types(a, b)  # <- here
    a2 = a.to(common)
    b2 = b.to(common)
    return torch.matmul(a2, b2)


@slip("mixed_matmul", cause="Converts the product instead of the two factors.")
def matmul_casts_afterwards(a, b):
    dt = torch.promote_types(a.dtype, b.dtype)
    product = a @ b  # <- here
    return product.to(dt)


@slip("mixed_matmul", cause="Uses * for the matrix product.")
def matmul_with_star(a, b):
    t = torch.promote_types(a.dtype, b.dtype)
    a = a.type(t)
    b = b.type(t)
    return a * b  # <- here


@slip("share_array", cause="torch.tensor copies the array.")
def share_by_constructor(array):
    t = torch.tensor(array)  # <- here
    return t


@slip("share_array", cause="A habitual .float() changes the dtype and so copies.")
def share_then_float(array):
    return torch.from_numpy(array).float()  # <- here


@slip("copy_array", cause="Tensors have clone(), not NumPy's copy().")
def copy_method_on_tensor(array):
    shared = torch.from_numpy(array)
    own = shared.copy()  # <- here
    return own


@slip("copy_array", cause="A full slice of an array is a view, unlike that of a list.")
def copy_by_full_slice(array):
    duplicate = array[:]  # <- here
    return torch.from_numpy(duplicate)


@slip("to_array", cause="Does not detach a tracked tensor before numpy().")
def array_without_detach(x):
    on_cpu = x.cpu().clone()  # <- here
    return on_cpu.numpy()  # <- here


@slip("to_array", cause="Believes that detach() makes a copy.")
def array_still_shared(x):
    y = x.detach()
    y = y.cpu()
    arr = y.numpy()  # <- here
    return arr


@slip("seeded_normal", cause="Saves the generator's state only after seeding it.")
def normal_saves_state_late(shape, seed):
    torch.manual_seed(seed)  # <- here
    old_state = torch.get_rng_state()  # <- here
    numbers = torch.randn(shape)
    torch.set_rng_state(old_state)
    return numbers


@slip("seeded_normal", cause="Makes a generator but does not pass it to randn.")
def normal_generator_unused(shape, seed):
    gen = torch.Generator()
    gen.manual_seed(seed)
    return torch.randn(shape, dtype=torch.float32)  # <- here
