"""Finds whose each hand-in, result and adjustment is."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from grader.course import Assignment
from grader.errors import Refused
from grader.gradebook.adjustments import read_adjustments
from grader.gradebook.attempts import in_order, numbered
from grader.gradebook.grades import Grade, Grades
from grader.gradebook.records import Attempt, Basis, Standard
from grader.gradebook.store import Gradebook
from grader.lms.directory import Directory
from grader.lms.roster import Roster


def enrol(book: Gradebook, assignment: Assignment) -> Grades:
    """Return a row for each student with their attempts in order, and their adjustments."""
    roster, zone = book.fact("roster", Roster), assignment.late.zone_of(assignment.due)
    attempts = [attempt for attempt in book.attempts() if not attempt.pruned]
    directory = Directory([attempt.handin for attempt in attempts], roster)
    owned = defaultdict(list)
    for attempt in attempts:
        for id in directory.owners(attempt.handin):
            owned[id].append(attempt)
    rows = {p.id: Grade(p.id, p.name, p, p.group) for p in roster.people}
    shared: defaultdict[str, list[Attempt]] = defaultdict(list)
    for id, own in owned.items():
        grade = rows.setdefault(id, Grade(id, ""))
        grade.attempts = in_order(own, zone)
        grade.own = [attempt.handin for attempt in grade.attempts]
        grade.name = grade.name or next((h.name for h in reversed(grade.own) if h.name), "")
        shared[grade.group] += own
    ordered = {name: in_order(_without_copies(own), zone) for name, own in shared.items() if name}
    for grade in rows.values():
        grade.attempts = ordered.get(grade.group, grade.attempts)
        grade.group = grade.group or next((h.group for h in reversed(grade.own) if h.group), "")
    adjustments, unread = read_adjustments(book.folder)
    notices = [*book.fact("notices", list[str]), *roster.notices, *unread]
    grades = Grades(assignment, [rows[id] for id in sorted(rows)], rows, directory, notices, [])
    pins = book.fact("adjusted", dict[str, Basis])
    for row in adjustments:
        if found := grades.find(row.student):
            found.adjustments.append(replace(row, basis=pins.get(row.key)))
        else:
            grades.unmatched.append(f"{row.place}: no one student has the id {row.student!r}.")
    return grades


def add_results(book: Gradebook, grades: Grades) -> None:
    """Give each row the attempts that may count, and the results that are stored for them."""
    records, standard = book.records(), book.fact("standard", Standard)
    for grade in grades.rows:
        grade.candidates = _candidates(grade, grades.assignment)
        ids = {attempt.handin.id for attempt in grade.attempts}
        kept = (record for id in ids for record in records.get(id, ()))
        grade.history = sorted(kept, key=lambda record: record.number)
        for attempt in grade.candidates:
            if record := standard.current(attempt.work.submission, grade.history):
                grade.results[record.submission] = record


def _without_copies(attempts: Iterable[Attempt]) -> Iterable[Attempt]:
    """Keep one of a group's hand-ins that the LMS repeats for each member."""
    return {
        (a.work.version or a.number, a.handin.submitted, a.handin.marked_late, a.first_download): a
        for a in attempts
    }.values()


def _candidates(grade: Grade, assignment: Assignment) -> list[Attempt]:
    if row := grade.adjusted("attempt"):
        choices = numbered(grade.attempts)
        if int(row.value) not in choices:
            raise Refused(
                f"{row.place}: {grade.id} has no attempt {row.value}. "
                f"Their attempts are: {', '.join(map(str, choices)) or 'none'}."
            )
        return [choices[int(row.value)]]
    if assignment.late.counts == "best":
        readable = {a.work.version: a for a in grade.attempts if a.work.submission}
        return list(readable.values()) or grade.attempts[-1:]
    return grade.attempts[-1:]
