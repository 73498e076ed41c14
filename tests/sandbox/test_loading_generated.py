"""An answer that passes when Python reads it passes here: tried on generated files."""

import json
import random
import subprocess
import sys

import pytest
from lab import grade, scores
from support import write

COUNT = 60
# Each leaves {a} or {b}, which hold lists of numbers, or `f`, a function, in another state.
STATEMENTS = [
    "{a} = [{n}]",
    "{a} = {b}",
    "{a} = [*{b}, f({n})]",
    "{a}, {b} = {b}, {a}",
    "{a}.append({n})",
    "{a}[0] += {n}",
    "list.append({a}, {n})",
    "box = {{'k': {a}}}\nbox['k'].insert(0, {n})",
    "globals()['{a}'] = [{n}]",
    "print({a} := [{n}, 1])",
    "for n in range({n}):\n    {a}.append(n)",
    "if len({b}) % 2:\n    {a} = [{n}]",
    "try:\n    import absent\nexcept ImportError:\n    {a} = [{n}]",
    "match {b}:\n    case [_, *{a}] if len({b}) > 1: pass\n{a} = {a} or [1]",
    "def grow(to={a}):\n    to.append({n})\ngrow()",
    "def reset():\n    global {a}\n    {a} = [{n}]\n(lambda: reset())()",
    "class Hook:\n    {a}.append({n})",
    "def mark(g):\n    {a}.append({n})\n@mark\ndef unused(): pass",
    "def f(v): return v + {n}",
    "f = (lambda g: lambda v: g(v) + {n})(f)",
    "import functools\nf = functools.partial(max, {n})",
    "from helper import f",
    "from helper import *",
    "import helper\nhelper.shared.append({n})",
    "from helper import shared as {a}",
    "if __name__ == '__main__':\n    {a} = [{n}]",
    "sum([{n}]); print(f({a}[0]))",
]
FAILING = ["1 / 0", "import absent", "absent()"]
HELPER = "shared = [1]\ndef f(v): return v * len(shared)\nalias = shared\nalias.append(2)\n"
VALUE = "f(sum(p) + 3 * sum(q) + 7 * len(r))"
PLAIN_PYTHON = f"""
import contextlib, importlib, io, json, sys
values = []
for folder, cells in json.load(sys.stdin):
    sys.path.insert(0, folder)
    with contextlib.redirect_stdout(io.StringIO()):
        names = {{"__name__": "__main__"}} if cells else vars(importlib.import_module("lab"))
        for cell in cells:
            with contextlib.suppress(Exception):
                exec(cell, names)
    values.append(eval({VALUE!r}, names))
    sys.modules.pop("lab", None), sys.modules.pop("helper", None)
print(json.dumps(values))
"""


def generated(seed):
    """Returns the cells of a program. Only a notebook, which has an odd seed, may fail."""
    draw = random.Random(seed)
    cells = ["p, q, r = [1], [2], [3]\ndef f(v): return v"]
    for _ in range(draw.randint(2, 6)):
        lines = draw.choices(STATEMENTS + FAILING * (seed % 2), k=draw.randint(1, 3))
        names = (dict(zip("ab", draw.sample("pqr", 2)), n=draw.randint(1, 9)) for _ in lines)
        cells.append("\n".join(line.format_map(given) for line, given in zip(lines, names)))
    cells.insert(
        draw.randint(1, len(cells)), f"def first(x):\n    return 2 * x * ({VALUE} == EXPECTED)"
    )
    return cells


def as_files(seed, cells):
    if seed % 2:
        made = [{"cell_type": "code", "source": c, "metadata": {}, "outputs": []} for c in cells]
        notebook = {"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        main = {f"s{seed}/lab.ipynb": json.dumps(notebook)}
    else:
        main = {f"s{seed}/lab.py": "\n".join(cells)}
    return main | {f"s{seed}/helper.py": HELPER}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("generated")
    programs = {seed: generated(seed) for seed in range(COUNT)}
    for seed, cells in programs.items():
        write(root / "plain", as_files(seed, cells))
    asked = [(str(root / f"plain/s{seed}"), cells * (seed % 2)) for seed, cells in programs.items()]
    command = [sys.executable, "-c", PLAIN_PYTHON]
    values = json.loads(subprocess.check_output(command, input=json.dumps(asked), text=True))
    files = {}
    for (seed, cells), value in zip(programs.items(), values):
        files |= as_files(seed, [cell.replace("EXPECTED", str(value)) for cell in cells])
    return grade(root, files)


@pytest.mark.parametrize("seed", range(COUNT))
def test_an_answer_that_passes_in_python_passes_here(results, seed):
    assert scores(results[f"s{seed}"])["first"] == 1, "\n# %%\n".join(generated(seed))
