"""`grader submit`: packs the file to hand in."""

import zipfile
from pathlib import Path

from grader.course import Assignment
from grader.errors import Refused
from grader.intake.code import load_submission
from grader.program.attempts import attempted
from grader.student.work import shown, work_file


def submit(assignment: Assignment, file: Path | None) -> str:
    """Zips the work with the modules that it imports, and says what is in the zip."""
    file = file or work_file(assignment)
    submission = load_submission(assignment, file)
    answered = attempted(submission, assignment)
    if not answered:
        raise Refused(f"{shown(file)} holds no answers yet. Save your work, and submit again.")
    # A helper that a notebook writes with %%writefile travels inside the notebook.
    names = [s.name for s in submission.sources if (file.parent / s.name).is_file()]
    out = assignment.root / "hand-in" / f"{assignment.id}-{assignment.stub.stem}.zip"
    out.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in names:
            archive.write(file.parent / name, name)
    lines = [f"Packed {', '.join(names)}: {len(answered)} of {len(assignment.exercises)} answered."]
    if missing := [name for name in assignment.exercises if name not in answered]:
        lines.append(f"Not attempted: {', '.join(missing)}.")
    return "\n".join([*lines, f"Nothing has been sent. Upload this file: {shown(out)}"])
