"""A student's files, and the Submission that they make once one of them is taken as the module."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from posixpath import basename, dirname, join

from msgspec import Struct

from grader.course import Assignment, written
from grader.course.files import is_students, is_test, matches_any, tree
from grader.errors import Refused
from grader.intake import cautions
from grader.intake.archive import CODE
from grader.intake.files import MB, UNREAD
from grader.intake.notebook import Notebook, read_notebook
from grader.intake.places import asked_for, is_under, original, place, root_of
from grader.intake.references import References, defined, references
from grader.program.attempts import attempted
from grader.result import Note
from grader.submission import Source, Submission, decode_module

MAX_CODE_CHARACTERS = MB  # in one file
_PAPERWORK = re.compile(r"(?i)assignment\.toml|makefile|readme(\.\w+)?|timestamp\.txt")
_NO_REFERENCES = References(frozenset(), frozenset())


class Packed(Struct, frozen=True):
    submission: Submission
    files: dict[str, bytes]  # the submission's, and its notebooks as they were saved
    notes: list[Note]


class Tree:
    """`files` go by the names that they came under. `released` holds the staff's own copies."""

    def __init__(
        self,
        assignment: Assignment,
        files: dict[str, bytes],
        released: Path | None,
        notebooks: dict[str, Notebook] | None = None,
        in_place: bool = False,
    ) -> None:
        self.assignment = assignment
        self.files = files
        self._released = released
        self._in_place = in_place
        self._notebooks = {} if notebooks is None else notebooks
        self._work: dict[str, set[str]] = {}

    @property
    def names(self) -> list[str]:
        return [name for name in self.files if name != UNREAD]

    def notebook(self, name: str) -> Notebook:
        if name not in self._notebooks:
            self._notebooks[name] = read_notebook(name, self.files[name])
        return self._notebooks[name]

    def source(self, name: str) -> Source:
        """Return a file's code. Refuse one that cannot be read, or is too long to parse."""
        if name.endswith(".ipynb"):
            source = Source(name, tuple(c for c in self.notebook(name).cells if not c.markdown))
        else:
            source = decode_module(name, self.files[name])
        if sum(len(cell.text) for cell in source.cells) > MAX_CODE_CHARACTERS:
            raise Refused(f"{name} holds more code than the limit of 1 MB. Move data out.")
        return source

    def references(self, name: str) -> References:
        try:
            return references(self.source(name))
        except Refused:  # loading it will say why
            return _NO_REFERENCES

    def after_running(self, name: str) -> tuple[Tree, str]:
        """Return the files once a notebook has written its own, and the one with its answers."""
        if not name.endswith(".ipynb") or not (made := self.notebook(name).written):
            return self, name
        made = {join(dirname(name), path): data for path, data in made.items()}
        files = self.files | made
        after = Tree(self.assignment, files, self._released, self._notebooks, self._in_place)
        module = next((path for path in made if self.is_named_as_module(path)), name)
        own = {exercise.partition(".")[0] for exercise in self._exercises}
        return after, module if own.isdisjoint(defined(self.source(name))) else name

    def is_named_as_module(self, name: str) -> bool:
        return _stem(name).lower() == self.assignment.stub.stem.lower()

    @cached_property
    def _exercises(self) -> list[str]:
        """Those that live in the assignment's `module`."""
        assignment = self.assignment
        return [e for e in assignment.exercises if assignment.module_of(e) == assignment.module]

    def work(self, name: str) -> set[str]:
        """Return the module's exercises that a file would attempt, were it the module."""
        if name not in self._work:
            after, main = self.after_running(name)
            alone = after._submission({basename(main): main})
            self._work[name] = attempted(alone, self.assignment).intersection(self._exercises)
        return self._work[name]

    def helpers(self, *names: str) -> set[str]:
        """Return the files that these import or run, directly or not."""
        root = root_of(self.assignment, names[0])
        code = [n for n in self.files if CODE.search(n) and is_under(n, root) and n not in names]
        reached, pending = set(), list(names)
        for name in pending if code else ():
            said = self.references(name)
            imported = said.imported
            new = {n for n in code if n not in reached and _is_meant(n, imported, said.paths)}
            reached |= new
            pending += sorted(new)
        return reached

    @cached_property
    def plausible(self) -> list[str]:
        """The files that could stand for the module, the expected name first."""
        names = [
            name
            for name in self.files
            if CODE.search(name)
            if self.is_named_as_module(name) or not self._has_another_part(name)
        ]
        if len(names) > 1:
            names = [name for name in names if self._may_hold_answers(name)] or names
        return sorted(
            names,
            key=lambda n: (not self.is_named_as_module(n), n.endswith(".ipynb"), n.count("/"), n),
        )

    def _has_another_part(self, name: str) -> bool:
        """Return whether the file is a test, a helper of the staff's or another of the modules."""
        if _stem(name) in ("test_public", "conftest", "__init__"):
            return True
        if asked_for(self.assignment, name) not in (None, self.assignment.module):
            named = original(name) in map(original, self.assignment.modules)
            return named or any(map(self.is_named_as_module, self.files))
        helper = name.endswith(".py") and len(self.files) > 1  # a given notebook is for filling in
        return basename(name) in self._staff_names and (helper or self.is_same(name))

    @cached_property
    def _staff_names(self) -> set[str]:
        return set(map(basename, tree(self._released))) if self._released else set()

    def _may_hold_answers(self, name: str) -> bool:
        if self.assignment.stub.stem.lower() in _stem(name).lower():
            return True
        text = self.files[name].replace(b"\0", b"")  # UTF-16
        damaged = name.endswith(".ipynb") and not text.rstrip().endswith(b"}")
        return damaged or any(word in text for word in self._telling_words)

    @cached_property
    def _telling_words(self) -> list[bytes]:
        """What a file with answers holds. The name of an `in_process` exercise is only a label."""
        settings = self.assignment.exercises
        words = [
            name.partition(".")[0] for name in self._exercises if not settings[name].in_process
        ]
        if len(words) < len(self._exercises):
            with suppress(Refused, OSError):
                stub = decode_module(self.assignment.module, self.assignment.stub.read_bytes())
                words += [f"{kind} {name}" for name in defined(stub) for kind in ("def", "class")]
        return [word.encode() for word in words]

    def pack(self, name: str) -> Packed:
        """Return the submission in which this file stands for the module."""
        after, main = self.after_running(name)
        return after._pack(main)

    def _pack(self, main: str) -> Packed:
        self.source(main)
        root = root_of(self.assignment, main)
        untouched = {n for n in self.names if n != main and self._is_untouched(n, root)}
        paths = place(self.assignment, main, self.names, untouched, self._own_imports)
        first, *others = paths
        paths = {first: main} | {p: paths[p] for p in others if self._can_count(p, paths[p])}
        for folder in {str(parent) for path in paths for parent in PurePosixPath(path).parents}:
            paths.pop(folder, None)  # an archive can hold a file and a folder of one name
        spare = {path for path in list(paths)[1:] if self._is_spare(path, paths[path])}
        needed = self._needed(paths, spare)
        paths = {path: name for path, name in paths.items() if path not in spare or name in needed}
        files = {path: self.files[name] for path, name in paths.items()}
        edited = {name: data for name, data in self.files.items() if name not in untouched}
        notes = [
            *cautions.about_copies(self.assignment, edited, paths, root),
            *cautions.about_unread(self.files, paths, lambda: self._staff_names),
            *cautions.about_pointers(files),
        ]
        return Packed(self._submission(paths), files, notes)

    def _own_imports(self, name: str, path: str) -> list[str]:
        """Return the modules that a file would import from `path`, less the staff's."""
        return [m for m in self.references(name).modules(path) if not self._given(f"{m}.py")]

    def _submission(self, paths: dict[str, str]) -> Submission:
        files = {p: self.files[n] for p, n in paths.items() if not n.endswith(".ipynb")}
        notebooks = {p: self.notebook(n).cells for p, n in paths.items() if p not in files}
        return Submission(next(iter(paths)), files, notebooks, in_place=self._in_place)

    def _is_untouched(self, name: str, root: str) -> bool:
        """Return whether the file is as the staff gave it, so that their copy serves."""
        if written.holds_answers(name):
            blank = written.blank_file(self.assignment).encode()
            return self.files[name] == blank or self.is_same(name, written.FILE)
        paths = name.removeprefix(f"{root}/"), asked_for(self.assignment, name)
        return any(self.is_same(name, path) for path in paths if path)

    def is_same(self, name: str, path: str | None = None) -> bool:
        """Return whether a file equals the staff's at `path`, whatever its line endings."""
        given = self._given(path or basename(name))
        data = self.files[name]
        if not given or not len(data) // 2 <= given.stat().st_size <= 2 * len(data):
            return False
        return given.read_bytes().replace(b"\r\n", b"\n") == data.replace(b"\r\n", b"\n")

    def _given(self, path: str) -> Path | None:
        """Return the staff's copy of a file."""
        with suppress(OSError):
            if self._released and (self._released / path).is_file():
                return self._released / path
        return None

    def _can_count(self, path: str, name: str) -> bool:
        """Return whether an answer could use the file: it is no handout, and no staff's test."""
        assignment = self.assignment
        if max(len(part.encode()) for part in path.split("/")) > 200 or len(path) > 1000:
            return False  # no file system would take it
        if is_students(assignment, path) or written.holds_answers(path):
            return True
        if matches_any(path, assignment.data) and not path.endswith(".ipynb"):
            return True  # it is their own, or else edited, which the judge reports
        if path.endswith(".ipynb"):
            try:
                self.notebook(name)
            except Refused:
                return False
        if is_test(assignment, path):  # their own test_utils.py may be a helper
            return path.endswith(".py") and not self._given(path) and "conftest" not in path
        return not _PAPERWORK.fullmatch(path) and bool(CODE.search(path) or not self._given(path))

    def _is_spare(self, path: str, name: str) -> bool:
        """Return whether it is left out unless used: a test, or another version of the module."""
        if not CODE.search(path):
            return False
        if path.endswith(".ipynb") and self._has_written_answers(name):
            return False
        if is_test(self.assignment, path) or path == self.assignment.module:
            return True
        if is_students(self.assignment, path):
            return False
        try:
            twin = path.endswith(".ipynb") and self.is_named_as_module(name)
            return twin or (name in self.plausible and bool(self.work(name)))
        except Refused:
            return True

    def _has_written_answers(self, name: str) -> bool:
        markdown = Submission(name, {}, {name: self.notebook(name).markdown})
        return any(written.answers(self.assignment, markdown).values())

    def _needed(self, paths: dict[str, str], spare: set[str]) -> set[str]:
        """Return those of the spare files that the module, or one that it uses, imports or runs."""
        main, *others = paths.values()
        kept = [name for path, name in paths.items() if CODE.search(path) and path not in spare]
        words = {(basename(p) if p.endswith(".ipynb") else _stem(p)).encode() for p in spare}
        if not any(word in self.files[name] for word in words for name in kept):
            return set()  # which spares a tidy folder the parsing
        asked = [n for n in others if n in kept and asked_for(self.assignment, n)]
        return self.helpers(main, *asked)


def _stem(name: str) -> str:
    return PurePosixPath(name).stem


def _is_meant(name: str, imported: set[str], paths: Iterable[str]) -> bool:
    """Return whether code that imports those names, and holds those strings, uses this file."""
    if name.endswith(".ipynb"):
        return basename(name) in map(basename, paths)
    return (basename(dirname(name)) if _stem(name) == "__init__" else _stem(name)) in imported
