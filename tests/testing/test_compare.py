"""`compare`, with the answers called in this process. test_guide.py takes it through a sandbox."""

import math
import random
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from grader.errors import GraderFault
from grader.sandbox.guest import inputs
from grader.sandbox.guest.observing import map_leaves
from grader.testing import diagnoses
from grader.testing.compare import Compare
from grader.testing.variations import copy_of, variations

SEEDS = range(4)


class Changed(BaseException):
    pass


def run(answer, reference, make_args, seed=0, **options):
    """Return the failure and what is special about it, or None. Also count the trips."""
    name = "Answer" if isinstance(answer, type) else "answer"
    run.trips = 0

    def call(target, *args, **kwargs):
        run.trips += 1
        inputs.forget()
        args, kwargs = map_leaves(copy_of, (args, kwargs))
        if isinstance(target, str):
            result = answer(*inputs.unchanged(args), **kwargs)
        else:
            result = target(SimpleNamespace(**{name: answer}), *args, **kwargs)
        if inputs.first_changed():
            raise Changed
        return result

    torch.default_generator.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)
    diagnoses.forget()
    try:
        Compare(call)(name, reference, *make_args(), **options)
    except GraderFault:
        raise
    except (Exception, Changed) as error:
        said = [diagnoses.special(), *diagnoses.verdicts_on_output(None)]
        return " ".join([f"{type(error).__name__}: {error}", *said])
    return None


def randn(*shapes, then=()):
    return lambda: (*(torch.randn(shape) for shape in shapes), *then)


def softmax(x):
    return x.softmax(-1)


def textbook_softmax(x):
    return x.exp() / x.exp().sum(-1, keepdim=True)


def one_pass_variance(x):
    n = x.shape[-1]
    return ((x * x).sum(-1) - x.sum(-1) ** 2 / n) / (n - 1)


def attention(q, k, v, mask):
    return textbook_softmax((q @ k.mT / q.shape[-1] ** 0.5).masked_fill(~mask, -1e9)) @ v


def newton_root(x):
    root = torch.ones_like(x)
    for _ in range(60):
        root = (root + x / root) / 2
    return root


def spd():
    a = torch.randn(3, 3)
    return (a @ a.T + torch.eye(3),)


def gray(x):
    return (x * torch.tensor([0.3, 0.6, 0.1])).sum(-1)


GRAD = {"grad": True}
RIGHT = {
    "softmax": (textbook_softmax, softmax, randn((2, 5)), GRAD),
    "log_softmax": (
        lambda x: textbook_softmax(x).log(),
        lambda x: x.log_softmax(-1),
        randn((2, 5)),
        GRAD,
    ),
    "sigmoid": (lambda x: 1 / (1 + (-x).exp()), torch.sigmoid, randn((2, 3)), GRAD),
    "tanh": (lambda x: 2 / (1 + (-2 * x).exp()) - 1, torch.tanh, randn((7,)), GRAD),
    "softplus": (lambda x: (1 + x.exp()).log(), F.softplus, randn((2, 3)), GRAD),
    "math.exp": (
        lambda x: x.new_tensor([1 / (1 + math.exp(-v)) for v in x.tolist()]),
        torch.sigmoid,
        randn((4,)),
        {},
    ),
    "relu": (lambda x: x.maximum(0 * x), F.relu, lambda: [torch.arange(-2.0, 3)], GRAD),
    "norm": (lambda x: (x * x).sum(1).sqrt(), lambda x: x.norm(dim=1), randn((3, 4)), GRAD),
    "normalize": (lambda x: x / x.norm(dim=1, keepdim=True), F.normalize, randn((3, 4)), GRAD),
    "a guard": (
        lambda a, b: (a * b).sum(1) / (a.norm(dim=1) * b.norm(dim=1) + 1e-8),
        F.cosine_similarity,
        randn((3, 4), (3, 4)),
        GRAD,
    ),
    "variance": (one_pass_variance, lambda x: x.var(-1), randn((40, 2)), GRAD),
    "layer_norm": (
        lambda x: (x - x.mean(1, True)) / (x.var(1, False, True) + 1e-5).sqrt(),
        lambda x: F.layer_norm(x, x.shape[1:]),
        randn((3, 4)),
        GRAD,
    ),
    "cancelling": (
        lambda x: (x - x.mean()).flip(0).cumsum(0)[-1],
        lambda x: (x - x.mean()).sum(),
        randn((50,)),
        GRAD,
    ),
    "max without ties": (lambda x: x[x == x.max()].sum(), torch.max, randn((3, 4)), GRAD),
    "argmax": (lambda x: x.argsort()[..., -1], lambda x: x.argmax(-1), randn((3, 4)), {}),
    "root": (newton_root, torch.sqrt, lambda: [torch.rand(5) + 1], {}),
    "inverse": (
        lambda a: torch.linalg.solve(a.T, torch.eye(len(a))).T,
        torch.inverse,
        randn((4, 4)),
        {},
    ),
    "symmetric": (lambda a: torch.linalg.svdvals(a).flip(0), torch.linalg.eigvalsh, spd, {}),
    "probabilities": (
        lambda p: 1 - p[:, 1:].sum(1),
        lambda p: p[:, 0],
        lambda: [softmax(torch.randn(2, 3))],
        {},
    ),
    "entropy": (
        lambda p: -(p * p.log()).sum(),
        lambda p: torch.special.entr(p).sum(),
        lambda: [torch.rand(4)],
        GRAD,
    ),
    "binary labels": (
        lambda x, y: F.softplus(torch.where(y == 1, -x, x)).mean(),
        F.binary_cross_entropy_with_logits,
        lambda: (torch.randn(3), torch.tensor([1.0, 0, 1])),
        GRAD,
    ),
    "cross_entropy": (
        lambda x, y: -textbook_softmax(x)[range(len(y)), y].log().mean(),
        F.cross_entropy,
        lambda: (torch.randn(4, 3), torch.tensor([0, 2, 1, 2])),
        GRAD,
    ),
    "attention": (
        attention,
        F.scaled_dot_product_attention,
        randn((2, 3, 4), (2, 3, 4), (2, 3, 5), then=[torch.ones(3, 3).tril().bool()]),
        GRAD,
    ),
    "three colours": (
        lambda x: 0.3 * x[:, 0] + 0.6 * x[:, 1] + 0.1 * x[:, 2],
        gray,
        randn((5, 3)),
        {},
    ),
    "count": (
        lambda x, k: x.topk(k).values,
        lambda x, k: x.sort(descending=True).values[:k],
        randn((5,), then=[3]),
        {},
    ),
    "view in both": (lambda x: x.view(-1) * 2, lambda x: 2 * x.view(-1), randn((2, 3)), {}),
    "float32 only": (
        lambda x: torch.zeros(3) + x,
        lambda x: torch.zeros(3).add(x),
        randn((3,)),
        {},
    ),
    "numpy": (
        lambda a, b: np.einsum("ij,jk", a, b),
        np.matmul,
        lambda: (np.random.randn(2, 3), np.random.randn(3, 4)),
        {},
    ),
    "python float": (
        lambda x: sum(x.tolist()) / len(x),
        lambda x: x.mean().item(),
        randn((9,)),
        {},
    ),
    "nested": (
        lambda d, scale: [scale * x for x in d["xs"]],
        lambda d, scale: tuple(x * scale for x in d["xs"]),
        lambda: [{"xs": [torch.randn(2), torch.randn(3)]}],
        {"scale": 0.5, "grad": True},
    ),
    "callback": (
        lambda f, x: torch.autograd.grad(f(x.requires_grad_()).sum(), x)[0],
        lambda f, x: x.cos(),
        lambda: (lambda x: x.sin(), torch.randn(3)),
        {},
    ),
    "generator": (
        lambda x, g: torch.rand(x.shape, generator=g.clone_state()) * x,
        lambda x, g: x * torch.rand(x.shape, generator=g),
        lambda: (torch.randn(3), torch.Generator()),
        {},
    ),
    "dtypes": (
        lambda a, b: (a[:, :, None] * b).sum(1),
        torch.matmul,
        randn((2, 3), (3, 4)),
        {"dtypes": [torch.float64, torch.float16, torch.bfloat16, torch.int64], "grad": True},
    ),
}


@pytest.mark.parametrize("kind", RIGHT)
def test_a_right_answer_passes(kind):
    *given, options = RIGHT[kind]
    assert [run(*given, seed, **options) for seed in SEEDS] == [None] * len(SEEDS)


def remembering():
    memory = {}
    return lambda x: memory.setdefault((x.shape, x.dtype), 2 * x)


def one_buffer():
    memory = {}
    return lambda x: memory.setdefault((x.shape, x.dtype), torch.empty_like(x)).copy_(2 * x)


def double(x):
    return 2 * x


def ones(*shape):
    return lambda: [torch.ones(shape)]


MATRIX = randn((3, 4))
WRONG = {
    "strides": (lambda x: x.view(-1), torch.flatten, MATRIX, {}, "this transposed one"),
    "zeros": (lambda x: x * x / x, torch.clone, MATRIX, {}, "a zero among the values"),
    "negatives": (torch.abs, torch.clone, ones(2, 3), {}, "some values negative"),
    "all negative": (lambda x: x.max().relu(), torch.max, ones(9), {}, "all values negative"),
    "fractions": (lambda x: 2 * x.round(), double, ones(2, 3), {}, "fractions"),
    "tiny": (
        lambda x: x / (x.var() + 1e-6).sqrt(),
        lambda x: x / x.std(),
        MATRIX,
        {},
        "tiny values",
    ),
    "large": (lambda x: x.clamp(0, 99), F.relu, MATRIX, {}, "large values"),
    "size 1": (lambda x: x.sum(1, True).squeeze(), lambda x: x.sum(1), MATRIX, {}, "size 1"),
    "square": (lambda x: x if len(x) == len(x.T) else x.T, torch.t, MATRIX, {}, "equal size"),
    "zero number": (
        lambda x, k: x * (k or 1),
        torch.mul,
        randn((3,), then=[0.5]),
        {},
        "argument of 0.0",
    ),
    "ties": (lambda x: x[x == x.max()].sum(), torch.max, MATRIX, {"ties": True}, "are equal"),
    "dtype": (lambda x: 2 * x.float(), double, MATRIX, {"dtypes": [torch.float64]}, "float64"),
    "grad mode": (
        lambda x: x * (1 + torch.is_grad_enabled()),
        double,
        MATRIX,
        {"no_grad": True},
        "grad mode off",
    ),
    "overflow": (textbook_softmax, softmax, MATRIX, {"stable": True}, "large values"),
    "given overflow": (textbook_softmax, softmax, lambda: [torch.arange(3.0) * 99], {}, "nan"),
    "given jump": (lambda x: x >= 0, lambda x: x > 0, lambda: [torch.arange(3.0)], {}, "values"),
    "tiny example": (lambda x: 0 * x, double, lambda: [1e-9 * torch.randn(3)], {}, "values"),
    "changed input": (lambda x: x.mul_(2), double, MATRIX, {}, "Changed"),
    "cut graph": (lambda x: 2 * x.detach(), double, MATRIX, GRAD, "cut the graph"),
    "half a graph": (
        lambda x: x.exp() / x.exp().sum(-1, True).detach(),
        softmax,
        MATRIX,
        GRAD,
        "gradient of argument 1",
    ),
    "also": (
        lambda x: 2 * torch.atleast_1d(x),
        double,
        MATRIX,
        {"also": {"It has no axes.": [torch.tensor(1.0)]}},
        "It has no axes.",
    ),
}


@pytest.mark.parametrize("kind", WRONG)
def test_a_wrong_answer_is_told_what_is_special(kind):
    *given, options, words = WRONG[kind]
    for seed in SEEDS:
        assert words in (run(*given, seed, **options) or "it passed")


@pytest.mark.parametrize(("make", "words"), [(remembering, "later call"), (one_buffer, "state")])
def test_state_between_calls_is_caught(make, words):
    assert words in run(make(), double, MATRIX)


def test_an_answer_that_agrees_takes_one_trip():
    assert run(lambda x: x + x, double, MATRIX, grad=True) is None
    assert run.trips == 1


def test_a_mistake_is_named_only_if_it_explains_every_call():
    options = {"mistakes": {"It squares.": torch.square, "It triples.": lambda x: 3 * x}}
    threes = lambda: [torch.full((2,), 3.0)]  # noqa: E731
    assert "It triples." in run(lambda x: 3 * x, double, threes, **options)
    assert "It " not in run(lambda x: x + 6, double, threes, **options)


def test_what_is_left_out_or_kept_does_not_vary():
    assert run(torch.abs, torch.clone, ones(2, 3), without=["negatives"]) is None
    assert run(torch.round, torch.clone, ones(2, 3), vary=False) is None
    x, index, kept = torch.randn(3, 4), torch.tensor([2, 0]), torch.randn(5)
    for variation in variations((x, index, kept, 7), keep=[kept]):
        assert variation.label
        assert [part.tolist() for part in variation.args[1:3]] == [[2, 0], kept.tolist()]
        assert variation.args[3] == 7


class Norm(nn.Module):
    def __init__(self, size):
        super().__init__()
        self.gamma, self.beta = nn.Parameter(torch.ones(1, size)), nn.Parameter(torch.zeros(size))

    def forward(self, x):
        return F.layer_norm(x, x.shape[1:]) * self.gamma + self.beta


class NormWithoutShift(Norm):
    def forward(self, x):
        return super().forward(x) - self.beta


class Linear(nn.Module):
    wrap = nn.Parameter

    def __init__(self, inputs, outputs):
        super().__init__()
        self.bias = self.wrap(torch.randn(outputs))
        self.weight = self.wrap(torch.randn(outputs, inputs))

    def forward(self, x):
        return x @ self.weight.T + self.bias


class PlainTensors(Linear):
    wrap = staticmethod(torch.clone)


class FrozenBias(Linear):
    def forward(self, x):
        return x @ self.weight.T + self.bias.detach()


@pytest.mark.parametrize(
    ("answer", "reference", "options", "words"),
    [
        (Linear, nn.Linear(4, 2), {}, None),
        (Linear, nn.Linear, {"init": (4, 2), "dtypes": [torch.float64]}, None),
        (Norm, nn.LayerNorm, {"init": [4]}, None),
        (nn.BatchNorm1d, nn.BatchNorm1d(4).eval(), {}, None),
        (nn.BatchNorm1d, nn.BatchNorm1d(4), {}, None),
        (nn.Conv1d, nn.Conv1d(3, 2, 2, stride=2, bias=False), {}, None),
        (NormWithoutShift, nn.LayerNorm, {"init": [4]}, "wrong values"),
        (PlainTensors, nn.Linear(4, 2), {}, "nn.Parameter"),
        (FrozenBias, nn.Linear(4, 2), {}, "gradient of bias"),
    ],
)
def test_a_layer_gets_the_weights_of_the_reference(answer, reference, options, words):
    failure = run(answer, reference, MATRIX, grad=True, **options)
    assert words in failure if words else failure is None


@pytest.mark.parametrize(
    ("reference", "options", "words"),
    [
        (torch.inverse, {}, "refuses the test's own"),
        (torch.rand_like, {}, "another result on each call"),
        (double, {"without": ["zero"]}, "Did you mean zeros"),
    ],
)
def test_a_faulty_test_is_not_the_students_failure(reference, options, words):
    with pytest.raises(GraderFault, match=words):
        run(double, reference, MATRIX, **options)
