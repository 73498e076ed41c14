"""The two ways to run a student's file: with scratch work left out, or as Python reads it."""

import sys
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from itertools import groupby
from types import CodeType, ModuleType
from typing import Any

from msgspec.structs import replace

from grader.program import scripts
from grader.program.parsing import Broken
from grader.program.project import root_of
from grader.program.slicing import Program
from grader.program.statements import Statement, compile_statements
from grader.program.tidiness import cannot_matter, is_tidy
from grader.sandbox.codec.values import Exceeded
from grader.sandbox.loading import Running, Trouble
from grader.sandbox.protocol import Place, as_text

type Execute = Callable[[CodeType, dict[str, Any]], None]

_EXCEEDED = {"input": "it waits for input", "output": "it prints without end"}


def trouble_from(error: BaseException, place: Place) -> Trouble:
    """Describe what stopped the code at a place."""
    if isinstance(error, Exceeded):
        return Trouble("raised", place, _EXCEEDED.get(error.limit, ""), [])
    missing = isinstance(error, ModuleNotFoundError)
    text = as_text(f"{type(error).__name__}: {error}")
    return Trouble("raised", place, text, [], "missing_package" if missing else "unloaded")


def syntax_trouble(statement: Statement) -> Trouble:
    merge = isinstance(statement.node, Broken) and statement.node.merge
    text = as_text(statement.error)
    return Trouble("syntax", statement.place, text, [], "merge_markers" if merge else "syntax")


def run_whole(program: Program, module: ModuleType, execute: Execute, as_main: bool) -> None:
    """Run a module as `import` does, and a notebook from top to bottom, past cells that fail."""
    cells = program.source.cells
    notebook = not cells or cells[0].number is not None
    if not (notebook or as_main or _was_a_notebook(program)):
        code = compile(cells[0].text, program.source.name, "exec", dont_inherit=True)
        execute(code, vars(module))
        return
    for _, group in groupby(program.statements, lambda statement: statement.cell):
        cell = [statement for statement in group if notebook or as_main or not statement.guarded]
        if cell and not any(statement.error for statement in cell):
            try:
                execute(compile_statements(cell), vars(module))
            except BaseException as error:
                # Every later cell that prints would fail, and leave a draft standing.
                if isinstance(error, Exceeded) and error.limit == "output":
                    raise


def _was_a_notebook(program: Program) -> bool:
    text = program.source.cells[0].text
    return scripts.is_exported(text) or scripts.as_python(text) != text


def _may_concern(broken: Statement, exercise: str) -> bool:
    """Without a name, there is no telling what a broken statement was meant to do."""
    return all(name.startswith(f"{root_of(exercise)}.") for name in broken.binds)


class Slice:
    """Runs the statements of a module that are asked for, each at most once."""

    def __init__(
        self,
        program: Program,
        module: ModuleType,
        execute: Execute,
        announce: Callable[[Running], None],
        skip: Container[Place],
    ) -> None:
        self.program, self._namespace = program, vars(module)
        self._execute, self._announce, self._skip = execute, announce, skip
        self.begun: set[Statement] = set()
        self.troubles: dict[Statement, Trouble] = {}
        self._unresolved: set[Statement] = set()  # those that ended in a NameError
        self._overruled = False

    def left_out(self) -> list[Statement]:
        return [s for s in self.program.statements if s not in self.begun]

    def report(
        self, exercises: Collection[str], needs: Callable[[str], set[Statement]], own: set[str]
    ) -> Iterator[Trouble]:
        """Yield what failed or was left out, with the exercises that may depend on it."""
        for statement, trouble in self.troubles.items():
            yield replace(trouble, exercises=[e for e in exercises if statement in needs(e)])
        if not (left_out := self.left_out()):
            return
        program = self.program
        suspects = {e: program.suspects(needs(e) & {*program.statements}) for e in exercises}
        for statement in left_out:
            if statement.error:
                affected = [e for e in exercises if _may_concern(statement, e)]
                yield replace(syntax_trouble(statement), exercises=affected)
                continue
            affected = [e for e in exercises if statement in suspects[e]]
            if affected and not cannot_matter(statement, program, own):
                yield Trouble("left_out", statement.place, "", affected)

    def is_partial(self, own: Container[str], listed: bool) -> bool:
        """Return whether Python's own reading may differ.

        `own` names the student's modules. With `listed`, some code looks through their names.
        """
        return (
            self._overruled
            or (listed and bool(self.left_out()))
            or any(statement.guarded for statement in self.begun)
            or any(not statement.error for statement in self.troubles)
            or not all(cannot_matter(statement, self.program, own) for statement in self.left_out())
        )

    def run_if_tidy(self) -> bool:
        """Run the whole file in one go, if it holds no scratch work. Return whether that worked."""
        statements, before = self.program.statements, self._namespace.copy()
        if not is_tidy(self.program, sys.modules):
            return False
        try:
            for _, cell in groupby(statements, lambda statement: statement.place[0]):
                self._execute(compile_statements([*cell]), self._namespace)
        except Exception:  # a statement at a time, it costs only what depends on it
            self._namespace.clear()
            self._namespace.update(before)
            return False
        self.begun.update(statements)
        return True

    def run(self, chosen: Iterable[Statement]) -> None:
        """Run the statements in order. The last definition of a name outlives later data."""
        queue = sorted(set(chosen) - self.begun, key=lambda statement: statement.index)
        functions: dict[str, object] = {}
        pinned: dict[str, object] = {}
        while queue:
            for statement in queue:
                self.begun.add(statement)
                self.troubles.pop(statement, None)
                if trouble := self._run(statement):
                    self.troubles[statement] = trouble
                for name in statement.binds & self._namespace.keys() if not trouble else ():
                    if self.program.definitions.get(name) is statement:
                        pinned[name] = self._namespace[name]
                    if callable(self._namespace[name]):
                        functions[name] = self._namespace[name]
                touched = pinned if statement.star else statement.binds
                self._keep({name: pinned[name] for name in touched if name in pinned})
            # Cells that are out of order find their names on a later pass.
            again = [s for s in queue if s in self._unresolved]
            queue = again if len(again) < len(queue) else []
        reused = [name for name in functions if not callable(self._namespace.get(name))]
        self._keep({name: functions[name] for name in reused if name in self.program.called})

    def provide(self, name: str) -> None:
        """Run what a name needs, now that something asks for it. Other names stay as they are."""
        if name in self.program.names:
            settled = self._namespace.copy()
            self.run(self.program.needed([name]))
            self._namespace.update(settled)

    def _keep(self, values: dict[str, object]) -> None:
        self._overruled |= any(self._namespace.get(n) is not value for n, value in values.items())
        self._namespace.update(values)

    def _run(self, statement: Statement) -> Trouble | None:
        self._unresolved.discard(statement)
        if statement.code is None:
            return syntax_trouble(statement)
        if statement.place in self._skip:
            return Trouble("skipped", statement.place, "", [])
        if not statement.inert:
            self._announce(Running(statement.place))
        try:
            self._execute(statement.code, self._namespace)
        except BaseException as error:
            if isinstance(error, NameError):
                self._unresolved.add(statement)
            return trouble_from(error, statement.place)
        return None
