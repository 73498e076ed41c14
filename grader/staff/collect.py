"""Stores the hand-ins of a download in the gradebook, and reads a submission out of each."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from grader.course import Assignment
from grader.course.files import counted, given_files
from grader.errors import Refused
from grader.gradebook.enrol import enrol
from grader.gradebook.grades import Grade
from grader.gradebook.migrations import matches_format_1
from grader.gradebook.records import Attempt, Standard, Work, hash_of, version_of
from grader.gradebook.store import Gradebook
from grader.intake.choose import choose
from grader.intake.files import read_files
from grader.lms.entry import Entry
from grader.lms.handin import HandIn, Received, grouped


class Stored(Struct, frozen=True):
    new: int  # hand-ins that the gradebook did not have
    numbers: frozenset[int]  # of all the download's attempts


def store_handins(
    book: Gradebook,
    assignment: Assignment,
    handins: Sequence[Received],
    notices: Iterable[str] = (),
    *,
    prune: bool = False,
    on_new: Callable[[], object] = lambda: None,
) -> Stored:
    """Add a download's hand-ins. One that was stored before keeps its place in the order."""
    with book.transaction():
        before = {attempt.number: attempt for attempt in book.attempts()}
        download = 1 + max((attempt.last_download for attempt in before.values()), default=0)
        known = grouped(reversed(before.values()), lambda attempt: attempt.handin.id)
        numbers = count(len(before) + 1)
        found: dict[int, Attempt] = {}
        for handin, entries in handins:
            attempt = _received(book, assignment, handin, entries, download)
            theirs = (old for old in known.get(handin.id, ()) if old.number not in found)
            if same := next((a for a in theirs if _is_same(book, assignment, a, attempt)), None):
                attempt = _updated(same, attempt)
            else:
                on_new()
                attempt = replace(attempt, number=next(numbers))
            found[attempt.number] = attempt
        is_new = _note_download(book, found) or prune
        for number, attempt in found.items():
            attempt = replace(attempt, last_download=download) if is_new else attempt
            if attempt != before.get(number):
                book.set_attempt(attempt)
        for number in before.keys() - found.keys() if prune else ():
            book.set_attempt(replace(before[number], pruned=True))
        whole = prune or _is_whole_class(found.values(), before.values())
        kept = [] if whole else book.fact("notices", list[str])
        book.remember("notices", list(dict.fromkeys([*kept, *notices])))
        if whole and is_new:
            layouts = {attempt.handin.layout: download for attempt in found.values()}
            book.remember("whole_downloads", book.fact("whole_downloads", dict[str, int]) | layouts)
    return Stored(len(found.keys() - before.keys()), frozenset(found))


def read_attempts(
    book: Gradebook, assignment: Assignment, standard: Standard, on_new: Callable[[], object]
) -> None:
    """Choose the file to grade in each hand-in, unless nothing has changed that could move it."""
    given = given_files(assignment)
    context = hash_of(standard.suite, standard.versions, list(assignment.questions))
    wanted: dict[int, str] = {}
    for grade in enrol(book, assignment).rows:
        wanted |= _wanted_files(grade)
    for attempt in book.attempts():
        if attempt.pruned or attempt.files is None:
            continue
        choice = wanted.get(attempt.number, "")
        digest = hash_of(context, choice, attempt.files, attempt.refusal)
        if digest == attempt.work.digest:
            continue
        work = Work(digest, version=hash_of(attempt.files), problem=attempt.refusal)
        if not attempt.refusal:
            on_new()
            try:
                name, submission, notes = choose(book.files(attempt.files), assignment, choice)
            except Refused as error:
                work = replace(work, problem=str(error))
            else:
                version = version_of(counted(assignment, submission, given))
                work = Work(digest, book.add_submission(submission), version, name, "", (*notes,))
        book.set_attempt(replace(attempt, work=work))


def _received(
    book: Gradebook, assignment: Assignment, handin: HandIn, entries: list[Entry], download: int
) -> Attempt:
    """Store the files, and return an attempt that has no number yet."""
    try:
        files, refusal = book.add_files(read_files(entries, assignment)), ""
    except Refused as error:
        files, refusal = {entry.name: "" for entry in entries}, str(error)
    return Attempt(0, handin, download, download, files, assignment.hand_in, refusal)


def _is_same(book: Gradebook, assignment: Assignment, old: Attempt, new: Attempt) -> bool:
    """Return whether a hand-in that was just received is one that the gradebook has."""
    if old.handin.layout != new.handin.layout:
        return False
    if old.files is None:
        fits = old.pruned or _when(old.handin) == _when(new.handin)
        return fits and _has_the_code(book, assignment, old.work, new)
    if _when(old.handin) != _when(new.handin):
        return False
    theirs, ours = old.files.items(), (new.files or {}).items()
    # Another `hand_in` picks more or fewer files from the same download.
    return theirs == ours or (old.patterns != new.patterns and (theirs <= ours or ours <= theirs))


def _when(handin: HandIn) -> object:
    return handin.submitted, handin.marked_late, handin.attempt


def _has_the_code(book: Gradebook, assignment: Assignment, old: Work, new: Attempt) -> bool:
    """Compare with a hand-in from format 1, of which only the code was kept."""
    if new.refusal or not new.files:
        return not old.submission
    try:
        wanted = old.file if old.file in new.files else ""
        _, submission, _ = choose(book.files(new.files), assignment, wanted)
    except Refused:
        return not old.submission
    return bool(old.submission) and matches_format_1(book.code(old.submission), submission)


def _updated(old: Attempt, new: Attempt) -> Attempt:
    """Take over what an LMS may have changed since, such as a student's due date."""
    return replace(
        new,
        number=old.number,
        first_download=old.first_download,
        last_download=old.last_download,
        work=old.work,
    )


def _note_download(book: Gradebook, numbers: Iterable[int]) -> bool:
    """Remember which attempts came together. Return whether they never did before."""
    seen, identity = book.fact("downloads", list[str]), hash_of(sorted(numbers))
    if is_new := identity not in seen:
        book.remember("downloads", [*seen, identity])
    return is_new


def _is_whole_class(download: Iterable[Attempt], before: Iterable[Attempt]) -> bool:
    """Tell a download of the class from a few files that came by email."""
    known = {attempt.handin.id for attempt in before if not attempt.pruned}
    return 2 * len(known & {attempt.handin.id for attempt in download}) > len(known)


def _wanted_files(grade: Grade) -> dict[int, str]:
    """Return the file that an adjustment chooses, by attempt. One that none has is an error."""
    if not (row := grade.adjusted("file")):
        return {}
    ending = f"/{row.value}".lower()
    holders = [
        attempt
        for attempt in grade.attempts
        if any(f"/{name}".lower().endswith(ending) for name in attempt.files or ())
    ]
    return {attempt.number: row.value for attempt in holders or grade.attempts[-1:]}
