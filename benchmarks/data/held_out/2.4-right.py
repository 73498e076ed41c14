"""Made-up right answers to 2.4, written from its stub and handout, and model-labelled."""

import numpy as np
import torch

from grader import alternative


@alternative("numpy_grads")
def row_by_row(x, y, w, b):
    grad_w, grad_b = np.zeros_like(w), np.zeros_like(b)
    for row, target in zip(x, y):
        error = row @ w + b - target
        grad_w[:, 0] += error * row
        grad_b += error
    return grad_w, grad_b


@alternative("numpy_grads")
def by_normal_matrix(x, y, w, b):
    return x.T @ x @ w + x.T @ (b - y), x.sum(0) @ w + len(x) * b - y.sum()


@alternative("fit_numpy")
def with_a_column_of_ones(x, y, w, b, lr, steps):
    x, both = np.c_[x, np.ones(len(x))], np.r_[w, b[None]]
    for _ in range(steps):
        both += lr * np.einsum("nd,nk->dk", x, y - x @ both)
    return both[:-1], both[-1]


@alternative("fit_numpy")
def counts_down(x, y, w, b, lr, steps):
    w, b = np.array(w), np.array(b)
    while steps > 0:
        moves = lr * (y - b - np.matmul(x, w))
        w += (x * moves).sum(0).reshape(-1, 1)
        b += moves.sum()
        steps -= 1
    return w, b


@alternative("sgd_step")
def through_detach(params, lr):
    for p in filter(lambda p: p.grad is not None, params):
        p.detach().add_(p.grad, alpha=-lr)
        del p.grad


@alternative("sgd_step")
@torch.no_grad()
def copies_in(params, lr):
    for p in params:
        if isinstance(p.grad, torch.Tensor):
            p.copy_(p - p.grad * lr)
            p.grad = torch.zeros_like(p)


@alternative("descend")
def by_func(f, w, lr, steps):
    gradient = torch.func.grad(f)
    for _ in range(steps):
        w = torch.sub(w, gradient(w), alpha=lr)
    return w


@alternative("descend")
def moves_an_offset(f, w, lr, steps):
    offset = torch.zeros_like(w, requires_grad=True)
    for _ in range(steps):
        f(w + offset).backward()
        offset.data = offset.data - lr * offset.grad
        offset.grad = None
    return w + offset


@alternative("fit_autograd")
def by_builtin_loss(x, y, w, b, lr, steps):
    params = [torch.nn.Parameter(t.clone()) for t in (w, b)]
    for _ in range(steps):
        predictions = torch.addmm(params[1], x, params[0])
        loss = torch.nn.functional.mse_loss(predictions, y, reduction="sum") / 2
        for p, grad in zip(params, torch.autograd.grad(loss, params)):
            p.data -= lr * grad
    return params[0].data, params[1].data


@alternative("fit_autograd")
def errors_as_seed(x, y, w, b, lr, steps):
    for _ in range(steps):
        w, b = w.detach().requires_grad_(), b.detach().requires_grad_()
        predictions = x @ w + b
        predictions.backward(predictions.detach() - y)
        w, b = w - lr * w.grad, b - lr * b.grad
    return w, b
