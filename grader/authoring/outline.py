"""The checks of `verify` that run nothing: files that are missing, and a stub unlike its model."""

import ast
import re
from collections.abc import Iterable, Iterator

from grader.authoring.answers import judged_exercises
from grader.authoring.definitions import Function, members, parse
from grader.course import Assignment, written
from grader.course.files import matches_any, tree
from grader.course.settings import line_of
from grader.errors import did_you_mean


def missing_files(assignment: Assignment) -> Iterator[str]:
    public, staff = assignment.folder, assignment.staff_folder
    needed = {public / "README.md": "the handout"}
    needed |= {public / module: "the stub" for module in assignment.modules}
    if judged_exercises(assignment):
        needed[public / "test_public.py"] = "the public suite"
    needed |= {staff / module: "the model solution" for module in assignment.modules}
    for path, what in needed.items():
        if not path.is_file():
            yield f"{path}: missing. Write {what}."

    present = [*tree(public), *tree(staff), written.FILE]
    settings = public / "assignment.toml"
    fixes = {"hand_in": f"Put the model's copy in {staff}", "test_data": f"Put it in {public}"}
    for key, fix in fixes.items():
        for pattern in getattr(assignment, key):
            # Students may be free to add files of which the staff have none.
            optional = key == "hand_in" and "*" in pattern
            if not optional and not any(matches_any(name, [pattern]) for name in present):
                line = line_of(settings.read_text("utf-8-sig"), (key,))
                yield (
                    f"{settings}:{line}: {key} lists {pattern!r}, and there is no such file. "
                    f"{fix}, or correct the name. {did_you_mean(pattern, present)}"
                ).rstrip()


def unused_test_files(assignment: Assignment, places: Iterable[str]) -> Iterator[str]:
    """Yield a note for each hidden test file that holds none of the tests at `places`."""
    used = {assignment.root / place.rpartition(":")[0] for place in places}
    public = {path.read_bytes() for path in assignment.folder.rglob("test_*.py")}
    staff = {p: p.read_bytes() for p in tree(assignment.staff_folder).values() if p.suffix == ".py"}
    for path, code in staff.items():
        if path.match("test_*.py") and b"def test" in code and path not in used:
            imports = re.compile(rb"(from|import) [\w.]*\b%s\b" % re.escape(path.stem.encode()))
            if code not in public and not any(map(imports.search, staff.values())):
                yield f"no exercise counts a test of {path}."


def unlike_definitions(assignment: Assignment) -> Iterator[str]:
    for name in filter(assignment.names_code, assignment.exercises):
        nodes = []
        for folder in (assignment.folder, assignment.staff_folder):
            path = folder / assignment.module_of(name)
            found = dict(members(parse(path)[1]))
            if name in found:
                nodes.append((path, found[name]))
                continue
            line = found[owner].lineno if (owner := name.rpartition(".")[0]) in found else 1
            yield (
                f"{path}:{line}: {name} is an exercise, so define it here, or give it the "
                f"`module` that does. {did_you_mean(name, found)}"
            ).rstrip()
        if len(nodes) == 2:
            (path, stub), (_, model) = nodes
            ours, theirs = _signature(stub), _signature(model)
            if ours and theirs and ours != theirs:
                yield (
                    f"{path}:{stub.lineno}: the stub has {ours}, and the solution has {theirs}. "
                    "Give them the same signature."
                )


def _signature(node: ast.stmt) -> str:
    """Return names and defaults, since annotations may differ. A variable has no signature."""
    if isinstance(node, ast.ClassDef):
        methods = [part for part in node.body if isinstance(part, Function)]
        public = sorted(_signature(m) for m in methods if m.name[0] != "_" or m.name.endswith("__"))
        return f"{node.name} with {', '.join(public)}" if public else ""
    if not isinstance(node, Function):
        return ""
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return f"{node.name}({ast.unparse(node.args)})"
