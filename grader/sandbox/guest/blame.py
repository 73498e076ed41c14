"""Decides which exercise, if any, a use of something forbidden belongs to."""

import gc
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, partial, update_wrapper
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from grader.program.project import Project, root_of
from grader.program.statements import Statement, global_names, nested
from grader.sandbox.guest.rules import Rules
from grader.sandbox.protocol import Hit, Place

_MAX_REACHED = 20_000
_HOLDERS = (dict, list, tuple, set, partial, staticmethod, classmethod, MethodType)


class Blame:
    """`exercises` gives the path of each exercise's module."""

    def __init__(self, project: Project, exercises: dict[str, str], rules: Rules) -> None:
        self._project, self._exercises, self._rules = project, exercises, rules
        self._answers: dict[str, object] = {}
        self._hits: dict[str, Hit] = {}
        self._needs = cache(self._find_needs)
        self._statements = cache(self._statements_of)

    def adopt(self, exercise: str, module: ModuleType, place: Place | None) -> None:
        """Take note of an answer. One that is a library's function is held to the rules too."""
        if exercise not in self._rules.exercises:
            return
        *owners, name = exercise.split(".")
        owner: Any = module
        for part in owners:
            owner = getattr(owner, "__dict__", {}).get(part)
        names = getattr(owner, "__dict__", {})
        self._answers[exercise] = answer = names.get(name)
        library = not self._is_students(answer) and not isinstance(answer, type)
        if place and callable(answer) and library and not hasattr(answer, "forward"):
            setattr(owner, name, self._called_from(place, answer, bound=bool(owners)))
        # A class, or a method that is only inherited.
        kind = owner if owners and name not in names else answer
        if isinstance(kind, type) and (rule := self._rules.inherited(exercise, kind)):
            self._hits[exercise] = Hit(rule, place)

    def _called_from(self, place: Place, answer: Any, bound: bool) -> Any:
        source = "\n" * (place[1] - 1) + "lambda *args, **kwargs: answer(*args, **kwargs)"
        self._rules.watch(code := compile(source, place[0], "eval"))
        wrapper = update_wrapper(eval(code, {"answer": answer}), answer)
        return staticmethod(wrapper) if bound and not isinstance(answer, FunctionType) else wrapper

    def hits(self) -> dict[str, Hit]:
        """Return, for each exercise, a rule that the top-level code which it builds on broke."""
        for (exercise, place), hit in self._rules.top_level_hits.items():
            if exercise in self._exercises and exercise not in self._hits:
                statement = self._statement_at(place)
                # A statement that calls the answer is a self-test.
                if statement in self._needs(exercise) and not _tries_out(statement, exercise):
                    self._hits[exercise] = hit
        return self._hits

    def belongs(self, exercise: str, stack: list[CodeType]) -> bool:
        """Return whether the student's code on the stack, outermost first, runs for the exercise.

        A test may also call other exercises, or the stub's own functions, to set a case up.
        """
        if any(_within(code, exercise) for code in stack):
            return True
        entry = stack[0]
        if entry is getattr(self._answers.get(exercise), "__code__", None):
            return True
        if any(_within(entry, other) for other in (*self._exercises, root_of(exercise))):
            return False
        statement = self._statement_at((entry.co_filename, entry.co_firstlineno))
        return statement is None or statement in self._needs(exercise)

    def _find_needs(self, exercise: str) -> set[Statement]:
        """Return what the answer's text leads to, and what the objects that it holds do."""
        needs = self._project.needs(self._exercises[exercise], [root_of(exercise)], exact=True)
        paths = {name: path for path, name in self._project.files.items()}
        for code in self._reached(self._answers.get(exercise)):
            if path := paths.get(code.co_filename) or paths.get(
                code.co_filename.rpartition("#")[0]
            ):
                needs |= self._project.needs(path, _reads(code), exact=True)
        return needs

    def _reached(self, answer: object) -> Iterator[CodeType]:
        """Yield the student's functions that an answer can get at, through a registry too."""
        found, seen = [answer], {id(answer)}
        for value in found:
            held: list[object] = []
            if isinstance(value, FunctionType):
                held = gc.get_referents(*value.__closure__ or ())
                if self._is_students(value):
                    yield value.__code__
                    held += map(value.__globals__.get, _reads(value.__code__))
            elif isinstance(value, _HOLDERS):
                held = gc.get_referents(value)
            elif any(
                map(self._is_students, vars(value).values() if isinstance(value, type) else ())
            ):
                held = list(vars(value).values())
            elif any(map(self._is_students, vars(type(value)).values())):
                held = gc.get_referents(value)
            fresh = {id(item): item for item in held if id(item) not in seen}
            if len(seen) < _MAX_REACHED:
                seen |= fresh.keys()
                found += fresh.values()

    def _is_students(self, value: object) -> bool:
        return isinstance(value, FunctionType) and value.__code__.co_filename in self._rules.files

    def _statement_at(self, place: Place) -> Statement | None:
        statements = self._statements(place[0])
        at = bisect_right(statements, place[1], key=lambda statement: statement.first_line)
        return statements[at - 1] if at else None

    def _statements_of(self, file: str) -> list[Statement]:
        return [
            statement
            for path, name in self._project.files.items()
            if name in (file, file.rpartition("#")[0]) and (program := self._project.program(path))
            for statement in program.statements
            if statement.place[0] == file
        ]


def _within(code: CodeType, name: str) -> bool:
    return f"{code.co_qualname}.".startswith(f"{name}.")


def _reads(code: CodeType) -> set[str]:
    return {name for part in nested(code) for name in global_names(part)}


def _tries_out(statement: Statement | None, exercise: str) -> bool:
    name = root_of(exercise)
    return statement is not None and name in statement.mentions - statement.binds
