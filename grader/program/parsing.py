"""Splits a file into top-level statements, so that a syntax error costs only its own."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from grader.submission import Cell, Source

_BLOCK_START = re.compile(r"(?![\s#)\]}]|(else|elif|except|finally)\b).")
_DEFINED = re.compile(r"^(?:async\s+)?(?:def|class)\s+(\w+)", re.MULTILINE)
_UNFINISHED = ("unterminated triple-quoted", "never closed", "unexpected EOF")
_MAX_BLOCKS_IN_A_STATEMENT = 60
_MAX_BROKEN = 200  # past that it is no program, and not worth searching for the end of a bracket
Unparsable = (SyntaxError, ValueError, RecursionError, MemoryError)


@dataclass
class Broken:
    """A stretch of text that Python cannot read."""

    name: str | None  # of the function or class that it was meant to define
    line: int
    message: str


def label(source: Source, cell: Cell) -> str:
    """The file name that the cell's code is compiled under."""
    return source.name if cell.number is None else f"{source.name}#{cell.number}"


def describe(error: BaseException) -> str:
    if not isinstance(error, SyntaxError):
        return "the code is nested too deeply, or is not text"
    wide = re.search(r"invalid character '(.)'", error.msg)
    if wide and (plain := unicodedata.normalize("NFKC", wide[1])).isascii():
        return f"{error.msg}. It is a full-width character: type {plain!r} instead"
    return re.sub(r" (\(detected at|on) line \d+\)?", "", error.msg)


def parse(text: str) -> list[ast.stmt | Broken]:
    with warnings.catch_warnings(action="ignore"):
        try:
            return [*ast.parse(text).body]
        except Unparsable:
            return [*_parse_blocks(text.split("\n"))]


def _parse_blocks(lines: list[str]) -> Iterator[ast.stmt | Broken]:
    starts = [0]
    decorated = lines[0].startswith("@")
    for number, line in enumerate(lines):
        if number and _BLOCK_START.match(line):
            starts += [] if decorated else [number]
            decorated = line.startswith("@")
    starts.append(len(lines))
    block = broken = 0
    while block < len(starts) - 1:
        reach = _MAX_BLOCKS_IN_A_STATEMENT if broken < _MAX_BROKEN else 1
        taken, parsed = _parse_block(lines, starts[block], starts[block + 1 : block + 1 + reach])
        broken += any(isinstance(node, Broken) for node in parsed)
        yield from parsed
        block += taken


def _parse_block(
    lines: list[str], start: int, ends: list[int]
) -> tuple[int, list[ast.stmt | Broken]]:
    """A string or a bracket can run on past a line that looks like the start of a statement."""
    errors: list[BaseException] = []
    for taken, end in enumerate(ends, 1):
        try:
            return taken, [
                *ast.increment_lineno(ast.parse("\n".join(lines[start:end])), start).body
            ]
        except Unparsable as error:
            errors.append(error)
            if not any(sign in str(error) for sign in _UNFINISHED):
                break
    name = _DEFINED.search("\n".join(lines[start : ends[0]]))
    line = min(start + (getattr(errors[0], "lineno", None) or 1), ends[0])
    return 1, [Broken(name[1] if name else None, line, describe(errors[0]))]
