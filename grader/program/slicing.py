"""Chooses the top-level statements that an answer needs. The rest is scratch work."""

import ast
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache, cached_property

from grader.program.statements import Definition, Statement, root_name, statements
from grader.submission import Source

_BY_NAME = {"globals", "eval", "exec"}  # these reach what no reading of the code can see


class Program:
    def __init__(self, source: Source, exercises: Collection[str]) -> None:
        self.statements = statements(source)
        self._exercises = exercises
        self._binders: dict[str, list[Statement]] = defaultdict(list)
        self._functions: dict[str, list[Statement]] = defaultdict(list)
        self._not_modules: set[str] = set()
        for statement in self.statements:
            for name in statement.binds:
                self._binders[name].append(statement)
            for name in statement.defines:
                self._functions[name].append(statement)
            if not (statement.imports or isinstance(statement.node, ast.Try)):
                self._not_modules |= statement.binds
        self._effects: dict[str, set[str] | None] = {}
        # Asked once for each name, or a file that repeats itself would take quadratic time.
        self._changes_arguments = cache(
            lambda name: any(function.inner.changes_arguments for function in self._functions[name])
        )
        self._history: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for name in statement.binds | self._changes(statement):
                self._history[name].append(statement)
        self.definitions: dict[str, Statement] = {}  # that outrank what binds the name later
        for name, binders in self._binders.items():
            self._settle(name, binders)

    def answer(self, name: str) -> Statement | None:
        """The statement that gives an exercise its answer, unless it is not attempted."""
        found = self.definitions.get(name) or next(reversed(self._binders.get(name, ())), None)
        return None if found is None or found.stub else found

    def needed(self, names: Iterable[str]) -> set[Statement]:
        """Follows names back to statements, and statements on to the names that they read."""
        end = len(self.statements)
        # A function that top-level code may call can see any value that a name ever had.
        pending = [(name, end, False) for name in names]
        chosen: set[Statement] = set()
        seen: set[tuple[str, Statement, bool]] = set()
        while pending:
            name, before, early = pending.pop()
            for statement in self._suppliers(name, before, early and before == end):
                if (name, statement, early) in seen:
                    if before < end:
                        break
                    continue
                seen.add((name, statement, early))
                chosen.add(statement)
                now, later = statement.reads
                pending += [(read, statement.index, True) for read in now]
                pending += [(read, end, early) for read in later]
        return chosen

    def _suppliers(self, name: str, before: int, every: bool) -> Iterable[Statement]:
        """Latest first, back to the statement that binds the name outright."""
        history = self._history.get(name)
        if not history:
            yield from self._binders.get("*", ())
            yield from (s for s in self.statements if s.defines) if name in _BY_NAME else ()
            return
        count = bisect_left(history, before, key=lambda statement: statement.index)
        if not count:  # the cells are out of order
            count, every = len(history), True
        for at in reversed(range(count)):
            yield history[at]
            if history[at].inert and name in history[at].binds and not every:
                return

    def settings(self) -> list[Statement]:
        """A default dtype that is set above an answer is part of it."""
        last = max((s.index for n in self._exercises if (s := self.answer(n))), default=0)
        return [s for s in self.statements[:last] if _setting(s) == "set_default_dtype"]

    def suspects(self, chosen: set[Statement]) -> set[Statement]:
        """Statements that may change what the chosen ones use, in a way that does not show."""
        data = {
            name
            for statement in chosen
            if not (statement.imports or statement.defines or _constant(statement))
            for name in statement.binds
        }
        return {s for s in self.statements if _setting(s) or not data.isdisjoint(s.mentions)}

    def _settle(self, name: str, binders: list[Statement]) -> None:
        """Drops from a name's history what must not override its definition."""
        history = self._history[name]
        if not all(s.guarded for s in binders):
            binders = self._binders[name] = [s for s in binders if not s.guarded]
            history[:] = [s for s in history if not s.guarded]
        definition = rebound = None
        for statement in binders:
            if self._redefines(statement, name, definition is not None and rebound is None):
                definition, rebound = statement, None
            elif definition and not rebound:
                rebound = statement
        if definition is None or (rebound and not self._outranks(definition, rebound, name)):
            return
        self.definitions[name] = definition
        history[:] = [s for s in history if not rebound or s.index < rebound.index]

    def _redefines(self, statement: Statement, name: str, defined: bool) -> bool:
        match statement.node:
            case ast.Assign(value=ast.Lambda()):
                return True
            case ast.Assign(value=ast.Name(other)):
                earlier = [s for s in self._binders.get(other, ()) if s.index < statement.index]
                return bool(earlier) and other in earlier[-1].defines
            case ast.Assign(value=ast.Call(args=[ast.Name(wrapped), *_])):  # f = decorate(f)
                return defined and wrapped == name
        return name in statement.defines

    def _outranks(self, definition: Statement, rebound: Statement, name: str) -> bool:
        if name in self._exercises:
            # Over a stub, only `gather = gather(...)` is plainly no answer.
            return not definition.stub or name in rebound.mentions
        # A helper's name that a training loop reuses, as in `loss = loss(...)`.
        reused = name in rebound.mentions or not isinstance(rebound.node, ast.Assign)
        return reused and not rebound.imports and name in self._called_in_functions

    @cached_property
    def _called_in_functions(self) -> set[str]:
        return {
            node.func.id
            for statement in self.statements
            if isinstance(statement.node, Definition)
            for node in ast.walk(statement.node)
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
        }

    def _changes(self, statement: Statement) -> set[str]:
        """What it changes itself, and through the file's own functions."""
        changed = statement.changes
        if changed and not _patches(statement):  # plt.plot() does not change plt
            changed = changed & self._not_modules
        effects = [self._effects_of(name) for name in statement.mentions]
        if None in effects:
            return changed  # trying out an answer is not setting it up
        changed = changed.union(*filter(None, effects))
        for call in statement.calls:
            if any(map(self._changes_arguments, root_name(call.func))):
                arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
                changed = changed.union(*map(root_name, arguments))
        return changed

    def _effects_of(self, name: str) -> set[str] | None:
        """The globals that calling it may change, or None if it leads to an answer."""
        if name not in self._effects:
            self._effects[name] = self._follow_calls(name)
        return self._effects[name]

    def _follow_calls(self, name: str) -> set[str] | None:
        reached, seen = [name], {name}
        changed: set[str] = set()
        for callee in reached:
            known = self._effects.get(callee, set())
            if known is None or (callee in self._exercises and self._functions[callee]):
                return None
            changed |= known
            for function in self._functions[callee] if callee not in self._effects else ():
                reads, inner = function.reads[1], function.inner
                reached += reads - seen
                seen |= reads
                changed |= inner.declared | (inner.changed & reads & self._not_modules)
        return changed


def _patches(statement: Statement) -> bool:
    return isinstance(statement.node, ast.Assign | ast.AugAssign) and not statement.binds


def _constant(statement: Statement) -> bool:
    return isinstance(getattr(statement.node, "value", None), ast.Constant)


def _setting(statement: Statement) -> str:
    match statement.node:
        case ast.Expr(ast.Call(ast.Attribute(attr=name))) if name.startswith("set_default_"):
            return name
    return ""
