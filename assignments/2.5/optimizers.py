"""Assignment 2.5: losses and optimizers.

A learning rate is 0 or more, and stays the same however long a run is. "Any shape" includes (),
which has no axes.
"""

import torch


def mse_loss(prediction, target):
    """Return the mean of the squared differences, over all the elements.

    The two tensors have any shape, but the same one. Raise ValueError if their shapes differ, even
    when they would broadcast. The result is a scalar tensor with their dtype and device, and
    gradients flow through it to both. Their values stay as they were.

    Forbidden: torch.nn.MSELoss and torch.nn.functional.mse_loss.
    """
    raise NotImplementedError


def fit_with_optimizer(x, y, w, b, lr, steps):
    """Return the new (w, b) after `steps` steps of torch.optim.SGD from the given w and b.

    The model is x @ w + b, the loss is its mean squared error against y, and torch.optim.SGD must
    make the updates, with the learning rate lr and no momentum. steps may be 0.
    x (n, d), y (n, 1), w (d, 1) and b (1,) are untracked tensors, whose values stay as they were.
    The results have the shape, dtype and device of w and b, and may be tracked.
    """
    raise NotImplementedError


class SGD:
    """Gradient descent with momentum.

    Forbidden: torch.optim.SGD.
    """

    def __init__(self, params, lr, momentum=0.0):
        """params is a list or a generator of leaf tensors, of any shapes.

        Each has a velocity v of its own, which starts at 0.
        """
        raise NotImplementedError

    def step(self):
        """For each parameter p: v = momentum * v + p.grad, and then p moves by -lr * v.

        p changes in place, and stays a tracked leaf. Its .grad, and grad mode, stay as they were.
        A parameter whose .grad is None is skipped: neither it nor its velocity changes.
        """
        raise NotImplementedError

    def zero_grad(self):
        """Leave every parameter's .grad as zeros or None. Some may be None already."""
        raise NotImplementedError


def calibrate(readings, celsius):
    """Return the (slope, offset) for which slope * readings + offset fits celsius best.

    Best means the least mean squared error, and each number must be within 0.1% of its best value.
    Return them as floats or as tensors of one element. readings and celsius are untracked float32
    or float64 tensors of shape (n,), whose values stay as they were. Either may be of any scale
    and far from 0, and neither is constant. Neither best value is 0.

    Advice: practise gradient descent here; torch.optim is allowed.
    Forbidden: ready-made fits and solvers, of torch or NumPy, such as lstsq, solve, inv, pinv,
    polyfit and Polynomial.fit.
    """
    raise NotImplementedError
