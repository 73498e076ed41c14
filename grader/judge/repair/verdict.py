"""Weighs the repairs that were found. It says nothing rather than blame an innocent line."""

from dataclasses import dataclass

from grader.feedback.runs import Run
from grader.program.edits import Edit
from grader.program.edits.edit import GENERIC
from grader.result import Failure, Location, Repair, Suspect

_WHAT_MENDS = {
    "insert": "A step is missing next to this line. With it, every public test passes.",
    "move": "This line is in the wrong place. Once it is moved, every public test passes.",
    "swap": "This line and the one above it are in the wrong order.",
}
_CHANGED = "With a small change to this line, every public test passes."


@dataclass(frozen=True)
class Candidate:
    run: Run
    edit: Edit

    @property
    def location(self) -> Location:
        return self.run.locate(self.edit.line)


def weigh(
    repairs: list[Candidate], clue: Suspect | None, failure: Failure, exercise: str
) -> Suspect | None:
    """Return the suspect. `repairs` are equally likely edits, each on another line."""
    if not repairs:
        return clue
    shown = clue.location if clue and clue.reason else None
    raised = failure.location if failure.error else None
    backed = (r for place in (shown, raised) for r in repairs if r.location == place)
    best, *others = [*backed][:1] or _ranked(repairs)
    # A forgotten step, such as clone(), can be made up anywhere along a value's way.
    one_step = all(repair.edit.action == "add" for repair in repairs)
    if others and (best.edit.cost >= GENERIC or (len(others) > 1 and not one_step)):
        return clue
    reason = _WHAT_MENDS.get(best.edit.action, _CHANGED)
    if clue and best.location == shown:
        reason = f"{clue.reason} {reason}"
    if others:
        lines = " or ".join(f"`{other.location.text}`" for other in others[:2])
        reason += f" A change to {lines} would do as well."
    if not best.run.belongs_to(exercise):
        reason += f" It is in {best.run.definition.name}, which {exercise} uses."
    repair = Repair(best.location, best.edit.hint(best.run.definition.text))
    return Suspect(best.location, reason, repair)


def _ranked(repairs: list[Candidate]) -> list[Candidate]:
    """Return the repair to show, and then those that speak against it."""
    best = repairs[0]
    if best.edit.action in _WHAT_MENDS:  # one misplaced step has several cures
        return [best, *(repair for repair in repairs if repair.edit.action not in _WHAT_MENDS)]
    if best.edit.action == "change":
        # Of two like lines, the second was copied from the first, and is the one left unchanged.
        best = [repair for repair in repairs if repair.edit.words == best.edit.words][-1]
    return [best, *(repair for repair in repairs if repair is not best)]
