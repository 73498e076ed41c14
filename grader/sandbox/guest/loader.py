"""Loads a submission's modules in one of the two readings, and reports how that went."""

import ast
import builtins
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib.machinery import SourceFileLoader
from operator import attrgetter
from pathlib import Path, PurePosixPath
from types import CodeType, ModuleType
from typing import Any

from msgspec.structs import replace

from grader.errors import Refused
from grader.program import scripts
from grader.program.parsing import label
from grader.program.project import Project, member, root_of
from grader.program.slicing import Program
from grader.program.statements import Function, Statement
from grader.program.tidiness import cannot_matter
from grader.sandbox.guest import debugging
from grader.sandbox.guest.blame import Blame
from grader.sandbox.guest.folder import Folder, given_folder
from grader.sandbox.guest.imports import Importer
from grader.sandbox.guest.readings import Slice, run_whole, syntax_trouble, trouble_from
from grader.sandbox.guest.rules import Rules
from grader.sandbox.loading import Importing, Load, Loaded, Running, Trouble
from grader.sandbox.protocol import Place, Setup
from grader.submission import decode_module

_MAX_REPORTED = 200
_HOOKS = ("__all__", "__getattr__")  # Python itself looks these up in a module


class _Shell:
    """IPython, as far as a magic or a shell command can tell. Only `%run` does anything."""

    def __init__(self, run: Callable[[str, dict[str, Any]], None]) -> None:
        self._run = run

    def run_line_magic(self, name: str, line: str = "") -> None:
        if name == "run":
            self._run(line, sys._getframe(1).f_globals)

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *args, **kwargs: None


class Loader:
    """After `load`, `module` is the student's module, which also reaches the other exercises."""

    def __init__(
        self,
        request: Load,
        setup: Setup,
        rules: Rules,
        announce: Callable[[Running | Importing], None],
    ) -> None:
        self._setup, self._settings, self._rules = setup, setup.settings, rules
        self._whole, self._skip = request.reading == "whole", set(request.skip)
        self._announce, self._loading = announce, True
        self._folder = Folder(setup, scripts.with_written_files(request.submission))
        self._project = Project(self._folder.submission, setup.settings, as_written=self._whole)
        self._exercises = {
            name: setup.settings.module_of(name)
            for name, exercise in setup.settings.exercises.items()
            if not exercise.in_process
        }
        self._importer = Importer(self._folder.root, self._execute_module, announce)
        self._modules: dict[str, ModuleType] = {}  # those of the exercises, by path
        self._slices: dict[Program, Slice] = {}
        self._as_main = False
        self._needs = cache(
            lambda name: self._project.needs(self._exercises[name], [root_of(name)])
        )
        self._wanted = cache(lambda: set[Statement]().union(*map(self._needs, self._exercises)))
        self._stub = cache(self._read_stub)
        self._lent: set[tuple[str, str]] = set()
        self.module = ModuleType(setup.settings.module)
        vars(builtins).update(get_ipython=partial(_Shell, self._run_script), display=print)

    def load(self) -> Loaded:
        self._rules.enforce(None)
        failures: dict[str, Trouble] = {}
        for path in dict.fromkeys([self._settings.module, *self._exercises.values()]):
            try:
                self._modules[path] = self._importer.module(path)
            except BaseException as error:
                failures[path] = trouble_from(error, self.place_of(error) or (path, 1))
        self._loading = False
        self._importer.finish()
        self._folder.restore()
        self.module = self._modules.get(self._settings.module, self.module)
        answers = {name: place for name in self._exercises if (place := self._place(name))}
        blame = Blame(self._project, self._exercises, self._rules)
        for name, path in self._exercises.items():
            if path in self._modules:
                blame.adopt(name, self._modules[path], answers.get(name))
                self._share(root_of(name), self._modules[path])
        self._rules.belongs = blame.belongs
        broken = {
            name: trouble
            for name, path in self._exercises.items()
            if (trouble := self._own_trouble(name) or failures.get(path))
        }
        own = {part for file in self._project.files for part in Path(file).with_suffix("").parts}
        troubles = [
            t for t in self._troubles(own) if t.place not in {b.place for b in broken.values()}
        ]
        unused = [s.place for s in self._left_out() if s.calls and not s.defines]
        return Loaded(
            answers,
            broken,
            blame.hits(),
            troubles[:_MAX_REPORTED],
            unused[:_MAX_REPORTED],
            partial=any(part.is_partial(own) for part in self._slices.values()),
        )

    def find(self, name: str) -> Any:
        """Return what a suite means by `student.NAME`, which may be dotted."""
        paths = (path for other, path in self._exercises.items() if root_of(other) == root_of(name))
        return attrgetter(name)(self._modules.get(next(paths, ""), self.module))

    def place_of(self, error: BaseException) -> Place | None:
        """Return the innermost line of the student's that an exception passed through."""
        place = None
        traceback = error.__traceback__
        while traceback:
            if (file := traceback.tb_frame.f_code.co_filename) in self._rules.files:
                place = (file, traceback.tb_lineno or 1)
            traceback = traceback.tb_next
        return place

    def never_returns(self, name: str) -> bool:
        """Return whether an exercise is a function without a `return` that has a value."""
        statement = self._statement(name) if name in self._exercises else None
        node = member(statement.node, name.split(".")[1:]) if statement else None
        return isinstance(node, Function) and not any(
            isinstance(part, ast.Return) and part.value for part in ast.walk(node)
        )

    def _execute_module(self, module: ModuleType, file: Path) -> None:
        path = file.relative_to(self._folder.root).as_posix()
        if (program := self._project.program(path)) is None:  # the staff's, which is trusted
            code = SourceFileLoader(module.__name__, str(file)).source_to_code(
                file.read_bytes(), str(file)
            )
            self._rules.notice(code)
            exec(code, vars(module))
            return
        self._rules.files.update(label(program.source, cell) for cell in program.source.cells)
        debugging.lend_source(program.source)
        if path == self._settings.module:
            sys.modules["__main__"] = module  # where a model pickled by a notebook has its class
        if self._whole:
            as_main, self._as_main = self._as_main, False
            vars(module)["__getattr__"] = partial(self._missing, module, path, None)
            run_whole(program, module, self._execute, as_main)
            return
        part = Slice(program, module, self._execute, self._running, self._skip)
        self._slices.setdefault(program, part)
        vars(module)["__getattr__"] = partial(self._missing, module, path, part)
        if not part.run_if_tidy():
            settings = program.settings()
            names = [*_HOOKS, *(name for setting in settings for name in setting.mentions)]
            names = [name for name in names if name in program.names]
            wanted = self._wanted().intersection(program.statements)
            part.run([*wanted, *settings, *program.needed(names)])

    def _execute(self, code: CodeType, namespace: dict[str, Any]) -> None:
        self._rules.watch(code)
        exec(code, namespace)

    def _running(self, message: Running) -> None:
        if self._loading:
            self._announce(message)

    def _run_script(self, line: str, namespace: dict[str, Any]) -> None:
        """Do as `%run` does: run a file, and take over its names."""
        script = scripts.script_in(line) or PurePosixPath()
        file = self._folder.root / (script if script.suffix else f"{script}.py")
        self._as_main = True
        module = self._importer.script(file, _public(namespace) if "-i" in line.split() else None)
        namespace.update(_public(vars(module)))

    def _missing(self, module: ModuleType, path: str, part: Slice | None, name: str) -> Any:
        """Find a name that the module lacks: among what was left out, elsewhere, or in the stub."""
        if name == "__all__" and (stub := self._stub(path)):  # a star import by the staff's code
            for given in stub.names - vars(module).keys() - {"*", name}:
                hasattr(module, given)
        if part and not name.startswith("__"):
            part.provide(name)
        if name not in vars(module) and module is self.module:
            for other, found in self._modules.items():
                program = self._project.program(other) or self._stub(other)
                if found is not module and program and name in program.names:
                    return getattr(found, name)
        if name not in vars(module) and not name.startswith("__"):
            self._lend(module, path, part, name)
        if name not in vars(module):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return vars(module)[name]

    def _lend(self, module: ModuleType, path: str, part: Slice | None, name: str) -> None:
        """Define a name as the stub does, for a probe or a package that counts on it."""
        stub = self._stub(path)
        if stub is None or name not in stub.names or (path, name) in self._lent:
            return
        self._lent.add((path, name))
        needed = sorted(stub.needed([name]), key=lambda statement: statement.index)
        names = {bound for statement in needed for bound in statement.binds}
        if part:
            for bound in names - vars(module).keys():
                part.provide(bound)
        names -= vars(module).keys()
        for statement in needed:
            if statement.code and names & (statement.binds | statement.changes):
                exec(statement.code, vars(module))

    def _read_stub(self, path: str) -> Program | None:
        if path not in self._settings.modules:
            return None
        try:
            file = given_folder(self._setup) / path
            return Program(decode_module(str(file), file.read_bytes()), ())
        except OSError, Refused:
            return None

    def _share(self, name: str, module: ModuleType) -> None:
        """Let a probe reach an exercise of another module as it reaches those of the first."""
        if name in vars(module):
            vars(self.module).setdefault(name, vars(module)[name])

    def _statement(self, exercise: str) -> Statement | None:
        program = self._project.program(self._exercises[exercise])
        return (program.answer(exercise) or program.answer(root_of(exercise))) if program else None

    def _place(self, exercise: str) -> Place | None:
        if (statement := self._statement(exercise)) is None:
            return None
        node = member(statement.node, exercise.split(".")[1:])
        return statement.place[0], getattr(node, "lineno", statement.place[1])

    def _own_trouble(self, exercise: str) -> Trouble | None:
        """Return what kept an exercise's own definition from running."""
        if self._whole or (statement := self._statement(exercise)) is None:
            return None
        if statement.error:
            return syntax_trouble(statement)
        path, root = self._exercises[exercise], root_of(exercise)
        defined = root in vars(self._modules.get(path, self.module)) and (
            (path, root) not in self._lent
        )
        found = (part.troubles.get(statement) for part in self._slices.values())
        return None if defined else next(filter(None, found), None)

    def _left_out(self) -> Iterator[Statement]:
        for program, part in self._slices.items():
            yield from (s for s in program.statements if s not in part.begun)

    def _troubles(self, own: set[str]) -> Iterator[Trouble]:
        """Yield what failed or was left out, with the exercises that may depend on it."""
        for program, part in self._slices.items():
            for statement, trouble in part.troubles.items():
                affected = [name for name in self._exercises if statement in self._needs(name)]
                yield replace(trouble, exercises=affected)
            left_out = [s for s in program.statements if s not in part.begun]
            suspects = {
                name: program.suspects(self._needs(name).intersection(program.statements))
                for name in self._exercises
                if left_out
            }
            for statement in left_out:
                if statement.error:
                    # Without a name, there is no telling what it was meant to do.
                    affected = [name for name in self._exercises if _may_concern(statement, name)]
                    yield replace(syntax_trouble(statement), exercises=affected)
                elif not cannot_matter(statement, program, own) and (
                    affected := [name for name in suspects if statement in suspects[name]]
                ):
                    yield Trouble("left_out", statement.place, "", affected)


def _may_concern(broken: Statement, exercise: str) -> bool:
    return not broken.binds or any(
        name.startswith(f"{root_of(exercise)}.") for name in broken.binds
    )


def _public(namespace: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in namespace.items() if not name.startswith("__")}
