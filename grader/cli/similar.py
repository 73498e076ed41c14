"""The command that looks for copies."""

from pathlib import Path

import typer

from grader.cli.options import AssignmentId, CourseOption
from grader.cli.staff import OutOption
lazy from grader.cli.staff_text import say
lazy from grader.course import Course
lazy from grader.similarity.search import find_similar

commands = typer.Typer()


@commands.command()
def similar(
    id: AssignmentId = None, out: OutOption = Path("grades"), course: CourseOption = None
) -> None:
    """List the pairs of submissions that look like copies. No grade changes."""
    search = find_similar(Course.find(course).assignment(id), out)
    say(f"Submissions compared: {search.compared}. Pairs that stand out: {len(search.leads)}.")
    say(f"Read them side by side in {search.page}. The list is in {search.table}.")
