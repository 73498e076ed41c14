"""A call, packed for the sandbox. Pickles travel only in that direction."""

import io
import operator
import pickle
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

import cloudpickle
import torch

from grader.errors import GraderFault
from grader.feedback.show import note_origin, show_call
from grader.judge.pytest_private import ASSERT_HELPER
from grader.sandbox.codec import tensors
from grader.sandbox.guest import objects
from grader.sandbox.guest.objects import Operation


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is torch.Tensor:
            return tensors.build, tensors.flatten(value)
        if type(value) is torch.nn.Parameter:
            return torch.nn.Parameter, (value.data, value.requires_grad)
        if isinstance(value, FunctionType) and ASSERT_HELPER in value.__globals__:
            note_origin(value)
            for code in _with_inner(value.__code__):
                if ASSERT_HELPER in code.co_names:
                    raise GraderFault(
                        f"{code.co_filename}:{code.co_firstlineno}: {code.co_name} runs in the "
                        "sandbox, where an assert proves nothing. Return what the probe "
                        "observes, and assert on that in the test."
                    )
        return super().reducer_override(value)


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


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
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return _Label if found is objects.lookup else found


def unpack_call(payload: bytes) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """Return the target and arguments as they were sent, with names in the place of handles."""
    call: tuple[Any, tuple[Any, ...], dict[str, Any]] = _Reader(io.BytesIO(payload)).load()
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
