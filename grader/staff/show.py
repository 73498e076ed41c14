"""`grader show`: everything about one student's result, for staff."""

from pathlib import Path

from grader.course import Assignment
from grader.engine.pool import Engine, SandboxMode
from grader.errors import Refused
from grader.gradebook.grades import Grade, derive
from grader.gradebook.store import Gradebook, open_gradebook
from grader.intake.roster import Directory, Roster
from grader.intake.table import squash
from grader.reports import terminal
from grader.staff.outputs import say, who
from grader.submission import Submission


def show_student(
    assignment: Assignment,
    student: str,
    out: Path,
    *,
    number: int | None = None,
    code: bool = False,
    rerun: bool = False,
    device: str = "auto",
    sandbox: SandboxMode = "required",
) -> None:
    with open_gradebook(out / assignment.id) as book:
        with book.transaction():  # one moment's view, should a run be under way
            grade = _find(book, assignment, student)
        record = grade.record
        if number is not None:
            record = next((r for r in grade.history if r.number == number), None)
            if not record:
                known = ", ".join(str(r.number) for r in grade.history) or "none"
                raise Refused(f"{grade.id} has no result {number}. Their results are: {known}.")
        hash = record.submission if record else grade.student and grade.student.work.submission
        submission = book.submission(hash) if hash else None
    if (code or rerun) and not submission:
        raise Refused(f"{grade.id} has no readable submission. Leave out the option to see why.")
    _describe(grade)
    if record:
        say()
        say(f"Result {record.number}, on {' and '.join(record.result.devices)}")
        say(f"  submission   {record.submission}")
        say(f"  suite        {record.suite}")
        say(f"  versions     {', '.join(f'{name} {v}' for name, v in record.versions.items())}")
        say(f"  confinement  {record.confinement}")
        if not rerun:
            terminal.show(record.result, assignment)
    if code and submission:
        _list(submission)
    if rerun and submission:
        private = [book.folder.resolve()]
        with Engine(device=device, sandbox=sandbox, private=private) as engine:
            engine.prove(assignment)
            result = engine.judge(assignment, submission)
        terminal.show(result, assignment)
        stored = f"; result {record.number} scored {record.result.score}" if record else ""
        say(f"The rerun scores {result.score}{stored}. The gradebook is unchanged.")


def _find(book: Gradebook, assignment: Assignment, wanted: str) -> Grade:
    rows = derive(book, assignment).rows
    handins = (student.handin for student in book.students().values())
    id = Directory(handins, book.fact("roster", Roster)).find(wanted)
    if found := [g for g in rows if g.id == id] or [g for g in rows if g.name == wanted]:
        if len(found) == 1:
            return found[0]
    else:
        found = [g for g in rows if squash(wanted) in squash(who(g))]
    near = f"Did you mean {' or '.join(map(who, found[:5]))}?" if found else "See grades.csv."
    raise Refused(f"No one student of {assignment.id} has the id {wanted!r}. {near}")


def _describe(grade: Grade) -> None:
    say(f"Student {who(grade)}: {grade.status}")
    facts = {
        "score": grade.score,
        "raw score": grade.raw,
        "file": grade.student and grade.student.work.file,
        "submitted": grade.submitted,
        "late": f"{grade.days_late} day(s), penalty {grade.penalty}" if grade.days_late else "",
    }
    lines: list[tuple[str, object]] = [*facts.items()]
    lines += [("adjustment", row) for row in grade.adjustments]
    lines += [("attention" if note.warning else "note", note.text) for note in grade.notes]
    for record in grade.history:
        counts = " (counts)" if record is grade.record else ""
        lines += [
            (f"result {record.number}", f"{record.result.score} at {record.graded_at}{counts}")
        ]
    for label, value in lines:
        if value not in (None, ""):
            say(f"  {label:13}{value}")


def _list(submission: Submission) -> None:
    for source in submission.sources:
        for cell in source.cells:
            say()
            say(f"File {source.name}" + (f", cell {cell.number}" if cell.number else ""))
            for number, line in enumerate(cell.text.rstrip().split("\n"), 1):
                say(f"{number:5}  {line}")
