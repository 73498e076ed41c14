"""One run of `grader grade`: from a download to the reports."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from grader.course import Assignment, Course
from grader.course.files import fingerprint
from grader.course.requirements import require_packages
from grader.engine.pool import Engine, SandboxMode, default_jobs
from grader.engine.versions import versions
from grader.errors import GraderFault, Refused
from grader.gradebook.derive import derive, graded_assignments, pin_adjustments, spend_slip_days
from grader.gradebook.enrol import add_results, enrol
from grader.gradebook.grades import Grade, Grades
from grader.gradebook.records import Attempt, Standard
from grader.gradebook.store import Gradebook, gradebook_folders, open_gradebook
from grader.intake.download import open_download
from grader.lms.roster import read_roster
from grader.staff.collect import read_attempts, store_handins
from grader.staff.moves import Move, take_moves
from grader.staff.outputs import write_outputs
from grader.staff.progress import Progress, Waiting, no_progress, wait_silently
lazy from grader.engine.cluster import Cluster
lazy from grader.reports import html
lazy from grader.staff.suspects import add_suspects


class Run(Struct, frozen=True):
    grades: Grades
    folder: Path
    judged: int
    unchanged: int
    faults: int  # submissions that a fault of the machine left ungraded
    replaced: list[Grade]  # their hand-in in this download gives way to one from another
    moves: list[Move]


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
    again: bool = False,
    suspects: bool = False,
    waiting: Waiting = wait_silently,
    progress: Progress = no_progress,
) -> Run:
    """Grade what is new in `source`, and write the outputs.

    Without a source, bring the gradebook's own submissions up to date.
    """
    require_packages(assignment)
    folder = out / assignment.id
    with (
        open_gradebook(folder, create=source is not None, waiting=waiting) as book,
        ExitStack() as stack,
    ):

        @cache
        def local() -> Engine:
            """Start the engine, which warms up while the rest of the download is read."""
            private = [path.resolve() for path in (source, *gradebook_folders(out)) if path]
            count = jobs or default_jobs()
            started = Engine(jobs=count, device=device, sandbox=sandbox, private=private)
            stack.enter_context(started).prepare(assignment)
            return started

        @cache
        def engine() -> Engine | Cluster:
            if not scheduler:
                return local()
            return stack.enter_context(Cluster(scheduler, device=device, sandbox=sandbox))

        standard = _standard(book, assignment, device, again, on_cluster=bool(scheduler))
        received: frozenset[int] = frozenset()
        with book.transaction():  # so that a refused download changes nothing
            with suppress(Refused):  # a row may name an attempt that only this download has
                pin_adjustments(book, assignment)
            _remember_roster(book, assignment, roster)
            book.remember("standard", standard)
            book.remember("faults", {})
            if source:
                with open_download(source, assignment, skip=(folder, out)) as download:
                    handins, notices = download.handins, download.notices
                    received = store_handins(
                        book, assignment, handins, notices, prune=prune, on_new=engine
                    ).numbers
            elif not book.attempts():
                raise Refused(f"The gradebook in {folder} has no submissions. Name a download.")
            read_attempts(book, assignment, standard, on_new=engine)
            pending, unchanged = _pending(book, assignment)
        faults = _judge(book, assignment, standard, pending, engine, progress) if pending else 0
        if suspects:
            add_suspects(book, assignment, local, progress)
        stack.close()
        pin_adjustments(book, assignment)
        grades = derive(book, assignment)
        write_outputs(book, grades)
        moves = take_moves(book, grades)
    if assignment.late.slip_days:
        moves += _pass_on_slip_days(assignment, out, waiting)
    replaced = [
        grade
        for grade in grades.rows
        if any(attempt.number in received for attempt in grade.attempts)
        and grade.attempts[-1].number not in received
    ]
    return Run(grades, folder, len(pending) - faults, unchanged, faults, replaced, moves)


def _standard(
    book: Gradebook, assignment: Assignment, device: str, again: bool, on_cluster: bool
) -> Standard:
    needed = versions(assignment)
    if on_cluster:
        del needed["python"]  # its workers may run another
    after = book.last_result() if again else book.fact("standard", Standard).after
    return Standard(fingerprint(assignment), needed, device, after=after)


def _remember_roster(book: Gradebook, assignment: Assignment, given: Path | None) -> None:
    """Read the roster that is given, or else the course's, unless one was given before."""
    if given:
        book.remember("roster", read_roster(given))
        book.remember("own_roster", True)
    elif (usual := Course(assignment.root).settings().roster) and not book.fact("own_roster", bool):
        book.remember("roster", read_roster(assignment.root / usual))


def _pending(book: Gradebook, assignment: Assignment) -> tuple[list[Attempt], int]:
    """Return the attempts to judge, and how many results are up to date."""
    grades = enrol(book, assignment)
    add_results(book, grades)
    unjudged = {(a.handin.id, a.work.submission): a for g in grades.rows for a in g.unjudged}
    current = {record.number for grade in grades.rows for record in grade.results.values()}
    return list(unjudged.values()), len(current)


def _judge(
    book: Gradebook,
    assignment: Assignment,
    standard: Standard,
    pending: list[Attempt],
    start: Callable[[], Engine | Cluster],
    progress: Progress,
) -> int:
    """Save each result as it comes, and return how many faults there were."""
    engine = start()
    html.compile_templates()  # while torch is imported
    engine.prove(assignment)
    info, faults = engine.info(assignment), []
    used = replace(standard, versions=info.versions | standard.versions)
    work = ((n, book.submission(attempt.work.submission)) for n, attempt in enumerate(pending))
    outcomes = ((pending[n], outcome) for n, outcome in engine.judge_all(assignment, work))
    for attempt, outcome in progress(outcomes, len(pending), "Grading"):
        if isinstance(outcome, GraderFault):
            text = f"The grader failed, through no fault of the student's: {outcome}"
            faults.append((attempt.handin.id, text))
        else:
            book.add_result(attempt, outcome, used, info.confinement)
    book.remember("faults", dict(faults))
    return len(faults)


def _pass_on_slip_days(assignment: Assignment, out: Path, waiting: Waiting) -> list[Move]:
    """Bring up to date the later assignments, which have the slip days that this one leaves."""
    course, moves = Course(assignment.root), []
    spent = cache(lambda: spend_slip_days(course, out))
    for other in graded_assignments(course, out):
        earlier = other.due and assignment.due and other.due < assignment.due
        if other.id != assignment.id and other.late.slip_days and not earlier:
            with open_gradebook(out / other.id, waiting=waiting) as book:
                grades = derive(book, other, spent())
                if not any(grade.unread or grade.unjudged for grade in grades.rows):
                    write_outputs(book, grades)
                    moves += take_moves(book, grades)
    return moves
