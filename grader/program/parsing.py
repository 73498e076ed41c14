"""Splits a file into top-level statements, so that a syntax error costs only its own."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from grader.submission import Cell, Source

_BLOCK_START = re.compile(r"(?![\s#)\]}]|(else|elif|except|finally)\b).")
_DEFINED = re.compile(r"^(?:async\s+)?(?:def|class)\s+(\w+)", re.MULTILINE)
_ASSIGNED = re.compile(r"(\w+) *(?::[^=\n]*)?=(?!=)")
_MARKER = r"(?:<{7}|={7}|>{7}|\|{7})(?: .*)?$"
_MARKER_IN_BLOCK = re.compile(rf"(?:{_MARKER}\n+)+[ \t]", re.MULTILINE)
_MERGE_MARKER = re.compile(rf"^{_MARKER}", re.MULTILINE)
_METHOD = re.compile(r"([ \t]+)(?:async\s+)?def\s+(\w+)")
_UNFINISHED = ("unterminated triple-quoted", "never closed", "unexpected EOF")
_MAX_BLOCKS_IN_A_STATEMENT = 60
_MAX_BROKEN = 200  # past that it is no program, and not worth searching for the end of a bracket
Unparsable = (SyntaxError, ValueError, RecursionError, MemoryError)


@dataclass
class Broken:
    """A stretch of text that Python cannot read."""

    name: str | None  # what it was meant to define: "f", or "Class.method"
    line: int
    message: str
    merge: bool = False  # it holds git's markers of a conflict
    assigns: bool = False  # the name is a variable's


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
        inside = _MARKER_IN_BLOCK.match("\n".join(lines[number : number + 9]))
        if number and _BLOCK_START.match(line) and not inside:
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
            return taken, [*_parse_at(lines[start:end], start)]
        except Unparsable as error:
            errors.append(error)
            if not any(sign in str(error) for sign in _UNFINISHED):
                break
    block = lines[start : ends[0]]
    return 1, _without_broken_methods(block, start) or [_broken(block, start, errors[0])]


def _parse_at(lines: list[str], start: int) -> list[ast.stmt]:
    return ast.increment_lineno(ast.parse("\n".join(lines)), start).body


def _broken(block: list[str], start: int, error: BaseException) -> Broken:
    text = "\n".join(block)
    defined = _DEFINED.search(text)
    name = found[1] if (found := defined or _ASSIGNED.match(text)) else None
    if marker := _MERGE_MARKER.search(text):
        line = start + text.count("\n", 0, marker.start()) + 1
        message = "git's merge markers are still here. Keep one version, and delete them"
        return Broken(name, line, message, merge=True, assigns=not defined)
    line = start + min(getattr(error, "lineno", None) or 1, len(block))
    return Broken(name, line, describe(error), assigns=not defined)


def _without_broken_methods(block: list[str], start: int) -> list[ast.stmt | Broken]:
    """Return the class that the block defines and its broken methods, or nothing."""
    owner = _DEFINED.search("\n".join(block))
    heads = [(at, head) for at, line in enumerate(block) if (head := _METHOD.match(line))]
    if not (owner and owner[0].startswith("class") and heads):
        return []
    indent = heads[0][1][1]
    methods = {}
    for at, head in heads:
        if head[1] == indent:
            while block[at - 1].startswith(f"{indent}@") and at > 1:
                at -= 1
            methods[at] = head[2]
    kept, broken = block.copy(), []
    for first, end in pairwise([*methods, len(block)]):
        try:
            ast.parse("\n".join(["class _:", *block[first:end]]))
        except Unparsable as error:
            found = _broken(["", *block[first:end]], start + first - 1, error)
            broken.append(replace(found, name=f"{owner[1]}.{methods[first]}"))
            kept[first:end] = [f"{indent}pass"] + [""] * (end - first - 1)
    try:
        return [*_parse_at(kept, start), *broken]
    except Unparsable:
        return []
