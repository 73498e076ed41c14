"""A real `dask scheduler` and real `dask worker` processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from lab import FILES, FULL, body, grade, scores
from support import COMMAND, grader, write

from grader.gradebook.store import open_gradebook

ANSWERS = (
    "return x[index]",
    "return x[index] + 1",
    "import os; os.abort()",
    "return x.gather(0, index)",
)


class Dask:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        file = folder / "scheduler.json"
        self.start(
            "scheduler", "--port=0", "--dashboard-address=127.0.0.1:0", f"--scheduler-file={file}"
        )
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def start(self, *arguments, **env):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        options = {"cwd": self.folder, "env": os.environ | env, "stderr": subprocess.DEVNULL}
        process = self.stack.enter_context(subprocess.Popen(command, **options))
        self.stack.callback(process.kill)
        return process

    def worker(self, name, **env):
        """With a temporary folder of its own, in which its sandboxes can be seen."""
        (home := self.folder / name).mkdir()
        options = ("--nthreads=1", "--no-nanny", "--dashboard-address=127.0.0.1:0")
        return self.start("worker", self.address, *options, TMPDIR=str(home), **env)


def wait_for(condition):
    while not condition():  # pytest-timeout ends the wait
        time.sleep(0.02)


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as stack:
        yield Dask(tmp_path, stack)


def test_a_worker_killed_midway_loses_and_doubles_nothing(dask, tmp_path):
    secret = tmp_path / "local/course/solutions/lab/lab.py"
    slow = "import time; open('begun', 'w').close(); time.sleep(0.03)\n"
    files = {f"{n}.py": body(f"{slow}{ANSWERS[n % 4]}  # {n}") for n in range(32)}
    files["reader.py"] = body(f"open({str(secret)!r}); return x[index]")
    doomed, _ = dask.worker("doomed"), dask.worker("steady")
    local = grade(tmp_path / "local", files)
    command = [*COMMAND, "grade", "lab", "../class", "--out=../out", f"--scheduler={dask.address}"]
    with subprocess.Popen(command, cwd=tmp_path / "local/course", stdout=subprocess.DEVNULL) as run:
        wait_for(lambda: any(tmp_path.glob("doomed/**/begun")) or run.poll() is not None)
        assert run.poll() is None
        doomed.kill()
    assert run.returncode == 0
    with open_gradebook(tmp_path / "local/out/lab") as book:
        records = book.records()
    assert {id: [r.result for r in kept] for id, kept in records.items()} == {
        id: [result] for id, result in local.items()
    }
    assert scores(local["0"]) == FULL
    assert scores(local["reader"])["pick"] == 0
    wait_for(lambda: not any(tmp_path.glob("steady/**/test_hidden.py")))


def test_a_worker_with_another_torch_is_refused(dask, tmp_path):
    metadata = "Metadata-Version: 2.1\nName: torch\nVersion: 2.11.0\n"
    write(
        tmp_path,
        FILES | {"old/torch-2.11.0.dist-info/METADATA": metadata, "class/a.py": body("pass")},
    )
    dask.worker("worker", PYTHONPATH=str(tmp_path / "old"))
    run = grader("grade", "lab", "class", "--scheduler", dask.address, cwd=tmp_path)
    assert run.returncode == 2
    assert "has torch 2.11.0" in run.stderr


def test_tls_without_a_certificate_is_refused(dask, tmp_path):
    write(tmp_path, FILES | {"class/a.py": body("pass")})
    address = dask.address.replace("tcp:", "tls:")
    run = grader("grade", "lab", "class", "--scheduler", address, cwd=tmp_path)
    assert run.returncode == 2
    assert "check your TLS configuration" in run.stderr
    assert "Traceback" not in run.stderr
