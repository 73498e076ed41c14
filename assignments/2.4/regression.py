"""Assignment 2.4: gradient descent by hand.

The model is x @ w + b, with x of shape (n, d), w (d, 1), b (1,) and the targets y (n, 1). The loss
is half the sum of the squared errors. Either of n and d may be 1.

A learning rate is 0 or more. Take every step that is asked for, at that rate, however small or
large the loss is.
"""

import numpy as np
import torch


def numpy_grads(x, y, w, b):
    """Return (grad_w, grad_b), the gradients of half the sum of squared errors.

    x (n, d), y (n, 1), w (d, 1) and b (1,) are float64 NumPy arrays, and stay as they were. The
    results are float64 arrays, shaped like w and b.

    NumPy only. Forbidden: all of torch.
    """
    raise NotImplementedError


def fit_numpy(x, y, w, b, lr, steps):
    """Return the new (w, b) after `steps` steps of gradient descent from the given w and b.

    The loss is half the sum of squared errors, and a step moves both w and b by -lr times their
    gradients. steps may be 0. x (n, d), y (n, 1), w (d, 1) and b (1,) are float64 NumPy arrays,
    and stay as they were. The results are float64 arrays, shaped like w and b.

    NumPy only. Forbidden: all of torch.
    """
    raise NotImplementedError


def sgd_step(params, lr):
    """Move each tensor of the list params by -lr times its .grad, and clear that gradient.

    Each tensor stays the same object, and a leaf with the requires_grad, shape and dtype that it
    had. A cleared gradient is None or zeros. A tensor whose .grad is None, frozen or just unused,
    is skipped. Grad mode stays as it was, on or off. Nothing needs to be returned.

    Forbidden: torch.optim.
    """
    raise NotImplementedError


def descend(f, w, lr, steps):
    """Return the new w after `steps` steps of gradient descent on f, from the given w.

    w is an untracked tensor of any shape, whose values stay as they were, and f(w) is a scalar
    tensor. A step moves w by -lr times the gradient of f. steps may be 0. The result has the shape,
    dtype and device of w, and may be tracked.

    Forbidden: torch.optim.
    """
    raise NotImplementedError


def fit_autograd(x, y, w, b, lr, steps):
    """Return the new (w, b) after `steps` steps of gradient descent from the given w and b.

    The loss is half the sum of squared errors, and a step moves both w and b by -lr times their
    gradients, which must come from backward() or torch.autograd.grad. steps may be 0.
    x (n, d), y (n, 1), w (d, 1) and b (1,) are untracked tensors, whose values stay as they were.
    The results have the shape, dtype and device of w and b, and may be tracked.

    Forbidden: torch.optim.
    """
    raise NotImplementedError
