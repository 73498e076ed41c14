"""The source of statements as students get it, with the solutions taken out."""

import ast
import re
from collections.abc import Collection, Iterable
from copy import deepcopy
from itertools import groupby

from grader.authoring.definitions import Definition, Function
from grader.authoring.nbgrader.statements import Statement

_PROMPT = "# YOUR CODE HERE"
_RAISE = "raise NotImplementedError"


def joined(pieces: Iterable[tuple[Statement, str]]) -> str:
    """Return the texts of statements as a module, with the usual blank lines."""
    source, last = "", None
    for statement, text in pieces:
        if not text:
            continue
        if last and (last.is_definition or statement.is_definition):
            source += "\n\n"
        elif last and last.cell is not statement.cell:
            source += "\n"
        source, last = f"{source}{text}\n", statement
    return source


def stub(statements: Iterable[Statement], wanted: Collection[str]) -> str:
    """Return the statements less their solutions, of whose names only the `wanted` ones show."""
    shown: set[str] = set()
    pieces = []
    for statement in statements:
        if statement.region != "SOLUTION":
            pieces.append((statement, _with_blanks(statement)))
            shown |= statement.binds
            continue
        comments = [line.text for line in statement.lines if line.region is None]
        names = sorted(statement.binds.intersection(wanted) - shown)
        if statement.is_import:
            blanks = []
        elif isinstance(statement.node, Definition):
            blanks = [_outline(statement.node)] * len(names)
        else:
            blanks = [f"{name} = None  {_PROMPT}" for name in names]
        shown.update(names if blanks else ())
        pieces.append((statement, "\n".join([*comments, *blanks]).strip("\n")))
    return joined(pieces)


def _outline(node: Definition) -> str:
    """Return the signatures of a function or class that students write whole."""
    node = deepcopy(node)
    methods = [part for part in node.body if isinstance(part, Function) and part.name[0] != "_"]
    if isinstance(node, ast.ClassDef):
        special = [p for p in node.body if isinstance(p, Function) and p.name.endswith("__")]
        node.body = [*special, *methods] or [ast.Pass()]
    for function in ast.walk(node):
        if isinstance(function, Function):
            function.body = ast.parse(_RAISE).body
    return ast.unparse(node)


def _with_blanks(statement: Statement) -> str:
    """Return a statement with a blank in place of each solution inside it."""
    if not statement.solved:
        return statement.text(None)
    functions = [node for node in ast.walk(statement.node) if isinstance(node, Function)]
    # Inside an expression, such as a list of layers, no statement can stand.
    for fills in (True, False):
        lines = []
        numbered = enumerate(statement.lines, statement.start + 1)
        for region, run in groupby(numbered, key=lambda pair: pair[1].region):
            found = list(run)
            code = [(n, line.text) for n, line in found if line.text.strip()[:1] not in ("", "#")]
            if region is None:
                lines += [line.text for _, line in found]
            elif code and region == "SOLUTION":
                number, indent = code[0][0], re.findall(r"^\s*", code[0][1])[0]
                inside = any(f.lineno < number <= (f.end_lineno or 0) for f in functions)
                lines += [indent + _PROMPT, *[indent + (_RAISE if inside else "pass")] * fills]
        if parses(text := "\n".join(lines).strip("\n")):
            return text
    return _outline(statement.node) if isinstance(statement.node, Definition) else _PROMPT


def parses(text: str) -> bool:
    try:
        ast.parse(text)
    except SyntaxError:
        return False
    return True
