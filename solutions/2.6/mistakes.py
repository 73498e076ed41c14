"""Wrong answers to 2.6, each with a fragment of the diagnosis that it must get."""

import random

import torch

from grader import mistake


def parsed(text, empty="nan", skip=1):
    rows = [line.split(",") for line in text.split()[skip:]]
    return torch.tensor([[float(cell or empty) for cell in row] for row in rows])


def last_column_apart(table):
    return table[:, :-1], table[:, -1:]


@mistake("read_table", says="should be a column")
def flat_labels(text):
    table = parsed(text)
    return table[:, :-1], table[:, -1]


@mistake("read_table", says="not float32")
def float64_table(text):
    return last_column_apart(parsed(text).double())


@mistake("read_table", says="first row of numbers is missing")
def skips_the_header_twice(text):
    return last_column_apart(parsed(text, skip=2))


@mistake("read_table", says="skip empty lines")
def reads_blank_lines(text):
    rows = [[float(cell or "nan") for cell in line.split(",")] for line in text.split("\n")[1:]]
    return last_column_apart(torch.tensor(rows))


@mistake("read_table", says="an empty one raises")
def converts_every_cell(text):
    return last_column_apart(parsed(text, empty=""))


@mistake("read_table", says="became 0")
def empty_is_zero(text):
    return last_column_apart(parsed(text, empty="0"))


def filled(features, values):
    return torch.where(features.isnan(), values, features)


@mistake("fill_missing", says="still NaN")
def compares_with_nan(features):
    return torch.where(features == torch.nan, features.nanmean(0), features)


@mistake("fill_missing", says="became 0")
def fills_with_zero(features):
    return features.nan_to_num()


@mistake("fill_missing", says="whole table")
def one_mean_for_all(features):
    return filled(features, features.nanmean())


@mistake("fill_missing", says="mean of their row")
def row_means(features):
    return filled(features, features.nanmean(1, keepdim=True))


@mistake("fill_missing", says="counted as zeros")
def counts_the_gaps(features):
    return filled(features, features.nan_to_num().mean(0))


@mistake("fill_missing", says="it has no mean")
def fills_an_empty_column(features):
    return filled(features, features.nanmean(0).nan_to_num())


def cut(features, labels, order, size, stop=None):
    starts = range(0, len(order) if stop is None else stop, size)
    return [(features[order[i : i + size]], labels[order[i : i + size]]) for i in starts]


@mistake("data_iter", says="original order")
def shuffle_unused(features, labels, batch_size=4):
    order = list(range(len(features)))
    random.shuffle(order)
    for i in range(0, len(order), batch_size):
        yield features[i : i + batch_size], labels[i : i + batch_size]


@mistake("data_iter", says="were neighbours")
def shuffles_within_batches(features, labels, batch_size=4):
    for x, y in zip(features.split(batch_size), labels.split(batch_size)):
        order = torch.randperm(len(x))
        yield x[order], y[order]


@mistake("data_iter", says="same batches")
def reseeds(features, labels, batch_size=4):
    torch.manual_seed(42)
    return cut(features, labels, torch.randperm(len(features)), batch_size)


@mistake("data_iter", says="same batches")
def bare_generator(features, labels, batch_size=4):
    order = torch.randperm(len(features), generator=torch.Generator())
    return cut(features, labels, order, batch_size)


@mistake("data_iter", says="last batch was dropped")
def drops_the_tail(features, labels, batch_size=4):
    n = len(features)
    return cut(features, labels, torch.randperm(n), batch_size, stop=n - batch_size + 1)


@mistake("data_iter", says="More rows came")
def fills_up_the_tail(features, labels, batch_size=4):
    n = len(features)
    return cut(features, labels, torch.randperm(n).repeat(2), batch_size, stop=n)


@mistake("data_iter", says="last batch is empty")
def one_batch_too_many(features, labels, batch_size=4):
    n = len(features)
    return cut(features, labels, torch.randperm(n), batch_size, stop=n + 1)


@mistake("data_iter", says="One pair was returned")
def returns_in_the_loop(features, labels, batch_size=4):
    return cut(features, labels, torch.randperm(len(features)), batch_size)[0]


@mistake("data_iter", says="never ends")
def loops_for_ever(features, labels, batch_size=4):
    while True:
        yield from cut(features, labels, torch.randperm(len(features)), batch_size)


@mistake("data_iter", says="came twice")
def python_shuffle_on_a_tensor(features, labels, batch_size=4):
    order = torch.arange(len(features))
    random.shuffle(order)
    return cut(features, labels, order, batch_size)


@mistake("data_iter", says="in another order")
def batch_size_first(batch_size, features, labels):
    return cut(features, labels, torch.randperm(len(features)), batch_size)


@mistake("data_iter", says="labels of other rows")
def shuffles_only_the_features(features, labels, batch_size=4):
    return zip(features[torch.randperm(len(features))].split(batch_size), labels.split(batch_size))


@mistake("data_iter", says="labels must keep their axes")
def labels_as_a_column(features, labels, batch_size=4):
    return cut(features, labels.view(len(labels), -1), torch.randperm(len(features)), batch_size)


@mistake("data_iter", says="labels changed dtype")
def float_labels(features, labels, batch_size=4):
    return cut(features, labels.float(), torch.randperm(len(features)), batch_size)


def mean_square(prediction, y):
    return ((prediction - y) ** 2).mean()


def trained(make_batches, w, b, lr, epochs, loss=mean_square, clear=True):
    w, b = (t.clone().requires_grad_() for t in (w, b))
    for _ in range(epochs):
        for x, y in make_batches():
            loss(x @ w + b, y).backward()
            for t in (w, b):
                t.data -= lr * t.grad
                if clear:
                    t.grad.zero_()
    return w, b


@mistake("fit_minibatch", says="n times too short")
def divides_by_the_batch_size_twice(make_batches, w, b, lr, epochs):
    return trained(make_batches, w, b, lr, epochs, lambda p, y: mean_square(p, y) / len(y))


@mistake("fit_minibatch", says="fits half the sum")
def half_the_sum(make_batches, w, b, lr, epochs):
    return trained(make_batches, w, b, lr, epochs, lambda p, y: ((p - y) ** 2).sum() / 2)


@mistake("fit_minibatch", says="compared with every target")
def flattens_the_labels(make_batches, w, b, lr, epochs):
    return trained(make_batches, w, b, lr, epochs, lambda p, y: mean_square(p, y.flatten()))


@mistake("fit_minibatch", says="clear the gradients")
def never_clears(make_batches, w, b, lr, epochs):
    return trained(make_batches, w, b, lr, epochs, clear=False)


@mistake("fit_minibatch", says="not called once for each epoch")
def makes_batches_once(make_batches, w, b, lr, epochs):
    batches = make_batches()
    return trained(lambda: batches, w, b, lr, epochs)


@mistake("fit_minibatch", says="one step for the whole epoch")
def steps_after_the_loop(make_batches, w, b, lr, epochs):
    return trained(lambda: list(make_batches())[-1:], w, b, lr, epochs)


# These are right on kind inputs, and wrong on awkward ones.


@mistake("read_table", says="is a row, not a blank line")
def commas_alone_are_blank(text):
    return last_column_apart(parsed(" ".join(line for line in text.split() if line.strip(","))))


@mistake("fill_missing", says="holds NaN")
def no_mean_of_zero(features):
    means = features.nanmean(0)
    return filled(features, means.masked_fill(means == 0, torch.nan))


@mistake("data_iter", says="mixes badly")
def shuffles_each_half(features, labels, batch_size=4):
    halves = torch.arange(len(features)).tensor_split(2)
    order = torch.cat([half[torch.randperm(len(half))] for half in halves])
    return cut(features, labels, order, batch_size)


@mistake("data_iter", says="mixes badly")
def shuffles_pairs_of_rows(features, labels, batch_size=4):
    pairs = list(torch.arange(len(features)).split(2))
    random.shuffle(pairs)
    return cut(features, labels, torch.cat(pairs), batch_size)


@mistake("fit_minibatch", says="changed an input")
def clears_the_used_labels(make_batches, w, b, lr, epochs):
    def batches():
        for x, y in make_batches():
            yield x, y.clone()
            y.zero_()

    return trained(batches, w, b, lr, epochs)


@mistake("data_iter", says="No row ever stays")
def shuffles_until_every_row_has_moved(features, labels, batch_size=4):
    order = rows = torch.arange(len(features))
    while len(rows) > 1 and (order == rows).any():
        order = torch.randperm(len(rows))
    return cut(features, labels, order, batch_size)
