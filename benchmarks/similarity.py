"""How well, and how fast, `grader similar` finds disguised copies in made-up classes."""

import ast
import csv
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.classes import as_notebook, make_class
from benchmarks.ways import row, table
from grader.course import Assignment, Course
from grader.gradebook.records import Standard
from grader.gradebook.store import open_gradebook
from grader.intake.download import open_download
from grader.staff.collect import read_attempts, store_handins

COPIES = 10
FIRST_PAIRS = 15
REPO = Path(__file__).parents[1]
# What students add to an answer, each with a parameter in place of {}.
HABITS = (
    "assert {} is not None",
    "assert not isinstance({}, str), 'not a tensor'",
    "shape = getattr({}, 'shape', None)",
    "if {} is None:\n    raise ValueError('nothing was given')",
    "if torch.is_tensor({0}):\n    device = {0}.device",
    "if False:\n    print(type({0}), {0})",
    "kind = type({}).__name__",
    "original = [{}]",
)


def functions(tree: ast.Module) -> list[ast.FunctionDef]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def add_habits(tree: ast.Module, rng: random.Random, chance: float) -> None:
    for function in functions(tree):
        if function.args.args and rng.random() < chance:
            habit = rng.choice(HABITS).format(rng.choice(function.args.args).arg)
            function.body.insert(rng.randrange(len(function.body)), ast.parse(habit).body[0])


def rename(tree: ast.Module, rng: random.Random, exercises: set[str]) -> None:
    nodes = list(ast.walk(tree))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    own |= {n.name for n in tree.body if isinstance(n, ast.FunctionDef)} - exercises
    names = {name: f"v{rng.randrange(10**6)}" for name in sorted(own)}
    for node in nodes:
        for kind, field in ((ast.Name, "id"), (ast.arg, "arg"), (ast.FunctionDef, "name")):
            if isinstance(node, kind):
                setattr(node, field, names.get(getattr(node, field), getattr(node, field)))


def disguise(text: str, rng: random.Random, exercises: set[str]) -> list[str]:
    """Return the cells of a copy: renamed, reordered, commented, and with statements added."""
    tree = ast.parse(text)
    for function in functions(tree):
        function.body = function.body[bool(ast.get_docstring(function)) :] or function.body
        if isinstance(last := function.body[-1], ast.Return) and last.value and rng.random() < 0.5:
            function.body[-1:] = ast.parse(f"out = {ast.unparse(last.value)}\nreturn out").body
    add_habits(tree, rng, chance=0.1)
    rename(tree, rng, exercises)
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    rest = [node for node in tree.body if node not in imports]
    rng.shuffle(rest)
    return [f"# Step {n}\n{ast.unparse(node)}" for n, node in enumerate(imports + rest)]


def class_with_copies(assignment: Assignment, folder: Path, size: int, seed: int) -> set[frozenset]:
    """Write a class, and return the pairs of ids that are copies."""
    rng = random.Random(seed)
    students = make_class(assignment, folder, size, seed=seed, mistakes=0.5, unfinished=0.1)
    for student in students:
        tree = ast.parse(student.file.read_text(encoding="utf-8"))
        add_habits(tree, rng, chance=0.4)
        student.file.write_text(ast.unparse(tree), encoding="utf-8")
    chosen = rng.sample(students, 2 * COPIES)
    for number, (source, copier) in enumerate(zip(chosen[:COPIES], chosen[COPIES:])):
        cells = disguise(source.file.read_text(encoding="utf-8"), rng, set(assignment.exercises))
        copier.file.unlink()
        file = copier.file.with_suffix(".ipynb" if number % 2 else ".py")
        file.write_text(as_notebook(cells) if number % 2 else "\n\n".join(cells), encoding="utf-8")
    return {frozenset((a.id, b.id)) for a, b in zip(chosen[:COPIES], chosen[COPIES:])}


def take_in(assignment: Assignment, download: Path, out: Path) -> None:
    """Fill a gradebook as `grade` does, without judging anyone."""
    with (
        open_gradebook(out / assignment.id, create=True) as book,
        open_download(download, assignment, skip=()) as read,
    ):
        store_handins(book, assignment, read.handins)
        read_attempts(book, assignment, Standard(), on_new=lambda: None)


def measure(assignment: Assignment, size: int, seed: int) -> tuple[int, float]:
    """Return how many copies are among the first pairs, and the command's seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        download, out = Path(scratch, "class"), Path(scratch, "grades")
        copies = class_with_copies(assignment, download, size, seed)
        take_in(assignment, download, out)
        command = [sys.executable, "-m", "grader", "similar", assignment.id, "--out", out]
        start = time.perf_counter()
        subprocess.run(command, cwd=REPO, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - start
        with (out / assignment.id / "similar.csv").open(encoding="utf-8", newline="") as file:
            pairs = [frozenset(cells[:2]) for cells in csv.reader(file)][1:]
    return len(copies.intersection(pairs[:FIRST_PAIRS])), seconds


def main(seed: int = 100) -> None:
    course = Course(REPO)
    runs = [(id, 300) for id in course.ids() if id.startswith("2.")] + [("2.2", 1000)]
    table("Assignment", "Exercises", "Students", f"Copies in the first {FIRST_PAIRS}", "Seconds")
    for id, size in runs:
        assignment = course.assignment(id)
        found, seconds = measure(assignment, size, seed)
        row(id, len(assignment.exercises), size, f"{found} of {COPIES}", f"{seconds:.1f}")


if __name__ == "__main__":
    main()
