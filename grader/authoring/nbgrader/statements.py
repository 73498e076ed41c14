"""A notebook's top-level statements, and which of them each one depends on."""

import ast
import dis
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from types import CodeType

from grader.authoring.definitions import Definition, bound_names
from grader.authoring.nbgrader.cells import Cell, Line, Region

_LOADS = ("LOAD_NAME", "LOAD_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS", "DELETE_NAME")
_DISPLAYS = ("print", "pprint", "display", "plt", "ax", "sns")
# Of a function that is called. A class counts, since a new layer draws its weights.
_DRAWS = re.compile(r"rand|normal|uniform|bernoulli|multinomial|shuffle|(^|\.)[A-Z]\w*$")


@dataclass(frozen=True, eq=False)
class Statement:
    cell: Cell
    node: ast.stmt
    start: int  # the first line of the comments above it, counted from 0

    @cached_property
    def place(self) -> tuple[int, int, int]:
        return self.cell.number, self.node.lineno, self.node.col_offset

    @cached_property
    def lines(self) -> tuple[Line, ...]:
        return self.cell.lines[self.start : self.node.end_lineno]

    @property
    def region(self) -> Region | None:
        """The region in which it begins."""
        return self.cell.lines[self.node.lineno - 1].region

    @cached_property
    def solved(self) -> bool:
        """Whether students write any of it."""
        own = self.cell.lines[self.node.lineno - 1 : self.node.end_lineno]
        return any(line.region == "SOLUTION" for line in own)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, Definition)

    @cached_property
    def binds(self) -> set[str]:
        return bound_names(self.node)

    @cached_property
    def reads(self) -> set[str]:
        """The global names that it uses before it binds them."""
        return set(_reads(compile(ast.Module([self.node], []), "cell", "exec"), set()))

    @cached_property
    def may_change(self) -> set[str]:
        """The names whose values it may change in place, as a training loop does."""
        match self.node:
            case ast.Expr(ast.Call(function)):
                shows = ast.unparse(function).partition(".")[0] in _DISPLAYS
                return set() if shows else self.reads
            case ast.Expr() | ast.Assert() | ast.Delete():
                return set()
        return set() if self.is_definition else self.reads

    @cached_property
    def seeder(self) -> str:
        """The function with which it seeds random numbers, if it does."""
        match self.node:
            case ast.Expr(ast.Call(function)) if "seed" in (name := ast.unparse(function)):
                return name
        return ""

    @cached_property
    def may_draw(self) -> bool:
        """Whether it may draw random numbers."""
        calls = (ast.unparse(n.func) for n in ast.walk(self.node) if isinstance(n, ast.Call))
        return not (self.is_definition or self.seeder) and any(map(_DRAWS.search, calls))

    def text(self, *regions: Region | None) -> str:
        """Return its source with its comments: the lines of those regions, or else all."""
        if self.shares_a_line:
            return ast.unparse(self.node)
        kept = (line for line in self.lines if not regions or line.region in regions)
        return "\n".join(line.text for line in kept if not line.marker).strip("\n")

    @property
    def shares_a_line(self) -> bool:
        """Whether a semicolon joins it to another statement."""
        last = self.cell.lines[(self.node.end_lineno or 0) - 1].text.encode()
        return self.node.col_offset > 0 or last[self.node.end_col_offset :].lstrip()[:1] == b";"


def statements_of(cell: Cell) -> list[Statement]:
    """Return a code cell's statements. Raise SyntaxError if it is not Python."""
    module = ast.parse("\n".join(line.text for line in cell.lines))
    compile(module, "cell", "exec")
    ends = [0, *(node.end_lineno or 0 for node in module.body)]
    return [Statement(cell, n, min(end, n.lineno - 1)) for n, end in zip(module.body, ends)]


def _reads(code: CodeType, bound: set[str]) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in _LOADS and instruction.argval not in bound:
            yield instruction.argval
        elif instruction.opname == "STORE_NAME":
            bound.add(instruction.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _reads(constant, set(bound))


class Flow:
    """Statements in the order in which the notebook runs them."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self.statements = list(statements)
        self._binders: dict[str, list[Statement]] = {}
        for statement in self.statements:
            for name in statement.binds:
                self._binders.setdefault(name, []).append(statement)

    def binders(self, name: str) -> list[Statement]:
        return self._binders.get(name, [])

    def source_of(self, name: str, user: Statement) -> Statement | None:
        """Return the statement that gives `user` the name. A function may use a later one."""
        earlier = [other for other in self.binders(name) if other.place < user.place]
        later = self.binders(name)[:1] if user.is_definition else []
        return next(reversed(earlier or later), None)

    def needs(
        self,
        users: Iterable[Statement],
        opaque: Callable[[Statement], bool] = lambda _: False,
        changes: Callable[[Statement], bool] = lambda _: False,
    ) -> list[Statement]:
        """Return `users` and all that they depend on, in order.

        What an `opaque` statement depends on is left out. A statement for which `changes` holds
        is needed where it may change a variable between its binding and its use.
        """
        found, pending = set[Statement](), list(users)
        while pending:
            if (user := pending.pop()) in found:
                continue
            found.add(user)
            if opaque(user):
                continue
            if user.may_draw:
                pending += (s for s in self._since_seeding(user) if s.seeder or changes(s))
            for name in user.reads:
                if source := self.source_of(name, user):
                    pending.append(source)
                    if not (source.is_import or source.is_definition or opaque(source)):
                        pending += filter(changes, self._changers(name, source, user))
        return sorted(found, key=lambda statement: statement.place)

    def _since_seeding(self, user: Statement) -> list[Statement]:
        """Return the latest seeds before a statement, and the assignments that drew since."""
        earlier = [other for other in self.statements if other.place < user.place]
        seeds = list({other.seeder: other for other in earlier if other.seeder}.values())
        since = earlier[max(map(earlier.index, seeds), default=len(earlier)) :]
        return seeds + [s for s in since if s.may_draw and isinstance(s.node, ast.Assign)]

    def _changers(self, name: str, source: Statement, user: Statement) -> Iterator[Statement]:
        names = {name}  # and whatever is made from it, such as an optimizer
        for other in self.statements:
            if source.place < other.place < user.place and other.may_change & names:
                names |= other.binds
                yield other
