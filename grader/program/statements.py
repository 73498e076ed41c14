"""What a top-level statement binds, changes and reads, found without running it."""

import __future__

import ast
import copy
import dis
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from types import CodeType
from typing import NamedTuple

from grader.program import scripts
from grader.program.parsing import Broken, Unparsable, describe, label, parse
from grader.program.placeholders import is_placeholder
from grader.submission import Source

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

# The operations that read a global, and how far each shifts the index of its name.
_LOADS = {
    dis.opmap["LOAD_GLOBAL"]: 1,
    dis.opmap["LOAD_NAME"]: 0,
    dis.opmap["LOAD_FROM_DICT_OR_GLOBALS"]: 0,
}
_IS_FUNCTION = 0x1  # CO_OPTIMIZED
_CHANGES_FIRST_ARGUMENT = {"setattr", "shuffle", "fill_diagonal", "copyto", "heappush", "insort"}
_CHANGING_METHODS = {"append", "extend", "insert", "pop", "add", "update", "setdefault", "remove"}


class Inner(NamedTuple):
    """What the code inside a definition does when it is called."""

    changed: set[str]
    declared: set[str]  # with `global`
    changes_arguments: bool


class Statement:
    def __init__(self, node: ast.stmt | Broken, file: str, guarded: bool = False) -> None:
        self.node = node
        self.guarded = guarded  # it stands under `if __name__ == "__main__":`
        self.index = 0
        self.cell = 0  # in a notebook, a failure ends the statements that share this number
        self.flags = 0  # for compile(), from `__future__` imports
        self.star: str | None = None  # the module of which it takes every name
        self.error = ""
        self.binds: set[str] = set()
        self.defines: set[str] = set()  # the names that it binds with def or class
        self.changes: set[str] = set()
        self.mentions: set[str] = set()
        self.calls: list[ast.Call] = []
        if isinstance(node, Broken):
            self.place, self.error = (file, node.line), node.message
            self.binds = {node.name} if node.name else set()
            self.defines = set() if node.assigns else self.binds
        else:
            self.place = (file, node.lineno)
            self._scan(node)

    def _scan(self, root: ast.AST) -> None:
        for node in _run_at_once(root):
            match node:
                case ast.Name(name, ast.Load()):
                    self.mentions.add(name)
                case ast.Name(name, ast.Store()):
                    self.binds.add(name)
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                    self.binds.add(name)
                    self.defines.add(name)
                case ast.alias(name, alias):
                    self.binds.add(alias or name.partition(".")[0])
                case ast.ImportFrom(module, [ast.alias("*")]):
                    self.star = (module or "").rpartition(".")[2]
                case ast.Call():
                    self.calls.append(node)
                    if script := scripts.run_by(node):
                        self.star = script
                        self.binds.add("*")
            self.changes.update(changed_by(node))

    @property
    def first_line(self) -> int:
        decorators = getattr(self.node, "decorator_list", ())
        return decorators[0].lineno if decorators else self.place[1]

    @property
    def imports(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def inert(self) -> bool:
        """It binds its names outright, and takes no time."""
        if isinstance(self.node, Function):
            return not self.calls and not self.node.decorator_list
        return isinstance(self.node, ast.Assign) and not self.mentions and not self.calls

    @property
    def outright(self) -> bool:
        """If it runs to its end, its names have lost their earlier values."""
        return not self.star and (self.imports or isinstance(self.node, Definition | ast.Assign))

    @property
    def stub(self) -> bool:
        return isinstance(self.node, Definition) and is_placeholder(self.node)

    @cached_property
    def inner(self) -> Inner:
        nodes = list(ast.walk(self.node)) if isinstance(self.node, ast.AST) else []
        changed = {name for node in nodes for name in changed_by(node)}
        declared = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        parameters = {node.arg for node in nodes if isinstance(node, ast.arg)} - {"self"}
        return Inner(changed, declared, not parameters.isdisjoint(changed))

    @cached_property
    def code(self) -> CodeType | None:
        if isinstance(self.node, Broken):
            return None
        try:
            return compile_statements([self])
        except Unparsable as error:
            self.error = describe(error)
            self.place = (self.place[0], getattr(error, "lineno", None) or self.place[1])
            return None

    @cached_property
    def reads(self) -> tuple[set[str], set[str]]:
        """The global names that it reads as it runs, and those that its functions read."""
        now: set[str] = set()
        later: set[str] = set()
        for code in nested(self.code) if self.code else ():
            deferred = code.co_flags & _IS_FUNCTION and not code.co_name.endswith(
                ("comp>", "expr>")
            )
            (later if code.co_flags & _IS_FUNCTION else now).update(names := global_names(code))
            if not deferred and not self.defines:
                now.update(names)
        return now, later


def compile_statements(run: list[Statement]) -> CodeType:
    """Compile statements of one module or cell as Python would."""
    module = ast.Module([s.node for s in run if isinstance(s.node, ast.stmt)], [])
    with warnings.catch_warnings(action="ignore"):
        code: CodeType = compile(module, run[0].place[0], "exec", run[0].flags, dont_inherit=True)
    return code


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def global_names(code: CodeType) -> set[str]:
    """Return the globals that the code reads. The syntax tree would take ten times as long."""
    operations, arguments = code.co_code[::2], code.co_code[1::2]
    names = set()
    for operation, shift in _LOADS.items():
        at = -1
        while (at := operations.find(operation, at + 1)) >= 0:
            high = arguments[at - 1] if operations[at - 1] == dis.EXTENDED_ARG else 0
            names.add(code.co_names[(high << 8 | arguments[at]) >> shift])
    return names


def _run_at_once(root: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a statement, less function bodies and the variables of inner scopes."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Function):
            pending += [*node.decorator_list, *node.args.defaults]
            pending += filter(None, node.args.kw_defaults)
        elif isinstance(node, ast.ClassDef):
            pending += [*node.decorator_list, *node.bases]
        elif isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        elif not isinstance(node, ast.Lambda | ast.Name | ast.Constant):
            pending += ast.iter_child_nodes(node)


def root_name(node: ast.AST) -> set[str]:
    """{"a"} for `a.b[0].c`, and nothing for an expression that starts from no name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def changed_by(node: ast.AST) -> set[str]:
    """The names whose objects this one node changes in place, as far as its form tells."""
    match node:
        case (
            ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del())
        ):
            return root_name(node)
        case ast.AugAssign(target):
            return root_name(target)
        case ast.Expr(ast.Call(ast.Attribute(owner))):
            return root_name(owner)
        case ast.Call(ast.Attribute(attr=name) | ast.Name(name) as function, arguments):
            changed = set()
            if isinstance(function, ast.Attribute) and (
                name in _CHANGING_METHODS or name[-1] == "_"
            ):
                changed = root_name(function)
            if arguments and (name in _CHANGES_FIRST_ARGUMENT or name[-1] == "_"):
                changed |= root_name(arguments[0])
            return changed
    return set()


def statements(source: Source) -> list[Statement]:
    """Return the top-level statements of a module or notebook, in order."""
    found: list[Statement] = []
    for number, cell in enumerate(source.cells):
        text = scripts.as_python(cell.text) if cell.number is None else cell.text
        starts = scripts.cell_starts(text) if cell.number is None else []
        for node in scripts.unfolded(parse(text), text):
            for statement in _split(node, label(source, cell), guarded=False):
                statement.cell = number + bisect_left(starts, statement.place[1])
                found.append(statement)
    flags = 0
    for index, statement in enumerate(found):
        statement.index, statement.flags = index, flags
        match statement.node:
            case ast.ImportFrom("__future__", [ast.alias("annotations")]):
                flags = __future__.annotations.compiler_flag
    return found


def _split(node: ast.stmt | Broken, file: str, guarded: bool) -> Iterator[Statement]:
    match node:
        case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")])):
            for inner in node.body:
                yield from _split(inner, file, guarded=True)
            for inner in node.orelse:
                yield from _split(inner, file, guarded)
        # One name at a time: an absent module must not take its neighbours with it.
        case ast.Import(names=[_, _, *_] as names) | ast.ImportFrom(names=[_, _, *_] as names):
            for name in names:
                yield Statement(copy.replace(node, names=[name]), file, guarded)
        case _:
            yield Statement(node, file, guarded)
