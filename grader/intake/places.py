"""Where each handed-in file belongs in the assignment's folder.

Files come wrapped in folders, split over archives, renamed by a browser, or flattened by an LMS.
"""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache
from pathlib import PurePosixPath
from posixpath import basename, dirname, join

from grader.course import Assignment, written
from grader.course.files import is_students, matches_any
from grader.intake.archive import ARCHIVE, CODE
from grader.lms.handin import grouped

type Imports = Callable[[str, str], Iterable[str]]  # of a file, were it at that path, as paths

_COPY = re.compile(r"(?i)( ?\(\d+\)|-\d+|( -)? copy)(?=\.\w+$)")
_LIBRARIES = {*sys.stdlib_module_names, "torch", "numpy"}


def original(name: str) -> str:
    """Return a file's bare name in lower case, less what a browser adds to a copy: `a (1).py`."""
    return _COPY.sub("", basename(name)).lower()


def asked_for(assignment: Assignment, name: str) -> str | None:
    """Return the path at which the assignment asks for this file, wherever it lies now."""
    parts = name.split("/")
    for path in ("/".join(parts[start:]) for start in reversed(range(len(parts)))):
        if is_students(assignment, path):
            return path
    for pattern in (*assignment.modules, *assignment.hand_in):
        folder, file = dirname(pattern).removesuffix("**").rstrip("/"), basename(pattern)
        if "*" in folder:
            continue
        if original(name) == file.lower():
            return join(folder, file)
        # Not every module is one of layers/*.py, but any checkpoint is one of runs/*.pt.
        typed = "." in file and not CODE.search(file)
        if typed and matches_any(basename(name), [file]):
            return join(folder, basename(name))
    return None


def root_of(assignment: Assignment, main: str) -> str:
    """Return the folder that stands for the assignment's, given the file that is its module."""
    folder, package = (
        PurePosixPath(main).parent.parts,
        PurePosixPath(assignment.module).parent.parts,
    )
    if package and folder[-len(package) :] == package:
        folder = folder[: -len(package)]
    return str(PurePosixPath(*folder)) if folder else ""


def place(
    assignment: Assignment,
    main: str,
    names: Collection[str],
    untouched: Collection[str],
    imports: Imports,
) -> dict[str, str]:
    """Return the handed-in name of each file by its path in the assignment's folder, `main` first.

    The `untouched` files, and any that belongs nowhere, are left out.
    """
    root = root_of(assignment, main)
    package = dirname(assignment.module)
    own = basename(main) if main.endswith(".ipynb") and root == dirname(main) else None
    paths = {own or join(package, basename(main)): main}
    others = sorted({*names} - {*untouched, main}, key=lambda n: (n.count("/"), n))
    inside = {name.removeprefix(f"{root}/"): name for name in others if is_under(name, root)}
    # What the assignment asks for goes first: at its own path, and then from anywhere.
    for path, name in inside.items():
        if is_students(assignment, path):
            paths.setdefault(path, name)
    for name in sorted(others, key=lambda name: not is_under(name, root)):
        wanted = written.FILE if original(name) == written.FILE else asked_for(assignment, name)
        if not wanted or wanted == assignment.module or name in paths.values():
            continue
        # Where the stub is in its place, a namesake in another folder is the student's own module.
        stub = join(root, wanted)
        if stub not in untouched or dirname(name) == dirname(stub) or not CODE.search(name):
            paths.setdefault(wanted, name)
    taken = set(paths.values())
    loose = {path: name for path, name in _loose(inside, others, root) if name not in taken}
    for path in [path for path in loose if path.endswith(".py")]:
        if (importable := _COPY.sub("", path)) not in {*loose, *paths, assignment.module}:
            loose[importable] = loose.pop(path)
    if not any("/" in path for path in inside):
        _unflatten(paths, loose, imports)
    for path, name in loose.items():
        paths.setdefault(path, name)
        if package and root == dirname(main) and "/" not in path and not CODE.search(path):
            paths.setdefault(join(package, path), name)  # it lay beside the module
    return paths


def is_under(name: str, folder: str) -> bool:
    return not folder or name.startswith(f"{folder}/")


def _loose(inside: dict[str, str], names: list[str], root: str) -> Iterator[tuple[str, str]]:
    """Yield a path for each file, with archives opened where they lie. The later one wins."""
    above = [name for name in names if not is_under(name, root) and is_under(root, dirname(name))]
    yield from ((basename(name), name) for name in above)
    for path, name in sorted(inside.items(), key=lambda pair: not ARCHIVE.search(dirname(pair[0]))):
        yield "/".join(part for part in path.split("/") if not _is_archive(part, path)), name


def _is_archive(part: str, path: str) -> bool:
    return bool(ARCHIVE.search(part)) and part != basename(path)


def _unflatten(paths: dict[str, str], loose: dict[str, str], imports: Imports) -> None:
    """Move the modules that an LMS took out of their folders to where the imports look for them."""
    if not any(path.endswith(".py") for path in loose):
        return
    pending = [(path, name) for path, name in paths.items() if CODE.search(name)]
    code = [(name, path) for path, name in (paths | loose).items() if CODE.search(name)]
    at_top = cache(
        lambda: {f"{module}.py" for name, path in code for module in imports(name, path)}
    )
    for path, name in pending:
        wanted = grouped((f"{module}.py" for module in imports(name, path)), basename)
        for file in sorted(wanted.keys() & loose.keys()):
            targets = [t for t in wanted[file] if t.partition("/")[0] not in _LIBRARIES]
            target = file if file in at_top() else min(targets, default=None)
            if target and target not in paths:
                paths[target] = loose.pop(file)
                pending.append((target, paths[target]))
    packages = {dirname(path) for path in paths if path.endswith(".py")} - {""}
    if "__init__.py" in loose and len(packages) == 1:
        paths.setdefault(join(packages.pop(), "__init__.py"), loose.pop("__init__.py"))
