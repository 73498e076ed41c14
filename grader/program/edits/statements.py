"""Edits to whole statements: rewritten, left out, wrapped, moved, or forgotten."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from grader.program.edits import expressions
from grader.program.edits.edit import CLASSIC, COMMON, GENERIC, PLAUSIBLE, Edit, span
from grader.program.edits.scope import Scope, atom, called, code, indented, is_inert

type Block = list[ast.stmt]

_LOOPS = (ast.For, ast.While)
_COMPOUND = (*_LOOPS, ast.With, ast.If)
_MOVABLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Return)
_NO_GRAD = "with torch.no_grad():"
_MODES = ("no_grad", "enable_grad", "inference_mode")
_MOST_MOVES = 30  # statements; every one to every place grows with the square


def edits(scope: Scope) -> Iterator[Edit]:
    blocks = [*_blocks(scope)]
    for block in blocks:
        for n, node in enumerate(block):
            yield from _rewritten(node, block[n + 1 :], scope)
            yield from _wrapped(block[n:], scope)
            yield from _moved_nearby(block, n, scope)
            yield from _forgotten_after(node, scope)
    yield from _moved_anywhere([node for block in blocks for node in block], scope)
    if isinstance(function := scope.definition.node, ast.FunctionDef):
        yield from _forgotten_in(function, scope)


def _blocks(scope: Scope) -> Iterator[Block]:
    for node in scope.nodes:
        for field in ("body", "orelse") if isinstance(node, ast.stmt) else ():
            block = [part for part in getattr(node, field, ()) if not is_inert(part)]
            is_elif = block and block[0].col_offset == getattr(node, "col_offset", None)
            if block and not is_elif:
                yield block


def _root(node: ast.expr, scope: Scope) -> str:
    """Return the variable that an expression starts from: x in `x.to(d)` and in `torch.abs(x)`."""
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    found = (name.id for name in sorted(names, key=span) if name.id in scope.variables)
    return next(found, "")


def _rewritten(node: ast.stmt, rest: Block, scope: Scope) -> Iterator[Edit]:
    def restate(new: str, cost: float, words: str) -> Edit:
        return scope.restate([node], new, cost, words)

    if isinstance(node, (*_MOVABLE, ast.Break, ast.Continue, ast.If, ast.Assert)):
        cost = COMMON if isinstance(node, ast.Expr | ast.Break) else PLAUSIBLE
        yield scope.restate([node], "pass", cost, "Leave this statement out.", "remove")
    match node:
        case ast.Expr(value=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])):
            if isinstance(left, ast.Name | ast.Attribute | ast.Subscript):
                yield restate(f"{code(left)} = {code(right)}", CLASSIC, "Assign with =, not ==.")
        case ast.Expr(value=value) if called(value) in _MODES and rest:
            new = indented(f"with {code(value)}:", rest)
            yield scope.restate([node, *rest], new, CLASSIC, "Open a `with` block.")
        case ast.Expr(value=value) | ast.Return(value=value) if called(value).endswith("Error"):
            yield restate(f"raise {code(node.value or node)}", CLASSIC, "Raise the error.")
        case ast.Expr(value=value) if not isinstance(value, ast.Yield):
            if (name := _root(value, scope)) and scope.kinds(value) != {"none"}:
                yield restate(f"{name} = {code(value)}", CLASSIC, "Keep the result.")
            if not rest:
                yield restate(f"return {code(value)}", COMMON, "Return the result.")
        case ast.Assign(targets=[target], value=value):
            yield from _assignment(node, target, value, scope)
        case ast.AugAssign(target=target, op=op, value=value):
            old, symbol = code(target), expressions.SYMBOLS[type(op)]
            for meant, cost in expressions.MEANT.get(symbol, {}).items():
                new = f"{old} {meant}= {code(value)}"
                yield restate(new, cost, f"Use {meant}= in place of {symbol}=.")
            words = f"Make a new value: {symbol}= changes the old one in place."
            yield restate(f"{old} = {old} {symbol} {atom(value)}", COMMON, words)
            yield restate(f"{old} = {code(value)}", PLAUSIBLE, f"Use = in place of {symbol}=.")
            for name in scope.variables:
                if name != old:
                    new = f"{name} {symbol}= {code(value)}"
                    yield restate(new, PLAUSIBLE, f"Change {name} in place of {old}.")
        case ast.Return(value=value):
            if value:
                yield restate(f"yield {code(value)}", COMMON, "Use yield in place of return.")
            if isinstance(value, ast.Call) and scope.may_be(value, "none"):
                for name in _results(scope):
                    new = f"{code(value)}\nreturn {name}"
                    yield restate(new, PLAUSIBLE, f"That gives None: return {name} after it.")
            if _in_loop(node, scope):
                yield restate("continue", COMMON, "Use continue in place of return.")
        case ast.Break():
            yield restate("continue", COMMON, "Use continue in place of break.")
        case ast.Continue():
            yield restate("break", PLAUSIBLE, "Use break in place of continue.")
        case ast.Raise(exc=ast.Call(func=error) | (ast.Name() as error)):
            for name in {"ValueError", "TypeError"} - {code(error), "NotImplementedError"}:
                yield scope.rewrite(error, name, COMMON, f"Raise {name}.")
        case ast.Assert(test=test):
            new = f"if not {atom(test)}:\n    raise ValueError"
            yield restate(new, COMMON, "Raise ValueError: assert raises AssertionError.")
        case ast.With(body=body) | ast.If(body=body, orelse=[]):
            if not any(isinstance(part, ast.Break | ast.Continue) for part in body):
                words = "Leave this line out, and keep the block below it."
                yield scope.restate([node], code(*body), PLAUSIBLE, words, "remove")
        case ast.For(target=ast.Tuple() as target):
            yield from _swapped_targets(target, scope)


def _swapped_targets(target: ast.Tuple, scope: Scope) -> Iterator[Edit]:
    for swapped, words in expressions.swaps([*map(code, target.elts[:4])]):
        new = ", ".join([*swapped, *map(code, target.elts[4:])])
        yield scope.rewrite(target, f"({new})", COMMON, words)


def _assignment(node: ast.stmt, target: ast.expr, value: ast.expr, scope: Scope) -> Iterator[Edit]:
    old, new = code(target), code(value)

    def restate(text: str, cost: float, words: str) -> Edit:
        return scope.restate([node], text, cost, words)

    if isinstance(target, ast.Tuple):
        yield from _swapped_targets(target, scope)
    if isinstance(target, ast.Subscript):
        yield from expressions.subscript(target, scope)
    if isinstance(target, ast.Tuple | ast.List):
        return
    if isinstance(value, ast.BinOp) and code(value.left) == old:
        symbol = expressions.SYMBOLS[type(value.op)]
        words = f"Change it in place, with {symbol}=: = only gives the name to a new value."
        yield restate(f"{old} {symbol}= {code(value.right)}", CLASSIC, words)
        if f"{old}.grad" in new:
            words = "Keep it a tracked leaf: = makes a new tensor that is not one."
            yield restate(f"{old} = ({new}).detach().requires_grad_()", CLASSIC + 0.25, words)
            yield restate(f"{old}.data {symbol}= {code(value.right)}", CLASSIC + 0.25, words)
    if isinstance(value, ast.Call) and scope.may_be(value, "none"):
        words = f"{called(value)} works in place and gives None: do not assign its result."
        yield restate(new, COMMON, words)
        if len(value.args) == 1 and not isinstance(value.args[0], ast.Starred):
            yield restate(f"{old} = {code(*value.args)}\n{code(value.func)}({old})", COMMON, words)
    for symbol in "+-" if _in_loop(node, scope) else "":
        yield restate(f"{old} {symbol}= {new}", COMMON, f"Use {symbol}= in place of =.")
    if isinstance(target, ast.Attribute) and _root(target, scope):
        if target.attr == "grad":
            yield restate(f"{old} = None", COMMON, "Clear it with None.")
        yield restate(f"{old}({new})", GENERIC, "Call it: do not assign to it.")
    if not isinstance(target, ast.Name):
        return
    if scope.may_be(value, "tensor", "array"):
        words = "Write into it: = only gives the name to a new value."
        yield restate(f"{old}[...] = {new}", COMMON + 0.5, words)
    others = [name for name in scope.variables if name != old] if old in scope.unread else []
    others += [f"self.{old}"] if "." in scope.definition.name else []
    for other in others:
        yield restate(f"{other} = {new}", COMMON, f"Assign to {other}.")


def _in_loop(node: ast.AST, scope: Scope) -> bool:
    while parent := scope.parents.get(node):
        if isinstance(parent, ast.FunctionDef):
            break
        if isinstance(parent, _LOOPS) and scope.field(node) == "body":
            return True
        node = parent
    return False


def _results(scope: Scope) -> list[str]:
    """Return what a function may have been meant to return."""
    tensors = scope.of_kind(scope.variables, "tensor")
    return [*reversed(scope.variables), *(f"{name}.grad" for name in tensors)]


def _is_gradient(node: ast.Attribute, scope: Scope) -> bool:
    return node.attr == "grad" and scope.field(node) != "func"  # unlike torch.autograd.grad


def _wrapped(rest: Block, scope: Scope) -> Iterator[Edit]:
    """Yield the edits that put the first statements of `rest` under a new header."""
    first = code(rest[0]).partition("\n")[0]
    changes = isinstance(rest[0], ast.AugAssign | ast.Return) or ".grad" in first or "_(" in first
    headers = {_NO_GRAD: COMMON if changes else GENERIC}
    for node in ast.walk(rest[0]) if isinstance(rest[0], _MOVABLE) else ():
        if isinstance(node, ast.Attribute) and _is_gradient(node, scope):
            headers[f"if {code(node)} is not None:"] = COMMON
    for header, cost in headers.items():
        for count in sorted({1, min(2, len(rest)), len(rest)} if cost < GENERIC else {1}):
            words = f"Put {'this' if count == 1 else 'these lines'} under `{header}`"
            yield scope.restate(rest[:count], indented(header, rest[:count]), cost, words, "add")


def _move(moved: Block, to: ast.stmt, side: str, cost: float, why: str, scope: Scope) -> Edit:
    whole = (*span(moved[0])[:2], *span(moved[-1])[2:])
    place = scope.before if side == "above" else scope.after
    words = f"Move {'this line' if len(moved) == 1 else 'this line and those below it'} {why}."
    parts = (moved[0], (whole, "pass")), place(to, code(*moved))
    return scope.edit(moved[0], cost, "move", words, *parts)


def _moved_nearby(block: Block, n: int, scope: Scope) -> Iterator[Edit]:
    """Yield the edits of indentation and of order around one statement."""
    node = block[n]
    if n and isinstance(node, _MOVABLE) and isinstance(block[n - 1], _MOVABLE):
        words = "Swap this line with the one above it."
        swapped = scope.restate(
            block[n - 1 : n + 1], code(node, block[n - 1]), COMMON, words, "swap"
        )
        yield replace(swapped, line=node.lineno)
    if not isinstance(node, _COMPOUND):
        return
    what = "loop" if isinstance(node, _LOOPS) else "block"
    body = node.body

    def free(moved: Block) -> bool:
        parts = (part for statement in moved for part in ast.walk(statement))
        return not any(isinstance(part, ast.Break | ast.Continue) for part in parts)

    for start in range(max(1, len(body) - 4), len(body)):
        if free(body[start:]):
            cost = CLASSIC if isinstance(body[start], ast.Return) else COMMON
            yield _move(body[start:], node, "below", cost, f"out of the {what}", scope)
    for count in range(1, min(4, len(block) - n - 1) + 1):
        moved = block[n + 1 : n + 1 + count]
        yield _move(moved, body[-1], "below", COMMON, f"into the {what} above", scope)
    for inner in body[:-1]:
        if isinstance(inner, ast.Assign | ast.Expr):
            yield _move([inner], node, "above", COMMON + 0.5, f"above the {what}", scope)
    for outer in block[max(0, n - 2) : n]:
        if isinstance(outer, ast.Assign | ast.Expr):
            yield _move([outer], body[0], "above", COMMON + 0.5, f"into the {what} below", scope)


def _moved_anywhere(nodes: Block, scope: Scope) -> Iterator[Edit]:
    for node in nodes if len(nodes) <= _MOST_MOVES else ():
        for to in nodes if isinstance(node, ast.Expr | ast.Assign | ast.AugAssign) else ():
            if to is not node and not isinstance(to, ast.Return | ast.Raise):
                yield _move([node], to, "below", GENERIC, f"below line {to.lineno}", scope)


def _insert(node: ast.stmt, side: str, new: str, cost: float, scope: Scope) -> Edit:
    place = scope.before if side == "above" else scope.after
    words = f"Add `{new.replace('\n', '; ')}` {side} this line."
    if any(code(other) in new.split("\n") for other in scope.nodes if isinstance(other, ast.Expr)):
        cost = GENERIC  # it is there, so more likely misplaced than missing
    return scope.edit(node, cost, "insert", words, place(node, new))


def _forgotten_after(node: ast.stmt, scope: Scope) -> Iterator[Edit]:
    """Yield the statements that often go with this one."""
    if isinstance(node, ast.While):
        for name in (n.id for n in ast.walk(node.test) if isinstance(n, ast.Name)):
            steps = ["1", *scope.of_kind(scope.parameters, "number")]
            for new in (f"{name} -= 1", *(f"{name} += {step}" for step in steps if step != name)):
                yield _insert(node.body[-1], "below", new, COMMON, scope)
    if not isinstance(node, _MOVABLE):
        return
    calls = {called(part) for part in ast.walk(node)}
    optimizers = [
        code(*part.targets)
        for part in scope.nodes
        if isinstance(part, ast.Assign) and "optim" in code(part.value)
    ] or [name for name in scope.parameters if name.startswith("opt")]
    if "backward" in calls:
        for name in optimizers:
            yield _insert(node, "above", f"{name}.zero_grad()", CLASSIC, scope)
            yield _insert(node, "below", f"{name}.step()", CLASSIC, scope)
    owners = {
        atom(part.value): None
        for part in scope.nodes
        if isinstance(part, ast.Attribute) and _is_gradient(part, scope)
    }
    if owners and ("backward" in calls or ".grad" in code(node)):
        side = "above" if "backward" in calls else "below"
        clearing = [f"{owner}.grad = None" for owner in owners]
        for new in (*clearing, "\n".join(clearing)):
            yield _insert(node, side, new, COMMON, scope)
    if isinstance(node, ast.Assign) and isinstance(made := node.targets[0], ast.Name):
        if scope.may_be(node.value, "tensor"):
            for method in ("backward", "retain_grad", "requires_grad_"):
                yield _insert(node, "below", f"{made.id}.{method}()", PLAUSIBLE - 0.5, scope)
        if scope.may_be(node.value, "sequence"):
            yield _insert(node, "below", f"random.shuffle({made.id})", PLAUSIBLE, scope)


def _forgotten_in(function: ast.FunctionDef, scope: Scope) -> Iterator[Edit]:
    """Yield the statements that a function may lack at its start or its end."""
    body = [node for node in function.body if not is_inert(node)]
    if not body:
        return
    tensors = scope.of_kind(scope.parameters, "tensor")
    for form in ("{0}.requires_grad_()", "{0} = {0}.clone()"):
        lines = [form.format(name) for name in tensors]
        for new in (*lines, *map("\n".join, pairwise(lines))):
            yield _insert(body[0], "above", new, PLAUSIBLE + 0.5, scope)
    for name in scope.parameters:
        for tensor in tensors[:1] if name in ("dim", "axis") else ():
            yield _insert(body[0], "above", f"{name} %= {tensor}.ndim", PLAUSIBLE, scope)
        for mode in ("train", "eval") if name in ("model", "net") else ():
            yield _insert(body[0], "above", f"{name}.{mode}()", PLAUSIBLE, scope)
        if function.name == "__init__" and name in scope.unread:
            yield _insert(body[-1], "below", f"self.{name} = {name}", COMMON, scope)
    if function.name == "__init__":
        yield _insert(body[0], "above", "super().__init__()", CLASSIC, scope)
    elif not isinstance(body[-1], ast.Return | ast.Raise):
        pairs = map(", ".join, pairwise(scope.variables))
        for name in (*_results(scope), *pairs):
            yield _insert(body[-1], "below", f"return {name}", COMMON, scope)
