"""Commands for students."""

from pathlib import Path
from typing import Annotated

import typer

from grader.cli.options import AssignmentId, CourseOption, Device, DeviceOption
lazy from grader.cli import checking
lazy from grader.course import Course
lazy from grader.reports import guidance
lazy from grader.reports.text import printable
lazy from grader.student import overview
lazy from grader.student.choosing import choose, choose_exercise
lazy from grader.student.commands import Commands
lazy from grader.student.doctor import look_over
lazy from grader.student.notebook import write_notebook
lazy from grader.student.work import answered, notebook_file, shown

commands = typer.Typer()


@commands.command()
def check(
    id: AssignmentId = None,
    name: Annotated[str | None, typer.Argument(help="Only this exercise.")] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="F", help="Another module or notebook to check.")
    ] = None,
    exercise: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this one. May be repeated.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every failure in full.")] = False,
    public: Annotated[bool, typer.Option("--public", help="Only the public tests.")] = False,
    json: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the result as JSON; - prints it.")
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the result as JUnit XML.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Check again on each save.")] = False,
    device: DeviceOption = Device.auto,
    debug: Annotated[
        bool, typer.Option("--debug", help="Stop at breakpoint(), with no limits.")
    ] = False,
    course: CourseOption = None,
) -> None:
    """Check your answers. Exits with 0 if all pass, and 1 if not."""
    assignment, name = choose_exercise(Course.find(course), id, name, file)
    names = tuple(dict.fromkeys(filter(None, [name, *(exercise or ())])))
    options = checking.Options(
        file, names, everything, public, device.value, debug, json, junit, course
    )
    if watch:
        checking.watch(assignment, options)
    raise typer.Exit(0 if checking.check(assignment, options).passed else 1)


@commands.command()
def notebook(id: AssignmentId = None, course: CourseOption = None) -> None:
    """Make a notebook of an assignment, unless there is one."""
    assignment = choose(Course.find(course), id)
    path = printable(shown(notebook_file(assignment)))
    if not write_notebook(assignment):
        print(f"{path} is already there, and was left as it is.")
        print("For a fresh one, rename it and run this again.")
        return
    print(f"Wrote {path}. Open it in Jupyter, VS Code or Colab.")
    if answered(assignment, assignment.stub):
        print(f"It holds the answers that you began in {assignment.module}.")
        print("Move that file out of the folder, so that it is clear which of the two counts.")


@commands.command("list")
def list_course(course: CourseOption = None) -> None:
    """List the assignments, and how far you are."""
    standings = overview.standings(Course.find(course))
    unfinished = (s.assignment.id for s in standings if s.status != "passed")
    following = next((Commands(id, course=course).check() for id in unfinished), "")
    print(guidance.standings(standings, following), end="")


@commands.command()
def hint(
    id: AssignmentId = None,
    exercise: Annotated[
        str | None, typer.Argument(help="If left out, the first that has not passed.")
    ] = None,
    course: CourseOption = None,
) -> None:
    """Show the next hint for an exercise."""
    assignment, exercise = choose_exercise(Course.find(course), id, exercise)
    hints = overview.next_hint(assignment, exercise)
    print(guidance.hints(hints, Commands(assignment.id, course=course)), end="")


@commands.command()
def doctor(course: CourseOption = None) -> None:
    """Look over Python, torch, the GPU and the sandbox."""
    healthy = True
    for finding in look_over(course):
        print(guidance.finding(finding), end="", flush=True)
        healthy &= finding.status != "failed"
    raise typer.Exit(0 if healthy else 1)


@commands.command()
def ci(
    junit: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write JUnit XML there, for each assignment.")
    ] = None,
    course: CourseOption = None,
) -> None:
    """Run the public tests of every assignment that has been begun."""
    raise typer.Exit(checking.check_begun(Course.find(course), junit))
