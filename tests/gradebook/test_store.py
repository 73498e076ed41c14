"""Opening a gradebook: one of format 1, a damaged one, and one that is in use."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from gradebook.format_1_class import DOWNLOAD
from staff.classroom import (
    RIGHT,
    blackboard,
    by_id,
    make_course,
    read_csv,
    succeeds,
    take_in,
    warnings,
    zipped,
)
from support import grader, write

from grader.errors import Refused
from grader.gradebook.derive import derive
from grader.gradebook.store import open_gradebook

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture
def assignment(tmp_path):
    return make_course(tmp_path)


@pytest.fixture
def folder(assignment):
    return shutil.copytree(FORMAT_1, assignment.root / "grades/1")


def numbers(folder):
    return [row | {"notes": ""} for row in read_csv(folder / "grades.csv")]


def test_format_1_opens_whole(assignment, folder):
    with open_gradebook(folder) as book:
        grades = by_id(derive(book, assignment))
        code = {id: book.submission(g.submission) for id, g in grades.items() if g.submission}
    assert {id: str(grade.score or "") for id, grade in grades.items() if grade.score} == {
        row["student"]: row["score"] for row in numbers(FORMAT_1) if row["score"] not in ("", "0")
    }
    assert "NAME = 'é'" in code["000"].sources[0].cells[0].text
    assert list(code["001"].notebooks) == ["warmup.ipynb"]
    assert code["004"].code_files == ["warmup.py", "tools.py"]
    assert [record.result.score for record in grades["007"].history] == [20, 30]
    assert warnings(grades["001"]) == ""
    assert warnings(grades["002"]) == "The submission has changed since its adjustment was made."


def test_old_failures_gain_their_typed_fields(assignment, folder):
    with open_gradebook(folder) as book:
        records = book.records()
    squares = records["bo"][0].result.exercises[0].tests[0].failure
    raises, broken = (e.tests[0].failure for e in records["flo"][0].result.exercises)
    assert (squares.kind, squares.comparison.actual.rank) == ("mismatch", 2)
    assert (raises.kind, raises.error, broken.kind) == ("raised", "IndexError", "syntax")


def test_format_1_is_shown_exported_and_regraded(assignment, folder):
    assert "return x * x" in succeeds(assignment.root, "show", "1", "Bo", "--code")
    succeeds(assignment.root, "export")
    assert numbers(folder) == numbers(FORMAT_1)
    said = succeeds(assignment.root, "grade", "1")
    assert ("Judged 8 now" in said, "moved" in said) == (True, False)
    assert numbers(folder) == numbers(FORMAT_1)


def test_a_fix_from_format_1_outlives_the_old_download(assignment, folder):
    grades = by_id(take_in(assignment, DOWNLOAD))
    assert (grades["007"].score, len(grades["007"].attempts)) == (30, 2)
    assert {len(grades[id].attempts) for id in ("000", "001", "003", "004")} == {1}
    assert "changed since" not in warnings(grades["001"]) + warnings(grades["003"])
    changed = by_id(take_in(assignment, DOWNLOAD | blackboard("bo", 7, RIGHT)))["001"]
    assert "submission has changed since" in warnings(changed)


def test_a_failed_migration_leaves_the_gradebook_as_it_was(folder):
    path = folder / "gradebook.sqlite"
    with closing(sqlite3.connect(path, autocommit=True)) as db:
        db.execute("UPDATE students SET state = '{' WHERE id = 'zoë'")
    before = path.read_bytes()
    with pytest.raises(Refused, match="format 1 cannot be read"), open_gradebook(folder):
        pass
    assert path.read_bytes() == before


def test_a_later_format_is_left_alone(folder):
    with closing(sqlite3.connect(folder / "gradebook.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(Refused, match="has format 3"), open_gradebook(folder):
        pass


@pytest.mark.parametrize("length", [0, 100, 4096, 20480, -4096, -1])
def test_a_gradebook_that_is_cut_short_is_refused(assignment, length):
    take_in(assignment, DOWNLOAD)
    path = assignment.root / "grades/1/gradebook.sqlite"
    path.write_bytes(damaged := path.read_bytes()[:length])
    with pytest.raises(Refused, match="is damaged"):
        take_in(assignment, DOWNLOAD)
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("command", [["grade", "1"], ["grade", "1", "in.zip"], ["export"]])
def test_an_empty_gradebook_leaves_the_outputs_alone(assignment, folder, command):
    write(folder, {"gradebook.sqlite": b""})
    write(assignment.root, {"in.zip": zipped({"ada.py": RIGHT})})
    run = grader(*command, cwd=assignment.root)
    assert (run.returncode, "it is empty" in run.stderr) == (2, True)
    assert numbers(folder) == numbers(FORMAT_1)


def test_one_writes_while_a_run_holds_the_lock_and_another_reads(folder):
    with (
        open_gradebook(folder, waiting=pytest.fail) as reader,
        open_gradebook(folder) as writer,
    ):
        with reader.snapshot():
            assert reader.fact("count", int) == 0
            writer.remember("count", 1)
            assert reader.fact("count", int) == 0
        assert reader.fact("count", int) == 1
