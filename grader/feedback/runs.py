"""A definition of the student's, with what its expressions held in a failing run."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from msgspec import Meta, Struct

from grader.program.edits import Definition, Edit, Kind, Span, edits, span
from grader.result import Location


class Seen(Struct, frozen=True):
    """What one expression held. The shape and the rest are those of its last tensor or array."""

    file: str
    span: Span
    kinds: frozenset[Kind]
    shape: Annotated[tuple[int, ...], Meta(max_length=64)] | None = None
    dtype: Annotated[str, Meta(max_length=40)] = ""
    tracked: bool = False


@dataclass(eq=False)
class Run:
    definition: Definition
    file: str
    cell: int | None
    label: str  # the file name that it is compiled under
    seen: dict[Span, Seen] = field(default_factory=dict)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [*ast.walk(self.definition.node)]

    @cached_property
    def _lines(self) -> list[str]:
        return self.definition.text.split("\n")

    @property
    def first_line(self) -> int:
        return _first_line(self.definition.node)

    def take(self, seen: Iterable[Seen]) -> None:
        """Keep the records that are about this definition."""
        first, _, last, _ = span(self.definition.node)
        self.seen = {s.span: s for s in seen if s.file == self.label and first <= s.span[0] <= last}

    def held(self, node: ast.AST) -> Seen | None:
        return self.seen.get(span(node)) if isinstance(node, ast.expr) else None

    def names(self) -> set[str]:
        return {node.id for node in self.nodes if isinstance(node, ast.Name)}

    def belongs_to(self, exercise: str) -> bool:
        return f"{self.definition.name}.".startswith(f"{exercise}.")

    def locate(self, line: int) -> Location:
        return Location(self.file, line, self.cell, self._lines[line - 1].strip()[:200])

    def line_of(self, location: Location | None) -> int | None:
        """Return the location's line, if it lies in this definition."""
        first, _, last, _ = span(self.definition.node)
        here = location and (location.file, location.cell) == (self.file, self.cell)
        return location.line if location and here and first <= location.line <= last else None

    def statement(self, edit: Edit | None = None) -> str:
        """Return the top-level statement around the definition, on the lines that it has."""
        top = self.definition.top
        first = _first_line(top)
        text = "\n".join(self._lines[first - 1 : top.end_lineno])
        return "\n" * (first - 1) + (edit.apply(text, first) if edit else text)

    def is_swappable(self, edit: Edit) -> bool:
        """Return whether the edit lies in a function's body, and so only in its code object."""
        node = self.definition.node
        return isinstance(node, ast.FunctionDef) and edit.splices[0][0] >= span(node.body[0])[:2]

    def edits(self, stopped: Location | None) -> Iterator[Edit]:
        """Yield the edits that could change this run, which stopped at a line or at its end."""
        watched = (n for n in self.nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Load)
        unreached = {name.lineno for name in watched} - {where[0] for where in self.seen}
        unreached -= {self.line_of(stopped)}
        for edit in edits(self.definition, {w: seen.kinds for w, seen in self.seen.items()}):
            if not self.seen or edit.action in ("move", "swap") or not edit.lines <= unreached:
                yield edit


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
