"""Commands that use Canvas's API."""

from pathlib import Path

import click

from grader.cli.options import course_option, id_argument, out_option
from grader.cli.staff_text import print_left_out, say, say_waiting, with_progress
from grader.errors import Refused
lazy from grader.course import Course
lazy from grader.staff import pull as pulling
lazy from grader.staff import push as pushing

commands = click.Group()

_SKIPPED = {
    "edited": "was edited in Canvas, to {before}; ours is {after}. To replace it: --overwrite {id}",
    "resubmitted": "has work in Canvas that was handed in since the pull. Pull and grade again.",
    "group": "would share a grade in Canvas with a member who is skipped or left out.",
}


@commands.command()
@id_argument
@out_option
@course_option
def pull(id: str | None, out: Path, course: Path | None) -> None:
    """Fetch an assignment's submissions from Canvas. The token comes from CANVAS_TOKEN."""
    assignment = Course.find(course).assignment(id)
    done = pulling.pull(assignment, out, say_waiting, with_progress)
    say(f"{done.with_work} of {done.students} students have handed in. New attempts: {done.new}.")
    for notice in done.notices:
        say(f"- {notice}")
    say(f"Next: grader grade {assignment.id}" + (f" --out {out}" if out != Path("grades") else ""))


@commands.command()
@id_argument
@click.option("--yes", is_flag=True, help="Send it. Without this, only show it.")
@click.option("--zero-missing", is_flag=True, help="Give 0 to those who handed in nothing.")
@click.option(
    "--overwrite",
    multiple=True,
    metavar="STUDENT",
    help="Replace their grade though it was edited in Canvas.",
)
@out_option
@course_option
def push(
    id: str | None,
    yes: bool,
    zero_missing: bool,
    overwrite: tuple[str, ...],
    out: Path,
    course: Path | None,
) -> None:
    """Post scores and feedback to Canvas. The token comes from CANVAS_TOKEN."""

    def confirm(plan: pushing.Plan) -> bool:
        _print_plan(plan)
        return yes

    done = pushing.push(
        Course.find(course).assignment(id),
        out,
        confirm,
        zero_missing=zero_missing,
        overwrite=overwrite,
        waiting=say_waiting,
        progress=with_progress,
    )
    if not done:
        say("Nothing was sent. To send it, add --yes.")
        return
    for student, cause in done.failed.items():
        say(f"- Not sent: {student}. {cause}")
    if done.job_pending:
        say("- Canvas has not finished a job that posts scores. Push again later to check them.")
    say(f"Sent {done.sent} to Canvas.")
    if done.failed:
        raise Refused(f"{len(done.failed)} could not be sent. The causes are above.")


def _print_plan(plan: pushing.Plan) -> None:
    due = [change for change in plan.changes if change.is_due]
    skipped = [change for change in plan.changes if change.skipped]
    for change in due:
        moved = f"{change.before or 'no grade'} -> " if change.needs_score else ""
        say(f"{change.grade}: {moved}{change.after}{', with feedback' * change.needs_comment}")
    for change in skipped:
        why = _SKIPPED[str(change.skipped)].format(
            id=change.grade.id, before=change.before or "no grade", after=change.after
        )
        say(f"- Skipped: {change.grade} {why}")
    for grade in plan.unknown:
        say(f"- Skipped: {grade} is not one student of this assignment in Canvas.")
    print_left_out(plan.left_out, plan.notices)
    if plan.flagged:
        say(f"- {plan.flagged} of the grades to send need attention: see report.html.")
    same, others = len(plan.changes) - len(due) - len(skipped), len(skipped) + len(plan.unknown)
    say(f"{plan.title}: {len(due)} to send, {same} up to date, {others} skipped.")
