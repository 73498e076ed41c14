"""Commands for those who write assignments."""

from pathlib import Path

import click

from grader.cli.options import PATH, course_option, id_argument
lazy from grader.authoring import scaffold
lazy from grader.authoring import verify as verifying
lazy from grader.authoring.nbgrader.convert import convert
lazy from grader.authoring.strength import describe, measure
lazy from grader.course import Course
lazy from grader.engine.pool import Engine, default_jobs
lazy from grader.publish import ledger, toolkit
lazy from grader.reports.text import counted, printable

commands = click.Group()


@commands.command()
@id_argument
@click.option("--strength", is_flag=True, help="List small edits to the model that the tests miss.")
@course_option
def verify(id: str | None, strength: bool, course: Path | None) -> None:
    """Test the tests of one assignment, or of all."""
    found = Course.find(course)
    sound = True
    engine = Engine(jobs=default_jobs(), device="cpu") if strength else verifying.new_engine()
    with engine:
        for chosen in found.chosen([id] if id else ()):
            verdict = verifying.verify(engine, found, chosen)
            print_verdict(found, verdict)
            sound &= not verdict.problems
            if strength and not verdict.problems:
                _print_indented(found, describe(measure(engine, found.assignment(chosen))))
    raise SystemExit(0 if sound else 1)


@commands.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option(
    "--update", is_flag=True, help="Give a course this grader, its Makefile and workflows."
)
def init(folder: Path, update: bool) -> None:
    """Start a course, with one small example."""
    if update:
        changes = toolkit.equip(Course.find(folder).root)
        print(printable(f"Updated {folder}: {counted(changes.count, 'file')} changed."))
    else:
        scaffold.init(folder)
        changes = toolkit.equip(folder)
        print(printable(f"Made a course in {folder}, with the example 1.1."))
        print("In that folder, run: grader verify")
    print_kept(folder, changes)


@commands.command()
@click.argument("id", metavar="ID")
@click.option(
    "--from",
    "notebook",
    type=PATH,
    metavar="NOTEBOOK",
    help="An nbgrader source notebook to convert.",
)
@course_option
def new(id: str, notebook: Path | None, course: Path | None) -> None:
    """Add an assignment to the course."""
    if notebook is None:
        scaffold.new(Course.find(course), id)
        print(f"Made assignments/{id} and solutions/{id}.")
        print(f"Put your exercises in place of the example, then run: grader verify {id}")
        return
    made = convert(Course.find(course), id, notebook)
    exercises = counted(len(made.assignment.exercises), "exercise")
    questions = counted(len(made.assignment.questions), "question")
    print(f"Made assignments/{id} and solutions/{id}: {exercises} and {questions},", end=" ")
    print(f"worth {made.assignment.max_score} points.")
    print("Not carried over:" if made.notes else "Every cell was carried over.")
    for note in made.notes:
        print(printable(f"  {note}"))
    print(f"Next, run: grader verify {id}")


def print_verdict(course: Course, verdict: verifying.Verdict) -> None:
    if verdict.problems:
        print(f"FAILED {verdict.id}: {counted(len(verdict.problems), 'problem')}")
    else:
        counts = ", ".join(counted(number, noun) for noun, number in verdict.counts.items())
        print(f"ok     {verdict.id}: {counts}, on {' and '.join(verdict.devices)}")
    lines = [f"{p.text} It says: {p.evidence}" if p.evidence else p.text for p in verdict.problems]
    _print_indented(course, [*lines, *(f"note: {note}" for note in verdict.notes)])


def _print_indented(course: Course, lines: list[str]) -> None:
    for line in lines:
        print("  " + printable(line.replace(f"{course.root}/", "")))
    print(end="", flush=True)


def print_kept(folder: Path, changes: ledger.Changes) -> None:
    for name in changes.kept:
        print(printable(f"Kept {folder / name}, which was edited. Delete it to get the new one."))
