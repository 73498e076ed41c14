"""No finished result is lost or doubled, and the rerun equals a clean run."""

import os
import pty
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, nullcontext
from functools import partial
from types import SimpleNamespace

import psutil
import pytest
from staff.classroom import (
    RIGHT,
    SQUARES,
    VECTORS_ONLY,
    made_up_result,
    make_course,
    read_csv,
    zipped,
)
from support import COMMAND, write

from grader.course import Course
from grader.errors import GraderFault
from grader.staff import grade

SIZE = 90


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root = make_course(tmp_path_factory.mktemp("course")).root
    kinds = (RIGHT, SQUARES, VECTORS_ONLY)
    write(root, {"in.zip": zipped({f"s{n}.py": f"# {n}\n{kinds[n % 3]}" for n in range(SIZE)})})
    finish(start(root, root / "clean"))
    return root


def start(course, out, **options):
    command = [*COMMAND, "grade", "1", "in.zip", "--out", out]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=course, text=True, **pipes | options)


def finish(run, status=0):
    said, complained = run.communicate()
    assert run.returncode == status, complained
    return said + complained


def saved(out):
    try:
        with closing(sqlite3.connect(f"file:{out}/1/gradebook.sqlite?mode=ro", uri=True)) as db:
            return db.execute("SELECT * FROM results ORDER BY number").fetchall()
    except sqlite3.OperationalError:
        return []


def wait_for(run, out, count):
    while len(saved(out)) < count and run.poll() is None:
        time.sleep(0.01)


def assert_resumes(course, out):
    kept = saved(out)
    assert f"Judged {SIZE - len(kept)} now" in finish(start(course, out))
    assert saved(out)[: len(kept)] == kept
    assert sorted(row[1] for row in saved(out)) == sorted(f"s{n}" for n in range(SIZE))
    assert outputs(out) == outputs(course / "clean")


def outputs(out):
    files = (p for p in out.rglob("*") if p.is_file() and "gradebook" not in p.name)
    return {path.relative_to(out): path.read_bytes() for path in files}


def test_kill_at_random_moments(course, tmp_path):
    chance = random.Random(0)
    # While starting and reading, twice while judging, and while writing the reports.
    for count in (0, 0, chance.randrange(1, 30), chance.randrange(40, 70), SIZE):
        kept, run = saved(tmp_path), start(course, tmp_path)
        wait_for(run, tmp_path, count)
        time.sleep(chance.uniform(0, 0.03 if count else 0.6))
        run.kill()
        run.communicate()
        assert saved(tmp_path)[: len(kept)] == kept
    assert_resumes(course, tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_full_disk(course, tmp_path):
    def fill_disk(run, room):
        resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (room, room))
        assert "Finished results are kept" in finish(run, status=3)

    run = start(course, tmp_path)
    wait_for(run, tmp_path, 5)
    fill_disk(run, 1000)
    assert 5 <= len(saved(tmp_path)) < SIZE
    assert_resumes(course, tmp_path)

    fill_disk(start(course, tmp_path), (tmp_path / "1/report.html").stat().st_size - 1)
    assert outputs(tmp_path) == outputs(course / "clean")


def test_two_runs_at_once(course, tmp_path):
    runs = [start(course, tmp_path) for _ in range(2)]
    said = "".join(finish(run) for run in runs)
    assert f"Judged {SIZE} now" in said
    assert "Waiting for another run" in said
    assert "Judged 0 now" in said
    assert_resumes(course, tmp_path)


def test_ctrl_c_during_the_progress_bar(course, tmp_path):
    screen, terminal = pty.openpty()
    run = start(course, tmp_path, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    wait_for(run, tmp_path, 5)
    judges = psutil.Process(run.pid).children(recursive=True)
    run.send_signal(signal.SIGINT)
    run.communicate()
    shown = os.read(screen, 2**16).decode(errors="replace")
    os.close(screen)
    os.close(terminal)
    assert (run.returncode, "Grading" in shown, "Traceback" in shown) == (130, True, False)
    _, alive = psutil.wait_procs(judges, timeout=2)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []
    assert 5 <= len(saved(tmp_path)) < SIZE


class StandIn(nullcontext):
    """An engine whose results are on the CPU alone, and which fails on the student s1."""

    def __init__(self, *args, **options):
        super().__init__(self)

    def info(self, assignment):
        return SimpleNamespace(versions={}, confinement="none")

    prepare = prove = info

    def judge_all(self, assignment, work):
        for key, submission in work:
            unlucky = submission.main == "s1.py"
            yield key, GraderFault("Out of processes.") if unlucky else made_up_result("")


@pytest.fixture
def stand_in(course, tmp_path, monkeypatch):
    monkeypatch.setattr(grade, "Engine", StandIn)
    return partial(grade.grade_class, Course(course).assignment("1"), course / "in.zip", tmp_path)


def test_a_fault_of_the_machine_is_nobodys_zero(stand_in, tmp_path):
    run = stand_in()
    assert (run.judged, run.faults) == (SIZE - 1, 1)
    row = read_csv(tmp_path / "1/grades.csv")[1]
    assert (row["student"], row["status"], row["score"]) == ("s1", "ungraded", "")
    assert "Out of processes." in row["notes"]
    assert len(saved(tmp_path)) == SIZE - 1


def test_cuda_finishes_when_no_test_takes_a_device(stand_in):
    assert stand_in(device="cuda").grades.rows[0].score == 30
    assert stand_in(device="cuda").judged == 0


def test_again_judges_everything_once_more(stand_in):
    assert [stand_in(again=again).judged for again in (False, True, False)] == [SIZE - 1] * 2 + [0]


def test_a_new_library_or_model_solution_judges_again(tmp_path, monkeypatch):
    monkeypatch.setattr(grade, "Engine", StandIn)
    assignment, site = make_course(tmp_path), tmp_path / "site"
    source = write(tmp_path / "in", {"ada.py": RIGHT})
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    judged = []
    for change in ("", "", "site/einops-9.dist-info/METADATA", "solutions/1/warmup.py", ""):
        write(tmp_path, {change: "# changed"} if change else {})
        judged.append(grade.grade_class(assignment, source, tmp_path / "grades").judged)
    assert judged == [1, 0, 1, 1, 0]
