"""Decides which exercise, if any, a use of something forbidden belongs to."""

import ast
import gc
from bisect import bisect_right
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
        self._reached = cache(self._find_reached)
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
        answer = names.get(name)
        library = not self._is_students(answer) and not isinstance(answer, type)
        if self._rules.files and callable(answer) and library and not hasattr(answer, "forward"):
            binds = hasattr(answer, "__get__") and not isinstance(answer, staticmethod)
            answer = self._called_from(place or (min(self._rules.files), 1), answer)
            setattr(owner, name, answer if binds or not owners else staticmethod(answer))
        self._answers[exercise] = answer
        # A class, or a method that is only inherited.
        kind = owner if owners and name not in names else answer
        if isinstance(kind, type) and (rule := self._rules.inherited(exercise, kind)):
            self._hits[exercise] = Hit(rule, place)

    def _called_from(self, place: Place, answer: Any) -> Any:
        """Return a function that calls the answer as if from a line of the student's."""
        source = "\n" * (place[1] - 1) + "lambda *args, **kwargs: answer(*args, **kwargs)"
        self._rules.watch(code := compile(source, place[0], "eval"))
        return update_wrapper(eval(code, {"answer": answer}), answer)

    def hits(self) -> dict[str, Hit]:
        """Return, for each exercise, a rule that the top-level code which it builds on broke."""
        for (exercise, place), (hit, namespace) in self._rules.top_level_hits.items():
            statement = self._statement_at(place)
            if statement and exercise in self._exercises and exercise not in self._hits:
                name = root_of(exercise)
                is_self_test = name in statement.mentions - statement.binds
                feeds = not is_self_test and self._feeds(statement, namespace, exercise)
                if feeds or self._fills_cache(hit, exercise):
                    self._hits[exercise] = hit
        return self._hits

    def _feeds(self, statement: Statement, namespace: dict[str, Any], exercise: str) -> bool:
        """Return whether the answer uses what a statement made, under any name."""
        filled = (namespace.get(name) for name in statement.changes)
        return statement in self._needs(exercise) or any(
            isinstance(value, list | dict) and id(value) in self._reached(exercise)
            for value in filled
        )

    def _fills_cache(self, hit: Hit, exercise: str) -> bool:
        """Return whether the hit is in a function of the answer's that keeps results for later."""
        function = self._statement_at(hit.place) if hit.place else None
        if function is None or not function.defines or function not in self._needs(exercise):
            return False
        kept = function.inner.declared | (function.inner.changed & function.reads[1])
        program = self._project.program(self._path_of(function.place[0]))
        data = (program.answer(name) for name in kept) if program else ()
        decorators = map(ast.unparse, getattr(function.node, "decorator_list", ()))
        return any(s and not s.imports for s in data) or any("cache" in d for d in decorators)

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
        for value in self._reached(exercise).values():
            if self._is_students(value) and (path := self._path_of(value.__code__.co_filename)):
                needs |= self._project.needs(path, _reads(value.__code__), exact=True)
        return needs

    def _find_reached(self, exercise: str) -> dict[int, Any]:
        """Return, by id, the objects that an answer can get at, through a registry too."""
        waiting = [self._answers.get(exercise)]
        found: dict[int, Any] = {}
        while waiting and len(found) < _MAX_REACHED:
            if id(value := waiting.pop()) not in found:
                found[id(value)] = value
                waiting += self._held_by(value)
        return found

    def _held_by(self, value: Any) -> list[Any]:
        if isinstance(value, FunctionType):
            names = _reads(value.__code__) if self._is_students(value) else ()
            return [*gc.get_referents(*value.__closure__ or ()), *map(value.__globals__.get, names)]
        members = vars(value if isinstance(value, type) else type(value)).values()
        if isinstance(value, _HOLDERS) or any(map(self._is_students, members)):
            return [*members] if isinstance(value, type) else gc.get_referents(value)
        return []

    def _is_students(self, value: object) -> bool:
        return isinstance(value, FunctionType) and value.__code__.co_filename in self._rules.files

    def _statement_at(self, place: Place) -> Statement | None:
        statements = self._statements(place[0])
        at = bisect_right(statements, place[1], key=lambda statement: statement.first_line)
        return statements[at - 1] if at else None

    def _statements_of(self, file: str) -> list[Statement]:
        program = self._project.program(self._path_of(file))
        return [s for s in program.statements if s.place[0] == file] if program else []

    def _path_of(self, file: str) -> str:
        """Return the path in the folder of the module or cell that was compiled under a name."""
        names = (file, file.rpartition("#")[0])
        paths = [path for path, name in self._project.files.items() if name in names]
        return paths[-1] if paths else ""


def _within(code: CodeType, name: str) -> bool:
    return f"{code.co_qualname}.".startswith(f"{name}.")


def _reads(code: CodeType) -> set[str]:
    return {name for part in nested(code) for name in global_names(part)}
