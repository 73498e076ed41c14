"""Notices when student code calls what an exercise forbids."""

import functools
import pkgutil
import sys
from collections import defaultdict
from collections.abc import Callable, Collection
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
import torch.utils._device

from grader.course.assignment import Settings
from grader.sandbox.protocol import Hit, Place

# Code in these only passes a student's call along.
_GO_BETWEENS = ("<string>", "_functorch/vmap.py", "_functorch/apis.py", "utils/_contextlib.py")


def targets(rule: str) -> list[Any]:
    """The callables that a name in `forbid` stands for."""
    try:
        named = pkgutil.resolve_name(rule)
    except ImportError, AttributeError, ValueError:
        return []
    if not isinstance(named, ModuleType):
        return [named] if callable(named) else []
    public = getattr(named, "__all__", None) or [n for n in dir(named) if n[0] != "_"]
    package = rule.partition(".")[0]
    return [
        value
        for value in (getattr(named, name, None) for name in public)
        if callable(value)
        # Not what the module merely imports, such as Tensor or Optional.
        and (getattr(value, "__module__", None) or package).startswith(
            rule if isinstance(value, type) else package
        )
    ]


class Rules:
    """Wraps the forbidden callables of all exercises once, before any answer is loaded."""

    def __init__(self, settings: Settings) -> None:
        exercises = {name: exercise.forbid for name, exercise in settings.exercises.items()}
        self.exercises = exercises
        self.files: set[str] = set()
        self.hits: dict[str, Hit] = {}
        self._all = {rule for rules in exercises.values() for rule in rules}
        self._active: Collection[str] = ()
        self._originals: dict[object, Any] = {}  # by guard
        # `with torch.device(...)` knows the factories by identity, and caches them on first use.
        torch.utils._device._device_constructors()
        self._install()

    def enforce(self, exercise: str | None) -> None:
        """Starts afresh, on one exercise's rules or on all."""
        self._active = self._all if exercise is None else self.exercises[exercise]
        self.hits = {}

    def hit(self) -> Hit | None:
        """Return the first rule that was broken since `enforce`."""
        return next(iter(self.hits.values()), None)

    def unguarded(self, value: Any) -> Any:
        """A function that the test passes in is free to use."""
        return self._originals.get(value, value) if type(value) is FunctionType else value

    def own(self, answer: Any, place: Place) -> Any:
        """Makes an answer that is only another name for a built-in call it from its own line."""
        if not callable(answer) or isinstance(answer, type):
            return answer
        code = getattr(answer, "__code__", None)
        if code and code.co_filename in self.files:
            return answer
        source = "\n" * (place[1] - 1) + "lambda *args, **kwargs: answer(*args, **kwargs)"
        return eval(compile(source, place[0], "eval"), {"answer": answer})

    def _install(self) -> None:
        found: dict[int, tuple[Any, list[str]]] = {}
        methods: dict[str, list[str]] = defaultdict(list)
        for rule in sorted(self._all):
            for target in targets(rule):
                found.setdefault(id(target), (target, []))[1].append(rule)
            name = rule.rpartition(".")[2]
            if rule.startswith("torch.") and callable(getattr(torch.Tensor, name, None)):
                methods[name].append(rule)
        guards = {}
        for key, (target, rules) in found.items():
            if not isinstance(target, type):
                guards[key] = self._guard(target, rules)
            elif isinstance(target.__init__, FunctionType):  # type: ignore[misc]
                target.__init__ = self._guard(target.__init__, rules)  # type: ignore[misc]
        packages = {rule.partition(".")[0] for rule in self._all}
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in packages:
                names = vars(module)
                names |= {key: guards[id(v)] for key, v in names.items() if id(v) in guards}
        for name, rules in methods.items():
            setattr(torch.Tensor, name, self._guard(getattr(torch.Tensor, name), rules))
        self._guard_operators()

    def _guard(self, original: Any, rules: list[str]) -> Callable[..., Any]:
        @functools.wraps(original)
        def guard(*args: Any, **kwargs: Any) -> Any:
            for rule in rules:
                if rule in self._active:
                    self._note(rule, sys._getframe(1), args[0] if args else None, original)
            return original(*args, **kwargs)

        if isinstance(original, np.ufunc):
            vars(guard).update((n, getattr(original, n)) for n in dir(original) if n[0] != "_")
        self._originals[guard] = original
        return guard

    def _guard_operators(self) -> None:
        """`torch.ops.aten.gather` and `torch._VF.gather` are aliases too."""
        for rule in self._all:
            owner, _, name = rule.rpartition(".")
            if owner == "torch" and hasattr(torch._VF, name):
                setattr(torch._VF, name, self._guard(getattr(torch._VF, name), [rule]))

        def guarded(call: Callable[..., Any]) -> Callable[..., Any]:
            def guard(operator: Any, /, *args: Any, **kwargs: Any) -> Any:
                if (rule := f"torch.{operator.__name__.partition('.')[0]}") in self._active:
                    self._note(rule, sys._getframe(1), None, None)
                return call(operator, *args, **kwargs)

            return guard

        for kind in (torch._ops.OpOverloadPacket, torch._ops.OpOverload):
            kind.__call__ = guarded(kind.__call__)  # type: ignore[method-assign]

    def _note(self, rule: str, frame: FrameType, first: object, original: object) -> None:
        while frame.f_back and frame.f_code.co_filename.replace("\\", "/").endswith(_GO_BETWEENS):
            frame = frame.f_back
        if frame.f_code.co_filename in self.files:
            self.hits.setdefault(rule, Hit(rule, (frame.f_code.co_filename, frame.f_lineno)))
        elif getattr(original, "__name__", "") == "__init__" and self._is_answer(type(first)):
            self.hits.setdefault(rule, Hit(rule, None))

    def _is_answer(self, kind: type) -> bool:
        """A forbidden class, or a subclass of one, handed in as the answer itself."""
        modules = (m for name, m in list(sys.modules.items()) if name.startswith("student:"))
        return any(vars(m).get(name) is kind for m in modules for name in self.exercises)
