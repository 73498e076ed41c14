"""Which assignment a student means."""

from pathlib import Path

from grader.course import Assignment, Course
from grader.errors import Refused


def choose(course: Course, id: str | None, file: Path | None = None) -> Assignment:
    """Return the assignment that is named, or else the one around `file` or the current folder.

    A shell completes `assignments/2.3/`, so an assignment's folder or stub names it too.
    """
    if id in course.ids():
        return course.assignment(id)
    if id is None:
        around = (_around(course, path) for path in (file, Path.cwd()) if path)
        return course.assignment(next(filter(None, around), None))
    path = Path(id).resolve()
    if path.exists() and (found := _around(course, path)):
        assignment = course.assignment(found)
        if path in (assignment.folder.resolve(), assignment.stub.resolve()):
            return assignment
    if path.is_file():
        raise Refused(
            f"{id} is a file. Name the assignment ({', '.join(course.ids())}), and add "
            f"--file {id} (with make, FILE={id})."
        )
    return course.assignment(id)


def choose_exercise(
    course: Course, id: str | None, exercise: str | None, file: Path | None = None
) -> tuple[Assignment, str | None]:
    """Return what two words name. Inside an assignment's folder, the first may be left out."""
    if exercise is None and id not in course.ids() and (here := _around(course, Path.cwd())):
        assignment = course.assignment(here)
        if id in assignment.exercises:
            return assignment, id
    return choose(course, id, file), exercise


def _around(course: Course, path: Path) -> str | None:
    folders = (course.root / "assignments" / id for id in course.ids())
    return next((f.name for f in folders if path.resolve().is_relative_to(f.resolve())), None)
