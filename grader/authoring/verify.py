"""Tests an assignment's tests."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from grader.authoring import answers, outline
from grader.authoring.answers import Known
from grader.authoring.definitions import members, parse
from grader.course import Assignment, Course
from grader.engine.pool import Engine, default_jobs
from grader.errors import GraderFault, Refused
from grader.intake.code import load_model
from grader.judge.messages import Job
from grader.result import Result, TestResult
lazy from grader.judge import in_process

SEEDS = (0, 1, 2)


class Problem(Struct, frozen=True, order=True):
    text: str  # the file, the line and the fix
    evidence: str = ""  # what a student would read, which can differ between seeds


class Verdict(Struct, frozen=True):
    id: str
    problems: tuple[Problem, ...]
    notes: tuple[str, ...] = ()  # worth knowing, and no obstacle to a release
    counts: dict[str, int] = {}  # of exercises, tests and so on, by the singular noun
    devices: tuple[str, ...] = ()


type Check = Callable[[Result], Iterator[Problem]]


def new_engine() -> Engine:
    return Engine(jobs=min(default_jobs(), 4))


def verify(engine: Engine, course: Course, id: str) -> Verdict:
    """Return all that is wrong with an assignment, each problem with its file and its fix."""
    try:
        assignment = course.assignment(id)
        if missing := tuple(map(Problem, outline.missing_files(assignment))):
            return Verdict(id, missing)
        return _Verifier(engine, assignment).run()
    except (Refused, GraderFault) as error:
        return Verdict(id, (Problem(str(error)),))


def require_sound(
    engine: Engine, course: Course, ids: Iterable[str], on_verdict: Callable[[Verdict], None]
) -> None:
    """Refuse to go on unless all the assignments pass."""
    sound = True
    for id in ids:
        on_verdict(verdict := verify(engine, course, id))
        sound &= not verdict.problems
    if not sound:
        raise Refused("Nothing was written. Fix the problems above, and run the command again.")


class _Verifier:
    def __init__(self, engine: Engine, assignment: Assignment) -> None:
        engine.prepare(assignment)  # its processes start while the answers are read
        self._engine, self._assignment = engine, assignment
        self._judged = tuple(answers.judged_exercises(assignment))
        self._mistakes = answers.known_answers(assignment, "mistake")
        self._alternatives = answers.known_answers(assignment, "alternative")
        self._info = engine.info(assignment)

    def run(self) -> Verdict:
        assignment = self._assignment
        texts = [*outline.unlike_definitions(assignment), *self._test_problems()]
        # What other answers score means nothing until the model passes.
        failures = self._judge(self._model_jobs()) or self._judge(self._other_jobs())
        counts = {
            "exercise": len(assignment.exercises),
            "test": len(self._info.tests),
            "mistake": len(self._mistakes),
            "alternative": len(self._alternatives),
        }
        if assignment.questions:
            counts["question"] = len(assignment.questions)
        problems = (*map(Problem, texts), *failures)
        return Verdict(assignment.id, problems, tuple(self._notes()), counts, self._info.devices)

    def _notes(self) -> Iterator[str]:
        yield from outline.unused_test_files(self._assignment, (t.where for t in self._info.tests))
        if len(self._judged) == len(self._assignment.exercises):
            return
        for review in self._engine.run(self._assignment, in_process.review):
            if names := ", ".join(dict.fromkeys(review.passed_by_stub)):
                yield f"{review.exercise}: the stub passes {names}."
            for case in review.not_counted:
                yield f"{review.exercise}: the model does not pass {case}, so it does not count."

    def _test_problems(self) -> Iterator[str]:
        tests = [test for test in self._info.tests if test.exercise in self._judged]
        for test in tests:
            if not test.label:
                yield f"{test.where}: {test.name} has no label. Give it a one-line docstring."
        for name in self._judged:
            if not any(test.exercise == name and not test.hidden for test in tests):
                suite = self._assignment.suites["public"]
                yield f"{suite}:1: {name} has no public test. Add one."

    def _judge(self, jobs: Iterable[tuple[Check, Job]]) -> list[Problem]:
        found: set[Problem] = set()
        for check, result in self._engine.judge_all(self._assignment, jobs):
            found.update([Problem(str(result))] if isinstance(result, Exception) else check(result))
        return list({problem.text: problem for problem in sorted(found)}.values())

    def _model_jobs(self) -> Iterator[tuple[Check, Job]]:
        # In place, it counts even where the stub is the same, so that the stub gets the blame.
        # An `in_process` exercise needs the stub, to tell an answer that is only a variable.
        model = replace(load_model(self._assignment), in_place=bool(self._judged))
        for seed in SEEDS:
            yield partial(self._full_marks, None), Job(model, seed=seed, simulate=not seed)

    def _other_jobs(self) -> Iterator[tuple[Check, Job]]:
        if self._judged:
            yield self._stub_earns_nothing, Job(answers.stub_answer(self._assignment), self._judged)
            for words, submission in answers.lazy_answers(self._assignment):
                yield partial(self._lazy_earns_nothing, words), Job(submission, self._judged)
        for known in self._alternatives:
            for seed in SEEDS:
                job = Job(known.submission, (known.exercise,), seed=seed, simulate=not seed)
                yield partial(self._full_marks, known), job
        for known in self._mistakes:
            yield partial(self._caught, known), Job(known.submission, (known.exercise,))

    def _test_at(self, test: TestResult) -> str:
        same = (t for t in self._info.tests if (t.hidden, t.name) == (test.hidden, test.name))
        return "".join(f"{found.where}: " for found in list(same)[:1]) + test.name

    def _stub_at(self, exercise: str) -> str:
        path = self._assignment.folder / self._assignment.module_of(exercise)
        node = dict(members(parse(path)[1])).get(exercise)
        return f"{path}:{node.lineno if node else 1}"

    def _full_marks(self, known: Known | None, result: Result) -> Iterator[Problem]:
        assignment = self._assignment
        who = f"the alternative {known.name}" if known else "the model solution"
        for exercise in result.exercises:
            model = assignment.staff_folder / assignment.module_of(exercise.name)
            for test, failure in exercise.failures():
                culprit = self._test_at(test)
                if failure.kind == "skipped":
                    yield Problem(f"{culprit} skips, so nobody earns its points. Remove the skip.")
                    continue
                if failure.kind == "missing" and not known:
                    yield Problem(
                        f"{model}:1: {exercise.name} is unanswered in the model solution, or "
                        "the same as in the stub. Put the answer there, and only there."
                    )
                    continue
                detail = failure.detail.partition("\n")[0]
                yield Problem(
                    f"{culprit} fails {who} ({known.where if known else model}). "
                    "Fix whichever is wrong.",
                    f"in {failure.case}: {failure.cause} {detail}",
                )
        for note in result.notes:
            if note.warning and result.passed:
                where = known.where if known else assignment.solution
                yield Problem(f"{where}: {who} gets a warning. Fix the answer.", note.text)

    def _stub_earns_nothing(self, result: Result) -> Iterator[Problem]:
        for exercise in result.exercises:
            if exercise.score:
                yield Problem(
                    f"{self._stub_at(exercise.name)}: the stub earns points for {exercise.name}. "
                    "Make its body `raise NotImplementedError`."
                )

    def _lazy_earns_nothing(self, words: str, result: Result) -> Iterator[Problem]:
        assignment = self._assignment
        modules = (parse(assignment.staff_folder / file)[1] for file in assignment.modules)
        correct = [pair for module in modules for pair in members(module)]
        correct += [(known.exercise, known.node) for known in self._alternatives]
        solved = {name for name, node in correct if answers.is_lazy(node)}
        for exercise in result.exercises:
            for test in exercise.tests if exercise.score and exercise.name not in solved else ():
                if test.status == "passed":
                    yield Problem(
                        f"{self._test_at(test)} gives points to an answer that only returns "
                        f"{words}. Make it check the values too."
                    )

    def _caught(self, known: Known, result: Result) -> Iterator[Problem]:
        [exercise] = result.exercises
        for suite, hidden in (("public", False), ("hidden", True)):
            tests = [test for test in exercise.tests if test.hidden == hidden]
            if tests and all(test.status == "passed" for test in tests):
                path = self._assignment.suites.get(suite, "it")
                yield Problem(
                    f"{known.where}: {known.name} passes the {suite} suite. "
                    f"Add a case to {path} that it fails."
                )
        for test, failure in exercise.failures()[:1]:
            if not test.hidden and known.says not in f"{failure.reason}\n{failure.special}":
                yield Problem(
                    f"{known.where}: {known.name} should be told {known.says!r}. Add or mend a "
                    f"diagnose(...) for {test.name}.",
                    failure.reason,
                )
