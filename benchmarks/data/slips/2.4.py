"""Made-up slips in 2.4, written from the docstrings alone, and model-labelled."""

import numpy as np
import torch


@slip("numpy_grads", cause="Takes the error as target minus prediction, which flips the sign.")
def grads_error_reversed(x, y, w, b):
    y_hat = np.dot(x, w) + b
    error = y - y_hat  # <- here
    dw = np.dot(x.T, error)
    db = error.sum(axis=0)
    return dw, db


@slip("numpy_grads", cause="Sums over all axes, so grad_b is a scalar and not of shape (1,).")
def grads_bias_scalar(x, y, w, b):
    residual = x @ w + b - y
    grad_w = x.T @ residual
    grad_b = np.sum(residual)  # <- here
    return grad_w, grad_b


@slip("numpy_grads", cause="Leaves the bias out of the prediction.")
def grads_prediction_without_bias(x, y, w, b):
    n, d = x.shape
    gw = np.zeros((d, 1))
    gb = np.zeros(1)
    for i in range(n):
        pred = x[i] @ w  # <- here
        err = pred - y[i]
        for j in range(d):
            gw[j] += err * x[i, j]
        gb += err
    return gw, gb


@slip("fit_numpy", cause="-= changes the caller's arrays.")
def numpy_fit_in_place(x, y, w, b, lr, steps):
    for step in range(steps):
        err = x @ w + b - y
        w -= lr * (x.T @ err)  # <- here
        b -= lr * err.sum(axis=0)  # <- here
    return w, b


@slip("fit_numpy", cause="Computes the gradient of b with the w that was already updated.")
def numpy_fit_sequential(x, y, w, b, lr, steps):
    for _ in range(steps):
        grad_w = x.T.dot(x.dot(w) + b - y)
        w = w - lr * grad_w  # <- here
        grad_b = np.sum(x.dot(w) + b - y, axis=0)  # <- here
        b = b - lr * grad_b
    return w, b


@slip("fit_numpy", cause="Predicts with the starting values instead of the current ones.")
def numpy_fit_stale_names(x, y, w, b, lr, steps):
    new_w = w.copy()
    new_b = b.copy()
    for i in range(steps):
        pred = np.matmul(x, w) + b  # <- here
        diff = pred - y
        new_w -= lr * np.matmul(x.T, diff)
        new_b -= lr * diff.sum()
    return new_w, new_b


@slip("sgd_step", cause="Updates a tracked leaf in place outside no_grad.")
def step_with_grad_mode_on(params, lr):
    for p in params:
        if p.grad is not None:
            p -= lr * p.grad  # <- here
            p.grad.zero_()


@slip("sgd_step", cause="Rebinds the loop variable instead of changing the tensor.")
def step_rebinds_param(params, lr):
    with torch.no_grad():
        for param in params:
            if param.grad is None:
                continue
            g = param.grad
            param = param - lr * g  # <- here
            g.zero_()


@slip("sgd_step", cause="Tests the truth of a tensor instead of comparing it with None.")
def step_truth_of_grad(params, lr):
    for p in params:
        if p.grad:  # <- here
            p.data -= lr * p.grad
            p.grad = None


@slip("descend", cause="Never clears the gradient between the steps.")
def descend_never_clears(f, w, lr, steps):
    current = w.clone().requires_grad_(True)
    for i in range(steps):
        loss = f(current)
        loss.backward()
        with torch.no_grad():
            current -= lr * current.grad  # <- here
    return current


@slip("descend", cause="The new w made under no_grad is no longer tracked.")
def descend_loses_tracking(f, w, lr, steps):
    w = w.clone()
    w.requires_grad = True
    for _ in range(steps):
        value = f(w)
        value.backward()
        with torch.no_grad():
            w = w - lr * w.grad  # <- here
        w.grad = None
    return w


@slip("descend", cause="detach() shares memory, so the caller's w changes.")
def descend_detach_as_copy(f, w, lr, steps):
    point = w.detach().requires_grad_()  # <- here
    for t in range(steps):
        (slope,) = torch.autograd.grad(f(point), point)
        with torch.no_grad():
            point.sub_(lr * slope)
    return point


@slip("fit_autograd", cause="Squares the sum of the errors instead of summing their squares.")
def autograd_fit_square_of_sum(x, y, w, b, lr, steps):
    w = w.clone().requires_grad_()
    b = b.clone().requires_grad_()
    for epoch in range(steps):
        pred = x @ w + b
        loss = 0.5 * torch.sum(pred - y) ** 2  # <- here
        loss.backward()
        with torch.no_grad():
            w -= lr * w.grad
            b -= lr * b.grad
        w.grad.zero_()
        b.grad.zero_()
    return w, b


@slip("fit_autograd", cause="The return is indented into the loop.")
def autograd_fit_returns_early(x, y, w, b, lr, steps):
    W = w.clone().requires_grad_(True)
    B = b.clone().requires_grad_(True)
    for s in range(steps):
        loss = ((torch.mm(x, W) + B - y) ** 2).sum() / 2
        loss.backward()
        W.data = W.data - lr * W.grad
        B.data = B.data - lr * B.grad
        W.grad = None
        B.grad = None
        return W, B  # <- here
