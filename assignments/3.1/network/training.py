import torch
from torch import nn

from network.layers import Dropout, Linear
from network.losses import cross_entropy

# The step size of `train`: a number above 0, with which your Classifier learns the spirals.
learning_rate = None


class Classifier(nn.Module):
    """Maps points, shape (n, 2), to a logit for each spiral, shape (n, 2). It is not linear.

    Hand in its trained state_dict as weights.pt. With those weights, in eval mode, it gives the
    larger logit to the right spiral for at least 90% of new points.
    """

    def __init__(self):
        super().__init__()
        raise NotImplementedError

    def forward(self, points):
        raise NotImplementedError


def train(model, batches, epochs):
    """Train model in place, in training mode, on the device that its parameters are on.

    batches is a list of pairs (points, labels) on the CPU. In each epoch, take one step for each
    batch, on the gradient of that batch's cross-entropy alone. Any optimizer will do.

    After train(Classifier(), training_batches(), EPOCHS), the model is right for at least 90% of
    new points. That call may take 10 seconds of CPU time.
    """
    raise NotImplementedError
