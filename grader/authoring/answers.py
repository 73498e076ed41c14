"""The known answers of an assignment: mistakes.py, alternatives.py, and the lazy ones."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.course import Assignment
from grader.errors import Refused, suggest
from grader.submission import Submission, decode_module

Definition = ast.FunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Known:
    name: str
    exercise: str
    where: str  # file:line
    submission: Submission
    node: Definition
    says: str = ""


def parse(path: Path) -> tuple[str, ast.Module]:
    text = decode_module(path.name, path.read_bytes()).cells[0].text
    try:
        return text, ast.parse(text)
    except SyntaxError as error:
        raise Refused(f"{path}:{error.lineno}: SyntaxError: {error.msg}") from None


def definitions(path: Path) -> dict[str, Definition]:
    return {node.name: node for node in parse(path)[1].body if isinstance(node, Definition)}


def known_answers(assignment: Assignment, kind: str, path: Path | None = None) -> list[Known]:
    """Each answer marked `@mistake` or `@alternative`, as a submission. The file is only read."""
    path = path or assignment.staff_folder / f"{kind}s.py"
    if not path.is_file():
        return []
    text, tree = parse(path)
    lines = text.split("\n")
    marked = []
    for node in tree.body:
        for mark in node.decorator_list if isinstance(node, Definition) else ():
            if isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith(kind):
                assert isinstance(node, Definition)
                marked.append((node, *_read_mark(mark, kind, assignment, path)))
                for line in range(mark.lineno - 1, mark.end_lineno or 0):
                    lines[line] = ""
    source = "\n".join(lines)
    return [
        Known(
            node.name,
            exercise,
            f"{path}:{node.lineno}",
            Submission.of(path.name, f"{source}\n{exercise} = {node.name}\n"),
            node,
            says,
        )
        for node, exercise, says in marked
    ]


def _read_mark(mark: ast.Call, kind: str, assignment: Assignment, path: Path) -> tuple[str, str]:
    match kind, mark.args, mark.keywords:
        case "alternative", [ast.Constant(str(exercise))], []:
            says = ""
        case "mistake", [ast.Constant(str(exercise))], [
            ast.keyword("says", ast.Constant(str(says)))
        ] if says:
            pass
        case _:
            form = '"EXERCISE", says="part of its diagnosis"' if kind == "mistake" else '"EXERCISE"'
            raise Refused(f"{path}:{mark.lineno}: write it as @{kind}({form}), with plain strings.")
    if exercise not in assignment.exercises:
        advice = suggest(exercise, assignment.exercises)
        raise Refused(f"{path}:{mark.lineno}: there is no exercise {exercise!r}. {advice}")
    return exercise, says


def lazy_answers(assignment: Assignment) -> Iterator[tuple[str, Submission]]:
    for words, value in (("None", "None"), ("its first argument", "args[0]")):
        functions = (
            f"def {n}(*args, **kwargs):\n    return {value}\n" for n in assignment.exercises
        )
        yield words, Submission.of(assignment.module, "".join(functions))


def is_lazy(node: Definition) -> bool:
    """Whether all that it does is return None or its first argument."""
    if not isinstance(node, ast.FunctionDef):
        return False
    first = [f"return {argument.arg}" for argument in node.args.args[:1]]
    body = node.body[1:] if ast.get_docstring(node) else node.body
    return [*map(ast.unparse, body)] in [[line] for line in ("return None", *first)]
