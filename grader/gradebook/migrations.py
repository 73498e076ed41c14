"""Brings a gradebook of an earlier format to the next one, inside the caller's transaction."""

import hashlib
import io
import re
import sqlite3
import tokenize
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from grader.course import Assignment
from grader.gradebook.records import Attempt, Work, hash_of, version_of
from grader.gradebook.store import SCHEMA, Gradebook, as_json
from grader.lms.handin import HandIn
from grader.lms.roster import Roster
from grader.result import FailureKind, Result
from grader.submission import Source, Submission

# Format 1 has only the sentence of a failure. The first beginning that fits gives its kind.
_KINDS: dict[FailureKind, str] = {
    "missing": "It is missing|It raises NotImplementedError",
    "raised": "It raised ",
    "not_raised": "It should have raised ",
    "unusable": "The test could not use|The result is wrong, and too unusual",
    "changed_input": "It changed an input",
    "skipped": "The test was skipped",
    "forbidden": "It uses .*, which this exercise forbids",
    "syntax": "The code has a syntax error",
    "unloaded": "This top-level statement failed|The file could not be loaded",
    "gpu": "passes here, but would fail on a GPU",
    "limit": "It (ran out|printed output|waits for|called exit|wrote too|started too|ended the"
    "|crashed|interfered)|The (result never ends|result is too large|time for the whole)",
}


class _Student(Struct):
    handin: HandIn
    work: Work
    run: int


class _Code(Struct):
    main: Source
    helpers: tuple[Source, ...] = ()


def _from_format_1(book: Gradebook) -> None:
    old = ("facts", "students", "submissions", "results")
    try:
        for table in old:
            book.db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
        for statement in SCHEMA.split(";"):  # executescript would commit
            book.db.execute(statement)
        book.db.execute("INSERT INTO facts SELECT * FROM old_facts")
        book.remember("own_roster", bool(book.fact("roster", Roster).people))
        works = _copy_submissions(book)
        _copy_results(book, works)
        _copy_students(book, works)
        for table in old:
            book.db.execute(f"DROP TABLE old_{table}")
    except (msgspec.DecodeError, LookupError, TypeError) as error:
        raise sqlite3.DatabaseError(f"its format 1 cannot be read ({error!r})") from None


def _copy_submissions(book: Gradebook) -> dict[str, Work]:
    """Return each submission's Work by its old hash."""
    works = {}
    for hash, body in book.db.execute("SELECT hash, code FROM old_submissions"):
        code = msgspec.json.decode(body, type=_Code)
        submission = Submission(code.main.name)
        for source in (code.main, *code.helpers):
            if source.name.lower().endswith(".ipynb"):
                submission.notebooks[source.name] = source.cells
            else:
                text = source.cells[0].text  # which may have a coding line
                encoding, _ = tokenize.detect_encoding(io.BytesIO(text.encode()).readline)
                submission.files[source.name] = text.encode(encoding, "replace")
        stored = book.add_submission(submission)
        works[hash] = Work("", stored, version_of(submission), submission.main)
    return works


def _copy_results(book: Gradebook, works: dict[str, Work]) -> None:
    for number, student, hash, *origin, text in book.db.execute("SELECT * FROM old_results"):
        result = msgspec.json.decode(text)
        for exercise in result["exercises"]:
            for test in exercise["tests"]:
                if test["failure"]:
                    _add_typed_fields(test["failure"])
        body = as_json(msgspec.convert(result, Result))
        row = number, student, works[hash].submission, *origin, body
        book.db.execute("INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, '{}')", row)


def _add_typed_fields(failure: dict[str, Any]) -> None:
    cause, comparison = failure["cause"], failure.get("comparison")
    kinds = (kind for kind, start in _KINDS.items() if re.match(start, cause))
    failure["kind"] = "mismatch" if comparison else next(kinds, "check")
    if failure["kind"] == "raised":
        failure["error"] = cause.removeprefix("It raised ").removesuffix(".")
    for grid in (comparison["expected"], comparison["actual"]) if comparison else ():
        if shape := re.search(r"shape \((.*?)\)", grid["caption"]):
            grid["rank"] = len(re.findall(r"\d+", shape[1]))


def _copy_students(book: Gradebook, works: dict[str, Work]) -> None:
    """Make attempts of the hand-ins, and move the adjustments' pins over to them.

    Format 1 has the code of earlier hand-ins but not their times. They are stored as pruned, so
    that they take their place behind the latest if their download is read again.
    """
    numbers: dict[str, int] = {}  # by the hash that a pin gives
    count = 0
    graded: dict[str, dict[str, None]] = {}
    for id, hash in book.db.execute("SELECT student, submission FROM old_results ORDER BY number"):
        graded.setdefault(id, {})[hash] = None
    for id, state in book.db.execute("SELECT id, state FROM old_students ORDER BY id"):
        student = msgspec.json.decode(state, type=_Student)
        work = student.work
        for hash in graded.get(id, ()):
            if hash != work.submission:
                numbers[hash] = count = count + 1
                earlier = Attempt(count, student.handin, 0, 0, work=works[hash], pruned=True)
                book.set_attempt(earlier)
        numbers[work.submission or work.digest] = count = count + 1
        if work.submission:
            work = replace(works[work.submission], file=work.file, notes=work.notes)
        else:
            work = replace(work, version=hash_of(work))
        book.set_attempt(Attempt(count, student.handin, student.run, student.run, work=work))
    pins = {
        key: (str(numbers.get(hash, 0)) if hash else "", "" if raw == "None" else raw)
        for key, (hash, raw) in book.fact("adjusted", dict[str, tuple[str, str]]).items()
    }
    book.remember("adjusted", pins)


def matches_format_1(old: Submission, new: Submission) -> bool:
    """Return whether a submission has the code that format 1 kept, which read magics otherwise."""

    def lines(source: Source) -> list[str]:
        text = "\n".join(cell.text for cell in source.cells)
        return [line for line in text.split("\n") if line.strip() and "get_ipython()" not in line]

    theirs = {source.name: lines(source) for source in new.sources}
    main, *helpers = old.sources
    return lines(main) in theirs.values() and all(
        theirs[helper.name] == lines(helper) for helper in helpers if helper.name in theirs
    )


def format_1_fingerprint(assignment: Assignment) -> str:
    """Return the hash by which results of format 1 name the tests, so that they can be exported."""
    rules = [(name, str(e.points), e.forbid, e.seconds) for name, e in assignment.exercises.items()]
    known = ("seconds", "memory_mb", "scratch_mb", "result_mb", "items")
    limits = {key: asdict(assignment.limits)[key] for key in known}
    digest = hashlib.sha256(msgspec.json.encode([rules, limits, assignment.devices]))
    data = (assignment.folder / name for name in assignment.data)
    for path in (*assignment.suites.values(), *assignment.shared_modules, *data):
        if path.is_file():
            digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


MIGRATIONS: dict[int, Callable[[Gradebook], None]] = {1: _from_format_1}  # by the format it reads
