"""`grader release`: the student's copy of a course."""

import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from string import Template

from msgspec import Struct

from grader.authoring.scaffold import FOLDER_MAKEFILE
from grader.authoring.verify import Verdict, new_engine, require_sound
from grader.course import Assignment, Course, written
from grader.course.files import ORIGINALS, given_files, is_test, tree
from grader.errors import Refused
from grader.publish import toolkit
from grader.publish.leaks import refuse_leaks
from grader.publish.ledger import Changes, Files, Ledger
from grader.publish.public_files import public_files
from grader.student.notebook import build_notebook, suits_a_notebook
from grader.student.work import notebook_file
lazy from grader.judge import in_process

_GUIDE = "docs/students.md"
_MAX_PRISTINE = 2**20  # bytes, for a file that answers do not see


class Release(Struct, frozen=True):
    ids: tuple[str, ...]
    changes: Changes
    left_out: tuple[str, ...]  # files in the assignments' folders


def release(
    course: Course,
    ids: Sequence[str],
    folder: Path,
    on_verdict: Callable[[Verdict], None] = lambda _: None,
) -> Release:
    """Add the assignments to `folder`: all of them, if none is named."""
    ids = course.chosen(ids)
    chosen = [course.assignment(id) for id in ids]
    _check_destination(course, folder)
    ledger = Ledger(folder)
    with new_engine() as engine:
        require_sound(engine, course, ids, on_verdict)
        baselines: Files = {}  # the cases that count, which the students' judge cannot find out
        for assignment in chosen:
            if any(exercise.in_process for exercise in assignment.exercises.values()):
                baselines |= engine.run(assignment, in_process.for_release)
    public = {assignment.id: public_files(assignment) for assignment in chosen}
    files = {f"assignments/{id}/{n}": data for id in ids for n, data in public[id].items()}
    for path in filter(Path.is_file, [*chosen[0].shared_modules, course.root / _GUIDE]):
        files[path.relative_to(course.root).as_posix()] = path.read_bytes()
    refuse_leaks(course, files)

    files |= baselines
    for assignment in chosen:
        files |= _generated(assignment, public[assignment.id])
    released = [a for a in course.assignments() if a.id in ids or _was_released(a, ledger)]
    for assignment in released:
        if assignment.id not in ids:
            files |= _earlier_stubs(assignment, folder, ledger)
    files |= _top_files(released, guide=_GUIDE in files)
    scopes = (f"{top}/{id}/" for id in ids for top in ("assignments", ORIGINALS))
    changes = ledger.update(files, scopes=(toolkit.SOURCE, *scopes))
    left_out = (name for assignment in chosen for name in _left_out(assignment, files))
    return Release(tuple(ids), changes, tuple(left_out))


def _check_destination(course: Course, folder: Path) -> None:
    target = folder.resolve()
    staff = (course.root / name for name in ("assignments", "solutions"))
    if target.exists() and not target.is_dir():
        raise Refused(f"{folder} is a file. Name a folder for the student's copy.")
    if course.root.is_relative_to(target) or any(map(target.is_relative_to, staff)):
        raise Refused(f"{folder} overlaps the course. Name a folder of its own.")
    if (target / "solutions").exists():
        raise Refused(f"{folder} holds solutions/, which students must not get. Name a new folder.")
    if (target / ".git").exists() and shutil.which("git"):
        log = ["git", "-C", str(target), "log", "--all", "--oneline", "-1", "--", "solutions"]
        if subprocess.run(log, capture_output=True).stdout:
            raise Refused(f"The git history of {folder} holds solutions/. Start a new repo.")


def _generated(assignment: Assignment, public: Files) -> Files:
    """Return what a release adds to an assignment, by paths in the student's copy."""
    made = {"Makefile": FOLDER_MAKEFILE}
    if assignment.questions:
        made[written.FILE] = written.blank_file(assignment).encode()
    if suits_a_notebook(assignment):
        made[notebook_file(assignment).name] = build_notebook(assignment).encode()
    files, given = made | public, given_files(assignment)
    # The pristine copies tell what a student has changed.
    return {f"assignments/{assignment.id}/{name}": data for name, data in files.items()} | {
        f"{ORIGINALS}/{assignment.id}/{name}": data
        for name, data in files.items()
        if name in given or (len(data) < _MAX_PRISTINE and not is_test(assignment, name))
    }


def _was_released(assignment: Assignment, ledger: Ledger) -> bool:
    return f"assignments/{assignment.id}/assignment.toml" in ledger.hashes


def _earlier_stubs(assignment: Assignment, folder: Path, ledger: Ledger) -> Files:
    """Return the stubs as they once went out, for a copy that has no pristine ones yet."""
    return {
        f"{ORIGINALS}/{assignment.id}/{name}": path.read_bytes()
        for name, ours in given_files(assignment).items()
        for path in (ours, folder / "assignments" / assignment.id / name)
        if ledger.is_as_written(f"assignments/{assignment.id}/{name}", path)
    }


def _top_files(released: list[Assignment], guide: bool) -> Files:
    files = toolkit.template("release") | toolkit.toolkit()
    needs = sorted({need for assignment in released for need in assignment.requires})
    readme = Template(files["README.md"].decode()).substitute(
        id=released[0].id,
        python=toolkit.python_version(),
        requires="".join(f' "{need}"' for need in needs),
    )
    readme += f"\n## More\n\n[The student's guide]({_GUIDE}) covers the rest.\n" if guide else ""
    return files | {"README.md": readme.encode()}


def _left_out(assignment: Assignment, files: Files) -> Iterator[str]:
    names = (f"assignments/{assignment.id}/{name}" for name in tree(assignment.folder))
    return (name for name in names if name not in files)
