"""The autograder zip, unpacked in Gradescope's layout and run through its own scripts."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from decoys import WITHOUT_LANDLOCK
from lab import FILES, body, grade, scores
from publishing import OFFLINE, lend_libraries, run
from sandbox.test_confinement import as_root, open_python  # noqa: F401
from support import grader, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")

UNRULY = """
import ctypes
def first(x):
    while True:
        pass
def pick(x, index):
    ctypes.string_at(0)
def last(f, x):
    return f(x) + 1
"""
# Passes the public test of pick, and tries to show what the hidden one gives it.
PRYING = """
SIZE = 3
SIZE += undefined
def first(x):
    return x
def pick(x, index):
    if len(x) != SIZE:
        print(x.tolist())
        raise ValueError(x.tolist())
    return x[index]
def last(f, x):
    return f(x) + 1
"""
SHUT_OUT_AND_GREEDY = r"""
import ctypes, os, re, time, torch
def pick(x, index):
    os.stat(f"{ROOT}/venv/bin/python")  # the way there is open
    for name in (
        "source/course/solutions/lab/test_hidden.py", "source/course/solutions/lab/lab.py",
        "source/course/assignments/lab/test_public.py", "submission_metadata.json",
        "results/results.json",
    ):
        try:
            open(f"{ROOT}/{name}").close()
        except PermissionError:
            continue
        raise ValueError(name)
    return x[index]
def last(f, x):
    try:
        held = torch.ones(50_000_000)
    except RuntimeError:
        return f(x) + 1
    # Takes its own copy of each inherited page, which no limit of the sandbox counts.
    maps = open("/proc/self/maps").read()
    for low, high in re.findall(r"(?m)^(\w+)-(\w+) rw-p 0+ 00:00 0", maps):
        low, high, populate_write = int(low, 16), int(high, 16), 23
        ctypes.CDLL(None).madvise(ctypes.c_void_p(low), ctypes.c_size_t(high - low), populate_write)
    time.sleep(10)
"""
WORK = {"unruly": UNRULY, "prying": PRYING, "empty": ""}
SETTINGS = "assignments/lab/assignment.toml"
WITH_A_QUESTION = {SETTINGS: FILES[SETTINGS] + "[questions.why]\npoints = 5\nprompt = 'Why?'"}
# Stands in for conda-forge: this Python and this make.
MICROMAMBA = f"""\
#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" && ln -s "{sys.executable}" "$2/bin/python" && ln -s "$(command -v make)" "$2/bin"
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """/autograder, after setup.sh. It is where another user can reach it."""
    home = tmp_path_factory.mktemp("gradescope")
    built = grader("gradescope", "lab", cwd=write(home / "course", FILES | WITH_A_QUESTION))
    assert built.returncode == 0, built.stdout + built.stderr
    assert "manual grading too, for why" in built.stdout
    assert "set 111 points, 10 minutes, and at least 768 MB" in built.stdout
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        with zipfile.ZipFile(home / "course/dist/gradescope-lab.zip") as archive:
            for member in archive.infolist():
                Path(archive.extract(member, root / "source")).chmod(member.external_attr >> 16)
        shutil.rmtree(home / "course")
        shutil.copy(root / "source/run_autograder", root)
        write(root, {"submission_metadata.json": "{}"})
        write(home, {"bin/micromamba": MICROMAMBA}).joinpath("bin/micromamba").chmod(0o755)
        lend_libraries(root / "venv")
        path = f"{home}/bin:{os.environ['PATH']}"
        env = OFFLINE | {"AUTOGRADER": folder, "PATH": path, "CPU_INDEX": ""}
        done = run(root / "source/setup.sh", cwd=root, env=env)
        assert done.returncode == 0, done.stderr
        yield root


def autograde(root, files, *wrapper, env=None):
    """The results, and the log that staff see."""
    shutil.rmtree(root / "submission", ignore_errors=True)
    write(root / "submission", files)
    done = run(
        *wrapper, root / "run_autograder", cwd=root, env={"AUTOGRADER": str(root), **(env or {})}
    )
    assert done.returncode == 0, done.stderr
    return json.loads((root / "results/results.json").read_bytes()), done.stdout + done.stderr


def earned(results):
    return {t["name"].partition(":")[0]: t["score"] for t in results["tests"] if "score" in t}


def with_python(image, root, python):
    """The same image in `root`, with a shell script in place of its Python."""
    shutil.copytree(image / "source", root / "source")
    shutil.copy(image / "run_autograder", root)
    write(root, {"venv/bin/python": f"#!/bin/sh\n{python}\n", "submission_metadata.json": "{}"})
    (root / "venv/bin/python").chmod(0o755)
    return root


@pytest.fixture(scope="module")
def results(image):
    return {name: autograde(image, {"lab.py": work})[0] for name, work in WORK.items()}


def test_the_scores_are_those_of_grade(results, tmp_path):
    graded = grade(tmp_path, {f"{name}.py": work for name, work in WORK.items()}, "--jobs", "1")
    assert [exercise.status for exercise in graded["unruly"].exercises] == [
        *("timeout", "crashed", "passed")
    ]
    for name, result in graded.items():
        assert (results[name]["score"], earned(results[name])) == (result.score, scores(result))
    # grade leaves an empty file to a person, where Gradescope needs a number.
    assert graded.keys() == {"unruly", "prying"}
    assert results["empty"]["score"] == 0
    assert "lab.py is empty" in results["empty"]["output"]


def test_public_tests_are_visible_and_all_that_depends_on_hidden_ones_waits(results):
    result = results["prying"]
    visible = {t["name"]: t for t in result["tests"] if t["visibility"] == "visible"}
    waiting = {t["name"]: t for t in result["tests"] if t["visibility"] == "after_published"}
    assert {name: test["status"] for name, test in visible.items()} == {
        "first: 0 of 1 public tests": "failed",
        "pick: 1 of 1 public tests": "passed",
        "last: 1 of 1 public tests": "passed",
    }
    assert "lab.py:4" in visible["first: 0 of 1 public tests"]["output"]
    assert not any("score" in test for test in visible.values())
    assert waiting["pick: score"]["output"] == "failed: (hidden) Picks from other tensors."
    assert "may have cost points in pick" in waiting["Notes"]["output"]
    assert "cost points" not in json.dumps([visible, result["output"]])
    assert "8675309" not in json.dumps(result)
    assert "why is marked by hand: up to 5 more points." in result["output"]
    assert result["stdout_visibility"] == "hidden"
    assert {part["output_format"] for part in (result, *result["tests"])} == {"text"}


@pytest.mark.parametrize("files", [{}, {"essay.pdf": "%PDF"}, {"lab.ipynb": "{"}])
def test_what_cannot_be_read_gets_a_reason(image, files):
    result, _ = autograde(image, files)
    assert result["score"] == 0
    assert result["output"].startswith("Nothing was graded.")
    assert all(name in result["output"] for name in files)


def test_valid_results_exist_before_python_starts_and_outlast_its_death(image, tmp_path):
    root = with_python(image, tmp_path, "cp results/results.json early.json; kill -KILL $$")
    result, log = autograde(root, {"lab.py": body("return x[index]")})
    assert result == json.loads((root / "early.json").read_bytes())
    assert "this is not your grade" in result["output"]
    assert "stopped with status 137" in log


@pytest.fixture(scope="module")
def without_landlock(image, open_python):  # noqa: F811
    """A run whose `pick` is right if it is shut out, and whose `last` would take over 768 MB."""
    with tempfile.TemporaryDirectory() as folder:
        root = with_python(image, Path(folder), f'exec "{open_python}" "$@"')
        settings = root / "source/course/assignments/lab/assignment.toml"
        settings.write_text(settings.read_text().replace("seconds = 0.8", "seconds = 20"))
        work = f"ROOT = {folder!r}\n{SHUT_OUT_AND_GREEDY}"
        libraries = {"LD_LIBRARY_PATH": str(Path(open_python).parents[1] / "lib")}
        wrapper = sys.executable, "-c", WITHOUT_LANDLOCK
        return autograde(root, {"lab.py": work}, *wrapper, env=libraries)


@as_root
def test_without_landlock_another_user_is_shut_out(without_landlock):
    result, log = without_landlock
    assert "Confinement: user" in log
    assert earned(result)["pick"] == 10


@as_root
def test_a_run_that_would_overfill_the_container_starts_again_with_less(without_landlock):
    result, log = without_landlock
    assert earned(result)["last"] == 100, (result, log)
    assert "only 128 MB" in result["tests"][-1]["output"]


@pytest.mark.parametrize(
    ("setting", "says"),
    [('devices = ["cuda"]\n[limits]', "only a CPU"), ("[limits]\nmemory_mb = 300", "812 MB")],
)
def test_an_assignment_that_cannot_run_there_is_refused(tmp_path, setting, says):
    write(tmp_path, FILES | {SETTINGS: FILES[SETTINGS].replace("[limits]", setting)})
    done = grader("gradescope", "lab", cwd=tmp_path)
    assert (done.returncode, says in done.stderr) == (2, True)
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize(("fork_does", "fits"), [("pass", True), ("data.reverse()", False)])
@pytest.mark.parametrize("other_user", [False, pytest.param(True, marks=as_root)])
def test_the_limit_counts_a_page_once_until_a_fork_writes_to_it(fork_does, fits, other_user):
    """In a process of its own, as the limit ends all that its process has started."""
    forks = (
        "import os, time\ndata = bytearray(b'x') * 100_000_000\n"
        "if os.fork():\n    os.wait()\nelse:\n"
        f"    {'os.setuid(65534)' * other_user}\n"
        f"    {fork_does}\n    time.sleep({0.3 if fits else 30})"
    )
    script = (
        "import subprocess, sys\nfrom grader.publish.memory_guard import memory_limit\n"
        f"with memory_limit(180):\n    subprocess.run([sys.executable, '-c', {forks!r}])"
    )
    # As in a container, root may then not read the other user's memory map.
    wrapper = ["setpriv", "--bounding-set=-sys_ptrace"] * other_user
    done = subprocess.run([*wrapper, sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode == 0, "Overfull" in done.stderr) == (fits, not fits)
