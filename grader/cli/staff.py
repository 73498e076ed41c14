"""Commands for those who grade a class."""

from decimal import Decimal
from pathlib import Path

import click

from grader.cli.options import (
    PATH,
    course_option,
    device_option,
    id_argument,
    no_sandbox_option,
    out_option,
)
from grader.cli.staff_text import (
    print_code,
    print_grade,
    print_origin,
    print_run,
    print_totals,
    print_upload,
    say,
    say_waiting,
    with_progress,
)
from grader.errors import GraderFault, Refused
lazy from grader.course import Course
lazy from grader.engine.pool import SandboxMode
lazy from grader.reports import terminal
lazy from grader.staff.export import export_assignment, export_course
lazy from grader.staff.grade import grade_class
lazy from grader.staff.show import find_student, judge_again

commands = click.Group()


@commands.command()
@id_argument
@click.argument(
    "source",
    required=False,
    type=PATH,
    help="The LMS download, or a folder. Without it, the submissions already read.",
)
@out_option
@click.option("--roster", type=PATH, metavar="CSV", help="The class list, if not course.toml's.")
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Submissions at a time.")
@device_option
@click.option("--scheduler", metavar="ADDRESS", help="Grade on this Dask cluster.")
@click.option("--prune", is_flag=True, help="Let this download replace all earlier ones.")
@click.option("--again", is_flag=True, help="Judge everything anew.")
@click.option("--suspects", is_flag=True, help="Find the line of each likely mistake. Slow.")
@no_sandbox_option
@course_option
def grade(
    id: str | None,
    source: Path | None,
    out: Path,
    roster: Path | None,
    jobs: int | None,
    device: str,
    scheduler: str | None,
    prune: bool,
    again: bool,
    suspects: bool,
    no_sandbox: bool,
    course: Path | None,
) -> None:
    """Grade a class, and write its report, grades and feedback."""
    run = grade_class(
        Course.find(course).assignment(id),
        source,
        out,
        roster=roster,
        jobs=jobs,
        device=device,
        sandbox="off" if no_sandbox else "required",
        scheduler=scheduler,
        prune=prune,
        again=again,
        suspects=suspects,
        waiting=say_waiting,
        progress=with_progress,
    )
    print_run(run)
    if run.faults:
        raise GraderFault(
            f"A fault of this machine left {run.faults} of the submissions ungraded. "
            "Run the command again to grade only those."
        )


@commands.command()
@id_argument
@click.option(
    "--to",
    type=click.Choice(["canvas", "moodle", "brightspace"]),
    help="By default, where the download came from.",
)
@click.option(
    "--worksheet", type=PATH, metavar="CSV", help="Moodle: the grading worksheet to fill in."
)
@click.option("--column", metavar="TITLE", help="The assignment's title in the LMS.")
@click.option(
    "--points",
    type=click.FloatRange(min=0.01, max=10**6),
    metavar="N",
    help="Its maximum in the LMS.",
)
@click.option("--zero-missing", is_flag=True, help="Give 0 to those who handed in nothing.")
@out_option
@course_option
def export(
    id: str | None,
    to: str | None,
    worksheet: Path | None,
    column: str | None,
    points: float | None,
    zero_missing: bool,
    out: Path,
    course: Path | None,
) -> None:
    """Write the file to upload to your LMS. Without ID, write one CSV of the whole course."""
    found = Course.find(course)
    if not (id or to or worksheet or column or points):
        print_totals(export_course(found, out, say_waiting))
        return
    upload = export_assignment(
        found.assignment(id),
        out,
        to=to,
        worksheet=worksheet,
        column=column,
        points=Decimal(str(points)) if points else None,
        zero_missing=zero_missing,
        waiting=say_waiting,
    )
    print_upload(upload)


@commands.command()
@click.argument("id", help="The assignment, such as 2.3.")
@click.argument("student", help="Any of their ids, or their name.")
@click.option("--result", type=int, metavar="N", help="An earlier result.")
@click.option("--code", is_flag=True, help="List the code too.")
@click.option("--rerun", is_flag=True, help="Judge it again, and save nothing.")
@out_option
@device_option
@no_sandbox_option
@course_option
def show(
    id: str,
    student: str,
    result: int | None,
    code: bool,
    rerun: bool,
    out: Path,
    device: str,
    no_sandbox: bool,
    course: Path | None,
) -> None:
    """Show all of one student's result, hidden tests included."""
    assignment = Course.find(course).assignment(id)
    shown = find_student(assignment, student, out, result)
    record, submission = shown.record, shown.submission
    if (code or rerun) and not submission:
        raise Refused(
            f"{shown.grade.id} has no readable submission. Leave out the option to see why."
        )
    print_grade(shown.grade)
    if record:
        print_origin(record)
        if not rerun:
            print(terminal.render(record.result, assignment), end="")
    if code and submission:
        print_code(submission)
    if rerun and submission:
        sandbox: SandboxMode = "off" if no_sandbox else "required"
        fresh = judge_again(assignment, submission, out, device, sandbox)
        print(terminal.render(fresh, assignment), end="")
        stored = f"; result {record.number} scored {record.result.score}" if record else ""
        say(f"The rerun scores {fresh.score}{stored}. The gradebook is unchanged.")
