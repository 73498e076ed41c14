"""Runs each of the student's modules, when the suite imports it, in one of the two readings."""

import builtins
import re
import sys
from collections.abc import Sequence
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
from unittest.mock import Mock

from grader.course.assignment import Settings
from grader.course.files import is_students
from grader.errors import Refused
from grader.program.parsing import label
from grader.program.project import Project
from grader.program.slicing import Program
from grader.sandbox.guest.debugging import lend_source
from grader.sandbox.guest.readings import Slice, run_whole
from grader.sandbox.guest.rules import Rules
from grader.sandbox.in_process import Run
from grader.sandbox.loading import Trouble
from grader.submission import decode_module


class Importer:
    """Leaves the staff's files, and the finding of all files, to Python and pytest."""

    def __init__(self, root: Path, run: Run, settings: Settings, rules: Rules) -> None:
        self._run, self._settings, self._rules = run, settings, rules
        self._project = Project(run.submission, settings, as_written=run.reading == "whole")
        self._paths = {str(root / path): path for path in self._project.files}
        self._slices: list[Slice] = []
        if run.submission.notebooks or run.reading == "sliced":
            vars(builtins).update(get_ipython=Mock, display=print)
        sys.meta_path.insert(0, self)

    @property
    def troubles(self) -> list[Trouble]:
        """The statements that failed, and were passed over."""
        return [trouble for part in self._slices for trouble in part.troubles.values()]

    @property
    def left_out(self) -> bool:
        """Whether Python's own reading may differ."""
        own = {part for path in self._paths.values() for part in Path(path).with_suffix("").parts}
        return any(part.is_partial(own, listed=True) for part in self._slices)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if not (spec and spec.origin in self._paths):
            return None
        spec.loader = loader = SourceFileLoader(name, spec.origin)
        vars(loader)["exec_module"] = partial(self._load, self._paths[spec.origin])
        return spec

    def _load(self, path: str, module: ModuleType) -> None:
        try:
            source = self._run.submission.source(self._project.files[path])
        except Refused as refusal:
            raise SyntaxError(str(refusal)) from None
        self._rules.files.update(label(source, cell) for cell in source.cells)
        lend_source(source)
        is_module = source.name not in self._run.submission.notebooks
        if is_module:  # in either reading, since a syntax error is no scratch work
            code = compile(source.cells[0].text, source.name, "exec", dont_inherit=True)
        if is_module and self._run.reading == "whole":
            try:
                self._execute(code, vars(module))
            except SystemExit as error:  # it would end pytest
                raise ImportError("it calls exit()").with_traceback(error.__traceback__) from None
        elif program := self._project.program(path):
            if self._run.reading == "whole":
                run_whole(program, module, self._execute, as_main=False)
            else:
                self._load_sliced(path, program, module)

    def _load_sliced(self, path: str, program: Program, module: ModuleType) -> None:
        """Run what the tests probably want. Anything else runs when it is first asked for."""
        part = Slice(program, module, self._execute, lambda running: None, ())
        self._slices.append(part)
        if part.run_if_tidy():
            return
        files = self._run.layout.files
        staff = [n for n in files if n.endswith(".py") and not is_students(self._settings, n)]
        mentioned = set(re.findall(r"\w+", b"\n".join(files[n] for n in staff).decode("latin-1")))
        stub = Program(decode_module(path, files.get(path, b"")), ())
        offered = stub.names.union(*(statement.defines for statement in program.statements))

        def missing(name: str) -> Any:
            for wanted in sorted(offered - {"*"}) if name == "__all__" else ():
                part.provide(wanted)  # for a star import
            part.provide(name)
            if name not in vars(module):
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            return vars(module)[name]

        vars(module)["__getattr__"] = missing
        part.run([*program.settings(), *program.needed(stub.names & mentioned)])

    def _execute(self, code: CodeType, namespace: dict[str, Any]) -> None:
        self._rules.watch(code)
        exec(code, namespace)
