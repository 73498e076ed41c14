"""What people gave by hand, as it is stored. Entries are only ever added; the last one counts."""

import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Literal

import msgspec
from msgspec import Struct

from grader.result import Location

SCHEMA = """
CREATE TABLE marking (
    number INTEGER PRIMARY KEY, student TEXT NOT NULL, subject TEXT NOT NULL,
    author TEXT NOT NULL, given_at TEXT NOT NULL, value TEXT NOT NULL
);
"""
CLASS = ""  # in place of a student, for rubric items and comments on a common mistake


class Item(Struct, frozen=True):
    """A rubric item. The key of one from assignment.toml is its text there."""

    key: str
    text: str
    points: Decimal


class Value(Struct, frozen=True, omit_defaults=True, tag=True, tag_field="is"):
    pass


class Mark(Value, frozen=True):
    """Its subject is its question."""

    points: Decimal | None  # beyond those of the ticks; None leaves the answer unmarked
    ticks: tuple[Item, ...] = ()  # as they read when they were given
    comment: str = ""
    work: str | None = ""  # the fingerprint of the submission that was marked, if it is here
    answer: str = ""  # and of its answer
    sheet: str = ""  # the path of the file that it was imported from


class Comment(Value, frozen=True):
    text: str
    about: str = ""  # an exercise
    line: Location | None = None
    mistake: str = ""  # a failure's reason, which hidden tests give too: never shown to students
    work: str = ""


class ScoreChange(Value, frozen=True):
    kind: Literal["points", "score"]
    points: Decimal
    reason: str
    basis: tuple[str, str]  # Grade.basis when it was made


class RubricEdit(Value, frozen=True):
    question: str
    item: Item
    replaces: Decimal | None = None  # the item's points in assignment.toml at the time


type Given = Mark | Comment | ScoreChange | RubricEdit


class Entry[T](Struct, frozen=True):
    """It replaces the earlier entries of its student and subject. None withdraws them."""

    number: int
    student: str
    subject: str
    author: str
    given_at: str
    value: T


_decoder: msgspec.json.Decoder[Given | None] = msgspec.json.Decoder(
    Mark | Comment | ScoreChange | RubricEdit | None
)


def read(db: sqlite3.Connection, after: int = 0) -> Iterator[Entry[Given | None]]:
    """Yield the entries whose number is above `after`, oldest first."""
    rows = db.execute("SELECT * FROM marking WHERE number > ? ORDER BY number", (after,))
    for number, student, subject, author, given_at, value in rows:
        yield Entry(number, student, subject, author, given_at, _decoder.decode(value))


def last_number(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(number), 0) FROM marking").fetchone()[0])


def add(
    db: sqlite3.Connection, student: str, subject: str, author: str, value: Given | None
) -> None:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    row = student, subject, author, now, msgspec.json.encode(value).decode()
    db.execute("INSERT INTO marking VALUES (NULL, ?, ?, ?, ?, ?)", row)
