"""Imports an assignment's suites, and gives them their fixtures and their marker."""

import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import pytest
import torch

from grader.course import Assignment
from grader.errors import GraderFault, suggest
from grader.judge.case import Case, Student
from grader.judge.messages import Test
from grader.judge.pytest_private import compile_suite
from grader.sandbox.guest.runner import seed_all
from grader.testing.compare import Compare

CASE = pytest.StashKey[Case]()
MARKER = "exercise(name, weight=1): the exercise whose points this test shares"


class _Importer:
    """Finds the course's own modules by name. The student's folder never joins sys.path."""

    def __init__(self, assignment: Assignment) -> None:
        paths = [*assignment.shared_modules, *assignment.suites.values()]
        self.paths = {path.stem: path for path in paths}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.paths:
            return None
        return spec_from_file_location(name, self.paths[name], loader=self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        seed_all(0)  # parameters may be drawn at random
        exec(compile_suite(self.paths[module.__name__]), vars(module))
        cloudpickle.register_pickle_by_value(module)


def import_suite(assignment: Assignment, path: Path) -> ModuleType:
    importer = _Importer(assignment)
    for name, file in importer.paths.items():
        if getattr(sys.modules.get(name), "__file__", None) != str(file):
            sys.modules.pop(name, None)  # another assignment's
    if path.stem in sys.modules:
        return sys.modules[path.stem]
    sys.meta_path.insert(0, importer)
    try:
        spec = importer.find_spec(path.stem)
        assert spec
        module = sys.modules[path.stem] = module_from_spec(spec)
        importer.exec_module(module)
    except SyntaxError as error:
        raise GraderFault(f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}") from None
    except (Exception, pytest.skip.Exception) as error:
        files = {str(file) for file in importer.paths.values()}
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
        where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else f"{path}:1"
        raise GraderFault(f"{where}: {type(error).__name__}: {error}") from None
    finally:
        sys.meta_path.remove(importer)
    return module


def describe(item: pytest.Function, assignment: Assignment) -> Test:
    """The test function that a case belongs to."""
    where = f"{item.path}:{item.function.__code__.co_firstlineno}"
    name = f"{item.cls.__name__}.{item.originalname}" if item.cls else item.originalname
    mark = item.get_closest_marker("exercise")
    try:
        exercise, weight = _mark_arguments(*mark.args, **mark.kwargs) if mark else _mark_arguments()
    except TypeError, ValueError:
        raise GraderFault(
            f'{where}: {name} needs @pytest.mark.exercise("NAME"), with any weight above 0.'
        ) from None
    if exercise not in assignment.exercises:
        raise GraderFault(
            f"{where}: {name} is marked for {exercise!r}, which assignment.toml does not list. "
            + suggest(exercise, assignment.exercises)
        )
    label = (item.function.__doc__ or "").strip().partition("\n")[0]
    return Test(name, label, exercise, weight, item.path.name == "test_hidden.py", where)


def _mark_arguments(name: object = None, weight: object = 1) -> tuple[str, str]:
    if not isinstance(name, str) or Fraction(str(weight)) <= 0:
        raise ValueError
    return name, str(weight)


def device_of(item: pytest.Function) -> str | None:
    """None for a test that takes no `device`."""
    device = item.callspec.params.get("device") if hasattr(item, "callspec") else None
    return device.type if isinstance(device, torch.device) else None


def case_name(item: pytest.Function) -> str:
    """The same in every copy of the course, because the case's seed comes from it."""
    return f"{item.path.name}::{item.nodeid.partition('::')[2]}"


class Fixtures:
    def __init__(self, devices: Sequence[str]) -> None:
        self._devices = {d: torch.device("cuda:0" if d == "cuda" else d) for d in devices}
        self.suites: set[Path] = set()
        if "cuda" in devices:
            torch.cuda.init()  # seed_all passes over a device that has not started

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "device" in metafunc.fixturenames and metafunc.definition.path in self.suites:
            metafunc.parametrize("device", list(self._devices.values()), ids=list(self._devices))

    @pytest.fixture
    def student(self, request: pytest.FixtureRequest) -> Student:
        return Student(request.node.stash[CASE])

    @pytest.fixture
    def compare(self, request: pytest.FixtureRequest) -> Compare:
        return Compare(request.node.stash[CASE].call)

    @pytest.fixture
    def probe(self, request: pytest.FixtureRequest) -> Callable[..., Any]:
        call: Callable[..., Any] = request.node.stash[CASE].call
        return call


def available_devices(wanted: str) -> tuple[str, ...]:
    return ("cpu", "cuda") if wanted != "cpu" and torch.cuda.is_available() else ("cpu",)


def line_named_in(path: Path, problem: str) -> int:
    """The line of the test that one of pytest's collection errors speaks of."""
    named = set(re.findall(r"\btest\w+", problem))
    for number, line in enumerate(path.read_bytes().decode(errors="replace").split("\n"), 1):
        if (defined := re.match(r"\s*def (\w+)", line)) and defined[1] in named:
            return number
    return 1


@contextmanager
def steady_torch() -> Iterator[None]:
    """Undoes what a test leaves behind when it fails halfway."""
    dtype = torch.get_default_dtype()
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_default_dtype(dtype)
