"""Reads a notebook's file: its cells, and the files that they write."""

import posixpath
import re
from collections.abc import Iterator
lazy import json
lazy from urllib.parse import unquote

import msgspec
from msgspec import Struct

from grader.errors import Refused
from grader.program.cells import as_python
from grader.submission import Cell

_WRITES = re.compile(r"\s*%%(?:write)?file +(-a +|--append +)?(.+?)( +-a| +--append)? *(?:\n|\Z)")


class _SavedCell(Struct):
    cell_type: str
    metadata: object = None
    attachments: dict[str, dict[str, object]] | None = None  # by name, and then by media type
    source: str | list[str] = ""
    input: str | list[str] = ""  # of a code cell in format 3

    @property
    def text(self) -> str:
        text = "".join(self.source or self.input).replace("\r\n", "\n").replace("\r", "\n")
        return text.encode(errors="replace").decode()  # JSON can hold half a character

    @property
    def markdown(self) -> str:
        """The text with its pasted images, each inlined where it is first shown."""
        images = dict(self.attachments or {})

        def inlined(link: re.Match[str]) -> str:
            kinds = images.pop(link[1], None) or images.pop(unquote(link[1]), {})
            for kind, data in kinds.items():
                base64 = "".join(map(str, data)) if isinstance(data, list) else str(data)
                return f"(data:{kind};base64,{''.join(base64.split())})"
            return link[0]

        return re.sub(r"\(attachment:([^()\n]+)\)", inlined, self.text)

    def read(self, number: int) -> Iterator[Cell]:
        """Yield the cell. An answer that nbgrader marks by hand gets its question's heading."""
        match self.cell_type, self.metadata:
            case kind, {"nbgrader": {"grade": True, "solution": True, "grade_id": str(question)}}:
                answer = f"```python\n{self.text}\n```" if kind == "code" else self.markdown
                yield Cell(f"## {question}\n\n{answer}\n\n## End", number, markdown=True)
            case "markdown", _:
                yield Cell(self.markdown, number, markdown=True)
        if self.cell_type == "code":
            yield Cell(self.text, number)


class _SavedNotebook(Struct):
    cells: list[_SavedCell] | None = None
    worksheets: list[_SavedNotebook] = []  # format 3


class Notebook(Struct, frozen=True):
    typed: tuple[Cell, ...]  # with their magics, numbered as they stand

    @property
    def cells(self) -> tuple[Cell, ...]:
        """The cells, with the code as plain Python."""
        return tuple(c if c.markdown else Cell(as_python(c.text), c.number) for c in self.typed)

    @property
    def markdown(self) -> tuple[Cell, ...]:
        return tuple(cell for cell in self.typed if cell.markdown)

    @property
    def written(self) -> dict[str, bytes]:
        """The files that %%writefile makes, by their paths from the notebook's folder."""
        files: dict[str, bytes] = {}
        for cell in self.typed:
            if not cell.markdown and (magic := _WRITES.match(cell.text)):
                path = posixpath.normpath(magic[2].strip("\"'")).removeprefix("/content/")  # Colab
                before = files.get(path, b"") if magic[1] or magic[3] else b""
                body = cell.text[magic.end() :].removesuffix("\n") + "\n"
                files[path] = before + body.encode()
        return {path: data for path, data in files.items() if not re.search(r"^[/.~]|\0", path)}


def read_notebook(name: str, data: bytes) -> Notebook:
    """Read the cells alone. nbformat is slow to import, and objects to harmless metadata."""
    try:
        saved = msgspec.convert(json.loads(data), _SavedNotebook)
        cells = next(iter(saved.worksheets), saved).cells
        if cells is None:
            raise ValueError("it has no cells")
    except (ValueError, RecursionError) as error:
        merged = re.search(rb"(?m)^<{7} ", data)
        cause = "it holds merge markers" if merged else str(error)[:100]
        raise Refused(
            f"{name} is not a readable notebook ({cause}). "
            "Open it in Jupyter, and save it again as .ipynb."
        ) from None
    return Notebook(tuple(cell for n, each in enumerate(cells, 1) for cell in each.read(n)))
