"""`grader submit`: packs the files to hand in."""

import io
import zipfile
from pathlib import Path

from msgspec import Struct

from grader.course import Assignment, written
from grader.course.files import matches_any
from grader.errors import Refused
from grader.intake.code import pack
from grader.program.attempts import attempted
from grader.result import Note
from grader.saving import replace_file
from grader.student.work import shown, work_file


class Submitted(Struct, frozen=True):
    archive: Path
    files: list[str]
    answered: list[str]  # exercises, and then questions
    unanswered: list[str]
    notes: list[Note]


def submit(assignment: Assignment, file: Path | None) -> Submitted:
    """Zip exactly the files that `check` sees."""
    file = file or work_file(assignment)
    packed = pack(assignment, file)
    begun = attempted(packed.submission, assignment)
    begun |= {name for name, text in written.answers(assignment, packed.submission).items() if text}
    if not begun:
        raise Refused(f"{shown(file)} holds no answers yet. Save your work, and submit again.")
    out = assignment.root / "hand-in" / f"{assignment.id}-{assignment.stub.stem}.zip"
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in packed.files.items():
            archive.writestr(name, data)
    replace_file(out, [zipped.getvalue()])
    absent = [
        Note(f"The assignment asks for {pattern}, and you have written none.", warning=True)
        for pattern in assignment.hand_in
        if not any(matches_any(name, [pattern]) for name in packed.files)
    ]
    parts = [*assignment.exercises, *assignment.questions]
    answered = [name for name in parts if name in begun]
    unanswered = [name for name in parts if name not in begun]
    return Submitted(out, list(packed.files), answered, unanswered, packed.notes + absent)
