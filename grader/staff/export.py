"""`grader export`: the files to upload, and the course's totals."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

from msgspec import Struct

from grader.course import Assignment, Course
from grader.course.files import fingerprint
from grader.errors import Refused
from grader.gradebook.adjustments import read_adjustments
from grader.gradebook.derive import (
    Spent,
    derive,
    graded_assignments,
    pin_adjustments,
    spend_slip_days,
)
from grader.gradebook.grades import Grade, Grades
from grader.gradebook.migrations import format_1_fingerprint
from grader.gradebook.records import Standard
from grader.gradebook.store import Gradebook, open_gradebook
from grader.gradebook.term import join
from grader.lms import brightspace, canvas, moodle
from grader.lms.roster import read_roster
from grader.lms.upload import FinalGrade
from grader.reports import html, remarks
from grader.reports.sheets import as_csv, course_csv
from grader.staff.outputs import write_file, write_outputs
from grader.staff.progress import Waiting, wait_silently

_DESTINATIONS = ("canvas", "moodle", "brightspace")


class Upload(Struct, frozen=True):
    files: list[Path]
    left_out: list[Grade]  # they have no final grade
    flagged: int  # exported grades that need attention
    notices: list[str]


class Totals(Struct, frozen=True):
    file: Path
    by_name: list[str]  # assignments with students whom only their names could join


def export_assignment(
    assignment: Assignment,
    out: Path,
    *,
    to: str | None = None,
    worksheet: Path | None = None,
    column: str | None = None,
    points: Decimal | None = None,
    zero_missing: bool = False,
    waiting: Waiting = wait_silently,
) -> Upload:
    """Write the files that an LMS imports."""
    with final_grades(assignment, out, waiting) as (book, grades):
        final, left_out = to_upload(grades, zero_missing)
        if not final:
            unmarked = any(grade.status == "unmarked" for grade in left_out)
            advice = f"Mark the answers first: grader mark {assignment.id}"
            advice = advice if unmarked else f"See {book.folder / 'report.html'}."
            raise Refused(f"Nobody has a final grade to export. {advice}")
        to = to or ("moodle" if worksheet else _destination(grades, book.folder))
        files = {}
        if to == "canvas":
            column = column or assignment.canvas.column or assignment.title
            points = points or assignment.canvas.points
            sheet = canvas.grade_sheet(final, column, grades.max_score, points)
        elif to == "brightspace":
            column = column or assignment.title
            sheet = brightspace.grade_sheet(final, column, grades.max_score, points)
        elif worksheet:
            sheet = moodle.grade_sheet(final, worksheet, grades.max_score)
            if theirs := {grade.id: grade for grade in final if grade.came_from("moodle")}:
                pages = html.feedback_pages(grades)
                files["moodle-feedback.zip"] = moodle.feedback_zip(
                    [(theirs[grade.id], page) for grade, page in pages if grade.id in theirs]
                )
        else:
            raise Refused(
                "Moodle takes grades in its own sheet. There, choose Download grading worksheet, "
                "and give that file with --worksheet."
            )
        files = {f"{to}.csv": as_csv(sheet.rows)} | files
        for name, data in files.items():
            write_file(book.folder / name, [data])
    flagged = sum(grades.by_id[grade.id].flagged for grade in final)
    _, unread = read_adjustments(book.folder)
    return Upload([book.folder / name for name in files], left_out, flagged, unread + sheet.notices)


def export_course(course: Course, out: Path, waiting: Waiting = wait_silently) -> Totals:
    """Write course.csv, from every gradebook in `out`."""
    term, spent = [], spend_slip_days(course, out)
    for assignment in graded_assignments(course, out):
        with final_grades(assignment, out, waiting, spent) as (_, grades):
            term.append(grades)
    if not term:
        raise Refused(f"There is no gradebook in {out}. Grade a download first, or give --out.")
    roster = course.settings().roster
    students = join(term, read_roster(course.root / roster) if roster else None)
    write_file(out / "course.csv", [course_csv(term, students)])
    by_name = {id for student in students if student.by_name for id in student.grades}
    return Totals(out / "course.csv", sorted(by_name) if term[1:] else [])


@contextmanager
def final_grades(
    assignment: Assignment, out: Path, waiting: Waiting = wait_silently, spent: Spent | None = None
) -> Iterator[tuple[Gradebook, Grades]]:
    """Give grades that may go out, and write the reports again so that all agree."""
    with open_gradebook(out / assignment.id, waiting=waiting) as book:
        again = f"Bring it up to date with: grader grade {assignment.id}"
        suite = book.fact("standard", Standard).suite
        if suite != fingerprint(assignment) and suite != format_1_fingerprint(assignment):
            raise Refused(f"{assignment.id} was not graded with its present tests. {again}")
        pin_adjustments(book, assignment)
        grades = derive(book, assignment, spent)
        faults = book.fact("faults", dict[str, str])
        for grade in grades.rows:
            if grade.unread or any(a.handin.id not in faults for a in grade.unjudged):
                raise Refused(
                    f"The last run on {assignment.id} did not finish, or work has come since. "
                    f"{again}"
                )
        if grades.unmatched:
            raise Refused(f"{book.folder}/{grades.unmatched[0]} Correct or remove the row.")
        write_outputs(book, grades)
        yield book, grades


def to_upload(grades: Grades, zero_missing: bool = False) -> tuple[list[FinalGrade], list[Grade]]:
    """Return the grades that are final, and the students who are left out."""
    final, left_out = [], []
    for grade in grades.rows:
        zero = zero_missing and grade.status == "missing"
        if zero or grade.status in ("graded", "excused"):
            score = Decimal(0) if zero else grade.score
            ids = grade.person.ids if grade.person else {}
            comment = remarks.as_text(grade)
            final.append(FinalGrade(grade.id, grade.name, score, ids, grade.handin, comment))
        else:
            left_out.append(grade)
    return final, left_out


def _destination(grades: Grades, folder: Path) -> str:
    """Return the LMS that the work came from, or that the settings name."""
    layouts = {g.handin.layout.partition("-")[0] for g in grades.rows if g.handin}
    found = [name for name in _DESTINATIONS if name in layouts]
    if len(found) == 1:
        return found[0]
    assignment = grades.assignment
    if assignment.canvas.column or Course(assignment.root).settings().canvas.url:
        return "canvas"
    raise Refused(
        "The download does not say where the grades go. Give --to canvas, --to moodle or "
        f"--to brightspace, or take {folder / 'grades.csv'}."
    )
