"""Two made-up courses whose suites were written for plain pytest, and answers to them."""

import io
from textwrap import dedent

import numpy as np


def module(head, **bodies):
    """Return a module of the functions, each given as "arguments: expression"."""
    parts = [dedent(head).strip()]
    for name, body in bodies.items():
        arguments, _, code = body.partition(": ")
        parts.append(f"def {name}({arguments}):\n    {code}")
    return "\n\n\n".join(parts) + "\n"


def stubbed(bodies):
    return {
        name: body.partition(": ")[0] + ": raise NotImplementedError('Write this.')"
        for name, body in bodies.items()
    }


# A package, markers, hypothesis and a conftest.py, as minitorch has.

SCALARS = {
    "clamp": "x, low, high: return min(max(x, low), high)",
    "softplus": "x: return max(x, 0) + math.log1p(math.exp(-abs(x)))",
    "fold": "step, start, values: return functools.reduce(step, values, start)",
    "dot": "a, b: return fold(lambda t, p: t + p[0] * p[1], 0.0, zip(a, b, strict=True))",
}
TREE = """
class Node:
    def __init__(self, weight, *children):
        self.weight, self.children = weight, children

    def weights(self):
        BODY
"""
WEIGHTS = "return [self.weight, *(w for child in self.children for w in child.weights())]"


def scalars(**changes):
    return module("import functools\nimport math", **SCALARS | changes)


def tree(body=WEIGHTS):
    return TREE.replace("BODY", body)


PACKAGE = {
    "assignments/pkg/assignment.toml": """
        title = "A small library"
        module = "nanograd/scalars.py"

        [exercises.curves]
        points = 12
        in_process = "tests/test_scalars.py -m curves"
        seconds = 1

        [exercises.folds]
        points = 6
        in_process = "-m 'folds and not slow'"
        forbid = ["numpy.dot"]

        [exercises.trees]
        module = "nanograd/tree.py"
        points = 3
        in_process = "tests/test_tree.py::TestNode"
        """,
    "assignments/pkg/setup.cfg": """
        [tool:pytest]
        addopts = --strict-markers -x -q
        testpaths = tests
        markers =
            curves
            folds
            slow
        """,
    "assignments/pkg/nanograd/__init__.py": "from .scalars import *\nfrom .tree import Node\n",
    "assignments/pkg/nanograd/scalars.py": scalars(**stubbed(SCALARS)),
    "assignments/pkg/nanograd/tree.py": tree("pass"),
    "assignments/pkg/tests/__init__.py": "",
    "assignments/pkg/tests/conftest.py": """
        import pytest
        from hypothesis import settings

        settings.register_profile("course", max_examples=25, deadline=5000)
        settings.load_profile("course")

        @pytest.fixture(params=[1, 4])
        def ones(request):
            return [1.0] * request.param
        """,
    "assignments/pkg/tests/numbers.py": """
        from hypothesis.strategies import floats

        modest = floats(-50, 50)

        def assert_near(a, b):
            assert abs(a - b) < 1e-6
        """,
    "assignments/pkg/tests/test_scalars.py": '''
        import pytest
        import torch
        from hypothesis import given
        from hypothesis.strategies import lists

        import nanograd
        from nanograd.scalars import clamp, dot, softplus

        from .numbers import assert_near, modest

        @pytest.mark.curves
        @pytest.mark.parametrize("x, expected", [(-3, -1), (0.5, 0.5), (7, 2)])
        def test_clamp(x, expected):
            """Keeps a number between the bounds."""
            assert clamp(x, -1, 2) == expected

        @pytest.mark.curves
        @given(modest)
        def test_softplus(x):
            assert_near(softplus(x), torch.tensor(x, dtype=torch.float64).exp().log1p().item())

        @pytest.mark.curves
        def test_softplus_far_out():
            assert softplus(1000) == pytest.approx(1000)

        @pytest.mark.curves
        @pytest.mark.skip(reason="next term")
        def test_gelu():
            assert nanograd.gelu(0) == 0

        @pytest.mark.curves
        @pytest.mark.xfail(reason="a known gap")
        def test_clamp_of_text():
            assert clamp("a", 0, 1) == 0

        @pytest.mark.folds
        @given(lists(modest, max_size=5))
        def test_fold(values):
            assert nanograd.fold(lambda seen, x: [*seen, x], [], values) == values

        @pytest.mark.folds
        def test_dot(ones):
            assert dot(ones, [3 * x for x in ones]) == 3 * len(ones)

        @pytest.mark.folds
        def test_dot_is_offered():
            assert "dot" in dir(nanograd)

        @pytest.mark.folds
        @pytest.mark.slow
        def test_dot_of_nothing():
            assert dot([], []) == 0
        ''',
    "assignments/pkg/tests/test_tree.py": """
        import unittest

        from nanograd import Node

        class TestNode(unittest.TestCase):
            def setUp(self):
                self.root = Node(1, Node(2, Node(3)), Node(4))

            def test_children(self):
                self.assertEqual(len(self.root.children), 2)

            def test_leaf(self):
                self.assertEqual(Node(5).weights(), [5])

            def test_depth_first(self):
                for place in range(4):
                    with self.subTest(place):
                        self.assertEqual(self.root.weights()[place], place + 1)

        def test_not_chosen():
            assert Node(0).weights() == [0]
        """,
    "solutions/pkg/nanograd/scalars.py": scalars(),
    "solutions/pkg/nanograd/tree.py": tree(),
    "solutions/pkg/tests/test_scalars.py": '''
        import pytest

        from nanograd import clamp

        @pytest.mark.curves
        @pytest.mark.parametrize("bound", [424242, 535353])
        def test_wide_clamp(bound):
            """Works with wide bounds."""
            assert clamp(-bound - 1, -bound, bound) == -bound
        ''',
}


# Adapters, snapshot files and fixtures, as Stanford's CS336 has.

LAYERS = {
    "rms_norm": "x, gain: return gain * x / (x.square().mean(-1, keepdim=True) + 1e-5).sqrt()",
    "softmax": "x: return (x - x.logsumexp(-1, keepdim=True)).exp()",
    "save": "weights, path: torch.save(weights, path)",
}
ADAPTERS = {
    "run_rms_norm": "x, gain: return layers.rms_norm(x, gain)",
    "run_softmax": "x: return layers.softmax(x)",
    "run_save": "weights, path: layers.save(weights, path)",
}


def layers(head="", **changes):
    return module(f"import torch\n{head}", **LAYERS | changes)


def adapters(**changes):
    return module("from tiny_lm import layers", **ADAPTERS | changes)


def _npy(array):
    np.save(buffer := io.BytesIO(), array.astype("float32"))
    return buffer.getvalue()


_X = np.arange(12.0).reshape(3, 4) / 3 - 2
_GAIN = np.array([1.0, 2.0, 0.5, -1.0])
SNAPSHOTS = {
    "assignments/lm/assignment.toml": """
        title = "Parts of a language model"
        module = "tests/adapters.py"
        hand_in = ["tiny_lm/**/*.py"]
        test_data = ["tests/_snapshots/*", "tests/fixtures/*"]

        [exercises.norm]
        points = 4
        in_process = "tests/test_layers.py -k norm"

        [exercises.softmax]
        points = 6
        in_process = "tests/test_layers.py -k softmax --tolerance 1e-4"

        [exercises.saving]
        points = 2
        in_process = "tests/test_saving.py"
        """,
    "assignments/lm/pyproject.toml": """
        [project]
        name = "tiny-lm"
        version = "1.4.2"

        [tool.pytest.ini_options]
        addopts = "-s"
        log_cli = true
        filterwarnings = ["error::UserWarning"]
        """,
    "assignments/lm/tiny_lm/__init__.py": """
        import importlib.metadata

        __version__ = importlib.metadata.version("tiny_lm")
        """,
    "assignments/lm/tests/__init__.py": "",
    "assignments/lm/tests/adapters.py": module("import torch", **stubbed(ADAPTERS)),
    "assignments/lm/tests/fixtures/gain.npy": _npy(_GAIN),
    "assignments/lm/tests/_snapshots/test_rms_norm.npy": _npy(
        _GAIN * _X / np.sqrt((_X**2).mean(-1, keepdims=True) + 1e-5)
    ),
    "assignments/lm/tests/_snapshots/test_softmax.npy": _npy(
        np.exp(_X) / np.exp(_X).sum(-1, keepdims=True)
    ),
    "assignments/lm/tests/conftest.py": """
        import pathlib

        import numpy as np
        import pytest
        import torch

        def pytest_addoption(parser):
            parser.addoption("--tolerance", type=float, default=1e-5)

        @pytest.fixture
        def snapshot(request):
            def check(actual):
                expected = np.load(f"tests/_snapshots/{request.node.name}.npy")
                tolerance = request.config.getoption("--tolerance")
                np.testing.assert_allclose(actual.numpy(), expected, atol=tolerance, rtol=0)
            return check

        @pytest.fixture(scope="session")
        def gain():
            fixtures = pathlib.Path(__file__).resolve().parent / "fixtures"
            return torch.from_numpy(np.load(fixtures / "gain.npy"))

        @pytest.fixture
        def x():
            return torch.arange(12.0).reshape(3, 4) / 3 - 2
        """,
    "assignments/lm/tests/test_layers.py": """
        import torch

        from .adapters import run_rms_norm, run_softmax

        def test_rms_norm(snapshot, x, gain):
            snapshot(run_rms_norm(x, gain))

        def test_rms_norm_of_zeros(gain):
            assert run_rms_norm(torch.zeros(4), gain).tolist() == [0, 0, 0, 0]

        def test_softmax(snapshot, x):
            snapshot(run_softmax(x))

        def test_softmax_of_large_scores(x):
            torch.testing.assert_close(run_softmax(x + 100), x.softmax(-1), atol=1e-4, rtol=0)
        """,
    "assignments/lm/tests/test_saving.py": """
        import torch

        import tiny_lm

        from .adapters import run_save

        def test_round_trip(tmp_path, gain):
            run_save({"gain": gain}, tmp_path / "weights.pt")
            assert torch.load(tmp_path / "weights.pt")["gain"].equal(gain)
            assert tiny_lm.__version__ == "1.4.2"
        """,
    "solutions/lm/tests/adapters.py": adapters(),
    "solutions/lm/tiny_lm/layers.py": layers(),
}
# Plain pytest needs the package to be installed.
INSTALLED = {"tiny_lm-1.4.2.dist-info/METADATA": "Name: tiny-lm\nVersion: 1.4.2\n"}
