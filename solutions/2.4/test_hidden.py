"""The hidden tests of 2.4: the public rules, on other inputs."""

from functools import partial

import pytest
import test_public as public
import torch
from fits import check_any_fit, linear_fit, random_problem
from test_public import F32, F64

LONG_RUN = 105  # past a schedule or a cap that begins at step 100


def random_arrays(n, d):
    return [part.numpy() for part in random_problem(n, d, F64, "cpu")]


def ripples(w):
    return (w.sin() + w**2).sum()


def below_zero(w):
    return w.exp().sum().log() - 50


def descend(f, w, lr, steps):
    for _ in range(steps):
        w = w.detach().requires_grad_()
        w = w - lr * torch.autograd.grad(f(w), w)[0]
    return w


@pytest.mark.exercise("numpy_grads")
def test_numpy_grads(compare, probe):
    """Gives the gradients for other data, by NumPy alone."""
    compare("numpy_grads", public.exact_grads, *random_arrays(2, 4), vary=False)
    public.check_numpy_only(probe, "numpy_grads", *random_arrays(3, 1))


@pytest.mark.exercise("numpy_grads")
def test_numpy_grads_on_any_data(compare):
    """Gives the gradients for awkward data."""
    x, y, w, b = random_arrays(5, 3)
    others = [random_arrays(1, 1), random_arrays(70, 2), (x, 0 * y, 0 * w, b)]
    others.append((x, y * 1e-9, w * 1e-9, b * 1e-9))
    compare("numpy_grads", public.exact_grads, x, y, w, b, also=others, rtol=1e-10)


@pytest.mark.exercise("fit_numpy")
def test_fit_numpy(compare, probe):
    """Takes the right steps on other data, by NumPy alone."""
    args = *random_arrays(7, 4), 0.02, 5
    compare("fit_numpy", partial(linear_fit, mean=False), *args, vary=False)
    public.check_numpy_only(probe, "fit_numpy", *args)


@pytest.mark.exercise("fit_numpy")
def test_fit_numpy_on_any_data(compare):
    """Takes the right steps on awkward data, and over a long run."""
    arrays = random_arrays(40, 3)
    check_any_fit(compare, "fit_numpy", *arrays, 0.02, mean=False, long_run=LONG_RUN, rtol=1e-10)


@pytest.mark.exercise("sgd_step")
def test_sgd_step_in_a_loop(compare, device):
    """Trains another tensor on another function."""
    compare(public.train, descend, ripples, torch.rand(2, 3, device=device), 0.2, 3, vary=False)


@pytest.mark.exercise("sgd_step")
def test_sgd_step_on_other_lists(compare, device):
    """Moves, skips and clears the tensors of other lists."""
    shapes = (3, 2), (2,), (), (1,), (3, 2)
    tensors = [torch.randn(shape, dtype=F64, device=device) for shape in shapes]
    grads = [None if at % 2 else torch.randn_like(p) for at, p in enumerate(tensors)]
    p = tensors[0]
    others = [([p, p + 0], [p * 1e-12, p - p.flip(0)], [True, True], 10**9)]
    args = tensors, grads, [True, False, True, True, True], 0.03
    public.check_one_step(compare, *args, also=others, dtypes=[F32], no_grad=True)


@pytest.mark.exercise("descend")
def test_descend(compare, device):
    """Takes the right steps on other functions."""
    w = torch.rand(3, 1, 2, dtype=F64, device=device)
    others = [(ripples, w.max().float(), 0.1, 2), (ripples, w, 0.1, 0)]
    compare("descend", descend, below_zero, w, 0.3, 4, also=others, vary=False)


@pytest.mark.exercise("descend")
def test_descend_from_any_start(compare, device):
    """Takes the right steps from other starts, and over a long run."""
    public.check_any_descent(compare, torch.randn(4, 2, dtype=F64, device=device), LONG_RUN)


@pytest.mark.exercise("fit_autograd")
def test_fit_autograd(probe, device):
    """Takes the right steps on other data, with autograd."""
    public.check_uses_autograd(probe, *random_problem(7, 4, F32, device), 0.02, 4)


@pytest.mark.exercise("fit_autograd")
def test_fit_autograd_on_any_data(compare, device):
    """Takes the right steps on awkward data, and over a long run."""
    problem = random_problem(40, 3, F64, device)
    check_any_fit(compare, "fit_autograd", *problem, 0.02, mean=False, long_run=LONG_RUN)
