"""How much faster `in_process` grades a class than a fresh pytest for each submission does."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path
from statistics import fmean

from benchmarks.ways import row, table
from tests.in_process import courses
from tests.support import write

SIZE = 100


def package_answer(wrong: bool) -> dict[str, str]:
    slip = {"clamp": "x, low, high: return min(x, high)"} if wrong else {}
    return {"nanograd/scalars.py": courses.scalars(**slip), "nanograd/tree.py": courses.tree()}


def snapshots_answer(wrong: bool) -> dict[str, str]:
    slip = {"softmax": "x: return x.exp() / x.exp().sum(-1, keepdim=True)"} if wrong else {}
    return {"tests/adapters.py": courses.adapters(), "tiny_lm/layers.py": courses.layers(**slip)}


COURSES = {
    "pkg": ("A package, with hypothesis", courses.PACKAGE, package_answer),
    "lm": ("Adapters and snapshots", courses.SNAPSHOTS, snapshots_answer),
}


def timed(command: list[str], folder: Path) -> float:
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    start = time.perf_counter()
    run = subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, env=environment, capture_output=True
    )
    if run.returncode not in (0, 1):
        sys.exit((run.stdout + run.stderr).decode())
    return time.perf_counter() - start


def compare(id: str, root: Path) -> None:
    title, files, answer = COURSES[id]
    rng = random.Random(0)
    write(root, files)
    # No two are equal, so that none is graded from another's result.
    answers = [
        {name: f"{text}\n# {number}\n" for name, text in answer(rng.random() < 0.3).items()}
        for number in range(SIZE)
    ]
    for number, own in enumerate(answers):
        write(root / "class" / f"s{number:03}", own)
    times: list[float] = []
    # Side by side, the two meet the same load. Plain pytest's total is scaled up from its runs.
    with ThreadPoolExecutor() as pool:
        grading = pool.submit(timed, ["grader", "grade", id, "class", "--jobs", "1"], root)
        for number, own in takewhile(lambda _: not grading.done(), enumerate(answers)):
            folder = shutil.copytree(root / "assignments" / id, root / f"plain{number}")
            write(folder, own | courses.INSTALLED)
            times.append(timed(["pytest", "tests", "--maxfail=0"], folder))
    plain, ours = SIZE * fmean(times), grading.result()
    row(title, f"{plain:.0f} s", f"{ours:.1f} s", f"{plain / ours:.0f}×")


def main() -> None:
    table(f"{SIZE} submissions, one at a time", "A fresh pytest each", "grader grade", "Faster")
    for id in COURSES:
        with tempfile.TemporaryDirectory() as scratch:
            compare(id, Path(scratch))


if __name__ == "__main__":
    main()
