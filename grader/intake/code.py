"""A file of answers, and the helper modules that it imports, as a Submission."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from grader.course import Assignment
from grader.course.files import is_test, tree
from grader.errors import Refused
from grader.intake.notebook import read_notebook
from grader.submission import Cell, Source, Submission

MAX_FILE_BYTES = 50 * 2**20  # a notebook holds its plots
MAX_CODE_CHARACTERS = 2**20
_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([\w\s,]*|[\w., \t*]+)", re.M
)


def read_submission(name: str, files: Mapping[str, bytes]) -> Submission:
    """`files` holds `name`, and may hold helpers, by their paths from a common root."""
    path = PurePosixPath(name)
    return _assemble(path.name, files[name], lambda helper: files.get(str(path.parent / helper)))


def load_submission(assignment: Assignment, path: Path) -> Submission:
    """Return what `submit` packs for the module or notebook at `path`."""
    if not path.is_file():
        raise Refused(f"There is no file {path}.")
    return _assemble(path.name, _read(path), lambda helper: _beside(path.parent, helper))


def load_model(assignment: Assignment) -> Submission:
    """Return the model solution, with the files beside it that are not tests."""
    files = {
        name: path.read_bytes()
        for name, path in tree(assignment.staff_folder).items()
        if not is_test(assignment, name) and name not in ("mistakes.py", "alternatives.py")
    }
    return Submission(assignment.module, files)


def running_notebook(assignment: Assignment, cells: tuple[Cell, ...], folder: Path) -> Submission:
    """Return the cells that a notebook has run, with the student's files in `folder`."""
    name = assignment.stub.with_suffix(".ipynb").name
    return _gather(Submission(name, {}, {name: cells}), lambda helper: _beside(folder, helper))


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(min(path.stat().st_size, MAX_FILE_BYTES) + 1)


def _beside(folder: Path, name: str) -> bytes | None:
    return _read(folder / name) if len(name) < 200 and (folder / name).is_file() else None


def _assemble(name: str, data: bytes, find: Callable[[str], bytes | None]) -> Submission:
    if len(data) > MAX_FILE_BYTES:
        raise Refused(f"{name} is larger than the limit of {MAX_FILE_BYTES // 2**20} MB.")
    if not name.lower().endswith(".ipynb"):
        return _gather(Submission(name, {name: data}), find)
    cells, written = read_notebook(name, data)
    notebook = Submission(name, {}, {name: cells})
    return _gather(notebook, lambda helper: written.get(helper) or find(helper))


def _gather(submission: Submission, find: Callable[[str], bytes | None]) -> Submission:
    sources = [submission.source(submission.main)]
    tried = {submission.main}
    size = 0
    for source in sources:
        size += sum(len(cell.text) for cell in source.cells)
        if size > MAX_CODE_CHARACTERS:
            raise Refused(
                f"{submission.main} holds more code than the limit of 1 MB. Move data out."
            )
        for name in _candidates(source):
            if name not in tried and (data := find(name)) is not None:
                submission.files[name] = data
                sources.append(submission.source(name))
            tried.add(name)
    return submission


def _candidates(source: Source) -> Iterator[str]:
    """The files that the source's imports would be in, if they were the student's."""
    package = PurePosixPath(source.name).parent.parts
    for cell in source.cells:
        for origin, names in _IMPORT.findall(cell.text):
            level = len(origin) - len(origin.lstrip("."))
            start = package[: max(0, len(package) + 1 - level)] if level else ()
            for name in names.strip("(").split(","):
                dotted = f"{origin}.{''.join(name.split()[:1])}".split(".")
                parts = [*start, *filter(str.isidentifier, dotted)][:8]
                for end in (
                    range(1, len(parts) + 1) if parts[:1] not in (["torch"], ["numpy"]) else ()
                ):
                    yield "/".join(parts[:end]) + ".py"
                    yield "/".join(parts[:end]) + "/__init__.py"
