"""All the code of a submission, and what an exercise needs of it across files."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import PurePosixPath

from grader.course.assignment import Settings
from grader.errors import Refused
from grader.program.parsing import Broken
from grader.program.slicing import Program
from grader.program.statements import Definition, Statement
from grader.submission import Submission

type Node = ast.stmt | Broken


def root_of(exercise: str) -> str:
    """Return the top-level name of an exercise: "Linear" for "Linear.forward"."""
    return exercise.partition(".")[0]


class Project:
    """Files go by their paths in the assignment's folder, where `main` is the module."""

    def __init__(self, submission: Submission, settings: Settings, as_written: bool = False):
        self.submission, self.settings, self._as_written = submission, settings, as_written
        self.files = {name: name for name in submission.code_files}  # to the submission's names
        self.files[settings.module] = submission.main
        self._modules: dict[str, list[str]] = defaultdict(list)
        for name in self.files:
            path = PurePosixPath(name)
            self._modules[path.parent.name if path.stem == "__init__" else path.stem].append(name)
        self._programs: dict[str, Program | None] = {}
        self._aliases = cache(_aliases)

    @property
    def module_names(self) -> set[str]:
        """The names of the student's modules, and of the folders that hold them."""
        return {part for name in self.files for part in PurePosixPath(name).with_suffix("").parts}

    def program(self, path: str) -> Program | None:
        """Return a file's code, unless it was not handed in or cannot be decoded."""
        if (name := self.files.get(path)) is None:
            return None
        if name not in self._programs:
            self._programs[name] = None  # so that modules can star-import each other
            try:
                source = self.submission.source(name)
            except KeyError, Refused:
                return None
            roots = set(map(root_of, self.settings.exercises))
            self._programs[name] = Program(source, roots, self._exports, self._as_written)
        return self._programs[name]

    def programs(self, module: str) -> list[Program]:
        """Return the files that may be the module of that name, whichever package holds them."""
        return list(filter(None, map(self.program, self._modules.get(module, ()))))

    def _exports(self, module: str) -> set[str]:
        return {name for p in self.programs(module) for name in p.names if name[0] != "_"}

    def needs(self, path: str, names: Iterable[str], exact: bool = False) -> set[Statement]:
        """Return the statements, in any file, that these names of one module depend on."""
        start = self.program(path)
        wanted = {start: set(names)} if start else {}
        chosen: dict[Program, set[Statement]] = {}
        pending = dict.fromkeys(wanted)
        while pending:
            program, _ = pending.popitem()
            chosen[program] = found = program.needed(wanted[program], exact)
            if len(self.submission.code_files) == 1:
                break
            for module, name in self._borrowed(program, found, wanted[program]):
                for other in self.programs(module):
                    if name not in wanted.setdefault(other, set()):
                        wanted[other].add(name)
                        pending[other] = None
        return set().union(*chosen.values())

    def _borrowed(
        self, program: Program, chosen: set[Statement], asked: set[str]
    ) -> Iterator[tuple[str, str]]:
        """Yield each module, by its last name, and each name that the statements take from it."""
        read = asked.union(*(names for statement in chosen for names in statement.reads))
        aliases, package = self._aliases(program), PurePosixPath(program.source.name).parent.name
        for statement in chosen:
            if statement.star:
                yield from ((statement.star, name) for name in read & statement.binds)
            for node in ast.walk(statement.node) if isinstance(statement.node, ast.AST) else ():
                match node:
                    case ast.ImportFrom(module, names):
                        last = module.rpartition(".")[2] if module else package
                        yield from ((last, alias.name) for alias in names)
                    case ast.Attribute(ast.Name(owner), name) if owner in aliases:
                        yield aliases[owner], name
                    case ast.Attribute(ast.Attribute(attr=owner), name):
                        yield owner, name


def _aliases(program: Program) -> dict[str, str]:
    """Return, for each name that an import binds, the last name of what it imports."""
    return {
        alias.asname or root_of(alias.name): (
            alias.name.rpartition(".")[2] if alias.asname else root_of(alias.name)
        )
        for statement in program.statements
        if isinstance(statement.node, ast.AST)
        for alias in ast.walk(statement.node)
        if isinstance(alias, ast.alias)
    }


def member(node: Node | None, path: Iterable[str]) -> Node | None:
    """Return what a class's body last defines under a name, or within the classes inside it."""
    for name in path:
        body = node.body if isinstance(node, ast.ClassDef) else []
        node = next((part for part in reversed(body) if _name_of(part) == name), None)
    return node


def _name_of(node: ast.AST) -> str | None:
    """Return the name that a definition or a plain assignment binds."""
    match node:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return node.name if isinstance(node, Definition) else None
