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
    """Return the suspect. `repairs` are on different lines, likeliest first."""
    if not repairs:
        return clue
    cost = repairs[0].edit.cost
    rivals = [repair for repair in repairs if repair.edit.cost == cost]
    shown = clue.location if clue and clue.reason else None
    raised = failure.location if failure.error else None
    if (backed := [repair for repair in repairs if repair.location == shown]) or (
        backed := [repair for repair in rivals if repair.location == raised]
    ):
        rivals = backed
    # Of two like lines, the second was copied from the first, and is the one left unchanged.
    best = [rival for rival in rivals if rival.edit.words == rivals[0].edit.words][-1]
    best = best if best.edit.action == "change" else rivals[0]
    if best.edit.action in _WHAT_MENDS:  # one misplaced step has several cures
        rivals = [rival for rival in rivals if rival.edit.action not in _WHAT_MENDS]
    others = [rival for rival in rivals if rival is not best]
    one_step = all(rival.edit.action == "add" for rival in rivals)  # anywhere along a value's way
    if others and (cost >= GENERIC or (len(others) > 1 and not one_step)):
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
