"""What the suites of the fitting exercises share.

A wrong loop often converges all the same, so a fit is judged step by step against its *path*: the
right result after 0, 1, 2, ... steps. A result is one tensor, or a pair (w, b).
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from grader import assert_matches, diagnose, matches

TOLERANCE = {"rtol": 1e-4, "atol": 1e-5}


class Slip(NamedTuple):
    """A known mistake: after `step` steps it is off by `times` the first move, plus `extra`."""

    step: int
    times: float
    sentence: str
    extra: torch.Tensor | float = 0.0


def scaled(factor, sentence):
    """The mistake whose first move is `factor` times the right one."""
    return Slip(1, factor - 1, sentence)


SLIPS = (
    Slip(0, 1, "One update too many was made: with nothing to do, return the starting values."),
    scaled(
        0,
        "Nothing moved. Check that the update runs, that the gradients are not cleared before it, "
        "and that it reaches the tensor itself: `p = p - ...` only points the name p at a new one.",
    ),
    scaled(-1, "The move goes uphill. The gradient points to a higher loss, so subtract it."),
    Slip(
        2,
        1,
        "The first gradient was applied again along with the second. backward() adds to .grad, "
        "so clear the gradients after every update.",
    ),
)

ERRORS = {
    "leaf Variable that requires grad": "A tracked leaf cannot change in place while autograd "
    "records. Make the update under `with torch.no_grad():`.",
    "'float' and 'NoneType'": "A .grad is None. Only a tracked leaf gets one, and only once "
    "backward() has run.",
    "backward through the graph a second time": "backward() frees the graph that it runs on. "
    "Compute the loss anew, inside the loop, for every update.",
    "does not require grad": "The loss has no graph. The parameters need requires_grad at every "
    "update, and the loss must be computed outside torch.no_grad().",
}
LOST_LEAF = (
    "A .grad is None, although the first step had one. Only a tracked leaf gets one, and "
    "`w = w - ...` makes a new tensor that is not: update in place, under torch.no_grad()."
)
NO_RESULT = "Nothing is returned. The return must come after the loop, and not be indented into it."


def check_fit(run, path, slips=(), unit="step"):
    """Fails at the first k for which run(k) is not path[k], and says so, with the cause if known.

    `slips` are tried before those that any descent can make, and only read after a failure.
    """
    for step, expected in enumerate(path):
        try:
            actual = run(step)
        except Exception:
            errors = {"NoneType": LOST_LEAF} | ERRORS if step > 1 else ERRORS
            for text, cause in errors.items():
                diagnose(f"{departure(step, unit)} {cause}", raises=text)
            raise
        if not matches(actual, expected, **TOLERANCE):
            # Of a result with another type, shape or dtype, the grader's own words say more.
            if actual is None:
                diagnose(NO_RESULT, lambda _: True)
            elif step > 0 or same_form(actual, expected):
                cause = cause_of(actual, path, step, slips)
                diagnose(f"{departure(step, unit)} {cause}".strip(), lambda _: True)
            assert_matches(actual, expected, **TOLERANCE)


def departure(step, unit):
    if step == 0:
        return f"The result is already wrong after 0 {unit}s."
    right = {1: " 0 is", 2: "s 0 and 1 are"}.get(step, f"s 0 to {step - 1} are")
    return f"{unit.capitalize()}{right} right, and {unit} {step} is the first that is wrong."


def cause_of(actual, path, step, slips):
    expected = path[step]
    if not same_form(actual, expected):
        return "The update changed the type, shape, dtype or device of the result."
    error = flat(actual) - flat(expected)
    first_move = flat(path[1]) - flat(path[0])
    for slip in (*slips, *SLIPS):
        if slip.step == step and matches(error, slip.times * first_move + slip.extra, **TOLERANCE):
            return slip.sentence
    if step == 0:
        return "Start from the values that you are given."
    if step == 2 and matches(flat(actual), flat(path[1]) + first_move, **TOLERANCE):
        return "It repeats the first move. Compute the gradient anew, from the current values."
    if step > 1 and matches(actual, path[step - 1], **TOLERANCE):
        return "It made no move. The loop ends too early, or starts over from the given values."
    if isinstance(expected, tuple) and matches(actual[0], expected[0], **TOLERANCE):
        if matches(actual[1], path[0][1], **TOLERANCE):
            return "w is right, but b never moved. It needs its gradient and its update too."
        return (
            "w is right, but b is not. Check its gradient and its sign, and take both gradients "
            "from one loss, before either moves."
        )
    return ""


def same_form(actual, expected):
    def form(result):
        if isinstance(result, tuple | list):
            return [form(part) for part in result]
        return [getattr(result, name, None) for name in ("shape", "dtype", "device")]

    return form(actual) == form(expected)


def flat(result):
    parts = result if isinstance(result, tuple | list) else [result]
    return torch.cat([torch.as_tensor(part).detach().cpu().double().flatten() for part in parts])


def gradient_map(x, y):
    """The matrix that takes the vector (w, b, -1) to the gradient of half the sum of squares."""
    data = np.array([[*row, 1, *target] for row, target in zip(x.tolist(), y.tolist())])
    return data[:, :-1].T @ data


def linear_fit(x, y, w, b, lr, steps, *, mean):
    """The exact result of a fit of x @ w + b, on the mean squared error or on half the sum.

    A step is a linear map of (w, b, -1), so a run of any length is a power of one matrix.
    """
    step = np.eye(len(w) + 2)
    step[:-1] -= gradient_map(x, y) * (2 * lr / len(x) if mean else lr)
    end = np.linalg.matrix_power(step, steps) @ [*w.ravel().tolist(), *b.tolist(), -1]
    pair = end[:-2, None], end[-2:-1]
    return tuple(map(w.new_tensor, pair)) if torch.is_tensor(w) else pair


def known_problem(dtype, device):
    """(x, y, w, b) for three rows of two features."""
    parts = [[1, 2], [2, 0], [0, -1]], [[4], [1], [-2]], [[1], [-1]], [2]
    return [torch.tensor(part, dtype=dtype, device=device) for part in parts]


def random_problem(n, d, dtype, device):
    """(x, y, w, b) for n rows of d features."""
    shapes = (n, d), (n, 1), (d, 1), (1,)
    return [torch.randn(shape, dtype=dtype, device=device) for shape in shapes]


def check_first_steps(fit, x, y, w, b, lr, *, mean):
    """Checks fit(x, y, w, b, lr, steps) after 0, 1, 2 and 3 steps."""
    path = [linear_fit(x, y, w, b, lr, steps, mean=mean) for steps in range(4)]
    check_fit(lambda steps: fit(x, y, w, b, lr, steps), path, linear_slips(x, y, lr, mean))


def check_any_fit(compare, name, x, y, w, b, lr, *, mean, long_run, **options):
    """Checks a fit on awkward data, and over a run that is too slow to settle. Give it float64."""
    others = {
        "It fails with no steps to take.": (x, y, w, b, lr, 0),
        f"It works for 2 steps, and fails over {long_run}: make every one, at the same rate.": (
            (x, y, w, b, lr / long_run, long_run)
        ),
        "It fails when the errors are tiny: take every step, however small the loss is.": (
            (x, y * 1e-9, w * 1e-9, b * 1e-9, lr, 2)
        ),
        "It fails when w and b start at zero.": (x, y, w * 0, b * 0, lr, 2),
    }
    compare(name, partial(linear_fit, mean=mean), x, y, w, b, lr, 2, also=others, **options)


def linear_slips(x, y, lr, mean):
    n = len(x)
    right = "the mean squared error" if mean else "half the sum of squared errors"
    weight = 2 / n if mean else 1  # of each loss, in halves of the sum
    others = {"the whole sum": 2, "half the sum": 1, "the mean": 2 / n, "half the mean": 1 / n}
    for name, other in others.items():
        if list(others.values()).count(other) == 1:  # on one or two rows, some make the same move
            yield scaled(other / weight, f"The move fits {name} of the squares. Use {right}.")
    if n > 2:
        yield scaled(1 / n, f"The move is n times too short. Use {right}, and divide no further.")

    # Against a flattened y, each prediction is drawn to the mean of y in place of its own target.
    inputs = torch.cat([flat(x).view(n, -1), torch.ones(n, 1)], dim=1)
    drawn = lr * weight * (flat(y).mean() - flat(y)) @ inputs
    copies = 1 if mean else n
    yield Slip(
        1,
        copies - 1,
        "Every prediction was compared with every target: (n, 1) minus (n,) broadcasts to (n, n). "
        "Keep both as columns.",
        copies * drawn,
    )
