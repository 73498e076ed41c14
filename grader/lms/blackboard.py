"""Blackboard's download: `HW 2_jdoe_attempt_2027-03-04-21-15-09_gradients.py`, and a receipt."""

import re
from collections.abc import Iterator
from datetime import datetime

from grader.lms.handin import HandIn, Named, Received, grouped, shared_prefix
from grader.lms.times import submission_time

NAME = re.compile(
    r"(?P<who>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))", re.DOTALL
)


def handins(named: Named) -> Iterator[Received]:
    # Titles and usernames both hold underscores. A receipt tells them apart, and failing
    # that, the title is what everyone's files begin with.
    students = grouped(named, lambda pair: pair[0]["who"])
    title = shared_prefix(list(students), "_")
    for who, own in students.items():
        id, name = who.removeprefix(title), ""
        for receipt in (entry for match, entry in own if not match["file"]):
            said = re.match(r".*?: *(.*) \((.+)\)\s*$", receipt.first_line())
            if said and who.endswith(f"_{said[2]}"):
                name, id = said.groups()
        for time, attempt in sorted(grouped(own, lambda pair: pair[0]["time"]).items()):
            submitted, notes = submission_time(time, _parse_time)
            files = [e.at(m["file"], *e.parts[1:]) for m, e in attempt if m["file"]]
            yield HandIn(id, "blackboard", name, submitted, notes=notes), files


def _parse_time(text: str) -> datetime:
    return datetime.strptime(text, "%Y-%m-%d-%H-%M-%S")
