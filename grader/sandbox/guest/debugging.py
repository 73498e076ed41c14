"""Gives the debugger and `inspect` the student's source."""

import linecache
from pathlib import Path

from grader.program.parsing import label
from grader.submission import Source


def lend_source(source: Source) -> None:
    """Make the text known under the names that it is compiled under, which need be no file's."""
    for cell in source.cells:
        name, lines = label(source, cell), [f"{line}\n" for line in cell.text.split("\n")]
        for key in (name, str(Path(name).absolute())):  # pdb asks under an absolute path
            linecache.cache[key] = (0, None, lines, key)
