"""What the results put under Needs attention."""

import pytest
from msgspec.structs import replace
from staff.classroom import (
    RIGHT,
    SETTINGS,
    SQUARES,
    blackboard,
    made_up_result,
    make_course,
    take_in,
    warnings,
)

from grader.result import Failure, Note


@pytest.mark.parametrize(("wrong", "right", "named"), [(9, 1, True), (6, 4, False), (3, 0, False)])
def test_a_test_that_nearly_everyone_fails(tmp_path, wrong, right, named):
    download = {f"s{n}.py": code for n, code in enumerate([SQUARES] * wrong + [RIGHT] * right)}
    notices = " ".join(take_in(make_course(tmp_path), download).notices)
    assert ("who tried double fail test_double" in notices) == named


@pytest.mark.parametrize(("size", "flagged"), [(4, False), (5, True)])
def test_a_group_that_looks_like_a_section(tmp_path, size, flagged):
    roster = "id,group\n" + "".join(f"s{n},Monday\n" for n in range(size))
    download = {}
    for n in range(size):
        download |= blackboard(f"s{n}", n + 1, f"{RIGHT}# {n}")
    grades = take_in(make_course(tmp_path), download, roster)
    assert ("If they are not a team" in warnings(grades.rows[0])) == flagged


def test_an_exercise_that_nobody_attempts(tmp_path):
    def judge(code):
        result = made_up_result(code)
        double, total = result.exercises
        return replace(result, exercises=(double, replace(total, status="not_attempted")))

    grades = take_in(make_course(tmp_path), {f"s{n}.py": RIGHT for n in range(5)}, judge=judge)
    assert grades.notices[0].startswith("Only 0 attempted total.")


def test_only_a_note_with_a_concern_needs_attention(tmp_path):
    notes = Note("A merge marker.", concern="merge_markers"), Note("Not on a GPU.", warning=True)
    grades = take_in(
        make_course(tmp_path),
        {"ada.py": SQUARES},
        judge=lambda code: replace(made_up_result(code), notes=notes),
    )
    assert warnings(grades.rows[0]) == "A merge marker."


def test_a_package_that_a_function_imports(tmp_path):
    def judge(code):
        result = made_up_result(code)
        double, total = result.exercises
        failure = Failure("", "No module named 'd2l'", kind="raised", error="ModuleNotFoundError")
        double = replace(double, tests=(replace(double.tests[0], failure=failure),))
        return replace(result, exercises=(double, total))

    [ada] = take_in(make_course(tmp_path), {"ada.py": SQUARES}, judge=judge).rows
    assert warnings(ada) == "double needs a package that is missing here. No module named 'd2l'"


def test_the_staff_are_told_that_in_process_verdicts_can_be_forged(tmp_path):
    assignment = make_course(tmp_path, SETTINGS + 'in_process = "test_public.py"\n')
    notices = " ".join(take_in(assignment, {"ada.py": RIGHT}).notices)
    assert "The tests of total run in the student's own process" in notices
