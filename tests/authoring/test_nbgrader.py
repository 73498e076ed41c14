"""`grader new --from`, on made-up nbgrader notebooks."""

import ast
import csv
import sys

import pytest
from nbgrader_sample import BESIDE, CELLS, answer, cell, checks, filled_in, notebook, prose
from publishing import contents, run
from support import grader, write

from grader.authoring.nbgrader.convert import convert
from grader.course import Course
from grader.errors import Refused

DOUBLE = answer(
    "a", "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"
)
WORKS = checks("works", 1, "assert double(2) == 4")


def converted(root, cells, beside=()):
    text = cells if isinstance(cells, str) else notebook(cells)
    write(root / "source", {"ps1.ipynb": text.encode(), **dict(beside)})
    return convert(Course(root / "course"), "ps1", root / "source/ps1.ipynb")


def test_points_questions_and_files_are_carried_over_and_nothing_secret_is_public(tmp_path):
    made = converted(tmp_path, CELLS, BESIDE)
    assignment = made.assignment
    assert {name: float(e.points) for name, e in assignment.exercises.items()} == {
        **{"centre": 2, "centre_2": 0.5, "Scale": 3, "scale_uses_centre": 1, "total": 1.5}
    }
    assert {name: q.points for name, q in assignment.questions.items()} == {"why": 2, "plot": 4}
    assert assignment.questions["plot"].rubric[0].text == "Axes are labelled."
    assert (assignment.title, assignment.data, assignment.requires) == (
        "Centring",
        ("gains.txt",),
        (),
    )
    assert made.notes == ("Cell 2: its magics and shell commands were left out.",)
    public = contents(assignment.folder)
    assert ("figure.svg" in public, "unrelated.txt" in public) == (True, False)
    for secret in ("x.mean(0)", "gains.clone", "gains.sum", "8675309", "valleys", "BEGIN"):
        assert secret not in str(public)


@pytest.mark.parametrize(
    ("source", "stub"),
    [
        (
            "def secret(): pass\ndef f(x, y=1):\n    'Secret.'\n    return secret()",
            "def f(x, y=1):",
        ),
        ("class f(dict):\n    def get(self):\n        return 'secret'", "    def get(self):"),
        ("# Set f.\n### BEGIN SOLUTION\nsecret = 1\nf = secret\n### END SOLUTION", "f = None"),
        ("f = [\n    1,\n    ### BEGIN SOLUTION\n    'secret',\n    ### END SOLUTION\n]", "    1,"),
        ("f = []\nfor n in 'ab':\n\t# begin solution\n\tf += 'secret'\n\t# end solution", "\tpass"),
        ("def f():\n  ### BEGIN SOLUTION\n  if 'secret':\n  ### END SOLUTION\n    f()", "def f():"),
        ("%%time\n### BEGIN SOLUTION\nsecret = 1; f = secret\n### END SOLUTION", "f = None"),
    ],
)
def test_a_stub_is_python_and_holds_none_of_the_solution(tmp_path, source, stub):
    assignment = converted(tmp_path, [answer("a", source), checks("b", 1, "assert f")]).assignment
    text = assignment.stub.read_text()
    ast.parse(text)
    assert (stub in text, "secret" in text.lower()) == (True, False), text
    model = {}
    exec(assignment.solution.read_text(), model)
    assert model["f"]


@pytest.mark.parametrize(
    ("cells", "says", "by_hand"),
    [
        ([checks("t", 2, "### AUTOTEST double(1)")], "AUTOTEST lines are not expanded", 2),
        ([checks("t", 2, "score = double(1)\nscore")], "partial credit", 2),
        ([checks("t", 2, "assert (")], "a syntax error in line 1", 2),
        (
            [answer("v", "v = 1"), checks("t", 2, "assert v"), cell("v = 0")],
            "cell 5 binds again",
            2,
        ),
        ([checks("t", 1 / 3, "assert double(0) == 0")], "rounded to 0.33", 0),
        (
            [checks("t", 2, "import absent_package\nassert double")],
            "absent_package is not installed",
            0,
        ),
        ([checks("t", 2, "### ANFANG GEHEIME TESTS\nassert double")], "all of it is public", 0),
        ([cell("%%bash\nls")], "not Python (%%bash)", 0),
    ],
)
def test_what_is_not_carried_over_is_listed_and_keeps_its_points(tmp_path, cells, says, by_hand):
    made = converted(tmp_path, [DOUBLE, WORKS, *cells])
    assert says in " ".join(made.notes)
    assert sum(question.points for question in made.assignment.questions.values()) == by_hand


def test_a_test_draws_the_random_numbers_that_it_drew_in_the_notebook(tmp_path):
    given = cell("import random\nrandom.seed(1)\nunused = random.random()\nx = random.random()")
    cells = [given, DOUBLE, checks("t", 1, "assert round(double(x), 4) == 1.6949")]
    assignment = converted(tmp_path, cells).assignment
    test = (assignment.folder / "tests/test_double.py").read_text()
    done = run(sys.executable, "-c", f"{test}test_double()", cwd=assignment.staff_folder)
    assert done.returncode == 0, done.stderr


def test_a_file_that_only_hidden_tests_use_stays_with_the_staff(tmp_path):
    hidden = "### BEGIN HIDDEN TESTS\nimport reference, yaml\nopen('keys/1')\n### END HIDDEN TESTS"
    beside = {"reference.py": "", "keys/1": ""}
    assignment = converted(tmp_path, [DOUBLE, checks("t", 1, hidden)], beside).assignment
    assert (assignment.test_data, assignment.requires) == (("keys", "reference.py"), ("PyYAML",))
    assert beside.keys() <= contents(assignment.staff_folder).keys()
    assert not beside.keys() & contents(assignment.folder).keys()


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        ("{", "cannot be read as a notebook"),
        ([DOUBLE, checks("t", "many", "pass")], "points"),
        ([DOUBLE, checks("t", -1, "pass")], "cell 2: its points must be"),
        ([prose("Hello"), cell("1")], "has no nbgrader test cell"),
        (
            [DOUBLE, checks("t", 1, "### BEGIN HIDDEN TESTS")],
            "cell 2: BEGIN HIDDEN TESTS has no END",
        ),
        ([answer("a", "### END SOLUTION"), WORKS], "cell 1: 'END SOLUTION' is out of place"),
        ([answer("a", "# YOUR CODE HERE\nraise NotImplementedError()"), WORKS], "a released copy"),
        ([DOUBLE, checks("t", 1, "@assert true")], "No test cell"),
        (
            [DOUBLE, checks("t", 1, "if 1:\n # BEGIN HIDDEN TESTS\n f()\n # END HIDDEN TESTS")],
            "cell 2: without its hidden tests",
        ),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(tmp_path, cells, says):
    with pytest.raises(Refused, match=says):
        converted(tmp_path, cells)
    assert not (tmp_path / "course").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="grade needs confinement")
def test_it_passes_verify_and_gives_nbgraders_points_to_filled_in_notebooks(tmp_path):
    course, copy = write(tmp_path / "course", {"assignments/.keep": ""}), tmp_path / "copy"
    write(tmp_path, BESIDE | {"ps1.ipynb": notebook(CELLS).encode()})
    made = grader("new", "ps1", "--from", "../ps1.ipynb", cwd=course)
    assert "5 exercises and 2 questions, worth 14 points" in made.stdout
    released = grader("release", copy, cwd=course)
    assert released.stdout.startswith("ok     ps1"), released.stdout + released.stderr
    assert "does not count" not in released.stdout

    unanswered = "raise NotImplementedError()"
    changes = {
        "right": {},
        "public_only": {"x - x.mean(0)": "torch.tensor([[-1.0, -2], [1, 2]])"},
        "own_centring": {"centre(x) * self": "(x - x.mean(0)) * self"},
        "half_done": {
            "total = gains.sum().item()": unanswered,
            "return centre(x) * self.gain": unanswered,
        },
    }
    write(
        tmp_path,
        {
            f"submitted/{id}/ps1/ps1.ipynb": filled_in(CELLS, c).encode()
            for id, c in changes.items()
        },
    )
    graded = grader("grade", "ps1", "../submitted", cwd=course)
    assert graded.returncode == 0, graded.stderr
    rows = csv.DictReader((course / "grades/ps1/grades.csv").read_text("utf-8-sig").splitlines())
    names = Course(course).assignment("ps1").exercises
    assert {row["student"]: [float(row[name]) for name in names] for row in rows} == {
        "right": [2, 0.5, 3, 1, 1.5],
        "public_only": [0, 0, 3, 1, 1.5],
        "own_centring": [2, 0.5, 3, 0, 1.5],
        "half_done": [2, 0.5, 0, 0, 0],
    }
    checked = grader("check", "ps1", "--file", "../submitted/right/ps1/ps1.ipynb", cwd=copy)
    assert (checked.returncode, "8/8" in checked.stdout) == (0, True), checked.stdout


def test_a_notebook_whose_answers_are_all_variables_passes_verify(tmp_path):
    converted(tmp_path, [answer("a", "total = 2 + 3"), checks("t", 1, "assert total == 5")])
    run = grader("verify", cwd=tmp_path / "course")
    assert run.stdout.startswith("ok     ps1"), run.stdout + run.stderr


def test_verify_names_a_hidden_test_file_that_nothing_runs(tmp_path):
    hidden = checks("t", 1, "# BEGIN HIDDEN TESTS\nassert double(3) == 6\n# END HIDDEN TESTS")
    converted(tmp_path, [DOUBLE, WORKS, hidden])
    course = write(tmp_path / "course", {"solutions/ps1/tests/test_more.py": "def test_a(): pass"})
    notes = grader("verify", cwd=course).stdout.splitlines()[1:]
    assert notes == ["  note: no exercise counts a test of solutions/ps1/tests/test_more.py."]
