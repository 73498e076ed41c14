"""Takes one submission through the cases that count, to failures and notes."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from grader.course import Assignment
from grader.feedback import faults
from grader.judge.in_process.layout import laid_over, staff_layout
from grader.judge.in_process.model import Baseline, Part, ending
from grader.judge.in_process.running import Case, Outcome, Report, Runner, Uncollected, has_passed
from grader.judge.messages import Findings, Sitting
from grader.judge.scoring import Miss
from grader.program.attempts import attempted, original_stubs
from grader.program.parsing import label, parse
from grader.result import Concern, Failure, Note
from grader.sandbox.host.process import Died
from grader.sandbox.in_process import Error, Verdict
from grader.sandbox.loading import Reading, Trouble
from grader.sandbox.protocol import Place
from grader.submission import Submission
lazy from grader.judge.loading import forbidden
lazy from grader.judge.suite import Suite

_MAX_NOTES = 5
_CHECKS = ("AssertionError", "Failed")
_CONCERNS: dict[str, Concern] = {
    **dict.fromkeys(("SyntaxError", "IndentationError", "TabError"), "syntax"),
    "ModuleNotFoundError": "missing_package",
}
_INTERNALS = re.compile(r"\b(_pytest|pluggy|PYTEST_CURRENT_TEST|grader\.sandbox)\b")
_NOT_ATTEMPTED = Miss("not_attempted", Failure("It is still as in the stub.", kind="missing"))


def judge(sitting: Sitting, baseline: Baseline, suite: Suite) -> Findings:
    submission = sitting.job.submission
    begun = set(sitting.exercises) & attempted(submission, suite.assignment)
    examination = _Examination(suite, sitting)
    for part in baseline.parts:
        if cases := [case for case in part.cases if case.test.exercise in begun]:
            examination.run(part, cases)
    begun -= set(examination.untouched(baseline.parts))
    found = Findings(notes=examination.notes(begun))
    for name in sorted(begun - {case.test.exercise for case in examination.outcomes}):
        found.notes.append(Note(f"All the tests of {name} are hidden, so nothing checked it here."))
    for case, outcome in examination.outcomes.items():
        if case.test.exercise in begun and not has_passed(outcome):
            miss = examination.miss(case, outcome)
            miss.failure = replace(miss.failure, case=case.id)
            found.misses.setdefault(case.test, []).append(miss)
    for test in baseline.tests:
        if test.exercise in sitting.exercises and test.exercise not in begun:
            found.misses[test] = [_NOT_ATTEMPTED]
    return found


@dataclass
class _Problem:
    """Something that went wrong while the student's files were imported."""

    cause: Error | Died | Trouble
    hidden: bool


class _Examination:
    def __init__(self, suite: Suite, sitting: Sitting) -> None:
        self._suite, self._assignment, self._sitting = suite, suite.assignment, sitting
        self._submission = self._laid = sitting.job.submission
        self._locate = suite.sandbox(self._submission).locate
        self.outcomes: dict[Case, Outcome] = {}
        self._problems: list[_Problem] = []
        self._tampering: list[Note] = []

    def run(self, part: Part, cases: list[Case]) -> None:
        """Run one suite, and again in the other reading where that may earn more."""
        layout = staff_layout(self._assignment, part.hidden)
        layout.beside.update(part.caches)
        self._laid = laid_over(self._assignment, self._submission, layout)
        limit, deadline = part.load_seconds, self._sitting.deadline

        def read(reading: Reading, chosen: list[Case]) -> Report:
            report = Runner(self._suite, layout, self._laid, reading, limit, deadline).run(chosen)
            self._watch(part, report)
            return report

        # Modules are first imported as plain pytest would. Notebooks always hold scratch work.
        is_notebook = self._submission.main in self._submission.notebooks
        first = read("sliced" if is_notebook else "whole", cases)
        self.outcomes |= first.outcomes
        causes: list[Error | Died | Trouble] = [*first.errors, *first.troubles]
        self._problems += (_Problem(cause, part.hidden) for cause in causes)
        lost = {case.test.exercise for case in cases if not has_passed(first.outcomes[case])}
        if lost and (first.left_out if is_notebook else first.errors):
            again = [case for case in cases if case.test.exercise in lost]
            second = read("whole" if is_notebook else "sliced", again)
            for name in lost:
                own = [case for case in again if case.test.exercise == name]
                if _merit(second, own) > _merit(first, own):
                    self.outcomes |= {case: second.outcomes[case] for case in own}

    def untouched(self, parts: Sequence[Part]) -> Iterator[str]:
        """Yield the exercises that are as in the stub, although others are begun."""
        assignment, submission = self._assignment, self._submission
        ends = [pair for part in parts for pair in zip(part.cases, part.on_stub)]
        modules = [*map(assignment.module_of, assignment.exercises)]
        for name in {case.test.exercise for case in self.outcomes}:
            own = {case: end for case, end in ends if case.test.exercise == name}
            if any(ending(self.outcomes[case]) != end for case, end in own.items()):
                continue
            module = assignment.module_of(name)
            if modules.count(module) > 1:  # no reading of the code tells which part is whose
                if any(own.values()) and not all(own.values()):
                    yield name
            elif not _differs_from_stub(submission, assignment, module):
                yield name

    def miss(self, case: Case, outcome: Outcome) -> Miss:
        match outcome:
            case Died():
                status, failure = faults.died(outcome, case.seconds, self._assignment.limits)
                return Miss(status, replace(failure, location=self._locate(outcome.place)))
            case Uncollected(None):
                return Miss("failed", Failure("The test is missing from the run.", kind="unloaded"))
            case Uncollected(Error() | Died() as cause):
                return self._unloaded(cause)
            case Verdict(hit=hit) if hit:
                failure = forbidden(hit, self._assignment.exercises[case.test.exercise])
                return Miss("forbidden", replace(failure, location=self._locate(hit.place)))
            case Verdict(Error() as error):
                miss = self._failed(error)
                where = self._locate(error.place)
                shown = {"call": error.statement, "printed": outcome.printed, "location": where}
                return Miss(miss.status, replace(miss.failure, **shown))
        return Miss("failed", Failure("The test was skipped, which earns nothing.", kind="skipped"))

    def _failed(self, error: Error) -> Miss:
        if error.out_of_memory:
            return Miss(*faults.stopped("memory", self._assignment.limits))
        if error.name == "NotImplementedError":
            return Miss("not_attempted", Failure("It raises NotImplementedError.", kind="missing"))
        if error.name in _CHECKS and not error.place:
            return Miss("failed", Failure("A check of the test failed.", error.message))
        cause, detail = f"It raised {error.name}.", f"{error.name}: {error.message}"
        return Miss("failed", Failure(cause, detail, kind="raised", error=error.name))

    def _unloaded(self, cause: Error | Died) -> Miss:
        where = self._locate(cause.place)
        failure = Failure("The code could not be imported.", location=where, kind="unloaded")
        if isinstance(cause, Error):
            return Miss("failed", replace(failure, detail=f"{cause.name}: {cause.message}"))
        limits = self._assignment.limits
        status, why = faults.died(cause, limits.load_seconds, limits)
        return Miss(status, replace(failure, detail=why.cause))

    def _watch(self, part: Part, report: Report) -> None:
        outcomes = [*report.outcomes.values(), *report.errors]
        verdicts = (outcome for outcome in outcomes if isinstance(outcome, Verdict))
        if names := {name for verdict in verdicts for name in verdict.replaced} - part.replaced:
            listed = "" if part.hidden else f": {', '.join(sorted(names)[:3])[:200]}"
            self._flag(f"The code changes the tests, or what runs them{listed}.")
        if any(isinstance(outcome, Died) and outcome.kind == "garbled" for outcome in outcomes):
            self._flag("The code writes to the grader's connection.")

    def _flag(self, text: str, place: Place | None = None) -> None:
        self._tampering.append(Note(text, self._locate(place), True, "tampering"))

    def notes(self, begun: set[str]) -> list[Note]:
        for place in _reaching_into_pytest(self._laid):
            self._flag("The code reaches into pytest or the grader.", place)
        lost = any(c.test.exercise in begun and not has_passed(o) for c, o in self.outcomes.items())
        public = [problem for problem in self._problems if not problem.hidden]
        notes = [self._note(problem, lost) for problem in public or self._problems]
        return [*dict.fromkeys(self._tampering)][:_MAX_NOTES] + [*dict.fromkeys(notes)][:_MAX_NOTES]

    def _note(self, problem: _Problem, lost: bool) -> Note:
        cause = problem.cause
        if problem.hidden:  # its words and its line may tell of a hidden test
            return Note("Some code failed on import.", None, lost, "unloaded" if lost else None)
        if isinstance(cause, Trouble):
            detail, concern = cause.text, cause.concern
        else:
            detail = self._unloaded(cause).failure.detail
            concern = _CONCERNS.get(cause.name if isinstance(cause, Error) else "", "unloaded")
        text = f"Some code failed on import. {detail.partition('\n')[0][:300]}"
        return Note(text, self._locate(cause.place), lost, concern if lost else None)


def _differs_from_stub(submission: Submission, assignment: Assignment, module: str) -> bool:
    """Return whether one module is begun, by asking so of the stubs with just that one replaced."""
    main = submission.main if module == assignment.module else assignment.module
    name = submission.main if module == assignment.module else module
    files = original_stubs(assignment, submission.in_place)
    files |= {key: data for key, data in submission.files.items() if key == name}
    notebooks = {key: cells for key, cells in submission.notebooks.items() if key == name}
    alone = replace(submission, main=main, files=files, notebooks=notebooks)
    return any(assignment.exercises[e].in_process for e in attempted(alone, assignment))


def _merit(report: Report, cases: list[Case]) -> tuple[int, int]:
    """Rank a reading by the test functions that pass, and then by the cases that ran."""
    failed = {case.test for case in cases if not has_passed(report.outcomes[case])}
    return -len(failed), sum(not isinstance(report.outcomes[case], Uncollected) for case in cases)


def _reaching_into_pytest(submission: Submission) -> Iterator[Place]:
    for source in submission.sources:
        for cell in source.cells:
            statements = parse(cell.text) if _INTERNALS.search(cell.text) else []
            for node in (n for s in statements if isinstance(s, ast.AST) for n in ast.walk(s)):
                match node:
                    case ast.alias(text) | ast.ImportFrom(str(text)) | ast.Constant(str(text)):
                        if _INTERNALS.match(text):
                            yield label(source, cell), node.lineno
