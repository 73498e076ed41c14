"""The Python in a notebook's code cell, line for line."""

import re
from functools import lru_cache

lazy from IPython.core.inputtransformer2 import TransformerManager

from grader.program.scripts import RUNS_PYTHON

_MAGIC = re.compile(r"^[ \t]*([%!?]|[\w., ]+=[ \t]*[%!]|[\w.]+\?+[ \t]*$)", re.MULTILINE)
CELL_MAGIC = re.compile(r"(\s*)%%(\w+)(.*)")
_TIMED = re.compile(r"^([ \t]*(?:[\w., ]+=[ \t]*)?)%time[ \t]+", re.MULTILINE)


@lru_cache(maxsize=256)
def as_python(text: str) -> str:
    """The Python in a cell. Magics and shell commands become calls that do nothing."""
    if magic := CELL_MAGIC.match(text):
        return as_python(magic[1] + text[magic.end() :]) if magic[2] in RUNS_PYTHON else ""
    text = _TIMED.sub(r"\1", text)
    if not _MAGIC.search(text) and not text.lstrip("\n").startswith((" ", "\t", ">>>")):
        return text
    blank = re.match(r"(?:[ \t]*\n)*", text)  # IPython drops these, which would shift the lines
    try:
        return (blank[0] if blank else "") + str(TransformerManager().transform_cell(text))
    except Exception:  # the loader names the line that Python cannot read
        return text
