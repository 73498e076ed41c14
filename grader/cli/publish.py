"""Commands that take a course to students, and their work back."""

from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from grader.cli.author import counted, print_kept, print_verdict
from grader.cli.options import AssignmentId, CourseOption
lazy from grader.cli.staff_text import say
lazy from grader.course import Course
lazy from grader.course.late import LatePolicy
lazy from grader.course.requirements import missing_packages
lazy from grader.errors import Refused
lazy from grader.publish import release as releasing
lazy from grader.publish.gradescope import build
lazy from grader.reports.ci import annotate
lazy from grader.reports.text import printable
lazy from grader.result import rounded
lazy from grader.staff import fetch as fetching
lazy from grader.student import submit as submitting
lazy from grader.student.choosing import choose
lazy from grader.student.work import shown

commands = typer.Typer()

_MOST_FILES = 30  # that `submit` names


@commands.command()
def release(
    folder: Annotated[Path, Argument(metavar="DIR", help="The student's copy, new or not.")],
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="The assignments; all, if none.")
    ] = None,
    course: CourseOption = None,
) -> None:
    """Build the student's copy of the course, or add to it."""
    found = Course.find(course)
    done = releasing.release(found, ids or (), folder, partial(print_verdict, found))
    changed = counted(done.changes.count, "file")
    print(printable(f"Released {', '.join(done.ids)} to {folder}: {changed} changed."))
    print_kept(folder, done.changes)
    for name in done.left_out:
        advice = "To release it, list it under `data` or link it from the handout."
        print(printable(f"Left out {name}. {advice}"))


@commands.command(hidden=True)
def requirements(course: CourseOption = None) -> None:
    """List the packages that the assignments require and this Python lacks, for make."""
    found = Course.find(course)
    for id in found.ids():
        with suppress(Refused):  # whatever uses that assignment says what is wrong with it
            for need in missing_packages(found.assignment(id)):
                print(need)


@commands.command()
def submit(
    id: AssignmentId = None,
    file: Annotated[
        Path | None, Option(metavar="F", help="Another module or notebook to pack.")
    ] = None,
    course: CourseOption = None,
) -> None:
    """Pack the files to hand in."""
    done = submitting.submit(choose(Course.find(course), id, file), file)
    more = f" and {len(done.files) - _MOST_FILES} more" if done.files[_MOST_FILES:] else ""
    progress = f"{len(done.answered)} of {len(done.answered + done.unanswered)} answered"
    print(printable(f"Packed {', '.join(done.files[:_MOST_FILES])}{more}: {progress}."))
    if done.unanswered:
        print(f"Not attempted: {', '.join(done.unanswered)}.")
    for note in done.notes:
        print(printable(note.text))
    print(printable(f"Nothing has been sent. Upload this file: {shown(done.archive)}"))


@commands.command()
def fetch(
    id: Annotated[str, Argument(metavar="ID", help="The assignment, such as 2.3.")],
    repos: Annotated[Path, Argument(metavar="CSV", help="Columns: student, repository, commit.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder, to give to grade.")],
    course: CourseOption = None,
) -> None:
    """Take an assignment from each student's git repo."""

    def tell(one: fetching.Fetched) -> None:
        say(f"- {one.student}: {one.commit or f'not fetched. {one.problem}'}")
        if one.problem:
            annotate("warning", one.problem, f"{one.student} was not fetched")

    results = fetching.fetch(Course.find(course).assignment(id), repos, folder, tell)
    say(f"Fetched {sum(bool(one.commit) for one in results)} of {len(results)} into {folder}.")


@commands.command()
def gradescope(
    id: AssignmentId = None,
    out: Annotated[
        Path | None, Option(metavar="ZIP", help="By default, dist/gradescope-ID.zip.")
    ] = None,
    minutes: Annotated[int, Option(min=2, metavar="N", help="The timeout on Gradescope.")] = 10,
    memory_mb: Annotated[
        int, Option(min=768, metavar="N", help="The container's memory on Gradescope.")
    ] = 768,
    course: CourseOption = None,
) -> None:
    """Build the autograder zip for Gradescope."""
    found = Course.find(course)
    assignment = found.assignment(id)
    out = out or Path("dist", f"gradescope-{assignment.id}.zip")
    build(assignment, out, minutes, memory_mb, partial(print_verdict, found))
    print(printable(f"Wrote {out}."), end=" ")
    print("It holds the solution and the hidden tests: give it only to Gradescope.")
    points = rounded(
        sum((exercise.points for exercise in assignment.exercises.values()), Decimal())
    )
    print(f"There, set {points} points, {minutes} minutes, and at least {memory_mb} MB of memory.")
    if assignment.questions:
        print(f"Enable manual grading too, for {', '.join(assignment.questions)}.")
    if assignment.due and assignment.late != LatePolicy():
        print("Its scores carry no late penalty, as dates and extensions are set on Gradescope.")
