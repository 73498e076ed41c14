"""A made-up term of three assignments, through the real commands."""

import shutil

import pytest
from staff.classroom import (
    RIGHT,
    SETTINGS,
    SQUARES,
    VECTORS_ONLY,
    blackboard,
    make_course,
    read_csv,
    succeeds,
    take_in,
    zipped,
)
from support import write

from grader.course import Course
from grader.errors import Refused

COURSE = """
roster = "staff/roster.csv"

[late]
percent_per_day = 10
slip_days = 3
"""
ROSTER = "id,name,username,group\n01,Ada,ada,\n02,Bo,bo,\n03,Cy,cy,Owls\n04,Di,di,Owls\n05,Ed,ed,"
ADJUSTMENTS = "student,kind,value,reason\n"
# The ids sort otherwise than the due dates: the 4th, the 11th and the 18th.
ASSIGNMENTS = {
    "warm-up": SETTINGS.replace("percent_per_day = 10", ""),
    "lab": SETTINGS.replace("-04T", "-11T").replace("percent_per_day = 10", 'counts = "best"'),
    "project": SETTINGS.replace("-04T", "-18T").replace("day = 10", "day = 20"),
}
HANDED_IN = {
    "warm-up": [("ada", 6, RIGHT), ("bo", 6, SQUARES), ("cy", 5, RIGHT), ("ed", 9, RIGHT)],
    "lab": [
        *[("ada", 13, RIGHT), ("bo", 11, VECTORS_ONLY), ("bo", 12, SQUARES)],
        *[("di", 13, SQUARES), ("ed", 11, SQUARES), ("ed", 13, RIGHT)],
    ],
    "project": [("ada", 19, RIGHT), ("bo", 21, RIGHT), ("cy", 18, SQUARES), ("di", 19, RIGHT)],
}
# Each is out of 30. A day costs 3 points, and 6 in the project.
EXPECTED = {
    # Two slip days; the last one, and a day's penalty; a day's penalty.
    "01": ["30", "27", "24", "81", "90", "3", "0"],
    # An extension; the first attempt is the better; three slip days.
    "02": ["20", "23.33", "30", "73.33", "90", "3", "0"],
    # The group spends one slip day and then two, and pays for its resubmission.
    "03": ["30", "20", "24", "74", "90", "3", "0"],
    # Excused from the lab, Di still has a slip day for the project.
    "04": ["30", "excused", "30", "60", "60", "2", "1"],
    # Five days less three; the resubmission wins, 30 - 6 against 20; nothing handed in.
    "05": ["24", "24", "missing", "48", "90", "3", "0"],
}


@pytest.fixture(scope="module")
def term(tmp_path_factory):
    root = tmp_path_factory.mktemp("term")
    write(root, {"course.toml": COURSE, "staff/roster.csv": ROSTER})
    write(root / "grades/warm-up", {"adjustments.csv": ADJUSTMENTS + "bo,extension,2 days,ill"})
    write(root / "grades/lab", {"adjustments.csv": ADJUSTMENTS + "di,excused,,ill"})
    for id, settings in ASSIGNMENTS.items():
        make_course(root, settings, id)
        files = {name: code for row in HANDED_IN[id] for name, code in blackboard(*row).items()}
        write(root, {f"{id}.zip": zipped(files)})
        succeeds(root, "grade", id, f"{id}.zip")
    return root


def test_the_totals_are_those_worked_out_on_paper(term):
    succeeds(term, "export")
    rows = read_csv(term / "grades/course.csv")
    columns = [*ASSIGNMENTS, "total", "max_total", "slip_days_used", "slip_days_left"]
    assert {row["student"]: [row[column] for column in columns] for row in rows} == EXPECTED


def test_slip_days_are_shown(term):
    assert "1 used here, 0 left" in succeeds(term, "show", "lab", "ada")
    ada = read_csv(term / "grades/lab/grades.csv")[0]
    assert (ada["days_late"], ada["slip_days"], ada["penalty"]) == ("2", "1", "3")
    assert "1 slip day" in (term / "grades/lab/feedback/01.html").read_text("utf-8")


def test_an_extension_frees_slip_days_for_later_assignments(term, tmp_path):
    root = shutil.copytree(term, tmp_path / "term")
    with (root / "grades/warm-up/adjustments.csv").open("a") as file:
        file.write("\nada,extension,2 days,ill")
    said = succeeds(root, "grade", "warm-up")
    assert "moved in lab:\n  - 01 (Ada): 27 -> 30, the late penalty changed" in said
    assert read_csv(root / "grades/project/grades.csv")[0]["score"] == "30"


def test_a_later_roster_joins_the_slip_days_of_earlier_assignments(tmp_path):
    write(tmp_path, {"course.toml": "[late]\nslip_days = 2"})
    first, second, third = (make_course(tmp_path, text, id) for id, text in ASSIGNMENTS.items())
    take_in(first, blackboard("ada", 6, RIGHT))
    take_in(third, blackboard("ada", 18, RIGHT), ROSTER)
    assert take_in(second, blackboard("01", 12, RIGHT)).rows[0].slip_days == 0
    write(tmp_path / "grades/project", {"adjustments.csv": ADJUSTMENTS + "ada,attempt,9,x"})
    with pytest.raises(Refused, match=r"In project: adjustments\.csv:2"):
        take_in(second)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('rooster = "a.csv"', "course.toml:1: .*Did you mean roster"),
        ("[late]\nslipdays = 2", "course.toml:2: .*Did you mean slip_days"),
        ('[late]\ncounts = "highest"', "course.toml:2: late.counts"),
        ('[canvas]\ntoken = "secret"', "course.toml:2: unknown key 'token'"),
    ],
)
def test_a_mistake_in_course_toml_is_named(tmp_path, text, message):
    make_course(tmp_path)
    with pytest.raises(Refused, match=message):
        Course(write(tmp_path, {"course.toml": text})).assignment("1")
