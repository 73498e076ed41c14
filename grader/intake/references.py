"""What a student's code says about other files: its imports, and the names in its strings."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from msgspec import Struct

from grader.program import scripts
from grader.program.parsing import parse
from grader.submission import Source

_IMPORTS_BY_NAME = {"import_module", "__import__", "run_module"}
_LONGEST_PATH = 300


class References(Struct, frozen=True):
    imports: frozenset[str]  # dotted, with the leading dots of a relative one
    paths: frozenset[str]  # strings that could be a file's or a folder's, with * for what varies

    def modules(self, importer: str) -> Iterator[str]:
        """Yield the path, less `.py`, of each module that a file at `importer` may import."""
        package = PurePosixPath(importer).parent.parts
        for dotted in self.imports:
            level = len(dotted) - len(dotted.lstrip("."))
            start = package[: max(0, len(package) + 1 - level)] if level else ()
            yield "/".join((*start, *dotted[level:].split(".")))

    @property
    def imported(self) -> set[str]:
        """The bare names of the modules and packages that it may import or run."""
        run = (PurePosixPath(p).stem for p in self.paths if p.endswith((".py", ".ipynb")))
        return {part for dotted in self.imports for part in dotted.split(".")}.union(run)


@lru_cache(maxsize=64)
def references(source: Source) -> References:
    imports: set[str] = set()
    paths: set[str] = set()
    by_name = False
    for node in (node for statement in _statements(source) for node in ast.walk(statement)):
        match node:
            case ast.Import(names):
                imports.update(alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                start = "." * level + (f"{module}." if module else "")
                imports.update(start + alias.name for alias in names)
                imports.update([start[:-1]] if module else [])
            case ast.Constant(str(text)):
                paths.add(text)
            case ast.JoinedStr(values):
                pieces = (str(v.value) if isinstance(v, ast.Constant) else "*" for v in values)
                paths.add("".join(pieces))
            case ast.Call() if stem := scripts.run_by(node):
                paths.update((f"{stem}.py", f"{stem}.ipynb"))
            case ast.Name(name) | ast.Attribute(attr=name):
                by_name |= name in _IMPORTS_BY_NAME
    paths = {path for path in paths if len(path) < _LONGEST_PATH and "\n" not in path}
    imports.update(path for path in paths if by_name and re.fullmatch(r"[\w.]+", path))
    return References(frozenset(imports), frozenset(paths))


def defined(source: Source) -> dict[str, str]:
    """Return the last definition of each function and class, in a form that ignores layout."""
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    return {node.name: ast.dump(node) for node in _statements(source) if isinstance(node, kinds)}


def is_export(script: Source, notebook: Source) -> bool:
    """Return whether a script defines and assigns nothing but what the notebook does."""

    def assigned(source: Source) -> set[str]:
        kinds = ast.Assign | ast.AnnAssign | ast.ImportFrom
        return {ast.dump(node) for node in _statements(source) if isinstance(node, kinds)}

    same = defined(script).items() <= defined(notebook).items()
    return same and assigned(script) <= assigned(notebook)


def _statements(source: Source) -> Iterator[ast.stmt]:
    for cell in source.cells:
        text = scripts.as_python(cell.text) if cell.number is None else cell.text
        yield from (n for n in scripts.unfolded(parse(text), text) if isinstance(n, ast.stmt))
