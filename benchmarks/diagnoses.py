"""Whether a mistake is still recognised when another learner makes it."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.ways import row, table
from grader.authoring.answers import Known, known_answers
from grader.authoring.definitions import definitions
from grader.course import Assignment, Course
from grader.engine.pool import Engine
from grader.intake.code import load_submission
from grader.judge.messages import Job
from grader.result import Result
from grader.submission import Submission

DATA = Path(__file__).parent / "data"
ROWS = {
    "own": ("Rewritten mistakes told their own cause", "mistakes"),
    "other": ("... given another diagnosis", "mistakes"),
    "none": ("... failed with no diagnosis", "mistakes"),
    "passed": ("... passed by the public suite", "mistakes"),
    "accused": ("Correct answers with a failure, diagnosis or warning", "correct"),
    "warned": ("GPU mistakes warned of", "gpu"),
}
Outcome = tuple[str, str, str]  # a group of ROWS, a key of ROWS or "", and what to report of it


def rewritten(engine: Engine) -> Iterator[Outcome]:
    assignment = engine.assignment
    source = (DATA / "restyled" / f"{assignment.id}.py").read_text()
    for known in known_answers(assignment, "mistake"):
        submission = Submission.of(assignment.module, f"{source}\n{known.exercise} = {known.name}")
        verdict, told = _told(known, engine.judge(Job(submission, (known.exercise,))))
        yield "mistakes", verdict, "" if verdict == "own" else f"{known.name} ({verdict}): {told}"


def _told(known: Known, result: Result) -> tuple[str, str]:
    """Judged by the first reason, which is the one that a learner acts on."""
    for _, failure in result.exercises[0].failures():
        if known.says in failure.reason:
            return "own", failure.reason
        return "other" if failure.diagnosis else "none", failure.reason
    return "passed", ""


def correct(engine: Engine) -> Iterator[Outcome]:
    assignment = engine.assignment
    model = load_submission(assignment, assignment.solution)
    answers = [(name, name, model) for name in assignment.exercises]
    for known in known_answers(assignment, "alternative"):
        answers.append((known.name, known.exercise, known.submission))
    for name, exercise, submission in answers:
        result = engine.judge(Job(submission, (exercise,), simulate=True))
        if result.passed and not _warned(result):
            yield "correct", "", ""
        else:
            yield "correct", "accused", f"{name} is correct, and was failed or warned"


def cpu_only(engine: Engine) -> Iterator[Outcome]:
    path = DATA / "cpu_only.py"
    for name in sorted(definitions(path).keys() & engine.assignment.exercises.keys()):
        result = engine.judge(Job(load_submission(path), (name,), simulate=True))
        if result.passed and _warned(result):
            yield "gpu", "warned", ""
        else:
            yield "gpu", "", f"{name} in {path.name} {result.exercises[0].status} with no warning"


def _warned(result: Result) -> bool:
    return any(note.warning for note in result.notes)


def outcomes(assignment: Assignment) -> Iterator[Outcome]:
    # As in a student's copy on a laptop.
    with Engine(assignment, device="cpu", public_only=True) as engine:
        for measure in (rewritten, correct, cpu_only):
            yield from measure(engine)


def main() -> None:
    counts: Counter[str] = Counter()
    misses = []
    for assignment in Course(Path(__file__).parents[1]).assignments():
        for group, verdict, miss in outcomes(assignment):
            counts.update((group, verdict))
            misses += [f"- {assignment.id} {miss}"] if miss else []
    table("Answers", "Count", "Share")
    for key, (words, group) in ROWS.items():
        row(words, f"{counts[key]} of {counts[group]}", f"{counts[key] / counts[group]:.1%}")
    print("", *misses, sep="\n")
