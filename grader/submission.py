"""A student's work: the tree of files that was handed in."""

import hashlib
from importlib.util import decode_source

import msgspec
from msgspec import Struct

from grader.errors import Refused


class Cell(Struct, frozen=True, omit_defaults=True):
    """Text with line feeds only. A module is a single cell without a number."""

    text: str  # of a code cell: plain Python, in which a magic is a call of get_ipython()
    number: int | None = None
    markdown: bool = False


class Source(Struct, frozen=True):
    """The code of one module or notebook."""

    name: str
    cells: tuple[Cell, ...]


class Submission(Struct, frozen=True):
    """Paths have forward slashes, and start where the assignment's folder does.

    `main` is the module or notebook that stands for the assignment's `module`, under the name
    that the student gave it.
    """

    main: str
    files: dict[str, bytes] = {}  # as they came
    notebooks: dict[str, tuple[Cell, ...]] = {}  # without their outputs
    in_place: bool = False  # it was read from the assignment's folder, where it replaced the stub

    @classmethod
    def of(cls, name: str, text: str) -> Submission:
        """Return a submission of one module."""
        return cls(name, {name: text.encode()})

    @property
    def code_files(self) -> list[str]:
        """The names of the modules and notebooks, `main` first."""
        names = [*self.notebooks, *(name for name in self.files if name.endswith(".py"))]
        return sorted(names, key=lambda name: (name != self.main, name))

    def source(self, name: str) -> Source:
        """Return the code of a module or notebook. Refuse a module that Python cannot decode."""
        if name in self.notebooks:
            return Source(name, tuple(cell for cell in self.notebooks[name] if not cell.markdown))
        return decode_module(name, self.files[name])

    @property
    def sources(self) -> list[Source]:
        """All the code that can be read, `main` first."""
        found = []
        for name in self.code_files:
            try:
                found.append(self.source(name))
            except Refused:
                continue
        return found

    def fingerprint(self) -> str:
        return hashlib.sha256(msgspec.msgpack.encode(self, order="deterministic")).hexdigest()


def decode_module(name: str, data: bytes) -> Source:
    """Read a module's bytes as Python does."""
    try:
        text = decode_source(data)
    except SyntaxError, ValueError, LookupError:
        text = "\0"
    if "\0" in text:
        raise Refused(f"Python cannot decode {name}. Save it as plain text, in UTF-8.")
    return Source(name, (Cell(text),))
