"""`grader list` and `grader hint`. Neither runs any code, so both answer at once."""

from decimal import Decimal

from rich.text import Text

from grader.course import Assignment, Course
from grader.errors import Refused
from grader.intake.code import load_submission
from grader.program.attempts import attempted
from grader.reports.terminal import Screen, plain
from grader.result import Status, rounded
from grader.student import progress
from grader.student.commands import command
from grader.student.work import work_file


def list_course(course: Course) -> None:
    screen = Screen()
    assignments = [course.assignment(id) for id in course.chosen()]
    width = max(plain(f"{a.id}  {a.title}").cell_len for a in assignments)
    unfinished, problems = [], []
    for assignment in assignments:
        try:
            status, words = _standing(assignment)
        except Refused as refusal:
            status, words = "failed", "see below"
            problems.append(f"{assignment.id}: {refusal}")
        title = plain(f"{assignment.id}  {assignment.title}")
        title.align("left", width)
        screen.lines([Text.assemble(screen.mark(status), " ", title, "  ", plain(words))])
        unfinished += [assignment] if status != "passed" else []
    screen.say()
    for problem in problems:
        screen.say(f"{problem}\n")
    screen.say("Scores are those of your latest checks.", "dim")
    if unfinished:
        screen.lines([plain(f"Next: {command('check', unfinished[0].id)}")])


def _standing(assignment: Assignment) -> tuple[Status, str]:
    known, names = progress.load(assignment), assignment.exercises
    submission = load_submission(assignment, work_file(assignment))
    begun = attempted(submission, assignment)
    checked = {name: known.checked[name] for name in names if name in known.checked}
    if all(status == "not_attempted" for status, _ in checked.values()):
        return "not_attempted", f"{len(begun)} of {len(names)} begun" if begun else "not begun"
    score = rounded(sum((score for _, score in checked.values()), Decimal()))
    passed = sum(map(known.passed, names))
    words = f"{passed} of {len(names)} passed, {score}/{assignment.max_score}"
    if known.submission not in ("", submission.fingerprint()):
        return "not_attempted", f"{words}, edited since"
    failing = any(status not in ("passed", "not_attempted") for status, _ in checked.values())
    return "passed" if passed == len(names) else "failed" if failing else "not_attempted", words


def hint(assignment: Assignment, exercise: str | None) -> None:
    """Repeats the hints that were read, and adds one."""
    screen, known = Screen(), progress.load(assignment)
    exercise = exercise or _stuck_on(assignment, known)
    hints = assignment.exercise(exercise).hints
    if not hints:
        screen.say(f"{exercise} has no hints. Its docstring states all that is tested.")
        return
    count = known.hints[exercise] = min(known.hints.get(exercise, 0) + 1, len(hints))
    screen.say(f"{exercise}: hint {count} of {len(hints)}", "bold")
    for number, text in enumerate(hints[:count], 1):
        screen.say()
        screen.hang(f"{number}. {text}", "dim" if number < count else "", by=3)
    screen.say()
    more = f"Another: {command('hint', assignment.id, exercise)}"
    screen.lines([plain(more if count < len(hints) else "That is the last one.", "dim")])
    progress.save(assignment, known)


def _stuck_on(assignment: Assignment, known: progress.Progress) -> str:
    """The first exercise that failed its check, or else the first that has not passed."""
    left = [name for name in assignment.exercises if not known.passed(name)]
    if not left:
        raise Refused(f"All of {assignment.id} has passed. Name an exercise to read its hints.")
    failed = (n for n in left if n in known.checked and known.checked[n][0] != "not_attempted")
    return next(failed, left[0])
