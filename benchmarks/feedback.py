"""How long a student waits."""

import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

from benchmarks import ways
from benchmarks.classes import TIMED, make_class
from benchmarks.ways import ENVIRONMENT, GRADER, row, run, table
from grader.course import Assignment, Course

SAVES = 7
REPEATS = 3


def waiting(scratch: Path, sample: int) -> None:
    course = Course.find()
    table(
        "Assignment",
        "Cold pytest, s",
        "Cold check, s",
        "Second check, s",
        "Without fork, s",
        "Save in watch, s",
        "pytest / second",
        "pytest / without fork",
    )
    for id in TIMED:
        assignment = course.assignment(id)
        students = make_class(assignment, scratch / id, SAVES + 1, seed=6, mistakes=1 / 2)
        files = [student.file for student in students]
        plain, cold = [], []
        for student in students[:REPEATS]:
            plain.append(ways.fresh_pytest(assignment, [student])[0])
            cold.append(_check(id, student.file))
        second = _warm_checks(id, files)
        spawned = _warm_checks(id, files[: REPEATS + 1], GRADER_NO_FORK="1")
        medians = [*map(median, (plain, cold, second, spawned, _saves(assignment, files, scratch)))]
        ratios = (f"{medians[0] / seconds:.1f}" for seconds in medians[2:4])
        row(id, *(f"{seconds:.2f}" for seconds in medians), *ratios)
    table("Command", "Seconds")
    for command in ("--help", "list"):
        row(f"grader {command}", f"{median(run(GRADER, command) for _ in range(REPEATS)):.2f}")


def _check(id: str, file: Path, **environment: str) -> float:
    """Time `make check` until it prints its score."""
    command = ["make", "check", f"ASSIGN={id}", f"FILE={file}", f"VENV={sys.prefix}"]
    start = perf_counter()
    with subprocess.Popen(command, env=ENVIRONMENT | environment, stdout=subprocess.PIPE) as check:
        [seconds] = [perf_counter() - start for line in check.stdout if b"Score: " in line]
    return seconds


def _warm_checks(id: str, files: list[Path], **environment: str) -> list[float]:
    """The first starts the server, and is not counted. A student pauses between checks."""
    with tempfile.TemporaryDirectory() as runtime:  # the server ends when this is gone
        environment |= {"GRADER_KEEP_WARM": "60", "CI": "", "XDG_RUNTIME_DIR": runtime}
        times = []
        for file in files:
            times.append(_check(id, file, **environment))
            sleep(6 if "GRADER_NO_FORK" in environment else 0.3)
    sleep(1.5)
    return times[1:]


def _saves(assignment: Assignment, versions: list[Path], scratch: Path) -> list[float]:
    """Each save replaces the whole file with another student's."""
    work, out = scratch / assignment.module, scratch / f"{assignment.id}.json"
    command = [GRADER, "check", assignment.id, "--watch", "--file", work, "--json", out]
    work.write_bytes(versions[0].read_bytes())
    times = []
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=ENVIRONMENT, **silent) as watcher:

        def next_result() -> None:
            while not out.exists():  # it appears whole
                if watcher.poll() is not None:
                    raise SystemExit("The watch ended.")
                sleep(0.002)
            assert json.loads(out.read_text())["score"] > 0
            out.unlink()

        try:
            next_result()
            for version in versions[1:]:
                sleep(1)
                start = perf_counter()
                work.write_bytes(version.read_bytes())
                next_result()
                times.append(perf_counter() - start)
        finally:
            watcher.send_signal(signal.SIGINT)
    return times
