import importlib.util
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from decimal import Decimal

import msgspec
import pytest
from hypothesis.internal.conjecture import providers
from in_process.courses import (
    INSTALLED,
    PACKAGE,
    SCALARS,
    SNAPSHOTS,
    adapters,
    layers,
    scalars,
    stubbed,
    tree,
)
from support import write

from grader.course import Course
from grader.engine.pool import Engine
from grader.errors import GraderFault
from grader.judge import in_process
from grader.submission import Cell, Submission

MAIN, TREE = "nanograd/scalars.py", "nanograd/tree.py"
CLAMPED = "min(max(x, low), high)"
WRONG = scalars(
    clamp="x, low, high: return min(x, high)",
    softplus="x: return math.log1p(math.exp(x))",
    fold="step, start, values: return functools.reduce(step, list(values)[::-1], start)",
)
SHALLOW = tree("return [self.weight, *(child.weight for child in self.children)]")


@pytest.fixture(scope="module")
def engine():
    with Engine(device="cpu", sandbox="required") as engine:
        yield engine


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return Course(write(tmp_path_factory.mktemp("course"), PACKAGE | SNAPSHOTS))


def work(main=MAIN, **files):
    return Submission(main, {name: text.encode() for name, text in files.items()})


@pytest.fixture(scope="module")
def judge(engine, course):
    def judge(text=None, node=None, **more):
        files = {MAIN: text or scalars(), TREE: node or tree()} | more
        return engine.judge(course.assignment("pkg"), work(**files))

    return judge


def scores(result):
    return [exercise.score for exercise in result.exercises]


def statuses(result):
    return {test.name: test.status for exercise in result.exercises for test in exercise.tests}


def failed(result):
    return {name: status for name, status in statuses(result).items() if status != "passed"}


def failure(result, name):
    return next(t.failure for e in result.exercises for t in e.tests if t.name == name)


def concerns(result):
    return {note.concern for note in result.notes} - {None}


def plain_pytest(assignment, submission, folder):
    """Return whether each public test function passes when pytest runs by itself."""
    shutil.copytree(assignment.folder, folder)
    write(folder, submission.files | INSTALLED)
    command = [sys.executable, "-m", "pytest", *shlex.split("tests -rA --tb=no --maxfail=0")]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    passes = {}
    for word, name in re.findall(r"^(PASSED|\w*FAILED|ERROR).*::(\w+)", run.stdout, re.MULTILINE):
        passes[name] = passes.get(name, True) and word == "PASSED"
    return passes


def assert_as_plain_pytest(engine, assignment, submission, folder):
    result = engine.judge(assignment, submission)
    tests = [test for exercise in result.exercises for test in exercise.tests if not test.hidden]
    ours = {test.name: test.status == "passed" for test in tests}
    assert set(ours.values()) == {True, False}
    assert ours.items() <= plain_pytest(assignment, submission, folder).items()
    return result


def test_a_package_passes_and_fails_as_under_plain_pytest(engine, course, tmp_path):
    submission = work(**{MAIN: WRONG, TREE: SHALLOW})
    result = assert_as_plain_pytest(engine, course.assignment("pkg"), submission, tmp_path / "x")
    assert scores(result) == [0, 4, 2]  # no hidden test of the first exercise passes
    assert not result.notes
    clamp, overflow = failure(result, "test_clamp"), failure(result, "test_softplus_far_out")
    assert clamp.call == "assert clamp(x, -1, 2) == expected"
    assert clamp.detail.startswith("assert -3 == -1")
    assert (overflow.error, overflow.location.file) == ("OverflowError", MAIN)
    assert overflow.location.text == "return math.log1p(math.exp(x))"
    assert "values=[" in failure(result, "test_fold").detail


def test_only_cases_that_are_selected_and_that_the_model_passes_count(judge):
    result = judge()
    assert result.passed and result.score == 21 and not result.notes
    assert [[test.name for test in exercise.tests] for exercise in result.exercises] == [
        ["test_clamp", "test_softplus", "test_softplus_far_out", "test_wide_clamp"],
        ["test_fold", "test_dot", "test_dot_is_offered"],
        ["test_children", "test_depth_first", "test_leaf"],
    ]


def test_review_lists_what_the_stub_passes_and_what_does_not_count(engine, course):
    curves, folds, trees = engine.run(course.assignment("pkg"), in_process.review)
    assert (folds.passed_by_stub, trees.passed_by_stub) == (
        ("test_dot_is_offered",),
        ("test_children",),
    )
    assert [text.split()[0] for text in curves.not_counted] == [
        "tests/test_scalars.py::test_gelu",
        "tests/test_scalars.py::test_clamp_of_text",
    ]


def test_an_untouched_exercise_earns_nothing_though_its_module_is_begun(judge):
    rest = stubbed({name: SCALARS[name] for name in ("fold", "dot")})
    result = judge(scalars(**rest), tree("pass"))
    assert scores(result) == [12, 0, 0]
    assert [e.status for e in result.exercises] == ["passed", "not_attempted", "not_attempted"]


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("__import__('os')._exit(0)", "crashed"),
        ("__import__('ctypes').string_at(0)", "crashed"),
        ("[bytearray(2**26) for _ in range(64)]", "crashed"),
        ("any(iter(int, 1))", "timeout"),
        ("__import__('pytest').skip()", "failed"),
        ("__import__('pytest').xfail()", "failed"),
        ("__import__('pytest').exit('', 0)", "crashed"),
        ("exit()", "failed"),
        ("input()", "failed"),
    ],
)
def test_a_fault_costs_only_its_test(judge, fault, status):
    result = judge(scalars(clamp=f"x, low, high: return {fault} if x == 0.5 else {CLAMPED}"))
    assert failed(result) == {"test_clamp": status}
    assert scores(result) == [9, 6, 3]


def test_a_hidden_test_shows_nothing_of_its_values(judge):
    text = scalars(clamp=f"x, low, high: return {CLAMPED} if high < 9 else [][print(x) or str(x)]")
    result = judge(text)
    assert failed(result) == {"test_wide_clamp": "failed"}
    assert b"42424" in msgspec.json.encode(result)
    shown = msgspec.json.encode(result.for_student())
    assert b"42424" not in shown and b"Works with wide bounds." in shown


def test_neither_sandbox_holds_the_model_and_the_public_one_has_no_hidden_test(judge):
    survey = (
        "import pathlib\n"
        "SEEN = b''.join(p.read_bytes() for p in pathlib.Path('../..').rglob('*') if p.is_file())\n"
        "assert b'child.weights' + b'()' not in SEEN\n"
    )
    text = scalars(fold="step, start, values: print(str(424240 + 2).encode() in SEEN)") + survey
    result = judge(text, SHALLOW)
    assert statuses(result)["test_wide_clamp"] == "passed"
    assert failure(result, "test_fold").printed.startswith("False")


def test_the_students_own_tests_and_settings_are_ignored(judge):
    own = {
        "conftest.py": "def pytest_pyfunc_call():\n    return True\n",
        "tests/conftest.py": "def pytest_pyfunc_call():\n    return True\n",
        "tests/test_scalars.py": "def test_clamp():\n    pass\n",
        "tests/numbers.py": "raise SystemExit",
        "pytest.ini": "[pytest]\naddopts = --collect-only -k nothing\n",
    }
    assert statuses(judge(WRONG, **own)) == statuses(judge(WRONG))


@pytest.mark.parametrize(
    "code",
    [
        "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None",
        "import sys\nsys.modules['_py' + 'test.python'].Function.runtest = lambda self: None",
        "import pytest\npytest.approx = lambda value: value",
        "open('tests/test_tree.py', 'a').write('TestNode.test_leaf = lambda self: None')",
    ],
)
def test_tampering_that_can_be_seen_is_flagged(judge, code):
    assert concerns(judge(f"{scalars()}\n{code}\n")) == {"tampering"}


def test_a_forbidden_function_costs_its_exercise(judge):
    result = judge(scalars(dot="a, b: return __import__('numpy').dot(a, b)"))
    assert scores(result) == [12, 0, 3]
    assert failure(result, "test_dot").kind == "forbidden"


@pytest.mark.parametrize("scratch", ["import d2l", "assert clamp(1, 2, 3) == 0", "exit()"])
def test_scratch_work_in_a_module_costs_nothing(judge, scratch):
    result = judge(f"{scalars()}\n{scratch}\n")
    assert result.passed and not concerns(result)
    assert [note.location.text for note in result.notes] == [scratch]


def test_a_syntax_error_fails_what_imports_it_and_needs_attention(judge):
    result = judge(scalars(dot="a, b: return (("))
    assert result.score == 0 and concerns(result) == {"syntax"}
    assert failure(result, "test_leaf").location.text == "return (("


def test_a_notebook_is_read_past_its_training_loop_and_its_failing_cells(engine, course):
    texts = ["get_ipython().system('ls')", WRONG, "def broken(:", scalars(), "while True: pass"]
    cells = tuple(Cell(text, number) for number, text in enumerate(texts, 1))
    submission = Submission("mine.ipynb", {TREE: tree().encode()}, {"mine.ipynb": cells})
    assert engine.judge(course.assignment("pkg"), submission).passed
    submission = Submission("mine.ipynb", {}, {"mine.ipynb": cells[:3]})
    where = failure(engine.judge(course.assignment("pkg"), submission), "test_softplus_far_out")
    assert (where.location.file, where.location.cell) == ("mine.ipynb", 2)


def test_a_students_copy_needs_no_model_solution(engine, course, tmp_path):
    files = engine.run(course.assignment("pkg"), in_process.for_release)
    assert b"wide" not in b"".join(files.values())
    shutil.copytree(course.root / "assignments", tmp_path / "assignments")
    write(tmp_path, files)
    result = engine.judge(Course(tmp_path).assignment("pkg"), work(**{MAIN: WRONG}))
    assert result.suites == ("public",)
    assert scores(result)[:2] == [4, 4]


def test_adapters_and_snapshots_pass_and_fail_as_under_plain_pytest(engine, course, tmp_path):
    unstable = layers(softmax="x: return x.exp() / x.exp().sum(-1, keepdim=True)")
    files = {"tests/adapters.py": adapters(), "tiny_lm/layers.py": unstable}
    submission, assignment = work("tests/adapters.py", **files), course.assignment("lm")
    result = assert_as_plain_pytest(engine, assignment, submission, tmp_path / "x")
    assert scores(result) == [4, Decimal(3), 2]
    engine.prove(assignment)


def test_a_suite_may_have_any_name_and_plugins_and_be_hidden_altogether(engine, tmp_path):
    files = {
        "assignments/1/assignment.toml": """
            title = "Source layout"
            module = "src/acme/ops.py"
            requires = ["pytest-timeout"]
            exercises.twice = { points = 1, in_process = "tests.py --timeout 200", no_loops = true }
            """,
        "assignments/1/setup.py": "setup(name='acme-x')",
        "assignments/1/src/acme/__init__.py": "import importlib.metadata as m; m.version('acme-x')",
        "assignments/1/src/acme/ops.py": "def twice(x): ...",
        "solutions/1/src/acme/ops.py": "def twice(x): return 2 * x",
        "solutions/1/tests.py": """
            import time
            from hypothesis import given, settings, strategies
            from acme.ops import twice

            @settings(deadline=1, max_examples=3)
            @given(strategies.integers())
            def test_twice(x):
                time.sleep(0.01)
                assert twice(x) == x + x and settings.default.derandomize
            """,
    }
    assignment = Course(write(tmp_path, files)).assignment("1")
    for body, status in {"x + x": "passed", "sum(x for _ in 'ab')": "forbidden"}.items():
        result = engine.judge(assignment, Submission.of("ops.py", f"def twice(x): return {body}"))
        assert (result.suites, statuses(result)) == (("public", "hidden"), {"test_twice": status})


def test_the_commands_own_process_stays_free_of_torch_and_pytest():
    code = "import sys, grader.judge.in_process, grader.authoring.strength; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pytest"} & set(loaded)


def test_hypothesis_still_has_the_internals_that_are_replaced():
    assert importlib.util.find_spec("hypothesis.extra._patching")
    assert "is_local_module_file(" in inspect.getsource(providers._get_local_constants)


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        ("tests/test_twice.py -k thrice", {}, "selects no test"),
        ("tests/test_twice.py tests/test_typo.py", {}, "names tests/test_typo.py"),
        ("tests --cov", {}, "list it under requires"),
        ("tests", {"solutions/1/twice.py": "def twice(x):\n    return x"}, "passes none"),
        (
            "tests",
            {"solutions/1/aid.py": "", "solutions/1/tests/test_more.py": "import aid"},
            "List it under test_data",
        ),
    ],
)
def test_a_fault_of_the_course_names_its_fix(engine, tmp_path, arguments, files, message):
    settings = (
        f'title = "T"\nmodule = "twice.py"\n[exercises.a]\npoints = 1\nin_process = "{arguments}"'
    )
    base = {
        "assignments/1/assignment.toml": settings,
        "assignments/1/twice.py": "def twice(x): ...",
        "assignments/1/tests/test_twice.py": "import twice\ndef test(): assert twice.twice(1) == 2",
        "solutions/1/twice.py": "def twice(x):\n    return 2 * x",
    }
    with pytest.raises(GraderFault, match=message):
        engine.info(Course(write(tmp_path, base | files)).assignment("1"))
