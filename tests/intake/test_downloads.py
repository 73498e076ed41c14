"""Downloads as each LMS makes them, and all that students put in them."""

import io
import os
import stat
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from staff.classroom import (
    RIGHT,
    SQUARES,
    STUB,
    answers,
    by_id,
    make_course,
    notebook,
    take_in,
    warnings,
    zipped,
)
from support import write

from grader.errors import Refused
from grader.intake import archive, files
from grader.intake.download import sort_out
from grader.lms.entry import Entry


@pytest.fixture
def assignment(tmp_path):
    return make_course(tmp_path)


def special(name, **attributes):
    info = zipfile.ZipInfo(name)
    for key, value in attributes.items():
        setattr(info, key, value)
    return info


ONLY_TOTAL = "def total(x):\n    return x.sum()\n"
ONLY_DOUBLE = "def double(x):\n    return 2 * x\n"
CLUTTER = ["__MACOSX/warmup.py", "._warmup.py", ".ipynb_checkpoints/a.py", ".venv/lib/warmup.py"]
CLEAR = {
    "renamed": ({"homework.PY": RIGHT}, "homework.py"),
    "suffix": ({"warmup-1.py": RIGHT}, "warmup-1.py"),
    "wrapped": ({"my work/final/warmup.py": RIGHT}, "my work/final/warmup.py"),
    "zip in zip": ({"a.zip": zipped({"b.zip": zipped({"w.py": RIGHT})})}, "a.zip/b.zip/w.py"),
    "windows zip": ({"a.zip": zipped({"hw\\warmup.py": RIGHT})}, "a.zip/hw/warmup.py"),
    "clutter": (dict.fromkeys(CLUTTER, SQUARES) | {"x.py": RIGHT, "a.pdf": "%PDF"}, "x.py"),
    "venv": ({"x.py": RIGHT, "env/pyvenv.cfg": "", "env/bin/warmup.py": SQUARES}, "x.py"),
    "stub and notebook": ({"warmup.py": STUB, "warmup.ipynb": notebook(RIGHT)}, "warmup.ipynb"),
    "two stubs": ({"warmup.py": STUB, "warmup.ipynb": notebook(STUB)}, "warmup.py"),
    "a copy": ({"warmup.py": RIGHT, "warmup copy.py": RIGHT}, "warmup.py"),
    "their tests": ({"a.py": RIGHT, "test_public.py": SQUARES, "conftest.py": SQUARES}, "a.py"),
    "helper": (
        {"hw/warmup.py": f"from more import total\n{ONLY_DOUBLE}", "hw/more.py": ONLY_TOTAL},
        "hw/warmup.py",
    ),
    "driver": ({"warmup.py": RIGHT, "a.py": "from warmup import double, total"}, "warmup.py"),
    "renamed with driver": ({"hw.py": RIGHT, "a.py": "from hw import double"}, "hw.py"),
    "course copy": (
        {"assignments/1/warmup.py": RIGHT, "assignments/2/warmup.py": SQUARES},
        "assignments/1/warmup.py",
    ),
}


@pytest.mark.parametrize(("sent", "chosen"), CLEAR.values(), ids=CLEAR)
def test_takes_the_one_plausible_file_and_notes_it(assignment, sent, chosen):
    download = {f"ada/{name}": data for name, data in sent.items()} | {"bo.py": RIGHT}
    ada = by_id(take_in(assignment, download))["ada"]
    assert (ada.file, ada.score, warnings(ada)) == (chosen, 30, "")
    assert chosen == "warmup.py" or f"Graded {chosen}." in [note.text for note in ada.notes]


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)} if depth > 1 else {"warmup.py": RIGHT})


LINK = special("ada/warmup.py", external_attr=(stat.S_IFLNK | 0o777) << 16)
UNCLEAR = {
    "two files": (
        {"ada/a.py": RIGHT, "ada/b.py": SQUARES},
        "Several files hold answers: a.py, b.py",
    ),
    "two versions": ({"ada/warmup.py": SQUARES, "ada/warmup (1).py": RIGHT}, "Several files"),
    "module and notebook": ({"ada.py": RIGHT, "ada.ipynb": notebook(SQUARES)}, "Several files"),
    "more elsewhere": ({"ada/warmup.py": ONLY_TOTAL, "ada/final.py": RIGHT}, "Several files"),
    "pdf": ({"ada.pdf": "%PDF"}, "only ada.pdf"),
    "tests only": ({"ada/test_public.py": "import torch"}, "only test_public.py"),
    "empty": ({"ada.py": " \n"}, "ada.py is empty"),
    "corrupt notebook": ({"ada.ipynb": '{"cells": ['}, "ada.ipynb"),
    "corrupt beside stub": ({"ada/warmup.py": STUB, "ada/warmup.ipynb": "{"}, "warmup.ipynb"),
    "corrupt zip": ({"ada.zip": zipped({"warmup.py": RIGHT})[:-30]}, "ada.zip is damaged"),
    "climbs": ({"ada/../../warmup.py": RIGHT}, "climbs out"),
    "climbs within": ({"ada.zip": zipped({"/tmp/warmup.py": RIGHT})}, "climbs out"),
    "link": ({LINK: "../bo.py"}, "symbolic link"),
    "bzip2": ({special("ada.py", compress_type=zipfile.ZIP_BZIP2): RIGHT}, "other than deflate"),
    "deep": ({"ada.zip": nested(4)}, "more than 3 deep"),
    "much code": ({f"ada/{n}.py": RIGHT + "#" * 10**6 for n in range(3)}, "over 2 MB of code"),
    "many files": ({f"ada/{n}.py": "" for n in range(501)}, "More than 500"),
}


@pytest.mark.parametrize(("sent", "cause"), UNCLEAR.values(), ids=UNCLEAR)
def test_neither_guesses_nor_gives_zero(assignment, sent, cause):
    grades = by_id(take_in(assignment, sent | {"bo.py": RIGHT}))
    assert (grades["ada"].status, grades["ada"].score) == ("ungraded", None)
    assert cause in warnings(grades["ada"])
    assert grades["bo"].score == 30


def test_scratch_work_beside_the_expected_file_is_flagged(assignment):
    [ada] = take_in(assignment, {"ada/warmup.py": RIGHT, "ada/try.py": SQUARES}).rows
    assert (ada.score, warnings(ada)) == (30, "Graded warmup.py; try.py has answers too.")


def test_the_ta_chooses_among_files(assignment):
    write(
        assignment.root, {"grades/1/adjustments.csv": "student,kind,value,reason\nada,file,b.py,x"}
    )
    ada = by_id(take_in(assignment, {"ada/a.py": RIGHT, "ada/b.py": SQUARES, "bo.py": RIGHT}))[
        "ada"
    ]
    assert (ada.score, warnings(ada)) == (20, "")


def test_a_bomb_is_refused_unread(assignment):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as bomb:
        bomb.writestr("warmup.py", RIGHT)
        bomb.filelist[0].file_size = files.MAX_BYTES + 1
    grades = by_id(take_in(assignment, {"ada.zip": buffer.getvalue(), "bo.py": RIGHT}))
    assert "expands past the limit of 256 MB" in warnings(grades["ada"])


def test_entries_are_counted_before_the_index_is_parsed(assignment, monkeypatch):
    monkeypatch.setattr(files, "MAX_ENTRIES", 20)
    crowd = {f".venv/{n}": "" for n in range(20)} | {"warmup.py": RIGHT}
    [ada] = take_in(assignment, {"ada.zip": zipped(crowd)}).rows
    assert "limit of 20 entries" in warnings(ada)
    monkeypatch.setattr(archive, "MAX_DOWNLOAD_ENTRIES", 20)
    download = write(assignment.root, {"all.zip": zipped(crowd)}) / "all.zip"
    monkeypatch.setattr(zipfile, "ZipInfo", None)
    with pytest.raises(Refused, match="limit of 20 entries"):
        take_in(assignment, download)


def test_a_folder_with_links_pipes_and_odd_names(assignment):
    folder = write(assignment.root / "in", {"bo/warmup.py": RIGHT, "roster.csv": "id"})
    (folder / os.fsdecode(b"caf\xe9.py")).write_text(RIGHT)
    (folder / "ada.py").symlink_to(assignment.solution)
    (folder / "cy").mkdir()
    os.mkfifo(folder / "di.py")
    grades = take_in(assignment, folder)
    assert {g.id: g.score for g in grades.rows if g.score} == {"bo": 30, "caf\\udce9": 30}
    assert [warnings(g) for g in grades.rows if not g.score] == [
        "ada.py is a symbolic link.",
        "No .py or .ipynb file was handed in, nor any other file.",
        "di.py is not an ordinary file.",
    ]
    assert "Not read: roster.csv is no student's work." in grades.notices


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["00417.py", "417.py", "jan.doe.py"], ["00417", "417", "jan.doe"]),
        (["all/week 1/ada.py", "all/week 1/bo.py"], ["ada", "bo"]),
        (["all/ada/warmup.py", "all/bo/warmup.py", "__MACOSX/all/._ada"], ["ada", "bo"]),
        (["ada/warmup.py"], ["ada"]),
        (["ada/hw/warmup.py"], ["ada"]),
        (["submissions/ada.py"], ["ada"]),
        (["ada_2_3_final.py", "bo_2_3_final.py"], ["ada_2_3_final", "bo_2_3_final"]),
        (["2027_11_a.py", "2027_12_a.py"], ["2027_11_a", "2027_12_a"]),
        ([f"cs_1_{n}_a.py" for n in range(1, 5)], [f"cs_1_{n}_a" for n in range(1, 5)]),
        (["hw/doe_44_8823_warmup.py"], ["44"]),
        (["LATE_anon_a1B2c_8823_warmup.py", "anon_12345_8824_warmup.py"], ["12345", "a1B2c"]),
        (
            [
                "HW_1_s_1_attempt_2027-03-01-10-00-00_a.py",
                "HW_1_t_2_attempt_2027-03-01-10-00-00_a.py",
            ],
            ["s_1", "t_2"],
        ),
        (["c/source/1/warmup.py", "c/submitted/ada/1/warmup.py", "c/submitted/bo/2/x.py"], ["ada"]),
        (["submitted/ada/ps1/warmup.py", "submitted/ada/ps2/other.py"], ["ada"]),
    ],
)
def test_finds_the_students(assignment, names, ids):
    grades = take_in(assignment, dict.fromkeys(names, RIGHT))
    assert [(grade.id, grade.score) for grade in grades.rows] == [(id, 30) for id in ids]


def test_canvas(assignment):
    download = {
        "doejan_LATE_4410_882301_warmup-1.py": RIGHT,
        "team_7_4411_882302_warmup.py": RIGHT,
        "müllerzoë_4412_882303_20231234_warmup.py": RIGHT,
        "o_neil_4413_882310_warmup-6f1c2a9e-1b2c-4d5e-8f90-123456789abc.py": RIGHT,
        "o_neil_4413_99304_warmup.py": SQUARES,
        "li_4414_882305_warmup-2.py": answers(total="import more"),
        "li_4414_882306_more-2.py": "x = 1",
        "roe_4415_text.html": "<p>sorry</p>",
        "by-email.py": RIGHT,
    }
    grades = by_id(take_in(assignment, download))
    assert {id: (g.name, g.score) for id, g in grades.items()} == {
        "4410": ("doejan", 30),
        "4411": ("team_7", 30),
        "4412": ("müllerzoë", 30),
        "4413": ("o_neil", 30),
        "4414": ("li", 30),
        "4415": ("roe", None),
        "by-email": ("", 30),
    }
    assert "late but not how late" in warnings(grades["4410"])
    assert "only text.html" in warnings(grades["4415"])
    assert "not named like the rest" in warnings(grades["by-email"])


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_moodle(assignment, joint):
    download = {
        f"Jan Doe_58_assignsubmission_file{joint}warmup.py": RIGHT,
        f"Jan Doe_58_assignsubmission_onlinetext{joint}onlinetext.html": "hi",
        f"Jan Doe_59_assignsubmission_file{joint}warmup.py": SQUARES,
    }
    rows = take_in(assignment, download).rows
    assert [(g.id, g.name, g.score) for g in rows] == [("58", "Jan Doe", 30), ("59", "Jan Doe", 20)]
    assert rows[0].handin.prefix == f"Jan Doe_58_assignsubmission_file{joint}"


def test_blackboard_counts_the_latest_attempt(assignment):
    first, second = (f"HW_1_j_doe_attempt_2027-03-0{day}-10-00-00" for day in (4, 5))
    early = {f"{first}_warmup.py": SQUARES, f"{first}.txt": "Name: Jan Doe (j_doe)\r\nAssignment"}
    both = early | {f"{second}_final.py": RIGHT, f"{second}.txt": "Name: Jan Doe (j_doe)\n"}
    for download in both, early:  # an old download does not undo a newer one
        grades = take_in(assignment, download)
        [jan] = grades.rows
        assert (jan.id, jan.name, jan.raw, jan.days_late) == ("j_doe", "Jan Doe", 30, 1)
    assert take_in(assignment, early, prune=True).rows[0].raw == 20
    assert any("read as UTC-05:00" in notice for notice in grades.notices)


def test_nbgrader_times(assignment):
    stamps = {
        "a": "2027-03-05 04:59:00.000000 UTC",
        "b": "2027-03-05 04:59:00.120000 UTC\n",
        "c": "2027-03-05 05:30:00.000000 Europe/Berlin",
        "d": "2027-03-07 00:00:00",
        "e": "last Tuesday",
    }
    download = {f"submitted/{id}/1/warmup.ipynb": notebook(RIGHT) for id in stamps}
    download |= {f"submitted/{id}/1/timestamp.txt": stamp for id, stamp in stamps.items()}
    rows = take_in(assignment, download).rows
    assert [grade.score for grade in rows] == [30, 27, 30, 24, 30]
    assert "'last Tuesday', is unreadable" in warnings(rows[-1])


def test_nbgrader_with_several_assignments_is_not_guessed(assignment):
    with pytest.raises(Refused, match=r"several assignments \(ps1, ps2\)"):
        take_in(assignment, {"submitted/a/ps1/x.py": RIGHT, "submitted/b/ps2/y.py": RIGHT})


@pytest.fixture(scope="module")
def shared_assignment(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("course"))


PIECES = [
    "a",
    "_",
    "7",
    "_12_",
    "/",
    ".py",
    "LATE",
    "anon_",
    "submitted/",
    "_assignsubmission_file",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sets(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join), max_size=4))
def test_any_names_are_sorted_or_refused(shared_assignment, names):
    paths = {tuple(filter(None, name.split("/"))) for name in names} - {()}
    entries = [Entry(parts, io.BytesIO) for parts in paths]
    try:
        handins = sort_out(entries, shared_assignment.root, shared_assignment).handins
    except Refused as error:
        assert "several assignments" in str(error)
    else:
        assert len({handin.id for handin, _ in handins}) == len(handins)
        assert sum(len(own) for _, own in handins) <= len(entries)
