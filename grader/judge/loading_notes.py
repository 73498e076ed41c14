"""The notes on how a submission was loaded. They depend on which exercises lose points."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from grader.result import Concern, Location, Note

_MAX_NOTES = 8


class Remark(Struct, frozen=True):
    """Something that happened in the first reading, and may have cost points in `exercises`."""

    text: str
    location: Location | None = None
    exercises: tuple[str, ...] = ()
    concern: Concern | None = None
    always: bool = True  # it is worth a note even where it cost nothing
    warning: bool = False  # even then
    of_slicing: bool = False  # it may not happen when Python reads the whole file


def loading_notes(
    remarks: Iterable[Remark], failed: Collection[str], read_whole: bool
) -> list[Note]:
    """Return the notes, warnings first. With `read_whole`, the second reading ran to its end."""
    notes = []
    for remark in remarks:
        lost = ", ".join(name for name in remark.exercises if name in failed)
        if read_whole and remark.of_slicing and not (lost and remark.always):
            continue
        if lost:
            text = f"{remark.text} That may have cost points in {lost}."
            notes.append(Note(text, remark.location, True, remark.concern))
        elif remark.always:
            notes.append(Note(remark.text, remark.location, remark.warning))
    return sorted(notes, key=lambda note: not note.warning)[:_MAX_NOTES]
