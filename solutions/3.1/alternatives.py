"""Right answers to 3.1, in other styles than the model solution's."""

import torch
from network.layers import Linear
from network.losses import cross_entropy
from network.training import learning_rate
from torch import nn

from grader import alternative


@alternative("Linear.__init__")
def filled_in_place(self, in_features, out_features):
    super().__init__()
    self.register_parameter("bias", nn.Parameter(torch.rand(out_features)))
    self.weight = nn.Parameter(torch.empty(out_features, in_features))
    nn.init.xavier_uniform_(self.weight)


@alternative("Linear.forward")
def by_broadcasting(self, x):
    return (x.unsqueeze(-2) * self.weight).sum(-1) + self.bias


@alternative("Dropout.forward")
def with_bernoulli(self, x):
    if not self.training or self.p == 0:
        return x.clone()
    keep = 1 - self.p
    return torch.where(torch.full_like(x, keep).bernoulli().bool(), x / keep, 0)


@alternative("cross_entropy")
def shifted_by_the_largest(logits, labels):
    shifted = logits - logits.max(dim=1, keepdim=True).values
    rows = torch.arange(len(labels), device=labels.device)
    return torch.mean(shifted.exp().sum(1).log() - shifted[rows, labels])


@alternative("Classifier")
class OneHiddenLayer(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = Linear(2, 64), Linear(64, 2)

    def forward(self, points):
        return self.out(self.hidden(points).tanh())


@alternative("train")
def sgd_by_hand(model, batches, epochs):
    model.train()
    parameters = list(model.parameters())
    for _ in range(epochs):
        for batch in batches:
            points, labels = (part.to(parameters[0].device) for part in batch)
            gradients = torch.autograd.grad(cross_entropy(model(points), labels), parameters)
            with torch.no_grad():
                for parameter, gradient in zip(parameters, gradients):
                    parameter -= 10 * learning_rate * gradient


@alternative("learning_rate")
def smaller():
    return 3e-3
