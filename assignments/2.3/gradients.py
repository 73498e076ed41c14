"""Assignment 2.3: autograd.

In every exercise the tensors are float32 or float64, and arrive untracked. You may turn tracking
on for them or work on copies, but their values must stay as they were. A result has the dtype and
device of the input, and may carry a graph. A tensor need not be contiguous, and "any shape"
includes (), which has no axes.
"""

import torch


def affine_grads(x, w, b):
    """Return (grad_w, grad_b), the gradients of the sum of all elements of w * x + b.

    x has any shape. Each of w and b is either a scalar tensor, of shape (), or shaped like x.
    grad_w is shaped like w, and grad_b like b.
    """
    raise NotImplementedError


def vjp(f, x, v):
    """Return the gradient at x of a backward pass from f(x) with the seed v.

    x and f(x) have any shapes. v is shaped like f(x), and the result like x.

    Forbidden: torch.autograd.functional and torch.func.
    """
    raise NotImplementedError


def jacobian(f, x):
    """Return the Jacobian of f at x: element [i, j] is the derivative of f(x)[i] by x[j].

    x has shape (n,), f(x) has shape (m,), and the result has shape (m, n). m may be less than n or
    more, and either may be 1. Where an output ignores an input, the derivative is 0.

    Advice: build it row by row, with backward() or torch.autograd.grad.
    Forbidden: torch.autograd.functional and torch.func.
    """
    raise NotImplementedError


def detached_grad(g, x):
    """Return the gradient at x of the sum of g(x) * x, with g(x) held constant.

    x has any shape. g(x) and the result are shaped like x.
    """
    raise NotImplementedError


def intermediate_grad(f, g, x):
    """Return the gradient of the scalar g(f(x)) with respect to the tensor f(x).

    x and f(x) have any shapes. The result is shaped like f(x).
    """
    raise NotImplementedError


def accumulated_grad(row_losses, w, batches):
    """Return the gradient at w of the mean loss over all the rows of all the batches.

    batches is a list of one or more tensors, of shape (rows, columns), whose numbers of rows may
    differ. row_losses(w, batch) has shape (rows,): one loss for each row. The result is shaped
    like w.
    """
    raise NotImplementedError


def second_derivative(f, x):
    """Return f'' at each element of x.

    f is smooth and non-linear, and works element by element. x has any shape, and the result is
    shaped like x.
    """
    raise NotImplementedError


def evaluate(f, x):
    """Return f(x), with grad mode off while f runs.

    Afterwards grad mode is as it was before the call, whether that was on or off, and even if f
    raises an exception, which reaches the caller.
    """
    raise NotImplementedError
