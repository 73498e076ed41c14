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

from grader.authoring import answers
from grader.course import Assignment
from grader.intake.archive import unzip
from grader.intake.choose import MAX_ENTRIES, MAX_NESTING
from grader.intake.code import MAX_FILE_BYTES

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


def find_leaks(assignments: Iterable[Assignment], files: Mapping[str, bytes]) -> list[str]:
    """A sentence for each answer of `assignments` that one of `files` mostly holds."""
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
    """The most telling line of the first stretch that has over two thirds of the answer."""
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
    """The model's exercises, and whatever is long among its helpers and the alternatives."""
    stubs = {node.name: steps for node, steps in _definitions(assignment.stub)}
    for path in (assignment.solution, assignment.staff_folder / "alternatives.py"):
        for node, steps in _definitions(path):
            asked = path == assignment.solution and node.name in assignment.exercises
            given = {step.plain for step in stubs.get(node.name, ())}
            # A stub may give part of an answer, or a whole helper.
            own = [step for step in steps if step.plain not in given] or steps * asked
            weight = sum(step.weight for step in own)
            if own and asked and weight < _TELLING:
                # A short answer gives itself away only under its own name.
                header = re.compile(f" (?:def|class) {node.name} [(:]")
                own = [*own, _Step(header, weight, "")]
            if own and (asked or weight >= _TELLING_HELPER):
                where = f"{path.relative_to(assignment.root).as_posix()}:{node.lineno}"
                reach = 2 * ((node.end_lineno or 0) - node.lineno) + 20
                yield _Answer(node.name, where, own, reach)


def _definitions(path: Path) -> Iterator[tuple[answers.Definition, list[_Step]]]:
    if not path.is_file():
        return
    text, tree = answers.parse(path)
    lines = text.encode().split(b"\n")
    for node in tree.body:
        if isinstance(node, answers.Definition):
            inside = list(ast.walk(node))
            names = {n.arg for n in inside if isinstance(n, ast.arg)} | {
                n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
            }
            yield node, [_step(_source(part, lines), names) for part in _parts(inside)]


def _source(node: ast.stmt | ast.expr, lines: list[bytes]) -> str:
    """ast.get_source_segment splits the whole file again for each node."""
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
    """A variable matches any name, as long as it is the same one throughout the statement."""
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
