"""`grader release`: the student's copy of a course."""

import hashlib
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import Template

import msgspec

from grader.course import Assignment, Course
from grader.errors import Refused
from grader.publish import bundle
from grader.publish.bundle import Files
from grader.publish.leaks import EXCUSE, find_leaks
from grader.staff.outputs import say
from grader.student.notebook import build_notebook
from grader.student.work import notebook_file

LEDGER = ".grader/released.json"  # the hash of each file as it was last written
_GUIDE = "docs/students.md"


def release(course: Course, ids: Sequence[str], folder: Path) -> None:
    """Adds the assignments to `folder`; all of them, if none is named."""
    chosen = [course.assignment(id) for id in course.chosen(ids)]
    _check_destination(course, folder)
    ledger = _read_ledger(folder)
    bundle.require_sound(course, [assignment.id for assignment in chosen])
    paths = [path for assignment in chosen for path in bundle.public_paths(assignment)]
    paths += [path for path in [course.root / _GUIDE] if path.is_file()]
    files = bundle.read(course.root, paths)
    _refuse_leaks(course, files)
    for assignment in chosen:
        name = notebook_file(assignment).relative_to(course.root).as_posix()
        files[name] = build_notebook(assignment).encode()
    released = (id for id in course.ids() if f"assignments/{id}/README.md" in {*ledger, *files})
    files |= _furniture(example=next(released), guide=_GUIDE in files)

    # A file that is no longer released goes too, unless its assignment was not asked for.
    scopes = (".grader/", *(f"assignments/{assignment.id}/" for assignment in chosen))
    withdrawn = [name for name in ledger if name.startswith(scopes) and name not in files]
    changed, kept = _update(folder, files | dict.fromkeys(withdrawn), ledger)
    ids = ", ".join(assignment.id for assignment in chosen)
    say(f"Released {ids} to {folder}: {changed} file{'s' * (changed != 1)} changed.")
    for name in kept:
        say(f"Kept {folder / name}, which was edited there. Delete it to get the new one.")
    for path in (path for assignment in chosen for path in _left_out(assignment, files)):
        say(f"Left out {path}. To release it, list it under `data` or link it from the handout.")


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


def _refuse_leaks(course: Course, files: Files) -> None:
    """Against every assignment's answers: a shared module can give away one that comes later."""
    staff = (course.root / "solutions").resolve()
    leaks = [
        f"{name}: is a link into solutions/."
        for name in files
        if (course.root / name).resolve().is_relative_to(staff)
    ]
    if leaks := leaks or find_leaks(course.assignments(), files):
        advice = f"Take each out or, if students should have it, end that line with: # {EXCUSE}"
        raise Refused(
            "\n  ".join(["Nothing was written, as it would leak:", *leaks]) + f"\n{advice}"
        )


def _furniture(example: str, guide: bool) -> Files:
    files = bundle.template("release") | bundle.toolkit()
    torch = re.findall(r"torch==\S+", files["Makefile"].decode())[0]
    readme = Template(files["README.md"].decode()).substitute(id=example, torch=torch)
    readme += f"\n## More\n\n[The student's guide]({_GUIDE}) covers the rest.\n" if guide else ""
    return files | {"README.md": readme.encode()}


def _read_ledger(folder: Path) -> dict[str, str]:
    path = folder / LEDGER
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, str]) if path.exists() else {}
    except msgspec.DecodeError:
        raise Refused(f"{path} is damaged. Restore it from git, or delete it.") from None


def _hash(data: bytes | None) -> str | None:
    """git may have changed the line ends, which is nobody's work."""
    return None if data is None else hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def _update(
    folder: Path, files: dict[str, bytes | None], ledger: dict[str, str]
) -> tuple[int, list[str]]:
    """Changes only files that are as a release left them. Returns how many, and those it kept."""
    changed, kept = 0, []
    try:
        for name, data in files.items():
            path = folder / name
            if not path.resolve().is_relative_to(folder.resolve()):
                kept.append(name)
                continue
            present, wanted = _hash(path.read_bytes() if path.exists() else None), _hash(data)
            if present not in (wanted, ledger.get(name), None):
                kept += [name] if data is not None and wanted != ledger.get(name) else []
                continue
            if present != wanted:
                changed += 1
                path.unlink() if data is None else bundle.write(path, data)
            ledger.pop(name, None)
            ledger |= {name: wanted} if wanted else {}
    finally:
        listed = msgspec.json.format(msgspec.json.encode(ledger, order="sorted"))
        bundle.write(folder / LEDGER, listed + b"\n")
    return changed, kept


def _left_out(assignment: Assignment, files: Files) -> Iterator[str]:
    for path in sorted(assignment.folder.rglob("*")):
        name = path.relative_to(assignment.root).as_posix()
        if path.is_file() and name not in files and not re.search(r"/(\.|__pycache__)", name):
            yield name
