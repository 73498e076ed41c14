import numpy as np
import torch


@slip("pick_device", cause="returns a string, not a torch.device")
def device_name():
    name = "cuda" if torch.cuda.is_available() else "cpu"  # <- here
    return name  # <- here


@slip("pick_device", cause="the branches are swapped")
def device_swapped():
    if not torch.cuda.is_available():  # <- here
        return torch.device("cuda")
    return torch.device("cpu")


@slip("describe", cause="len(x) counts rows, not elements")
def numel_by_len(x):
    info = {}
    info["shape"] = x.shape
    info["ndim"] = x.dim()
    info["numel"] = len(x)  # <- here
    info["dtype"] = x.dtype
    info["device"] = x.device
    info["requires_grad"] = x.requires_grad
    return info


@slip("describe", cause="a key is misspelt")
def misspelt_key(x):
    return {
        "shape": x.shape,
        "ndims": x.ndim,  # <- here
        "numel": x.numel(),
        "dtype": x.dtype,
        "device": x.device,
        "requires_grad": x.requires_grad,
    }


@slip("add_on", cause="adds a to itself")
def adds_twice(a, b, device):
    left = a.to(device)
    right = a.to(device)  # <- here
    return left + right


@slip("mixed_matmul", cause="converts only one operand")
def converts_one(a, b):
    common = torch.promote_types(a.dtype, b.dtype)
    a = a.to(common)
    return a @ b  # <- here


@slip("mixed_matmul", cause="multiplies element by element")
def elementwise(a, b):
    common = torch.promote_types(a.dtype, b.dtype)
    a, b = a.to(common), b.to(common)
    return a * b  # <- here


@slip("copy_array", cause="as_tensor shares the memory")
def shares(array):
    result = torch.as_tensor(array)  # <- here
    return result


@slip("to_array", cause="the array shares the tensor's memory")
def no_copy(x):
    plain = x.detach().cpu()  # <- here
    array = plain.numpy()  # <- here
    return array  # <- here


@slip("seeded_normal", cause="rand is uniform")
def uniform(shape, seed):
    generator = torch.Generator().manual_seed(seed)
    return torch.rand(shape, generator=generator)  # <- here


@slip("seeded_normal", cause="restores the state before drawing")
def restores_early(shape, seed):
    state = torch.get_rng_state()
    torch.manual_seed(seed)
    torch.set_rng_state(state)  # <- here
    sample = torch.randn(shape)  # <- here
    return sample


@slip("share_array", cause="a round trip through a list copies")
def through_list(array):
    values = array.tolist()  # <- here
    result = torch.tensor(values, dtype=torch.from_numpy(array).dtype)  # <- here
    return result


@slip("seeded_normal", cause="seeds the global generator")
def global_seed(shape, seed):
    torch.manual_seed(seed)  # <- here
    sample = torch.randn(shape)
    return sample


@slip("mixed_matmul", cause="always converts to float32")
def to_float(a, b):
    a = a.float()  # <- here
    b = b.float()  # <- here
    return a @ b
