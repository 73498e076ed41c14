"""`grader check`, with the real engine."""

import json
import re
import sys
from xml.etree import ElementTree

import nbformat
import pexpect
import pytest
from nbformat.v4 import new_code_cell, new_notebook
from support import grader, write
from terminal import on_terminal

MIXED = """\
def double(x):
    return x + x


def negate(x):
    print("got", x.tolist())
    print("::error::forged")
    return x


def square(x):
    return x * x if len(x) == 2 else print(x) or x[9]
"""
RIGHT = "double = lambda x: 2 * x\nnegate = lambda x: -x\nsquare = lambda x: x * x\n"


@pytest.fixture(scope="module")
def staff(make_course):
    """A run with hidden tests, on GitHub, that writes every report."""
    course = make_course({"my work.py": MIXED}, hidden=True)
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(course / "out/summary.md")}
    (course / "out").mkdir()
    arguments = "--all", "--file", "my work.py", "--json", "out/new/1.json", "--junit", "out/1.xml"
    return course, grader("check", "1", *arguments, cwd=course, env=env | {"COLUMNS": "80"})


@pytest.fixture(scope="module")
def student(make_course):
    """A run in a student's copy, by make, on a console that has only ASCII."""
    course = make_course({"assignments/1/signs.py": MIXED.replace("got", "reçu")})
    env = {"PYTHONIOENCODING": "ascii", "MAKELEVEL": "1", "ASSIGN": "1"}
    return course, grader("check", "1", cwd=course / "assignments", env=env)


def test_a_failure_is_explained(staff):
    _, run = staff
    assert run.returncode == 1
    for part in (
        "✓ double  10/10\n",
        "negate(tensor([1., 3.]))",
        "[1*, 3*]",
        "the wrong sign",
        "my work.py:5",
        "| got [1.0, 3.0]",
        "grader check 1 --exercise negate --file 'my work.py'\n",
        "Squares other values. (hidden test)",
        "passes no hidden test",
        "Score: 10/17.5  (1 of 3 passed)",
        "Ran the public and hidden tests on the CPU",
    ):
        assert part in run.stdout


def test_no_output_holds_a_hidden_value(staff):
    course, run = staff
    reports = [path.read_text("utf-8") for path in (course / "out").rglob("*.*")]
    assert len(reports) == 3
    for text in (re.sub(r"::[0-9a-f]{64}", "", run.stdout), run.stderr, *reports):
        assert "7319" not in text
        assert "IndexError" not in text


def test_json_and_junit(staff):
    course, _ = staff
    report = json.loads((course / "out/new/1.json").read_bytes())
    assert [report[key] for key in ("format", "assignment", "score", "max_score", "suites")] == [
        *(1, "1", 10, 17.5, ["public", "hidden"])
    ]
    assert [(e["name"], e["score"], e["status"]) for e in report["exercises"]] == [
        *(("double", 10, "passed"), ("negate", 0, "failed"), ("square", 0, "failed"))
    ]
    assert len(ElementTree.parse(course / "out/1.xml").findall(".//failure")) == 3


def test_github_gets_annotations_and_obeys_no_printed_text(staff):
    quiet, token, rest = re.fullmatch(
        r"(::stop-commands::(\w+)\n.*)\n::\2::\n(.*)", staff[1].stdout, re.DOTALL
    ).groups()
    assert "::error::forged" in quiet
    assert token not in rest
    assert rest.startswith("::error title=1 negate")


def test_a_students_copy_is_provisional(student):
    import torch

    _, run = student
    assert (run.returncode, run.stderr) == (1, "")
    assert "Provisional score: 12.5/17.5" in run.stdout
    assert "Hidden tests remain" in run.stdout
    assert ("there is no GPU" in run.stdout) != torch.cuda.is_available()
    assert "Again: make check ASSIGN=1 EXERCISE=negate\n" in run.stdout
    assert re.findall(r"^([+x]) (\w+)", run.stdout, re.MULTILINE) == [
        *(("+", "double"), ("x", "negate"), ("+", "square"), ("x", "negate"))
    ]


def test_list_and_hint_follow_the_latest_check(student, staff):
    course, _ = student
    assert "Signs  2 of 3 passed, 12.5/17.5\n" in grader("list", cwd=course).stdout
    assert grader("hint", "1", cwd=course).stdout.startswith("negate: hint 1 of 1")
    (course / "assignments/1/signs.py").write_text(RIGHT)
    assert "12.5/17.5, edited since" in grader("list", cwd=course).stdout
    assert "not begun" in grader("list", cwd=staff[0]).stdout  # that check was of another file


def test_a_narrowed_check_of_an_untidy_notebook_prints_only_json(make_course, tmp_path):
    cells = (
        f"!touch {tmp_path}/ran",
        "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()",
        MIXED,
        "def negate(x)：\n    return -x",
    )
    notebook = nbformat.writes(new_notebook(cells=[*map(new_code_cell, cells)]))
    course = make_course({"Übung/符号.ipynb": notebook}, hidden=True)
    narrow = "--exercise", "square", "--exercise", "double", "--public", "--device", "cpu"
    file = course / "Übung/符号.ipynb"
    run = grader("check", "1", *narrow, "--json", "-", "--course", course, "--file", file)
    report = json.loads(run.stdout)
    assert run.returncode == 0
    assert not (tmp_path / "ran").exists()
    assert (report["score"], report["max_score"], report["provisional"]) == (12.5, 12.5, True)
    assert (report["suites"], report["devices"]) == (["public"], ["cpu"])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "Name an assignment. Choose from: 1."),
        (("1", "--exercise", "doubel"), "Did you mean double?"),
        (("assignments/1/", "doubel"), "Did you mean double?"),
        (("assignments/1/test_public.py",), "add --file assignments/1/test_public.py"),
        (("1", "--file", "none.py"), "There is no file none.py"),
        (("1", "--file", "none.py", "--watch"), "There is no file none.py"),
        (("1", "--json", "assignments/1/signs.py"), "would overwrite"),
        (("1", "--device", "cuda"), "needs a GPU"),
    ],
)
def test_wrong_use_exits_with_2(make_course, arguments, said):
    run = grader("check", *arguments, cwd=make_course(), env={"CUDA_VISIBLE_DEVICES": ""})
    assert run.returncode == 2
    assert said in run.stderr


def test_a_broken_suite_exits_with_3(make_course):
    run = grader("check", "1", cwd=make_course({"assignments/1/test_public.py": "1 / 0"}))
    assert run.returncode == 3
    assert "test_public.py:1: ZeroDivisionError" in run.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
def test_debug_stops_at_a_breakpoint(make_course):
    answer = "def double(x):\n    y = 2 * x\n    breakpoint()\n    return y\n"
    course = make_course({"assignments/1/signs.py": answer})
    with on_terminal("check", "1", "--debug", "--exercise", "double", cwd=course) as (run, process):
        run.expect_exact("(Pdb)")
        run.sendline("p y")
        run.expect_exact("tensor([2., 6.])")
        run.sendline("l")
        run.expect_exact("y = 2 * x")
        run.sendline("c")
        run.expect_exact("10/10")
        run.expect(pexpect.EOF)
    assert process.returncode == 0


@pytest.fixture(scope="module")
def slipped(make_course):
    """A released copy with two slips, an edited helper and an unanswered question."""
    answers = (
        "from tools import ONE\ndef double(x):\n    return x - x\nnegate = lambda x: x * ONE\n"
    )
    files = {".grader/stubs/1/tools.py": "ONE = 2\n", "assignments/1/tools.py": "ONE = 1\n"}
    course = make_course(files)
    stub = course / "assignments/1/signs.py"
    write(course, {".grader/stubs/1/signs.py": stub.read_text(), stub: answers})
    with (course / "assignments/1/assignment.toml").open("a") as settings:
        settings.write('questions.why = { points = 2, prompt = "Why?" }')
    return course, grader("check", "--json", course / "out.json", cwd=stub.parent)


def test_one_failure_is_shown_and_then_its_line(slipped):
    shown = slipped[1].stdout
    assert shown.count("expected") == 2  # over the picture, and in the sentence below it
    assert re.search(r"(?s)score: 0/17.5.*likely mistake:\n +signs.py:3  return x - x\n", shown)
    assert re.search(r"Hint: .*grader hint 1 double\nEverything in full: .* check 1 --all\n", shown)
    assert "x + x" not in shown
    assert re.search(r"why +\?/2  not answered", shown)
    assert re.search(r"Warning: .*tools.py", shown)


def test_json_has_the_suspect_and_not_the_repair(slipped):
    text = (slipped[0] / "out.json").read_text()
    double, _, square = json.loads(text)["exercises"]
    assert double["suspect"] == {"file": "signs.py", "line": 3, "text": "return x - x"}
    assert square["suspect"] is None
    assert json.loads(text)["questions"] == [{"name": "why", "max_score": 2, "answered": False}]
    assert "x + x" not in text


def test_the_repair_is_the_last_hint_unless_the_course_says_no(slipped):
    course, _ = slipped
    hints = [grader("hint", "1", "double", cwd=course).stdout for _ in range(3)]
    assert ["return x + x" in hint for hint in hints] == [False, False, True]
    with (course / "assignments/1/assignment.toml").open("a") as settings:
        settings.write("\nfeedback.repair = false")
    assert "hint 2 of 2" in grader("hint", "1", "double", cwd=course).stdout


def test_one_exercise_shows_what_it_printed_when_it_passes(make_course):
    answer = "def double(x):\n    print('given', x.tolist())\n    return 2 * x\n"
    run = grader("check", "1", "double", cwd=make_course({"assignments/1/signs.py": answer}))
    assert run.returncode == 0
    assert "✓ double  10/10\n\n    It printed:\n      | given [1.0, 3.0]\n" in run.stdout
