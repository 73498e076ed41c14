import math
import random

import torch


def number(cell):
    return float(cell) if cell.strip() else math.nan


@slip("read_table", cause="the header is read as data")
def reads_header(text):
    lines = [line for line in text.splitlines() if line.strip()]  # <- here
    rows = []
    for line in lines:  # <- here
        rows.append([number(cell) for cell in line.split(",")])
    table = torch.tensor(rows)
    return table[:, :-1], table[:, -1:]


@slip("read_table", cause="the labels lose their axis")
def flat_labels(text):
    lines = [line for line in text.splitlines() if line.strip()]
    table = torch.tensor([[number(cell) for cell in line.split(",")] for line in lines[1:]])
    features = table[:, :-1]
    labels = table[:, -1]  # <- here
    return features, labels


@slip("read_table", cause="an empty cell becomes zero")
def zero_for_empty(text):
    rows = []
    for line in text.strip().splitlines()[1:]:
        if line.strip():
            cells = line.split(",")
            rows.append([float(cell) if cell.strip() else 0.0 for cell in cells])  # <- here
    table = torch.tensor(rows)
    return table[:, :-1], table[:, -1:]


@slip("fill_missing", cause="NaN never equals NaN")
def equals_nan(features):
    missing = features == float("nan")  # <- here
    means = features.nanmean(dim=0)
    return torch.where(missing, means, features)


@slip("fill_missing", cause="the mean includes the NaNs")
def plain_mean(features):
    filled = features.clone()
    for j in range(features.shape[1]):
        column = filled[:, j]
        mean = column.mean()  # <- here
        column[column.isnan()] = mean
    return filled


@slip("data_iter", cause="the slice ends at batch_size")
def fixed_end(features, labels, batch_size=4):
    order = torch.randperm(len(features))
    for start in range(0, len(features), batch_size):
        chosen = order[start:batch_size]  # <- here
        yield features[chosen], labels[chosen]


@slip("data_iter", cause="the labels are not shuffled")
def ordered_labels(features, labels, batch_size=4):
    order = list(range(len(features)))
    random.shuffle(order)
    shuffled = features[order]
    for i in range(0, len(features), batch_size):
        yield shuffled[i : i + batch_size], labels[i : i + batch_size]  # <- here


@slip("data_iter", cause="return in place of yield")
def returns(features, labels, batch_size=4):
    order = torch.randperm(len(features))
    for chosen in order.split(batch_size):
        return features[chosen], labels[chosen]  # <- here


@slip("data_iter", cause="the last short batch is dropped")
def drops_tail(features, labels, batch_size=4):
    order = torch.randperm(len(features))
    count = len(features) // batch_size  # <- here
    batches = []
    for i in range(count):
        chosen = order[i * batch_size : (i + 1) * batch_size]
        batches.append((features[chosen], labels[chosen]))
    return batches


@slip("fit_minibatch", cause="the batches are made once, and used up")
def made_once(make_batches, w, b, lr, epochs):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([w, b], lr=lr)
    batches = make_batches()  # <- here
    for _ in range(epochs):
        for x, y in batches:
            optimizer.zero_grad()
            ((x @ w + b - y) ** 2).mean().backward()
            optimizer.step()
    return w, b


@slip("fit_minibatch", cause="steps once in each epoch, not for each batch")
def steps_per_epoch(make_batches, w, b, lr, epochs):
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    optimizer = torch.optim.SGD([w, b], lr=lr)
    for _ in range(epochs):
        for x, y in make_batches():
            optimizer.zero_grad()
            ((x @ w + b - y) ** 2).mean().backward()
        optimizer.step()  # <- here
    return w, b


@slip("fill_missing", cause="one mean for the whole table")
def one_mean(features):
    result = features.clone()
    mean = features.nanmean()  # <- here
    result[result.isnan()] = mean
    return result


@slip("data_iter", cause="the order is shuffled and not used")
def unshuffled(features, labels, batch_size=4):
    order = list(range(len(features)))
    random.shuffle(order)
    for i in range(0, len(order), batch_size):
        yield features[i : i + batch_size], labels[i : i + batch_size]  # <- here


@slip("data_iter", cause="reseeds on each call")
def reseeds(features, labels, batch_size=4):
    torch.manual_seed(0)  # <- here
    order = torch.randperm(len(features))
    return [(features[rows], labels[rows]) for rows in order.split(batch_size)]


@slip("read_table", cause="blank lines are not skipped")
def keeps_blanks(text):
    rows = []
    for line in text.splitlines()[1:]:  # <- here
        rows.append([number(cell) for cell in line.split(",")])  # <- here
    table = torch.tensor(rows)
    return table[:, :-1], table[:, -1:]
