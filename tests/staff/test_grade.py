"""`grader grade` and `grader show`, with the real judge."""

import re
import shutil
import subprocess
import sys

import pytest
from lab import results_in
from staff.classroom import (
    PUBLIC,
    RIGHT,
    SECRET,
    SETTINGS,
    SQUARES,
    STUB,
    VECTORS_ONLY,
    answers,
    make_course,
    notebook,
    read_csv,
    succeeds,
    zipped,
)
from support import grader, write

LEAKS = {
    "prints": answers("print(x); return x", "print(x.tolist()); return x"),
    "raises": answers(
        "raise ValueError(x.tolist())", "raise type(f'E{x.max():.0f}', (Exception,), {})"
    ),
    "returns": answers("return x.tolist()", "return {str(x.tolist()): x}"),
    "keeps": "seen = []\n" + answers(*["seen.append(x.tolist()); print(seen); return seen"] * 2),
}
# username: (name, file, content, score)
CLASS = {
    "a_ng": ("Ada Ng", "warmup.py", RIGHT, "30"),
    "bo": ("Bö Li", "warmup.ipynb", notebook(SQUARES), "20"),
    "cy": ("Cy Roe", "final.py", VECTORS_ONLY, "23.33"),
    "cy2": ("Cy Roe", "warmup.py", STUB, "0"),
    "di": ("Di Fox", "warmup.pdf", "%PDF", ""),
} | {leak: (f"Eve {leak}", "warmup.py", code, "0") for leak, code in LEAKS.items()}
LAYOUTS = {
    "plain": "{user}/{file}",
    "canvas": "{squashed}_441{n}_88230{n}_{file}",
    "moodle": "{name}_58{n}_assignsubmission_file/{file}",
    "blackboard": "Warm_up_{user}_attempt_2027-03-01-10-00-00_{file}",
    "nbgrader": "submitted/{user}/1/{file}",
    "repos": "warmup-{user}/assignments/1/{file}",
}
ROSTER = "Student ID,Name,Username,Canvas ID,Identifier,Grade,Maximum Grade\n" + "".join(
    f"00{n},{name},{user},441{n},Participant 58{n},,30.00\n"
    for n, (user, (name, *_)) in enumerate(CLASS.items())
)
SCORES = {f"00{n}": score for n, (*_, score) in enumerate(CLASS.values())}


def packed(layout):
    return {
        LAYOUTS[layout].format(
            n=n, user=user, name=name, squashed=name.lower().replace(" ", ""), file=file
        ): content
        for n, (user, (name, file, content, _)) in enumerate(CLASS.items())
    }


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """The class, graded from its Moodle download."""
    root = make_course(tmp_path_factory.mktemp("course")).root
    write(root, {"roster.csv": ROSTER, "moodle.zip": zipped(packed("moodle"))})
    succeeds(root, "grade", "1", "moodle.zip", "--roster", "roster.csv")
    return root


@pytest.fixture
def copy(course, tmp_path):
    return shutil.copytree(course, tmp_path / "course")


def points(path):
    keys = ("student", "name", "status", "score", "double", "total", "devices")
    return [[row[key] for key in keys] for row in read_csv(path)]


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "moodle"])
def test_each_layout_gets_the_same_grades(course, tmp_path, layout):
    if layout in ("canvas", "blackboard"):
        source = write(tmp_path, {"in.zip": zipped(packed(layout))}) / "in.zip"
    else:
        source = write(tmp_path / "in", packed(layout))
    succeeds(course, "grade", "1", source, "--roster", "roster.csv", "--out", tmp_path / "out")
    assert points(tmp_path / "out/1/grades.csv") == points(course / "grades/1/grades.csv")


def test_every_output_agrees(course):
    folder = course / "grades/1"
    succeeds(course, "export", "1", "--worksheet", "roster.csv")
    succeeds(course, "export", "1", "--to", "canvas")
    succeeds(course, "export")
    assert {row["student"]: row["score"] for row in read_csv(folder / "grades.csv")} == SCORES
    assert [row["Grade"] for row in read_csv(folder / "moodle.csv")] == list(SCORES.values())
    assert [row["total"] for row in read_csv(course / "grades/course.csv")] == list(SCORES.values())
    graded = {id: score for id, score in SCORES.items() if score}
    canvas = {row["ID"]: row["Warm-up"] for row in read_csv(folder / "canvas.csv")}
    assert canvas == {f"441{int(id)}": score for id, score in graded.items()}
    report = (folder / "report.html").read_text(encoding="utf-8")
    assert dict(re.findall(r">(\d+)</a></td><td>.*?</td><td>\w+</td><td>(.*?)<", report)) == SCORES
    pages = {path.stem: path.read_text(encoding="utf-8") for path in folder.glob("feedback/*")}
    assert {id: re.search(r'"score">(\S+)', page)[1] for id, page in pages.items()} == graded
    assert re.search(r"score +23\.33\n", succeeds(course, "show", "1", "cy"))


def test_hidden_inputs_reach_staff_only(course):
    for path in (course / "grades/1/feedback").iterdir():
        page = path.read_text(encoding="utf-8")
        assert "Doubles large numbers." in page
        assert SECRET not in page
    assert SECRET in (course / "grades/1/report.html").read_text(encoding="utf-8")
    assert SECRET in succeeds(course, "show", "1", "raises")
    assert "This squares each element." in (course / "grades/1/feedback/001.html").read_text(
        "utf-8"
    )


def test_an_unchanged_rerun_starts_no_judge_and_writes_the_same(copy):
    def outputs():
        paths = [*copy.glob("grades/1/**/*.html"), copy / "grades/1/grades.csv"]
        return {path: path.read_bytes() for path in paths}

    before = outputs()
    (copy / "grades/1/feedback/000.html").unlink()
    watch = "sys.addaudithook(lambda event, _: event == 'subprocess.Popen' and os._exit(9))"
    script = f"import os, sys; {watch}; import grader.__main__"
    command = [sys.executable, "-c", script, "grade", "1", "moodle.zip"]
    run = subprocess.run(command, cwd=copy, capture_output=True, text=True, check=True)
    assert "Judged 0 now, 8 unchanged" in run.stdout
    assert "moved" not in run.stdout
    assert outputs() == before


def test_suspects_are_stored_on_request_and_move_no_score(tmp_path):
    make_course(tmp_path)
    write(tmp_path, {"in/ada.py": answers(double="return 3 * x"), "in/bo.py": RIGHT})
    succeeds(tmp_path, "grade", "1", "in")
    assert results_in(tmp_path / "grades/1")["ada"].exercises[0].suspect is None
    said = succeeds(tmp_path, "grade", "1", "--suspects")
    assert ("Judged 0 now" in said, "moved" in said) == (True, False)
    assert results_in(tmp_path / "grades/1")["ada"].exercises[0].suspect.line == 2


def test_a_missing_requirement_stops_the_run(copy):
    before = (copy / "grades/1/grades.csv").read_bytes()
    make_course(copy, 'requires = ["no-such-package"]\n' + SETTINGS)
    run = grader("grade", "1", "moodle.zip", cwd=copy)
    assert (run.returncode, "requires no-such-package" in run.stderr) == (2, True)
    assert (copy / "grades/1/grades.csv").read_bytes() == before


def test_a_regrade_says_who_moved_and_keeps_the_earlier_result(copy):
    download = packed("moodle")
    download["Bö Li_581_assignsubmission_file/warmup.ipynb"] = notebook(RIGHT)
    download["Cy Roe_583_assignsubmission_file/warmup.py"] = ""
    adjustments = "student,kind,value,reason\nbo,points,-1,style\na_ng,points,-2,style\n"
    write(copy, {"moodle.zip": zipped(download), "grades/1/adjustments.csv": adjustments})
    said = succeeds(copy, "grade", "1", "moodle.zip")
    assert "Judged 1 now, 6 unchanged" in said
    assert "000 (Ada Ng): 30 -> 28, adjustments changed" in said
    assert "001 (Bö Li): 20 -> 29, a new submission (double 0 -> 10)" in said
    assert "001 (Bö Li): The submission has changed since its adjustment" in said
    assert "003 (Cy Roe): 0 -> ungraded" in said
    assert not (copy / "grades/1/feedback/003.html").exists()
    assert (copy / "grades/1/adjustments.csv").read_text() == adjustments

    earlier = re.search(r"result (\d+) +20 ", succeeds(copy, "show", "1", "Bö Li"))[1]
    shown = succeeds(copy, "show", "1", "bo", "--result", earlier, "--code", "--rerun")
    assert "return x * x" in shown
    assert f"The rerun scores 20; result {earlier} scored 20." in shown
    unclear = grader("show", "1", "Cy Roe", cwd=copy)
    assert (unclear.returncode, "002 (Cy Roe) or 003 (Cy Roe)" in unclear.stderr) == (2, True)


def test_a_broken_suite_gives_nobody_a_zero_and_a_mended_one_regrades(copy):
    before = (copy / "grades/1/grades.csv").read_bytes()
    write(copy, {"assignments/1/test_public.py": PUBLIC.replace("2 * x", "3 * x")})
    assert grader("grade", "1", "moodle.zip", cwd=copy).returncode == 3
    assert (copy / "grades/1/grades.csv").read_bytes() == before
    assert "did not finish" in grader("export", cwd=copy).stderr

    weighted = PUBLIC.replace('exercise("total")', 'exercise("total", weight=2)')
    write(copy, {"assignments/1/test_public.py": weighted})
    said = succeeds(copy, "grade", "1")
    assert "002 (Cy Roe): 23.33 -> 25, the tests changed (total 13.33 -> 15)" in said


@pytest.mark.parametrize(
    ("source", "message"),
    [("nowhere", "no folder or zip"), ("roster.csv", "not a zip"), ("empty", "no submissions")],
)
def test_a_wrong_source_is_refused(copy, source, message):
    (copy / "empty").mkdir()
    run = grader("grade", "1", source, cwd=copy)
    assert (run.returncode, message in run.stderr) == (2, True)
