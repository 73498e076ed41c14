"""Reduces code to fragments that stay the same when a copy is disguised.

A fragment is the hash of one operation with what feeds it, one to three steps back. A variable
stands for the value that it was last given. So names, the order of statements and added
temporaries change no fragment, nor do comments, layout, annotations and messages.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from grader.program.parsing import parse
from grader.submission import Cell, Source

# A node's hashes at depths 0 to 3, and last that of its wording, in which variables are blank.
type _Hashes = tuple[int, int, int, int, int]

_COMMUTATIVE = (ast.Add, ast.Mult, ast.BitAnd, ast.BitOr, ast.Eq, ast.NotEq)
_MIRRORED = {ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_SIGNS = (ast.operator, ast.unaryop, ast.boolop, ast.cmpop)


@dataclass(frozen=True)
class Block:
    """A top-level statement, with the lines on which each of its fragments starts."""

    file: str
    cell: Cell
    lines: range
    fragments: dict[int, list[int]]


def blocks(sources: Iterable[Source]) -> Iterator[Block]:
    """Yield the statements that Python can read, and that do something."""
    for source in sources:
        statements = [
            (cell, node)
            for cell in source.cells
            for node in parse(cell.text)
            if isinstance(node, ast.stmt)
        ]
        names = _Names(node for _, node in statements)
        for cell, node in statements:
            reader = _Reader(names)
            with suppress(RecursionError):
                reader.statement(node)
            if reader.fragments:
                lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
                yield Block(source.name, cell, lines, reader.fragments)


def fragments(sources: Iterable[Source]) -> set[int]:
    return {fragment for block in blocks(sources) for fragment in block.fragments}


class _Names:
    """Tells the names that a file's author chose from those of Python and the libraries."""

    def __init__(self, statements: Iterable[ast.stmt]) -> None:
        self.imported: dict[str, str] = {}
        self.defined: set[str] = set()
        self.members: set[str] = set()
        for node in _statements_within(statements):
            match node:
                case ast.Import() | ast.ImportFrom():
                    for alias in node.names:
                        self.imported[alias.asname or alias.name.split(".")[0]] = alias.name
                case ast.FunctionDef():
                    self.defined.add(node.name)
                case ast.ClassDef():
                    self.defined.add(node.name)
                    self.members.update(_members(node))

    def of_library(self, node: ast.expr) -> str | None:
        """Return `relu` for `F.relu`, `torch.relu` and an imported `relu` alike."""
        match node:
            case ast.Attribute() if self.of_library(node.value):
                return node.attr
            case ast.Name(name) if name in self.imported:
                return self.imported[name].rpartition(".")[2]
            case ast.Name(name) if name not in self.defined and hasattr(builtins, name):
                return name
        return None


def _statements_within(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield them and those inside, without recursion: a chain of `elif` can be very deep."""
    found = list(nodes)
    for node in found:
        yield node
        for field in ("body", "handlers", "orelse"):
            found += getattr(node, field, ())


def _members(definition: ast.ClassDef) -> Iterator[str]:
    for method in definition.body:
        if isinstance(method, ast.FunctionDef):
            yield method.name
            own = [parameter.arg for parameter in method.args.args[:1]]
            for node in ast.walk(method):
                match node:
                    case ast.Attribute(ast.Name(owner), name, ast.Store()) if owner in own:
                        yield name


def _leaf(label: object) -> _Hashes:
    value = hash(label)
    return value, value, value, value, value


_VARIABLE = _leaf("variable")


class _Reader:
    """Collects the fragments of one top-level statement."""

    def __init__(self, names: _Names) -> None:
        self.fragments: dict[int, list[int]] = defaultdict(list)
        self._names = names
        self._values: dict[str, _Hashes] = {}

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
                pass
            case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython"))))):
                pass
            case ast.FunctionDef() | ast.ClassDef():
                self._definition(node)
            case ast.Assign(targets, value):
                self._assign(targets, self._expression(value), node.lineno)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign([target], self._expression(value), node.lineno)
            case ast.AugAssign(target, operator, value):
                spelled = ast.BinOp(target, operator, value, lineno=node.lineno)
                self._assign([target], self._expression(spelled), node.lineno)
            case ast.For():
                items = self._join("For", [self._expression(node.iter)], node.lineno)
                self._assign([node.target], items, node.lineno)
                for inner in (*node.body, *node.orelse):
                    self.statement(inner)
            case _:
                self.fragments[self._any_node(node, node.lineno)[-1]].append(node.lineno)

    def _definition(self, node: ast.FunctionDef | ast.ClassDef) -> None:
        outer = self._values
        self._values = dict(outer)
        if isinstance(node, ast.FunctionDef):
            for position, parameter in enumerate(node.args.posonlyargs + node.args.args):
                self._values[parameter.arg] = _leaf(("parameter", position))
        for inner in node.body:
            self.statement(inner)
        self._values = outer

    def _assign(self, targets: list[ast.expr], value: _Hashes, line: int) -> None:
        self.fragments[hash(("Assign", value[-1]))].append(line)
        for target in targets:
            match target:
                case ast.Name(name):
                    self._values[name] = value
                case ast.Tuple(parts) | ast.List(parts):
                    for position, part in enumerate(parts):
                        self._assign([part], self._join(position, [value], line), line)
                case _:
                    self._join("Store", [self._expression(target), value], line)

    def _expression(self, node: ast.expr) -> _Hashes:
        match node:
            case ast.Name(name) if name in self._values:
                return *self._values[name][:4], _VARIABLE[-1]
            case ast.Name() | ast.Attribute() if known := self._names.of_library(node):
                return _leaf(known)
            case ast.Name():
                return _VARIABLE
            case ast.JoinedStr() | ast.TemplateStr():
                return _leaf("text")
            case ast.Constant(value):
                is_text = isinstance(value, str) and (" " in value or len(value) > 12)
                return _leaf("text" if is_text else value)
            case ast.Attribute(value, name):
                return self._join(self._member(name), [self._expression(value)], node.lineno)
            case ast.Call():
                return self._call(node)
            case ast.BinOp(left, operator, right):
                return self._operation(operator, left, right, node.lineno)
            case ast.Compare(left, [comparison], [right]):
                return self._operation(comparison, left, right, node.lineno)
        return self._any_node(node, node.lineno)

    def _member(self, name: str) -> str:
        return "member" if name in self._names.members else name

    def _call(self, node: ast.Call) -> _Hashes:
        inputs = [*map(self._expression, node.args)]
        inputs += sorted(self._expression(keyword.value) for keyword in node.keywords)
        if name := self._names.of_library(node.func):
            return self._join(("Call", name), inputs, node.lineno)
        if isinstance(node.func, ast.Attribute):
            label = ("Method", self._member(node.func.attr))
            return self._join(label, [self._expression(node.func.value), *inputs], node.lineno)
        return self._join("Call", [self._expression(node.func), *inputs], node.lineno)

    def _operation(self, operator: ast.AST, left: ast.expr, right: ast.expr, line: int) -> _Hashes:
        kind, sides = type(operator), [self._expression(left), self._expression(right)]
        if kind in _MIRRORED:
            kind, sides = _MIRRORED[kind], sides[::-1]
        return self._join(kind.__name__, sorted(sides) if kind in _COMMUTATIVE else sides, line)

    def _any_node(self, node: ast.AST, line: int) -> _Hashes:
        label, inputs = [type(node).__name__], []
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                self.statement(child)
            elif isinstance(child, ast.expr):
                inputs.append(self._expression(child))
            elif isinstance(child, _SIGNS):
                label.append(type(child).__name__)
            elif not isinstance(child, ast.expr_context):
                inputs.append(self._any_node(child, getattr(child, "lineno", line)))
        return self._join(tuple(label), inputs, line)

    def _join(self, label: object, inputs: list[_Hashes], line: int) -> _Hashes:
        if not inputs:
            return _leaf(label)
        one, two, three, _, wording = (hash((label, column)) for column in zip(*inputs))
        for fragment in (one, two, three):
            self.fragments[fragment].append(line)
        return hash(label), one, two, three, wording
