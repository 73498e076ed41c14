"""`forbid`, `allow` and `no_loops` are judged by what an answer runs."""

import pytest
from lab import exercise, failure, results_in
from support import grader, write

from grader.sandbox.guest.rules import targets
from grader.sandbox.guest.synonyms import synonyms

RULES = {
    "product": 'forbid = ["torch.matmul"]',
    "batched": 'forbid = ["torch.bmm"]',
    "lenient": 'forbid = ["torch.matmul", "!torch.einsum"]',
    "total": 'forbid = ["torch.sum"]',
    "squash": 'forbid = ["torch.softmax"]',
    "eye": 'forbid = ["torch.eye"]',
    "apply": 'forbid = ["torch.mean", "torch.nn.MSELoss"]',
    "puzzle": 'allow = ["torch.arange", "torch.where"]',
    "double": "no_loops = true",
    '"Layer.forward"': 'forbid = ["torch.nn.functional.linear"]\nno_loops = true',
}
HEAD = """
import functools, numpy as np, torch
import torch.nn.functional as F
from torch import nn
def given(n):
    return torch.stack([torch.eye(n)[0] for _ in range(n)])
"""
SIGNATURES = {
    **dict.fromkeys(("product", "batched", "lenient"), "a, b"),
    **dict.fromkeys(("total", "squash", "double"), "x"),
    **dict.fromkeys(("eye", "puzzle"), "n"),
    "apply": "fs, x",
}
MODEL = {
    **dict.fromkeys(("product", "batched", "lenient"), "(a[..., None] * b[:, None]).sum(2)"),
    "total": "x @ torch.ones(3)",
    "squash": "x.exp() / x.exp().sum()",
    "double": "x + x",
    "eye": "(torch.arange(n)[:, None] == torch.arange(n)) * 1.0",
    "puzzle": "torch.where(torch.arange(n)[:, None] == torch.arange(n), 1.0, 0.0)",
    "apply": "[f(x) for f in fs['all']]",
}
LAYER = """
class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.w = torch.stack([torch.ones(3) for _ in range(2)])
        {init}
    def forward(self, x):
        {forward}
"""
SUITE = """
import functools, pytest, torch
from grader import assert_matches

A, B, X = torch.arange(12.0).view(2, 2, 3), torch.ones(2, 3, 4), torch.tensor([1.0, 2.0, 4.0])
"""
CHECKS = {
    **{name: f"student.{name}(A, B), A @ B" for name in ("product", "batched", "lenient")},
    "total": "student.total(X), X.sum()",
    "squash": "student.squash(X), X.softmax(0)",
    "double": "probe(lambda m: m.double(m.given(2))), torch.tensor([[2.0, 0], [2, 0]])",
    "eye": "(student.given(2), student.eye(3))[1], torch.eye(3)",
    "puzzle": "student.puzzle(3), torch.eye(3)",
    "apply": """[
        *student.apply({"all": [torch.mean, lambda t: t.mean(), functools.partial(torch.mean)]}, X),
        *probe(lambda m, x: m.apply({"all": [torch.mean, torch.Tensor.mean]}, x), X),
    ], [X.mean()] * 5""",
    "Layer.forward": "student.Layer()(X), torch.full((2,), 7.0)",
}


def function(name, text):
    lines = text if "return" in text else f"return {text}"
    return f"def {name}({SIGNATURES[name]}):\n    " + lines.replace("\n", "\n    ") + "\n"


def answer(name, text, before="", after=""):
    return name, f"{HEAD}{before}\n{function(name, text) if text else ''}{after}\n"


def layer(forward, init=""):
    return "Layer.forward", HEAD + LAYER.format(init=init, forward=forward)


UNSEEN = "globals().update(ONE=1)\n"  # only the second reading finds it
BREAKS = {
    "operator": answer("product", "a @ b"),
    "array_operator": answer("product", "torch.from_numpy(a.numpy() @ b.numpy())"),
    "array_method": answer("product", "torch.tensor(a[0].numpy().dot(b[0].numpy()))"),
    "einsum": answer("product", "torch.einsum('tij,tjk->tik', a, b)"),
    "vectors": answer("product", "torch.linalg.vecdot(a[:, :, None], b.mT[:, None])"),
    "layer": answer("product", "nn.Linear(3, 4)(a)"),
    "operator_overload": answer(
        "product", "torch.ops.aten.baddbmm_.default(a.new_zeros(2, 2, 4), a, b)"
    ),
    "private_alias": answer("product", "torch._VF.bmm(a, b)"),
    "batch_at_once": answer("batched", "a @ b"),
    "not_taken_back": answer("lenient", "torch.bmm(a, b)"),
    "bound_array_method": answer("total", "add = x.numpy().sum\nreturn torch.tensor(add())"),
    "mapped": answer("total", "next(map(torch.sum, [x]))"),
    "functional": answer("squash", "F.softmax(x, 0)"),
    "special": answer("squash", "torch.special.softmax(x, 0)"),
    "module": answer("squash", "nn.Softmax(0)(x)"),
    "module_as_answer": answer("squash", "", "squash = nn.Softmax(0)"),
    "initialiser": answer("eye", "nn.init.eye_(torch.empty(n, n))"),
    "numpy": answer("eye", "torch.tensor(np.identity(n)).float()"),
    "other_name": answer("eye", "", "eye = torch.eye"),
    "other_name_unseen": answer("eye", "", "globals()['eye'] = torch.eye"),
    "draft_then_built_in": answer("eye", "torch.ones(n)", after="from torch import eye"),
    "table": answer("eye", "I[:n, :n]", "I = torch.eye(99)"),
    "table_unseen": answer("eye", "I[:n, :n] * ONE", UNSEEN + "I = torch.eye(99).clone()"),
    "table_in_registry": answer(
        "eye",
        "R['k'][0](n)",
        "I = torch.eye(99)\nR = {'k': []}\nways = R['k']\nways.append(lambda n: I[:n, :n])",
    ),
    "table_by_alias": answer(
        "eye", "T['k'][0][:n, :n]", "T = {'k': []}\nrow = T['k']\nrow.append(torch.eye(99))"
    ),
    "warmed_cache": answer(
        "eye", "big()[:n, :n]", "@functools.cache\ndef big(): return torch.eye(99)", "eye(2)"
    ),
    "warmed_global": answer(
        "eye", "if not T: T.append(torch.eye(99))\nreturn T[0][:n, :n]", "T = []", "eye(2)"
    ),
    "own_use_beside_passed": answer("apply", "[x.nanmean() for f in fs['all']]"),
    "unlisted_function": answer("puzzle", "torch.diag(torch.arange(n) * 0 + 1.0)"),
    "unlisted_method": answer("puzzle", "(torch.arange(n)[:, None] == torch.arange(n)).float()"),
    "unlisted_guarded": answer("puzzle", "torch.arange(n).sum()"),
    "unlisted_numpy": answer("puzzle", "np.arange(n)"),
    "unlisted_table": answer("puzzle", "I[:n, :n]", "I = torch.ones(9).diag()"),
    "unlisted_name": answer("puzzle", "", "puzzle = torch.eye"),
    "loop": answer("double", "for row in x: row *= 2\nreturn x"),
    "while": answer("double", "n = 1\nwhile n: n -= 1\nreturn x + x"),
    "comprehension": answer("double", "torch.stack([2 * row for row in x])"),
    "generator": answer("double", "sum(x for _ in range(2))"),
    "loop_in_helper": answer("double", "h(x)", "def h(x): return sum([x for _ in 'ab'])"),
    "in_method": layer("return F.linear(x, self.w)"),
    "built_in_init": layer("return self.inner(x)", "self.inner = nn.Linear(3, 2)"),
    "inherited": ("Layer.forward", HEAD + "class Layer(nn.Linear):\n    k = 1"),
}
OWN_PRODUCT = (
    "class M:\n    def __matmul__(self, b): return (self.a[..., None] * b[:, None]).sum(2)"
)
KEEPS = {
    **{f"model_{name}": answer(name, text) for name, text in MODEL.items()},
    "one_matrix_at_a_time": answer("batched", "torch.stack([p @ q for p, q in zip(a, b)])"),
    "taken_back": answer("lenient", "torch.einsum('tij,tjk->tik', a, b)"),
    "own_operator": answer("product", "m = M()\nm.a = a\nreturn m @ b", OWN_PRODUCT),
    "branch_not_taken": answer("product", f"a @ b if a is None else {MODEL['product']}"),
    "built_in_sum": answer("total", "sum(x)"),
    "inner_call": answer("total", "torch.distributions.Categorical(x).probs[0] ** -1"),
    "self_test": answer("eye", MODEL["eye"], after="assert (eye(2) == torch.eye(2)).all()"),
    "self_test_unseen": answer(
        "eye", f"{MODEL['eye']} * ONE", UNSEEN, "I = torch.eye(2)\nassert (eye(2) == I).all()"
    ),
    "draft_with_built_in": answer(
        "eye",
        "torch.eye(n)",
        after=f"eye(2)\ndef make(): return lambda n: {MODEL['eye']}\neye = make()",
    ),
    "name_used_again": answer(
        "eye", f"{MODEL['eye']} * k", "k = torch.eye(1)\nprint(k)\nk = torch.ones(1)"
    ),
    "listed_as_method": answer(
        "puzzle",
        "r = torch.arange(max(n, 0))\n"
        "return (r * 0 + 1.0).where(r[:, None] == r[: r.size(0)], 0.0)",
    ),
    "handler": answer(
        "double", "try: x.absent\nexcept AttributeError: y = 2\n" + "y += 0\n" * 9 + "return x * y"
    ),
    "without_gradients": (
        "puzzle",
        f"{HEAD}@torch.no_grad()\n{function('puzzle', MODEL['puzzle'])}",
    ),
    "loop_at_top_level": answer("double", "x * K[2]", "K = [n for n in range(3)]"),
    "loop_in_other_method": layer("return self.w @ x"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("rules")
    settings = "".join(f"[exercises.{name}]\npoints = 1\n{rule}\n" for name, rule in RULES.items())
    tests = "".join(
        f'@pytest.mark.exercise("{name}")\ndef test_{number}(student, probe):\n'
        f'    """Is right."""\n    assert_matches({check})\n'
        for number, (name, check) in enumerate(CHECKS.items())
    )
    stub = "".join(function(name, "return None") for name in SIGNATURES)
    model = "".join(function(name, text) for name, text in MODEL.items())
    write(
        root,
        {
            "assignments/a/assignment.toml": f'title = "A"\nmodule = "a.py"\n{settings}',
            "assignments/a/a.py": layer("pass")[1] + stub,
            "assignments/a/test_public.py": SUITE + tests,
            "solutions/a/a.py": layer("return self.w @ x")[1] + model,
            **{f"class/{name}.py": text for name, (_, text) in (BREAKS | KEEPS).items()},
        },
    )
    run = grader("grade", "a", "class", cwd=root)
    assert run.returncode == 0, run.stderr
    return results_in(root / "grades/a")


@pytest.mark.parametrize("name", BREAKS)
def test_a_broken_rule_costs_the_exercise(results, name):
    found = exercise(results[name], BREAKS[name][0])
    assert found.score == 0
    assert found.status == "forbidden", found.failures()


@pytest.mark.parametrize("name", KEEPS)
def test_a_right_answer_breaks_no_rule(results, name):
    found = exercise(results[name], KEEPS[name][0])
    assert found.status == "passed", found.failures()


def test_the_message_names_the_rule_the_synonym_and_the_line(results):
    found = failure(results["einsum"], "product")
    assert "torch.matmul" in found.cause
    assert "einsum" in found.detail
    assert "torch.einsum" in found.location.text
    assert "not diag" in failure(results["unlisted_function"], "puzzle").detail


@pytest.mark.parametrize(
    ("rule", "free"),
    [
        ("torch.asarray", "numpy.asarray"),
        ("torch.nn.functional.unfold", "torch.Tensor.unfold"),
        ("torch.nn.Conv2d", "torch.nn.functional.conv2d"),
        ("torch.Tensor.add_", "torch.add"),
        ("torch.linalg.lstsq", "torch.linalg.solve"),
        ("numpy.mean", "torch.mean"),
    ],
)
def test_a_part_of_the_job_or_a_mere_namesake_is_no_synonym(rule, free):
    assert rule in synonyms(rule)
    assert free not in synonyms(rule)


def test_a_mistyped_name_has_no_target():
    assert all(map(targets, ["torch.gather", "torch.optim", "numpy.ndarray.dot", "!torch.mm"]))
    assert not any(map(targets, ["torch.gahter", "gather", "torch.pi"]))
