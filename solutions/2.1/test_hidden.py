"""The hidden tests of 2.1: the public rules on other inputs."""

import numpy as np
import pytest
import test_public as public
import torch
from probes import check_result_is_new
from test_public import CPU, HUGE, META, after_seed, facts, operands, sum_on
from torch import bfloat16, float16, float32, float64, int16, int32, int64, uint8

EXACT = {"rtol": 0, "atol": 0}


@pytest.mark.exercise("pick_device")
def test_pick_device(probe):
    """Follows a GPU that comes and goes."""
    public.check_pick_device(probe, [True, False, True])


@pytest.mark.exercise("describe")
def test_describe(compare, device):
    """Describes another tensor."""
    compare("describe", facts, torch.zeros(5, 2, dtype=int16, device=device), vary=False)


@pytest.mark.exercise("describe")
def test_describe_awkward_tensors(compare, student, device):
    """Describes awkward tensors."""
    others = [[torch.zeros((), requires_grad=True)], [torch.zeros(3, 1, dtype=int16).expand(3, 4)]]
    others += [[torch.zeros(0, 3, dtype=torch.bool)], [torch.zeros(1, device=META)]]
    x = torch.randn(4, 3, 1, 2, device=device, requires_grad=True)
    compare("describe", facts, x, also=others, without=["scales", "negatives", "sizes"])
    public.check_counts_are_ints(student, torch.zeros(()))


@pytest.mark.exercise("add_on")
def test_add_on(compare, device):
    """Adds other tensors."""
    a, b = torch.randn(2, 4, 2, dtype=float64)
    others = [
        (torch.tensor(-HUGE), torch.tensor(4), CPU),
        (torch.tensor([100, 7], dtype=uint8), torch.tensor([120, 0], dtype=uint8), device),
        (a, a, CPU),
    ]
    dtypes = [float16, int32]
    compare("add_on", sum_on, a.to(device), b, device, also=others, dtypes=dtypes, **EXACT)


@pytest.mark.exercise("add_on", weight=2)
def test_add_on_another_device(probe):
    """Brings other operands to the device that is asked for."""
    public.check_add_on_meta(probe, *torch.randint(9, (2, 3, 1, 4), dtype=int32))


def product(a, b):
    terms = a[:, :, None] * b
    return terms.sum(1, dtype=terms.dtype)


@pytest.mark.exercise("mixed_matmul", weight=3)
def test_mixed_matmul(compare, device):
    """Multiplies other shapes and dtypes."""
    pairs = [(float16, float32), (float32, int64), (int32, float64), (float32, float32)]
    pairs += [(float16, bfloat16), (int64, float16), (float64, float64)]
    others = [operands(*pair, device) for pair in pairs]
    a, b = torch.randn(4, 2, dtype=float64, device=device), torch.randn(2, 3, device=device)
    compare("mixed_matmul", product, a, b, also=others, vary=False, rtol=1e-12, atol=1e-12)
    compare("mixed_matmul", product, b.T, a.T)


@pytest.mark.exercise("mixed_matmul")
def test_mixed_matmul_integers(compare):
    """Multiplies other integers, without losing a digit."""
    a, b = torch.randint(-99, 99, (2, 3), dtype=int16), torch.randint(10**15, (3, 4))
    others = [operands(int32, int32), operands(uint8, torch.int8), operands(int32, int16)]
    compare("mixed_matmul", product, a, b, also=others)


PLAIN = [(np.arange(8).reshape(4, 1, 2) / 7, 1)]
ARRAYS = [
    (np.array([7], "uint8"), 1),
    (np.arange(-9, 12, dtype="float32").reshape(3, 7), 3),
    (np.array([[0, 2.5], [3, 4]], "float16", order="F"), 1),
    (np.array([True, False, False]), 2),
    (np.array([[-HUGE]]), 1),
    (np.array(3, "int32"), 1),
]


@pytest.mark.parametrize("arrays", [PLAIN, ARRAYS], ids=["plain", "awkward"])
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=pytest.mark.exercise(n)) for n in ("share_array", "copy_array")]
)
def test_from_array(compare, name, arrays):
    """Converts other arrays."""
    public.check_from_array(compare, name, arrays)


@pytest.mark.exercise("to_array", weight=2)
def test_to_array(compare, device):
    """Converts other tensors."""
    x = torch.randn(4, 2, 3, dtype=float64, device=device)
    others = [[x > 0], [x[0, 0, 0]]]
    public.check_to_array(compare, x, also=others, dtypes=[float16, int16], without=["negatives"])


@pytest.mark.exercise("to_array")
def test_to_array_tracked(compare, device):
    """Converts other tracked tensors."""
    x = torch.randn(3, 1, 2, device=device, requires_grad=True)
    public.check_to_array(compare, x, also=[(x, True), (x.sum(), True)], vary=False)


@pytest.mark.exercise("seeded_normal")
def test_seeded_normal(compare, probe):
    """Draws other shapes from other seeds."""
    others = [((), 0), ((3, 2, 5), 2**31 + 5), ((1,), 2**40 + 3), ((4, 4), 1), ((2, 3), 10**6)]
    compare("seeded_normal", after_seed, (3, 2, 5), 2**31 + 5, also=others)
    check_result_is_new(probe, "seeded_normal", ((1, 3), 0), after_seed((1, 3), 0))


@pytest.mark.exercise("seeded_normal", weight=2)
def test_seeded_normal_leaves_the_generator(probe):
    """Leaves the global generator as it was, with another seed."""
    public.check_generator_is_left_alone(probe, (1,), 0)
