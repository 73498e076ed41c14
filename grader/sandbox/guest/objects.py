"""Keeps the objects that cannot leave the sandbox, for the judge's handles to refer to."""

from collections.abc import Callable, Iterable
from itertools import count
from typing import Any, NamedTuple

_kept: dict[int, object] = {}
_keys = count()
_find: list[Callable[[str], Any]] = []


class Operation(NamedTuple):
    """`function(subject, *args)`: what a test does with a handle."""

    function: Callable[..., Any]
    subject: Any
    label: str  # the subject, as a failure shows it


def find_names_with(find: Callable[[str], Any]) -> None:
    _find[:] = [find]


def keep(value: object) -> int:
    _kept[key := next(_keys)] = value
    return key


def release(keys: Iterable[int]) -> None:
    for key in keys:
        _kept.pop(key, None)


def lookup(key: int | str, label: str) -> Any:
    """Return a kept object, or one of the student's by its name. A handle pickles as this call."""
    return _find[0](key) if isinstance(key, str) else _kept[key]


def value_of(subject: object) -> object:
    return subject


def callables(module: object, names: Iterable[str]) -> list[str]:
    """Return those of the student's names that stand for a function or a class."""
    found = []
    for name in names:
        try:
            found += [name] if callable(lookup(name, name)) else []
        except Exception:  # the test that needs it will meet the same error
            continue
    return found
