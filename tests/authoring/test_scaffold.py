"""`grader init` and `grader new`, and a first course from an installed copy of the grader."""

import csv
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from publishing import OFFLINE, commit, contents, lend_libraries, run
from support import REPO, grader, write

from grader.authoring import scaffold
from grader.course import Course
from grader.errors import Refused


def test_init_keeps_what_a_folder_holds(tmp_path):
    before = contents(write(tmp_path, {"README.md": "Mine.", ".gitignore": "mine"}))
    scaffold.init(tmp_path)
    scaffold.new(Course(tmp_path), "week-2")
    assert before.items() < contents(tmp_path).items()
    assert Course(tmp_path).ids() == ["1.1", "week-2"]


@pytest.mark.parametrize(
    ("action", "name", "said"),
    [
        ("init", ".", "already a course"),
        ("init", "README.md", "is a file"),
        ("new", "1.1", "exists already"),
        ("new", "draft", "exists already"),
        *(("new", id, "cannot name a folder") for id in ("../up", "a/b", "", "..", "a b", "1.")),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, action, name, said):
    scaffold.init(tmp_path)
    before = contents(write(tmp_path, {"solutions/draft/answers.py": "mine"}))
    with pytest.raises(Refused, match=said):
        scaffold.init(tmp_path / name) if action == "init" else scaffold.new(Course(tmp_path), name)
    assert contents(tmp_path) == before


def test_update_gives_a_course_the_makefile_and_keeps_what_was_edited(tmp_path):
    scaffold.init(tmp_path)
    write(tmp_path, {".gitignore": "mine"})
    done = grader("init", "--update", ".", cwd=tmp_path)
    assert "Kept .gitignore" in done.stdout
    made = contents(tmp_path)
    assert made[".gitignore"] == b"mine"
    assert {".github/workflows/grade.yml", ".github/workflows/verify.yml"} < made.keys()
    assert "make release" in run("make", cwd=tmp_path).stdout
    assert "0 files changed" in grader("init", "--update", ".", cwd=tmp_path).stdout


def output(*command, cwd):
    done = run(*command, cwd=cwd, env=OFFLINE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The working tree, course and all, as a repository of its own with its archives in dist/."""
    folder = tmp_path_factory.mktemp("source") / "checkout"
    made = shutil.ignore_patterns(".git", ".venv", "build", "dist", "grades", "*_cache", "*.pyc")
    shutil.copytree(REPO, folder, ignore=made)
    commit(folder)
    output(sys.executable, "-m", "hatchling", "build", cwd=folder)
    return folder


def test_no_archive_holds_the_courses_answers_or_hidden_tests(checkout):
    with zipfile.ZipFile(next(checkout.glob("dist/*.whl"))) as wheel:
        files = [(name, wheel.read(name)) for name in wheel.namelist()]
    with tarfile.open(next(checkout.glob("dist/*.tar.gz"))) as sdist:
        files += [(entry.name, sdist.extractfile(entry).read()) for entry in sdist]
    secrets = [path.read_bytes() for path in checkout.glob("solutions/*/*.py")]
    assert secrets
    assert sum(name.endswith("grader/publish/install.sh") for name, _ in files) == 2
    for name, data in files:
        assert not {"solutions", "assignments", "benchmarks", "tests"} & set(Path(name).parts)
        assert not any(secret in data for secret in secrets), name


@pytest.mark.skipif(sys.platform != "linux", reason="grade needs confinement")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_first_course(checkout, tmp_path, source):
    home, course = tmp_path / "venv", tmp_path / "my course"
    lend_libraries(home)
    package = next(checkout.glob("dist/*.whl")) if source == "wheel" else f"git+{checkout.as_uri()}"
    output(home / "bin/python", "-m", "pip", "install", "--no-compile", package, cwd=tmp_path)
    output(home / "bin/grader", "init", course, cwd=tmp_path)

    # Right only if it is the installed copy that runs it.
    answer = f"""
        import grader
        def row_sums(x):
            return x @ x.new_ones(x.shape[1]) * grader.__file__.startswith({str(home)!r})
    """
    write(tmp_path, {"class/right.py": answer, "class/wrong.py": "def row_sums(x): return x"})
    output(home / "bin/grader", "grade", "1.1", "../class", cwd=course)
    rows = csv.DictReader((course / "grades/1.1/grades.csv").read_text("utf-8-sig").splitlines())
    assert {row["student"]: row["score"] for row in rows} == {"right": "10", "wrong": "0"}


def test_a_new_course_sets_itself_up_and_makes_a_release(tmp_path):
    course = tmp_path / "my course"
    assert grader("init", course).returncode == 0
    lend_libraries(course / ".venv")
    said = output("make", "verify", "STRENGTH=1", "release", "DIR=../a copy", cwd=course)
    assert said.count("ok     1.1: 1 exercise, 2 tests") == 2
    assert "Strength: the tests catch" in said
    assert "make check ASSIGN=1.1" in (tmp_path / "a copy/README.md").read_text()
