"""Assignment 3.1, from the staff's course to a grade, by the commands that the manual gives."""

import csv
import shutil
import sys
import zipfile

import pytest
from publishing import contents, run, set_up_already
from support import copy_course, grader, write

from grader.course import written


@pytest.mark.skipif(sys.platform != "linux", reason="grade needs confinement")
def test_it_is_verified_released_answered_submitted_graded_and_marked(tmp_path):
    course, copy = copy_course(tmp_path / "course", "3.1"), tmp_path / "copy"
    released = grader("release", copy, cwd=course)
    assert released.stdout.startswith("ok     3.1: 8 exercises"), released.stdout + released.stderr
    assert "Left out" not in released.stdout
    assert not [name for name in contents(copy) if name.endswith(".pt")]
    assert b"rubric" not in b"".join(contents(copy / "assignments").values())

    set_up_already(copy / ".venv")
    work = copy / "assignments/3.1"
    shutil.copytree(course / "solutions/3.1/network", work / "network", dirs_exist_ok=True)
    trained = run(sys.executable, "-m", "network", cwd=work)
    assert "Saved weights.pt" in trained.stdout, trained.stderr
    answers = work / written.FILE
    answers.write_text(answers.read_text().replace(written.PLACEHOLDER, "They would add up."))
    checked = run("make", "check", cwd=work)
    assert (checked.returncode, "95/95" in checked.stdout) == (0, True), checked.stdout
    assert run("make", "submit", "ASSIGN=3.1", cwd=copy).returncode == 0

    [packed] = copy.glob("hand-in/*.zip")
    with zipfile.ZipFile(packed) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    modules = {f"network/{name}.py" for name in ("layers", "losses", "training")}
    assert files.keys() == {*modules, "weights.pt", written.FILE}
    write(tmp_path / "class", {"ada.zip": packed.read_bytes()})
    write(tmp_path / "class/bo", files | {"weights.pt": files["weights.pt"][:500]})
    graded = grader("grade", "3.1", tmp_path / "class", cwd=course)
    assert graded.returncode == 0, graded.stderr
    marks = "student,question,points,comment\nada,why_zero_grad,3,\nbo,why_zero_grad,5,\n"
    write(course, {"marks.csv": marks})
    assert grader("mark", "3.1", "--import", "marks.csv", cwd=course).returncode == 0
    rows = csv.DictReader((course / "grades/3.1/grades.csv").read_text("utf-8-sig").splitlines())
    assert {row["student"]: row["score"] for row in rows} == {"ada": "98", "bo": "90"}
