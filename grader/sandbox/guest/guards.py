"""Puts wrappers in the place of a library's functions, so that every call of one is seen."""

import functools
import inspect
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.utils._device


class Key(NamedTuple):
    """A rule of one exercise."""

    exercise: str
    rule: str


# Is told the rules that name what is called, the wrapper or class, and the arguments.
type Report = Callable[[list[Key], object, tuple[Any, ...]], None]


def resolve(name: str) -> Any:
    """Return what a full name stands for, or None."""
    try:
        return pkgutil.resolve_name(name)
    except ImportError, AttributeError, ValueError:
        return None


def exists(name: str) -> bool:
    """Return whether a name is in its module or class, without a slow search for a submodule."""
    owner, _, last = name.rpartition(".")
    return not owner or hasattr(_owner(owner), last)


_owner = functools.cache(resolve)


def callables(name: str) -> list[Any]:
    """Return the function or class of that name, or those that the module of that name offers."""
    named = resolve(name)
    if not isinstance(named, ModuleType):
        return [named] if callable(named) else []
    public = getattr(named, "__all__", None) or [n for n in dir(named) if n[0] != "_"]
    package = "torch" if name == "functorch" else name.partition(".")[0]
    return [
        value
        for value in (getattr(named, entry, None) for entry in public)
        if callable(value)
        # Not what the module merely imports, such as Tensor or Optional.
        and (getattr(value, "__module__", None) or package).startswith(
            name if isinstance(value, type) else package
        )
    ]


class Guards:
    """Wraps what `names` maps to rules. A call is reported while one of its rules is `active`."""

    def __init__(self, names: Mapping[str, list[Key]], report: Report) -> None:
        self.active: frozenset[Key] = frozenset()
        self.originals: dict[object, Any] = {}  # by wrapper
        self.classes: dict[type, list[Key]] = {}
        self.sealed: dict[str, list[Key]] = defaultdict(list)  # methods that take no wrapper
        self._report = report
        # `with torch.device(...)` knows the factories by identity, and caches them on first use.
        torch.utils._device._device_constructors()
        functions: dict[int, tuple[Any, list[Key]]] = {}
        methods: list[tuple[object, str, list[Key]]] = []
        for name, rules in names.items():
            path, _, last = name.rpartition(".")
            if isinstance(owner := _owner(path), type) or owner is torch._VF:
                methods += [(owner, last, rules)] if callable(getattr(owner, last, None)) else []
            else:
                for target in callables(name):
                    functions.setdefault(id(target), (target, []))[1].extend(rules)
        self._wrap_functions(functions, {name.partition(".")[0] for name in names})
        for owner, last, rules in methods:
            self._wrap_method(owner, last, rules)
        self._wrap_operators(names)

    def _wrap_functions(self, found: dict[int, tuple[Any, list[Key]]], packages: set[str]) -> None:
        wrappers = {}
        for key, (target, rules) in found.items():
            if not isinstance(target, type):
                wrappers[key] = self._wrapper(target, rules)
            elif isinstance(init := inspect.getattr_static(target, "__init__"), FunctionType):
                self.classes[target] = rules
                target.__init__ = self._wrapper(init, rules, target)  # type: ignore[misc]
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in packages:
                held = vars(module)
                held |= {key: wrappers[id(v)] for key, v in held.items() if id(v) in wrappers}

    def _wrap_method(self, owner: Any, name: str, rules: list[Key]) -> None:
        if isinstance(owner, type):  # on the class that defines it, if that can be changed
            definer = next((base for base in owner.__mro__ if name in vars(base)), owner)
            owner = definer if isinstance(vars(definer).get(name), classmethod) else owner
        plain = inspect.getattr_static(owner, name, None)
        if isinstance(plain, classmethod | staticmethod):
            wrapper: Any = type(plain)(self._wrapper(plain.__func__, rules))
        else:
            wrapper = self._wrapper(getattr(owner, name), rules)
        try:
            setattr(owner, name, wrapper)
        except TypeError:  # as with NumPy's arrays
            self.sealed[f"{owner.__name__}.{name}"] += rules

    def _wrapper(self, original: Any, rules: list[Key], kind: type | None = None) -> Any:
        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if not self.active.isdisjoint(rules):
                self._report(rules, kind or wrapper, args)
            return original(*args, **kwargs)

        if isinstance(original, np.ufunc):
            vars(wrapper).update((n, getattr(original, n)) for n in dir(original) if n[0] != "_")
        self.originals[wrapper] = original
        return wrapper

    def _wrap_operators(self, names: Mapping[str, list[Key]]) -> None:
        """See calls such as `torch.ops.aten.gather`, whose objects are made on first use."""
        operators: dict[str, list[Key]] = defaultdict(list)
        for name, rules in names.items():
            owner, _, last = name.rpartition(".")
            if owner in ("torch", "torch.Tensor", "torch.nn.functional"):
                operators[last] += rules
                operators[f"_{last}"] += rules
            elif owner in ("torch.linalg", "torch.special"):
                operators[f"{owner.removeprefix('torch.')}_{last}"] += rules

        def wrapped(call: Callable[..., Any]) -> Callable[..., Any]:
            def wrapper(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
                rules = operators.get(operator.__name__.partition(".")[0], [])
                if not self.active.isdisjoint(rules):
                    self._report(rules, operator, args)
                return call(operator, *args, **kwargs)

            return wrapper

        for kind in (torch._ops.OpOverloadPacket, torch._ops.OpOverload) if operators else ():
            kind.__call__ = wrapped(kind.__call__)  # type: ignore[method-assign]
