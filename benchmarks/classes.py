"""Makes up classes from the course's model solutions, alternatives and mistakes."""

import ast
import json
import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from textwrap import indent

from grader.authoring.answers import known_answers
from grader.authoring.definitions import definitions
from grader.course import Assignment, Course
from grader.intake.code import load_model
from grader.program.slicing import Program
from grader.submission import Submission

TIMED = ("2.1", "2.2", "2.3", "2.4", "2.5", "2.6")  # the assignments of one module
SUFFIXES = ("", "_", "_1", "_2", "_new", "_tmp", "_val", "_out")


@dataclass(frozen=True)
class Student:
    id: str
    file: Path
    mistake: bool
    hangs: bool


@dataclass(frozen=True)
class Answer:
    imports: tuple[str, ...]
    source: str  # with @@ after each local name


class _Renamer(ast.NodeTransformer):
    def __init__(self, names: dict[str, str]) -> None:
        self.names = names

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self.names.get(node.id, node.id), node.ctx)


def _is_alias(node: object) -> bool:
    return isinstance(node, ast.Assign) and isinstance(node.value, ast.Subscript)


def _answer(submission: Submission, exercise: str, docstring: str) -> Answer:
    """One answer with its helpers, under names that no other exercise's answer takes."""
    program = Program(submission.source(submission.main), ())
    own = sorted((s for s in program.needed([exercise]) if not s.imports), key=lambda s: s.index)
    # An annotation may name an alias that the answer itself does not need.
    shared = (s for s in program.statements if s.imports or _is_alias(s.node))
    imports = (ast.unparse(s.node) for s in shared)
    names = {bound: f"{bound}_for_{exercise}" for s in own for bound in s.binds} | {
        exercise: exercise
    }
    parts = []
    for statement in own:
        node = statement.node
        inner = list(ast.walk(node))
        fixed = {n.arg for n in inner if isinstance(n, ast.arg)} | set(names)
        stored = {n.id for n in inner if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            if node.name == exercise:
                body = node.body[1:] if ast.get_docstring(node) else node.body
                node.body = [ast.Expr(ast.Constant(docstring)), *body]
            node.name = names[node.name]
        local = {n: f"{n}@@" for n in stored - fixed} if isinstance(node, ast.FunctionDef) else {}
        parts.append(ast.unparse(_Renamer(names | local).visit(node)))
    return Answer(tuple(line for line in imports if "grader" not in line), "\n\n\n".join(parts))


@cache
def _answers(root: Path, id: str) -> dict[str, dict[str, list[Answer]]]:
    """By kind, then by exercise. Each keeps the stub's docstring, as a student's does."""
    assignment = Course(root).assignment(id)
    stubs = {n: ast.get_docstring(d, False) for n, d in definitions(assignment.stub).items()}
    model = load_model(assignment)
    right = {n: [_answer(model, n, stubs[n])] for n in assignment.exercises}
    wrong = {n: [] for n in assignment.exercises}
    for kind, found in (("alternative", right), ("mistake", wrong)):
        for k in known_answers(assignment, kind):
            # Without the limit on a drained iterator, plain pytest would never end these.
            if "never ends" not in k.says:
                found[k.exercise].append(_answer(k.submission, k.exercise, stubs[k.exercise]))
    return {"right": right, "wrong": wrong}


def make_class(
    assignment: Assignment,
    folder: Path,
    size: int,
    *,
    seed: int = 0,
    mistakes: float = 0,
    notebooks: float = 0,
    hanging: int = 0,
    unfinished: float = 0,
) -> list[Student]:
    """Writes one file for each student. Each picks a style for every exercise, and own names."""
    rng = random.Random(seed)
    answers = _answers(assignment.root, assignment.id)
    names = list(assignment.exercises)
    quick = [name for name in names if assignment.exercises[name].seconds is None]
    hangers = set(rng.sample(range(size), hanging))
    folder.mkdir(parents=True, exist_ok=True)
    students = []
    for number in range(size):
        chosen = {name: rng.choice(answers["right"][name]) for name in names}
        wrong = rng.random() < mistakes
        for name in rng.sample(names, rng.choice((1, 1, 2))) if wrong else ():
            chosen[name] = rng.choice(answers["wrong"][name])
        if number in hangers:
            name = rng.choice(quick)
            loop = indent("while True:\n    pass", "    ")
            chosen[name] = Answer((), f"def {name}(*args):\n{loop}")
        if rng.random() < unfinished:
            chosen = dict(list(chosen.items())[: rng.randrange(1, len(names))])
        id = f"s{number:04}"
        imports = dict.fromkeys(line for answer in chosen.values() for line in answer.imports)
        cells = ["\n".join([f"# Made-up student {id}", *imports])]
        cells += [answer.source.replace("@@", rng.choice(SUFFIXES)) for answer in chosen.values()]
        cells.append(f"print('done', {rng.random()})")
        if rng.random() < notebooks:
            file = folder / f"{id}.ipynb"
            file.write_text(as_notebook(["%matplotlib inline", *cells]), encoding="utf-8")
        else:
            file = folder / f"{id}.py"
            file.write_text("\n\n\n".join(cells) + "\n", encoding="utf-8")
        students.append(Student(id, file, wrong, number in hangers))
    return students


def as_notebook(cells: list[str], metadata: list[dict] | None = None) -> str:
    made = [
        {
            "cell_type": "code",
            "source": text,
            "metadata": more,
            "outputs": [],
            "execution_count": None,
        }
        for text, more in zip(cells, metadata or [{}] * len(cells))
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return json.dumps({"cells": made, "metadata": kernel, "nbformat": 4, "nbformat_minor": 4})
