"""A judge takes a second submission only if nothing of the first is left in it."""

from contextlib import nullcontext
from operator import attrgetter
from textwrap import dedent, indent

import pytest
from support import write

from grader.course import Course
from grader.engine.pool import Engine
from grader.errors import GraderFault
from grader.submission import Submission

SUITE = """
import pytest, torch
{top}

@pytest.mark.exercise("f")
@pytest.mark.parametrize("given", [[]])
def test_f(student, given):
    assert student.f() == 1
{body}
"""
# Each passes once in a process, and fails on what that run has left.
KEEPERS = {
    "a global": ("n = 0", "global n\nn += 1\nassert n == 1"),
    "a list": ("seen = {'a': [[]]}", "seen['a'][0] += [1]\nassert seen['a'] == [[1]]"),
    "a parameter": ("", "given.append(1)\nassert given == [1]"),
    "a default": ("def g(a=[]):\n    a.append(1)\n    return a", "assert g() == [1]"),
    "a closure": ("g = (lambda a: lambda: a.pop())([0, 1])", "assert g() == 1"),
    "a bound method": ("g = [0, 1].pop", "assert g() == 1"),
    "a class": ("class A:\n    seen = []", "A.seen.append(1)\nassert A.seen == [1]"),
    "an object that hides it": (
        "class A(list):\n    def __reduce__(self): return A, ()\na = A()",
        "a.append(1)\nassert a == [1]",
    ),
    "a cache": (
        "from functools import cache\ng = cache(lambda: [])",
        "g().append(1)\nassert g() == [1]",
    ),
    "a decorated function": (
        "@torch.no_grad()\ndef g(a=[0, 1]):\n    return a.pop()",
        "assert g() == 1",
    ),
    "a counter": ("import itertools\nc = itertools.count()", "assert next(c) == 0"),
    "a generator": ("c = (n for n in range(9))", "assert next(c) == 0"),
    "a tensor": ("t = torch.zeros(1)", "t.add_(1)\nassert t == 1"),
    "a gradient": ("t = torch.zeros(()).requires_grad_()", "t.backward()\nassert t.grad == 1"),
    "a graph": ("t = torch.ones((), requires_grad=True).exp()", "t.backward()"),
    "an array": ("import numpy\na = numpy.zeros(1)", "a[0] += 1\nassert a[0] == 1"),
    "a layer": ("m = torch.nn.Linear(1, 1)", "assert m.training\nm.eval()"),
    "random numbers": (
        "g = torch.Generator().manual_seed(1)\nfirst = torch.rand(1, generator=g.clone_state())",
        "assert torch.rand(1, generator=g) == first",
    ),
    "a helper": ("import helper", "helper.seen.append(1)\nassert helper.seen == [1]"),
    "a late helper": ("", "import helper\nhelper.seen.append(1)\nassert helper.seen == [1]"),
    "a library": ("", "assert not hasattr(torch, 'mark')\ntorch.mark = 1"),
    "a library's class": ("", "kind = torch.nn.ReLU\nassert not hasattr(kind, 'n')\nkind.n = 1"),
    "data on a library": ("pytest.seen = []", "pytest.seen.append(1)\nassert pytest.seen == [1]"),
    "data that a function put there": (
        "def put():\n    setattr(torch.nn.ReLU, 'seen', [0, 1])\nput()",
        "assert torch.nn.ReLU.seen.pop() == 1",
    ),
    "a name like a tensor's": ("", "assert not hasattr(pytest, 'data')\npytest.data = 1"),
    "setattr": ("", "assert not hasattr(pytest, 'mark2')\nsetattr(pytest, 'mark2', 1)"),
    "a setting": (
        "from torch import set_default_dtype as choose",
        "assert torch.ones(1).dtype == torch.float32\nchoose(torch.float64)",
    ),
    "the environment": ("import os", "assert os.environ.pop('USER', None)"),
    "the environment, in a list": ("import os\nall = [os]", "assert all[0].environ.pop('USER')"),
    "a file": ("from pathlib import Path", "Path('note').touch(exist_ok=False)"),
}
ANSWER = Submission("m.py", {"m.py": b"def f():\n    return 1\n"})


@pytest.fixture(scope="module")
def engine():
    with Engine(warm=False) as engine:
        yield engine


def assignment_with(folder, top, body):
    files = {
        "assignment.toml": 'title = "A"\nmodule = "m.py"\n[exercises.f]\npoints = 1\n',
        "m.py": "def f():\n    raise NotImplementedError\n",
        "test_public.py": SUITE.format(top=top, body=indent(dedent(body), "    ")),
        "../helper.py": "seen = []\n",
    }
    write(folder / "assignments/a", files)
    return Course(folder).assignment("a")


@pytest.mark.parametrize("keeper", KEEPERS)
def test_no_state_passes_to_the_next_submission(engine, tmp_path, keeper):
    assignment = assignment_with(tmp_path, *KEEPERS[keeper])
    assert [engine.judge(assignment, ANSWER).passed for _ in range(3)] == [True] * 3


@pytest.mark.parametrize(("body", "kept"), [("pass", True), ("torch.mark = 1", False)])
def test_a_judge_goes_on_unless_it_is_changed(engine, tmp_path, body, kept):
    top = "X = torch.ones(3)\ndef probe(module):\n    import os\n    torch.mark = os.getpid()"
    assignment = assignment_with(tmp_path, top, body)
    engine.judge(assignment, ANSWER)
    latest_case = attrgetter("calls.case")  # a new judge has run none
    with nullcontext() if kept else pytest.raises(GraderFault):
        assert "test_f" in engine.run(assignment, latest_case)
