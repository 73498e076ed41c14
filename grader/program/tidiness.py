"""Recognises the code for which it makes no difference whether it is left out."""

import ast
import re
from collections.abc import Container

from grader.program.slicing import Program
from grader.program.statements import Statement

_PLAIN_DECORATORS = {
    *("staticmethod", "classmethod", "property", "setter", "dataclass"),
    *("no_grad", "enable_grad", "inference_mode"),
}
_LISTS_NAMES = re.compile(r"\b(vars|dir|locals|globals|getmembers|__dict__|__globals__|eval)\b")
_ONLY_READS = (
    ast.Constant | ast.Name | ast.Attribute | ast.JoinedStr | ast.FormattedValue | ast.Load
)


def is_tidy(program: Program, imported: Container[str]) -> bool:
    """Return whether the file only defines things, once each, and imports what is `imported`."""
    return all(
        _is_instant(statement.node, imported)
        and not statement.guarded
        and all(_is_unrivalled(statement, name, program) for name in statement.binds)
        for statement in program.statements
    )


def _is_unrivalled(statement: Statement, name: str, program: Program) -> bool:
    """Return whether nothing else binds or changes the name, but for `import a.b` and `a.c`."""
    history = program.history(name)
    imports = isinstance(statement.node, ast.Import) and history[0].imports and history[-1].imports
    return (history == [statement] or imports) and not program.is_outranked(name)


def _is_instant(node: object, imported: Container[str]) -> bool:
    match node:
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module), level=0):
            return module in imported and node.names[0].name != "*"
        case ast.FunctionDef() | ast.ClassDef() if not all(map(_is_plain, node.decorator_list)):
            return False
        case ast.FunctionDef(args=args):
            return all(map(_is_literal, [*args.defaults, *args.kw_defaults]))
        case ast.ClassDef(bases=bases, body=body):
            return all(map(_is_literal, bases)) and all(_is_instant(s, imported) for s in body)
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), value=value):
            return _is_literal(value)
    return _does_nothing(node)


def _is_plain(decorator: ast.expr) -> bool:
    named = decorator.func if isinstance(decorator, ast.Call) else decorator
    return getattr(named, "attr", getattr(named, "id", "")) in _PLAIN_DECORATORS


def _is_literal(value: ast.expr | None) -> bool:
    slow = ast.Call | ast.comprehension | ast.Pow | ast.Mult | ast.LShift
    return value is None or not any(isinstance(node, slow) for node in ast.walk(value))


def _does_nothing(node: object) -> bool:
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def lists_names(program: Program) -> bool:
    """Return whether the code may look through a module's names, and so miss one left out."""
    return any(_LISTS_NAMES.search(cell.text) for cell in program.source.cells)


def cannot_matter(statement: Statement, program: Program, own: Container[str]) -> bool:
    """Return whether an answer is the same without it. `own` names the student's modules."""
    unrivalled = all(program.history(name) == [statement] for name in statement.binds)
    match statement.node:
        case _ if statement.guarded:
            return program.source.cells[0].number is None  # a notebook does run these
        case ast.FunctionDef() | ast.Assign() if statement.inert:
            return bool(statement.binds) and unrivalled
        case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython"))))):
            return not statement.star  # of the magics, only `%run` does anything
        case ast.Expr(ast.Call(ast.Name("print"), arguments)):
            parts = (node for argument in arguments for node in ast.walk(argument))
            return all(isinstance(node, _ONLY_READS) for node in parts) and (
                "print" not in program.names
            )
        case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module), level=0):
            return (
                unrivalled and not statement.star and not any(p in own for p in module.split("."))
            )
    return _does_nothing(statement.node)
