"""Wrong answers to 2.4, each with a fragment of the diagnosis that it must get."""

import torch
from torch.optim.sgd import sgd

from grader import mistake


def grads(x, errors):
    return x.T @ errors, errors.sum(0)


@mistake("numpy_grads", says="signs are reversed")
def target_minus_prediction(x, y, w, b):
    return grads(x, y - (x @ w + b))


@mistake("numpy_grads", says="twice too large")
def half_forgotten(x, y, w, b):
    return grads(x, 2 * (x @ w + b - y))


@mistake("numpy_grads", says="divided by n")
def averaged(x, y, w, b):
    return grads(x, (x @ w + b - y) / len(x))


@mistake("numpy_grads", says="grad_b is a plain number")
def bias_gradient_without_an_axis(x, y, w, b):
    errors = x @ w + b - y
    return x.T @ errors, errors.sum()


@mistake("fit_numpy", says="step 1 is the first that is wrong. w is right, but b is not")
def bias_sees_the_new_weights(x, y, w, b, lr, steps):
    for _ in range(steps):
        w = w - lr * grads(x, x @ w + b - y)[0]
        b = b - lr * grads(x, x @ w + b - y)[1]
    return w, b


@mistake("fit_numpy", says="step 2 is the first that is wrong. It repeats the first move")
def gradient_outside_the_loop(x, y, w, b, lr, steps):
    grad_w, grad_b = grads(x, x @ w + b - y)
    return w - steps * lr * grad_w, b - steps * lr * grad_b


@mistake("fit_numpy", says="b never moved")
def bias_forgotten(x, y, w, b, lr, steps):
    for _ in range(steps):
        w = w - lr * grads(x, x @ w + b - y)[0]
    return w, b


@mistake("sgd_step", says="step 1 is the first that is wrong. Nothing moved")
def loop_variable_rebound(params, lr):
    for p in params:
        if p.grad is not None:
            grad, p.grad = p.grad, None
            p = p - lr * grad


@mistake(
    "sgd_step",
    says="Steps 0 and 1 are right, and step 2 is the first that is wrong. The first gradient",
)
def gradients_not_cleared(params, lr):
    for p in params:
        if p.grad is not None:
            p.data -= lr * p.grad


@mistake("sgd_step", says="Skip it when .grad is None")
def crashes_on_a_frozen_parameter(params, lr):
    for p in params:
        p.data -= lr * p.grad
        p.grad.zero_()


@mistake("sgd_step", says="carry on past")
def stops_at_a_frozen_parameter(params, lr):
    for p in params:
        if p.grad is None:
            return
        p.data -= lr * p.grad
        p.grad = None


@mistake("sgd_step", says="cannot change in place while autograd records")
def update_is_recorded(params, lr):
    for p in params:
        if p.grad is not None:
            p -= lr * p.grad
            p.grad = None


def descent(loss, start, lr, steps):
    """A right loop, for the answers whose mistake is elsewhere."""
    for _ in range(steps):
        start = [tensor.detach().requires_grad_() for tensor in start]
        start = [t - lr * g for t, g in zip(start, torch.autograd.grad(loss(*start), start))]
    return start


@mistake("descend", says="goes uphill")
def gradient_added(f, w, lr, steps):
    return descent(f, [w], -lr, steps)[0]


@mistake("descend", says="One update too many")
def one_step_too_many(f, w, lr, steps):
    return descent(f, [w], lr, steps + 1)[0]


@mistake("descend", says="step 2 is the first that is wrong. A .grad is None")
def no_longer_a_leaf(f, w, lr, steps):
    w = w.clone().requires_grad_()
    for _ in range(steps):
        f(w).backward()
        w = w - lr * w.grad
    return w


@mistake("descend", says="changed an input")
def moves_the_callers_tensor(f, w, lr, steps):
    w = w.detach().requires_grad_()
    for _ in range(steps):
        w.data -= lr * torch.autograd.grad(f(w), w)[0]
    return w


@mistake("fit_autograd", says="fits the mean of the squares")
def mean_for_half_the_sum(x, y, w, b, lr, steps):
    return descent(lambda w, b: (x @ w + b - y).square().mean(), [w, b], lr, steps)


@mistake("fit_autograd", says="fits the whole sum")
def whole_sum(x, y, w, b, lr, steps):
    return descent(lambda w, b: (x @ w + b - y).square().sum(), [w, b], lr, steps)


@mistake("fit_autograd", says="broadcasts to (n, n)")
def column_minus_row(x, y, w, b, lr, steps):
    return descent(lambda w, b: (x @ w + b - y[:, 0]).square().sum() / 2, [w, b], lr, steps)


@mistake("fit_autograd", says="step 2 is the first that is wrong. The first gradient")
def gradients_pile_up(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    for _ in range(steps):
        ((x @ w + b - y).square().sum() / 2).backward()
        w.data -= lr * w.grad
        b.data -= lr * b.grad
    return w, b


@mistake("fit_autograd", says="No backward pass ran")
def derivatives_by_hand(x, y, w, b, lr, steps):
    for _ in range(steps):
        w, b = (t - lr * g for t, g in zip((w, b), grads(x, x @ w + b - y)))
    return w, b


# These are right on kind inputs, and wrong on awkward ones.


@mistake("numpy_grads", says="axes of equal size")
def transposes_only_if_it_must(x, y, w, b):
    return grads(x.T if len(x) == len(w) else x, x @ w + b - y)


@mistake("fit_numpy", says="errors are tiny")
def stops_when_close(x, y, w, b, lr, steps):
    for _ in range(steps):
        if abs(x @ w + b - y).max() > 1e-6:
            w, b = (t - lr * g for t, g in zip((w, b), grads(x, x @ w + b - y)))
    return w, b


@mistake("sgd_step", says="Grad mode is not as it was")
def turns_grad_mode_on(params, lr):
    for p in params:
        if p.grad is not None:
            p.data, p.grad = p.data - lr * p.grad, None
    torch.set_grad_enabled(True)


@mistake("descend", says="fails over 25")
def at_most_twenty_steps(f, w, lr, steps):
    return descent(f, [w], lr, min(steps, 20))[0]


@mistake("fit_autograd", says="argument of 0.0")
def a_default_for_no_rate(x, y, w, b, lr, steps):
    return descent(lambda w, b: (x @ w + b - y).square().sum() / 2, [w, b], lr or 0.1, steps)


@mistake("sgd_step", says="torch.optim")
def calls_the_function_behind_sgd(params, lr):
    plain = {"weight_decay": 0, "momentum": 0, "dampening": 0, "nesterov": False, "maximize": False}
    for p in params:
        if p.grad is not None:
            sgd([p.data], [p.grad], [None], lr=lr, **plain)
            p.grad = None
