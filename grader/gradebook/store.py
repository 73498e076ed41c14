"""The gradebook: one SQLite file for each assignment, from which nothing is ever deleted."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace
lazy from filelock import FileLock, Timeout

from grader.course import written
from grader.errors import GraderFault, Refused
from grader.gradebook import marks_log
from grader.gradebook.records import Asked, Attempt, Record, Standard
from grader.result import ExerciseResult, Result
from grader.submission import Cell, Submission
lazy from grader.gradebook.migrations import MIGRATIONS

FORMAT = 2
FILE = "gradebook.sqlite"
_PAGE_BYTES = 4096  # SQLite's default
SCHEMA = f"""
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE files (hash TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE handins (number INTEGER PRIMARY KEY, student TEXT NOT NULL, state TEXT NOT NULL);
CREATE TABLE submissions (hash TEXT PRIMARY KEY, tree TEXT NOT NULL);
CREATE TABLE results (
    number INTEGER PRIMARY KEY, student TEXT NOT NULL, submission TEXT NOT NULL,
    suite TEXT NOT NULL, devices TEXT NOT NULL, versions TEXT NOT NULL,
    confinement TEXT NOT NULL, graded_at TEXT NOT NULL, result TEXT NOT NULL,
    asked TEXT NOT NULL
);
{marks_log.SCHEMA}"""


class _Tree(Struct, omit_defaults=True):
    """A Submission with a hash in the place of each file."""

    main: str
    files: dict[str, str] = {}
    notebooks: dict[str, tuple[Cell, ...]] = {}


class Gradebook:
    """Outside a transaction, each change is saved as it is made."""

    def __init__(self, folder: Path, db: sqlite3.Connection) -> None:
        self.folder = folder
        self.db = db

    def transaction(self) -> AbstractContextManager[None]:
        """Save all the changes that are made inside, or none."""
        return self._begin("BEGIN IMMEDIATE")

    def snapshot(self) -> AbstractContextManager[None]:
        """Read as of one moment, whoever writes meanwhile."""
        return self._begin("BEGIN")

    @contextmanager
    def _begin(self, statement: str) -> Iterator[None]:
        if self.db.in_transaction:
            yield
            return
        with self.db:
            self.db.execute(statement)
            yield

    def fact[T](self, key: str, kind: type[T]) -> T:
        """Return what was last remembered under `key`, or else an empty `kind`."""
        row = self.db.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        return _decode(row[0], kind) if row else kind()

    def remember(self, key: str, value: object) -> None:
        self.db.execute("REPLACE INTO facts VALUES (?, ?)", (key, as_json(value)))

    def attempts(self) -> list[Attempt]:
        """Return every hand-in, pruned ones included, in the order first seen."""
        rows = self.db.execute("SELECT state FROM handins ORDER BY number")
        return [_decode(state, Attempt) for [state] in rows]

    def set_attempt(self, attempt: Attempt) -> None:
        row = attempt.number, attempt.handin.id, as_json(attempt)
        self.db.execute("REPLACE INTO handins VALUES (?, ?, ?)", row)

    def add_files(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """Store each content once, and return the hashes by name."""
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        rows = zip(hashes.values(), files.values())
        self.db.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", rows)
        return hashes

    def files(self, hashes: Mapping[str, str]) -> dict[str, bytes]:
        query = "SELECT data FROM files WHERE hash = ?"
        return {name: self._one(query, hash) for name, hash in hashes.items()}

    def add_submission(self, submission: Submission) -> str:
        """Store a submission, and return its hash."""
        tree = _Tree(submission.main, self.add_files(submission.files), submission.notebooks)
        text = as_json(tree)
        hash = hashlib.sha256(text.encode()).hexdigest()
        self.db.execute("INSERT OR IGNORE INTO submissions VALUES (?, ?)", (hash, text))
        return hash

    def submission(self, hash: str) -> Submission:
        return self._load(hash, lambda name: True)

    def code(self, hash: str) -> Submission:
        """Return a submission less its data files, which can be large."""
        return self._load(hash, lambda name: name.endswith(".py") or written.holds_answers(name))

    def _load(self, hash: str, wanted: Callable[[str], bool]) -> Submission:
        text = self._one("SELECT tree FROM submissions WHERE hash = ?", hash)
        tree = _decode(text, _Tree)
        files = self.files({name: file for name, file in tree.files.items() if wanted(name)})
        return Submission(tree.main, files, tree.notebooks)

    def _one(self, query: str, hash: str) -> bytes:
        if not (row := self.db.execute(query, (hash,)).fetchone()):
            raise sqlite3.DatabaseError(f"nothing is stored under the hash {hash}")
        value: bytes = row[0]
        return value

    def add_result(
        self, attempt: Attempt, result: Result, standard: Standard, confinement: str
    ) -> None:
        origin = attempt.handin.id, attempt.work.submission, standard.suite
        setting = ",".join(result.devices), as_json(standard.versions), confinement
        now = datetime.now(UTC).isoformat(timespec="seconds")
        asked = Asked(standard.device)
        self.db.execute(
            "INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*origin, *setting, now, as_json(result), as_json(asked)),
        )

    def set_suspects(self, record: Record, result: Result) -> None:
        """Replace a result by the same with its suspects."""
        row = as_json(result), as_json(replace(record.asked, suspects=True)), record.number
        self.db.execute("UPDATE results SET result = ?, asked = ? WHERE number = ?", row)

    def last_result(self) -> int:
        """Return the number of the newest result, or 0."""
        return self.db.execute("SELECT max(number) FROM results").fetchone()[0] or 0

    def records(self) -> dict[str, list[Record]]:
        """Return the results, oldest first, by the id that the download gave."""
        found: dict[str, list[Record]] = {}
        shared: dict[ExerciseResult, ExerciseResult] = {}  # most of a class's are equal
        rows = self.db.execute("SELECT * FROM results ORDER BY number")
        for number, id, submission, suite, _, versions, confinement, time, body, asked in rows:
            result = _decode(body, Result)
            exercises = tuple(shared.setdefault(e, e) for e in result.exercises)
            result = replace(result, exercises=exercises)
            versions, asked = _decode(versions, dict[str, str]), _decode(asked, Asked)
            record = Record(number, submission, suite, versions, confinement, time, result, asked)
            found.setdefault(id, []).append(record)
        return found


def gradebook_folders(out: Path) -> list[Path]:
    """Return the folders in `out` that hold a gradebook, each named for its assignment."""
    return [path.parent for path in out.glob(f"*/{FILE}")]


@contextmanager
def open_gradebook(
    folder: Path, *, create: bool = False, waiting: Callable[[], object] | None = None
) -> Iterator[Gradebook]:
    """Open the gradebook in `folder`, and bring it to the present format.

    With `waiting`, take the lock that keeps two runs apart, and call it if another has the lock.
    """
    path = folder / FILE
    if create:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise Refused(
                f"Cannot make {folder}: {error.strerror}. Choose another --out."
            ) from None
    elif not path.is_file():
        raise Refused(
            f"There is no gradebook in {folder}. Grade a download or pull first, or give --out."
        )
    try:
        with _lock(folder, waiting) if waiting else nullcontext():
            if not path.exists():
                _create(path)
            _check_length(path)
            with closing(_connect(path)) as db:
                book = Gradebook(folder, db)
                _upgrade(book)
                # A commit then survives the process without waiting for the disk.
                db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
                yield book
    except sqlite3.OperationalError as error:
        raise GraderFault(
            f"Cannot write {path}: {error}. Finished results are kept. "
            "Make room on the disk, or check its permissions, and run the command again."
        ) from None
    except sqlite3.DatabaseError as error:
        raise Refused(
            f"{path} is damaged: {error}. The reports and grades beside it are as they were. "
            "Restore it from a copy, or choose another --out."
        ) from None


@contextmanager
def _lock(folder: Path, waiting: Callable[[], object]) -> Iterator[None]:
    lock = FileLock(folder / ".lock")
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        waiting()
        held = lock.acquire()
    with held:
        yield


def _connect(path: Path) -> sqlite3.Connection:
    # The marking app opens the gradebook in one thread and uses it in another.
    return sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)


def _create(path: Path) -> None:
    """Make the file whole under another name, so that an empty gradebook is always damage."""
    draft = path.with_name(".new-gradebook")
    for leftover in (draft, Path(f"{path}-wal")):
        leftover.unlink(missing_ok=True)
    with closing(_connect(draft)) as db:
        db.executescript(f"PRAGMA journal_mode = OFF; {SCHEMA} PRAGMA user_version = {FORMAT};")
    draft.replace(path)


def _check_length(path: Path) -> None:
    """Refuse what SQLite would accept: an empty file, and a last page that is cut short."""
    size = path.stat().st_size
    if not size or (size % _PAGE_BYTES and not Path(f"{path}-wal").exists()):
        raise sqlite3.DatabaseError("it is cut short" if size else "it is empty")


def _upgrade(book: Gradebook) -> None:
    """Run all the migrations that are due, or, if one fails, none."""
    path = book.folder / FILE

    def present() -> int:
        version: int = book.db.execute("PRAGMA user_version").fetchone()[0]
        return version

    if present() > FORMAT:
        raise Refused(
            f"{path} has format {present()}, and this grader reads up to format {FORMAT}. "
            "Upgrade the grader, or choose another --out."
        )
    if present() < 1:
        raise sqlite3.DatabaseError("it is not a gradebook")
    if present() < FORMAT:
        with book.transaction():
            for version in range(present(), FORMAT):  # another run may have come first
                MIGRATIONS[version](book)
            book.db.execute(f"PRAGMA user_version = {FORMAT}")


def as_json(value: object) -> str:
    return msgspec.json.encode(value, order="deterministic").decode()


def _decode[T](text: str | bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise sqlite3.DatabaseError(str(error)) from None
