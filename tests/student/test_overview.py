"""`grader list`, `grader hint` and `grader doctor`."""

import os
import platform
import re
import subprocess
from importlib.metadata import version

import pytest
from support import grader, write


def test_hints_come_one_at_a_time(make_course):
    course = make_course()
    first, second, third = (grader("hint", "1", "double", cwd=course).stdout for _ in range(3))
    assert "1. Add it." in first
    assert "To itself." not in first
    assert "grader hint 1 double" in first
    assert "1. Add it.\n\n2. To itself.\n\nThat is the last one." in second
    assert third == second
    assert "square: hint 1 of 1" in grader("hint", "1", "square", cwd=course).stdout
    assert "negate has no hints" in grader("hint", "1", "negate", cwd=course).stdout
    assert grader("hint", "1", "cube", cwd=course).returncode == 2


def test_inside_its_folder_an_assignment_needs_no_name(make_course):
    folder = make_course() / "assignments/1"
    assert "1. Multiply." in grader("hint", "square", cwd=folder).stdout
    assert "1. Add it." in grader("hint", cwd=folder).stdout


def test_a_suggested_command_works_without_grader_on_the_path(make_course):
    course, env = make_course(), {"PATH": ""}
    another = re.search("Another: (.*)", grader("hint", "1", cwd=course, env=env).stdout)[1]
    run = subprocess.run(another, shell=True, cwd=course, env=os.environ | env, capture_output=True)
    assert b"2. To itself." in run.stdout


def test_list_goes_on_past_damaged_files(make_course):
    answer = "def double(x):\n    return x\n"
    course = make_course({"assignments/1/signs.py": answer, ".progress/1.json": "{"})
    assert "Signs  1 of 3 begun" in grader("list", cwd=course).stdout
    (course / "assignments/1/signs.py").unlink()
    run = grader("list", cwd=write(course, {"assignments/1/signs.ipynb": "{"}))
    assert run.returncode == 0
    assert "signs.ipynb is not a readable notebook" in run.stdout


@pytest.mark.parametrize("arguments", [["list"], ["hint", "1"], ["notebook", "1"]])
def test_quick_commands_load_neither_torch_nor_the_engine(make_course, arguments):
    run = grader(*arguments, cwd=make_course(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = re.findall(r"\| +(\S+)$", run.stderr, re.MULTILINE)
    assert run.returncode == 0
    assert "grader.course" in imported
    assert not {"torch", "grader.engine.pool"} & set(imported)


def test_doctor(make_course):
    run = grader("doctor", cwd=make_course(), env={"CUDA_VISIBLE_DEVICES": "", "COLUMNS": "100"})
    assert run.returncode == 0
    for part in (platform.python_version(), version("torch"), "CUDA", "cuDNN", "Confinement"):
        assert part in run.stdout
    assert "Checks run on the CPU." in " ".join(run.stdout.split())


def test_doctor_reports_a_torch_that_does_not_load(tmp_path):
    write(tmp_path, {"broken/torch.py": "raise OSError('no libtorch')"})
    run = grader("doctor", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "broken")})
    assert run.returncode == 1
    assert "it does not load (no libtorch)" in run.stdout
