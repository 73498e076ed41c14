"""Chooses the top-level statements that an answer needs. The rest is scratch work."""

import ast
import builtins
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property

from grader.program.placeholders import is_placeholder
from grader.program.statements import Definition, Function, Statement, root_name, statements
from grader.submission import Source

_BY_NAME = {"globals", "eval", "exec"}  # these reach what no reading of the code can see
_BUILTINS = frozenset(vars(builtins))


class Program:
    """The statements of one module or notebook, and the names that tie them together.

    `exports` gives the names that a star import or `%run` of a module brings, where known.
    With `as_written`, a definition does not outrank what binds its name later.
    """

    def __init__(
        self,
        source: Source,
        exercises: Collection[str],
        exports: Callable[[str], set[str]] = lambda module: set(),
        as_written: bool = False,
    ) -> None:
        self.source, self.statements = source, statements(source)
        self._exercises, self._as_written = exercises, as_written
        self._binders: dict[str, list[Statement]] = defaultdict(list)
        self._functions: dict[str, list[Statement]] = defaultdict(list)
        self._not_modules: set[str] = set()
        for statement in self.statements:
            if statement.star:
                statement.binds |= exports(statement.star)
            for name in statement.binds:
                self._binders[name].append(statement)
            for name in statement.defines:
                self._functions[name].append(statement)
            if not (statement.imports or statement.star or isinstance(statement.node, ast.Try)):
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
        self._outranked: dict[str, list[Statement]] = {}
        self.names = set(self._binders)
        for name, binders in self._binders.items():
            self._settle(name, binders)

    def answer(self, name: str) -> Statement | None:
        """Return the statement that gives a name its final value."""
        return self.definitions.get(name) or next(reversed(self._binders.get(name, ())), None)

    def history(self, name: str) -> list[Statement]:
        """Return the statements that bind a name or change its object, outranked or not."""
        return self._history.get(name, []) + self._outranked.get(name, [])

    def is_outranked(self, name: str) -> bool:
        """Return whether a definition or a built-in wins over what binds the name later."""
        return bool(self._outranked.get(name))

    def needed(self, names: Iterable[str], exact: bool = False) -> set[Statement]:
        """Follow names back to statements, and statements on to the names that they read.

        With `exact`, leave out the earlier values that would count only if a later statement
        failed, or if top-level code called a function.
        """
        end = len(self.statements)
        # A function that top-level code may call can see any value that a name ever had.
        pending = [(name, end, False) for name in names]
        chosen: set[Statement] = set()
        seen: set[tuple[str, Statement, bool]] = set()
        while pending:
            name, before, early = pending.pop()
            for statement in self._suppliers(name, before, early and before == end, exact):
                if (name, statement, early) in seen:
                    if before < end:
                        break
                    continue
                seen.add((name, statement, early))
                chosen.add(statement)
                now, later = statement.reads
                pending += [(read, statement.index, not exact) for read in now]
                pending += [(read, end, early) for read in later]
        return chosen

    def _suppliers(self, name: str, before: int, every: bool, exact: bool) -> Iterable[Statement]:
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
            yield (statement := history[at])
            final = statement.outright if exact else statement.inert
            if final and name in statement.binds and not every:
                return

    def settings(self) -> list[Statement]:
        """Return the changes to `sys.path`, and a default dtype that is set above an answer."""
        answers = filter(None, map(self.answer, self._exercises))
        last = max((answer.index for answer in answers if not answer.stub), default=0)
        return [
            s
            for s in self.statements
            if (s.index < last and _setting(s) == "set_default_dtype") or _extends_path(s)
        ]

    def suspects(self, chosen: set[Statement]) -> set[Statement]:
        """Return the statements that may change what the chosen ones use, without showing it."""
        data = {
            name
            for statement in chosen
            if not (statement.imports or statement.defines or _constant(statement))
            for name in statement.binds
        }
        defined = {name for statement in chosen for name in statement.defines}
        return {
            s
            for s in self.statements
            if _setting(s)
            or (s.calls and not s.defines and not data.isdisjoint(s.mentions))
            or (not defined.isdisjoint(s.binds) and self._may_outdate(s))
        }

    def _may_outdate(self, statement: Statement) -> bool:
        """Return whether it may replace a draft: it comes after a definition, and is no data."""
        drafts = filter(None, map(self.definitions.get, statement.binds))
        return any(d.index < statement.index for d in drafts) and not self.is_data(statement)

    def is_data(self, statement: Statement) -> bool:
        """Return whether its form tells that what it binds is no function."""
        match statement.node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=value):
                if isinstance(value, ast.Call):  # as in `loss = loss(x)` or `sum = x.sum()`
                    if isinstance(value.func, ast.Attribute):
                        return root_name(value.func) <= self._not_modules
                    return root_name(value.func) == {name}
                named = ast.Lambda | ast.Name | ast.Attribute | ast.Subscript
                return not isinstance(value, named | ast.IfExp | ast.BoolOp)
        return not (statement.defines or statement.imports or statement.star)

    def _settle(self, name: str, binders: list[Statement]) -> None:
        """Drop from a name's history what must not override its definition."""
        history = self._history[name]
        builtin = name in _BUILTINS and name not in self._exercises
        if builtin or not all(s.guarded for s in binders):
            binders = self._binders[name] = [s for s in binders if not s.guarded]
            history[:] = [s for s in history if not s.guarded]
        if self._as_written:
            return
        if builtin and all(map(self.is_data, binders)) and name in self.called:
            self._outranked[name], history[:] = history.copy(), []
        definition = rebound = None
        for statement in binders:
            if self._redefines(statement, name, definition is not None and rebound is None):
                definition, rebound = statement, None
            elif definition and not rebound:
                rebound = statement
        if definition is None or (rebound and not self._outranks(definition, rebound, name)):
            return
        self.definitions[name] = definition
        if rebound:
            self._outranked[name] = [s for s in history if s.index >= rebound.index]
            history[:] = [s for s in history if s.index < rebound.index]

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
        return (name in rebound.mentions or self.is_data(rebound)) and name in self.called

    @cached_property
    def called(self) -> set[str]:
        """The names that the file's functions call."""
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
        if isinstance(statement.node, Definition):
            changed = changed | self._registries(statement.node)
        effects = [self._effects_of(name) for name in statement.mentions]
        if None in effects:
            return changed  # trying out an answer is not setting it up
        changed = changed.union(*filter(None, effects))
        for call in statement.calls:
            if any(map(self._changes_arguments, root_name(call.func))):
                arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
                changed = changed.union(*map(root_name, arguments))
        return changed

    def _registries(self, node: Definition) -> set[str]:
        """Return what a definition adds itself to: `@table.register`, or `@add_to_class(Net)`."""
        found: set[str] = set()
        for decorator in node.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator)
            owners = [call.func] if isinstance(call.func, ast.Attribute) else []
            found = found.union(*map(root_name, [*owners, *call.args]))
        for base in node.bases if isinstance(node, ast.ClassDef) else ():
            found |= {name for name in root_name(base) if self._has(name, "__init_subclass__")}
        # A method that the class has already is a definition, which outranks what comes later.
        return {name for name in found & self._not_modules if not self._has(name, node.name)}

    def _has(self, name: str, method: str) -> bool:
        return any(
            isinstance(member, Function) and member.name == method and not is_placeholder(member)
            for statement in self._functions[name][-1:]
            if isinstance(statement.node, ast.ClassDef)
            for member in statement.node.body
        )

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


def _extends_path(statement: Statement) -> bool:
    return "sys" in statement.changes and any(
        isinstance(node, ast.Attribute) and node.attr == "path" and root_name(node) == {"sys"}
        for node in ast.walk(statement.node)  # type: ignore[arg-type]
    )


def _setting(statement: Statement) -> str:
    match statement.node:
        case ast.Expr(ast.Call(ast.Attribute(attr=name))) if name.startswith("set_default_"):
            return name
    return ""
