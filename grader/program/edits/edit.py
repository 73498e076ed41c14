"""One edit, as stretches of text and what replaces them."""

import ast
import textwrap
from collections.abc import Mapping, Set
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

type Span = tuple[int, int, int, int]  # line and column of the start, then of the end, as in ast
type Splice = tuple[Span, str]
Kind = Literal["tensor", "array", "number", "sequence", "text", "callable", "none", "other"]
type Kinds = Mapping[Span, Set[Kind]]
# "add" extends an expression, "insert" adds a statement, and "swap" exchanges two statements.
type Action = Literal["change", "remove", "add", "insert", "move", "swap"]

# How far-fetched an edit is. A generic one often makes up for a slip on another line.
CLASSIC, COMMON, PLAUSIBLE, GENERIC, REMOTE = 1, 2, 3, 4, 5


def span(node: ast.expr | ast.stmt) -> Span:
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


@dataclass(frozen=True, slots=True)
class Edit:
    line: int  # to blame, if the edit mends the code
    cost: float
    action: Action
    words: str  # an instruction, such as "Use - in place of +."
    splices: tuple[Splice, ...]  # in order, and never overlapping

    @property
    def lines(self) -> set[int]:
        """The lines that the edit touches."""
        return {n for (first, _, last, _), _ in self.splices for n in range(first, last + 1)}

    def apply(self, text: str, first_line: int = 1) -> str:
        """Return the text with the edit made. The text starts at `first_line` of its file."""
        data = text.encode()  # ast counts columns in bytes
        starts = [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))]
        for (line, column, end_line, end_column), new in reversed(self.splices):
            start = starts[line - first_line] + column
            end = starts[end_line - first_line] + end_column
            data = data[:start] + new.encode() + data[end:]
        return data.decode()

    def hint(self, text: str) -> str:
        """Return the words, with the lines as they would then read where that helps."""
        if self.action in ("insert", "move", "swap") or self.splices[0][1] == "pass":
            return self.words
        first, last = min(self.lines), max(self.lines)
        lines = self.apply("\n".join(text.split("\n")[first - 1 : last]), first)
        return f"{self.words}\n{textwrap.indent(textwrap.dedent(lines), '    ')}"
