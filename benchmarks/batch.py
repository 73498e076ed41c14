"""How fast a class is graded."""

import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from statistics import median
from time import perf_counter

import psutil

from benchmarks import courses, peers, ways
from benchmarks.classes import TIMED, Student, make_class
from benchmarks.ways import Timed, row, table
from grader.course import Assignment, Course

SIZE = 300
ROUNDS = 3  # a machine's speed drifts, so the ways take turns
TRAINING_CLASS = 16
_runs = count()
Way = Callable[[Assignment, Sequence[Student]], Timed]


def _graded(assignment: Assignment, students: Sequence[Student]) -> Timed:
    """A first run, with a new gradebook."""
    folder = students[0].file.parent
    seconds, scores = ways.grader(assignment, folder, folder.with_name(f"out-{next(_runs)}"))
    for student in students:
        if (scores[student.id] < 100) != (student.mistake or student.hangs):
            sys.exit(f"In {assignment.id}, {student.id} should not get {scores[student.id]}.")
    return seconds, scores


def _agreeing(way: Way, assignment: Assignment, students: Sequence[Student], ours: dict) -> float:
    seconds, theirs = way(assignment, students)
    for student in students:
        if abs(theirs[student.id] - ours[student.id]) > 1e-6:
            sys.exit(
                f"{way.__name__} gave {student.id} {theirs[student.id]}, not {ours[student.id]}."
            )
    return seconds


def against_peers(scratch: Path, sample: int) -> None:
    assignment = courses.small_checks(scratch / "course")
    students = make_class(assignment, scratch / "right", SIZE, seed=1)
    wrong = make_class(assignment, scratch / "wrong", 4, seed=2, mistakes=1)
    others: dict[str, Way] = {
        "no isolation": ways.no_isolation,
        "a fresh pytest for each": ways.fresh_pytest,
        "nbgrader": peers.nbgrader,
        "otter-grader": peers.otter,
    }
    _, low = ways.grader(assignment, scratch / "wrong", scratch / "wrong-out")
    for way in others.values():
        _agreeing(way, assignment, wrong, low)  # which also fills its caches
    times = defaultdict(list)
    for turn in range(ROUNDS):
        seconds, scores = _graded(assignment, students)
        times["grader"].append(seconds)
        for name, way in others.items():
            timed = students if way is ways.no_isolation else _share(students, turn, sample)
            times[name].append(_agreeing(way, assignment, timed, scores) * SIZE / len(timed))
    table(f"{SIZE} submissions with 40 checks", "Seconds", "Against grader")
    for name, seconds in times.items():
        row(name, f"{median(seconds):.1f}", _ratio(seconds, times["grader"]))


def realistic(scratch: Path, sample: int) -> None:
    course = Course.find()
    table(
        f"A realistic class of {SIZE}",
        "grader, s",
        "A fresh pytest for each, s",
        "Ratio",
        "The answers' own work, s",
    )
    for id in TIMED:
        assignment = course.assignment(id)
        students = make_class(
            assignment, scratch / id, SIZE, seed=3, mistakes=1 / 2, notebooks=1 / 3, hanging=4
        )
        hanging = [student for student in students if student.hangs]
        others = [student for student in students if not student.hangs]
        ours, theirs = [], []
        for turn in range(2):
            seconds, scores = _graded(assignment, students)
            ours.append(seconds)
            timed = _share(others, turn, sample)
            each = _agreeing(ways.fresh_pytest, assignment, timed, scores) / len(timed)
            theirs.append(each * len(others))
        waited = _agreeing(ways.fresh_pytest, assignment, hanging, scores)
        theirs = [seconds + waited for seconds in theirs]
        own = ways.own_work(assignment, others[:60]) * len(others) / 60
        own += len(hanging) * assignment.limits.seconds / ways.JOBS
        row(id, f"{median(ours):.1f}", f"{median(theirs):.0f}", _ratio(theirs, ours), f"{own:.1f}")


def training(scratch: Path, sample: int) -> None:
    assignment, students = courses.training(scratch, TRAINING_CLASS)
    ours, theirs = [], []
    for _ in range(2):
        seconds, scores = _graded(assignment, students)
        ours.append(seconds)
        theirs.append(_agreeing(ways.fresh_pytest, assignment, students, scores))
    table("Submissions that train", "grader, s", "A fresh pytest for each, s", "Ratio")
    row(len(students), f"{median(ours):.1f}", f"{median(theirs):.1f}", _ratio(theirs, ours))


def _share(students: list[Student], turn: int, sample: int) -> list[Student]:
    """Others in each round."""
    start = turn * sample % len(students)
    return (students[start:] + students[:start])[:sample]


def _ratio(theirs: Sequence[float], ours: Sequence[float]) -> str:
    ratios = [a / b for a, b in zip(theirs, ours)]
    return f"{median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g})"


def scale(scratch: Path, sample: int) -> None:
    assignment = courses.small_checks(scratch / "course")
    table("Submissions", "Seconds", "ms for each", "Peak memory, MB")
    for size in (SIZE, 10 * SIZE):
        make_class(assignment, folder := scratch / str(size), size, seed=4, mistakes=1 / 2)
        command = ways.grade_command(assignment, folder, scratch / f"out-{size}")
        start, peak = perf_counter(), 0
        with psutil.Popen(command, env=ways.ENVIRONMENT, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, _memory(process))
                with suppress(psutil.TimeoutExpired):
                    process.wait(1)
        if process.wait():
            sys.exit(f"Grading {size} submissions failed.")
        seconds = perf_counter() - start
        row(size, f"{seconds:.1f}", f"{1000 * seconds / size:.1f}", f"{peak / 1e6:.0f}")


def _memory(process: psutil.Process) -> int:
    """Proportional set sizes, in whose sum a shared page counts once."""
    total = 0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += member.memory_full_info().pss
    return total


def rerun(scratch: Path, sample: int) -> None:
    assignment = courses.small_checks(scratch / "course")
    for name, share in (("modules", 0), ("notebooks", 1)):
        make_class(assignment, scratch / name, SIZE, seed=5, mistakes=1 / 2, notebooks=share)
    times, scores = defaultdict(list), []
    for turn in range(ROUNDS):
        for name in ("modules", "modules again", "notebooks"):
            kind = name.split()[0]
            seconds, found = ways.grader(assignment, scratch / kind, scratch / f"{kind}-{turn}")
            times[name].append(seconds)
            scores.append(found)
    if any(found != scores[0] for found in scores):
        sys.exit("The same answers got different scores.")
    table(f"{SIZE} submissions with 40 checks", "Seconds", "Against the first")
    for name, seconds in times.items():
        row(name, f"{median(seconds):.2f}", _ratio(seconds, times["modules"]))
