"""The public tests of 2.5. `compare` also tries awkward variations of its first example."""

import math
from functools import partial
from itertools import accumulate
from operator import mul

import fits
import pytest
import torch
from probes import check_refuses
from torch.nn.functional import mse_loss
from torch.optim.optimizer import register_optimizer_step_post_hook as after_step
from torch.optim.optimizer import register_optimizer_step_pre_hook as before_step

from grader import assert_matches, diagnose, matches

F32, F64 = torch.float32, torch.float64


@pytest.mark.exercise("mse_loss", weight=2)
def test_mse_is_the_mean(compare, device):
    """The loss is the mean of the squared differences, and gradients flow to both tensors."""
    summed = partial(mse_loss, reduction="sum")
    mistakes = {
        "This is the sum of the squares. Take their mean.": summed,
        "Divide by the number of elements, not of rows.": lambda a, b: summed(a, b) / len(a),
        "This is half the mean. The mean squared error has no half in it.": (
            lambda a, b: mse_loss(a, b) / 2
        ),
        "This is the root of the mean squared error. Take no root.": (
            lambda a, b: mse_loss(a, b).sqrt()
        ),
        "These are the squares themselves. Take their mean.": partial(mse_loss, reduction="none"),
        "The loss is a Python number, which no gradient can flow through. Return the tensor.": (
            lambda a, b: mse_loss(a, b).item()
        ),
    }
    a, b = torch.tensor([[[1.0, 2, 6], [0, -4, 2]], [[1, 5, 3], [2, -3, 4]]], device=device)
    others = [(a[0].double(), b[0].double()), (a[0, 1], b[0, 1]), (a, a.clone())]
    compare("mse_loss", mse_loss, a, b, also=others, grad=True, mistakes=mistakes)


@pytest.mark.exercise("mse_loss")
def test_mse_refuses_unequal_shapes(student, device):
    """Unequal shapes raise ValueError, even when they would broadcast."""
    shapes = [((3, 1), (3,)), ((2, 3), (2, 4)), ((2,), ())]
    check_refuses(student.mse_loss, shapes, device, "they must be equal")


@pytest.mark.exercise("fit_with_optimizer", weight=2)
def test_fit_steps(student, device):
    """Takes the right first steps on the mean squared error."""
    problem = fits.known_problem(F32, device)
    fits.check_first_steps(student.fit_with_optimizer, *problem, 0.15, mean=True)


@pytest.mark.exercise("fit_with_optimizer")
def test_fit_on_any_data(compare, device):
    """Takes the right steps on awkward data, and over a longer run."""
    problem = fits.known_problem(F64, device)
    fits.check_any_fit(compare, "fit_with_optimizer", *problem, 0.15, mean=True, long_run=12)


def fit_and_watch(module, x, y, w, b, lr, steps):
    states = []  # before and after each step

    def note(optimizer, *_):
        if isinstance(optimizer, torch.optim.SGD):
            states.append([p.tolist() for group in optimizer.param_groups for p in group["params"]])

    with before_step(note), after_step(note):
        return module.fit_with_optimizer(x, y, w, b, lr, steps), states[::2] != states[1::2]


def check_uses_optimizer(probe, *args):
    result, stepped = probe(fit_and_watch, *args)
    assert_matches(result, fits.linear_fit(*args, mean=True), rtol=1e-4)
    assert stepped, "No optimizer of PyTorch's moved anything. Use torch.optim.SGD here."


@pytest.mark.exercise("fit_with_optimizer")
def test_fit_uses_the_optimizer(probe, device):
    """torch.optim.SGD makes the updates."""
    check_uses_optimizer(probe, *fits.known_problem(F32, device), 0.15, 1)


def valley(p, q):
    return (p**2).sum() + (q - p.sum()) ** 2


def train(module, loss, params, settings, steps):
    sgd = module.SGD([p.requires_grad_() for p in params], *settings)
    for _ in range(steps):
        sgd.zero_grad()
        loss(*params).backward()
        sgd.step()
    return params


def check_training(probe, loss, start, *settings):
    """settings are (lr,) or (lr, momentum)."""
    momentum = settings[1] if len(settings) > 1 else 0
    slips = [
        fits.scaled(1 - momentum, "The gradient was scaled by 1 - momentum. Add all of it to v."),
        fits.Slip(2, -momentum, "The move has no momentum. Keep v between steps, and move by it."),
        fits.Slip(
            2,
            1 - momentum,
            "The first gradient still counts in full. Check that v is multiplied by momentum, "
            "which is 0 by default, and that zero_grad() clears .grad.",
        ),
        fits.Slip(3, -(momentum**2), "Only the last gradient was remembered. Store v, not .grad."),
    ]
    diagnose(
        "Before the first backward pass, .grad is None. zero_grad() has to allow for that.",
        raises="'NoneType' object has no attribute 'zero_'",
    )
    path = [train(torch.optim, loss, [p.clone() for p in start], settings, k) for k in range(4)]
    fits.check_fit(lambda steps: probe(train, loss, path[0], settings, steps), path, slips)


@pytest.mark.exercise("SGD", weight=2)
@pytest.mark.parametrize(
    ("settings", "dtype"), [((0.1,), F32), ((0.05, 0.9), F64)], ids=["plain", "momentum"]
)
def test_sgd_trains(probe, device, settings, dtype):
    """Takes the right steps in a training loop, without momentum and with it."""
    start = [torch.tensor(values, dtype=dtype, device=device) for values in ([1, 3], -2)]
    check_training(probe, valley, start, *settings)


def step_with(module, params, rounds, lr, momentum):
    """Steps once for each round of gradients, which are written into the same .grad each time."""
    mode, kept = torch.is_grad_enabled(), True
    sgd = module.SGD((p.requires_grad_() for p in params), lr, momentum)  # from a generator
    for grads in rounds:
        for p, grad in zip(params, grads):
            fresh = grad is None or p.grad is None
            p.grad = (grad if grad is None else grad.clone()) if fresh else p.grad.copy_(grad)
        sgd.step()
        for p, grad in zip(params, grads):
            kept &= grad is None or (p.grad is not None and torch.equal(p.grad, grad))
    sgd.zero_grad()
    return {
        "values": params,
        "tracked leaves": all(p.is_leaf and p.requires_grad for p in params),
        "step kept .grad": kept,
        "zero_grad cleared .grad": not any(p.grad is not None and p.grad.any() for p in params),
        "same grad mode": torch.is_grad_enabled() == mode,
    }


BROKEN_PROMISES = {
    "tracked leaves": "A parameter is no longer a tracked leaf. Update under torch.no_grad().",
    "step kept .grad": "step() changed a .grad. Only read it, and keep v in a tensor of its own.",
    "zero_grad cleared .grad": "A gradient is still there after zero_grad(). Set each to None.",
    "same grad mode": "Grad mode is not as it was. A torch.no_grad() block puts it back.",
}


def after_steps(params, rounds, lr, momentum):
    """A gradient counts once at its own step, and momentum times less at each one after."""
    values = []
    for p, *grads in zip(params, *rounds):
        latest_first = [grad for grad in reversed(grads) if grad is not None]
        weights = accumulate(momentum**age for age in range(len(latest_first)))
        values.append(p - lr * sum(map(mul, weights, latest_first)))
    return {"values": values, **dict.fromkeys(BROKEN_PROMISES, True)}


def check_steps(compare, params, rounds, lr, momentum, **options):
    if any(grad is None for grads in rounds for grad in grads):
        diagnose("A parameter may have no gradient. Skip it when .grad is None.", raises="NoneType")
    diagnose(
        "Nothing moved. Update in place, and keep list(params): a generator can be read only once.",
        lambda seen: matches(seen["values"], params),
    )
    for promise, sentence in BROKEN_PROMISES.items():
        diagnose(sentence, lambda seen, promise=promise: not seen[promise])
    compare(step_with, after_steps, params, rounds, lr, momentum, **options)


@pytest.mark.exercise("SGD")
def test_sgd_follows_its_gradients(compare, device):
    """Takes a generator, follows any gradients over a longer run, and clears them when asked."""
    p, q, one, other = torch.tensor([[0.0, 2], [5, 3], [1, 1], [-2, 4]], device=device)
    diagnose(
        "Only the first step moved anything. Keep list(params): a generator can be read only once.",
        lambda seen: matches(seen["values"], [p - 0.1 * one, q - 0.1 * other]),
    )
    others = {
        "A gradient of zeros is not a missing one: the velocity carries the parameter on.": (
            ([p], [[one], [0 * one]], 0.1, 0.5)
        ),
        "It works for 2 steps, and fails over 12.": ([p], [[one]] * 12, 0.1, 0.9),
    }
    rounds = [[one, other], [other, one]]
    check_steps(compare, [p, q], rounds, 0.1, 0.5, also=others, no_grad=True, without=["sizes"])


@pytest.mark.exercise("SGD")
def test_sgd_skips_a_missing_gradient(compare, device):
    """A parameter without a gradient keeps its value and its velocity."""
    p, q, one = torch.tensor([0.0, 0, 1], device=device)
    for ends_at, sentence in (
        (-0.275, "A missing gradient was taken for zero, so its parameter coasted on. Skip it."),
        (-0.225, "A skipped parameter's velocity decayed. Leave it as it is."),
        (-0.2, "A skipped parameter lost its velocity. Keep it for the next step."),
    ):
        diagnose(
            sentence, lambda seen, at=ends_at: matches(seen["values"], [one * at, one * -0.425])
        )
    check_steps(compare, [p, q], [[one, one], [None, one], [one, one]], 0.1, 0.5, vary=False)


DIVERGED = (
    "The fit diverged: its steps are too long for readings of this scale. Standardize the readings "
    "by their own mean and deviation, and keep the rate well below 1."
)
CRAWLS = (
    "The line is on its way, but not within 0.1% of the best. Descent crawls unless the readings "
    "are standardized; if yours are, check the conversion back, or take more steps. A formula "
    "loses digits unless it subtracts the means before it multiplies."
)


def as_floats(line):
    return tuple(float(part.item() if hasattr(part, "item") else part) for part in line)


def check_calibrate(student, readings, celsius, best):
    slope, offset = best

    def is_near(line, other):
        return all(abs(a - b) <= 1e-3 * abs(b) for a, b in zip(as_floats(line), other, strict=True))

    def error(line, targets):
        mine, shift = as_floats(line)
        return (mine * readings.double() + shift - targets).square().mean().sqrt()

    def is_unconverted(line):
        low, high = readings.aminmax()
        return any(
            is_near(line, (slope * unit, offset + slope * zero))
            for unit in (readings.std(correction=0), readings.std(), high - low, high)
            for zero in (readings.mean(), low, 0)
        )

    diagnose(
        "This is the line for the rescaled readings. Convert it back to the readings' units.",
        is_unconverted,
    )
    diagnose(
        "The slope is right, but the offset is that of the centred readings. Subtract the slope "
        "times their mean.",
        lambda line: is_near(line, (slope, celsius.mean().item())),
    )
    diagnose("The two are swapped: return the slope first.", lambda line: is_near(line, best[::-1]))
    diagnose(
        "The line is flat, at the mean temperature. That is the best fit when every prediction is "
        "compared with every target: (n, 1) minus (n,) broadcasts to (n, n).",
        lambda line: error(line, celsius.mean()) < 1e-3 * celsius.std(),
    )
    line = student.calibrate(readings, celsius)
    assert isinstance(line, tuple | list) and [*map(is_one_number, line)] == [True, True], (
        "Return the pair (slope, offset), as floats or as tensors of one element."
    )
    # One rate can be too long for some readings and too short for others, so these two are offered
    # only where they hold.
    if not error(line, celsius) < 1e6 * celsius.abs().max():  # NaN too
        diagnose(DIVERGED, lambda _: True)
    elif error(line, celsius) < error((0, 0), celsius):
        diagnose(CRAWLS, lambda _: True)
    assert_matches(
        torch.tensor(as_floats(line), dtype=F64), torch.tensor(best, dtype=F64), rtol=1e-3, atol=0
    )


def is_one_number(value):
    return isinstance(value, int | float) or math.prod(getattr(value, "shape", [0])) == 1


READINGS = [35.7, 55.9, 58.2, 81.9, 56.3, 48.9, 33.9, 21.8, 48.4, 60.4, 68.4]
CELSIUS = [0.5, 14, 15, 28, 11, 8, 3, -4, 6, 13, 21]
SLOPE, OFFSET = 0.536772, -17.30479


@pytest.mark.exercise("calibrate")
def test_calibrate_the_thermometer(student, device):
    """Finds the best line for the handout's thermometer."""
    check_calibrate(student, *torch.tensor([READINGS, CELSIUS], device=device), (SLOPE, OFFSET))


@pytest.mark.exercise("calibrate")
@pytest.mark.parametrize(
    ("unit", "zero", "degree", "dtype"),
    [(1e6, 1e10, 1, F32), (0.001, 0, 100, F64)],
    ids=["large readings", "small readings"],
)
def test_calibrate_at_any_scale(student, device, unit, zero, degree, dtype):
    """Finds the best line in other units too."""
    readings, celsius = torch.tensor([READINGS, CELSIUS], dtype=dtype, device=device)
    best = degree * SLOPE / unit, degree * (OFFSET - zero * SLOPE / unit)
    check_calibrate(student, readings * unit + zero, celsius * degree, best)
