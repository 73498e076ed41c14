"""Made-up right answers to 2.6, written from its stub and handout, and model-labelled."""

import csv
import io
import itertools
import random

import numpy as np
import torch

from grader import alternative


@alternative("read_table")
def by_genfromtxt(text):
    table = np.genfromtxt(io.StringIO(text), delimiter=",", skip_header=1, ndmin=2, dtype="float32")
    return torch.from_numpy(table[:, :-1]), torch.from_numpy(table[:, [-1]])


@alternative("read_table")
def column_by_column(text):
    _, *rows = filter(None, csv.reader(text.splitlines()))
    columns = [torch.tensor([float(cell or "nan") for cell in cells]) for cells in zip(*rows)]
    return torch.column_stack(columns[:-1]), columns[-1].unsqueeze(1)


@alternative("fill_missing")
def by_places(features):
    rows, columns = torch.where(features != features)
    filled = features.clone()
    filled[rows, columns] = torch.nanmean(features, dim=0)[columns]
    return filled


@alternative("fill_missing")
def by_nan_to_num(features):
    columns = [c.nan_to_num(nan=c[~c.isnan()].mean().item()) for c in features.unbind(1)]
    return torch.stack(columns, dim=1)


@alternative("data_iter")
def by_batched(features, labels, batch_size=4):
    order = sorted(range(len(labels)), key=lambda _: random.random())
    return ((features[[*rows]], labels[[*rows]]) for rows in itertools.batched(order, batch_size))


@alternative("data_iter")
def draws_from_the_rest(features, labels, batch_size=4):
    generator, left = np.random.default_rng(), np.arange(len(labels))
    while len(left):
        rows = generator.choice(left, min(batch_size, len(left)), replace=False)
        left = np.setdiff1d(left, rows)
        yield features[rows], labels[rows]


@alternative("fit_minibatch")
def by_chain(make_batches, w, b, lr, epochs):
    for x, y in itertools.chain.from_iterable(make_batches() for _ in range(epochs)):
        errors = x @ w + b - y
        w, b = w - 2 * lr * (x * errors).mean(0)[:, None], b - 2 * lr * errors.mean()
    return w, b


@alternative("fit_minibatch")
def with_a_layer(make_batches, w, b, lr, epochs):
    layer = torch.nn.Linear(len(w), 1, dtype=w.dtype, device=w.device)
    layer.load_state_dict({"weight": w.T, "bias": b})
    optimizer = torch.optim.SGD(layer.parameters(), lr=lr)
    for _ in range(epochs):
        for x, y in make_batches():
            torch.nn.functional.mse_loss(layer(x), y).backward()
            optimizer.step()
            layer.zero_grad()
    return layer.weight.T, layer.bias
