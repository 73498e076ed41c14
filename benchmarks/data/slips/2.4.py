import numpy as np
import torch


def half_squares(x, y, w, b):
    return ((x @ w + b - y) ** 2).sum() / 2


def misfit(x, y, w, b):
    return ((x @ w + b - y) ** 2).mean() / 2  # <- here


@slip("numpy_grads", cause="the bias is left out of the prediction")
def no_bias(x, y, w, b):
    prediction = x @ w  # <- here
    error = prediction - y
    return x.T @ error, error.sum(axis=0)


@slip("numpy_grads", cause="the sum over all axes gives a scalar")
def scalar_bias(x, y, w, b):
    error = x @ w + b - y
    grad_w = x.T @ error
    grad_b = np.sum(error)  # <- here
    return grad_w, grad_b


@slip("fit_numpy", cause="updates the caller's arrays")
def changes_inputs(x, y, w, b, lr, steps):
    for _ in range(steps):
        error = x @ w + b - y
        w -= lr * x.T @ error  # <- here
        b -= lr * error.sum(axis=0)  # <- here
    return w, b


@slip("fit_numpy", cause="the error is computed once, outside the loop")
def stale_error(x, y, w, b, lr, steps):
    error = x @ w + b - y  # <- here
    for _ in range(steps):
        w = w - lr * x.T @ error
        b = b - lr * error.sum(axis=0)
    return w, b


@slip("fit_numpy", cause="the counter is never raised")
def endless(x, y, w, b, lr, steps):
    step = 0
    while step < steps:  # <- here
        error = x @ w + b - y
        w = w - lr * x.T @ error
        b = b - lr * error.sum(axis=0)  # <- here
    return w, b


@slip("sgd_step", cause="rebinds the loop variable")
def rebinds(params, lr):
    with torch.no_grad():
        for p in params:
            if p.grad is None:
                continue
            p = p - lr * p.grad  # <- here
            p.grad = None


@slip("sgd_step", cause="break in place of continue")
def breaks(params, lr):
    for p in params:
        if p.grad is None:
            break  # <- here
        p.data -= lr * p.grad
        p.grad.zero_()


@slip("descend", cause="goes uphill")
def uphill(f, w, lr, steps):
    for _ in range(steps):
        w = w.detach().requires_grad_()
        loss = f(w)
        (grad,) = torch.autograd.grad(loss, w)
        w = w + lr * grad  # <- here
    return w.detach()


@slip("descend", cause="one step too few")
def short(f, w, lr, steps):
    w = w.clone().requires_grad_()
    for _ in range(1, steps):  # <- here
        f(w).backward()
        with torch.no_grad():
            w -= lr * w.grad
        w.grad = None
    return w


@slip("fit_autograd", cause="b's gradient is never cleared")
def clears_one(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    for _ in range(steps):
        half_squares(x, y, w, b).backward()  # <- here
        with torch.no_grad():
            w -= lr * w.grad
            b -= lr * b.grad  # <- here
            w.grad.zero_()  # <- here
    return w, b


@slip("fit_autograd", cause="the helper takes the mean, not the sum")
def helper_means(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    for _ in range(steps):
        misfit(x, y, w, b).backward()
        with torch.no_grad():
            for p in (w, b):
                p -= lr * p.grad
                p.grad = None
    return w, b


@slip("fit_autograd", cause="the loss is not halved")
def not_halved(x, y, w, b, lr, steps):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    for _ in range(steps):
        error = x @ w + b - y
        loss = (error**2).sum()  # <- here
        loss.backward()
        with torch.no_grad():
            w -= lr * w.grad
            b -= lr * b.grad
        w.grad = b.grad = None
    return w, b


@slip("numpy_grads", cause="the gradient of the whole sum, not of half")
def doubled(x, y, w, b):
    error = x @ w + b - y
    grad_w = 2 * x.T @ error  # <- here
    grad_b = 2 * error.sum(axis=0)  # <- here
    return grad_w, grad_b


@slip("numpy_grads", cause="divides by the number of rows")
def averaged(x, y, w, b):
    error = x @ w + b - y
    n = len(x)
    return x.T @ error / n, error.mean(axis=0)  # <- here


@slip("fit_numpy", cause="b's gradient uses the new w")
def new_w(x, y, w, b, lr, steps):
    for _ in range(steps):
        w = w - lr * x.T @ (x @ w + b - y)  # <- here
        b = b - lr * (x @ w + b - y).sum(axis=0)  # <- here
    return w, b


@slip("descend", cause="w stops being a tracked leaf")
def loses_leaf(f, w, lr, steps):
    w = w.clone().requires_grad_()
    for _ in range(steps):
        loss = f(w)
        loss.backward()
        with torch.no_grad():
            w = w - lr * w.grad  # <- here
    return w


@slip("sgd_step", cause="a missing gradient is not skipped")
def no_skip(params, lr):
    with torch.no_grad():
        for p in params:
            p -= lr * p.grad  # <- here
            p.grad.zero_()
