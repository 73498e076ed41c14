"""How many small changes to the model solutions the suites catch."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.mutants import mutants
from benchmarks.ways import row, table
from grader.course import Assignment, Course
from grader.engine.pool import Engine, default_jobs
from grader.errors import GraderFault
from grader.judge.messages import Job
from grader.result import Result
from grader.submission import Submission

LABELS = Path(__file__).parent / "data" / "survivors.toml"


def graded(assignment: Assignment, jobs: int) -> Iterator[tuple[str, Result]]:
    work = (
        (mutant.change, Job(Submission.of(assignment.module, mutant.source), mutant.exercises))
        for mutant in mutants(assignment)
    )
    with Engine(assignment, jobs=jobs, device="cpu") as engine:
        engine.prove()  # or a broken suite would catch everything
        for change, result in engine.judge_all(work):
            if isinstance(result, GraderFault):
                raise result
            yield change, result


def verdict(result: Result, keeps: bool) -> str:
    if result.score == result.max_score:
        return "harmless" if keeps else "missed"
    if keeps:
        return "wronged"
    tests = [test for exercise in result.exercises for test in exercise.tests]
    raised = all(test.failure and test.failure.cause.startswith("It raised") for test in tests)
    return "raised" if raised else "caught"


def report(name: str, counts: Counter[str]) -> None:
    def share(caught: int) -> str:
        breaking = caught + counts["missed"]
        return f"{caught} of {breaking} ({caught / breaking:.1%})"

    keeping = counts["harmless"] + counts["wronged"]
    shares = share(counts["caught"] + counts["raised"]), share(counts["caught"])
    row(name, counts.total(), keeping, *shares)


def main() -> None:
    labels = tomllib.loads(LABELS.read_text())
    total: Counter[str] = Counter()
    notes = []
    table("Assignment", "Changes", "Keep the contract", "Others caught", "Less those that raise")
    for assignment in Course(Path(__file__).parents[1]).assignments():
        counts: Counter[str] = Counter()
        for change, result in graded(assignment, default_jobs()):
            found = verdict(result, change in labels["keeps"])
            counts[found] += 1
            if found == "missed":
                notes.append(f"Missed `{change}`: {labels['breaks'].get(change, 'not labelled')}")
            if found == "wronged":
                notes.append(f"Failed `{change}`, which is labelled as keeping the contract")
        report(assignment.id, counts)
        total += counts
    report("All", total)
    print("", *(f"- {note}" for note in sorted(notes)), sep="\n")
