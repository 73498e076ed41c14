"""What a failing run shows by itself: a result thrown away, or where a value first went astray.

Each sentence states only what was seen.
"""

import ast
from collections.abc import Callable, Iterator
from operator import attrgetter

from grader.feedback.runs import Run, Seen
from grader.program.edits import span
from grader.program.edits.scope import called, code
from grader.result import Failure, Suspect

type Clues = Iterator[tuple[ast.expr | ast.stmt, str]]

# These are mistakes of the line that raises them, unless a None came from elsewhere.
_LOCAL_ERRORS = ("NameError", "AttributeError", "ModuleNotFoundError", "ImportError")


def find(runs: list[Run], failure: Failure, exercise: str) -> Suspect | None:
    """Return the most telling clue."""
    for look in (_thrown_away, _none, _cut_graph, _dtype, _broadcast):
        for run in runs:
            for node, reason in look(run, failure):
                return Suspect(run.locate(node.lineno), reason)
    if failure.error in _LOCAL_ERRORS and not any(_nones(run, failure) for run in runs):
        return Suspect(failure.location)
    for run in runs if not failure.error else ():
        for name in _unused_arguments(run) if run.belongs_to(exercise) else ():
            return Suspect(None, f"{run.definition.name} never uses its argument {name}.")
    return None


def _thrown_away(run: Run, failure: Failure) -> Clues:
    for node in run.nodes:
        if not isinstance(node, ast.Expr) or not (seen := run.held(value := node.value)):
            continue
        if isinstance(value, ast.Attribute) and seen.kinds == {"callable"}:
            yield node, f"This names {value.attr} without calling it, so nothing happens."
        elif seen.kinds <= {"tensor", "array", "text"} and _only_computes(value):
            yield node, "This line computes a new value, and throws it away."


def _only_computes(node: ast.expr) -> bool:
    if not isinstance(node, ast.Call):
        return isinstance(node, ast.BinOp | ast.Compare)
    if not isinstance(node.func, ast.Attribute) or code(node.func.value) == "self":
        return False
    writes = any(keyword.arg in ("out", "inplace") for keyword in node.keywords)
    return not (writes or called(node).endswith("_") or called(node) in ("pop", "step", "readline"))


def _on_failing_line(run: Run, failure: Failure) -> list[ast.expr]:
    line = run.line_of(failure.location) if failure.error else None
    return [node for node in run.nodes if isinstance(node, ast.expr) and node.lineno == line]


def _nones(run: Run, failure: Failure) -> list[ast.expr]:
    nodes = _on_failing_line(run, failure)
    return [node for node in nodes if (seen := run.held(node)) and "none" in seen.kinds]


def _none(run: Run, failure: Failure) -> Clues:
    for node in _nones(run, failure) or _returned(run, failure):
        origin = _origin(run, node, attrgetter("kinds"), {"none"})
        if isinstance(origin, ast.Call) and called(origin) != "get":
            yield origin, f"{called(origin)}() gives None here, and that None is used as a value."


def _cut_graph(run: Run, failure: Failure) -> Clues:
    for node in _on_failing_line(run, failure):
        match node:
            case (
                ast.Call(func=ast.Attribute(attr="backward", value=output))
                | ast.Call(func=ast.Attribute(attr="grad"), args=[output, *_])
            ) if (seen := run.held(output)) and seen.kinds == {"tensor"} and not seen.tracked:
                cuts = (part for part in _upstream(run, output) if _cuts(run, part))
                for cut in cuts:
                    yield cut, f"The graph is cut here: `{code(cut)}` is not tracked."


def _cuts(run: Run, node: ast.expr) -> bool:
    if not isinstance(node, ast.Call) or not (seen := run.held(node)) or seen.tracked:
        return False
    inputs = (run.held(part) for part in _operands(node))
    cutting = called(node) in ("detach", "item", "tensor", "Tensor", "numpy", "float", "tolist")
    return cutting and any(held and held.tracked for held in inputs)


def _dtype(run: Run, failure: Failure) -> Clues:
    if not failure.comparison or failure.comparison.aspect != "dtype":
        return
    for node in _returned(run, failure):
        if (result := run.held(node)) and (dtype := result.dtype):
            origin = _origin(run, node, attrgetter("dtype"), dtype)
            if origin and not isinstance(origin, ast.Name):
                yield origin, f"The result's dtype, {dtype.removeprefix('torch.')}, starts here."


def _broadcast(run: Run, failure: Failure) -> Clues:
    for node in run.nodes:
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            held = (run.held(part) for part in (node.left, node.right, node))
            left, right, both = (seen.shape if seen else None for seen in held)
            if both and (n := both[0]) > 1 and {left, right} == {(n, 1), (n,)}:
                yield node, f"Here the shapes {left} and {right} broadcast to {both}."


def _unused_arguments(run: Run) -> Iterator[str]:
    names = [node for node in run.nodes if isinstance(node, ast.Name)]
    read = {name.id for name in names if isinstance(name.ctx, ast.Load)}
    if read & {"locals", "vars"} or not isinstance(run.definition.node, ast.FunctionDef):
        return
    read |= {code(node.target) for node in run.nodes if isinstance(node, ast.AugAssign)}
    for argument in run.definition.node.args.args:
        if argument.arg not in {*read, "self", "cls"} and argument.arg[0] != "_":
            yield argument.arg


def _returned(run: Run, failure: Failure) -> list[ast.expr]:
    """Return the expressions that were returned, or their items."""
    values = (n.value for n in run.nodes if isinstance(n, ast.Return) and n.value)
    items = (item for v in values for item in (v.elts if isinstance(v, ast.Tuple) else [v]))
    return [item for item in items if run.held(item) and not failure.error]


def _operands(node: ast.expr) -> list[ast.expr]:
    parts = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return [node.func.value, *parts[1:]]
    return parts


def _sources(run: Run, node: ast.expr) -> list[ast.expr]:
    """Return what an expression's value is made from: for a variable, its latest assignment."""
    if not isinstance(node, ast.Name):
        return _operands(node)
    earlier = [
        part.value
        for part in run.nodes
        if isinstance(part, ast.Assign) and [*map(code, part.targets)] == [node.id]
        if span(part)[2:] <= span(node)[:2] and run.held(part.value)
    ]
    added = [
        part.value
        for part in run.nodes
        if isinstance(part, ast.AugAssign) and code(part.target) == node.id
        if span(part)[2:] <= span(node)[:2]
    ]
    return [*sorted(earlier, key=span)[-1:], *added]


def _upstream(run: Run, node: ast.expr) -> list[ast.expr]:
    """Return all that flows into an expression, nearest first."""
    found = [node]
    for part in found:
        found += (source for source in _sources(run, part) if source not in found)
    return found


def _origin(
    run: Run, node: ast.expr, aspect: Callable[[Seen], object], value: object
) -> ast.expr | None:
    """Return where a property of a value first appears, if the value has it."""
    if not ((seen := run.held(node)) and aspect(seen) == value):
        return None
    origins = (_origin(run, source, aspect, value) for source in _sources(run, node))
    return next(filter(None, origins), node)
