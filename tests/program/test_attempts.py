"""What counts as attempted, whatever form the stub has."""

from textwrap import dedent

import pytest
from support import write

from grader.course import Course
from grader.program.attempts import attempted
from grader.submission import Cell, Submission

FORMS = {
    "raises": "def f(x):\n    raise NotImplementedError('TODO')",
    "pass": 'def f(x):\n    """Doubles."""\n    pass',
    "dots": "def f(x): ...",
    "none": "def f(x):\n    return None",
    "placeholders": "def f(x):\n    a, b = None, None\n    # TODO\n    pass\n    return a, b",
    "module": """
        class f(nn.Module):
            def __init__(self):
                super().__init__()
                self.layer = None
            def forward(self, x):
                pass
        """,
    "variable": "f = None",
}
# Only a comparison with the stub tells these from answers.
ODD_FORMS = {
    "identity": "def f(x):\n    return x",
    "zeros": "import torch\ndef f(x):\n    return torch.zeros_like(x)",
    "preamble": "def f(x):\n    n = len(x)\n    raise NotImplementedError",
    "guess": "f = 0.1",
}
PACKAGE = {
    "net/train.py": """
        from .layers import Linear
        rate = None
        def _step(model):
            raise NotImplementedError
        def train(model):
            return [_step(model) for _ in range(3)]
        def build():
            first = Linear()
            pass
            return first
        """,
    "net/layers.py": """
        class Linear(Module):
            def __init__(self):
                super().__init__()
                pass
            def forward(self, x):
                raise NotImplementedError
            def scale(self, x):
                return x
        """,
}
SETTINGS = """
    title = "Net"
    module = "net/train.py"
    [exercises]
    rate = { points = 1 }
    train = { points = 1 }
    build = { points = 1 }
    "Linear.__init__" = { points = 1, module = "net/layers.py" }
    "Linear.forward" = { points = 1, module = "net/layers.py" }
    "Linear.scale" = { points = 1, module = "net/layers.py" }
    """


def assignment(root, stub, settings="", more=None):
    toml = f'title = "A"\nmodule = "a.py"\n{settings or "[exercises.f]\npoints = 1"}'
    files = {"assignments/a/assignment.toml": toml, "assignments/a/a.py": stub}
    write(root, files | {"solutions/a/a.py": "# the model"} | (more or {}))
    return Course(root).assignment("a")


def work(text, in_place=False, **files):
    files = {f"{name}.py": dedent(code).encode() for name, code in {"a": text, **files}.items()}
    return Submission("a.py", files, in_place=in_place)


@pytest.mark.parametrize("stub", (FORMS | ODD_FORMS).values(), ids=FORMS | ODD_FORMS)
def test_the_stub_is_no_attempt_however_it_is_laid_out(tmp_path, stub):
    found = assignment(tmp_path, stub)
    restyled = "'''Mine.'''\nimport os\n\n" + dedent(stub).replace("(x)", "( x )") + "  # hm\n"
    assert not attempted(work(stub), found)
    assert not attempted(work(restyled.replace("( x ):", "(x: Tensor) -> Tensor:")), found)
    assert not attempted(work(""), found)
    assert attempted(work("def f(x):\n    return 2 * x"), found) == {"f"}


@pytest.mark.parametrize("stub", FORMS.values(), ids=FORMS)
def test_where_the_work_replaced_the_stub_its_form_decides(tmp_path, stub):
    assert not attempted(work(stub, in_place=True), assignment(tmp_path, stub))


@pytest.mark.parametrize(
    "answer",
    [
        "def f(x):\n    return x",
        "def f(self):\n    self.total = None",
        "def f(x):\n    y = x + 1\n    raise NotImplementedError",
        "class f(Exception):\n    pass",
        "class f(nn.Linear):\n    def __init__(self):\n        super().__init__(2, 3)",
        "f = 0",
    ],
)
def test_an_answer_in_place_of_the_stub_is_attempted(tmp_path, answer):
    assert attempted(work(answer, in_place=True), assignment(tmp_path, answer)) == {"f"}


def test_a_students_copy_compares_with_the_stub_that_was_released(tmp_path):
    stub, answer = ODD_FORMS["identity"], "def f(x):\n    return 2 * x"
    found = assignment(tmp_path, answer, more={".grader/stubs/a/a.py": stub})
    assert attempted(work(answer, in_place=True), found) == {"f"}
    assert not attempted(work(stub, in_place=True), found)


def test_a_model_solution_that_was_copied_over_the_stub_is_no_stub(tmp_path):
    model = "def f(x):\n    return 2 * x"
    found = assignment(tmp_path, model, more={"solutions/a/a.py": model})
    assert attempted(work(model), found) == {"f"}


@pytest.mark.parametrize(
    ("later", "begun"),
    [
        ("f = make()", True),
        ("from mine import f", True),
        ("from mine import *", True),
        ("globals()['f'] = abs", True),
        ("@f.register\ndef _(x: int): return x", True),
        ("def f(x)\n    return x", True),
        ("f = f(3)", False),
        ("print(f(3))", False),
        ("from torch import *", False),
        ("from still_empty import *", False),
        ("if __name__ == '__main__':\n    f = 3", False),
    ],
)
def test_what_follows_an_untouched_stub(tmp_path, later, begun):
    stub = FORMS["raises"]
    files = work(f"{stub}\n{later}", mine="def f(x): return x", still_empty=stub)
    assert bool(attempted(files, assignment(tmp_path, stub))) == begun


def test_a_notebook_is_compared_with_the_module(tmp_path):
    stub = ODD_FORMS["identity"]
    found = assignment(tmp_path, stub)
    cells = (Cell("def f(x): return 2 * x", 1, markdown=True), Cell(stub, 2), Cell("f(1)", 3))
    assert not attempted(Submission("b.ipynb", {}, {"b.ipynb": cells}), found)
    cells += (Cell("def f(x): return 2 * x", 4),)
    assert attempted(Submission("b.ipynb", {}, {"b.ipynb": cells}), found)


@pytest.mark.parametrize(
    ("file", "old", "new", "begun"),
    [
        ("train", "", "", set()),
        ("train", "rate = None", "rate = 0.1", {"rate"}),
        ("train", "raise NotImplementedError", "return 1", {"train"}),
        ("layers", "pass", "self.w = 1", {"Linear.__init__"}),
        ("layers", "raise NotImplementedError", "return x", {"Linear.forward"}),
        ("layers", "raise NotImplementedError", "return (x", {"Linear.forward"}),
        ("layers", "return x", "return x\nLinear.forward = abs", {"Linear.forward"}),
        ("layers", "return x", "return x\n@add(Linear)\ndef forward(): 1/0", {"Linear.forward"}),
    ],
)
def test_methods_variables_and_helpers_in_a_package(tmp_path, file, old, new, begun):
    stubs = {f"assignments/a/{name}": text for name, text in PACKAGE.items()}
    write(tmp_path, stubs | {"assignments/a/assignment.toml": SETTINGS, "solutions/a/x": ""})
    files = {"net/train.py": dedent(PACKAGE["net/train.py"]).encode()}
    files[f"net/{file}.py"] = dedent(PACKAGE[f"net/{file}.py"]).replace(old, new).encode()
    assert attempted(Submission("net/train.py", files), Course(tmp_path).assignment("a")) == begun


def test_an_exercise_that_runs_in_process_is_attempted_when_any_file_differs(tmp_path):
    settings = 'hand_in = ["b.py"]\n[exercises.label]\npoints = 1\nin_process = "tests"'
    stub = ODD_FORMS["preamble"]
    found = assignment(tmp_path, stub, settings, {"assignments/a/b.py": "B = 1"})
    assert not attempted(work(f"# mine\n{stub}", b="B  =  1", scratch="print(1)"), found)
    assert attempted(work(stub, b="B = 2"), found) == {"label"}
    assert attempted(work("def f(x): return 1"), found) == {"label"}
