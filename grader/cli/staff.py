"""Commands for those who grade a class."""

from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from grader.cli.options import AssignmentId, CourseOption, Device, DeviceOption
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

commands = typer.Typer()


class Lms(StrEnum):
    canvas = "canvas"
    moodle = "moodle"
    brightspace = "brightspace"


OutOption = Annotated[Path, Option(metavar="DIR", help="Where the gradebooks and reports are.")]
NoSandbox = Annotated[
    bool, Option("--no-sandbox", help="Run students' code with all your rights. Unsafe.")
]


@commands.command()
def grade(
    id: AssignmentId = None,
    source: Annotated[
        Path | None,
        Argument(help="The LMS download, or a folder. Without it, the submissions already read."),
    ] = None,
    out: OutOption = Path("grades"),
    roster: Annotated[
        Path | None, Option(metavar="CSV", help="The class list, if not course.toml's.")
    ] = None,
    jobs: Annotated[int | None, Option(min=1, metavar="N", help="Submissions at a time.")] = None,
    device: DeviceOption = Device.auto,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Grade on this Dask cluster.")
    ] = None,
    prune: Annotated[
        bool, Option("--prune", help="Let this download replace all earlier ones.")
    ] = False,
    again: Annotated[bool, Option("--again", help="Judge everything anew.")] = False,
    suspects: Annotated[
        bool, Option("--suspects", help="Find the line of each likely mistake. Slow.")
    ] = False,
    no_sandbox: NoSandbox = False,
    course: CourseOption = None,
) -> None:
    """Grade a class, and write its report, grades and feedback."""
    run = grade_class(
        Course.find(course).assignment(id),
        source,
        out,
        roster=roster,
        jobs=jobs,
        device=device.value,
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
def export(
    id: AssignmentId = None,
    to: Annotated[Lms | None, Option(help="By default, where the download came from.")] = None,
    worksheet: Annotated[
        Path | None, Option(metavar="CSV", help="Moodle: the grading worksheet to fill in.")
    ] = None,
    column: Annotated[
        str | None, Option(metavar="TITLE", help="The assignment's title in the LMS.")
    ] = None,
    points: Annotated[
        float | None, Option(min=0.01, max=10**6, metavar="N", help="Its maximum in the LMS.")
    ] = None,
    zero_missing: Annotated[
        bool, Option("--zero-missing", help="Give 0 to those who handed in nothing.")
    ] = False,
    out: OutOption = Path("grades"),
    course: CourseOption = None,
) -> None:
    """Write the file to upload to your LMS; without ID, one CSV of the whole course."""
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
def show(
    id: Annotated[str, Argument(help="The assignment, such as 2.3.")],
    student: Annotated[str, Argument(help="Any of their ids, or their name.")],
    result: Annotated[int | None, Option(metavar="N", help="An earlier result.")] = None,
    code: Annotated[bool, Option("--code", help="List the code too.")] = False,
    rerun: Annotated[bool, Option("--rerun", help="Judge it again, and save nothing.")] = False,
    out: OutOption = Path("grades"),
    device: DeviceOption = Device.auto,
    no_sandbox: NoSandbox = False,
    course: CourseOption = None,
) -> None:
    """Show everything about one student's result, hidden tests included."""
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
        fresh = judge_again(assignment, submission, out, device.value, sandbox)
        print(terminal.render(fresh, assignment), end="")
        stored = f"; result {record.number} scored {record.result.score}" if record else ""
        say(f"The rerun scores {fresh.score}{stored}. The gradebook is unchanged.")
