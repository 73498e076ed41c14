"""The server that keeps torch loaded between checks."""

import json
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from lab import FILES, body
from support import grader, write


class Student:
    def __init__(self, course, runtime):
        self.course = write(course, FILES | {"mine.py": body("return x[index]")})
        self.environment = {"XDG_RUNTIME_DIR": runtime, "CI": "", "GRADER_KEEP_WARM": "120"}

    def score(self, **environment):
        arguments = "check", "lab", "--file", "mine.py", "--json", "-"
        run = grader(*arguments, cwd=self.course, env=self.environment | environment)
        assert run.returncode in (0, 1), run.stderr
        return json.loads(run.stdout)["score"]

    def servers(self):
        return [
            process
            for process in psutil.process_iter(["cmdline"])
            if str(self.course) in (process.info["cmdline"] or ())
            if "warm_server" in " ".join(process.info["cmdline"])
        ]


@pytest.fixture
def student(tmp_path):
    with tempfile.TemporaryDirectory() as runtime:  # short enough for a socket's name
        yield (student := Student(tmp_path / "course", runtime))
        for server in student.servers():
            server.kill()


def ends(processes):
    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    for _ in range(600):
        if not any(map(runs, processes)):
            return True
        time.sleep(0.05)
    return False


def test_one_server_follows_every_change(student):
    assert student.score() == 111
    [server] = student.servers()
    write(student.course, {"mine.py": body("return x")})
    assert student.score() == 101
    suite = student.course / "assignments/lab/test_public.py"
    suite.write_text(suite.read_text().replace("2 * x", "3 * x"))
    assert student.score() == 100
    assert student.servers() == [server]

    family = server.children(recursive=True)
    assert student.score(CUDA_DEVICE_ORDER="PCI_BUS_ID") == 100
    assert ends([server, *family])

    [server] = student.servers()
    family = server.children(recursive=True)
    server.kill()
    assert ends(family)
    assert student.score(CUDA_DEVICE_ORDER="PCI_BUS_ID") == 100

    [server] = student.servers()
    shutil.rmtree(student.course)
    assert ends([server])


def test_it_ends_when_idle_and_leaves_nothing(student):
    assert student.score(GRADER_KEEP_WARM="1") == 111
    assert ends(student.servers())
    assert not list(Path(student.environment["XDG_RUNTIME_DIR"]).glob("*/*"))


@pytest.mark.parametrize("off", [{"CI": "true"}, {"GRADER_KEEP_WARM": "0"}])
def test_none_starts_in_ci_or_when_turned_off(student, off):
    assert student.score(**off) == 111
    assert not student.servers()


def test_a_check_outlives_a_server_that_dies_under_it(student):
    assert student.score() == 111
    [server] = student.servers()
    suite = student.course / "assignments/lab/test_public.py"
    killer = (
        f"import psutil\nif psutil.pid_exists({server.pid}): psutil.Process({server.pid}).kill()"
    )
    suite.write_text(killer + suite.read_text())
    assert student.score() == 111
    assert ends([server])
