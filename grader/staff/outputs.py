"""Writes what a gradebook's folder holds beside the gradebook."""

from collections.abc import Iterable
from pathlib import Path

from grader.course import Assignment
from grader.errors import GraderFault
from grader.gradebook.derive import derive
from grader.gradebook.grades import Grades
from grader.gradebook.store import Gradebook, open_gradebook
from grader.reports.sheets import grades_csv
from grader.saving import replace_file
from grader.staff.progress import Waiting, wait_silently
lazy from grader.reports import html


def write_file(path: Path, pieces: Iterable[bytes]) -> None:
    """Replace a file whole, or say what to do about the failure."""
    try:
        replace_file(path, pieces)
    except OSError as error:
        raise GraderFault(
            f"Cannot write {path}: {error.strerror}. Finished results are kept. Make room on the "
            "disk, or close the file where it is open, and run the command again."
        ) from None


def refresh(assignment: Assignment, out: Path, waiting: Waiting = wait_silently) -> Grades:
    """Write the grades, the report and the feedback again, from the gradebook as it is."""
    with open_gradebook(out / assignment.id, waiting=waiting) as book:
        grades = derive(book, assignment)
        write_outputs(book, grades)
    return grades


def write_outputs(book: Gradebook, grades: Grades) -> None:
    write_file(book.folder / "grades.csv", [grades_csv(grades)])
    write_file(book.folder / "report.html", html.report(grades, book.code))
    folder = book.folder / "feedback"
    folder.mkdir(exist_ok=True)
    names, old = html.page_names(grades), set(folder.glob("*.html"))
    for grade, page in html.feedback_pages(grades):
        path = folder / names[grade.id]
        if path not in old or path.read_bytes() != page:
            write_file(path, [page])
        old.discard(path)
    for path in old:  # a page that no longer counts must not be handed back
        if html.FEEDBACK_MARK in path.read_bytes():
            path.unlink()
