"""The hidden tests of 2.3: the public rules, on other inputs."""

from functools import partial

import pytest
import test_public as public
import torch
from test_public import F32, F64, check_evaluate, failing
from torch.autograd.functional import jacobian

# Digits that a detour through float32, or a finite difference, would lose.
TIGHT = {"rtol": 1e-10, "dtypes": [F32]}


@pytest.fixture
def rand(device):
    return lambda *shape: torch.rand(shape, dtype=F64, device=device) + 0.5


def same(x):
    return x


def sine(x):
    return x.sin()


def shifted(x):
    return x - 2


def faint(x):
    return 1e-12 * x**4


def running_product(x):
    return x.cumprod(-1)


def column_energy(x):
    return x.square().sum(0)


def outer_square(x):
    return x[:, None] * x.flip(0)


def powers(x):
    return torch.cat([x, x[:1] ** 2, x[-1:] ** 3])


def inner_neighbours(x):
    return x[1:-2] * x[2:-1]


def length(x):
    return x.square().sum(0, keepdim=True).sqrt()


def total(x):
    return x.sum()


def sum_of_cubes(x):
    return (x**3).sum()


def distances(w, batch):
    return (batch - w).square().flatten(1).sum(1)


def scores(w, batch):
    return batch @ w


@pytest.mark.exercise("affine_grads")
def test_affine_grads(compare, rand):
    """Gives both gradients for other shapes and values."""
    shapes = [((), (), ()), ((2, 3), (), ()), ((4,), (4,), ()), ((1, 1), (), (1, 1))]
    others = [[rand(*shape) - 1 for shape in three] for three in shapes]
    others.append([rand(3), rand() * 0, rand(3) * 0])
    compare("affine_grads", public.affine_grads, *rand(3, 3, 4), also=others, **TIGHT)


@pytest.mark.exercise("vjp")
def test_vjp(compare, rand):
    """Follows the seed for other functions and shapes."""
    pairs = [(running_product, rand(4)), (outer_square, rand(3)), (total, rand(2)), (sine, rand())]
    pairs += [(length, rand(3)), (same, rand(2, 2)), (faint, rand(2))]
    others = [(f, x, rand(*f(x).shape) - 1) for f, x in pairs]
    others += [(sine, rand(2), rand(2) * 0), (shifted, rand(2), rand(2).new_tensor([3, -3]))]
    compare("vjp", public.vjp, column_energy, rand(2, 4, 3), rand(4, 3), also=others, **TIGHT)


@pytest.mark.exercise("jacobian")
def test_square_jacobian(compare, rand):
    """Gives the square Jacobians of other functions."""
    x = rand(3).float()
    compare("jacobian", jacobian, running_product, x, also=[(shifted, x)], vary=False)


@pytest.mark.exercise("jacobian")
def test_oblong_jacobian(compare, rand):
    """Gives the tall and wide Jacobians of other functions, at awkward points."""
    others = [(powers, rand(1)), (length, rand(4)), (inner_neighbours, rand(5)), (same, rand(2))]
    others += [(faint, rand(2)), (powers, rand(2) * 0), (sine, rand(1))]
    compare("jacobian", jacobian, powers, rand(2), also=others, **TIGHT)


@pytest.mark.exercise("detached_grad")
def test_detached_grad(compare, rand):
    """Holds other functions constant."""
    others = [(sine, rand()), (shifted, rand(4) * 0), (faint, rand(1))]
    compare(
        "detached_grad", public.detached_grad, running_product, rand(2, 3), also=others, **TIGHT
    )


@pytest.mark.exercise("intermediate_grad")
def test_intermediate_grad(compare, rand):
    """Stops at f(x) for other functions and shapes."""
    check = partial(compare, "intermediate_grad", public.intermediate_grad)
    others = [(outer_square, sum_of_cubes, rand(2)), (total, sine, rand(3)), (sine, sine, rand())]
    others += [(shifted, total, rand(2)), (same, sum_of_cubes, rand(2)), (length, total, rand(2))]
    check(column_energy, sum_of_cubes, rand(2, 4, 3), also=others, **TIGHT)


@pytest.mark.exercise("accumulated_grad")
def test_accumulated_grad(compare, rand):
    """Matches one full batch for other losses and splits."""
    check = partial(compare, "accumulated_grad", public.accumulated_grad)
    w, twice = rand(3), rand(2, 3)
    others = [
        (distances, rand(), [rand(1, 3)]),
        (distances, rand(1, 3), list(rand(21, 3).split([1, 5, 1, 1, 2, 3, 1, 2, 1, 1, 1, 2]))),
        (distances, w, [w[None], twice, twice]),
        (scores, w, [-twice, 0 * twice, rand(3, 3)]),
    ]
    check(distances, w, [rand(4, 3), rand(2, 3)], also=others, **TIGHT)


@pytest.mark.exercise("second_derivative")
def test_second_derivative(compare, rand):
    """Differentiates other functions twice."""
    check = partial(compare, "second_derivative", public.second_derivative)
    others = [(sine, rand()), (lambda x: x * x.log(), rand(2, 1, 3)), (faint, rand(2))]
    others += [(lambda x: x.cos(), rand(2) * 0), (lambda x: x * x, rand(2).new_tensor([2, -2]))]
    check(sine, rand(2, 3), also=others, **TIGHT)


@pytest.mark.exercise("evaluate", weight=2)
def test_evaluate(probe, rand):
    """Runs other functions with grad mode off, and restores it."""
    check_evaluate(probe, total, rand(2, 3).T, mode_before=True)
    check_evaluate(probe, length, rand(3).float(), mode_before=False)


@pytest.mark.exercise("evaluate")
def test_evaluate_when_f_raises(probe, rand):
    """Restores either mode after an exception."""
    check_evaluate(probe, failing, rand(), mode_before=True)
    check_evaluate(probe, failing, rand(), mode_before=False)
