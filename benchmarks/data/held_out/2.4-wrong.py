"""Made-up wrong answers to 2.4, written from the docstrings alone, and model-labelled."""

import numpy as np
import torch

from grader import mistake


@mistake("numpy_grads", says="grad_b is a mean, not a sum, which is wrong for n above 1.")
def numpy_grads_mean_bias(x, y, w, b):
    error = x @ w + b - y
    return x.T @ error, error.mean(axis=0)


@mistake("numpy_grads", says="grad_b has shape (), not (1,).")
def numpy_grads_scalar_bias(x, y, w, b):
    error = x @ w + b - y
    return x.T @ error, np.array(error.sum())


@mistake("numpy_grads", says="It leaves the residuals in y.")
def numpy_grads_reuses_targets(x, y, w, b):
    y -= x @ w + b
    return -x.T @ y, -y.sum(0)


@mistake("fit_numpy", says="b's gradient uses the new w, which shows after one step.")
def fit_numpy_one_after_other(x, y, w, b, lr, steps):
    for _ in range(steps):
        w = w - lr * x.T @ (x @ w + b - y)
        b = b - lr * (x @ w + b - y).sum(0)
    return w, b


@mistake("fit_numpy", says="It stops once the loss is below 1e-10, as for data near 1e-7.")
def fit_numpy_stops_early(x, y, w, b, lr, steps):
    for _ in range(steps):
        error = x @ w + b - y
        if (error**2).sum() / 2 < 1e-10:
            break
        w, b = w - lr * x.T @ error, b - lr * error.sum(0)
    return w, b


@mistake("fit_numpy", says="The caller's b changes after one step.")
def fit_numpy_copies_only_w(x, y, w, b, lr, steps):
    w = w.copy()
    for _ in range(steps):
        error = x @ w + b - y
        w -= lr * x.T @ error
        b -= lr * error.sum(0)
    return w, b


@mistake("sgd_step", says="It stops at the first tensor with no gradient, and skips later ones.")
def sgd_step_stops_at_none(params, lr):
    for p in params:
        if p.grad is None:
            break
        p.data -= lr * p.grad
        p.grad = None


@mistake("sgd_step", says="With lr 0 the gradients are not cleared.")
def sgd_step_zero_rate_shortcut(params, lr):
    if lr == 0:
        return
    for p in params:
        if p.grad is not None:
            p.data -= lr * p.grad
            p.grad = None


@mistake("sgd_step", says="It turns grad mode on even if it was off.")
def sgd_step_grad_mode_on(params, lr):
    torch.set_grad_enabled(False)
    for p in params:
        if p.grad is not None:
            p -= lr * p.grad
            p.grad.zero_()
    torch.set_grad_enabled(True)


@mistake("sgd_step", says="It uses the forbidden torch.optim's functional sgd, for any input.")
def sgd_step_functional_optimizer(params, lr):
    from torch.optim.sgd import sgd

    used = [p for p in params if p.grad is not None]
    with torch.no_grad():
        sgd(
            used,
            [p.grad for p in used],
            [None] * len(used),
            weight_decay=0,
            momentum=0,
            lr=lr,
            dampening=0,
            nesterov=False,
            maximize=False,
        )
    for p in used:
        p.grad = None


@mistake("descend", says="detach() shares memory, so one step changes the caller's w.")
def descend_shared_memory(f, w, lr, steps):
    w = w.detach().requires_grad_()
    for _ in range(steps):
        w.data -= lr * torch.autograd.grad(f(w), w)[0]
    return w


@mistake("descend", says="It returns the best w seen, not the last, as a diverging rate shows.")
def descend_keeps_best(f, w, lr, steps):
    best = w
    for _ in range(steps):
        w = w.detach().requires_grad_()
        w = w - lr * torch.autograd.grad(f(w), w)[0]
        if f(w) < f(best):
            best = w
    return best


@mistake("descend", says="It clips gradients to 1000, which is wrong for a steep f.")
def descend_clipped(f, w, lr, steps):
    for _ in range(steps):
        w = w.detach().requires_grad_()
        w = w - lr * torch.autograd.grad(f(w), w)[0].clamp(-1e3, 1e3)
    return w


@mistake("fit_autograd", says="b's gradient piles up, which shows from the second step.")
def fit_autograd_bias_not_cleared(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    for _ in range(steps):
        ((x @ w + b - y).square().sum() / 2).backward()
        w.data -= lr * w.grad
        b.data -= lr * b.grad
        w.grad.zero_()
    return w, b


@mistake("fit_autograd", says="The gradients do not come from autograd, for any input.")
def fit_autograd_by_hand(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    for _ in range(steps):
        error = x @ w + b - y
        w, b = w - lr * x.T @ error, b - lr * error.sum(0)
    return w, b


@mistake("fit_autograd", says="It takes one step when steps is 0.")
def fit_autograd_at_least_one_step(x, y, w, b, lr, steps):
    for _ in range(max(steps, 1)):
        w, b = w.detach().requires_grad_(), b.detach().requires_grad_()
        gw, gb = torch.autograd.grad((x @ w + b - y).square().sum() / 2, (w, b))
        w, b = w - lr * gw, b - lr * gb
    return w, b
