"""Edits to calls and attributes: the wrong function, a missing argument, missing brackets."""

import ast
from collections.abc import Iterator
from itertools import permutations

from grader.program.edits.edit import CLASSIC, COMMON, GENERIC, PLAUSIBLE, Edit
from grader.program.edits.expressions import SYMBOLS, swaps
from grader.program.edits.scope import Scope, atom, called, code, split_method

# Names that get mistaken for one another.
_CONFUSED = """
    sum mean nanmean nansum, sum cumsum prod, std var, max min, max amax argmax maximum,
    min amin argmin minimum, maximum minimum, argmax argmin, sort argsort, any all,
    view reshape, reshape permute, transpose permute movedim, T mT, flatten squeeze,
    squeeze unsqueeze, repeat expand repeat_interleave, cat stack, vstack hstack, split chunk,
    tensor from_numpy as_tensor Tensor, array asarray, zeros ones empty, zeros zeros_like,
    zeros_like ones_like empty_like, ones ones_like, new_zeros new_ones, rand randn, range arange,
    rand_like randn_like, randperm arange, randint randperm, choice permutation, sample choices,
    shuffle permutation, float double long int bool, float32 float64 int64, detach clone,
    copy clone deepcopy, grad data, numpy tolist item, mm matmul bmm mul dot outer, add sub,
    mul div, sqrt square abs, exp log, log log2 log10, floor ceil round, isnan isinf isfinite,
    softmax log_softmax, relu sigmoid tanh, ReLU Sigmoid Tanh, MSELoss L1Loss, SGD Adam,
    mse_loss l1_loss, nll_loss cross_entropy, train eval, no_grad enable_grad inference_mode,
    step zero_grad, retain_grad requires_grad_, append extend, split splitlines, keys values items,
    values indices, shape ndim, size numel dim, dtype device, seed manual_seed, nan inf
"""
_GROUPS = [group.split() for group in _CONFUSED.split(",")]
_METHODS = {name for group in _GROUPS for name in group} - {"T", "mT", "grad", "data", "shape"}
_METHODS |= {"backward", "zero_", "cpu", "contiguous", "is_available", "parameters", "strip", "t"}
_REDUCTIONS = "sum mean nanmean nansum std var max min amax amin argmax argmin prod norm logsumexp"
_FACTORIES = "zeros ones empty full eye arange linspace tensor as_tensor rand randn randperm array"
# Arguments that get left out, by the functions that take them.
_FORGOTTEN = {
    _REDUCTIONS: "keepdim=True keepdims=True",
    "std var": "correction=0 ddof=1",
    "backward grad": "retain_graph=True create_graph=True",
    "sort argsort": "descending=True",
    "sorted": "reverse=True",
    "topk": "largest=False",
    "meshgrid": "indexing='ij'",
    "DataLoader": "shuffle=True",
    "choice": "replace=False",
    "to": "copy=True",
    "MSELoss mse_loss": "reduction='sum'",
    _FACTORIES: "dtype=torch.float32 dtype=torch.long requires_grad=True",
}
_TAKE_AN_AXIS = f"{_REDUCTIONS} cat stack concatenate sort argsort softmax log_softmax cumsum "
_TAKE_AN_AXIS += "squeeze flatten split chunk topk any all size"


def edits(node: ast.expr, scope: Scope) -> Iterator[Edit]:
    if isinstance(node, ast.Attribute):
        yield from _attribute(node, scope)
    elif isinstance(node, ast.Call):
        yield from _call(node, scope)
        yield from _arguments(node, scope)
    elif isinstance(node, ast.Name) and scope.field(node) == "func":
        for name in _confused(node.id):
            yield scope.rewrite(node, name, PLAUSIBLE, f"Use {name} in place of {node.id}.")
    if isinstance(node, ast.Name | ast.Attribute) and scope.field(node) != "func":
        likely = isinstance(node, ast.Attribute) and node.attr in _METHODS
        if "callable" in scope.kinds(node) or (likely and not scope.kinds(node)):
            yield scope.rewrite(node, f"{code(node)}()", CLASSIC, "Call it, with ().", "add")
            for name in scope.variables:
                new = f"{code(node)}({name})"
                yield scope.rewrite(node, new, PLAUSIBLE, f"Call it with {name}.", "add")


def _confused(name: str) -> list[str]:
    return [other for group in _GROUPS if name in group for other in group if other != name]


def _attribute(node: ast.Attribute, scope: Scope) -> Iterator[Edit]:
    owner, name = atom(node.value), node.attr
    others: dict[str, float] = dict.fromkeys(_confused(name), COMMON)
    if owner == "self":
        others |= {other: PLAUSIBLE for other in scope.attributes if other != name}
    if scope.field(node) != "func":
        if scope.may_be(node.value, "tensor", "array", "sequence"):
            yield scope.rewrite(node, code(node.value), COMMON, f"Leave out .{name}.", "remove")
    elif scope.may_be(node.value, "tensor") and not name.startswith("_"):
        others[name.removesuffix("_") if name.endswith("_") else f"{name}_"] = COMMON
    for other, cost in others.items():
        yield scope.rewrite(node, f"{owner}.{other}", cost, f"Use {other} in place of {name}.")


def _call(node: ast.Call, scope: Scope) -> Iterator[Edit]:
    function, name = node.func, called(node)
    plain = [argument for argument in node.args if not isinstance(argument, ast.Starred)]
    if isinstance(scope.parents[node], ast.Expr):
        return
    method = split_method(node)
    if method and scope.may_be(method[0], "tensor", "array", "text", "sequence"):
        owner, call = method
        yield scope.rewrite(node, code(owner), COMMON, f"Leave out .{name}().", "remove")
        if earlier := split_method(owner):
            new = atom(earlier[0]) + call + earlier[1]
            yield scope.rewrite(node, new, PLAUSIBLE, f"Call {name} before {called(owner)}.")
        if isinstance(owner, ast.BinOp):
            symbol, left, right = SYMBOLS[type(owner.op)], atom(owner.left), atom(owner.right)
            for new in (f"{left}{call} {symbol} {right}", f"{left} {symbol} {right}{call}"):
                yield scope.rewrite(node, new, PLAUSIBLE, f"Call {name} on one side only.")
    for argument in plain[:1]:
        yield scope.rewrite(node, code(argument), PLAUSIBLE, f"Leave out {name}().", "remove")
    if "callable" not in scope.kinds(function) and not node.keywords:
        new = f"{atom(function)}[{', '.join(map(code, plain))}]" if plain else code(function)
        cost = CLASSIC if scope.kinds(function) else GENERIC
        yield scope.rewrite(node, new, cost, f"Do not call {code(function)}: it is no function.")
    for new in _sizes(node, scope):
        yield scope.rewrite(node, new, PLAUSIBLE, f"Use {new} in place of {code(node)}.")
    for variable in scope.variables if name in scope.variables else ():  # it was computed before
        yield scope.rewrite(node, variable, PLAUSIBLE, f"Use {variable} in place of {code(node)}.")


def _sizes(node: ast.Call, scope: Scope) -> list[str]:
    """Return the other ways to count what `len(x)` or `x.numel()` counts."""
    match node:
        case (
            ast.Call(func=ast.Name(id="len"), args=[owner])
            | ast.Call(func=ast.Attribute(attr="numel" | "dim", value=owner), args=[])
        ) if not isinstance(owner, ast.Starred):
            axes = ["1", "-1", *scope.of_kind(scope.parameters, "number")]
            forms = ["len({})", "{}.numel()", "{}.ndim", "sum(map(len, {}))"]
            forms += [f"{{}}.shape[{axis}]" for axis in axes]
            return [new for form in forms if (new := form.format(atom(owner))) != code(node)]
    return []


def _arguments(node: ast.Call, scope: Scope) -> Iterator[Edit]:
    name = called(node)
    args, keywords = [*map(code, node.args)], [*map(code, node.keywords)]
    given = {keyword.arg for keyword in node.keywords}

    def call(*arguments: str) -> str:
        return f"{atom(node.func)}({', '.join(arguments)})"

    for swapped, words in swaps(args) if len(args) <= 4 else ():
        yield scope.rewrite(node, call(*swapped, *keywords), COMMON, words)
    if name == "permute" and len(args) <= 4:
        for order in permutations(args):
            yield scope.rewrite(node, call(*order, *keywords), COMMON, "Order the axes otherwise.")
    everything = [*args, *keywords]
    for n, argument in enumerate(everything):
        new = call(*everything[:n], *everything[n + 1 :])
        cost = COMMON if n >= len(args) else PLAUSIBLE
        yield scope.rewrite(node, new, cost, f"Leave out `{argument}`.", "remove")
    if len(args) > 1:
        new = call(f"[{', '.join(args)}]", *keywords)
        yield scope.rewrite(node, new, PLAUSIBLE, "Pass the arguments as one list.")
    if len(args) == 1 and args[0][0] != "*" and scope.may_be(node.args[0], "sequence"):
        new = call(f"*{atom(node.args[0])}", *keywords)
        yield scope.rewrite(node, new, PLAUSIBLE, "Unpack the argument, with *.")
    if name == "range":
        for step in scope.of_kind(scope.variables, "number") if len(args) <= 2 else ():
            new = call(*["0", *args][-2:], step)
            yield scope.rewrite(node, new, PLAUSIBLE, f"Step by {step}.", "add")
    for extra, likelihood in _missing(name, scope).items():
        key, named, _ = extra.partition("=")
        if not (named and key in given):
            new = call(*everything, extra) if named else call(*args, extra, *keywords)
            yield scope.rewrite(node, new, likelihood, f"Pass `{extra}` to {name}.", "add")


def _missing(function: str, scope: Scope) -> dict[str, float]:
    """Return the arguments that a call of the function may lack, each with its cost."""
    found: dict[str, float] = {}
    if function in _TAKE_AN_AXIS.split():
        found |= dict.fromkeys(("0", "1", "-1"), PLAUSIBLE)
        for name in scope.of_kind(scope.parameters, "number"):
            found |= {f"dim={name}": COMMON, f"dim={name}, keepdim=True": COMMON + 0.5}
    for functions, extras in _FORGOTTEN.items():
        if function in functions.split():
            found |= dict.fromkeys(extras.split(), COMMON)
    for name in scope.of_kind(scope.parameters, "tensor")[:2]:
        if function in _FACTORIES.split():
            dtype, device = f"dtype={name}.dtype", f"device={name}.device"
            found |= dict.fromkeys((dtype, device, f"{dtype}, {device}"), COMMON)
    if function.startswith("rand"):
        found |= {f"generator={name}": COMMON for name in scope.of_kind(scope.variables, "other")}
    if function in ("backward", "grad"):
        found |= {
            f"torch.ones_like({v})": GENERIC for v in scope.of_kind(scope.variables, "tensor")
        }
    for name in scope.unread:
        found |= {name: COMMON, f"{name}={name}": COMMON}
    return found
