"""What a score means, where the number alone would mislead."""

from grader.course import Assignment
from grader.result import ExerciseResult, Result


def provisional(result: Result, assignment: Assignment) -> bool:
    """Return whether hidden tests remain. Only a staff copy can know that there are none."""
    none_hidden = assignment.solution.is_file() and "hidden" not in assignment.suites
    return "hidden" not in result.suites and not none_hidden


def explain_score(exercise: ExerciseResult) -> str:
    """Return why the points are not simply those of the public tests that passed."""
    failed_on = {device for test in exercise.tests for device in test.failed_on}
    if exercise.score == exercise.max_score > 0 and failed_on:
        return (
            f"It fails only on {' and '.join(sorted(failed_on)).upper()}. That costs no points "
            "in this assignment, but the check fails until it is fixed."
        )
    if exercise.status == "forbidden" and not exercise.score:
        return "A forbidden call costs all the points of its exercise."
    passed = {test.hidden for test in exercise.tests if test.status == "passed"}
    failed = {test.hidden for test in exercise.tests if test.status != "passed"}
    sentences = []
    if False in passed and failed == {True}:
        sentences.append(
            "It passes every public test. Only hidden tests fail: they try the same rules on "
            "other inputs."
        )
    if passed == {False} and True in failed and not exercise.score:
        sentences.append("An answer that passes no hidden test earns nothing for its public ones.")
    return " ".join(sentences)
