"""What a student should know about how their file was loaded."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from grader.course import Assignment, Exercise, Limits
from grader.feedback import faults
from grader.judge.scoring import Miss
from grader.result import Failure, Note, Status
from grader.sandbox.host.process import Died
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.loading import Loaded
from grader.sandbox.protocol import Hit

_MAX_NOTES = 8


def obstacle(
    exercise: str, loaded: Loaded, sandbox: Sandbox, assignment: Assignment
) -> Miss | None:
    """What decides an exercise before any test runs."""
    if exercise not in loaded.answers:
        return Miss("not_attempted", Failure("It is missing, or still the stub.", kind="missing"))
    status: Status
    if hit := loaded.hits.get(exercise):
        status, failure, place = (
            "forbidden",
            forbidden(hit, assignment.exercises[exercise]),
            hit.place,
        )
    elif trouble := loaded.broken.get(exercise):
        failure = faults.unloaded(trouble, sandbox.skipped.get(trouble.place), assignment.limits)
        status, place = "failed", trouble.place
    else:
        return None
    return Miss(status, replace(failure, location=sandbox.locate(place)))


def forbidden(hit: Hit, exercise: Exercise) -> Failure:
    """Describe a broken rule. The sandbox may have forged the hit, so its text is not repeated."""
    rule = hit.rule if hit.rule in exercise.forbid else "a built-in"
    cause = f"It uses {rule}, which this exercise forbids."
    return Failure(cause, "Build it from other parts.", kind="forbidden")


def unloadable(death: Died, sandbox: Sandbox, assignment: Assignment) -> Miss:
    """Return the verdict on every exercise of a submission that no sandbox could load."""
    status, why = faults.died(death, assignment.limits.seconds, assignment.limits)
    return Miss(status, Failure("The file could not be loaded.", why.cause, kind="unloaded"))


def worth_rereading(sandbox: Sandbox, lost: Collection[str]) -> list[str]:
    """Return those of the exercises that lost points for which Python's own reading may differ."""
    return []


def loading_notes(sandbox: Sandbox, failed: Collection[str], limits: Limits) -> list[Note]:
    if (loaded := sandbox.loaded) is None:
        return []
    notes = sorted(_troubles(loaded, sandbox, failed, limits), key=lambda note: not note.warning)
    notes = notes[:_MAX_NOTES]
    if loaded.unused:
        others = len(loaded.unused) - 1
        text = "No answer uses this statement, so it was not run."
        text += f" The same goes for {others} more." if others else ""
        notes.append(Note(text, sandbox.locate(loaded.unused[0])))
    return notes


def _troubles(
    loaded: Loaded, sandbox: Sandbox, failed: Collection[str], limits: Limits
) -> Iterator[Note]:
    for trouble in loaded.troubles[:200]:
        affected = ", ".join(name for name in failed if name in trouble.exercises)
        if trouble.kind != "left_out":
            failure = faults.unloaded(trouble, sandbox.skipped.get(trouble.place), limits)
            text = f"{failure.cause} {failure.detail[:300].rstrip('.')}."
            text += f" That may have cost points in {affected}." if affected else ""
        elif affected:
            text = (
                f"This statement was left out as scratch work, which may have cost points in "
                f"{affected}. If an answer needs it, move it into the function."
            )
        else:
            continue
        yield Note(text, sandbox.locate(trouble.place), warning=bool(affected))
