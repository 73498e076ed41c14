"""Prints what `grade`, `export` and `show` return."""

import sys
from collections import Counter
from collections.abc import Iterable

lazy from rich.console import Console
lazy from rich.progress import track

lazy from grader.gradebook.attempts import numbered
lazy from grader.gradebook.grades import Grade, Grades
lazy from grader.gradebook.records import Record
lazy from grader.reports import remarks
lazy from grader.reports.statistics import averages
lazy from grader.reports.text import printable
lazy from grader.staff.export import Totals, Upload
lazy from grader.staff.grade import Run
lazy from grader.staff.moves import Move, Reason
lazy from grader.submission import Submission

_MOST_WARNINGS = 20
_REASONS: dict[Reason, str] = {
    "no_result": "the latest submission has no result",
    "submission": "a new submission",
    "tests": "the tests changed",
    "versions": "the versions changed",
    "devices": "the devices changed",
    "judged_again": "it was judged again",
    "penalty": "the late penalty changed",
    "marks": "the marks changed",
    "adjustments": "adjustments changed",
}


def say(text: str = "") -> None:
    """Print one line, whatever the text holds, and never one that a CI runner would obey."""
    print(printable(text).replace("\n", r"\n").replace("##[", "## ["))


def say_waiting() -> None:
    print("Waiting for another run on this gradebook to finish.", file=sys.stderr)


def with_progress[T](items: Iterable[T], total: int, label: str = "Grading") -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    console = Console(stderr=True)
    return track(items, label, total, console=console, transient=True, refresh_per_second=4)


def print_run(run: Run) -> None:
    """Print how the class did, whose score moved, and what needs attention."""
    grades = run.grades
    assignment, counts = grades.assignment, Counter(grade.status for grade in grades.rows)
    standing = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    say(f"{assignment.id} {assignment.title}: {standing}.")
    if used := {d for grade in grades.rows if grade.record for d in grade.record.result.devices}:
        devices = " and ".join(sorted(used))
        say(f"Judged {run.judged} now, {run.unchanged} unchanged. Devices: {devices}.")
    if run.replaced:
        say(f"{_some(run.replaced)}: later work than this download's counts (--prune undoes that).")
    if middle := averages(grades):
        say(f"Mean {middle[0]} and median {middle[1]} out of {grades.max_score}.")
    for id in dict.fromkeys(move.assignment for move in run.moves):
        say()
        say("Scores that moved:" if id == assignment.id else f"Scores that moved in {id}:")
        for move in run.moves:
            if move.assignment == id:
                say(f"  - {move.grade}: {move.before} -> {move.after}, {_why(move)}")
        folder = run.folder.with_name(id)
        if any((folder / f"{lms}.csv").exists() for lms in ("canvas", "moodle", "brightspace")):
            say(f"  Export again before you upload: grader export {id}")
        elif (folder / "canvas").is_dir():
            say(f"  To send them to Canvas: grader push {id}")
    _print_attention(grades)
    say()
    say(f"Report:   {run.folder / 'report.html'}")
    say(f"Grades:   {run.folder / 'grades.csv'}")
    say(f"Feedback: {run.folder / 'feedback'}")


def _some(grades: list[Grade]) -> str:
    more = f" and {len(grades) - 3} more" if grades[3:] else ""
    return ", ".join(map(str, grades[:3])) + more


def _why(move: Move) -> str:
    reasons = " and ".join(_REASONS[reason] for reason in move.reasons)
    exercises = ", ".join(f"{name} {old} -> {new}" for name, (old, new) in move.exercises.items())
    return f"{reasons} ({exercises})" if exercises else reasons


def _print_attention(grades: Grades) -> None:
    """Cut short only the warnings about students, so that those about the class always show."""
    if not (attention := grades.attention()):
        return
    say()
    say("Needs attention:")
    shown = [item for n, item in enumerate(attention) if n < _MOST_WARNINGS or not item[1]]
    shown = shown[: 2 * _MOST_WARNINGS]
    for text, concerned in shown:
        say(f"  - {_some(concerned)}: {text}" if concerned else f"  - {text}")
    if len(attention) > len(shown):
        say(f"  - and {len(attention) - len(shown)} more in the report")


def print_left_out(left_out: list[Grade], notices: list[str]) -> None:
    for grade in left_out:
        say(f"- Left out: {grade} is {grade.status}.")
    for notice in notices:
        say(f"- {notice}")


def print_upload(upload: Upload) -> None:
    print_left_out(upload.left_out, upload.notices)
    if upload.flagged:
        report = upload.files[0].with_name("report.html")
        say(f"- {upload.flagged} of the exported grades need attention: {report}")
    for path in upload.files:
        say(f"Upload {path}")


def print_totals(totals: Totals) -> None:
    for id in totals.by_name:
        say(
            f"- Some students of {id} go by numbers that differ for each assignment, so only "
            f"their names join their rows. To be sure: grader grade {id} --roster WORKSHEET"
        )
    say(f"Wrote {totals.file}")


def print_grade(grade: Grade) -> None:
    say(f"Student {grade}: {grade.status}")
    slip_days = f"{grade.slip_days} used here, {grade.slip_days_left} left"
    facts = {
        "score": grade.score,
        "raw score": grade.raw,
        "group": grade.group,
        "file": grade.file,
        "submitted": grade.submitted,
        "due": grade.due,
        "late": f"{grade.days_late} day(s), penalty {grade.penalty}" if grade.days_late else "",
        "slip days": "" if grade.slip_days_left is None else slip_days,
    }
    lines: list[tuple[str, object]] = [*facts.items()]
    lines += [("adjustment", row) for row in grade.adjustments]
    lines += [("marking", line) for line in remarks.as_text(grade).splitlines()]
    lines += [("attention" if note.warning else "note", note.text) for note in grade.notes]
    for number, attempt in numbered(grade.attempts).items() if grade.attempts[1:] else ():
        what = f"{attempt.work.file or 'unreadable'} from {attempt.handin.id}"
        time = attempt.handin.submitted or "no time"
        counts = " (counts)" * (attempt is grade.attempt)
        lines.append((f"attempt {number}", f"{what}, {time}{counts}"))
    for record in grade.history:
        counts = " (counts)" * (record is grade.record)
        score = record.result.score
        lines.append((f"result {record.number}", f"{score} at {record.graded_at}{counts}"))
    for label, value in lines:
        if value not in (None, ""):
            say(f"  {label:13}{value}")


def print_origin(record: Record) -> None:
    say()
    say(f"Result {record.number}, on {' and '.join(record.result.devices)}")
    say(f"  submission   {record.submission}")
    say(f"  suite        {record.suite}")
    say(f"  versions     {', '.join(f'{name} {v}' for name, v in record.versions.items())}")
    say(f"  confinement  {record.confinement}")


def print_code(submission: Submission) -> None:
    for source in submission.sources:
        for cell in source.cells:
            say()
            say(f"File {source.name}" + (f", cell {cell.number}" if cell.number else ""))
            for number, line in enumerate(cell.text.rstrip().split("\n"), 1):
                say(f"{number:5}  {line}")
