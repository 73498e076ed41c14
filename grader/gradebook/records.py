"""The values that a gradebook stores."""

import hashlib
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from grader.lms.handin import HandIn
from grader.result import Note, Result
from grader.submission import Submission

# What a TA had before them when they made an adjustment: an attempt's number, and its tests' score.
Basis = tuple[str, str]


class Work(Struct, frozen=True, omit_defaults=True):
    """What came of reading a hand-in's files: a submission, or the reason for none."""

    digest: str = ""  # of all that the reading depended on, so that it need not be repeated
    submission: str = ""  # its hash
    version: str = ""  # equal for hand-ins whose graded files and Markdown are identical
    file: str = ""
    problem: str = ""
    notes: tuple[Note, ...] = ()


class Attempt(Struct, frozen=True, omit_defaults=True):
    """A stored hand-in. Attempts and downloads are numbered in the order first seen."""

    number: int
    handin: HandIn
    first_download: int
    last_download: int
    files: dict[str, str] | None = None  # hashes by name; None if it was stored in format 1
    patterns: tuple[str, ...] = ()  # the assignment's `hand_in` when the files were picked
    refusal: str = ""  # why the files could not be read, in which case they have no hashes
    work: Work = Work()
    pruned: bool = False


class Asked(Struct, frozen=True, omit_defaults=True):
    """The options of `grade` that shape a result."""

    device: str = "auto"  # a result lacks "cuda" where no test takes a device
    suspects: bool = False


class Record(Struct, frozen=True):
    """A result, and all that it came from."""

    number: int
    submission: str
    suite: str
    versions: dict[str, str]
    confinement: str
    graded_at: str
    result: Result
    asked: Asked = Asked()


class Standard(Struct, frozen=True):
    """What a result must have been judged with to count."""

    suite: str = ""
    versions: dict[str, str] = {}
    device: str = "auto"
    after: int = 0  # the last result that `--again` set aside

    def current(self, submission: str, records: Iterable[Record]) -> Record | None:
        """Return the latest of the records that counts for the submission."""
        theirs = [r for r in records if r.submission == submission and self._accepts(r)]
        return theirs[-1] if theirs else None

    def _accepts(self, record: Record) -> bool:
        used = "cuda" if "cuda" in record.result.devices else "cpu"
        return (
            record.suite == self.suite
            and record.number > self.after
            and self.versions.items() <= record.versions.items()
            and self.device in ("auto", used, record.asked.device)
        )


def hash_of(*values: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(values, order="deterministic")).hexdigest()


def version_of(submission: Submission) -> str:
    """Return a hash of the content, whatever the student called the main file."""
    parts = submission.files | submission.notebooks
    return hash_of(parts.pop(submission.main), parts)
