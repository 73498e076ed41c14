"""Brightspace's download, `48213-90417 - Jan Doe - Mar 4, 2026 915 PM/…`, and its grade import."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal

from grader.errors import Refused
from grader.lms.handin import HandIn, Named, Received, grouped
from grader.lms.times import submission_time
from grader.lms.upload import USERNAMES, FinalGrade, Sheet, about_comments, scaled

_DATE = r"(?:(?!- ).){0,30}\d{4}(?:-\d\d-\d\d)?"  # in any language, so that the student is found
_CLOCK = r"(?P<hour>\d\d?)[:_.]?(?P<minute>\d\d)(?:\s?(?P<half>[AaPp])\.?[Mm]\.?)?"
NAME = re.compile(
    r"(?P<id>\d+)-\d+ - (?P<who>.+?) ?- "
    rf"(?P<time>{_DATE},?\s{_CLOCK})(?: ?- ?(?P<file>.+))?"
)
_STUDENT_NUMBERS = ("orgdefinedid", "studentid", "studentnumber", "idnumber", "sid", "id")


def handins(named: Named) -> Iterator[Received]:
    people = _people({match["id"]: match["who"] for match, _ in named})
    attempts = []
    for (id, time), own in grouped(named, lambda pair: pair[0].group("id", "time")).items():
        submitted, notes = submission_time(time, _parse_time)
        name, usernames = people[id]
        handin = HandIn(id, "brightspace", name, submitted, notes=notes, aliases=usernames)
        files = [e.at(*filter(None, (m["file"], *e.parts[1:]))) for m, e in own]
        attempts.append((handin, [entry for entry in files if entry.parts]))
    yield from sorted(attempts, key=lambda pair: (pair[0].id, pair[0].submitted or datetime.max))


def _people(written: dict[str, str]) -> dict[str, tuple[str, tuple[str, ...]]]:
    """Return each student's name, and their username at a site that puts it before the name."""
    split = {
        id: re.fullmatch(r"(\S+) - (.+)", who)
        or re.fullmatch(r"([a-z0-9._@-]+|\w*\d\w*) (.+)", who)
        for id, who in written.items()
    }
    people = {id: (match[2], (match[1],)) for id, match in split.items() if match}
    if len({usernames for _, usernames in people.values()}) == len(written):
        return dict(people)
    return {id: (who, ()) for id, who in written.items()}


def _parse_time(text: str) -> datetime:
    clock = re.fullmatch(rf"(?P<date>.*\d{{4}}),?\s{_CLOCK}", text)
    day = clock and re.search(r"\b\d\d?\b", clock["date"])
    month = clock and re.search(r"[A-Za-z]{3}", clock["date"])
    if not (clock and day and month):
        raise ValueError(text)
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] in "Pp")
    date = datetime.strptime(f"{clock['date'][-4:]} {month[0]} {day[0]}", "%Y %b %d")
    return date.replace(hour=hour, minute=int(clock["minute"]))


def grade_sheet(
    grades: list[FinalGrade], column: str, maximum: Decimal, points: Decimal | None
) -> Sheet:
    """Return the sheet for Import Grades, with scores out of `points` if that is given."""
    notices = about_comments(grades, "Hand back the pages in feedback/.")
    known = []
    for grade in grades:
        if not any(ids := _ids(grade)):
            notices.append(f"Left out: {grade.id} has no OrgDefinedId or username on the roster.")
        elif grade.score is None:
            notices.append(f"Left out: {grade.id} is excused. Exempt them in Brightspace.")
        else:
            if grade.score > maximum:
                notices.append(f"{grade.id} is above the maximum, which Brightspace may cap.")
            known.append((ids, scaled(grade.score, maximum, points)))
    if not known:
        raise Refused(
            "Brightspace imports grades by OrgDefinedId or Username, and no graded student has "
            "one. Export the grades from Brightspace, and give that file to grade with --roster."
        )
    headings = ("OrgDefinedId", "Username")
    used = [n for n in (0, 1) if any(ids[n] for ids, _ in known)]
    item = column if "Points Grade" in column else f"{column} Points Grade"
    rows: list[Sequence[object]] = [[*(headings[n] for n in used), item, "End-of-Line Indicator"]]
    rows += [[*(ids[n] and f"#{ids[n]}" for n in used), score, "#"] for ids, score in known]
    return Sheet(rows, notices)


def _ids(grade: FinalGrade) -> tuple[str, str]:
    """Return the student's OrgDefinedId and username. The number in a download is neither."""
    number, username = grade.id_under(_STUDENT_NUMBERS), grade.id_under(USERNAMES)
    if handin := grade.came_from("brightspace"):
        return number, username or "".join(handin.aliases[:1])
    named_by_id = not grade.ids and grade.came_from("plain")
    return number, grade.id if named_by_id else username
