"""Tests an assignment's tests."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial

from grader.authoring import answers
from grader.authoring.answers import Definition, Known
from grader.course import Assignment, Course
from grader.engine.pool import Engine, default_jobs
from grader.errors import GraderFault, Refused
from grader.intake.code import load_model, load_submission
from grader.judge.messages import Job
from grader.reports.text import printable
from grader.result import Result

MODEL_SEEDS = (0, 0, 1, 2)  # 0 again shows a suite that keeps state from one run to the next
ALTERNATIVE_SEEDS = (0, 1, 2)
Check = Callable[[Result], Iterator[str]]


def verify(course: Course, ids: Iterable[str]) -> bool:
    """Prints each problem with its file and its fix, and returns whether there was none."""
    sound = True
    for id in ids:
        try:
            problems, summary = _Verifier(course.assignment(id)).run()
        except (Refused, GraderFault) as error:
            problems, summary = [str(error)], ""
        count = _count(problems, "problem")
        print(f"FAILED {id}: {count}" if problems else f"ok     {id}: {summary}", flush=True)
        for problem in problems:
            print("  " + printable(problem.replace(f"{course.root}/", "")), flush=True)
        sound &= not problems
    return sound


def _count(things: Sized, noun: str) -> str:
    return f"{len(things)} {noun}{'s' * (len(things) != 1)}"


class _Verifier:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._where: dict[tuple[bool, str], str] = {}  # each test's file and line

    def run(self) -> tuple[list[str], str]:
        assignment = self._assignment
        if missing := list(self._missing_files()):
            return missing, ""
        self._mistakes = answers.known_answers(assignment, "mistake")
        self._alternatives = answers.known_answers(assignment, "alternative")
        self._model = answers.definitions(assignment.solution)
        self._stub = answers.definitions(assignment.stub)
        problems = list(self._signatures())
        with Engine(jobs=min(default_jobs(), 4)) as engine:
            tests = engine.info(assignment).tests
            self._where = {(test.hidden, test.name): test.where for test in tests}
            problems += [
                f"{test.where}: {test.name} has no label. Give it a one-line docstring."
                for test in tests
                if not test.label
            ]
            problems += [
                f"{assignment.folder}/test_public.py:1: {name} has no public test. Add one."
                for name in assignment.exercises
                if not any(test.exercise == name and not test.hidden for test in tests)
            ]
            # What other answers score means nothing until the model passes.
            problems += self._judge(engine, self._model_jobs()) or self._judge(
                engine, self._other_jobs()
            )
            devices = " and ".join(engine.info(assignment).devices)
        counts = (
            _count(assignment.exercises, "exercise"),
            _count(tests, "test"),
            _count(self._mistakes, "mistake"),
            _count(self._alternatives, "alternative"),
        )
        return problems, f"{', '.join(counts)}, on {devices}"

    def _judge(self, engine: Engine, jobs: Iterable[tuple[Check, Job]]) -> list[str]:
        found = set()
        for check, result in engine.judge_all(self._assignment, jobs):
            found |= {str(result)} if isinstance(result, GraderFault) else set(check(result))
        # Several seeds often find one problem, in words that differ only after "It says".
        return list(
            {problem.partition(" It says")[0]: problem for problem in sorted(found)}.values()
        )

    def _missing_files(self) -> Iterator[str]:
        assignment = self._assignment
        needed = {
            "the handout": assignment.folder / "README.md",
            "the stub": assignment.stub,
            "the public suite": assignment.folder / "test_public.py",
            "the model solution": assignment.solution,
        }
        return (
            f"{path}: missing. Write {what}." for what, path in needed.items() if not path.is_file()
        )

    def _signatures(self) -> Iterator[str]:
        assignment, stub = self._assignment, self._stub
        for name in assignment.exercises:
            for path, defined in ((assignment.stub, stub), (assignment.solution, self._model)):
                if name not in defined:
                    yield f"{path}:1: {name} is an exercise, so define it here."
            if name in stub and name in self._model:
                ours, theirs = _signature(stub[name]), _signature(self._model[name])
                if ours != theirs:
                    yield (
                        f"{assignment.stub}:{stub[name].lineno}: the stub has {ours}, and the "
                        f"solution has {theirs}. Give them the same signature."
                    )

    def _model_jobs(self) -> Iterator[tuple[Check, Job]]:
        path = self._assignment.solution
        model = load_model(self._assignment)
        for seed in MODEL_SEEDS:
            check = partial(self._full_marks, "the model solution", str(path))
            yield check, Job(model, seed=seed, simulate=not seed)

    def _other_jobs(self) -> Iterator[tuple[Check, Job]]:
        assignment = self._assignment
        yield self._stub_earns_nothing, Job(load_submission(assignment, assignment.stub))
        for words, submission in answers.lazy_answers(assignment):
            yield partial(self._lazy_earns_nothing, words), Job(submission)
        for known in self._alternatives:
            for seed in ALTERNATIVE_SEEDS:
                check = partial(self._full_marks, f"the alternative {known.name}", known.where)
                yield check, Job(known.submission, (known.exercise,), seed, simulate=not seed)
        for known in self._mistakes:
            yield partial(self._caught, known), Job(known.submission, (known.exercise,))

    def _full_marks(self, who: str, where: str, result: Result) -> Iterator[str]:
        for exercise in result.exercises:
            for test, failure in exercise.failures():
                culprit = f"{self._where[test.hidden, test.name]}: {test.name}"
                if failure.cause.startswith("The test was skipped"):
                    yield f"{culprit} skips, so nobody can earn its points. Remove the skip."
                    continue
                detail = failure.detail.partition("\n")[0]
                yield (
                    f"{culprit} fails {who} ({where}). Fix whichever is wrong. "
                    f"It says, in {failure.case}: {failure.cause} {detail}"
                )
        for note in result.notes:
            if note.warning and result.passed:
                yield f"{where}: {who} gets a warning. Fix the answer. It says: {note.text}"

    def _stub_earns_nothing(self, result: Result) -> Iterator[str]:
        for exercise in result.exercises:
            if exercise.score:
                line = self._stub[exercise.name].lineno if exercise.name in self._stub else 1
                yield (
                    f"{self._assignment.stub}:{line}: the stub earns points for "
                    f"{exercise.name}. Make its body `raise NotImplementedError`."
                )

    def _lazy_earns_nothing(self, words: str, result: Result) -> Iterator[str]:
        correct = [*self._model.items(), *((k.exercise, k.node) for k in self._alternatives)]
        solved = {name for name, node in correct if answers.is_lazy(node)}
        for exercise in result.exercises:
            for test in exercise.tests if exercise.score and exercise.name not in solved else ():
                if test.status == "passed":
                    yield (
                        f"{self._where[test.hidden, test.name]}: {test.name} gives points to an "
                        f"answer that only returns {words}. Make it check the values too."
                    )

    def _caught(self, known: Known, result: Result) -> Iterator[str]:
        [exercise] = result.exercises
        for suite, path in self._assignment.suites.items():
            tests = [test for test in exercise.tests if test.hidden == (suite == "hidden")]
            if tests and all(test.status == "passed" for test in tests):
                yield (
                    f"{known.where}: {known.name} passes the {suite} suite. "
                    f"Add a case to {path} that it fails."
                )
        for test, failure in exercise.failures()[:1]:
            if not test.hidden and known.says not in failure.reason:
                yield (
                    f"{known.where}: {known.name} should be told {known.says!r}. Add or mend a "
                    f"diagnose(...) for {test.name}. It says: {failure.reason}"
                )


def _signature(node: Definition) -> str:
    """Names and defaults. Annotations may differ."""
    if isinstance(node, ast.ClassDef):
        methods = [part for part in node.body if isinstance(part, ast.FunctionDef)]
        public = (m for m in methods if m.name[0] != "_" or m.name.endswith("__"))
        return f"{node.name} with {', '.join(sorted(map(_signature, public)))}"
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    return f"{node.name}({ast.unparse(node.args)})"
