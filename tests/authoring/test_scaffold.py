"""`grader init` and `grader new`, and a first course from an installed copy of the grader."""

import csv
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from publishing import commit, contents, lend_libraries
from support import REPO, write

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


def run(*command, cwd):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The working tree, course and all, as a repository of its own with its archives in dist/."""
    folder = tmp_path_factory.mktemp("source") / "checkout"
    made = shutil.ignore_patterns(".git", ".venv", "build", "dist", "grades", "*_cache", "*.pyc")
    shutil.copytree(REPO, folder, ignore=made)
    commit(folder)
    run(sys.executable, "-m", "hatchling", "build", cwd=folder)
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
    alone = "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile"
    run(home / "bin/python", "-m", "pip", "install", *alone, package, cwd=tmp_path)
    grader = home / "bin/grader"

    run(grader, "init", course, cwd=tmp_path)
    assert run(grader, "verify", cwd=course).startswith("ok     1.1: 1 exercise, 2 tests")
    # Right only if it is the installed copy that runs it.
    answer = f"""
        import grader
        def row_sums(x):
            return x @ x.new_ones(x.shape[1]) * grader.__file__.startswith({str(home)!r})
    """
    write(tmp_path, {"class/right.py": answer, "class/wrong.py": "def row_sums(x): return x"})
    assert "Score: 10/10" in run(grader, "check", "1.1", "--file", "../class/right.py", cwd=course)
    run(grader, "grade", "1.1", "../class", cwd=course)
    rows = csv.DictReader((course / "grades/1.1/grades.csv").read_text("utf-8-sig").splitlines())
    assert {row["student"]: row["score"] for row in rows} == {"right": "10", "wrong": "0"}
