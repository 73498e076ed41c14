"""Made-up wrong answers to 2.1, written from the docstrings alone, and model-labelled."""

import numpy as np
import torch

from grader import mistake


@mistake("pick_device", says="It never calls is_available, so it gives CUDA with no GPU.")
def pick_device_unasked():
    return torch.device("cuda" if torch.cuda.is_available else "cpu")


@mistake("pick_device", says="With no GPU it returns the string 'cpu'.")
def pick_device_string_fallback():
    return torch.device("cuda") if torch.cuda.is_available() else "cpu"


@mistake("describe", says="It says that a tracked leaf needs no gradient.")
def describe_by_grad_fn(x):
    return dict(
        shape=x.shape,
        ndim=x.ndim,
        numel=x.numel(),
        dtype=x.dtype,
        device=x.device,
        requires_grad=x.grad_fn is not None,
    )


@mistake("describe", says="numel is the float 1.0 for a tensor with no axes.")
def describe_numpy_product(x):
    return dict(
        shape=x.shape,
        ndim=x.ndim,
        numel=np.prod(x.shape).item(),
        dtype=x.dtype,
        device=x.device,
        requires_grad=x.requires_grad,
    )


@mistake("describe", says="The shape is a plain tuple, not a torch.Size.")
def describe_tuple_shape(x):
    return dict(
        shape=tuple(x.shape),
        ndim=x.ndim,
        numel=x.numel(),
        dtype=x.dtype,
        device=x.device,
        requires_grad=x.requires_grad,
    )


@mistake("add_on", says="It changes a if a is already on the device.")
def add_on_in_place(a, b, device):
    total = a.to(device)
    total += b.to(device)
    return total


@mistake("add_on", says="It adds into float32 zeros, so int64 inputs give float32.")
def add_on_float_accumulator(a, b, device):
    return torch.zeros(a.shape, device=device) + a.to(device) + b.to(device)


@mistake("add_on", says="It adds on a's device, which fails for a on the CPU and b on meta.")
def add_on_add_then_move(a, b, device):
    return (a + b.to(a.device)).to(device)


@mistake("mixed_matmul", says="It picks the dtype by width, so int64 with float32 gives int64.")
def mixed_matmul_wider_wins(a, b):
    dtype = a.dtype if a.element_size() >= b.element_size() else b.dtype
    return a.to(dtype) @ b.to(dtype)


@mistake("mixed_matmul", says="It computes in float64, which rounds int64 values above 2**53.")
def mixed_matmul_through_double(a, b):
    return (a.double() @ b.double()).to(torch.promote_types(a.dtype, b.dtype))


@mistake("mixed_matmul", says="Two integer dtypes take b's, so int64 with int32 gives int32.")
def mixed_matmul_float_wins(a, b):
    if a.is_floating_point() or b.is_floating_point():
        dtype = torch.promote_types(a.dtype, b.dtype)
    else:
        dtype = b.dtype
    return a.to(dtype) @ b.to(dtype)


@mistake("share_array", says="A slice such as array[::2] is copied, not shared.")
def share_array_made_contiguous(array):
    return torch.from_numpy(array).contiguous()


@mistake("share_array", says="A float64 array becomes a float32 copy.")
def share_array_floats_narrowed(array):
    tensor = torch.from_numpy(array)
    return tensor.float() if tensor.is_floating_point() else tensor


@mistake("copy_array", says="Going through a list turns float64 into float32.")
def copy_array_through_list(array):
    return torch.tensor(array.tolist())


@mistake("copy_array", says="An array with no axes comes back with shape (1,).")
def copy_array_at_least_one_axis(array):
    return torch.from_numpy(np.ascontiguousarray(array)).clone()


@mistake("to_array", says="force=True does not copy a CPU tensor, so later writes show.")
def to_array_forced(x):
    return x.numpy(force=True)


@mistake("to_array", says="A tracked tensor still shares its memory with the array.")
def to_array_copies_if_untracked(x):
    if x.requires_grad:
        return x.detach().cpu().numpy()
    return x.cpu().clone().numpy()


@mistake("to_array", says="A tensor with no axes gives a NumPy scalar, not an array.")
def to_array_times_one(x):
    return x.detach().cpu().numpy() * 1


@mistake("seeded_normal", says="It restores the seed, not the state, so earlier draws repeat.")
def seeded_normal_reseeds(shape, seed):
    before = torch.initial_seed()
    torch.manual_seed(seed)
    result = torch.randn(shape)
    torch.manual_seed(before)
    return result


@mistake("seeded_normal", says="A seed of 0 is taken for no seed.")
def seeded_normal_zero_is_unseeded(shape, seed):
    generator = torch.Generator()
    if seed:
        generator.manual_seed(seed)
    return torch.randn(shape, generator=generator)


@mistake("seeded_normal", says="Unpacking the shape fails for ().")
def seeded_normal_unpacked(shape, seed):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))
