"""A call, packed for the sandbox. Pickles travel only in that direction."""

import dis
import io
import marshal
import operator
import pickle
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import torch

from grader.errors import GraderFault
from grader.feedback.show import note_origin, show_call
from grader.judge.pytest_private import ASSERT_HELPER
from grader.sandbox.codec import functions, tensors
from grader.sandbox.guest import objects
from grader.sandbox.guest.objects import Operation

_READS_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL")


class _Code(NamedTuple):
    marshalled: bytes
    names: tuple[str, ...]  # that it, or a function inside it, may read as globals
    asserts: CodeType | None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is torch.Tensor:
            return tensors.build, tensors.flatten(value)
        if kind is torch.nn.Parameter:
            return torch.nn.Parameter, (value.data, value.requires_grad)
        if kind in (FunctionType, type) and _is_the_graders(value):
            return NotImplemented  # by name
        if kind is FunctionType and ASSERT_HELPER in value.__globals__:
            return self._suite_function(value)
        return super().reducer_override(value)

    def _suite_function(self, function: FunctionType) -> Any:
        """cloudpickle would search every loaded module for each function, which takes 1 ms."""
        code = _analyse(function.__code__)
        if code.asserts:
            raise GraderFault(
                f"{code.asserts.co_filename}:{code.asserts.co_firstlineno}: "
                f"{code.asserts.co_name} runs in the sandbox, where an assert proves nothing. "
                "Return what the probe observes, and assert on that in the test."
            )
        note_origin(function)
        everything = function.__globals__
        used = {name: everything[name] for name in code.names if name in everything}
        packages = (v.__name__ for v in used.values() if _is_package(v))
        if any(name.partition(".")[0] not in ("torch", "numpy") for name in packages):
            return super().reducer_override(function)  # it finds the submodules to import
        shared = self.globals_ref.setdefault(id(everything), {"__name__": everything["__name__"]})
        state = (
            used,
            function.__defaults__,
            function.__kwdefaults__,
            function.__closure__,
            vars(function),
        )
        return functions.build, (code.marshalled, shared), state, None, None, functions.fill


def _is_package(value: object) -> bool:
    return isinstance(value, ModuleType) and "__path__" in vars(value)


def _is_the_graders(value: FunctionType | type) -> bool:
    return str(value.__module__).startswith("grader.") and "<" not in value.__qualname__


_analysed: dict[CodeType, _Code] = {}


def _analyse(code: CodeType) -> _Code:
    if code not in _analysed:
        inner = [_analyse(part) for part in code.co_consts if isinstance(part, CodeType)]
        reads = (i.argval for i in dis.get_instructions(code) if i.opname in _READS_GLOBAL)
        names = dict.fromkeys([*reads, *(name for part in inner for name in part.names)])
        asserts = (
            [code] if ASSERT_HELPER in code.co_names else [p.asserts for p in inner if p.asserts]
        )
        _analysed[code] = _Code(marshal.dumps(code), tuple(names), next(iter(asserts), None))
    return _analysed[code]


def analyse_ahead(module_code: CodeType) -> None:
    """Prepare a suite's functions for sending, so that no fork of the judge has to."""
    for code in module_code.co_consts:
        if isinstance(code, CodeType):
            _analyse(code)


def pack_call(target: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump((target, args, kwargs))
    return file.getvalue()


def label_result(target: object, kind: str, attribute: str) -> str:
    """Return the name under which a failure shows a handle that a call gave."""
    if attribute and isinstance(target, Operation):
        return f"{target.label}.{attribute}"
    if isinstance(target, Operation) and target.function is objects.value_of:
        return target.label
    return f"your_{kind}"


class _Label(str):
    """Stands for a handle in a call that is unpacked only to be shown."""

    def __new__(cls, key: object, label: str) -> _Label:
        return super().__new__(cls, label)

    def __repr__(self) -> str:
        return str(self)


class _Reader(pickle.Unpickler):
    handle: Callable[..., object]

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self.handle if found is objects.lookup else found


def unpack_call(
    payload: bytes, handle: Callable[..., object] = _Label
) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """Return the target and arguments as they were sent, with `handle(key, label)` for handles."""
    reader = _Reader(io.BytesIO(payload))
    reader.handle = handle
    call: tuple[Any, tuple[Any, ...], dict[str, Any]] = reader.load()
    return call


def describe_call(payload: bytes) -> str:
    """Return the call as source, whatever the test has done to its arguments since."""
    target, args, kwargs = unpack_call(payload)
    if not isinstance(target, Operation):
        return "" if target is objects.callables else show_call(target, args, kwargs)
    if target.function is objects.value_of:
        return target.label
    if target.function is getattr:
        return f"{target.label}.{args[0]}"
    if target.function is operator.call:
        return show_call(target.label, args, kwargs)
    return show_call(target.function.__name__, (target.subject, *args), kwargs)
