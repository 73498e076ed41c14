"""Warnings about files that were handed in and do not count as they are.

`files` go by the names that they came under. `paths` has the name behind each path that counts.
"""

from collections.abc import Callable, Container, Iterator
from posixpath import basename

from grader.course import Assignment
from grader.course.files import is_students
from grader.intake.archive import CODE
from grader.intake.files import MAX_DATA_BYTES, MAX_DATA_FILE_BYTES, MB, UNOPENED, UNREAD
from grader.intake.places import asked_for, original
from grader.result import Note

_MOST_UNREAD = 1000  # that the code is searched for


def about_copies(
    assignment: Assignment, files: dict[str, bytes], paths: dict[str, str], root: str
) -> Iterator[Note]:
    """Warn where a file to hand in, other than the module, came in two versions."""
    for name in files:
        path = asked_for(assignment, name)
        taken = paths.get(path or "", name)
        differs = original(name) == original(taken) and files[name] != files[taken]
        itself = is_students(assignment, name.removeprefix(f"{root}/"))
        if differs and path != assignment.module and not itself:
            yield Note(f"Took {taken} as {path}; {name} differs from it.", warning=True)


def about_unread(
    files: dict[str, bytes], paths: dict[str, str], given: Callable[[], Container[str]]
) -> Iterator[Note]:
    """Warn of archives of unknown kinds, and of large files that the code names.

    `given` returns the bare names of the staff's files, whose own copies serve.
    """
    code = [files[name] for name in paths.values() if CODE.search(name)]
    for name in files.get(UNREAD, b"").decode().splitlines()[:_MOST_UNREAD]:
        bare = basename(name)
        if UNOPENED.search(name):
            yield Note(f"{name} was not opened: only zip and tar archives are.", warning=True)
        elif any(bare.encode() in text for text in code) and bare not in given():
            yield Note(
                f"The code names {name}, which is left out: a data file may have "
                f"{MAX_DATA_FILE_BYTES // MB} MB, all together {MAX_DATA_BYTES // MB} MB, "
                "and none may be an archive.",
                warning=True,
            )


def about_pointers(files: dict[str, bytes]) -> Iterator[Note]:
    for name, data in files.items():
        if data.startswith(b"version https://git-lfs"):
            yield Note(f"{name} is only a pointer to a file in Git LFS.", warning=True)
