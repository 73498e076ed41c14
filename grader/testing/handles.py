"""`student`, and the handles that stand for objects which stay in the sandbox."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, Protocol

from grader.sandbox.codec.values import Opaque
from grader.sandbox.guest import objects
from grader.sandbox.guest.objects import Operation


class Connection(Protocol):
    """One sandbox process, as its handles see it."""

    def call(self, target: object, /, *args: Any, **kwargs: Any) -> Any: ...

    def is_callable(self, name: str) -> bool: ...

    def is_open(self) -> bool: ...

    def release(self, key: int) -> None: ...


class Handle(Opaque):
    """Calls, attributes, items and arithmetic go to the object. It is passed back as itself."""

    __slots__ = ("_grader_connection", "_grader_key", "_grader_label")
    _grader_connection: Connection
    _grader_key: int | str  # a kept object's number, or a name in the student's module
    _grader_label: str

    def __init__(self, connection: Connection, key: int | str, kind: str, label: str) -> None:
        own = {"connection": connection, "key": key, "kind": kind, "label": label}
        for name, value in own.items():
            object.__setattr__(self, f"_grader_{name}", value)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        if isinstance(self._grader_key, str):
            return self._grader_connection.call(self._grader_key, *args, **kwargs)
        return _apply(operator.call, self, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        # Libraries look for their protocols on any object, also while a failure is explained.
        if name.startswith("__") or not self._grader_connection.is_open():
            raise AttributeError(name)
        return _apply(getattr, self, name)

    def __setattr__(self, name: str, value: object) -> None:
        _apply(setattr, self, name, value)

    def __len__(self) -> int:
        return int(_apply(len, self))

    def __iter__(self) -> Iterator[Any]:
        return iter(list(_apply(iter, self)))

    def __bool__(self) -> NoReturn:
        __tracebackhide__ = True
        raise AssertionError(f"The result is {self!r}, where the test needs a value to check.")

    def __eq__(self, other: object) -> NoReturn:
        self.__bool__()

    __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = __eq__
    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return objects.lookup, (self._grader_key, self._grader_label)

    def __del__(self) -> None:
        if isinstance(self._grader_key, int):
            self._grader_connection.release(self._grader_key)


def _apply(function: Callable[..., Any], handle: Handle, /, *args: Any, **kwargs: Any) -> Any:
    __tracebackhide__ = True
    operation = Operation(function, handle, handle._grader_label)
    return handle._grader_connection.call(operation, *args, **kwargs)


def _forward(name: str) -> None:
    function = getattr(operator, name)
    setattr(Handle, f"__{name}__", lambda handle, *args: _apply(function, handle, *args))


for _name in ("getitem", "setitem", "neg", "add", "sub", "mul", "truediv", "pow", "matmul"):
    _forward(_name)


class Student:
    """`student.NAME` is the student's function or class, or the value of their variable."""

    def __init__(self, connection: Connection) -> None:
        self.__connection = connection

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        if name.startswith(("__", "_pytest")) or not self.__connection.is_open():
            raise AttributeError(name)
        named = Handle(self.__connection, name, "function", name)
        return named if self.__connection.is_callable(name) else _apply(objects.value_of, named)
