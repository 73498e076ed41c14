"""Answers in a package, laid over the staff's helpers: methods, variables and handed-in files."""

from pathlib import Path
from textwrap import dedent

import pytest
from lab import exercise, failure, results_in, scores
from support import grader, write

from grader.course import Course
from grader.sandbox.guest.folder import Folder, link_given
from grader.sandbox.host.setup import make_home, make_setup
from grader.submission import Submission

LAYERS = """
    from .util import double
    class Scale:
        def __init__(self, k):
            {init}
        def forward(self, x):
            {forward}
    """
TRAIN = """
    import torch
    from net.layers import Scale
    rate = {rate}
    START = torch.ones(2)
    def start():
        return START.clone()
    def load():
        return Scale(int(open("weights.txt").read()))
    """
RIGHT = {
    "net/layers.py": LAYERS.format(init="self.k = k", forward="return double(x) * self.k"),
    "net/train.py": TRAIN.format(rate=0.5),
    "weights.txt": "3",
}
COURSE = {
    "assignment.toml": """
        title = "Net"
        module = "net/train.py"
        hand_in = ["weights.txt"]
        data = ["images"]
        [limits]
        load_seconds = 0.2
        [exercises]
        rate = { points = 1 }
        load = { points = 10 }
        "Scale.__init__" = { points = 100, module = "net/layers.py" }
        "Scale.forward" = { points = 1000, module = "net/layers.py" }
        """,
    "net/__init__.py": "from .layers import *\nfrom .train import start",
    "net/util.py": "def double(x):\n    return int(open('images/2.txt').read()) * x",
    "net/layers.py": LAYERS.format(init="pass", forward="return x"),
    "net/train.py": TRAIN.format(rate=0.1),
    **{f"images/{number}.txt": str(number) for number in range(250)},
    "test_public.py": '''
        import pytest
        @pytest.mark.exercise("rate")
        def test_rate(student, probe):
            """Is a half."""
            assert student.rate == 0.5
            assert probe(lambda module: module.start()).tolist() == [1, 1]
        @pytest.mark.exercise("load")
        def test_load(student):
            """Has the weights."""
            assert student.load().k == 3
        @pytest.mark.exercise("Scale.__init__")
        def test_init(probe):
            """Keeps k."""
            assert probe(lambda module: module.Scale(4).k) == 4
        @pytest.mark.exercise("Scale.forward")
        def test_forward(student):
            """Scales."""
            assert student.Scale(4).forward(1) == 8
        ''',
}
FULL = {"rate": 1, "load": 10, "Scale.__init__": 100, "Scale.forward": 1000}
SCRATCH = "\nimport d2l\nwhile True:\n    pass\n"
KEEP_ALL = {
    "plain": RIGHT,
    "scratch": RIGHT | {n: dedent(RIGHT[n]) + SCRATCH for n in ("net/layers.py", "net/train.py")},
    # Importing sympy takes longer than the whole reading may.
    "slow_library": RIGHT
    | {"net/train.py": TRAIN.format(rate="None; import sympy; globals().update(rate=0.5)")},
    "given_deleted": RIGHT
    | {
        "net/train.py": RIGHT["net/train.py"].replace("def start", "def mine").replace("START", "S")
    },
}
OTHERS = {
    "one_module": {"net/train.py": RIGHT["net/train.py"]},
    "one_method": {
        "net/train.py": COURSE["net/train.py"],
        "net/layers.py": LAYERS.format(init="self.k = k", forward="return x"),
    },
    "class_deleted": RIGHT | {"net/layers.py": "from .util import double"},
    "broken_method": RIGHT
    | {"net/layers.py": LAYERS.format(init="self.k = k", forward="return (x")},
    "edited_helper": RIGHT
    | {
        "net/util.py": "def double(x): return x",
        "net/layers.py": LAYERS.format(init="self.k = k", forward="return 2 * double(x) * self.k"),
    },
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("packages")
    write(root / "assignments/net", COURSE)
    write(root / "solutions/net", RIGHT)
    for name, files in (KEEP_ALL | OTHERS).items():
        write(root / "class" / name, files)
    run = grader("grade", "net", "class", cwd=root)
    assert run.returncode == 0, run.stderr
    return results_in(root / "grades/net")


def statuses(result):
    return [found.status for found in result.exercises]


@pytest.mark.parametrize("name", KEEP_ALL)
def test_a_right_package_gets_full_marks(results, name):
    assert scores(results[name]) == FULL, results[name]
    assert not [note for note in results[name].notes if note.warning or "of time" in note.text]


@pytest.mark.parametrize("name", ["one_module", "class_deleted"])
def test_what_was_not_handed_in_is_the_stub(results, name):
    assert scores(results[name])["rate"] == 1
    assert statuses(results[name])[2:] == ["not_attempted"] * 2


def test_each_method_is_an_exercise_of_its_own(results):
    assert exercise(results["one_method"], "Scale.__init__").status == "passed"
    assert exercise(results["one_method"], "Scale.forward").status == "not_attempted"
    assert exercise(results["one_method"], "rate").status == "not_attempted"


def test_a_syntax_error_costs_only_its_method(results):
    assert scores(results["broken_method"]) == FULL | {"Scale.forward": 0}
    location = failure(results["broken_method"], "Scale.forward").location
    assert (location.file, location.text) == ("net/layers.py", "return (x")


def test_the_staffs_helper_counts_and_the_edit_is_named(results):
    assert scores(results["edited_helper"]) == FULL | {"Scale.forward": 0}
    assert [note.concern for note in results["edited_helper"].notes] == ["edited_helper"]


def test_a_file_can_lie_in_a_large_folder_of_the_staffs(tmp_path, monkeypatch):
    write(tmp_path / "assignments/net", COURSE)
    setup = make_setup(Course(tmp_path).assignment("net"), home := make_home(tmp_path))
    (tmp_path / "scratch").mkdir()
    monkeypatch.chdir(tmp_path / "scratch")
    link_given(setup)
    Folder(setup, Submission("hw.py", {"hw.py": b"", "images/a.txt": b"a", "images/2.txt": b"b"}))
    assert [Path(f"images/{name}.txt").read_text() for name in "a2"] == ["a", "2"]
    assert Path("net/train.py").read_text() == ""
    assert not (home / "data/images/a.txt").exists()
