"""What `run_autograder` runs on Gradescope: from one submission to results.json."""

import multiprocessing
import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from time import monotonic

import msgspec
from msgspec.structs import replace

from grader.course import Assignment, Course
from grader.engine.pool import Engine
from grader.errors import GraderFault, Refused
from grader.intake.archive import listing
from grader.intake.choose import Ambiguous, choose
from grader.intake.files import read_files
from grader.judge.messages import Job
from grader.publish.memory_guard import Overfull, memory_limit
from grader.reports.ci import checklist, explain, note_text
from grader.reports.text import printable
from grader.result import ExerciseResult, Note, Result
from grader.saving import replace_file
from grader.submission import Submission

type Json = dict[str, object]

_READING_MB = 600
_READING_SECONDS = 45  # of CPU time
_HARNESS_MB = 64  # left for Gradescope's own processes
_LEAST_MB = 32  # for a sandbox
_MAX_OUTPUT = 20_000  # characters


def main(root: Path, seconds: float, megabytes: int) -> None:
    """Write results.json. After a fault, the one that run_autograder wrote first stands."""
    deadline = monotonic() + seconds
    [assignment] = Course(root / "source" / "course").assignments()
    try:
        submission, notes = _read_apart(root / "submission", assignment)
    except Refused as error:
        cause = error.cause if isinstance(error, Ambiguous) else str(error)
        advice = f"Hand in one file with your answers, such as {assignment.module}."
        results = _results(0, f"Nothing was graded. {cause} {advice}", [])
    else:
        result = _judge(assignment, submission, root, deadline, megabytes)
        results = _graded(assignment, result.for_student(), notes)
    data = msgspec.json.Encoder(decimal_format="number").encode(results)
    replace_file(root / "results" / "results.json", [data])


def _judge(
    assignment: Assignment, submission: Submission, root: Path, deadline: float, megabytes: int
) -> Result:
    """Judge it, and again with half the memory for answers if the container would overfill."""
    private = [path for path in root.iterdir() if path.name not in ("python", "venv")]
    limits = assignment.limits
    notes: list[Note] = []
    while True:
        held = replace(assignment, limits=limits)
        try:
            with (
                Engine(device="cpu", sandbox="required", private=private, warm=False) as run,
                memory_limit(megabytes - _HARNESS_MB),
            ):
                print(f"Confinement: {run.info(held).confinement}. Memory: {limits.memory_mb} MB.")
                run.prove(held)
                job = Job(submission, budget=max(deadline - monotonic(), 1))
                [(_, result)] = run.judge_all(held, [(None, job)])
        except Overfull:
            result = GraderFault("The run was about to overfill the container.")
        if isinstance(result, Result):
            return replace(result, notes=(*result.notes, *notes))
        print(result)  # any fault is retried, as the kernel may end a sandbox first
        limits = replace(limits, memory_mb=limits.memory_mb // 2)
        if limits.memory_mb < _LEAST_MB:
            raise GraderFault("This submission cannot be judged here. Use `grader grade`.")
        text = f"To fit this machine, your code had only {limits.memory_mb} MB of memory."
        notes = [Note(text, warning=True)]


def _read_apart(folder: Path, assignment: Assignment) -> tuple[Submission, list[Note]]:
    """Read it in a process of its own, since parsing can take far more memory than a file."""
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            return pool.submit(_read, folder, assignment).result()
    except MemoryError, BrokenProcessPool:
        raise Refused("The files are too large to read. Clear a notebook's outputs.") from None


def _read(folder: Path, assignment: Assignment) -> tuple[Submission, list[Note]]:
    resource.setrlimit(resource.RLIMIT_DATA, (_READING_MB * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (_READING_SECONDS,) * 2)
    with listing(folder, skip=()) as entries:
        return choose(read_files(entries, assignment), assignment)[1:]


def _results(score: object, output: str, tests: list[Json]) -> Json:
    # No execution_time: it would tell of the hidden tests.
    return {"score": score, **_output(output), "stdout_visibility": "hidden", "tests": tests}


def _output(text: str) -> Json:
    return {"output": printable(text)[:_MAX_OUTPUT], "output_format": "text"}


def _graded(assignment: Assignment, result: Result, notes: list[Note]) -> Json:
    hidden = "hidden" in result.suites
    lines = ["Your score also counts hidden tests, and shows once grades are published."] * hidden
    for name, question in assignment.questions.items():
        lines.append(f"{name} is marked by hand: up to {question.points} more points.")
    lines += map(note_text, notes)
    later = "after_published" if hidden else "visible"
    tests = [
        {"number": f"{number}.{part}", **entry}
        for number, exercise in enumerate(result.exercises, 1)
        for part, entry in enumerate(_entries(exercise, later), 1)
    ]
    if result.notes:  # they name the exercises that lost points, to hidden tests too
        text = "\n".join(map(note_text, result.notes))
        number = str(len(result.exercises) + 1)
        tests.append({"number": number, "name": "Notes", "visibility": later, **_output(text)})
    return _results(result.score, "\n".join(lines), tests)


def _entries(exercise: ExerciseResult, later: str) -> Iterator[Json]:
    """Yield the public tests, and then the score, which tells how the hidden ones went."""
    # Whether a test is "not attempted" or "failed" depends on the hidden tests as well.
    public = [
        replace(test, status="failed") if test.status == "not_attempted" else test
        for test in exercise.tests
        if not test.hidden
    ]
    passed = sum(test.status == "passed" for test in public)
    failures = [explain(*pair) for pair in exercise.failures()]
    if public:
        yield {
            "name": f"{exercise.name}: {passed} of {len(public)} public tests",
            "status": "passed" if passed == len(public) else "failed",
            "visibility": "visible",
            **_output(f"\n\n{'-' * 40}\n\n".join([*failures, checklist(public)])),
        }
    yield {
        "name": f"{exercise.name}: score",
        "score": exercise.score,
        "max_score": exercise.max_score,
        "visibility": later,
        **_output(checklist(test for test in exercise.tests if test.hidden)),
    }


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
