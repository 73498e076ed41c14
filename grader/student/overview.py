"""How far a student is, and their hints. No code runs for either, so both answer at once."""

from decimal import Decimal

from grader.course import Assignment, Course
from grader.errors import Refused
from grader.intake.code import load_submission
from grader.program.attempts import attempted
from grader.reports.guidance import Hints, Standing
from grader.result import rounded
from grader.student import progress
from grader.student.work import work_file


def standings(course: Course) -> list[Standing]:
    return [_standing(course.assignment(id)) for id in course.chosen()]


def _standing(assignment: Assignment) -> Standing:
    known, names = progress.load(assignment), assignment.exercises
    try:
        submission = load_submission(assignment, work_file(assignment))
        begun = len(attempted(submission, assignment))
    except Refused as refusal:
        return Standing(assignment, "failed", problem=str(refusal))
    checked = [known.checked[name] for name in names if name in known.checked]
    if all(status == "not_attempted" for status, _ in checked):
        return Standing(assignment, "not_attempted", begun)
    score = rounded(sum((score for _, score in checked), Decimal()))
    passed = sum(map(known.passed, names))
    if known.submission not in ("", submission.fingerprint()):
        return Standing(assignment, "not_attempted", begun, passed, score, edited=True)
    if passed == len(names):
        return Standing(assignment, "passed", begun, passed, score)
    failing = any(status not in ("passed", "not_attempted") for status, _ in checked)
    return Standing(assignment, "failed" if failing else "not_attempted", begun, passed, score)


def next_hint(assignment: Assignment, exercise: str | None) -> Hints:
    """Return the hints that were read, and one more. A check's repair is the last."""
    known = progress.load(assignment)
    exercise = exercise or _stuck_on(assignment, known)
    written = assignment.exercise(exercise).hints
    repair = known.repairs.get(exercise) if assignment.feedback.repair else None
    total = len(written) + bool(repair)
    count = known.hints[exercise] = min(known.hints.get(exercise, 0) + 1, total)
    progress.save(assignment, known)
    return Hints(exercise, written[:count], repair if count == total else None, total)


def _stuck_on(assignment: Assignment, known: progress.Progress) -> str:
    """Return the first exercise that failed its check, or else the first that has not passed."""
    left = [name for name in assignment.exercises if not known.passed(name)]
    if not left:
        raise Refused(f"All of {assignment.id} has passed. Name an exercise to read its hints.")
    failed = (n for n in left if n in known.checked and known.checked[n][0] != "not_attempted")
    return next(failed, left[0])
