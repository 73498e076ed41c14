"""Edits to operators, constants, variables and indices, and steps added to a value."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import combinations, pairwise

from grader.program.edits.edit import CLASSIC, COMMON, GENERIC, PLAUSIBLE, REMOTE, Edit, Kind, span
from grader.program.edits.scope import Scope, atom, called, code, split_method

SYMBOLS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//"},
    **{ast.Mod: "%", ast.Pow: "**", ast.MatMult: "@", ast.BitXor: "^", ast.BitAnd: "&"},
    **{ast.BitOr: "|", ast.LShift: "<<", ast.RShift: ">>", ast.And: "and", ast.Or: "or"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in"},
}
# What was typed, and what may have been meant.
MEANT = {
    "+": {"-": COMMON, "*": PLAUSIBLE},
    "-": {"+": COMMON},
    "*": {"@": COMMON, "**": COMMON, "/": COMMON, "+": PLAUSIBLE},
    "/": {"//": COMMON, "*": COMMON},
    "//": {"/": CLASSIC, "%": PLAUSIBLE},
    "%": {"//": PLAUSIBLE},
    "**": {"*": COMMON},
    "@": {"*": COMMON},
    "^": {"**": CLASSIC},
    "&": {"|": COMMON},
    "|": {"&": COMMON},
    "and": {"or": COMMON, "&": CLASSIC},
    "or": {"and": COMMON, "|": CLASSIC},
    "<": {"<=": COMMON, ">": COMMON, "!=": PLAUSIBLE},
    "<=": {"<": COMMON, ">=": COMMON, "==": PLAUSIBLE},
    ">": {">=": COMMON, "<": COMMON, "!=": PLAUSIBLE},
    ">=": {">": COMMON, "<=": COMMON, "==": PLAUSIBLE},
    "==": {"!=": COMMON, "<=": PLAUSIBLE, ">=": PLAUSIBLE},
    "!=": {"==": COMMON},
    "is": {"is not": COMMON, "==": COMMON},
    "is not": {"is": COMMON, "!=": COMMON},
    "in": {"not in": COMMON},
    "not in": {"in": COMMON},
}
_WORDS = ("sum mean none", "ij xy", "cpu cuda gpu")
_SEPARATORS = (",", "\n", " ", ";", "\t")
# Steps that get forgotten, by the kind of value that they apply to.
_STEPS: dict[tuple[Kind, ...], dict[str, float]] = {
    ("tensor",): {
        **dict.fromkeys(("{}.clone()", "{}.detach()", "{}.requires_grad_()"), PLAUSIBLE),
        **dict.fromkeys(("{}.grad", "{}.item()", "{}.cpu()"), PLAUSIBLE),
        "{}.numpy()": GENERIC,
        **dict.fromkeys(("{}.float()", "{}.long()", "{}.sqrt()", "{}.abs()"), GENERIC),
        **dict.fromkeys(("{}.unsqueeze(-1)", "{}.unsqueeze(0)", "{}.unsqueeze(1)"), GENERIC),
        **dict.fromkeys(("{}.detach().requires_grad_()", "{}.contiguous()", "{}.data"), GENERIC),
        **dict.fromkeys(("{}.exp()", "{}.log()", "{}.relu()", "{}.bool()"), REMOTE),
        "torch.nn.Parameter({})": GENERIC,
    },
    ("array",): {"{}.copy()": PLAUSIBLE, "torch.from_numpy({})": PLAUSIBLE},
    ("tensor", "array"): {
        **dict.fromkeys(("{}.sum()", "{}.mean()"), PLAUSIBLE),
        "{}.T": GENERIC,
        **dict.fromkeys(("{}.squeeze()", "{}.sum(0)", "{}.shape", "{}.dtype", "len({})"), GENERIC),
        **dict.fromkeys(("{}.any()", "{}.all()", "~{}", "{}.flatten()", "{}[0]"), GENERIC),
    },
    ("tensor", "array", "number"): dict.fromkeys(("-{}", "{} ** 2", "{} / 2", "2 * {}"), REMOTE),
    ("number",): {
        **dict.fromkeys(("{} - 1", "{} + 1"), PLAUSIBLE),
        **dict.fromkeys(("int({})", "range({})", "max({}, 1)", "{} ** 0.5"), GENERIC),
    },
    ("sequence",): {
        **dict.fromkeys(("{}[0]", "torch.stack({})", "torch.tensor({})"), COMMON),
        **dict.fromkeys(("{}[1]", "{}[1:]", "list({})", "tuple({})", "len({})"), PLAUSIBLE),
        **dict.fromkeys(("{}[::-1]", "{}[-1]", "enumerate({})", "range(len({}))"), GENERIC),
    },
    ("text",): dict.fromkeys(
        ("{}.strip()", "{}.lower()", "{}.splitlines()", "float({})", "torch.device({})"), PLAUSIBLE
    ),
    ("other",): {"list({})": PLAUSIBLE, "{}.parameters()": PLAUSIBLE},
}


def edits(node: ast.expr, scope: Scope) -> Iterator[Edit]:
    match node:
        case ast.BinOp():
            yield from _arithmetic(node, scope)
        case ast.BoolOp() | ast.Compare():
            yield from _logic(node, scope)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
            yield from _constant(node, -value, scope)
        case ast.UnaryOp(operand=operand):
            yield scope.rewrite(node, code(operand), COMMON, "Do not negate it.", "remove")
            if isinstance(node.op, ast.Not):
                yield scope.rewrite(node, f"~{atom(operand)}", COMMON, "Use ~ in place of not.")
        case ast.Constant(value=value):
            yield from _constant(node, value, scope)
        case ast.Name() if node.id in scope.variables or node.id in scope.attributes:
            yield from _variable(node, scope)
        case ast.Name() if not scope.kinds(node):  # it may be a typing error
            for name in get_close_matches(node.id, scope.variables, n=2):
                yield scope.rewrite(node, name, COMMON, f"Use {name} in place of {node.id}.")
        case ast.Tuple(elts=items) | ast.List(elts=items) if len(items) <= 4:
            yield from _items(node, items, scope)
        case ast.IfExp(test=test, body=body, orelse=other):
            new = f"{atom(other)} if {atom(test)} else {atom(body)}"
            yield scope.rewrite(node, new, COMMON, "Swap the two branches.")
        case ast.Subscript():
            yield from subscript(node, scope)
    if isinstance(node, ast.Attribute | ast.Subscript | ast.Name) and scope.kinds(node):
        yield from _stand_ins(node, scope)
    if scope.field(node) in ("test", "ifs"):
        yield scope.rewrite(node, f"not {atom(node)}", PLAUSIBLE, "Reverse the condition.")
        if isinstance(node, ast.Name | ast.Attribute):
            yield scope.rewrite(node, f"{code(node)} is not None", CLASSIC, "Compare with None.")
    if not isinstance(node, ast.Constant | ast.Tuple) and scope.field(node) != "func":
        yield from _steps(node, scope)


def _arithmetic(node: ast.BinOp, scope: Scope) -> Iterator[Edit]:
    symbol, left, right = SYMBOLS[type(node.op)], node.left, node.right

    def joined(a: ast.expr | str, between: str, b: ast.expr | str) -> str:
        return f" {between} ".join(f"({x})" if isinstance(x, str) else atom(x) for x in (a, b))

    def rewrite(new: str, cost: float, words: str) -> Edit:
        return scope.rewrite(node, code(ast.parse(new)), cost, words)

    for meant, cost in MEANT.get(symbol, {}).items():
        yield rewrite(joined(left, meant, right), cost, f"Use {meant} in place of {symbol}.")
    if symbol in ("-", "/", "//", "%", "@", "**"):
        yield rewrite(joined(right, symbol, left), COMMON, f"Swap the two sides of {symbol}.")
    for kept, dropped in ((left, right), (right, left)):
        words = f"Leave out `{code(dropped)}`."
        yield scope.rewrite(node, code(kept), PLAUSIBLE, words, "remove")
    words = "Put the brackets elsewhere."
    if isinstance(left, ast.BinOp):
        inner = joined(left.right, symbol, right)
        yield rewrite(joined(left.left, SYMBOLS[type(left.op)], inner), COMMON, words)
    if isinstance(right, ast.BinOp):
        inner = joined(left, symbol, right.left)
        yield rewrite(joined(inner, SYMBOLS[type(right.op)], right.right), COMMON, words)
    # A method on one side may belong on the whole, as in a.mean() ** 2, or on the other side.
    for side in (left, right):
        if method := split_method(side):
            owner, call = method
            a, b = (owner, right) if side is left else (left, owner)
            yield rewrite(f"({joined(a, symbol, b)}){call}", PLAUSIBLE, words)
            moved = (a, atom(b) + call) if side is left else (atom(a) + call, b)
            yield rewrite(joined(moved[0], symbol, moved[1]), PLAUSIBLE, f"Move `{call}`.")
    if symbol == "//":
        yield rewrite(f"-(-{atom(left)} // {atom(right)})", COMMON, "Round the quotient up.")


def _logic(node: ast.BoolOp | ast.Compare, scope: Scope) -> Iterator[Edit]:
    if isinstance(node, ast.BoolOp):
        symbol, sides = SYMBOLS[type(node.op)], node.values
        for side in sides:
            yield scope.rewrite(node, code(side), PLAUSIBLE, f"Test only `{code(side)}`.", "remove")
    elif len(node.ops) == 1:
        symbol, sides = SYMBOLS[type(node.ops[0])], [node.left, *node.comparators]
        if "nan" in code(sides[1]).lower() and symbol in ("==", "!=", "is", "is not"):
            test = "!=" if symbol in ("==", "is") else "=="
            words = "NaN equals nothing, not even itself: test for it with isnan()."
            yield scope.rewrite(node, f"{atom(sides[0])} {test} {atom(sides[0])}", CLASSIC, words)
    else:
        return
    for meant, cost in MEANT[symbol].items():
        new = code(ast.parse(f" {meant} ".join(map(atom, sides))))
        yield scope.rewrite(node, new, cost, f"Use {meant} in place of {symbol}.")


def _constant(node: ast.expr, value: object, scope: Scope) -> Iterator[Edit]:
    if isinstance(scope.parents[node], ast.UnaryOp):
        return
    others: dict[str, float] = {}
    match value:
        case bool():
            others = {repr(not value): COMMON}
        case int():
            others = dict.fromkeys(map(repr, (0, 1, -1, -value, float(value))), PLAUSIBLE)
            others |= dict.fromkeys(map(repr, (value + 1, value - 1)), COMMON)
            others |= {repr(value * 10): GENERIC} if value >= 5 else {"None": GENERIC}
        case float():
            scaled = (value * factor for factor in (10, 0.1, 2, 0.5, -1, 100, 0.01))
            others = {repr(float(f"{x:g}")): PLAUSIBLE for x in (0, 1, *scaled)}
        case str():
            words = next((w.split() for w in _WORDS if value in w.split()), [])
            names = {part.attr for part in scope.nodes if isinstance(part, ast.Attribute)}
            words += get_close_matches(value, sorted(names), n=2)
            others = dict.fromkeys(
                map(repr, _SEPARATORS if value in _SEPARATORS else words), COMMON
            )
    if isinstance(value, int | float) and scope.field(node) != "defaults":
        for name in scope.of_kind(scope.variables, "number"):
            others[name] = COMMON if name in scope.unread else GENERIC
        for name in scope.of_kind(scope.variables, "tensor", "sequence") if value == 1 else ():
            others[f"len({name})"] = GENERIC
        others |= {"float('nan')": PLAUSIBLE} if value == 0 and type(value) is float else {}
    for other, cost in others.items():
        if other != repr(value):
            yield scope.rewrite(node, other, cost, f"Use {other} in place of {value!r}.")


def _variable(node: ast.Name, scope: Scope) -> Iterator[Edit]:
    if node.id in scope.attributes:
        yield scope.rewrite(node, f"self.{node.id}", CLASSIC, f"Use self.{node.id}.")
    held = scope.kinds(node) - {"none"}
    for name in scope.variables:
        if name != node.id:
            cost = PLAUSIBLE if not held or scope.may_be(name, *held) else REMOTE
            cost = COMMON if name in scope.unread else cost
            yield scope.rewrite(node, name, cost, f"Use {name} in place of {node.id}.")


def _stand_ins(node: ast.expr, scope: Scope) -> Iterator[Edit]:
    """Yield the other things of its kind that the definition holds, such as self.v[i]."""
    kinds = scope.kinds(node) - {"callable", "other", "none"}
    others = [
        code(other)
        for other in scope.expressions
        if isinstance(other, ast.Attribute | ast.Subscript) and scope.kinds(other) & kinds
    ]
    if not isinstance(node, ast.Name):
        others += (name for name in scope.variables if scope.kinds(name) & kinds)
    else:  # x for x - mean, which is computed elsewhere
        sums = (other for other in scope.expressions if isinstance(other, ast.BinOp))
        others += (code(other) for other in sums if code(other.left) == node.id)
    for other in dict.fromkeys(others):
        if other != code(node):
            words = f"Use {other} in place of {code(node)}."
            yield scope.rewrite(node, other, PLAUSIBLE + 0.5, words)


def exchanges(scope: Scope) -> Iterator[Edit]:
    """Yield two variables exchanged: in one statement, in like places, or everywhere."""
    groups: dict[object, list[ast.Name]] = defaultdict(list)
    for node in scope.expressions:
        if isinstance(node, ast.Name) and node.id in scope.variables:
            everywhere = ["parameters"] if node.id in scope.parameters else []
            for key in (scope.statement(node), scope.role(node), *everywhere):
                groups[key].append(node)
    for nodes in groups.values():
        for a, b in combinations(dict.fromkeys(node.id for node in nodes), 2):
            if scope.kinds(a) == scope.kinds(b):
                pair = sorted((node for node in nodes if node.id in (a, b)), key=span)
                splices = tuple((span(node), b if node.id == a else a) for node in pair)
                yield Edit(pair[0].lineno, COMMON + 0.75, "change", f"Swap {a} and {b}.", splices)


def swaps(items: list[str]) -> Iterator[tuple[list[str], str]]:
    """Yield the items with each two of them exchanged, and the words for that."""
    for i, j in combinations(range(len(items)), 2):
        if items[i] != items[j]:
            swapped = [*items]
            swapped[i], swapped[j] = items[j], items[i]
            yield swapped, f"Swap `{items[i]}` and `{items[j]}`."


def _items(node: ast.expr, items: list[ast.expr], scope: Scope) -> Iterator[Edit]:
    form = "[{}]" if isinstance(node, ast.List) else "({})"
    for swapped, words in swaps([*map(code, items)]):
        yield scope.rewrite(node, form.format(", ".join(swapped)), COMMON, words)
    for item in items if len(items) <= 2 else ():
        yield scope.rewrite(node, code(item), GENERIC, f"Use only `{code(item)}`.", "remove")
    if len(items) == 2 and all(isinstance(item, ast.Name) for item in items):
        for pair in map(", ".join, pairwise(scope.variables)):
            if form.format(pair) != code(node):
                yield scope.rewrite(node, form.format(pair), PLAUSIBLE + 0.5, f"Use {pair}.")
    if isinstance(node, ast.List) and len(items) == 1:
        for name in scope.of_kind(scope.variables, "tensor"):
            new = f"[{code(items[0])}, {name}]"
            yield scope.rewrite(node, new, PLAUSIBLE, f"Add {name} to the list.", "add")


def subscript(node: ast.Subscript, scope: Scope) -> Iterator[Edit]:
    """Yield the edits to the indices of something that is read or written."""
    axes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    old = [*map(code, axes)]

    def indexed(new: list[str], cost: float, words: str = "") -> Edit:
        words = words or f"Index with [{', '.join(new)}]."
        return scope.rewrite(node, f"{atom(node.value)}[{', '.join(new)}]", cost, words)

    yield scope.rewrite(node, code(node.value), COMMON + 0.5, "Leave out the index.", "remove")
    yield indexed([":", *old], PLAUSIBLE)
    for swapped, words in swaps(old):
        yield indexed(swapped, COMMON, words)
    for n, axis in enumerate(axes):
        if isinstance(axis, ast.Slice):
            bounds = (axis.lower, axis.upper, axis.step)
            low, high, step = (code(bound) if bound else "" for bound in bounds)
            others = [f"{high}:{low}", f"{low}:", f":{high}", low, high, f"{low or 1}:{high}"]
            others += [f"{low}:{high or -1}", f"{low}:{high}" * bool(step), "..."]
            if axis.lower and axis.upper:
                others += [f"{low}:{atom(axis.lower)} + {atom(axis.upper)}"]
        elif isinstance(axis, ast.Starred):
            others = []
        else:
            others = [f"{old[n]}:", f":{old[n]}", f"{old[n]}:{atom(axis)} + 1"]
        for other in filter(None, others):
            if other != old[n]:
                yield indexed([*old[:n], other, *old[n + 1 :]], COMMON + 0.5)
    if isinstance(node.ctx, ast.Load) and scope.may_be(node.value, "callable"):
        arguments = (text for axis, text in zip(axes, old) if not isinstance(axis, ast.Slice))
        new = f"{atom(node.value)}({', '.join(arguments)})"
        yield scope.rewrite(node, new, COMMON, "Call it, with round brackets.")


def _steps(node: ast.expr, scope: Scope) -> Iterator[Edit]:
    parent = scope.parents[node]
    named = isinstance(node, ast.Name) and node.id not in scope.variables  # such as torch
    if named or isinstance(parent, ast.Expr):
        return
    steps = {
        step: cost
        for kinds, table in _STEPS.items()
        if scope.may_be(node, *kinds)
        for step, cost in table.items()
    }
    whole = isinstance(parent, ast.stmt | ast.Tuple) or called(parent) == "append"
    if scope.may_be(node, "tensor", "array", "number"):
        for name in scope.of_kind(scope.unread, "number", "tensor", "array"):
            steps |= {f"{{}} {symbol} {name}": PLAUSIBLE for symbol in "*/+-"}
        for name in scope.of_kind(scope.variables, "number") if whole else ():
            steps = {f"{{}} {symbol} {name}": REMOTE for symbol in "/*+-"} | steps
        if isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.MatMult):
            steps["{}.T"] = COMMON
    if scope.may_be(node, "tensor"):
        for name in scope.of_kind(scope.parameters, "tensor")[:1] if whole else ():
            steps |= {f"{{}}.to({name}.dtype)": GENERIC, f"{{}} / len({name})": REMOTE}
        for name in scope.variables:
            if "dim" in name or "axis" in name:
                steps[f"{{}}.unsqueeze({name})"] = GENERIC
            elif "device" in name or "type" in name or scope.kinds(name) == {"other"}:
                steps[f"{{}}.to({name})"] = PLAUSIBLE
    source, bracketed = code(node), atom(node)
    for step, cost in steps.items():
        # A step belongs where a value is made, more often than where it is used.
        cost += 0 if whole or not isinstance(node, ast.Name) else 0.25
        new = step.format(source if "({}" in step else bracketed)
        shown = step.removeprefix("{}").strip().format("..." if "({}" in step else "")
        yield scope.rewrite(node, new, cost, f"Add `{shown.strip()}`.", "add")
