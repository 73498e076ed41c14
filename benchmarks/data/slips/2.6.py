"""Made-up slips in 2.6, written from the docstrings alone, and model-labelled."""

import csv
import math
import random

import torch


@slip("read_table", cause="Does not skip the blank lines, such as the one after the last newline.")
def table_keeps_blank_lines(text):
    lines = text.split("\n")
    rows = []
    for line in lines[1:]:  # <- here
        row = []  # <- here
        for cell in line.split(","):
            if cell == "":
                row.append(float("nan"))
            else:
                row.append(float(cell))
        rows.append(row)
    data = torch.tensor(rows)
    return data[:, :-1], data[:, -1:]


@slip("read_table", cause="An integer index drops the axis of the labels.")
def table_flat_labels(text):
    reader = csv.reader(text.splitlines())
    next(reader)
    values = []
    for row in reader:
        if len(row) > 0:
            values.append([float(c) if c else math.nan for c in row])
    table = torch.tensor(values, dtype=torch.float32)
    features = table[:, :-1]
    labels = table[:, -1]  # <- here
    return features, labels


@slip("read_table", cause="Gives csv.reader a string, which it reads character by character.")
def table_reader_on_string(text):
    rows = list(csv.reader(text))  # <- here
    xs, ys = [], []
    for row in rows[1:]:
        if not row:
            continue
        numbers = [math.nan if c == "" else float(c) for c in row]
        xs.append(numbers[:-1])
        ys.append([numbers[-1]])
    return torch.tensor(xs), torch.tensor(ys)


@slip("fill_missing", cause="Looks for NaN with ==, which is never true.")
def fill_equals_nan(features):
    out = features.clone()
    means = torch.nanmean(features, dim=0)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            if out[i, j] == float("nan"):  # <- here
                out[i, j] = means[j]
    return out


@slip("fill_missing", cause="The mean of a column includes its NaN.")
def fill_mean_includes_nan(features):
    result = features.clone()
    for j in range(result.shape[1]):
        col = result[:, j]
        missing = torch.isnan(col)
        avg = col.mean()  # <- here
        col[missing] = avg
    return result


@slip("fill_missing", cause="Divides by all the rows, not by those that hold a number.")
def fill_counts_missing_rows(features):
    is_nan = features.isnan()
    sums = torch.nansum(features, dim=0)
    counts = features.shape[0]  # <- here
    means = sums / counts
    return torch.where(is_nan, means, features)


@slip("data_iter", cause="random.shuffle returns None.")
def batches_shuffle_result(features, labels, batch_size=4):
    n = len(features)
    indices = list(range(n))
    indices = random.shuffle(indices)  # <- here
    for i in range(0, n, batch_size):
        chosen = indices[i : i + batch_size]
        yield features[chosen], labels[chosen]


@slip("data_iter", cause="Floor division drops the last, short batch.")
def batches_drop_last(features, labels, batch_size=4):
    order = torch.randperm(features.shape[0])
    num_batches = features.shape[0] // batch_size  # <- here
    batches = []
    for k in range(num_batches):
        idx = order[k * batch_size : (k + 1) * batch_size]
        batches.append((features[idx], labels[idx]))
    return batches


@slip("data_iter", cause="Shuffles the features but not the labels.")
def batches_labels_unshuffled(features, labels, batch_size=4):
    perm = torch.randperm(len(labels))
    X = features[perm]
    y = labels  # <- here
    start = 0
    while start < len(y):
        end = start + batch_size
        yield X[start:end], y[start:end]
        start = end


@slip("data_iter", cause="Uses the batch size as the end of the slice.")
def batches_slice_end(features, labels, batch_size=4):
    rows = list(range(features.size(0)))
    random.shuffle(rows)
    for start in range(0, len(rows), batch_size):
        picked = rows[start:batch_size]  # <- here
        yield features[picked], labels[picked]


@slip("fit_minibatch", cause="Calls make_batches once for all the epochs.")
def minibatch_one_call(make_batches, w, b, lr, epochs):
    w = w.clone().requires_grad_()
    b = b.clone().requires_grad_()
    opt = torch.optim.SGD([w, b], lr=lr)
    batches = make_batches()  # <- here
    for epoch in range(epochs):
        for x, y in batches:  # <- here
            opt.zero_grad()
            loss = ((x @ w + b - y) ** 2).mean()
            loss.backward()
            opt.step()
    return w, b


@slip("fit_minibatch", cause="The gradient by hand lacks the factor 2 of the square.")
def minibatch_missing_two(make_batches, w, b, lr, epochs):
    for e in range(epochs):
        for xb, yb in make_batches():
            error = xb @ w + b - yb
            grad_w = xb.T @ error / len(xb)  # <- here
            grad_b = error.mean(dim=0)  # <- here
            w = w - lr * grad_w
            b = b - lr * grad_b
    return w, b


@slip("fit_minibatch", cause="Clears the gradient of w but not that of b.")
def minibatch_bias_not_cleared(make_batches, w, b, lr, epochs):
    weights = w.clone().requires_grad_(True)
    bias = b.clone().requires_grad_(True)
    for _ in range(epochs):
        for X, y in make_batches():
            loss = torch.nn.functional.mse_loss(X @ weights + bias, y)
            loss.backward()
            with torch.no_grad():
                weights -= lr * weights.grad
                bias -= lr * bias.grad
                weights.grad.zero_()  # <- here
    return weights, bias
