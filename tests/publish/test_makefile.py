"""The student's Makefile: what it passes to the grader, and how it brings .venv up to date."""

import os
import shutil
import sys
import sysconfig
import zipfile

import pytest
from lab import FILES
from publishing import OFFLINE, contents, lend_libraries, publish, run, set_up_already
from support import write

OLD_PYTHON = "#!/bin/sh\necho 3.11\n"
# A new environment then finds pip, hatchling and the grader's libraries without a download.
BORROWING = OFFLINE | {"PYTHONPATH": sysconfig.get_path("purelib"), "PIP_COMPILE": "0"}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    root = tmp_path_factory.mktemp("released")
    second = {name.replace("/lab/", "/2.3/"): text for name, text in FILES.items()}
    return publish(write(root / "course", FILES | second), root / "copy")


@pytest.fixture
def copy(released, tmp_path):
    return shutil.copytree(released, tmp_path / "my work")


def script(path, text):
    write(path.parent, {path.name: text})
    path.chmod(0o755)
    return path


def echoing(copy, status=0):
    """Sets the copy up with a grader that prints its arguments, and with no Python to start."""
    set_up_already(copy / ".venv")
    script(copy / ".venv/bin/grader", f"#!/bin/sh\nprintf '%s|' \"$@\"\nexit {status}\n")
    return copy


@pytest.mark.parametrize(
    ("folder", "words", "passed"),
    [
        (".", ["check", "ASSIGN=2.3", "DEVICE=cpu", "ALL=1"], "check|2.3|--device|cpu|--all|"),
        (".", ["check", "2.3"], "check|2.3|"),
        (".", ["check", "2.3", "pick"], "check|2.3|--exercise|pick|"),
        (".", ["hint", "pick", "ASSIGN=2.3"], "hint|2.3|pick|"),
        (".", ["submit", "lab", "FILE=my `work`.py"], "submit|lab|--file|my `work`.py|"),
        (".", ["check"], "check|"),
        ("assignments/2.3", ["check"], "check|2.3|"),
        ("assignments/2.3", ["check", "pick"], "check|2.3|--exercise|pick|"),
        ("assignments/2.3", ["watch", "lab"], "check|lab|--watch|"),
    ],
)
def test_make_passes_on_what_was_typed(copy, folder, words, passed):
    done = run("make", *words, cwd=echoing(copy) / folder, env={"ROOT": "/other", "HERE": "x"})
    assert (done.returncode, done.stdout, done.stderr) == (0, passed, "")


@pytest.mark.parametrize(
    ("status", "words", "ci", "outcome"),
    [
        (1, [], "", (1, False)),
        (1, [], "true", (1, False)),
        (3, [], "", (2, True)),
        (1, ["MAKE_VERSION=3.81"], "", (0, False)),
        (1, ["MAKE_VERSION=3.81"], "true", (2, True)),
    ],
)
def test_a_failed_check_has_no_error_line_from_make(copy, status, words, ci, outcome):
    done = run("make", "check", "2.3", *words, cwd=echoing(copy, status), env={"CI": ci})
    assert (done.returncode, "***" in done.stderr) == outcome


def test_an_environment_of_an_older_python_is_made_again_as_the_advice_says(copy, tmp_path):
    write(copy / ".venv", {"pyvenv.cfg": "", ".ready": "", "lib/python3.11/x": "", "notes": "mine"})
    old = script(copy / ".venv/bin/python", OLD_PYTHON)
    refused = run("make", "check", "lab", f"PYTHON={old}", cwd=copy)
    assert (refused.returncode, "run: make setup PYTHON=" in refused.stderr) == (2, True)
    assert (copy / ".venv/lib/python3.11").exists()

    done = run("make", f"PYTHON={sys.executable}", cwd=copy, env=BORROWING)
    assert done.returncode == 0, done.stderr
    assert not (copy / ".venv/lib/python3.11").exists()
    assert (copy / ".venv/notes").read_text() == "mine"
    listed = run("make", "list", cwd=copy, env=BORROWING)
    assert ("Lab" in listed.stdout, listed.stderr) == (True, "")


def test_a_folder_that_is_no_environment_is_left_alone(copy):
    before = contents(write(copy / ".venv", {"lib/python-notes.txt": "mine"}))
    done = run("make", "setup", f"PYTHON={sys.executable}", cwd=copy)
    assert (done.returncode, "is not a virtual environment" in done.stderr) == (2, True)
    assert contents(copy / ".venv") == before


def test_a_good_environment_is_reused_and_gets_what_an_assignment_comes_to_require(copy, tmp_path):
    lend_libraries(copy / ".venv")
    done = run("make", cwd=copy, env=BORROWING)
    assert (done.returncode, "Setting up" in done.stdout) == (0, False), done.stderr
    assert list(copy.glob(".venv/lib/*/site-packages/borrowed.pth"))

    with zipfile.ZipFile(tmp_path / "made_up-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("made_up.py", "")
        about = {"METADATA": "Metadata-Version: 2.1\nName: made-up\nVersion: 1\n", "RECORD": ""}
        for name, text in (about | {"WHEEL": "Wheel-Version: 1.0\n"}).items():
            wheel.writestr(f"made_up-1.dist-info/{name}", text)
    settings = copy / "assignments/lab/assignment.toml"
    settings.write_text(f'requires = ["made-up>=1"]\n{settings.read_text()}')
    write(copy, {"assignments/2.3/assignment.toml": "half written"})
    local = {"PIP_NO_INDEX": "1", "PIP_NO_DEPS": "1", "PIP_FIND_LINKS": os.fspath(tmp_path)}
    done = run("make", "setup", cwd=copy / "assignments/lab", env=local)
    assert (done.returncode, "Installing the grader" in done.stderr) == (0, False), done.stderr
    assert run(copy / ".venv/bin/python", "-c", "import made_up", cwd=copy).returncode == 0
