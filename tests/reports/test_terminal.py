"""The terminal report and the JSON, from Results of every kind."""

import io
import json
import re
import sys
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support import copy_course

from grader.course import Course
from grader.reports.json_report import as_json
from grader.reports.terminal import Report
from grader.reports.terminal import render as rendered
from grader.result import (
    Comparison,
    ExerciseResult,
    Failure,
    Grid,
    Location,
    Note,
    Result,
    TestResult,
)
from grader.student.commands import Calls

EXPECTED = Grid("float32, shape (2, 2)", (("4", "3"), ("2", "6")), 2)
SUMMED = Failure(
    "The result has wrong values.",
    "2 of 4 elements differ.",
    "Row 1 is the sum of rows 0 and 1.",
    "def f(x):\n    return x\n\njacobian(f, tensor([2., 3.]))",
    Comparison("", EXPECTED, Grid(EXPECTED.caption, (("4", "3"), ("6", "9")), 2), ((1, 0), (1, 1))),
    Location("gradients.py", 41, text="def jacobian(f, x):"),
)


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    return Course(copy_course(tmp_path_factory.mktemp("course"), "2.3")).assignment("2.3")


@pytest.fixture(scope="module")
def render(assignment):
    def render(result, encoding="utf-8", **env):
        out = io.TextIOWrapper(io.BytesIO(), encoding=encoding, newline="")
        with pytest.MonkeyPatch.context() as patch:
            for name in ("NO_COLOR", "FORCE_COLOR"):
                patch.delenv(name, raising=False)
            for name, value in ({"COLUMNS": "80", "TERM": "xterm"} | env).items():
                patch.setenv(name, value)
            patch.setattr(sys, "stdout", out)
            print(rendered(result, assignment), end="", flush=True)
        return out.buffer.getvalue().decode(encoding)

    return render


def case(failure=None, status=None, hidden=False, on="cpu", label="Each row is a gradient."):
    status = status or ("failed" if failure else "passed")
    return TestResult("test", label, hidden, status, (on,) * (status != "passed"), failure)


def result(*tests, score=0, status="failed", suites=("public", "hidden"), notes=()):
    exercise = ExerciseResult("jacobian", Decimal(score), Decimal(25), status, tests)
    devices = ("cpu", "cuda") if any("cuda" in test.failed_on for test in tests) else ("cpu",)
    return Result("2.3", suites, devices, (exercise,), notes)


def words(text):
    return " ".join(text.split())


def test_one_mistake_gives_one_message(render):
    shape = Failure("The result has the wrong shape.")
    tests = case(shape, label="Tall ones."), case(SUMMED), case(SUMMED, label="Wide ones.")
    assert render(result(*tests)) == (
        "✗ jacobian  0/25\n"
        "    Each row is a gradient.                                      gradients.py:41\n"
        "\n"
        "    def f(x):\n"
        "        return x\n"
        "\n"
        "    jacobian(f, tensor([2., 3.]))\n"
        "      expected                  yours (* differs)\n"
        "      float32, shape (2, 2)     float32, shape (2, 2)\n"
        "      [[4, 3],                  [[4 , 3 ],\n"
        "       [2, 6]]                   [6*, 9*]]\n"
        "\n"
        "    2 of 4 elements differ.\n"
        "\n"
        "    Row 1 is the sum of rows 0 and 1.\n"
        "\n"
        "    Also failing:\n"
        "    - Tall ones.\n"
        "    - Wide ones.\n"
        "\n"
        "Score: 0/25  (1 of 8 checked)\n"
        "Ran the public and hidden tests on the CPU.\n"
    )


def test_a_crash_or_a_hidden_failure_is_told_beside_a_recognised_mistake(render):
    crash = case(Failure("It crashed the process."), "crashed")
    found = result(case(SUMMED), crash, case(Failure("Secret."), hidden=True), status="crashed")
    assert "It crashed the process." in render(found)
    assert "Secret." in render(found)
    assert "Secret." not in render(found.for_student())


def test_one_error_on_one_line_is_told_once(render):
    def raised(line, diagnosis):
        where = Location("gradients.py", line, text="return h.grad * 2")
        error = {"kind": "raised", "error": "TypeError", "location": where}
        return case(Failure("It raised TypeError.", "TypeError: None", diagnosis, **error))

    shown = render(result(raised(7, "First."), raised(7, "Second."), raised(9, "Third.")))
    assert re.findall(r"First|Second|Third", shown) == ["First", "Third"]


def test_a_warning_is_cut_to_its_first_sentence(render):
    printed = "Mine. All of it.\ng.py:3: UserWarning: Its .grad is None. See elsewhere.\n"
    shown = render(result(case(Failure("Wrong.", printed=printed))))
    assert "| Mine. All of it.\n      | g.py:3: UserWarning: Its .grad is None.\n" in shown


def test_a_syntax_error_quotes_even_a_def_line(render):
    where = Location("gradients.py", 7, text="def jacobian(f, x)")
    broken = Failure("The code has a syntax error.", location=where, kind="syntax")
    assert "gradients.py:7  def jacobian(f, x)\n" in render(result(case(broken)))


def test_an_untouched_stub_takes_one_line(render):
    stub = case(Failure("It is missing, or still the stub."), "not_attempted")
    lines = render(result(stub, stub, status="not_attempted")).split("\n")
    assert lines[:2] == ["· jacobian  0/25  not attempted", ""]


@pytest.mark.parametrize(
    ("found", "said"),
    [
        (result(case(), case(SUMMED, hidden=True)), "passes no hidden test earns nothing"),
        (
            result(case(), case(hidden=True), case(SUMMED, hidden=True, label="Far."), score=9),
            "Far. (hidden test) It passes every public test. Only hidden tests fail",
        ),
        (result(case(Failure("Wrong.", special="It is strided."))), "It is strided."),
        (
            result(case(), case(SUMMED, "forbidden", hidden=True), status="forbidden"),
            "(hidden test, forbidden call) A forbidden call costs all the points",
        ),
        (result(case(SUMMED, on="cuda"), score=25), "It fails only on CUDA. That costs no points"),
        (result(case(SUMMED, on="cuda"), score=25), "on the CPU and the GPU (CUDA)"),
        (result(case(), score=25, status="passed", suites=("public",)), "Provisional score: 25/25"),
        (result(case(), notes=(Note("It would fail.", warning=True),)), "Warning: It would fail."),
    ],
)
def test_a_surprising_score_is_explained(render, found, said):
    assert said in words(render(found.for_student()))


def test_a_brief_report_explains_one_failure_in_about_40_lines(assignment):
    long = replace(SUMMED, call="f(\n" + "    1,\n" * 40 + ")", printed="x\n" * 40)
    waiting = replace(long, helper="vjp")
    exercises = tuple(
        ExerciseResult(name, Decimal(0), Decimal(10), "failed", (case(failure), case(failure)))
        for name, failure in zip(assignment.exercises, [waiting, *[long] * 7])
    )
    found = Result("2.3", ("public",), ("cpu",), exercises)
    report = Report(assignment, Calls("2.3"), brief=True)
    shown = report.verdict(found) + report.advice(found)
    assert len(shown.split("\n")) <= 48
    assert re.findall(r"Again: (.*)", shown) == ['grader.check("2.3", "vjp")']
    assert len(re.findall(r"\n✗ \w+ +0/10  Row 1 is the sum", "\n" + shown)) == 8
    assert 'Hint: grader.hint("2.3", "vjp")\nEverything in full: grader.check(' in shown


def test_an_ordinary_zero_needs_no_excuse(render):
    assert "earns nothing" not in render(result(case(SUMMED), case(SUMMED, hidden=True)))


def test_colour_is_optional(render):
    found = result(case(SUMMED))
    coloured = render(found, FORCE_COLOR="1")
    assert re.search(r"\x1b\[[\d;]*31m6\*", coloured)
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == render(found)
    assert not re.search(r"\x1b\[[\d;]*3\dm", render(found, FORCE_COLOR="1", NO_COLOR="1"))


def test_a_console_without_unicode(render):
    assert render(result(case(SUMMED)), "cp437").startswith("x jacobian  0/25\n")


def test_long_output_keeps_its_two_ends(render):
    shown = render(result(case(Failure("Wrong.", printed="\n".join(map(str, range(500)))))))
    assert "| 5\n      | ... 488 more lines ...\n      | 494\n" in shown


def test_markup_stays_text(render):
    assert r"[red]:smile:\x1b[2J" in render(result(case(Failure("[red]:smile:\x1b[2J"))))


TEXT = st.text("a1 ,\n\t\r\x1b\x07[]/漢", max_size=40).map(lambda text: text * 5)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(TEXT, st.integers(1, 6))
def test_any_text_fits_80_columns_and_controls_nothing(render, text, columns):
    from rich.cells import cell_len

    wide = Grid("float64, shape (2, 6)", (("-1.23456789e-10",) * columns,) * 2)
    place = Location("gradients.py", 1, text=text.replace("\n", " "))
    comparison = Comparison("result[0]", wide, Grid("", ((text,),)))
    failure = Failure(text, text, text, text, comparison, place, text)
    for line in render(result(case(failure, label=text), notes=(Note(text, place),))).split("\n"):
        assert cell_len(line) <= 80
        assert line.isprintable()


def test_json_has_numbers_without_noise(assignment):
    text = as_json(result(case(SUMMED), score="8.33"), assignment)
    report = json.loads(text)
    assert b'"score": 8.33,' in text
    assert (report["format"], report["max_score"], report["provisional"]) == (1, 25, False)
    assert report["exercises"][0]["tests"][0]["failure"]["location"]["line"] == 41
