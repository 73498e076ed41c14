"""One run of `grader grade`: from a download to the reports."""

import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from grader.course import Assignment
from grader.course.files import fingerprint
from grader.engine.pool import Engine, SandboxMode, default_jobs, versions
from grader.errors import GraderFault
from grader.gradebook.grades import Grades, Standard, derive, pin_adjustments
from grader.gradebook.store import Gradebook, open_gradebook
from grader.intake.roster import read_roster
from grader.staff.collect import collect
from grader.staff.outputs import say_waiting, write_outputs
from grader.staff.summary import summarise

if TYPE_CHECKING:
    from grader.engine.cluster import Cluster

T = TypeVar("T")


def grade_class(
    assignment: Assignment,
    source: Path | None,
    out: Path = Path("grades"),
    *,
    roster: Path | None = None,
    jobs: int | None = None,
    device: str = "auto",
    sandbox: SandboxMode = "required",
    scheduler: str | None = None,
    prune: bool = False,
) -> Grades:
    """Grades what is new in `source`, writes the outputs and prints a summary.

    Without a source it brings the gradebook's own submissions up to date.
    """
    people = read_roster(roster) if roster else None
    folder = out / assignment.id
    with open_gradebook(folder, create=source is not None, waiting=say_waiting) as book:
        pin_adjustments(book, assignment)
        with ExitStack() as stack:

            @cache
            def engine() -> Engine | Cluster:
                """Starts in the background while the rest of the download is read."""
                if scheduler:
                    from grader.engine.cluster import Cluster

                    cluster = Cluster(scheduler, device=device, sandbox=sandbox)
                    return stack.enter_context(cluster)
                private = [path.resolve() for path in (source, folder) if path]
                count = jobs or default_jobs()
                local = Engine(jobs=count, device=device, sandbox=sandbox, private=private)
                stack.enter_context(local).prepare(assignment)
                return local

            # A cluster's workers may run another Python.
            needed = {name: v for name, v in versions().items() if name != "python"}
            standard = Standard(fingerprint(assignment), needed, device)
            with book.transaction():  # so a refused download changes nothing
                book.remember("standard", standard)
                book.remember("faults", {})
                if people:
                    book.remember("roster", people)
                if source:
                    collect(book, assignment, source, prune, on_new_work=engine)
            judged, faults = _judge(book, assignment, standard, engine)
        grades = derive(book, assignment)
        pin_adjustments(book, assignment)
        write_outputs(book, grades)
        summarise(book, grades, judged)
    if faults:
        raise GraderFault(
            f"A fault of this machine left {faults} of the submissions ungraded. "
            "Run the command again to grade only those."
        )
    return grades


def _judge(
    book: Gradebook,
    assignment: Assignment,
    standard: Standard,
    start: Callable[[], Engine | Cluster],
) -> tuple[int, int]:
    """Saves each result as it comes. Returns how many it saved, and how many faults it met."""
    records = book.records()
    pending = {
        id: student
        for id, student in book.students().items()
        if student.work.submission and not standard.current(student, records.get(id, []))
    }
    if not pending:
        return 0, 0
    engine = start()
    engine.prove(assignment)
    info, faults = engine.info(assignment), {}
    work = ((id, book.submission(student.work.submission)) for id, student in pending.items())
    for id, outcome in _with_progress(engine.judge_all(assignment, work), len(pending)):
        if isinstance(outcome, GraderFault):
            faults[id] = f"The grader failed, through no fault of the student's: {outcome}"
        else:
            book.add_result(pending[id], outcome, standard.suite, info.versions, info.confinement)
    book.remember("faults", faults)
    return len(pending) - len(faults), len(faults)


def _with_progress[T](items: Iterable[T], total: int) -> Iterable[T]:
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, "Grading", total, console=console, transient=True, refresh_per_second=4)
