"""Copies of the model solution, each with one small edit."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

from msgspec.structs import replace

from grader.course import Assignment
from grader.program.attempts import original_stubs
from grader.program.edits import Definition, definitions, edits
from grader.program.edits.edit import PLAUSIBLE
from grader.program.project import Project, root_of
from grader.submission import Submission, decode_module

# What is added to a right answer, such as a clone(), mostly changes nothing.
_ACTIONS = ("change", "remove", "move", "swap")


@dataclass(frozen=True)
class Mutant:
    file: str
    line: int
    name: str  # of the definition
    exercises: tuple[str, ...]  # those that reach it
    old: str  # the lines that differ
    new: str
    text: str  # of the whole file

    def within(self, model: Submission) -> Submission:
        return replace(model, files=model.files | {self.file: self.text.encode()})


def mutants(assignment: Assignment, model: Submission) -> list[Mutant]:
    """Return the mutants, with the likeliest slips of every definition first."""
    project, stubs = Project(model, assignment), original_stubs(assignment)
    reached = {
        name: {s.place for s in project.needs(assignment.module_of(name), [root_of(name)])}
        for name in assignment.exercises
    }
    found = []
    for source in model.sources:
        stub = decode_module(source.name, stubs.get(source.name, b"")).cells[0].text
        given = {ast.dump(definition.node) for definition in definitions(stub)}
        for definition in definitions(source.cells[0].text):
            exercises = tuple(
                name
                for name, exercise in assignment.exercises.items()
                if exercise.in_process or (source.name, definition.top.lineno) in reached[name]
            )
            if exercises and ast.dump(definition.node) not in given:
                found.append(_mutants_of(definition, source.name, exercises))
    return list(filter(None, chain.from_iterable(zip_longest(*found))))


def _mutants_of(definition: Definition, file: str, exercises: tuple[str, ...]) -> Iterator[Mutant]:
    lines, top = definition.text.split("\n"), definition.top
    own = "\n".join(lines[top.lineno - 1 : top.end_lineno])
    seen = {None, _meaning(own)}
    for edit in edits(definition):
        # Decorators lie above the statement's first line, and no edit touches them.
        if edit.action in _ACTIONS and edit.cost <= PLAUSIBLE:
            if (meaning := _meaning(edit.apply(own, top.lineno))) in seen:
                continue
            seen.add(meaning)
            first, last = min(edit.lines), max(edit.lines)
            old = "\n".join(lines[first - 1 : last])
            new, text = edit.apply(old, first), edit.apply(definition.text)
            yield Mutant(file, first, definition.name, exercises, old, new, text)


def _meaning(code: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(code))
    except SyntaxError:
        return None
