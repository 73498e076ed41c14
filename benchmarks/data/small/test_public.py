"""Three small checks for each exercise of 2.3. test_hidden.py adds two more."""

import pytest
import torch

from grader import assert_matches


def cubic(x):
    return x**3 + 2 * x


def squared_errors(w, batch):
    return (batch @ w - 1) ** 2


def check(student, name, n):
    x, v = torch.randn(2, n, dtype=torch.float64)
    slope, rows = 3 * x**2 + 2, torch.randn(5, n, dtype=torch.float64)
    match name:
        case "affine_grads":
            assert_matches(student.affine_grads(x, v, v[0]), (x, torch.full_like(v[0], n)))
        case "vjp":
            assert_matches(student.vjp(cubic, x, v), v * slope)
        case "jacobian":
            assert_matches(student.jacobian(cubic, x), slope.diag())
        case "detached_grad":
            assert_matches(student.detached_grad(cubic, x), cubic(x))
        case "intermediate_grad":
            assert_matches(
                student.intermediate_grad(cubic, torch.norm, x), cubic(x) / cubic(x).norm()
            )
        case "accumulated_grad":
            expected = 2 * (rows @ x - 1) @ rows / 5
            assert_matches(
                student.accumulated_grad(squared_errors, x, [rows[:2], rows[2:]]), expected
            )
        case "second_derivative":
            assert_matches(student.second_derivative(cubic, x), 6 * x)
        case "evaluate":
            assert_matches(student.evaluate(cubic, x), cubic(x))


def make_tests(sizes):
    def make(name):
        @pytest.mark.exercise(name)
        @pytest.mark.parametrize("n", sizes)
        def test(student, n):
            """Agrees with the closed form."""
            check(student, name, n)

        return test

    names = ["affine_grads", "vjp", "jacobian", "detached_grad", "intermediate_grad"]
    names += ["accumulated_grad", "second_derivative", "evaluate"]
    return {f"test_{name}": make(name) for name in names}


globals().update(make_tests([1, 2, 3]))
