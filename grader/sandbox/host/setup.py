"""Prepares what all the sandboxes of an assignment share."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from grader.course.assignment import Assignment, Settings
from grader.course.files import given_files
from grader.program.attempts import is_released, original_stubs
from grader.sandbox.guest import late_imports
from grader.sandbox.protocol import Setup


def make_home(parent: Path | None = None) -> Path:
    """Create a temporary folder that another user, as a sandbox may be, can pass through."""
    home = Path(tempfile.mkdtemp(prefix="grader-", dir=parent)).resolve()
    home.chmod(0o711)
    return home


def make_setup(
    assignment: Assignment,
    home: Path,
    *,
    confine: bool = True,
    warm: bool = False,
    debug: bool = False,
    private: Sequence[Path] = (),
) -> Setup:
    """Copy the staff's files for an answer to data/ in `home`."""
    data = home / "data"
    data.mkdir()
    for name, source in given_files(assignment).items():
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, data / name)
    for path in (data, *data.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    staff = [path for name in ("solutions", ".git") if (path := assignment.root / name).exists()]
    preload = late_imports.likely(assignment)
    if any(exercise.in_process for exercise in assignment.exercises.values()):
        preload += ("grader.sandbox.guest.in_process",)
    return Setup(
        home=str(home),
        settings=Settings(
            title="",
            module=assignment.module,
            exercises={name: replace(e, hints=()) for name, e in assignment.exercises.items()},
            hand_in=assignment.hand_in,
            data=assignment.data,
            test_data=assignment.test_data,
            limits=assignment.limits,
        ),
        private=tuple(str(path.resolve()) for path in (*staff, *private)),
        confine=confine,
        preload=preload,
        warm=warm,
        debug=debug,
        stubs=original_stubs(assignment),
        released=is_released(assignment),
    )
