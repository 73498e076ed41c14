"""The public tests of 2.1. `compare` also tries awkward variations of its first example."""

from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np
import pytest
import torch
from probes import check_result_is_new
from torch import float32, float64, int8, int16, int64, uint8

from grader import assert_matches, diagnose

CPU, META = torch.device("cpu"), torch.device("meta")
HUGE = 2**53 + 1  # no float holds it


def pretend_gpu(module, present):
    """A context in which each usual way to ask torch about a GPU gives this answer."""
    answers = [
        (torch.cuda, "is_available", present),
        (torch.cuda, "device_count", int(present)),
        (torch.cuda, "current_device", 0),
        (torch.cuda, "get_device_name", "a pretend GPU"),
        (torch.accelerator, "is_available", present),
        (torch.accelerator, "device_count", int(present)),
        (torch.accelerator, "current_accelerator", torch.device("cuda") if present else None),
    ]
    patches = ExitStack()
    for owner, name, answer in answers:
        imported_as = [key for key, value in vars(module).items() if value is getattr(owner, name)]
        for place, key in [(owner, name), *((module, key) for key in imported_as)]:
            patches.enter_context(mock.patch.object(place, key, lambda *_, _a=answer, **__: _a))
    return patches


def check_pick_device(probe, gpu_present):
    def pick_each_time(module, gpu_present):
        picked = []
        for present in gpu_present:
            with pretend_gpu(module, present):
                picked.append(module.pick_device())
        return picked

    picked = probe(pick_each_time, gpu_present)
    assert not isinstance(picked[0], str), "This is a device's name: wrap it in torch.device."
    assert all(isinstance(one, torch.device) for one in picked), "Return a torch.device."
    assert not any(one.index for one in picked), "The only GPU has the index 0, or none at all."
    kinds = [one.type for one in picked]
    diagnose(
        "It picks CUDA even without a GPU. Call is_available, with its brackets, each time.",
        lambda out: set(kinds) == {"cuda"},
    )
    diagnose(
        "It picks the CPU even with a GPU. Ask torch.cuda each time whether one is available.",
        lambda out: set(kinds) == {"cpu"},
    )
    assert_matches(kinds, ["cuda" if present else "cpu" for present in gpu_present])


@pytest.mark.exercise("pick_device")
def test_pick_device(probe):
    """Picks the CPU without a GPU, and CUDA with one."""
    check_pick_device(probe, [False, True, False])


def facts(x):
    names = "shape", "ndim", "dtype", "device", "requires_grad"
    return {"numel": x.shape.numel(), **{name: getattr(x, name) for name in names}}


def check_counts_are_ints(student, x):
    floats = [key for key, value in student.describe(x).items() if isinstance(value, float)]
    assert not floats, "ndim and numel are ints, not floats."


@pytest.mark.exercise("describe")
def test_describe(compare, student, device):
    """Reports the six facts about a tensor."""
    x = torch.ones(3, 4, device=device)
    diagnose(
        "The keys are not the six that the docstring lists.",
        lambda out: out.keys() != facts(x).keys(),
    )
    diagnose(
        "Some values were turned into strings: leave them as torch gives them.",
        lambda out: any(isinstance(value, str) for value in out.values()),
    )
    by_len = "numel holds the length of the first axis: it counts all the elements."
    others = [[torch.tensor(0)], [torch.ones(2, 0, dtype=torch.bool)], [torch.ones(5, device=META)]]
    others.append([torch.ones(2, 1, 4, dtype=float64, requires_grad=True)])
    mistakes = {by_len: lambda x: facts(x) | {"numel": len(x)}}
    compare("describe", facts, x, also=others, mistakes=mistakes, without=["scales", "negatives"])
    check_counts_are_ints(student, torch.tensor(0))


def sum_on(a, b, device):
    return torch.add(a.cpu(), b.cpu()).to(device)


@pytest.mark.exercise("add_on")
def test_add_on(compare, device):
    """Adds the operands, in their dtype."""
    a, b = torch.tensor([[1.0, 2], [3, 4], [5, 6]]), torch.tensor([[10.0, 20], [40, 30], [0, 70]])
    others = [
        (torch.tensor([HUGE, -1]), torch.tensor([2, 1], device=device), CPU),
        (torch.tensor(1 + 1e-12, dtype=float64), torch.tensor(-1, dtype=float64), CPU),
    ]
    compare("add_on", sum_on, a, b.to(device), device, also=others, rtol=0, atol=0)


def check_add_on_meta(probe, a, b):
    """The meta device holds shapes but no values, and stands in for a GPU on any machine."""

    def add_on_meta(module, a, b, homes):
        result = module.add_on(a.to(homes[0]), b.to(homes[1]), torch.device("meta"))
        return {name: getattr(result, name, None) for name in ("device", "shape", "dtype")}

    diagnose(
        "The sum stayed where the operands were: to returns the moved tensor, so add what it "
        "returns.",
        lambda out: out["device"] == CPU,
    )
    diagnose(
        "The operands were added while on two devices: move both first, and add afterwards.",
        raises="is not on the expected device",
    )
    diagnose(
        "An operand went to the CPU first: move each straight to the device that is asked for.",
        raises="Cannot copy out of meta",
    )
    for homes in [("cpu", "cpu"), ("cpu", "meta"), ("meta", "cpu")]:
        expected = {"device": META, "shape": a.shape, "dtype": a.dtype}
        assert_matches(probe(add_on_meta, a, b, homes), expected)


@pytest.mark.exercise("add_on", weight=2)
def test_add_on_another_device(probe):
    """Puts the sum on the device that is asked for, wherever the operands were."""
    check_add_on_meta(probe, torch.ones(2, 3), torch.ones(2, 3))


def operands(a_dtype, b_dtype, device=CPU):
    a, b = [[1, 2, 0], [3, 5, 4]], [[0.5, 1, 2, 0], [2, 0, 3, 1], [-1, 4, 0, 2]]
    return torch.tensor(a).to(device, a_dtype), torch.tensor(b).to(device, b_dtype)


def check_mixed_matmul(compare, a, b, dtype, **options):
    def product(a, b, via=dtype):
        return a.to(via).mm(b.to(via)).to(dtype)

    diagnose(
        "The product is not in the promoted dtype: ask torch.promote_types, which depends on both.",
        lambda out: out.dtype != dtype,
    )
    unconverted = "The operands still have two dtypes, which @ refuses: promote both first."
    lost = "The dtype is right, but digits were lost: convert first, and multiply afterwards."
    mistakes = {unconverted: ["same dtype", "scalar type"], lost: partial(product, via=float32)}
    compare("mixed_matmul", product, a, b, mistakes=mistakes, **options)


@pytest.mark.exercise("mixed_matmul", weight=2)
@pytest.mark.parametrize(
    ("dtypes", "options"),
    [
        ((float32, float64, float64), {"vary": False, "rtol": 1e-12, "atol": 1e-12}),
        ((float64, float32, float64), {}),
        ((int64, float32, float32), {"vary": False}),
    ],
    ids=["wider b", "wider a", "integer a"],
)
def test_mixed_matmul(compare, device, dtypes, options):
    """Multiplies floats in the promoted dtype."""
    a, b = operands(*dtypes[:2], device)
    check_mixed_matmul(compare, a, b / 10, dtypes[2], **options)


@pytest.mark.exercise("mixed_matmul")
@pytest.mark.parametrize(
    ("row", "dtypes"),
    [([200, 3], (uint8, int8, int16)), ([HUGE, 1], (int64, int64, int64))],
    ids=["small", "huge"],
)
def test_mixed_matmul_integers(compare, row, dtypes):
    """Multiplies integers, in a dtype that holds both kinds."""
    # On the CPU only: CUDA has no matrix product of integers.
    a, b = torch.tensor([row], dtype=dtypes[0]), torch.tensor([[-2], [5]], dtype=dtypes[1])
    check_mixed_matmul(compare, a, b, dtypes[2], vary=False)


def convert_then_overwrite(module, name, array, step):
    """Converts every step-th column of the array, and then fills the array with ones."""
    part = array[..., ::step] if array.ndim else array
    before = part.copy()
    tensor = getattr(module, name)(part)
    intact = np.array_equal(part, before)
    array.fill(1)
    return tensor if intact else "The array changed during the call."


def as_it_was(name, array, step):
    return torch.tensor(array[..., ::step] if array.ndim else array)


def overwritten(name, array, step):
    return torch.ones_like(as_it_was(name, array, step))


OTHER_DTYPE = (
    "The dtype changed on the way: keep that of the input. torch.Tensor(...) and lists of Python "
    "numbers do not."
)


def check_from_array(compare, name, arrays):
    """share_array must follow a later write to the array, and copy_array must not."""
    right = overwritten if name == "share_array" else as_it_was

    def unless_contiguous(name, array, step):
        shared = step == 1 and array.flags.c_contiguous
        return (overwritten if shared else as_it_was)(name, array, step)

    def shared_if_float32(name, array, step):
        return (overwritten if array.dtype == "float32" else as_it_was)(name, array, step).float()

    mistakes = {
        "The tensor is a copy, so a write to the array does not show in it: torch.tensor and "
        "clone copy, and so does contiguous on a slice.": [as_it_was, unless_contiguous],
        "The tensor shares the memory of the array, so it changed with it: from_numpy and "
        "as_tensor do not copy.": overwritten,
        OTHER_DTYPE: [shared_if_float32, lambda *args: right(*args).float()],
    }
    first, *others = [(name, array, step) for array, step in arrays]
    options = {"mistakes": mistakes, "vary": False, "rtol": 0, "atol": 0}
    compare(convert_then_overwrite, right, *first, also=others, **options)


ARRAYS = [
    (np.array([0, -2.5, 3], "float32"), 1),
    (np.array([[0.1, 2, 3], [4, 5, 6]]).T, 1),
    (np.array([[HUGE, 2, 3], [4, 5, -6]]), 2),
    (np.array(5.0), 1),
]


@pytest.mark.exercise("share_array")
def test_share_array(compare):
    """Shows a later write to the array, and keeps its shape and dtype."""
    check_from_array(compare, "share_array", ARRAYS)


@pytest.mark.exercise("copy_array")
def test_copy_array(compare):
    """Keeps its values after a write to the array, and keeps its shape and dtype."""
    check_from_array(compare, "copy_array", ARRAYS)


def to_array_then_overwrite(module, x, computed=False):
    x = x.clone() if computed else x
    array = module.to_array(x)
    x.detach().fill_(1)
    return array


def values_of(x, computed=False):
    return np.array(x.tolist(), dtype=str(x.dtype).removeprefix("torch.")).reshape(x.shape)


def check_to_array(compare, x, **options):
    mistakes = {
        "NumPy cannot take a tracked tensor: detach it first.": "on Tensor that requires grad",
        "NumPy cannot read a GPU's memory: go to the CPU first.": "Use Tensor.cpu()",
        "The array shares the memory of the tensor, so it changed with it: on the CPU, none of "
        "detach, cpu and numpy makes a copy.": lambda *args: np.ones_like(values_of(*args)),
        OTHER_DTYPE: lambda x, *_: np.array(x.tolist()),
    }
    compare(to_array_then_overwrite, values_of, x, mistakes=mistakes, rtol=0, atol=0, **options)


@pytest.mark.exercise("to_array", weight=2)
def test_to_array(compare, device):
    """Gives an array that a later write to the tensor leaves alone."""
    x = torch.tensor([[2.0, 3, 4], [5, 6, 7]], device=device)
    check_to_array(compare, x, also=[[torch.tensor(HUGE, device=device)]], without=["scales"])


@pytest.mark.exercise("to_array")
def test_to_array_tracked(compare, device):
    """Also converts a tracked tensor, and one that was computed from it."""
    x = torch.tensor([[0.1], [2]], dtype=float64, device=device, requires_grad=True)
    check_to_array(compare, x, also={"This x was computed, and is no leaf.": (x, True)}, vary=False)


def after_seed(shape, seed, draw=torch.randn):
    torch.default_generator.manual_seed(seed)
    return draw(shape)


@pytest.mark.exercise("seeded_normal")
def test_seeded_normal(compare, probe):
    """Gives the numbers that randn gives after that seed, in a new tensor each time."""
    mistakes = {
        "These numbers are uniform, from rand: normal ones come from randn.": (
            lambda shape, seed: after_seed(shape, seed, torch.rand)
        ),
        "The new generator was never seeded, so it started from its default seed.": (
            lambda shape, seed: torch.randn(shape, generator=torch.Generator())
        ),
    }
    others = [((2, 9), 0), ((), 7), ((1, 1), 2**31 + 5)]
    compare("seeded_normal", after_seed, (3,), 7, also=others, mistakes=mistakes)
    check_result_is_new(probe, "seeded_normal", ((2,), 5), after_seed((2,), 5))


def check_generator_is_left_alone(probe, shape, seed):
    def draw_midway(module, shape, seed):
        torch.rand(3)  # the caller has drawn some numbers since seeding
        before = torch.get_rng_state()
        result = module.seeded_normal(shape, seed)
        return result, torch.equal(torch.get_rng_state(), before)

    result, untouched = probe(draw_midway, shape, seed)
    assert_matches(result, after_seed(shape, seed))
    assert untouched, (
        "The numbers are right, but the global generator changed, and seeding it again does not "
        "put it back where it was: draw from a torch.Generator of your own."
    )


@pytest.mark.exercise("seeded_normal")
def test_seeded_normal_leaves_the_generator(probe):
    """Leaves the global generator as it was."""
    check_generator_is_left_alone(probe, (2, 1), 12)
