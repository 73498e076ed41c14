"""The forms that code takes while it is still to be written."""

import ast
from collections.abc import Iterator

_BARE_BASES = {"object", "Module", "Dataset", "IterableDataset", "Function", "Optimizer", "ABC"}


def is_placeholder(node: ast.AST) -> bool:
    """Return whether a function, class or variable does nothing yet, as far as its form tells."""
    match node:
        case ast.ClassDef(body=body):
            has_methods = any(isinstance(member, ast.FunctionDef) for member in body)
            return (has_methods or inherits_nothing(node)) and _is_empty(node)
        case ast.FunctionDef():
            return _is_empty(node)
        case ast.Assign(value=value) | ast.AnnAssign(value=value):
            return _is_blank(value)
    return False


def only_raises(node: ast.AST) -> bool:
    """Return whether it is a placeholder that cannot be right: it raises NotImplementedError."""
    return is_placeholder(node) and any(map(_is_refusal, ast.walk(node)))


def has_gap(node: ast.AST) -> bool:
    """Return whether some statement inside marks a place where code is missing."""
    return any(map(_is_gap, ast.walk(node)))


def inherits_nothing(node: ast.ClassDef) -> bool:
    """Return whether the class can do only what its own body says."""
    bases = (ast.unparse(base).rpartition(".")[2] for base in node.bases)
    return not node.decorator_list and _BARE_BASES.issuperset(bases)


def _is_empty(node: ast.FunctionDef | ast.ClassDef) -> bool:
    blanks: set[str] = set()
    for statement in _statements(node):
        match statement:
            case ast.Assign(targets, value) if _is_blank(value):
                blanks |= {ast.unparse(part) for target in targets for part in _parts(target)}
            case ast.Return(value) if value and not _is_blank(value):
                if not all(isinstance(v, ast.Name) and v.id in blanks for v in _parts(value)):
                    return False
            case ast.Return() | ast.Expr(ast.Constant()):
                pass
            case ast.Expr(ast.Call(ast.Attribute(ast.Call(ast.Name("super")), "__init__"), [], [])):
                pass
            case _ if not _is_gap(statement):
                return False
    # `self.total = None` alone may be all that a method is meant to do.
    return all(name.isidentifier() for name in blanks) or has_gap(node)


def _statements(node: ast.FunctionDef | ast.ClassDef) -> Iterator[ast.stmt]:
    for statement in node.body:
        if isinstance(node, ast.ClassDef) and isinstance(statement, ast.FunctionDef):
            yield from statement.body
        else:
            yield statement


def _parts(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]


def _is_blank(value: ast.expr | None) -> bool:
    match value:
        case ast.Tuple([_, *_] as parts):
            return all(map(_is_blank, parts))
        case ast.Constant(constant):
            return constant is None or constant is ...
    return value is None or (isinstance(value, ast.Name) and value.id == "NotImplemented")


def _is_gap(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Constant(value)) | ast.Assign(value=ast.Constant(value)):
            return value is ...
    return isinstance(node, ast.Pass) or _is_refusal(node)


def _is_refusal(node: ast.AST) -> bool:
    match node:
        case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
            return True
    return False
