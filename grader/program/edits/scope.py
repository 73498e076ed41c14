"""A definition to edit, and what the rules need to know about it."""

import ast
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeIs

from grader.program.edits.edit import Action, Edit, Kind, Kinds, Splice, span
from grader.program.parsing import parse

_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.List, ast.ListComp, ast.Dict)
_BINDS_TIGHTLY = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.BoolOp, ast.Attribute, ast.Starred)
_UNEDITED = ("annotation", "returns", "decorator_list", "type_params", "pattern", "msg")
_unparse = lru_cache(maxsize=4096)(ast.unparse)


@dataclass(frozen=True)
class Definition:
    """A function, a method or a top-level assignment."""

    name: str  # such as "Linear.forward"
    node: ast.FunctionDef | ast.Assign | ast.AnnAssign
    top: ast.stmt  # the top-level statement that holds it
    text: str  # of the whole file


def definitions(text: str) -> list[Definition]:
    """Return the definitions in a module or a cell, less those with a syntax error."""

    def within(node: object, top: ast.stmt, prefix: str) -> Iterator[Definition]:
        match node:
            case ast.FunctionDef(name=name):
                yield Definition(prefix + name, node, top, text)
            case ast.ClassDef(name=name, body=body):
                for member in body:
                    yield from within(member, top, f"{prefix}{name}.")
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                yield Definition(prefix + name, node, top, text)

    tops = (top for top in parse(text) if isinstance(top, ast.stmt))
    return [definition for top in tops for definition in within(top, top, "")]


def called(node: ast.AST | None) -> str:
    """Return the last name of what a call calls: "sum" for `x.sum()`, `torch.sum(x)`, `sum(x)`."""
    match node:
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return name
    return ""


def split_method(node: ast.expr) -> tuple[ast.expr, str] | None:
    """Return `x` and ".sum(0)" for `x.sum(0)`, and None for anything but a method's call."""
    match node:
        case ast.Call(func=ast.Attribute(value=owner, attr=name), args=args, keywords=keywords):
            return owner, f".{name}({', '.join(map(code, [*args, *keywords]))})"
    return None


def atom(node: ast.expr) -> str:
    """Return the source of an expression, in brackets if an operator could split it."""
    whole = isinstance(node, (*_ATOMS, ast.Tuple))
    return code(node) if whole else f"({code(node)})"


def code(*nodes: ast.AST) -> str:
    return "\n".join(map(_unparse, nodes))


def indented(header: str, body: Sequence[ast.stmt]) -> str:
    return f"{header}\n{textwrap.indent(code(*body), '    ')}"


def is_inert(node: ast.AST) -> bool:
    """Return whether the node is a docstring, a print or a format, where no edit helps."""
    match node:
        case ast.Expr(value=ast.Constant() | ast.Call(func=ast.Name(id="print"))) | ast.JoinedStr():
            return True
    return False


class Scope:
    """The nodes and names of one definition. Its methods make the edits."""

    def __init__(self, definition: Definition, kinds: Kinds) -> None:
        self.definition, self._kinds = definition, kinds
        self._lines = definition.text.split("\n")
        self.parents: dict[ast.AST, ast.AST] = {}
        self._fields: dict[ast.AST, str] = {}
        self.nodes = [*self._walk(definition.node)]
        self.expressions = [node for node in self.nodes if self._is_value(node)]
        self.parameters = [n.arg for n in self.nodes if isinstance(n, ast.arg) and n.arg != "self"]
        names = [node for node in self.nodes if isinstance(node, ast.Name)]
        assigned = (name.id for name in names if isinstance(name.ctx, ast.Store))
        self.variables = [v for v in dict.fromkeys([*self.parameters, *assigned]) if v != "_"]
        read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
        self.unread = [variable for variable in self.variables if variable not in read]
        self._held: dict[str, set[Kind]] = defaultdict(set)
        for name in names:
            self._held[name.id] |= kinds.get(span(name), set())
        attributes = (
            node.attr
            for node in ast.walk(definition.top)
            if isinstance(node, ast.Attribute) and code(node.value) == "self"
        )
        self.attributes = [*dict.fromkeys(attributes)]

    def _walk(self, node: ast.AST) -> Iterator[ast.AST]:
        yield node
        for field, value in ast.iter_fields(node):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST) and field not in _UNEDITED and not is_inert(child):
                    self.parents[child], self._fields[child] = node, field
                    yield from self._walk(child)

    def _is_value(self, node: ast.AST) -> TypeIs[ast.expr]:
        if not isinstance(node, ast.expr) or isinstance(node, ast.Slice | ast.Starred):
            return False
        if isinstance(node, ast.Tuple) and self.field(node) == "slice":
            return False
        stored = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        return not stored and not isinstance(self.statement(node), ast.Raise)

    def field(self, node: ast.AST) -> str:
        """Return the field of its parent that holds the node, such as "func" or "test"."""
        return self._fields.get(node, "")

    def statement(self, node: ast.AST) -> ast.stmt:
        while not isinstance(node, ast.stmt):
            node = self.parents[node]
        return node

    def role(self, node: ast.expr) -> tuple[object, ...]:
        """Return a key that is equal for the same place in two like statements of one block."""
        path: list[object] = []
        part: ast.AST = node
        while not isinstance(part, ast.stmt):
            path.append(self.field(part))
            part = self.parents[part]
        return *path, type(part), self.parents.get(part)

    def kinds(self, what: ast.expr | str) -> set[Kind]:
        """Return what an expression or a variable held in the run: nothing, if unknown."""
        return self._held[what] if isinstance(what, str) else {*self._kinds.get(span(what), ())}

    def may_be(self, what: ast.expr | str, *kinds: Kind) -> bool:
        held = self.kinds(what)
        return not held or not held.isdisjoint(kinds)

    def of_kind(self, names: Sequence[str], *kinds: Kind) -> list[str]:
        return [name for name in names if self.may_be(name, *kinds)]

    def rewrite(
        self, node: ast.expr, new: str, cost: float, words: str, action: Action = "change"
    ) -> Edit:
        """Return the edit that puts `new` in place of an expression."""
        tight = isinstance(self.parents[node], _BINDS_TIGHTLY) or (
            self.field(node) == "func" or self._is_indexed(node)
        )
        # A lone generator argument shares its brackets with the call.
        if isinstance(node, ast.GeneratorExp) or (tight and not _is_atom(new, self.parents[node])):
            new = f"({new})"
        return Edit(node.lineno, cost, action, words, ((span(node), new),))

    def _is_indexed(self, node: ast.expr) -> bool:
        return isinstance(self.parents[node], ast.Subscript) and self.field(node) == "value"

    def restate(
        self, old: Sequence[ast.stmt], new: str, cost: float, words: str, action: Action = "change"
    ) -> Edit:
        """Return the edit that puts `new` in place of neighbouring statements."""
        whole = (*span(old[0])[:2], *span(old[-1])[2:])
        return self.edit(old[0], cost, action, words, (old[0], (whole, new)))

    def before(self, node: ast.stmt, new: str) -> tuple[ast.stmt, Splice]:
        return node, (span(node)[:2] * 2, f"{new}\n")

    def after(self, node: ast.stmt, new: str) -> tuple[ast.stmt, Splice]:
        return node, (span(node)[2:] * 2, f"\n{new}")

    def edit(
        self,
        blamed: ast.stmt,
        cost: float,
        action: Action,
        words: str,
        *parts: tuple[ast.stmt, Splice],
    ) -> Edit:
        """Return an edit whose parts are each indented as the statement that they come with.

        It has no splices where that statement shares its line, as in `if done: break`.
        """
        splices = []
        for node, (where, new) in parts:
            margin = self._lines[node.lineno - 1].encode()[: node.col_offset].decode()
            if margin.strip() and ("\n" in new or new.endswith(":")):
                return Edit(blamed.lineno, cost, action, words, ())
            splices.append((where, new.replace("\n", f"\n{margin}")))
        return Edit(blamed.lineno, cost, action, words, tuple(sorted(splices)))


def _is_atom(source: str, parent: ast.AST) -> bool:
    node = ast.parse(source, mode="eval").body
    if isinstance(node, ast.Constant):
        return not isinstance(parent, ast.Attribute)  # 1.sum() is no Python
    return isinstance(node, _ATOMS)
