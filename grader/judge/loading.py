"""What the loading of a submission decides, and what the student should know about it."""

import re
from collections.abc import Collection

from msgspec.structs import replace

from grader.course import Assignment, Exercise, Limits
from grader.feedback import faults
from grader.judge.loading_notes import Remark
from grader.judge.scoring import Miss
from grader.result import Failure, Status
from grader.sandbox.host.process import Died
from grader.sandbox.host.sandbox import Sandbox
from grader.sandbox.loading import ALLOW, NO_LOOPS, Loaded, Trouble
from grader.sandbox.protocol import Hit, Place

_MAX_TROUBLES = 200


def obstacle(
    exercise: str, loaded: Loaded, sandbox: Sandbox, assignment: Assignment
) -> Miss | None:
    """Return what decides an exercise before any test runs."""
    if exercise not in loaded.attempted:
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
    """Describe a broken rule. The sandbox may have forged the hit, so only a name is repeated."""
    called = hit.called if re.fullmatch(r"\w{1,40}|@", hit.called) else ""
    if hit.rule == NO_LOOPS:
        cause = "It runs a loop or a comprehension, which this exercise forbids."
        advice = "Work on whole tensors at once."
    elif hit.rule == ALLOW:
        cause = "It uses a function that this exercise does not allow."
        advice = f"You may use {', '.join([*(exercise.allow or ()), 'operators'])} and indexing"
        advice += f", and not {called}." if called else "."
    else:
        rule = hit.rule if hit.rule in exercise.forbid else "a built-in"
        cause = f"It uses {rule}, which this exercise forbids."
        synonym = called and not rule.endswith(f".{called}")
        advice = f"{called} counts as that too. " if synonym else ""
        advice += "Build it from other parts."
    return Failure(cause, advice, kind="forbidden")


def unloadable(death: Died, sandbox: Sandbox, assignment: Assignment) -> Miss:
    """Return the verdict on every exercise of a submission that no sandbox could load."""
    status, why = faults.died(death, assignment.limits.seconds, assignment.limits)
    return Miss(status, Failure("The file could not be loaded.", why.cause, kind="unloaded"))


def worth_rereading(sandbox: Sandbox, lost: Collection[str]) -> list[str]:
    """Return those of the exercises that lost points for which Python's own reading may differ."""
    if sandbox.loaded is None or not sandbox.loaded.partial:
        return []
    return [name for name in lost if name in sandbox.loaded.attempted]


def remarks(sandbox: Sandbox, assignment: Assignment) -> list[Remark]:
    """Return what there is to say about the first reading, for `loading_notes`."""
    if (loaded := sandbox.loaded) is None:
        return [Remark("The code could not be loaded.", None, (*assignment.exercises,), "unloaded")]
    begun = tuple(name for name in assignment.exercises if name in loaded.attempted)
    found = []
    if names := sandbox.replaced_files():
        text = f"The changes to {', '.join(names[:5])} do not count: the course's own copy is used."
        found.append(Remark(text, None, begun, "edited_helper", warning=True))
    broken: dict[Place, Trouble] = {}
    for name in filter(loaded.broken.__contains__, begun):
        trouble = loaded.broken[name]
        broken.setdefault(trouble.place, replace(trouble, exercises=[])).exercises.append(name)
    for trouble in [*broken.values(), *loaded.troubles[:_MAX_TROUBLES]]:
        # A syntax error may be the very reason why an exercise seems not to be attempted.
        candidates = assignment.exercises if trouble.kind == "syntax" else begun
        found.append(_remark(trouble, candidates, sandbox, assignment.limits))
    if loaded.unused:
        others = len(loaded.unused) - 1
        text = "No answer uses this statement, so it was not run."
        text += f" The same goes for {others} more." if others else ""
        found.append(Remark(text, sandbox.locate(loaded.unused[0]), of_slicing=True))
    return found


def _remark(
    trouble: Trouble, candidates: Collection[str], sandbox: Sandbox, limits: Limits
) -> Remark:
    if trouble.kind == "left_out":
        text = (
            "This statement was left out as scratch work, and the whole file fails or takes too "
            'long to run. Put scratch work under `if __name__ == "__main__":`, or delete it.'
        )
    else:
        failure = faults.unloaded(trouble, sandbox.skipped.get(trouble.place), limits)
        text = f"{failure.cause} {failure.detail[:300].rstrip('.')}."
    return Remark(
        text,
        sandbox.locate(trouble.place),
        tuple(name for name in candidates if name in trouble.exercises),
        trouble.concern,
        always=trouble.kind != "left_out",
        of_slicing=trouble.kind in ("left_out", "raised"),
    )
