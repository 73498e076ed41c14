"""Puts what `measure` found into lines of text."""

from collections.abc import Iterator
from itertools import groupby
from textwrap import dedent, indent

from grader.authoring.strength.mutants import Mutant
from grader.authoring.strength.search import Gap, Strength

_SHOWN_FOR_A_LINE = 3
_UNEXPLAINED_SHOWN = 20


def describe(strength: Strength) -> list[str]:
    gaps, unexplained = strength.gaps, strength.unexplained
    tried = strength.caught + len(gaps) + len(unexplained)
    blocks = [f"Strength: the tests catch {strength.caught} of {tried} small edits to the model."]
    if strength.untried:
        blocks.append(f"There was no time for {strength.untried} less likely edits.")
    blocks.append(f"Edits that change its behaviour and still get full marks: {len(gaps)}.")
    for _, group in groupby(gaps, lambda gap: (gap.mutant.file, gap.mutant.line)):
        blocks += (indent(block, "  ") for block in _gaps_of_a_line([*group]))
    if unexplained:
        heading = "Edits with full marks and no difference found, which may be harmless"
        blocks += [""] * bool(gaps) + [f"{heading}: {len(unexplained)}."]
        blocks += (f"  {_where(m)}: {_one_line(m)}" for m in unexplained[:_UNEXPLAINED_SHOWN])
        if (more := len(unexplained) - _UNEXPLAINED_SHOWN) > 0:
            blocks.append(f"  and {more} more")
    return "\n".join(blocks).split("\n")


def _gaps_of_a_line(gaps: list[Gap]) -> Iterator[str]:
    for gap in sorted(gaps, key=lambda gap: gap.witness.only_tracking)[:_SHOWN_FOR_A_LINE]:
        mutant, witness = gap.mutant, gap.witness
        yield f"\n{_where(mutant)}"
        yield indent(dedent(mutant.old), "  - ")
        yield indent(dedent(mutant.new), "  + ")
        occasion = f"with {witness.special}" if witness.special else "in a call that a test makes"
        yield f"  {'Only requires_grad' if witness.only_tracking else 'It'} differs {occasion}:"
        yield indent(witness.calls, "    ")
        yield f"    model:  {witness.model}\n    edited: {witness.mutant}"
    if (more := len(gaps) - _SHOWN_FOR_A_LINE) > 0:
        yield f"  More edits of this line that change behaviour: {more}."


def _where(mutant: Mutant) -> str:
    return f"{mutant.file}:{mutant.line}, in {mutant.name}"


def _one_line(mutant: Mutant) -> str:
    old, new = (" ".join(text.split()) for text in (mutant.old, mutant.new))
    return f"without {old}" if new in ("pass", "") else new
