"""Wrong answers to 3.1, each with a fragment of the diagnosis that it must get."""

import torch
from network.layers import Linear
from network.losses import cross_entropy
from network.training import learning_rate
from torch import nn

from grader import mistake


@mistake("Linear.__init__", says="Wrap each tensor")
def plain_tensors(self, in_features, out_features):
    super().__init__()
    self.weight = torch.randn(out_features, in_features, requires_grad=True)
    self.bias = torch.zeros(out_features, requires_grad=True)


@mistake("Linear.__init__", says="one for each output")
def transposed(self, in_features, out_features):
    super().__init__()
    self.weight = nn.Parameter(torch.randn(in_features, out_features))
    self.bias = nn.Parameter(torch.zeros(out_features))


@mistake("Linear.__init__", says="all start equal")
def all_zeros(self, in_features, out_features):
    super().__init__()
    self.weight = nn.Parameter(torch.zeros(out_features, in_features))
    self.bias = nn.Parameter(torch.zeros(out_features))


@mistake("Linear.forward", says="bias is not added")
def no_bias(self, x):
    return x @ self.weight.T


@mistake("Linear.forward", says="any number of leading axes")
def only_matrices(self, x):
    return x.mm(self.weight.T) + self.bias


@mistake("Dropout.forward", says="not scaled")
def unscaled(self, x):
    return x * (torch.rand_like(x) >= self.p) if self.training else x


@mistake("Dropout.forward", says="not the share to keep")
def keeps_p(self, x):
    return x * (torch.rand_like(x) < self.p) / (1 - self.p) if self.training else x


@mistake("Dropout.forward", says="Look at self.training")
def also_in_eval(self, x):
    return x * (torch.rand_like(x) >= self.p) / (1 - self.p)


@mistake("cross_entropy", says="overflowed")
def log_of_the_softmax(logits, labels):
    return -logits.softmax(1)[torch.arange(len(labels)), labels].log().mean()


@mistake("cross_entropy", says="sum over the rows")
def summed(logits, labels):
    return -logits.log_softmax(1).gather(1, labels[:, None]).sum()


@mistake("cross_entropy", says="down the columns")
def along_the_batch(logits, labels):
    return -logits.log_softmax(0).gather(1, labels[:, None]).mean()


@mistake("cross_entropy", says="loop")
def row_by_row(logits, labels):
    return sum(row.logsumexp(0) - row[label] for row, label in zip(logits, labels)) / len(labels)


@mistake("Classifier", says="The model is linear")
class NoBend(nn.Sequential):
    def __init__(self):
        super().__init__(Linear(2, 16), Linear(16, 2))


@mistake("Classifier", says="A list hides")
class InAList(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = [Linear(2, 16), Linear(16, 2)]

    def forward(self, points):
        return self.layers[1](self.layers[0](points).relu())


@mistake("weights.pt", says="does not fit your Classifier")
class Classifier(nn.Module):
    """Its layers were changed after the weights were saved."""

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(Linear(2, 16), nn.ReLU(), Linear(16, 2))

    def forward(self, points):
        return self.layers(points)


def fit(model, batches, epochs, clears=True, steps=True):
    device = next(model.parameters()).device
    optimizer = torch.optim.Adam(model.parameters(), lr=learning_rate)
    for points, labels in batches * epochs:
        if clears:
            optimizer.zero_grad()
        cross_entropy(model(points.to(device)), labels.to(device)).backward()
        if steps:
            optimizer.step()


@mistake("train", says="Gradients pile up")
def never_clears(model, batches, epochs):
    fit(model.train(), batches, epochs, clears=False)


@mistake("train", says="did not change")
def never_steps(model, batches, epochs):
    fit(model.train(), batches, epochs, steps=False)


@mistake("train", says="Call model.train()")
def stays_in_eval(model, batches, epochs):
    fit(model, batches, epochs)


@mistake("learning_rate", says="another learning rate")
def too_small():
    return 1e-6
