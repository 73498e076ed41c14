"""The hidden tests of 2.5: the public rules, on other inputs."""

from functools import partial

import pytest
import test_public as public
import torch
from fits import check_any_fit, random_problem
from probes import check_refuses
from test_public import F32, F64
from torch.nn.functional import mse_loss

LONG_RUN = 105  # past a schedule or a cap that begins at step 100


@pytest.fixture
def randn(device):
    return partial(torch.randn, dtype=F64, device=device)


@pytest.mark.exercise("mse_loss")
def test_mse_loss(compare, randn):
    """Gives PyTorch's loss and gradients for other shapes."""
    a, b = randn(2, 5, 2, 3)
    others = [randn(2), randn(2, 1, 1), (a + 1e4, b + 1e4), (a * 1e-9, b * 1e-9), (a, a + 0)]
    compare("mse_loss", mse_loss, a, b, also=list(map(tuple, others)), grad=True, dtypes=[F32])


@pytest.mark.exercise("mse_loss")
def test_mse_refuses(student, device):
    """Refuses other unequal shapes."""
    shapes = [((4,), (4, 1)), ((5, 2), (1, 2)), ((1, 2), (5, 2)), ((2, 3), (3, 2))]
    check_refuses(student.mse_loss, [*shapes, ((1,), ()), ((), (3,))], device, "they must be equal")


@pytest.mark.exercise("fit_with_optimizer")
def test_fit_with_optimizer(probe, device):
    """Takes the right steps on other data, with PyTorch's optimizer."""
    public.check_uses_optimizer(probe, *random_problem(7, 4, F32, device), 0.08, 3)


@pytest.mark.exercise("fit_with_optimizer")
def test_fit_on_any_data(compare, device):
    """Takes the right steps on awkward data, and over a long run."""
    problem = random_problem(40, 3, F64, device)
    check_any_fit(compare, "fit_with_optimizer", *problem, 0.3, mean=True, long_run=LONG_RUN)


def two_layers(first, second, bias):
    return ((first.tanh() @ second + bias - 3) ** 2).mean()


@pytest.mark.exercise("SGD")
def test_sgd_trains(compare, randn):
    """Trains other parameters as PyTorch's optimizer does."""
    start = [randn(2, 3), randn(3, 1), randn(())]
    plain = two_layers, start, (0.03,), 2
    reference = partial(public.train, torch.optim)
    compare(public.train, reference, two_layers, start, (0.02, 0.7), 4, also=[plain], vary=False)


@pytest.mark.exercise("SGD")
def test_sgd_with_gaps(compare, randn):
    """Follows gradients that come and go, or are zero, and a long run."""
    params = [randn(3, 2), randn(3, 2), randn(())]
    present = [(0, 1, 0), (1, 0, 0), (1, 1, 0)]
    rounds = [
        [torch.randn_like(p) if on else None for p, on in zip(params, row)] for row in present
    ]
    p, grad = randn(2, 2)
    others = [
        ([p], [[grad], [0 * grad], [None], [-grad]], 0.5, 0.9),
        ([p], [[grad * 1e-12]] * 2, 1e12, 0.5),
        ([p], [[grad]] * 2, 0.0, 0.5),
        ([p], [[grad]] * LONG_RUN, 0.01, 0.99),
    ]
    public.check_steps(compare, params, rounds, 0.2, 0.8, also=others, no_grad=True)


def two_optimizers(module, p, q, grad):
    p.requires_grad_().grad, q.requires_grad_().grad = grad.clone(), -grad
    first, second = module.SGD([p], 0.1, 0.5), module.SGD([q], 0.3, 0.9)
    for sgd in (first, second, first, second, module.SGD([p], 0.2, 0.5)):
        sgd.step()
    return p, q


@pytest.mark.exercise("SGD")
def test_sgd_shares_nothing(compare, randn):
    """Two optimizers keep their settings and their velocities apart."""
    compare(two_optimizers, partial(two_optimizers, torch.optim), *randn(3, 2), vary=False)


def check_thermometer(student, device, n, low, span, slope, offset, dtype):
    steps = torch.linspace(0, 1, n, dtype=F64)[torch.randperm(n)] ** 2
    readings = (low + span * steps.round(decimals=2)).to(dtype)
    # Bounded noise keeps both numbers far from 0, where 0.1% would be no room at all.
    celsius = slope * (readings + span * (torch.rand_like(readings) - 0.5) / 10) + offset
    x, y = readings.double(), celsius.double()
    best = float(torch.cov(torch.stack([x, y]))[0, 1] / x.var())
    line = best, float(y.mean() - best * x.mean())
    public.check_calibrate(student, readings.to(device), celsius.to(device), line)


@pytest.mark.exercise("calibrate")
def test_calibrate(student, device):
    """Finds the least-squares line of other thermometers."""
    check_thermometer(student, device, 2, -1, 2, 3, 40, F64)
    check_thermometer(student, device, 150, 20_000, 9000, -0.01, 420, F32)


@pytest.mark.exercise("calibrate")
def test_calibrate_at_any_scale(student, device):
    """Finds the line for tiny values, and for readings that are far from 0."""
    check_thermometer(student, device, 9, -4e-6, 4e-6, 3e8, -2500, F64)
    check_thermometer(student, device, 12, 1.7e9, 600, 1e-6, -1699.998, F64)
