"""Finds the cases that count: those that an exercise's arguments select and the model passes."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from math import ceil, log2
from pathlib import PurePosixPath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader.course import Assignment
from grader.course.files import is_students
from grader.errors import GraderFault, Refused
from grader.feedback import faults
from grader.intake.code import load_model
from grader.judge.in_process.layout import is_handed_in, staff_layout
from grader.judge.in_process.running import Case, Outcome, Report, Runner, has_passed
from grader.judge.messages import Test
from grader.sandbox.host.process import Died
from grader.sandbox.in_process import Layout, Listed, Verdict
from grader.submission import Submission
lazy from grader.judge.suite import Suite

_MODEL_SECONDS = 300
_TIMES_THE_MODEL = 10
_LEAST_MODEL_SECONDS = 0.25


class Part(Struct, frozen=True):
    """What is known of the public suite, or of the hidden one, before any student is judged."""

    hidden: bool
    cases: tuple[Case, ...]  # those that count
    load_seconds: float  # the limit for importing a test file, with all that it imports
    on_stub: tuple[str, ...]  # how each case ends on the stub
    replaced: frozenset[str]  # what the suite itself replaces, which is no tampering
    caches: dict[str, bytes] = {}
    not_counted: tuple[tuple[str, str], ...] = ()  # an exercise, and a case with the reason


class Baseline(Struct, frozen=True):
    parts: tuple[Part, ...]
    tests: tuple[Test, ...]


class Review(Struct, frozen=True):
    """What an author should know of one exercise's tests."""

    exercise: str
    passed_by_stub: tuple[str, ...]
    not_counted: tuple[str, ...]


def baseline(suite: Suite) -> Baseline:
    """Run the model solution and the stub, or in a student's copy read what `release` stored."""
    assignment = suite.assignment
    stored = assignment.root / _stored_name(assignment)
    if assignment.staff_folder.is_dir():
        parts = _survey(suite, suite.public_only)
    elif stored.is_file():
        parts = [msgspec.json.decode(stored.read_bytes(), type=Part)]
    else:
        raise Refused(
            f"{assignment.id} needs the model solution in {assignment.staff_folder}, which "
            "decides the cases that count. In a student's copy, get the latest release."
        )
    tests = dict.fromkeys(case.test for part in parts for case in part.cases)
    unseen = [name for name in _exercises(assignment) if all(t.exercise != name for t in tests)]
    label = "Is attempted. All its other tests are hidden."
    stand_ins = (Test("attempted", label, name, "1", False, "") for name in unseen)
    return Baseline(tuple(parts), (*tests, *stand_ins))


def for_release(suite: Suite) -> dict[str, bytes]:
    """Return the file that takes the model solution's place in a student's copy."""
    [part] = _survey(suite, public_only=True)
    part = replace(part, caches={}, not_counted=())
    return {_stored_name(suite.assignment): msgspec.json.encode(part, order="deterministic")}


def review(suite: Suite) -> list[Review]:
    parts = _survey(suite, suite.public_only)
    ends = [pair for part in parts for pair in zip(part.cases, part.on_stub)]
    failed = {case.test for case, end in ends if end}
    passed = dict.fromkeys(case.test for case, _ in ends if case.test not in failed)
    return [
        Review(
            name,
            tuple(test.name for test in passed if test.exercise == name),
            tuple(text for part in parts for owner, text in part.not_counted if owner == name),
        )
        for name in _exercises(suite.assignment)
    ]


def ending(outcome: Outcome) -> str:
    """Return how a case ended, in words that are empty for a pass."""
    if has_passed(outcome):
        return ""
    if isinstance(outcome, Verdict) and outcome.error:
        return f"{outcome.error.name}: {outcome.error.message.partition('\n')[0][:200]}"
    if isinstance(outcome, Verdict):
        return "it breaks a rule" if outcome.hit else "it is skipped, or expected to fail"
    return "it does not run"


def _stored_name(assignment: Assignment) -> str:
    return f".grader/in_process/{assignment.id}.json"


def _exercises(assignment: Assignment) -> dict[str, str]:
    return {name: e.in_process for name, e in assignment.exercises.items() if e.in_process}


def _fault(assignment: Assignment, name: str, problem: str) -> GraderFault:
    return GraderFault(f"{assignment.folder / 'assignment.toml'}: exercise {name}: {problem}")


def _survey(suite: Suite, public_only: bool) -> list[Part]:
    assignment, model = suite.assignment, load_model(suite.assignment)
    parts, unmatched = [], []
    for hidden in (False,) if public_only else (False, True):
        layout = staff_layout(assignment, hidden)
        if layout.sources:
            _check_helpers(assignment, layout, model)
            runner = Runner(suite, layout, model, "whole", _MODEL_SECONDS, keep_caches=True)
            listed = {name: _select(runner, name) for name in _exercises(assignment)}
            unmatched.append({(name, a) for name in listed for a in listed[name].unmatched})
            cases = [c for name in listed for c in _cases(assignment, name, listed[name], hidden)]
            parts.append(_part(runner, hidden, runner.run(cases)))
    if public_only:
        return parts
    for name, argument in sorted(set.intersection(*unmatched)):
        problem = f"in_process names {argument}, but neither folder has a test there."
        raise _fault(assignment, name, f"{problem} Give its path from the assignment's folder.")
    for name in _exercises(assignment):
        if not any(case.test.exercise == name for part in parts for case in part.cases):
            reasons = [text for part in parts for owner, text in part.not_counted if owner == name]
            problem = "in_process selects no test. Try its arguments with plain pytest."
            if reasons:
                problem = f"the model solution passes none of its tests, such as {reasons[0]}"
            raise _fault(assignment, name, problem)
    return parts


def _check_helpers(assignment: Assignment, layout: Layout, model: Submission) -> None:
    """Stop where a test needs a file that only the model brings, since every student would fail."""
    tests = [name for name in sorted(layout.sources) if not is_handed_in(assignment, name)]
    for name in sorted(model.files.keys() - layout.files.keys()):
        path = PurePosixPath(name)
        dotted = re.escape(".".join(path.with_suffix("").parts))
        use = rf"^\s*(from|import) {dotted}\b" if path.suffix == ".py" else re.escape(path.name)
        for test in tests if not is_students(assignment, name) else ():
            if test.endswith(".py") and re.search(use.encode(), layout.files[test], re.MULTILINE):
                raise GraderFault(
                    f"{test} uses {assignment.staff_folder / name}, which students do not get. "
                    "List it under test_data if it belongs to the tests, or else under hand_in."
                )


def _select(runner: Runner, name: str) -> Listed:
    assignment = runner.suite.assignment
    try:
        listed = runner.select(shlex.split(_exercises(assignment)[name]))
    except Died as death:
        raise _model_died(assignment, name, "while the tests are collected", death) from None
    for where, error in listed.errors:
        raise _fault(
            assignment,
            name,
            f"with the model solution, pytest cannot collect {where or 'the tests'}: {error.name}: "
            f"{error.message}\nIf a package or a pytest plugin is missing, list it under requires.",
        )
    return listed


def _model_died(assignment: Assignment, name: str, when: str, death: Died) -> GraderFault:
    failure = faults.died(death, _MODEL_SECONDS, assignment.limits)[1]
    problem = f"the model solution stops {when}: {failure.cause} {failure.detail}"
    return _fault(assignment, name, f"{problem} Raise [limits], or leave that test out.")


def _cases(assignment: Assignment, name: str, listed: Listed, hidden: bool) -> Iterator[Case]:
    folder = "solutions" if hidden else "assignments"
    functions = {case.function: case for case in listed.cases}
    uses = Counter(function.rpartition("::")[2] for function in functions)
    tests = {}
    for function, case in functions.items():
        short = function.rpartition("::")[2]
        where = f"{folder}/{assignment.id}/{function.partition('::')[0]}:{case.line}"
        shown = short if uses[short] == 1 else function
        tests[function] = Test(shown, case.label, name, "1", hidden, where)
    for case in {case.id: case for case in listed.cases}.values():
        yield Case(case.id, tests[case.function], tuple(listed.options), _MODEL_SECONDS)


def _part(model: Runner, hidden: bool, report: Report) -> Part:
    assignment = model.suite.assignment
    verdicts = {case: end for case, end in report.outcomes.items() if isinstance(end, Verdict)}
    for case, outcome in report.outcomes.items():
        if isinstance(outcome, Verdict) and outcome.error and outcome.error.out_of_memory:
            outcome = Died("memory")
        if isinstance(outcome, Died):
            raise _model_died(assignment, case.test.exercise, f"in {case.id}", outcome)
    # After a crash, any case may be the one that sets up a shared fixture.
    setup = max((min(v.setup_seconds, report.seconds[c]) for c, v in verdicts.items()), default=0)
    cases = []
    for case, verdict in verdicts.items():
        if has_passed(verdict):
            stated = assignment.exercises[case.test.exercise].seconds
            limit = stated or _generous(assignment, max(report.seconds[case], setup))
            cases.append(replace(case, seconds=limit))
    load_seconds = assignment.limits.load_seconds + _generous(assignment, report.load_seconds)
    stubs = {n: data for n, data in model.layout.files.items() if is_handed_in(assignment, n)}
    stub = Submission(assignment.module, stubs)
    on_stub = Runner(model.suite, model.layout, stub, "whole", load_seconds).run(cases)
    return Part(
        hidden,
        tuple(cases),
        load_seconds,
        on_stub=tuple(ending(on_stub.outcomes[case]) for case in cases),
        replaced=frozenset(name for verdict in verdicts.values() for name in verdict.replaced),
        caches=report.caches,
        not_counted=tuple(
            (case.test.exercise, f"{case.id} ({ending(outcome)})")
            for case, outcome in report.outcomes.items()
            if not has_passed(outcome)
        ),
    )


def _generous(assignment: Assignment, model_seconds: float) -> float:
    """Round the model's time up to a power of two, so that the limit seldom moves between runs."""
    rounded = 2.0 ** ceil(log2(max(model_seconds, _LEAST_MODEL_SECONDS)))
    return assignment.limits.seconds + _TIMES_THE_MODEL * rounded
