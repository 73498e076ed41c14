"""Wrong answers to 2.1, each with a fragment of the diagnosis that it must get."""

import numpy as np
import torch

from grader import mistake


@mistake("pick_device", says="wrap it in torch.device")
def returns_the_name():
    return "cuda" if torch.cuda.is_available() else "cpu"


@mistake("pick_device", says="even without a GPU")
def never_calls_is_available():
    return torch.device("cuda" if torch.cuda.is_available else "cpu")


@mistake("pick_device", says="even with a GPU")
def always_the_cpu():
    return torch.device("cpu")


def attributes(x):
    return {
        name: getattr(x, name) for name in ("shape", "ndim", "dtype", "device", "requires_grad")
    }


@mistake("describe", says="not the six")
def leaves_out_numel(x):
    return attributes(x)


@mistake("describe", says="turned into strings")
def names_the_dtype(x):
    return attributes(x) | {"numel": x.numel(), "dtype": str(x.dtype)}


@mistake("describe", says="length of the first axis")
def counts_with_len(x):
    return attributes(x) | {"numel": len(x)}


@mistake("add_on", says="stayed where the operands were")
def drops_what_to_returns(a, b, device):
    a.to(device)
    b.to(device)
    return a + b


@mistake("add_on", says="while on two devices")
def moves_only_the_sum(a, b, device):
    return (a + b).to(device)


@mistake("mixed_matmul", says="still have two dtypes")
def converts_nothing(a, b):
    return a @ b


@mistake("mixed_matmul", says="not in the promoted dtype")
def follows_the_first_operand(a, b):
    return a @ b.to(a.dtype)


@mistake("mixed_matmul", says="not in the promoted dtype")
def takes_the_wider_dtype(a, b):
    wider = max(a.dtype, b.dtype, key=lambda dtype: dtype.itemsize)
    return a.to(wider) @ b.to(wider)


@mistake("mixed_matmul", says="digits were lost")
def converts_afterwards(a, b):
    return (a.float() @ b.float()).to(torch.promote_types(a.dtype, b.dtype))


@mistake("share_array", says="is a copy")
def uses_the_constructor(array):
    return torch.tensor(array)


@mistake("share_array", says="contiguous on a slice")
def copies_a_slice(array):
    return torch.from_numpy(np.asarray(array, order="C"))


@mistake("share_array", says="dtype changed")
def converts_to_float32(array):
    return torch.from_numpy(array).float()


@mistake("copy_array", says="shares the memory")
def uses_as_tensor(array):
    return torch.as_tensor(array)


@mistake("copy_array", says="dtype changed")
def capital_tensor(array):
    return torch.Tensor(array).clone()


@mistake("to_array", says="shares the memory")
def never_copies(x):
    return x.detach().cpu().numpy()


@mistake("to_array", says="detach it first")
def never_detaches(x):
    return x.cpu().numpy().copy()


@mistake("to_array", says="dtype changed")
def goes_through_a_list(x):
    return np.array(x.tolist())


@mistake("seeded_normal", says="global generator changed")
def seeds_the_global_generator(shape, seed):
    torch.manual_seed(seed)
    return torch.randn(shape)


@mistake("seeded_normal", says="does not put it back")
def restores_the_seed_but_not_the_state(shape, seed):
    earlier = torch.initial_seed()
    result = seeds_the_global_generator(shape, seed)
    torch.manual_seed(earlier)
    return result


@mistake("seeded_normal", says="never seeded")
def unseeded_generator(shape, seed):
    return torch.randn(shape, generator=torch.Generator())


@mistake("seeded_normal", says="are uniform")
def uniform(shape, seed):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed))


# These are right on kind inputs, and wrong on awkward ones.


@mistake("pick_device", says="index 0")
def names_a_second_gpu():
    return torch.device("cuda:1" if torch.cuda.is_available() else "cpu")


@mistake("describe", says="transposed")
def counts_through_a_view(x):
    return attributes(x) | {"numel": x.view(-1).shape[0]}


@mistake("add_on", says="wrong values")
def adds_in_float64(a, b, device):
    return (a.to(device).double() + b.to(device).double()).to(a.dtype)


@mistake("mixed_matmul", says="digits were lost")
def always_through_floats(a, b):
    dtype = torch.promote_types(a.dtype, b.dtype)
    return (
        (a.double() @ b.double()).to(dtype)
        if dtype.is_floating_point
        else converts_afterwards(a, b)
    )


@mistake("copy_array", says="extra axis")
def gives_a_scalar_an_axis(array):
    return torch.tensor(np.array(array, ndmin=1))


@mistake("to_array", says="is no leaf")
def switches_tracking_off(x):
    return np.array(x.requires_grad_(False).cpu().numpy())


@mistake("seeded_normal", says="same tensor")
def remembers_its_results(shape, seed, memory={}):  # noqa: B006
    drawn = torch.randn(shape, generator=torch.Generator().manual_seed(seed))
    return memory.setdefault((tuple(shape), seed), drawn)


@mistake("describe", says="ints, not floats")
def counts_by_summing_ones(x):
    return attributes(x) | {"numel": torch.ones(x.shape).sum().item()}
