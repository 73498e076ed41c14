"""The table of edits holds the way back from the slips that beginners make."""

import ast
from pathlib import Path

import pytest

from grader.program.edits import definitions, edits, span

ROOT = Path(__file__).parents[2]


def function(body):
    return "def f(x, y, dim):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


def plain(source):
    """The code, whatever its layout and its `pass` statements."""
    lines = ast.unparse(ast.parse(source)).split("\n")
    return [line for line in lines if line.strip() != "pass"]


@pytest.mark.parametrize(
    ("wrong", "right", "line"),
    [
        ("return x ^ 2", "return x ** 2", 1),
        ("return x + y / dim", "return (x + y) / dim", 1),
        ("return x.sum(dim)", "return x.sum(dim, keepdim=True)", 1),
        ("return x.sum(0)", "return x.sum(dim)", 1),
        ("return x.numel", "return x.numel()", 1),
        ("return x[:, -1]", "return x[:, -1:]", 1),
        ("return torch.cat([x, y])", "return torch.stack([x, y])", 1),
        ("return 'é' * x - y", "return 'é' * x + y", 1),
        ("x.to(dim)\ny.to(dim)\nreturn x + y", "x = x.to(dim)\ny = y.to(dim)\nreturn x + y", 1),
        ("z = x + y", "z = x + y\nreturn z", 1),
        ("torch.no_grad()\nreturn x(y)", "with torch.no_grad():\n    return x(y)", 1),
        ("for p in x:\n    p = p - y", "for p in x:\n    p -= y", 2),
        ("for p in x:\n    y += p\n    return y", "for p in x:\n    y += p\nreturn y", 3),
        ("for p in x:\n    z = p\nz.backward()", "for p in x:\n    z = p\n    z.backward()", 3),
        ("y.zero_grad()\nx.step()", "x.step()\ny.zero_grad()", 2),
    ],
)
def test_a_slip_is_undone_on_its_line(wrong, right, line):
    text = function(wrong)
    [definition] = definitions(text)
    wanted = plain(function(right))
    assert next(e for e in edits(definition) if plain(e.apply(text)) == wanted).line == line + 1


AWKWARD = """
rate: float = 0.1
class Net(Base):
\tdef step(self, *rest, lr=1, **more):
\t\tfor p in self.params:
\t\t\tif p.grad is None: continue
\t\t\telif p.frozen: break
\t\t\telse: p -= lr * p.grad; n = 1
\t\twhile (m := n - 1) > 0 and not done: n -= 1
\t\ta, *b = g(*rest, (q for q in rest), k=lambda z: -z[1:, ..., None], **more)
\t\tyield sum(v for v in b if v), f"{a}", (1).real, [*b]
"""


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("text", [AWKWARD, (ROOT / "solutions/2.6/batching.py").read_text()])
def test_every_edit_is_python_and_the_likeliest_come_first(text):
    for definition in definitions(text):
        found = edits(definition)
        assert [edit.cost for edit in found] == sorted(edit.cost for edit in found)
        first, _, last, _ = span(definition.top)
        own = "\n".join(text.split("\n")[first - 1 : last])
        for edit in found:
            compile(edit.apply(own, first), "edited", "exec")
            assert first <= edit.line <= last


def test_what_a_run_showed_rules_out_edits():
    text = "def f(n):\n    return n\n"
    [definition] = definitions(text)
    found = {
        e.apply(text).split("\n")[1].strip()
        for e in edits(definition, {(2, 11, 2, 12): {"number"}})
    }
    assert "return n - 1" in found
    assert "return n.clone()" not in found


def test_a_hint_shows_the_new_line():
    text = function("return x ^ 2  # squared")
    hint = edits(definitions(text)[0])[0].hint(text)
    assert hint == "Use ** in place of ^.\n    return x ** 2  # squared"
