"""The public tests of 2.4. `compare` also tries awkward variations of its first example."""

import fits
import numpy as np
import pytest
import torch
from fits import check_any_fit, check_first_steps, check_fit, known_problem
from probes import torch_calls

from grader import assert_matches, diagnose, matches

F32, F64 = torch.float32, torch.float64


def known_arrays():
    return [part.numpy() for part in known_problem(F64, "cpu")]


def exact_grads(x, y, w, b):
    *grad_w, grad_b = fits.gradient_map(x, y) @ np.append(w, [*b, -1])
    return np.array(grad_w)[:, None], np.array([grad_b])


def check_numpy_only(probe, name, *args):
    _, names = probe(torch_calls, name, *args)
    assert not names, "This exercise is for NumPy only, and the answer uses torch."


@pytest.mark.exercise("numpy_grads")
def test_numpy_grads(compare, probe):
    """The gradients are summed over the rows, by NumPy alone."""

    def times(factor):
        return lambda x, *rest: [factor(len(x)) * grad for grad in exact_grads(x, *rest)]

    diagnose(
        "grad_b is a plain number, but must have the shape of b, (1,). Sum along axis 0.",
        lambda grads: grads[1] is not None and np.ndim(grads[1]) == 0,
    )
    x, y, w, b = known_arrays()
    diagnose(
        "grad_b has a value for each row. One b serves all the rows, so sum over them.",
        lambda grads: matches(grads[1].ravel(), (x @ w + b - y).ravel()),
    )
    factors = {
        "The signs are reversed. An error is the prediction minus the target.": lambda n: -1,
        "The gradients are twice too large: the half cancels the square's 2.": lambda n: 2,
        "The gradients were divided by n. The loss is half the sum, not a mean.": lambda n: 1 / n,
        "These are the gradients of the mean. The loss is half the sum.": lambda n: 2 / n,
    }
    mistakes = {sentence: times(factor) for sentence, factor in factors.items()}
    compare("numpy_grads", exact_grads, x, y, w, b, mistakes=mistakes)
    check_numpy_only(probe, "numpy_grads", x, y, w, b)


@pytest.mark.exercise("fit_numpy")
def test_fit_numpy_steps(student, probe):
    """Takes the right first steps, by NumPy alone."""
    check_first_steps(student.fit_numpy, *known_arrays(), 0.1, mean=False)
    check_numpy_only(probe, "fit_numpy", *known_arrays(), 0.1, 1)


@pytest.mark.exercise("fit_numpy")
def test_fit_numpy_on_any_data(compare):
    """Takes the right steps on awkward data, and over a longer run."""
    check_any_fit(compare, "fit_numpy", *known_arrays(), 0.1, mean=False, long_run=25)


def bowl(w):
    return (2 * w**2).sum()


def down_the_bowl(w, lr, steps):
    return w * (1 - 4 * lr) ** steps


def bowl_path(device):
    return [down_the_bowl(torch.tensor([20.0, 30], device=device), 0.01, k) for k in range(4)]


def train(module, f, w, lr, steps):
    w.requires_grad_()
    for _ in range(steps):
        f(w).backward()
        module.sgd_step([w], lr)
    return w


@pytest.mark.exercise("sgd_step")
def test_sgd_step_in_a_loop(probe, device):
    """In a training loop, each step moves the caller's tensor by its own gradient."""
    path = bowl_path(device)
    check_fit(lambda steps: probe(train, bowl, path[0], 0.01, steps), path)


def one_step(module, tensors, grads, tracked, lr):
    for tensor, grad, flag in zip(tensors, grads, tracked):
        tensor.requires_grad_(flag).grad = grad
    params, mode = list(tensors), torch.is_grad_enabled()
    module.sgd_step(params, lr)
    return {
        "same objects": list(map(id, params)) == list(map(id, tensors)),
        "values": tensors,
        "gradients cleared": not any(p.grad is not None and p.grad.any() for p in tensors),
        "leaves": all(tensor.is_leaf for tensor in tensors),
        "same requires_grad": [tensor.requires_grad for tensor in tensors] == tracked,
        "same grad mode": torch.is_grad_enabled() == mode,
    }


BROKEN_PROMISES = {
    "same objects": "The list holds other tensors now. Change each one in place.",
    "gradients cleared": "A gradient is still there after the step. Set each to None, or zero it.",
    "leaves": "A tensor is no longer a leaf. Update it under torch.no_grad().",
    "same requires_grad": "A tensor's requires_grad changed. Leave it as it is.",
    "same grad mode": "Grad mode is not as it was. A torch.no_grad() block puts it back.",
}


def after_one_step(tensors, grads, tracked, lr):
    values = [p if grad is None else p.add(grad, alpha=-lr) for p, grad in zip(tensors, grads)]
    return {"values": values, **dict.fromkeys(BROKEN_PROMISES, True)}


def check_one_step(compare, tensors, grads, tracked, lr, **options):
    if any(grad is None for grad in grads):
        diagnose(
            "A tensor that is frozen or unused has no gradient. Skip it when .grad is None.",
            raises="NoneType",
        )
    diagnose(
        "A tensor that has a gradient did not move. Update every one of them, in place, and "
        "carry on past those that have none.",
        lambda seen: matches(seen["values"][-1], tensors[-1]),
    )
    for promise, sentence in BROKEN_PROMISES.items():
        diagnose(sentence, lambda seen, promise=promise: not seen[promise])
    compare(one_step, after_one_step, tensors, grads, tracked, lr, **options)


@pytest.mark.exercise("sgd_step")
def test_sgd_step_on_several_tensors(compare, device):
    """Every tensor moves and stays a tracked leaf, its gradient is cleared, and grad mode stays."""
    tensors, grads = (
        [torch.tensor(values, dtype=F64, device=device) for values in pair]
        for pair in (([[1, 2], [5, 0]], 3), ([[4, -2], [-2, 0]], 1))
    )
    check_one_step(compare, tensors, grads, [True, True], 0.5, no_grad=True)


@pytest.mark.exercise("sgd_step")
def test_sgd_step_skips(compare, device):
    """A tensor without a gradient, frozen or unused, is skipped, and those after it still move."""
    *tensors, grad = (torch.tensor([value], device=device) for value in (7.0, 5.0, 1.0, 2.0))
    check_one_step(compare, tensors, [None, None, grad], [False, True, True], 0.1, vary=False)


def product(w):
    return w[0, 0] * w[0, 1]


@pytest.mark.exercise("descend")
def test_descend_steps(student, device):
    """Takes the right first steps on the sum of 2w², and on another function."""
    path = bowl_path(device)
    check_fit(lambda steps: student.descend(bowl, path[0], 0.01, steps), path)
    points = torch.tensor([[[4, 2]], [[3, 0]], [[3, -1.5]]], dtype=F64, device=device)
    assert_matches(student.descend(product, points[0], 0.5, 2), points[2])


def check_any_descent(compare, w, long_run):
    """Give it float64."""

    def shallow_bowl(w):
        return 1e-12 * bowl(w)

    def expected(f, w, lr, steps):
        return down_the_bowl(w, lr * (1e-12 if f is shallow_bowl else 1), steps)

    others = {
        f"It works for 2 steps, and fails over {long_run}: make every one, at the same rate.": (
            (bowl, w, 0.002, long_run)
        ),
        "It fails on a tiny gradient, which a large rate makes up for: take every step.": (
            (shallow_bowl, w, 1e11, 2)
        ),
        "It fails when the steps overshoot: take them all the same.": (bowl, w, 1.25, 3),
        "It fails on a w that has no axes.": (bowl, w.max(), 0.1, 2),
    }
    compare("descend", expected, bowl, w, 0.05, 2, also=others)


@pytest.mark.exercise("descend")
def test_descend_from_any_start(compare, device):
    """Takes the right steps from awkward starts, and over a longer run."""
    check_any_descent(compare, torch.tensor([[1, 2, 3], [6, 5, 4]], dtype=F64, device=device), 25)


@pytest.mark.exercise("fit_autograd", weight=2)
def test_fit_autograd_steps(student, device):
    """Takes the right first steps on half the sum of squared errors."""
    check_first_steps(student.fit_autograd, *known_problem(F32, device), 0.1, mean=False)


@pytest.mark.exercise("fit_autograd")
def test_fit_autograd_on_any_data(compare, device):
    """Takes the right steps on awkward data, and over a longer run."""
    problem = known_problem(F64, device)
    check_any_fit(compare, "fit_autograd", *problem, 0.1, mean=False, long_run=25)


def check_uses_autograd(probe, *args):
    result, names = probe(torch_calls, "fit_autograd", *args)
    assert_matches(result, fits.linear_fit(*args, mean=False), rtol=1e-4)
    assert names & {"backward", "grad"}, (
        "No backward pass ran. Let autograd find the gradients this time."
    )


@pytest.mark.exercise("fit_autograd")
def test_fit_autograd_uses_autograd(probe, device):
    """The gradients come from autograd."""
    check_uses_autograd(probe, *known_problem(F32, device), 0.1, 1)
