"""Commands that take a course to students, and their work back."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from grader.cli.author import print_kept, print_verdict
from grader.cli.options import PATH, course_option, id_argument
lazy from grader.cli.actions import annotate
lazy from grader.cli.staff_text import say
lazy from grader.course import Course
lazy from grader.course.late import LatePolicy
lazy from grader.course.requirements import missing_packages
lazy from grader.errors import Refused
lazy from grader.publish import release as releasing
lazy from grader.publish.gradescope import build
lazy from grader.reports.text import counted, printable
lazy from grader.staff import fetch as fetching
lazy from grader.student import submit as submitting
lazy from grader.student.choosing import choose
lazy from grader.student.work import shown

commands = click.Group()

_MOST_FILES = 30  # that `submit` names


@commands.command()
@click.argument("folder", type=PATH, metavar="DIR", help="The student's copy, new or not.")
@click.argument("ids", nargs=-1, metavar="[ID]...", help="The assignments; all, if none.")
@course_option
def release(folder: Path, ids: tuple[str, ...], course: Path | None) -> None:
    """Build the student's copy of the course, or add to it."""
    found = Course.find(course)
    done = releasing.release(found, ids, folder, partial(print_verdict, found))
    changed = counted(done.changes.count, "file")
    print(printable(f"Released {', '.join(done.ids)} to {folder}: {changed} changed."))
    print_kept(folder, done.changes)
    for name in done.left_out:
        advice = "To release it, list it under `data` or link it from the handout."
        print(printable(f"Left out {name}. {advice}"))


@commands.command(hidden=True)
@course_option
def requirements(course: Path | None) -> None:
    """List the packages that the assignments require and this Python lacks, for make."""
    found = Course.find(course)
    for id in found.ids():
        with suppress(Refused):  # whatever uses that assignment says what is wrong with it
            for need in missing_packages(found.assignment(id)):
                print(need)


@commands.command()
@id_argument
@click.option("--file", type=PATH, metavar="F", help="Another module or notebook to pack.")
@course_option
def submit(id: str | None, file: Path | None, course: Path | None) -> None:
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
@click.argument("id", metavar="ID", help="The assignment, such as 2.3.")
@click.argument("repos", type=PATH, metavar="CSV", help="Columns: student, repository, commit.")
@click.argument("folder", type=PATH, metavar="DIR", help="A new folder, to give to grade.")
@course_option
def fetch(id: str, repos: Path, folder: Path, course: Path | None) -> None:
    """Take an assignment from each student's git repo."""

    def tell(one: fetching.Fetched) -> None:
        say(f"- {one.student}: {one.commit or f'not fetched. {one.problem}'}")
        if one.problem:
            annotate("warning", one.problem, f"{one.student} was not fetched")

    results = fetching.fetch(Course.find(course).assignment(id), repos, folder, tell)
    say(f"Fetched {sum(bool(one.commit) for one in results)} of {len(results)} into {folder}.")


@commands.command()
@id_argument
@click.option("--out", type=PATH, metavar="ZIP", help="By default, dist/gradescope-ID.zip.")
@click.option(
    "--minutes",
    default=10,
    show_default=True,
    type=click.IntRange(min=2),
    metavar="N",
    help="The timeout on Gradescope.",
)
@click.option(
    "--memory-mb",
    default=768,
    show_default=True,
    type=click.IntRange(min=768),
    metavar="N",
    help="The container's memory on Gradescope.",
)
@course_option
def gradescope(
    id: str | None, out: Path | None, minutes: int, memory_mb: int, course: Path | None
) -> None:
    """Build the autograder zip for Gradescope."""
    found = Course.find(course)
    assignment = found.assignment(id)
    out = out or Path("dist", f"gradescope-{assignment.id}.zip")
    build(assignment, out, minutes, memory_mb, partial(print_verdict, found))
    print(printable(f"Wrote {out}."), end=" ")
    print("It holds the solution and the hidden tests: give it only to Gradescope.")
    points = assignment.exercise_points
    print(f"There, set {points} points, {minutes} minutes, and at least {memory_mb} MB of memory.")
    if assignment.questions:
        print(f"Enable manual grading too, for {', '.join(assignment.questions)}.")
    if assignment.due and assignment.late != LatePolicy():
        print("Its scores carry no late penalty, as dates and extensions are set on Gradescope.")
