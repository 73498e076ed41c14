"""Made-up right answers to 2.6, written from the docstrings alone, and model-labelled."""

import csv
import itertools
import math
import random

import numpy as np
import torch

from grader import alternative


@alternative("read_table")
def read_table_csv_reader(text):
    features, labels = [], []
    for row in list(filter(None, csv.reader(text.splitlines())))[1:]:
        *values, label = (float(cell) if cell.strip() else math.nan for cell in row)
        features.append(values)
        labels.append([label])
    return torch.FloatTensor(features), torch.FloatTensor(labels)


@alternative("read_table")
def read_table_prefilled(text):
    _, *rows = [line.split(",") for line in text.splitlines() if line]
    table = torch.full((len(rows), len(rows[0])), math.nan, dtype=torch.float32)
    for i, row in enumerate(rows):
        for j, cell in enumerate(row):
            if cell.lower() not in ("", "nan"):
                table[i, j] = float(cell)
    return table.split([table.shape[1] - 1, 1], dim=1)


@alternative("fill_missing")
def fill_missing_column_loop(features):
    result = features.clone()
    for column in result.T:
        missing = column != column
        if not missing.all():
            column[missing] = column[~missing].mean()
    return result


@alternative("fill_missing")
def fill_missing_by_places(features):
    rows, columns = features.isnan().nonzero(as_tuple=True)
    means = features.double().nanmean(0).to(features.dtype)
    return features.index_put((rows, columns), means[columns])


@alternative("data_iter")
def data_iter_random_keys(features, labels, batch_size=4):
    order = torch.rand(len(features), dtype=torch.float64).argsort()
    return zip(features[order].split(batch_size), labels[order].split(batch_size))


@alternative("data_iter")
def data_iter_drawn_from_pool(features, labels, batch_size=4):
    pool, source = list(range(len(features))), random.SystemRandom()
    while pool:
        count = min(batch_size, len(pool))
        part = [pool.pop(source.randrange(len(pool))) for _ in range(count)]
        yield features[part], labels[part]


@alternative("data_iter")
def data_iter_samplers(features, labels, batch_size=4):
    from torch.utils.data import BatchSampler, RandomSampler

    sampler = BatchSampler(RandomSampler(range(len(features))), batch_size, drop_last=False)
    return [(features[part], labels[part]) for part in sampler]


@alternative("data_iter")
def data_iter_numpy_batched(features, labels, batch_size=4):
    order = np.random.default_rng().permutation(len(features)).tolist()
    for part in itertools.batched(order, batch_size):
        yield torch.stack([features[i] for i in part]), torch.stack([labels[i] for i in part])


@alternative("fit_minibatch")
def fit_minibatch_by_hand(make_batches, w, b, lr, epochs):
    w, b = w.clone(), b.clone()
    for x, y in itertools.chain.from_iterable(make_batches() for _ in range(epochs)):
        error = x @ w + b - y
        w.addmm_(x.T, error, alpha=-2 * lr / len(x))
        b -= 2 * lr * error.mean()
    return w, b


@alternative("fit_minibatch")
def fit_minibatch_optimizer(make_batches, w, b, lr, epochs):
    w, b = (torch.nn.Parameter(t.clone()) for t in (w, b))
    optimizer = torch.optim.SGD((w, b), lr=lr)
    for _ in range(epochs):
        for x, y in list(make_batches()):
            optimizer.zero_grad(set_to_none=False)
            torch.nn.functional.mse_loss(x @ w + b, y).backward()
            optimizer.step()
    return w.data, b.data
