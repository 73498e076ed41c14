"""The sheets that an LMS imports."""

import io
import zipfile
from decimal import Decimal

import pytest
from support import write

from grader.errors import Refused
from grader.lms import brightspace, canvas, moodle
from grader.lms.handin import HandIn
from grader.lms.upload import FinalGrade

MAXIMUM = Decimal(30)
WORKSHEET = """Identifier,Full name,Email address,Group,Grade,Maximum Grade,Feedback comments
Participant 5,Jan Doe,jan@example.edu,Team A,,10.00,
Participant 6,Bo Li,bo@example.edu,Team A,,10.00,
Participant 7,Cy Wu,cy@example.edu,Team B,4.00,10.00,Kept
"""
TEAM = HandIn("7", "moodle", "Team A", prefix="Team A_7_assignsubmission_file/")


def filled(tmp_path, *grades, worksheet=WORKSHEET):
    sheet = moodle.grade_sheet([*grades], write(tmp_path, {"w.csv": worksheet}) / "w.csv", MAXIMUM)
    return [(row[4], row[6]) for row in sheet.rows[1:]], " ".join(sheet.notices)


def test_a_group_s_grade_goes_to_its_members_and_not_to_its_number(tmp_path):
    team = FinalGrade("7", "Team A", Decimal(15), handin=TEAM, comment="=a < b\nGood")
    rows, notices = filled(tmp_path, team)
    assert rows == [("5", "<p>=a &lt; b<br>Good</p>")] * 2 + [("4.00", "Kept")]
    assert "fresh worksheet" in notices
    with pytest.raises(Refused, match="needs the column Group"):
        filled(tmp_path, team, worksheet=WORKSHEET.replace(",Group,", ",Section,"))


def test_members_keep_their_own_adjustments(tmp_path):
    jan = FinalGrade("1", "Jan Doe", Decimal(15), {"email": "JAN@example.edu"}, TEAM)
    bo = FinalGrade("2", "Li, Bo", Decimal(18), {"id": "2"}, TEAM)
    assert [mark for mark, _ in filled(tmp_path, jan, bo)[0]] == ["5", "6", "4.00"]


def test_a_number_from_another_assignment_is_not_trusted(tmp_path):
    stale = FinalGrade("7", "Jan Doe", Decimal(15), {"participant": "7"})
    with pytest.raises(Refused, match="anew"):
        filled(tmp_path, stale)


@pytest.mark.parametrize(
    ("header", "who", "maximum", "mark"),
    [
        ("Identifier,Full name,Status,Grade,Maximum Grade,Notes", "Participant ", "10.00", "6.67"),
        (
            "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Notiz",
            "Teilnehmer/in",
            "10,00",
            "6,67",
        ),
    ],
)
def test_only_the_grades_change_in_any_language(tmp_path, header, who, maximum, mark):
    def rows(*marks):
        names = {58: "Jan Doe", 59: "Zoë Li", 60: "Abe"}
        return [[f"{who}{n}", names[n], "-", m, maximum, "- ok"] for n, m in zip(names, marks)]

    lines = [header, *('"' + '","'.join(row) + '"' for row in rows("", "", "7"))]
    path = write(tmp_path, {"w.csv": "\n".join(lines).encode("utf-8-sig")}) / "w.csv"
    grades = [
        FinalGrade(id, name, Decimal(score), handin=HandIn(id, "moodle", name))
        for id, name, score in [("58", "Jan Doe", 20), ("59", "Zoë Li", 33)]
    ]
    sheet = moodle.grade_sheet(grades, path, MAXIMUM)
    assert sheet.rows == [header.split(","), *rows(mark, "10", "7")]
    assert "59 gets the maximum" in sheet.notices[0]


def test_without_its_own_id_canvas_gets_the_number_and_the_username():
    grade = FinalGrade("00417", "Jan Doe", Decimal(15), {"id": "00417", "username": "jdoe"})
    sheet = canvas.grade_sheet([grade], "HW 1", MAXIMUM, None)
    assert sheet.rows[1] == ["Jan Doe", "", "00417", "jdoe", "", 15]


def test_canvas_cannot_take_anonymous_grades():
    grade = FinalGrade("x1", "", Decimal(1), handin=HandIn("x1", "canvas-anonymous"))
    with pytest.raises(Refused, match="anonymous"):
        canvas.grade_sheet([grade], "HW 1", MAXIMUM, None)


def test_a_group_s_folder_gets_one_page():
    members = [FinalGrade(id, "", Decimal(1), handin=TEAM) for id in "12"]
    for pages, count in ([b"same", b"same"], 1), ([b"Jan's", b"Bo's"], 0):
        data = moodle.feedback_zip(zip(members, pages))
        assert len(zipfile.ZipFile(io.BytesIO(data)).namelist()) == count


def test_brightspace():
    grades = [
        FinalGrade("007", "", Decimal(20), {"orgdefinedid": "007", "username": "jdoe"}),
        FinalGrade("48", "", Decimal(30), handin=HandIn("48", "brightspace", aliases=("bli",))),
        FinalGrade("49", "", Decimal(30), handin=HandIn("49", "brightspace"), comment="Good"),
        FinalGrade("009", "", None, {"id": "009"}),
    ]
    sheet = brightspace.grade_sheet(grades, "HW 1", MAXIMUM, Decimal(10))
    assert sheet.rows == [
        ["OrgDefinedId", "Username", "HW 1 Points Grade", "End-of-Line Indicator"],
        ["#007", "#jdoe", Decimal("6.67"), "#"],
        ["", "#bli", 10, "#"],
    ]
    comments, unknown, excused = sheet.notices
    assert "no place for comments" in comments
    assert "49 has no OrgDefinedId" in unknown
    assert "009 is excused" in excused
    with pytest.raises(Refused, match="--roster"):
        brightspace.grade_sheet(grades[2:3], "HW 1", MAXIMUM, None)
