"""`grade --suspects`: adds the line of each likely mistake to the results that count."""

from collections.abc import Callable, Iterator

from grader.course import Assignment
from grader.engine.pool import Engine
from grader.errors import GraderFault
from grader.gradebook.derive import derive
from grader.gradebook.store import Gradebook
from grader.judge.messages import Task
from grader.judge.suspects import search_task, with_suspects
from grader.result import Suspect
from grader.staff.progress import Progress


def add_suspects(
    book: Gradebook, assignment: Assignment, start: Callable[[], Engine], progress: Progress
) -> None:
    """Search each result once. No score changes, so a search that fails is left for next time."""
    counting = (grade.record for grade in derive(book, assignment).rows if grade.record)
    records = {r.number: r for r in counting if not (r.asked.suspects or r.result.passed)}

    def tasks() -> Iterator[tuple[int, Task[dict[str, Suspect]]]]:
        for number, record in records.items():
            if task := search_task(assignment, book.submission(record.submission), record.result):
                yield number, task

    if not records:
        return
    for number, found in progress(start().run_all(assignment, tasks()), len(records), "Searching"):
        if not isinstance(found, GraderFault):
            record = records[number]
            book.set_suspects(record, with_suspects(assignment, record.result, found))
