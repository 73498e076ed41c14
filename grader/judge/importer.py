"""Imports an assignment's suites, and the modules of the course that they use."""

import sys
import traceback
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

import cloudpickle
import pytest

from grader.course import Assignment
from grader.course.files import given_files
from grader.errors import GraderFault
from grader.judge.mirror import Mirror
from grader.judge.pickling import analyse_ahead
from grader.judge.pytest_private import compile_with_asserts
from grader.sandbox.guest.runner import seed_all

type Watch = Callable[[CodeType], None]  # is shown each module before it runs


class Importer:
    """Reads from the mirror, and names the course's own files in tracebacks.

    The suites and the shared modules come before what is installed. Any other file of the
    assignment comes after, so a student's torch.py or random.py shadows nothing.
    """

    def __init__(self, assignment: Assignment, mirror: Mirror, watch: Watch | None) -> None:
        self._assignment, self._mirror, self._watch = assignment, mirror, watch
        self._first = {p.stem for p in (*assignment.shared_modules, *assignment.suites.values())}
        self._given = {mirror.folder / name for name in given_files(assignment)}
        self._folders = [str(f) for f in (mirror.folder, mirror.folder.parent, mirror.staff_folder)]
        self.modules: dict[str, ModuleType] = {}

    def activate(self) -> None:
        """Take the place of another assignment's importer, whose modules may share names."""
        if sys.meta_path[0] is not self:
            for other in [finder for finder in sys.meta_path if isinstance(finder, Importer)]:
                other.deactivate()
            for name in self._first:
                sys.modules.pop(name, None)
            sys.modules.update(self.modules)
            sys.meta_path.insert(0, self)

    def deactivate(self) -> None:
        sys.meta_path.remove(self)
        for name in self.modules:
            sys.modules.pop(name, None)

    def load(self, path: Path, name: str) -> ModuleType:
        """Import a file of the course, by its real path. Its errors are the course's fault."""
        self.activate()
        if name in self.modules:
            return self.modules[name]
        copy = self._mirror.root / path.relative_to(self._assignment.root)
        spec = spec_from_file_location(name, copy, loader=self)  # type: ignore[arg-type]
        assert spec
        try:
            module = sys.modules[name] = module_from_spec(spec)
            self.exec_module(module)
        except SyntaxError as error:
            where = f"{error.filename}:{error.lineno}"
            raise GraderFault(f"{where}: SyntaxError: {error.msg}") from None
        except (Exception, pytest.skip.Exception) as error:
            where = line_in_course(error, self._assignment) or f"{path}:1"
            raise GraderFault(f"{where}: {type(error).__name__}: {error}") from None
        return module

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if path is None:
            spec = PathFinder.find_spec(name, self._folders)
            if spec and name not in self._first and _is_installed(name):
                return None
        elif any(folder.startswith(str(self._mirror.root)) for folder in path):
            spec = PathFinder.find_spec(name, path)
        else:
            return None
        if spec and spec.origin:
            spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        copy = Path(module.__file__ or "")
        real = self._assignment.root / copy.relative_to(self._mirror.root)
        seed_all(0)  # parameters may be drawn at random
        if copy in self._given:  # the sandbox has it too
            code = compile(copy.read_bytes(), str(real), "exec", dont_inherit=True)
        else:
            analyse_ahead(code := compile_with_asserts(copy.read_bytes(), real))
            cloudpickle.register_pickle_by_value(module)
        if self._watch:
            self._watch(code)
        exec(code, vars(module))
        self.modules[module.__name__] = module


def _is_installed(name: str) -> bool:
    return name in sys.stdlib_module_names or PathFinder.find_spec(name) is not None


def line_in_course(error: BaseException, assignment: Assignment) -> str:
    """Return the innermost file and line of the course that an exception passed through, if any."""
    sides = assignment.folder.parent, assignment.staff_folder
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if any(map(Path(frame.filename).is_relative_to, sides)):
            return f"{frame.filename}:{frame.lineno}"
    return ""
