"""A test cell as a pytest file, with what it needs of the cells before it."""

import ast
import re
from collections.abc import Collection, Iterator
from copy import deepcopy
from textwrap import indent

from grader.authoring.definitions import Definition, mentioned_names
from grader.authoring.nbgrader.cells import Cell, Region
from grader.authoring.nbgrader.statements import Flow, Statement

_STEP = " " * 4


class CellTest:
    """The public part of a test cell, or with `hidden` all of it.

    Names come from the student's `module` if one of the statements `in_module` binds them. Other
    statements that the cell depends on are repeated in the test.
    """

    def __init__(
        self, cell: Cell, flow: Flow, module: str, in_module: Collection[Statement], hidden: bool
    ) -> None:
        self._cell, self._module, self._in_module = cell, module, in_module
        self._regions: tuple[Region | None, ...] = (None, "HIDDEN TESTS") if hidden else (None,)
        self._flow = Flow(s for s in flow.statements if s.solved or s.region in self._regions)
        self._own = [s for s in self._flow.statements if s.cell is cell]
        self._required = self._flow.needs(self._own, self._is_students)
        self.statements = self._flow.needs(self._own, self._is_students, lambda s: not s.solved)

    def _is_students(self, statement: Statement) -> bool:
        if statement.is_import or statement.solved:
            return not statement.is_import
        # In a student's notebook, a variable that is bound again has lost this value by the end.
        lasts = statement.is_definition or not rebound(statement, self._flow)
        return lasts and statement in self._in_module and not statement.seeder

    @property
    def answers(self) -> dict[str, Statement]:
        """The names that it needs of the student's module, each with what binds it."""
        users = (s for s in self._required if not self._is_students(s))
        return {name: source for user in users for name, source in self._taken(user)}

    def _taken(self, user: Statement) -> Iterator[tuple[str, Statement]]:
        for name in sorted(user.reads):
            if (source := self._flow.source_of(name, user)) and self._is_students(source):
                yield name, source

    @property
    def is_empty(self) -> bool:
        return all(statement.is_import or _docstring(statement) for statement in self._own)

    def source(self, name: str) -> str:
        """Return a file that holds the test function."""
        replayed = [s for s in self.statements if not self._is_students(s)]
        stars = [s for s in self._flow.statements if s.is_import and not s.binds and not s.solved]
        imports = [line for s in (*stars, *replayed) if s.is_import for line in _import_lines(s)]
        steps = [s for s in replayed if not s.is_import and not _docstring(s)]
        hidden = "hidden " * ("HIDDEN TESTS" in self._regions)
        label = (not hidden and _docstring(self._own[0])) or f"Passes the {hidden}tests of {name}."
        if any(step not in self._required for step in steps):
            imports.insert(0, "from contextlib import suppress")
        quoted = " ".join(label.split()).replace("\\", "\\\\").replace('"', '\\"')
        head = "\n".join(dict.fromkeys(imports))
        lines = [head, "", "", f"def test_{name}():", f'{_STEP}"""{quoted}"""', *self._body(steps)]
        return "\n".join(lines).lstrip() + "\n"

    def _body(self, steps: list[Statement]) -> Iterator[str]:
        shared = self._shared_names(steps)
        if any(mentioned_names(step.node) & {*shared, "globals"} for step in steps):
            yield f"{_STEP}import {self._module} as answers"
        imported = set(shared)
        for step in steps:
            names = [name for name, _ in self._taken(step) if name not in imported]
            text = f"from {self._module} import {', '.join(names)}\n" if names else ""
            if mentioned_names(step.node) & {*shared, "globals"}:
                text += ast.unparse(_InModule(shared).visit(deepcopy(step.node)))
            else:
                text += step.text(*self._regions)
            if step in self._required:
                imported.update(names)
                yield _indented(text, _STEP)
            else:
                yield f"{_STEP}with suppress(Exception):  # a notebook runs on past a failing cell"
                yield _indented(text, 2 * _STEP)

    def _shared_names(self, steps: list[Statement]) -> set[str]:
        """Return the names that the test rebinds or deletes so that an answer sees the change."""
        definitions = [s for s in self._in_module if s.is_definition]
        used = {name for s in definitions for name in s.reads | s.binds}
        return {
            node.id
            for step in steps
            if step.cell is self._cell and not step.is_definition
            for node in ast.walk(step.node)
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)
            if node.id in used and (node.id in step.binds or isinstance(node.ctx, ast.Del))
        }


def rebound(statement: Statement, flow: Flow, names: Collection[str] = ()) -> Statement | None:
    """Return a later statement in the student's notebook that binds one of its names anew."""
    for name in sorted(names or statement.binds):
        for other in flow.binders(name):
            later = other.place > statement.place and other.region != "HIDDEN TESTS"
            # The grader lets a function's last definition win over later data of that name.
            if later and (other.is_definition or not statement.is_definition):
                return other
    return None


class _InModule(ast.NodeTransformer):
    """Makes names, and `globals()`, refer to the student's module."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.Name(name, context) if name in self._names:
                return ast.Attribute(ast.Name("answers"), name, context)
            case ast.Call(ast.Name("globals"), []):
                return ast.parse("vars(answers)", mode="eval").body
        return node if isinstance(node, Definition) else self.generic_visit(node)


def _docstring(statement: Statement) -> str | None:
    return ast.get_docstring(ast.Module([statement.node], []))


def _import_lines(statement: Statement) -> Iterator[str]:
    """Yield an import. nose runs on no recent Python, and its asserts were unittest's."""
    node = statement.node
    if not (isinstance(node, ast.ImportFrom) and node.module == "nose.tools"):
        yield ast.unparse(node)
        return
    yield "import unittest"
    for alias in node.names:
        name = {"eq_": "assert_equal", "ok_": "assert_true"}.get(alias.name, alias.name)
        method = re.sub(r"_(.)", lambda match: match[1].upper(), name.replace("equals", "equal"))
        yield f"{alias.asname or alias.name} = unittest.TestCase().{method}"


def _indented(text: str, prefix: str) -> str:
    """Indent source, but not the later lines of a string."""
    strings = (n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Constant | ast.JoinedStr))
    inside = {line for node in strings for line in range(node.lineno, node.end_lineno or 0)}
    lines = enumerate(text.split("\n"))
    return "\n".join(line if n in inside else indent(line, prefix) for n, line in lines)
