"""Assignment 2.6: data and mini-batches. README.md explains each idea.

Tensors arrive untracked, and every function leaves their values as they were. They need not be
contiguous.
"""

import csv
import math
import random
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

Batches = Iterable[tuple[Tensor, Tensor]]


def read_table(text: str) -> tuple[Tensor, Tensor]:
    """Read the text of a CSV file into (features, labels), both float32 on the CPU.

    The first line is a header. Then come n rows of d + 1 numbers, separated by commas; n and d
    are at least 1. The last column holds the labels, of shape (n, 1), and the others hold the
    features, of shape (n, d).

    Blank lines, with no characters on them, are skipped, and the text may or may not end in a
    newline. In any column, a cell that is empty or says nan, in any letter case, is NaN. A row of
    nothing but such cells is still a row.
    """
    raise NotImplementedError


def fill_missing(features: Tensor) -> Tensor:
    """Return the table with each NaN replaced by the mean of the numbers in its column.

    A column of nothing but NaN stays so. features is a float tensor of shape (n, d), and does not
    change. The result has its shape, dtype and device.
    """
    raise NotImplementedError


def data_iter(features: Tensor, labels: Tensor, batch_size: int = 4) -> Batches:
    """Yield one epoch of shuffled mini-batches, as pairs (batch of features, batch of labels).

    features has shape (n, ...) and labels has shape (n,) or (n, ...), with n at least 1.

    - Every row comes exactly once, together with its own label.
    - Batches have batch_size rows. If fewer remain, one last, short batch holds them.
    - The rows are shuffled anew on each call, and well: a row is as likely to land in a batch as
      any other row is, whichever rows were its neighbours.
    - Both tensors keep their dtype, their device and their other axes. Neither input changes.

    A generator, a list or any other iterable will do, and so will any source of randomness.

    Forbidden: torch.utils.data.DataLoader.
    """
    raise NotImplementedError


def fit_minibatch(
    make_batches: Callable[[], Batches], w: Tensor, b: Tensor, lr: float, epochs: int
) -> tuple[Tensor, Tensor]:
    """Fit the model x @ w + b by mini-batch gradient descent, and return the new (w, b).

    Start from the given w, of shape (d, 1), and b, of shape (1,); neither changes. Call
    make_batches() exactly once for each epoch, of which there may be 0. It gives an iterable of
    pairs (x, y) of shapes (rows, d) and (rows, 1), where rows varies from batch to batch. The
    batches do not change either.

    For each batch, in order, take one step of -lr times the gradient of the mean squared error
    of that batch. The results have the shapes, dtype and device of w and b, and may be tracked.
    You may use torch.optim.
    """
    raise NotImplementedError
