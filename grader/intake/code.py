"""A student's work on their own disk, and the model solution, as Submissions."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from grader.course import Assignment, written
from grader.course.files import ORIGINALS, is_students, is_test, tree
from grader.errors import Refused
from grader.intake.archive import CODE, on_disk, scan, walk
from grader.intake.choose import the_one
from grader.intake.files import MAX_FILE_BYTES, read_within_limits
from grader.intake.notebook import Notebook
from grader.intake.places import root_of
from grader.intake.references import References
from grader.intake.tree import Packed, Tree
from grader.lms.entry import Entry
from grader.lms.handin import grouped
from grader.submission import Cell, Submission

MAX_FOLDER_ENTRIES = 2000  # that are looked at in each folder beside the module


def load_submission(assignment: Assignment, path: Path) -> Submission:
    """Return what `submit` packs for the module or notebook at `path`."""
    return pack(assignment, path).submission


def pack(assignment: Assignment, path: Path) -> Packed:
    """Return the module or notebook at `path`, with the files that go with it."""
    if not path.is_file():
        raise Refused(f"There is no file {path}.")
    if path.resolve() in [assignment.folder.resolve() / name for name in assignment.modules[1:]]:
        path = assignment.stub
    return _pack(assignment, path.parent, on_disk(path))


def with_answers(assignment: Assignment, paths: list[Path]) -> Path:
    """Return the one of these files, the module and those beside it, that has the answers."""
    files = read_within_limits([on_disk(path) for path in paths], assignment)
    both = Tree(assignment, files, _released(assignment), in_place=True)
    root = str(Path(assignment.module).parent)
    edited = [path for path in paths if not both.is_same(path.name, f"{root}/{path.name}")]
    return paths[0].with_name(the_one(both)[0]) if edited[1:] else (edited or paths)[0]


def running_notebook(assignment: Assignment, cells: tuple[Cell, ...], folder: Path) -> Submission:
    """Return the cells that a notebook has run, with the student's files in `folder`."""
    code = "\n".join(cell.text for cell in cells).encode(errors="replace")
    entry = Entry.of(assignment.stub.with_suffix(".ipynb").name, code)
    return _pack(assignment, folder, entry, Notebook(cells)).submission


def load_model(assignment: Assignment) -> Submission:
    """Return the model solution, with the files beside it that are not tests."""
    files = {
        name: path.read_bytes()
        for name, path in tree(assignment.staff_folder).items()
        if not is_test(assignment, name) and name not in ("mistakes.py", "alternatives.py")
    }
    return Submission(assignment.module, files)


def _pack(
    assignment: Assignment, folder: Path, entry: Entry, running: Notebook | None = None
) -> Packed:
    folder = folder.resolve()
    root = Path(root_of(assignment, (folder / entry.name).as_posix()))
    name = CODE.sub(lambda suffix: suffix[0].lower(), entry.name)
    entry = entry.at(*folder.relative_to(root).parts, name if CODE.search(name) else f"{name}.py")
    main = entry.name
    notebooks = {main: running} if running else {}
    items = _items(root)
    if "assignment.toml" in items:
        found = [e for path in items.values() for e in _entries(path)]
    else:
        found = _named_by(Tree(assignment, {}, None, notebooks), entry, items)
    entries = {e.name: e for e in found if e.name.lower() != main.lower()} | {main: entry}
    at_home = root == assignment.folder.resolve()
    released = _released(assignment)
    if not at_home and assignment.staff_folder.is_dir():
        released = assignment.folder
    elif not at_home:
        entries = dict(_edited_in_copy(assignment)) | entries
    files = read_within_limits(list(entries.values()), assignment)
    return Tree(assignment, files, released, notebooks, at_home).pack(main)


def _released(assignment: Assignment) -> Path | None:
    """Return where a student's copy keeps the assignment's files as they were released."""
    folder = assignment.root / ORIGINALS / assignment.id
    return folder if folder.is_dir() else None


def _edited_in_copy(assignment: Assignment) -> Iterator[tuple[str, Entry]]:
    """Yield the student's other files, which `check` would use with a module from elsewhere."""
    for entry in (e for path in _items(assignment.folder).values() for e in _entries(path)):
        theirs = is_students(assignment, entry.name) or entry.name == written.FILE
        if theirs and entry.name != assignment.module:
            yield entry.name, entry


def _items(folder: Path) -> dict[str, str]:
    """Return the path of each file and folder that lies directly in a folder, by its name."""
    try:
        return {unicodedata.normalize("NFC", item.name): item.path for item in scan(folder)}
    except OSError:  # a file can be read in a folder that cannot be listed
        return {}


def _entries(item: str) -> list[Entry]:
    """Return a file, or the first files of a folder."""
    path = Path(item)
    if path.is_file():
        return [on_disk(path)]
    with suppress(Refused, OSError):
        if not (path / "pyvenv.cfg").exists():
            found = islice(walk(path, linked_files=True), MAX_FOLDER_ENTRIES)
            return [e.at(path.name, *e.parts) for e in found if not e.hazard and e.parts[-1] != "."]
    return []


def _named_by(read: Tree, main: Entry, items: dict[str, str]) -> list[Entry]:
    """Return what the code or the assignment names, in a folder that holds other things too."""
    assignment = read.assignment
    asked = (*assignment.modules[1:], *assignment.hand_in)
    wanted = {main.parts[0], *_matching(items, asked), written.FILE}
    wanted |= {path.rpartition("/")[2] for path in asked}  # as an LMS flattens them
    by_stem = grouped(items, lambda name: name.partition(".")[0])
    found: list[Entry] = []
    unread = [main]
    while unread or wanted & items.keys():
        for name in sorted(wanted & items.keys()):
            new = _entries(items.pop(name))
            found += new
            unread += [e for e in new if CODE.search(e.name) and e.name != main.name]
        if unread and (entry := unread.pop(0)).size <= MAX_FILE_BYTES:
            read.files[entry.name] = entry.read(entry.size)
            wanted |= _mentioned(read.references(entry.name), items, by_stem)
    return found


def _mentioned(said: References, names: Iterable[str], by_stem: dict[str, list[str]]) -> set[str]:
    """Return the names, in one folder, that the code could mean."""
    modules = said.imported - {"torch", "numpy"}
    paths = {re.sub(r"^[./*]*/", "", path.replace("\\", "/")) for path in said.paths}
    firsts = {path.partition("/")[0] for path in paths}
    # A pattern such as *.py would take a whole class's files, and * everything.
    patterns = [path for path in firsts if re.fullmatch(r".*\*.*\.[A-Za-z]\w*", path)]
    data = {*_matching(names, patterns), *(n for path in firsts for n in by_stem.get(path, ()))}
    code = {*modules, *(f"{module}.py" for module in modules)}
    return firsts | code | {name for name in data if not CODE.search(name)}


def _matching(names: Iterable[str], patterns: Iterable[str]) -> set[str]:
    """Return the names, in one folder, that fit the first part of a pattern."""
    names = list(names)
    firsts = (pattern.removeprefix("**/").partition("/")[0] for pattern in patterns)
    return {name for first in firsts for name in fnmatch.filter(names, first)}
