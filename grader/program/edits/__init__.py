"""Small edits to source: the slips that beginners make, and so the changes that mend them.

    for definition in definitions(text):
        for edit in edits(definition):
            print(edit.line, edit.words, edit.apply(text))

Nothing here runs code or knows a course.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from grader.program.edits import calls, expressions, statements
from grader.program.edits.edit import GENERIC, Edit, Kind, Kinds, Span, span
from grader.program.edits.scope import Definition, Scope, code, definitions

__all__ = ["Definition", "Edit", "Kind", "Kinds", "Span", "definitions", "edits", "span"]

_MOST_AT_ONCE = 4


def edits(definition: Definition, kinds: Kinds | None = None) -> list[Edit]:
    """Return the edits to one definition, likeliest first.

    `kinds` says what each expression held in a run. It rules out edits such as `3.clone()`.
    """
    scope = Scope(definition, kinds or {})
    found = [*statements.edits(scope)]
    alike: dict[object, list[Edit]] = defaultdict(list)
    for node in scope.expressions:
        for edit in (*expressions.edits(node, scope), *calls.edits(node, scope)):
            found.append(edit)
            alike[edit.words, scope.role(node)].append(edit)
            alike[edit.words, code(node)].append(edit)
    for edit in found:
        if edit.cost < GENERIC:
            alike[edit.words].append(edit)
    found += [*_together(list(alike.values())), *expressions.exchanges(scope)]
    distinct: dict[object, Edit] = {}
    for edit in sorted(found, key=lambda edit: edit.cost):
        distinct.setdefault(edit.splices, edit)
    return [edit for edit in distinct.values() if edit.splices]


def _together(groups: list[list[Edit]]) -> Iterator[Edit]:
    """Yield each edit made in all its places at once, since a slip made for w is made for b."""
    for group in groups:
        if not 1 < len(group) <= _MOST_AT_ONCE or group[0].action in ("insert", "move", "swap"):
            continue
        splices = sorted(splice for edit in group for splice in edit.splices)
        if all(a[0][2:] < b[0][:2] for a, b in pairwise(splices)):
            first = min(group, key=lambda edit: edit.line)
            yield replace(first, cost=first.cost + 0.5, splices=tuple(splices))
