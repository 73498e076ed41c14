"""The public tests of 2.6. `compare` also tries awkward variations of its first example."""

import math
from itertools import chain, islice
from math import nan

import numpy as np
import pytest
import torch
from fits import Slip, check_any_fit, check_fit, flat, known_problem, linear_fit, linear_slips
from torch import float32, float64, int64

from grader import assert_matches, diagnose, unchanged


def check_read_table(compare, *examples):
    """Each example is a text, its rows, and perhaps what to say if it is the first to fail."""
    tables = {text: torch.tensor(rows, dtype=float32) for text, rows, *_ in examples}

    def changed(change=lambda part: part):
        return lambda text: [change(part) for part in tables[text].tensor_split([-1], dim=1)]

    diagnose(
        "The tensors are not float32: NumPy reads float64, and Python ints make int64.",
        lambda out: out[0].dtype in (float64, int64),
    )
    mistakes = {
        "The labels lost an axis, but they should be a column: slice with -1: instead of -1.": (
            lambda text: (tables[text][:, :-1], tables[text][:, -1])
        ),
        "The first row of numbers is missing: only the header is to be skipped.": (
            changed(lambda part: part[1:])
        ),
        "Missing cells became 0, which passes for a measurement: make them NaN.": [
            changed(torch.nan_to_num),
            lambda text: (changed() if "nan" in text else changed(torch.nan_to_num))(text),
        ],
    }
    others = {
        "".join(words) or f"It fails on {text!r}.": [text] for text, _, *words in examples[1:]
    }
    compare("read_table", changed(), examples[0][0], also=others, mistakes=mistakes, atol=0)


@pytest.mark.exercise("read_table", weight=2)
def test_read_table(compare):
    """Splits the rows into features and a column of labels."""
    check_read_table(
        compare,
        ("a,b,y\n1,2.5,10\n-3,4,20\n5,0,30", [[1, 2.5, 10], [-3, 4, 20], [5, 0, 30]]),
        ("x,y\n7,8", [[7, 8]]),
        ("0,1\n1e-9,-.5\n1e-9,-.5", [[1e-9, -0.5], [1e-9, -0.5]]),
    )


@pytest.mark.exercise("read_table")
def test_read_table_blank_lines(compare):
    """Skips blank lines."""
    advice = "The same table works without its blank lines and final newline: skip empty lines."
    rows = [[1, 2], [3, 4]]
    check_read_table(compare, ("x,y\n1,2\n3,4", rows), ("x,y\n\n1,2\n\n3,4\n", rows, advice))


@pytest.mark.exercise("read_table")
def test_read_table_missing_cells(compare):
    """Reads an empty cell, and nan in any letter case, as NaN."""
    rows = [[nan, 2, 3], [4, nan, 6], [7, 8, nan]]
    empty = "Cells that say nan work, but an empty one raises or is misread: make it NaN as well."
    check_read_table(
        compare,
        ("a,b,y\nnan,2,3\n4,NaN,6\n7,8,NAN", rows),
        ("a,b,y\n,2,3\n4,,6\n7,8,", rows, empty),
        ("x,y\n1,2\n,", [[1, 2], [nan, nan]], "A row of empty cells is a row, not a blank line."),
    )


def filled_with(values):
    return lambda x: torch.where(x.isnan(), values(x), x)


FILLING = {
    "The gaps are still NaN. Nothing equals NaN, so find it with isnan; and a plain mean over NaN "
    "is NaN, so use nanmean.": torch.clone,
    "The gaps became 0: each should take the mean of its column.": torch.nan_to_num,
    "The gaps took the mean of the whole table: take one for each column, along axis 0.": (
        filled_with(torch.nanmean)
    ),
    "The gaps took the mean of their row: the mean of a column runs along axis 0.": (
        filled_with(lambda x: x.nanmean(1, keepdim=True))
    ),
    "The missing cells counted as zeros in the mean: divide by the count of real numbers.": (
        filled_with(lambda x: x.nansum(0) / len(x))
    ),
}


@pytest.mark.exercise("fill_missing", weight=2)
def test_fill_missing(compare, device):
    """Fills each gap with the mean of its column."""

    def filled(x):
        rows = x.tolist()
        rows[1][0], rows[2][1] = (rows[0][0] + rows[2][0]) / 2, (rows[0][1] + rows[1][1]) / 2
        return x.new_tensor(rows)

    x = torch.tensor([[1, 10], [nan, 40], [4, nan]], device=device)
    compare("fill_missing", filled, x, dtypes=[float64], without=["sizes"], mistakes=FILLING)


@pytest.mark.exercise("fill_missing")
def test_fill_missing_odd_columns(compare, device):
    """Leaves a column of nothing but NaN as it is, and copes with other odd columns."""
    pairs = [
        ([[nan, 2, 7], [nan, nan, 1]], [[nan, 2, 7], [nan, 2, 1]]),
        ([[-2], [nan], [1], [nan], [1]], [[-2], [0], [1], [0], [1]]),
        ([[5.0, 0, -1]], [[5, 0, -1]]),
    ]
    filled = {len(table): torch.tensor(rows, dtype=float32, device=device) for table, rows in pairs}
    no_mean = "A column of nothing but NaN was filled: it has no mean, so it stays NaN."
    mistakes = {no_mean: lambda x: filled[len(x)].nan_to_num(), **FILLING}
    first, *others = ([torch.tensor(table, device=device)] for table, _ in pairs)
    options = {"also": others, "vary": False, "mistakes": mistakes}
    compare("fill_missing", lambda x: filled[len(x)], *first, **options)


def numbered(shape, first, device, dtype=float32):
    """Counts up from `first`, so that no two rows are alike."""
    return (first + torch.arange(math.prod(shape), device=device)).view(shape).to(dtype)


def size_fault(sizes, expected):
    """Why the batches have the wrong numbers of rows."""
    if sizes == [*expected, 0]:
        return "The last batch is empty: stop as soon as no rows remain."
    if sizes == expected[:1] and len(expected) > 2:
        return "Only the first batch came: yield each one, inside the loop."
    if sizes == expected[:-1]:
        return "The last batch was dropped: the rows that remain form a batch, however short."
    if sum(sizes) > sum(expected):
        return "More rows came than there are: repeat none, and let the last batch be short."
    return "Each batch holds batch_size rows (4 unless given), and only the last may hold fewer."


def is_pair(batch):
    return isinstance(batch, list | tuple) and [*map(torch.is_tensor, batch)] == [True, True]


def check_data_iter(student, features, labels, *batch_size):
    """Checks one epoch."""
    n, size = len(features), batch_size[0] if batch_size else 4
    if not batch_size:
        diagnose(
            "The parameters are in another order: they are features, labels and batch_size.",
            raises="required positional argument: 'labels'",
        )
        diagnose("batch_size needs its default of 4.", raises="argument: 'batch_size'")
    batches = student.data_iter(features, labels, *batch_size)
    assert isinstance(batches, list | tuple), "No batches came back: yield them, or return a list."
    assert not is_pair(batches), "One pair was returned, which ends the function: yield each batch."
    assert all(map(is_pair, batches)), "Each batch must be a pair of tensors: features and labels."
    for x, y in batches:
        assert x.dtype == features.dtype, "The features changed dtype: index them as they are."
        assert y.dtype == labels.dtype, "The labels changed dtype: index them as they are."
        assert x.ndim and x.shape[1:] == features.shape[1:], "The features must keep their axes."
        assert y.ndim and y.shape[1:] == labels.shape[1:], "The labels must keep their axes."

    sizes, expected = [len(x) for x, _ in batches], [min(size, n - i) for i in range(0, n, size)]
    if sizes != expected:
        diagnose(size_fault(sizes, expected), lambda out: True)
    assert_matches({"batch sizes": sizes}, {"batch sizes": expected})

    given = sorted(zip(features.tolist(), labels.tolist()))
    seen = [pair for x, y in batches for pair in zip(x.tolist(), y.tolist())]
    rows, seen_rows = [row for row, _ in given], [row for x, _ in batches for row in x.tolist()]
    assert all(row in rows for row in seen_rows), "A batch holds a row that features does not."
    assert sorted(seen_rows) == rows, (
        "Some rows came twice and others never: draw one permutation for the whole epoch. "
        "randint repeats rows, and so does random.shuffle on a tensor."
    )
    assert sorted(seen) == given and [len(y) for _, y in batches] == sizes, (
        "Rows came with the labels of other rows: index both tensors with the same row numbers."
    )
    assert_matches({x.device for batch in batches for x in batch}, {features.device})


@pytest.mark.exercise("data_iter")
def test_data_iter_default(student, device):
    """Gives every row once with its label, in batches of 4 unless told otherwise."""
    check_data_iter(student, numbered((10, 2), 0, device), numbered((10, 1), 100, device))


@pytest.mark.exercise("data_iter", weight=2)
def test_data_iter_sizes(student, device):
    """Follows batch_size, and keeps the shapes and dtypes, and rows that are alike."""
    for features, label_shape, batch_size in [
        (numbered((2, 6), 0, device).T // 2 / 10, (6,), 3),
        (numbered((3, 1), -1, device, float64), (3, 2), 5),
        (numbered((2, 3, 4), 0, device), (2,), 1),
    ]:
        check_data_iter(student, features, numbered(label_shape, 10**9, device, int64), batch_size)


def many_epochs(module, n, batch_size, epochs):
    """The rows of each batch of each epoch, for a table whose rows hold their own numbers."""
    rows = torch.arange(n)
    features, labels = unchanged(rows[:, None].float(), "features"), unchanged(rows, "labels")
    runs = [list(islice(module.data_iter(features, labels, batch_size), n)) for _ in range(epochs)]
    return [np.concatenate([y.numpy() for _, y in batches]) for batches in runs]


def check_data_iter_mixes(student, probe, n):
    """Judges 40 epochs of 41 to 45 rows in batches of 10, by which batch each row lands in.

    A fair shuffle fails one of these checks in about one run out of a billion.
    """
    check_data_iter(student, numbered((n, 1), 0, "cpu"), numbered((n,), 100, "cpu"), 10)
    orders = np.array(probe(many_epochs, n, 10, 40))
    assert (np.sort(orders) == np.arange(n)).all(), (
        "A batch changed after it was yielded, or a later epoch lost rows: make each batch anew."
    )
    assert (orders != np.arange(n)).any(), (
        "The rows come in their original order: index with shuffled ones."
    )
    batch_of = orders.argsort() // 10  # for each epoch and each row
    together = (batch_of[:, :, None] == batch_of[:, None]).sum(0)
    assert together[0, :10].min() < 40, (
        "Each batch holds rows that were neighbours: shuffle all the rows, then cut the batches."
    )
    assert len({tuple(epoch) for epoch in batch_of.tolist()}) == 40, (
        "Two calls gave the same batches: shuffle on each call, and do not seed there. "
        "A new torch.Generator() always starts from the same seed."
    )
    assert np.triu(together, 1).max() <= 30, (
        "The shuffle mixes badly: some rows nearly always share a batch. Draw a whole permutation."
    )
    assert (orders == np.arange(n)).any(), (
        "No row ever stays in its place, so some rows are less likely than others to land in a "
        "batch: a fair shuffle may swap a row with itself."
    )
    visits = (batch_of[:, :, None] == np.arange(5)).sum(0)
    fair = 40 * np.bincount(np.arange(n) // 10) / n
    assert visits.max() <= 30 and ((visits - fair) ** 2 / fair).sum() < 350, (
        "The shuffle mixes badly: some rows keep landing in the same batches. Draw a whole "
        "permutation."
    )


@pytest.mark.exercise("data_iter", weight=2)
def test_data_iter_shuffles(student, probe):
    """Shuffles the rows well, and anew on each call."""
    check_data_iter_mixes(student, probe, 43)


def serving(*epochs):
    """A make_batches that gives the next list of batches on each call, to be read once."""
    calls = []

    def make_batches():
        calls.append(None)
        batches = epochs[(len(calls) - 1) % len(epochs)]
        return ((unchanged(x, "A batch's x"), unchanged(y, "A batch's y")) for x, y in batches)

    make_batches.calls = calls
    return make_batches


def fit_epochs(module, epochs, w, b, lr):
    make_batches = serving(*epochs)
    result = module.fit_minibatch(
        make_batches, unchanged(w, "w"), unchanged(b, "b"), lr, len(epochs)
    )
    return {"result": result, "one call for each epoch": len(make_batches.calls) == len(epochs)}


def after_epochs(epochs, w, b, lr):
    for x, y in chain(*epochs):
        w, b = linear_fit(x, y, w, b, lr, 1, mean=True)
    return {"result": (w, b), "one call for each epoch": True}


def known_batches(dtype, device):
    batches = [
        ([[1, 2], [2, 0], [0, -1], [-1, 1]], [[4], [1], [-2], [0]]),
        ([[1, 1], [3, -1]], [[2], [-1]]),
        ([[-2, 1]], [[1]]),
    ]
    return [[torch.tensor(part, dtype=dtype, device=device) for part in batch] for batch in batches]


@pytest.mark.exercise("fit_minibatch", weight=2)
def test_fit_minibatch_steps(student, device):
    """Takes one step on the mean squared error of each batch."""
    batches, start = known_batches(float32, device), known_problem(float32, device)[2:]
    path = [after_epochs([batches[:steps]], *start, 0.1)["result"] for steps in range(4)]

    def fit(steps):
        return student.fit_minibatch(serving(batches[: max(steps, 1)]), *start, 0.1, min(steps, 1))

    # One step at the end of an epoch of two batches: on the second, or on both gradients.
    missed = flat(linear_fit(*batches[1], *start, 0.1, 1, mean=True)) - flat(path[2])
    once = "There was one step for the whole epoch: update w and b inside the loop over batches."
    slips = [*linear_slips(*batches[0], 0.1, True), *(Slip(2, k, once, missed) for k in (0, 1))]
    check_fit(fit, path, slips)


@pytest.mark.exercise("fit_minibatch")
def test_fit_minibatch_epochs(compare, device):
    """Asks for new batches in each epoch, and carries on from the last."""
    diagnose(
        "make_batches is not called once for each epoch: call it inside the loop over epochs, "
        "for each call shuffles anew and its batches can be read only once.",
        lambda out: not out["one call for each epoch"],
    )
    batches, start = known_batches(float64, device), known_problem(float64, device)[2:]
    compare(fit_epochs, after_epochs, [batches[:1], batches[1:]], *start, 0.1, vary=False)


def fit_one_batch(module, x, y, w, b, lr, epochs):
    unchanged([x, y, w, b], "One of x, y, w and b")
    return module.fit_minibatch(lambda: iter([(x, y)]), w, b, lr, epochs)


@pytest.mark.exercise("fit_minibatch")
def test_fit_minibatch_on_any_data(compare, device):
    """Takes the right steps on awkward data, and over many epochs."""
    problem = known_problem(float64, device)
    check_any_fit(compare, fit_one_batch, *problem, 0.15, mean=True, long_run=12)
