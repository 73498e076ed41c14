"""Finds and replaces what a module of the staff's defines. Nothing here runs it."""

import ast
from collections.abc import Iterator
from pathlib import Path

from grader.errors import Refused
from grader.submission import decode_module

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


def parse(path: Path) -> tuple[str, ast.Module]:
    text = decode_module(path.name, path.read_bytes()).cells[0].text
    try:
        return text, ast.parse(text)
    except SyntaxError as error:
        raise Refused(f"{path}:{error.lineno}: SyntaxError: {error.msg}") from None


def definitions(path: Path) -> dict[str, Definition]:
    """Return a module's top-level functions and classes."""
    return {node.name: node for node in parse(path)[1].body if isinstance(node, Definition)}


def bound_names(node: ast.AST) -> set[str]:
    """Return the names that a statement binds in the scope where it stands."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Name(name, ast.Store()):
            return {name}
        case ast.alias(name, other) if name != "*":
            return {other or name.partition(".")[0]}
        case ast.comprehension() | ast.Lambda():
            return set()
    return {name for child in ast.iter_child_nodes(node) for name in bound_names(child)}


def mentioned_names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def members(scope: ast.Module | ast.ClassDef, prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Yield each name with the statement that binds it. A method's name is dotted."""
    for node in scope.body:
        for name in sorted(bound_names(node)):
            yield prefix + name, node
        if isinstance(node, ast.ClassDef):
            yield from members(node, f"{prefix}{node.name}.")


def redefine(module: ast.Module, name: str, new: list[ast.stmt]) -> None:
    """Put `new` in place of the statement that last binds `name`, or else at its scope's end."""
    found = dict(members(module))
    owner, _, last = name.rpartition(".")
    scope = found.get(owner, module)
    if isinstance(scope, ast.Module | ast.ClassDef):
        old = found.get(name)
        end = scope.body.index(old) + 1 if old in scope.body else len(scope.body)
        # A statement that binds other names too has to stay.
        start = end - 1 if old and bound_names(old) == {last} else end
        scope.body[start:end] = new
