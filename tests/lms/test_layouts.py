"""Each LMS's download: whose hand-ins it holds, and when they came."""

import io
import tarfile
import unicodedata
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from staff.classroom import RIGHT, SQUARES, adjust, make_course, notebook, take_in, warnings, zipped
from support import write

from grader.errors import Refused
from grader.lms import brightspace
from grader.lms.entry import Entry
from grader.lms.times import UnknownZone, parse_time


@pytest.fixture
def assignment(tmp_path):
    return make_course(tmp_path)


def scores(grades):
    return {grade.id: grade.score for grade in grades.rows}


def tarred(files, compression=""):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, text in files.items():
            info = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            info.size = len(text.encode())
            archive.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


def saved(assignment, name, data):
    return write(assignment.root, {name: data}) / name


@pytest.mark.parametrize("joint", ["/", " - "])
@pytest.mark.parametrize("username", ["", "{} ", "{} - "])
def test_brightspace(assignment, joint, username):
    jan, bo = username.format("jdoe") + "Jan Doe", username.format("bli") + "Bo Li-Wu"
    download = {
        f"48213-90417 - {jan} - Mar 4, 2027 915 PM{joint}warmup.py": SQUARES,
        f"48213-90417 - {jan} - Mar 5, 2027 1205 AM{joint}my - final.py": RIGHT,
        f"7-90417 - {bo} - Mar 4, 2027 12:30 PM{joint}warmup.py": SQUARES,
        "index.html": "<html>",
    }
    roster = "OrgDefinedId,Username,Last Name,First Name\n#7,#jdoe,Doe,Jan\n#8,#bli,Li-Wu,Bo"
    grades = take_in(assignment, download, roster)
    assert scores(grades) == {"7": 27, "8": 20}
    assert [len(grade.attempts) for grade in grades.rows] == [2, 1]
    assert not any("index" in notice for notice in grades.notices)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1)),
    st.sampled_from(
        ["%b %-d, %Y %-I%M %p", "%B %d, %Y %I%M %p", "%-d %B %Y %H:%M", "%b %-d, %Y %-I_%M %p"]
    ),
)
def test_brightspace_times(time, style):
    name = f"1-2 - Jan Doe - {time.strftime(style)} - 2026 final.py"
    [(handin, [file])] = brightspace.handins([(brightspace.NAME.fullmatch(name), Entry((name,)))])
    assert (handin.submitted, file.name) == (time.replace(second=0, microsecond=0), "2026 final.py")


def test_autolab_goes_by_version_and_content(assignment):
    download = {
        "j_doe@example.edu_9_handin.tar": tarred({"warmup.py": SQUARES}),
        "j_doe@example.edu_10_handin.tar": zipped({"hw/warmup.py": RIGHT}),
        "bo@example.edu_1_handin.tar": RIGHT,
        "cy@example.edu_1_handin.tar": notebook(SQUARES),
        "di@example.edu_1_handin.py": tarred({"./warmup.py": RIGHT}, "gz"),
        "ed@example.edu_1_handin.tar": tarred({"warmup.py": RIGHT}),
        "ed@example.edu_2_handin.tar": b"\x01\x00 noise",
    }
    grades = take_in(assignment, download, "username\nj_doe\nbo\ncy\ndi\ned")
    assert scores(grades) == {"j_doe": 30, "bo": 30, "cy": 20, "di": 30, "ed": None}
    assert "handin.tar is damaged" in warnings(grades.by_id["ed"])


METADATA = """---
submission_1:
  :submitters:
  - :name: Jan Doe
    :sid: 00417
    :email: jan@example.edu
  - :name: Zoë Li
    :sid:
    :email: zoe@example.edu
  :created_at: 2027-03-05 21:15:09.120000000 -08:00
  :score: 0.0
  :results: {tests: [{name: a}]}
  :history: []
submission_2:
  :submitters:
  - {':name': 'No', ':sid': '9', ':email': no@example.edu}
  :created_at: 2027-03-04 21:15:09.120000000 Z
"""


@pytest.mark.parametrize("folder", ["", "assignment_7731_export/"])
def test_gradescope(assignment, folder):
    files = {f"submission_{n}/warmup.py": code for n, code in enumerate([RIGHT, RIGHT, SQUARES])}
    download = {folder + n: d for n, d in (files | {"submission_metadata.yml": METADATA}).items()}
    grades = take_in(assignment, download)
    assert scores(grades) == {"00417": 24, "zoe@example.edu": 24, "9": 20, "submission_0": 30}
    assert grades.by_id["00417"].group == grades.by_id["zoe@example.edu"].group != ""
    assert "does not say whose" in warnings(grades.by_id["submission_0"])
    with pytest.raises(Refused, match="Export the submissions from Gradescope again"):
        take_in(assignment, download | {f"{folder}submission_metadata.yml": "a: ["})


def test_a_moodle_group_s_number_is_no_participant_s(assignment):
    download = {"Team A_7_assignsubmission_file/a.py": RIGHT}
    rows = "Participant 5,Jan Doe,{0}\nParticipant 6,Bo Li,{0}\nParticipant 7,Cy Wu,{1}"
    roster = "Identifier,Full name,Group\n" + rows.format("Team_A", "Team B")
    assert scores(take_in(assignment, download, roster)) == {"5": 30, "6": 30, "7": None}
    grades = take_in(assignment, download, "Identifier,Full name,\n" + rows.format("", ""))
    assert scores(grades) == {"5": None, "6": None, "7": None, "7 (moodle)": 30}


def test_older_moodle_gives_each_member_a_folder(assignment):
    download = {"Team A-Jan Doe-Li_5_assignsubmission_file_/a.py": RIGHT}
    roster = "Identifier,Full name,Group\nParticipant 5,Jan Doe-Li,Team A"
    assert scores(take_in(assignment, download, roster)) == {"5": 30}


@pytest.mark.parametrize("name", ["final.tar.gz", "final.tar-1.gz", "final.TGZ", "final.rar"])
def test_canvas_never_grades_the_draft_in_silence(assignment, name):
    final = tarred({"hw/answers.py": RIGHT}, "gz")
    [doe] = take_in(
        assignment, {"doe_44_8801_draft.py": SQUARES, f"doe_44_8802_{name}": final}
    ).rows
    assert name.replace("-1", "") in warnings(doe)
    assert doe.score == (20 if name.endswith("rar") else None)


@pytest.mark.parametrize("compression", ["", "gz", "bz2", "xz"])
def test_a_download_may_be_a_tar_archive(assignment, compression):
    data = tarred({"./all/ada/warmup.py": RIGHT, "./all/bo.PY": SQUARES}, compression)
    assert scores(take_in(assignment, saved(assignment, "x.tar", data))) == {"ada": 30, "bo": 20}


def test_bad_tar_archives_cost_only_their_own_students(assignment, monkeypatch):
    monkeypatch.setattr("grader.intake.files.MAX_BYTES", 2**20)
    link = tarfile.TarInfo("warmup.py")
    link.type, link.linkname = tarfile.SYMTYPE, "../bo.py"
    whole = tarred({"warmup.py": RIGHT, "more.py": "x = 1"})
    causes = {
        "symbolic link": tarred({link: ""}),
        "climbs out": tarred({"../warmup.py": RIGHT}),
        "cut short": whole[:1024],
        "is damaged": tarred({"warmup.py": RIGHT}, "gz")[:-30],
        "expands past the limit": tarred({"warmup.py": " " * 2**21}, "gz"),
    }
    download = {f"{cause}.tar": data for cause, data in causes.items()} | {"bo.tar": whole}
    for grade in take_in(assignment, download).rows:
        assert grade.score == 30 if grade.id == "bo" else grade.id in warnings(grade)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("00417.PY", RIGHT),
        ("00417.IPYNB", notebook(RIGHT)),
        ("00417.zip", zipped({"warmup.py": f"import more\n{RIGHT}", "more.py": "", "a.json": ""})),
    ],
)
def test_one_student_s_file_alone(assignment, name, content):
    assert scores(take_in(assignment, saved(assignment, name, content))) == {"00417": 30}


class LegacyName(zipfile.ZipInfo):
    """Is written in a code page, without the flag for UTF-8."""

    code_page = ""

    def _encodeFilenameFlags(self):
        return self.filename.encode(self.code_page), self.flag_bits & ~0x800


@pytest.mark.parametrize(
    ("code_page", "ids"),
    [("cp932", ["表田", "表山"]), ("cp437", ["müller", "möller"]), ("gbk", ["王伟", "李娜"])],
)
def test_names_in_a_code_page_stay_apart_and_find_the_roster(assignment, code_page, ids):
    LegacyName.code_page = code_page
    download = {LegacyName(f"{id}/warmup.py"): code for id, code in zip(ids, (RIGHT, SQUARES))}
    grades = take_in(assignment, download)
    assert sorted(scores(grades).values()) == [20, 30]
    if code_page == "cp437":
        assert {grade.id: warnings(grade) for grade in grades.rows} == dict.fromkeys(ids, "")
    else:
        assert all("not in UTF-8" in warnings(grade) for grade in grades.rows)
    assert scores(take_in(assignment, None, "\n".join(["id", *ids]))) == dict(zip(ids, (30, 20)))


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_an_id_matches_in_either_unicode_form(assignment, form):
    typed, other = (
        unicodedata.normalize(f, "josé") for f in (form, {"NFC": "NFD"}.get(form, "NFC"))
    )
    take_in(assignment, {f"{other}.py": SQUARES}, f"id\n{typed}")
    assert scores(adjust(assignment, f"{typed},points,1,x")) == {"josé": 21}


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("PST", -8), ("pdt", -7), ("CEST", 2), ("Z", 0), ("PT", -7), ("+05:30", 5.5)],
)
def test_zones(zone, hours):
    noon = datetime(2027, 7, 1, 12, tzinfo=UTC)
    assert parse_time(f"2027-07-01 12:00 {zone}") == noon - timedelta(hours=hours)


@pytest.mark.parametrize(("zone", "advice"), [("IST", "Asia/Kolkata"), ("Mars", "-06:00")])
def test_an_unclear_zone_gets_the_spelling_to_use(zone, advice):
    with pytest.raises(UnknownZone, match=advice):
        parse_time(f"2027-07-01 12:00 {zone}")
