"""Commands for marking by hand."""

import getpass
import sys
from pathlib import Path

import click

from grader.cli.options import PATH, course_option, id_argument, out_option
from grader.errors import Refused
lazy from grader.cli.staff_text import say, say_waiting
lazy from grader.course import Assignment, Course
lazy from grader.gradebook.grades import Grades
lazy from grader.gradebook.store import open_gradebook
lazy from grader.marking.desk import Desk
lazy from grader.marking.server import serve
lazy from grader.marking.sheet import RefusedRows, export_marks, import_marks
lazy from grader.reports.text import printable
lazy from grader.staff.outputs import refresh

commands = click.Group()


@commands.command()
@id_argument
@click.option(
    "--import",
    "sheet",
    type=PATH,
    metavar="CSV",
    help="Read marks: student, question, points, comment.",
)
@click.option("--replace", is_flag=True, help="Let imported marks replace different ones.")
@click.option("--export", type=PATH, metavar="CSV", help="Write the marks, for --import elsewhere.")
@click.option(
    "--by", metavar="NAME", help="Who is marking, if not your login name; whose to export."
)
@click.option(
    "--port",
    default=0,
    show_default=True,
    type=click.IntRange(min=0, max=65535),
    metavar="N",
    help="The app's port; 0 takes a free one.",
)
@out_option
@course_option
def mark(
    id: str | None,
    sheet: Path | None,
    replace: bool,
    export: Path | None,
    by: str | None,
    port: int,
    out: Path,
    course: Path | None,
) -> None:
    """Mark written answers and comment on code. It opens in your browser, or reads a CSV file."""
    if (sheet and export) or (replace and not sheet):
        raise Refused("Give --import, with --replace if need be, or else --export.")
    assignment = Course.find(course).assignment(id)
    if export:
        with open_gradebook(out / assignment.id) as book:
            say(f"Wrote {export}. Rows: {export_marks(Desk(book, assignment), export, by)}.")
    elif sheet:
        _import(assignment, out, sheet, by or getpass.getuser(), replace)
    else:
        serve(assignment, out, port=port, author=by or getpass.getuser(), started=_say_address)
        say(f"The marks are saved, and {out / assignment.id} is up to date.")


def _say_address(address: str) -> None:
    print(f"Open {address}\nEach mark is saved as you give it. Ctrl-C stops the app.", flush=True)


def _import(assignment: Assignment, out: Path, sheet: Path, author: str, replace: bool) -> None:
    try:
        with open_gradebook(out / assignment.id) as book:
            done = import_marks(Desk(book, assignment), sheet, author, overwrite=replace)
    except RefusedRows as refused:
        for row in refused.rows:
            print(printable(row), file=sys.stderr)
        raise
    for notice in done.notices:
        say(notice)
    say(f"New marks: {done.marks}. New comments: {done.comments}. Unchanged: {done.unchanged}.")
    _say_progress(refresh(assignment, out, say_waiting))


def _say_progress(grades: Grades) -> None:
    if unmarked := sum(grade.status == "unmarked" for grade in grades.rows):
        say(f"Students who still have an unmarked answer: {unmarked}.")
    if changed := [g.id for g in grades.rows if any(m.changed for m in g.marked.marks.values())]:
        say(f"These have changed an answer since it was marked: {', '.join(changed)}.")
