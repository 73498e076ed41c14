"""Calls into a sandbox that can be made again: those of the suite, or guessed ones."""

import ast
import importlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, product, zip_longest
from pathlib import PurePosixPath
from types import FunctionType
from typing import Any, NamedTuple

import torch

from grader.authoring.strength.mutants import Mutant
from grader.feedback.show import show_call
from grader.judge.calls import Exchange, Interrupted, StudentError
from grader.judge.messages import Test
from grader.judge.pickling import describe_call, pack_call, unpack_call
from grader.judge.suite import Suite
from grader.program.edits import definitions
from grader.sandbox.codec.values import Opaque, type_name, unpack
from grader.sandbox.guest import objects
from grader.sandbox.guest.inputs import Watched
from grader.sandbox.guest.observing import Batch, map_leaves
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.protocol import Returned

_MAX_RECORDED = 16
_MAX_STEPS = 30
_MAX_GUESSED_ARGUMENTS = 4


class Step(NamedTuple):
    target: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    makes: tuple[int, ...] = ()  # the keys of the handles that it returned when it was recorded


@dataclass(frozen=True)
class Stop:
    """Stands for the result of a call that gave none."""

    words: str
    on_purpose: bool = field(default=False, compare=False)  # a `raise` of the answer's own

    def __repr__(self) -> str:
        return self.words


@dataclass(frozen=True)
class Script:
    """One call, or all those of a case in which objects stay in the sandbox."""

    exercise: str
    steps: tuple[Step, ...]
    keys: dict[int, int] = field(default_factory=dict)  # from the recorded to the present ones
    special: str = ""
    shown_as: str = ""  # the name of a function that is called through a probe

    def run(self, suite: Suite, sandbox: Sandbox) -> list[Any]:
        """Return the result of each step, up to the first that gives none."""
        calls, results = suite.open_calls(sandbox, self.exercise), []
        self.keys.clear()
        try:
            for step in self.steps:
                results.append(calls.call(step.target, *step.args, **step.kwargs))
                self.keys.update(zip(step.makes, _keys_in(calls.history[-1])))
        except StudentError as error:
            reply = calls.history[-1].reply
            where = sandbox.locate(reply.place) if reply else None
            on_purpose = bool(where and where.text.startswith("raise "))
            results.append(Stop(f"raises {error.raised.name}", on_purpose))
        except Interrupted as interruption:
            results.append(Stop(interruption.failure.cause))
        plain = [map_leaves(_plain, result) for result in results]
        is_probe = not self.shown_as and isinstance(self.steps[0].target, FunctionType)
        return [*map(_without_names, plain)] if is_probe else plain

    def source(self, count: int) -> str:
        """Return the first `count` steps as code."""
        if self.shown_as:
            return show_call(self.shown_as, self.steps[0].args, {})
        lines = [describe_call(pack_call(*step[:3])) for step in self.steps[:count]]
        # A method is looked up in one step, and called in the next.
        pairs = zip_longest(lines, lines[1:], fillvalue="")
        return "\n".join(line for line, later in pairs if not later.startswith(f"{line}("))


def _plain(value: object) -> object:
    return f"<{type_name(value)}>" if isinstance(value, Opaque) else value


def _without_names(result: object) -> object:
    """Drop the names that a probe returns, such as of the functions that ran: they tell how."""
    if isinstance(result, set | list) and all(isinstance(item, str) for item in result):
        return []
    return [*map(_without_names, result)] if isinstance(result, list | tuple) else result


def _keys_in(exchange: Exchange) -> tuple[int, ...]:
    keys: list[int] = []
    if exchange.reply and isinstance(outcome := exchange.reply.outcome, Returned):
        unpack(outcome.value, 2**40, lambda key, kind: keys.append(key))
    return tuple(keys)


class _Reference:
    """A recorded handle. It is sent as the object that the present run has made in its place."""

    def __init__(self, keys: dict[int, int], key: int | str, label: str) -> None:
        self._keys, self._key, self._label = keys, key, label

    def __reduce__(self) -> tuple[Any, ...]:
        key = self._keys.get(self._key, -1) if isinstance(self._key, int) else self._key
        return objects.lookup, (key, self._label)


def _step(exchange: Exchange, keys: dict[int, int]) -> Step:
    target, args, kwargs = unpack_call(exchange.payload, partial(_Reference, keys))
    if isinstance(target, Batch):
        target = Watched(target.first)
    if isinstance(target, Watched) and target.observation.is_plain_call:
        target = target.shown_as
    return Step(target, args, kwargs, _keys_in(exchange))


def recorded(suite: Suite, sandbox: Sandbox, exercises: Collection[str]) -> list[Script]:
    """Return a few of the calls that the exercises' tests make: the smallest of each test first."""
    by_test: dict[Test, dict[tuple[bytes, ...], list[Exchange]]] = {}
    for case in suite.cases:
        if case.test.exercise in exercises and case.device != "cuda":
            suite.passes(case, sandbox)
            history = suite.calls.history[:_MAX_STEPS]
            for part in [history] if any(map(_keys_in, history)) else ([e] for e in history):
                payloads = tuple(exchange.payload for exchange in part)
                by_test.setdefault(case.test, {})[payloads] = part
    columns = []
    for test, parts in by_test.items():
        order = sorted(parts, key=lambda payloads: sum(map(len, payloads)))
        # The smallest is easiest to read, and the largest has most to vary.
        mixed = dict.fromkeys(chain.from_iterable(zip(order, reversed(order))))
        columns.append([(test, parts[payloads]) for payloads in mixed])
    found = []
    for test, part in [*filter(None, chain.from_iterable(zip_longest(*columns)))][:_MAX_RECORDED]:
        keys: dict[int, int] = {}
        found.append(Script(test.exercise, tuple(_step(e, keys) for e in part), keys))
    return found


def guessed(mutant: Mutant) -> Iterator[Script]:
    """Yield calls of the edited function on tensors, numbers and lists, to see which it takes."""
    name = mutant.name
    node = next(found.node for found in definitions(mutant.text) if found.name == name)
    if "." in name or not isinstance(node, ast.FunctionDef):
        return
    count = len(node.args.posonlyargs + node.args.args) - len(node.args.defaults)
    path = PurePosixPath(mutant.file.removeprefix("src/")).with_suffix("")
    module = ".".join(path.parts).removesuffix(".__init__")

    def probe(answer: object, *args: object) -> object:
        return getattr(importlib.import_module(module), name)(*args)

    choices = [*product(*map(_samples, range(count)))] if count <= _MAX_GUESSED_ARGUMENTS else []
    for args in sorted(choices, key=lambda args: len({*map(type, args)})):
        step = Step(probe, args, {})
        yield Script(mutant.exercises[0], (step,), special="a guessed input", shown_as=name)


def _samples(position: int) -> list[object]:
    row = [0.5 + position, -2.0, 1.25]
    matrix = torch.tensor([row, [3.0, 0.75, -1.5 - position]])
    return [0.5 + position, row, torch.tensor(row), matrix, 1 + position]
