"""Finds a course's answers in text that is about to go out: code, comments or prose.

It compares tokens, so spacing, comments and the names of variables do not hide a copy. It cannot
recognise an answer that was written again in another way.
"""

import ast
import io
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from grader.authoring.definitions import Definition, Function, members, parse
from grader.course import Assignment, Course
from grader.course.files import is_students, is_test, tree
from grader.errors import Refused
from grader.intake.archive import unzip
from grader.intake.files import MAX_ENTRIES, MAX_FILE_BYTES, MAX_NESTING

EXCUSE = "not a leak"  # a line that says so is not read

# In tokens that are not variables. Anything shorter is written by many people in many places.
_TELLING = 9
_TELLING_HELPER = 25
_PROSE_AND_CODE = (".py", ".md", ".ipynb")
_MAX_OTHER = 2**20  # a larger file of another kind is data or a picture
_TOKEN = re.compile(r"\w+|[^\s\w,#'\"`\\]")


@dataclass(frozen=True)
class _Step:
    """A simple statement, or the expression at the head of a compound one."""

    pattern: re.Pattern[str]
    weight: int
    plain: str


@dataclass(frozen=True)
class _Answer:
    name: str
    where: str
    steps: list[_Step]
    reach: int  # in lines: how far apart the steps of one copy may lie


def refuse_leaks(course: Course, files: Mapping[str, bytes]) -> None:
    """Compare the files with all the course's answers, since one may give away a later one."""
    staff, assignments = (course.root / "solutions").resolve(), course.assignments()
    leaks = [
        f"{name}: is a link into solutions/."
        for name in files
        if (course.root / name).resolve().is_relative_to(staff)
    ]
    if leaks := leaks or [*_copied_files(assignments, files), *_copied_code(assignments, files)]:
        advice = f"Take each out or, if students should have it, end that line with: # {EXCUSE}"
        raise Refused(
            "\n  ".join(["Nothing was written, as it would leak:", *leaks]) + f"\n{advice}"
        )


def _copied_files(assignments: list[Assignment], files: Mapping[str, bytes]) -> Iterator[str]:
    """Find a file that the model hands in, such as its checkpoint, under any name."""
    names = {data: name for name, data in files.items() if data.strip()}
    for assignment in assignments:
        for name, path in tree(assignment.staff_folder).items():
            handed_in = is_students(assignment, name) and path.suffix != ".py"
            if handed_in and (copy := names.get(path.read_bytes())):
                yield f"{copy}: is the model's own solutions/{assignment.id}/{name}. Delete one."


def _copied_code(assignments: list[Assignment], files: Mapping[str, bytes]) -> list[str]:
    """Return a sentence for each answer that one of `files` mostly holds."""
    known = [answer for assignment in assignments for answer in _answers(assignment)]
    found = []
    for name, text in _texts(files.items()):
        starts, tokens = [], ""
        for line in text.split("\n"):
            starts.append(len(tokens))
            tokens += "" if EXCUSE in line else "".join(f" {t}" for t in _TOKEN.findall(line))
        for answer in known:
            if number := _find_copy(answer, tokens + " ", starts):
                found.append(f"{name}:{number}: holds {answer.name}, from {answer.where}.")
    return found


def _texts(files: Iterable[tuple[str, bytes]], depth: int = 0) -> Iterator[tuple[str, str]]:
    for name, data in files:
        if name.lower().endswith(".zip") and depth < MAX_NESTING:
            entries = unzip(io.BytesIO(data), name, MAX_ENTRIES)[0]
            members = ((f"{name}/{e.name}", e.read(MAX_FILE_BYTES)) for e in entries)
            yield from _texts(members, depth + 1)
        elif len(data) <= _MAX_OTHER or name.endswith(_PROSE_AND_CODE):
            text = data.decode(errors="replace")
            # JSON spells out a notebook's line ends, which would break up a long statement.
            yield name, text.replace(r"\n", " ") if name.endswith(".ipynb") else text


def _find_copy(answer: _Answer, tokens: str, starts: list[int]) -> int | None:
    """Return the most telling line of the first stretch that has over two thirds of the answer."""
    weights = [step.weight for step in answer.steps]
    hits = sorted(
        (bisect_left(starts, match.start() + 1), index)
        for index, step in enumerate(answer.steps)
        for match in step.pattern.finditer(tokens)
    )
    for start, (first, _) in enumerate(hits):
        near = {i: line for line, i in hits[start : bisect_left(hits, (first + answer.reach,))]}
        if 3 * sum(weights[index] for index in near) > 2 * sum(weights):
            return near[max(near, key=weights.__getitem__)]
    return None


def _answers(assignment: Assignment) -> Iterator[_Answer]:
    """Yield the model's exercises, and whatever is long among its helpers and the alternatives."""
    for file, path in tree(assignment.staff_folder).items():
        if path.suffix != ".py" or file == "mistakes.py" or is_test(assignment, file):
            continue
        asked = {name for name in assignment.exercises if assignment.module_of(name) == file}
        public = assignment.folder / (assignment.module if file == "alternatives.py" else file)
        stubs = {name: steps for name, _, steps in _definitions(public, asked)}
        for name, node, steps in _definitions(path, asked):
            given = {step.plain for step in stubs.get(name, ())}
            # A stub may give part of an answer, or a whole helper.
            own = [step for step in steps if step.plain not in given] or steps * (name in asked)
            weight = sum(step.weight for step in own)
            if own and name in asked and weight < _TELLING and isinstance(node, Definition):
                # A short answer gives itself away only under its own name.
                own = [*own, _Step(re.compile(f" (?:def|class) {node.name} [(:]"), weight, "")]
            # What the stub leaves open is an answer, also where an exercise is only a label.
            if own and (
                name in asked or weight >= (_TELLING if name in stubs else _TELLING_HELPER)
            ):
                where = f"{path.relative_to(assignment.root).as_posix()}:{node.lineno}"
                yield _Answer(name, where, own, 2 * ((node.end_lineno or 0) - node.lineno) + 20)


def _definitions(path: Path, asked: set[str]) -> Iterator[tuple[str, ast.stmt, list[_Step]]]:
    """Yield what is asked, and the other functions and methods, each with its steps."""
    if not path.is_file():
        return
    text, module = parse(path)
    lines = text.encode().split(b"\n")
    for name, node in members(module):
        if name in asked or (isinstance(node, Function) and name.partition(".")[0] not in asked):
            inside = list(ast.walk(node))
            variables = {n.arg for n in inside if isinstance(n, ast.arg)} | {
                n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
            }
            variables -= {name.rpartition(".")[2]}  # an exercise that is a variable keeps its name
            yield name, node, [_step(_source(part, lines), variables) for part in _parts(inside)]


def _source(node: ast.stmt | ast.expr, lines: list[bytes]) -> str:
    """Return a node's source. ast.get_source_segment would split the whole file each time."""
    own = lines[node.lineno - 1 : node.end_lineno]
    own[-1] = own[-1][: node.end_col_offset]
    return b"\n".join(own)[node.col_offset :].decode()


def _parts(nodes: Iterable[ast.AST]) -> Iterator[ast.stmt | ast.expr]:
    for node in nodes:
        match node:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Return(ast.Name() | ast.Constant()):
                yield node
            case ast.Return(ast.expr() as part) | ast.withitem(part):
                yield part
            case ast.For(iter=part) | ast.If(test=part) | ast.While(test=part):
                yield part
            case ast.Expr() | ast.Assign() | ast.AugAssign() | ast.AnnAssign():
                yield node


def _step(source: str, variables: set[str]) -> _Step:
    """Return a pattern in which a variable matches any name, but the same one throughout."""
    tokens = _TOKEN.findall(re.sub(r"\s#.*", "", source))
    seen: list[str] = []
    pieces = []
    weight = 0
    for before, token in zip(["", *tokens], tokens):
        if token not in variables or before == ".":
            pieces.append(re.escape(token))
            weight += 1
        elif token in seen:
            pieces.append(f"(?P=v{seen.index(token)})")
        else:
            pieces.append(rf"(?P<v{len(seen)}>[^\W\d]\w*)")
            seen.append(token)
    return _Step(re.compile(f" {' '.join(pieces)}(?= )"), weight, " ".join(tokens))
