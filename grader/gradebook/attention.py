"""Finds what a TA should look at before the grades go out."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from fractions import Fraction

from msgspec.structs import replace

from grader.course import Assignment
from grader.gradebook.adjustments import FILE
from grader.gradebook.attempts import has_resurfaced, numbered, says_if_late, time_of
from grader.gradebook.grades import Grade, Grades
from grader.gradebook.records import Attempt
from grader.gradebook.settle import contested
from grader.gradebook.store import Gradebook
from grader.result import Note

_PINNED = ("points", "score", "submitted")  # the adjustments that are about one piece of work
_FEWEST_FOR_A_TREND = 5
_MOST_AUTHORS = 4  # in one group; more suggest that the roster's groups are sections
_NEARLY_ALL = Fraction(4, 5)


def add_warnings(book: Gradebook, grades: Grades) -> None:
    """Add the notes of each settled grade, and the notices about the class."""
    assignment, maximum = grades.assignment, grades.max_score
    faults = book.fact("faults", dict[str, str])
    whole = book.fact("whole_downloads", dict[str, int])
    adjusted = any(grade.adjustments for grade in grades.rows)
    attempts = book.attempts() if adjusted else []
    versions = {str(a.number): a.work.version for a in attempts if a.work.submission}
    has_roster = any(grade.person for grade in grades.rows)
    for grade in grades.rows:
        if grade.attempt:
            _about_the_attempts(grade, grade.attempt, assignment, whole)
            _about_the_time(grade, grade.attempt, assignment)
            _about_the_result(grade, faults)
        if has_roster and not grade.person:
            grade.flag("Matches nobody on the roster, or more than one person.")
        if grade.status == "missing":
            grade.flag("Handed in nothing.")
        if grade.score is not None and grade.score > maximum:
            grade.flag("The adjusted score is above the maximum.")
        _about_the_adjustments(grade, versions)
        for text in grade.marked.flags:
            grade.flag(text)
        if grade.status == "excused":
            grade.notes = [replace(note, warning=False) for note in grade.notes]
        grade.notes = list(dict.fromkeys(grade.notes))
    grades.notices.extend([*_about_the_tests(grades), *_about_the_class(grades)])


def _about_the_attempts(
    grade: Grade, attempt: Attempt, assignment: Assignment, whole: dict[str, int]
) -> None:
    grade.notes += attempt.handin.notes + attempt.work.notes
    latest = grade.attempts[-1]
    if attempt.work.problem:
        grade.flag(attempt.work.problem)
    if max(a.last_download for a in grade.attempts) < whole.get(latest.handin.layout, 0):
        grade.flag("Not in the latest download, so the earlier work stands (--prune drops it).")
    if attempt.handin not in grade.own:
        grade.notes.append(Note(f"Shares the hand-in of the group {grade.group}."))
    if not grade.attempts[1:]:
        return
    authors = {a.work.version: a.handin.id for a in grade.attempts}.values()
    if grade.group and len(set(authors)) > _MOST_AUTHORS:
        grade.flag(
            f"Many in the group {grade.group} handed in different work, and only one counts. "
            "If they are not a team, remove the roster's group column."
        )
    numbers = {a.number: number for number, a in numbered(grade.attempts).items()}
    choose = f"An 'attempt' row in {FILE} chooses."
    if tied := contested(grade, assignment):
        listed = " and as ".join(f"{a.handin.id} (attempt {numbers[a.number]})" for a in tied)
        grade.flag(f"Different work was handed in both as {listed}. {choose}")
        return
    if attempt is latest:
        grade.notes.append(Note(f"The latest of {len(numbers)} attempts counts."))
    else:
        grade.notes.append(Note(f"Attempt {numbers[attempt.number]} of {len(numbers)} counts."))
    if grade.adjusted("attempt"):
        return
    if attempt is not latest and latest.work.problem:
        grade.flag(f"The latest attempt is not graded. {latest.work.problem}")
    if assignment.late.counts == "latest" and has_resurfaced(grade.attempts):
        grade.flag(f"An earlier version came again, and the newer one still counts. {choose}")


def _about_the_time(grade: Grade, attempt: Attempt, assignment: Assignment) -> None:
    timing, policy = grade.timing, assignment.late
    if timing.inherited and (grade.days_late or timing.marked_late):
        grade.flag(
            "A file with no time replaces late work, and counts as just as late. "
            f"A 'submitted' row in {FILE} gives the time."
        )
    if timing.marked_late and not grade.days_late:
        grade.flag(
            f"Canvas marks it late but not how late. No penalty until {FILE} gives the time."
        )
    own = time_of(attempt.handin, policy.zone_of(assignment.due))
    if own and grade.due and policy.days_late(grade.due, own) and not timing.time:
        grade.flag("It came late, but the same work came earlier with no time, so it is on time.")


def _about_the_result(grade: Grade, faults: dict[str, str]) -> None:
    if grade.unread:
        grade.flag("Not graded yet: new work has come since the last run.")
    for attempt in grade.unjudged:
        unfinished = "Not graded yet: the last run did not finish."
        grade.flag(faults.get(attempt.handin.id, unfinished))
    if not grade.record:
        return
    result = grade.record.result
    grade.notes += [replace(note, warning=True) for note in result.notes if note.concern]
    # An import inside a function fails only during a test, so no note tells of it.
    for exercise in result.exercises:
        failures = (test.failure for test in exercise.tests if test.failure)
        if absent := next((f for f in failures if f.error == "ModuleNotFoundError"), None):
            grade.flag(
                f"{exercise.name} needs a package that is missing here. {absent.detail[:200]}"
            )
    if all(exercise.status == "not_attempted" for exercise in result.exercises):
        grade.flag("No exercise is attempted: the stub, or the wrong file?")
    if any("cuda" in test.failed_on for e in result.exercises for test in e.tests):
        grade.notes.append(Note("Some tests fail on CUDA."))


def _about_the_adjustments(grade: Grade, versions: dict[str, str]) -> None:
    for row in grade.adjustments:
        if row.kind == "points" and (grade.adjusted("score") or not grade.record):
            grade.flag("A 'points' adjustment has no effect without a result, or beside a 'score'.")
        if row.kind in _PINNED and row.basis:
            (attempt, tests), (attempt_now, tests_now) = row.basis, grade.basis
            if versions.get(attempt) != versions.get(attempt_now):
                grade.flag("The submission has changed since its adjustment was made.")
            elif tests and tests_now and tests != tests_now and row.kind != "submitted":
                grade.flag("The raw score has changed since its adjustment was made.")


def _about_the_tests(grades: Grades) -> Iterator[str]:
    """Name the tests that nearly everyone fails, since the fault may be the test's."""
    results = {g.record.number: g.record.result for g in grades.rows if g.record}
    outcomes = Counter(e for result in results.values() for e in result.exercises)
    tried: Counter[str] = Counter()
    failed: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for exercise, count in outcomes.items():
        if exercise.status != "not_attempted":
            tried[exercise.name] += count
            for label in {f"{t.name} ({t.label})" for t in exercise.tests if t.status != "passed"}:
                failed[exercise.name][label] += count
    for name, tests in failed.items():
        common = sorted(test for test, n in tests.items() if n >= _NEARLY_ALL * tried[name])
        if common and tried[name] >= _FEWEST_FOR_A_TREND:
            yield (
                f"Nearly all of the {tried[name]} who tried {name} fail {', '.join(common)}. "
                "Check the test against the handout."
            )
    working = max(tried.values(), default=0)
    for name in grades.assignment.exercises if working >= _FEWEST_FOR_A_TREND else ():
        if working - tried[name] >= _NEARLY_ALL * working:
            yield f"Only {tried[name]} attempted {name}. Check its name in the stub and handout."


def _about_the_class(grades: Grades) -> Iterator[str]:
    assignment = grades.assignment
    if unmarked := sum(grade.status == "unmarked" for grade in grades.rows):
        yield f"{unmarked} of the students have answers to mark: grader mark {assignment.id}"
    if names := [name for name, e in assignment.exercises.items() if e.in_process is not None]:
        yield (
            f"The tests of {', '.join(names)} run in the student's own process (in_process), "
            "where code could read them and forge their verdicts."
        )
    if not assignment.due:
        return
    counted = [(grade.timing, grade.attempt.handin) for grade in grades.rows if grade.attempt]
    if untimed := sum(not (t.time or t.inherited or says_if_late(h)) for t, h in counted):
        yield f"{untimed} of the submissions carry no time, so they count as on time."
    naive = {h.layout for _, h in counted if h.submitted and not h.submitted.tzinfo}
    if naive and not assignment.late.zone:
        yield (
            f"{min(naive).title()}'s times have no zone, and were read as {assignment.due:%Z}, "
            "like the due date. Set zone under [late] to settle it."
        )
