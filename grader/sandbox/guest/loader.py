"""Loads a submission's modules in one of the two readings, and reports how that went."""

import ast
import sys
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from pathlib import Path, PurePosixPath
from types import CodeType, ModuleType
from typing import Any

from grader.program import scripts
from grader.program.attempts import Comparison
from grader.program.parsing import label
from grader.program.project import Project, member, root_of
from grader.program.slicing import Program
from grader.program.statements import Function, Statement
from grader.program.tidiness import lists_names
from grader.sandbox.guest import debugging, magics
from grader.sandbox.guest.blame import Blame
from grader.sandbox.guest.folder import Folder, given_folder
from grader.sandbox.guest.imports import Importer
from grader.sandbox.guest.missing import MissingNames
from grader.sandbox.guest.readings import Slice, run_whole, syntax_trouble, trouble_from
from grader.sandbox.guest.rules import Rules
from grader.sandbox.loading import Importing, Load, Loaded, Running, Trouble
from grader.sandbox.protocol import Place, Setup

_MAX_REPORTED = 200
_HOOKS = ("__all__", "__getattr__")  # Python itself looks these up in a module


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
        stubs = setup.stubs if setup.released or not request.submission.in_place else {}
        self._attempted = list(filter(Comparison(self._project, stubs).begun, self._exercises))
        self._importer = Importer(self._folder.root, self._execute_module, announce)
        self._modules: dict[str, ModuleType] = {}  # those of the exercises, by path
        self._slices: dict[Program, Slice] = {}
        self._scripts: set[Path] = set()  # that `%run` has started
        self._needs = cache(
            lambda name: self._project.needs(self._exercises[name], [root_of(name)])
        )
        self._wanted = cache(lambda: set[Statement]().union(*map(self._needs, self._attempted)))
        self._lent: dict[str, set[str]] = {}  # by path: the names that came from the stub
        self.module = ModuleType(setup.settings.module)
        magics.install(self._run_script)

    def load(self) -> Loaded:
        self._rules.enforce(None)
        failures = self._import_modules()
        self._loading = False
        self._importer.finish()
        self._folder.restore()
        answers = {name: place for name in self._attempted if (place := self._place(name))}
        broken = {
            name: trouble
            for name in self._attempted
            if (trouble := self._own_trouble(name) or failures.get(self._exercises[name]))
        }
        blame = Blame(self._project, self._exercises, self._rules)
        for name, path in self._exercises.items():
            if path in self._modules:
                blame.adopt(name, self._modules[path], answers.get(name))
        self._rules.belongs = blame.belongs
        slices, own = self._slices.values(), self._project.module_names
        listed = any(lists_names(part.program) for part in slices)
        told = {trouble.place for trouble in broken.values()}
        troubles = (t for s in slices for t in s.report(self._exercises, self._needs, own))
        unused = (s.place for part in slices for s in part.left_out() if _does_work(s))
        return Loaded(
            self._attempted,
            answers,
            broken,
            blame.hits(),
            [trouble for trouble in troubles if trouble.place not in told][:_MAX_REPORTED],
            list(unused)[:_MAX_REPORTED],
            partial=any(part.is_partial(own, listed) for part in slices),
        )

    def _import_modules(self) -> dict[str, Trouble]:
        """Import the modules that hold exercises, and return what stopped any of them."""
        failures = {}
        for path in dict.fromkeys([self._settings.module, *self._exercises.values()]):
            try:
                self._modules[path] = self._importer.module(path)
            except BaseException as error:
                failures[path] = trouble_from(error, self.place_of(error) or (path, 1))
        main = self._settings.module
        self.module = self._modules.get(main, self.module)
        if len(self._modules) > (main in self._modules):
            missing = vars(self.module).get("__getattr__")
            if not isinstance(missing, MissingNames):
                missing = MissingNames(self.module, lambda name: None, None)
            missing.others = [module for path, module in self._modules.items() if path != main]
        return failures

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
            code = compile(file.read_bytes(), file, "exec", dont_inherit=True)
            self._rules.notice(code)
            exec(code, vars(module))
            return
        self._rules.files.update(label(program.source, cell) for cell in program.source.cells)
        debugging.lend_source(program.source)
        if path == self._settings.module:
            sys.modules["__main__"] = module  # where a model pickled by a notebook has its class
        stub = given_folder(self._setup) / path if path in self._settings.modules else None
        if self._whole:
            MissingNames(module, lambda name: None, stub)
            run_whole(program, module, self._execute, as_main=file in self._scripts)
            return
        part = Slice(program, module, self._execute, self._running, self._skip)
        self._slices.setdefault(program, part)
        self._lent.setdefault(path, MissingNames(module, part.provide, stub).lent)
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

    def _run_script(self, path: PurePosixPath, names: dict[str, Any]) -> ModuleType:
        self._scripts.add(file := self._folder.root / path)
        return self._importer.script(file, names)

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
        lent = self._lent.get(path, ())
        if path in self._modules and root in vars(self._modules[path]) and root not in lent:
            return None
        found = (part.troubles.get(statement) for part in self._slices.values())
        return next(filter(None, found), None)


def _does_work(statement: Statement) -> bool:
    """Return whether the student may wonder why it did not run."""
    return bool(statement.calls) and not (statement.defines or "get_ipython" in statement.mentions)
