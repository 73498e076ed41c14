"""The public tests of 2.3. `compare` also tries awkward variations of its first example."""

import pytest
import torch
from torch.autograd.functional import jacobian, vjp

from grader import assert_matches, diagnose, unchanged

F32, F64 = torch.float32, torch.float64


@pytest.fixture
def tensor(device):
    return lambda values, dtype=F32: torch.tensor(values, dtype=dtype, device=device)


def cube(x):
    return x**3


def plus_one(x):
    return x + 1


def square_plus_three(x):
    return x**2 + 3


def two_quadratics(x):
    return torch.stack([x[0] ** 2 + 3 * x[1], x[1] ** 2 + 2 * x[0]])


def two_to_three(x):
    return torch.stack([x[0] * x[1], x[0] ** 2, 5 * x[1]])


def three_to_two(x):
    return torch.stack([x[0] * x[1], x[2] ** 2])


def row_norms(x):
    return (x**2).sum(dim=1)


def sum_of_squares(x):
    return (x**2).sum()


def check_affine_grads(compare, right, *args, **options):
    diagnose(
        "A gradient is None. Both w and b must be tracked leaves before they are used, and "
        "backward() must be called, with its brackets.",
        lambda grads: any(grad is None for grad in grads),
    )
    mistakes = {
        "backward() starts from a single number. Sum w * x + b first.": "only for scalar outputs",
        "These are the gradients of the mean of w * x + b. Differentiate its sum.": (
            lambda x, w, b: [grad / x.numel() for grad in right(x, w, b)]
        ),
        "The two gradients are swapped: return that of w first.": (
            lambda *args: right(*args)[::-1]
        ),
        "A scalar's gradient is one number: the sum over all the places where it was used.": [
            lambda x, w, b: (x, torch.ones_like(x)),
            lambda x, w, b: (x, right(x, w, b)[1]),
            lambda x, w, b: (right(x, w, b)[0], torch.ones_like(x)),
        ],
    }
    compare("affine_grads", right, *args, mistakes=mistakes, **options)


@pytest.mark.exercise("affine_grads")
def test_affine_grads_of_scalars(compare, tensor):
    """Scalars w and b collect a gradient from every element."""

    def right(x, w, b):
        return x.sum(), x.new_tensor(len(x))

    check_affine_grads(compare, right, tensor([1, 2, 4]), tensor(2), tensor(-1))


@pytest.mark.exercise("affine_grads")
@pytest.mark.parametrize(
    "values",
    [
        ([[5, -7]], [[2, 3]], 4, [[5, -7]], 2),
        ([[5, -7]], 4, [[0, 1]], -2, [[1, 1]]),
        ([5], [2], [0], [5], [1]),
    ],
    ids=["w like x", "b like x", "both like x"],
)
def test_affine_grads_keep_shapes(compare, tensor, values):
    """Each gradient has the shape and dtype of its tensor."""
    x, w, b, *grads = (tensor(value, F64) for value in values)
    check_affine_grads(compare, lambda *_: grads, x, w, b, vary=False)


def seeded(f, x, v):
    return vjp(f, x, v)[1]


@pytest.mark.exercise("vjp")
def test_vjp(compare, tensor):
    """Each output counts as much as its seed says, whatever the shape of f(x)."""
    mistakes = {
        "f(x) is not a single number, so the backward pass needs a seed: give "
        "it v.": "only for scalar outputs",
        "This is the gradient of the plain sum of f(x): the seed v was not used.": (
            lambda f, x, v: seeded(f, x, torch.ones_like(v))
        ),
        "v was multiplied in after the backward pass. It weights the outputs, so the pass must "
        "start from it.": lambda f, x, v: seeded(f, x, torch.ones_like(v)) * v,
    }
    x, v = tensor([[[1, 2, 3], [4, 5, 6]], [[1, 0, 2], [-1, 3, 1]]], F64)
    others = [(two_quadratics, x[0, 1:], v[1, :2]), (row_norms, x, v[1, :2]), (cube, x, v)]
    others += [(sum_of_squares, x, v[1, 1]), (cube, x[0, 1], v[1, 1])]
    compare("vjp", seeded, cube, tensor([2, 3]), tensor([10, -1]), also=others, mistakes=mistakes)


def check_jacobian(compare, f, x, **options):
    mistakes = {
        "A seed has the shape of the output that it starts from. Size it from f(x), not "
        "from x.": "Mismatch in shape",
        "The first row's pass freed the graph. Pass retain_graph=True, or call f for "
        "each row.": "backward through the graph a second time",
        "Each row is the running sum of the right rows. backward() adds to .grad: clear it "
        "between rows.": lambda f, x: jacobian(f, x).cumsum(0),
        "The Jacobian is transposed: a row belongs to an output, and a column to an input.": (
            lambda f, x: jacobian(f, x).T
        ),
        "The right rows are all added together, as by a seed of all ones. A row needs a pass of "
        "its own, seeded with a single 1, and a gradient of its own.": [
            lambda f, x: jacobian(f, x).sum(0).repeat(len(f(x)), 1),
            lambda f, x: jacobian(f, x).sum(0),
        ],
        "The rows are all alike, as when they share one buffer that is later overwritten. A "
        "gradient can be .grad or even the seed itself, so store a clone() of it.": [
            lambda f, x: jacobian(f, x)[-1].repeat(len(f(x)), 1),
            lambda f, x: jacobian(f, x) * 0,
        ],
        "The result is float32 although x is not. torch.zeros makes float32 unless told "
        "otherwise, while x.new_zeros follows x.": lambda f, x: jacobian(f, x).float(),
        "There is a row for each input. There must be one for each output: count f(x), not x.": (
            lambda f, x: jacobian(f, x)[: len(x)]
        ),
    }
    compare("jacobian", jacobian, f, x, mistakes=mistakes, **options)


@pytest.mark.exercise("jacobian", weight=2)
def test_jacobian_rows(compare, tensor):
    """Each row is the gradient of one output."""
    check_jacobian(compare, two_quadratics, tensor([2, 3]), vary=False)
    check_jacobian(compare, plus_one, tensor([2, -1, 4]), vary=False)


@pytest.mark.exercise("jacobian", weight=2)
def test_jacobian_shapes(compare, tensor):
    """The shape is (outputs, inputs), with zeros where an output ignores an input."""
    others = [(three_to_two, tensor([2, 3, 4])), (cube, tensor([2]))]
    check_jacobian(compare, two_to_three, tensor([2, 3]), also=others, dtypes=[F64])


@pytest.mark.exercise("detached_grad")
def test_detached_grad(compare, tensor):
    """No gradient flows through g, and the result has the shape and dtype of x."""

    def right(g, x):
        return x**2 + 3

    mistakes = {
        "Nothing in the sum is tracked. Track x, and detach only g(x), not the "
        "whole product.": "does not require grad",
        "The gradient went through g as well. Detach g(x) before you multiply, and use what "
        "detach() returns.": lambda g, x: 3 * x**2 + 3,
        "The wrong factor was held constant. Detach g(x), and leave x tracked.": (
            lambda g, x: 2 * x**2
        ),
        "This is the gradient of the mean. Use the sum.": lambda g, x: right(g, x) / x.numel(),
    }
    g = square_plus_three
    others = [(g, tensor([[2, -1, 3]], F64)), (g, tensor(2))]
    compare("detached_grad", right, g, tensor([1, 1]), also=others, mistakes=mistakes)


@pytest.mark.exercise("intermediate_grad")
def test_intermediate_grad(compare, tensor):
    """The gradient is taken at f(x), not at x, and has the shape and dtype of f(x)."""
    mistakes = {
        "This is the gradient at x. Return the one at f(x), a step earlier in the backward pass.": (
            lambda f, g, x: jacobian(lambda x: g(f(x)), x)
        ),
        "This is f(x) itself. Return its gradient.": lambda f, g, x: f(x),
        "The result is None. If you returned the .grad of f(x): it is not a leaf, so it keeps a "
        "gradient only when retain_grad() is called before backward(), on the very tensor that g "
        "is given.": lambda f, g, x: None,
    }
    x = tensor([[1, 0, 2], [3, 1, 0]], F64)
    others = [(row_norms, sum_of_squares, x), (sum_of_squares, sum_of_squares, x)]
    args = cube, sum_of_squares, tensor([1, 2])
    compare("intermediate_grad", lambda f, g, x: 2 * f(x), *args, also=others, mistakes=mistakes)


def squared_scores(w, batch):
    return (batch @ w) ** 2


def row_grads(row_losses, w, batch):
    return jacobian(lambda w: row_losses(w, batch), w)


def slope_of_squared_scores(row_losses, w, batches):
    rows = torch.cat(batches)
    return 2 * (rows @ w) @ rows / len(rows)


def check_accumulated_grad(compare, *args, **options):
    def from_batches(combine):
        """The mistake that combines the batches' gradients, each with one row for each loss."""
        return lambda losses, w, batches: combine([row_grads(losses, w, b) for b in batches])

    mistakes = {
        "This is the gradient of the summed loss. Divide by the number of rows.": (
            from_batches(lambda grads: torch.cat(grads).sum(0))
        ),
        "The sum was divided by the number of batches. Divide by the number of rows.": (
            from_batches(lambda grads: torch.cat(grads).sum(0) / len(grads))
        ),
        "This is the mean of the batches' means, in which the rows of a short batch count for "
        "more. Sum each batch, and divide by the number of all the rows.": (
            from_batches(lambda grads: sum(grad.mean(0) for grad in grads) / len(grads))
        ),
        "The batches' means were added up. Sum each batch, and divide by the number of all the "
        "rows.": from_batches(lambda grads: sum(grad.mean(0) for grad in grads)),
        "Only the last batch counts. Run a backward pass for each batch, inside the loop, and let "
        ".grad add up without clearing it.": [
            from_batches(lambda grads: grads[-1].mean(0)),
            from_batches(lambda grads: grads[-1].sum(0) / sum(map(len, grads))),
        ],
    }
    compare("accumulated_grad", slope_of_squared_scores, *args, mistakes=mistakes, **options)


@pytest.mark.exercise("accumulated_grad")
def test_accumulated_grad_weights_rows_equally(compare, tensor):
    """Every row counts the same, in a short batch as in a long one."""
    batches = [tensor([[1, 0], [0, 2], [1, 1]]), tensor([[3, -1]])]
    check_accumulated_grad(compare, squared_scores, tensor([1, 2]), batches)


@pytest.mark.exercise("accumulated_grad")
def test_accumulated_grad_ignores_the_split(compare, tensor):
    """The same rows give the same gradient, however they are split."""
    rows, w = tensor([[1], [0], [3], [3], [5]], F64), tensor([2], F64)
    first, *others = [(squared_scores, w, list(rows.split(n))) for n in ([2, 1, 2], 5, 1)]
    check_accumulated_grad(compare, *first, also=others, vary=False)


def slope(f, x):
    return 3 * x**2 if f is cube else 2 * x


def curvature(f, x):
    return 6 * x if f is cube else torch.full_like(x, 2)


@pytest.mark.exercise("second_derivative")
def test_second_derivative(compare, tensor):
    """The second derivative of x³ is 6x, and has the shape and dtype of x."""
    mistakes = {
        "What you differentiate has no graph. x must be tracked, and the first pass needs "
        "create_graph=True for its result to be.": "does not require grad",
        "Each pass starts from a single number, or needs a seed. Sum before "
        "you differentiate.": "only for scalar outputs",
        "This is the first derivative. Differentiate it once more.": slope,
        "This is the first derivative plus the second. Both passes added to the same .grad: use "
        "torch.autograd.grad, which returns each gradient by itself.": (
            lambda f, x: slope(f, x) + curvature(f, x)
        ),
    }
    others = [(square_plus_three, tensor(x, F64)) for x in (0, [[3], [-4]])]
    x = tensor([1, 3, -2])
    compare("second_derivative", curvature, cube, x, also=others, mistakes=mistakes)


def evaluate_and_watch(module, f, x, mode_before):
    modes_in_f = []

    def watched_f(x):
        modes_in_f.append(torch.is_grad_enabled())
        return f(x)

    with torch.set_grad_enabled(mode_before):
        try:
            result = module.evaluate(watched_f, unchanged(x, "x"))
        except ZeroDivisionError:
            result = "the exception of f"
        return result, modes_in_f, torch.is_grad_enabled()


def failing(x):
    raise ZeroDivisionError


def check_evaluate(probe, f, x, mode_before):
    result, modes_in_f, mode_after = probe(evaluate_and_watch, f, x, mode_before)
    assert_matches(result, "the exception of f" if f is failing else f(x))
    assert not any(modes_in_f), (
        "Grad mode was on while f ran. Only a `with torch.no_grad():` block, or the like, turns "
        "it off: detaching does not."
    )
    if f is failing:
        assert mode_after == mode_before, (
            "f raised, and grad mode was not put back. A with block does that, and so does finally."
        )
    assert mode_after or not mode_before, (
        "Grad mode was left off. Put it back as it was before the call."
    )
    assert mode_before or not mode_after, (
        "Grad mode was off before the call and on after it. Put back the mode that you found."
    )


@pytest.mark.exercise("evaluate")
def test_evaluate(probe, tensor):
    """Grad mode is off while f runs, and afterwards as it was, on or off."""
    check_evaluate(probe, cube, tensor([1, 2]), mode_before=True)
    check_evaluate(probe, row_norms, tensor([[0.1, 0, -3]], F64), mode_before=False)


@pytest.mark.exercise("evaluate")
def test_evaluate_when_f_raises(probe, tensor):
    """Grad mode is put back even when f raises."""
    check_evaluate(probe, failing, tensor([1]), mode_before=True)
