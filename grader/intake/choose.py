"""Finds, among all that a student handed in, the file that stands for the module."""

import unicodedata
from posixpath import basename, dirname

from grader.course import Assignment
from grader.course.files import is_students
from grader.errors import Refused
from grader.intake.archive import CODE
from grader.intake.files import MB, listed
from grader.intake.places import asked_for
from grader.intake.references import is_export
from grader.intake.tree import Tree
from grader.result import Note
from grader.submission import Submission

MAX_COMPARED = 2 * MB  # characters of code that are parsed to choose a file
MAX_CANDIDATES = 100  # files that could hold the answers


class Ambiguous(Refused):
    """Grading one of the files would be a guess. `cause` lacks the advice meant for a TA."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.cause} Choose one with a 'file' row in adjustments.csv."


def choose(
    files: dict[str, bytes], assignment: Assignment, wanted: str = ""
) -> tuple[str, Submission, list[Note]]:
    """Return the file to grade, its submission and notes. `wanted` is the TA's choice."""
    tree = Tree(assignment, files, assignment.folder)
    notes: list[Note] = []
    if wanted:
        name = _named(files, wanted)
    elif tree.plausible:
        name, notes = the_one(tree)
    elif others := [name for name in files if asked_for(assignment, name)]:
        return _without_module(files, assignment, others[0])
    else:
        raise Refused(f"No file with answers was handed in, only {listed(tree.names)}.")
    packed = tree.pack(name)
    return name, packed.submission, notes + packed.notes


def _named(files: dict[str, bytes], wanted: str) -> str:
    code = [name for name in files if CODE.search(name)]
    typed = unicodedata.normalize("NFC", wanted).lower()
    ending = [name for name in code if f"/{name.lower()}".endswith(f"/{typed}")]
    if wanted in code or len(ending) == 1:
        return wanted if wanted in code else ending[0]
    raise Refused(f"adjustments.csv chooses {wanted}, but the files are {listed(code)}.")


def _without_module(
    files: dict[str, bytes], assignment: Assignment, beside: str
) -> tuple[str, Submission, list[Note]]:
    """Grade the other files that were asked for, with the stub in the module's place."""
    root = beside.removesuffix(asked_for(assignment, beside) or "")
    name = (root if root != beside else dirname(beside) + "/").lstrip("/") + assignment.module
    stub = {name: assignment.stub.read_bytes()}
    packed = Tree(assignment, files | stub, assignment.folder).pack(name)
    missing = Note(f"{assignment.module} was not handed in.", warning=True)
    return name, packed.submission, [missing, *packed.notes]


def the_one(tree: Tree) -> tuple[str, list[Note]]:
    """Return the plausible file that has the answers, or refuse where that would be a guess."""
    readable, broken = _readable(tree)
    notes = [Note(f"Not graded: {cause}", warning=True) for cause in broken]
    names = readable
    if len(readable) > 1 or broken:
        work = {name: set(tree.work(name)) for name in readable}
        if broken and not any(work.values()):
            raise Refused(" ".join(broken[:3]))
        names = _contenders(tree, work)
        notes += _settle(tree, names, work) if names[1:] else []
    name = names[0]
    expected = name.rpartition(".")[0] == tree.assignment.module.removesuffix(".py")
    return name, notes if expected and len(readable) == 1 else [*notes, Note(f"Graded {name}.")]


def _readable(tree: Tree) -> tuple[list[str], list[str]]:
    """Return the plausible files that can be read, and why the others cannot."""
    if len(tree.plausible) > MAX_CANDIDATES:
        raise Ambiguous(f"More than {MAX_CANDIDATES} of its files could hold the answers.")
    readable, broken, size = [], [], 0
    for name in tree.plausible:
        try:
            if not tree.files[name].strip():
                raise Refused(f"{name} is empty.")
            size += sum(len(cell.text) for cell in tree.source(name).cells)
            readable.append(name)
        except Refused as error:
            broken.append(str(error))
        if size > MAX_COMPARED:
            raise Ambiguous(f"Its files hold over {MAX_COMPARED // MB} MB of code.")
    return readable, broken


def _contenders(tree: Tree, work: dict[str, set[str]]) -> list[str]:
    """Return the files with answers of their own, less copies and scripts made from notebooks."""
    names = _independent(tree, work) or [name for name in work if work[name]]
    if not names:  # the answers may lie in other modules
        return _distinct(
            tree, [n for n in work if tree.is_named_as_module(n)] or [*work], own_code=False
        )
    notebooks = [tree.source(name) for name in names if name.endswith(".ipynb")]
    return _distinct(
        tree,
        [
            name
            for name in names
            if name.endswith(".ipynb")
            or not any(is_export(tree.source(name), notebook) for notebook in notebooks)
        ],
    )


def _independent(tree: Tree, work: dict[str, set[str]]) -> list[str]:
    """Return the files with answers, less the helpers of one and scripts that only try one out."""
    dependent = set()
    for name in work:
        if tree.after_running(name)[1] != name:
            continue  # it writes the module that it imports
        for helper in sorted(tree.helpers(name) & work.keys()):
            theirs = work[helper]
            absorbs = tree.is_named_as_module(name) or theirs <= work[name]
            if absorbs and not tree.is_named_as_module(helper):
                work[name] |= theirs
                dependent.add(helper)
            elif work[name] <= theirs:
                dependent.add(name)
    return [name for name in work if work[name] and name not in dependent]


def _distinct(tree: Tree, names: list[str], own_code: bool = True) -> list[str]:
    """Keep the first of those that would be graded alike."""
    first: dict[object, str] = {}
    for name in names if names[1:] else ():
        after, main = tree.after_running(name)
        submission = tree.pack(name).submission
        asked = {
            (path, data)
            for path, data in submission.files.items()
            if path != submission.main and is_students(tree.assignment, path)
        }
        code = [after.source(main).cells, *(after.files[n] for n in sorted(after.helpers(main)))]
        first.setdefault((frozenset(asked), own_code and tuple(code)), name)
    return list(first.values()) or names


def _settle(tree: Tree, names: list[str], work: dict[str, set[str]]) -> list[Note]:
    """Let the file that was asked for beat scratch work, but not another version of itself."""
    first, *rivals = names
    stem = tree.assignment.stub.stem.lower()
    versions = [name for name in names if stem in basename(name).lower()]
    if versions != [first] or any(work[name] - work[first] for name in rivals):
        raise Ambiguous(f"Several files hold answers: {listed(names)}.")
    return [Note(f"Graded {first}; {listed(rivals)} has answers too.", warning=True)]
