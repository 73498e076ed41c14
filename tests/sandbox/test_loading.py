"""Files as learners really leave them."""

import json
import re
from textwrap import dedent

import pytest
from lab import FULL, answer, body, exercise, failure, grade, scores

PICK = "def pick(x, index):\n    return x[index]\n"
SCALED = "def pick(x, index):\n    return x[index] * {}\n"
TRAIN = "for epoch in range(10**9):\n    w = torch.ones(9).sum()\n"


def notebook(*cells, minor=5):
    made = [
        {"cell_type": "code", "source": dedent(cell), "metadata": {}, "outputs": []}
        for cell in cells
    ]
    made.insert(0, {"cell_type": "markdown", "source": ["def pick(): ..."], "metadata": {}})
    kernel = {"kernelspec": {"name": "conda-env-mine", "display_name": "Mine"}}
    return json.dumps({"cells": made, "metadata": kernel, "nbformat": 4, "nbformat_minor": minor})


QUIET = {
    "trains": answer(PICK + TRAIN),
    "fails": answer(
        f"import d2l, torch\nfrom google.colab import drive\n1/0\nexit()\n{PICK}input()"
    ),
    "self_test": answer(
        PICK + "i = torch.tensor([0])\nassert torch.equal(pick(i, i), torch.gather(i, 0, i))"
    ),
    "self_test_with_cache": answer("""
        SEEN = []
        def pick(x, index):
            SEEN.append(len(x))
            return x[index]
        for _ in range(10**9):
            x, index = torch.ones(1), torch.tensor([0])
            torch.testing.assert_close(pick(x, index), x.gather(0, index))
        """),
    "main_guard": answer(
        f"K = 1\n{SCALED.format('K')}if __name__ == '__main__':\n    K = 2\n    main()"
    ),
    "only_in_guard": answer(f"{SCALED.format('K')}if __name__ == '__main__':\n    K = 1"),
    "defined_twice": answer(SCALED.format(2) + PICK),
    "later_data": answer(PICK + "pick = pick(torch.ones(3), [0])\npick = pick.tolist()\ndel pick"),
    "later_import": answer(PICK + "from torch import gather as pick"),
    "star_import": answer(SCALED.format("ones(1)") + "from d2l import x\nfrom torch import *"),
    "own_alias": answer("def pick(x, i): ...\ndef mine(x, i): return x[i]\npick = mine"),
    "lambda": answer("pick = lambda x, i: x[i]"),
    "wrapped_later": answer(
        "def pick(x, i): return -x[i]\ndef fix(f): return lambda *a: -f(*a)\npick = fix(pick)"
    ),
    "helper_name_reused": answer(
        "def one(): return 1\n" + SCALED.format("one()") + "for _ in range(10**9):\n    one = one()"
    ),
    "filled_table": answer(
        "T = {}\nfor n in range(3):\n    T[n] = n\nT.update(k=1)\n" + SCALED.format("T[1] * T['k']")
    ),
    "filled_by_function": answer(
        "T = []\ndef fill():\n    T.append(1)\nfill()\n" + SCALED.format("T[0]")
    ),
    "filled_as_argument": answer(
        "T = []\ndef fill(t):\n    t.append(1)\nfill(T)\n" + SCALED.format("T[0]")
    ),
    "set_as_global": answer("def init():\n    global K\n    K = 1\ninit()\n" + SCALED.format("K")),
    "registered": answer(
        "R = {}\ndef register(f):\n    R[f.__name__] = f\n@register\ndef one(): return 1\n"
        + SCALED.format("R['one']()")
    ),
    "earlier_value": answer(
        "n = 2\nK = n - 1\n" + SCALED.format("K") + "for n in range(10**9): pass"
    ),
    "overwritten": answer(TRAIN + "w = 1\n" + SCALED.format("w")),
    "attribute_name": answer(SCALED.format("torch.ones(1).data") + "data = sum(range(10**12))"),
    "comprehension": answer("n = 1\nT = [n for _ in range(2)]\n" + SCALED.format("T[0]")),
    "dataclass": answer(
        "from dataclasses import dataclass\nK = 1\n@dataclass\nclass C:\n    k: int = K\n"
        + SCALED.format("C().k")
    ),
    "annotation": answer("def pick(x: Tensor, i: d2l.Index) -> Tensor: return x[i]"),
    "try_import": answer(
        "try:\n    import d2l as np\nexcept ImportError:\n    import numpy as np\n"
        + SCALED.format("int(np.ones(1)[0])")
        + "np.save('f', sum(range(10**12)))"
    ),
    "late_grad_mode": answer(PICK)
    + "torch.set_default_dtype(torch.float64)\ntorch.set_grad_enabled(False)\n",
    "bom_crlf": ("\ufeff# 梯度\n" + answer(PICK)).replace("\n", "\r\n").encode(),
    "coding_line": ("# coding: latin-1\n# café\n" + answer(PICK)).encode("latin-1"),
}
SPLIT = {
    "helpers/lab.py": answer(
        "import util\nfrom pkg.deep import one\ndef pick(x, i): return util.take(x, i) * one()"
    ),
    "helpers/util.py": "import random\ndef take(x, i): return x[i] * random.ONE\n" + TRAIN,
    "helpers/random.py": "ONE = 1\n",
    "helpers/pkg/deep.py": "from . import base\ndef one(): return base.ONE\n",
    "helpers/pkg/base.py": "ONE = 1\n",
    "helpers/torch.py": "raise SystemExit\n",
    "helpers/conftest.py": "raise SystemExit\n",
    "helpers/test_public.py": "def test_pick(): pass\n",
    "imported/lab.py": answer("from mine import *"),
    "imported/mine.py": PICK,
    "magics.ipynb": notebook(
        "%matplotlib inline\n!pip install d2l\nimport torch",
        "%%capture\nfiles = !ls\n%time K = 1",
        "%%bash\necho def pick",
        "%%writefile extra.py\nONE = 1\n",
        "torch.gather?",
        "%%time\nimport extra\n" + answer(SCALED.format("K * extra.ONE")),
        minor=0,
    ),
    "reordered.ipynb": notebook(answer("def pick(x, i, k=K): return x[i] * k"), "K = L", "L = 1"),
}
SYNTAX = {
    "full_width": ("def pick(x, index)：\n    return x", 4, "type ':' instead"),
    "no_body": ("def pick(x, index):", 4, "indented block"),
    "open_docstring": ('def pick(x, index):\n    """Picks.\n    return x', 5, "unterminated"),
    "indentation": ("def pick(x, index):\n    y = x\n      return y", 6, "unexpected indent"),
    "compile_stage": ("def pick(x, index):\n    break", 5, "outside loop"),
    "broken_last": (PICK + "@torch.no_grad()\ndef pick(x, index)\n    return x", 7, "expected ':'"),
}
NOTED = {
    "needs_training.py": answer(TRAIN + "K = w\ndel w\n" + SCALED.format("K / 9"))
    .replace("w = t", "v = t")
    .replace("K = w\ndel w", "K = epoch"),
    "needs_absent.py": answer("import d2l\n" + SCALED.format("d2l.one")),
    "needs_crash.py": answer("import ctypes\nK = ctypes.string_at(8)\n" + SCALED.format("K")),
    "changed_unseen.py": answer(
        "T = [0]\nalias = [T]\nalias[0].insert(0, 1)\n"
        + SCALED.format("T[0]")
        + "list.insert(T, 0, 1)\n1 / 0"
    ),
    "stray_syntax.py": answer(PICK + "print 'done'\ns = '''\ndef text\n'''"),
    "in_cell.ipynb": notebook(answer(""), "\n\n%env A=1\ndef pick(x, index):\n    return x[[99]]"),
    "dtype_first.py": "import torch\ntorch.set_default_dtype(torch.float64)\n"
    + body("return x[index] * torch.ones(1)"),
}


def scaled(setup, factor, after=""):
    """A module whose `pick` is right only if `factor` comes to 1."""
    return answer(f"{dedent(setup).strip()}\n{SCALED.format(factor)}{dedent(after)}")


def with_helpers(name, main, **helpers):
    files = {f"{name}/{path.replace('__', '/', 1)}.py": text for path, text in helpers.items()}
    return files | {f"{name}/lab.{'ipynb' if main.startswith('{') else 'py'}": main}


def exported(*cells):
    return "#!/usr/bin/env python\n" + "".join(
        f"\n# In[{number}]:\n\n{cell}\n" for number, cell in enumerate(cells, 1)
    )


def cell_magic(name, line, text):
    return f"get_ipython().run_cell_magic({name!r}, {line!r}, {text!r})"


# These work when Python imports them, and so they do here. None has to wait for a training loop.
AS_IN_PYTHON = {
    "aliased_table.py": scaled("T = {'a': []}\ninner = T['a']\ninner += [1]", "T['a'][0]"),
    "walrus.py": scaled("print(K := 1)", "K"),
    "match_capture.py": scaled("match [1, 2]:\n    case [K, _]: pass", "K"),
    "globals_update.py": scaled("globals().update(K=1)", "K"),
    "executed.py": scaled("exec('K = 1')", "K"),
    "answer_by_globals.py": answer("def mine(x, i): return x[i]\nglobals()['pick'] = mine"),
    "deleted_shadow.py": scaled("len = 3\ndel len", "len([0])"),
    "environment.py": scaled("import os\nos.environ.setdefault('K', '1')", "int(os.environ['K'])"),
    "metaclass.py": scaled(
        """
        class Counted(type):
            made = []
            def __init__(cls, *args): Counted.made.append(cls)
        class One(metaclass=Counted): pass
        """,
        "len(Counted.made)",
    ),
    "advanced_iterator.py": scaled("it = iter([5, 1])\nnext(it)\nK = next(it)", "K"),
    "builtins_patched.py": scaled("import builtins\nbuiltins.ONE = 1", "ONE"),
    "draft_then_factory.py": answer(
        SCALED.format(2) + "def make(k): return lambda x, i: x[i] * k\npick = make(1)"
    ),
    "future_annotations.py": "from __future__ import annotations\n"
    + scaled("def f(a: Absent): pass", "(f.__annotations__['a'] == 'Absent')")
    + TRAIN,
    "class_variable.py": scaled(
        """
        from dataclasses import dataclass, fields
        from typing import ClassVar as Shared
        @dataclass
        class C:
            a: Shared[int] = 5
            b: int = 0
        """,
        "len(fields(C))",
        TRAIN,
    ),
    "pickled_class.py": scaled(
        "import pickle\nclass One:\n    k = 1", "pickle.loads(pickle.dumps(One())).k", TRAIN
    ),
    "own_source.py": scaled(
        "import inspect\nclass A:\n    pass", "inspect.getsource(A).count('class A')", TRAIN
    ),
    "lazy_absent.py": scaled("lazy import d2l\nlazy from math import cos", "cos(0)", TRAIN),
    "module_getattr.py": scaled(
        "import sys\ndef __getattr__(name): return 1", "sys.modules[__name__].anything", TRAIN
    ),
    "attached_method.py": scaled(
        """
        def add_to_class(kind):
            return lambda f: setattr(kind, f.__name__, f)
        class A: pass
        @add_to_class(A)
        def one(self): return 1
        """,
        "A().one()",
        TRAIN,
    ),
    "builtin_reused.py": scaled("", "sum([1])", "sum = 0\nfor max in range(10**9): sum += max"),
    "helper_reused.py": scaled("def one(): return 1", "one()", "one = torch.ones(3)\n" + TRAIN),
    "nbconvert.py": exported(
        "import torch\nget_ipython().run_line_magic('matplotlib', 'inline')",
        cell_magic("writefile", "extra.py", "ONE = 1\n"),
        "K = get_ipython().run_line_magic('time', '1')",
        cell_magic("time", "", "!ls\nimport extra\n" + answer(SCALED.format("K * extra.ONE"))),
        cell_magic("time", "", TRAIN),
    ),
    "nbconvert_failing.py": exported(
        "1 / 0", "T = [[]]\nrow = T[0]\nrow.append(1)", scaled("", "T[0][0]"), "1 / 0\nT = None"
    ),
    "colab.py": '"""Automatically generated by Colab."""\n!pip install d2l\n'
    + answer("")
    + "\n# Commented out IPython magic to ensure Python compatibility.\n# %%time\n"
    + "# def pick(x, index):\n# \n#     return x[index]\n\n"
    + TRAIN,
    "failing_cells.ipynb": notebook(
        "import d2l", "T = [[]]\nrow = T[0]\nrow.append(1)\nexit()", scaled("", "T[0][0]"), "x ="
    ),
    **with_helpers(
        "by_importlib",
        scaled("import importlib\nmine = importlib.import_module('mine')", "mine.ONE", TRAIN),
        mine="ONE = 1\n" + TRAIN,
    ),
    **with_helpers(
        "in_a_function",
        body("from mine import ONE\nreturn x[index] * ONE") + TRAIN,
        mine="import d2l\nONE = 1\n" + TRAIN,
    ),
    **with_helpers(
        "circular",
        scaled("import a\nK = 1", "a.one()", TRAIN),
        a="import b\ndef one(): return b.one()\ndef two(): return 2",
        b="import a, lab\ndef one(): return a.two() - lab.K",
    ),
    **with_helpers(
        "shared_state",
        scaled("import a, state", "len(state.SEEN)"),
        a="import state\nstate.SEEN.append(1)",
        state="SEEN = []",
    ),
    **with_helpers(
        "all_listed",
        scaled("from mine import *", "one()", TRAIN),
        mine="__all__ = ['one', 'two']\ndef one(): return 1\ndef two(): pass\n" + TRAIN,
    ),
    **with_helpers(
        "relative", scaled("from . import a\nfrom .a import ONE", "a.ONE * ONE"), a="ONE = 1"
    ),
    **with_helpers(
        "library_name",
        scaled("lazy from statistics import ONE\nimport profile", "ONE * profile.ONE"),
        statistics="ONE = 1",
        profile="ONE = 1",
    ),
    **with_helpers(
        "appended_path",
        scaled("import sys\nsys.path.append('lib')\nimport deep", "deep.ONE", TRAIN),
        lib__deep="ONE = 1",
    ),
    **with_helpers(
        "run_with_names",
        notebook("K = 1", "%run -i ./tools.py", scaled("", "one()"), TRAIN.replace("10**9", "K")),
        tools="def one(): return K",
    ),
    **with_helpers(
        "run_and_train",
        notebook("%run tools", scaled("", "one()"), TRAIN),
        tools="def one(): return 1\n" + TRAIN,
    ),
    "own_data/lab.py": scaled("", "int(open('data/k.txt').read())", TRAIN),
    "own_data/data/k.txt": "1",
    "overwrites_data/lab.py": scaled(
        "globals().update(K=1)", "K * int(open('k.txt').read())", "open('k.txt', 'w').write('5')"
    ),
    "overwrites_data/k.txt": "1",
    "listed_names.py": scaled(
        "import sys\ndef one(): pass\nif __name__ == '__main__': one()",
        "dir(sys.modules[__name__]).count('one')",
    ),
    "plots.py": scaled(
        "import matplotlib.pyplot as plt\nglobals().update(K=1)", "K", "plt.plot([1])\nplt.show()"
    ),
}
MARKERS = "<<<<<<< HEAD\n    return x[index]\n=======\n    return x\n>>>>>>> theirs"
CONCERNS = {
    "conflict": (answer(f"def pick(x, index):\n{MARKERS}"), "merge_markers"),
    "newer_syntax": (body("return x?.take(index)"), "syntax"),
    "mistyped_def": (answer("deff pick(x, index):\n    return x[index]"), "syntax"),
    "no_package": (scaled("from d2l import one", "one"), "missing_package"),
    "no_decorator": (answer("@absent\n" + PICK), "unloaded"),
    "cut_off": (
        answer(SCALED.format(2) + "def make(): return lambda x, i: x[i]\npick = make()\n" + TRAIN),
        "unloaded",
    ),
    "only_wrong": (scaled("import d2l", "2", "print(pick(1, 2))\n1 / 0"), None),
    "wrong_with_data": (scaled("T = [2]", "T[0]", "print(T)"), None),
}
EDITED = {"edited/lab.py": scaled("", "int(open('table.txt').read())"), "edited/table.txt": "1"}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    files = {f"{name}.py": text for name, text in QUIET.items()} | SPLIT | NOTED
    files |= {f"{name}.py": answer(text) for name, (text, *_) in SYNTAX.items()}
    files |= {f"{name}.py": text for name, (text, _) in CONCERNS.items()}
    return grade(tmp_path_factory.mktemp("loading"), files | AS_IN_PYTHON | EDITED)


@pytest.mark.parametrize("name", sorted({re.split("[./]", path)[0] for path in AS_IN_PYTHON}))
def test_what_works_in_python_works_here(results, name):
    assert scores(results[name]) == FULL, (failure(results[name]), results[name].notes)
    assert not [note for note in results[name].notes if note.warning or "of time" in note.text]


@pytest.mark.parametrize("name", CONCERNS)
def test_points_lost_for_another_reason_than_a_wrong_answer_are_a_concern(results, name):
    assert scores(results[name]) == FULL | {"pick": 0}
    concerns = {note.concern for note in results[name].notes} - {None}
    assert concerns == {CONCERNS[name][1]} - {None}


def test_the_staffs_copy_of_a_file_counts(results):
    assert scores(results["edited"]) == FULL | {"pick": 0}
    [note] = results["edited"].notes
    assert note.concern == "edited_helper"
    assert "table.txt" in note.text


@pytest.mark.parametrize("name", [*QUIET, "helpers", "imported", "magics", "reordered"])
def test_scratch_work_costs_neither_points_nor_waiting(results, name):
    assert scores(results[name]) == FULL, (failure(results[name]), results[name].notes)
    assert not [note for note in results[name].notes if "failed" in note.text]


def test_magics_get_no_note(results):
    assert not results["magics"].notes


def test_a_note_names_what_was_not_run(results):
    [note] = results["trains"].notes
    assert (note.location.line, note.warning) == (6, False)


@pytest.mark.parametrize("name", SYNTAX)
def test_a_syntax_error_costs_one_exercise(results, name):
    _, line, words = SYNTAX[name]
    assert scores(results[name]) == FULL | {"pick": 0}
    assert failure(results[name]).location.line == line
    assert words in failure(results[name]).detail


@pytest.mark.parametrize(
    ("name", "line", "words"),
    [
        ("needs_training", 4, "ran out of time"),
        ("needs_absent", 4, "No module named 'd2l'"),
        ("needs_crash", 5, "crashed"),
        ("changed_unseen", 9, "left out"),
    ],
)
def test_a_statement_that_may_have_cost_points_is_named(results, name, line, words):
    assert scores(results[name]) == FULL | {"pick": 0}
    [note] = [n for n in results[name].notes if n.warning and n.location.line == line]
    assert words in note.text
    assert "may have cost points in pick" in note.text


def test_a_syntax_error_in_scratch_work_is_only_noted(results):
    assert scores(results["stray_syntax"]) == FULL
    [note] = results["stray_syntax"].notes
    assert note.location.text == "print 'done'"


def test_a_notebook_failure_gives_cell_and_line(results):
    location = failure(results["in_cell"]).location
    assert (location.cell, location.line, location.text) == (3, 5, "return x[[99]]")


def test_a_default_dtype_set_above_an_answer_is_part_of_it(results):
    assert exercise(results["dtype_first"]).status == "failed"


def test_a_file_near_the_size_limit_loads_in_time(tmp_path):
    chain = "".join(f"def h{n + 1}(a):\n    return h{n}(a)\nh{n + 1}(1)\n" for n in range(12_000))
    assert scores(grade(tmp_path, {"long.py": answer(PICK) + chain})["long"]) == FULL
