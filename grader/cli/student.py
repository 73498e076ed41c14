"""Commands for students."""

from pathlib import Path

import click

from grader.cli.options import (
    PATH,
    course_option,
    device_option,
    id_argument,
)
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

commands = click.Group()


@commands.command()
@id_argument
@click.argument("name", required=False, help="Only this exercise.")
@click.option("--file", type=PATH, metavar="F", help="Another module or notebook to check.")
@click.option("--exercise", multiple=True, metavar="NAME", help="Only this one. May be repeated.")
@click.option("--all", "everything", is_flag=True, help="Every failure in full.")
@click.option("--public", is_flag=True, help="Only the public tests.")
@click.option("--json", type=PATH, metavar="OUT", help="Write the result as JSON; - prints it.")
@click.option("--junit", type=PATH, metavar="OUT", help="Write the result as JUnit XML.")
@click.option("--watch", is_flag=True, help="Check again on each save.")
@device_option
@click.option("--debug", is_flag=True, help="Stop at breakpoint(), with no limits.")
@course_option
def check(
    id: str | None,
    name: str | None,
    file: Path | None,
    exercise: tuple[str, ...],
    everything: bool,
    public: bool,
    json: Path | None,
    junit: Path | None,
    watch: bool,
    device: str,
    debug: bool,
    course: Path | None,
) -> None:
    """Check your answers. Exits with 0 if all pass, and 1 if not."""
    assignment, name = choose_exercise(Course.find(course), id, name, file)
    names = tuple(dict.fromkeys(filter(None, [name, *exercise])))
    options = checking.Options(file, names, everything, public, device, debug, json, junit, course)
    if watch:
        checking.watch(assignment, options)
    raise SystemExit(0 if checking.check(assignment, options).passed else 1)


@commands.command()
@id_argument
@course_option
def notebook(id: str | None, course: Path | None) -> None:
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
@course_option
def list_course(course: Path | None) -> None:
    """List the assignments, and how far you are."""
    standings = overview.standings(Course.find(course))
    unfinished = (s.assignment.id for s in standings if s.status != "passed")
    following = next((Commands(id, course=course).check() for id in unfinished), "")
    print(guidance.standings(standings, following), end="")


@commands.command()
@id_argument
@click.argument("exercise", required=False, help="If left out, the first that has not passed.")
@course_option
def hint(id: str | None, exercise: str | None, course: Path | None) -> None:
    """Show the next hint for an exercise."""
    assignment, exercise = choose_exercise(Course.find(course), id, exercise)
    hints = overview.next_hint(assignment, exercise)
    print(guidance.hints(hints, Commands(assignment.id, course=course)), end="")


@commands.command()
@course_option
def doctor(course: Path | None) -> None:
    """Look over Python, torch, the GPU and the sandbox."""
    healthy = True
    for finding in look_over(course):
        print(guidance.finding(finding), end="", flush=True)
        healthy &= finding.status != "failed"
    raise SystemExit(0 if healthy else 1)


@commands.command()
@click.option(
    "--junit", type=PATH, metavar="DIR", help="Write JUnit XML there, for each assignment."
)
@course_option
def ci(junit: Path | None, course: Path | None) -> None:
    """Run the public tests of every assignment that has been begun."""
    raise SystemExit(checking.check_begun(Course.find(course), junit))
