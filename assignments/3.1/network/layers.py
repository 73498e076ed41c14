import torch
from torch import nn


class Linear(nn.Module):
    """A fully connected layer."""

    def __init__(self, in_features, out_features):
        """Make two parameters: `weight`, (out_features, in_features), and `bias`, (out_features,).

        The elements of `weight` start at random. `bias` may start as you like.

        Forbidden: torch.nn.Linear.
        """
        super().__init__()
        raise NotImplementedError

    def forward(self, x):
        """Map x, shape (..., in_features), to (..., out_features).

        Output j is the dot product of the input with row j of `weight`, plus `bias[j]`. x may have
        any number of leading axes, or none. Gradients flow to x and to both parameters.

        Forbidden: torch.nn.Linear and torch.nn.functional.linear.
        """
        raise NotImplementedError


class Dropout(nn.Module):
    """Silences a random share p of its input during training. p is at least 0, and below 1."""

    def __init__(self, p):
        super().__init__()
        self.p = p

    def forward(self, x):
        """In training mode, set each element to 0 with probability p, drawn anew on each call.

        Scale the others so that each element keeps its expected value. In eval mode, return the
        values of x as they are. x stays unchanged, and gradients flow to it.

        Forbidden: torch.nn.Dropout, torch.nn.functional.dropout and torch.dropout.
        """
        raise NotImplementedError
