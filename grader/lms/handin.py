"""What a download says about one attempt of one student."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from grader.lms.entry import Entry
from grader.result import Note

Layout = Literal[
    "autolab",
    "blackboard",
    "brightspace",
    "canvas",
    "canvas-anonymous",
    "gradescope",
    "moodle",
    "nbgrader",
    "plain",
]


class HandIn(Struct, frozen=True, omit_defaults=True):
    id: str  # as the download gives it
    layout: Layout
    name: str = ""
    submitted: datetime | None = None  # Blackboard's and Brightspace's have no zone
    marked_late: bool = False
    prefix: str = ""  # of the student's paths in a Moodle download, which feedback must repeat
    notes: tuple[Note, ...] = ()
    attempt: int | None = None  # where the LMS numbers them
    group: str = ""  # each member has a hand-in of their own, with the same files
    due: datetime | None = None  # for this student, in the LMS
    aliases: tuple[str, ...] = ()  # the student's other ids


type Received = tuple[HandIn, list[Entry]]
type Named = list[tuple[re.Match[str], Entry]]  # files, with what an LMS's pattern found in each


def grouped[T, K](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def shared_prefix(names: list[str], separators: str) -> str:
    """Return what all the names begin with, up to and including a separator."""
    first, last = min(names, default=""), max(names, default="")
    prefix = first[: next((n for n, (a, b) in enumerate(zip(first, last)) if a != b), len(first))]
    return prefix[: max(map(prefix.rfind, separators)) + 1]
