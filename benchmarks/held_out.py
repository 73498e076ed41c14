"""How the suites judge answers that were written from the docstrings alone."""

from pathlib import Path

from benchmarks.classes import TIMED
from benchmarks.ways import JOBS, row, table
from grader.authoring.answers import known_answers
from grader.course import Course
from grader.engine.pool import Engine
from grader.errors import GraderFault
from grader.judge.messages import Job

DATA = Path(__file__).parent / "data" / "held_out"


def main() -> None:
    course, outcomes = Course.find(), []
    with Engine(jobs=JOBS, device="cpu") as engine:
        for assignment in map(course.assignment, TIMED):
            jobs = [
                ((right, known.name), Job(known.submission, (known.exercise,)))
                for right, kind, word in (
                    (False, "mistake", "wrong"),
                    (True, "alternative", "right"),
                )
                for known in known_answers(assignment, kind, DATA / f"{assignment.id}-{word}.py")
            ]
            for (right, name), result in engine.judge_all(assignment, jobs):
                if isinstance(result, GraderFault):
                    raise result
                outcomes.append((right, result.score < result.max_score, f"{assignment.id} {name}"))
    table("Answers", "Count", "Lose points")
    for words, wanted in (("Wrong", False), ("Right", True)):
        lost = [loses for right, loses, _ in outcomes if right == wanted]
        row(words, len(lost), f"{sum(lost)} ({sum(lost) / len(lost):.1%})")
    for right, loses, name in sorted(outcomes):
        if right == loses:
            print(f"- {name} is {'right, and loses' if right else 'wrong, and keeps its'} points.")
