"""The expected value beside the student's, as lines of text."""

from collections.abc import Collection
from itertools import zip_longest

from rich.text import Text

from grader.reports.text import printable
from grader.result import Comparison, Grid

_GAP = 5


def side_by_side(comparison: Comparison, width: int) -> list[Text]:
    """Return the two values side by side, or one above the other if they are too wide."""
    wrong = set(comparison.wrong)
    left = _block("expected", comparison.expected, wrong, "green", "")
    right = _block("yours (* differs)" if wrong else "yours", comparison.actual, wrong, "red", "*")
    lines = [Text(printable(f"{comparison.part}:"), "dim")] if comparison.part else []
    column = max(line.cell_len for line in left) + _GAP
    if column + max(line.cell_len for line in right) > width:
        return lines + left + right
    pairs = zip_longest(left, right, fillvalue=Text())
    return lines + [Text.assemble(a, " " * (column - a.cell_len), b) for a, b in pairs]


def _block(
    title: str, grid: Grid, wrong: Collection[tuple[int, int]], colour: str, mark: str
) -> list[Text]:
    """Return one value under its title. `mark` shows wrong elements without colour."""
    lines = [Text(title, "dim")]
    if not grid.caption:
        return lines + [Text(line) for row in grid.rows for line in printable(row[0]).split("\n")]
    lines.append(Text(printable(grid.caption), "dim"))
    widths = [max(map(len, column)) for column in zip(*grid.rows)]
    marked = {column for _, column in wrong}
    outer = len(grid.rows) > 1 or (grid.rank or 0) > 1
    for y, row in enumerate(grid.rows):
        cells = [
            Text(cell.rjust(widths[x]) + mark, f"bold {colour}")
            if (y, x) in wrong
            else Text(cell.rjust(widths[x]) + " " * len(mark) * (x in marked))
            for x, cell in enumerate(row)
        ]
        start = (" [" if y else "[[") if outer else "["
        end = ("]," if y < len(grid.rows) - 1 else "]]") if outer else "]"
        if grid.rank == 0:
            start = end = ""
        lines.append(Text.assemble(start, Text(", ").join(cells), end))
    return lines
