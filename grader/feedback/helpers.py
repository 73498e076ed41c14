"""Blames a broken exercise for the failures of those that call it."""

import ast
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from grader.program.parsing import parse
from grader.result import ExerciseResult, Result, TestResult
from grader.submission import Submission

# A broken helper explains none of the others, such as a forbidden call.
_INHERITED = ("mismatch", "check", "raised", "not_raised", "unusable", "changed_input")


def helpers_of(submission: Submission, exercises: Iterable[str]) -> dict[str, list[str]]:
    """Return for each exercise the others that its code names, itself or through functions."""
    uses: dict[str, set[str]] = defaultdict(set)
    for source in reversed(submission.sources):
        for node in (node for cell in source.cells for node in parse(cell.text)):
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                uses[node.name] = _global_names(node)
    owners = {name: name.partition(".")[0] for name in exercises}

    def reached(start: str) -> set[str]:
        found, waiting = set[str](), [start]
        while waiting:
            waiting += (new := uses[waiting.pop()] - found)
            found |= new
        return found - {start}

    reach = {owner: reached(owner) for owner in owners.values()}
    return {
        name: [
            other
            for other, theirs in owners.items()
            if (theirs in reach[own] and own not in reach[theirs])
            or (other == f"{own}.__init__" and name != other)
        ]
        for name, own in owners.items()
    }


def _global_names(node: ast.stmt) -> set[str]:
    names, local = set[str](), set[str]()
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            (names if isinstance(part.ctx, ast.Load) else local).add(part.id)
        elif isinstance(part, ast.arg):
            local.add(part.arg)
    return names - local


def blame_helpers(result: Result, submission: Submission) -> Result:
    """Return the result with advice to mend a broken helper, in place of any diagnosis."""
    broken = [
        exercise.name
        for exercise in result.exercises
        if any(test.status == "failed" and not test.hidden for test in exercise.tests)
    ]
    if len(broken) < 2:
        return result
    helpers = helpers_of(submission, broken)

    def blamed(test: TestResult, helper: str) -> TestResult:
        if not test.failure or test.failure.kind not in _INHERITED:
            return test
        advice = f"It uses {helper}, which fails its own tests. Mend that first."
        return replace(test, failure=replace(test.failure, diagnosis=advice, helper=helper))

    def revised(exercise: ExerciseResult) -> ExerciseResult:
        if not (used := helpers.get(exercise.name)):
            return exercise
        helper = min(used, key=lambda name: len(helpers[name]))
        return replace(exercise, tests=tuple(blamed(test, helper) for test in exercise.tests))

    return replace(result, exercises=tuple(map(revised, result.exercises)))
