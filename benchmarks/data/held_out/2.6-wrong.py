"""Made-up wrong answers to 2.6, written from its stub and handout, and model-labelled."""

import csv
import io
import math
import random

import numpy as np
import torch

from grader import mistake


@mistake("read_table", says="it drops a row of empty cells")
def drops_empty_rows(text):
    rows = [row for row in csv.reader(io.StringIO(text)) if any(row)][1:]
    table = torch.tensor([[float(cell or "nan") for cell in row] for row in rows])
    return table[:, :-1], table[:, -1:]


@mistake("read_table", says="it drops the last row where no newline ends it")
def drops_last_line(text):
    lines = [line for line in text.split("\n")[1:-1] if line]
    table = torch.tensor([[float(cell or "nan") for cell in line.split(",")] for line in lines])
    return table[:, :-1], table[:, -1:]


@mistake("read_table", says="it fails for a single row")
def by_genfromtxt(text):
    table = torch.tensor(np.genfromtxt(io.StringIO(text), delimiter=",", skip_header=1)).float()
    return table[:, :-1], table[:, -1:]


@mistake("read_table", says="a space in the header splits it")
def splits_on_whitespace(text):
    rows = [line.split(",") for line in text.split()[1:]]
    table = torch.tensor([[float(cell) if cell else math.nan for cell in row] for row in rows])
    return table[:, :-1], table[:, -1:]


@mistake("fill_missing", says="a column of nothing but NaN becomes 0")
def clamps_count(features):
    missing = features.isnan()
    means = features.nansum(0) / (~missing).sum(0).clamp(min=1)
    return torch.where(missing, means, features)


@mistake("fill_missing", says="it takes a 0 for a missing value")
def zeros_are_missing(features):
    filled = features.nan_to_num()
    means = filled.sum(0) / (filled != 0).sum(0)
    return torch.where(features.isnan(), means, features)


@mistake("fill_missing", says="it fills the caller's table")
def fills_columns_in_place(features):
    for column in features.T:
        column[column.isnan()] = column.nanmean()
    return features


@mistake("data_iter", says="an empty batch follows a full last one")
def one_batch_more(features, labels, batch_size=4):
    order = torch.randperm(len(features))
    for i in range(len(features) // batch_size + 1):
        rows = order[i * batch_size : (i + 1) * batch_size]
        yield features[rows], labels[rows]


@mistake("data_iter", says="chunk evens out the sizes")
def by_chunks(features, labels, batch_size=4):
    count = math.ceil(len(labels) / batch_size)
    return [(features[rows], labels[rows]) for rows in torch.randperm(len(labels)).chunk(count)]


@mistake("data_iter", says="it shuffles the batches, not the rows")
def shuffles_batches(features, labels, batch_size=4):
    batches = list(zip(features.split(batch_size), labels.split(batch_size)))
    full = len(labels) // batch_size
    return random.sample(batches[:full], full) + batches[full:]


@mistake("data_iter", says="no row ever stays in its place")
def never_in_place(features, labels, batch_size=4):
    order = list(range(len(labels)))
    for i in range(len(order) - 1, 0, -1):
        j = random.randrange(i)
        order[i], order[j] = order[j], order[i]
    for start in range(0, len(order), batch_size):
        rows = order[start : start + batch_size]
        yield features[rows], labels[rows]


@mistake("fit_minibatch", says="it clears the gradients once for each epoch")
def clears_each_epoch(make_batches, w, b, lr, epochs):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([w, b], lr=lr)
    for _ in range(epochs):
        optimizer.zero_grad()
        for x, y in make_batches():
            ((x @ w + b - y) ** 2).mean().backward()
            optimizer.step()
    return w, b


@mistake("fit_minibatch", says="it divides by the size of the first batch")
def first_batch_size(make_batches, w, b, lr, epochs):
    for _ in range(epochs):
        batches = list(make_batches())
        for x, y in batches:
            errors = 2 * (x @ w + b - y) / len(batches[0][0])
            w, b = w - lr * x.T @ errors, b - lr * errors.sum(0)
    return w, b


@mistake("fit_minibatch", says="it makes the batches only once")
def reuses_batches(make_batches, w, b, lr, epochs):
    for x, y in list(make_batches()) * epochs:
        errors = 2 * (x @ w + b - y) / len(x)
        w, b = w - lr * x.T @ errors, b - lr * errors.sum(0)
    return w, b
