"""`grader export`: the files to upload, and the course's totals."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path

from grader.course import Assignment, Course
from grader.course.files import fingerprint
from grader.errors import Refused
from grader.gradebook.grades import UNFINISHED, Grades, Standard, derive
from grader.gradebook.store import FILE, open_gradebook
from grader.reports import html, lms
from grader.reports.sheets import course_csv
from grader.staff.outputs import say, say_waiting, who, write_file, write_outputs


def export_assignment(
    assignment: Assignment,
    out: Path,
    *,
    to: str | None = None,
    worksheet: Path | None = None,
    column: str | None = None,
    points: Decimal | None = None,
    zero_missing: bool = False,
) -> None:
    folder = out / assignment.id
    with _final_grades(assignment, out) as grades:
        marks: lms.Marks = []
        notices = []
        for grade in grades.rows:
            if grade.status in ("graded", "excused"):
                marks.append((grade, grade.score))
            elif grade.status == "missing" and zero_missing:
                marks.append((grade, Decimal(0)))
            else:
                notices.append(f"Left out: {who(grade)} is {grade.status}.")
        if not marks:
            raise Refused(f"Nobody has a grade to export. See {folder / 'report.html'}.")
        layouts = {g.student.handin.layout.partition("-")[0] for g in grades.rows if g.student}
        to = to or ("moodle" if worksheet else "".join(layouts & {"canvas", "moodle"}))
        if to == "canvas":
            sheet = lms.canvas_csv(marks, column or assignment.title, grades.max_score, points)
            files = {"canvas.csv": sheet}
        elif to != "moodle":
            raise Refused(
                "The download does not say where the grades go. Give --to canvas or --to moodle, "
                f"or take {folder / 'grades.csv'}."
            )
        elif not worksheet:
            raise Refused(
                "Moodle takes grades in its own sheet. There, choose Download grading worksheet, "
                "and give that file with --worksheet."
            )
        else:
            sheet, more = lms.moodle_worksheet(marks, worksheet, grades.max_score)
            files, notices = {"moodle.csv": sheet}, notices + more
            if "moodle" in layouts:
                files["moodle-feedback.zip"] = lms.moodle_feedback(html.feedback_pages(grades))
        for notice in notices:
            say(f"- {notice}")
        if flagged := sum(any(note.warning for note in grade.notes) for grade, _ in marks):
            say(f"- {flagged} of the exported grades need attention: {folder / 'report.html'}")
        for name, data in files.items():
            write_file(folder / name, [data])
            say(f"Upload {folder / name}")


def export_course(course: Course, out: Path) -> None:
    everything = []
    for id in course.ids():
        if (out / id / FILE).is_file():
            with _final_grades(course.assignment(id), out) as grades:
                everything.append(grades)
    if not everything:
        raise Refused(f"There is no gradebook in {out}. Grade a download first, or give --out.")
    for grades in everything:
        if len(everything) > 1 and any(
            g.student.handin.prefix and not g.person for g in grades.rows if g.student
        ):
            id = grades.assignment.id
            say(
                f"- Some students of {id} go by Moodle's numbers, which differ for each "
                f"assignment. To join their rows: grader grade {id} --roster WORKSHEET"
            )
    write_file(out / "course.csv", [course_csv(everything)])
    say(f"Wrote {out / 'course.csv'}")


@contextmanager
def _final_grades(assignment: Assignment, out: Path) -> Iterator[Grades]:
    """Writes the reports again too, so that they agree with what is uploaded."""
    with open_gradebook(out / assignment.id, waiting=say_waiting) as book:
        again = f"Bring it up to date with: grader grade {assignment.id}"
        if book.fact("standard", Standard).suite != fingerprint(assignment):
            raise Refused(f"{assignment.id} was not graded with its present tests. {again}")
        grades = derive(book, assignment)
        if any(UNFINISHED in grade.notes for grade in grades.rows):
            raise Refused(f"The last run on {assignment.id} did not finish. {again}")
        if grades.unmatched:
            raise Refused(f"{book.folder}/{grades.unmatched[0]} Correct or remove the row.")
        write_outputs(book, grades)
        yield grades
