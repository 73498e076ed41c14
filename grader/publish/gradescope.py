"""`grader gradescope`: the zip that Gradescope builds an autograder from."""

import io
import stat
import zipfile
from collections.abc import Callable
from pathlib import Path

from grader.authoring.verify import Verdict, new_engine, require_sound
from grader.course import Assignment, Course
from grader.course.files import tree
from grader.errors import Refused
from grader.publish import toolkit
from grader.publish.ledger import Files
from grader.publish.public_files import project_files
from grader.saving import replace_file

OWN_MEMORY_MB = 512  # the grader's processes, and Gradescope's own


def build(
    assignment: Assignment,
    out: Path,
    minutes: int,
    memory_mb: int,
    on_verdict: Callable[[Verdict], None] = lambda _: None,
) -> None:
    """Write the zip to `out`, for a container of that timeout and size."""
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
    with new_engine() as engine:
        require_sound(engine, Course(assignment.root), [assignment.id], on_verdict)
    paths = assignment.shared_modules
    for folder in (assignment.folder, assignment.staff_folder):
        paths += [*tree(folder).values(), *project_files(folder)]
    course = {path.relative_to(assignment.root).as_posix(): path.read_bytes() for path in paths}
    files = toolkit.template("gradescope")
    files |= {f"course/{name}": data for name, data in (course | toolkit.toolkit()).items()}
    for blank, limit in ((b"@SECONDS@", 60 * minutes), (b"@MEGABYTES@", memory_mb)):
        files["run_autograder"] = files["run_autograder"].replace(blank, b"%d" % limit)
    replace_file(out, [_zipped(files)])


def _zipped(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            info, script = zipfile.ZipInfo(name), "/" not in name
            info.create_system = 3  # Unix, or the mode is ignored
            info.external_attr = (stat.S_IFREG | (0o755 if script else 0o644)) << 16
            if script or name.endswith(".sh"):  # a checkout on Windows has other line ends
                data = data.replace(b"\r\n", b"\n")
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
