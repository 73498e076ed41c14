"""Tells the exercises that a student has begun from those that are still the stub.

Where the code leaves room for doubt, an exercise is attempted, and its tests decide.
"""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from grader.course import Assignment
from grader.course.assignment import Settings
from grader.course.files import ORIGINALS, is_students, tree
from grader.program.parsing import Broken
from grader.program.placeholders import has_gap, inherits_nothing, is_placeholder, only_raises
from grader.program.project import Node, Project, member, root_of
from grader.program.slicing import Program
from grader.program.statements import Definition, Statement
from grader.submission import Submission

_NO_EFFECT = {"annotation", "returns", "kind", "type_comment", "ctx"}  # fields of nodes
_BINDS_ANY_NAME = re.compile(
    r"\b(?:globals|vars|locals)\(\)(?:\[.*\] *=[^=]|\.update)|\bexec\(|setattr\(\s*sys\.modules"
    r"|^def __getattr__",
    re.MULTILINE,
)


_prepared: dict[object, Project] = {}


def is_released(assignment: Assignment) -> bool:
    """Return whether this is a student's copy that keeps the original stubs."""
    return (assignment.root / ORIGINALS / assignment.id).is_dir()


def original_stubs(assignment: Assignment, in_place: bool = False) -> dict[str, bytes]:
    """Return the files that are the student's to write, as the staff gave them out.

    A student's copy keeps them in .grader/stubs. Otherwise only the staff's repository has them,
    and not while someone's work lies `in_place` of them.
    """
    released = is_released(assignment)
    if not released and (in_place or not assignment.staff_folder.is_dir()):
        return {}
    folder = assignment.root / ORIGINALS / assignment.id if released else assignment.folder
    names = tree(folder) if assignment.hand_in else assignment.modules
    paths = {name: folder / name for name in names if is_students(assignment, name)}
    stubs = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    # Someone who tries the course out may have copied the model solution over a stub.
    for name in () if released else assignment.modules:
        model = assignment.staff_folder / name
        if model.is_file() and model.read_bytes() == stubs.get(name):
            del stubs[name]
    return stubs


def attempted(submission: Submission, assignment: Assignment) -> set[str]:
    """Return the exercises whose code differs from the stub's."""
    stubs = original_stubs(assignment, submission.in_place)
    comparison = Comparison(Project(submission, assignment), stubs)
    return set(filter(comparison.begun, assignment.exercises))


def prepare(settings: Settings, stubs: dict[str, bytes]) -> Project:
    """Return the code of the stubs. It is parsed once in a process, and so for all its forks."""
    key = settings.module, *settings.exercises, *stubs.items()
    if key not in _prepared:
        _prepared[key] = project = Project(Submission(settings.module, stubs), settings)
        for path in settings.modules:
            project.program(path)
    return _prepared[key]


class Comparison:
    """A student's code beside the `stubs`. Where they lack a file, the code's form decides."""

    def __init__(self, work: Project, stubs: dict[str, bytes]) -> None:
        self._submission, self._assignment = work.submission, work.settings
        self._work, self._stubs, self._original = work, stubs, prepare(work.settings, stubs)

    def begun(self, exercise: str) -> bool:
        """Return whether the exercise is attempted."""
        assignment = self._assignment
        if assignment.exercises[exercise].in_process:
            return self._changed_data or self._changed_code
        if exercise in self._submission.files:  # it is named after a file to hand in
            return self._submission.files[exercise] != self._stubs.get(exercise)
        path = assignment.module_of(exercise)
        if (program := self._work.program(path)) is None:
            return path in self._work.files  # it cannot be decoded, which is worth a message
        original = self._original.program(path)
        own = list(_code_of(exercise, program, self._work))
        if original and not all(isinstance(node, ast.AST) and only_raises(node) for node in own):
            if not _same(own, list(_code_of(exercise, original, self._original))):
                return True
            if not _all_placeholders(own):
                return self._has_new_support(exercise, own)
        return not _all_placeholders(own) or _name_binders(program) > _name_binders(original)

    def _has_new_support(self, exercise: str, own: list[Node]) -> bool:
        """Return whether the stub's unchanged code leads to something that the student wrote."""
        nodes = [node for node in own if isinstance(node, ast.AST)]
        unfinished = any(map(has_gap, nodes))
        if self._changed_data and not unfinished:
            return True
        # While the code has a gap of its own, another exercise's answer is no attempt at it.
        others = self._answers if unfinished else set()
        names = {n.id for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name)}
        names |= {root_of(exercise)} if {"self", "cls"} & names or "." not in exercise else set()
        path = self._assignment.module_of(exercise)
        given = [part for s in self._original.needs(path, names) for part in _parts(s.node)]
        return any(
            not any(_same(part, other) for other in given)
            for statement in self._work.needs(path, names)
            if not statement.imports and id(statement.node) not in others
            for part in _parts(statement.node)
            if id(part) not in others
        )

    @cached_property
    def _answers(self) -> set[int]:
        """The ids of the nodes that are some exercise's own code."""
        return {
            id(node)
            for name in self._assignment.exercises
            if (program := self._work.program(self._assignment.module_of(name)))
            for node in _code_of(name, program, self._work)
        }

    @cached_property
    def _changed_data(self) -> bool:
        return any(
            data != self._stubs.get(name)
            for name, data in self._submission.files.items()
            if is_students(self._assignment, name) and not name.endswith(".py")
        )

    @cached_property
    def _changed_code(self) -> bool:
        paths = (path for path in self._work.files if is_students(self._assignment, path))
        for path in paths:
            ours, theirs = (_nodes(side.program(path)) for side in (self._work, self._original))
            if not self._stubs:
                answers = Definition | Broken | ast.Assign | ast.AnnAssign
                ours = [node for node in ours if isinstance(node, answers)]
            if not _same(ours, theirs) and (self._stubs or not _all_placeholders(ours)):
                return True
        return False


def _code_of(exercise: str, program: Program, project: Project, depth: int = 0) -> Iterator[Node]:
    """Yield the code that makes an exercise what it is: its definition, and later changes."""
    root, *path = exercise.split(".")
    yield from (s.node for s in program.history(exercise) if path)  # a method that is broken
    history = program.history(root)
    definitions = [at for at, statement in enumerate(history) if root in statement.defines]
    for statement in history[definitions[-1] if definitions else 0 :]:
        node = statement.node
        if root not in statement.binds:
            if not path or isinstance(node, Broken) or path[-1] in _words(node):
                yield node
        elif (origin := _origin(statement, root, project)) and depth < 10:
            for other in origin[0]:
                yield from _code_of(".".join([origin[1], *path]), other, project, depth + 1)
        elif path and isinstance(node, ast.ClassDef):
            if found := member(node, path) or (None if inherits_nothing(node) else node):
                yield found
        elif not (definitions and root in statement.mentions and program.is_data(statement)):
            yield node


def _origin(statement: Statement, name: str, project: Project) -> tuple[list[Program], str] | None:
    """Return the student's files from which the statement imports a name, and its name there."""
    module = statement.star
    if isinstance(statement.node, ast.ImportFrom) and not module:
        module, name = (
            (statement.node.module or "").rpartition(".")[2],
            statement.node.names[0].name,
        )
    programs = project.programs(module) if module else []
    return (programs, name) if any(name in program.names for program in programs) else None


def _words(node: ast.AST) -> set[str]:
    return set(re.findall(r"\w+", ast.unparse(node)))


def _name_binders(program: Program | None) -> int:
    """Return how often the code binds names in ways that no reading of it can follow."""
    cells = program.source.cells if program else ()
    return sum(len(_BINDS_ANY_NAME.findall(cell.text)) for cell in cells)


def _all_placeholders(nodes: list[Node]) -> bool:
    return all(isinstance(node, ast.AST) and is_placeholder(node) for node in nodes)


def _nodes(program: Program | None) -> list[Node]:
    return [statement.node for statement in program.statements] if program else []


def _parts(node: Node) -> list[Node]:
    """Return the members of a class, or else the node itself."""
    return [*_effective(node.body)] if isinstance(node, ast.ClassDef) else [node]


def _effective[T](nodes: list[T]) -> list[T]:
    """Return the nodes less docstrings, `pass` and `...`."""
    return [
        node
        for node in nodes
        if not isinstance(node, ast.Pass)
        if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
    ]


def _same(ours: object, theirs: object) -> bool:
    """Return whether two pieces of code differ in nothing but prose, annotations and layout."""
    if type(ours) is not type(theirs):
        return False
    if isinstance(ours, list) and isinstance(theirs, list):
        ours, theirs = _effective(ours), _effective(theirs)
        return len(ours) == len(theirs) and all(map(_same, ours, theirs))
    if isinstance(ours, ast.AST):
        fields = (field for field in ours._fields if field not in _NO_EFFECT)
        return all(_same(getattr(ours, field), getattr(theirs, field)) for field in fields)
    return ours == theirs
