"""Made-up right answers to 2.4, written from the docstrings alone, and model-labelled."""

import numpy as np
import torch

from grader import alternative


@alternative("numpy_grads")
def numpy_grads_row_loop(x, y, w, b):
    grad_w, grad_b = np.zeros_like(w), np.zeros_like(b)
    for row, target in zip(x, y):
        error = row @ w + b - target
        grad_w += row[:, None] * error
        grad_b += error
    return grad_w, grad_b


@alternative("numpy_grads")
def numpy_grads_augmented(x, y, w, b):
    design = np.hstack([x, np.ones((len(x), 1))])
    grad = design.T @ (design @ np.vstack([w, b]) - y)
    return grad[:-1], grad[-1]


@alternative("fit_numpy")
def fit_numpy_gram(x, y, w, b, lr, steps):
    design = np.column_stack([x, np.ones(len(x))])
    gram, moment, theta = design.T @ design, design.T @ y, np.vstack([w, b])
    for _ in range(steps):
        theta -= lr * (gram @ theta - moment)
    return theta[:-1], theta[-1]


@alternative("fit_numpy")
def fit_numpy_einsum(x, y, w, b, lr, steps):
    w, b = np.array(w), np.array(b)
    for _ in range(steps):
        error = np.einsum("nd,do->no", x, w) + b - y
        w -= lr * np.einsum("nd,no->do", x, error)
        b -= lr * error.sum()
    return w, b


@alternative("sgd_step")
def sgd_step_detached_alias(params, lr):
    for p in params:
        if p.grad is not None:
            p.detach().sub_(p.grad.detach(), alpha=lr)
            p.grad = torch.zeros_like(p)


@alternative("sgd_step")
def sgd_step_data_rebound(params, lr):
    for p in filter(lambda t: t.grad is not None, params):
        p.data = p.data - lr * p.grad.data
        p.grad = None


@alternative("descend")
def descend_func_grad(f, w, lr, steps):
    w = w.clone()
    for _ in range(steps):
        w = w - lr * torch.func.grad(f)(w)
    return w


@alternative("descend")
def descend_parameter(f, w, lr, steps):
    p = torch.nn.Parameter(w.clone())
    for _ in range(steps):
        p.grad = None
        f(p).backward()
        p.data.add_(p.grad, alpha=-lr)
    return p.detach()


@alternative("fit_autograd")
def fit_autograd_seeded_with_error(x, y, w, b, lr, steps):
    for _ in range(steps):
        w, b = w.detach().requires_grad_(), b.detach().requires_grad_()
        prediction = torch.addmm(b, x, w)
        gw, gb = torch.autograd.grad(prediction, (w, b), prediction.detach() - y)
        w, b = w - lr * gw, b - lr * gb
    return w.clone(), b.clone()


@alternative("fit_autograd")
def fit_autograd_one_vector(x, y, w, b, lr, steps):
    theta = torch.cat([w, b[None]]).requires_grad_()
    for _ in range(steps):
        loss = torch.nn.functional.mse_loss(x @ theta[:-1] + theta[-1], y, reduction="sum")
        torch.autograd.backward(loss / 2)
        with torch.no_grad():
            theta -= lr * theta.grad
        theta.grad = None
    return theta[:-1], theta[-1]
