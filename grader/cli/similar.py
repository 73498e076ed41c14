"""The command that looks for copies."""

from pathlib import Path

import click

from grader.cli.options import course_option, id_argument, out_option
lazy from grader.cli.staff_text import say
lazy from grader.course import Course
lazy from grader.similarity.search import find_similar

commands = click.Group()


@commands.command()
@id_argument
@out_option
@course_option
def similar(id: str | None, out: Path, course: Path | None) -> None:
    """List the pairs of submissions that look like copies. No grade changes."""
    search = find_similar(Course.find(course).assignment(id), out)
    say(f"Submissions compared: {search.compared}. Pairs that stand out: {len(search.leads)}.")
    say(f"Read them side by side in {search.page}. The list is in {search.table}.")
