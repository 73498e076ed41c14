"""Tells the exercises that a student has begun from those that are still the stub."""

from grader.course import Assignment
from grader.program.slicing import Program
from grader.submission import Submission


def attempted(submission: Submission, assignment: Assignment) -> set[str]:
    """Return the exercises whose code differs from the stub's."""
    program = Program(submission.source(submission.main), assignment.exercises)
    return {name for name in assignment.exercises if program.answer(name)}
