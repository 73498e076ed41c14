"""Notices when an answer breaks a rule of its exercise: `forbid`, `allow` or `no_loops`."""

import functools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
)
from typing import Any

import numpy as np
import torch

from grader.course.assignment import Exercise, Settings
from grader.program.statements import nested
from grader.sandbox.guest import guards, synonyms, watching
from grader.sandbox.guest.guards import Key
from grader.sandbox.loading import ALLOW, NO_LOOPS
from grader.sandbox.protocol import Hit, Place

# Code in these only passes a student's call along.
_GO_BETWEENS = (
    *("<string>", "_functorch/vmap.py", "_functorch/apis.py", "utils/_contextlib.py"),
    *("sandbox/guest/rules.py", "sandbox/guest/guards.py", "sandbox/guest/watching.py"),
)
_APPLIERS = (map, filter, functools.reduce, functools.partial)
# These compute nothing, so `allow` need not list them.
_DESCRIPTIONS = {
    *("size", "dim", "ndimension", "numel", "nelement", "stride", "is_floating_point"),
    *("is_tensor", "is_contiguous", "Size", "device", "dtype", "finfo", "iinfo", "no_grad"),
}
_MAX_PASSED = 1000


def targets(rule: str) -> list[Any]:
    """Return the callables that a name in `forbid` or `allow` names. A wrong name has none."""
    return guards.callables(rule.removeprefix("!"))


class Rules:
    """Guards what any exercise forbids, once, before any answer is loaded."""

    def __init__(self, settings: Settings) -> None:
        self.exercises = {
            name: exercise
            for name, exercise in settings.exercises.items()
            if exercise.forbid or exercise.allow is not None or exercise.no_loops
        }
        self.files: set[str] = set()  # the names that the student's code is compiled under
        self.belongs: Callable[[str, list[CodeType]], bool] = lambda exercise, stack: True
        # By exercise and top-level line, each with the namespace that it ran in.
        self.top_level_hits: dict[tuple[str, Place], tuple[Hit, dict[str, Any]]] = {}
        self._hit: Hit | None = None
        self._current: str | None = None
        self._passed: set[tuple[str | None, type]] = set()  # classes, by exercise
        self._keys: dict[str | None, frozenset[Key]] = defaultdict(frozenset)
        names: dict[str, list[Key]] = defaultdict(list)
        for name, exercise in self.exercises.items():
            for rule, found in _forbidden(exercise):
                names[found].append(key := Key(name, rule))
                self._keys[name] |= {key}
        self._keys[None] = frozenset().union(*self._keys.values())
        self._products = names.get("numpy.ndarray.__matmul__", [])
        self._allowed = {
            name: _identities(exercise.allow)
            for name, exercise in self.exercises.items()
            if exercise.allow is not None
        }
        self._guards = guards.Guards(names, self._on_guard)
        self._interests = {name: self._interest(name) for name in (None, *settings.exercises)}
        self._watcher = watching.Watcher(self._on_call, self._on_loop, self._on_product)

    def watch(self, code: CodeType) -> None:
        """Hold the student's code to the rules that need a look at it. Call it before it runs."""
        if self.exercises:
            self.notice(code)
            self._watcher.add(code)

    def notice(self, code: CodeType) -> None:
        """Take note of code in the folder: where it gives `@` a meaning, that is no built-in."""
        if self._products and any("__matmul__" in part.co_qualname for part in nested(code)):
            self._products = []

    def enforce(self, exercise: str | None) -> None:
        """Start afresh on one exercise's rules, or on all of them for top-level code."""
        self._current, self._hit = exercise, None
        self._guards.active = self._keys[exercise]
        self._watcher.focus(self._interests[exercise])

    def hit(self) -> Hit | None:
        """Return the first rule that was broken since `enforce`."""
        return self._hit

    def unguarded(self, value: Any) -> Any:
        """Return an argument that is free to use, also when the answer keeps it for later."""
        if isinstance(value, type):
            self._passed.add((self._current, value))
        return self._original(value)

    def _original(self, value: Any) -> Any:
        return self._guards.originals.get(value, value) if type(value) is FunctionType else value

    def inherited(self, exercise: str, kind: type) -> str | None:
        """Return the exercise's rule that forbids the class or one of its bases."""
        keys = (key for base in kind.__mro__ for key in self._guards.classes.get(base, ()))
        return next((key.rule for key in keys if key in self._keys[exercise]), None)

    def _interest(self, exercise: str | None) -> watching.Interest:
        keys = self._keys[exercise]
        sealed = (name for name, rules in self._guards.sealed.items() if keys & set(rules))
        return watching.Interest(
            all_calls=exercise in self._allowed if exercise else bool(self._allowed),
            names=frozenset(name.rpartition(".")[2] for name in sealed),
            loops=exercise in self.exercises and self.exercises[exercise].no_loops,
            products=any(key in keys and not _batched_only(key) for key in self._products),
        )

    def _on_guard(self, keys: list[Key], called: object, args: tuple[Any, ...]) -> None:
        if self._hit is None and (frame := self._caller()):
            batched = any(isinstance(a, torch.Tensor | np.ndarray) and a.ndim > 2 for a in args)
            self._note([k for k in keys if batched or not _batched_only(k)], frame, called)

    def _on_call(self, called: Any, first: Any) -> None:
        if self._hit:
            return
        if any(called is applier for applier in _APPLIERS) and callable(first):
            called = first
        while type(called) is functools.partial:
            called = called.func
        called = self._original(called.__func__ if type(called) is MethodType else called)
        if (name := _library_name(called)) and (frame := self._caller()):
            keys = [key for key in self._guards.sealed.get(name, ()) if not _batched_only(key)]
            if name.rpartition(".")[2] not in _DESCRIPTIONS and not name.endswith("__"):
                identity = _identity(called)
                keys += [Key(e, ALLOW) for e, ok in self._allowed.items() if identity not in ok]
            self._note(keys, frame, called)

    def _on_loop(self) -> None:
        if self._hit is None and self._current and (frame := self._caller()):
            self._note([Key(self._current, NO_LOOPS)], frame, None)

    def _on_product(self) -> None:
        if self._hit is None and (frame := self._caller()):
            self._note([key for key in self._products if not _batched_only(key)], frame, None)

    def _caller(self) -> FrameType | None:
        """Return the frame that the call or event came from, if it is the student's."""
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code.co_filename.replace("\\", "/").endswith(_GO_BETWEENS):
            frame = frame.f_back
        return frame if frame and frame.f_code.co_filename in self.files else None

    def _note(self, keys: Iterable[Key], frame: FrameType, called: object) -> None:
        place = (frame.f_code.co_filename, frame.f_lineno)
        name = "@" if called is None else str(getattr(called, "__name__", ""))[:100]
        for exercise, rule in keys:
            hit = Hit(rule, place, "@" if name.endswith("matmul__") else name.partition(".")[0])
            if self._current is None:
                tops = (f for f in self._stack(frame) if f.f_code.co_name == "<module>")
                if top := next(tops, None):
                    statement = (top.f_code.co_filename, top.f_lineno)
                    self.top_level_hits.setdefault((exercise, statement), (hit, top.f_globals))
            elif exercise == self._current and self._is_answers(exercise, frame, called):
                self._hit = self._hit or hit

    def _is_answers(self, exercise: str, frame: FrameType, called: object) -> bool:
        stack = list(self._stack(frame))[::-1]
        if called is not None and self._was_passed(stack[0], called):
            return False
        # A layer that `__init__` builds is there for the class's other methods to use.
        owner = exercise.rpartition(".")[0] if isinstance(called, type) else ""
        built = any(f.f_code.co_qualname == f"{owner}.__init__" for f in stack)
        return built or self.belongs(exercise, [f.f_code for f in stack])

    def _was_passed(self, entry: FrameType, called: object) -> bool:
        """Return whether the test passed it in, within a list or a dict too."""
        if isinstance(called, type) and (self._current, called) in self._passed:
            return True
        code, variables = entry.f_code, entry.f_locals
        count = code.co_argcount + code.co_kwonlyargcount + (code.co_flags & 0xC).bit_count()
        values = [variables.get(name) for name in code.co_varnames[:count]]
        for value in values:
            if self._original(value) is self._original(called):
                return True
            if isinstance(value, list | tuple | dict) and len(values) < _MAX_PASSED:
                values += value.values() if isinstance(value, dict) else value
            elif isinstance(value, functools.partial):
                values.append(value.func)
        return False

    def _stack(self, frame: FrameType | None) -> Iterator[FrameType]:
        """Yield the student's frames, innermost first."""
        while frame:
            if frame.f_code.co_filename in self.files:
                yield frame
            frame = frame.f_back


def _forbidden(exercise: Exercise) -> Iterator[tuple[str, str]]:
    """Yield each rule with each name that it stands for. "!name" takes a synonym back."""
    exempt = {n for rule in exercise.forbid if rule[0] == "!" for n in synonyms.forms(rule[1:])}
    for rule in exercise.forbid:
        if rule[0] != "!":
            found = filter(guards.exists, sorted(synonyms.synonyms(rule) - exempt - {rule}))
            yield from ((rule, name) for name in (rule, *found))


def _batched_only(key: Key) -> bool:
    return key.rule == synonyms.BATCHED_ONLY


def _library_name(called: Any) -> str | None:
    """Return the qualified name of a function, method or class of torch or NumPy."""
    module, name = _identity(called)
    # An object without a name, such as a layer: building it was the call that counts.
    if not name or module.partition(".")[0] not in ("torch", "numpy"):
        return None
    return str(getattr(called, "__qualname__", name))


def _identity(called: Any) -> tuple[str, str]:
    """Return a callable's module and name. A built-in method has the same, bound or not."""
    name = str(getattr(called, "__name__", ""))
    if type(called) is MethodDescriptorType:
        owner = called.__objclass__
    elif type(called) is BuiltinFunctionType and not called.__module__:
        owner = type(called.__self__)
    else:
        return str(getattr(called, "__module__", "")), name
    return "torch.Tensor" if issubclass(owner, torch._C.TensorBase) else owner.__module__, name


def _identities(names: Iterable[str]) -> set[tuple[str, str]]:
    forms = (form for name in names for form in synonyms.forms(name))
    return {_identity(target) for form in forms for target in guards.callables(form)}
