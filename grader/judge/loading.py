"""What the loading of a submission decides, and what the student should know about it."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from grader.course import Assignment, Exercise, Limits
from grader.feedback import faults
from grader.judge.scoring import Miss
from grader.program.attempts import attempted
from grader.result import Failure, Note, Status
from grader.sandbox.host.process import Died
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.loading import ALLOW, NO_LOOPS, Loaded, Trouble
from grader.sandbox.protocol import Hit, Place

_MAX_NOTES = 8
_MAX_TROUBLES = 200


def obstacle(
    exercise: str, loaded: Loaded, sandbox: Sandbox, assignment: Assignment
) -> Miss | None:
    """Return what decides an exercise before any test runs."""
    if sandbox.attempted is None:
        sandbox.attempted = attempted(sandbox.submission, assignment)
    if exercise not in sandbox.attempted:
        return Miss("not_attempted", Failure("It is missing, or still the stub.", kind="missing"))
    status: Status
    place: Place | None
    if trouble := loaded.broken.get(exercise):
        failure = faults.unloaded(trouble, sandbox.skipped.get(trouble.place), assignment.limits)
        status, place = "failed", trouble.place
    elif hit := loaded.hits.get(exercise):
        failure = forbidden(hit, assignment.exercises[exercise])
        status, place = "forbidden", hit.place
    else:
        return None
    return Miss(status, replace(failure, location=sandbox.locate(place)))


def forbidden(hit: Hit, exercise: Exercise) -> Failure:
    """Describe a broken rule. The sandbox may have forged the hit, so its text is not repeated."""
    if hit.rule == NO_LOOPS:
        cause = "It runs a loop or a comprehension, which this exercise forbids."
        advice = "Work on whole tensors at once."
    elif hit.rule == ALLOW:
        cause = "It uses a function that this exercise does not allow."
        advice = f"You may use {', '.join([*(exercise.allow or ()), 'operators'])} and indexing."
    else:
        rule = hit.rule if hit.rule in exercise.forbid else "a built-in"
        cause = f"It uses {rule}, which this exercise forbids."
        advice = "Its other forms, and what does the same job, count too. Build it from its parts."
    return Failure(cause, advice, kind="forbidden")


def unloadable(death: Died, sandbox: Sandbox, assignment: Assignment) -> Miss:
    """Return the verdict on every exercise of a submission that no sandbox could load."""
    status, why = faults.died(death, assignment.limits.seconds, assignment.limits)
    return Miss(status, Failure("The file could not be loaded.", why.cause, kind="unloaded"))


def worth_rereading(sandbox: Sandbox, lost: Collection[str]) -> list[str]:
    """Return those of the exercises that lost points for which Python's own reading may differ."""
    if sandbox.loaded is None or not sandbox.loaded.partial:
        return []
    return _attempted(sandbox, lost)


def loading_notes(
    sandbox: Sandbox, failed: Collection[str], limits: Limits, read_whole: bool = False
) -> list[Note]:
    """Return the notes on the first reading. With `read_whole`, the second ran to its end."""
    if (loaded := sandbox.loaded) is None:
        return [Note("The code could not be loaded.", warning=True, concern="unloaded")]
    notes = [*_broken(loaded, sandbox, failed), *_replaced(sandbox, bool(failed))]
    for trouble in loaded.troubles[:_MAX_TROUBLES]:
        if not (read_whole and trouble.kind == "left_out"):
            notes += _noted(trouble, sandbox, failed, limits)
    notes = sorted(notes, key=lambda note: not note.warning)[:_MAX_NOTES]
    if loaded.unused:
        others = len(loaded.unused) - 1
        text = "No answer seems to use this statement, so it was left out."
        text += f" The same goes for {others} more." if others else ""
        notes.append(Note(text, sandbox.locate(loaded.unused[0])))
    return notes


def _attempted(sandbox: Sandbox, exercises: Collection[str]) -> list[str]:
    return [name for name in exercises if sandbox.attempted is None or name in sandbox.attempted]


def _broken(loaded: Loaded, sandbox: Sandbox, failed: Collection[str]) -> Iterator[Note]:
    """Yield a note for each statement that should have defined answers, and did not."""
    lost = [name for name in _attempted(sandbox, failed) if name in loaded.broken]
    for place in dict.fromkeys(loaded.broken[name].place for name in lost):
        names = [name for name in lost if loaded.broken[name].place == place]
        trouble = loaded.broken[names[0]]
        cause = trouble.text[:300].rstrip(".") or "it ended the process"
        kind = "has a syntax error" if trouble.kind == "syntax" else "could not be loaded"
        text = f"The code of {', '.join(names)} {kind}: {cause}."
        yield Note(text, sandbox.locate(place), warning=True, concern=trouble.concern)


def _replaced(sandbox: Sandbox, lost: bool) -> Iterator[Note]:
    if names := sandbox.replaced_files():
        text = (
            f"The changes to {', '.join(names[:5])} do not count: the course's own copy is used. "
            "Move what an answer needs into a file of your own."
        )
        yield Note(text, warning=True, concern="edited_helper" if lost else None)


def _noted(
    trouble: Trouble, sandbox: Sandbox, failed: Collection[str], limits: Limits
) -> Iterator[Note]:
    # A syntax error may be the very reason why an exercise seems not to be attempted.
    candidates = failed if trouble.kind == "syntax" else _attempted(sandbox, failed)
    affected = ", ".join(name for name in candidates if name in trouble.exercises)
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
        return
    concern = trouble.concern if affected else None
    yield Note(text, sandbox.locate(trouble.place), bool(affected), concern)
