"""The known answers of an assignment: mistakes.py, alternatives.py, the stub and the lazy ones."""

import ast
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from grader.authoring.definitions import (
    Definition,
    Function,
    bound_names,
    members,
    mentioned_names,
    parse,
    redefine,
)
from grader.course import Assignment
from grader.course.files import given_files, is_students
from grader.errors import Refused, suggest
from grader.intake.code import load_model
from grader.submission import Submission


@dataclass(frozen=True)
class Known:
    name: str
    exercise: str
    where: str  # file:line
    submission: Submission  # the model solution, with this answer in its place
    node: Definition
    says: str = ""


def judged_exercises(assignment: Assignment) -> list[str]:
    """Return the exercises that the judge's suites test, which is all but the `in_process` ones."""
    return [name for name, exercise in assignment.exercises.items() if not exercise.in_process]


def known_answers(assignment: Assignment, kind: str, path: Path | None = None) -> list[Known]:
    """Return each answer that is marked `@mistake` or `@alternative`. The file is only read."""
    path = path or assignment.staff_folder / f"{kind}s.py"
    if not path.is_file():
        return []
    statements = parse(path)[1].body
    marked = []
    for node in (node for node in statements if isinstance(node, Definition)):
        for mark in list(node.decorator_list):
            if isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith(kind):
                marked.append((node, *_read_mark(mark, kind, assignment, path)))
                node.decorator_list.remove(mark)
    model = load_model(assignment)
    found = []
    for node, exercise, says in marked:
        where = f"{path}:{node.lineno}"
        file, target = _target(assignment, model, exercise, node, where)
        module = parse(assignment.staff_folder / file)[1]
        _lay_over(module, file, target, *deepcopy((node, _helpers(node, statements))))
        submission = replace(model, files=model.files | {file: _source(module)})
        found.append(Known(node.name, exercise, where, submission, node, says))
    return found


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


def _target(
    assignment: Assignment, model: Submission, exercise: str, node: Definition, where: str
) -> tuple[str, str]:
    """Return the model's file, and the name in it, that a marked answer stands for."""
    file = assignment.module_of(exercise)
    if assignment.names_code(exercise):
        whole_class = isinstance(node, ast.ClassDef)  # also where the exercise is one method
        return file, exercise.partition(".")[0] if whole_class else exercise
    for name in (file, *(name for name in model.code_files if is_students(assignment, name))):
        if node.name in dict(members(parse(assignment.staff_folder / name)[1])):
            return name, node.name
    raise Refused(
        f"{where}: {exercise} names no code, so give {node.name} the name of the model's "
        "function or class that it replaces."
    )


def _helpers(answer: Definition, statements: list[ast.stmt]) -> list[ast.stmt]:
    """Return the other statements that an answer needs, such as imports."""
    needed: list[ast.stmt] = [answer]
    names: set[str] = set()
    while (wanted := {name for node in needed for name in mentioned_names(node)}) != names:
        names = wanted
        needed = [
            node
            for node in statements
            if node is answer or not (bound := bound_names(node)) or bound & names
        ]
    return [node for node in needed if node is not answer]


def _lay_over(
    module: ast.Module, file: str, target: str, answer: Definition, helpers: list[ast.stmt]
) -> None:
    """Put an answer in place of `target`, and its helpers before it."""
    top, last = target.partition(".")[0], target.rpartition(".")[2]
    found = dict(members(module))
    old = found.get(target)
    own_name = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    # What it imports from this very module is in scope already.
    imports = [n for n in helpers if isinstance(n, ast.ImportFrom) and n.module == own_name]
    helpers = [node for node in helpers if node not in imports]
    renames = {a.asname or a.name: a.name for node in imports for a in node.names}
    new: list[ast.stmt] = []
    if isinstance(old, Definition) and target in renames.values():  # it builds on the model's
        old.name = f"model_{target}"
        renames = {k: old.name if v == target else v for k, v in renames.items()}
        module.body.insert(module.body.index(old) + 1, ast.parse(f"{target} = None").body[0])
    if old is None or isinstance(old, Definition):
        if top == target:
            renames = {answer.name: last} | renames
        answer.name = last
        new.append(answer)
    else:  # a variable, whose value the function returns
        new += [answer, *ast.parse(f"{last} = {answer.name}()").body]
    for part in (part for node in (answer, *helpers) for part in ast.walk(node)):
        if isinstance(part, ast.Name):
            part.id = renames.get(part.id, part.id)
    shadowed = {node.name for node in helpers if isinstance(node, Definition)} - {top}
    module.body = [n for n in module.body if not (isinstance(n, Definition) and n.name in shadowed)]
    place = dict(members(module)).get(top)
    at = module.body.index(place) if place else len(module.body)
    redefine(module, target, new)
    module.body[at:at] = [node for node in helpers if not _is_future(node)]
    module.body[:0] = filter(_is_future, helpers)


def _is_future(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _source(module: ast.Module) -> bytes:
    return f"{ast.unparse(module)}\n".encode()


def stub_answer(assignment: Assignment) -> Submission:
    """Return what a student hands in who has written nothing."""
    given = given_files(assignment)
    files = {n: path.read_bytes() for n, path in given.items() if is_students(assignment, n)}
    # Handed in from elsewhere, it would earn nothing just for being the same as the stub.
    return Submission(assignment.module, files, in_place=True)


def lazy_answers(assignment: Assignment) -> Iterator[tuple[str, Submission]]:
    """Yield answers that only return None, or their first argument, with words for that."""
    stub = stub_answer(assignment)
    for words, echoes in (("None", False), ("its first argument", True)):
        modules = {file: parse(assignment.folder / file)[1] for file in assignment.modules}
        for name in filter(assignment.names_code, assignment.exercises):
            module = modules[assignment.module_of(name)]
            owner, _, last = name.rpartition(".")
            # A plain `return None` would be taken for a stub, and never be tested.
            value = f"args[{1 if owner else 0}]" if echoes else "kwargs.get(0)"
            if isinstance(dict(members(module)).get(name), Definition | None):
                lazy = f"def {last}(*args, **kwargs): return {value}"
                redefine(module, name, ast.parse(lazy).body)
        files = {file: _source(module) for file, module in modules.items()}
        yield words, replace(stub, files=stub.files | files)


def is_lazy(node: ast.stmt) -> bool:
    """Return whether all that it does is return None or its first argument."""
    if not isinstance(node, Function):
        return False
    first = [argument.arg for argument in node.args.args if argument.arg != "self"][:1]
    body = node.body[1:] if ast.get_docstring(node) else node.body
    return [*map(ast.unparse, body)] in [[f"return {value}"] for value in ("None", *first)]
