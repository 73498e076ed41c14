"""Reads a CSV file as spreadsheets and people save it."""

import io
import re
import unicodedata
from collections.abc import Container
from pathlib import Path
lazy import csv
lazy import json

from msgspec import Struct

from grader.errors import Refused

MAX_TABLE_BYTES = 32 * 2**20


class Verbatim(str):
    """A cell of someone else's sheet, which goes back as it came."""


class Table(Struct, frozen=True):
    header: list[str]
    rows: dict[int, list[str]]  # by line number, each as long as the header
    notices: list[str]

    @property
    def keys(self) -> list[str]:
        return [squash(cell) for cell in self.header]


def squash(text: str) -> str:
    """Return the letters and digits, in one case: `Student_ID` and `student id` are the same."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", text).casefold())


def decode(data: bytes) -> tuple[str, bool]:
    """Return a file's text, and whether it is not Unicode and was read as Windows-1252."""
    # A library that guesses takes some valid UTF-8, such as "½", for Windows-1252.
    try:
        return data.decode(json.detect_encoding(data)), False
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace"), True


def read_table(path: Path, known: Container[str]) -> Table:
    """Read a CSV file. Its header is the early row with most `known` headings, squashed."""
    if not path.is_file():
        raise Refused(f"There is no file {path}.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise Refused(f"{path} is past the limit of {MAX_TABLE_BYTES // 2**20} MB for a table.")
    text, legacy = decode(path.read_bytes())
    if "\0" in text or (legacy and "\ufffd" in text):
        raise Refused(f"{path} is not a CSV file in a known encoding. Save it as CSV UTF-8.")
    text = unicodedata.normalize("NFC", text.lstrip("\ufeff"))
    lines = io.StringIO(text, newline="").readlines() or [""]

    def fit(choice: tuple[int, str]) -> tuple[int, int]:
        cells = next(csv.reader([lines[choice[0]][:10_000]], delimiter=choice[1]), [])
        headings = sum(squash(cell) in known for cell in cells)
        return headings, len(cells)

    start, separator = max(((n, s) for n in range(min(len(lines), 20)) for s in ",;\t|"), key=fit)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    rows: dict[int, list[str]] = {}
    line = start + 1
    try:
        header = next(reader, [])
        line = start + reader.line_num + 1
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error(f"more cells than headings. Put quotes around any {separator!r}")
            cells = (cells + [""] * len(header))[: len(header)]
            if any(map(str.strip, cells)) and cells != header:
                rows[line] = cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise Refused(f"{path}:{line}: not valid CSV: {error}.") from None
    guessed = f"{path.name} was read as Windows-1252. If names look wrong, save it as CSV UTF-8."
    return Table(header, rows, [guessed] if legacy else [])
