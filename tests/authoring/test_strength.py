import pytest
from support import write

from grader.authoring import strength
from grader.course import Course
from grader.engine.pool import Engine

MODEL = """
    import torch

    def magnitude(x):
        return x.abs().sum()

    def flat(x):
        return x.reshape(-1)

    def double(x):
        return 2 * x

    class Scale:
        def __init__(self, factor):
            self.factor = abs(factor)

        def apply(self, x):
            return x * self.factor

    def size(x):
        return abs(x) + 1
    """
FILES = {
    "assignments/1/assignment.toml": """
        title = "Kind inputs"
        module = "kind.py"
        exercises.magnitude.points = 1
        exercises.flat.points = 1
        exercises.double.points = 1
        exercises.Scale.points = 1
        exercises.sizes = { points = 1, in_process = "tests" }
        """,
    "assignments/1/kind.py": "",
    "assignments/1/tests/test_size.py": "import kind\ndef test_size(): assert kind.size(2) == 3",
    "assignments/1/test_public.py": """
        import pytest
        import torch
        from grader import assert_matches

        X = torch.tensor([[1.0, 2.0], [3.0, 5.0]])

        @pytest.mark.exercise("magnitude")
        def test_magnitude(student):
            assert_matches(student.magnitude(X), X.sum())

        @pytest.mark.exercise("flat")
        def test_flat(student):
            assert_matches(student.flat(X), X.flatten())

        @pytest.mark.exercise("double")
        def test_double(compare):
            compare("double", lambda x: x + x, X)

        @pytest.mark.exercise("Scale")
        def test_scale(student):
            assert_matches(student.Scale(3.0).apply(X), 3 * X)
        """,
    "solutions/1/kind.py": MODEL,
}


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    assignment = Course(write(tmp_path_factory.mktemp("course"), FILES)).assignment("1")
    with Engine(device="cpu") as engine:
        yield lambda seconds: strength.measure(engine, assignment, seconds)


@pytest.fixture(scope="module")
def found(measure):
    return measure(600)


def witness(found, new):
    return next(gap.witness for gap in found.gaps if gap.mutant.new.strip() == new)


def test_an_edit_that_kind_inputs_miss_comes_with_an_input_that_shows_it(found):
    shown = witness(found, "return x.sum()")
    assert shown.calls.startswith("magnitude(") and "-" in shown.calls
    assert shown.model != shown.mutant


def test_calls_on_handles_are_made_again_with_other_arguments(found):
    assert witness(found, "self.factor = factor").calls.startswith("Scale(-")


def test_an_in_process_exercise_gets_guessed_inputs(found):
    assert witness(found, "return x + 1").calls.startswith("size(")


def test_a_strong_test_leaves_no_gap(found):
    assert found.caught > 10 and not found.untried
    assert "double" not in {gap.mutant.name for gap in found.gaps}


def test_the_lines_give_the_place_the_edit_and_both_results(found):
    text = "\n".join(strength.describe(found))
    assert "kind.py:5, in magnitude\n    - return x.abs().sum()\n    + return x.sum()\n" in text
    assert "model:  tensor(" in text and "edited: tensor(" in text


def test_what_does_not_fit_in_the_time_is_counted(measure, found):
    hurried = measure(0)
    assert hurried.untried == found.caught + len(found.gaps) + len(found.unexplained)
    assert "no time" in strength.describe(hurried)[1]
