"""The hidden tests of 2.3: the public rules, on a plain input and on awkward ones."""

import pytest
import torch
from test_public import F32, F64, check_evaluate, failing, plus_one, sum_of_squares


@pytest.fixture
def rand(device):
    return lambda *shape: torch.rand(shape, dtype=F64, device=device) + 0.5


def sine(x):
    return x.sin()


def faint(x):
    return 1e-12 * x**4


def running_product(x):
    return x.cumprod(-1)


def column_energy(x):
    return x.square().sum(0)


def outer_square(x):
    return x[:, None] * x.flip(0)


def powers(x):
    return torch.cat([x, x[:1] ** 2, x[-1:] ** 3])


def length(x):
    return x.square().sum(0, keepdim=True).sqrt()


def total(x):
    return x.sum()


def distances(w, batch):
    return (batch - w).square().flatten(1).sum(1)


def gradient(f, x):
    """Of the sum of f(x). It has a graph if x has."""
    at = x if x.requires_grad else x.detach().requires_grad_()
    return torch.autograd.grad(f(at).sum(), at, create_graph=x.requires_grad)[0]


REFERENCES = {
    "affine_grads": lambda x, w, b: (x.sum_to_size(w.shape), (0 * x + 1).sum_to_size(b.shape)),
    "vjp": lambda f, x, v: gradient(lambda x: f(x) * v, x),
    "jacobian": torch.autograd.functional.jacobian,
    "detached_grad": lambda g, x: g(x),
    "intermediate_grad": lambda f, g, x: gradient(g, f(x)),
    "accumulated_grad": lambda f, w, parts: gradient(lambda w: f(w, torch.cat(parts)).mean(), w),
    "second_derivative": lambda f, x: gradient(lambda x: gradient(f, x), x),
}


def check(compare, name, *args, also=()):
    """Tries variations where there are further examples. A detour through float32 shows."""
    # The shares of batches may rightly be worked out in float32.
    rtol = None if name == "accumulated_grad" else 1e-10
    compare(name, REFERENCES[name], *args, also=also, vary=bool(also), rtol=rtol, dtypes=[F32])


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.exercise(name)) for name in REFERENCES]
)
def test_plain(compare, rand, name):
    """Gives the gradients for another plain input."""
    examples = {
        "affine_grads": (rand(2, 3), rand(), rand()),
        "vjp": (running_product, rand(4), rand(4)),
        "jacobian": (running_product, rand(3)),
        "detached_grad": (sine, rand(4)),
        "intermediate_grad": (outer_square, sum_of_squares, rand(2)),
        "accumulated_grad": (distances, rand(3), [rand(1, 3), rand(5, 3)]),
        "second_derivative": (lambda x: x * x.log(), rand(2, 1, 3)),
    }
    check(compare, name, *examples[name])


@pytest.mark.exercise("affine_grads")
def test_awkward_affine_grads(compare, rand):
    """Gives both gradients for awkward shapes and values."""
    shapes = [((), (), ()), ((4,), (4,), ()), ((1, 1), (), (1, 1))]
    others = [[rand(*shape) - 1 for shape in three] for three in shapes]
    others.append([rand(3), rand() * 0, rand(3) * 0])
    check(compare, "affine_grads", *rand(3, 3, 4), also=others)


@pytest.mark.exercise("vjp")
def test_awkward_vjp(compare, rand):
    """Follows the seed for awkward functions, shapes and seeds."""
    pairs = [(outer_square, rand(3)), (total, rand(2)), (length, rand(3)), (faint, rand())]
    others = [(f, x, rand(*f(x).shape) - 1) for f, x in pairs]
    others += [(sine, rand(2), rand(2) * 0), (lambda x: x, rand(2), rand(2).new_tensor([3, -3]))]
    check(compare, "vjp", column_energy, rand(2, 4, 3), rand(4, 3), also=others)


@pytest.mark.exercise("jacobian")
def test_awkward_jacobian(compare, rand):
    """Gives tall and wide Jacobians, at awkward points."""
    others = [(length, rand(4)), (lambda x: x[1:-2] * x[2:-1], rand(5)), (plus_one, rand(2))]
    others += [(faint, rand(1)), (powers, rand(1) * 0)]
    check(compare, "jacobian", powers, rand(2), also=others)


@pytest.mark.exercise("detached_grad")
def test_awkward_detached_grad(compare, rand):
    """Holds functions constant at awkward points."""
    others = [(sine, rand()), (plus_one, rand(4) * 0), (faint, rand(1))]
    check(compare, "detached_grad", running_product, rand(2, 3), also=others)


@pytest.mark.exercise("intermediate_grad")
def test_awkward_intermediate_grad(compare, rand):
    """Stops at f(x) for awkward functions and shapes."""
    others = [(total, sine, rand(3)), (faint, sine, rand()), (length, total, rand(2))]
    others.append((lambda x: x, sum_of_squares, rand(2)))
    check(compare, "intermediate_grad", column_energy, sum_of_squares, rand(2, 4, 3), also=others)


@pytest.mark.exercise("accumulated_grad")
def test_awkward_accumulated_grad(compare, rand):
    """Matches one full batch for awkward losses and splits."""
    w, twice = rand(3), rand(2, 3)
    others = [
        (distances, rand(), [rand(1, 3)]),
        (distances, rand(1, 3), list(rand(9, 3).split([1, 3, 1, 2, 1, 1]))),
        (distances, w, [w[None], twice, twice]),
        (lambda w, rows: rows @ w, w, [-twice, 0 * twice, rand(3, 3)]),
    ]
    check(compare, "accumulated_grad", distances, w, [rand(4, 3), twice], also=others)


@pytest.mark.exercise("second_derivative")
def test_awkward_second_derivative(compare, rand):
    """Differentiates twice at awkward points."""
    others = [(faint, rand()), (lambda x: x.cos(), rand(2) * 0)]
    others.append((lambda x: x * x, rand(2).new_tensor([2, -2])))
    check(compare, "second_derivative", sine, rand(2, 3), also=others)


@pytest.mark.exercise("evaluate", weight=2)
def test_evaluate(probe, rand):
    """Runs other functions with grad mode off, and restores it."""
    check_evaluate(probe, total, rand(2, 3).T, mode_before=True)
    check_evaluate(probe, length, rand(3).float(), mode_before=False)


@pytest.mark.exercise("evaluate")
def test_evaluate_when_f_raises(probe, rand):
    """Restores either mode after an exception."""
    check_evaluate(probe, failing, rand(), mode_before=True)
    check_evaluate(probe, failing, rand(), mode_before=False)
