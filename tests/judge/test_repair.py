"""The search for the line to blame, in real sandboxes, on a course of its own."""

from textwrap import dedent

import pytest
from msgspec.structs import replace
from support import write

from grader.course import Course
from grader.course.assignment import Feedback
from grader.engine.pool import Engine
from grader.judge.messages import Job
from grader.judge.suspects import Stamps, search_task, with_suspects
from grader.submission import Cell, Submission

COURSE = {
    "assignments/1/assignment.toml": """
        title = "Slips"
        module = "work.py"
        limits.seconds = 0.5
        exercises.centre = { points = 1, forbid = ["torch.mean"] }
        exercises.spread.points = 1
        exercises.slope.points = 1
        exercises.Scaler.points = 1
    """,
    "assignments/1/work.py": """
        def centre(x): ...
        def spread(x): ...
        def slope(f, x): ...
        class Scaler: ...
    """,
    "assignments/1/test_public.py": """
        import pytest
        import torch
        from grader import assert_matches, diagnose

        TABLES = [[[1.0, 2.0, 6.0], [0.0, 4.0, 5.0]], [[3.0, 9.0]]]

        @pytest.mark.exercise("centre")
        @pytest.mark.parametrize("x", [torch.tensor(t, dtype=torch.float64) for t in TABLES])
        def test_centre(student, x):
            diagnose("Nothing was subtracted.", lambda result: result.equal(x))
            diagnose("It starts with a one.", lambda result: result[0, 0] == 1)
            assert_matches(student.centre(x), x - x.mean(1, keepdim=True))

        @pytest.mark.exercise("spread")
        def test_spread(student):
            assert student.spread(torch.tensor(TABLES[0])).tolist() == [14, 14]

        @pytest.mark.exercise("slope")
        def test_slope(student):
            x = torch.tensor([2.0, 5.0])
            assert_matches(student.slope(torch.square, x), 2 * x)

        @pytest.fixture(scope="module")
        def scaler(student):
            return student.Scaler(3.0)

        @pytest.mark.exercise("Scaler")
        def test_scaler(scaler):
            assert [scaler.apply(2.0), scaler.apply(5.0)] == [6, 15]
    """,
    "solutions/1/test_hidden.py": """
        import pytest

        @pytest.mark.exercise("centre")
        def test_never_passes(student):
            assert student.centre(None) == "hidden"
    """,
}
CENTRE = "def centre(x):\n    return x - x.sum(1, keepdim=True) / x.shape[1]\n"


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return Course(write(tmp_path_factory.mktemp("course"), COURSE)).assignment("1")


@pytest.fixture(scope="module")
def engine():
    with Engine(device="cpu") as engine:
        yield engine


@pytest.fixture(scope="module")
def search(assignment, engine):
    def search(work, *exercises, **options):
        if isinstance(work, str):
            work = Submission.of("work.py", "import torch\n" + dedent(work))
        result = engine.judge(assignment, Job(work, exercises))
        task = search_task(assignment, work, result, **options)
        return result, engine.run(assignment, task) if task else {}

    return search


SLIPS = {
    "an argument": (
        "centre",
        """
        def centre(x):
            mean = x.sum(1) / x.shape[1]  # here
            return x - mean
        """,
        "keepdim=True",
    ),
    "a constant outside": (
        "centre",
        """
        AXIS = 0  # here
        def centre(x):
            return x - x.sum(AXIS, keepdim=True) / x.shape[AXIS]
        """,
        "AXIS = 1",
    ),
    "a decorated helper": (
        "centre",
        """
        @torch.no_grad()
        def total(x):
            return x.prod(1, keepdim=True)  # here
        def centre(x):
            return x - total(x) / x.shape[1]
        """,
        "sum in place of prod",
    ),
    "an endless loop": (
        "centre",
        """
        def centre(x):
            rows, i = [], 0
            while i < len(x):
                rows[i:] = [x[i] - x[i].sum() / len(x[i])]  # here
            return torch.stack(rows)
        """,
        "i += 1",
    ),
    "a missing call": (
        "slope",
        """
        def slope(f, x):
            x = x.clone().requires_grad_()
            f(x).sum().backward  # here
            return x.grad
        """,
        "backward()",
    ),
    "a method, behind a wide fixture": (
        "Scaler",
        """
        class Scaler:
            def __init__(self, factor):
                self.factor = -factor  # here
            def apply(self, x):
                return self.factor * x
        """,
        "self.factor = factor",
    ),
}


@pytest.mark.parametrize(("exercise", "source", "edit"), SLIPS.values(), ids=SLIPS)
def test_an_edit_marks_the_line(search, exercise, source, edit):
    suspect = search(source, exercise)[1][exercise]
    assert suspect.location.text.endswith("# here")
    assert edit in suspect.repair.edit
    assert edit not in suspect.reason


CLUES = {
    "throws it away": """
        def centre(x):
            x.sub(1)  # here
            return x * 7 + 3
        """,
    "gives None here": """
        def centre(x):
            rows = list(x).reverse()  # here
            return rows[0] * 7 + 3
        """,
    "dtype, float32, starts here": """
        def centre(x):
            out = torch.full(x.shape, 7.0)  # here
            return out * 9
        """,
    "(2, 1) and (2,) broadcast to (2, 2)": """
        def centre(x):
            gap = x[0, :, None] - x[0]  # here
            return gap * 7
        """,
}


@pytest.mark.parametrize(("said", "source"), CLUES.items(), ids=CLUES)
def test_the_run_gives_a_clue_where_no_edit_works(search, said, source):
    suspect = search(source, "centre")[1]["centre"]
    assert (suspect.location.text.endswith("# here"), suspect.repair) == (True, None)
    assert said in suspect.reason


@pytest.mark.parametrize(
    "source",
    [
        # The one edit that would help is a forbidden call.
        "def centre(x):\n    return x - x.sum(1, keepdim=True)",
        # Any of three lines could make up for the sign.
        "def centre(x):\n    x = x / -6\n    x = x * 2\n    x = x * 3\n"
        "    return x.sub(x.sum(1, keepdim=True).div(x.shape[1]))",
    ],
)
def test_nothing_is_said_without_good_evidence(search, source):
    assert search(source, "centre")[1] == {}


def test_a_notebooks_cell_is_named(search):
    cells = Cell("import torch", 1), Cell("Notes", 2, True), Cell(CENTRE.replace("x -", "x +"), 3)
    location = search(Submission("w.ipynb", {}, {"w.ipynb": cells}), "centre")[1]["centre"].location
    assert (location.file, location.cell, location.line) == ("w.ipynb", 3, 2)


def test_a_broken_exercise_is_blamed_for_one_that_calls_it(search):
    spread = "def spread(x):\n    return centre(x).square().sum(1)\n"
    result, found = search(CENTRE.replace("x -", "x +") + spread, "centre", "spread")
    assert found["spread"].location == found["centre"].location
    assert "It is in centre, which spread uses." in found["spread"].reason
    failure = result.exercises[1].failures()[0][1]
    assert failure.reason == "It uses centre, which fails its own tests. Mend that first."
    assert failure.detail.startswith("assert [122.0, 122.0] == [14, 14]")


def test_a_diagnosis_must_fit_every_failing_case(search):
    def diagnosis(body):
        result = search(f"def centre(x):\n    return {body}", "centre", names=())[0]
        return result.exercises[0].tests[0].failure.diagnosis

    assert diagnosis("x.clone()") == "Nothing was subtracted."
    assert diagnosis("x * x") == ""


def test_only_public_failures_are_searched_and_no_score_moves(assignment, search):
    assert search(CENTRE, "centre")[1] == {}
    result, found = search(CENTRE.replace("x -", "x +"), "centre")
    [exercise] = with_suspects(assignment, result, found).exercises
    assert exercise.suspect.line == 3
    assert replace(exercise, suspect=None, suspicion="") == result.exercises[0]
    silent = replace(assignment, feedback=Feedback(suspect=False))
    assert with_suspects(silent, result, found) == result


def test_a_save_stops_the_search(search, tmp_path):
    stop = Stamps.of([tmp_path / "work.py"])
    write(tmp_path, {"work.py": ""})
    assert search(CENTRE.replace("x -", "x +"), "centre", stop=stop)[1] == {}
