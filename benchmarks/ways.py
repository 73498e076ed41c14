"""The ways to grade a class. Each returns its wall time in seconds, and each student's score."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

from benchmarks import plain
from benchmarks.classes import Student
from grader.course import Assignment
from grader.engine.pool import default_jobs

JOBS = default_jobs()
GRADER = str(Path(sys.executable).with_name("grader"))
# The others get cached bytecode, one thread each, and none of this project's pytest plugins.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"} | {
    "GRADER_KEEP_WARM": "0",
    "OMP_NUM_THREADS": "1",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTHONPATH": str(Path(__file__).parents[1]),
}
Timed = tuple[float, dict[str, float]]


def run(*command: object, allow: Sequence[int] = (0,), **options: object) -> float:
    start = perf_counter()
    options = {"env": ENVIRONMENT} | options
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    if done.returncode not in allow:
        sys.exit(f"{command[:4]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return perf_counter() - start


def side_by_side(grade: Callable[..., dict[str, float]], work: Sequence[object]) -> Timed:
    start = perf_counter()
    with ThreadPoolExecutor(JOBS) as pool:
        scores = {id: score for found in pool.map(grade, work) for id, score in found.items()}
    return perf_counter() - start, scores


def grade_command(assignment: Assignment, folder: Path, out: Path) -> list[object]:
    return [GRADER, "grade", assignment.id, folder, "--out", out, "--course", assignment.root]


def grader(assignment: Assignment, folder: Path, out: Path) -> Timed:
    seconds = run(*grade_command(assignment, folder, out))
    with (out / assignment.id / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return seconds, {row["student"]: float(row["score"]) for row in csv.DictReader(file)}


def pytest_on(assignment: Assignment, files: Sequence[Path]) -> tuple[dict[str, float], float]:
    """Return the scores, and the seconds that the answers themselves took."""
    with tempfile.TemporaryDirectory() as folder:
        scores = Path(folder, "scores.json")
        run(
            *(sys.executable, "-m", "pytest", "-p", "benchmarks.plain", f"--scores={scores}"),
            *plain.arguments(assignment.root, assignment.id),
            *(f"--answers={file}" for file in files),
            allow=(0, 1),
        )
        return json.loads(scores.read_text())


def fresh_pytest(assignment: Assignment, students: Sequence[Student]) -> Timed:
    return side_by_side(lambda student: pytest_on(assignment, [student.file])[0], students)


def no_isolation(assignment: Assignment, students: Sequence[Student]) -> Timed:
    shares = [[student.file for student in students[n::JOBS]] for n in range(JOBS)]
    return side_by_side(lambda files: pytest_on(assignment, files)[0], shares)


def own_work(assignment: Assignment, students: Sequence[Student]) -> float:
    """Return how long the answers alone would take, shared among the cores."""
    return pytest_on(assignment, [student.file for student in students])[1] / JOBS


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*("---" for _ in headings))
