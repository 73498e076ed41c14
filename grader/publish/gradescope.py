"""`grader gradescope`: the zip that Gradescope builds an autograder from."""

import io
import stat
import zipfile
from pathlib import Path

from grader.course import Assignment, Course
from grader.course.files import judging_files
from grader.course.late import LatePolicy
from grader.errors import Refused
from grader.publish import bundle
from grader.staff.outputs import say

OWN_MEMORY_MB = 512  # the grader's processes, and Gradescope's own


def build(assignment: Assignment, out: Path, minutes: int, memory_mb: int) -> None:
    if "cuda" in assignment.devices:
        raise Refused(f"{assignment.id} is graded on cuda, and Gradescope has only a CPU.")
    needed = assignment.limits.memory_mb + OWN_MEMORY_MB
    if needed > memory_mb:
        raise Refused(
            f"With limits.memory_mb = {assignment.limits.memory_mb}, a run can need {needed} MB. "
            f"Lower it to {memory_mb - OWN_MEMORY_MB}, or choose a larger container on Gradescope "
            "and give its size with --memory-mb."
        )
    if out.suffix != ".zip":
        raise Refused(f"{out} is not the name of a zip. End it with .zip.")
    bundle.require_sound(Course(assignment.root), [assignment.id])
    paths = [
        *bundle.public_paths(assignment),
        *judging_files(assignment),
        *bundle.with_imports(assignment, assignment.solution),
    ]
    course = bundle.read(assignment.root, paths) | bundle.toolkit()
    files = bundle.template("gradescope") | {f"course/{name}": course[name] for name in course}
    for blank, limit in ((b"@SECONDS@", 60 * minutes), (b"@MEGABYTES@", memory_mb)):
        files["run_autograder"] = files["run_autograder"].replace(blank, b"%d" % limit)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            info, script = zipfile.ZipInfo(name), "/" not in name
            info.create_system = 3  # Unix, or the mode is ignored
            info.external_attr = (stat.S_IFREG | (0o755 if script else 0o644)) << 16
            data = data.replace(b"\r\n", b"\n") if script else data  # from a checkout on Windows
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    bundle.write(out, buffer.getvalue())
    points = assignment.max_score
    say(f"Wrote {out}. It holds the solution and the hidden tests: give it only to Gradescope.")
    say(f"There, set {points} points, {minutes} minutes, and at least {memory_mb} MB of memory.")
    if assignment.due and assignment.late != LatePolicy():
        say("Its scores carry no late penalty, as dates and extensions are set on Gradescope.")
