"""The hidden tests of 2.6: the public rules on other inputs."""

from math import nan

import pytest
import test_public as public
import torch
from fits import check_any_fit, random_problem
from test_public import check_data_iter, check_read_table, numbered
from torch import float32, float64, int32, int64


@pytest.mark.exercise("read_table", weight=2)
def test_read_table(compare):
    """Reads other tables."""
    wide = [list(range(12)), list(range(12, 0, -1))]
    check_read_table(
        compare,
        ("rooms,area,price\n3,71.5,2e5\n1,-20,9E+4", [[3, 71.5, 2e5], [1, -20, 9e4]]),
        ("2020,2021\n+1.,0.000012345\n", [[1, 0.000012345]]),
        ("living area,nan\n-1,-999\n-1,-999\n0,0", [[-1, -999], [-1, -999], [0, 0]]),
        ("\n".join(",".join(map(str, row)) for row in ["abcdefghijkl", *wide]), wide),
    )


@pytest.mark.exercise("read_table", weight=2)
def test_read_table_with_gaps(compare):
    """Skips blank lines, and reads missing cells, in other places."""
    check_read_table(
        compare,
        ("in,out\n0,-4\n\n\n\n12,0\n12,0\n\n\n", [[0, -4], [12, 0], [12, 0]]),
        ("p,q,r,s\n0.25,,,\nnAn,,0,1.5\n", [[0.25, nan, nan, nan], [nan, nan, 0, 1.5]]),
        ("p,q,r\n,,\nNan,naN,NAN\n,1,\n", [[nan, nan, nan], [nan, nan, nan], [nan, 1, nan]]),
    )


def fill_missing(features):
    return torch.where(features.isnan(), features.nanmean(0), features)


@pytest.mark.exercise("fill_missing")
def test_fill_missing(compare, device):
    """Fills the gaps of another table."""
    features = torch.tensor([[nan, 3, 8], [1, nan, nan], [6, 9, 2], [2, nan, 5]], device=device)
    compare("fill_missing", fill_missing, features, vary=False)


@pytest.mark.exercise("fill_missing")
def test_fill_missing_in_any_table(compare, device):
    """Fills awkward patterns of gaps."""

    def table(*gaps):
        missing = torch.tensor([[cell == "x" for cell in row] for row in gaps], device=device)
        return torch.randn(missing.shape, dtype=float64, device=device).masked_fill(missing, nan)

    first = table("x..", "x.x", ".x.", "...", "x..")
    others = [table("x.."), table("x"), table(".", "x"), table(".x.x", "xx..", ".x..", ".xx.")]
    others += [first * 0, first * 1e-12, first + 1e4, first.new_tensor([[3], [nan], [-3]])]
    others.append(first.new_tensor([[-1], [-1], [nan], [5]]))
    options = {"also": [[other] for other in others], "dtypes": [float32], "rtol": 1e-10}
    compare("fill_missing", fill_missing, first, **options)


@pytest.mark.exercise("data_iter")
def test_data_iter_full_batches(student, device):
    """Batches other data that divides evenly."""
    check_data_iter(student, *torch.randn(2, 12, 3, device=device), 6)


@pytest.mark.exercise("data_iter", weight=2)
def test_data_iter(student, device):
    """Batches other data, with other batch sizes."""
    for features, labels, *batch_size in [
        (torch.randn(1, 3), torch.zeros(1, dtype=int64), 1),
        (numbered((9, 3), 10**9, "cpu", int64), torch.randn(9, 1, dtype=float64)),
        (torch.randn(3, 2, 7, dtype=float64).permute(2, 1, 0), torch.randn(4, 7).T, 2),
        (torch.zeros(5), numbered((5,), -2, "cpu", int32) // 2, 9),
        (torch.randn(4, 4), torch.randn(4, 4), 4),
    ]:
        check_data_iter(student, features.to(device), labels.to(device), *batch_size)


@pytest.mark.exercise("data_iter", weight=2)
def test_data_iter_shuffles(student, probe):
    """Shuffles other data well, also when there are many rows."""
    public.check_data_iter_mixes(student, probe, 44)
    (order,) = probe(public.many_epochs, 1200, 600, 1)
    assert sorted(order.tolist()) == list(range(1200)), "Every row comes once."
    # Of the first 600 rows, a fair shuffle leaves 300 in the first batch, give or take 9.
    assert 230 < (order[:600] < 600).sum() < 370, "Rows move far."


@pytest.mark.exercise("fit_minibatch", weight=2)
def test_fit_minibatch_epochs(compare, device):
    """Steps through other batches, over more epochs."""

    def fit(sizes, d, dtype, lr):
        epochs = [[random_problem(n, d, dtype, device)[:2] for n in epoch] for epoch in sizes]
        return epochs, *random_problem(1, d, dtype, device)[2:], lr

    others = [fit([[4, 1], [3], [2, 6, 1]], 3, float64, 0.03), fit([], 2, float32, 0.1)]
    first = fit([[5, 5, 3]], 1, float32, 0.05)
    compare(public.fit_epochs, public.after_epochs, *first, also=others, vary=False)


@pytest.mark.exercise("fit_minibatch")
def test_fit_minibatch_on_any_data(compare, device):
    """Takes the right steps on awkward data, and over a long run."""
    problem = random_problem(40, 3, float64, device)
    check_any_fit(compare, public.fit_one_batch, *problem, 0.3, mean=True, long_run=105)
