"""How often a check points at the line of a beginner's slip, and how soon.

data/slips/ID.py holds the slips. Each is a function or a class under
`@slip("exercise", cause="words")`, with `# <- here` on each line that is to blame.
"""

import ast
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from msgspec.structs import replace

from grader.authoring.definitions import bound_names, mentioned_names
from grader.course import Assignment, Course
from grader.engine.pool import Engine
from grader.intake.code import load_model
from grader.judge.messages import Job
from grader.judge.suspects import search_task
from grader.result import Location, Suspect
from grader.submission import Submission

DATA = Path(__file__).parent / "data" / "slips"
MARK = "# <- here"


@dataclass(frozen=True)
class Slip:
    name: str
    exercise: str
    cause: str
    submission: Submission  # the model solution, with the slip in its exercise's place
    file: str
    blamed: set[int]

    def is_at(self, location: Location | None) -> bool:
        return bool(location and location.file == self.file and location.line in self.blamed)


def read_slips(assignment: Assignment, path: Path) -> Iterator[Slip]:
    text = path.read_text("utf-8")
    lines, nodes = text.split("\n"), ast.parse(text).body
    marks = {node: mark for node in nodes if (mark := _mark(node))}
    helpers = [node for node in nodes if node not in marks and "slip" not in bound_names(node)]
    model = load_model(assignment)

    def source(node: ast.stmt) -> str:
        decorators = [d for d in getattr(node, "decorator_list", ()) if d is not marks.get(node)]
        own = [f"@{ast.unparse(d)}" for d in decorators] + lines[node.lineno - 1 : node.end_lineno]
        return "\n".join(own)

    for node, mark in marks.items():
        exercise = ast.literal_eval(mark.args[0])
        cause = ast.literal_eval([*mark.args, *(k.value for k in mark.keywords)][1])
        file = assignment.module_of(exercise)
        parts = [*map(source, _needed(node, helpers)), _renamed(node, source(node), exercise)]
        code = "\n\n\n".join([model.files[file].decode(), *parts]) + "\n"
        blamed = {n for n, line in enumerate(code.split("\n"), 1) if MARK in line}
        files = model.files | {file: re.sub(f" *{MARK}.*", "", code).encode()}
        yield Slip(node.name, exercise, cause, replace(model, files=files), file, blamed)


def _mark(node: ast.stmt) -> ast.Call | None:
    calls = (d for d in getattr(node, "decorator_list", ()) if isinstance(d, ast.Call))
    return next((call for call in calls if ast.unparse(call.func) == "slip"), None)


def _needed(slip: ast.stmt, helpers: list[ast.stmt]) -> list[ast.stmt]:
    needed = [slip]
    for node in needed:
        names = mentioned_names(node)
        needed += (h for h in helpers if h not in needed and bound_names(h) & names)
    return [helper for helper in helpers if helper in needed]


def _renamed(node: ast.FunctionDef | ast.ClassDef, source: str, exercise: str) -> str:
    owner, _, last = exercise.rpartition(".")
    is_class = isinstance(node, ast.ClassDef)
    name = (owner or last) if is_class else last
    source = re.sub(rf"\b{node.name}\b(?=[(:,])", name, source, count=0 if is_class else 1)
    if is_class or not owner:
        return source
    return f"class {owner}({owner}):\n{textwrap.indent(source, '    ')}"


def measure(engine: Engine, assignment: Assignment, slip: Slip) -> tuple[str, float]:
    """Print what a student would be told. Return how that compares with the marks, and the time."""
    result = engine.judge(assignment, Job(slip.submission, (slip.exercise,)))
    start = monotonic()
    task = search_task(assignment, slip.submission, result)
    suspect = (engine.run(assignment, task) if task else {}).get(slip.exercise, Suspect(None))
    seconds = monotonic() - start
    failure = next((failure for _, failure in result.exercises[0].failures()), None)
    if failure is None:
        outcome = "passes the public tests"
    elif suspect.location:
        outcome = "suspect is marked" if slip.is_at(suspect.location) else "suspect is not marked"
    elif failure.kind != "mismatch" and slip.is_at(failure.location):
        outcome = "error's line is marked"
    else:
        outcome = "no line"
    print(f"{assignment.id} {slip.name}: {outcome}, {seconds:.2f} s\n  cause:   {slip.cause}")
    if failure:
        print(f"  reason:  {failure.reason} {failure.detail.partition('\n')[0]}")
    if suspect.location or suspect.reason:
        print(f"  suspect: {suspect.location.text if suspect.location else ''} | {suspect.reason}")
    if suspect.repair:
        print(f"  repair:  {' '.join(suspect.repair.edit.split())}")
    return outcome, seconds


def main(only: list[str] | None = None) -> None:
    """`only` holds assignments' ids or slips' names."""
    course = Course(Path(__file__).parents[1])
    measured = []
    with Engine(device="cpu", public_only=True) as engine:  # as in `watch` on a laptop
        for path in sorted(DATA.glob("*.py")):
            assignment = course.assignment(path.stem)
            for slip in read_slips(assignment, path):
                if not only or {assignment.id, slip.name} & set(only):
                    measured.append(measure(engine, assignment, slip))
    print("\n| Slips | Count | Share |\n|---|--:|--:|")
    counts = Counter(outcome for outcome, _ in measured)
    counts["searched within 2 s"] = sum(seconds <= 2 for _, seconds in measured)
    for outcome, count in counts.items():
        print(f"| {outcome} | {count} of {len(measured)} | {count / len(measured):.0%} |")


if __name__ == "__main__":
    main(sys.argv[1:])
