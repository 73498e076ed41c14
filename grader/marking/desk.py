"""A class that is open for marking, kept up to date with what other programs store."""

from grader.course import Assignment, Course, Question
from grader.errors import Refused, suggest
from grader.gradebook import marks_log
from grader.gradebook.derive import derive
from grader.gradebook.grades import Grade, Grades
from grader.gradebook.marks import Answer, Marks
from grader.gradebook.store import Gradebook


class Desk:
    """A gradebook with its grades and marks in memory, for one thread at a time."""

    def __init__(self, book: Gradebook, assignment: Assignment) -> None:
        self.book, self.assignment = book, assignment
        book.db.execute("PRAGMA synchronous = FULL")  # unlike a result, a mark cannot be made again
        self._state = self._outside_state()
        self._derive()
        self._read_marks()

    def catch_up(self) -> None:
        """Take in new marks, hand-ins, results and settings. It costs little if there are none."""
        state = self._outside_state()
        if state != self._state:
            before = self.assignment, self.rows.keys()
            self.assignment = Course(self.assignment.root).assignment(self.assignment.id)
            self._derive()
            if before != (self.assignment, self.rows.keys()):
                self._read_marks()
            self._state = state
        self.marks.catch_up(self.book.db)

    def grades(self) -> Grades:
        """Return the grades with every mark counted. Those in `rows` may lack the latest marks."""
        if self._counted != self.marks.number:
            self._derive()
        return self._grades

    def student(self, alias: str) -> Grade:
        if grade := self._grades.find(alias):
            return grade
        padded = [id for id in self.rows if alias and id.lstrip("0") == alias]
        advice = (
            f" If a spreadsheet dropped the zeros of {padded[0]}, put them back." if padded else ""
        )
        raise Refused(f"No one student has the id {alias!r}.{advice}")

    def partners(self, grade: Grade) -> list[Grade]:
        """Return all who share a student's hand-in, the student included."""
        if not (grade.group and grade.submission):
            return [grade]
        shared = grade.group, grade.submission
        return [other for other in self.rows.values() if (other.group, other.submission) == shared]

    def question(self, name: str) -> Question:
        questions = self.assignment.questions
        if name not in questions:
            raise Refused(f"There is no question {name!r}. {suggest(name, questions)}")
        return questions[name]

    def answer(self, grade: Grade, question: str) -> Answer:
        return self.marks.answer(grade.submission, question)

    def _derive(self) -> None:
        with self.book.snapshot():
            self._counted = marks_log.last_number(self.book.db)
            self._grades = derive(self.book, self.assignment)
        self.rows = self._grades.by_id

    def _read_marks(self) -> None:
        find = self._grades.directory.find
        self.marks = Marks(self.book.db, self.assignment, find, self.book.code)

    def _outside_state(self) -> object:
        """Return a value that changes when another connection writes, or a file is edited."""
        [version] = self.book.db.execute("PRAGMA data_version").fetchone()
        files = [self.assignment.folder / "assignment.toml", *self.book.folder.glob("[aA]djust*")]
        return version, [path.stat().st_mtime_ns for path in files]
