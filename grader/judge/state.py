"""Tells whether a judge is still as it was when it had collected the suites.

Only such a judge may take another submission, which saves a fork. Whatever cannot be shown to be
unchanged counts as changed, so a doubt costs time and never a verdict.
"""

import builtins
import dis
import gc
import io
import pickle
import re
import sys
from collections.abc import Iterable
from itertools import pairwise
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from types import GetSetDescriptorType as Descriptor
from typing import Any

import torch

from grader.program.statements import nested
from grader.sandbox.codec import tensors

# These keep nothing between calls but the seeds, which each case sets, and what `_LASTING` names.
_PURE = {
    *("abc", "annotationlib", "builtins", "cmath", "collections", "contextlib", "copy", "copyreg"),
    *("dataclasses", "enum", "fractions", "functools", "grader", "itertools", "json", "math"),
    *("numpy", "operator", "pathlib", "pytest", "random", "re", "statistics", "string", "torch"),
    *("types", "typing"),
}
# Names that change a setting, lead into a library's insides, or show memory that was used before.
_LASTING = re.compile(
    r"(?!set_grad_enabled$|setdefault$)(set\w|use_|register|delattr|\w*empty).*"
    r"|vars|globals|eval|exec|open|os|sys|library|utils|cuda|_(?!_name__).+"
)
_ASSIGNING = re.compile(r"setattr|vars|exec|patch|register\w*|__dict__|__builtins__")
_READS = ("LOAD_ATTR", "LOAD_GLOBAL", "LOAD_NAME")
_OF_A_TENSOR = ("grad", "data", "requires_grad")
_NOT_STATE = {
    *("__builtins__", "__loader__", "__spec__", "__slotnames__", "__warningregistry__"),
    "pytestmark",
}
_MAX_BYTES = 2**18  # past that, a fork is quicker than a look
_TOOL = 3  # of sys.monitoring's ids; in a judge it is free
_START = sys.monitoring.events.PY_START


class SuiteState:
    """What the course's modules and cases hold, and what their code may do to a library.

    A probe may do anything, since it runs in the sandbox. So only code that runs here counts.
    """

    def __init__(self) -> None:
        self._modules: list[ModuleType] = []
        self._cases: object = None
        self._first: bytes | None = None
        self._spoiled = False
        if sys.monitoring.get_tool(_TOOL) is None:
            sys.monitoring.use_tool_id(_TOOL, "grader state")
        sys.monitoring.register_callback(_TOOL, _START, self._spoil)

    def watch(self, module: CodeType) -> None:
        """Call it before a module runs, which could hang data on a library: `pytest.seen = []`."""
        for code in filter(_assigns, nested(module)):
            sys.monitoring.set_local_events(_TOOL, code, _START)

    def note(self, modules: Iterable[ModuleType], cases: object) -> None:
        """Take what these hold now as what each submission must start with."""
        self._modules, self._cases = list(modules), cases
        self._first, functions = self._look()
        for function in functions:
            for code in nested(function.__code__):
                if _may_last(code, function.__globals__, self._modules):
                    sys.monitoring.set_local_events(_TOOL, code, _START)

    def is_unchanged(self) -> bool:
        return self._first is not None and not self._spoiled and self._look()[0] == self._first

    def _spoil(self, *_: object) -> object:
        self._spoiled = True
        return sys.monitoring.DISABLE

    def _look(self) -> tuple[bytes | None, list[FunctionType]]:
        """Return all the data as bytes, unless some is opaque, and the course's functions."""
        pickler = _Snapshot(file := _Bounded(), self._modules)
        try:
            pickler.dump((self._modules, self._cases))
        except Exception:
            return None, []
        return file.getvalue(), pickler.functions


class _Bounded(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > _MAX_BYTES:
            raise pickle.PicklingError
        return super().write(data)


class _Snapshot(pickle.Pickler):
    """Writes the contents of what a pickle would only name. Nothing ever loads it."""

    def __init__(self, file: io.BytesIO, modules: list[ModuleType]) -> None:
        super().__init__(file)
        self._modules = modules
        self._namespaces = {id(vars(module)) for module in modules}
        self.functions: list[FunctionType] = []

    def reducer_override(self, value: Any) -> Any:
        contents = NotImplemented if value is int else self._contents(value)
        return contents if contents is NotImplemented else (int, (id(value),), contents)

    def _contents(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            if own := id(value.__globals__) in self._namespaces:
                self.functions.append(value)
            if own or (value.__closure__ and not _is_foreign(value, self._modules)):
                held = value.__defaults__, value.__kwdefaults__, value.__closure__
                return held, vars(value) and _state_in(vars(value))
        if isinstance(value, CellType | staticmethod | classmethod | property | Descriptor):
            return gc.get_referents(value)
        if isinstance(value, torch.Tensor) and not value.grad_fn and value.nbytes < _MAX_BYTES:
            return tensors.flatten(value), value.grad, vars(value)
        if isinstance(value, torch.Tensor) or _is_foreign(value, self._modules):
            raise pickle.PicklingError
        if isinstance(value, ModuleType):
            names = _state_in(vars(value)) if value in self._modules else {}
            # `_may_last` finds the code that reads a foreign name.
            return {k: id(v) if _is_foreign(v, self._modules) else v for k, v in names.items()}
        if isinstance(value, type) and sys.modules.get(value.__module__) in self._modules:
            if vars(value).keys() & {"__getstate__", "__reduce__", "__reduce_ex__"}:
                raise pickle.PicklingError
            return value.__bases__, _state_in(vars(value))
        if hasattr(type(value), "cache_info"):
            raise pickle.PicklingError
        return None if isinstance(value, type | FunctionType) else NotImplemented


def _state_in(names: Any) -> dict[str, Any]:
    return {name: value for name, value in names.items() if name not in _NOT_STATE}


def _is_foreign(value: object, modules: list[ModuleType]) -> bool:
    """Return whether it is a module, a class or a function that may keep or change something."""
    if isinstance(value, ModuleType):
        return value not in modules and _package(value.__name__) not in _PURE
    if not isinstance(value, type | FunctionType | BuiltinFunctionType):
        return False
    home = value.__module__ or "builtins"  # a bound method has none
    if isinstance(value, FunctionType):  # a wrapper claims the module of what it wraps
        home = value.__globals__.get("__name__", "")
    if sys.modules.get(home) in modules or home.startswith("namedtuple_"):
        return False
    public = value.__name__[0] != "_"  # pickles themselves use private helpers
    return _package(home) not in _PURE or bool(public and _LASTING.fullmatch(value.__name__))


def _package(module: str) -> str:
    return module.partition(".")[0].lstrip("_")


def _assigns(code: CodeType) -> bool:
    """Return whether the code may give a library's module or class something to hold."""
    own = {"self", *(part.co_name for part in nested(code) if part is not code)}
    for before, step in pairwise(dis.get_instructions(code)):
        if step.opname in ("STORE_ATTR", "DELETE_ATTR"):
            owner = before.argval[-1] if before.opname.count("FAST") == 2 else before.argval
            of_a_tensor = step.argval in _OF_A_TENSOR and before.opname not in _READS
            if not (of_a_tensor or (before.opname.startswith("LOAD") and owner in own)):
                return True
        elif step.opname in _READS and _ASSIGNING.fullmatch(step.argval):
            return True
    return False


def _may_last(code: CodeType, namespace: dict[str, Any], modules: list[ModuleType]) -> bool:
    """Return whether the code may use a library in a way that outlasts a submission."""
    for before, step in pairwise(dis.get_instructions(code)):
        name = step.argval
        match step.opname:
            case "IMPORT_NAME":
                return True
            # pytest's rewritten asserts use names that start with @.
            case "LOAD_ATTR" if not str(before.argval).startswith("@"):
                held = (vars(module).get(name) for module in modules)
                if _LASTING.fullmatch(name) or any(_is_foreign(v, modules) for v in held):
                    return True
            case "LOAD_GLOBAL" | "LOAD_NAME":
                value = namespace.get(name, vars(builtins).get(name))
                if name == "__import__" or _is_foreign(value, modules):
                    return True
    return False
