"""All of pytest in a suite, handles, and no state from one submission to the next."""

import subprocess
import sys
from textwrap import dedent

import pytest
from lab import exercise, failure, results_in, scores
from support import grader, write

NAMES = "double Net Stack rate train save square negate halve state".split()  # noqa: SIM905
MODEL = dedent("""
    import torch

    rate = 0.5

    def double(x):
        return 2 * x

    class Net(torch.nn.Module):
        def __init__(self, size):
            super().__init__()
            self.layers = torch.nn.ModuleList([torch.nn.Linear(size, 1, bias=False)])

        def forward(self, x):
            return self.layers[0](x)

    class Stack:
        def __init__(self):
            self.items = []

        def push(self, item):
            self.items.append(item)
            return self

    def train(net):
        net.layers[0].weight.data.fill_(3)
        return net

    def save(source, target):
        target.write_text(source.read_text().upper())

    def square(n):
        return n * n

    def negate(n):
        return -n

    def halve(n):
        return n / 2

    def state(n):
        return n + 0
    """)
STUB = "rate = None\n" + "".join(f"def {n}(*args):\n    pass\n" for n in NAMES if n != "rate")
CONFTEST = """
    import pytest

    @pytest.fixture(scope="module")
    def trained(student, device):
        with open({log!r}, "a") as log:
            print("trained", file=log)
        return student.train(student.Net(2))
    """
PUBLIC = '''
    import os, pathlib, tempfile, unittest
    import pytest, torch
    from hypothesis import given, strategies as st
    from grader import assert_matches
    from tools import TWO

    exercise = pytest.mark.exercise
    STORED = []
    PLACES = (pathlib.Path(__file__).resolve().parent, pathlib.Path(tempfile.gettempdir()))

    @exercise("double")
    def test_bare_assert(student):
        """Doubles."""
        assert student.double(21) == 21 * TWO

    @exercise("Net")
    def test_handles(student, probe):
        """Is a layer."""
        net = student.Net(2)
        net.load_state_dict({"layers.0.weight": torch.tensor([[1.0, 2.0]])})
        assert_matches(net(torch.tensor([3.0, 4.0])), torch.tensor([11.0]))
        assert [len(net.layers), len(list(net.layers)), len(net.parameters())] == [1, 1, 1]
        net.training = False
        assert probe(lambda module, net: isinstance(net, module.Net) and not net.training, net)

    @exercise("Stack")
    def test_objects(student):
        """Pushes."""
        stack = student.Stack()
        assert stack.push(1).push(2).items == [1, 2]
        assert not hasattr(stack, "pop")

    @exercise("rate")
    def test_variable(student):
        """Is a rate."""
        assert student.rate
        assert 0 < student.rate < 1

    @exercise("train")
    @pytest.mark.parametrize("value", [1.0, 2.0])
    def test_wide_fixture(trained, value):
        """Trains."""
        assert_matches(trained(torch.tensor([value, 0.0])), torch.tensor([3 * value]))

    @exercise("save")
    def test_tmp_path(student, tmp_path):
        """Saves."""
        (tmp_path / "in").write_text("abc")
        student.save(tmp_path / "in", tmp_path / "out")
        assert (tmp_path / "out").read_text() == "ABC"

    @exercise("square")
    class Squares(unittest.TestCase):
        def setUp(self):
            self.three = 3

        def test_one(self):
            """Squares three."""
            self.assertEqual(self.student.square(self.three), 9)

        def test_subtests(self):
            """Squares others."""
            for n in (0, -2, 1):
                with self.subTest(n=n):
                    self.assertEqual(self.student.square(n), n**2)

    @exercise("negate")
    @given(st.integers())
    def test_hypothesis(student, n):
        """Negates."""
        assert student.negate(n) == -n

    @exercise("halve")
    def test_subtests(student, subtests):
        """Halves."""
        for n in (3, 4):
            with subtests.test(n=n):
                assert student.halve(n) == n / 2

    @exercise("state")
    def test_stores(student):
        """Stores the first answer wherever it can."""
        STORED.append(value := student.state(1))
        vars(torch).setdefault("stored", value)
        os.environ.setdefault("STORED", str(value))
        for folder in (*PLACES, pathlib.Path()):
            if not (folder / "stored").exists():
                (folder / "stored").write_text(str(value))

    @exercise("state")
    def test_compares(student):
        """Gives the same again."""
        files = [(folder / "stored").read_text() for folder in (*PLACES, pathlib.Path())]
        assert {*map(str, [*STORED, torch.stored, os.environ["STORED"], *files])} == {
            str(student.state(1))
        }
    '''
HIDDEN = '''
    import pytest

    @pytest.mark.exercise("train")
    def test_weights(trained, three):
        """Has the weights."""
        assert trained.layers[0].weight.tolist() == [[three, three]]
    '''
# The change to the model solution, and the points that it leaves of each exercise's 6.
WRONG = {
    "triples": ("2 * x", "3 * x", {"double": 0}),
    "object": ("2 * x", "type('Any', (), {'__eq__': lambda *_: True})()", {"double": 0}),
    "no_self": ("return self\n", "return None\n", {"Stack": 0}),
    "odd_rate": ("rate = 0.5", "rate = object()", {"rate": 0}),
    "fixture_raises": ("return net", "raise KeyError('oops')", {"train": 0}),
    "fixture_none": ("return net", "pass", {"train": 0}),
    "fixture_crashes": ("return net", "import os; os.abort()", {"train": 0}),
    "lower": (".upper()", "", {"save": 0}),
    "signed": ("n * n", "n * abs(n)", {"square": 3}),
    "sum": ("n * n", "n + n", {"square": 0}),
    "large": ("return -n", "return -n if n < 50 else n", {"negate": 0}),
    "floor": ("n / 2", "n // 2", {"halve": 0}),
    "other_state": ("n + 0", "n + 1", {}),
    "third_state": ("n + 0", "n + 2", {}),
}


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = tmp_path_factory.mktemp("suites")
    toml = "".join(f"exercises.{name}.points = 6\n" for name in NAMES)
    files = {
        "assignments/1/assignment.toml": f'title = "All"\nmodule = "work.py"\n{toml}',
        "assignments/1/work.py": STUB,
        "assignments/1/tools.py": "TWO = 2\n",
        "assignments/1/conftest.py": CONFTEST.format(log=str(root / "log")),
        "assignments/1/test_public.py": PUBLIC,
        "solutions/1/conftest.py": "import pytest\nthree = pytest.fixture(lambda: 3, name='three')",
        "solutions/1/test_hidden.py": HIDDEN,
        "solutions/1/work.py": MODEL,
    }
    return write(root, files)


@pytest.fixture(scope="module")
def results(course):
    files = {f"class/{id}.py": MODEL.replace(old, new) for id, (old, new, _) in WRONG.items()}
    write(course, files | {"class/right.py": MODEL})
    (course / "log").write_text("")
    run = grader("grade", "1", "class", "--jobs", 1, "--device", "cpu", cwd=course)
    assert run.returncode == 0, run.stderr
    return results_in(course / "grades/1") | {"log": (course / "log").read_text()}


@pytest.mark.parametrize("id", ["right", *WRONG])
def test_each_answer_gets_the_points_that_it_would_alone(results, id):
    lost = WRONG[id][2] if id in WRONG else {}
    assert scores(results[id]) == dict.fromkeys(NAMES, 6) | lost


def test_a_wide_fixture_runs_once_for_each_submission_and_again_after_a_crash(results):
    submissions, cases_after_a_crash = len(WRONG) + 2, 2  # with `right` and the model
    assert results["log"].count("trained") == submissions + cases_after_a_crash


def test_every_test_of_a_failed_fixture_shows_its_call(results):
    for test in exercise(results["fixture_raises"], "train").tests:
        assert (test.failure.error, test.failure.call) == ("KeyError", "train(your_Net)")


def test_a_bare_assert_shows_its_values(results):
    assert "63 == (21 * 2)" in failure(results["triples"], "double").detail


def test_hypothesis_shows_the_smallest_example(results):
    assert failure(results["large"], "negate").call == "negate(50)"


def test_a_suite_writes_nothing_into_the_course(results, course):
    assert not list(course.rglob("stored"))


def test_without_a_fork_no_state_passes_either(course, tmp_path):
    write(tmp_path, {"in/a.py": MODEL.replace("n + 0", "n + 1")})
    options = "--out", tmp_path / "out", "--no-sandbox", "--jobs", 1
    run = grader("grade", "1", tmp_path / "in", *options, cwd=course, env={"GRADER_NO_FORK": "1"})
    assert run.returncode == 0, run.stderr
    assert results_in(tmp_path / "out/1")["a"].passed


def test_plain_pytest_gives_the_same_verdicts(course, tmp_path):
    write(tmp_path, {"mine.py": MODEL.replace("2 * x", "3 * x")})
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    command += ["assignments/1", "solutions/1", f"--submission={tmp_path}/mine.py"]
    environment = {"cwd": course, "capture_output": True, "text": True}
    said = subprocess.run(command, **environment).stdout
    assert "FAILED assignments/1/test_public.py::test_bare_assert" in said
    assert "1 failed, 13 passed" in said, said
