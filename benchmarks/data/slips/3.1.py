import torch
from torch import nn


@slip("Linear.__init__", cause="the weight is not a Parameter")
def plain_weight(self, in_features, out_features):
    nn.Module.__init__(self)
    self.weight = torch.randn(out_features, in_features) / in_features**0.5  # <- here
    self.bias = nn.Parameter(torch.zeros(out_features))


@slip("Linear.forward", cause="the weight is not transposed")
def untransposed(self, x):
    product = x @ self.weight  # <- here
    return product + self.bias


@slip("Dropout.forward", cause="keeps with probability p")
def keeps_p(self, x):
    if not self.training:
        return x
    keep = torch.rand_like(x) < self.p  # <- here
    return x * keep / (1 - self.p)


@slip("cross_entropy", cause="the sign is lost")
def negative(logits, labels):
    logs = logits - logits.logsumexp(1, keepdim=True)
    chosen = logs[torch.arange(len(labels)), labels]
    return chosen.mean()  # <- here


@slip("train", cause="the optimizer never steps")
def never_steps(model, batches, epochs):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    device = next(model.parameters()).device
    model.train()
    for _ in range(epochs):
        for points, labels in batches:
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(points.to(device)), labels.to(device))
            loss.backward()  # <- here
