"""`grader export`, over gradebooks with made-up results."""

import zipfile
from decimal import Decimal

import pytest
from staff.classroom import (
    PUBLIC,
    RIGHT,
    SETTINGS,
    SQUARES,
    adjust,
    blackboard,
    by_id,
    make_course,
    read_csv,
    succeeds,
    take_in,
    warnings,
)
from support import write

from grader.course import Course
from grader.errors import Refused
from grader.gradebook import marks_log
from grader.gradebook.marks_log import Mark, ScoreChange
from grader.gradebook.store import open_gradebook
from grader.lms.entry import Entry
from grader.lms.handin import HandIn
from grader.staff.collect import store_handins
from grader.staff.export import export_assignment, export_course

CANVAS = {"doejan_44_8801_a.py": SQUARES, "libo_45_8802_a.py": RIGHT, "roe_46_8803_a.pdf": "%PDF"}
QUESTION = SETTINGS + '\n[questions.why]\npoints = 10\nprompt = "Why?"\n'
WORKSHEET = "Identifier,Full name,Email address,Group,Grade,Maximum Grade,Feedback comments\n"


@pytest.fixture
def assignment(tmp_path):
    return make_course(tmp_path)


def export(assignment, *args):
    return succeeds(assignment.root, "export", assignment.id, *args)


def give(assignment, student, subject, value):
    with open_gradebook(assignment.root / "grades/1") as book:
        marks_log.add(book.db, student, subject, "Tam", value)


def totals(root):
    return read_csv(export_course(Course(root), root / "grades").file)


def test_canvas(assignment):
    take_in(assignment, CANVAS, "id,name\n44,=Jan\n45,Bo\n46,Ro\n47,Abe")
    adjust(assignment, "45,excused,,ill")
    said, sheet = export(assignment), assignment.root / "grades/1/canvas.csv"
    assert "46 (Ro) is ungraded" in said
    assert "47 (Abe) is missing" in said
    assert sheet.read_text().splitlines()[1:] == ["'=Jan,44,,,,20", "Bo,45,,,,EX"]
    make_course(assignment.root, SETTINGS + '[canvas]\ncolumn = "HW 1 (77)"\npoints = 10')
    export(assignment, "--zero-missing")
    assert [row["HW 1 (77)"] for row in read_csv(sheet)] == ["6.67", "EX", "0"]
    export(assignment, "--column", "Lab", "--points", "3")
    assert [row["Lab"] for row in read_csv(sheet)] == ["2", "EX"]


def test_brightspace(assignment):
    download = {"48213-90417 - Jan Doe - Mar 5, 2027 915 PM/warmup.py": SQUARES}
    take_in(assignment, download, "OrgDefinedId,Last Name,First Name\n#00417,Doe,Jan")
    export(assignment)
    [row] = read_csv(assignment.root / "grades/1/brightspace.csv")
    assert (row["OrgDefinedId"].lstrip("#"), row["Warm-up Points Grade"]) == ("00417", "17")


def test_a_moodle_group_goes_to_its_members_with_a_word_on_fresh_sheets(assignment):
    rows = "Participant 7,Cy,,,,30,\nParticipant 8,Ada,,Owls,,30,\nParticipant 9,Bo,,Owls,,30,"
    write(assignment.root, {"sheet.csv": WORKSHEET + rows})
    take_in(assignment, {"Owls_7_assignsubmission_file/a.py": SQUARES})
    said, folder = export(assignment, "--worksheet", "sheet.csv"), assignment.root / "grades/1"
    assert [row["Grade"] for row in read_csv(folder / "moodle.csv")] == ["", "20", "20"]
    assert "fresh worksheet" in said
    with zipfile.ZipFile(folder / "moodle-feedback.zip") as archive:
        assert archive.namelist() == ["Owls_7_assignsubmission_file/feedback.html"]


def test_grades_that_may_be_stale_are_not_exported(assignment):
    out = assignment.root / "grades"
    take_in(assignment, CANVAS)
    with open_gradebook(out / "1") as book:
        store_handins(book, assignment, [(HandIn("44", "plain"), [Entry.of("a.py", b"new")])])
    with pytest.raises(Refused, match="work has come since"):
        export_assignment(assignment, out)
    adjust(assignment, "99,points,1,typo")
    with pytest.raises(Refused, match="no one student has the id '99'"):
        export_assignment(assignment, out)
    write(assignment.folder, {"test_public.py": PUBLIC + "# edited"})
    with pytest.raises(Refused, match="not graded with its present tests"):
        export_assignment(assignment, out)


def test_unmarked_work_has_no_score_and_is_not_exported(tmp_path):
    assignment, out = make_course(tmp_path, QUESTION), tmp_path / "grades"
    download = blackboard("ada", 5, SQUARES) | blackboard("bo", 4, RIGHT)
    download |= blackboard("cy", 4, RIGHT) | blackboard("di", 4, "", "a.pdf")
    take_in(assignment, download, "id,name\nada,\nbo,\ncy,\ndi,\ned,\nflo,")
    with pytest.raises(Refused, match="Mark the answers first"):
        export_assignment(assignment, out, to="canvas")
    give(assignment, "ada", "why", Mark(Decimal("7.5"), comment="Nearly."))
    adjust(assignment, "cy,score,33,oral exam\nflo,excused,,ill")
    upload = export_assignment(assignment, out, to="canvas")
    rows = read_csv(out / "1/grades.csv")
    assert [(row["status"], row["why"], row["raw_score"], row["score"]) for row in rows] == [
        ("graded", "7.5", "27.5", "23.5"),
        ("unmarked", "", "30", ""),
        ("graded", "", "30", "33"),
        ("ungraded", "", "", ""),
        ("missing", "", "", ""),
        ("excused", "", "", ""),
    ]
    assert "Nearly." in rows[0]["comments"]
    assert [row["Warm-up"] for row in read_csv(upload.files[0])] == ["23.5", "33", "EX"]
    assert [(row["1"], row["total"]) for row in totals(tmp_path)[:2]] == [
        ("23.5", "23.5"),
        ("unmarked", ""),
    ]


def test_an_adjustment_from_the_app_counts_like_a_row(assignment):
    [ada] = take_in(assignment, {"ada.py": SQUARES}).rows
    give(assignment, "ada", "the adjustment", ScoreChange("score", Decimal(25), "Close", ada.basis))
    [ada] = take_in(assignment).rows
    assert (ada.score, warnings(ada)) == (25, "")
    assert "has changed since" in warnings(take_in(assignment, {"ada.py": RIGHT}).rows[0])
    ada = by_id(adjust(assignment, "ada,score,28,appeal"))["ada"]
    assert (ada.score, "does not count" in warnings(ada)) == (28, True)


def test_the_totals_join_each_lms_through_any_roster(tmp_path):
    one, two, three = (make_course(tmp_path, id=id) for id in "123")
    take_in(one, {"doe_44_8801_a.py": SQUARES, "li_417_8802_a.py": RIGHT})
    sheet = WORKSHEET + "Participant 44,Bo Li,bo@example.edu,,,30,"
    take_in(two, {"Bo Li_44_assignsubmission_file/a.py": SQUARES}, sheet)
    roster = (
        "id,name,canvas id,email\n417,Jan Doe,44,jdoe@example.edu\n418,Bo Li,417,bo@example.edu"
    )
    take_in(three, {"jdoe.py": RIGHT}, roster)
    assert [list(row.values())[1:] for row in totals(tmp_path)] == [
        ["Jan Doe", "20", "missing", "30", "50", "90"],
        ["Bo Li", "30", "20", "missing", "50", "90"],
    ]


def test_moodles_numbers_never_join_two_students(tmp_path):
    one, two = (make_course(tmp_path, id=id) for id in "12")
    folder = "{}_assignsubmission_file/a.py".format
    take_in(one, {folder("Ada_1"): RIGHT, folder("Bo_2"): SQUARES})
    take_in(two, {folder("Ada_2"): RIGHT, folder("Bo_1"): SQUARES})
    assert {row["name"]: row["total"] for row in totals(tmp_path)} == {"Ada": "60", "Bo": "40"}
    assert "only their names join" in succeeds(tmp_path, "export")
