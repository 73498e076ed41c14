"""Made-up wrong answers to 2.4, written from its stub and handout, and model-labelled."""

import numpy as np
import torch

from grader import mistake


@mistake("numpy_grads", says="grad_b is a plain number")
def scalar_bias(x, y, w, b):
    errors = x.dot(w) + b - y
    return x.T.dot(errors), np.sum(errors)


@mistake("numpy_grads", says="it sums over the features too")
def one_feature(x, y, w, b):
    errors = x @ w + b - y
    return np.full_like(w, (errors * x).sum()), errors.sum(0)


@mistake("numpy_grads", says="it changes y")
def errors_in_y(x, y, w, b):
    y -= x @ w + b
    return -x.T @ y, -y.sum(axis=0)


@mistake("fit_numpy", says="the gradient of b uses the new w")
def one_after_other(x, y, w, b, lr, steps):
    for _ in range(steps):
        w = w - lr * x.T @ (x @ w + b - y)
        b = b - lr * (x @ w + b - y).sum(0)
    return w, b


@mistake("fit_numpy", says="it stops when the loss stops falling")
def stops_early(x, y, w, b, lr, steps):
    last = np.inf
    for _ in range(steps):
        errors = x @ w + b - y
        loss = (errors**2).sum() / 2
        if abs(last - loss) < 1e-6:
            break
        last = loss
        w, b = w - lr * x.T @ errors, b - lr * errors.sum(0)
    return w, b


@mistake("fit_numpy", says="it copies w, but not b")
def copies_only_w(x, y, w, b, lr, steps):
    w = w.copy()
    for _ in range(steps):
        errors = x @ w + b - y
        w -= lr * x.T @ errors
        b -= lr * errors.sum(0)
    return w, b


@mistake("sgd_step", says="it stops at the first tensor with no gradient")
def stops_at_none(params, lr):
    with torch.no_grad():
        for p in params:
            if p.grad is None:
                break
            p.sub_(lr * p.grad)
            p.grad = None


@mistake("sgd_step", says="it fails for a tracked tensor that is unused")
def asks_requires_grad(params, lr):
    for p in params:
        if p.requires_grad:
            p.data -= lr * p.grad
            p.grad.zero_()


@mistake("sgd_step", says="it turns tracking on for a frozen tensor")
def toggles_tracking(params, lr):
    for p in params:
        p.requires_grad_(False)
        if p.grad is not None:
            p -= lr * p.grad
            p.grad = None
        p.requires_grad_(True)


@mistake("descend", says="detach shares the memory of w")
def detach_as_copy(f, w, lr, steps):
    w = w.detach().requires_grad_()
    for _ in range(steps):
        (grad,) = torch.autograd.grad(f(w), w)
        w.data.sub_(grad, alpha=lr)
    return w


@mistake("descend", says="it returns the best w, not the last")
def keeps_best(f, w, lr, steps):
    best = w
    for _ in range(steps):
        w = w.detach().requires_grad_()
        w = w - lr * torch.autograd.grad(f(w), w)[0]
        if f(w) < f(best):
            best = w
    return best


@mistake("descend", says="it fails for 0 steps")
def unbound_result(f, w, lr, steps):
    for _ in range(steps):
        leaf = w.detach().requires_grad_()
        f(leaf).backward()
        w = moved = leaf - lr * leaf.grad
    return moved


@mistake("fit_autograd", says="the gradient of b is never cleared")
def clears_only_w(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    for _ in range(steps):
        (0.5 * (x @ w + b - y).pow(2).sum()).backward()
        with torch.no_grad():
            w -= lr * w.grad
            b -= lr * b.grad
        w.grad.zero_()
    return w, b


@mistake("fit_autograd", says="flat predictions broadcast against the targets")
def flat_predictions(x, y, w, b, lr, steps):
    for _ in range(steps):
        w, b = w.detach().requires_grad_(), b.detach().requires_grad_()
        loss = (((x @ w).squeeze() + b - y) ** 2).sum() / 2
        grad_w, grad_b = torch.autograd.grad(loss, (w, b))
        w, b = w - lr * grad_w, b - lr * grad_b
    return w, b


@mistake("fit_autograd", says="the gradients do not come from autograd")
def by_formula(x, y, w, b, lr, steps):
    for _ in range(steps):
        errors = x @ w + b - y
        w, b = w - lr * x.T @ errors, b - lr * errors.sum(0)
    return w, b
