import pytest
from staff.classroom import RIGHT, SQUARES, by_id, make_course, take_in, warnings
from support import write

from grader.errors import Refused
from grader.lms.roster import read_roster

CLEAN = "id,name\n00417,Zoë Müller\n418,José Peña\n"
SAVED = {
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "semicolons": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "code page": CLEAN.encode("cp1252"),
    "title and gaps": "Class list, spring\n\n Student ID , NAME ,\n,,\n"
    "00417, Zoë Müller\n\n418,José Peña,\n",
    "totals": CLEAN + "Total,\n,Average\n",
    "split names": "Surname,First name,ID number\nMüller,Zoë,00417\nPeña,José,418",
    "canvas": "Student,ID,SIS Login ID,Section\n  Points Possible,,,\n"
    "Zoë Müller,00417,z,A\nJosé Peña,418,j,A",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_reads_it_however_it_was_saved(tmp_path, content):
    people = read_roster(write(tmp_path, {"r.csv": content}) / "r.csv").people
    assert [(p.id, p.name) for p in people] == [("00417", "Zoë Müller"), ("418", "José Peña")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,name\n1,Ada\n1,Bo", "r.csv:3: the id 1 is on line 2 too"),
        ("id,name\n,Ada", "r.csv:2: Ada has no id"),
        ("id,name\n1,Doe, Jan", "r.csv:2: not valid CSV: more cells than headings"),
        ('id,name\n1,"Ada\n2,Bo', "r.csv:2: not valid CSV"),
        ("1,Ada\n2,Bo", "no column of ids"),
        ("", "lists no students"),
        ("id,name\n", "lists no students"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00", "Save it as CSV UTF-8"),
    ],
)
def test_names_what_is_wrong(tmp_path, content, message):
    with pytest.raises(Refused, match=message):
        read_roster(write(tmp_path, {"r.csv": content}) / "r.csv")


def test_reads_groups_and_names_in_mixed_scripts(tmp_path):
    roster = "id,name,Group\n1,José,Team A\n2,王伟,team a\n3,Bo,-\n4,Cy,"
    people = read_roster(write(tmp_path, {"r.csv": roster}) / "r.csv").people
    assert [person.name for person in people[:2]] == ["José", "王伟"]
    assert [person.group for person in people] == ["Team A", "Team A", "", ""]


def test_shows_who_is_missing_and_who_is_unknown(tmp_path):
    roster = "id,name,email\n1,Jan Doe,jd@example.edu\n2,Jan Doe,\n03,Bo Li,"
    grades = by_id(
        take_in(make_course(tmp_path), {"JD.py": RIGHT, "2.py": SQUARES, "3.py": RIGHT}, roster)
    )
    assert {id: g.score for id, g in grades.items()} == {"1": 30, "2": 20, "03": None, "3": 30}
    assert warnings(grades["03"]) == "Handed in nothing."
    assert "Matches nobody on the roster" in warnings(grades["3"])


def test_a_moodle_number_is_not_a_student_number(tmp_path):
    download = {
        "Bo Li_1_assignsubmission_file/a.py": RIGHT,
        "Jan Doe_2_assignsubmission_file/a.py": SQUARES,
    }
    roster = 'id,name\n1,Jan Doe\n2,"Li, Bo"\n3,Jan Doe'
    grades = take_in(make_course(tmp_path), download, roster)
    assert {g.id: g.score for g in grades.rows} == {"1": None, "2": 30, "2 (moodle)": 20, "3": None}


def test_namesakes_in_brightspace_are_told_apart_by_its_number(tmp_path):
    work = {11: "Jan Doe ", 12: "Jan Doe ", 13: "Li, Bo", 14: "Cy Wu ", 15: "Di Ek "}
    download = {f"{id}-9 - {name}- Mar 4, 2027 915 PM/a.py": RIGHT for id, name in work.items()}
    download["12-9 - Jan Doe - 2027-03-06 915 PM/a.py"] = SQUARES
    roster = "id,name,brightspace id\n1,Jan Doe,12\n2,Jan Doe,11\n3,Bo Li,\n4,Cy Wu,\n5,Di Ek,"
    grades = take_in(make_course(tmp_path), download, roster)
    assert {g.id: g.score for g in grades.rows} == {"1": 20, "2": 30, "3": 30, "4": 30, "5": 30}
    assert "'2027-03-06 915 PM', is unreadable" in warnings(grades.by_id["1"])


def test_one_person_under_two_ids(tmp_path):
    assignment, roster = make_course(tmp_path), "id,username\n1,ada"
    [ada] = take_in(assignment, {"1.py": SQUARES, "ada.py": RIGHT}, roster).rows
    assert ada.score is None
    assert "handed in both as 1" in warnings(ada)
    [ada] = take_in(assignment, {"ada.py": RIGHT}).rows
    assert (ada.score, warnings(ada)) == (30, "")
