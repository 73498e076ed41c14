"""Made-up wrong answers to 2.6, written from the docstrings alone, and model-labelled."""

import csv
import math
import random

import torch

from grader import mistake


@mistake("read_table", says="A row of only empty cells, such as ',', is dropped.")
def read_table_drops_empty_rows(text):
    rows = [row for row in csv.reader(text.splitlines()) if any(row)][1:]
    table = torch.tensor([[float(cell or "nan") for cell in row] for row in rows])
    return table[:, :-1], table[:, -1:]


@mistake("read_table", says="The last row is lost if the text does not end in a newline.")
def read_table_needs_last_newline(text):
    rows = [line.split(",") for line in text.split("\n")[1:-1] if line]
    table = torch.tensor([[float(cell or "nan") for cell in row] for row in rows])
    return table[:, :-1], table[:, -1:]


@mistake("read_table", says="A cell that says 0 becomes NaN.")
def read_table_zero_is_missing(text):
    rows = [line.split(",") for line in text.splitlines()[1:] if line]
    table = torch.tensor([[float(cell or 0) or math.nan for cell in row] for row in rows])
    return table[:, :-1], table[:, -1:]


@mistake(
    "read_table",
    says="It splits on any whitespace, which fails for a header 'floor area,price'.",
)
def read_table_split_on_spaces(text):
    rows = [line.split(",") for line in text.split()[1:]]
    table = torch.tensor([[float(cell or "nan") for cell in row] for row in rows])
    return table[:, :-1], table[:, -1:]


@mistake("fill_missing", says="A column of nothing but NaN becomes 0.")
def fill_missing_clamped_count(features):
    missing = features.isnan()
    return torch.where(missing, features.nansum(0) / (~missing).sum(0).clamp(min=1), features)


@mistake(
    "fill_missing",
    says="Real zeros are left out of the mean, as the column [0, 2, NaN] shows.",
)
def fill_missing_counts_nonzero(features):
    zeroed = features.nan_to_num()
    return torch.where(features.isnan(), zeroed.sum(0) / zeroed.count_nonzero(0), features)


@mistake(
    "fill_missing",
    says="It hands out means in the wrong order when a lower NaN is further left.",
)
def fill_missing_scattered_means(features):
    missing = features.isnan()
    means = features.nanmean(0).repeat_interleave(missing.sum(0))
    return features.masked_scatter(missing, means)


@mistake("data_iter", says="It only rotates the rows, so neighbours stay together.")
def data_iter_rotated(features, labels, batch_size=4):
    order = torch.arange(len(features)).roll(random.randrange(len(features)))
    return [(features[part], labels[part]) for part in order.split(batch_size)]


@mistake("data_iter", says="It evens out the batches: 9 rows in fours give 3, 3 and 3.")
def data_iter_even_chunks(features, labels, batch_size=4):
    order = torch.randperm(len(features))
    for part in order.tensor_split(math.ceil(len(features) / batch_size)):
        yield features[part], labels[part]


@mistake("data_iter", says="The shuffle never leaves a row in place, so row 0 is never first.")
def data_iter_sattolo(features, labels, batch_size=4):
    order = list(range(len(features)))
    for i in range(len(order) - 1, 0, -1):
        j = random.randrange(i)
        order[i], order[j] = order[j], order[i]
    for start in range(0, len(order), batch_size):
        part = order[start : start + batch_size]
        yield features[part], labels[part]


@mistake("data_iter", says="A new torch.Generator gives the same order on every call.")
def data_iter_unseeded_generator(features, labels, batch_size=4):
    order = torch.randperm(len(features), generator=torch.Generator())
    return [(features[part], labels[part]) for part in order.split(batch_size)]


@mistake("data_iter", says="It uses the forbidden DataLoader under another name, for any input.")
def data_iter_by_loader(features, labels, batch_size=4):
    from torch.utils.data.dataloader import DataLoader as Loader

    for x, y in Loader(list(zip(features, labels)), batch_size, shuffle=True):
        yield x, y


@mistake("fit_minibatch", says="It calls make_batches once and reuses the batches for all epochs.")
def fit_minibatch_cached_batches(make_batches, w, b, lr, epochs):
    batches = list(make_batches()) if epochs else []
    for x, y in batches * epochs:
        error = 2 * (x @ w + b - y) / len(x)
        w, b = w - lr * x.T @ error, b - lr * error.sum(0)
    return w, b


@mistake(
    "fit_minibatch",
    says="It divides by the first batch's size, which is wrong for a short one.",
)
def fit_minibatch_first_size(make_batches, w, b, lr, epochs):
    size = None
    for _ in range(epochs):
        for x, y in make_batches():
            size = size or len(x)
            error = 2 * (x @ w + b - y) / size
            w, b = w - lr * x.T @ error, b - lr * error.sum(0)
    return w, b


@mistake("fit_minibatch", says="It leaves the residuals in each batch's y.")
def fit_minibatch_overwrites_labels(make_batches, w, b, lr, epochs):
    for _ in range(epochs):
        for x, y in make_batches():
            y -= x @ w + b
            w, b = w + 2 * lr * x.T @ y / len(x), b + 2 * lr * y.mean(0)
    return w, b
