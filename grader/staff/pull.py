"""`grader pull`: brings every attempt in Canvas into the gradebook."""

import hashlib
import io
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from msgspec import Struct

from grader.course import Assignment, Course
from grader.errors import GraderFault
from grader.gradebook.store import Gradebook, open_gradebook
from grader.intake.archive import member
from grader.intake.files import MAX_BYTES
from grader.lms.canvas import as_uploaded
from grader.lms.canvas_api import Canvas, NotFound, Rejected
from grader.lms.canvas_http import Unavailable
from grader.lms.canvas_objects import Attachment, CanvasSubmission
from grader.lms.entry import Entry, Hazard
from grader.lms.handin import HandIn, Received
from grader.lms.roster import Person, Roster
from grader.staff.collect import store_handins
from grader.staff.progress import Progress, Waiting, no_progress, wait_silently

_TRIES = 3  # for a download that breaks off


class Pulled(Struct, frozen=True):
    students: int
    with_work: int
    new: int  # attempts
    notices: list[str]


def pull(
    assignment: Assignment,
    out: Path,
    waiting: Waiting = wait_silently,
    progress: Progress = no_progress,
) -> Pulled:
    """Fetch what is new, and store nothing until all of it has come."""
    canvas, folder = Canvas(assignment), out / assignment.id
    try:
        due = canvas.assignment().due_at
        everyone = [s for s in canvas.submissions("submission_history") if s.is_student]
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        handins = [
            handin
            for submission in progress(everyone, len(everyone), "Pulling")
            for handin in _handins(canvas, folder / "canvas", submission, due)
        ]
    except (GraderFault, Rejected) as error:
        raise type(error)(
            f"{error} No grade has changed. The next pull keeps the files that have come."
        ) from None
    with open_gradebook(folder, create=True, waiting=waiting) as book, book.transaction():
        new = store_handins(book, assignment, handins).new
        latest = {str(s.user_id): s.attempt or 0 for s in everyone}
        book.remember(f"{canvas.path}/attempts", latest)
        if not Course(assignment.root).settings().roster:
            _use_as_roster(book, everyone)
    notices = []
    if due and assignment.due and due != assignment.due:
        notices.append(
            f"It is due {due.astimezone(assignment.due.tzinfo)} in Canvas, and {assignment.due} "
            "in assignment.toml. The later date counts."
        )
    return Pulled(len(everyone), len({handin.id for handin, _ in handins}), new, notices)


def pulled_attempts(book: Gradebook, canvas: Canvas) -> dict[int, int]:
    """Return the number of each user's latest attempt at the time of the last pull."""
    return book.fact(f"{canvas.path}/attempts", dict[int, int])


def _handins(
    canvas: Canvas, cache: Path, submission: CanvasSubmission, due: datetime | None
) -> Iterator[Received]:
    id, *aliases = submission.ids.values()
    for version in submission.versions:
        attachments = sorted(version.attachments or (), key=lambda attachment: attachment.id or 0)
        try:
            entries = [_entry(canvas, cache, one, (id, version.attempt)) for one in attachments]
        except (Unavailable, Rejected) as error:
            raise type(error)(f"{error} It is a file of user {id} ({submission.name}).") from None
        files, notes = as_uploaded([entry for entry in entries if entry])
        handin = HandIn(
            id,
            "canvas",
            submission.name,
            version.submitted_at,
            notes=notes,
            attempt=version.attempt,
            group=(submission.group and submission.group.name) or "",
            due=submission.due(due),
            aliases=tuple(aliases),
        )
        yield handin, files


def _entry(canvas: Canvas, cache: Path, attachment: Attachment, attempt: object) -> Entry | None:
    """Return an attachment as a file, and download it unless an earlier pull did."""
    name = attachment.display_name.replace("/", "_")
    if attachment.size > MAX_BYTES:  # its size is all that is needed to refuse or pass over it
        return member(name, io.BytesIO, attachment.size)
    identity = ascii((canvas.path, attachment.id or attempt, name, attachment.size))
    path = cache / hashlib.sha256(identity.encode()).hexdigest()
    if path.is_file() or _download(canvas, attachment, path):
        return member(name, partial(io.FileIO, path), attachment.size)
    return member(name, io.BytesIO, attachment.size, Hazard.GONE)


def _download(canvas: Canvas, attachment: Attachment, path: Path, tries: int = _TRIES) -> bool:
    """Save an attachment whole, or not at all. Return whether Canvas still has it."""
    if not attachment.url:
        return False
    path.parent.mkdir(exist_ok=True)
    try:
        with NamedTemporaryFile(dir=path.parent, delete_on_close=False) as draft:
            canvas.download(attachment, draft)
            draft.close()
            Path(draft.name).replace(path)
    except NotFound:
        return False
    except Unavailable:
        if tries == 1:
            raise
        return _download(canvas, attachment, path, tries - 1)
    return True


def _use_as_roster(book: Gradebook, everyone: list[CanvasSubmission]) -> None:
    """Let Canvas's class list show who handed in nothing, unless the staff gave their own."""
    if book.fact("roster", Roster) == book.fact("canvas_roster", Roster):
        roster = Roster(tuple(Person(str(s.user_id), s.name, s.ids) for s in everyone))
        book.remember("roster", roster)
        book.remember("canvas_roster", roster)
