"""Commands that take a course to students, and their work back."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from grader.cli.options import AssignmentId, CourseOption

commands = typer.Typer()


@commands.command()
def release(
    folder: Annotated[Path, Argument(metavar="DIR", help="The student's copy, new or not.")],
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="The assignments; all, if none.")
    ] = None,
    course: CourseOption = None,
) -> None:
    """Build the student's copy of the course, or add to it."""
    from grader.course import Course
    from grader.publish.release import release

    release(Course.find(course), ids or (), folder)


@commands.command()
def submit(
    id: AssignmentId = None,
    file: Annotated[
        Path | None, Option(metavar="F", help="Another module or notebook to pack.")
    ] = None,
    course: CourseOption = None,
) -> None:
    """Pack the file to hand in."""
    from grader.course import Course
    from grader.student.submit import submit

    print(submit(Course.find(course).assignment(id), file))


@commands.command()
def ci(
    junit: Annotated[
        Path | None, Option(metavar="DIR", help="Write JUnit XML there, for each assignment.")
    ] = None,
    course: CourseOption = None,
) -> None:
    """Run the public tests of every assignment that has been begun."""
    from grader.course import Course
    from grader.student.ci import check_begun

    raise typer.Exit(check_begun(Course.find(course), junit))


@commands.command()
def fetch(
    id: Annotated[str, Argument(metavar="ID", help="The assignment, such as 2.3.")],
    repos: Annotated[Path, Argument(metavar="CSV", help="Columns: student, repository, commit.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder, to give to grade.")],
    course: CourseOption = None,
) -> None:
    """Take an assignment from each student's git repo."""
    from grader.course import Course
    from grader.staff.fetch import fetch

    fetch(Course.find(course).assignment(id), repos, folder)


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
    from grader.course import Course
    from grader.publish.gradescope import build

    assignment = Course.find(course).assignment(id)
    build(assignment, out or Path("dist", f"gradescope-{assignment.id}.zip"), minutes, memory_mb)
